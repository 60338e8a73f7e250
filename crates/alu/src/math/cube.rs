//! Cube maps: from a direction to a face and a place on it.

use crate::{Alu, F32};

pub struct CubePoint<A> {
    pub face: F32<A>,
    pub s: F32<A>,
    pub t: F32<A>,
    /// The largest coordinate, doubled.
    pub major: F32<A>,
}

/// In a tie, z goes before y, and y before x.
#[inline(always)]
pub fn on_cube<A: Alu>(x: F32<A>, y: F32<A>, z: F32<A>) -> CubePoint<A> {
    let along_z = x.abs().float_le(z.abs()) & y.abs().float_le(z.abs());
    let along_y = x.abs().float_le(y.abs());
    let by_axis =
        |for_x: F32<A>, for_y: F32<A>, for_z: F32<A>| along_z.select::<f32>(for_z, along_y.select(for_y, for_x));
    let major = by_axis(x, y, z);
    let mirrored = |value: F32<A>| major.lt(0.0).select(-value, value);
    CubePoint {
        face: by_axis(0.0.into(), 2.0.into(), 4.0.into()) + major.lt(0.0).select(1.0, 0.0),
        s: by_axis(mirrored(-z), x, mirrored(x)),
        t: by_axis(-y, mirrored(z), -y),
        major: major * 2.0,
    }
}

/// The place on a face that a sampler's coordinates stand for. The last counts eight for each layer, and then the face.
///
/// Graphics shaders divide by the size of the major axis, and run across a face from 1 to 2. The device library runs from
/// 0 to 1 and divides by the axis with its sign, which turns the three negative faces by half a circle. AMD's runtime has
/// no cube arrays, so the library is all that ever samples one.
#[inline(always)]
pub fn upright<A: Alu>([s, t, face]: [F32<A>; 3]) -> [F32<A>; 3] {
    let is_negative = face.round_even().to_u32().bit(0);
    let turned = |along: F32<A>| is_negative.select(F32::from(1.0) - along, along);
    [turned(s), turned(t), face]
}
