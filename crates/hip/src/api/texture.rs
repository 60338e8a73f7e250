//! Texture and surface objects.

use runtime::image::{ArrayFormat, ChannelFormat, Resource, TextureSettings, View};
use runtime::{Error, Handle, Result};

use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// `hipResourceDesc` with a `ChannelFormat`, and the start of `HIP_RESOURCE_DESC` with an `ArrayFormat`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ResourceDescription<Format> {
    kind: u32,
    array_or_address: u64,
    format: Format,
    /// Bytes of linear memory; or the width, height and pitch of rows.
    sizes: [u64; 3],
}

/// The start of `HIP_TEXTURE_DESC`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DriverSettings {
    address_modes: [u32; 3],
    filter: u32,
    flags: u32,
    max_anisotropy: u32,
    level_filter: u32,
    lod_bias: f32,
    lod_range: [f32; 2],
    border_color: [f32; 4],
}

runtime_entry_points!(
    fn hipCreateTextureObject(
        hip: &Runtime,
        texture: Out<Handle>,
        resource: In<ResourceDescription<ChannelFormat>>,
        settings: In<TextureSettings>,
        view: In<View>,
    ) -> Result {
        texture.fill(|| hip.create_texture(resource.get()?.read(Ok)?, settings.get()?, view.optional()))
    }

    fn hipTexObjectCreate(
        hip: &Runtime,
        texture: Out<Handle>,
        resource: In<ResourceDescription<ArrayFormat>>,
        settings: In<DriverSettings>,
        view: In<View>,
    ) -> Result {
        let resource = resource.get()?.read(ArrayFormat::to_channels)?;
        texture.fill(|| hip.create_texture(resource, settings.get()?.into(), view.optional()))
    }

    fn hipCreateSurfaceObject(
        hip: &Runtime,
        surface: Out<Handle>,
        resource: In<ResourceDescription<ChannelFormat>>,
    ) -> Result {
        surface.fill(|| hip.create_surface(resource.get()?.read(Ok)?))
    }

    fn hipDestroyTextureObject(hip: &Runtime, texture: Handle) -> Result {
        hip.destroy_texture(texture)
    }

    fn hipGetTextureObjectResourceDesc(
        hip: &Runtime,
        resource: Out<ResourceDescription<ChannelFormat>>,
        texture: Handle,
    ) -> Result {
        resource.set(ResourceDescription::of(hip.texture(texture)?.resource, Ok)?)
    }

    fn hipTexObjectGetResourceDesc(
        hip: &Runtime,
        resource: Out<ResourceDescription<ArrayFormat>>,
        texture: Handle,
    ) -> Result {
        resource.set(ResourceDescription::of(hip.texture(texture)?.resource, ChannelFormat::to_array_format)?)
    }

    fn hipGetTextureObjectTextureDesc(hip: &Runtime, settings: Out<TextureSettings>, texture: Handle) -> Result {
        settings.set(hip.texture(texture)?.settings)
    }

    fn hipTexObjectGetTextureDesc(hip: &Runtime, settings: Out<DriverSettings>, texture: Handle) -> Result {
        settings.set(hip.texture(texture)?.settings.into())
    }

    fn hipGetTextureObjectResourceViewDesc(hip: &Runtime, view: Out<View>, texture: Handle) -> Result {
        view.set(hip.texture(texture)?.view)
    }
);

impl<Format: Default> ResourceDescription<Format> {
    fn read(self, channels: fn(Format) -> Result<ChannelFormat>) -> Result<Resource> {
        let Self { kind, array_or_address: address, format, sizes: [first, height, pitch] } = self;
        match kind {
            0 => Ok(Resource::Array(address)),
            1 => Ok(Resource::MipmappedArray(address)),
            2 => Ok(Resource::Linear { address, format: channels(format)?, bytes: first }),
            3 => Ok(Resource::Pitched { address, format: channels(format)?, size: [first, height], pitch }),
            _ => Err(Error::invalid("the type of resource is unknown")),
        }
    }

    fn of(resource: Resource, convert: fn(ChannelFormat) -> Result<Format>) -> Result<Self> {
        let (kind, array_or_address, format, sizes) = match resource {
            Resource::Array(array) => (0, array, Format::default(), [0; 3]),
            Resource::MipmappedArray(array) => (1, array, Format::default(), [0; 3]),
            Resource::Linear { address, format, bytes } => (2, address, convert(format)?, [bytes, 0, 0]),
            Resource::Pitched { address, format, size: [width, height], pitch } => {
                (3, address, convert(format)?, [width, height, pitch])
            }
        };
        Ok(Self { kind, array_or_address, format, sizes })
    }
}

/// The `HIP_TRSF` flags for whether reads are normalised, whether coordinates are, and whether the texels are sRGB.
pub(super) fn to_flags([reads_normalized, has_normalized_coordinates, is_srgb]: [u32; 3]) -> u32 {
    u32::from(reads_normalized == 0) | u32::from(has_normalized_coordinates != 0) << 1 | u32::from(is_srgb != 0) << 4
}

pub(super) fn from_flags(flags: u32) -> [u32; 3] {
    [!flags & 1, flags >> 1 & 1, flags >> 4 & 1]
}

impl From<DriverSettings> for TextureSettings {
    fn from(settings: DriverSettings) -> Self {
        let DriverSettings {
            address_modes,
            filter,
            flags,
            max_anisotropy,
            level_filter,
            lod_bias,
            lod_range,
            border_color,
        } = settings;
        let [reads_normalized, has_normalized_coordinates, is_srgb] = from_flags(flags);
        Self {
            address_modes,
            filter,
            reads_normalized,
            is_srgb,
            border_color,
            has_normalized_coordinates,
            max_anisotropy,
            level_filter,
            lod_bias,
            lod_range,
        }
    }
}

impl From<TextureSettings> for DriverSettings {
    fn from(settings: TextureSettings) -> Self {
        let TextureSettings {
            address_modes,
            filter,
            border_color,
            max_anisotropy,
            level_filter,
            lod_bias,
            lod_range,
            ..
        } = settings;
        let flags = to_flags([settings.reads_normalized, settings.has_normalized_coordinates, settings.is_srgb]);
        Self { address_modes, filter, flags, max_anisotropy, level_filter, lod_bias, lod_range, border_color }
    }
}
