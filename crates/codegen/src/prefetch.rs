//! Asking for global memory before it is accessed. A GPU hides the wait behind other waves, and a CPU's own prefetcher
//! sees no pattern where accesses are masked or a wave follows many streams. Stores gain too: on Intel's CPUs, one that
//! misses the cache holds up those behind it, such as the stores to a wave's frame.
//!
//! In a loop with a barrier, an access asks for what it will touch in the next round. Elsewhere it asks for what it
//! will touch in the next workgroup, or some way further on.

use ir::Primitive::*;
use ir::{Block, Cfg, Graph, Operator, Value, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::effect::{LaneLayout, Prefetch, SliceEffect};
use crate::lower::Lowered;

const CACHE_LINE: i32 = 64;
/// Any nearer comes too late.
const NEAREST: u64 = 1024;
/// Any further has left the cache again when it is needed.
const FURTHEST: u64 = 128 << 10;

/// How much a value grows in each round of a loop.
#[derive(Clone, Copy)]
struct Stride {
    header: Block,
    step: Value,
}

struct Strides<'a> {
    g: &'a mut Graph,
    cfg: &'a Cfg,
    workgroup: Value,
    loops_with_barriers: FxHashSet<Block>,
    known: FxHashMap<Value, Option<Stride>>,
}

pub fn plan(Lowered { graph: g, effects, driver, .. }: &mut Lowered, cfg: &Cfg) {
    let barriers: FxHashSet<Block> = driver.barriers.iter().copied().collect();
    let has_barrier = |header: &Block| cfg.loop_body(g, *header).iter().any(|block| barriers.contains(block));
    let own_blocks = cfg.order.iter().copied().filter(|block| !driver.loops.contains(block));
    let (loops_with_barriers, live) = (own_blocks.filter(has_barrier).collect(), cfg.live_values(g));
    let mut strides =
        Strides { g, cfg, workgroup: driver.workgroup_x, loops_with_barriers, known: FxHashMap::default() };
    let mut asked = FxHashSet::default();
    // Where a load and a store share a line, the load asks for it, since it comes first and the store may be skipped.
    let is_store = |&value: &Value| match strides.g[value].op {
        Operator::Effect { id, .. } => matches!(effects[id as usize], SliceEffect::Store(_)),
        _ => false,
    };
    let (stores, others): (Vec<Value>, Vec<Value>) = live.into_iter().partition(is_store);
    for access in others.into_iter().chain(stores) {
        let Operator::Effect { id, .. } = strides.g[access].op else { continue };
        let (SliceEffect::Load(transfer) | SliceEffect::Store(transfer)) = &mut effects[id as usize] else { continue };
        if transfer.prefetch != Prefetch::Wanted || transfer.layout == LaneLayout::Scalar {
            continue;
        }
        let base = strides.g[access].args[0];
        strides.g.place = strides.g[access].place;
        let (distance, is_next_round) = strides.distance(base);
        let offsets: Vec<u32> = match &transfer.layout {
            LaneLayout::Offsets(offsets) => offsets.to_vec(),
            LaneLayout::Pointers => vec![0],
            _ => (0..strides.g.lanes as u32).map(|lane| lane * u32::from(transfer.bytes)).collect(),
        };
        let is_compact =
            transfer.layout != LaneLayout::Pointers && offsets.iter().all(|&offset| offset < 4 * CACHE_LINE as u32);
        let places = offsets.iter().map(|&offset| transfer.displacement.wrapping_add_unsigned(offset));
        let lines: Vec<i32> = places.filter(|place| asked.insert((base, place.div_euclid(CACHE_LINE)))).collect();
        if !lines.is_empty() && (is_compact || is_next_round) {
            transfer.prefetch = Prefetch::Lines(lines);
            strides.g[access].args.push(distance);
        }
    }
}

impl Strides<'_> {
    /// Also says whether it leads to the next round of a loop with a barrier.
    fn distance(&mut self, address: Value) -> (Value, bool) {
        let nearest = self.g.constant(Width::W64, NEAREST);
        match self.of(address) {
            Some(Stride { header, step }) if self.loops_with_barriers.contains(&header) => (step, true),
            Some(Stride { step, .. }) => {
                let beyond_nearest = self.g.sub(step, nearest);
                let is_in_reach = self.g.less_constant(beyond_nearest, FURTHEST - NEAREST);
                (self.g.select(is_in_reach, step, nearest), false)
            }
            None => (nearest, false),
        }
    }

    /// For the innermost loop that matters. It is a guess: nothing breaks if it is wrong.
    fn of(&mut self, value: Value) -> Option<Stride> {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let stride = match self.g[value].op {
            Operator::Phi(header) => self.of_phi(value, header),
            Operator::Splat | Operator::Primitive(ZeroExtend | SignExtend | Low | Pack | And, _) => {
                self.of(self.g[value].args[0])
            }
            Operator::Primitive(Select, _) => self.of(self.g[value].args[1]),
            Operator::Primitive(primitive @ (Add | Or | Xor | Sub | Mul | ShiftLeft), _) => {
                let [a, b] = [0, 1].map(|index| self.g[value].args[index]);
                match (primitive, self.of(a), self.of(b)) {
                    (Mul | ShiftLeft, Some(stride), None) => self.scaled(stride, primitive, b),
                    (Mul, None, Some(stride)) => self.scaled(stride, primitive, a),
                    (Mul | ShiftLeft, ..) | (Sub, _, Some(_)) => None,
                    (_, Some(a), Some(b)) if a.header == b.header => {
                        Some(Stride { step: self.g.add(a.step, b.step), ..a })
                    }
                    (_, Some(a), Some(b)) => Some(if self.cfg.dominates(a.header, b.header) { b } else { a }),
                    (_, a, b) => a.or(b),
                }
            }
            _ => None,
        };
        self.known.insert(value, stride);
        stride
    }

    fn scaled(&mut self, stride: Stride, primitive: ir::Primitive, factor: Value) -> Option<Stride> {
        (!self.g[factor].varying).then(|| {
            let factor = if primitive == Mul { self.widened(factor) } else { factor };
            Stride { step: self.g.apply(primitive, Width::W64, &[stride.step, factor]), ..stride }
        })
    }

    fn widened(&mut self, value: Value) -> Value {
        if self.g[value].width == Width::W32 { self.g.unary(SignExtend, value) } else { value }
    }

    fn of_phi(&mut self, phi: Value, header: Block) -> Option<Stride> {
        if phi == self.workgroup {
            return Some(Stride { header, step: self.g.constant(Width::W64, 1) });
        }
        let (node, predecessors) = (self.g[phi].clone(), &self.g[header].predecessors);
        let repeats: Vec<bool> = predecessors.iter().map(|&from| self.cfg.dominates(header, from)).collect();
        let [first, next] = [false, true].map(|wanted| repeats.iter().position(|&repeats| repeats == wanted));
        let (first, next) = (node.args[first?], node.args[next?]);
        if !self.loops_with_barriers.contains(&header) {
            let is_only_entry = repeats.iter().filter(|&&repeats| !repeats).count() == 1;
            return if is_only_entry { self.of(first) } else { None };
        }
        let step = match self.g.made_by_constant(Add, next) {
            Some((counter, step)) if counter == phi => self.g.constant(node.width, step),
            _ if node.varying => return None,
            _ => {
                let previous = self.g.phi(header, node.width, false);
                self.g[previous].args =
                    node.args.iter().zip(repeats).map(|(&arg, repeats)| if repeats { phi } else { arg }).collect();
                self.g.sub(phi, previous)
            }
        };
        Some(Stride { header, step: self.widened(step) })
    }
}
