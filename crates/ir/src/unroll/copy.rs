//! Writing out the turns: for each phase, for each of its rounds, a copy for each wave.

use rustc_hash::{FxHashMap, FxHashSet};

use super::agreement::Agreement;
use super::carried::Carried;
use super::junction::{Junction, Variable, Variables};
use super::phases::{Phases, Round, Stop};
use super::worklist::Worklist;
use super::{UnrolledWaves, Unrolling};
use crate::graph::Args;
use crate::{Block, Cfg, Effect, Graph, KernelInput, LiftedKernel, Operator, Ordering, Terminator, Value, Width};

/// In values and blocks, most of which are constants or dead.
const LARGEST_COPY: usize = 60_000;

struct Copier<'a> {
    source: &'a LiftedKernel,
    phases: &'a Phases,
    agreement: &'a Agreement,
    carried: &'a Carried,
    graph: Graph,
    /// Where the next turn will start.
    block: Block,
    /// As they are there.
    variables: Variables,
    /// By wave, the copies of the values that follow from the inputs alone.
    fixed: Vec<FxHashMap<Value, Value>>,
    unrolled: UnrolledWaves,
}

/// One wave's copy of one block, as it is made.
struct Cursor {
    wave: u32,
    original: Block,
    /// The copy's position.
    start: u32,
    variables: Variables,
}

/// Loops within a turn are peeled completely, and so are those of phases in `peeled`. Gives `None` if that goes on too long.
pub fn all_turns(unrolling: &Unrolling, carried: &Carried, peeled: &FxHashSet<Block>) -> Option<LiftedKernel> {
    let Unrolling { source, phases, agreement, .. } = unrolling;
    let mut copier = Copier {
        source,
        phases,
        agreement,
        carried,
        graph: Graph::new(source.graph.lanes),
        block: Block::ENTRY,
        variables: Variables::new(),
        fixed: vec![FxHashMap::default(); source.waves() as usize],
        unrolled: UnrolledWaves::default(),
    };
    let (mut work, stays) = (Worklist::new(&phases.order, peeled), copier.graph.constant(Width::Bool, 0));
    let first = work.junction(&mut copier.graph, Block::ENTRY);
    copier.jump(first, (0..source.waves()).map(|wave| (Variable::HasLeft(wave), stays)).collect());
    let mut ends = Vec::new();
    while let Some((start, ())) = work.next(|start, junction, is_loop| copier.begin_phase(start, junction, is_loop)) {
        copier.copy_phase(start, &mut work)?;
        ends.push(copier.block);
    }

    let (Copier { mut graph, mut unrolled, .. }, mut effects) = (copier, source.effects.clone());
    ends.into_iter().for_each(|block| _ = graph.effect(block, effects.len(), Ordering::Fixed, &[], false));
    effects.push(Effect::End);
    graph.blocks.iter_mut().for_each(|block| block.gains_edges = false);
    unrolled.wave_of.resize(graph.block_count(), 0);
    let cfg = Cfg::new(&graph);
    Some(LiftedKernel {
        code: source.code.clone(),
        call_paths: source.call_paths.clone(),
        passes: source.passes,
        unrolled: Some(unrolled),
        ..LiftedKernel::new(graph, cfg, effects, source.shape.clone())
    })
}

impl Copier<'_> {
    fn number_of(&mut self, resumed: Block) -> Value {
        self.graph.constant(Width::W32, resumed.index() as u64)
    }

    /// What each wave has for a value at the barrier before a phase.
    fn at_barrier(&self, wave: u32, value: Value) -> Variable {
        if self.agreement.is_shared(value) { Variable::Shared(value) } else { Variable::Own(wave, value) }
    }

    fn typed(&self, variable: Variable) -> (Variable, Width, bool) {
        match variable {
            Variable::Own(_, value) | Variable::Shared(value) => {
                (variable, self.source.graph[value].width, self.source.graph[value].varying)
            }
            Variable::HasLeft(_) => (variable, Width::Bool, false),
            Variable::Cut(_) | Variable::Barrier => (variable, Width::W32, false),
        }
    }

    fn phase_variables(&self, start: Block) -> Vec<Variable> {
        let of_wave = |wave| {
            let values = self.carried.on_entry(start).iter().map(move |&value| self.at_barrier(wave, value));
            values.chain([Variable::HasLeft(wave)])
        };
        let mut variables: Vec<Variable> = (0..self.source.waves()).flat_map(of_wave).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Makes the junction's block the current one. `early` lists its variables if more edges will come.
    fn enter(&mut self, junction: &mut Junction, early: Option<Vec<Variable>>) -> Variables {
        self.graph.place.position += 1;
        self.block = junction.block;
        let Some(variables) = early else { return junction.open(&mut self.graph) };
        let typed: Vec<_> = variables.into_iter().map(|variable| self.typed(variable)).collect();
        junction.open_early(&mut self.graph, typed)
    }

    fn jump(&mut self, junction: &mut Junction, variables: Variables) {
        self.graph.terminate(self.block, Terminator::Jump(junction.block));
        junction.connect(&mut self.graph, variables);
    }

    /// Goes on in a new block where the condition does not hold. Returns whether it can fail to.
    fn jump_if(&mut self, condition: Value, work: &mut Worklist<'_>, target: Block, variables: Variables) -> bool {
        let known = self.graph.constant_of(condition);
        if known != Some(0) {
            let (junction, otherwise) = (work.junction(&mut self.graph, target), self.graph.new_block());
            // If the condition is known, the other block is dropped later, with whatever follows it.
            self.graph.terminate(self.block, Terminator::Branch(condition, [junction.block, otherwise]));
            junction.connect(&mut self.graph, variables);
            self.block = otherwise;
        }
        known != Some(1)
    }

    fn begin_phase(&mut self, start: Block, junction: &mut Junction, is_loop: bool) {
        let mut shared = self.enter(junction, is_loop.then(|| self.phase_variables(start)));
        self.unrolled.barriers.push(self.block);
        let nowhere = self.number_of(Block::ENTRY);
        self.variables = Variables::from([(Variable::Barrier, nowhere)]);
        for wave in 0..self.source.waves() {
            let own = |&value: &Value| Some((Variable::Own(wave, value), *shared.get(&self.at_barrier(wave, value))?));
            let values: Vec<_> = self.carried.on_entry(start).iter().filter_map(own).collect();
            self.variables.extend(values.into_iter().chain(shared.remove_entry(&Variable::HasLeft(wave))));
            self.variables.insert(Variable::Cut(wave), nowhere);
        }
    }

    /// Afterwards the current block is the one in which all waves have ended.
    fn copy_phase(&mut self, start: Block, work: &mut Worklist<'_>) -> Option<()> {
        let phase = &self.phases.phases[&start];
        for (number, round) in phase.rounds.iter().enumerate() {
            (0..self.source.waves()).try_for_each(|wave| self.copy_turn(wave, round, number > 0))?;
        }
        for &next in &phase.next {
            let kept = |variable: Variable| Some((variable, *self.variables.get(&variable)?));
            let variables = self.phase_variables(next).into_iter().filter_map(kept).collect();
            let number = self.number_of(next);
            let is_next = self.graph.equal(self.variables[&Variable::Barrier], number);
            self.jump_if(is_next, work, next, variables);
        }
        Some(())
    }

    fn copy_turn(&mut self, wave: u32, round: &Round, follows_cut: bool) -> Option<()> {
        let is_own = |variable: &Variable, _: &mut Value| match *variable {
            Variable::Own(owner, _) | Variable::HasLeft(owner) | Variable::Cut(owner) => owner == wave,
            Variable::Shared(_) | Variable::Barrier => false,
        };
        let mut own: Variables = self.variables.extract_if(.., is_own).collect();
        let (mut work, mut after) = (Worklist::new(&round.order, &round.order.headers), Junction::new(&mut self.graph));
        let mut may_skip = true;
        for &start in &round.starts {
            let number = self.number_of(start);
            let starts_here = match follows_cut {
                true => self.graph.equal(own[&Variable::Cut(wave)], number),
                false => self.graph.not(own[&Variable::HasLeft(wave)]),
            };
            let kept = |variable: Variable| Some((variable, *own.get(&variable)?));
            let variables = self.block_variables(wave, start).into_iter().filter_map(kept).collect();
            may_skip = may_skip && self.jump_if(starts_here, &mut work, start, variables);
        }
        if may_skip {
            // A wave that waits at the barrier keeps its values, and one that has ended needs none.
            own.retain(|variable, _| follows_cut || !matches!(variable, Variable::Own(..)));
            own.extend(self.of_workgroup());
            self.jump(&mut after, own);
        }
        while let Some((original, variables)) = work.next(|_, junction, _| self.enter(junction, None)) {
            self.copy_block(
                Cursor { wave, original, start: self.graph.place.position, variables },
                &mut work,
                &mut after,
            );
            (self.graph.value_count() + self.graph.block_count() < LARGEST_COPY).then_some(())?;
        }
        // If the wave is sure to fail, nothing leads on.
        let [left, nowhere] = [self.graph.constant(Width::Bool, 1), self.number_of(Block::ENTRY)];
        self.variables.extend([(Variable::HasLeft(wave), left), (Variable::Cut(wave), nowhere)]);
        let variables = self.enter(&mut after, None);
        self.variables.extend(variables);
        Some(())
    }

    fn of_workgroup(&self) -> Variables {
        let common = self.variables.iter().filter(|(it, _)| matches!(it, Variable::Shared(_) | Variable::Barrier));
        common.map(|(&variable, &value)| (variable, value)).collect()
    }

    fn block_variables(&self, wave: u32, block: Block) -> Vec<Variable> {
        let values = self.carried.on_entry(block).iter().chain(&self.source.graph[block].phis);
        values.map(|&value| Variable::Own(wave, value)).chain([Variable::HasLeft(wave)]).collect()
    }

    fn copy_block(&mut self, mut at: Cursor, work: &mut Worklist<'_>, after: &mut Junction) {
        let (source, data) = (self.source, &self.source.graph[at.original]);
        self.graph[self.block].fallback = data.fallback;
        self.unrolled.wave_of.resize(self.graph.block_count(), 0);
        self.unrolled.wave_of[self.block.index()] = at.wave;
        let mut has_ended = false;
        for &effect in &data.effects {
            let node = &source.graph[effect];
            let Operator::Effect { id, ordering, .. } = node.op else { unreachable!("blocks list effects") };
            if source.effect(effect) == Some(&Effect::End) {
                has_ended = true;
                break;
            }
            self.move_to(&at, node.place.position);
            let args: Args = node.args.iter().map(|&arg| self.value(&mut at, arg)).collect();
            let copy = self.graph.effect(self.block, id as usize, ordering, &args, node.varying);
            at.variables.insert(Variable::Own(at.wave, effect), copy);
        }
        self.move_to(&at, self.carried.last_position(at.original));

        let stop = self.phases.stops.get(&at.original).copied();
        let mut targets = data.terminator.successors();
        let condition = data.terminator.operand().map(|condition| self.value(&mut at, condition));
        if let Some(known) = condition.and_then(|condition| self.graph.constant_of(condition)) {
            targets = std::slice::from_ref(&targets[usize::from(known == 0)]);
        }
        if has_ended || stop.is_some() {
            let variables = self.end_turn(&mut at, stop.map(|stop| (stop, targets[0])));
            return self.jump(after, variables);
        }
        let mut copy_of = |target: Block| work.junction(&mut self.graph, target).block;
        let terminator = match *targets {
            [] => Terminator::Return,
            [only] => Terminator::Jump(copy_of(only)),
            _ => Terminator::Branch(condition.expect("it branches"), [0, 1].map(|way| copy_of(targets[way]))),
        };
        self.graph.terminate(self.block, terminator);
        for target in targets {
            let variables = self.on_edge(&mut at, *target);
            work.junction(&mut self.graph, *target).connect(&mut self.graph, variables);
        }
    }

    /// The variables with which a wave goes to a successor of its block.
    fn on_edge(&mut self, at: &mut Cursor, target: Block) -> Variables {
        let (source, wave) = (self.source, at.wave);
        let edge = source.graph.edge(at.original, target);
        let phis = source.graph[target].phis.iter().map(|&phi| (phi, source.graph[phi].args[edge]));
        let values = self.carried.on_entry(target).iter().map(|&value| (value, value)).chain(phis);
        let mut variables: Variables =
            values.map(|(to, from)| (Variable::Own(wave, to), self.value(at, from))).collect();
        let has_left = match self.agreement.leaves_others(source, at.original, target) {
            true => self.graph.constant(Width::Bool, 1),
            false => at.variables[&Variable::HasLeft(wave)],
        };
        variables.insert(Variable::HasLeft(wave), has_left);
        variables
    }

    /// `pause` is `None` if the wave has ended, and otherwise also says where it resumes.
    fn end_turn(&mut self, at: &mut Cursor, pause: Option<(Stop, Block)>) -> Variables {
        let (wave, mut variables) = (at.wave, self.of_workgroup());
        variables.insert(Variable::Cut(wave), self.number_of(Block::ENTRY));
        variables.insert(Variable::HasLeft(wave), at.variables[&Variable::HasLeft(wave)]);
        let Some((stop, resumed)) = pause else { return variables };
        let is_cut = stop == Stop::Cut;
        variables.insert(if is_cut { Variable::Cut(wave) } else { Variable::Barrier }, self.number_of(resumed));
        for &value in self.carried.on_entry(resumed) {
            let variable = if is_cut { Variable::Own(wave, value) } else { self.at_barrier(wave, value) };
            variables.insert(variable, self.value(at, value));
        }
        variables
    }

    /// New values stand where this position of the source's is in the copy.
    fn move_to(&mut self, at: &Cursor, position: u32) {
        self.graph.place.position = at.start + position.saturating_sub(self.source.graph[at.original].position);
    }

    fn value(&mut self, at: &mut Cursor, value: Value) -> Value {
        let (node, variable) = (&self.source.graph[value], Variable::Own(at.wave, value));
        if let Some(&copy) = at.variables.get(&variable).or_else(|| self.fixed[at.wave as usize].get(&value)) {
            return copy;
        }
        let user = self.graph.place;
        let is_at_home = self.carried.is_at_home(value, at.original);
        if is_at_home {
            self.move_to(at, node.place.position);
        }
        let copy = match node.op {
            // Only ways that no wave takes lack a value that is carried.
            _ if self.carried.on_entry(at.original).contains(&value) => self.graph.undefined(node.width),
            Operator::Input(input) if input == KernelInput::WaveIndex as u8 => {
                self.graph.constant(node.width, at.wave.into())
            }
            Operator::Input(input) => self.graph.input(input, node.width, node.facts),
            Operator::Any => {
                let bits = self.value(at, node.args[0]);
                self.graph.compare_best_lane(bits).unwrap_or_else(|| self.graph.any(bits))
            }
            Operator::Field(offset) => {
                let field = self.graph.field(at.variables[&Variable::Own(at.wave, node.args[0])], offset, node.width);
                self.graph[field].varying = node.varying;
                self.graph.assume(field, node.facts)
            }
            _ => {
                let args: Args = node.args.iter().map(|&arg| self.value(at, arg)).collect();
                self.graph.make(node.op.clone(), &args, node.width)
            }
        };
        self.graph.place = user;
        match self.carried.is_fixed(value) {
            true => self.fixed[at.wave as usize].insert(value, copy),
            false => at.variables.insert(variable, copy),
        };
        copy
    }
}
