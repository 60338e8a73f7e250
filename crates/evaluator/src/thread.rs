//! One thread of a launch: its coordinates, and what it sees of registers and memory.

use std::sync::Arc;

use device::{CallRecord, Launch, Segment, WaveState};
use isa::Register;
use target::{Architecture, PRIVATE_APERTURE, PRIVATE_LANE_BITS, PRIVATE_LANE_SHIFT, SHARED_APERTURE};

use crate::{Error, GlobalMemory, LoadedKernel, Result};

const NO_WAVE: WaveState<'static> = WaveState {
    index: 0,
    pc: 0,
    exec: 0,
    scc: false,
    lanes: 64,
    sgprs: &[0; _],
    vgprs: &[],
    callers: &[],
    calls: &[],
    lds: &[],
    scratch: &[],
};

#[derive(Clone, Copy)]
pub struct Geometry {
    /// In work-items.
    grid: [u32; 3],
    block: [u32; 3],
    pub blocks: [u32; 3],
    pub lanes: usize,
}

impl Geometry {
    /// It is smaller at an uneven edge.
    pub fn size_of(&self, block: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.block[axis].min(self.grid[axis] - block[axis] * self.block[axis]))
    }

    /// In launch order.
    pub fn number_of(&self, [x, y, z]: [u32; 3]) -> u64 {
        (u64::from(z) * u64::from(self.blocks[1]) + u64::from(y)) * u64::from(self.blocks[0]) + u64::from(x)
    }

    pub fn thread_of(&self, block: [u32; 3], wave: usize, lane: usize) -> [u32; 3] {
        let ([width, height, _], number) = (self.size_of(block), (wave * self.lanes + lane) as u32);
        [number % width, number / width % height, number / width / height]
    }

    /// `None` if the launch has no such thread.
    pub fn wave_and_lane(&self, block: [u32; 3], thread: [u32; 3]) -> Option<(usize, usize)> {
        let is_within = |inner: [u32; 3], outer: [u32; 3]| (0..3).all(|axis| inner[axis] < outer[axis]);
        let size =
            is_within(block, self.blocks).then(|| self.size_of(block)).filter(|&size| is_within(thread, size))?;
        let number = ((thread[2] * size[1] + thread[1]) * size[0] + thread[0]) as usize;
        Some((number / self.lanes, number % self.lanes))
    }

    /// The lanes of a wave that are threads.
    pub fn lanes_of(&self, block: [u32; 3], wave: usize) -> u64 {
        let left = (self.size_of(block).iter().product::<u32>() as usize).saturating_sub(wave * self.lanes);
        u64::MAX.unbounded_shr((64 - left.min(self.lanes)) as u32)
    }
}

/// What stays the same throughout a launch.
pub struct LaunchFacts {
    pub kernel: Arc<LoadedKernel>,
    pub geometry: Geometry,
    pub gpu: usize,
    pub(crate) arguments: Vec<u8>,
}

impl LaunchFacts {
    pub fn new(kernel: Arc<LoadedKernel>, launch: &Launch<'_>) -> Self {
        let geometry =
            Geometry { grid: launch.grid, block: launch.block, blocks: launch.workgroups(), lanes: kernel.lanes() };
        Self { kernel, geometry, gpu: launch.gpu, arguments: launch.arguments.to_vec() }
    }
}

#[derive(Clone, Copy)]
pub struct Thread<'a> {
    pub launch: &'a LaunchFacts,
    pub memory: &'a dyn GlobalMemory,
    pub block: [u32; 3],
    pub wave: &'a WaveState<'a>,
    pub lane: usize,
    /// An instruction that has faulted has left these with no meaning.
    pub clobbered: &'a [Register],
}

impl<'a> Thread<'a> {
    /// Stands for a block that has not begun, and knows only its coordinates and global memory.
    pub fn without_wave(launch: &'a LaunchFacts, memory: &'a dyn GlobalMemory, block: [u32; 3]) -> Self {
        Self { launch, memory, block, wave: &NO_WAVE, lane: 0, clobbered: &[] }
    }

    pub fn coordinates(&self) -> [u32; 3] {
        self.launch.geometry.thread_of(self.block, self.wave.index, self.lane)
    }

    pub fn is_active(&self) -> bool {
        self.wave.exec >> self.lane & 1 != 0
    }

    /// Whether it has taken part in all the calls that lead to the activation at this depth.
    pub fn has_frame_at(&self, depth: usize) -> bool {
        (0..depth).filter_map(|outer| self.call_from(outer)).all(|call| call.exec >> self.lane & 1 != 0)
    }

    /// The call that the activation at this depth has made. The kernel's has depth 0.
    pub(crate) fn call_from(&self, depth: usize) -> Option<&CallRecord> {
        self.wave.calls.get(depth).filter(|call| self.wave.callers.get(depth) == Some(&call.returns_to))
    }

    /// As the activation at `depth` has it. Of a caller's registers, only those of the stack are known.
    pub(crate) fn register(&self, register: Register, depth: usize) -> Result<u32> {
        let is_innermost = depth >= self.wave.callers.len();
        let known = match register {
            _ if is_innermost && self.clobbered.contains(&register) => None,
            Register::Vgpr(index) if is_innermost => {
                self.wave.vgprs.get(usize::from(index) * self.wave.lanes + self.lane).copied()
            }
            _ if is_innermost => Some(self.wave.read(register, self.lane)),
            Register::Sgpr(index @ CallRecord::STACK_POINTER..) => self
                .call_from(depth)
                .and_then(|call| call.stack.get(usize::from(index - CallRecord::STACK_POINTER)))
                .copied(),
            _ => None,
        };
        known.ok_or(Error::OPTIMISED_OUT)
    }

    /// The flat address that its own code would form for an offset in its scratch.
    pub(crate) fn stack_address(&self, offset: u64) -> u64 {
        let lane = if self.launch.kernel.code.architecture == Architecture::Gfx1250 { self.lane as u64 } else { 0 };
        flat_address(Segment::Scratch, offset) | lane << (32 + PRIVATE_LANE_SHIFT)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let (segment, offset) = segment_of(address);
        let (offset, wave) = (offset as usize, self.wave);
        match segment {
            Segment::Global => return self.memory.read(address, bytes),
            Segment::Lds => {
                bytes.copy_from_slice(wave.lds.get(offset..offset + bytes.len()).ok_or(Error::Memory(address))?)
            }
            Segment::Scratch => {
                for (offset, byte) in (offset..).zip(bytes) {
                    let (dword, within) = scratch_index(offset, self.lane, wave.lanes);
                    *byte = wave.scratch.get(dword).ok_or(Error::Memory(address))?.to_le_bytes()[within];
                }
            }
        }
        Ok(())
    }
}

/// The dword of a wave's scratch that has a lane's byte, and the byte's place in it.
pub fn scratch_index(offset: usize, lane: usize, lanes: usize) -> (usize, usize) {
    (offset / 4 * lanes + lane, offset % 4)
}

/// With the address within the segment.
pub fn segment_of(flat: u64) -> (Segment, u64) {
    match (flat >> 32) as u32 {
        SHARED_APERTURE => (Segment::Lds, u64::from(flat as u32)),
        high if high & !PRIVATE_LANE_BITS == PRIVATE_APERTURE => (Segment::Scratch, u64::from(flat as u32)),
        _ => (Segment::Global, flat),
    }
}

pub fn flat_address(segment: Segment, address: u64) -> u64 {
    match segment {
        Segment::Global => address,
        Segment::Lds => u64::from(SHARED_APERTURE) << 32 | u64::from(address as u32),
        Segment::Scratch => u64::from(PRIVATE_APERTURE) << 32 | u64::from(address as u32),
    }
}
