//! Bytes to instructions. Fields that an opcode does not use may hold anything, as on the hardware.

mod image;
mod memory;
mod operand;
mod scalar;
mod vector;

use target::{Architecture, Generation, WaveSize};

pub(crate) use self::image::ray_parts;
use crate::signature::{Signature, Slot};
use crate::{Banks, Encoding, Extra, Inst, Modifiers, Op, Operand, Place, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside the instruction")]
    Truncated,
    #[error("no encoding starts with these bits")]
    UnknownEncoding,
    #[error("the {encoding:?} encoding has no opcode {number}")]
    UnknownOpcode { encoding: Encoding, number: u32 },
    #[error("a field holds a reserved value")]
    Reserved,
    #[error("an operand runs past the last register")]
    RegisterRange,
}

type Result<T> = std::result::Result<T, DecodeError>;

/// Decodes the instruction at the start of `bytes`.
pub fn decode(architecture: Architecture, wave: WaveSize, bytes: &[u8]) -> Result<Inst> {
    decode_with_signature(architecture, wave, bytes).map(|(inst, _)| inst)
}

/// The same for a wave whose MODE chooses these banks of vector registers.
pub fn decode_in_banks(architecture: Architecture, wave: WaveSize, banks: Banks, bytes: &[u8]) -> Result<Inst> {
    let (mut inst, signature) = decode_with_signature(architecture, wave, bytes)?;
    if banks != Banks::default() {
        banks.apply(&mut inst, signature)?;
        if let Extra::Dual(second) = &mut inst.extra {
            banks.apply(second, second_signature(architecture, wave, bytes)?)?;
        }
    }
    Ok(inst)
}

/// For the second half of a dual instruction.
pub(crate) fn second_signature(architecture: Architecture, wave: WaveSize, bytes: &[u8]) -> Result<&'static Signature> {
    Decoder::new(architecture, wave, bytes).dual_halves().map(|[_, (_, signature)]| signature)
}

pub(crate) type Decoded = (Inst, &'static Signature);

pub(crate) fn decode_with_signature(architecture: Architecture, wave: WaveSize, bytes: &[u8]) -> Result<Decoded> {
    let decoder = Decoder::new(architecture, wave, bytes);
    let decoded = decoder.instruction();
    // Missing bytes read as zeros, which may be why the decoding failed.
    let size = decoded.as_ref().map_or(4, |(inst, _)| inst.size);
    if usize::from(size) > bytes.len() { Err(DecodeError::Truncated) } else { decoded }
}

/// The longest instruction: gfx10's image instructions with 13 scattered addresses.
const MAX_WORDS: usize = 5;

struct Decoder {
    architecture: Architecture,
    generation: Generation,
    wave: WaveSize,
    words: [u32; MAX_WORDS],
}

impl Decoder {
    fn new(architecture: Architecture, wave: WaveSize, bytes: &[u8]) -> Self {
        let mut words = [0; MAX_WORDS];
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_le_bytes(*bytes);
        }
        Self { architecture, generation: architecture.generation(), wave, words }
    }

    /// A field by its position in the whole instruction. None straddles two words.
    fn field(&self, low: usize, width: u32) -> u32 {
        (self.words[low / 32] >> (low % 32)) & ((1 << width) - 1)
    }

    fn byte(&self, low: usize, width: u32) -> u8 {
        self.field(low, width) as u8
    }

    fn signed(&self, low: usize, width: u32) -> i32 {
        (self.field(low, width) << (32 - width)) as i32 >> (32 - width)
    }

    fn flag(&self, position: usize) -> bool {
        self.field(position, 1) != 0
    }

    fn instruction(&self) -> Result<Decoded> {
        use Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
        match (self.field(26, 6), self.generation) {
            (0x00..0x20, _) => self.short_vector(),
            (0x20..0x30, _) => self.scalar(),
            (0x30, Gfx9) | (0x3d, Gfx10 | Gfx11 | Gfx12) => self.scalar_memory(),
            (0x34, Gfx9) if self.field(23, 3) == 7 => self.packed(),
            (0x34, Gfx9) | (0x35, Gfx10 | Gfx11 | Gfx12) => self.long_vector(),
            (0x33, Gfx10 | Gfx11 | Gfx12) if self.field(24, 2) == 0 => self.packed(),
            (0x32, Gfx11 | Gfx12) => self.dual(),
            (0x33, Gfx12) if self.is_long_dual() => self.dual(),
            (0x36, _) => self.data_share(),
            (0x37, Gfx9 | Gfx10 | Gfx11) | (0x3b, Gfx12) => self.flat(),
            (0x38, Gfx9 | Gfx10 | Gfx11) => self.buffer(Encoding::Buffer),
            (0x3a, Gfx9 | Gfx10 | Gfx11) => self.buffer(Encoding::TypedBuffer),
            (0x31, Gfx12) if self.field(18, 4) == 8 => self.buffer(Encoding::TypedBuffer),
            (0x31, Gfx12) => self.buffer(Encoding::Buffer),
            (0x3c, Gfx9 | Gfx10 | Gfx11) | (0x34 | 0x39, Gfx12) => self.image(),
            (0x35, Gfx9) | (0x32, Gfx10) => self.graphics(self.field(16, 2), 4),
            (0x33, Gfx11 | Gfx12) if self.field(24, 2) == 1 => self.graphics(self.field(16, 5), 8),
            (0x33, Gfx11 | Gfx12) if self.field(24, 2) == 2 => self.graphics(PARAMETER_LOADS + self.field(20, 2), 4),
            (0x31, Gfx9) | (0x3e, Gfx10 | Gfx11 | Gfx12) => self.graphics(EXPORT, 8),
            _ => Err(DecodeError::UnknownEncoding),
        }
    }

    /// Looks an opcode up, and starts an instruction without operands.
    fn start(&self, encoding: Encoding, number: u32, size: u8) -> Result<Decoded> {
        let (op, signature) = table::look_up(self.architecture, encoding, number)
            .ok_or(DecodeError::UnknownOpcode { encoding, number })?;
        Ok((blank(op, encoding, size), signature))
    }

    /// Compute kernels cannot run these, so their operands stay undecoded.
    fn graphics(&self, number: u32, size: u8) -> Result<Decoded> {
        self.start(Encoding::Graphics, number, size)
    }

    /// Appends the literal, if an operand asks for one.
    fn take_literal(&self, inst: &mut Inst) {
        if inst.src.iter().any(|operand| operand.place == Place::Literal) {
            inst.literal = self.words[usize::from(inst.size / 4)];
            inst.size += 4;
        }
    }

    /// The same in an encoding whose literal may have 64 bits. `fields` are those of its sources.
    fn take_any_literal(&self, inst: &mut Inst, signature: &Signature, fields: &[u32]) {
        self.take_literal(inst);
        let is_wide =
            |(operand, &code): (&Operand, &u32)| operand.place == Place::Literal && code == operand::LITERAL64;
        if signature.src.contains(&Slot::Constant64) || inst.src.iter().zip(fields).any(is_wide) {
            inst.literal_high = Some(self.words[usize::from(inst.size / 4)]);
            inst.size += 4;
        }
    }

    fn is_gfx1250(&self) -> bool {
        self.architecture == Architecture::Gfx1250
    }

    /// Whether memory instructions may name accumulation registers.
    fn has_unified_registers(&self) -> bool {
        matches!(self.architecture, Architecture::Gfx90a | Architecture::Gfx942 | Architecture::Gfx950)
    }
}

/// Where the table files these among [`Encoding::Graphics`], after the interpolations.
const PARAMETER_LOADS: u32 = 32;
const EXPORT: u32 = 64;

fn blank(op: Op, encoding: Encoding, size: u8) -> Inst {
    Inst {
        op,
        encoding,
        size,
        dst: Operand::default(),
        carry: Operand::default(),
        src: Default::default(),
        literal: 0,
        literal_high: None,
        immediate: 0,
        modifiers: Modifiers::default(),
        extra: Extra::None,
    }
}
