//! Where an image's levels and texels lie.

use alu::{Alu, Bool, U32, U64};

use crate::{DecodedFormat, DecodedOrder, Image, Shape, TexelPlace, TextureUnit};

/// An [`Image`] as a kernel finds it in a descriptor.
#[derive(Clone, Copy)]
pub struct DecodedImage<A> {
    pub address: U64<A>,
    pub format: DecodedFormat<A>,
    pub order: DecodedOrder<A>,
    pub(crate) shape: U32<A>,
    pub size: [U32<A>; 3],
    pub(crate) row_pitch: U32<A>,
    pub levels: U32<A>,
    pub(crate) hidden_slices: [U32<A>; 2],
}

impl<A: Alu> DecodedImage<A> {
    pub(crate) const MAX_LEVELS: u32 = Image::MAX_HEIGHT.ilog2() + 1;

    #[inline(always)]
    pub fn is(&self, shape: Shape) -> Bool<A> {
        self.shape.eq(shape as u32)
    }

    /// Whether more than `count` coordinates are filtered.
    #[inline(always)]
    pub fn has_more_axes_than(&self, count: usize) -> Bool<A> {
        let shapes = Shape::ALL.iter().fold(0, |set, &shape| set | u32::from(shape.axes() > count) << shape as u32);
        if count == 0 { true.into() } else { U32::from(shapes).bit(self.shape) }
    }

    /// The image from `level` down. The level may differ between lanes.
    #[inline]
    pub fn level(&self, unit: &mut impl TextureUnit<Alu = A>, level: U32<A>) -> Self {
        let [low, high, width, height, slices, row_pitch] = unit.either(self.levels.gt(1), |_, has_levels| {
            let steps = (0..if has_levels { Self::MAX_LEVELS - 1 } else { 0 }).map(|step| level.gt(step));
            let image = steps.take_while(|wanted| wanted.may_hold()).fold(*self, Self::next_level_if);
            let [width, height, slices] = image.size;
            [image.address.low(), image.address.high(), width, height, slices, image.row_pitch]
        });
        Self { address: low.with_high(high), size: [width, height, slices], row_pitch, ..*self }
    }

    #[inline(always)]
    pub(crate) fn next_level_if(self, wanted: Bool<A>) -> Self {
        let size: [U32<A>; 3] = std::array::from_fn(|axis| {
            (self.size[axis] >> (wanted & self.has_more_axes_than(axis)).select::<u32>(1, 0)).max(1)
        });
        Self {
            address: self.address + wanted.select::<u32>(self.rows(), 0).extend() * self.row_pitch.extend(),
            size,
            row_pitch: wanted.select(size[0] * self.format.bytes(), self.row_pitch),
            ..self
        }
    }

    /// How many rows the first level has in all its slices, hidden or not.
    #[inline(always)]
    pub(crate) fn rows(&self) -> U32<A> {
        self.size[1] * (self.size[2] + self.hidden_slices[0] + self.hidden_slices[1])
    }

    #[inline(always)]
    fn row(&self, y: U32<A>, slice: U32<A>) -> U32<A> {
        (slice + self.hidden_slices[0]) * self.size[1] + y
    }

    /// Gives the low 32 bits of a texel's distance from the image's address. A CPU's vectors multiply those much faster.
    #[inline(always)]
    pub(crate) fn short_offset(&self, [x, y, slice]: [U32<A>; 3]) -> U32<A> {
        self.row(y, slice) * self.row_pitch + x * self.format.bytes()
    }

    /// Finds a texel of the first level.
    #[inline(always)]
    pub fn place(&self, [x, y, slice]: [U32<A>; 3]) -> TexelPlace<A> {
        let row = self.row(y, slice);
        TexelPlace {
            address: self.address + row.extend() * self.row_pitch.extend() + x.extend() * self.format.bytes().extend(),
            exists: x.lt(self.size[0]) & y.lt(self.size[1]) & slice.lt(self.size[2]),
        }
    }
}
