//! Texture references.

use abi::{HIP_ARRAY_DESCRIPTOR, hipChannelFormatDesc, textureReference};
use runtime::image::{ArrayFormat, Resource};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use super::OrStatus;
use super::array::planar;
use super::texture::{from_flags, to_flags};
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out, Text};

type Reference = Out<textureReference>;

runtime_entry_points!(
    fn hipModuleGetTexRef(hip: &Runtime, reference: Out<u64>, module: Handle, name: Text) -> Result {
        let name = name.name()?;
        reference.fill(|| hip.module_texture(&*hip.module(module)?, &name))
    }

    fn hipGetTextureReference(hip: &Runtime, reference: Out<u64>, symbol: u64) -> Result {
        reference.fill(|| hip.registered_variable(symbol).map(|_| symbol))
    }

    fn hipBindTexture(
        hip: &Runtime,
        offset: Out<u64>,
        reference: Reference,
        address: u64,
        format: In<hipChannelFormatDesc>,
        size: u64,
    ) -> Result {
        bind_linear(hip, offset, reference, address, format.get()?, size)
    }

    fn hipBindTexture2D(
        hip: &Runtime,
        offset: Out<u64>,
        reference: Reference,
        address: u64,
        format: In<hipChannelFormatDesc>,
        width: u64,
        height: u64,
        pitch: u64,
    ) -> Result {
        offset.offer(0);
        bind(hip, reference, || Ok(Resource::Pitched { address, format: format.get()?, size: [width, height], pitch }))
    }

    fn hipBindTextureToArray(
        hip: &Runtime,
        reference: Reference,
        array: Handle,
        format: In<hipChannelFormatDesc>,
    ) -> Result {
        require(!reference.is_null() && array != 0 && !format.is_null(), "a pointer is null")?;
        bind(hip, reference, || Ok(Resource::Array(array)))
    }

    fn hipBindTextureToMipmappedArray(
        hip: &Runtime,
        reference: Reference,
        array: Handle,
        format: In<hipChannelFormatDesc>,
    ) -> Result {
        bind(hip, reference, || format.get().map(|_| Resource::MipmappedArray(array)))
    }

    fn hipUnbindTexture(hip: &Runtime, reference: Reference) -> Result {
        reference.update(|fields| hip.unbind_reference(reference.input().address(), fields))
    }

    fn hipGetTextureAlignmentOffset(hip: &Runtime, offset: Out<u64>, reference: Reference) -> Result {
        reference.input().get()?;
        offset.set(hip.reference_notes(reference.input().address(), |notes| notes.alignment_offset))
    }

    fn hipTexRefSetAddress(hip: &Runtime, offset: Out<u64>, reference: Reference, address: u64, size: u64) -> Result {
        let textureReference { format: code, numChannels: channels, .. } = reference.input().get()?;
        bind_linear(
            hip,
            offset,
            reference,
            address,
            ArrayFormat { code, channels: channels as u32 }.to_channels()?,
            size,
        )
    }

    fn hipTexRefSetAddress2D(
        hip: &Runtime,
        reference: Reference,
        description: In<HIP_ARRAY_DESCRIPTOR>,
        address: u64,
        pitch: u64,
    ) -> Result {
        let ((size, format), _) = (planar(description.get()?), reference.input().get()?);
        bind(hip, reference, || Ok(Resource::Pitched { address, format: format.to_channels()?, size, pitch }))
    }

    fn hipTexRefSetArray(hip: &Runtime, reference: Reference, array: Handle, flags: u32) -> Result {
        let format = hip.array(array).or_status(Status::InvalidValue)?.description.format;
        check_overriding(flags).and_then(|()| set_format(reference, format))?;
        bind(hip, reference, || Ok(Resource::Array(array)))
    }

    fn hipTexRefSetMipmappedArray(hip: &Runtime, reference: Reference, array: Handle, flags: u32) -> Result {
        check_overriding(flags).and(reference.input().get())?;
        bind(hip, reference, || Ok(Resource::MipmappedArray(array)))
    }

    fn hipTexRefGetAddress(hip: &Runtime, result: Out<u64>, reference: Reference) -> Result {
        match bound(hip, reference)? {
            Resource::Linear { address, .. } | Resource::Pitched { address, .. } => result.set(address),
            _ => Err(Error::invalid("the reference is bound to an array")),
        }
    }

    fn hipTexRefGetArray(hip: &Runtime, result: Out<Handle>, reference: Reference) -> Result {
        let Resource::Array(array) = bound(hip, reference)? else {
            return Err(Error::invalid("it is not bound to an array"));
        };
        result.set(array)
    }

    fn hipTexRefGetMipMappedArray(hip: &Runtime, result: Out<Handle>, reference: Reference) -> Result {
        let Resource::MipmappedArray(array) = bound(hip, reference)? else {
            return Err(Error::invalid("it is not bound to a mipmapped array"));
        };
        result.set(array)
    }

    fn hipTexRefSetFormat(_hip: &Runtime, reference: Reference, code: u32, channels: u32) -> Result {
        set_format(reference, ArrayFormat { code, channels })
    }

    fn hipTexRefGetFormat(
        _hip: &Runtime,
        code: Out<u32>,
        channels: Out<u32>,
        reference: In<textureReference>,
    ) -> Result {
        code.set(reference.get()?.format).and(channels.set(reference.get()?.numChannels as u32))
    }

    fn hipTexRefSetAddressMode(_hip: &Runtime, reference: Reference, axis: u32, mode: u32) -> Result {
        require(axis < 3, "there is no such axis")?;
        change(reference, |it| it.addressMode[axis as usize] = mode)
    }

    fn hipTexRefGetAddressMode(_hip: &Runtime, mode: Out<u32>, reference: In<textureReference>, axis: u32) -> Result {
        require(axis < 3, "there is no such axis")?;
        mode.set(reference.get()?.addressMode[axis as usize])
    }

    fn hipTexRefSetFlags(_hip: &Runtime, reference: Reference, flags: u32) -> Result {
        change(reference, |it| (it.readMode, it.normalized, it.sRGB) = from_flags(flags))
    }

    fn hipTexRefGetFlags(_hip: &Runtime, flags: Out<u32>, reference: In<textureReference>) -> Result {
        flags.set(reference.get().map(|it| to_flags(it.readMode, it.normalized, it.sRGB))?)
    }

    fn hipTexRefSetFilterMode(_hip: &Runtime, reference: Reference, filter: u32) -> Result {
        change(reference, |it| it.filterMode = filter)
    }

    fn hipTexRefGetFilterMode(_hip: &Runtime, filter: Out<u32>, reference: In<textureReference>) -> Result {
        filter.set(reference.get()?.filterMode)
    }

    fn hipTexRefSetMipmapFilterMode(_hip: &Runtime, reference: Reference, filter: u32) -> Result {
        change(reference, |it| it.mipmapFilterMode = filter)
    }

    fn hipTexRefGetMipmapFilterMode(_hip: &Runtime, filter: Out<u32>, reference: In<textureReference>) -> Result {
        filter.set(reference.get()?.mipmapFilterMode)
    }

    fn hipTexRefSetMipmapLevelBias(_hip: &Runtime, reference: Reference, bias: f32) -> Result {
        change(reference, |it| it.mipmapLevelBias = bias)
    }

    fn hipTexRefGetMipmapLevelBias(_hip: &Runtime, bias: Out<f32>, reference: In<textureReference>) -> Result {
        bias.set(reference.get()?.mipmapLevelBias)
    }

    fn hipTexRefSetMipmapLevelClamp(_hip: &Runtime, reference: Reference, least: f32, most: f32) -> Result {
        change(reference, |it| (it.minMipmapLevelClamp, it.maxMipmapLevelClamp) = (least, most))
    }

    fn hipTexRefGetMipmapLevelClamp(
        _hip: &Runtime,
        least: Out<f32>,
        most: Out<f32>,
        reference: In<textureReference>,
    ) -> Result {
        let reference = reference.get()?;
        least.set(reference.minMipmapLevelClamp).and(most.set(reference.maxMipmapLevelClamp))
    }

    fn hipTexRefSetMaxAnisotropy(_hip: &Runtime, reference: Reference, ratio: u32) -> Result {
        change(reference, |it| it.maxAnisotropy = ratio)
    }

    fn hipTexRefGetMaxAnisotropy(_hip: &Runtime, ratio: Out<u32>, reference: In<textureReference>) -> Result {
        ratio.set(reference.get()?.maxAnisotropy)
    }

    fn hipTexRefSetBorderColor(hip: &Runtime, reference: In<textureReference>, color: In<[f32; 4]>) -> Result {
        let color = reference.get().and(color.get())?;
        hip.reference_notes(reference.address(), |notes| notes.border_color = color);
        Ok(())
    }

    fn hipTexRefGetBorderColor(hip: &Runtime, color: Out<[f32; 4]>, reference: In<textureReference>) -> Result {
        reference.get()?;
        color.set(hip.reference_notes(reference.address(), |notes| notes.border_color))
    }
);

fn change(reference: Reference, change: impl FnOnce(&mut textureReference)) -> Result {
    reference.update(|fields| {
        change(fields);
        Ok(())
    })
}

fn set_format(reference: Reference, ArrayFormat { code, channels }: ArrayFormat) -> Result {
    change(reference, |it| (it.format, it.numChannels) = (code, channels as i32))
}

fn check_overriding(flags: u32) -> Result {
    require(flags == abi::HIP_TRSA_OVERRIDE_FORMAT, "the flags are not HIP_TRSA_OVERRIDE_FORMAT")
}

fn bind(hip: &Runtime, reference: Reference, resource: impl FnOnce() -> Result<Resource>) -> Result {
    Status::InvalidSymbol.unless(!reference.is_null(), "the reference is null")?;
    reference.update(|fields| hip.bind_reference(reference.input().address(), fields, resource()?))
}

fn bind_linear(
    hip: &Runtime,
    offset: Out<u64>,
    reference: Reference,
    address: u64,
    format: hipChannelFormatDesc,
    size: u64,
) -> Result {
    let (resource, skipped) = hip.linear_resource(address, format, size)?;
    require(skipped == 0 || !offset.is_null(), "the memory is not aligned, and no offset was asked for")?;
    bind(hip, reference, || Ok(resource))?;
    hip.reference_notes(reference.input().address(), |notes| notes.alignment_offset = skipped);
    offset.offer(skipped);
    Ok(())
}

fn bound(hip: &Runtime, reference: Reference) -> Result<Resource> {
    Ok(hip.texture(reference.input().get()?.textureObject)?.resource)
}
