//! Makes one of Debian's programs or libraries load from the SDK's tree, on a system with older C and C++ libraries.
//!
//! The file gets a run path into the tree. Where it asks for a version of a symbol that Debian 12 lacks, it takes any
//! version instead, and links the library of `files/compat.cpp`, which has the functions that are altogether new.
//! Some of these files have hundreds of megabytes, so they are changed in place.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use object::elf::*;
use object::read::elf::{FileHeader, SectionHeader, SectionTable};
use object::{LittleEndian as LE, Pod, ReadCache, U16, U64, pod};

use crate::layout::{self, PRIVATE};

pub const COMPAT: &str = "librosehip-compat.so";
/// The newest symbol versions that Debian 12's libraries have.
const NEWEST: [(&str, &[u32]); 4] =
    [("GLIBC_", &[2, 36]), ("GLIBCXX_", &[3, 4, 30]), ("CXXABI_", &[1, 3, 13]), ("GCC_", &[12, 0, 0])];
const PAGE: u64 = 4096;

type Header = FileHeader64<LE>;
type Reader<'a> = &'a ReadCache<&'a File>;

/// `path` is the file's place in the tree. Scripts are left alone.
pub fn adapt(file: &File, path: &str) -> Result<()> {
    let reader = &ReadCache::new(file);
    let Ok(header) = Header::parse(reader) else { return Ok(()) };
    let sections = header.sections(LE, reader)?;
    let find = |kind| sections.iter().find(|section| section.sh_type(LE) == kind);
    let Some(dynamic) = find(SHT_DYNAMIC) else { return Ok(()) };
    let slots: &[Dyn64<LE>] = dynamic.data_as_array(LE, reader)?;
    let mut entries: Vec<_> = slots.iter().map(|entry| (entry.d_tag.get(LE) as u32, entry.d_val.get(LE))).collect();
    entries.retain(|(tag, _)| ![DT_NULL, DT_RPATH, DT_RUNPATH].contains(tag));
    if !entries.iter().any(|&(tag, _)| tag == DT_NEEDED) {
        return Ok(());
    }

    let mut strings_section = *sections.section(dynamic.link(LE))?;
    let mut strings = strings_section.data(LE, reader)?.to_vec();
    let mut add = |tag, text: &str| {
        entries.push((tag, strings.len() as u64));
        strings.extend(text.bytes().chain([0]));
    };
    let up = layout::way_up(path);
    // GCC's OpenMP opens its plug-in, which lies beside it.
    let own = if path.starts_with("gcc/lib/") { "$ORIGIN:" } else { "" };
    add(DT_RUNPATH, &format!("{own}$ORIGIN/{up}{PRIVATE}:$ORIGIN/{up}lib"));
    if drop_new_versions(file, reader, &sections)? {
        add(DT_NEEDED, COMPAT);
    }

    let (offset, address) = append_segment(file, reader, header, &strings)?;
    strings_section.sh_offset.set(LE, offset);
    strings_section.sh_addr.set(LE, address);
    strings_section.sh_size.set(LE, strings.len() as u64);
    let index = dynamic.link(LE).0 as u64;
    write(file, header.e_shoff(LE) + index * u64::from(header.e_shentsize(LE)), &[strings_section])?;

    ensure!(entries.len() < slots.len(), "its dynamic section has no room for more entries");
    entries.resize(slots.len(), (DT_NULL, 0));
    let entries = entries.into_iter().map(|(tag, value)| {
        let value = match tag {
            DT_STRTAB => address,
            DT_STRSZ => strings.len() as u64,
            _ => value,
        };
        Dyn64 { d_tag: U64::new(LE, tag.into()), d_val: U64::new(LE, value) }
    });
    write(file, dynamic.sh_offset(LE), &entries.collect::<Vec<_>>())
}

/// Returns whether there were any.
fn drop_new_versions<'a>(
    file: &File,
    reader: Reader<'a>,
    sections: &SectionTable<'a, Header, Reader<'a>>,
) -> Result<bool> {
    let find = |kind| sections.iter().find(|section| section.sh_type(LE) == kind);
    let (Some(needs), Some(symbols)) = (find(SHT_GNU_VERNEED), find(SHT_GNU_VERSYM)) else { return Ok(false) };
    let names = sections.strings(LE, reader, needs.link(LE))?;
    let is_new = |version: &Vernaux<LE>| version.name(LE, names).is_ok_and(is_too_new);
    let (mut libraries, _) = needs.gnu_verneed(LE, reader)?.context("it has no table of versions")?;
    let (mut dropped, mut library_at) = (Vec::new(), needs.sh_offset(LE));
    while let Some((library, versions)) = libraries.next()? {
        let versions: Vec<_> = versions.collect::<Result<_, _>>()?;
        let mut version_at = library_at + u64::from(library.vn_aux.get(LE));
        for version in &versions {
            if is_new(version) {
                // The entry keeps its place in the chain, and repeats a version that every system has.
                let old = versions.iter().find(|other| !is_new(other)).context("it needs only new versions")?;
                write(file, version_at, &[Vernaux { vna_hash: old.vna_hash, vna_name: old.vna_name, ..**version }])?;
                dropped.push(version.vna_other.get(LE));
            }
            version_at += u64::from(version.vna_next.get(LE));
        }
        library_at += u64::from(library.vn_next.get(LE));
    }
    let mut indices: Vec<U16<LE>> = symbols.data_as_array(LE, reader)?.to_vec();
    indices.iter_mut().filter(|index| dropped.contains(&index.get(LE))).for_each(|index| index.set(LE, VER_NDX_GLOBAL));
    write(file, symbols.sh_offset(LE), &indices)?;
    Ok(!dropped.is_empty())
}

fn is_too_new(version: &[u8]) -> bool {
    let version = String::from_utf8_lossy(version);
    NEWEST.iter().any(|&(prefix, newest)| {
        let numbers =
            version.strip_prefix(prefix).unwrap_or_default().split('.').map_while(|number| number.parse::<u32>().ok());
        numbers.gt(newest.iter().copied())
    })
}

/// Puts `bytes` at the end of the file, to be loaded after all else, and returns their offset and address. The segment
/// takes the place of a note in the table, which has no room to grow. The loader needs no note.
fn append_segment(file: &File, reader: Reader<'_>, header: &Header, bytes: &[u8]) -> Result<(u64, u64)> {
    let mut segments = header.program_headers(LE, reader)?.to_vec();
    let note = segments.iter().rposition(|segment| segment.p_type.get(LE) == PT_NOTE).context("it has no note")?;
    let mut added = segments.remove(note);
    let last = segments.iter().rposition(|segment| segment.p_type.get(LE) == PT_LOAD).context("it loads nothing")?;
    let offset = file.metadata()?.len().next_multiple_of(PAGE);
    let address = (segments[last].p_vaddr.get(LE) + segments[last].p_memsz.get(LE)).next_multiple_of(PAGE);
    added.p_type.set(LE, PT_LOAD);
    added.p_flags.set(LE, PF_R);
    added.p_offset.set(LE, offset);
    added.p_vaddr.set(LE, address);
    added.p_paddr.set(LE, address);
    added.p_filesz.set(LE, bytes.len() as u64);
    added.p_memsz.set(LE, bytes.len() as u64);
    added.p_align.set(LE, PAGE);
    segments.insert(last + 1, added);
    write(file, offset, bytes)?;
    write(file, header.e_phoff(LE), &segments)?;
    Ok((offset, address))
}

fn write<T: Pod>(file: &File, offset: u64, values: &[T]) -> Result<()> {
    Ok(file.write_all_at(pod::bytes_of_slice(values), offset)?)
}
