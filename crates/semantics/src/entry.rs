//! The registers that a wave starts with.

use codeobj::{KernelDescriptor, UserSgprs};
use isa::sgpr;

use crate::memory::SCRATCH_DESCRIPTOR;
use crate::{Machine, Mode, U32, U64};

/// What the dispatcher knows about a new wave.
pub struct Entry<M: Machine> {
    pub dispatch_packet: U64<M::Alu>,
    pub queue: U64<M::Alu>,
    pub arguments: U64<M::Alu>,
    pub scratch_bytes: U32<M::Alu>,
    pub workgroup: [U32<M::Alu>; 3],
    pub waves_in_workgroup: u32,
    pub wave_index: U32<M::Alu>,
    pub work_items: [M::Row; 3],
    /// The lanes that exist.
    pub exec: U64<M::Alu>,
}

pub fn enter<M: Machine>(m: &mut M, descriptor: &KernelDescriptor, entry: Entry<M>) {
    let flags = [
        (descriptor.dx10_clamp(), Mode::DX10_CLAMP),
        (descriptor.ieee_mode(), Mode::IEEE),
        (descriptor.f16_overflow_clamp(), Mode::HALF_OVERFLOW_CLAMP),
    ];
    let bits = flags.iter().filter(|(set, _)| *set).fold(descriptor.float_mode(), |bits, (_, flag)| bits | flag);
    m.set_mode(Mode { bits, indexing: 0 });
    user_sgprs(m, descriptor, &entry);
    set_system_sgprs(m, descriptor, entry.workgroup, entry.wave_index, entry.waves_in_workgroup);

    m.set_mask(sgpr::EXEC, m.wave_size().all_lanes().into());
    let dimensions = descriptor.work_item_id_dimensions();
    if m.architecture().packs_work_item_ids() {
        let kept = u32::MAX >> (32 - 10 * dimensions);
        let packed = m.each(entry.work_items, move |[x, y, z]| (x | (y << 10) | (z << 20)) & kept);
        m.set_vgpr(0, packed);
    } else {
        (0..dimensions as u16).zip(entry.work_items).for_each(|(register, ids)| m.set_vgpr(register, ids));
    }
    m.set_mask(sgpr::EXEC, entry.exec);
}

fn user_sgprs<M: Machine>(m: &mut M, descriptor: &KernelDescriptor, entry: &Entry<M>) {
    let pair = |value: U64<M::Alu>| [value.low(), value.high(), 0.into(), 0.into()];
    let mut next = 0;
    for field in descriptor.user_sgprs() {
        let words = match field {
            UserSgprs::ScratchBuffer => SCRATCH_DESCRIPTOR.map(U32::from),
            UserSgprs::DispatchPacket => pair(entry.dispatch_packet),
            UserSgprs::Queue => pair(entry.queue),
            UserSgprs::Kernarg => pair(entry.arguments),
            UserSgprs::DispatchId | UserSgprs::FlatScratchInit => pair(0.into()),
            UserSgprs::ScratchSize => [entry.scratch_bytes; 4],
        };
        for &word in &words[..field.registers() as usize] {
            m.set_sgpr(next, word);
            next += 1;
        }
    }
    let preloaded = (descriptor.first_preload_dword()..).take(descriptor.preload_dwords() as usize);
    for (register, dword) in (next..descriptor.user_sgpr_count() as u8).zip(preloaded) {
        m.load_scalars(register, entry.arguments + u64::from(4 * dword), 4);
    }
}

/// The part of [`enter`] that differs between workgroups of one shape.
#[inline(always)]
pub fn set_system_sgprs<M: Machine>(
    m: &mut M,
    descriptor: &KernelDescriptor,
    [x, y, z]: [U32<M::Alu>; 3],
    wave_index: U32<M::Alu>,
    waves_in_workgroup: u32,
) {
    let enabled = descriptor.enables_workgroup_ids();
    if m.architecture().has_architected_workgroup_ids() {
        m.set_sgpr(sgpr::TTMP + 9, x);
        m.set_sgpr(sgpr::TTMP + 7, if enabled[2] { (y & 0xffff) | (z << 16) } else { y });
        m.set_sgpr(sgpr::TTMP + 8, wave_index << 25);
    }
    let first_wave = wave_index.is_zero().select(1 << 31, 0);
    let info = first_wave | (wave_index << 20) | (wave_index << 6) | waves_in_workgroup;
    let has_wave_offset = descriptor.enables_scratch() && !m.architecture().has_architected_scratch();
    let mut register = descriptor.user_sgpr_count() as u8;
    let mut give = |is_enabled: bool, value| {
        if is_enabled {
            m.set_sgpr(register, value);
            register += 1;
        }
    };
    give(enabled[0], x);
    give(enabled[1], y);
    give(enabled[2], z);
    give(descriptor.enables_workgroup_info(), info);
    give(has_wave_offset, 0.into());
}
