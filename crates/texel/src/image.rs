//! Image descriptors. The sizes that compiled code reads are where the hardware has them; the rest is our own encoding.

use alu::{Alu, Bits, Bool, U32};
use target::Generation;

use crate::field::{self, ADDRESS, Field};
use crate::{DecodedFormat, DecodedImage, DecodedOrder, Format, Number, Order, TexelPlace, buffer};

/// The format has gfx9's code in every generation.
pub(crate) const FORMAT: Field = Field::new(1, 16, 7);
const SHAPE: Field = Field::new(1, 24, 5);
const ORDER: Field = Field::new(1, 29, 3);
const LAST_ROW: Field = Field::new(2, 14, 14);
const WIDTH: Field = Field::new(3, 0, 32);
const LAST_SLICE: Field = Field::new(4, 0, 13);
const ROW_PITCH: Field = Field::new(5, 0, 32);
const LEVELS: Field = Field::new(6, 0, 32);
const HIDDEN_SLICES: [Field; 2] = [Field::new(7, 0, 16), Field::new(7, 16, 16)];
/// Only the device library reads these three.
const CHANNEL_TYPE: Field = Field::new(8, 0, 32);
const CHANNEL_ORDER: Field = Field::new(9, 0, 32);
const LIBRARY_WIDTH: Field = Field::new(10, 0, 32);
/// In linear memory's descriptor, this dword holds the one with the format and the shape.
const DISPLACED: usize = 7;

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
    pub order: Order,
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
    /// These are in the order of an instruction's `dim` field too.
    pub const ALL: [Self; 6] = [Self::Line, Self::Plane, Self::Volume, Self::Cube, Self::Lines, Self::Planes];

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
    pub const MAX_HEIGHT: u32 = LAST_ROW.largest() + 1;
    pub const MAX_SLICES: u32 = LAST_SLICE.largest() + 1;

    /// The image part of a texture or surface object. Instructions get its first eight dwords.
    pub fn encode(&self) -> [u32; 12] {
        let [width, height, slices] = self.size;
        let [channel_type, channel_order] = self.format.channel_type_and_order();
        field::encode(field::address(self.address).into_iter().chain([
            (FORMAT, self.format.code(Generation::Gfx9).unwrap_or(0)),
            (SHAPE, self.shape as u32),
            (ORDER, self.order as u32),
            (LAST_ROW, height - 1),
            (WIDTH, width),
            (LAST_SLICE, slices - 1),
            (ROW_PITCH, self.row_pitch),
            (LEVELS, self.levels),
            (HIDDEN_SLICES[0], self.hidden_slices[0]),
            (HIDDEN_SLICES[1], self.hidden_slices[1]),
            (CHANNEL_TYPE, channel_type),
            (CHANNEL_ORDER, channel_order),
            (LIBRARY_WIDTH, width),
        ]))
    }

    /// For linear memory, which buffer instructions read: the first four dwords describe a buffer, if one can have the
    /// format. Image instructions find what those replace in the last of their eight, marked by a count of 0 levels.
    pub fn encode_as_buffer(&self, generation: Generation) -> Option<[u32; 12]> {
        let mut dwords = (self.order == Order::Plain).then(|| self.encode())?;
        [dwords[LEVELS.dword], dwords[DISPLACED]] = [0, dwords[FORMAT.dword]];
        dwords[..4].copy_from_slice(&buffer::descriptor(generation, self.address, self.size[0], self.format)?);
        Some(dwords)
    }

    /// Gives a mask of the bits of a texture object that say what kind of texture it is. Those are all but its address
    /// and its sizes, and they include the sampler.
    pub fn kind_bits<const N: usize>(object: &[u32; N]) -> [u32; N] {
        let dwords = object.map(U32::<Bits>::from);
        let mut varying = vec![ADDRESS[0], ADDRESS[1], ROW_PITCH, LIBRARY_WIDTH];
        if is_buffer(&dwords).get() {
            varying.extend([buffer::RECORDS, LAST_SLICE, HIDDEN_SLICES[0]]);
        } else {
            varying.extend([LAST_ROW, WIDTH]);
            if SHAPE.get(&dwords).get() > Shape::Plane as u32 {
                varying.extend([LAST_SLICE, HIDDEN_SLICES[0]]);
            }
        }
        field::encode(varying.into_iter().map(|field| (field, u32::MAX))).map(|bits: u32| !bits)
    }

    /// The image from `level` down.
    pub fn level(&self, level: u32) -> Self {
        let found = (0..level).fold(DecodedImage::<Bits>::from(*self), |above, _| above.next_level_if(true.into()));
        let (address, size, row_pitch) = (found.address.get(), found.size.map(U32::get), found.row_pitch.get());
        Self { address, size, row_pitch, levels: self.levels.saturating_sub(level), ..*self }
    }

    /// What a kernel's store of these four registers leaves in memory.
    pub fn texel_bytes(&self, registers: [u32; 4]) -> Vec<u8> {
        let mut bytes = vec![0; self.format.bytes()];
        let place = TexelPlace { address: 0.into(), exists: true.into() };
        let texel = DecodedOrder::from(self.order).to_channels(registers.map(U32::from));
        DecodedFormat::<Bits>::from(self.format).store(&mut bytes, place, texel);
        bytes
    }

    pub fn slice_pitch(&self) -> u64 {
        u64::from(self.row_pitch) * u64::from(self.size[1])
    }

    /// Of all its levels.
    pub fn bytes(&self) -> u64 {
        self.level(self.levels).address - self.address
    }
}

#[inline(always)]
fn is_buffer<A: Alu>(dwords: &[U32<A>]) -> Bool<A> {
    LEVELS.get(dwords).is_zero()
}

impl<A: Alu> From<Image> for DecodedImage<A> {
    fn from(image: Image) -> Self {
        Self {
            address: image.address.into(),
            format: image.format.into(),
            order: image.order.into(),
            shape: (image.shape as u32).into(),
            size: image.size.map(U32::from),
            row_pitch: image.row_pitch.into(),
            levels: image.levels.into(),
            hidden_slices: image.hidden_slices.map(U32::from),
        }
    }
}

impl<A: Alu> DecodedImage<A> {
    /// A null descriptor, or one that [`Image::encode`] cannot have written, gives an image whose width is 0.
    #[inline]
    pub fn decode(given: [U32<A>; 8]) -> Self {
        let mut of_buffer = [U32::from(0); 8];
        for kept in [ADDRESS[0], ROW_PITCH] {
            of_buffer[kept.dword] = given[kept.dword];
        }
        of_buffer[FORMAT.dword] = given[DISPLACED];
        of_buffer[WIDTH.dword] = buffer::RECORDS.get(&given);
        of_buffer[LEVELS.dword] = 1.into();
        let dwords: &[_; 8] = &std::array::from_fn(|index| is_buffer(&given).select(of_buffer[index], given[index]));

        let format = DecodedFormat::of_code(Generation::Gfx9, FORMAT.get(dwords));
        let (shape, levels) = (SHAPE.get(dwords), LEVELS.get(dwords));
        let is_valid = format.channels.ne(0) & shape.lt(Shape::ALL.len() as u32) & levels.le(Self::MAX_LEVELS);
        Self {
            address: ADDRESS[0].get(dwords).with_high(ADDRESS[1].get(dwords)),
            format,
            order: DecodedOrder(ORDER.get(dwords)),
            shape,
            size: [is_valid.select(WIDTH.get(dwords), 0), LAST_ROW.get(dwords) + 1, LAST_SLICE.get(dwords) + 1],
            row_pitch: ROW_PITCH.get(dwords),
            levels,
            hidden_slices: HIDDEN_SLICES.map(|field| field.get(dwords)),
        }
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

    const ADDRESS: u64 = 0x7f12_3456_7000;

    fn layers() -> Image {
        let (format, shape) = (Format::uniform(16, 2, Number::Float), Shape::Planes);
        Image {
            address: ADDRESS,
            format,
            order: Order::Plain,
            shape,
            size: [5, 4, 3],
            row_pitch: 20,
            levels: 3,
            hidden_slices: [0; 2],
        }
    }

    fn decoded(dwords: [u32; 12]) -> DecodedImage<Bits> {
        DecodedImage::decode(dwords.first_chunk().unwrap().map(U32::from))
    }

    fn texel_address(image: DecodedImage<Bits>, position: [u32; 3]) -> Option<u64> {
        let place = image.place(position.map(U32::from));
        place.exists.get().then_some(place.address.get())
    }

    #[test]
    fn levels_follow_each_other_and_layers_do_not_shrink() {
        let image = layers();
        assert_eq!((image.level(1).size, image.level(2).size), ([2, 2, 3], [1, 1, 3]));
        assert_eq!(image.bytes(), 4 * 3 * (20 + 4 + 1));
        let second = decoded(image.encode()).level(&mut Vec::new(), 1.into());
        assert_eq!(texel_address(second, [1, 1, 2]), Some(ADDRESS + 4 * (60 + 8 + 2 + 1)));
        assert_eq!(texel_address(second, [2, 0, 0]), None);
    }

    #[test]
    fn a_descriptor_decodes_to_its_image() {
        let parts = |image: DecodedImage<Bits>| {
            let scalars = [image.format.bytes(), image.shape, image.row_pitch, image.levels];
            (image.address.get(), scalars.map(U32::get), image.size.map(U32::get), image.hidden_slices.map(U32::get))
        };
        let image = Image { hidden_slices: [1, 2], ..layers() };
        assert_eq!(parts(decoded(image.encode())), parts(image.into()));
        let line = Image { shape: Shape::Line, size: [1 << 20, 1, 1], levels: 1, ..layers() };
        assert_eq!(parts(decoded(line.encode_as_buffer(Generation::Gfx11).unwrap())), parts(line.into()));
        assert_eq!(texel_address(decoded([0; 12]), [0; 3]), None);
    }

    #[test]
    fn a_kind_leaves_out_only_the_address_and_the_sizes() {
        let kind = |image: Image| {
            let dwords = image.encode();
            std::array::from_fn::<_, 12, _>(|index| dwords[index] & Image::kind_bits(&dwords)[index])
        };
        assert_eq!(kind(layers()), kind(Image { address: 256, size: [9, 8, 7], row_pitch: 36, ..layers() }));
        assert_ne!(kind(layers()), kind(Image { levels: 1, ..layers() }));
        assert_ne!(kind(layers()), kind(Image { format: Format::uniform(16, 2, Number::Unorm), ..layers() }));
    }
}
