//! Immediates that are written as named fields.

use target::{Architecture, Generation};

use super::operand::number;
use super::{Printer, bits, joined};
use crate::signature::Notation;
use crate::wait::waitcnt_fields;

/// Names by number, as words, where `N=` jumps to a number.
fn word(names: &'static str, wanted: u32) -> Option<&'static str> {
    let mut next = 0;
    names.split(' ').find_map(|entry| {
        let (number, name) = entry.split_once('=').map_or((next, entry), |(n, name)| (n.parse().unwrap_or(next), name));
        next = number + 1;
        (number == wanted).then_some(name)
    })
}

fn hardware_register_name(architecture: Architecture, id: u32) -> Option<&'static str> {
    use Architecture::*;
    const COMMON: &str = "1=MODE STATUS TRAPSTS 5=GPR_ALLOC LDS_ALLOC IB_STS 15=SH_MEM_BASES";
    const TRAPS: &str = "16=TBA_LO TBA_HI TMA_LO TMA_HI";
    const RDNA: &str = "20=FLAT_SCR_LO FLAT_SCR_HI 23=HW_ID1 HW_ID2";
    let lists: &[&str] = match architecture {
        Gfx900 | Gfx906 | Gfx908 | Gfx90a => &[COMMON, TRAPS, "4=HW_ID"],
        Gfx942 | Gfx950 => &[
            COMMON,
            TRAPS,
            "4=HW_ID 20=XCC_ID SQ_PERF_SNAPSHOT_DATA SQ_PERF_SNAPSHOT_DATA1",
            "23=SQ_PERF_SNAPSHOT_PC_LO SQ_PERF_SNAPSHOT_PC_HI",
        ],
        Gfx1010 | Gfx1011 => &[COMMON, TRAPS, RDNA, "22=XNACK_MASK 25=POPS_PACKER"],
        Gfx1030 => &[COMMON, TRAPS, RDNA, "25=POPS_PACKER 29=SHADER_CYCLES"],
        Gfx1100 | Gfx1150 => {
            &[COMMON, RDNA, "18=PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI 27=PERF_SNAPSHOT_DATA 29=SHADER_CYCLES"]
        }
        Gfx1250 if matches!(id, 28 | 33 | 34) => &["28=IB_STS2 33=XNACK_STATE_PRIV XNACK_MASK"],
        Gfx1200 | Gfx1250 => &[
            "1=WAVE_MODE WAVE_STATUS 4=WAVE_STATE_PRIV WAVE_GPR_ALLOC WAVE_LDS_ALLOC IB_STS 10=PERF_SNAPSHOT_DATA",
            "11=PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI 15=PERF_SNAPSHOT_DATA1 PERF_SNAPSHOT_DATA2",
            "17=WAVE_EXCP_FLAG_PRIV WAVE_EXCP_FLAG_USER WAVE_TRAP_CTRL WAVE_SCRATCH_BASE_LO WAVE_SCRATCH_BASE_HI",
            "23=WAVE_HW_ID1 WAVE_HW_ID2 26=WAVE_SCHED_MODE 29=SHADER_CYCLES_LO SHADER_CYCLES_HI",
            "31=WAVE_DVGPR_ALLOC_LO WAVE_DVGPR_ALLOC_HI",
        ],
    };
    lists.iter().find_map(|names| word(names, id))
}

fn hardware_register(architecture: Architecture, value: u16) -> String {
    let id = bits(value, 0, 6);
    let name = hardware_register_name(architecture, id).map_or_else(|| id.to_string(), |name| format!("HW_REG_{name}"));
    match (bits(value, 6, 5), bits(value, 11, 5) + 1) {
        (0, 32) => format!("hwreg({name})"),
        (offset, width) => format!("hwreg({name}, {offset}, {width})"),
    }
}

fn message(generation: Generation, value: u16) -> String {
    let names = if generation >= Generation::Gfx11 {
        "1=INTERRUPT 3=DEALLOC_VGPRS 128=RTN_GET_DOORBELL RTN_GET_DDID RTN_GET_TMA RTN_GET_REALTIME"
    } else {
        "1=INTERRUPT 10=GET_DOORBELL"
    };
    word(names, value.into()).map_or_else(|| value.to_string(), |name| format!("sendmsg(MSG_{name})"))
}

/// Counters at their largest value wait for nothing, and are left out unless all are.
fn waits(prefix: &str, counters: &[(&str, u32, u32)]) -> String {
    let is_idle = |&(_, value, width): &(_, u32, u32)| value.count_ones() == width;
    let shown = counters.iter().filter(|counter| !is_idle(counter) || counters.iter().all(is_idle));
    joined(shown.map(|(name, value, _)| format!("{prefix}{name}({value})")), " ")
}

fn counters(generation: Generation, value: u16) -> String {
    let fields = ["vmcnt", "expcnt", "lgkmcnt"].into_iter().zip(waitcnt_fields(generation, value));
    waits("", &fields.map(|(name, (count, width))| (name, count.into(), width)).collect::<Vec<_>>())
}

fn dependencies(architecture: Architecture, value: u16) -> String {
    const FIELDS: [(&str, u32, u32); 7] = [
        ("hold_cnt", 7, 1),
        ("sa_sdst", 0, 1),
        ("va_vdst", 12, 4),
        ("va_sdst", 9, 3),
        ("va_ssrc", 8, 1),
        ("va_vcc", 1, 1),
        ("vm_vsrc", 2, 3),
    ];
    let (first, unnamed) =
        if matches!(architecture, Architecture::Gfx1010 | Architecture::Gfx1011) { (1, 0xe0) } else { (0, 0x60) };
    if value & unnamed != 0 {
        return format!("{value:#x}");
    }
    waits("depctr_", &FIELDS.map(|(name, low, width)| (name, bits(value, low, width), width))[first..])
}

fn delay(value: u16) -> String {
    const CAUSES: &str = "1=VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3 \
                          FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3";
    const SKIPS: &str = "1=NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4";
    let fields = [("instid0", CAUSES, 0, 4), ("instskip", SKIPS, 4, 3), ("instid1", CAUSES, 7, 4)];
    let set = fields.into_iter().filter(|&(_, _, low, width)| bits(value, low, width) != 0);
    let named: Option<Vec<_>> = set
        .map(|(field, names, low, width)| Some(format!("{field}({})", word(names, bits(value, low, width))?)))
        .collect();
    named
        .filter(|fields| !fields.is_empty())
        .map_or_else(|| bits(value, 0, 11).to_string(), |fields| fields.join(" | "))
}

fn index_mode(value: u16) -> String {
    let indexed = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]).filter(|&(bit, _)| bits(value, bit, 1) != 0);
    if value < 16 { format!("gpr_idx({})", joined(indexed.map(|(_, name)| name), ",")) } else { format!("{value:#x}") }
}

/// The offset of `ds_swizzle_b32`.
pub(super) fn swizzle(value: u16) -> String {
    let [and, or, xor] = [0, 5, 10].map(|low| bits(value, low, 5));
    let group = 32 - and;
    let pattern = match value {
        0xe000.. => format!("FFT,{and}"),
        0xc000.. => format!("ROTATE,{},{or}", xor & 1),
        0x8100.. => return value.to_string(),
        0x8000.. => format!("QUAD_PERM,{}", joined((0..4).map(|lane| bits(value, 2 * lane, 2)), ",")),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => format!("REVERSE,{}", xor + 1),
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => format!("BROADCAST,{group},{or}"),
        _ => {
            let letter =
                |bit| ['0', 'i', 'p', '1'][(bits(or ^ xor, bit, 1) | bits((and | or) ^ xor, bit, 1) << 1) as usize];
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(letter).collect::<String>())
        }
    };
    format!("swizzle({pattern})")
}

impl Printer<'_> {
    pub(super) fn immediate(&mut self, notation: Notation) {
        let value = self.inst.immediate as u16;
        self.push(match notation {
            Notation::Optional if value == 0 => return,
            Notation::Optional | Notation::Branch => value.to_string(),
            Notation::Hex | Notation::Version => format!("{value:#x}"),
            Notation::Number => number(value.into()),
            Notation::HardwareRegister => hardware_register(self.architecture, value),
            Notation::Message => message(self.generation, value),
            Notation::IndexMode => index_mode(value),
            Notation::Counters => counters(self.generation, value),
            Notation::Dependencies => dependencies(self.architecture, value),
            Notation::Delay => delay(value),
        });
    }
}
