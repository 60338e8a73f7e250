//! Reading an image whose length is not known yet.

use std::io::{self, BufRead, Read};

use crate::{Error, Result};

/// Gives an image's first `n` bytes, or fewer if there are no more.
pub(crate) type Prefix<'p, 'a> = &'p dyn Fn(usize) -> &'a [u8];

/// The first `length` bytes, all of them.
pub(crate) fn exactly<'a>(prefix: Prefix<'_, 'a>, length: u64, what: &'static str) -> Result<&'a [u8]> {
    let length = isize::try_from(length).map_err(|_| Error::Truncated(what))? as usize;
    prefix(length).get(..length).ok_or(Error::Truncated(what))
}

/// Compares byte by byte, so as not to read past a short string.
pub(crate) fn starts_with(prefix: Prefix<'_, '_>, magic: &[u8]) -> bool {
    (0..magic.len()).all(|at| prefix(at + 1).get(at) == Some(&magic[at]))
}

/// A stream that asks for no byte beyond the memory page of the last one read.
pub(crate) struct Cursor<'p, 'a> {
    prefix: Prefix<'p, 'a>,
    ahead: &'a [u8],
    pub position: usize,
}

impl<'p, 'a> Cursor<'p, 'a> {
    pub fn new(prefix: Prefix<'p, 'a>, position: usize) -> Self {
        Self { prefix, ahead: &[], position }
    }
}

impl BufRead for Cursor<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        const PAGE: usize = 4096;
        if self.ahead.is_empty() {
            let address = (self.prefix)(self.position).as_ptr_range().end.addr();
            self.ahead = (self.prefix)(self.position + PAGE - address % PAGE).get(self.position..).unwrap_or_default();
        }
        Ok(self.ahead)
    }

    fn consume(&mut self, count: usize) {
        self.ahead = &self.ahead[count..];
        self.position += count;
    }
}

impl Read for Cursor<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// Reads an unsigned little-endian integer of `size` bytes.
pub(crate) fn integer(stream: &mut dyn Read, size: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    stream.read_exact(&mut bytes[..size])?;
    Ok(u64::from_le_bytes(bytes))
}

/// For `map_err` on reads from a stream that holds `what`.
pub(crate) fn stream_error(what: &'static str) -> impl Fn(io::Error) -> Error + Copy {
    move |error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::Truncated(what),
        _ => Error::damaged(what, error),
    }
}
