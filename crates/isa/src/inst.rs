//! A decoded instruction. Its fields mean the same on every generation.

use crate::Op;

/// Scalar register numbers. `s0` to `s105` are themselves; the rest are numbered as on gfx11.
pub mod sgpr {
    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 125;
    pub const EXEC: u8 = 126;
    /// gfx9 only, where `flat_scratch` and `xnack_mask` take the place of `s102` to `s105`.
    pub const FLAT_SCRATCH: u8 = 102;
    pub const XNACK_MASK: u8 = 104;
}

/// On gfx9, accumulation registers follow the 256 ordinary vector registers: `a3` is `Vgpr(FIRST_AGPR + 3)`.
pub const FIRST_AGPR: u16 = 256;
/// gfx1250 has so many vector registers, and no accumulation registers.
pub const MOST_VGPRS: u16 = 1024;

/// Where an operand lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// No such operand, or `off`.
    #[default]
    None,
    /// Reads as zero; writes vanish.
    Null,
    Sgpr(u8),
    Vgpr(u16),
    /// An inline integer, from -16 to 64.
    Int(i8),
    /// An inline float, which takes the width of its operand.
    Float(InlineFloat),
    /// The value is in [`Inst::literal`].
    Literal,
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineFloat {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}

/// Read-only sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    /// gfx1250: the flat address of lane 0's scratch, and its high word.
    FlatScratchBase,
    FlatScratchBaseHigh,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    /// Consecutive registers: 1 for 16-bit operands, and 1 or 2 for a lane mask, by wave size.
    pub dwords: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    /// Interpolation, parameter loads and exports.
    Graphics,
    Ds,
    Flat,
    Global,
    Scratch,
    Buffer,
    TypedBuffer,
    Image,
}

/// Source and result modifiers. In each mask, bit `n` belongs to `src[n]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub abs: u8,
    /// `neg_lo` in VOP3P.
    pub neg: u8,
    pub neg_hi: u8,
    /// Bit 3 picks the destination's half. The `.h` registers of VOP1, VOP2 and VOPC are folded in here.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    /// 0 none, 1 doubles, 2 quadruples, 3 halves.
    pub omod: u8,
    pub clamp: bool,
}

/// A part of a register, for SDWA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Byte(u8),
    Word(u8),
    Dword,
}

/// What SDWA does with the destination's other bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    Pad,
    SignExtend,
    Preserve,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub src: [Part; 2],
    pub sign_extend: [bool; 2],
    /// `Dword` in comparisons.
    pub dst: Part,
    pub unused: Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The raw nine-bit `dpp_ctrl`.
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp8 {
    /// Three bits for each of eight lanes.
    pub selectors: u32,
    pub fetch_inactive: bool,
}

/// The flags of every memory encoding but images.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The generation's own cache policy bits (`glc`, `slc`, `dlc`, `sc0`, `sc1`, `nt`, `th`, `scope`), for printing.
    pub policy: u8,
    /// The policy asks to see other waves' stores: `glc`, `sc0`, `sc1`, or a scope wider than the compute unit.
    pub coherent: bool,
    /// The policy names a scope that other workgroups share. Only gfx942, gfx950 and gfx12 have scopes.
    pub leaves_workgroup: bool,
    /// SMEM: there is an immediate offset, even if it is zero. Only gfx9 can do without.
    pub has_immediate: bool,
    /// gfx1250: the offset in a register counts whole accesses, not bytes.
    pub scales_offset: bool,
    /// gfx1250: a vector register's offset from a scalar base has a sign.
    pub has_signed_offset: bool,
    /// gfx1250's `nv`, a hint to the caches.
    pub non_volatile: bool,
    pub offen: bool,
    pub idxen: bool,
    /// The loaded data goes to LDS.
    pub lds: bool,
    pub gds: bool,
    pub tfe: bool,
    /// Typed buffers: the generation's own format number; on gfx9, `dfmt | nfmt << 4`.
    pub format: u8,
}

impl Access {
    /// Whether a load with these flags may be an atomic or volatile one. A non-temporal load can be coherent too.
    pub fn may_synchronise(self) -> bool {
        self.coherent && self.policy & crate::policy::SLC == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The vector register of each address dword, with non-sequential forms spelled out. gfx9 does not encode how
    /// many there are: it lists consecutive registers from the first.
    pub address: [u8; 13],
    pub address_count: u8,
    pub dmask: u8,
    /// The raw `dim` field, from gfx10 on.
    pub dim: Option<u8>,
    /// gfx9's `da`.
    pub array: bool,
    pub unorm: bool,
    pub r128: bool,
    pub a16: bool,
    pub d16: bool,
    pub tfe: bool,
    pub lwe: bool,
    pub policy: u8,
}

/// MFMA's broadcast controls, and the fields of gfx1250's WMMA. `cbsz` and `blgp` hold the formats of `f8f6f4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matrix {
    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
    /// The scales of `v_mfma_scale`'s two factors. `op_sel` and `op_sel_hi` hold the number of the byte to take.
    /// `v_wmma_scale` has a bit in `op_sel` for each factor, which picks the upper 16 lanes.
    pub scales: Option<[Operand; 2]>,
    /// gfx1250: for each factor, 0 if its scales are E8M0, 1 for E5M3 and 2 for E4M3.
    pub scale_formats: [u8; 2],
    /// gfx1250: a hint for each factor that the next instruction has it too.
    pub reuses: [bool; 2],
}

/// What only some encodings have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Extra {
    #[default]
    None,
    Sdwa(Sdwa),
    Dpp(Dpp),
    Dpp8(Dpp8),
    Access(Access),
    Image(Image),
    Matrix(Matrix),
    /// VOPD's second half. Both halves carry the plain opcode: `v_mov_b32`, not `v_dual_mov_b32`.
    Dual(Box<Inst>),
}

/// One instruction.
///
/// Arithmetic lists its sources as the VOP3 form does, implicit ones included: `vcc` is `src[2]` of `v_cndmask_b32`
/// and of add-with-carry, `src[3]` of `v_div_fmas`; an accumulator (`v_fmac`, `v_dot2c`, `s_fmac`) is repeated in
/// `src[2]`; the constant of `fmamk` and `fmaak` is a literal at its place in `a * b + c`. SOPK's register is `src[0]`
/// where it is read and `dst` where it is written. A comparison's mask is `dst`, which `v_cmpx` lacks from gfx10 on.
///
/// | Encoding | `src[0]` | `src[1]` | `src[2]` | `src[3]` |
/// | --- | --- | --- | --- | --- |
/// | SMEM | base or descriptor | data | scalar offset | |
/// | DS | address | data 0 | data 1 | |
/// | flat, global, scratch | vector address | data | scalar address | an asynchronous transfer's address in LDS |
/// | buffer | index and offset | data | descriptor | scalar offset |
/// | image | | data | descriptor | sampler |
/// | tensor | group 0 of the descriptor | group 1 | group 2 | group 3 |
///
/// `dst` is what a load or a returning atomic writes, and is absent when an atomic returns nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub encoding: Encoding,
    /// In bytes.
    pub size: u8,
    pub dst: Operand,
    /// The second result: a carry, or the mask of `v_div_scale`.
    pub carry: Operand,
    pub src: [Operand; 4],
    pub literal: u32,
    /// The high word of a literal that has 64 bits, as gfx1250's may.
    pub literal_high: Option<u32>,
    /// SOPP's and SOPK's 16 bits, sign-extended; a memory offset in bytes; for DS, `offset0 | offset1 << 8`.
    /// `v_bitop3` has its truth table here.
    pub immediate: i32,
    pub modifiers: Modifiers,
    pub extra: Extra,
}
