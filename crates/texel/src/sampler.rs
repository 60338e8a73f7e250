//! Sampler descriptors, which have the hardware's encoding.

use crate::field::{self, Field};

/// Positions and levels of detail are rounded to so many bits of a texel or a level, as on the hardware.
pub(crate) const STEP_BITS: u32 = 8;
pub(crate) const STEPS: i32 = 1 << STEP_BITS;

pub(crate) const ADDRESS_MODES: [Field; 3] = [Field::new(0, 0, 3), Field::new(0, 3, 3), Field::new(0, 6, 3)];
pub(crate) const COUNTS_TEXELS: Field = Field::new(0, 15, 1);
pub(crate) const LOD_RANGE: [Field; 2] = [Field::new(1, 0, 12), Field::new(1, 12, 12)];
pub(crate) const LOD_BIAS: Field = Field::new(2, 0, 14);
pub(crate) const MAGNIFYING_FILTER: Field = Field::new(2, 20, 1);
const MINIFYING_FILTER: Field = Field::new(2, 22, 1);
/// This holds one more than a [`Filter`].
pub(crate) const LEVEL_FILTER: Field = Field::new(2, 26, 2);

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

impl Sampler {
    pub fn encode(&self) -> [u32; 4] {
        let fixed = |value: f32, least: i32, most: i32| ((value * STEPS as f32) as i32).clamp(least, most) as u32;
        let most_bias = LOD_BIAS.largest() as i32 / 2;
        let modes = ADDRESS_MODES.into_iter().zip(self.address_modes.map(|mode| mode as u32));
        let range = LOD_RANGE.into_iter().zip(self.lod_range);
        let range = range.map(|(field, lod)| (field, fixed(lod, 0, field.largest() as i32)));
        field::encode(modes.chain(range).chain([
            (COUNTS_TEXELS, u32::from(!self.normalized)),
            (LOD_BIAS, fixed(self.lod_bias, !most_bias, most_bias)),
            (MAGNIFYING_FILTER, self.filter as u32),
            (MINIFYING_FILTER, self.filter as u32),
            (LEVEL_FILTER, self.level_filter as u32 + 1),
        ]))
    }
}
