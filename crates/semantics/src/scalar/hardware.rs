//! Hardware registers, messages and clocks.

use isa::{Banks, Inst, Op, Place};
use target::{Architecture, Generation};

use super::arithmetic::Source;
use super::barriers::rank_in_cluster;
use crate::concrete::split_dwords;
use crate::meaning::Routine;
use crate::operand::set_scalar;
use crate::{Alu, Bits, ConcreteWave, Machine, Mode, U32, U64};

const MODE: u32 = 1;
/// On gfx1250, `IB_STS2` says whether the wave is in a cluster, and which of its workgroups it belongs to.
const CLUSTER_STATE: u32 = 28;
/// The shader clock runs this many times faster than the wall clock.
const CYCLES_PER_TICK: u64 = 20;

/// Whether the instructions after this one may find another MODE.
pub fn may_change_mode<M: Machine>(op: Op) -> bool {
    changing_mode::<M>(op).is_some()
}

fn changing_mode<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::s_setreg_b32 => |m, inst| {
            let value = u32::read(m, inst, 0);
            set_register(m, inst, value);
        },
        Op::s_setreg_imm32_b32 => |m, inst| {
            set_register(m, inst, inst.literal.into());
            set_banks(m, inst);
        },
        Op::s_set_vgpr_msb => set_banks,
        Op::s_round_mode => |m, inst| set_mode_field(m, 0, 15, inst.immediate as u32),
        Op::s_denorm_mode => |m, inst| set_mode_field(m, 4, 15, inst.immediate as u32),
        Op::s_set_gpr_idx_on => |m, inst| {
            let [offset, operands] = [0, 1].map(|index| u32::read(m, inst, index));
            let operands = if inst.src[1].place == Place::None { (inst.immediate as u32).into() } else { operands };
            let indexing = m.speculate_constant(offset & 0xff) | m.speculate_constant(operands & 15) << 12;
            set_indexing(m, indexing);
        },
        Op::s_set_gpr_idx_idx => |m, inst| {
            let offset = u32::read(m, inst, 0) & 0xff;
            let indexing = m.speculate_constant(offset) | m.mode().indexing & !0xff;
            set_indexing(m, indexing);
        },
        Op::s_set_gpr_idx_mode => {
            |m, inst| set_indexing(m, m.mode().indexing & 0xff | (inst.immediate as u32 & 15) << 12)
        }
        Op::s_set_gpr_idx_off => |m, _| set_indexing(m, 0),
        _ => return None,
    })
}

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::s_getreg_b32 => get_register,
        Op::s_get_shader_cycles_u64 => read_shader_clock,
        Op::s_sendmsg => send_message,
        Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64 => |m, inst| {
            const DOORBELL: i32 = 128;
            const WALL_CLOCK: i32 = 131;
            const SHADER_ENGINE: i32 = 135;
            match inst.immediate & 0xff {
                WALL_CLOCK => read_wall_clock(m, inst),
                DOORBELL => m.call_helper(inst, |wave, inst| answer(0, wave, inst)),
                SHADER_ENGINE if inst.dst.dwords == 1 => set_scalar(m, inst.dst, U32::from(0)),
                _ => m.unsupported(inst, "this message"),
            }
        },
        _ => return changing_mode(op),
    })
}

pub fn read_wall_clock<M: Machine>(m: &mut M, inst: &Inst) {
    m.call_helper(inst, |wave, inst| answer(wave.wall_clock(), wave, inst));
}

pub fn read_wave_index<M: Machine>(m: &mut M, inst: &Inst) {
    m.call_helper(inst, |wave, inst| answer(wave.position().1.into(), wave, inst));
}

pub fn read_shader_clock<M: Machine>(m: &mut M, inst: &Inst) {
    m.call_helper(inst, |wave, inst| answer(wave.wall_clock() * CYCLES_PER_TICK, wave, inst));
}

fn answer(value: u64, wave: &mut dyn ConcreteWave, inst: &Inst) {
    wave.set_dwords(inst.dst, 0, split_dwords(value.into()));
}

/// Whether this is the message that a wave needs its vector registers no longer, which has no effect here.
pub fn only_releases_registers(architecture: Architecture, inst: &Inst) -> bool {
    const RELEASE_REGISTERS: i32 = 3;
    inst.op == Op::s_sendmsg
        && inst.immediate & 15 == RELEASE_REGISTERS
        && architecture.generation() >= Generation::Gfx11
}

fn send_message<M: Machine>(m: &mut M, inst: &Inst) {
    const INTERRUPT: i32 = 1;
    match inst.immediate & 15 {
        INTERRUPT => m.call_helper(inst, |wave, _| wave.interrupt_host()),
        _ if only_releases_registers(m.architecture(), inst) => {}
        _ => m.unsupported(inst, "a graphics or privileged message"),
    }
}

/// The register, and the offset and mask of the field in it.
fn field(inst: &Inst) -> (u32, u32, u32) {
    let bits = inst.immediate as u32;
    (bits & 63, bits >> 6 & 31, u32::MAX >> (31 - (bits >> 11 & 31)))
}

/// Whether an `s_getreg_b32` reads what the wave itself holds. Other registers need [`hardware_register`].
pub fn is_computed_by_meaning(architecture: Architecture, inst: &Inst) -> bool {
    matches!((field(inst).0, architecture), (MODE, _) | (CLUSTER_STATE, Architecture::Gfx1250))
}

fn get_register<M: Machine>(m: &mut M, inst: &Inst) {
    let (register, offset, mask) = field(inst);
    if is_computed_by_meaning(m.architecture(), inst) {
        let value = match register {
            MODE => (m.mode().bits & Mode::VISIBLE).into(),
            _ if m.mode().has(Mode::IN_CLUSTER) => (rank_in_cluster(m) << 21) | 1 << 6,
            _ => U32::from(0),
        };
        return set_scalar(m, inst.dst, (value >> offset) & mask);
    }
    m.call_helper(inst, |wave, inst| {
        let (unit, index) = wave.position();
        let cycles = || (wave.wall_clock() * CYCLES_PER_TICK).into();
        let value =
            hardware_register::<Bits>(wave.architecture().generation(), inst, unit.into(), index.into(), cycles);
        answer(value.get().into(), wave, inst);
    });
}

/// What `s_getreg_b32` reads from other registers, in a wave with this index on this compute unit.
pub fn hardware_register<A: Alu>(
    generation: Generation,
    inst: &Inst,
    unit: U32<A>,
    index: U32<A>,
    cycles: impl FnOnce() -> U64<A>,
) -> U32<A> {
    use Generation::*;
    let (register, offset, mask) = field(inst);
    // Status and allocation registers read as zero.
    let value = match (register, generation) {
        (4, Gfx9) => (index & 15) | (unit.field(0, 4) << 8) | (unit.field(4, 2) << 13),
        (23, Gfx10 | Gfx11 | Gfx12) => {
            (index & 31) | (unit.field(0, 4) << 10) | (unit.field(4, 1) << 16) | (unit.field(5, 3) << 18)
        }
        (29, Gfx10 | Gfx11) => cycles().low() & 0xf_ffff,
        (29, Gfx12) => cycles().low(),
        (30, Gfx12) => cycles().high(),
        (15, _) => (crate::SHARED_APERTURE | crate::PRIVATE_APERTURE >> 16).into(),
        _ => 0.into(),
    };
    (value >> offset) & mask
}

/// Only MODE has an effect. The scratch base, which code also sets this way, is implied by the wave.
fn set_register<M: Machine>(m: &mut M, inst: &Inst, value: U32<M::Alu>) {
    if let (MODE, offset, mask) = field(inst) {
        let value = m.speculate_constant(value & mask);
        set_mode_field(m, offset, mask, value);
    }
}

fn set_mode_field<M: Machine>(m: &mut M, offset: u32, mask: u32, value: u32) {
    let (mode, written) = (m.mode(), mask << offset & Mode::VISIBLE);
    m.set_mode(Mode { bits: mode.bits & !written | value << offset & written, ..mode });
}

fn set_banks<M: Machine>(m: &mut M, inst: &Inst) {
    if let Some(Banks(banks)) = Banks::set_by(inst).filter(|_| m.architecture().has_register_banks()) {
        set_mode_field(m, Banks::SHIFT, 0xff, banks.into());
    }
}

fn set_indexing<M: Machine>(m: &mut M, indexing: u32) {
    m.set_mode(Mode { indexing, ..m.mode() });
}
