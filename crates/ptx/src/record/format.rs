//! Reading and writing texels whose format is known only when the kernel runs.

use device::FaultKind;
use ir::{Lifter, Value};
use semantics::math::float::{clamp, max};
use semantics::math::transcendental::{exp2, log2};
use semantics::{Access, Address, Machine, Space};
use target::Generation;
use texel::Number;

use super::{Bool, F32, I32, U32, U64, number, row};

pub type Texel = [U32; 4];

/// A bit for each channel that is wanted.
pub type Channels = u8;

/// The same in every lane.
#[derive(Clone, Copy)]
pub struct Format {
    /// 0 if the descriptor has no format.
    channels: U32,
    /// The logarithm of a channel's bytes.
    width: U32,
    number: U32,
}

/// A format whose channels are known to have so many bits.
#[derive(Clone, Copy)]
pub struct Sized {
    format: Format,
    bits: u32,
}

/// Where a texel lies, if it does.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: U64,
    pub exists: Bool,
}

/// The width of formats whose channels differ in size. HIP cannot make them.
const MIXED: u32 = 3;

/// Looks `code` up in a table of `count` numbers below 16.
fn look_up(code: U32, count: u32, entry: impl Fn(u32) -> u32) -> U32 {
    let word = (0..count.div_ceil(8)).fold(U32::from(0), |found, word| {
        let entries = (0..8).fold(0, |entries, place| entries | entry(8 * word + place) << (4 * place));
        (code >> 3).eq(word).select(entries, found)
    });
    (word >> (code << 2)) & 15
}

impl Format {
    /// As [`texel::buffer_format`] numbers them.
    pub fn numbered(generation: Generation, code: U32) -> Self {
        let property = |code, count, of: fn(texel::Format) -> u32| {
            look_up(code, count, |code| texel::buffer_format(generation, code).map_or(0, of))
        };
        let width = |format: texel::Format| match format.bits[0] {
            bits @ (8 | 16 | 32) => (bits / 8).ilog2(),
            _ => MIXED,
        };
        let (layout, layouts, number) = match generation {
            Generation::Gfx9 => (code & 15, 16, code >> 4),
            _ => (code, 80, property(code, 80, |format| format.number as u32)),
        };
        let channels = property(layout, layouts, |format| format.channels() as u32);
        Self { channels, width: property(layout, layouts, width), number }
    }

    pub fn bytes(self) -> U32 {
        self.channels << self.width
    }

    fn is_one_of<const N: usize>(self, numbers: [Number; N]) -> Bool {
        U32::from(numbers.iter().fold(0, |set, &number| set | 1 << number as u32)).bit(self.number)
    }

    pub fn is_integer(self) -> Bool {
        self.is_one_of([Number::Uint, Number::Sint])
    }

    /// 1 in a register.
    pub fn one(self) -> U32 {
        self.is_integer().select(1, 1f32.to_bits())
    }

    /// The same texels as plain bits, in channels of up to a dword.
    pub fn packed(self, number: Number) -> Self {
        let width = self.width.eq(MIXED).select(MIXED, self.bytes().trailing_zeros().min(2));
        Self { channels: (self.bytes() + 3) >> 2, width, number: (number as u32).into() }
    }

    /// The part of a register that fits in a channel.
    pub fn truncate(self, register: U32) -> U32 {
        register & (U32::from(u32::MAX) >> (U32::from(32) - (U32::from(8) << self.width)))
    }

    /// Two channels to a register, as `d16` loads give them.
    pub fn narrow(self, channels: &[U32]) -> Vec<U32> {
        let half = |channel: &U32| self.is_integer().select::<u32>(*channel & 0xffff, channel.cast::<f32>().to_half());
        channels.chunks(2).map(|pair| half(&pair[0]) | pair.get(1).map_or(0.into(), half) << 16).collect()
    }

    /// The reverse, for `d16` stores.
    pub fn widen(self, registers: Texel) -> Texel {
        std::array::from_fn(|index| {
            let half = registers[index / 2] >> (16 * (index as u32 % 2));
            let whole = self.is_one_of([Number::Sint]).select::<u32>(half.signed_field(0, 16).cast(), half & 0xffff);
            self.is_integer().select(whole, half.half_to_float().bits())
        })
    }

    /// Records `work` once for each size of channel.
    pub fn by_size(self, m: &mut Lifter, work: impl Fn(&mut Lifter, Sized) -> Texel) -> Texel {
        let sized = |m: &mut Lifter, bits| work(m, Sized { format: self, bits });
        m.either(self.width.eq(2), |m, is_wide| {
            if is_wide {
                return sized(m, 32);
            }
            m.require(self.width.ne(MIXED), FaultKind::Instruction("a texel of 10 or 11 bits (on this device)".into()));
            m.either(self.width.is_zero(), |m, is_byte| sized(m, if is_byte { 8 } else { 16 }))
        })
    }
}

impl Place {
    pub fn access(self, bytes: u32) -> Access<Value> {
        let address = Address { space: Space::Global, low: row(self.address.low()), high: row(self.address.high()) };
        Access { address, bytes: bytes as u8, in_range: Some(row(self.exists.select::<u32>(bytes, 0))) }
    }
}

impl Sized {
    fn access(self, place: Place, channel: u32) -> Access<Value> {
        let bytes = self.bits / 8;
        // The mask changes nothing, but proves the alignment.
        let address = (place.address & !u64::from(bytes - 1)) + u64::from(channel * bytes);
        Place { address, exists: place.exists & self.format.channels.gt(channel) }.access(bytes)
    }

    /// A texel that does not exist is all zero. In others, missing channels are 0, but the fourth is 1.
    pub fn load(self, m: &mut Lifter, place: Place, wanted: Channels) -> Texel {
        let mut texel = [U32::from(0); 4];
        for channel in (0..4).filter(|channel| wanted >> channel & 1 != 0) {
            let field = number(m.load(self.access(place, channel))[0]);
            texel[channel as usize] = if self.bits == 32 { field } else { self.decode(m, field, channel) };
        }
        texel[3] = (place.exists & self.format.channels.lt(4)).select(self.format.one(), texel[3]);
        texel
    }

    pub fn store(self, m: &mut Lifter, place: Place, texel: Texel) {
        for (channel, value) in (0..).zip(texel) {
            let field = if self.bits == 32 { value } else { self.encode(value) };
            m.store(self.access(place, channel), [row(field); 4]);
        }
    }

    fn is_signed(self) -> Bool {
        self.format.is_one_of([Number::Snorm, Number::Sscaled, Number::Sint])
    }

    /// The least and the greatest whole number in a channel, and the one that stands for 1.
    fn range(self) -> (I32, I32, F32) {
        let most = self.is_signed().select::<i32>((1 << (self.bits - 1)) - 1, (1 << self.bits) - 1);
        let is_fraction = self.format.is_one_of([Number::Unorm, Number::Snorm, Number::Srgb]);
        (self.is_signed().select(!most, 0), most, is_fraction.select(most.to_float::<f32>(), 1.0))
    }

    fn decode(self, m: &mut Lifter, field: U32, channel: u32) -> U32 {
        let whole = self.is_signed().select::<i32>(field.signed_field(0, self.bits), field.cast::<i32>());
        let floor = self.format.is_one_of([Number::Snorm]).select(-1.0, f32::MIN);
        let mut value = max(whole.to_float::<f32>() / self.range().2, floor);
        if self.bits == 16 {
            value = self.format.is_one_of([Number::Float]).select(field.half_to_float(), value);
        } else if channel < 3 {
            let curved = |_: &mut Lifter, is_srgb| [if is_srgb { linear_of_srgb(value) } else { value }.bits()];
            value = m.either(self.format.is_one_of([Number::Srgb]), curved)[0].cast();
        }
        self.format.is_integer().select(whole.cast::<u32>(), value.bits())
    }

    fn encode(self, register: U32) -> U32 {
        let ((least, most, one), value) = (self.range(), register.cast::<f32>());
        let fraction = self.is_signed().select(max(value, (-1.0).into()), clamp(value, true));
        let from_float = one.eq(1.0).select::<f32>(value, (fraction * one).round_even()).to_i32();
        let from_integer = self.is_signed().select::<u32>(register, register.min(most.cast::<u32>())).cast::<i32>();
        let whole = self.format.is_integer().select::<i32>(from_integer, from_float).max(least).min(most);
        self.format.is_one_of([Number::Float]).select(value.to_half(), whole.cast::<u32>())
    }
}

fn linear_of_srgb(value: F32) -> F32 {
    value.float_le(0.04045).select(value / 12.92, exp2(log2((value + 0.055) / 1.055) * 2.4))
}
