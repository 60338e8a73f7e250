//! Segments and relocations: how a code object lies in memory.

use std::ops::Range;

use object::elf::{PF_X, PT_LOAD, SHF_ALLOC};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};

use crate::elf::{Header, WHAT};
use crate::error::within_limit;
use crate::{Error, Result, limits};

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_RELATIVE64: u32 = 13;

#[derive(Debug)]
pub(crate) struct Segment {
    pub addresses: Range<u64>,
    /// No longer than `addresses`; the rest is zero.
    pub file: Range<usize>,
    pub executable: bool,
}

/// The loadable segments, in order of address.
pub(crate) fn segments(header: &Header, bytes: &[u8]) -> Result<Vec<Segment>> {
    let mut segments = Vec::<Segment>::new();
    for segment in header.program_headers(LE, bytes)?.iter().filter(|segment| segment.p_type(LE) == PT_LOAD) {
        let length = segment.data(LE, bytes).map_err(|()| Error::Truncated(WHAT))?.len();
        let (start, offset) = (segment.p_vaddr(LE), segment.p_offset(LE) as usize);
        let end = start.saturating_add(segment.p_memsz(LE));
        within_limit("a code object's size in memory", end, limits::LOADED_BYTES)?;
        if end - start < length as u64 || segments.last().is_some_and(|last| last.addresses.end > start) {
            return Err(Error::damaged(WHAT, "its segments overlap"));
        }
        let executable = segment.p_flags(LE) & PF_X != 0;
        segments.push(Segment { addresses: start..end, file: offset..offset + length, executable });
    }
    if segments.iter().map(|segment| segment.file.len()).sum::<usize>() > bytes.len() {
        return Err(Error::damaged(WHAT, "its segments overlap"));
    }
    if segments.is_empty() { Err(Error::damaged(WHAT, "it has nothing to load")) } else { Ok(segments) }
}

pub(crate) fn relocate(
    sections: &SectionTable<'_, Header>,
    bytes: &[u8],
    image: &mut [u8],
    base: u64,
    externals: &[(String, u64)],
) -> Result<()> {
    for section in sections.iter().filter(|section| section.sh_flags(LE) & u64::from(SHF_ALLOC) != 0) {
        let Some((relocations, link)) = section.rela(LE, bytes)? else { continue };
        let symbols = sections.symbol_table_by_index(LE, bytes, link)?;
        for relocation in relocations {
            let origin = match relocation.symbol(LE, false) {
                Some(index) => symbol_address(&symbols, index, base, externals)?,
                None => base,
            };
            let value = origin.wrapping_add_signed(relocation.r_addend(LE)).to_le_bytes();
            let field = match relocation.r_type(LE, false) {
                R_AMDGPU_NONE => continue,
                R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => &value[..],
                R_AMDGPU_ABS32 | R_AMDGPU_ABS32_LO => &value[..4],
                R_AMDGPU_ABS32_HI => &value[4..],
                other => return Err(Error::Unsupported(format!("relocation type {other}"))),
            };
            let place = image.get_mut(relocation.r_offset(LE) as usize..).and_then(|rest| rest.get_mut(..field.len()));
            place.ok_or_else(|| Error::damaged(WHAT, "a relocation lies outside it"))?.copy_from_slice(field);
        }
    }
    Ok(())
}

fn symbol_address(
    symbols: &SymbolTable<'_, Header>,
    index: SymbolIndex,
    base: u64,
    externals: &[(String, u64)],
) -> Result<u64> {
    let symbol = symbols.symbol(index)?;
    if symbol.is_absolute(LE) {
        Ok(symbol.st_value(LE))
    } else if !symbol.is_undefined(LE) {
        Ok(base.wrapping_add(symbol.st_value(LE)))
    } else {
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
        let given = externals.iter().find(|(known, _)| *known == name).map(|&(_, address)| address);
        given.or(symbol.is_weak().then_some(0)).ok_or_else(|| Error::UndefinedSymbol(name.into_owned()))
    }
}
