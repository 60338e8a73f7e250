//! How an instruction passes on values that were never initialised. In doubt it does not, so that nothing is reported
//! that the program could not notice.

use isa::{Encoding, Extra, Inst, Op};

use super::site::{has_any, is_scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Its results count as initialised.
    Clean,
    /// It names registers by index, so nothing is known of any afterwards.
    Indexed,
    Memory,
    BranchOnScc,
    BranchOnVcc,

    ScalarMove,
    ScalarSelect,
    /// An `and` of the two operands, each inverted or not, or the inverse of that. `None` is an exclusive or.
    Logic(Option<[bool; 2]>),
    ScalarCompare,
    ScalarArithmetic,

    /// Each lane's result comes from the same lane's operands. `computes` is false where bits are only moved about.
    Lanewise {
        mix: Mix,
        computes: bool,
    },
    ReadLane,
    WriteLane,
    BackwardPermute,
    Matrix,
}

/// Which operands must be garbage for a dword of the result to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mix {
    /// The same dword of any. The high half of a 64-bit operand is often a leftover that nobody reads.
    AnyAlike,
    AnyAtAll,
    /// All, since it packs them together.
    All,
    /// Either, unless the other is zero.
    And,
    /// The chosen one, or the condition.
    Select,
    /// The dwords that `op_sel` picks.
    Pairs,
}

impl Flow {
    pub(super) fn of(inst: &Inst) -> Self {
        let name = inst.op.name();
        match inst.op {
            Op::s_cbranch_scc0 | Op::s_cbranch_scc1 => Self::BranchOnScc,
            Op::s_cbranch_vccz | Op::s_cbranch_vccnz => Self::BranchOnVcc,
            Op::s_mov_b32 | Op::s_mov_b64 | Op::s_not_b32 | Op::s_not_b64 => Self::ScalarMove,
            Op::s_cselect_b32 | Op::s_cselect_b64 => Self::ScalarSelect,
            Op::v_readlane_b32 | Op::v_readfirstlane_b32 => Self::ReadLane,
            Op::v_writelane_b32 => Self::WriteLane,
            Op::ds_bpermute_b32 => Self::BackwardPermute,
            _ if has_any(name, &["movrel", "gpr_idx", "v_swap", "_swap_b32"]) && !name.contains("atomic") => {
                Self::Indexed
            }
            _ if has_any(name, &["permlane", "permute", "swizzle"]) || inst.encoding == Encoding::Sopp => Self::Clean,
            _ if matches!(inst.extra, Extra::Access(_) | Extra::Image(_)) => Self::Memory,
            _ if is_scalar(inst) => scalar(name),
            _ if has_any(name, &["mfma", "smfmac", "wmma"]) => Self::Matrix,
            _ => vector(name),
        }
    }
}

fn scalar(name: &str) -> Flow {
    let operation = name.trim_end_matches("_b32").trim_end_matches("_b64");
    Flow::Logic(match operation.trim_end_matches("_saveexec").trim_end_matches("_wrexec") {
        "s_and" | "s_nand" => Some([false, false]),
        "s_or" | "s_nor" => Some([true, true]),
        "s_andn2" | "s_and_not1" | "s_orn1" | "s_or_not0" => Some([false, true]),
        "s_andn1" | "s_and_not0" | "s_orn2" | "s_or_not1" => Some([true, false]),
        "s_xor" | "s_xnor" => None,
        _ if has_any(name, &["s_cmp", "s_bitcmp"]) => return Flow::ScalarCompare,
        _ => return Flow::ScalarArithmetic,
    })
}

fn vector(name: &str) -> Flow {
    const PACKS: [&str; 9] =
        ["_or_", "_or3_", "v_bfi", "v_perm_", "v_align", "v_pack", "v_bitop3", "cvt_pk", "v_sat_pk"];
    const MOVES: [&str; 8] = ["_mov_", "accvgpr", "cndmask", "v_and_b", "v_bfe", "v_lshlrev", "v_lshrrev", "v_ashrrev"];
    let mix = match name {
        "v_and_b32" => Mix::And,
        "v_pk_mov_b32" => Mix::Pairs,
        _ if name.starts_with("v_pk_") && name.ends_with("_f32") => Mix::Pairs,
        _ if name.starts_with("v_cndmask") => Mix::Select,
        _ if has_any(name, &PACKS) => Mix::All,
        _ if has_any(name, &["v_cmp", "f64"]) => Mix::AnyAtAll,
        _ => Mix::AnyAlike,
    };
    Flow::Lanewise { mix, computes: mix != Mix::All && !has_any(name, &MOVES) }
}
