//! What texture units do. The runtime encodes descriptors with it, and instructions decode them and fetch texels.
//!
//! Nothing here touches memory: callers read and write the addresses that it works out.

mod buffer;
mod format;
mod image;
mod plane;
mod sampler;

pub use buffer::{BufferView, buffer_format};
pub use format::{Format, Number, Texel};
pub use image::{Image, Shape};
pub use plane::{BATCH, Batch, Footprints};
pub use sampler::{AddressMode, Filter, Lod, Sampler};
