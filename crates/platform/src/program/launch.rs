//! A kernel with a grid and arguments, ready for a queue.

use std::sync::Arc;

use device::{ClientPacket, Placement};
use smallvec::SmallVec;

use super::Function;
use crate::memory::{Allocation, Kind};
use crate::{Gpu, Result};

/// Arguments of no more bytes than this need no allocation of their own.
const INLINE_ARGUMENT_BYTES: usize = 128;

pub type KernelArguments = SmallVec<[u8; INLINE_ARGUMENT_BYTES]>;

/// It travels in a box, since it changes hands a dozen times on its way to a back end.
#[derive(Clone)]
pub struct KernelLaunch {
    pub function: Arc<Function>,
    /// What the program called the function.
    pub key: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The blocks of a cluster.
    pub cluster: [u32; 3],
    pub dynamic_lds: u32,
    /// The segment up to the hidden arguments, which the core fills in unless the launch has a `packet`.
    pub arguments: KernelArguments,
    pub grid_sync: Option<GridSync>,
    /// The packet that the launch was read from, if the client wrote one.
    pub packet: Option<Box<ClientPacket>>,
}

/// What makes a launch cooperative.
#[derive(Clone)]
pub enum GridSync {
    Alone,
    Among(Arc<Grids>, u32),
}

/// The grids of a launch on several GPUs.
pub struct Grids {
    pub(super) counter: Allocation,
    /// In work-items.
    pub(super) sizes: Vec<u64>,
}

impl Grids {
    pub fn new(gpu: &'static Gpu, sizes: Vec<u64>) -> Result<Self> {
        let counter = Allocation::new(gpu, 8, Placement::Pinned, Kind::Pinned)?;
        gpu.platform.device.write(counter.address, &[0; 8]);
        Ok(Self { counter, sizes })
    }
}

impl KernelLaunch {
    /// One work-item and no arguments.
    pub fn single(function: Arc<Function>) -> Self {
        Self {
            key: 0,
            function,
            grid: [1; 3],
            block: [1; 3],
            cluster: [1; 3],
            dynamic_lds: 0,
            arguments: SmallVec::new(),
            grid_sync: None,
            packet: None,
        }
    }

    /// Partial ones included.
    pub fn blocks(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid[axis].div_ceil(self.block[axis]))
    }

    pub fn workgroups(&self) -> u64 {
        self.blocks().iter().fold(1, |count, &along| count.saturating_mul(along.into()))
    }

    pub fn work_items(&self) -> u64 {
        self.grid.iter().fold(1, |count, &along| count.saturating_mul(along.into()))
    }

    pub fn resident_workgroups(&self) -> u32 {
        self.function.resident_workgroups(self.block.iter().product(), self.dynamic_lds)
    }
}
