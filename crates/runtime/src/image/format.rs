//! HIP's three ways to name a texel format.

use texel::{Format, Number};

use crate::{Error, Result, require};

/// `hipChannelFormatDesc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ChannelFormat {
    pub bits: [i32; 4],
    pub kind: u32,
}

/// A `hipArray_Format` and a number of channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ArrayFormat {
    pub code: u32,
    pub channels: u32,
}

/// By `hipChannelFormatKind`.
const KINDS: [Number; 3] = [Number::Sint, Number::Uint, Number::Float];

/// Each kind of channel with its `hipArray_Format`, in the order of `hipResourceViewFormat`.
const CHANNELS: [(Number, u8, u32); 8] = [
    (Number::Uint, 8, 0x01),
    (Number::Sint, 8, 0x08),
    (Number::Uint, 16, 0x02),
    (Number::Sint, 16, 0x09),
    (Number::Uint, 32, 0x03),
    (Number::Sint, 32, 0x0a),
    (Number::Float, 16, 0x10),
    (Number::Float, 32, 0x20),
];
const CHANNEL_COUNTS: [u32; 3] = [1, 2, 4];

impl ArrayFormat {
    /// Takes a `hipResourceViewFormat` other than none. The block-compressed ones are refused, as by AMD's runtime.
    pub(super) fn of_view(code: u32) -> Result<Self> {
        let index = code as usize - 1;
        let &(.., code) =
            CHANNELS.get(index / 3).ok_or_else(|| Error::invalid("the view's format is not supported"))?;
        Ok(Self { code, channels: CHANNEL_COUNTS[index % 3] })
    }

    pub(super) fn texel_format(self) -> Result<Format> {
        require(CHANNEL_COUNTS.contains(&self.channels), "a texel has 1, 2 or 4 channels")?;
        let found = CHANNELS.iter().find(|&&(.., code)| code == self.code);
        let &(number, bits, _) = found.ok_or_else(|| Error::invalid("the format is unknown"))?;
        Ok(Format::uniform(bits, self.channels as usize, number))
    }

    pub fn to_channels(self) -> Result<ChannelFormat> {
        let Format { bits, number } = self.texel_format()?;
        let kind = KINDS.iter().position(|&kind| kind == number).unwrap_or_default() as u32;
        Ok(ChannelFormat { bits: bits.map(i32::from), kind })
    }
}

impl ChannelFormat {
    pub fn to_array_format(self) -> Result<ArrayFormat> {
        let channels = self.bits.iter().filter(|&&bits| bits != 0).count() as u32;
        let mut formats = CHANNELS.iter().map(|&(.., code)| ArrayFormat { code, channels });
        formats.find(|format| format.to_channels().is_ok_and(|it| it == self)).ok_or_else(|| {
            Error::invalid("a texel has 1, 2 or 4 equal channels: integers of 8, 16 or 32 bits, or floats of 16 or 32")
        })
    }

    pub fn texel_bytes(self) -> Result<u64> {
        Ok(self.to_array_format()?.texel_format()?.bytes() as u64)
    }
}
