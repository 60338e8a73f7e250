//! Sampling many points at once on the CPU, for the images that most kernels use: those with one level.
//!
//! This file has no arithmetic of its own. It runs each step of [`Sampling::sample`] as a loop over lanes. Everything is
//! inlined, so that the loops take on the caller's vector instructions.

use alu::{Bits, U32};

use crate::conversion::{Converter, remove_gamma};
use crate::filtering::{accumulate, corner_weight, first_texel, fold, repeats, slice};
use crate::{ChannelMask, DecodedFormat, DecodedImage, Number, Sampling};

pub const BATCH: usize = 32;

pub type Batch<T> = [T; BATCH];

/// Where a batch of points lies along one axis: the first texels, the second ones, and the weights of those.
struct Axis {
    positions: [Batch<u32>; 2],
    weights: Batch<f32>,
}

/// The texels that a batch of points blends.
pub struct Footprints<'a> {
    sampling: &'a Sampling<Bits>,
    axes: [Axis; 3],
}

/// Computes a value for each lane. A macro has no closure that the compiler might decline to inline.
macro_rules! each {
    (|$lane:ident| $value:expr) => {{
        let mut values = [Default::default(); BATCH];
        for ($lane, slot) in values.iter_mut().enumerate() {
            *slot = $value;
        }
        values
    }};
}

impl Axis {
    #[inline(always)]
    fn new(sampling: &Sampling<Bits>, axis: usize, points: &Batch<f32>) -> Self {
        let (image, mut positions, mut weights) = (&sampling.image, [[0; BATCH]; 2], [0.0; BATCH]);
        if axis >= sampling.axes {
            if axis == 2 && image.size[2].get() > 1 {
                positions[0] = each!(|lane| slice(image, points[lane].into()).get());
            }
            return Self { positions, weights };
        }
        let (scale, is_linear, size) = (sampling.scale(image, axis), sampling.is_linear(), image.size[axis]);
        for lane in 0..BATCH {
            let (first, weight) = first_texel(points[lane].into(), scale, is_linear);
            (positions[0][lane], positions[1][lane]) = (first.get() as u32, (first + 1).get() as u32);
            weights[lane] = weight.get();
        }
        let all = positions.as_flattened_mut();
        if all.iter().fold(0, |highest, &position| position.max(highest)) >= size.get() {
            let mode = sampling.address_mode(axis);
            let repeats = repeats(mode).get();
            for position in all {
                *position = fold(mode, repeats, position.cast_signed().into(), size).get();
            }
        }
        Self { positions, weights }
    }
}

impl<'a> Footprints<'a> {
    /// Batches need an image with texels, whose channels are whole words in plain order, and whose offsets fit in 32 bits.
    #[inline(always)]
    pub fn can_sample(image: &DecodedImage<Bits>) -> bool {
        let bytes =
            image.rows().extend() * image.row_pitch.extend() + image.size[0].extend() * image.format.bytes().extend();
        (image.levels.eq(1)
            & image.size[0].ne(0)
            & !image.format.is_mixed()
            & image.order.is_plain()
            & bytes.high().is_zero())
        .get()
    }

    #[inline(always)]
    pub fn new(sampling: &'a Sampling<Bits>, [x, y, z]: &[Batch<f32>; 3]) -> Self {
        Self { sampling, axes: [Axis::new(sampling, 0, x), Axis::new(sampling, 1, y), Axis::new(sampling, 2, z)] }
    }

    /// Gives the `wanted` channels of the samples. `gather` replaces offsets from an address with so many bytes from there.
    #[inline(always)]
    pub fn blend(&self, wanted: ChannelMask, mut gather: impl FnMut(u64, usize, &mut Batch<u32>)) -> [Batch<u32>; 4] {
        let (Self { sampling, axes: [x, y, z] }, mut channels) = (self, [[0; BATCH]; 4]);
        let is_linear = sampling.is_linear().get();
        for corner in 0..if is_linear { 1 << sampling.axes } else { 1 } {
            let (offsets, exists) = self.locate(corner);
            let weights: Batch<f32> = each!(|lane| {
                let weights = [x.weights[lane].into(), y.weights[lane].into(), z.weights[lane].into()];
                corner_weight::<Bits>(weights, sampling.axes, corner).get()
            });
            for (channel, sums) in channels.iter_mut().enumerate().filter(|(channel, _)| wanted >> channel & 1 != 0) {
                let values = self.fetch(channel, offsets, &exists, &mut gather);
                *sums = match is_linear {
                    true => {
                        each!(|lane| accumulate::<Bits>(sums[lane].into(), weights[lane].into(), values[lane].into())
                            .get())
                    }
                    false => values,
                };
            }
        }
        channels
    }

    /// Gives the offsets of a corner's texels from the image's address, and masks that say which of them exist.
    #[inline(always)]
    fn locate(&self, corner: usize) -> (Batch<u32>, Batch<u32>) {
        let (columns, rows) = (&self.axes[0].positions[corner & 1], &self.axes[1].positions[corner >> 1 & 1]);
        let slices = &self.axes[2].positions[corner >> 2 & 1];
        let image = self.sampling.image;
        let (mut offsets, mut exists) = ([0; BATCH], [0; BATCH]);
        for lane in 0..BATCH {
            let position = [columns[lane].into(), rows[lane].into(), slices[lane].into()];
            exists[lane] = u32::from(image.place(position).exists.get()).wrapping_neg();
            offsets[lane] = image.short_offset(position).get() & exists[lane];
        }
        // If LLVM can tell that these are masks, it applies them with masked stores, which are slow on AMD's CPUs.
        std::hint::black_box(&mut exists);
        (offsets, exists)
    }

    #[inline(always)]
    fn fetch(
        &self,
        channel: usize,
        mut words: Batch<u32>,
        exists: &Batch<u32>,
        gather: &mut impl FnMut(u64, usize, &mut Batch<u32>),
    ) -> Batch<u32> {
        let DecodedImage { address, format, .. } = self.sampling.image;
        let word_bytes = 1 << format.word_shift.get();
        let converter = Converter { format, word_bytes };
        if channel as u32 >= format.channels.get() {
            return each!(|lane| converter.or_default(0.into(), channel, (exists[lane] != 0).into()).get());
        }
        gather(address.get() + channel as u64 * u64::from(word_bytes), word_bytes as usize, &mut words);
        words = each!(|lane| words[lane] & exists[lane]);
        // Each size has a loop of its own, in which it is a constant, and so has the commonest format.
        let unorm =
            Converter { format: DecodedFormat { number: (Number::Unorm as u32).into(), ..format }, word_bytes: 1 };
        match word_bytes {
            1 if format.is_one_of([Number::Unorm]).get() => {
                words = each!(|lane| unorm.decode(words[lane].into(), channel).get())
            }
            1 => words = each!(|lane| Converter { format, word_bytes: 1 }.decode(words[lane].into(), channel).get()),
            2 => words = each!(|lane| Converter { format, word_bytes: 2 }.decode(words[lane].into(), channel).get()),
            _ => {}
        }
        if converter.has_gamma(channel).get() {
            words = each!(|lane| remove_gamma(U32::<Bits>::from(words[lane])).get());
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use alu::F32;

    use super::*;
    use crate::{AddressMode, Filter, Format, Image, Lod, SamplePoint, Sampler, Shape};

    #[test]
    fn a_batch_gives_what_single_samples_give() {
        let mut random = fastrand::Rng::with_seed(1);
        let memory: Vec<u8> = (0..16 << 10).map(|_| random.u8(..) & 0xbf).collect();
        let mut unit = memory.clone();
        let read = |offset: usize, bytes: usize| {
            memory[offset..][..bytes].iter().rfold(0, |all, &byte| all << 8 | u128::from(byte))
        };
        let modes = [AddressMode::Wrap, AddressMode::Mirror, AddressMode::Clamp, AddressMode::Border];
        for _ in 0..1500 {
            let (number, bits) = (random.choice(Number::ALL).unwrap(), random.choice([8, 16, 32]).unwrap());
            let format =
                Format::uniform(if number == Number::Float { bits.max(16) } else { bits }, random.usize(1..=4), number);
            let shapes = [
                (Shape::Line, 1, 1),
                (Shape::Plane, 5, 1),
                (Shape::Volume, 5, 3),
                (Shape::Cube, 7, 12),
                (Shape::Lines, 1, 4),
                (Shape::Planes, 5, 4),
            ];
            let (shape, height, slices) = random.choice(shapes).unwrap();
            let image = Image {
                address: 0,
                format,
                order: crate::Order::Plain,
                shape,
                size: [7, height, slices],
                row_pitch: 128,
                levels: 1,
                hidden_slices: [random.u32(..3), 0],
            };
            let sampler = Sampler {
                address_modes: [(); 3].map(|()| random.choice(modes).unwrap()),
                normalized: random.bool(),
                filter: random.choice([Filter::Point, Filter::Linear]).unwrap(),
                level_filter: Filter::Point,
                lod_bias: 0.0,
                lod_range: [0.0; 2],
            };
            let encoded = sampler.encode().map(U32::from);
            let sampling = Sampling { sampler: encoded, image: image.into(), counts_texels: false, axes: shape.axes() };
            let points = [(); 3].map(|()| [(); BATCH].map(|()| random.i32(-2000..4000) as f32 / 512.0));
            let footprints = Footprints::new(&sampling, &points);
            assert!(Footprints::can_sample(&sampling.image));
            let channels = footprints.blend(0b1111, |address, bytes, offsets| {
                *offsets = offsets.map(|offset| read(address as usize + offset as usize, bytes) as u32);
            });
            for lane in 0..BATCH {
                let (coordinates, zero) = (points.map(|axis| F32::from(axis[lane])), F32::from(0.0));
                let point = SamplePoint { coordinates, lod: Lod::Level(zero), bias: zero, least_lod: zero };
                let single = sampling.sample(&mut unit, &point, 0b1111).map(U32::get);
                assert_eq!(channels.map(|values| values[lane]), single, "{image:?} {sampler:?}");
            }
        }
    }
}
