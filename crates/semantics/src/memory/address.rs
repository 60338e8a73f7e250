//! Addresses of global, flat, scratch and LDS instructions.

use isa::{Encoding, Inst, Place, sgpr};
use target::{Architecture, PRIVATE_APERTURE, PRIVATE_LANE_SHIFT};

use crate::operand::{Constants, scalar32, scalar64, vgpr_index};
use crate::{Address, I32, Machine, Space, U32, U64};

/// `base + offset`, for an unsigned offset in each lane.
#[inline(always)]
pub fn from_base<M: Machine>(m: &mut M, space: Space, base: U64<M::Alu>, offset: M::Row) -> Address<M::Row> {
    let [low, high] = m.map([offset], move |[offset]| {
        let address = base + U32::new(offset).extend();
        [address.low().0, address.high().0]
    });
    Address { space, low, high }
}

/// What the offset in a register counts, in an access of `bytes`.
pub fn scale(inst: &Inst, bytes: u8) -> u32 {
    if inst.access().scales_offset { bytes.into() } else { 1 }
}

pub fn global_or_flat<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> Address<M::Row> {
    let mut address = as_written(m, inst, bytes);
    if address.space == Space::Flat && m.architecture() == Architecture::Gfx1250 {
        // A lane reaches only its own scratch here. Another's address stays as it is, and leads to no memory.
        let own = m.constant_row(|lane| PRIVATE_APERTURE | lane << PRIVATE_LANE_SHIFT);
        address.high = m.each([address.high, own], |[high, own]| high.eq(own).select(PRIVATE_APERTURE, high));
    }
    address
}

fn as_written<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> Address<M::Row> {
    let space = if inst.encoding == Encoding::Flat { Space::Flat } else { Space::Global };
    let offset = i64::from(inst.immediate) as u64;
    let Some(register) = vgpr_index(inst.src[0]) else {
        let (base, lanes) =
            (scalar64(m, inst, inst.src[2].place, Constants::Unsigned), m.constant_row(|lane| 4 * lane));
        return from_base(m, space, base + offset, lanes);
    };
    if let place @ Place::Sgpr(_) = inst.src[2].place {
        let (base, lanes) = (scalar64(m, inst, place, Constants::Unsigned) + offset, m.vgpr(register));
        if !inst.access().has_signed_offset {
            return from_base(m, space, base, lanes);
        }
        let scale = u64::from(scale(inst, bytes));
        let [low, high] = m.map([lanes], move |[index]| {
            let index = I32::new(index).extend().cast::<u64>();
            let address = base + if scale.is_power_of_two() { index << scale.ilog2() } else { index * scale };
            [address.low().0, address.high().0]
        });
        return Address { space, low, high };
    }
    let mut rows = [m.vgpr(register), m.vgpr(register + 1)];
    if offset != 0 {
        rows = m.map(rows, move |[low, high]| {
            let address = U32::new(low).with_high(U32::new(high)) + offset;
            [address.low().0, address.high().0]
        });
    }
    Address { space, low: rows[0], high: rows[1] }
}

/// The first source, if there is one, plus `base`.
#[inline(always)]
fn in_segment<M: Machine>(m: &mut M, inst: &Inst, space: Space, base: U32<M::Alu>) -> Address<M::Row> {
    let low = match vgpr_index(inst.src[0]) {
        Some(register) => {
            let lanes = m.vgpr(register);
            m.each([lanes], move |[offset]| offset + base)
        }
        None => m.splat(base),
    };
    Address { space, low, high: low }
}

pub fn scratch<M: Machine>(m: &mut M, inst: &Inst, bytes: u8) -> Address<M::Row> {
    let base = scalar32(m, inst, inst.src[2].place, Constants::Unsigned) + inst.immediate as u32;
    let (Some(register), scale @ 2..) = (vgpr_index(inst.src[0]), scale(inst, bytes)) else {
        return in_segment(m, inst, Space::Scratch, base);
    };
    let indices = m.vgpr(register);
    let low = m.each([indices], move |[index]| index * scale + base);
    Address { space: Space::Scratch, low, high: low }
}

pub fn lds<M: Machine>(m: &mut M, inst: &Inst, offset: u32) -> Address<M::Row> {
    if inst.src[0].place == Place::None {
        lds_by_lane(m, offset, 4)
    } else {
        in_segment(m, inst, Space::Lds, offset.into())
    }
}

/// Each lane's place in an array in LDS that starts at M0 plus `offset`.
pub fn lds_by_lane<M: Machine>(m: &mut M, offset: u32, stride: u32) -> Address<M::Row> {
    let address_bits = match m.architecture() {
        Architecture::Gfx950 => 18,
        Architecture::Gfx1250 => 20,
        _ => 16,
    };
    let (base, lanes) = (m.sgpr(sgpr::M0).field(0, address_bits) + offset, m.constant_row(|lane| stride * lane));
    let low = m.each([lanes], move |[offset]| offset + base);
    Address { space: Space::Lds, low, high: low }
}
