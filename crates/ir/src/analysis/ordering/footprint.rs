//! Proving that two accesses give no two lanes a byte in common.
//!
//! Addresses are compared by their low 32 bits. Where those differ the addresses do, and there the sums and products
//! that make them are exact, whatever wraps or is extended on the way.

use std::collections::BTreeMap;
use std::ops::Range;

use super::access::{LDS, SharedAccess};
use crate::Primitive::{Add, Low, Mul, Or, Pack, ShiftLeft, SignExtend, Sub, Xor, ZeroExtend};
use crate::{Graph, Operator, Value};

/// The most operations of an address that are looked into.
const MOST_STEPS: u32 = 64;

pub struct Footprint {
    bytes: u32,
    sum: Option<Sum>,
    /// What it stays within, if that is known.
    lds: Option<Range<u64>>,
}

/// Multiples of scalars, and a constant for each lane.
struct Sum {
    scalars: BTreeMap<Value, u32>,
    lanes: Vec<u32>,
}

impl Footprint {
    pub fn of(graph: &Graph, SharedAccess { address, bytes, spaces, .. }: SharedAccess) -> Self {
        let (mut sum, mut steps) = (Sum { scalars: BTreeMap::new(), lanes: vec![0; graph.lanes] }, MOST_STEPS);
        let sum = sum.add(graph, address, 1, &mut steps).map(|()| sum);
        let (index, start) = graph.made_by_constant(Add, address).unwrap_or((address, 0));
        let end = graph[index].facts.max.saturating_add(start).saturating_add(bytes.into());
        Self { bytes, sum, lds: (spaces == LDS && end <= 1 << 32).then_some(start..end) }
    }

    /// Whatever values the scalars have at each.
    pub fn is_always_apart_from(&self, other: &Self) -> bool {
        matches!((&self.lds, &other.lds), (Some(a), Some(b)) if a.end <= b.start || b.end <= a.start)
    }

    /// Only if each scalar has the same value at both.
    pub fn keeps_lanes_apart_from(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (&self.sum, &other.sum) else { return false };
        let overlap = |a: u32, b: u32| b.wrapping_sub(a) < self.bytes || a.wrapping_sub(b) < other.bytes;
        let is_apart = |(lane, &own): (usize, &u32)| {
            let sharers = b.lanes.iter().filter(|&&start| overlap(own, start)).count();
            sharers == usize::from(overlap(own, b.lanes[lane]))
        };
        a.scalars == b.scalars && a.lanes.iter().enumerate().all(is_apart)
    }
}

impl Sum {
    fn add(&mut self, graph: &Graph, value: Value, factor: u32, steps: &mut u32) -> Option<()> {
        *steps = steps.checked_sub(1)?;
        let node = &graph[value];
        if graph.is_constant(value) {
            for (lane, sum) in self.lanes.iter_mut().enumerate() {
                *sum = sum.wrapping_add(factor.wrapping_mul(graph.lane_of(value, lane)? as u32));
            }
            return Some(());
        }
        let constant = node.args.get(1).and_then(|&second| graph.constant_of(second)).map(|bits| bits as u32);
        let factors = match (&node.op, constant) {
            (Operator::Primitive(Add, _), _) => [1, 1],
            (Operator::Primitive(Or | Xor, _), _) if graph.are_disjoint(node.args[0], node.args[1]) => [1, 1],
            (Operator::Primitive(Sub, _), _) => [1, u32::MAX],
            (Operator::Primitive(Mul, _), Some(times)) => [times, 0],
            (Operator::Primitive(ShiftLeft, _), Some(count @ ..32)) => [1 << count, 0],
            (Operator::Primitive(Low | Pack | ZeroExtend | SignExtend, _), _) => [1, 0],
            _ if node.varying => return None,
            _ => {
                let known = self.scalars.entry(value).or_insert(0);
                *known = known.wrapping_add(factor);
                return Some(());
            }
        };
        let mut terms = node.args.iter().zip(factors).filter(|&(_, own)| own != 0);
        terms.try_for_each(|(&arg, own)| self.add(graph, arg, factor.wrapping_mul(own), steps))
    }
}
