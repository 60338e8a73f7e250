//! [`texel::Image`], decoded while the kernel runs.

use ir::Lifter;
use target::Generation;
use texel::Shape;

use super::format::{Format, Place};
use super::{Bool, U32, U64};

#[derive(Clone, Copy)]
pub struct Image {
    address: U64,
    pub format: Format,
    shape: U32,
    pub size: [U32; 3],
    row_pitch: U32,
    pub levels: U32,
    hidden_slices: [U32; 2],
}

impl Image {
    /// A null descriptor has no texels.
    pub fn decode(dwords: [U32; 8]) -> Self {
        let is_buffer = dwords[6].is_zero();
        let zero = U32::from(0);
        let of_buffer = [dwords[0], dwords[7], zero, dwords[2], zero, dwords[5], 1.into(), zero];
        let dwords: [U32; 8] = std::array::from_fn(|index| is_buffer.select(of_buffer[index], dwords[index]));
        Self {
            address: dwords[0].with_high(dwords[1] & 0xffff),
            format: Format::numbered(Generation::Gfx9, dwords[1].field(16, 7)),
            shape: dwords[1] >> 24,
            size: [
                dwords[3],
                ((dwords[2] >> 14) & (texel::Image::MAX_HEIGHT - 1)) + 1,
                (dwords[4] & (texel::Image::MAX_SLICES - 1)) + 1,
            ],
            row_pitch: dwords[5],
            levels: dwords[6],
            hidden_slices: [dwords[7] & 0xffff, dwords[7] >> 16],
        }
    }

    pub fn is(&self, shape: Shape) -> Bool {
        self.shape.eq(shape as u32)
    }

    /// Whether more than `count` coordinates are filtered.
    pub fn has_more_axes_than(&self, count: usize) -> Bool {
        match count {
            0 => true.into(),
            1 => !(self.is(Shape::Line) | self.is(Shape::Lines)),
            _ => self.is(Shape::Volume),
        }
    }

    /// The image from `level` down, which may differ between lanes.
    pub fn level(&self, m: &mut Lifter, level: U32) -> Self {
        let [low, high, width, height, slices, row_pitch] = m.either(self.levels.gt(1), |_, has_levels| {
            let steps = if has_levels { texel::Image::MAX_HEIGHT.ilog2() + 2 } else { 0 };
            let image = (0..steps).fold(*self, |above, step| above.next_level_if(level.gt(step)));
            let [width, height, slices] = image.size;
            [image.address.low(), image.address.high(), width, height, slices, image.row_pitch]
        });
        Self { address: low.with_high(high), size: [width, height, slices], row_pitch, ..*self }
    }

    fn next_level_if(self, wanted: Bool) -> Self {
        let slices = wanted.select::<u32>(self.size[2] + self.hidden_slices[0] + self.hidden_slices[1], 0);
        let size: [U32; 3] = std::array::from_fn(|axis| {
            (self.size[axis] >> (wanted & self.has_more_axes_than(axis)).select::<u32>(1, 0)).max(1)
        });
        Self {
            address: self.address + (self.size[1] * slices).extend() * self.row_pitch.extend(),
            size,
            row_pitch: wanted.select(size[0] * self.format.bytes(), self.row_pitch),
            ..self
        }
    }

    /// Of a texel of the first level.
    pub fn place(&self, position @ [x, y, slice]: [U32; 3]) -> Place {
        let row = (slice + self.hidden_slices[0]) * self.size[1] + y;
        Place {
            address: self.address + row.extend() * self.row_pitch.extend() + x.extend() * self.format.bytes().extend(),
            exists: (0..3).fold(true.into(), |exists: Bool, axis| exists & position[axis].lt(self.size[axis])),
        }
    }
}
