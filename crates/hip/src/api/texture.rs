//! Texture and surface objects.

use abi::{HIP_RESOURCE_DESC, HIP_TEXTURE_DESC, hipResourceDesc, hipResourceViewDesc, hipTextureDesc};
use runtime::image::{ArrayFormat, Resource};
use runtime::{Error, Handle, Result};

use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

runtime_entry_points!(
    fn hipCreateTextureObject(
        hip: &Runtime,
        texture: Out<Handle>,
        resource: In<hipResourceDesc>,
        settings: In<hipTextureDesc>,
        view: In<hipResourceViewDesc>,
    ) -> Result {
        texture.fill(|| hip.create_texture(resource_of(resource.get()?)?, settings.get()?, view.optional()))
    }

    fn hipTexObjectCreate(
        hip: &Runtime,
        texture: Out<Handle>,
        resource: In<HIP_RESOURCE_DESC>,
        settings: In<HIP_TEXTURE_DESC>,
        view: In<hipResourceViewDesc>,
    ) -> Result {
        let resource = resource_of_driver(resource.get()?)?;
        texture.fill(|| hip.create_texture(resource, settings_of_driver(settings.get()?), view.optional()))
    }

    fn hipCreateSurfaceObject(hip: &Runtime, surface: Out<Handle>, resource: In<hipResourceDesc>) -> Result {
        surface.fill(|| hip.create_surface(resource_of(resource.get()?)?))
    }

    fn hipDestroyTextureObject(hip: &Runtime, texture: Handle) -> Result {
        hip.destroy_texture(texture)
    }

    fn hipGetTextureObjectResourceDesc(hip: &Runtime, resource: Out<hipResourceDesc>, texture: Handle) -> Result {
        resource.set(description(hip.texture(texture)?.resource))
    }

    fn hipTexObjectGetResourceDesc(hip: &Runtime, resource: Out<HIP_RESOURCE_DESC>, texture: Handle) -> Result {
        resource.set(driver_description(hip.texture(texture)?.resource)?)
    }

    fn hipGetTextureObjectTextureDesc(hip: &Runtime, settings: Out<hipTextureDesc>, texture: Handle) -> Result {
        settings.set(hip.texture(texture)?.settings)
    }

    fn hipTexObjectGetTextureDesc(hip: &Runtime, settings: Out<HIP_TEXTURE_DESC>, texture: Handle) -> Result {
        settings.set(driver_settings(hip.texture(texture)?.settings))
    }

    fn hipGetTextureObjectResourceViewDesc(hip: &Runtime, view: Out<hipResourceViewDesc>, texture: Handle) -> Result {
        view.set(hip.texture(texture)?.view)
    }
);

fn unknown_resource() -> Error {
    Error::invalid("the type of resource is unknown")
}

fn resource_of(hipResourceDesc { resType, res, .. }: hipResourceDesc) -> Result<Resource> {
    let (line, rows) = (res.linear(), res.pitch2D());
    Ok(match resType {
        abi::hipResourceTypeArray => Resource::Array(res.array().array),
        abi::hipResourceTypeMipmappedArray => Resource::MipmappedArray(res.mipmap().mipmap),
        abi::hipResourceTypeLinear => {
            Resource::Linear { address: line.devPtr, format: line.desc, bytes: line.sizeInBytes }
        }
        abi::hipResourceTypePitch2D => {
            let (size, pitch) = ([rows.width, rows.height], rows.pitchInBytes);
            Resource::Pitched { address: rows.devPtr, format: rows.desc, size, pitch }
        }
        _ => return Err(unknown_resource()),
    })
}

fn resource_of_driver(HIP_RESOURCE_DESC { resType, res, .. }: HIP_RESOURCE_DESC) -> Result<Resource> {
    let (line, rows) = (res.linear(), res.pitch2D());
    let format = || ArrayFormat { code: line.format, channels: line.numChannels }.to_channels();
    Ok(match resType {
        abi::HIP_RESOURCE_TYPE_ARRAY => Resource::Array(res.array().hArray),
        abi::HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY => Resource::MipmappedArray(res.mipmap().hMipmappedArray),
        abi::HIP_RESOURCE_TYPE_LINEAR => {
            Resource::Linear { address: line.devPtr, format: format()?, bytes: line.sizeInBytes }
        }
        abi::HIP_RESOURCE_TYPE_PITCH2D => {
            let (size, pitch) = ([rows.width, rows.height], rows.pitchInBytes);
            Resource::Pitched { address: rows.devPtr, format: format()?, size, pitch }
        }
        _ => return Err(unknown_resource()),
    })
}

fn description(resource: Resource) -> hipResourceDesc {
    use abi::hipResourceDesc_res as Union;
    let (resType, res) = match resource {
        Resource::Array(array) => {
            (abi::hipResourceTypeArray, Union::from_array(abi::hipResourceDesc_res_array { array }))
        }
        Resource::MipmappedArray(mipmap) => {
            (abi::hipResourceTypeMipmappedArray, Union::from_mipmap(abi::hipResourceDesc_res_mipmap { mipmap }))
        }
        Resource::Linear { address: devPtr, format: desc, bytes: sizeInBytes } => {
            let line = abi::hipResourceDesc_res_linear { devPtr, desc, sizeInBytes, ..Default::default() };
            (abi::hipResourceTypeLinear, Union::from_linear(line))
        }
        Resource::Pitched { address: devPtr, format: desc, size: [width, height], pitch: pitchInBytes } => {
            let rows =
                abi::hipResourceDesc_res_pitch2D { devPtr, desc, width, height, pitchInBytes, ..Default::default() };
            (abi::hipResourceTypePitch2D, Union::from_pitch2D(rows))
        }
    };
    hipResourceDesc { resType, res, ..Default::default() }
}

fn driver_description(resource: Resource) -> Result<HIP_RESOURCE_DESC> {
    use abi::HIP_RESOURCE_DESC_res as Union;
    let (resType, res) = match resource {
        Resource::Array(hArray) => {
            (abi::HIP_RESOURCE_TYPE_ARRAY, Union::from_array(abi::HIP_RESOURCE_DESC_res_array { hArray }))
        }
        Resource::MipmappedArray(hMipmappedArray) => {
            let mipmap = abi::HIP_RESOURCE_DESC_res_mipmap { hMipmappedArray };
            (abi::HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY, Union::from_mipmap(mipmap))
        }
        Resource::Linear { address: devPtr, format, bytes: sizeInBytes } => {
            let ArrayFormat { code: format, channels: numChannels } = ArrayFormat::of_channels(format)?;
            let line = abi::HIP_RESOURCE_DESC_res_linear { devPtr, format, numChannels, sizeInBytes };
            (abi::HIP_RESOURCE_TYPE_LINEAR, Union::from_linear(line))
        }
        Resource::Pitched { address: devPtr, format, size: [width, height], pitch: pitchInBytes } => {
            let ArrayFormat { code: format, channels: numChannels } = ArrayFormat::of_channels(format)?;
            let rows = abi::HIP_RESOURCE_DESC_res_pitch2D { devPtr, format, numChannels, width, height, pitchInBytes };
            (abi::HIP_RESOURCE_TYPE_PITCH2D, Union::from_pitch2D(rows))
        }
    };
    Ok(HIP_RESOURCE_DESC { resType, res, ..Default::default() })
}

/// The driver-style functions keep three settings in one word of flags.
pub(super) fn to_flags(read_mode: u32, has_normalized_coordinates: i32, is_srgb: i32) -> u32 {
    let flags = [
        (read_mode == abi::hipReadModeElementType, abi::HIP_TRSF_READ_AS_INTEGER),
        (has_normalized_coordinates != 0, abi::HIP_TRSF_NORMALIZED_COORDINATES),
        (is_srgb != 0, abi::HIP_TRSF_SRGB),
    ];
    flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum()
}

pub(super) fn from_flags(flags: u32) -> (u32, i32, i32) {
    let has = |flag| flags & flag != 0;
    let read_mode =
        if has(abi::HIP_TRSF_READ_AS_INTEGER) { abi::hipReadModeElementType } else { abi::hipReadModeNormalizedFloat };
    (read_mode, has(abi::HIP_TRSF_NORMALIZED_COORDINATES).into(), has(abi::HIP_TRSF_SRGB).into())
}

fn settings_of_driver(given: HIP_TEXTURE_DESC) -> hipTextureDesc {
    let (readMode, normalizedCoords, sRGB) = from_flags(given.flags);
    hipTextureDesc {
        addressMode: given.addressMode,
        filterMode: given.filterMode,
        readMode,
        sRGB,
        borderColor: given.borderColor,
        normalizedCoords,
        maxAnisotropy: given.maxAnisotropy,
        mipmapFilterMode: given.mipmapFilterMode,
        mipmapLevelBias: given.mipmapLevelBias,
        minMipmapLevelClamp: given.minMipmapLevelClamp,
        maxMipmapLevelClamp: given.maxMipmapLevelClamp,
    }
}

fn driver_settings(settings: hipTextureDesc) -> HIP_TEXTURE_DESC {
    HIP_TEXTURE_DESC {
        addressMode: settings.addressMode,
        filterMode: settings.filterMode,
        flags: to_flags(settings.readMode, settings.normalizedCoords, settings.sRGB),
        maxAnisotropy: settings.maxAnisotropy,
        mipmapFilterMode: settings.mipmapFilterMode,
        mipmapLevelBias: settings.mipmapLevelBias,
        minMipmapLevelClamp: settings.minMipmapLevelClamp,
        maxMipmapLevelClamp: settings.maxMipmapLevelClamp,
        borderColor: settings.borderColor,
        ..Default::default()
    }
}
