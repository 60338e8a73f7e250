//! Which of a texel's channels goes into which register. Only OpenCL's images have any order but the plain one.

use alu::{Alu, Bool, U32};

use crate::{ChannelMask, Texel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Red, green, blue and alpha, or the first few of them.
    Plain,
    Bgra,
    Argb,
    Abgr,
    Alpha,
    RedAlpha,
    Luminance,
    Intensity,
}

/// For each order, the channel that each register is loaded from. A missing channel reads as 0, but the fourth as 1.
const CHANNELS: [[u32; 4]; 8] =
    [[0, 1, 2, 3], [2, 1, 0, 3], [1, 2, 3, 0], [3, 2, 1, 0], [1, 1, 1, 0], [0, 2, 2, 1], [0, 0, 0, 3], [0, 0, 0, 0]];

/// An [`Order`] as a kernel finds it in a descriptor.
#[derive(Clone, Copy)]
pub struct DecodedOrder<A>(pub(crate) U32<A>);

impl<A: Alu> From<Order> for DecodedOrder<A> {
    fn from(order: Order) -> Self {
        Self((order as u32).into())
    }
}

impl<A: Alu> DecodedOrder<A> {
    #[inline(always)]
    pub fn is_plain(self) -> Bool<A> {
        self.0.is_zero()
    }

    #[inline(always)]
    fn may_reorder(self) -> bool {
        (!self.is_plain()).may_hold()
    }

    /// Whether the register is loaded from the channel.
    fn joins(self, register: usize, channel: u32) -> Bool<A> {
        let orders = (0..).zip(CHANNELS).fold(0, |set, (order, it)| set | u32::from(it[register] == channel) << order);
        U32::from(orders).bit(self.0)
    }

    /// The channels that must be loaded for these registers.
    #[inline(always)]
    pub fn channels_for(self, registers: ChannelMask) -> ChannelMask {
        if self.may_reorder() { 0b1111 } else { registers }
    }

    #[inline(always)]
    pub fn to_registers(self, texel: Texel<A>) -> Texel<A> {
        if !self.may_reorder() {
            return texel;
        }
        std::array::from_fn(|register| {
            (0..).zip(texel).fold(0.into(), |found, (channel, it)| self.joins(register, channel).select(it, found))
        })
    }

    /// A channel is stored from the first register that it is loaded into.
    #[inline(always)]
    pub fn to_channels(self, registers: Texel<A>) -> Texel<A> {
        if !self.may_reorder() {
            return registers;
        }
        [0, 1, 2, 3].map(|channel| {
            (0..4).rev().fold(0.into(), |found, at| self.joins(at, channel).select(registers[at], found))
        })
    }
}
