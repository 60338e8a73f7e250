//! Arrays, textures and surfaces.

mod array;
mod format;
mod reference;
mod texture;

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use array::{Array, ArrayDescription, MipmappedArray};
pub use format::{ArrayFormat, texel_bytes};
pub use reference::ReferenceNotes;
pub(crate) use reference::initial_reference;
pub use texture::{Resource, Texture};

use crate::handles::Handles;
use crate::{Gpu, Result, Runtime, Status};

/// The most texels along an axis.
pub const MAX_EXTENT: u64 = texel::Image::MAX_HEIGHT as u64;
/// The most slices of a volume, or layers.
pub const MAX_SLICES: u64 = texel::Image::MAX_SLICES as u64;
/// The most texels of a texture on linear memory.
pub const MAX_LINEAR_TEXELS: u64 = i32::MAX as u64;

#[derive(Default)]
pub(crate) struct Images {
    arrays: Handles<Arc<Array>>,
    mipmapped_arrays: Handles<Arc<MipmappedArray>>,
    /// Surfaces too. A handle is the address of the descriptors.
    textures: Handles<Arc<Texture>>,
    /// By the address of the reference.
    references: Mutex<FxHashMap<u64, ReferenceNotes>>,
}

impl Images {
    pub fn release_all(&self, gpu: &Gpu) {
        self.arrays.remove_where(|array| array.storage.gpu == gpu);
        self.mipmapped_arrays.remove_where(|array| array.gpu() == gpu);
    }
}

impl Runtime {
    pub fn require_images(&self) -> Result {
        Status::NotSupported.unless(self.configuration().target.gpu.supports_images(), "this GPU has no texture units")
    }
}
