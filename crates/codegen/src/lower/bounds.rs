//! Checking every access to global memory, so that translated code refuses just what the interpreter refuses.
//!
//! The context keeps a few [ranges](crate::abi::Permitted) that accesses may use. An access is compared with the one
//! that belongs to its pointer. If that does not hold it all, the caller is asked about the active lanes one by one, and
//! either fails the launch or stores the range that it found. So a guess about pointers can only cost time.

use std::mem::offset_of;
use std::ops::Range;

use ir::Primitive::{self, *};
use ir::{AccessOperands, Effect, MemoryAccess, Operator, Ordering, Pass, Terminator, Value, Width};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::{AccessKind, Space};

use super::address::{Pattern, Scattered, cover};
use super::builder::{Otherwise, field};
use super::{Lowerer, Slices};
use crate::abi::{Permitted, Question, RANGES, SPANS};
use crate::effect::SliceEffect;

/// One instruction's access, as its check needs it.
#[derive(Clone, Copy)]
pub struct AccessSite {
    /// As [`CheckAccess`](crate::abi::CheckAccess) takes it.
    place: u64,
    kind: AccessKind,
    bytes: u8,
    /// Which of the context's ranges it is compared with.
    range: u8,
}

/// An access whose lanes lie at known distances.
pub struct Patterned {
    pub site: AccessSite,
    pub patterns: Vec<Pattern>,
    pub mask: Slices,
}

/// Gives out the context's ranges: one half to loads, and the other to accesses that write.
#[derive(Default)]
pub struct RangeNumbers([FxHashMap<Vec<Value>, u8>; 2]);

/// One comparison: whether a range holds `SPANS[class]` bytes from `base + displacement` on.
struct Probe {
    range: u8,
    base: Value,
    displacement: i64,
    class: usize,
}

impl Lowerer<'_> {
    /// `address` is one of the kernel's values.
    pub(super) fn site(&mut self, access: MemoryAccess, kind: AccessKind, address: Value) -> AccessSite {
        let (writes, pointers) = (usize::from(kind != AccessKind::Load), self.pointers_in(address));
        let numbers = &mut self.range_numbers.0[writes];
        let next = (numbers.len() % (RANGES / 2) + writes * RANGES / 2) as u8;
        let place = u64::from(access.address) | u64::from(access.call_path) << 32;
        AccessSite { place, kind, bytes: access.bytes, range: *numbers.entry(pointers).or_insert(next) }
    }

    /// The terms of an address that are not plainly indices. Addresses with the same ones mostly lie in one buffer.
    fn pointers_in(&self, address: Value) -> Vec<Value> {
        const LONGEST_SEARCH: usize = 32;
        let (graph, mut pending, mut pointers) = (&self.kernel.graph, vec![address], Vec::new());
        for _ in 0..LONGEST_SEARCH {
            let Some(term) = pending.pop() else { break };
            match graph[term].op {
                Operator::Primitive(Add, _) => pending.extend(&graph[term].args),
                Operator::Primitive(Sub, _) => pending.push(graph[term].args[0]),
                Operator::Primitive(ZeroExtend | SignExtend | ShiftLeft | Mul, _)
                | Operator::Constant(_)
                | Operator::Table(_) => {}
                _ => pointers.push(term),
            }
        }
        pointers.append(&mut pending);
        pointers.sort_unstable();
        pointers
    }

    /// Checks the leading loads of `effects` and the store after them all at once, as far as their addresses are known
    /// already, and returns how many effects that covers. A branch between each two would keep the loads from sinking
    /// to their uses.
    ///
    /// A later access may so fault before an earlier one has run. Nothing can tell, since the earlier ones only load.
    pub(super) fn check_ahead(&mut self, effects: &[Value]) -> usize {
        let (mut accesses, mut covered) = (Vec::<Patterned>::new(), 0);
        let most = if self.kernel.runs(Pass::CheckAhead) { effects.len() } else { 1 };
        for &effect in &effects[..most] {
            match self.kernel.effect(effect) {
                _ if accesses.last().is_some_and(|last| last.site.kind == AccessKind::Store) => break,
                Some(Effect::Load(access)) if access.space == Space::Lds => {}
                _ => match self.patterned(effect) {
                    Some(access) => accesses.push(access),
                    None => break,
                },
            }
            covered += 1;
        }
        self.stand_at(effects[0], 0);
        self.check_patterns(&accesses);
        covered
    }

    fn patterned(&mut self, effect: Value) -> Option<Patterned> {
        let (graph, (access, address)) = (&self.kernel.graph, self.kernel.access(effect)?);
        let whole_mask = || {
            let AccessOperands { mask, in_range, .. } = graph.access_operands(effect);
            let is_whole = graph.constant_of(in_range).is_some_and(|in_range| in_range >= access.bytes.into());
            (access.space == Space::Global && is_whole).then_some(mask)
        };
        let (kind, mask) = match self.kernel.effect(effect)? {
            Effect::LoadScalars(_) => (AccessKind::Load, None),
            Effect::Load(_) => (AccessKind::Load, Some(whole_mask()?)),
            Effect::Store(_) => (AccessKind::Store, Some(whole_mask()?)),
            _ => return None,
        };
        if !mask.into_iter().chain([address]).all(|value| self.is_known_yet(value, &mut FxHashSet::default())) {
            return None;
        }
        let (site, mut addresses) = (self.site(access, kind, address), self.slices(address));
        let Some(mut mask) = mask.map(|mask| self.slices(mask)) else {
            self.stand_at(effect, 0);
            return Some(self.single(site, addresses[0]));
        };
        self.stand_at(effect, 0);
        if kind == AccessKind::Load {
            self.fill_empty_slices(&mut mask, [&mut addresses]);
        }
        let regular = self.regular(&addresses, None, None)?;
        (self.g.constant_of(regular.guard) == Some(1)).then_some(Patterned { site, patterns: regular.patterns, mask })
    }

    /// Whether one of the kernel's values needs no effect that is still to be lowered.
    fn is_known_yet(&self, value: Value, seen: &mut FxHashSet<Value>) -> bool {
        let node = &self.kernel.graph[value];
        match node.op {
            _ if self.lowered[value.index()].is_some() || !seen.insert(value) => true,
            Operator::Phi(_) => true,
            Operator::Field(_) => self.results.contains_key(&node.args[0]),
            _ => node.args.iter().all(|&arg| self.is_known_yet(arg, seen)),
        }
    }

    /// An access that is made once, for the whole wave or for one lane.
    pub(super) fn single(&mut self, site: AccessSite, address: Value) -> Patterned {
        let (pattern, always) = (Pattern { base: address, offsets: vec![0; self.g.lanes] }, self.truth(true));
        Patterned { site, patterns: vec![pattern; self.slice_count], mask: self.uniform(always) }
    }

    pub(super) fn check_patterns(&mut self, accesses: &[Patterned]) {
        let probes = self.probes(accesses.iter().map(|access| (access.site, &access.patterns[..])));
        self.ask_unless(&probes, Self::probe_fits, |this| {
            let mut stashed = Slices::new();
            accesses.iter().flat_map(|access| this.ask_about_patterns(access, &mut stashed)).collect()
        });
    }

    /// Whether the range holds all lanes, active or not.
    pub(super) fn patterns_are_permitted(&mut self, site: AccessSite, patterns: &[Pattern]) -> Value {
        let tests: Vec<Value> = self.probes([(site, patterns)]).iter().map(|probe| self.probe_fits(probe)).collect();
        self.all_of(tests)
    }

    /// Patterns with one base are covered together.
    fn probes<'p>(&self, accesses: impl IntoIterator<Item = (AccessSite, &'p [Pattern])>) -> Vec<Probe> {
        let mut spans = Vec::new();
        for (AccessSite { range, bytes, .. }, patterns) in accesses {
            self.spans(patterns, bytes).into_iter().for_each(|(base, span)| cover(&mut spans, (range, base), span));
        }
        let probes_of = |((range, base), Range { start, end })| {
            let probe = |displacement, class| Probe { range, base, displacement, class };
            match SPANS.iter().position(|&longest| end - start <= longest as i64) {
                Some(class) => vec![probe(start, class)],
                // A range has no holes, so it holds a long span if it holds both its ends.
                None => vec![probe(start, 0), probe(end - SPANS[0] as i64, 0)],
            }
        };
        spans.into_iter().flat_map(probes_of).collect()
    }

    fn probe_fits(&mut self, &Probe { range, base, displacement, class }: &Probe) -> Value {
        let (start, limit) = (self.range_start(range), self.range_limit(range, class));
        let distance = self.g.sub(base, start);
        let offset = self.g.add_constant(distance, displacement as u64);
        self.g.less(offset, limit)
    }

    /// Asks once for each base, about the slices that have it. `stashed` is what the stash holds already.
    fn ask_about_patterns(&mut self, access: &Patterned, stashed: &mut Slices) -> Vec<Value> {
        let parts: Vec<(Value, i64)> = access.patterns.iter().map(|it| self.displacement_of(it.base)).collect();
        let leader = |slice: usize| parts.iter().position(|other| other.0 == parts[slice].0).unwrap_or(slice);
        let offsets: Slices = (0..self.slice_count)
            .map(|slice| {
                let (own, distance) = (&access.patterns[slice].offsets, parts[slice].1 - parts[leader(slice)].1);
                self.g.table(Width::W64, |lane| (distance + i64::from(own[lane])) as u64)
            })
            .collect();
        let is_single = offsets.iter().all(|&offset| self.g.constant_of(offset) == Some(0));
        if !is_single && offsets != *stashed {
            let stash = self.context_address(field!(stash));
            self.store_row(stash, &offsets);
            *stashed = offsets;
        }
        let (active, slice_lanes) = (self.ballot(&access.mask), self.g.lanes);
        let ask = |first: usize| {
            let slices = (0..parts.len()).filter(|&slice| leader(slice) == first);
            let lanes = slices.fold(0, |lanes, slice| lanes | ((1 << slice_lanes) - 1) << (slice * slice_lanes));
            let lanes = self.g.and_constant(active, lanes);
            self.ask(access.site, access.patterns[first].base, lanes, u8::from(!is_single), true)
        };
        (0..parts.len()).filter(|&slice| leader(slice) == slice).map(ask).collect()
    }

    pub(super) fn check_scattered(&mut self, site: AccessSite, scattered: &Scattered, mask: &Slices) {
        let ask = |this: &mut Self| {
            let (stash, lanes) = (this.context_address(field!(stash)), this.ballot(mask));
            this.store_row(stash, &scattered.index);
            let is_wide = this.g[scattered.index[0]].width == Width::W64;
            vec![this.ask(site, scattered.base, lanes, scattered.scale, is_wide)]
        };
        // Code that seldom runs is better short than fast.
        if self.is_seldom {
            return self.require_permission(ask);
        }
        self.ask_unless(&[site], |this, &site| this.lanes_are_permitted(site, scattered, mask), ask);
    }

    /// Whether the range holds the active lanes, and they are aligned if the access is atomic.
    fn lanes_are_permitted(&mut self, site: AccessSite, scattered: &Scattered, mask: &Slices) -> Value {
        let (start, limit) = (self.range_start(site.range), self.range_limit(site.range, 0));
        let (distance, width) = (self.g.sub(scattered.base, start), self.g[scattered.index[0]].width);
        let (has_room, bias, limit) = match width {
            Width::W64 => (self.truth(true), distance, limit),
            _ => self.index_bounds(distance, limit, scattered.scale),
        };
        let low_bits = if site.kind == AccessKind::Atomic { u64::from(site.bytes) - 1 } else { 0 };
        let each: Slices = self.per_slice(|this, slice| {
            let index = scattered.index[slice];
            let place = this.g.add(index, bias);
            let offset = this.g.mul_constant(index, scattered.scale.into());
            let misalignment = this.g.and_constant(offset, low_bits);
            let (fits, is_aligned) = (this.g.less(place, limit), this.g.equal_constant(misalignment, 0));
            let (is_fine, inactive) = (this.g.and(fits, is_aligned), this.g.not(mask[slice]));
            this.g.or(is_fine, inactive)
        });
        let misalignment = self.g.and_constant(scattered.base, low_bits);
        let (is_aligned, all) = (self.g.equal_constant(misalignment, 0), self.all_of(each));
        self.all_of([has_room, is_aligned, all])
    }

    /// For signed 32-bit indices from a base that lies `distance` into a range: whether any is within `limit`, and then
    /// those are the ones for which `index + bias < count`, unsigned. Returns that truth value, `bias` and `count`.
    fn index_bounds(&mut self, distance: Value, limit: Value, scale: u8) -> (Value, Value, Value) {
        let shift = self.number(scale.ilog2());
        let [zero, least, most] = [0, i32::MIN, i32::MAX].map(|it| self.g.constant(Width::W64, it as u64));
        let mut wide = |primitive: Primitive, a: Value, b: Value| self.g.apply(primitive, Width::W64, &[a, b]);
        let beyond = wide(Sub, distance, limit);
        let [first, end] = [distance, beyond].map(|bytes| {
            let steps = wide(ShiftRightSigned, bytes, shift);
            wide(Sub, zero, steps)
        });
        let (first, end) = (wide(MaxSigned, first, least), wide(MinSigned, end, most));
        let (has_room, bias, count) = (wide(LessSigned, first, end), wide(Sub, zero, first), wide(Sub, end, first));
        // A wild base could make the arithmetic above wrap around.
        let shifted = self.g.add_constant(distance, 1 << 62);
        let is_near = self.g.less_constant(shifted, 1 << 63);
        (self.g.and(has_room, is_near), self.g.unary(Low, bias), self.g.unary(Low, count))
    }

    fn range_start(&mut self, range: u8) -> Value {
        self.range_field(range, offset_of!(Permitted, start))
    }

    fn range_limit(&mut self, range: u8, class: usize) -> Value {
        self.range_field(range, offset_of!(Permitted, limits) + class * size_of::<u64>())
    }

    fn range_field(&mut self, range: u8, offset: usize) -> Value {
        let offset = usize::from(range) * size_of::<Permitted>() + offset;
        let address = self.context_address(field!(permitted) + offset as u32);
        self.load_scalar(address, 8, Ordering::Read)
    }

    /// Gives zero if the lanes may make their access.
    fn ask(&mut self, site: AccessSite, base: Value, lanes: Value, scale: u8, has_wide_indices: bool) -> Value {
        let AccessSite { place, kind, bytes, range } = site;
        let question = Question { kind, bytes, range, scale, has_wide_indices };
        let lanes = if self.g[lanes].width == Width::W64 { lanes } else { self.g.unary(ZeroExtend, lanes) };
        let args = [
            self.setting(field!(check), Width::W64),
            base,
            lanes,
            self.g.constant(Width::W64, place),
            self.number(question.encode()),
        ];
        self.fixed(SliceEffect::Call, &args)
    }

    /// Each test has a branch of its own, which costs less than combining them. `ask` gives the answers to its
    /// questions, and the call returns unless they are all zero.
    fn ask_unless<T>(
        &mut self,
        tests: &[T],
        passes: impl Fn(&mut Self, &T) -> Value,
        ask: impl FnOnce(&mut Self) -> Vec<Value>,
    ) {
        let Some(first) = tests.first() else { return };
        let (is_fallback, passed) = (self.g[self.block].fallback, passes(self, first));
        let [mut onward, missed] = self.fork(passed, Otherwise::Seldom);
        for test in &tests[1..] {
            (self.block, self.g[onward].fallback) = (onward, is_fallback);
            let (passed, next) = (passes(self, test), self.g.new_block());
            self.g.terminate(onward, Terminator::Branch(passed, [next, missed]));
            onward = next;
        }
        (self.block, self.g[missed].fallback) = (missed, true);
        self.require_permission(ask);
        self.g.terminate(self.block, Terminator::Jump(onward));
        (self.block, self.g[onward].fallback) = (onward, is_fallback);
    }

    fn require_permission(&mut self, ask: impl FnOnce(&mut Self) -> Vec<Value>) {
        let (answers, none) = (ask(self), self.number(0));
        let failure = answers.into_iter().fold(none, |any, answer| self.g.or(any, answer));
        let (goes_on, is_fallback) = (self.g.equal_constant(failure, 0), self.g[self.block].fallback);
        self.require(goes_on);
        self.g[self.block].fallback = is_fallback;
    }
}
