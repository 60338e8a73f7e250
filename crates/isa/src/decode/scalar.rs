//! Scalar arithmetic and program control.

use super::operand::LITERAL;
use super::{Decoded, Decoder, Result};
use crate::signature::Slot;
use crate::{Encoding, Op, Place};

/// The barrier of `__syncthreads()`. Named barriers and a cluster's work otherwise, so they get opcodes of their own.
const WORKGROUP_BARRIER: i8 = -1;

impl Decoder {
    pub(super) fn scalar(&self) -> Result<Decoded> {
        let (encoding, number) = match self.field(23, 7) {
            0x7d => (Encoding::Sop1, self.field(8, 8)),
            0x7e => (Encoding::Sopc, self.field(16, 7)),
            0x7f => (Encoding::Sopp, self.field(16, 7)),
            number @ 0x60.. => (Encoding::Sopk, number - 0x60),
            number => (Encoding::Sop2, number),
        };
        let (mut inst, signature) = self.start(encoding, number, 4)?;
        let (register, fields) = (self.field(16, 7), [self.field(0, 8), self.field(8, 8)]);
        inst.dst = self.sgpr(register, self.dwords(signature.dst))?;
        match encoding {
            Encoding::Sopp => inst.immediate = self.signed(0, 16),
            Encoding::Sopk => {
                inst.immediate = self.signed(0, 16);
                inst.src[0] = match signature.src[0] {
                    Slot::Constant32 => LITERAL,
                    slot => self.sgpr(register, self.dwords(slot))?,
                };
            }
            _ => self.sources(&mut inst, signature, &fields)?,
        }
        self.take_any_literal(&mut inst, signature, if encoding == Encoding::Sopk { &[] } else { &fields });
        inst.op = match inst.op {
            Op::s_barrier_signal if inst.src[0].place != Place::Int(WORKGROUP_BARRIER) => Op::s_barrier_signal_other,
            Op::s_barrier_wait if inst.immediate != WORKGROUP_BARRIER.into() => Op::s_barrier_wait_other,
            op => op,
        };
        Ok((inst, signature))
    }
}
