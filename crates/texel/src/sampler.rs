//! Sampler descriptors, and filtering.

use crate::{Image, Shape, Texel};

/// Positions and levels of detail are rounded to this fraction of a texel or a level, as on the hardware.
pub(crate) const STEPS: i64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    Wrap = 0,
    Mirror = 1,
    Clamp = 2,
    /// Zero outside the image.
    Border = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Point,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub address_modes: [AddressMode; 3],
    /// Whether coordinates run from 0 to 1 instead of counting texels.
    pub normalized: bool,
    pub filter: Filter,
    pub level_filter: Filter,
    pub lod_bias: f32,
    pub lod_range: [f32; 2],
}

/// How an instruction chooses the level of detail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lod {
    Level(f32),
    /// The change of each coordinate along the two directions of the screen.
    Gradients([[f32; 3]; 2]),
}

impl AddressMode {
    /// `None` is the border.
    pub(crate) fn apply(self, position: i64, size: u32) -> Option<u32> {
        let size = i64::from(size);
        let inside = match self {
            _ if (0..size).contains(&position) => position,
            Self::Wrap => position.rem_euclid(size),
            Self::Mirror => position.rem_euclid(2 * size).min((-1 - position).rem_euclid(2 * size)),
            Self::Clamp => position.clamp(0, size - 1),
            Self::Border => return None,
        };
        Some(inside as u32)
    }
}

impl Sampler {
    pub fn encode(&self) -> [u32; 4] {
        let fixed = |value: f32, least: i32, most: i32| ((value * STEPS as f32) as i32).clamp(least, most) as u32;
        let [x, y, z] = self.address_modes.map(|mode| mode as u32);
        let [min_lod, max_lod] = self.lod_range.map(|lod| fixed(lod, 0, 0xfff));
        let bias = fixed(self.lod_bias, -0x2000, 0x1fff) & 0x3fff;
        [
            x | y << 3 | z << 6 | u32::from(!self.normalized) << 15,
            min_lod | max_lod << 12,
            bias | (self.filter as u32) << 20 | (self.filter as u32) << 22 | (self.level_filter as u32 + 1) << 26,
            0,
        ]
    }

    pub fn decode(dwords: [u32; 4]) -> Self {
        let filter = |is_linear| if is_linear { Filter::Linear } else { Filter::Point };
        Self {
            address_modes: [0, 3, 6].map(|shift| match dwords[0] >> shift & 7 {
                0 => AddressMode::Wrap,
                1 => AddressMode::Mirror,
                2 | 3 => AddressMode::Clamp,
                _ => AddressMode::Border,
            }),
            normalized: dwords[0] >> 15 & 1 == 0,
            filter: filter(dwords[2] >> 20 & 1 == 1),
            level_filter: filter(dwords[2] >> 26 & 3 == 2),
            lod_bias: ((dwords[2] << 18).cast_signed() >> 18) as f32 / STEPS as f32,
            lod_range: [0, 12].map(|shift| (dwords[1] >> shift & 0xfff) as f32 / STEPS as f32),
        }
    }

    /// The last of `point` picks the slice of a layered image. `read` gives the bytes of the texel at an address.
    pub fn sample<E>(
        &self,
        image: &Image,
        point: [f32; 3],
        lod: Lod,
        mut read: impl FnMut(u64) -> Result<u128, E>,
    ) -> Result<Texel, E> {
        let (level, weight) = self.choose_level(image, lod);
        let upper = self.sample_level(&image.level(level), point, &mut read)?;
        if weight == 0.0 {
            return Ok(upper);
        }
        let lower = self.sample_level(&image.level(level + 1), point, &mut read)?;
        let mut sum = [0.0; 4];
        accumulate(&mut sum, upper, 1.0 - weight);
        accumulate(&mut sum, lower, weight);
        Ok(sum.map(f32::to_bits))
    }

    /// One channel of the four texels that linear filtering would blend, anticlockwise from the lower left.
    pub fn gather<E>(
        &self,
        image: &Image,
        point: [f32; 3],
        lod: Lod,
        channel: usize,
        mut read: impl FnMut(u64) -> Result<u128, E>,
    ) -> Result<Texel, E> {
        let image = image.level(self.choose_level(image, lod).0);
        let [(x, _), (y, _), (slice, _)] = self.locate(&image, point, Filter::Linear);
        let mut gathered = [0; 4];
        for (value, [right, down]) in gathered.iter_mut().zip([[0, 1], [1, 1], [1, 0], [0, 0]]) {
            *value = self.fetch(&image, [x + right, y + down, slice], &mut read)?[channel];
        }
        Ok(gathered)
    }

    /// A level, and the weight of the next.
    fn choose_level(&self, image: &Image, lod: Lod) -> (u32, f32) {
        if image.levels == 1 {
            return (0, 0.0);
        }
        let lod = match lod {
            Lod::Level(level) => level,
            Lod::Gradients(gradients) => {
                let texels = |gradient: [f32; 3]| {
                    let steps = (0..image.shape.axes()).map(|axis| gradient[axis] * self.scale(image, axis) as f32);
                    steps.map(|step| step * step).sum::<f32>().sqrt()
                };
                texels(gradients[0]).max(texels(gradients[1])).log2()
            }
        };
        let lod = (lod + self.lod_bias).max(self.lod_range[0]).min(self.lod_range[1]).min((image.levels - 1) as f32);
        let steps = (lod * STEPS as f32).round() as i64;
        if self.level_filter == Filter::Point || image.format.number.is_integer() {
            return (((steps + STEPS / 2) / STEPS) as u32, 0.0);
        }
        ((steps / STEPS) as u32, (steps % STEPS) as f32 / STEPS as f32)
    }

    fn sample_level<E>(
        &self,
        image: &Image,
        point: [f32; 3],
        read: &mut impl FnMut(u64) -> Result<u128, E>,
    ) -> Result<Texel, E> {
        let filter = if image.format.number.is_integer() { Filter::Point } else { self.filter };
        let located = self.locate(image, point, filter);
        if filter == Filter::Point {
            return self.fetch(image, located.map(|(position, _)| position), read);
        }
        let mut sum = [0.0; 4];
        for corner in 0..1 << image.shape.axes() {
            let is_far = |axis: usize| corner >> axis & 1 == 1;
            let weights = [0, 1, 2].map(|axis| if is_far(axis) { located[axis].1 } else { 1.0 - located[axis].1 });
            let weight = weights.iter().product();
            if weight != 0.0 {
                let position = [0, 1, 2].map(|axis| located[axis].0 + i64::from(is_far(axis)));
                accumulate(&mut sum, self.fetch(image, position, read)?, weight);
            }
        }
        Ok(sum.map(f32::to_bits))
    }

    /// Along each axis, the first texel and the weight of the next.
    fn locate(&self, image: &Image, point: [f32; 3], filter: Filter) -> [(i64, f32); 3] {
        [0, 1, 2].map(|axis| {
            if axis >= image.shape.axes() {
                return (if axis == 2 { slice(image, point[2]) } else { 0 }, 0.0);
            }
            // Rounding comes first because the device library asks for the very edge of the texel that it wants.
            let texels = (f64::from(point[axis]) * f64::from(self.scale(image, axis))).clamp(-1e15, 1e15);
            let centre = if filter == Filter::Linear { STEPS / 2 } else { 0 };
            let steps = (texels * STEPS as f64).round() as i64 - centre;
            (steps.div_euclid(STEPS), steps.rem_euclid(STEPS) as f32 / STEPS as f32)
        })
    }

    pub(crate) fn scale(&self, image: &Image, axis: usize) -> u32 {
        if self.normalized || image.shape == Shape::Cube { image.size[axis] } else { 1 }
    }

    pub(crate) fn address_mode(&self, image: &Image, axis: usize) -> AddressMode {
        if image.shape == Shape::Cube { AddressMode::Clamp } else { self.address_modes[axis] }
    }

    fn fetch<E>(
        &self,
        image: &Image,
        position: [i64; 3],
        read: &mut impl FnMut(u64) -> Result<u128, E>,
    ) -> Result<Texel, E> {
        let inside = [0, 1, 2]
            .map(|axis| self.address_mode(image, axis).apply(position[axis], image.size[axis]).unwrap_or(u32::MAX));
        image.texel_address(inside).map_or(Ok([0; 4]), |address| Ok(image.format.decode(read(address)?)))
    }
}

/// A cube's coordinate counts eight for each layer, and then the face.
pub(crate) fn slice(image: &Image, coordinate: f32) -> i64 {
    let (index, slices) = (coordinate.round_ties_even().max(0.0) as i64, i64::from(image.size[2]));
    let index = if image.shape == Shape::Cube { (index / 8).min(slices / 6 - 1) * 6 + index % 8 } else { index };
    index.clamp(0, slices - 1)
}

fn accumulate(sum: &mut [f32; 4], texel: Texel, weight: f32) {
    for (sum, bits) in sum.iter_mut().zip(texel) {
        *sum += weight * f32::from_bits(bits);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Format, Number};

    const POINT: Sampler = Sampler {
        address_modes: [AddressMode::Wrap, AddressMode::Mirror, AddressMode::Border],
        normalized: true,
        filter: Filter::Point,
        level_filter: Filter::Linear,
        lod_bias: 0.0,
        lod_range: [0.0, 15.0],
    };

    /// Each texel holds its own index.
    fn sample(sampler: Sampler, width: u32, levels: u32, x: f32, lod: Lod) -> f32 {
        let (format, shape, size) = (Format::uniform(32, 1, Number::Float), Shape::Line, [width, 1, 1]);
        let image = Image { address: 0, format, shape, size, row_pitch: 4 * width, levels, hidden_slices: [0; 2] };
        let read = |address| Ok::<_, ()>(((address / 4) as f32).to_bits().into());
        f32::from_bits(sampler.sample(&image, [x, 0.0, 0.0], lod, read).unwrap()[0])
    }

    #[test]
    fn a_descriptor_decodes_to_its_sampler() {
        let sampler = Sampler { lod_bias: -1.5, lod_range: [0.25, 3.0], ..POINT };
        assert_eq!(Sampler::decode(sampler.encode()), sampler);
    }

    #[test]
    fn the_edge_of_a_texel_belongs_to_it() {
        for width in 1..300 {
            for texel in 0..width {
                let x = texel as f32 * (1.0 / width as f32);
                assert_eq!(sample(POINT, width, 1, x, Lod::Level(0.0)), texel as f32);
            }
        }
    }

    #[test]
    fn address_modes_fold_positions() {
        let row = |mode: AddressMode| [-4, -1, 3, 7].map(|position| mode.apply(position, 3));
        assert_eq!(row(AddressMode::Wrap), [2, 2, 0, 1].map(Some));
        assert_eq!(row(AddressMode::Mirror), [2, 0, 2, 1].map(Some));
        assert_eq!(row(AddressMode::Clamp), [0, 0, 2, 2].map(Some));
        assert_eq!(row(AddressMode::Border), [None; 4]);
    }

    #[test]
    fn filtering_blends_texels_and_levels() {
        assert_eq!(sample(Sampler { filter: Filter::Linear, ..POINT }, 4, 1, 0.4375, Lod::Level(0.0)), 1.25);
        assert_eq!(sample(POINT, 4, 3, 0.0, Lod::Level(1.5)), 5.0);
        assert_eq!(sample(POINT, 4, 3, 0.0, Lod::Gradients([[0.5, 0.0, 0.0], [0.0; 3]])), 4.0);
    }
}
