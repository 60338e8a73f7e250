//! What texture units do. The runtime encodes descriptors with it, and instructions decode them and fetch texels.
//!
//! Nothing here touches memory: callers read and write the addresses that it works out.

mod batch;
mod buffer;
mod format;
mod image;
mod sampler;

pub use batch::{BATCH, Batch, Footprints};
pub use buffer::{BufferView, buffer_format};
pub use format::{Format, Number, Texel};
pub use image::{Image, Shape};
pub use sampler::{AddressMode, Filter, Lod, Sampler};
