//! What an opcode takes and gives.

use target::WaveSize;

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Absent,
    /// So many dwords.
    Bits(u8),
    /// So many dwords in wave32, and half as many in wave64.
    Spread(u8),
    F32,
    F64,
    I16,
    F16,
    Bf16,
    /// The `Half` types name either half of a register.
    HalfI16,
    HalfF16,
    HalfBf16,
    PackedI16,
    PackedF16,
    PackedBf16,
    /// A bit for each lane. The short encodings imply `vcc`.
    Mask,
    /// A vector instruction's scalar result.
    Sgpr,
    Agpr,
    /// The destination, read as a source.
    Tied,
    /// `vcc`, in every encoding.
    Vcc,
    /// A literal that is always there.
    Constant16,
    Constant32,
    Constant64,
    /// Bits of the instruction itself.
    Immediate(Notation),
}

/// How an immediate is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    Hex,
    Number,
    Branch,
    /// Left out when zero.
    Optional,
    HardwareRegister,
    Message,
    IndexMode,
    Counters,
    Version,
    Dependencies,
    Delay,
}

impl Slot {
    pub fn dwords(self, wave: WaveSize) -> u8 {
        match self {
            Self::Absent => 0,
            Self::Bits(dwords) => dwords,
            Self::Spread(dwords) => dwords / (wave.lanes() / 32) as u8,
            Self::F64 | Self::Constant64 => 2,
            Self::Mask | Self::Vcc => (wave.lanes() / 32) as u8,
            _ => 1,
        }
    }

    pub fn is_present(self) -> bool {
        self != Self::Absent
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::Constant16 | Self::Constant32 | Self::Constant64)
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::HalfI16 | Self::HalfF16 | Self::HalfBf16)
    }
}

/// What sets an opcode apart from others of its encoding.
pub(crate) mod traits {
    /// Writes a lane mask as a second result.
    pub const CARRY: u32 = 1;
    /// The text ends its mnemonic with `_e32` or `_e64`.
    pub const SUFFIX: u32 = 1 << 1;
    pub const OP_SEL: u32 = 1 << 2;
    pub const OP_SEL_HI: u32 = 1 << 3;
    /// `op_sel` holds the number of a byte.
    pub const BYTE_SEL: u32 = 1 << 4;
    /// `op_sel` picks a sparse matrix's indices.
    pub const INDEX_KEY: u32 = 1 << 5;
    /// The modifier fields hold the truth table of `v_bitop3`.
    pub const TRUTH_TABLE: u32 = 1 << 6;
    /// MFMA's layout of VOP3P.
    pub const MATRIX: u32 = 1 << 7;
    /// `cbsz` and `blgp` give the formats of the factors, and so their sizes.
    pub const MIXED_FORMATS: u32 = 1 << 8;
    /// A graphics instruction in VOP3's encoding.
    pub const INTERPOLATES: u32 = 1 << 9;
    pub const TWO_OFFSETS: u32 = 1 << 10;
    /// Returns a value only when its cache policy asks for one.
    pub const ATOMIC: u32 = 1 << 11;
    /// Always moves its data between memory and LDS.
    pub const LDS: u32 = 1 << 12;
    /// An image atomic whose data is a value and a comparand.
    pub const COMPARES: u32 = 1 << 13;
    /// Returns four values, whatever `dmask` is.
    pub const GATHERS: u32 = 1 << 14;
    pub const GRADIENTS: u32 = 1 << 15;
    /// Gradients have 16 bits.
    pub const G16: u32 = 1 << 16;
    pub const COORDINATES: u32 = 1 << 17;
    /// A level of detail, clamp or mip level follows the coordinates.
    pub const LOD: u32 = 1 << 18;
    pub const RAY: u32 = 1 << 19;
    /// A half of VOPD3, which has three sources and their signs.
    pub const LONG_DUAL: u32 = 1 << 20;
    /// `op_sel` picks the scales of a conversion.
    pub const SCALE_SEL: u32 = 1 << 21;
    /// Has a hint for each factor that it will be used again.
    pub const REUSES: u32 = 1 << 22;
    /// Starts with the two dwords that load a product's scales.
    pub const SCALES: u32 = 1 << 23;
    /// A tensor instruction in the encoding of images.
    pub const TENSOR: u32 = 1 << 24;
}

/// Operands in the order of [`crate::Inst::src`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature {
    pub dst: Slot,
    pub src: [Slot; 4],
    traits: u32,
}

impl Signature {
    pub const fn new(sources: &[Slot], dst: Slot, traits: u32) -> Self {
        let mut src = [Slot::Absent; 4];
        src.split_at_mut(sources.len()).0.copy_from_slice(sources);
        Self { dst, src, traits }
    }

    pub fn has(&self, any_of: u32) -> bool {
        self.traits & any_of != 0
    }
}
