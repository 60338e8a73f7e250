//! gfx1250's 1,024 vector registers. An operand's field names one of 256, and MODE says in which of four banks.

use crate::signature::{Signature, Slot, traits};
use crate::{DecodeError, Encoding, Inst, MOST_VGPRS, Op, Operand, Place};

/// Two bits each for `dst`, `src0`, `src1` and `src2`, from the lowest, as MODE has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Banks(pub u8);

impl Banks {
    /// Where MODE has them.
    pub const SHIFT: u32 = 12;

    /// The banks that an instruction of gfx1250 chooses by a constant. A write to any field of MODE from a literal
    /// takes them from that literal, and compilers rely on it.
    pub fn set_by(inst: &Inst) -> Option<Self> {
        const MODE: i32 = 1;
        match inst.op {
            Op::s_set_vgpr_msb => Some(Self((inst.immediate as u8).rotate_left(2))),
            Op::s_setreg_imm32_b32 if inst.immediate & 63 == MODE => Some(Self((inst.literal >> Self::SHIFT) as u8)),
            _ => None,
        }
    }

    /// Moves the vector operands of an instruction, or of one half of a dual one, to their banks.
    pub(crate) fn apply(self, inst: &mut Inst, signature: &Signature) -> Result<(), DecodeError> {
        let [dst, first, second, third] = [0, 2, 4, 6].map(|shift| u16::from(self.0 >> shift & 3));
        let sources = match inst.encoding {
            Encoding::Buffer => [first, dst, 0, 0],
            _ if signature.has(traits::LDS) => [first, 0, 0, if inst.is_store_from_lds() { second } else { dst }],
            _ if signature.src[2] == Slot::Tied => [first, second, dst, third],
            _ => [first, second, third, 0],
        };
        inst.src.iter_mut().zip(sources).chain([(&mut inst.dst, dst)]).try_for_each(|(operand, bank)| {
            let Operand { place: Place::Vgpr(number), dwords } = operand else { return Ok(()) };
            *number += bank << 8;
            if *number + u16::from(*dwords) > MOST_VGPRS { Err(DecodeError::RegisterRange) } else { Ok(()) }
        })
    }
}
