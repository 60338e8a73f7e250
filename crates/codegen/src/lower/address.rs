//! What an address is made of, and whether its lanes lie at fixed distances from each other.

use std::ops::Range;

use ir::Primitive::{self, *};
use ir::{Graph, Operator, Value, Width};

use super::{Lowerer, Slices};

/// Lanes further apart than this are not worth a pattern, and could overflow its arithmetic.
pub const FARTHEST: i64 = 1 << 20;

/// A value as `scalar + table + lanes`, where `lanes` is whatever else varies.
#[derive(Clone, Copy)]
pub struct Sum {
    pub scalar: Value,
    pub table: Value,
    pub lanes: Option<Value>,
}

/// One slice's addresses: `base` plus each of `offsets`, the least of which is zero.
#[derive(Clone, PartialEq, Eq)]
pub struct Pattern {
    pub base: Value,
    pub offsets: Vec<u32>,
}

impl Pattern {
    pub fn has_stride(&self, stride: u8) -> bool {
        self.offsets.iter().zip(0..).all(|(&offset, lane)| offset == lane * u32::from(stride))
    }
}

/// The patterns of all slices, which hold if `guard` does.
pub struct Regular {
    pub patterns: Vec<Pattern>,
    pub guard: Value,
}

/// Any addresses, as `base + index * scale`. A 32-bit index is signed.
pub struct Scattered {
    pub base: Value,
    pub index: Slices,
    pub scale: u8,
}

/// The search for one slice's pattern.
struct Search {
    /// The distance between lanes to try at run time, for the one part of which nothing is known.
    stride: Option<i64>,
    guards: Vec<Value>,
    /// Guards that hardly any index fails.
    formalities: Vec<Value>,
}

/// Whether the lanes come, within a few steps, from memory: such indices are seldom in order.
pub fn is_loaded(graph: &Graph, value: Value, steps: u32) -> bool {
    let node = &graph[value];
    node.varying
        && match node.op {
            Operator::Field(_) => true,
            Operator::Primitive(..) | Operator::Phi(_) if steps > 0 => {
                node.args.iter().any(|&arg| is_loaded(graph, arg, steps - 1))
            }
            _ => false,
        }
}

/// Widens the span that has this key, or adds one.
pub fn cover<K: PartialEq>(spans: &mut Vec<(K, Range<i64>)>, key: K, more: Range<i64>) {
    match spans.iter_mut().find(|span| span.0 == key) {
        Some((_, span)) => *span = span.start.min(more.start)..span.end.max(more.end),
        None => spans.push((key, more)),
    }
}

impl Lowerer<'_> {
    pub(super) fn sum(&mut self, value: Value) -> Sum {
        if let Some(affine) = self.affine(value) {
            return Sum { scalar: affine.scalar, table: affine.table, lanes: None };
        }
        if let Some(&known) = self.sums.get(&value) {
            return known;
        }
        let place = self.g.place;
        self.g.place = self.g[value].place;
        let zero = self.g.constant(self.g[value].width, 0);
        let sum = self.split(value).unwrap_or(Sum { scalar: zero, table: zero, lanes: Some(value) });
        self.g.place = place;
        self.sums.insert(value, sum);
        sum
    }

    fn split(&mut self, value: Value) -> Option<Sum> {
        let Operator::Primitive(primitive, width) = self.g[value].op else { return None };
        let args = &self.g[value].args;
        let (a, b) = (args[0], *args.last()?);
        match primitive {
            Add | Sub => Some(self.combine(primitive, a, b)),
            Or | Xor if self.g.are_disjoint(a, b) => Some(self.combine(Add, a, b)),
            Mul if !self.g[a].varying => Some(self.distribute(Mul, width, b, &[a])),
            Mul | ShiftLeft if !self.g[b].varying => Some(self.distribute(primitive, width, a, &[b])),
            Low => Some(self.distribute(Low, width, a, &[])),
            Pack if !self.g[b].varying => {
                let [low, high] = [a, b].map(|half| self.apply(ZeroExtend, Width::W32, &[half]));
                let high = self.g.shift_left_constant(high, 32);
                Some(self.combine(Add, low, high))
            }
            _ => None,
        }
    }

    fn combine(&mut self, primitive: Primitive, a: Value, b: Value) -> Sum {
        let (width, [a, b]) = (self.g[a].width, [self.sum(a), self.sum(b)]);
        let zero = self.g.constant(width, 0);
        let mut join = |a, b| self.g.apply(primitive, width, &[a, b]);
        let lanes = b.lanes.map(|lanes| join(a.lanes.unwrap_or(zero), lanes)).or(a.lanes);
        Sum { scalar: join(a.scalar, b.scalar), table: join(a.table, b.table), lanes }
    }

    fn distribute(&mut self, primitive: Primitive, width: Width, value: Value, rest: &[Value]) -> Sum {
        let sum = self.sum(value);
        let mut map = |part| self.g.apply(primitive, width, &[&[part], rest].concat());
        let (mut scalar, mut table, mut lanes) = (map(sum.scalar), map(sum.table), sum.lanes.map(map));
        if !self.g.is_constant(table) {
            let term = std::mem::replace(&mut table, self.g.constant(self.g[scalar].width, 0));
            match lanes {
                _ if !self.g[term].varying => scalar = self.g.add(scalar, term),
                Some(others) => lanes = Some(self.g.add(others, term)),
                None => lanes = Some(term),
            }
        }
        Sum { scalar, table, lanes }
    }

    /// `stride` is a distance between lanes to check for at run time. An address in LDS counts from `origin`.
    pub(super) fn regular(&mut self, addresses: &Slices, origin: Option<Value>, stride: Option<u8>) -> Option<Regular> {
        let (mut guards, mut formalities) = (Vec::new(), Vec::new());
        let patterns = self.per_slice::<_, Option<Vec<Pattern>>>(|this, slice| {
            let mut search = Search { stride: stride.map(i64::from), guards: Vec::new(), formalities: Vec::new() };
            let (scalar, mut offsets) = this.pattern(addresses[slice], 1, &mut search)?;
            guards.append(&mut search.guards);
            formalities.append(&mut search.formalities);
            let lowest = *offsets.iter().min()?;
            let base = match origin {
                Some(origin) if offsets.iter().all(|offset| offset.abs() < FARTHEST) => {
                    let scalar = this.near_lds(scalar, FARTHEST as u64);
                    let offset = this.g.unary(SignExtend, scalar);
                    this.g.add(origin, offset)
                }
                Some(_) => return None,
                None => scalar,
            };
            offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(lowest));
            offsets.iter().all(|offset| (0..FARTHEST).contains(offset)).then_some(())?;
            Some(Pattern {
                base: this.g.add_constant(base, lowest as u64),
                offsets: offsets.iter().map(|&offset| offset as u32).collect(),
            })
        })?;
        guards.extend(formalities.into_iter().filter(|&guard| !self.make_precondition(guard)));
        let (across_lanes, scalar): (Vec<Value>, Vec<Value>) =
            guards.into_iter().partition(|&guard| self.g[guard].varying);
        let [across_lanes, scalar] = [across_lanes, scalar].map(|guards| self.all_of(guards));
        Some(Regular { patterns, guard: self.g.and(across_lanes, scalar) })
    }

    /// The value as a scalar plus a signed constant for each lane. It counts `scale` bytes in the address.
    fn pattern(&mut self, value: Value, scale: i64, search: &mut Search) -> Option<(Value, Vec<i64>)> {
        let Sum { scalar, table, lanes } = self.sum(value);
        let spare = 64 - self.g[value].width.bits();
        let offsets = (0..self.g.lanes).map(|lane| Some((self.g.lane_of(table, lane)? as i64) << spare >> spare));
        let offsets: Vec<i64> = offsets.collect::<Option<_>>()?;
        let Some(lanes) = lanes else { return Some((scalar, offsets)) };
        // Where the constants already tell the lanes apart, there is one likely guess: that the rest is the same in all.
        if offsets.iter().any(|&offset| offset != offsets[0]) {
            search.stride = search.stride.and_then(|stride| (stride != 0).then_some(0));
        }
        let (rest, more) = self.pattern_of_lanes(lanes, scale, search)?;
        Some((self.g.add(scalar, rest), offsets.iter().zip(more).map(|(a, b)| a.wrapping_add(b)).collect()))
    }

    fn pattern_of_lanes(&mut self, value: Value, scale: i64, search: &mut Search) -> Option<(Value, Vec<i64>)> {
        let shifted = self.g.made_by_constant(ShiftLeft, value).map(|(inner, count)| (inner, 1 << count));
        if let Some((inner, factor)) = shifted.or_else(|| self.g.made_by_constant(Mul, value))
            && factor < FARTHEST as u64
        {
            let (scalar, offsets) = self.pattern(inner, scale.checked_mul(factor as i64)?, search)?;
            let offsets = offsets.iter().map(|offset| offset.wrapping_mul(factor as i64)).collect();
            return Some((self.g.mul_constant(scalar, factor), offsets));
        }
        if let Operator::Primitive(extend @ (ZeroExtend | SignExtend), _) = self.g[value].op {
            let (scalar, offsets) = self.pattern(self.g[value].args[0], scale, search)?;
            return self.extend_without_wrapping(extend, scalar, offsets, search);
        }
        if let Some([a, b]) = self.g.made_by(Add, value).filter(|_| self.g[value].width == Width::W64) {
            let ((a, first), (b, second)) =
                (self.pattern_of_lanes(a, scale, search)?, self.pattern_of_lanes(b, scale, search)?);
            return Some((self.g.add(a, b), first.iter().zip(second).map(|(a, b)| a.wrapping_add(b)).collect()));
        }
        let step = search.stride.take().filter(|stride| stride % scale == 0 && !is_loaded(&self.g, value, 4))? / scale;
        let (first_lane, steps) = (self.number(0), self.g.table(self.g[value].width, |lane| lane as u64 * step as u64));
        let first = self.g.read_lane(value, first_lane);
        let expected = self.g.add(first, steps);
        search.guards.push(self.g.equal(value, expected));
        Some((first, (0..self.g.lanes as i64).map(|lane| lane * step).collect()))
    }

    /// Extending the scalar is the same as extending each lane, if no lane has wrapped around.
    fn extend_without_wrapping(
        &mut self,
        extend: Primitive,
        scalar: Value,
        offsets: Vec<i64>,
        search: &mut Search,
    ) -> Option<(Value, Vec<i64>)> {
        let lowest = *offsets.iter().min().filter(|_| offsets.iter().all(|offset| offset.abs() < FARTHEST))?;
        // Generous margins let many accesses share one guard. Only zero is a bound that real indices come near.
        let floor = if extend == SignExtend { i64::from(i32::MIN) + FARTHEST } else { (-lowest).max(0) };
        let ceiling = if extend == SignExtend { 1 << 31 } else { 1 << 32 } - FARTHEST;
        let above_floor = self.g.add_constant(scalar, floor.wrapping_neg() as u64);
        let guards = if floor <= 0 { &mut search.formalities } else { &mut search.guards };
        guards.push(self.g.less_constant(above_floor, (ceiling - floor) as u64));
        Some((self.g.unary(extend, scalar), offsets))
    }

    /// Splits off a constant that fits an instruction's displacement.
    pub(super) fn displacement_of(&self, address: Value) -> (Value, i64) {
        let displaced = self.g.made_by_constant(Add, address);
        let displaced = displaced.and_then(|(base, offset)| Some((base, i32::try_from(offset as i64).ok()?.into())));
        displaced.unwrap_or((address, 0))
    }

    /// Each base that the patterns have, with the displacements from it that they cover.
    pub(super) fn spans<'p>(
        &self,
        patterns: impl IntoIterator<Item = &'p Pattern>,
        bytes: u8,
    ) -> Vec<(Value, Range<i64>)> {
        let mut spans = Vec::new();
        for pattern in patterns {
            let (base, start) = self.displacement_of(pattern.base);
            cover(
                &mut spans,
                base,
                start..start + i64::from(pattern.offsets.iter().max().unwrap_or(&0) + u32::from(bytes)),
            );
        }
        spans
    }

    /// Uses 32-bit indices where all slices share a base.
    pub(super) fn scattered(&mut self, addresses: &Slices) -> Scattered {
        let indexed = self.per_slice::<_, Option<Vec<_>>>(|this, slice| this.indexed(addresses[slice]));
        match indexed {
            Some(slices) if slices.iter().all(|slice| (slice.0, slice.2) == (slices[0].0, slices[0].2)) => {
                Scattered { base: slices[0].0, index: slices.iter().map(|slice| slice.1).collect(), scale: slices[0].2 }
            }
            _ => Scattered { base: self.g.constant(Width::W64, 0), index: addresses.clone(), scale: 1 },
        }
    }

    /// The base, the index and the scale.
    fn indexed(&mut self, address: Value) -> Option<(Value, Value, u8)> {
        let sum = self.sum(address);
        let mut base = self.g.add_constant(sum.scalar, self.g.constant_of(sum.table)?);
        let lanes = sum.lanes?;
        let (extended, count) =
            self.g.made_by_constant(ShiftLeft, lanes).filter(|&(_, count)| count < 8).unwrap_or((lanes, 0));
        let index = match (self.g.made_by(SignExtend, extended), self.g.made_by(ZeroExtend, extended)) {
            (Some([index]), _) => index,
            (_, Some([index])) if self.g.is_non_negative(index) => index,
            (_, unsigned) => {
                base = self.g.add_constant(base, 1 << (31 + count));
                self.g.xor_constant(unsigned?[0], 1 << 31)
            }
        };
        Some((base, index, 1 << count))
    }

    /// The address that an index stands for.
    pub(super) fn pointer(&mut self, scattered: &Scattered, index: Value) -> Value {
        let index = if self.g[index].width == Width::W32 { self.g.unary(SignExtend, index) } else { index };
        let offset = self.g.mul_constant(index, scattered.scale.into());
        self.g.add(scattered.base, offset)
    }
}
