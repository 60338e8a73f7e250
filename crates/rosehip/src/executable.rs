//! What a program's file says about how it is linked.

use std::fs::File;
use std::path::Path;

use memchr::memmem;
use memmap2::Mmap;
use object::LittleEndian as LE;
use object::elf::{DT_NEEDED, DT_RPATH, DT_SONAME, FileHeader64, PT_INTERP};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable};

/// Refuses pipes and devices, which could keep the reader waiting.
pub fn map(path: &Path) -> anyhow::Result<Mmap> {
    anyhow::ensure!(path.metadata()?.is_file(), "not a regular file");
    // SAFETY: the mapping is only read, and like any reader of mapped files we assume that nobody writes to it.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

pub struct Executable<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, FileHeader64<LE>>,
    pub is_static: bool,
}

impl<'a> Executable<'a> {
    pub fn parse(bytes: &'a [u8]) -> object::Result<Self> {
        let header = FileHeader64::<LE>::parse(bytes)?;
        let is_static = header.program_headers(LE, bytes)?.iter().all(|segment| segment.p_type(LE) != PT_INTERP);
        Ok(Self { bytes, sections: header.sections(LE, bytes)?, is_static })
    }

    pub fn section(&self, name: &str) -> Option<object::Result<&'a [u8]>> {
        self.sections.section_by_name(LE, name.as_bytes()).map(|(_, section)| section.data(LE, self.bytes))
    }

    /// Among its string constants and the names of its symbols and libraries.
    pub fn mentions(&self, text: &str) -> bool {
        let mut tables = [".rodata", ".dynstr", ".strtab"].into_iter().filter_map(|name| self.section(name)?.ok());
        tables.any(|table| memmem::find(table, text.as_bytes()).is_some())
    }

    /// Whether the name of a library that it needs starts so.
    pub fn links(&self, library: &str) -> bool {
        self.dynamic_strings(DT_NEEDED).iter().any(|needed| needed.starts_with(library.as_bytes()))
    }

    /// Unlike `DT_RUNPATH`, it comes before `LD_LIBRARY_PATH`.
    pub fn has_rpath(&self) -> bool {
        !self.dynamic_strings(DT_RPATH).is_empty()
    }

    pub fn soname(&self) -> Option<&'a [u8]> {
        self.dynamic_strings(DT_SONAME).pop()
    }

    /// Whether it has OpenMP's or OpenACC's code for an AMD GPU.
    pub fn offloads(&self) -> bool {
        let name = codeobj::offload_section(|name| self.section(name).is_some());
        name.and_then(|name| self.section(name)?.ok())
            .is_some_and(|bytes| !codeobj::Image::embedded_in(bytes).is_empty())
    }

    fn dynamic_strings(&self, tag: u32) -> Vec<&'a [u8]> {
        let Ok(Some((entries, link))) = self.sections.dynamic(LE, self.bytes) else { return Vec::new() };
        let strings = self.sections.strings(LE, self.bytes, link).unwrap_or_default();
        entries
            .iter()
            .filter(|entry| entry.tag32(LE) == Some(tag))
            .flat_map(|entry| entry.string(LE, strings))
            .collect()
    }
}
