//! The CPU's quick way with plain samples of a simple image, which takes 32 lanes at a time.

use texel::{BATCH, Batch, Footprints};

use super::{Action, Dimensions, ImageAccess, Level};
use crate::math::cube;
use crate::math::float::flush;
use crate::memory::texture_lane::ConcreteLane;
use crate::operand::vgpr_index;
use crate::{Bits, ConcreteWave, U32};

/// With `None`, the instruction must run lane by lane, and nothing has changed.
pub(super) fn sample(lane: &mut ConcreteLane<'_>, access: &ImageAccess<'_, Bits>) -> Option<()> {
    let ImageAccess { op, inst, flags, image, .. } = access;
    let starts_with_point = !op.biased && op.level != Level::Gradients && !flags.a16;
    let is_plain = !flags.d16 && access.channels().count() == inst.dst.dwords.into();
    if !matches!(op.action, Action::Sample) || !starts_with_point || !is_plain || !Footprints::can_sample(image) {
        return None;
    }
    let dst = vgpr_index(inst.dst)?;
    let [] = access.by_dimensions(lane, &|lane, dimensions| {
        lane.wave.vectors().run(
            #[inline(always)]
            || {
                for first in (0..lane.wave.wave_size().lanes()).step_by(BATCH) {
                    sample_batch(lane.wave, access, dimensions, first, dst);
                }
            },
        );
        []
    });
    Some(())
}

#[inline(always)]
fn sample_batch(
    wave: &mut dyn ConcreteWave,
    access: &ImageAccess<'_, Bits>,
    dimensions: Dimensions,
    first: usize,
    dst: u16,
) {
    const WHOLE: &str = "a wave is whole batches";
    let active = (wave.exec() >> first) as u32;
    if active == 0 {
        return;
    }
    let mut points = [[0.0; BATCH]; 3];
    for (axis, &register) in (0..3).filter(|&axis| dimensions.has(axis)).zip(access.address_registers()) {
        // Idle lanes follow an active one.
        let lanes = wave.vgpr(register.into())[first..].first_chunk().expect(WHOLE);
        points[axis] = bytemuck::cast(where_active(active, lanes, &[lanes[active.trailing_zeros() as usize]; BATCH]));
    }
    if access.is_cube(dimensions).get() {
        let [across, down, faces] = &mut points;
        for ((s, t), &face) in across.iter_mut().zip(down).zip(&*faces) {
            let [upright_s, upright_t, _] = cube::upright::<Bits>([(*s).into(), (*t).into(), face.into()]);
            (*s, *t) = (upright_s.get(), upright_t.get());
        }
    }
    let sampling = access.sampling(dimensions);
    let mut channels = Footprints::new(&sampling, &points)
        .blend(access.flags.dmask, |address, bytes, offsets| wave.gather(address, bytes, offsets));
    for (register, channel) in (dst..).zip(access.channels()) {
        let values = &mut channels[channel];
        if access.flushes_samples().get() {
            for value in values.iter_mut() {
                *value = flush(U32::<Bits>::from(*value).cast::<f32>()).bits().get();
            }
        }
        let lanes = wave.vgpr_mut(register)[first..].first_chunk_mut().expect(WHOLE);
        *lanes = where_active(active, values, lanes);
    }
}

#[inline(always)]
fn where_active(active: u32, new: &Batch<u32>, old: &Batch<u32>) -> Batch<u32> {
    let mut values = *old;
    (0..BATCH).for_each(|lane| values[lane] ^= (old[lane] ^ new[lane]) & (active >> lane & 1).wrapping_neg());
    values
}
