//! The table of contents of a clang offload bundle.

use std::io::Read;
use std::ops::Range;

use target::TargetId;

use crate::error::within_limit;
use crate::reader::{integer, stream_error};
use crate::{Error, Result, limits};

pub(crate) const MAGIC: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const SPIRV_MAGIC: &[u8; 4] = &0x0723_0203_u32.to_le_bytes();
pub(crate) const WHAT: &str = "offload bundle";

pub(crate) struct Contents {
    pub parts: Vec<Part>,
    /// Where the last part, or the table itself, ends.
    pub size: u64,
}

pub(crate) struct Part {
    /// For instance `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    id: String,
    pub range: Range<u64>,
}

impl Contents {
    /// Reads the table and nothing after it.
    pub fn read(stream: &mut dyn Read) -> Result<Self> {
        let failed = stream_error(WHAT);
        let mut magic = [0; MAGIC.len()];
        stream.read_exact(&mut magic).map_err(failed)?;
        if magic != *MAGIC {
            return Err(Error::Unrecognized);
        }
        let count = integer(stream, 8).map_err(failed)?;
        let mut contents = Self { parts: Vec::new(), size: MAGIC.len() as u64 + 8 };
        for _ in 0..within_limit("a bundle's number of entries", count, limits::BUNDLE_ENTRIES)? {
            let mut field = || integer(stream, 8).map_err(failed);
            let (offset, size, id_length) = (field()?, field()?, field()?);
            let mut id =
                vec![0; within_limit("the length of a bundle entry's id", id_length, limits::BUNDLE_ID_BYTES)?];
            stream.read_exact(&mut id).map_err(failed)?;
            let end = offset.checked_add(size).ok_or(Error::Truncated(WHAT))?;
            contents.parts.push(Part { id: String::from_utf8_lossy(&id).into_owned(), range: offset..end });
            contents.size += 24 + id_length;
        }
        contents.size = contents.parts.iter().map(|part| part.range.end).fold(contents.size, u64::max);
        Ok(contents)
    }
}

impl Part {
    pub fn is_gpu_code(&self) -> bool {
        !self.range.is_empty() && self.id.contains("-amd-amdhsa")
    }

    /// Old compilers name no processor, and write one dash fewer before one that they do name. `unknown` is the
    /// triple's environment.
    pub fn target(&self) -> Option<TargetId> {
        let (_, rest) = self.id.split_once("-amd-amdhsa")?;
        let rest = rest.trim_start_matches('-');
        let name = rest.strip_prefix("unknown").unwrap_or(rest).trim_start_matches('-');
        TargetId::parse(name).filter(|id| !id.processor.is_empty())
    }

    /// New triples imply a processor: `amdgpu11.00` is gfx1100, and `amdgpu10.3` is gfx10-3-generic.
    pub fn target_of_triple(&self) -> Option<TargetId> {
        let (_, version) = self.id.split_once("-amd-amdhsa")?.0.split_once("-amdgpu")?;
        TargetId::parse(&match version.split_once('.') {
            Some((major, rest)) if rest.len() == 2 => format!("gfx{major}{rest}"),
            _ if version.is_empty() => return None,
            _ => format!("gfx{}-generic", version.replace('.', "-")),
        })
    }
}
