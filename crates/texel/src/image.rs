//! Image descriptors. The sizes that compiled code reads are where the hardware has them; the rest is our own encoding.

use target::Generation;

use crate::buffer::format_code;
use crate::{BufferView, Format, Number, buffer_format};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    Plane,
    Volume,
    /// Six slices for each layer.
    Cube,
    Lines,
    Planes,
}

/// Linear memory: rows, then slices, then ever smaller levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub address: u64,
    pub format: Format,
    pub shape: Shape,
    /// Texels, rows and slices, each at least 1. A slice is a layer or a face unless the image is a volume.
    pub size: [u32; 3],
    /// In bytes. Later levels have no gaps.
    pub row_pitch: u32,
    pub levels: u32,
    /// Slices of each level that lie before and after those in view.
    pub hidden_slices: [u32; 2],
}

impl Shape {
    const ALL: [Self; 6] = [Self::Line, Self::Plane, Self::Volume, Self::Cube, Self::Lines, Self::Planes];

    /// How many coordinates are filtered.
    pub const fn axes(self) -> usize {
        match self {
            Self::Line | Self::Lines => 1,
            Self::Plane | Self::Planes | Self::Cube => 2,
            Self::Volume => 3,
        }
    }

    /// Whether a further coordinate picks a slice.
    pub const fn is_layered(self) -> bool {
        matches!(self, Self::Lines | Self::Planes | Self::Cube)
    }
}

impl Image {
    pub const MAX_HEIGHT: u32 = 1 << 14;
    pub const MAX_SLICES: u32 = 1 << 13;

    /// The image part of a texture or surface object. Instructions get its first eight dwords.
    pub fn encode(&self) -> [u32; 12] {
        let [width, height, slices] = self.size;
        let format = format_code(Generation::Gfx9, self.format).unwrap_or(0);
        let [channel_type, channel_order] = self.format.channel_type_and_order();
        [
            self.address as u32,
            (self.address >> 32) as u32 | format << 16 | (self.shape as u32) << 24,
            (height - 1) << 14,
            width,
            slices - 1,
            self.row_pitch,
            self.levels,
            self.hidden_slices[0] | self.hidden_slices[1] << 16,
            channel_type,
            channel_order,
            width,
            0,
        ]
    }

    /// For linear memory, which buffer instructions read: the first four dwords describe a buffer, if one can have the
    /// format. Image instructions find what those replace in the last of their eight, marked by a count of 0 levels.
    pub fn encode_as_buffer(&self, generation: Generation) -> Option<[u32; 12]> {
        let mut dwords = self.encode();
        [dwords[6], dwords[7]] = [0, dwords[1]];
        dwords[..4].copy_from_slice(&BufferView::descriptor(generation, self.address, self.size[0], self.format)?);
        Some(dwords)
    }

    /// Gives `None` for a null descriptor, or for bits that [`Self::encode`] cannot have written.
    pub fn decode(dwords: [u32; 8]) -> Option<Self> {
        let dwords = match dwords {
            [address, _, count, _, _, pitch, 0, replaced] => [address, replaced, 0, count, 0, pitch, 1, 0],
            other => other,
        };
        let image = Self {
            address: u64::from(dwords[0]) | u64::from(dwords[1] & 0xffff) << 32,
            format: buffer_format(Generation::Gfx9, dwords[1] >> 16 & 0x7f)?,
            shape: *Shape::ALL.get(dwords[1] as usize >> 24)?,
            size: [dwords[3], (dwords[2] >> 14) % Self::MAX_HEIGHT + 1, dwords[4] % Self::MAX_SLICES + 1],
            row_pitch: dwords[5],
            levels: dwords[6],
            hidden_slices: [dwords[7] & 0xffff, dwords[7] >> 16],
        };
        (image.size[0] > 0 && (1..=32).contains(&image.levels)).then_some(image)
    }

    /// The image from `level` down.
    pub fn level(&self, level: u32) -> Self {
        (0..level).fold(*self, |above, _| {
            let axes = above.shape.axes();
            let size = std::array::from_fn(|axis| (above.size[axis] >> u32::from(axis < axes)).max(1));
            let row_pitch = size[0].wrapping_mul(above.format.bytes() as u32);
            let address = above.address.wrapping_add(above.level_bytes());
            Self { address, size, row_pitch, levels: above.levels.saturating_sub(1), ..above }
        })
    }

    pub fn slice_pitch(&self) -> u64 {
        u64::from(self.row_pitch) * u64::from(self.size[1])
    }

    /// Of all its levels.
    pub fn bytes(&self) -> u64 {
        self.level(self.levels).address - self.address
    }

    pub(crate) fn level_bytes(&self) -> u64 {
        self.slice_pitch() * u64::from(self.size[2] + self.hidden_slices[0] + self.hidden_slices[1])
    }

    /// Where a texel of the first level lies, if the image has it.
    pub fn texel_address(&self, position: [u32; 3]) -> Option<u64> {
        let [x, y, slice] = position.map(u64::from);
        (0..3).all(|axis| position[axis] < self.size[axis]).then(|| {
            let slice = self.slice_pitch() * (slice + u64::from(self.hidden_slices[0]));
            self.address.wrapping_add(slice + y * u64::from(self.row_pitch) + x * self.format.bytes() as u64)
        })
    }
}

impl Format {
    /// As HSA numbers them. Surface functions work out a texel's size from these.
    fn channel_type_and_order(self) -> [u32; 2] {
        let log_bytes = u32::from(self.bits[0] / 8).max(1).ilog2();
        let first_of_kind = match self.number {
            Number::Snorm => 0,
            Number::Unorm | Number::Srgb => 2,
            Number::Sint | Number::Sscaled => 8,
            Number::Uint | Number::Uscaled => 11,
            Number::Float => 13,
        };
        [first_of_kind + log_bytes, [0, 1, 3, 6, 8][self.channels()]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_follow_each_other_and_layers_do_not_shrink() {
        let format = Format::uniform(16, 2, Number::Float);
        let (address, size) = (0x7f12_3456_7000, [5, 4, 3]);
        let image =
            Image { address, format, shape: Shape::Planes, size, row_pitch: 20, levels: 3, hidden_slices: [0; 2] };
        assert_eq!(Image::decode(*image.encode().first_chunk().unwrap()), Some(image));
        assert_eq!((image.level(1).size, image.level(2).size), ([2, 2, 3], [1, 1, 3]));
        assert_eq!(image.bytes(), 4 * 3 * (20 + 4 + 1));
        assert_eq!(image.level(1).texel_address([1, 1, 2]), Some(address + 4 * (60 + 8 + 2 + 1)));
        assert_eq!(image.level(1).texel_address([2, 0, 0]), None);
        assert_eq!(Image::decode([0; 8]), None);
    }
}
