//! The extension for images and samplers.

use device::Transfer;
use platform::Handle;

use crate::boundary::{In, Out, entry_points};
use crate::constants::*;
use crate::image::{self, ChannelFormat, Description, Pitches, Region};
use crate::status::require;
use crate::{Hsa, Result};

fn capability(hsa: &Hsa, agent: Handle, geometry: u32, format: In<ChannelFormat>) -> Result<u32> {
    const ALL: u32 = HSA_EXT_IMAGE_CAPABILITY_READ_ONLY
        | HSA_EXT_IMAGE_CAPABILITY_WRITE_ONLY
        | HSA_EXT_IMAGE_CAPABILITY_READ_WRITE
        | HSA_EXT_IMAGE_CAPABILITY_READ_MODIFY_WRITE
        | HSA_EXT_IMAGE_CAPABILITY_ACCESS_INVARIANT_DATA_LAYOUT;
    image::shape(geometry)?;
    let is_supported = hsa.gpu(agent)?.model().supports_images() && image::texel_format(format.get()?).is_some();
    Ok(if is_supported { ALL } else { HSA_EXT_IMAGE_CAPABILITY_NOT_SUPPORTED })
}

fn check_access(hsa: &Hsa, agent: Handle, access: u32) -> Result {
    hsa.require_images(agent)?;
    require((HSA_ACCESS_PERMISSION_RO..=HSA_ACCESS_PERMISSION_RW).contains(&access), "the access is unknown")
}

fn check_layout(layout: u32) -> Result {
    require(layout == HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, "the layout is not linear")
}

fn size_and_alignment(description: In<Description>, pitches: Pitches) -> Result<[u64; 2]> {
    Ok([image::bytes(&description.get()?.layout(0, pitches)?), image::ALIGNMENT])
}

/// Copies from the region to the memory at `address`.
fn export(
    hsa: &Hsa,
    agent: Handle,
    handle: Handle,
    region: In<Region>,
    address: u64,
    pitches: Pitches,
) -> Result<Transfer> {
    hsa.require_images(agent)?;
    let image = hsa.images.get(handle)?;
    let (source, extent) = image::locate(&image, region.get()?)?;
    Ok(Transfer { source, target: image::beside(&image, address, pitches, extent), extent })
}

entry_points!(
    fn hsa_ext_image_get_capability(
        hsa: &Hsa,
        agent: Handle,
        geometry: u32,
        format: In<ChannelFormat>,
        mask: Out<u32>,
    ) -> Result {
        mask.set(capability(hsa, agent, geometry, format)?)
    }

    fn hsa_ext_image_get_capability_with_layout(
        hsa: &Hsa,
        agent: Handle,
        geometry: u32,
        format: In<ChannelFormat>,
        layout: u32,
        mask: Out<u32>,
    ) -> Result {
        check_layout(layout).and_then(|()| mask.set(capability(hsa, agent, geometry, format)?))
    }

    fn hsa_amd_image_get_info_max_dim(hsa: &Hsa, agent: Handle, attribute: u32, value: Out<u8>) -> Result {
        image::limit(hsa.agent(agent)?.gpu().is_some_and(|gpu| gpu.model().supports_images()), attribute)?.write(value)
    }

    fn hsa_ext_image_data_get_info(
        hsa: &Hsa,
        agent: Handle,
        description: In<Description>,
        access: u32,
        info: Out<[u64; 2]>,
    ) -> Result {
        check_access(hsa, agent, access).and_then(|()| info.set(size_and_alignment(description, [0; 2])?))
    }

    fn hsa_ext_image_data_get_info_with_layout(
        hsa: &Hsa,
        agent: Handle,
        description: In<Description>,
        access: u32,
        layout: u32,
        row_pitch: u64,
        slice_pitch: u64,
        info: Out<[u64; 2]>,
    ) -> Result {
        check_access(hsa, agent, access).and(check_layout(layout))?;
        info.set(size_and_alignment(description, [row_pitch, slice_pitch])?)
    }

    fn hsa_ext_image_create(
        hsa: &Hsa,
        agent: Handle,
        description: In<Description>,
        data: u64,
        access: u32,
        image: Out<Handle>,
    ) -> Result {
        check_access(hsa, agent, access)
            .and_then(|()| image.fill(|| hsa.create_image(&description.get()?, data, [0; 2])))
    }

    fn hsa_ext_image_create_with_layout(
        hsa: &Hsa,
        agent: Handle,
        description: In<Description>,
        data: u64,
        access: u32,
        layout: u32,
        row_pitch: u64,
        slice_pitch: u64,
        image: Out<Handle>,
    ) -> Result {
        check_access(hsa, agent, access).and(check_layout(layout))?;
        image.fill(|| hsa.create_image(&description.get()?, data, [row_pitch, slice_pitch]))
    }

    fn hsa_ext_image_destroy(hsa: &Hsa, agent: Handle, image: Handle) -> Result {
        hsa.require_images(agent)
            .and_then(|()| require(hsa.images.images.remove(image).is_some(), "there is no such image"))
    }

    fn hsa_ext_image_import(
        hsa: &Hsa,
        agent: Handle,
        memory: u64,
        row_pitch: u64,
        slice_pitch: u64,
        image: Handle,
        region: In<Region>,
    ) -> Result {
        let Transfer { source, target, extent } = export(hsa, agent, image, region, memory, [row_pitch, slice_pitch])?;
        hsa.copy(Transfer { source: target, target: source, extent })
    }

    fn hsa_ext_image_export(
        hsa: &Hsa,
        agent: Handle,
        image: Handle,
        memory: u64,
        row_pitch: u64,
        slice_pitch: u64,
        region: In<Region>,
    ) -> Result {
        hsa.copy(export(hsa, agent, image, region, memory, [row_pitch, slice_pitch])?)
    }

    fn hsa_ext_image_copy(
        hsa: &Hsa,
        agent: Handle,
        source: Handle,
        source_offset: In<[u32; 3]>,
        target: Handle,
        target_offset: In<[u32; 3]>,
        extent: In<[u32; 3]>,
    ) -> Result {
        hsa.require_images(agent)?;
        let (from, to) = (hsa.images.get(source)?, hsa.images.get(target)?);
        require(from.format == to.format, "the images differ in their formats")?;
        let (target, _) = image::locate(&to, [target_offset.get()?, extent.get()?])?;
        let (source, extent) = image::locate(&from, [source_offset.get()?, extent.get()?])?;
        hsa.copy(Transfer { source, target, extent })
    }

    fn hsa_ext_image_clear(
        hsa: &Hsa,
        agent: Handle,
        image: Handle,
        pattern: In<[u32; 4]>,
        region: In<Region>,
    ) -> Result {
        hsa.require_images(agent).and_then(|()| hsa.clear_image(&hsa.images.get(image)?, pattern.get()?, region.get()?))
    }

    fn hsa_ext_sampler_create(hsa: &Hsa, agent: Handle, settings: In<[u32; 3]>, sampler: Out<Handle>) -> Result {
        let [coordinates, filter, mode] = hsa.require_images(agent).and(settings.get())?;
        sampler.fill(|| hsa.create_sampler([coordinates, filter, mode, mode, mode]))
    }

    fn hsa_ext_sampler_create_v2(hsa: &Hsa, agent: Handle, settings: In<[u32; 5]>, sampler: Out<Handle>) -> Result {
        hsa.require_images(agent).and_then(|()| sampler.fill(|| hsa.create_sampler(settings.get()?)))
    }

    fn hsa_ext_sampler_destroy(hsa: &Hsa, agent: Handle, sampler: Handle) -> Result {
        hsa.require_images(agent)
            .and_then(|()| require(hsa.images.samplers.remove(sampler).is_some(), "there is no such sampler"))
    }
);
