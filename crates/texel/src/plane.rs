//! The textures that are simple enough for another maker's texture units.

use alu::{Bits, U32};
use target::Generation;

use crate::image::FORMAT;
use crate::sampler::{ADDRESS_MODES, COUNTS_TEXELS, MAGNIFYING_FILTER};
use crate::{AddressMode, DecodedImage, Filter, Format, Shape};

/// A plane with one level and its channels in the plain order, which is filtered linearly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FilteredPlane {
    pub address: u64,
    pub format: Format,
    pub size: [u32; 2],
    /// In bytes.
    pub row_pitch: u32,
    pub address_modes: [AddressMode; 2],
    pub normalized: bool,
}

impl FilteredPlane {
    /// `object` is an image descriptor, and then a sampler.
    pub fn of(object: &[u32; 16]) -> Option<Self> {
        use AddressMode::*;
        let dwords = object.map(U32::<Bits>::from);
        let (image, sampler) = (DecodedImage::decode(*dwords.first_chunk()?), &dwords[12..]);
        let is_plain = image.is(Shape::Plane) & image.levels.eq(1) & image.order.is_plain() & image.size[0].ne(0);
        let is_whole = image.size[2].eq(1) & image.hidden_slices[0].is_zero();
        (is_plain & is_whole & MAGNIFYING_FILTER.get(sampler).eq(Filter::Linear as u32)).get().then_some(())?;
        let mode = |axis: usize| {
            [Wrap, Mirror, Clamp, Border]
                .into_iter()
                .find(|&mode| ADDRESS_MODES[axis].get(sampler).get() == mode as u32)
        };
        Some(Self {
            address: image.address.get(),
            format: Format::of_code(Generation::Gfx9, FORMAT.get(&dwords).get())?,
            size: [image.size[0].get(), image.size[1].get()],
            row_pitch: image.row_pitch.get(),
            address_modes: [mode(0)?, mode(1)?],
            normalized: COUNTS_TEXELS.get(sampler).is_zero().get(),
        })
    }
}
