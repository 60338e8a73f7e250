//! HIP's three ways to name a texel format.

use abi::hipChannelFormatDesc;
use texel::{Format, Number};

use crate::{Error, Result, require};

/// A `hipArray_Format` and a number of channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArrayFormat {
    pub code: u32,
    pub channels: u32,
}

/// Each kind of channel with its `hipArray_Format`, in the order of `hipResourceViewFormat`.
const CHANNELS: [(Number, u8, u32); 8] = [
    (Number::Uint, 8, abi::HIP_AD_FORMAT_UNSIGNED_INT8),
    (Number::Sint, 8, abi::HIP_AD_FORMAT_SIGNED_INT8),
    (Number::Uint, 16, abi::HIP_AD_FORMAT_UNSIGNED_INT16),
    (Number::Sint, 16, abi::HIP_AD_FORMAT_SIGNED_INT16),
    (Number::Uint, 32, abi::HIP_AD_FORMAT_UNSIGNED_INT32),
    (Number::Sint, 32, abi::HIP_AD_FORMAT_SIGNED_INT32),
    (Number::Float, 16, abi::HIP_AD_FORMAT_HALF),
    (Number::Float, 32, abi::HIP_AD_FORMAT_FLOAT),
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

    pub fn to_channels(self) -> Result<hipChannelFormatDesc> {
        let Format { bits, number } = self.texel_format()?;
        let [x, y, z, w] = bits.map(i32::from);
        let f = match number {
            Number::Sint => abi::hipChannelFormatKindSigned,
            Number::Uint => abi::hipChannelFormatKindUnsigned,
            _ => abi::hipChannelFormatKindFloat,
        };
        Ok(hipChannelFormatDesc { x, y, z, w, f })
    }

    pub fn of_channels(wanted: hipChannelFormatDesc) -> Result<Self> {
        let channels = [wanted.x, wanted.y, wanted.z, wanted.w].iter().filter(|&&bits| bits != 0).count() as u32;
        let mut formats = CHANNELS.iter().map(|&(.., code)| Self { code, channels });
        let is_wanted = |it: hipChannelFormatDesc| bytemuck::bytes_of(&it) == bytemuck::bytes_of(&wanted);
        formats.find(|format| format.to_channels().is_ok_and(is_wanted)).ok_or_else(|| {
            Error::invalid("a texel has 1, 2 or 4 equal channels: integers of 8, 16 or 32 bits, or floats of 16 or 32")
        })
    }
}

pub fn texel_bytes(channels: hipChannelFormatDesc) -> Result<u64> {
    Ok(ArrayFormat::of_channels(channels)?.texel_format()?.bytes() as u64)
}
