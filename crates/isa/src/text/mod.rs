//! The text of an instruction, as `llvm-objdump` 22 prints it with 16-bit register names.
//!
//! Two things differ. Graphics instructions show only their mnemonic. Typed buffer formats, `s_version` and graphics
//! messages show a number, which the assembler also takes, where LLVM has a name. gfx1250's vector registers have the
//! numbers in their fields, without the comments in which LLVM adds their banks.

mod immediate;
mod memory;
mod operand;
mod vector;

use std::fmt::{Display, Write};

use target::{Architecture, Generation, WaveSize};

use crate::decode::{decode_with_signature, second_signature};
use crate::signature::{Signature, Slot};
use crate::{DecodeError, Encoding, Extra, Inst, Op};

/// Decodes the instruction at the start of `bytes`, and gives its text too.
pub fn disassemble(architecture: Architecture, wave: WaveSize, bytes: &[u8]) -> Result<(Inst, String), DecodeError> {
    let (inst, signature) = decode_with_signature(architecture, wave, bytes)?;
    let mut text = Printer::print(architecture, &inst, signature);
    if let Extra::Dual(second) = &inst.extra {
        let signature = second_signature(architecture, wave, bytes)?;
        text = format!("{text} :: {}", Printer::print(architecture, second, signature));
    }
    Ok((inst, text))
}

struct Printer<'a> {
    architecture: Architecture,
    generation: Generation,
    inst: &'a Inst,
    signature: &'a Signature,
    text: String,
    separator: &'static str,
}

impl<'a> Printer<'a> {
    fn print(architecture: Architecture, inst: &'a Inst, signature: &'a Signature) -> String {
        let (generation, text) = (architecture.generation(), inst.op.name().trim_end_matches("_other").to_owned());
        let mut printer = Self { architecture, generation, inst, signature, text, separator: " " };
        match (inst.encoding, &inst.extra) {
            (Encoding::Graphics, _) => {}
            (Encoding::Sopk, _) => printer.scalar_constant(),
            (Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopp, _) => printer.scalar(),
            (_, Extra::Access(access)) => printer.memory(access),
            (_, Extra::Image(image)) => printer.image(image),
            _ => printer.vector(),
        }
        printer.text
    }

    /// Adds to the operands, which commas separate.
    fn push(&mut self, operand: impl Display) {
        let _ = write!(self.text, "{}{operand}", self.separator);
        self.separator = ", ";
    }

    /// Adds to the modifiers, which spaces separate.
    fn modifier(&mut self, is_shown: bool, modifier: impl Display) {
        if is_shown {
            let _ = write!(self.text, " {modifier}");
        }
    }

    fn scalar(&mut self) {
        self.operand(self.inst.dst);
        for (operand, slot) in self.inst.src.into_iter().zip(self.signature.src) {
            match slot {
                Slot::Absent | Slot::Tied => {}
                Slot::Immediate(notation) => self.immediate(notation),
                _ => self.push(self.name(operand, slot)),
            }
        }
    }

    fn scalar_constant(&mut self) {
        let [source, Slot::Immediate(notation), ..] = self.signature.src else { return };
        if matches!(self.inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32) {
            self.immediate(notation);
            let literal = operand::literal_value(self.inst.literal);
            self.push(if source == Slot::Constant32 { literal } else { self.name(self.inst.src[0], source) });
        } else {
            self.operand(if source.is_present() { self.inst.src[0] } else { self.inst.dst });
            self.immediate(notation);
        }
    }
}

fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A field of an immediate.
fn bits(value: impl Into<u32>, low: u32, width: u32) -> u32 {
    (value.into() >> low) & ((1 << width) - 1)
}
