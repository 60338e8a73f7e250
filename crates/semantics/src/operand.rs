//! Operands that are the same in every lane.

use isa::{InlineFloat, Inst, Operand, Place, Special, sgpr};

use crate::primitive::Lane;
use crate::{Bits, F32, LaneValue, Machine, PRIVATE_APERTURE, SHARED_APERTURE, U32, U64, Width};

/// What an operand holds, which decides the bits of a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constants {
    Unsigned,
    Signed,
    /// f32 or f64.
    Float,
    Half,
    Bfloat,
}

fn inline_float(constant: InlineFloat) -> f64 {
    match constant {
        InlineFloat::Half => 0.5,
        InlineFloat::MinusHalf => -0.5,
        InlineFloat::One => 1.0,
        InlineFloat::MinusOne => -1.0,
        InlineFloat::Two => 2.0,
        InlineFloat::MinusTwo => -2.0,
        InlineFloat::Four => 4.0,
        InlineFloat::MinusFour => -4.0,
        // One bit below the nearest f64.
        InlineFloat::InverseTwoPi => f64::from_bits(0x3fc4_5f30_6dc9_c882),
    }
}

/// The dword of a constant operand.
pub fn constant32(inst: &Inst, place: Place, constants: Constants) -> u32 {
    match place {
        Place::Int(value) => i32::from(value) as u32,
        Place::Literal => inst.literal,
        Place::Float(value) => {
            let value = inline_float(value) as f32;
            match constants {
                Constants::Half => F32::<Bits>::from(value).to_half().get(),
                Constants::Bfloat => value.to_bits() >> 16,
                _ => value.to_bits(),
            }
        }
        _ => 0,
    }
}

#[inline(always)]
pub fn scalar32<M: Machine>(m: &mut M, inst: &Inst, place: Place, constants: Constants) -> U32<M::Alu> {
    match place {
        Place::Sgpr(index) => m.sgpr(index),
        Place::Int(value) => (i32::from(value) as u32).into(),
        Place::Special(Special::FlatScratchBaseHigh) => PRIVATE_APERTURE.into(),
        Place::Special(source) => special(m, source).low(),
        _ => constant32(inst, place, constants).into(),
    }
}

pub fn constant64(inst: &Inst, place: Place, constants: Constants) -> u64 {
    match (place, constants) {
        (Place::Int(value), _) => i64::from(value) as u64,
        (Place::Float(value), _) => inline_float(value).to_bits(),
        (Place::Literal, _) if let Some(high) = inst.literal_high => u64::from(high) << 32 | u64::from(inst.literal),
        (Place::Literal, Constants::Float) => u64::from(inst.literal) << 32,
        (Place::Literal, Constants::Signed) => i64::from(inst.literal as i32) as u64,
        (Place::Literal, _) => inst.literal.into(),
        _ => 0,
    }
}

pub fn scalar64<M: Machine>(m: &mut M, inst: &Inst, place: Place, constants: Constants) -> U64<M::Alu> {
    match place {
        Place::Sgpr(index) => m.sgpr(index).with_high(m.sgpr(index + 1)),
        Place::Special(source) => special(m, source),
        _ => constant64(inst, place, constants).into(),
    }
}

fn special<M: Machine>(m: &mut M, source: Special) -> U64<M::Alu> {
    let aperture = |high: u32, low: u32| (u64::from(high) << 32 | u64::from(low)).into();
    let flag = match source {
        Special::SharedBase => return aperture(SHARED_APERTURE, 0),
        Special::SharedLimit => return aperture(SHARED_APERTURE, u32::MAX),
        Special::PrivateBase | Special::FlatScratchBase | Special::FlatScratchBaseHigh => {
            return aperture(PRIVATE_APERTURE, 0);
        }
        Special::PrivateLimit => return aperture(PRIVATE_APERTURE, u32::MAX),
        Special::PopsExitingWaveId | Special::LdsDirect => {
            m.fail(fault::FaultKind::Instruction(format!("a read of the graphics source {source:?}")));
            return 0.into();
        }
        Special::Vccz => m.mask(sgpr::VCC).is_zero(),
        Special::Execz => m.exec().is_zero(),
        Special::Scc => m.scc(),
    };
    flag.select(1, 0)
}

/// A scalar operand of either width.
#[inline(always)]
pub fn scalar<M: Machine, T: Lane>(m: &mut M, inst: &Inst, place: Place, constants: Constants) -> LaneValue<M::Alu, T> {
    LaneValue::new(match T::WIDTH {
        Width::W64 => scalar64(m, inst, place, constants).0,
        _ => scalar32(m, inst, place, constants).0,
    })
}

#[inline(always)]
pub fn set_scalar<M: Machine, T: Lane>(m: &mut M, operand: Operand, value: LaneValue<M::Alu, T>) {
    let Place::Sgpr(index) = operand.place else { return };
    if T::WIDTH == Width::W64 {
        m.set_sgpr(index, U64::new(value.0).low());
        m.set_sgpr(index + 1, U64::new(value.0).high());
    } else {
        m.set_sgpr(index, U32::new(value.0));
    }
}

pub fn lane_mask<M: Machine>(m: &mut M, inst: &Inst, place: Place) -> U64<M::Alu> {
    match place {
        Place::Sgpr(index) => m.mask(index),
        _ => scalar64(m, inst, place, Constants::Unsigned),
    }
}

/// The register number of an operand that can only be a vector register.
pub fn vgpr_index(operand: Operand) -> Option<u16> {
    match operand.place {
        Place::Vgpr(index) => Some(index),
        _ => None,
    }
}

/// One dword of an operand, in the active lanes. A constant is the same in every dword, and beyond the last are zeros.
pub fn dword<M: Machine>(m: &mut M, inst: &Inst, operand: Operand, index: u8) -> M::Row {
    let value = match operand.place {
        _ if index >= operand.dwords.max(1) => 0.into(),
        Place::Vgpr(first) => return m.vgpr(first + u16::from(index)),
        Place::Sgpr(first) => m.sgpr(first + index),
        place => scalar32(m, inst, place, Constants::Unsigned),
    };
    m.splat(value)
}
