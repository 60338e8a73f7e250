//! Choosing the block of each value.

use smallvec::SmallVec;

use crate::{Block, Cfg, Graph, Operator, Value, ValuePlace};

/// The longest chain of values that is computed again in each fallback block that needs it.
const MOST_REPEATED: u8 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// A constant, or dead.
    Nowhere,
    Block(Block),
    EachFallback,
}

#[derive(Clone, Copy)]
struct Use {
    /// The user and which of its operands, or `None` for the block's branch.
    operand: Option<(Value, u32)>,
    block: Block,
    /// How long a repeated chain the value would end, or more than the limit if the user is in an ordinary block.
    repeated: u8,
}

type Uses = SmallVec<[Use; 2]>;

struct Chooser<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    depths: Vec<u32>,
    /// By value, as far as its users have been settled.
    uses: Vec<Uses>,
    homes: Vec<Home>,
    /// Users come before their operands.
    settled: Vec<Value>,
}

/// The live values, with operands before their users, and the home of every value by its index.
pub fn choose(graph: &mut Graph, cfg: &Cfg) -> (Vec<Value>, Vec<Home>) {
    let live = cfg.live_values(graph);
    let (earliest, depths, count) = (cfg.earliest_blocks(graph, &live), cfg.loop_depths(graph), graph.value_count());
    let (uses, homes) = (vec![Uses::new(); count], vec![Home::Nowhere; count]);
    let mut chooser = Chooser { graph, cfg, depths, uses, homes, settled: Vec::new() };
    chooser.note_edges(&live);
    for &value in live.iter().rev() {
        let (uses, first) = (std::mem::take(&mut chooser.uses[value.index()]), earliest[value.index()]);
        match chooser.graph[value].op {
            _ if chooser.graph.is_constant(value) => {}
            Operator::Phi(_) | Operator::Effect { .. } | Operator::Field(_) => {
                chooser.assign(value, Home::Block(first), first, repeated_in(chooser.graph, first));
            }
            _ => chooser.choose_for(value, first, uses),
        }
    }
    chooser.settled.reverse();
    (chooser.settled, chooser.homes)
}

fn repeated_in(graph: &Graph, block: Block) -> u8 {
    if graph[block].fallback { 1 } else { u8::MAX }
}

impl Chooser<'_> {
    /// Branches and phis use their operands at the end of a block.
    fn note_edges(&mut self, live: &[Value]) {
        let graph = &*self.graph;
        let mut note = |value: Value, operand, block| {
            self.uses[value.index()].push(Use { operand, block, repeated: repeated_in(graph, block) });
        };
        for &block in &self.cfg.order {
            graph[block].terminator.operand().inspect(|&operand| note(operand, None, block));
        }
        for &phi in live {
            if let Operator::Phi(block) = graph[phi].op {
                let edges = graph[phi].args.iter().zip(&graph[block].predecessors).zip(0..);
                edges.for_each(|((&arg, &from), edge)| note(arg, Some((phi, edge)), from));
            }
        }
    }

    fn assign(&mut self, value: Value, home: Home, block: Block, repeated: u8) {
        self.homes[value.index()] = home;
        self.settled.push(value);
        if !matches!(self.graph[value].op, Operator::Phi(_)) {
            for (arg, index) in self.graph[value].args.iter().zip(0..) {
                self.uses[arg.index()].push(Use { operand: Some((value, index)), block, repeated });
            }
        }
    }

    /// For a pure value, whose operands exist from `first` on.
    fn choose_for(&mut self, value: Value, first: Block, uses: Uses) {
        let mut block = self.dominator_of(&uses);
        if let Some(groups) = self.separate_uses(value, first, block, &uses) {
            for (_, uses) in groups {
                let copy = self.copy_for(value, &uses);
                self.choose_for(copy, first, uses);
            }
            return;
        }
        if let Some(repeated @ ..=MOST_REPEATED) = uses.iter().map(|it| it.repeated).max() {
            return self.assign(value, Home::EachFallback, block, repeated + 1);
        }
        let (graph, depths) = (&*self.graph, &self.depths);
        while block != first && !graph[block].fallback && graph[block].position > graph[value].place.position {
            block = self.cfg.immediate_dominator(block);
        }
        let mut best = block;
        while block != first && depths[best.index()] > 0 {
            block = self.cfg.immediate_dominator(block);
            best = if depths[block.index()] < depths[best.index()] { block } else { best };
        }
        self.assign(value, Home::Block(best), best, u8::MAX);
    }

    /// Sharing makes one value of what the machine code computes on several paths. Where that would put it on paths
    /// that have no use for it, this groups its uses by the block just below `dominator` that leads to them.
    fn separate_uses(&self, value: Value, first: Block, dominator: Block, uses: &Uses) -> Option<Vec<(Block, Uses)>> {
        let leaves_loop = self.depths[first.index()] < self.depths[dominator.index()];
        if leaves_loop || uses.iter().any(|it| it.block == dominator) {
            return None;
        }
        let mut groups: Vec<(Block, Uses)> = Vec::new();
        for &it in uses {
            if let Some((_, uses)) = groups.iter_mut().find(|(below, _)| self.cfg.dominates(*below, it.block)) {
                uses.push(it);
                continue;
            }
            let mut below = it.block;
            while self.cfg.immediate_dominator(below) != dominator {
                below = self.cfg.immediate_dominator(below);
            }
            groups.push((below, smallvec::smallvec![it]));
        }
        let position = self.graph[value].place.position;
        groups.iter().any(|&(below, _)| self.graph[below].position < position).then_some(groups)
    }

    fn dominator_of(&self, uses: &Uses) -> Block {
        let dominator = uses.iter().map(|it| it.block).reduce(|a, b| self.cfg.common_dominator(a, b));
        dominator.expect("a pure value is live only if it is used")
    }

    /// The copy stands no earlier than the block that leads to all its uses.
    fn copy_for(&mut self, value: Value, uses: &Uses) -> Value {
        let home = self.dominator_of(uses);
        let (node, graph) = (self.graph[value].clone(), &mut *self.graph);
        let copy = graph.push(node.op, node.args, node.width, node.varying);
        let users = uses.iter().filter_map(|it| Some(graph[it.operand?.0].place));
        let earliest = ValuePlace { position: graph[home].position, ..node.place };
        let first_use = users.filter(|user| user.position >= earliest.position).min().unwrap_or(earliest);
        graph[copy].place = if node.place.position < earliest.position { first_use } else { node.place };
        graph[copy].facts = node.facts;
        for it in uses {
            match it.operand {
                Some((user, index)) => graph[user].args[index as usize] = copy,
                None => graph[it.block].terminator.set_operand(copy),
            }
        }
        self.homes.push(Home::Nowhere);
        copy
    }
}
