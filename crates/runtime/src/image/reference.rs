//! Texture references: device variables that point at a texture object.

use std::mem::offset_of;

use abi::{hipChannelFormatDesc, hipTextureDesc, textureReference};
use rustc_hash::FxHashMap;

use super::Resource;
use crate::memory::PITCH_ALIGNMENT;
use crate::{Handle, Result, Runtime, require};

/// What a reference has no field for.
#[derive(Default)]
pub struct ReferenceNotes {
    /// By GPU.
    objects: FxHashMap<usize, Handle>,
    pub border_color: [f32; 4],
    /// From the start of the texture to the address that was bound.
    pub alignment_offset: u64,
}

/// What a module's reference starts as: one channel of floats, read normalised and clamped.
pub(crate) fn initial_reference() -> textureReference {
    textureReference {
        readMode: abi::hipReadModeNormalizedFloat,
        addressMode: [abi::hipAddressModeClamp; 3],
        numChannels: 1,
        format: abi::HIP_AD_FORMAT_FLOAT,
        ..Default::default()
    }
}

/// The program owns a reference and may change it itself, so binding takes the settings as they are then.
fn settings_of(reference: &textureReference, border_color: [f32; 4]) -> hipTextureDesc {
    hipTextureDesc {
        addressMode: reference.addressMode,
        filterMode: reference.filterMode,
        readMode: reference.readMode,
        sRGB: reference.sRGB,
        borderColor: border_color,
        normalizedCoords: reference.normalized,
        maxAnisotropy: reference.maxAnisotropy,
        mipmapFilterMode: reference.mipmapFilterMode,
        mipmapLevelBias: reference.mipmapLevelBias,
        minMipmapLevelClamp: reference.minMipmapLevelClamp,
        maxMipmapLevelClamp: reference.maxMipmapLevelClamp,
    }
}

impl Runtime {
    /// `key` is the address of `reference` in the program.
    pub fn bind_reference(&self, key: u64, reference: &mut textureReference, resource: Resource) -> Result {
        let variable = self.texture_variable(key)?;
        let object = self.create_texture(
            resource,
            settings_of(reference, self.reference_notes(key, |notes| notes.border_color)),
            None,
        )?;
        self.unbind_reference(key, reference)?;
        self.reference_notes(key, |notes| notes.objects.insert(self.current_gpu().index, object));
        reference.textureObject = object;
        self.device().write(variable + offset_of!(textureReference, textureObject) as u64, &object.to_le_bytes());
        Ok(())
    }

    /// Starts the texture at the aligned address before `address`, and gives the bytes between the two.
    /// It ends with the allocation at the latest.
    pub fn linear_resource(&self, address: u64, format: hipChannelFormatDesc, bytes: u64) -> Result<(Resource, u64)> {
        require(bytes != 0, "the size is 0")?;
        let bytes = bytes.min(self.known(address)?.extent_around(address).end - address);
        let offset = address % PITCH_ALIGNMENT;
        Ok((Resource::Linear { address: address - offset, format, bytes: bytes + offset }, offset))
    }

    pub fn unbind_reference(&self, key: u64, reference: &mut textureReference) -> Result {
        let gpu = self.current_gpu().index;
        let object = self.reference_notes(key, |notes| notes.objects.remove(&gpu));
        reference.textureObject = 0;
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
