//! Naming the waves and threads of a launch, while it runs and afterwards.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use device::Launch;
use report::Thread;
use smallvec::SmallVec;

use crate::code::KernelCode;

/// A workgroup has at most this many waves.
pub const WAVES: u32 = 32;

/// What is kept of a launch, to name its threads by.
pub struct Outline {
    pub kernel: Arc<KernelCode>,
    /// In work-items.
    grid: [u32; 3],
    block: [u32; 3],
    blocks: [u32; 3],
    /// The first eight bytes of each parameter, if the code has line information.
    values: SmallVec<[u64; 4]>,
    /// Whether its threads have drawn numbers from an atomic counter, as those do that append to a list.
    pub has_counted: AtomicBool,
}

/// One thread of a launch at one instruction.
pub struct ThreadPosition {
    pub outline: Arc<Outline>,
    pub place: WavePosition,
    pub lane: usize,
}

/// The eight bytes at `offset` of a launch's arguments.
pub fn word_at(launch: &Launch<'_>, offset: usize) -> u64 {
    launch.arguments.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

/// Where a wave was.
#[derive(Clone, Debug, Default)]
pub struct WavePosition {
    /// Counts through the launch, with [`WAVES`] for each workgroup.
    pub wave: u32,
    pub offset: u32,
    /// As offsets.
    pub callers: Vec<u64>,
}

impl Outline {
    pub fn new(kernel: Arc<KernelCode>, launch: &Launch<'_>) -> Self {
        let parameters = kernel.parameters.iter().filter(|_| kernel.module.code.has_lines);
        let (values, blocks) = (parameters.map(|&offset| word_at(launch, offset)).collect(), launch.workgroups());
        Self { kernel, grid: launch.grid, block: launch.block, blocks, values, has_counted: false.into() }
    }

    /// `out[32]`, if one of the kernel's parameters points into the allocation. The address may lie outside that.
    pub fn element_at(&self, allocation: &Range<u64>, address: u64) -> Option<String> {
        let parameters = &self.kernel.scope()?.parameters;
        let pointers = parameters.iter().zip(&self.values).filter_map(|(it, &value)| Some((it.as_ref()?, value)));
        let pointers =
            pointers.filter(|(_, value)| parameters.len() == self.values.len() && allocation.contains(value));
        let (pointer, value) = pointers.min_by_key(|&(_, value)| (value > address, value.abs_diff(address)))?;
        let index = (address.wrapping_sub(value) as i64).div_euclid(pointer.element_bytes as i64);
        Some(format!("{}[{index}]", pointer.name))
    }

    /// The number of a workgroup's first wave. Past 2³² waves they repeat, which can hide a race but invents none.
    pub fn first_wave(&self, [x, y, z]: [u32; 3]) -> u32 {
        let [width, height, _] = self.blocks;
        z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x).wrapping_mul(WAVES)
    }

    pub fn site(&self, action: &str, place: &WavePosition, lane: usize) -> report::Site {
        let coordinates = |number: u32, [width, height, _]: [u32; 3]| {
            [number % width, number / width % height, number / width / height]
        };
        let block = coordinates(place.wave / WAVES, self.blocks);
        let size = [0, 1, 2].map(|axis| self.block[axis].min(self.grid[axis] - block[axis] * self.block[axis]));
        let thread = coordinates(place.wave % WAVES * self.kernel.wave_size.lanes() as u32 + lane as u32, size);
        let (kernel, instruction) = (self.kernel.name().to_owned(), self.kernel.disassembly(place.offset));
        let stack = self.kernel.module.code.symbols().stack(place.offset.into(), &place.callers);
        report::Site { thread: Some(Thread { kernel, block, thread, instruction }), ..report::Site::new(action, stack) }
    }
}
