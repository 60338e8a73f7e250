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

/// On gfx1250, a flat address in scratch also has its lane's number, from this bit of the high word on.
pub const PRIVATE_LANE_SHIFT: u32 = 20;
/// The bits that hold that number.
pub const PRIVATE_LANE_BITS: u32 = 31 << PRIVATE_LANE_SHIFT;

/// A launch with clusters or named barriers keeps their state in so many bytes of global memory for each workgroup,
/// which start as zeros.
pub const BARRIER_BYTES: u64 = 80;
/// Where its dispatch packet has the address of that memory, and after it the grid's width and height in clusters.
pub const PACKET_BARRIERS_OFFSET: usize = 48;
