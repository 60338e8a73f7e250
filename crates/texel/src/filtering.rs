//! The sampler: from coordinates to a level and to texels, and from those to their blend.

use alu::math::float::{max, min};
use alu::math::transcendental::log2;
use alu::{Alu, Bool, F32, F64, I32, U32};

use crate::sampler::{
    ADDRESS_MODES, COUNTS_TEXELS, LEVEL_FILTER, LOD_BIAS, LOD_RANGE, MAGNIFYING_FILTER, STEP_BITS, STEPS,
};
use crate::{AddressMode, ChannelMask, DecodedImage, Filter, Shape, Texel, TextureUnit};

/// How an instruction chooses the level of detail.
#[derive(Clone, Copy)]
pub enum Lod<A> {
    Level(F32<A>),
    /// The change of each coordinate along the two directions of the screen.
    Gradients([[F32<A>; 3]; 2]),
}

/// A lane's arguments to the sampler.
#[derive(Clone, Copy)]
pub struct SamplePoint<A> {
    /// The last coordinate picks the slice of a layered image.
    pub coordinates: [F32<A>; 3],
    pub lod: Lod<A>,
    pub bias: F32<A>,
    pub least_lod: F32<A>,
}

/// What a sampling instruction's lanes have in common.
#[derive(Clone, Copy)]
pub struct Sampling<A> {
    /// This is an encoded [`crate::Sampler`].
    pub sampler: [U32<A>; 4],
    pub image: DecodedImage<A>,
    /// The instruction says that coordinates count texels, whatever the sampler says.
    pub counts_texels: bool,
    /// How many coordinates are filtered.
    pub axes: usize,
}

/// Along one axis, the two texels on either side of the point, and the weight of the second.
#[derive(Clone, Copy)]
struct Span<A> {
    texels: [U32<A>; 2],
    weight: F32<A>,
}

impl<A: Alu> Sampling<A> {
    /// Channels that are not `wanted` may hold anything.
    pub fn sample(
        &self,
        unit: &mut impl TextureUnit<Alu = A>,
        point: &SamplePoint<A>,
        wanted: ChannelMask,
    ) -> Texel<A> {
        let (level, weight) = self.choose_level(unit, point);
        let upper = self.sample_level(unit, point, level, wanted);
        unit.either(self.image.levels.gt(1) & self.blends_levels(), |unit, blends| {
            if !blends {
                return upper;
            }
            let sum = blend([0.into(); 4], F32::from(1.0) - weight, upper, wanted);
            if !weight.ne(0.0).may_hold() {
                return sum;
            }
            let lower = self.sample_level(unit, point, (level + 1).min(self.image.levels - 1), wanted);
            blend(sum, weight, lower, wanted)
        })
    }

    /// Gives one channel of the four texels that linear filtering would blend, anticlockwise from the lower left.
    pub fn gather(&self, unit: &mut impl TextureUnit<Alu = A>, point: &SamplePoint<A>, channel: usize) -> Texel<A> {
        let level = self.choose_level(unit, point).0;
        let image = self.image.level(unit, level);
        let [x, y, slice] = self.locate(unit, &image, point, true.into()).map(|span| span.texels);
        image.format.by_word_size(unit, |unit, converter| {
            [[0, 1], [1, 1], [1, 0], [0, 0]].map(|[right, down]| {
                converter.load(unit, image.place([x[right], y[down], slice[0]]), 1 << channel)[channel]
            })
        })
    }

    #[inline(always)]
    pub(crate) fn is_linear(&self) -> Bool<A> {
        MAGNIFYING_FILTER.get(&self.sampler).eq(Filter::Linear as u32) & !self.image.format.is_integer()
    }

    #[inline(always)]
    fn blends_levels(&self) -> Bool<A> {
        LEVEL_FILTER.get(&self.sampler).eq(Filter::Linear as u32 + 1) & !self.image.format.is_integer()
    }

    /// How many texels of a level a coordinate of 1 stands for.
    #[inline(always)]
    pub(crate) fn scale(&self, level: &DecodedImage<A>, axis: usize) -> F32<A> {
        let is_normalized = (COUNTS_TEXELS.get(&self.sampler).is_zero() & !self.counts_texels) | level.is(Shape::Cube);
        is_normalized.select(level.size[axis].to_float::<f32>(), 1.0)
    }

    /// A cube's faces have no border, and neither has an axis that the image lacks.
    #[inline(always)]
    pub(crate) fn address_mode(&self, axis: usize) -> U32<A> {
        let clamps = self.image.is(Shape::Cube) | !self.image.has_more_axes_than(axis);
        clamps.select(AddressMode::Clamp as u32, ADDRESS_MODES[axis].get(&self.sampler))
    }

    /// Gives a level, and the weight of the next.
    fn choose_level(&self, unit: &mut impl TextureUnit<Alu = A>, point: &SamplePoint<A>) -> (U32<A>, F32<A>) {
        let [steps] = unit.either(self.image.levels.gt(1), |_, has_levels| {
            [if has_levels { self.lod_steps(point).cast() } else { 0.into() }]
        });
        (steps >> STEP_BITS, fraction_of(steps.cast()))
    }

    fn lod_steps(&self, point: &SamplePoint<A>) -> I32<A> {
        let length = |gradient: [F32<A>; 3]| {
            let steps = (0..self.axes).map(|axis| gradient[axis] * self.scale(&self.image, axis));
            steps.fold(F32::from(0.0), |sum, step| sum + step * step).sqrt()
        };
        let lod = match point.lod {
            Lod::Level(level) => level,
            Lod::Gradients([across, down]) => log2(max(length(across), length(down))),
        };
        let [least, most] = LOD_RANGE.map(|field| field.get(&self.sampler).cast::<i32>());
        let bounded = min(max(lod + point.bias, (-64.0).into()), 64.0.into());
        let steps = in_steps(bounded) + LOD_BIAS.get_signed(&self.sampler);
        let steps = steps.max(least.max(in_steps(point.least_lod))).min(most);
        let steps = steps.min((self.image.levels - 1).cast::<i32>() * STEPS);
        self.blends_levels().select(steps, (steps + STEPS / 2) & -STEPS)
    }

    fn sample_level<U: TextureUnit<Alu = A>>(
        &self,
        unit: &mut U,
        point: &SamplePoint<A>,
        level: U32<A>,
        wanted: ChannelMask,
    ) -> Texel<A> {
        let image = self.image.level(unit, level);
        let spans = self.locate(unit, &image, point, self.is_linear());
        let weights = spans.map(|span| span.weight);
        image.format.by_word_size(unit, |unit, converter| {
            let place = |corner: usize| {
                let [x, y, z] = &spans;
                image.place([x.texels[corner & 1], y.texels[corner >> 1 & 1], z.texels[corner >> 2 & 1]])
            };
            unit.either(self.is_linear(), |unit, is_linear| {
                let mut sum = [0.into(); 4];
                for corner in 0..1 << self.axes {
                    let weight = corner_weight(weights, self.axes, corner);
                    if !is_linear || weight.ne(0.0).may_hold() {
                        let texel = converter.load(unit, place(corner), wanted);
                        if !is_linear {
                            return texel;
                        }
                        sum = blend(sum, weight, texel, wanted);
                    }
                }
                sum
            })
        })
    }

    #[inline]
    fn locate(
        &self,
        unit: &mut impl TextureUnit<Alu = A>,
        level: &DecodedImage<A>,
        point: &SamplePoint<A>,
        is_linear: Bool<A>,
    ) -> [Span<A>; 3] {
        [0, 1, 2].map(|axis| {
            if axis >= self.axes {
                let texel = if axis == 2 { slice(level, point.coordinates[2]) } else { 0.into() };
                return Span { texels: [texel; 2], weight: 0.0.into() };
            }
            let (first, weight) = first_texel(point.coordinates[axis], self.scale(level, axis), is_linear);
            let (mode, size) = (self.address_mode(axis), level.size[axis]);
            let texels = unit.either(repeats(mode), |_, repeats| {
                [first, first + 1].map(|position| fold(mode, repeats, position, size))
            });
            Span { texels, weight }
        })
    }
}

#[inline(always)]
fn fraction_of<A: Alu>(steps: I32<A>) -> F32<A> {
    (steps & (STEPS - 1)).to_float::<f32>() * (1.0 / STEPS as f32)
}

#[inline(always)]
fn in_steps<A: Alu>(value: F32<A>) -> I32<A> {
    value.mul_add(STEPS as f32, 0.5).floor().to_i32()
}

/// Gives the position of the first texel along an axis, and the weight of the next.
///
/// The position is rounded to a step first, because the device library asks for the very edge of the texel that it wants.
#[inline(always)]
pub(crate) fn first_texel<A: Alu>(coordinate: F32<A>, scale: F32<A>, is_linear: Bool<A>) -> (I32<A>, F32<A>) {
    // The whole part is taken out first, so that the product's rounding loses nothing of the fraction.
    let whole = (coordinate * scale).floor();
    let steps = in_steps(coordinate.mul_add(scale, -whole)) - is_linear.select::<i32>(STEPS / 2, 0);
    (whole.to_i32().max(-1 << 30).min(1 << 30) + (steps >> STEP_BITS), fraction_of(steps))
}

#[inline(always)]
pub(crate) fn repeats<A: Alu>(mode: U32<A>) -> Bool<A> {
    mode.lt(AddressMode::Clamp as u32)
}

/// Brings a position into the image, unless the mode has a border. A position that is inside does not change.
#[inline(always)]
pub(crate) fn fold<A: Alu>(mode: U32<A>, repeats: bool, position: I32<A>, size: U32<A>) -> U32<A> {
    const FIRST_MODE_WITH_BORDER: u32 = 4;
    let size = size.cast::<i32>();
    if !repeats {
        return mode.lt(FIRST_MODE_WITH_BORDER).select::<i32>(position.min(size - 1).max(0), position).cast();
    }
    // A mirrored image repeats after twice its size. There is no primitive for a remainder, but an f64 gives it exactly.
    let period = size << mode;
    let inverse = F64::from(1.0) / period.to_float::<f64>();
    let within = position - ((position.to_float::<f64>() + 0.5) * inverse).floor().to_i32() * period;
    within.min(size + size - 1 - within).cast()
}

/// A cube's coordinate counts eight for each layer, and then the face.
#[inline(always)]
pub(crate) fn slice<A: Alu>(image: &DecodedImage<A>, coordinate: F32<A>) -> U32<A> {
    let (index, slices) = (coordinate.round_even().to_u32(), image.size[2]);
    let face = ((index >> 3).min(slices) * 6).min(slices - 6) + (index & 7);
    image.is(Shape::Cube).select::<u32>(face, index).min(slices - 1)
}

/// `corner` has a bit for each axis along which it is the second texel, and `weights` are those of the second texels.
#[inline(always)]
pub(crate) fn corner_weight<A: Alu>([x, y, z]: [F32<A>; 3], axes: usize, corner: usize) -> F32<A> {
    #[inline(always)]
    fn along<A: Alu>(weight: F32<A>, is_second: bool) -> F32<A> {
        if is_second { weight } else { F32::from(1.0) - weight }
    }
    match axes {
        1 => along(x, corner & 1 != 0),
        2 => along(x, corner & 1 != 0) * along(y, corner & 2 != 0),
        _ => along(x, corner & 1 != 0) * along(y, corner & 2 != 0) * along(z, corner & 4 != 0),
    }
}

/// A value that has no weight adds nothing, even if it is infinite.
#[inline(always)]
pub(crate) fn accumulate<A: Alu>(sum: U32<A>, weight: F32<A>, value: U32<A>) -> U32<A> {
    weight.eq(0.0).select(sum, weight.mul_add(value.cast::<f32>(), sum.cast::<f32>()).bits())
}

#[inline(always)]
fn blend<A: Alu>(sum: Texel<A>, weight: F32<A>, texel: Texel<A>, wanted: ChannelMask) -> Texel<A> {
    let channel = |index: usize| match wanted >> index & 1 {
        0 => sum[index],
        _ => accumulate(sum[index], weight, texel[index]),
    };
    [channel(0), channel(1), channel(2), channel(3)]
}

#[cfg(test)]
mod tests {
    use alu::Bits;

    use super::*;
    use crate::{Format, Image, Number, Order, Sampler};

    const POINT: Sampler = Sampler {
        address_modes: [AddressMode::Wrap, AddressMode::Border, AddressMode::Border],
        normalized: true,
        filter: Filter::Point,
        level_filter: Filter::Linear,
        lod_bias: 0.0,
        lod_range: [0.0, 15.0],
    };

    fn level(level: f32) -> Lod<Bits> {
        Lod::Level(level.into())
    }

    /// Samples a line in which each texel holds its own index, with a second coordinate of 0.
    fn sample(sampler: Sampler, width: u32, levels: u32, x: f32, lod: Lod<Bits>) -> f32 {
        let (format, shape, size) = (Format::uniform(32, 1, Number::Float), Shape::Line, [width, 1, 1]);
        let image = Image {
            address: 0,
            format,
            order: Order::Plain,
            shape,
            size,
            row_pitch: 4 * width,
            levels,
            hidden_slices: [0; 2],
        };
        let mut memory: Vec<u8> = (0..2 * width).flat_map(|index| (index as f32).to_le_bytes()).collect();
        let point =
            SamplePoint { coordinates: [x, 0.0, 0.0].map(F32::from), lod, bias: 0.0.into(), least_lod: 0.0.into() };
        let [with_one_axis, with_two] = [1, 2].map(|axes| {
            let sampler = sampler.encode().map(U32::from);
            let sampling = Sampling { sampler, image: image.into(), counts_texels: false, axes };
            sampling.sample(&mut memory, &point, 1)[0].cast::<f32>().get()
        });
        assert_eq!(with_one_axis, with_two);
        with_one_axis
    }

    #[test]
    fn a_descriptor_biases_and_bounds_the_level() {
        let sampler = Sampler { lod_bias: -1.5, lod_range: [0.25, 2.0], ..POINT };
        assert_eq!([0.0, 2.5, 9.0].map(|lod| sample(sampler, 8, 4, 0.0, level(lod))), [2.0, 8.0, 12.0]);
    }

    #[test]
    fn the_edge_of_a_texel_belongs_to_it() {
        for width in 1..300 {
            for texel in 0..width {
                let x = texel as f32 * (1.0 / width as f32);
                assert_eq!(sample(POINT, width, 1, x, level(0.0)), texel as f32);
            }
        }
    }

    #[test]
    fn address_modes_fold_positions() {
        let row = |mode: AddressMode| {
            let mode = U32::<Bits>::from(mode as u32);
            let folded =
                [-4, -1, 3, 7].map(|position| fold(mode, repeats(mode).get(), position.into(), 3.into()).get());
            folded.map(|position| (position < 3).then_some(position))
        };
        assert_eq!(row(AddressMode::Wrap), [2, 2, 0, 1].map(Some));
        assert_eq!(row(AddressMode::Mirror), [2, 0, 2, 1].map(Some));
        assert_eq!(row(AddressMode::Clamp), [0, 0, 2, 2].map(Some));
        assert_eq!(row(AddressMode::Border), [None; 4]);
    }

    #[test]
    fn filtering_blends_texels_and_levels() {
        assert_eq!(sample(Sampler { filter: Filter::Linear, ..POINT }, 4, 1, 0.4375, level(0.0)), 1.25);
        assert_eq!(sample(POINT, 4, 3, 0.0, level(1.5)), 5.0);
        let gradients = [[0.5, 0.0, 0.0], [0.0; 3]].map(|gradient| gradient.map(F32::from));
        assert_eq!(sample(POINT, 4, 3, 0.0, Lod::Gradients(gradients)), 4.0);
    }
}
