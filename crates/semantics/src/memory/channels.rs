//! A texel's channels in a lane's registers.

use texel::Number;

use crate::{Bits, F32, U32};

/// The 16 bits that a `d16` load makes of a channel.
pub fn narrow(channel: u32, number: Number) -> u32 {
    if number.is_integer() { channel & 0xffff } else { F32::<Bits>::from_raw(channel.into()).to_half().get() }
}

/// The channel that a `d16` store makes of the low 16 bits.
pub fn widen(half: u32, number: Number) -> u32 {
    match number {
        Number::Uint => half & 0xffff,
        Number::Sint => half as i16 as u32,
        _ => U32::<Bits>::from(half).half_to_float().bits().get(),
    }
}

/// The registers of loaded channels, and zeros after them.
pub fn to_registers(channels: impl Iterator<Item = u32>, number: Number, d16: bool) -> [u32; 5] {
    let mut registers = [0; 5];
    for (index, channel) in channels.enumerate() {
        if d16 {
            registers[index / 2] |= narrow(channel, number) << (index % 2 * 16);
        } else {
            registers[index] = channel;
        }
    }
    registers
}

pub fn from_registers(registers: [u32; 4], number: Number, d16: bool) -> [u32; 4] {
    if d16 { [0, 1, 2, 3].map(|index| widen(registers[index / 2] >> (index % 2 * 16), number)) } else { registers }
}
