//! What is known of a value's bits, in every lane.

use crate::{Graph, Operator, Primitive, Value, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The bits that may be set.
    pub possible: u64,
    /// As an unsigned number.
    pub max: u64,
}

impl Facts {
    pub fn new(possible: u64, max: u64) -> Self {
        let possible = possible & u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
        let aligned = u64::MAX.checked_shl(possible.trailing_zeros()).unwrap_or(0);
        Self { possible, max: max.min(possible) & aligned }
    }

    pub fn at_most(max: u64) -> Self {
        Self::new(u64::MAX, max)
    }

    /// A host address with this alignment.
    pub fn address(alignment: u64) -> Self {
        Self::new(!(alignment - 1), (1 << 47) - 4096)
    }

    pub fn trailing_zeros(self) -> u32 {
        self.possible.trailing_zeros()
    }

    fn aligned(trailing_zeros: u32, max: u64) -> Self {
        Self::new(u64::MAX.checked_shl(trailing_zeros).unwrap_or(0), max)
    }

    pub(crate) fn either(self, other: Self) -> Self {
        Self::new(self.possible | other.possible, self.max.max(other.max))
    }
}

impl Graph {
    /// Whether no bit can be set in both.
    pub fn are_disjoint(&self, a: Value, b: Value) -> bool {
        self[a].facts.possible & self[b].facts.possible == 0
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self[value].facts.max >> (self[value].width.bits() - 1) == 0
    }

    pub(crate) fn facts_of(&self, op: &Operator, args: &[Value], width: Width) -> Facts {
        let known = match op {
            Operator::Constant(bits) => Facts::new(*bits, *bits),
            Operator::Table(lanes) => {
                lanes.iter().map(|&bits| Facts::new(bits, bits)).fold(Facts::at_most(0), Facts::either)
            }
            Operator::Primitive(primitive, _) => self.facts_of_primitive(*primitive, args, width),
            Operator::Ballot => Facts::at_most(u64::MAX >> (64 - self.lanes)),
            Operator::ReadLane | Operator::Permute | Operator::Splat | Operator::Active => self[args[0]].facts,
            _ => Facts::at_most(u64::MAX),
        };
        Facts::new(known.possible & width.ones(), known.max.min(width.ones()))
    }

    fn facts_of_primitive(&self, primitive: Primitive, args: &[Value], width: Width) -> Facts {
        let of = |index: usize| self[args[index.min(args.len() - 1)]].facts;
        let (a, b) = (of(0), of(1));
        let count = args.get(1).and_then(|&count| self.constant_of(count)).map(|count| count as u32 % width.bits());
        let top = u64::MAX.checked_shl(width.bits() - 1).unwrap_or(0);
        match (primitive, count) {
            (Primitive::Add | Primitive::Or | Primitive::Xor, _) if a.possible & b.possible == 0 => {
                Facts::new(a.possible | b.possible, a.max.saturating_add(b.max))
            }
            (Primitive::Add, _) => Facts::aligned(a.either(b).trailing_zeros(), a.max.saturating_add(b.max)),
            (Primitive::Sub, _) => Facts::aligned(a.either(b).trailing_zeros(), u64::MAX),
            (Primitive::Mul, _) => Facts::aligned(a.trailing_zeros() + b.trailing_zeros(), a.max.saturating_mul(b.max)),
            (Primitive::And, _) => Facts::new(a.possible & b.possible, a.max.min(b.max)),
            (Primitive::Or | Primitive::Xor, _) => Facts::new(a.possible | b.possible, a.max.saturating_add(b.max)),
            (Primitive::ShiftLeft, Some(count)) => Facts::new(a.possible << count, a.max.saturating_mul(1 << count)),
            (Primitive::ShiftLeft, None) => Facts::aligned(a.trailing_zeros(), u64::MAX),
            (Primitive::ShiftRight, Some(count)) => Facts::new(a.possible >> count, a.max >> count),
            (Primitive::ShiftRight, None) => Facts::at_most(a.max),
            (Primitive::ShiftRightSigned, Some(count)) => {
                Facts::new(a.possible >> count | ((top as i64) >> count) as u64, u64::MAX)
            }
            (Primitive::Min, _) => Facts::new(a.possible | b.possible, a.max.min(b.max)),
            (Primitive::Max | Primitive::MinSigned | Primitive::MaxSigned, _) => a.either(b),
            (Primitive::Select, _) => b.either(of(2)),
            (Primitive::CountOnes | Primitive::LeadingZeros | Primitive::TrailingZeros, _) => {
                Facts::at_most(width.bits().into())
            }
            (Primitive::ZeroExtend | Primitive::Low, _) => a,
            (Primitive::SignExtend, _) => Facts::new(a.possible | u64::MAX << 32, u64::MAX),
            (Primitive::High, _) => Facts::new(a.possible >> 32, a.max >> 32),
            (Primitive::Pack, _) => Facts::new(a.possible | b.possible << 32, a.max | b.max << 32),
            (Primitive::FloatToHalf, _) => Facts::at_most(0xffff),
            _ => Facts::at_most(u64::MAX),
        }
    }
}
