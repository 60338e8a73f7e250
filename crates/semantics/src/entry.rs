//! The registers that a wave starts with.

use codeobj::{KernelDescriptor, UserSgprs};
use isa::sgpr;
use target::{Architecture, BARRIER_BYTES, PACKET_BARRIERS_OFFSET};

use crate::memory::SCRATCH_DESCRIPTOR;
use crate::{Alu, Machine, Mode, U32, U64, trap_registers as ttmp};

/// What the dispatcher knows about a new wave.
pub struct Entry<M: Machine> {
    pub queue: U64<M::Alu>,
    pub arguments: U64<M::Alu>,
    pub scratch_bytes: U32<M::Alu>,
    pub place: WavePlace<M::Alu>,
    pub work_items: [M::Row; 3],
    /// The lanes that exist.
    pub exec: U64<M::Alu>,
}

/// Where a wave is in its launch.
#[derive(Clone, Copy)]
pub struct WavePlace<A> {
    pub dispatch_packet: U64<A>,
    pub workgroup: [U32<A>; 3],
    /// The workgroups of a cluster, which are all ones in a launch without clusters.
    pub cluster: [u32; 3],
    pub waves_in_workgroup: u32,
    pub wave_index: U32<A>,
}

pub fn enter<M: Machine>(m: &mut M, descriptor: &KernelDescriptor, entry: Entry<M>) {
    let in_cluster = entry.place.cluster != [1; 3];
    let flags = [
        (in_cluster, Mode::IN_CLUSTER),
        (in_cluster || descriptor.named_barriers(m.architecture()) > 0, Mode::HAS_BARRIER_MEMORY),
        (descriptor.dx10_clamp(), Mode::DX10_CLAMP),
        (descriptor.ieee_mode(), Mode::IEEE),
        (descriptor.f16_overflow_clamp(), Mode::HALF_OVERFLOW_CLAMP),
    ];
    let bits = flags.iter().filter(|(set, _)| *set).fold(descriptor.float_mode(), |bits, (_, flag)| bits | flag);
    m.set_mode(Mode { bits, indexing: 0 });
    user_sgprs(m, descriptor, &entry);
    set_system_sgprs(m, descriptor, entry.place);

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
            UserSgprs::DispatchPacket => pair(entry.place.dispatch_packet),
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
    for (register, dword) in (next..descriptor.user_sgpr_count(m.architecture()) as u8).zip(preloaded) {
        m.load_scalars(register, entry.arguments + u64::from(4 * dword), 4);
    }
}

/// The part of [`enter`] that differs between workgroups of one shape.
#[inline(always)]
pub fn set_system_sgprs<M: Machine>(m: &mut M, descriptor: &KernelDescriptor, place: WavePlace<M::Alu>) {
    let WavePlace { workgroup: [mut x, mut y, mut z], wave_index, waves_in_workgroup, .. } = place;
    let enabled = descriptor.enables_workgroup_ids();
    if m.architecture() == Architecture::Gfx1250 {
        m.set_sgpr(ttmp::CLUSTER, 0.into());
        ttmp::TENSOR_PROGRESS.into_iter().for_each(|register| m.set_sgpr(register, 0.into()));
        if m.mode().has(Mode::HAS_BARRIER_MEMORY) {
            [x, y, z] = join_cluster(m, descriptor, place);
        }
    }
    if m.architecture().has_architected_workgroup_ids() {
        m.set_sgpr(ttmp::ID_X, x);
        m.set_sgpr(ttmp::ID_YZ, if enabled[2] { (y & 0xffff) | (z << 16) } else { y });
        m.set_sgpr(ttmp::WAVE_INDEX, wave_index << ttmp::WAVE_INDEX_SHIFT);
    }
    let first_wave = wave_index.is_zero().select(1 << 31, 0);
    let info = first_wave | (wave_index << 20) | (wave_index << 6) | waves_in_workgroup;
    let has_wave_offset = descriptor.enables_scratch() && !m.architecture().has_architected_scratch();
    let mut register = descriptor.user_sgpr_count(m.architecture()) as u8;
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

/// Tells the wave where it is in its cluster, which may be of one workgroup, and where its barriers are. Gives the
/// cluster's place in the grid.
#[cold]
fn join_cluster<M: Machine>(m: &mut M, descriptor: &KernelDescriptor, place: WavePlace<M::Alu>) -> [U32<M::Alu>; 3] {
    let WavePlace { workgroup, cluster: [width, height, depth], .. } = place;
    let [x, y, z] = [0, 1, 2].map(|axis| quotient(workgroup[axis], place.cluster[axis]));
    let within = [workgroup[0] - x * width, workgroup[1] - y * height, workgroup[2] - z * depth];
    let size = width * height * depth;
    let sizes = (width - 1) << 12 | (height - 1) << 16 | (depth - 1) << 20 | (size - 1) << 24;
    m.set_sgpr(ttmp::CLUSTER, within[0] | (within[1] << 4) | (within[2] << 8) | sizes);

    m.load_scalars(ttmp::BARRIER_MEMORY, place.dispatch_packet + PACKET_BARRIERS_OFFSET as u64, 16);
    let [low, high, columns, rows] = [0, 1, 2, 3].map(|word| m.sgpr(ttmp::BARRIER_MEMORY + word));
    let cluster = (z.extend() * rows.extend() + y.extend()) * columns.extend() + x.extend();
    let record = cluster * u64::from(size) + ((within[2] * height + within[1]) * width + within[0]).extend();
    let address = low.with_high(high) + record * BARRIER_BYTES;
    let counts = place.waves_in_workgroup | descriptor.named_barriers(m.architecture()) << 16;
    m.set_sgpr(ttmp::BARRIER_MEMORY, address.low());
    m.set_sgpr(ttmp::BARRIER_MEMORY + 1, address.high());
    m.set_sgpr(ttmp::BARRIER_COUNTS, counts.into());
    for register in [ttmp::JOINED, ttmp::NAMED_PHASE, ttmp::CLUSTER_PHASE, ttmp::TIMES_ASKED] {
        m.set_sgpr(register, 0.into());
    }
    [x, y, z]
}

/// Exact for every number, by a divisor of at most 16.
fn quotient<A: Alu>(number: U32<A>, divisor: u32) -> U32<A> {
    if divisor.is_power_of_two() {
        return number >> divisor.ilog2();
    }
    // The estimate is short by one at most.
    let estimate = (number.extend() * u64::from(u32::MAX / divisor)).high();
    estimate + (number - estimate * divisor).ge(divisor).select::<u32>(1, 0)
}
