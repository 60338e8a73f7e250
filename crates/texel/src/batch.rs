//! Sampling many points at once, for the images that most kernels use: those with one level.
//!
//! It gives the same bits as [`Sampler::sample`]. Everything is inlined, to take on the caller's vector instructions.

use crate::format::decode;
use crate::sampler::{STEPS, slice};
use crate::{Filter, Format, Image, Number, Sampler};

pub const BATCH: usize = 32;

pub type Batch<T> = [T; BATCH];

/// Marks a position in the border.
const OUTSIDE: u32 = u32::MAX;

/// Where a batch of points lies along one axis: the nearer texels, the farther ones, and the weights of those.
struct Axis {
    positions: [Batch<u32>; 2],
    weights: Batch<f32>,
}

/// The texels that a batch of points blends.
pub struct Footprints {
    format: Format,
    /// In bytes, along each axis.
    pitches: [u32; 3],
    /// The offset of the first slice in view.
    start: u32,
    axes: [Axis; 3],
    /// 1 for the nearest texel, 2 on a line, 4 on a plane and 8 in a volume.
    corners: usize,
}

#[inline(always)]
fn each<T: Copy + Default>(value: impl Fn(usize) -> T) -> Batch<T> {
    let mut values = [T::default(); BATCH];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

impl Axis {
    #[inline(always)]
    fn new(sampler: &Sampler, image: &Image, axis: usize, points: &Batch<f32>, filter: Filter) -> Option<Self> {
        const INTEGER_IN_LOW_BITS: f64 = (3u64 << 51) as f64;
        if axis >= image.shape.axes() {
            let picks_slice = axis == 2 && image.size[2] > 1;
            let positions = if picks_slice { each(|lane| slice(image, points[lane]) as u32) } else { [0; BATCH] };
            return Some(Self { positions: [positions; 2], weights: [0.0; BATCH] });
        }
        let (scale, size) = (f64::from(sampler.scale(image, axis)) * STEPS as f64, image.size[axis]);
        let exact = each(|lane| f64::from(points[lane]) * scale);
        if !exact.iter().fold(true, |fits, steps| fits & (steps.abs() < f64::from(1 << 30))) {
            return None;
        }
        let centre = if filter == Filter::Linear { STEPS as i32 / 2 } else { 0 };
        let steps = each(|lane| (exact[lane].round() + INTEGER_IN_LOW_BITS).to_bits() as i32 - centre);
        let mut positions = [[0; BATCH]; 2];
        for (positions, next) in positions.iter_mut().zip(0..) {
            *positions = each(|lane| ((steps[lane] >> STEPS.ilog2()) + next) as u32);
            if positions.iter().fold(false, |outside, &position| outside | (position >= size)) {
                let mode = sampler.address_mode(image, axis);
                *positions = each(|lane| mode.apply((positions[lane] as i32).into(), size).unwrap_or(OUTSIDE));
            }
        }
        Some(Self { positions, weights: each(|lane| (steps[lane] & (STEPS as i32 - 1)) as f32 / STEPS as f32) })
    }

    #[inline(always)]
    fn weights(&self, is_far: bool) -> Batch<f32> {
        if is_far { self.weights } else { each(|lane| 1.0 - self.weights[lane]) }
    }
}

impl Footprints {
    /// `None` if the image or the points need [`Sampler::sample`].
    #[inline(always)]
    pub fn new(sampler: &Sampler, image: &Image, points: &[Batch<f32>; 3]) -> Option<Self> {
        let format = image.format;
        if !format.bits[0].is_multiple_of(8) || image.level_bytes() > u32::MAX.into() || image.levels != 1 {
            return None;
        }
        let filter = if format.number.is_integer() { Filter::Point } else { sampler.filter };
        let across = Axis::new(sampler, image, 0, &points[0], filter)?;
        let down = Axis::new(sampler, image, 1, &points[1], filter)?;
        let deep = Axis::new(sampler, image, 2, &points[2], filter)?;
        let pitches = [format.bytes() as u32, image.row_pitch, image.slice_pitch() as u32];
        let corners = if filter == Filter::Point { 1 } else { 1 << image.shape.axes() };
        Some(Self { format, pitches, start: image.hidden_slices[0] * pitches[2], axes: [across, down, deep], corners })
    }

    /// One channel of the samples. `gather` replaces offsets from the image's address with so many bytes from there.
    #[inline(always)]
    pub fn blend(&self, channel: usize, mut gather: impl FnMut(usize, &mut Batch<u32>)) -> Batch<u32> {
        let mut sums = [0.0; BATCH];
        for corner in 0..self.corners {
            let texels = self.fetch(corner, channel, &mut gather);
            if self.corners == 1 {
                return texels;
            }
            let (across, down) = (self.axes[0].weights(corner & 1 != 0), self.axes[1].weights(corner & 2 != 0));
            let deep = self.axes[2].weights(corner & 4 != 0);
            sums = each(|lane| {
                let weight = across[lane] * down[lane] * deep[lane];
                sums[lane] + weight * f32::from_bits(if weight == 0.0 { 0 } else { texels[lane] })
            });
        }
        each(|lane| sums[lane].to_bits())
    }

    #[inline(always)]
    fn fetch(&self, corner: usize, channel: usize, gather: &mut impl FnMut(usize, &mut Batch<u32>)) -> Batch<u32> {
        let (columns, rows) = (&self.axes[0].positions[corner & 1], &self.axes[1].positions[corner >> 1 & 1]);
        let slices = &self.axes[2].positions[corner >> 2];
        let inside = each(|lane| u32::from(columns[lane].max(rows[lane]).max(slices[lane]) != OUTSIDE).wrapping_neg());
        let bits = u32::from(self.format.bits[channel]);
        if bits == 0 {
            return each(|lane| if channel == 3 { self.format.number.one() & inside[lane] } else { 0 });
        }
        let (first, [texel_bytes, row_pitch, slice_pitch]) = (self.start + channel as u32 * bits / 8, self.pitches);
        let offset = |lane: usize| {
            let row = rows[lane].wrapping_mul(row_pitch).wrapping_add(slices[lane].wrapping_mul(slice_pitch));
            row.wrapping_add(columns[lane].wrapping_mul(texel_bytes))
        };
        let mut texels = each(|lane| offset(lane).wrapping_add(first) & inside[lane]);
        gather(bits as usize / 8, &mut texels);
        let texels = match (self.format.number_of(channel), bits) {
            (Number::Uint, _) | (Number::Float | Number::Sint, 32) => texels,
            (Number::Unorm, 8) => each(|lane| decode(Number::Unorm, 8, texels[lane])),
            (number, _) => each(|lane| decode(number, bits, texels[lane])),
        };
        each(|lane| texels[lane] & inside[lane])
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::{AddressMode, Lod, Shape};

    #[test]
    fn a_batch_gives_what_single_samples_give() {
        let mut random = fastrand::Rng::with_seed(1);
        let memory: Vec<u8> = (0..16 << 10).map(|_| random.u8(..) & 0xbf).collect();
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
                ..Sampler::decode([0; 4])
            };
            let points = [(); 3].map(|()| [(); BATCH].map(|()| random.i32(-2000..4000) as f32 / 512.0));
            let footprints = Footprints::new(&sampler, &image, &points).unwrap();
            let gather =
                |bytes, offsets: &mut Batch<u32>| *offsets = offsets.map(|offset| read(offset as usize, bytes) as u32);
            let channels = [0, 1, 2, 3].map(|channel| footprints.blend(channel, gather));
            for lane in 0..BATCH {
                let texel = |address| Ok::<_, Infallible>(read(address as usize, format.bytes()));
                let single = sampler.sample(&image, points.map(|axis| axis[lane]), Lod::Level(0.0), texel);
                assert_eq!(Ok(channels.map(|values| values[lane])), single, "{image:?} {sampler:?}");
            }
        }
    }
}
