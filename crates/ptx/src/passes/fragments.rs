//! Moving the operands of a wave32's WMMA to the threads in which tensor cores want them, and its sums back.
//!
//! Thread `4 * group + quarter` has dwords `quarter` and `quarter + 4` of two lines of each factor, and eight sums: four
//! rows of the columns `group` and `group + 8`. Which dwords and which rows those are matters only so far as all agree.
//!
//! Shuffles can do any such move, and two passes spare most of them:
//!
//! - [`Pass::KeepFragments`]: sums that go from one product to the next, around a loop too, stay where they are.
//! - [`Pass::LoadFragments`]: where a factor comes straight from loads that all lanes make, each thread loads the dwords
//!   that it needs. Those are bytes that the wave reads in any case, and no write comes in between.

use ir::Primitive::{Add, High, Low};
use ir::{Block, Effect, Graph, LiftedKernel, MemoryAccess, Operator, Pass, Value, Width, upstream};
use rustc_hash::FxHashMap;
use semantics::Space;

use crate::record::{Move, Own, Side};

/// The most values that are computed again for another lane, to spare the shuffle of an address.
const MOST_REPEATED: usize = 64;

type Sums = [Value; 8];
/// For a value and a table of lanes: the value as those lanes have it.
type Repeated = FxHashMap<[Value; 2], Value>;

pub fn lay_out(kernel: &mut LiftedKernel) {
    let as_move = |&effect: &Value| match Own::of(kernel, effect)? {
        Own::Move(kind) => Some((effect, kind)),
        _ => None,
    };
    let moves: Vec<(Value, Move)> = kernel.live.iter().filter_map(as_move).collect();
    if moves.is_empty() {
        return;
    }
    let (mut kept, mut repeated) = (FxHashMap::default(), Repeated::default());
    if kernel.runs(Pass::KeepFragments) {
        let results = moves.iter().filter(|(_, kind)| *kind == Move::SumsOut);
        kept = keep_sums(kernel, results.map(|&(effect, _)| effect).collect());
    }
    for (effect, kind) in moves {
        let args = kernel.graph[effect].args.to_vec();
        let sums = || Sums::try_from(&args[..]).expect("a lane has eight sums");
        kernel.graph.place = kernel.graph[effect].place;
        let results: Vec<Value> = match kind {
            Move::Factor { side, is_doubled } => factor(kernel, effect, Factor { side, is_doubled }, &mut repeated),
            Move::SumsIn => kept.get(&sums()).copied().unwrap_or_else(|| sums_in(&mut kernel.graph, sums())).into(),
            Move::SumsOut => sums_out(&mut kernel.graph, sums()).into(),
        };
        let graph = &mut kernel.graph;
        for (offset, &result) in (0..).step_by(4).zip(&results) {
            let field = graph.field(effect, offset, Width::W32);
            graph.replace(field, result);
        }
        // Two sums that are used as a pair have become one field.
        for (offset, &[low, high]) in (0..).step_by(8).zip(results.as_chunks().0) {
            let (field, pair) = (graph.field(effect, offset, Width::W64), graph.pack(low, high));
            graph.replace(field, pair);
        }
    }
    kernel.tidy();
}

fn has_bit(graph: &mut Graph, bit: usize) -> Value {
    graph.table(Width::Bool, |lane| (lane >> bit) as u64)
}

fn swapped(graph: &mut Graph, bit: usize, [a, b]: [Value; 2]) -> [Value; 2] {
    let swaps = has_bit(graph, bit);
    [graph.select(swaps, b, a), graph.select(swaps, a, b)]
}

fn shuffled(graph: &mut Graph, value: Value, source: impl Fn(usize) -> usize) -> Value {
    let sources = graph.table(Width::W32, |lane| source(lane) as u64);
    graph.permute(value, sources)
}

/// A transposition among pairs of lanes, in two shuffles. Result `n` of a lane comes from the lane `source(lane, n)`,
/// and is the one of `pair` that the lane's bit `taker` names. The bit `giver` of that source is `n`.
fn exchange(
    graph: &mut Graph,
    pair: [Value; 2],
    [giver, taker]: [usize; 2],
    source: impl Fn(usize, usize) -> usize,
) -> [Value; 2] {
    let offers = swapped(graph, giver, pair);
    let taken = [0, 1].map(|round| shuffled(graph, offers[round], |lane| source(lane, round ^ lane >> taker & 1)));
    swapped(graph, taker, taken)
}

/// Sum `2 * item + column` of a thread is item `4 * (quarter % 2) + item` of a lane in the half `quarter / 2`.
fn sums_in(graph: &mut Graph, items: Sums) -> Sums {
    let source = |thread: usize, column: usize| (thread & 2) * 8 + 8 * column + thread / 4;
    let pairs = [0, 1, 2, 3].map(|item| exchange(graph, [items[item], items[4 + item]], [3, 0], source));
    std::array::from_fn(|index| pairs[index / 2][index % 2])
}

/// The results are computed as late as they can be, and so after a loop that has no other use for them.
fn sums_out(graph: &mut Graph, sums: Sums) -> Sums {
    graph.place.position = u32::MAX;
    let source = |lane: usize, upper: usize| lane % 8 * 4 + lane / 16 * 2 + upper;
    let pairs = [0, 1, 2, 3].map(|item| exchange(graph, [sums[2 * item], sums[2 * item + 1]], [0, 3], source));
    std::array::from_fn(|index| pairs[index % 4][index / 4])
}

/// Gives the threads' form of all sums that come from one of `results`, by way of phis too. Those phis are replaced.
fn keep_sums(LiftedKernel { graph, live, .. }: &mut LiftedKernel, results: Vec<Value>) -> FxHashMap<Sums, Sums> {
    let mut users = FxHashMap::<(Value, Block, usize), Value>::default();
    let mut edges = FxHashMap::<Value, Vec<(Block, usize)>>::default();
    for &phi in live.iter() {
        let Operator::Phi(block) = graph[phi].op else { continue };
        for (edge, &arg) in graph[phi].args.iter().enumerate() {
            users.entry((arg, block, edge)).or_insert(phi);
            edges.entry(arg).or_default().push((block, edge));
        }
    }
    let (mut kept, mut pending, mut merged) = (FxHashMap::default(), Vec::new(), Vec::new());
    for effect in results {
        let items: Sums = std::array::from_fn(|item| graph.field(effect, 4 * item as u32, Width::W32));
        kept.insert(items, graph[effect].args[..].try_into().expect("a lane has eight sums"));
        pending.push(items);
    }
    while let Some(items) = pending.pop() {
        for &(block, edge) in edges.get(&items[0]).into_iter().flatten() {
            let phis: Vec<Value> = items.iter().filter_map(|&item| users.get(&(item, block, edge)).copied()).collect();
            let Some(phis) = Sums::try_from(phis).ok().filter(|phis| !kept.contains_key(phis)) else { continue };
            graph.place = graph[phis[0]].place;
            kept.insert(phis, phis.map(|_| graph.phi(block, Width::W32, true)));
            pending.push(phis);
            merged.push((phis, block));
        }
    }
    for (phis, block) in merged {
        let sums: Sums = kept[&phis];
        let inputs: Vec<Sums> = (0..graph[block].predecessors.len())
            .map(|edge| {
                let items = phis.map(|phi| graph[phi].args[edge]);
                graph.place.position = u32::MAX;
                kept.get(&items).copied().unwrap_or_else(|| sums_in(graph, items))
            })
            .collect();
        (0..8).for_each(|index| graph[sums[index]].args = inputs.iter().map(|input| input[index]).collect());
        for (phi, item) in phis.into_iter().zip(sums_out(graph, sums)) {
            graph[block].phis.retain(|&other| other != phi);
            graph.replace(phi, item);
        }
    }
    kept
}

#[derive(Clone, Copy)]
struct Factor {
    side: Side,
    /// Whether each half of the wave has all of it, as on gfx11. Otherwise each has half of the depth.
    is_doubled: bool,
}

impl Factor {
    /// The row of A or the column of B that is a thread's first or second.
    fn line(self, thread: usize, which: usize) -> usize {
        let group = thread / 4;
        let (half, item) = (group / 4, (group & 2) * 2 + 2 * which + group % 2);
        match self.side {
            Side::Columns => group + 8 * which,
            Side::Rows if self.is_doubled => 2 * item + half,
            Side::Rows => 8 * half + item,
        }
    }
}

/// Two values for each register that tensor cores take: one for each of the thread's lines.
fn factor(kernel: &mut LiftedKernel, effect: Value, factor: Factor, repeated: &mut Repeated) -> Vec<Value> {
    let (registers, place) = (kernel.graph[effect].args.clone(), kernel.graph[effect].place);
    let part = |dwords: &[Value]| {
        let loaded = kernel.runs(Pass::LoadFragments).then(|| loaded_part(kernel, dwords, factor, repeated)).flatten();
        loaded.unwrap_or_else(|| {
            let graph = &mut kernel.graph;
            graph.place = place;
            let is_upper = has_bit(graph, 4);
            let pair = [0, 1].map(|index| graph.select(is_upper, dwords[(2 + index) % dwords.len()], dwords[index]));
            let giver = factor.line(0, 1).ilog2() as usize;
            exchange(graph, pair, [giver, 0], |thread, which| factor.line(thread, which) + (thread & 2) * 8)
        })
    };
    registers.chunks(if factor.is_doubled { 4 } else { 2 }).flat_map(part).collect()
}

/// If the dwords lie side by side in memory: the thread's own, of each of its lines.
fn loaded_part(
    kernel: &mut LiftedKernel,
    dwords: &[Value],
    factor: Factor,
    repeated: &mut Repeated,
) -> Option<[Value; 2]> {
    let origins: Vec<Origin> = dwords.iter().map(|&dword| Origin::of(kernel, dword)).collect::<Option<_>>()?;
    let (Origin { access, base, offset, mask, .. }, graph) = (origins[0], &kernel.graph);
    let follows = |(index, it): (usize, &Origin)| {
        (it.access.space, it.base, it.mask) == (access.space, base, mask)
            && it.offset == offset.wrapping_add(4 * index as u64)
    };
    let Operator::Effect { block, .. } = graph[origins[0].load].op else { return None };
    let position = |it: &Origin| graph[block].effects.iter().position(|&effect| effect == it.load);
    let positions: Vec<usize> = origins.iter().map(position).collect::<Option<_>>()?;
    let stretch = &graph[block].effects[*positions.iter().min()?..=*positions.iter().max()?];
    let is_harmless = |&effect: &Value| {
        !graph.is_fixed_effect(effect) || matches!(kernel.effect(effect), Some(Effect::Own(_) | Effect::AwaitMemory))
    };
    (origins.iter().enumerate().all(follows) && stretch.iter().all(is_harmless)).then_some(())?;

    let last = stretch[stretch.len() - 1];
    Some([0, 1].map(|which| {
        let graph = &mut kernel.graph;
        graph.place = graph[last].place;
        let half = |thread: usize| if factor.is_doubled { 0 } else { (thread & 2) * 8 };
        let sources = graph.table(Width::W32, |thread| (factor.line(thread, which) + half(thread)) as u64);
        let start = in_other_lanes(graph, base, sources, repeated);
        let within = graph.table(graph[base].width, |thread| (thread % dwords.len() * 4) as u64);
        let own = graph.add(start, within);
        let args = [mask, graph.add_constant(own, offset), graph.constant(Width::W32, u64::MAX)];
        let load = kernel.add_effect_after(last, Effect::Load(MemoryAccess { bytes: 4, ..access }), &args);
        kernel.graph.field(load, 0, Width::W32)
    }))
}

/// Where a dword was loaded from.
#[derive(Clone, Copy)]
struct Origin {
    load: Value,
    access: MemoryAccess,
    mask: Value,
    base: Value,
    offset: u64,
}

impl Origin {
    fn of(kernel: &mut LiftedKernel, dword: Value) -> Option<Self> {
        let graph = &kernel.graph;
        let Operator::Field(within) = graph[dword].op else { return None };
        let load = graph[dword].args[0];
        let &Effect::Load(access) = kernel.effect(load)? else { return None };
        let ir::AccessOperands { mask, address, in_range, .. } = graph.access_operands(load);
        let is_plain = matches!(access.space, Space::Lds | Space::Global) && access.bytes >= 4 && !access.coherent;
        let is_whole = !graph[mask].varying && graph.constant_of(in_range)? >= access.bytes.into();
        // A constant may have become part of a table.
        let offset = graph.lane_of(graph.made_by(Add, address).map_or(address, |[_, last]| last), 0).unwrap_or(0);
        let base = kernel.graph.add_constant(address, offset.wrapping_neg());
        (is_plain && is_whole).then_some(Self { load, access, mask, base, offset: offset.wrapping_add(within.into()) })
    }
}

/// The value as the lanes `sources` have it. What follows from scalars and the lane's number is computed anew.
fn in_other_lanes(graph: &mut Graph, value: Value, sources: Value, repeated: &mut Repeated) -> Value {
    let is_open =
        |value: Value| graph[value].varying && matches!(graph[value].op, Operator::Primitive(..) | Operator::Phi(_));
    let parts = upstream(graph, [value], is_open);
    let is_known = |&part: &Value| is_open(part) || !graph[part].varying || graph.is_constant(part);
    if parts.len() <= MOST_REPEATED && parts.iter().all(is_known) {
        return repeat(graph, value, sources, repeated);
    }
    if graph[value].width == Width::W32 {
        return graph.permute(value, sources);
    }
    let [low, high] = [Low, High].map(|half| {
        let half = graph.unary(half, value);
        graph.permute(half, sources)
    });
    graph.pack(low, high)
}

fn repeat(graph: &mut Graph, value: Value, sources: Value, repeated: &mut Repeated) -> Value {
    if !graph[value].varying || graph.is_constant(value) {
        return graph.permute(value, sources);
    }
    if let Some(&known) = repeated.get(&[value, sources]) {
        return known;
    }
    let node = graph[value].clone();
    let phi = if let Operator::Phi(block) = node.op { Some(graph.phi(block, node.width, true)) } else { None };
    repeated.extend(phi.map(|phi| ([value, sources], phi)));
    let args: Vec<Value> = node.args.iter().map(|&arg| repeat(graph, arg, sources, repeated)).collect();
    graph.place = node.place;
    let new = match node.op {
        Operator::Primitive(primitive, width) => graph.apply(primitive, width, &args),
        _ => phi.inspect(|&phi| graph[phi].args = args[..].into()).expect("all else is a phi"),
    };
    repeated.insert([value, sources], new);
    new
}
