//! DPP: a first source that comes from a neighbouring lane.

use isa::{Dpp, Dpp8, Extra, Inst, sgpr};

use super::format::Format;
use crate::operand::vgpr_index;
use crate::{Machine, U64};

pub struct Shuffled<M: Machine> {
    pub rows: [M::Row; 2],
    /// The lanes that may be written, if not all the active ones.
    writable: Option<U64<M::Alu>>,
}

/// Marks a lane whose source lies outside its row or wave.
pub const NOWHERE: u32 = 64;

/// The lane that each lane reads, or `None` if the control is reserved.
pub fn sources_by_rows(dpp: Dpp) -> Option<[u8; 64]> {
    let control = u32::from(dpp.control);
    let amount = control & 15;
    let in_row = |lane: u32, position: u32| lane & !15 | position & 15;
    let unless = |outside: bool, lane: u32| if outside { NOWHERE } else { lane };
    Some(match control {
        0x000..=0x0ff => table(|lane| lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x100..=0x10f => table(|lane| unless((lane & 15) + amount > 15, lane + amount)),
        0x110..=0x11f => table(|lane| unless(lane & 15 < amount, lane.wrapping_sub(amount))),
        0x120..=0x12f => table(|lane| in_row(lane, lane.wrapping_sub(amount))),
        0x130 => table(|lane| unless(lane == 63, lane + 1)),
        0x134 => table(|lane| (lane + 1) % 64),
        0x138 => table(|lane| unless(lane == 0, lane.wrapping_sub(1))),
        0x13c => table(|lane| (lane + 63) % 64),
        0x140 => table(|lane| lane ^ 15),
        0x141 => table(|lane| lane ^ 7),
        0x142 => table(|lane| unless(lane < 16, (lane & !15).wrapping_sub(1))),
        0x143 => table(|lane| unless(lane < 32, 31)),
        0x150..=0x15f => table(|lane| in_row(lane, amount)),
        0x160..=0x16f => table(|lane| lane ^ amount),
        _ => return None,
    })
}

pub fn sources_by_eights(dpp: Dpp8) -> [u8; 64] {
    table(|lane| lane & !7 | dpp.selectors >> (3 * (lane & 7)) & 7)
}

fn table(source: impl Fn(u32) -> u32) -> [u8; 64] {
    std::array::from_fn(|lane| source(lane as u32) as u8)
}

/// The lanes in the rows and banks that may be written.
pub fn enabled_lanes(dpp: Dpp) -> u64 {
    let banks = (0..4).filter(|bank| dpp.bank_mask >> bank & 1 != 0).fold(0, |mask, bank| mask | 15u64 << (4 * bank));
    (0..4).filter(|row| dpp.row_mask >> row & 1 != 0).fold(0, |mask, row| mask | banks << (16 * row))
}

fn as_row<M: Machine>(m: &mut M, sources: [u8; 64]) -> M::Row {
    m.constant_row(|lane| sources[lane as usize % 64].into())
}

/// `None` unless the instruction has a DPP form.
#[inline(always)]
pub fn shuffle<M: Machine>(m: &mut M, inst: &Inst, format: Format) -> Option<Shuffled<M>> {
    match inst.extra {
        Extra::Dpp(dpp) => by_rows(m, inst, format, dpp),
        Extra::Dpp8(dpp) => by_eights(m, inst, format, dpp),
        _ => None,
    }
}

fn by_eights<M: Machine>(m: &mut M, inst: &Inst, format: Format, dpp: Dpp8) -> Option<Shuffled<M>> {
    let sources = as_row(m, sources_by_eights(dpp));
    Some(Shuffled { rows: read(m, inst, format, sources, dpp.fetch_inactive)?, writable: None })
}

fn by_rows<M: Machine>(m: &mut M, inst: &Inst, format: Format, dpp: Dpp) -> Option<Shuffled<M>> {
    let Some(sources) = sources_by_rows(dpp).map(|sources| as_row(m, sources)) else {
        m.unsupported(inst, "a reserved DPP control");
        return None;
    };
    let rows = read(m, inst, format, sources, dpp.fetch_inactive)?;
    let candidates = if dpp.bound_ctrl {
        m.exec()
    } else {
        let ones = m.splat(1.into());
        let found = gather(m, ones, sources, dpp.fetch_inactive);
        let [found] = m.map([found], |[found]| [crate::U32::new(found).ne(0).0]);
        m.ballot(found)
    };
    Some(Shuffled { rows, writable: Some(candidates & enabled_lanes(dpp)) })
}

fn read<M: Machine>(m: &mut M, inst: &Inst, format: Format, sources: M::Row, inactive: bool) -> Option<[M::Row; 2]> {
    let first = vgpr_index(inst.src[0])?;
    let mut one = |register| {
        let row = if inactive { m.vgpr_of_all_lanes(register) } else { m.vgpr(register) };
        gather(m, row, sources, inactive)
    };
    let low = one(first);
    Some([low, if format.rows() == 2 { one(first + 1) } else { low }])
}

fn gather<M: Machine>(m: &mut M, row: M::Row, sources: M::Row, inactive: bool) -> M::Row {
    let readable = if inactive { u64::MAX.into() } else { m.exec() };
    let moved = m.permute(row, sources, readable);
    m.each([moved, sources], |[value, source]| source.eq(NOWHERE).select(0, value))
}

/// Runs `write` with EXEC cut down to the lanes that DPP lets it change.
#[inline(always)]
pub fn within<M: Machine, R>(m: &mut M, shuffled: Option<Shuffled<M>>, write: impl FnOnce(&mut M) -> R) -> R {
    let saved = shuffled.and_then(|shuffled| shuffled.writable).map(|writable| {
        let exec = m.exec();
        m.set_mask(sgpr::EXEC, writable);
        exec
    });
    let result = write(m);
    if let Some(exec) = saved {
        m.set_mask(sgpr::EXEC, exec);
    }
    result
}
