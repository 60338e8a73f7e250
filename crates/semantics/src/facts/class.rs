//! The class of each opcode.

use isa::{Encoding, Op};

use super::{Control, MemoryClass};
use crate::{Product, memory, scalar, vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstClass {
    /// The instruction only waits, or tunes the hardware's timing.
    Hint,
    /// The instruction writes a cache back or invalidates it.
    CacheControl,
    /// The instruction reads or sets state that no operand can name: the PC, MODE, a clock, a message, an image's size.
    Hardware,
    Control(Control),
    Memory(MemoryClass),
    Scalar(ScalarClass),
    /// Each lane's result comes from the same lane's operands. Scalar floating-point arithmetic is here too.
    Lanewise(LaneClass),
    ReadLane,
    ReadFirstLane,
    WriteLane,
    /// Each lane names the lane that it reads.
    BackwardPermute,
    /// Values move between lanes in some other way.
    Shuffle,
    /// The source and the destination trade values.
    Exchange,
    /// The instruction finds registers through an index, or makes later instructions do so.
    Indexed,
    Matrix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarClass {
    pub operation: ScalarOperation,
    pub reads_scc: bool,
    pub writes_scc: bool,
    /// Whether the result depends on what the destination held.
    pub reads_result: bool,
    /// Whether EXEC is the second operand and takes the result, as in `s_and_saveexec_b64`.
    pub updates_exec: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarOperation {
    Move,
    Not,
    /// SCC picks the first source, or else the second. With one source, the destination stands for the second.
    Select,
    Bitwise(Bitwise),
    Compare,
    Arithmetic,
}

/// A function of two bits, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitwise {
    And,
    Or,
    Xor,
    Nand,
    Nor,
    Xnor,
    NotAAndB,
    AAndNotB,
    NotAOrB,
    AOrNotB,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneClass {
    pub operation: LaneOperation,
    /// The index of the source that has a bit for each lane: a condition or a carry.
    pub mask_source: Option<usize>,
    /// Whether a source or the result is an f64.
    pub has_doubles: bool,
    /// Whether each operand is two dwords, which `op_sel` picks from and which are computed apart.
    pub has_pairs: bool,
    /// Whether the opcode itself keeps the low half of its destination.
    pub writes_high_half: bool,
    pub sets_exec: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneOperation {
    Move,
    Select,
    And,
    /// A shift or the extraction of a field moves one source's bits about.
    Shift,
    /// The result may take different bits from different sources, as `or`, `v_perm_b32` and packing conversions do.
    Merge,
    Compare,
    /// The result is the sum or the difference of two floats.
    FloatSum,
    Arithmetic,
}

impl InstClass {
    /// Gives `None` if the opcode is not implemented.
    pub fn of(op: Op, encoding: Encoding) -> Option<Self> {
        use Encoding::*;
        let lanewise = || vector::class(op).map(Self::Lanewise);
        let control = Control::of(op).filter(|_| encoding != Image);
        control.map(Self::Control).or_else(|| Self::of_routine(op)).or_else(|| match encoding {
            Sop1 | Sop2 | Sopc | Sopk | Sopp if scalar::only_tunes_timing(op) => Some(Self::Hint),
            Sop1 | Sop2 | Sopc | Sopk | Sopp => scalar::class(op).map(Self::Scalar).or_else(lanewise),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd => lanewise().or_else(|| Product::of(op).map(|_| Self::Matrix)),
            Smem | Ds | Flat | Global | Scratch | Buffer | TypedBuffer | Image => match op {
                _ if memory::is_hint(op) => Some(Self::Hint),
                _ if memory::CacheControl::of(op).is_some() => Some(Self::CacheControl),
                _ => MemoryClass::of(op, encoding).map(Self::Memory),
            },
            Graphics => None,
        })
    }

    /// The meanings of these opcodes handle their own operands, so they have no row that could say what they are.
    fn of_routine(op: Op) -> Option<Self> {
        use Op::*;
        let lanes = LaneClass::new;
        Some(match op {
            v_nop | v_clrexcp | v_pipeflush | s_barrier_signal => Self::Hint,
            s_getpc_b64 | s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32 | s_round_mode | s_denorm_mode => {
                Self::Hardware
            }
            s_get_pc_i64 | s_get_shader_cycles_u64 => Self::Hardware,
            _ if scalar::is_barrier_operation(op) => Self::Hardware,
            s_sendmsg | s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64 | s_memtime | s_memrealtime => Self::Hardware,
            s_get_waveid_in_workgroup | image_get_resinfo => Self::Hardware,
            s_set_gpr_idx_on | s_set_gpr_idx_idx | s_set_gpr_idx_mode | s_set_gpr_idx_off | s_set_vgpr_msb => {
                Self::Indexed
            }
            s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32 => Self::Indexed,
            v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 | v_swaprel_b32 => Self::Indexed,
            v_swap_b32 | v_swap_b16 | v_permlane16_swap_b32 | v_permlane32_swap_b32 => Self::Exchange,
            v_readlane_b32 => Self::ReadLane,
            v_readfirstlane_b32 => Self::ReadFirstLane,
            v_writelane_b32 => Self::WriteLane,
            ds_bpermute_b32 | ds_bpermute_fi_b32 => Self::BackwardPermute,
            v_permlane16_b32 | v_permlane16_var_b32 | v_permlanex16_b32 | v_permlanex16_var_b32 => Self::Shuffle,
            v_permlane64_b32 | ds_permute_b32 | ds_swizzle_b32 => Self::Shuffle,
            v_permlane_bcast_b32 | v_permlane_up_b32 | v_permlane_down_b32 | v_permlane_xor_b32 => Self::Shuffle,
            v_pk_mov_b32 => Self::Lanewise(LaneClass { has_pairs: true, ..lanes(LaneOperation::Move) }),
            v_fma_mixhi_f16 | v_mad_mixhi_f16 | v_fma_mixhi_bf16 => {
                Self::Lanewise(LaneClass { writes_high_half: true, ..lanes(LaneOperation::Arithmetic) })
            }
            v_bitop3_b32 | v_bitop3_b16 | v_cvt_pk_fp8_f32 | v_cvt_pk_bf8_f32 => {
                Self::Lanewise(lanes(LaneOperation::Merge))
            }
            v_cvt_pk_fp8_f16 | v_cvt_pk_bf8_f16 | v_cvt_sr_pk_f16_f32 | v_cvt_sr_pk_bf16_f32 => {
                Self::Lanewise(lanes(LaneOperation::Merge))
            }
            v_fma_mix_f32_bf16
            | v_fma_mixlo_bf16
            | v_cvt_f16_fp8
            | v_cvt_f16_bf8
            | v_cvt_pk_f16_fp8
            | v_cvt_pk_f16_bf8
            | v_cvt_sr_fp8_f16
            | v_cvt_sr_bf8_f16
            | v_perm_pk16_b4_u4
            | v_perm_pk16_b6_u4
            | v_perm_pk16_b8_u4
            | v_permlane_idx_gen_b32 => Self::Lanewise(lanes(LaneOperation::Arithmetic)),
            v_fma_mix_f32 | v_fma_mixlo_f16 | v_mad_mix_f32 | v_mad_mixlo_f16 | v_mbcnt_lo_u32_b32
            | v_mbcnt_hi_u32_b32 | v_mqsad_u32_u8 | v_dot4_i32_iu8 | v_dot8_i32_iu4 | v_dot4_f32_fp8_fp8
            | v_dot4_f32_fp8_bf8 | v_dot4_f32_bf8_fp8 | v_dot4_f32_bf8_bf8 | v_cvt_f32_fp8 | v_cvt_f32_bf8
            | v_cvt_pk_f32_fp8 | v_cvt_pk_f32_bf8 | v_cvt_sr_fp8_f32 | v_cvt_sr_bf8_f32 | v_cvt_sr_f16_f32
            | v_cvt_sr_bf16_f32 => Self::Lanewise(lanes(LaneOperation::Arithmetic)),
            _ => return None,
        })
    }
}

impl LaneClass {
    /// The class of an operation on plain dwords.
    pub(crate) fn new(operation: LaneOperation) -> Self {
        Self {
            operation,
            mask_source: None,
            has_doubles: false,
            has_pairs: false,
            writes_high_half: false,
            sets_exec: false,
        }
    }
}

impl ScalarClass {
    /// The class of an operation that reads only its sources, and sets SCC.
    pub(crate) fn setting_scc(operation: ScalarOperation) -> Self {
        Self { operation, reads_scc: false, writes_scc: true, reads_result: false, updates_exec: false }
    }
}
