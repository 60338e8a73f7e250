//! Loops in which each lane walks through a list of its own, such as a row of a sparse matrix. Across lanes every load
//! would be a gather, for as many rounds as the longest list has, so the lanes take turns at the loop as scalar code.
//!
//! That is sound if the loop only loads and no lane looks at another. It cannot yield, so it must also be counted: the
//! index that it walks ends it, and nothing that it loads.
//!
//! ```text
//! loop(before, loop):                         for each lane of %entering:
//!     %mask = Phi %entering, %staying             do:
//!     %i = Phi %first, %next             =>           load one element at %i
//!     Load %mask, %list + %i                          %i += 1
//!     %next = Add %i, 1                           while %i < %end
//!     %staying = And %mask, (Less %next, %end)
//!     branch (Any %staying), loop, after
//! ```

use ir::{AccessOperands, Block, Effect, Graph, LiftedKernel, Operator, Ordering, Primitive, Terminator, Value, Width};
use rustc_hash::FxHashMap;
use semantics::{AccessKind, Space};

use super::Lowerer;
use super::address::is_loaded;
use super::builder::field;
use crate::abi::{STASH_ROW_BYTES, STASH_ROWS};
use crate::effect::LaneLayout;

/// With more, the vector unit wins back what its gathers cost.
const MOST_OPERATIONS_PER_LOAD: usize = 12;

pub struct SerialLoop {
    block: Block,
    pub exit: Block,
    /// Which operand of the phis comes from outside.
    entry: usize,
    /// The phi of the lanes that are still going.
    mask: Value,
    /// The phi of the lanes that have left, if there is one. It is false in a lane that is still going.
    departed: Option<Value>,
    /// Whether any is left.
    goes_on: Value,
    /// The operands from outside.
    invariants: Vec<Value>,
    /// The values that are used after the loop.
    results: Vec<Value>,
}

/// A load of one lane that has been checked. It is made at its first use, so that its result need not outlast the checks
/// of the others.
struct LaneLoad {
    address: Value,
    bytes: u8,
    dwords: Option<Vec<Value>>,
}

/// Finds a loop's own values and its operands.
struct Body<'a> {
    graph: &'a Graph,
    block: Block,
    is_own: FxHashMap<Value, bool>,
    invariants: Vec<Value>,
    crosses_lanes: bool,
}

impl Body<'_> {
    fn is_own(&mut self, value: Value) -> bool {
        if let Some(&known) = self.is_own.get(&value) {
            return known;
        }
        let node = &self.graph[value];
        let is_own = match node.op {
            Operator::Phi(block) | Operator::Effect { block, .. } => block == self.block,
            _ => node.args.iter().any(|&arg| self.is_own(arg)),
        };
        self.is_own.insert(value, is_own);
        if is_own && !matches!(node.op, Operator::Phi(_) | Operator::Effect { .. }) {
            self.crosses_lanes |= !matches!(node.op, Operator::Primitive(..) | Operator::Field(_));
            node.args.iter().for_each(|&arg| self.add(arg));
        }
        is_own
    }

    fn add(&mut self, value: Value) {
        if !self.is_own(value) && !self.invariants.contains(&value) {
            self.invariants.push(value);
        }
    }
}

impl SerialLoop {
    pub fn find(kernel: &LiftedKernel, block: Block) -> Option<Self> {
        let (graph, data) = (&kernel.graph, &kernel.graph[block]);
        let Terminator::Branch(condition, targets) = data.terminator else { return None };
        let (goes_on, exit) = match targets {
            [again, exit] if again == block => (condition, exit),
            [exit, again] if again == block => (graph.made_by_constant(Primitive::Xor, condition)?.0, exit),
            _ => return None,
        };
        if graph[goes_on].op != Operator::Any || data.predecessors.len() != 2 {
            return None;
        }
        let entry = 1 - graph.edge(block, block);
        let next = |phi: Value| graph[phi].args[1 - entry];
        let mask = *data.phis.iter().find(|&&phi| next(phi) == graph[goes_on].args[0])?;

        let is_gather = |&load: &Value| match kernel.effect(load) {
            Some(Effect::Load(access)) => {
                let AccessOperands { mask: lanes, address, in_range, .. } = graph.access_operands(load);
                let is_plain = access.space == Space::Global && !access.coherent && lanes == mask;
                is_plain && graph.constant_of(in_range) == Some(u32::MAX.into()) && is_loaded(graph, address, 6)
            }
            _ => false,
        };
        let walks = |&phi: &Value| {
            let longest_step = if graph[phi].width == Width::W64 { 16 } else { 1 };
            graph
                .made_by_constant(Primitive::Add, next(phi))
                .is_some_and(|(own, step)| own == phi && step <= longest_step)
        };
        let is_per_lane = data.phis.iter().all(|&phi| graph[phi].varying);
        if !is_per_lane || !data.effects.iter().all(is_gather) || !data.phis.iter().any(walks) {
            return None;
        }

        let mut body =
            Body { graph, block, is_own: FxHashMap::default(), invariants: Vec::new(), crosses_lanes: false };
        data.phis
            .iter()
            .flat_map(|&phi| [phi, next(phi)])
            .chain(data.effects.iter().copied())
            .for_each(|value| body.add(value));
        data.effects.iter().for_each(|&load| body.add(graph.access_operands(load).address));
        let operations = body.is_own.values().filter(|&&is_own| is_own).count();
        if body.crosses_lanes || operations > MOST_OPERATIONS_PER_LOAD * data.effects.len() {
            return None;
        }

        let is_invariant = |value: Value| body.is_own.get(&value) != Some(&true);
        let is_index = |value: Value| data.phis.iter().any(|phi| walks(phi) && [*phi, next(*phi)].contains(&value));
        // An active lane must stop once its index has reached a bound.
        let at_bound = |test: Value| {
            let operands = graph.made_by(Primitive::Less, test).or(graph.made_by(Primitive::LessSigned, test));
            let is_short = operands.is_some_and(|[index, bound]| is_index(index) && is_invariant(bound));
            (is_short || test == mask).then_some(!is_short)
        };
        if truth_of(graph, next(mask), &at_bound, 8) != Some(false) {
            return None;
        }
        let has_departed = |&phi: &Value| {
            let left = |value: Value| (value == next(phi)).then_some(true);
            graph[phi].width == Width::Bool
                && graph.constant_of(graph[phi].args[entry]) == Some(0)
                && truth_of(graph, next(mask), &left, 8) == Some(false)
        };
        let departed = data.phis.iter().copied().find(has_departed);

        let is_field = |value: &Value| {
            matches!(graph[*value].op, Operator::Field(_)) && data.effects.contains(&graph[*value].args[0])
        };
        let is_inside = |value: &Value| body.is_own.get(value) == Some(&true) || is_field(value);
        let outside = kernel.live.iter().filter(|&&user| !is_inside(&user) && user != goes_on);
        let used_outside = outside.flat_map(|&user| &graph[user].args);
        let mut results: Vec<Value> = used_outside.copied().filter(is_inside).collect();
        results.sort_unstable();
        results.dedup();
        let varying = body.invariants.iter().filter(|&&value| graph[value].varying).count();
        let fits = 2 * (data.phis.len() + varying + results.len()) <= STASH_ROWS;
        fits.then_some(Self { block, exit, entry, mask, departed, goes_on, invariants: body.invariants, results })
    }
}

/// The value of a mask, where logic alone settles it from those that `given` knows.
fn truth_of(graph: &Graph, mask: Value, given: &dyn Fn(Value) -> Option<bool>, steps: u32) -> Option<bool> {
    if let Some(known) = given(mask).or(graph.constant_of(mask).map(|bit| bit != 0)) {
        return Some(known);
    }
    let Operator::Primitive(primitive, Width::Bool) = graph[mask].op else { return None };
    let operand = |index: usize| truth_of(graph, *graph[mask].args.get(index)?, given, steps.checked_sub(1)?);
    match (primitive, operand(0), operand(1)) {
        (Primitive::And, Some(false), _) | (Primitive::And, _, Some(false)) => Some(false),
        (Primitive::Or, Some(true), _) | (Primitive::Or, _, Some(true)) => Some(true),
        (Primitive::And | Primitive::Or, Some(both), Some(_)) => Some(both),
        (Primitive::Xor, Some(a), Some(b)) => Some(a != b),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn run_serially(&mut self, serial: &SerialLoop) {
        let graph = &self.kernel.graph;
        let (phis, loads) = (&graph[serial.block].phis, &graph[serial.block].effects);
        let (varying, scalar): (Vec<Value>, Vec<Value>) =
            serial.invariants.iter().partition(|&&value| graph[value].varying);
        let scalars: FxHashMap<Value, Value> = scalar.into_iter().map(|value| (value, self.scalar(value))).collect();
        // A round without them gives the results of the lanes that do not enter.
        for &phi in phis {
            self.lowered[phi.index()] = Some(self.slices(graph[phi].args[serial.entry]));
        }
        let zero = self.number(0);
        loads.iter().for_each(|&load| _ = self.results.insert(load, vec![self.uniform(zero); 4]));
        let stashed: Vec<Value> = phis.iter().chain(&varying).chain(&serial.results).copied().collect();
        let mut places = Vec::new();
        for (&value, row) in stashed.iter().zip((0..).step_by(2)) {
            let (slices, place) = (self.slices(value), self.context_address(field!(stash) + row * STASH_ROW_BYTES));
            self.stand_at(serial.mask, 0);
            let numbers = self.per_slice(|this, slice| this.as_number(slices[slice]));
            self.store_row(*places.push_mut(place), &numbers);
        }
        let result_places = places.split_off(phis.len() + varying.len());
        let bytes = |value: Value| (graph[value].width.bits().max(32) / 8) as u8;

        let entering = self.slices(serial.mask);
        let entering = self.ballot(&entering);
        self.for_each_lane(entering, false, |this, lane| {
            let mut known = scalars.clone();
            for (&value, &place) in stashed.iter().zip(&places) {
                let address = this.element(place, lane, bytes(value).into());
                let number = this.load_scalar(address, bytes(value), Ordering::Read);
                known.insert(value, this.as_width(number, graph[value].width));
            }
            for (result, &place) in this.run_one_lane(serial, known).into_iter().zip(&result_places) {
                let number = this.as_number(result);
                let address = this.element(place, lane, (this.g[number].width.bits() / 8).into());
                this.store_scalar(address, number);
            }
        });

        let never = self.truth(false);
        self.lowered[serial.goes_on.index()] = Some(self.uniform(never));
        for (&result, &place) in serial.results.iter().zip(&result_places) {
            let numbers = self.load_row(place, bytes(result));
            let slices = self.per_slice(|this, slice| this.as_width(numbers[slice], graph[result].width));
            if graph[result].width == Width::Bool {
                let packed = self.ballot(&slices);
                self.packed_masks.insert(result, packed);
            }
            self.lowered[result.index()] = Some(slices);
        }
    }

    /// `known` has the lane's invariants, and the values that its phis start with. Returns its results.
    fn run_one_lane(&mut self, serial: &SerialLoop, mut known: FxHashMap<Value, Value>) -> Vec<Value> {
        let (kernel, graph) = (self.kernel, &self.kernel.graph);
        let header = self.begin_loop();
        let phis: Vec<Value> = graph[serial.block]
            .phis
            .iter()
            .copied()
            .filter(|&phi| phi != serial.mask && Some(phi) != serial.departed)
            .collect();
        for &phi in &phis {
            let own = self.g.phi(header, graph[phi].width, false);
            self.g[own].args.extend(known.insert(phi, own));
        }
        known.insert(serial.mask, self.truth(true));
        known.extend(serial.departed.map(|phi| (phi, self.g.constant(Width::Bool, 0))));
        let mut loaded = FxHashMap::default();
        for &load in &graph[serial.block].effects {
            let Some(Effect::Load(access)) = kernel.effect(load) else { unreachable!("the loop only loads") };
            let address = self.in_one_lane(graph.access_operands(load).address, &mut known, &mut loaded);
            let site = self.site(*access, AccessKind::Load, graph.access_operands(load).address);
            let single = self.single(site, address);
            self.check_patterns(&[single]);
            loaded.insert(load, LaneLoad { address, bytes: access.bytes, dwords: None });
        }
        let next = |phi: &Value| graph[*phi].args[1 - serial.entry];
        let wanted =
            [next(&serial.mask)].into_iter().chain(phis.iter().map(next)).chain(serial.results.iter().copied());
        let mut values: Vec<Value> = wanted.map(|value| self.in_one_lane(value, &mut known, &mut loaded)).collect();
        let results = values.split_off(1 + phis.len());
        self.repeat_if(values[0], header, &values[1..]);
        results
    }

    fn in_one_lane(
        &mut self,
        value: Value,
        known: &mut FxHashMap<Value, Value>,
        loaded: &mut FxHashMap<Value, LaneLoad>,
    ) -> Value {
        if let Some(&known) = known.get(&value) {
            return known;
        }
        let node = &self.kernel.graph[value];
        let own = match node.op {
            Operator::Field(offset) => {
                let LaneLoad { address, bytes, dwords } = loaded.get_mut(&node.args[0]).expect("loads come in order");
                let dwords =
                    dwords.get_or_insert_with(|| self.load(*address, *bytes, LaneLayout::Scalar, None, Ordering::Read));
                match (&dwords[offset as usize / 4..], node.width) {
                    (&[low, high, ..], Width::W64) => self.g.pack(low, high),
                    (dwords, _) => dwords[0],
                }
            }
            Operator::Primitive(primitive, width) => {
                let args: Vec<Value> = node.args.iter().map(|&arg| self.in_one_lane(arg, known, loaded)).collect();
                self.g.apply(primitive, width, &args)
            }
            _ => unreachable!("the loop has nothing else"),
        };
        known.insert(value, own);
        own
    }

    fn as_width(&mut self, number: Value, width: Width) -> Value {
        if width == Width::Bool { self.g.equal_constant(number, 1) } else { number }
    }
}
