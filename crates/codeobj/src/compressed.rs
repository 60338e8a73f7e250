//! Compressed offload bundles, versions 1 to 3.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use crate::error::within_limit;
use crate::reader::{Cursor, Prefix, exactly, integer, stream_error};
use crate::{Error, Result, bundle, elf, limits};

pub(crate) const MAGIC: &[u8; 4] = b"CCOB";
pub(crate) const WHAT: &str = "compressed bundle";

#[derive(Clone, Copy, Debug)]
enum Method {
    Zlib,
    Zstd,
}

impl Method {
    fn decoder<'s>(self, stream: impl BufRead + 's) -> Result<Box<dyn Read + 's>> {
        Ok(match self {
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(stream).map_err(stream_error(WHAT))?.single_frame()),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Compressed<'a> {
    method: Method,
    data: &'a [u8],
    pub inflated_size: u64,
    /// With the header.
    pub size: usize,
}

impl<'a> Compressed<'a> {
    pub fn read(prefix: Prefix<'_, 'a>) -> Result<Self> {
        let failed = stream_error(WHAT);
        let mut cursor = Cursor::new(prefix, MAGIC.len());
        let mut field = |size| integer(&mut cursor, size).map_err(failed);
        let (version, method) = (field(2)?, field(2)?);
        let (size, inflated_size) = match version {
            1 => (None, field(4)?),
            2 => (Some(field(4)?), field(4)?),
            3 => (Some(field(8)?), field(8)?),
            _ => return Err(Error::Unsupported(format!("compressed bundle version {version}"))),
        };
        let _hash = field(8)?;
        let method = match method {
            0 => Method::Zlib,
            1 => Method::Zstd,
            _ => return Err(Error::Unsupported(format!("compression method {method}"))),
        };
        within_limit("a bundle's inflated size", inflated_size, limits::INFLATED_BYTES)?;
        let start = cursor.position;
        let size = match size {
            Some(size) => size,
            None => {
                // Version 1 ends where its stream does.
                io::copy(&mut method.decoder(&mut cursor)?.take(inflated_size + 1), &mut io::sink()).map_err(failed)?;
                cursor.position as u64
            }
        };
        let data = exactly(prefix, size, WHAT)?.get(start..).ok_or(Error::Truncated(WHAT))?;
        Ok(Self { method, data, inflated_size, size: size as usize })
    }

    pub fn stream(&self) -> Result<Box<dyn Read + 'a>> {
        self.method.decoder(self.data)
    }

    /// Keeps nothing before the code object or SPIR-V at `range`, and stops early if neither is there.
    pub fn inflate(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let failed = stream_error(WHAT);
        let length = range.end - range.start;
        within_limit("a code object's inflated size", length, limits::INFLATED_OBJECT_BYTES)?;
        let mut stream = self.stream()?;
        io::copy(&mut stream.by_ref().take(range.start), &mut io::sink()).map_err(failed)?;
        let (mut stream, mut bytes) = (stream.take(length), Vec::new());
        stream.by_ref().take(elf::HEADER_BYTES).read_to_end(&mut bytes).map_err(failed)?;
        if !bytes.starts_with(bundle::SPIRV_MAGIC) {
            elf::header(&bytes)?;
        }
        stream.read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(Error::Truncated(WHAT)) }
    }
}
