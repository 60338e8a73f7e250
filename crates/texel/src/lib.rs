//! What texture units do. The runtime encodes descriptors with this crate, and instructions decode them and fetch texels.
//!
//! Everything that an instruction does is written for one lane against [`alu::Alu`], so the CPU computes the same code
//! that is recorded for a card. Memory is reached only through a [`TextureUnit`].

mod addressing;
mod batch;
mod buffer;
mod conversion;
mod field;
mod filtering;
mod format;
mod image;
mod order;
mod plane;
mod sampler;
mod unit;

pub use addressing::DecodedImage;
pub use batch::{BATCH, Batch, Footprints};
pub use buffer::BufferView;
pub use conversion::Texel;
pub use filtering::{Lod, SamplePoint, Sampling};
pub use format::{DecodedFormat, Format, Number};
pub use image::{Image, Shape};
pub use order::{DecodedOrder, Order};
pub use plane::FilteredPlane;
pub use sampler::{AddressMode, Filter, Sampler};
pub use unit::{ChannelMask, TexelMemory, TexelPlace, TexelWords, TextureUnit};
