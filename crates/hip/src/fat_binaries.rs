//! The GPU code of the program and its libraries, found without waiting for their constructors to register it.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use fatbin::PackedLibrary;
use libc::dl_phdr_info;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};
use runtime::program::registry::{self, FatBinary};
use runtime::{Result, Status};
use settings::Settings;
use target::TargetId;

use crate::host::{image_at, kpack_reference_at};

/// Points at a translation unit's code objects.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: [u8; 4],
    version: u32,
    address: u64,
    /// Its place among the wrappers of a library whose code is in kpack archives.
    unit: u64,
}

impl Wrapper {
    pub fn binary(self) -> Result<FatBinary> {
        match (&self.magic, self.version) {
            (b"FPIH", 1) => Ok(FatBinary::Embedded(self.address)),
            (b"HIPK", 1) => Ok(FatBinary::Packed { reference: self.address, unit: self.unit as u32 }),
            _ => Err(Status::InvalidImage.because("a program or library has GPU code in an unknown wrapper")),
        }
    }
}

#[derive(Default)]
struct Census {
    targets: Vec<Vec<TargetId>>,
    /// All the units of a library share one reference to its archives, which are searched once.
    seen: BTreeSet<u64>,
}

impl Census {
    fn add(&mut self, binary: FatBinary) {
        let targets = match binary {
            FatBinary::Embedded(address) if self.seen.insert(address) => image_at(address).map(|it| it.targets()),
            FatBinary::Packed { reference, .. } if self.seen.insert(reference) => {
                packed_library(reference).map(|it| it.targets())
            }
            _ => return,
        };
        self.targets.extend(targets);
    }
}

/// What each fat binary in the process has code for, whether it is registered or not. The loader maps and relocates all
/// the libraries that it loads together before it runs the first constructor.
pub fn targets() -> Vec<Vec<TargetId>> {
    extern "C" fn visit(object: *mut dl_phdr_info, _: usize, census: *mut c_void) -> c_int {
        // SAFETY: the loader passes its description of an object that stays mapped meanwhile, and the census below.
        let (object, census) = unsafe { (&*object, &mut *census.cast::<Census>()) };
        wrappers(object).flat_map(Wrapper::binary).for_each(|binary| census.add(binary));
        0
    }
    let mut census = Census::default();
    registry::for_each_binary(|binary| census.add(binary));
    // SAFETY: `visit` takes the census for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut census).cast()) };
    census.targets
}

pub fn packed_library(reference: u64) -> codeobj::Result<PackedLibrary<'static>> {
    let folder = file_at(reference).as_deref().and_then(Path::parent).map(Path::to_owned).unwrap_or_default();
    Ok(PackedLibrary { reference: kpack_reference_at(reference)?, folder, settings: &settings().kpack })
}

pub fn settings() -> &'static Settings {
    process::settings().expect("code is sought only once the core has started")
}

/// The loader's name for a file may be a link, or count from a folder that the program has left.
fn file_at(address: u64) -> Option<PathBuf> {
    host::mappings::all().ok()?.into_iter().find(|mapping| mapping.addresses.contains(&address))?.file
}

fn wrappers(object: &dl_phdr_info) -> impl Iterator<Item = Wrapper> {
    // SAFETY: the loader gives each object a name and its program headers.
    let (name, segments) = unsafe {
        (CStr::from_ptr(object.dlpi_name), slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()))
    };
    // The file may have been replaced since it was loaded.
    let is_mapped = |section: &Range<u64>| {
        let mut readable = segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_R != 0);
        readable.any(|it| it.p_vaddr <= section.start && section.end <= it.p_vaddr + it.p_memsz)
    };
    let path = if name.is_empty() { c"/proc/self/exe" } else { name };
    let section = wrapper_section(OsStr::from_bytes(path.to_bytes())).filter(is_mapped).unwrap_or_default();
    let first = object.dlpi_addr.wrapping_add(section.start) as *const Wrapper;
    let count = (section.end - section.start) as usize / size_of::<Wrapper>();
    // SAFETY: the section lies in a readable segment, and any bytes make a wrapper.
    (0..count).map(move |index| unsafe { first.add(index).read_unaligned() })
}

/// Section headers are not mapped, so only the file has them.
fn wrapper_section(path: &OsStr) -> Option<Range<u64>> {
    let file = ReadCache::new(File::open(path).ok()?);
    let sections = FileHeader64::<LittleEndian>::parse(&file).ok()?.sections(LittleEndian, &file).ok()?;
    let (_, section) = sections.section_by_name(LittleEndian, b".hipFatBinSegment")?;
    let start = section.sh_addr(LittleEndian);
    Some(start..start.checked_add(section.sh_size(LittleEndian))?)
}
