//! Arrays and mipmapped arrays.

use runtime::image::{ArrayDescription, ArrayFormat, ChannelFormat};
use runtime::{Handle, Result};

use super::Extent;
use crate::boundary::runtime_entry_points;
use crate::boundary::{Plain, entry_points};
use crate::pointer::{In, Out};

/// `HIP_ARRAY_DESCRIPTOR`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PlanarDescription {
    pub(super) size: [u64; 2],
    pub(super) format: ArrayFormat,
}

entry_points!(
    fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: u32) -> Result<Plain<ChannelFormat>> {
        Ok(Plain(ChannelFormat { bits: [x, y, z, w], kind }))
    }
);

runtime_entry_points!(
    fn hipMallocArray(
        hip: &Runtime,
        array: Out<Handle>,
        format: In<ChannelFormat>,
        width: u64,
        height: u64,
        flags: u32,
    ) -> Result {
        array.fill(|| hip.create_array(&description(format, Extent([width, height, 0]), flags)?))
    }

    fn hipMalloc3DArray(
        hip: &Runtime,
        array: Out<Handle>,
        format: In<ChannelFormat>,
        extent: Extent,
        flags: u32,
    ) -> Result {
        array.fill(|| hip.create_array(&description(format, extent, flags)?))
    }

    fn hipArrayCreate(hip: &Runtime, array: Out<Handle>, description: In<PlanarDescription>) -> Result {
        let PlanarDescription { size: [width, height], format } = description.get()?;
        array.fill(|| hip.create_array(&ArrayDescription { size: [width, height, 0], format, flags: 0 }))
    }

    fn hipArray3DCreate(hip: &Runtime, array: Out<Handle>, description: In<ArrayDescription>) -> Result {
        array.fill(|| hip.create_array(&description.get()?))
    }

    fn hipFreeArray(hip: &Runtime, array: Handle) -> Result {
        hip.free_array(array)
    }

    fn hipGetChannelDesc(hip: &Runtime, format: Out<ChannelFormat>, array: Handle) -> Result {
        format.fill(|| Ok(hip.array(array)?.channels()))
    }

    fn hipArrayGetInfo(
        hip: &Runtime,
        format: Out<ChannelFormat>,
        extent: Out<Extent>,
        flags: Out<u32>,
        array: Handle,
    ) -> Result {
        let array = hip.array(array)?;
        format.offer(array.channels());
        extent.offer(Extent(array.description.size));
        flags.offer(array.description.flags);
        Ok(())
    }

    fn hipArrayGetDescriptor(hip: &Runtime, description: Out<PlanarDescription>, array: Handle) -> Result {
        let ArrayDescription { size: [width, height, _], format, .. } = hip.array(array)?.description;
        description.set(PlanarDescription { size: [width, height], format })
    }

    fn hipArray3DGetDescriptor(hip: &Runtime, description: Out<ArrayDescription>, array: Handle) -> Result {
        description.set(hip.array(array)?.description)
    }

    fn hipMallocMipmappedArray(
        hip: &Runtime,
        array: Out<Handle>,
        format: In<ChannelFormat>,
        extent: Extent,
        levels: u32,
        flags: u32,
    ) -> Result {
        array.fill(|| hip.create_mipmapped_array(&description(format, extent, flags)?, levels))
    }

    fn hipMipmappedArrayCreate(
        hip: &Runtime,
        array: Out<Handle>,
        description: In<ArrayDescription>,
        levels: u32,
    ) -> Result {
        array.fill(|| hip.create_mipmapped_array(&description.get()?, levels))
    }

    fn hipFreeMipmappedArray(hip: &Runtime, array: Handle) -> Result {
        hip.free_mipmapped_array(array)
    }

    fn hipGetMipmappedArrayLevel(hip: &Runtime, array: Out<Handle>, mipmapped: Handle, level: u32) -> Result {
        array.fill(|| hip.mipmap_level(mipmapped, level))
    }
);

fn description(format: In<ChannelFormat>, Extent(size): Extent, flags: u32) -> Result<ArrayDescription> {
    Ok(ArrayDescription { size, format: format.get()?.to_array_format()?, flags })
}
