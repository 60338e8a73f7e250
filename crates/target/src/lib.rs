//! The AMD GPUs that rosehip can stand in for, and which code each of them runs.

mod architecture;
mod gpu;
mod target;
mod target_id;

pub use architecture::{Architecture, Generation, WaveSize};
pub use gpu::{GPUS, Gpu, Multiprocessor};
pub use target::{Target, UnknownTarget};
pub use target_id::{Feature, TargetId};

/// The high words of flat addresses that lead to LDS and to scratch. No host pointer has them.
pub const SHARED_APERTURE: u32 = 0x1000_0000;
pub const PRIVATE_APERTURE: u32 = 0x2000_0000;
/// Each at its offset in HSA's queue, where gcc's kernels read them.
pub const QUEUE_APERTURES: [(u64, u32); 2] = [(0x40, SHARED_APERTURE), (0x44, PRIVATE_APERTURE)];
/// AMD's hardware allocates LDS in such pieces, and accesses within the last piece work.
pub const LDS_GRANULE: u32 = 512;
