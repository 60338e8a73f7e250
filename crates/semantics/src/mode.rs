//! The MODE register.

use isa::Banks;
use target::Architecture;

/// How a wave rounds, flushes and indexes registers. Translation treats it as a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Mode {
    pub bits: u32,
    /// gfx9's register indexing: the offset in bits 7:0, and in 15:12 which of `src0`, `src1`, `src2`, `dst` it moves.
    pub indexing: u32,
}

/// f16 and f64 share their settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    HalfOrDouble,
}

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const HALF_OVERFLOW_CLAMP: u32 = 1 << 23;

    /// These two are no bits of the hardware's. They say how the wave was launched, which is as constant as MODE: in
    /// a cluster of several workgroups, and with [memory for barriers](target::BARRIER_BYTES).
    pub const IN_CLUSTER: u32 = 1 << 31;
    pub const HAS_BARRIER_MEMORY: u32 = 1 << 30;
    /// The bits that a wave can read and write.
    pub const VISIBLE: u32 = !(Self::IN_CLUSTER | Self::HAS_BARRIER_MEMORY);

    /// The banks that vector operands are in. Other GPUs than gfx1250 have other things in those bits.
    #[inline(always)]
    pub fn banks(self, architecture: Architecture) -> Banks {
        Banks(if architecture.has_register_banks() { (self.bits >> Banks::SHIFT) as u8 } else { 0 })
    }

    fn setting(self, first_bit: u32, precision: Precision) -> u32 {
        self.bits >> (first_bit + 2 * precision as u32) & 3
    }

    /// 0 to nearest, 1 up, 2 down, 3 towards zero.
    #[inline]
    pub fn rounding(self, precision: Precision) -> u32 {
        self.setting(0, precision)
    }

    #[inline]
    pub fn rounds_in_a_direction(self) -> bool {
        self.bits & 15 != 0
    }

    #[inline]
    pub fn flushes_inputs(self, precision: Precision) -> bool {
        self.setting(4, precision) & 1 == 0
    }

    #[inline]
    pub fn flushes_results(self, precision: Precision) -> bool {
        self.setting(4, precision) & 2 == 0
    }

    /// Rounds to nearest and keeps denormals, at every precision.
    #[inline]
    pub fn is_default(self) -> bool {
        self.bits & (0xff | Self::HALF_OVERFLOW_CLAMP) == 0xf0
    }

    #[inline]
    pub fn has(self, flag: u32) -> bool {
        self.bits & flag != 0
    }
}
