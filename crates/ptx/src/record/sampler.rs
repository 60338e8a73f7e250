//! [`texel::Sampler`], decoded while the kernel runs.

use ir::Lifter;
use semantics::math::float::{max, min};
use semantics::math::transcendental::log2;
use texel::{AddressMode, Shape};

use super::format::{Channels, Sized, Texel};
use super::image::Image;
use super::{Bool, F32, I32, U32};

/// Positions and levels of detail are rounded to so many bits of a texel or a level.
const STEP_BITS: u32 = 8;
const STEPS: i32 = 1 << STEP_BITS;

#[derive(Clone, Copy)]
pub enum Lod {
    Level(F32),
    Gradients([[F32; 3]; 2]),
}

/// One lookup.
pub struct Sampling {
    pub sampler: [U32; 4],
    pub image: Image,
    /// The instruction says that coordinates count texels, whatever the sampler says.
    pub counts_texels: bool,
    pub axes: usize,
    /// The last picks the slice of a layered image.
    pub point: [F32; 3],
    pub lod: Lod,
    pub bias: F32,
    pub least_lod: F32,
}

/// Along one axis: the two texels on either side of the point, and the weight of the second.
#[derive(Clone, Copy)]
struct Span {
    texels: [U32; 2],
    weight: F32,
}

fn fraction_of(steps: I32) -> F32 {
    (steps & (STEPS - 1)).to_float::<f32>() * (1.0 / STEPS as f32)
}

fn in_steps(value: F32) -> I32 {
    value.mul_add(STEPS as f32, 0.5).floor().to_i32()
}

/// What has no weight adds nothing, even if it is infinite.
fn accumulate(sum: Texel, texel: Texel, weight: F32) -> Texel {
    std::array::from_fn(|channel| {
        let more = weight.mul_add(texel[channel].cast::<f32>(), sum[channel].cast::<f32>());
        weight.eq(0.0).select(sum[channel], more.bits())
    })
}

impl Sampling {
    pub fn sample(&self, m: &mut Lifter, channels: Channels) -> Texel {
        let (level, weight) = self.choose_level(m);
        let upper = self.sample_level(m, level, channels);
        m.either(self.image.levels.gt(1) & self.blends_levels(), |m, blends| {
            if !blends {
                return upper;
            }
            let lower = self.sample_level(m, (level + 1).min(self.image.levels - 1), channels);
            accumulate(accumulate([0.into(); 4], upper, F32::from(1.0) - weight), lower, weight)
        })
    }

    /// One channel of the four texels that linear filtering would blend, anticlockwise from the lower left.
    pub fn gather(&self, m: &mut Lifter, channel: usize) -> Texel {
        let level = self.choose_level(m).0;
        let image = self.image.level(m, level);
        let [x, y, slice] = self.locate(m, &image, true.into()).map(|span| span.texels);
        image.format.by_size(m, |m, format| {
            let corners = [[0, 1], [1, 1], [1, 0], [0, 0]];
            corners
                .map(|[right, down]| format.load(m, image.place([x[right], y[down], slice[0]]), 1 << channel)[channel])
        })
    }

    fn blends_levels(&self) -> Bool {
        self.sampler[2].field(26, 2).eq(2) & !self.image.format.is_integer()
    }

    fn scale(&self, image: &Image, axis: usize) -> F32 {
        let is_normalized = (!self.sampler[0].bit(15) & !self.counts_texels) | image.is(Shape::Cube);
        is_normalized.select(image.size[axis].to_float::<f32>(), 1.0)
    }

    /// A level, and the weight of the next.
    fn choose_level(&self, m: &mut Lifter) -> (U32, F32) {
        let [steps] = m.either(self.image.levels.gt(1), |_, has_levels| {
            [if has_levels { self.lod_steps().cast() } else { 0.into() }]
        });
        (steps >> STEP_BITS, fraction_of(steps.cast()))
    }

    fn lod_steps(&self) -> I32 {
        let length = |gradient: [F32; 3]| {
            let steps = (0..self.axes).map(|axis| gradient[axis] * self.scale(&self.image, axis));
            steps.fold(F32::from(0.0), |sum, step| sum + step * step).sqrt()
        };
        let lod = match self.lod {
            Lod::Level(level) => level,
            Lod::Gradients([across, down]) => log2(max(length(across), length(down))),
        };
        let [least, most] = [0, 12].map(|first| self.sampler[1].field(first, 12).cast::<i32>());
        let bounded = min(max(lod + self.bias, (-64.0).into()), 64.0.into());
        let steps = (in_steps(bounded) + self.sampler[2].signed_field(0, 14))
            .max(least.max(in_steps(self.least_lod)))
            .min(most);
        let steps = steps.min((self.image.levels - 1).cast::<i32>() * STEPS);
        self.blends_levels().select(steps, (steps + STEPS / 2) & -STEPS)
    }

    fn sample_level(&self, m: &mut Lifter, level: U32, channels: Channels) -> Texel {
        let image = self.image.level(m, level);
        let is_linear = self.sampler[2].bit(20) & !image.format.is_integer();
        let spans = self.locate(m, &image, is_linear);
        let fetch = |m: &mut Lifter, format: Sized, corner: usize| {
            format.load(m, image.place([0, 1, 2].map(|axis| spans[axis].texels[corner >> axis & 1])), channels)
        };
        let weight = |corner: usize| {
            let along = |axis: usize| match corner >> axis & 1 {
                0 => F32::from(1.0) - spans[axis].weight,
                _ => spans[axis].weight,
            };
            (1..self.axes).fold(along(0), |product, axis| product * along(axis))
        };
        image.format.by_size(m, |m, format| {
            m.either(is_linear, |m, is_linear| match is_linear {
                false => fetch(m, format, 0),
                true => (0..1 << self.axes)
                    .fold([0.into(); 4], |sum, corner| accumulate(sum, fetch(m, format, corner), weight(corner))),
            })
        })
    }

    fn locate(&self, m: &mut Lifter, image: &Image, is_linear: Bool) -> [Span; 3] {
        [0, 1, 2].map(|axis| {
            if axis >= self.axes {
                let texel = if axis == 2 { slice(image, self.point[2]) } else { 0.into() };
                return Span { texels: [texel; 2], weight: 0.0.into() };
            }
            // The whole part is taken out first, so that the product's rounding loses nothing of the fraction.
            let (point, scale) = (self.point[axis], self.scale(image, axis));
            let whole = (point * scale).floor();
            let steps = in_steps(point.mul_add(scale, -whole)) - is_linear.select::<i32>(STEPS / 2, 0);
            let first = whole.to_i32().max(-1 << 30).min(1 << 30) + (steps >> STEP_BITS);
            let mode =
                image.is(Shape::Cube).select(AddressMode::Clamp as u32, self.sampler[0].field(3 * axis as u32, 3));
            Span { texels: fold(m, mode, [first, first + 1], image.size[axis].cast()), weight: fraction_of(steps) }
        })
    }
}

/// Brings positions into the image. At a border they stay outside.
fn fold(m: &mut Lifter, mode: U32, positions: [I32; 2], size: I32) -> [U32; 2] {
    m.either(mode.lt(AddressMode::Clamp as u32), |_, repeats| {
        positions.map(|position| {
            if !repeats {
                return mode.lt(4).select::<i32>(position.min(size - 1).max(0), position).cast();
            }
            let period = size << mode;
            let inverse = semantics::F64::from(1.0) / period.to_float::<f64>();
            let within = position - ((position.to_float::<f64>() + 0.5) * inverse).floor().to_i32() * period;
            within.min(size + size - 1 - within).cast()
        })
    })
}

/// A cube's coordinate counts eight for each layer, and then the face.
fn slice(image: &Image, coordinate: F32) -> U32 {
    let (index, slices) = (coordinate.round_even().to_u32(), image.size[2]);
    let face = ((index >> 3).min(slices) * 6).min(slices - 6) + (index & 7);
    image.is(Shape::Cube).select::<u32>(face, index).min(slices - 1)
}
