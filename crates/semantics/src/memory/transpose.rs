//! Loads that transpose a matrix on its way into the registers.

use isa::{Encoding, Inst, Op, sgpr};
use target::{Architecture, WaveSize};

use crate::operand::vgpr_index;
use crate::{Machine, U32};

/// What a group of `lanes` loads is a matrix with that many columns of `bits` each. Every lane gets one column.
#[derive(Clone, Copy)]
pub struct Transposition {
    lanes: u8,
    bits: u8,
    /// On gfx1250, the lanes load the rows in another order. This gives the lane that loads what another would have.
    loader: fn(u32) -> u32,
}

impl Transposition {
    pub fn of(op: Op) -> Option<Self> {
        let reordered = |lanes, bits, loader| Some(Self { lanes, bits, loader });
        let (lanes, bits) = match op {
            Op::ds_load_tr8_b64 | Op::global_load_tr8_b64 => {
                return reordered(8, 8, |lane| lane & 0b10011 | (lane & 4) << 1 | (lane & 8) >> 1);
            }
            Op::ds_load_tr6_b96 | Op::global_load_tr6_b96 => {
                return reordered(16, 6, |lane| lane & 3 | (lane & 12) << 1 | (lane & 16) >> 2);
            }
            Op::ds_load_tr4_b64 | Op::global_load_tr4_b64 => {
                return reordered(16, 4, |lane| lane & 7 | (lane & 8) << 1 | (lane & 16) >> 1);
            }
            Op::global_load_tr_b128 | Op::global_load_tr16_b128 | Op::ds_load_tr16_b128 => (8, 16),
            Op::global_load_tr_b64 => (8, 8),
            Op::ds_read_b64_tr_b16 => (16, 16),
            Op::ds_read_b64_tr_b8 => (16, 8),
            Op::ds_read_b96_tr_b6 => (16, 6),
            Op::ds_read_b64_tr_b4 => (16, 4),
            _ => return None,
        };
        Some(Self { lanes, bits, loader: |lane| lane })
    }

    #[cold]
    pub fn execute<M: Machine>(self, m: &mut M, inst: &Inst) {
        let Some(dst) = vgpr_index(inst.dst) else { return };
        if inst.encoding == Encoding::Global && m.wave_size() == WaveSize::Wave64 {
            return m.unsupported(inst, "in wave64");
        }
        // gfx1250 reads LDS for all lanes, whatever EXEC says.
        let saved = m.exec();
        if inst.encoding == Encoding::Ds && m.architecture() == Architecture::Gfx1250 {
            m.set_mask(sgpr::EXEC, m.wave_size().all_lanes().into());
        }
        let [lanes, bits, dwords] = [self.lanes, self.bits, inst.dst.dwords].map(u32::from);
        let access = super::access(m, inst, 4 * inst.dst.dwords);
        let (loaded, exec, zero, items) = (m.load(access), m.exec(), m.splat(0.into()), 32 * dwords / bits);
        let mut column = [zero; 5];
        for row in 0..items {
            let index = |lane| row * lanes + lane % lanes;
            let holders = m.constant_row(|lane| (self.loader)(lane - lane % lanes + index(lane) / items));
            let mut inputs = [m.constant_row(|lane| index(lane) % items * bits), zero, zero, zero, zero];
            (0..dwords as usize).for_each(|dword| inputs[1 + dword] = m.permute(loaded[dword], holders, exec));
            let item = m.each(inputs, move |[start, a, b, c, d]| {
                let pair =
                    start.lt(32).select(a.with_high(b), start.lt(64).select::<u64>(b.with_high(c), c.with_high(d)));
                (pair >> (start - (start & !31).min(64))).low().field(0, bits)
            });
            let (dword, shift) = ((row * bits / 32) as usize, row * bits % 32);
            [column[dword], column[dword + 1]] = m.map([column[dword], item], move |[earlier, item]| {
                let placed = U32::new(item).extend() << shift;
                [(U32::new(earlier) | placed.low()).0, placed.high().0]
            });
        }
        (dst..dst + dwords as u16).zip(column).for_each(|(register, row)| m.set_vgpr(register, row));
        m.set_mask(sgpr::EXEC, saved);
    }
}
