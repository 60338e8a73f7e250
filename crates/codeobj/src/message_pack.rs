//! A cursor over MessagePack that can step over values without building them.

use rmp::{Marker, decode};

use crate::{Error, Result};

const WHAT: &str = "kernel metadata";

pub(crate) struct Values<'a>(pub &'a [u8]);

impl<'a> Values<'a> {
    pub fn integer(&mut self) -> Result<u32> {
        decode::read_int(&mut self.0).map_err(|_| expected("a 32-bit number"))
    }

    pub fn wide_integer(&mut self) -> Result<u64> {
        decode::read_int(&mut self.0).map_err(|_| expected("a number"))
    }

    /// Hand-written metadata may use a number.
    pub fn boolean(&mut self) -> Result<bool> {
        match Marker::from_u8(self.take(1)?[0]) {
            Marker::True | Marker::FixPos(1) => Ok(true),
            Marker::False | Marker::FixPos(0) => Ok(false),
            _ => Err(expected("true or false")),
        }
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = decode::read_str_len(&mut self.0).map_err(|_| expected("a string"))?;
        self.take(length as usize)
    }

    pub fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }

    /// Calls `element`, which must consume one value, for each of an array's.
    pub fn array(&mut self, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let length = decode::read_array_len(&mut self.0).map_err(|_| expected("an array"))?;
        (0..length).try_for_each(|_| element(self))
    }

    /// Calls `field`, which must consume one value, with each key of a map.
    pub fn map(&mut self, mut field: impl FnMut(&'a [u8], &mut Self) -> Result<()>) -> Result<()> {
        let length = decode::read_map_len(&mut self.0).map_err(|_| expected("a map"))?;
        (0..length).try_for_each(|_| field(self.bytes()?, self))
    }

    /// Counts instead of recursing, so any depth of nesting will do.
    pub fn skip(&mut self) -> Result<()> {
        let mut pending = 1;
        while pending > 0 {
            let (bytes, children) = match Marker::from_u8(self.take(1)?[0]) {
                Marker::FixStr(length) => (length.into(), 0),
                Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => (0, 0),
                Marker::U8 | Marker::I8 => (1, 0),
                Marker::U16 | Marker::I16 => (2, 0),
                Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
                Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
                Marker::Str8 | Marker::Bin8 => (self.length(1)?, 0),
                Marker::Str16 | Marker::Bin16 => (self.length(2)?, 0),
                Marker::Str32 | Marker::Bin32 => (self.length(4)?, 0),
                Marker::FixArray(length) => (0, length.into()),
                Marker::Array16 => (0, self.length(2)?),
                Marker::Array32 => (0, self.length(4)?),
                Marker::FixMap(length) => (0, 2 * usize::from(length)),
                Marker::Map16 => (0, 2 * self.length(2)?),
                Marker::Map32 => (0, 2 * self.length(4)?),
                _ => return Err(expected("a value")),
            };
            self.take(bytes)?;
            pending = children.saturating_add(pending - 1);
        }
        Ok(())
    }

    fn length(&mut self, size: usize) -> Result<usize> {
        Ok(self.take(size)?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
    }

    #[inline]
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        match self.0.split_off(..count) {
            Some(bytes) => Ok(bytes),
            None => Err(Error::Truncated(WHAT)),
        }
    }
}

fn expected(value: &str) -> Error {
    Error::damaged(WHAT, format!("expected {value}"))
}
