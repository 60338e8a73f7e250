//! Naming the waves and threads of a launch, while it runs and afterwards.

use std::sync::Arc;

use device::Launch;
use report::Thread;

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
        Self { kernel, grid: launch.grid, block: launch.block, blocks: launch.workgroups() }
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
        let stack = self.kernel.module.symbols().stack(place.offset.into(), &place.callers);
        report::Site { thread: Some(Thread { kernel, block, thread, instruction }), ..report::Site::new(action, stack) }
    }
}
