//! Texture references: device variables that point at a texture object.

use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::{ChannelFormat, Resource, TextureSettings};
use crate::memory::PITCH_ALIGNMENT;
use crate::{Handle, Result, Runtime, require};

/// `textureReference`, which the program owns and may change itself. Binding takes the settings as they are then.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TextureReference {
    pub has_normalized_coordinates: u32,
    pub reads_normalized: u32,
    pub filter: u32,
    pub address_modes: [u32; 3],
    pub channels: ChannelFormat,
    pub is_srgb: u32,
    pub max_anisotropy: u32,
    pub level_filter: u32,
    pub lod_bias: f32,
    pub lod_range: [f32; 2],
    pub object: Handle,
    pub channel_count: u32,
    pub format: u32,
}

/// What a reference has no field for.
#[derive(Default)]
pub struct ReferenceNotes {
    /// By GPU.
    objects: FxHashMap<usize, Handle>,
    pub border_color: [f32; 4],
    /// From the start of the texture to the address that was bound.
    pub alignment_offset: u64,
}

impl TextureReference {
    /// What a module's reference starts as: one channel of floats, read normalised and clamped.
    pub(crate) fn initial_words() -> [u32; 22] {
        const CLAMP: u32 = 1;
        const FLOAT: u32 = 0x20;
        let mut words = [0; _];
        words[offset_of!(Self, reads_normalized) / 4] = 1;
        words[offset_of!(Self, address_modes) / 4..][..3].fill(CLAMP);
        words[offset_of!(Self, channel_count) / 4..].copy_from_slice(&[1, FLOAT]);
        words
    }

    fn settings(&self, border_color: [f32; 4]) -> TextureSettings {
        TextureSettings {
            address_modes: self.address_modes,
            filter: self.filter,
            reads_normalized: self.reads_normalized,
            is_srgb: self.is_srgb,
            border_color,
            has_normalized_coordinates: self.has_normalized_coordinates,
            max_anisotropy: self.max_anisotropy,
            level_filter: self.level_filter,
            lod_bias: self.lod_bias,
            lod_range: self.lod_range,
        }
    }
}

impl Runtime {
    /// `key` is the address of `reference` in the program.
    pub fn bind_reference(&self, key: u64, reference: &mut TextureReference, resource: Resource) -> Result {
        let variable = self.texture_variable(key)?;
        let object = self.create_texture(
            resource,
            reference.settings(self.reference_notes(key, |notes| notes.border_color)),
            None,
        )?;
        self.unbind_reference(key, reference)?;
        self.reference_notes(key, |notes| notes.objects.insert(self.current_gpu().index, object));
        reference.object = object;
        self.device().write(variable + offset_of!(TextureReference, object) as u64, &object.to_le_bytes());
        Ok(())
    }

    /// Starts the texture at the aligned address before `address`, and gives the bytes between the two.
    /// It ends with the allocation at the latest.
    pub fn linear_resource(&self, address: u64, format: ChannelFormat, bytes: u64) -> Result<(Resource, u64)> {
        require(bytes != 0, "the size is 0")?;
        let bytes = bytes.min(self.known(address)?.extent_around(address).end - address);
        let offset = address % PITCH_ALIGNMENT;
        Ok((Resource::Linear { address: address - offset, format, bytes: bytes + offset }, offset))
    }

    pub fn unbind_reference(&self, key: u64, reference: &mut TextureReference) -> Result {
        let gpu = self.current_gpu().index;
        let object = self.reference_notes(key, |notes| notes.objects.remove(&gpu));
        reference.object = 0;
        self.destroy_texture(object.unwrap_or(0))
    }

    pub fn reference_notes<T>(&self, key: u64, use_notes: impl FnOnce(&mut ReferenceNotes) -> T) -> T {
        use_notes(self.images.references.lock().entry(key).or_default())
    }

    pub(crate) fn forget_reference(&self, key: u64) -> Result {
        let notes = self.images.references.lock().remove(&key).unwrap_or_default();
        notes.objects.into_values().try_for_each(|object| self.destroy_texture(object))
    }
}
