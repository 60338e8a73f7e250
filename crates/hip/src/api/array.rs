//! Arrays and mipmapped arrays.

use abi::{HIP_ARRAY_DESCRIPTOR, HIP_ARRAY3D_DESCRIPTOR, hipArrayMemoryRequirements, hipChannelFormatDesc, hipExtent};
use runtime::image::{ArrayDescription, ArrayFormat};
use runtime::memory::PITCH_ALIGNMENT;
use runtime::{Handle, Result};

use crate::boundary::{Plain, entry_points, runtime_entry_points};
use crate::pointer::{In, Out};

entry_points!(
    fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: u32) -> Result<Plain<hipChannelFormatDesc>> {
        Ok(Plain(hipChannelFormatDesc { x, y, z, w, f: kind }))
    }
);

runtime_entry_points!(
    fn hipMallocArray(
        hip: &Runtime,
        array: Out<Handle>,
        format: In<hipChannelFormatDesc>,
        width: u64,
        height: u64,
        flags: u32,
    ) -> Result {
        array.fill(|| hip.create_array(&description(format, hipExtent { width, height, depth: 0 }, flags)?))
    }

    fn hipMalloc3DArray(
        hip: &Runtime,
        array: Out<Handle>,
        format: In<hipChannelFormatDesc>,
        extent: hipExtent,
        flags: u32,
    ) -> Result {
        array.fill(|| hip.create_array(&description(format, extent, flags)?))
    }

    fn hipArrayCreate(hip: &Runtime, array: Out<Handle>, description: In<HIP_ARRAY_DESCRIPTOR>) -> Result {
        let ([width, height], format) = planar(description.get()?);
        array.fill(|| hip.create_array(&ArrayDescription { size: [width, height, 0], format, flags: 0 }))
    }

    fn hipArray3DCreate(hip: &Runtime, array: Out<Handle>, description: In<HIP_ARRAY3D_DESCRIPTOR>) -> Result {
        array.fill(|| hip.create_array(&solid(description.get()?)))
    }

    fn hipFreeArray(hip: &Runtime, array: Handle) -> Result {
        hip.free_array(array)
    }

    fn hipGetChannelDesc(hip: &Runtime, format: Out<hipChannelFormatDesc>, array: Handle) -> Result {
        format.fill(|| Ok(hip.array(array)?.channels()))
    }

    fn hipArrayGetInfo(
        hip: &Runtime,
        format: Out<hipChannelFormatDesc>,
        extent: Out<hipExtent>,
        flags: Out<u32>,
        array: Handle,
    ) -> Result {
        let array = hip.array(array)?;
        format.offer(array.channels());
        extent.offer(hipExtent::of(array.description.size));
        flags.offer(array.description.flags);
        Ok(())
    }

    fn hipArrayGetDescriptor(hip: &Runtime, description: Out<HIP_ARRAY_DESCRIPTOR>, array: Handle) -> Result {
        let ArrayDescription { size: [width, height, _], format, .. } = hip.array(array)?.description;
        description.set(HIP_ARRAY_DESCRIPTOR {
            Width: width,
            Height: height,
            Format: format.code,
            NumChannels: format.channels,
        })
    }

    fn hipArray3DGetDescriptor(hip: &Runtime, description: Out<HIP_ARRAY3D_DESCRIPTOR>, array: Handle) -> Result {
        let ArrayDescription { size: [Width, Height, Depth], format, flags: Flags } = hip.array(array)?.description;
        let ArrayFormat { code: Format, channels: NumChannels } = format;
        description.set(HIP_ARRAY3D_DESCRIPTOR {
            Width,
            Height,
            Depth,
            Format,
            NumChannels,
            Flags,
            ..Default::default()
        })
    }

    fn hipMallocMipmappedArray(
        hip: &Runtime,
        array: Out<Handle>,
        format: In<hipChannelFormatDesc>,
        extent: hipExtent,
        levels: u32,
        flags: u32,
    ) -> Result {
        array.fill(|| hip.create_mipmapped_array(&description(format, extent, flags)?, levels))
    }

    fn hipMipmappedArrayCreate(
        hip: &Runtime,
        array: Out<Handle>,
        description: In<HIP_ARRAY3D_DESCRIPTOR>,
        levels: u32,
    ) -> Result {
        array.fill(|| hip.create_mipmapped_array(&solid(description.get()?), levels))
    }

    fn hipFreeMipmappedArray(hip: &Runtime, array: Handle) -> Result {
        hip.free_mipmapped_array(array)
    }

    fn hipMipmappedArrayGetMemoryRequirements(
        hip: &Runtime,
        needs: Out<hipArrayMemoryRequirements>,
        array: Handle,
        device: i32,
    ) -> Result {
        hip.gpu(device)?;
        needs.fill(|| {
            Ok(hipArrayMemoryRequirements { alignment: PITCH_ALIGNMENT, size: hip.mipmapped_array(array)?.bytes() })
        })
    }

    fn hipGetMipmappedArrayLevel(hip: &Runtime, array: Out<Handle>, mipmapped: Handle, level: u32) -> Result {
        array.fill(|| hip.mipmap_level(mipmapped, level))
    }
);

fn description(format: In<hipChannelFormatDesc>, size: hipExtent, flags: u32) -> Result<ArrayDescription> {
    Ok(ArrayDescription { size: size.to_array(), format: ArrayFormat::of_channels(format.get()?)?, flags })
}

pub(super) fn planar(given: HIP_ARRAY_DESCRIPTOR) -> ([u64; 2], ArrayFormat) {
    ([given.Width, given.Height], ArrayFormat { code: given.Format, channels: given.NumChannels })
}

fn solid(given: HIP_ARRAY3D_DESCRIPTOR) -> ArrayDescription {
    let format = ArrayFormat { code: given.Format, channels: given.NumChannels };
    ArrayDescription { size: [given.Width, given.Height, given.Depth], format, flags: given.Flags }
}
