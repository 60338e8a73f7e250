//! Which lanes each mask can hold, in terms of the comparisons that it was made from.
//!
//! Compilers leave no structure in machine code, only arithmetic on EXEC. Worked out exactly, that arithmetic shows
//! that a branch's lanes are among those before it, and that they are all back after it.

use rustc_hash::FxHashMap;

use super::sets::{Set, Sets};
use crate::Primitive::{And, Or, Xor};
use crate::{Block, Cfg, Graph, LiftedKernel, Operator, Terminator, Value, Width};

/// After this many rounds of disproved claims, nothing is claimed.
const MOST_ROUNDS: usize = 8;
/// How many edges before a block are looked at for what their branches say of the masks.
const LONGEST_PATH: usize = 4;

/// What is claimed of a loop's phi, from the most to the least, until its back edges bear the claim out.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// It collects the lanes that have left the loop.
    #[default]
    Departed,
    /// It stays within the lanes that entered the loop.
    Within,
    Nothing,
}

/// Where an unknown comes from.
#[derive(Clone, Copy)]
struct Origin {
    value: Value,
    /// The first block in which it exists.
    block: Block,
}

#[derive(Default)]
pub struct Masks {
    pub sets: Sets,
    known: FxHashMap<Value, Set>,
    origins: Vec<Origin>,
    earliest: Vec<Block>,
}

impl Masks {
    pub fn find(kernel: &mut LiftedKernel) -> Self {
        let execs: FxHashMap<Block, Value> =
            kernel.execs.iter().map(|&(block, exec)| (block, kernel.graph.resolve(exec))).collect();
        let LiftedKernel { graph, cfg, live, .. } = &*kernel;
        let earliest = cfg.earliest_blocks(graph, live);
        let mut claims = FxHashMap::<Value, Claim>::default();
        for round in 0.. {
            let mut masks = Self { earliest: earliest.clone(), ..Self::default() };
            let least = if round < MOST_ROUNDS { Claim::Departed } else { Claim::Nothing };
            let mut promises = Vec::new();
            for &block in &cfg.order {
                let claim = |phi| claims.get(&phi).copied().unwrap_or_default().max(least);
                masks.enter(graph, cfg, block, execs.get(&block).copied(), claim, &mut promises);
            }
            let broken: Vec<_> = promises.into_iter().filter(|promise| !masks.is_kept(graph, promise)).collect();
            if broken.is_empty() {
                return masks;
            }
            claims.extend(
                broken.iter().map(|promise| {
                    (promise.phi, if promise.staying.is_some() { Claim::Within } else { Claim::Nothing })
                }),
            );
        }
        unreachable!("claiming nothing cannot fail")
    }

    /// Finds the sets of a block's phis.
    fn enter(
        &mut self,
        graph: &Graph,
        cfg: &Cfg,
        block: Block,
        exec: Option<Value>,
        claim: impl Fn(Value) -> Claim,
        promises: &mut Vec<Promise>,
    ) {
        let edges = &graph[block].predecessors;
        let forward: Vec<usize> = (0..edges.len()).filter(|&edge| !cfg.is_back_edge(edges[edge], block)).collect();
        let mut phis: Vec<Value> =
            graph[block].phis.iter().copied().filter(|&phi| graph[phi].width == Width::Bool).collect();
        phis.sort_by_key(|&phi| Some(phi) != exec);
        let exec = exec.filter(|exec| phis.contains(exec));
        let mut entering = None;
        for phi in phis {
            let inputs: Vec<Set> = forward.iter().map(|&edge| self.of(graph, graph[phi].args[edge])).collect();
            let mut bound = inputs.iter().fold(Set::NONE, |all, &input| {
                let input = self.before(cfg, block, input, |_, _| None);
                self.sets.or(all, input)
            });
            let is_loop = forward.len() < edges.len();
            let own = self.fresh(phi);
            let set = match (claim(phi), exec.zip(entering)) {
                _ if !is_loop && inputs.iter().all(|&input| input == bound) => bound,
                _ if !is_loop => self.sets.and(bound, own),
                (Claim::Nothing, _) => own,
                (Claim::Departed, Some((exec, entering))) if bound == Set::NONE => {
                    promises.push(Promise { phi, bound: entering, staying: Some(exec) });
                    self.sets.without(entering, self.known[&exec])
                }
                _ => {
                    bound = entering.map_or(bound, |entering| self.sets.or(entering, bound));
                    promises.push(Promise { phi, bound, staying: None });
                    entering = entering.or((Some(phi) == exec).then_some(bound));
                    self.sets.and(bound, own)
                }
            };
            let set = if self.sets.is_unwieldy(set) { own } else { set };
            self.known.insert(phi, set);
        }
    }

    fn is_kept(&mut self, graph: &Graph, &Promise { phi, bound, staying }: &Promise) -> bool {
        (0..graph[phi].args.len()).all(|edge| {
            let input = self.of(graph, graph[phi].args[edge]);
            match staying.map(|exec| self.of(graph, graph[exec].args[edge])) {
                Some(staying) => input == self.sets.without(bound, staying),
                None => self.sets.is_within(input, bound),
            }
        })
    }

    fn fresh(&mut self, value: Value) -> Set {
        self.origins.push(Origin { value, block: self.earliest[value.index()] });
        self.sets.unknown(self.origins.len() as u32)
    }

    pub fn of(&mut self, graph: &Graph, mask: Value) -> Set {
        if let Some(&known) = self.known.get(&mask) {
            return known;
        }
        let set = match (&graph[mask].op, graph.constant_of(mask)) {
            (_, Some(bit)) => Some(if bit == 0 { Set::NONE } else { Set::ALL }),
            (&Operator::Primitive(primitive @ (And | Or | Xor), _), _) => {
                let [a, b] = [0, 1].map(|index| self.of(graph, graph[mask].args[index]));
                let not_b = self.sets.without(Set::ALL, b);
                let (yes, no) = match primitive {
                    And => (b, Set::NONE),
                    Or => (Set::ALL, b),
                    _ => (not_b, b),
                };
                Some(self.sets.choose(a, yes, no)).filter(|&set| !self.sets.is_unwieldy(set))
            }
            _ => None,
        };
        let set = set.unwrap_or_else(|| self.fresh(mask));
        self.known.insert(mask, set);
        set
    }

    /// A set that covers `set` and can be stated before `block`. `phi` may say what the block's own phis were then.
    fn before(
        &mut self,
        cfg: &Cfg,
        block: Block,
        set: Set,
        phi: impl Fn(&FxHashMap<Value, Set>, Value) -> Option<Set>,
    ) -> Set {
        let (origins, known) = (&self.origins, &self.known);
        self.sets.substitute(set, &|sets, unknown| {
            let origin = origins[unknown as usize - 1];
            if origin.block == block {
                phi(known, origin.value)
            } else {
                cfg.dominates(origin.block, block).then(|| sets.unknown(unknown))
            }
        })
    }

    /// The lanes at the end of a predecessor that may be in `set` after the edge.
    pub fn across_edge(&mut self, graph: &Graph, cfg: &Cfg, block: Block, edge: usize, set: Set) -> Set {
        for &phi in graph[block].phis.iter().filter(|&&phi| graph[phi].width == Width::Bool) {
            self.of(graph, graph[phi].args[edge]);
        }
        let lanes = self.before(cfg, block, set, |known, value| {
            (graph[value].op == Operator::Phi(block)).then(|| known[&graph[value].args[edge]])
        });
        // Compilers copy the test for an `else` into both ends of the `if`, so the tests before it count too.
        let earlier = |&(from, _): &(Block, Block)| match graph[from].predecessors[..] {
            [only] => Some((only, from)),
            _ => None,
        };
        let path = std::iter::successors(Some((graph[block].predecessors[edge], block)), earlier).take(LONGEST_PATH);
        path.filter_map(|(from, to)| empty_on_edge(graph, from, to)).fold(lanes, |lanes, mask| {
            let absent = self.of(graph, mask);
            self.sets.without(lanes, absent)
        })
    }

    /// Replaces each mask by the oldest that is equal to it.
    pub fn merge_equal(mut self, LiftedKernel { graph, cfg, live, .. }: &mut LiftedKernel) {
        let mut oldest = FxHashMap::<Set, Value>::default();
        oldest.extend([(Set::NONE, 0), (Set::ALL, 1)].map(|(set, bit)| (set, graph.constant(Width::Bool, bit))));
        self.earliest.resize(graph.value_count(), Block::ENTRY);
        let mut masks: Vec<Value> = live.iter().copied().filter(|&value| graph[value].width == Width::Bool).collect();
        let order: FxHashMap<Block, usize> = cfg.order.iter().copied().zip(0..).collect();
        masks.sort_by_key(|mask| order[&self.earliest[mask.index()]]);
        for mask in masks {
            let set = self.of(graph, mask);
            let older = *oldest.entry(set).or_insert(mask);
            let is_available = cfg.dominates(self.earliest[older.index()], self.earliest[mask.index()]);
            let is_phi = matches!(graph[mask].op, Operator::Phi(_));
            if !is_available || (graph[older].varying && !graph[mask].varying) {
                oldest.insert(set, mask);
            } else if older != mask && !is_phi {
                graph.replace(mask, older);
            }
        }
    }
}

/// The mask that has no lane if this edge is taken, as when it skips one side of an `if`.
fn empty_on_edge(graph: &Graph, from: Block, to: Block) -> Option<Value> {
    let Terminator::Branch(condition, [yes, no]) = graph[from].terminator else { return None };
    let (test, if_none) = graph.made_by_constant(Xor, condition).map_or((condition, no), |(test, _)| (test, yes));
    (graph[test].op == Operator::Any && if_none == to).then(|| graph[test].args[0])
}

/// A claim that has yet to be checked.
struct Promise {
    phi: Value,
    bound: Set,
    /// The loop's EXEC, if the phi is claimed to be the rest of `bound`.
    staying: Option<Value>,
}
