//! Texture and surface objects: descriptors in memory that kernels can read.

use std::sync::Arc;

use texel::{AddressMode, Filter, Format, Image, Number, Sampler, Shape};

use super::array::FOR_SURFACES;
use super::{ArrayFormat, ChannelFormat, MAX_EXTENT, MAX_LINEAR_TEXELS};
use crate::memory::{Allocation, PITCH_ALIGNMENT};
use crate::{Error, Handle, Result, Runtime, Status, require};

/// An object has twelve dwords for its image and eight for its sampler.
const IMAGE_DWORDS: usize = 12;
const OBJECT_DWORDS: usize = 20;

#[derive(Clone, Copy, Debug)]
pub enum Resource {
    Array(Handle),
    MipmappedArray(Handle),
    Linear { address: u64, format: ChannelFormat, bytes: u64 },
    Pitched { address: u64, format: ChannelFormat, size: [u64; 2], pitch: u64 },
}

/// `hipTextureDesc`. As on AMD's GPUs, the border is always zero and filtering is never anisotropic.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TextureSettings {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub reads_normalized: u32,
    pub is_srgb: u32,
    pub border_color: [f32; 4],
    pub has_normalized_coordinates: u32,
    pub max_anisotropy: u32,
    pub level_filter: u32,
    pub lod_bias: f32,
    pub lod_range: [f32; 2],
}

/// `hipResourceViewDesc`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct View {
    pub format: u32,
    pub size: [u64; 3],
    /// Each is the first and the last.
    pub levels: [u32; 2],
    pub layers: [u32; 2],
}

pub struct Texture {
    pub resource: Resource,
    pub settings: TextureSettings,
    pub view: View,
    descriptors: Allocation,
}

impl TextureSettings {
    fn sampler(&self) -> Result<Sampler> {
        let normalized = self.has_normalized_coordinates != 0;
        let address_modes = self.address_modes.map(|mode| match mode {
            0 if normalized => AddressMode::Wrap,
            2 if normalized => AddressMode::Mirror,
            3 => AddressMode::Border,
            _ => AddressMode::Clamp,
        });
        require(self.filter <= 1, "the filter is unknown")?;
        let [filter, level_filter] =
            [self.filter, self.level_filter].map(|it| if it == 1 { Filter::Linear } else { Filter::Point });
        Ok(Sampler {
            address_modes,
            normalized,
            filter,
            level_filter,
            lod_bias: self.lod_bias,
            lod_range: self.lod_range,
        })
    }

    /// How the texels of a resource arrive in registers.
    fn reading(&self, stored: Format) -> Format {
        let number = match (stored.number, stored.bits[0]) {
            _ if self.reads_normalized == 0 => stored.number,
            (Number::Uint, 8) if self.is_srgb != 0 => Number::Srgb,
            (Number::Uint, 8 | 16) => Number::Unorm,
            (Number::Sint, 8 | 16) => Number::Snorm,
            _ => stored.number,
        };
        Format { number, ..stored }
    }
}

impl View {
    /// A last level or layer of 0 leaves them all in view.
    fn of(&self, mut image: Image) -> Result<Image> {
        if self.format != 0 {
            let format = ArrayFormat::of_view(self.format)?.texel_format()?;
            require(format.bytes() == image.format.bytes(), "the view's texels are not the size of the array's")?;
            image.format = format;
        }
        if let [first, last @ (1..)] = self.levels
            && image.levels > 1
        {
            require(first <= last && last < image.levels, "the view has levels that the array lacks")?;
            image = Image { levels: last - first + 1, ..image.level(first) };
        }
        if let [first, last @ (1..)] = self.layers
            && image.shape.is_layered()
        {
            let faces = if image.shape == Shape::Cube { 6 } else { 1 };
            require(first <= last && last < image.size[2] / faces, "the view has layers that the array lacks")?;
            image.hidden_slices = [first * faces, image.size[2] - (last + 1) * faces];
            image.size[2] = (last - first + 1) * faces;
        }
        Ok(image)
    }
}

impl Runtime {
    pub fn texture(&self, handle: Handle) -> Result<Arc<Texture>> {
        self.images.textures.get(handle).ok_or_else(|| Error::invalid("there is no such texture or surface"))
    }

    pub fn create_texture(&self, resource: Resource, settings: TextureSettings, view: Option<View>) -> Result<Handle> {
        self.require_images()?;
        let is_array = matches!(resource, Resource::Array(_) | Resource::MipmappedArray(_));
        require(is_array || view.is_none(), "only an array can have a view")?;
        let view = view.unwrap_or_default();
        let mut image = view.of(self.image_of(resource).map_err(|error| error.with_status(Status::InvalidValue))?)?;
        image.format = settings.reading(image.format);
        require(image.levels == 1 || settings.has_normalized_coordinates != 0, "levels need normalised coordinates")?;

        let mut dwords = [0; OBJECT_DWORDS];
        dwords[..IMAGE_DWORDS].copy_from_slice(&image.encode());
        dwords[IMAGE_DWORDS..][..4].copy_from_slice(&settings.sampler()?.encode());
        if matches!(resource, Resource::Linear { .. }) {
            let generation = self.configuration().target.gpu.architecture.generation();
            let buffer = image.encode_as_buffer(generation);
            dwords[..IMAGE_DWORDS]
                .copy_from_slice(&buffer.ok_or_else(|| Error::invalid("linear memory cannot have that format"))?);
        }
        let descriptors = Allocation::internal(self.current_gpu(), size_of_val(&dwords) as u64)?;
        self.device().write(descriptors.address, bytemuck::cast_slice(&dwords));
        descriptors.gpu.note_texture(descriptors.address, dwords.first_chunk().copied());
        Ok(self
            .images
            .textures
            .insert(descriptors.address, Arc::new(Texture { resource, settings, view, descriptors })))
    }

    pub fn create_surface(&self, resource: Resource) -> Result<Handle> {
        let Resource::Array(handle) = resource else { return Err(Error::invalid("a surface needs an array")) };
        let flags = self.array(handle).map_err(|error| error.with_status(Status::InvalidValue))?.description.flags;
        require(flags == 0 || flags & FOR_SURFACES != 0, "the array was not created for surfaces")?;
        self.create_texture(resource, TextureSettings::default(), None)
    }

    /// Takes a surface too, or null.
    pub fn destroy_texture(&self, handle: Handle) -> Result {
        if handle != 0 {
            let texture = self.texture(handle)?;
            self.images.textures.remove(handle);
            texture.descriptors.gpu.drain();
            texture.descriptors.gpu.note_texture(handle, None);
        }
        Ok(())
    }

    fn image_of(&self, resource: Resource) -> Result<Image> {
        let (address, format, shape, [width, height], pitch) = match resource {
            Resource::Array(handle) => return Ok(self.array(handle)?.image),
            Resource::MipmappedArray(handle) => return Ok(self.mipmapped_array(handle)?.image),
            Resource::Linear { address, format, bytes } => {
                let width = bytes / format.texel_bytes()?;
                require(width <= MAX_LINEAR_TEXELS, "the texture is too large")?;
                (address, format, Shape::Line, [width, 1], 0)
            }
            Resource::Pitched { address, format, size: size @ [width, height], pitch } => {
                require(width.max(height) <= MAX_EXTENT && pitch <= i32::MAX as u64, "the texture is too large")?;
                let holds_row = pitch >= width * format.texel_bytes()?;
                require(holds_row && pitch.is_multiple_of(PITCH_ALIGNMENT), "the pitch is too small or not aligned")?;
                (address, format, Shape::Plane, size, pitch)
            }
        };
        require(width > 0 && height > 0, "the texture is empty")?;
        require(address.is_multiple_of(PITCH_ALIGNMENT), "the memory is not aligned for a texture")?;
        self.known_range(address, (height - 1) * pitch + width * format.texel_bytes()?)?;
        let (format, size) = (format.to_array_format()?.texel_format()?, [width as u32, height as u32, 1]);
        Ok(Image { address, format, shape, size, row_pitch: pitch as u32, levels: 1, hidden_slices: [0; 2] })
    }
}
