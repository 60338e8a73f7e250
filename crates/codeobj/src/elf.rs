//! The ELF header of a code object.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use target::TargetId;

use crate::error::within_limit;
use crate::reader::{Prefix, exactly};
use crate::{Error, Result, limits};

pub(crate) type Header = FileHeader64<LE>;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
/// How every code object starts: 64 bits, little-endian, version 1, for HSA.
pub(crate) const IDENTITY: &[u8] = &[0x7f, b'E', b'L', b'F', 2, 1, 1, ELFOSABI_AMDGPU_HSA];
pub(crate) const HEADER_BYTES: u64 = size_of::<Header>() as u64;
pub(crate) const WHAT: &str = "code object";

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::damaged(WHAT, error)
    }
}

/// Accepts only what an AMD GPU's loader would.
pub(crate) fn header(bytes: &[u8]) -> Result<&Header> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(Error::Unrecognized);
    }
    if (bytes.len() as u64) < HEADER_BYTES {
        return Err(Error::Truncated(WHAT));
    }
    let header = Header::parse(bytes).map_err(|_| Error::Unrecognized)?;
    if header.e_machine(LE) != elf::EM_AMDGPU {
        Err(Error::Unrecognized)
    } else if header.e_ident.os_abi != ELFOSABI_AMDGPU_HSA {
        Err(Error::Unsupported("a code object for a graphics driver".to_owned()))
    } else if !(3..=6).contains(&version(header)) {
        Err(Error::Unsupported(format!("code object version {}", version(header))))
    } else if header.e_type(LE) != elf::ET_DYN {
        Err(Error::Unsupported("a code object that has not been linked".to_owned()))
    } else {
        Ok(header)
    }
}

pub(crate) fn version(header: &Header) -> u8 {
    header.e_ident.abi_version.saturating_add(2)
}

pub(crate) fn target(header: &Header) -> TargetId {
    TargetId::from_elf_flags(header.e_flags(LE), version(header))
}

/// Follows the header's tables to the end of the last thing that they name.
pub(crate) fn whole_file<'a>(prefix: Prefix<'_, 'a>) -> Result<&'a [u8]> {
    let header = header(prefix(HEADER_BYTES as usize))?;
    let end = |(offset, size): (u64, u64)| offset.saturating_add(size);
    let table_end = |offset, count: u16, size: u16| end((offset, u64::from(count) * u64::from(size)));
    let segments_end = table_end(header.e_phoff(LE), header.e_phnum(LE), header.e_phentsize(LE));
    let sections_end = table_end(header.e_shoff(LE), header.e_shnum(LE), header.e_shentsize(LE));
    let tables = exactly(prefix, segments_end.max(sections_end).max(HEADER_BYTES), WHAT)?;
    let segments = header.program_headers(LE, tables)?.iter().map(|segment| segment.file_range(LE));
    let sections = header.section_headers(LE, tables)?;
    within_limit("a code object's number of sections", sections.len() as u64, limits::SECTIONS)?;
    let sections = sections.iter().filter_map(|section| section.file_range(LE));
    let file = exactly(prefix, segments.chain(sections.clone()).map(end).fold(tables.len() as u64, u64::max), WHAT)?;
    // Otherwise a small file could have the same notes or relocations read thousands of times.
    if sections.map(|(_, size)| size).sum::<u64>() > file.len() as u64 {
        return Err(Error::damaged(WHAT, "its sections overlap"));
    }
    Ok(file)
}
