//! Images and samplers. A handle is the address of a descriptor, which clients copy and kernels read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use device::{Strided, Transfer};
use platform::Handle;
use platform::handles::Handles;
use texel::{AddressMode, Filter, Format, Image, Number, Order, Sampler, Shape};

use crate::boundary::Answer;
use crate::constants::*;
use crate::shared::Cell;
use crate::status::require;
use crate::{Error, Hsa, Result, Status};

pub const ALIGNMENT: u64 = 256;
const MAX_EXTENT: u32 = Image::MAX_HEIGHT;
const MAX_BUFFER_TEXELS: u32 = i32::MAX as u32;
/// In a descriptor, the device library reads the channels' type and order from these two dwords.
const CHANNEL_DWORDS: std::ops::Range<usize> = 8..10;

#[derive(Default)]
pub struct Images {
    pub images: Handles<Arc<(Cell, Image)>>,
    pub samplers: Handles<Arc<Cell>>,
}

/// `hsa_ext_image_format_t`: a channel type and a channel order.
pub type ChannelFormat = [u32; 2];

/// `hsa_ext_image_descriptor_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    geometry: u32,
    width: u64,
    height: u64,
    depth: u64,
    layers: u64,
    format: ChannelFormat,
}

/// `hsa_ext_image_region_t`: an offset and an extent, in texels.
pub type Region = [[u32; 3]; 2];

/// The row's and the slice's, in bytes. 0 is the smallest that is possible.
pub type Pitches = [u64; 2];

pub fn limit(has_images: bool, attribute: u32) -> Result<Answer> {
    let of = |limit: u32| if has_images { limit } else { 0 };
    Ok(match attribute {
        HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS | HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS => {
            Answer::of(of(MAX_EXTENT))
        }
        HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS => Answer::of(of(MAX_BUFFER_TEXELS)),
        HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS..=HSA_EXT_AGENT_INFO_IMAGE_2DADEPTH_MAX_ELEMENTS => {
            Answer::of([of(MAX_EXTENT); 2])
        }
        HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS => Answer::of([MAX_EXTENT, MAX_EXTENT, Image::MAX_SLICES].map(of)),
        HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS => Answer::of(of(Image::MAX_SLICES)),
        HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES => Answer::of(of(128)),
        HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES => Answer::of(of(64)),
        HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS => Answer::of(of(16)),
        HSA_EXT_AGENT_INFO_IMAGE_LINEAR_ROW_PITCH_ALIGNMENT => Answer::of(u64::from(of(ALIGNMENT as u32))),
        _ => return Err(Error::unknown_attribute(attribute)),
    })
}

/// `None` if images cannot have it.
pub fn texel_format([kind, order]: ChannelFormat) -> Option<(Format, Order)> {
    let (bits, number) = match kind {
        HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8 => (8, Number::Snorm),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16 => (16, Number::Snorm),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8 => (8, Number::Unorm),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16 => (16, Number::Unorm),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8 => (8, Number::Sint),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16 => (16, Number::Sint),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32 => (32, Number::Sint),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 => (8, Number::Uint),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16 => (16, Number::Uint),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 => (32, Number::Uint),
        HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT => (16, Number::Float),
        HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT => (32, Number::Float),
        _ => return None,
    };
    let is_bytes = kind == HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8;
    let (channels, number, order) = match order {
        HSA_EXT_IMAGE_CHANNEL_ORDER_R | HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH => (1, number, Order::Plain),
        HSA_EXT_IMAGE_CHANNEL_ORDER_A => (1, number, Order::Alpha),
        HSA_EXT_IMAGE_CHANNEL_ORDER_LUMINANCE => (1, number, Order::Luminance),
        HSA_EXT_IMAGE_CHANNEL_ORDER_INTENSITY => (1, number, Order::Intensity),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RG => (2, number, Order::Plain),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RA => (2, number, Order::RedAlpha),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA => (4, number, Order::Plain),
        HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA => (4, number, Order::Bgra),
        HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB => (4, number, Order::Argb),
        HSA_EXT_IMAGE_CHANNEL_ORDER_ABGR => (4, number, Order::Abgr),
        HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA if is_bytes => (4, Number::Srgb, Order::Plain),
        HSA_EXT_IMAGE_CHANNEL_ORDER_SBGRA if is_bytes => (4, Number::Srgb, Order::Bgra),
        _ => return None,
    };
    Some((Format::uniform(bits, channels, number), order))
}

pub fn shape(geometry: u32) -> Result<Shape> {
    Ok(match geometry {
        HSA_EXT_IMAGE_GEOMETRY_1D | HSA_EXT_IMAGE_GEOMETRY_1DB => Shape::Line,
        HSA_EXT_IMAGE_GEOMETRY_2D | HSA_EXT_IMAGE_GEOMETRY_2DDEPTH => Shape::Plane,
        HSA_EXT_IMAGE_GEOMETRY_3D => Shape::Volume,
        HSA_EXT_IMAGE_GEOMETRY_1DA => Shape::Lines,
        HSA_EXT_IMAGE_GEOMETRY_2DA | HSA_EXT_IMAGE_GEOMETRY_2DADEPTH => Shape::Planes,
        _ => return Err(Error::invalid("the geometry is unknown")),
    })
}

impl Description {
    /// Every layout is linear, so images whose texels have one size can be views of each other.
    pub fn layout(&self, address: u64, [row_pitch, slice_pitch]: Pitches) -> Result<Image> {
        let (shape, [kind, order]) = (shape(self.geometry)?, self.format);
        let refusal = format!("images cannot have channels of type {kind} in order {order}");
        let (format, order) =
            texel_format(self.format).ok_or_else(|| Status::ImageFormatUnsupported.because(refusal).announced())?;
        let slices = if shape == Shape::Volume {
            self.depth
        } else if shape.is_layered() {
            self.layers
        } else {
            1
        };
        let size = [self.width, if shape.axes() > 1 { self.height } else { 1 }, slices];
        let widest = if self.geometry == HSA_EXT_IMAGE_GEOMETRY_1DB { MAX_BUFFER_TEXELS } else { MAX_EXTENT };
        let fits = size
            .iter()
            .zip([widest, MAX_EXTENT, Image::MAX_SLICES])
            .all(|(size, most)| (1..=most.into()).contains(size));
        Status::ImageSizeUnsupported.unless(fits, "the image is empty or too large")?;

        let row_bytes = size[0] * format.bytes() as u64;
        let given = if shape == Shape::Lines { row_pitch.max(slice_pitch) } else { row_pitch };
        let row_pitch = if given == 0 || shape == Shape::Line { row_bytes } else { given };
        let is_even = shape == Shape::Line || (row_bytes..=i32::MAX as u64).contains(&row_pitch);
        let has_no_gaps = slices == 1 || slice_pitch == 0 || row_pitch.checked_mul(size[1]) == Some(slice_pitch);
        Status::ImagePitchUnsupported.unless(is_even && has_no_gaps, "a row's pitch is wrong, or slices have gaps")?;
        let (size, row_pitch) = (size.map(|along| along as u32), row_pitch.min(i32::MAX as u64) as u32);
        Ok(Image { address, format, order, shape, size, row_pitch, levels: 1, hidden_slices: [0; 2] })
    }
}

pub fn bytes(image: &Image) -> u64 {
    let row_bytes = u64::from(image.size[0]) * image.format.bytes() as u64;
    row_bytes.max(image.slice_pitch() * u64::from(image.size[2]))
}

/// Where a region's first texel lies, and the region's extent in bytes, rows and slices.
pub fn locate(image: &Image, [offset, extent]: Region) -> Result<(Strided, [u64; 3])> {
    // The layers of lines are counted along the second axis.
    let [width, height, slices] = image.size;
    let size = if image.shape == Shape::Lines { [width, slices, 1] } else { [width, height, slices] };
    let extent = [extent[0], extent[1].max(1), extent[2].max(1)];
    let is_inside = (0..3).all(|axis| offset[axis].checked_add(extent[axis]).is_some_and(|end| end <= size[axis]));
    require(is_inside, "the region leaves the image")?;
    let in_bytes = |[x, y, z]: [u32; 3]| [u64::from(x) * image.format.bytes() as u64, y.into(), z.into()];
    let whole = Strided { address: image.address, row_pitch: image.row_pitch.into(), slice_pitch: image.slice_pitch() };
    Ok((Strided { address: whole.at(in_bytes(offset)).unwrap_or(0), ..whole }, in_bytes(extent)))
}

/// Linear memory beside a region of that extent.
pub fn beside(image: &Image, address: u64, [row_pitch, slice_pitch]: Pitches, [width, height, _]: [u64; 3]) -> Strided {
    let row_pitch = width.max(if image.shape == Shape::Lines { row_pitch.max(slice_pitch) } else { row_pitch });
    Strided { address, row_pitch, slice_pitch: slice_pitch.max(row_pitch.saturating_mul(height)) }
}

impl Images {
    pub fn get(&self, handle: Handle) -> Result<Image> {
        self.images
            .get(handle)
            .map(|found| found.1)
            .ok_or_else(|| Error::invalid(format!("{handle:#x} is not an image")))
    }

    pub fn clear(&self) {
        self.images.remove_where(|_| true);
        self.samplers.remove_where(|_| true);
    }
}

impl Hsa {
    pub fn require_images(&self, agent: Handle) -> Result {
        Status::InvalidAgent.unless(self.gpu(agent)?.model().supports_images(), "this GPU has no texture units")
    }

    fn descriptor(&'static self, dwords: &[u32]) -> Result<Cell> {
        let cell = Cell::new(self)?;
        dwords
            .iter()
            .zip((0..).step_by(4))
            .for_each(|(&dword, offset)| cell.memory.dword(offset).store(dword, Relaxed));
        Ok(cell)
    }

    pub fn create_image(&'static self, description: &Description, address: u64, pitches: Pitches) -> Result<Handle> {
        require(address != 0 && address < 1 << 48, "the image's data is null, or is no address")?;
        let image = description.layout(address, pitches)?;
        let dwords = match description.geometry {
            HSA_EXT_IMAGE_GEOMETRY_1DB => image.encode_as_buffer(self.target().gpu.architecture.generation()),
            _ => Some(image.encode()),
        };
        let mut dwords =
            dwords.ok_or_else(|| Status::ImageFormatUnsupported.because("a buffer cannot have that format"))?;
        dwords[CHANNEL_DWORDS].copy_from_slice(&description.format);
        let cell = self.descriptor(&dwords)?;
        Ok(self.images.images.insert(cell.memory.address(), Arc::new((cell, image))))
    }

    /// `pattern` has four channels of 32 bits, as a kernel would store them.
    pub fn clear_image(&self, image: &Image, pattern: [u32; 4], region: Region) -> Result {
        let (target, extent) = locate(image, region)?;
        let row = image.texel_bytes(pattern).repeat(extent[0] as usize / image.format.bytes());
        for address in target.rows(extent) {
            let extent = [extent[0], 1, 1];
            let [source, target] = [row.as_ptr() as u64, address].map(|address| Strided::packed(address, extent));
            self.copy(Transfer { source, target, extent })?;
        }
        Ok(())
    }

    /// Takes the fields of `hsa_ext_sampler_descriptor_v2_t`.
    pub fn create_sampler(&'static self, [coordinates, filter, modes @ ..]: [u32; 5]) -> Result<Handle> {
        let mode = |mode| match mode {
            HSA_EXT_SAMPLER_ADDRESSING_MODE_UNDEFINED | HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE => {
                Ok(AddressMode::Clamp)
            }
            HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER => Ok(AddressMode::Border),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT => Ok(AddressMode::Wrap),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => Ok(AddressMode::Mirror),
            _ => Err(Error::invalid("the addressing mode is unknown")),
        };
        let is_known =
            coordinates <= HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED && filter <= HSA_EXT_SAMPLER_FILTER_MODE_LINEAR;
        require(is_known, "the kind of coordinates or the filter is unknown")?;
        let sampler = Sampler {
            address_modes: [mode(modes[0])?, mode(modes[1])?, mode(modes[2])?],
            normalized: coordinates == HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED,
            filter: if filter == HSA_EXT_SAMPLER_FILTER_MODE_LINEAR { Filter::Linear } else { Filter::Point },
            level_filter: Filter::Point,
            lod_bias: 0.0,
            lod_range: [0.0, f32::MAX],
        };
        let cell = self.descriptor(&sampler.encode())?;
        Ok(self.images.samplers.insert(cell.memory.address(), Arc::new(cell)))
    }
}
