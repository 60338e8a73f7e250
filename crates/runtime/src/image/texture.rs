//! Texture and surface objects: descriptors in memory that kernels can read.

use std::sync::Arc;

use abi::{hipChannelFormatDesc, hipResourceViewDesc, hipTextureDesc};
use texel::{AddressMode, Filter, Format, Image, Number, Sampler, Shape};

use super::{ArrayFormat, MAX_EXTENT, MAX_LINEAR_TEXELS, texel_bytes};
use crate::memory::{Allocation, PITCH_ALIGNMENT};
use crate::{Error, Handle, Result, Runtime, Status, require};

/// An object has twelve dwords for its image and eight for its sampler.
const IMAGE_DWORDS: usize = 12;
const OBJECT_DWORDS: usize = 20;

#[derive(Clone, Copy, Debug)]
pub enum Resource {
    Array(Handle),
    MipmappedArray(Handle),
    Linear { address: u64, format: hipChannelFormatDesc, bytes: u64 },
    Pitched { address: u64, format: hipChannelFormatDesc, size: [u64; 2], pitch: u64 },
}

pub struct Texture {
    pub resource: Resource,
    pub settings: hipTextureDesc,
    pub view: hipResourceViewDesc,
    descriptors: Allocation,
}

/// As on AMD's GPUs, the border is always zero and filtering is never anisotropic.
fn sampler(settings: &hipTextureDesc) -> Result<Sampler> {
    let normalized = settings.normalizedCoords != 0;
    let address_modes = settings.addressMode.map(|mode| match mode {
        abi::hipAddressModeWrap if normalized => AddressMode::Wrap,
        abi::hipAddressModeMirror if normalized => AddressMode::Mirror,
        abi::hipAddressModeBorder => AddressMode::Border,
        _ => AddressMode::Clamp,
    });
    require(settings.filterMode <= abi::hipFilterModeLinear, "the filter is unknown")?;
    let [filter, level_filter] = [settings.filterMode, settings.mipmapFilterMode]
        .map(|mode| if mode == abi::hipFilterModeLinear { Filter::Linear } else { Filter::Point });
    let lod_range = [settings.minMipmapLevelClamp, settings.maxMipmapLevelClamp];
    Ok(Sampler { address_modes, normalized, filter, level_filter, lod_bias: settings.mipmapLevelBias, lod_range })
}

/// How the texels of a resource arrive in registers.
fn reading(settings: &hipTextureDesc, stored: Format) -> Format {
    let number = match (stored.number, stored.bits[0]) {
        _ if settings.readMode == abi::hipReadModeElementType => stored.number,
        (Number::Uint, 8) if settings.sRGB != 0 => Number::Srgb,
        (Number::Uint, 8 | 16) => Number::Unorm,
        (Number::Sint, 8 | 16) => Number::Snorm,
        _ => stored.number,
    };
    Format { number, ..stored }
}

/// A last level or layer of 0 leaves them all in view.
fn viewed(view: &hipResourceViewDesc, mut image: Image) -> Result<Image> {
    if view.format != abi::hipResViewFormatNone {
        let format = ArrayFormat::of_view(view.format)?.texel_format()?;
        require(format.bytes() == image.format.bytes(), "the view's texels are not the size of the array's")?;
        image.format = format;
    }
    if let (first, last @ 1..) = (view.firstMipmapLevel, view.lastMipmapLevel)
        && image.levels > 1
    {
        require(first <= last && last < image.levels, "the view has levels that the array lacks")?;
        image = Image { levels: last - first + 1, ..image.level(first) };
    }
    if let (first, last @ 1..) = (view.firstLayer, view.lastLayer)
        && image.shape.is_layered()
    {
        let faces = if image.shape == Shape::Cube { 6 } else { 1 };
        require(first <= last && last < image.size[2] / faces, "the view has layers that the array lacks")?;
        image.hidden_slices = [first * faces, image.size[2] - (last + 1) * faces];
        image.size[2] = (last - first + 1) * faces;
    }
    Ok(image)
}

impl Runtime {
    pub fn texture(&self, handle: Handle) -> Result<Arc<Texture>> {
        self.images.textures.get(handle).ok_or_else(|| Error::invalid("there is no such texture or surface"))
    }

    pub fn create_texture(
        &self,
        resource: Resource,
        settings: hipTextureDesc,
        view: Option<hipResourceViewDesc>,
    ) -> Result<Handle> {
        self.require_images()?;
        let is_array = matches!(resource, Resource::Array(_) | Resource::MipmappedArray(_));
        require(is_array || view.is_none(), "only an array can have a view")?;
        let view = view.unwrap_or_default();
        let mut image =
            viewed(&view, self.image_of(resource).map_err(|error| error.with_status(Status::InvalidValue))?)?;
        image.format = reading(&settings, image.format);
        require(image.levels == 1 || settings.normalizedCoords != 0, "levels need normalised coordinates")?;

        let mut dwords = [0; OBJECT_DWORDS];
        dwords[..IMAGE_DWORDS].copy_from_slice(&image.encode());
        dwords[IMAGE_DWORDS..][..4].copy_from_slice(&sampler(&settings)?.encode());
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
        require(flags == 0 || flags & abi::hipArraySurfaceLoadStore != 0, "the array was not created for surfaces")?;
        self.create_texture(resource, hipTextureDesc::default(), None)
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
                let width = bytes / texel_bytes(format)?;
                require(width <= MAX_LINEAR_TEXELS, "the texture is too large")?;
                (address, format, Shape::Line, [width, 1], 0)
            }
            Resource::Pitched { address, format, size: size @ [width, height], pitch } => {
                require(width.max(height) <= MAX_EXTENT && pitch <= i32::MAX as u64, "the texture is too large")?;
                let holds_row = pitch >= width * texel_bytes(format)?;
                require(holds_row && pitch.is_multiple_of(PITCH_ALIGNMENT), "the pitch is too small or not aligned")?;
                (address, format, Shape::Plane, size, pitch)
            }
        };
        require(width > 0 && height > 0, "the texture is empty")?;
        require(address.is_multiple_of(PITCH_ALIGNMENT), "the memory is not aligned for a texture")?;
        self.known_range(address, (height - 1) * pitch + width * texel_bytes(format)?)?;
        let (format, size) = (ArrayFormat::of_channels(format)?.texel_format()?, [width as u32, height as u32, 1]);
        Ok(Image {
            address,
            format,
            order: texel::Order::Plain,
            shape,
            size,
            row_pitch: pitch as u32,
            levels: 1,
            hidden_slices: [0; 2],
        })
    }
}
