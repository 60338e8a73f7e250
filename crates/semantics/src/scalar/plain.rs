//! Scalar arithmetic as a function of two numbers and SCC, for an engine to prepare.

use isa::{Encoding, Inst, Place};

use super::arithmetic::{self, Source};
use super::{compare, exec};
use crate::operand::{Constants, constant32, constant64};
use crate::primitive::Lane;
use crate::{Bits, Bool, LaneValue, Width};

pub trait ScalarEngine {
    type Handler: Copy;

    /// Makes the engine's own code for a function that captures nothing. The function ignores any bits beyond the
    /// widths of its sources.
    fn handler(function: impl Fn([u64; 2], Bool<Bits>) -> ScalarResults + Copy) -> Self::Handler;
}

/// What an instruction writes, in this order. Each function gives the same fields and widths every time.
pub struct ScalarResults {
    pub value: Option<(Width, u64)>,
    pub exec: Option<(Width, u64)>,
    pub scc: Option<Bool<Bits>>,
}

impl ScalarResults {
    #[inline(always)]
    pub(super) fn sized<T: Lane>(value: LaneValue<Bits, T>) -> Option<(Width, u64)> {
        Some((T::WIDTH, value.get().into_raw()))
    }
}

#[derive(Clone, Copy)]
pub enum ScalarSource {
    /// One register or a pair.
    Sgpr(u8),
    Constant(u64),
}

impl ScalarSource {
    /// What [`Source::read`] reads.
    #[inline(never)]
    pub(super) fn of<T: Source>(inst: &Inst, index: usize) -> Option<Self> {
        match inst.src[index].place {
            Place::None if inst.encoding == Encoding::Sopk => Some(Self::Constant(inst.immediate as u64)),
            place => Self::at(place, inst, T::WIDTH, T::CONSTANTS),
        }
    }

    pub(super) fn at(place: Place, inst: &Inst, width: Width, constants: Constants) -> Option<Self> {
        Some(match (place, width) {
            (Place::Sgpr(index), _) => Self::Sgpr(index),
            (Place::Special(_), _) => return None,
            (_, Width::W64) => Self::Constant(constant64(inst, place, constants)),
            _ => Self::Constant(constant32(inst, place, constants).into()),
        })
    }
}

/// It holds in every MODE.
pub struct PlainScalar<E: ScalarEngine> {
    pub handler: E::Handler,
    pub sources: [ScalarSource; 2],
    /// The register that takes the value.
    pub result: Option<u8>,
}

impl<E: ScalarEngine> PlainScalar<E> {
    pub fn of(inst: &Inst) -> Option<Self> {
        arithmetic::plain(inst).or_else(|| compare::plain(inst)).or_else(|| exec::plain(inst))
    }

    #[inline(never)]
    pub(super) fn new(given: &[Option<ScalarSource>], result: Place, handler: E::Handler) -> Option<Self> {
        let mut sources = [ScalarSource::Constant(0); 2];
        for (index, &source) in given.iter().enumerate() {
            *sources.get_mut(index)? = source?;
        }
        Some(Self { handler, sources, result: if let Place::Sgpr(index) = result { Some(index) } else { None } })
    }
}
