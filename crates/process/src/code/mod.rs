//! The GPU code of the program and its libraries, found without waiting for their constructors to register it.

mod in_memory;

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use codeobj::{FatBinary, Image};
use fatbin::PackedLibrary;
use libc::dl_phdr_info;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};
use platform::{Cause, Result};
use settings::Settings;
use target::TargetId;

pub use self::in_memory::image_at;
use self::in_memory::kpack_reference_at;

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
            _ => Err(Cause::InvalidCode.because("a program or library has GPU code in an unknown wrapper")),
        }
    }
}

/// What each bundle of GPU code in the process was built for.
#[derive(Default)]
pub struct Census {
    targets: Vec<Vec<TargetId>>,
    /// All the units of a library share one reference to its archives, which are searched once.
    seen: BTreeSet<u64>,
}

impl Census {
    pub fn add(&mut self, binary: FatBinary) {
        let targets = match binary {
            FatBinary::Embedded(address) if self.seen.insert(address) => image_at(address).map(|it| it.targets()),
            FatBinary::Packed { reference, .. } if self.seen.insert(reference) => {
                packed_library(reference).map(|it| it.targets())
            }
            _ => return,
        };
        self.targets.extend(targets);
    }

    /// Adds what the program and its libraries have. The loader maps and relocates all the libraries that it loads
    /// together before it runs the first constructor.
    pub fn with_loaded_files(mut self) -> Vec<Vec<TargetId>> {
        extern "C" fn visit(object: *mut dl_phdr_info, _: usize, census: *mut c_void) -> c_int {
            // SAFETY: the loader passes its description of an object that stays mapped meanwhile, and the census below.
            let (object, census) = unsafe { (&*object, &mut *census.cast::<Census>()) };
            census.add_file(object);
            0
        }
        // SAFETY: `visit` takes the census for what it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut self).cast()) };
        self.targets
    }

    fn add_file(&mut self, object: &dl_phdr_info) {
        // SAFETY: the loader gives each object a name.
        let name = unsafe { CStr::from_ptr(object.dlpi_name) };
        let path = if name.is_empty() { c"/proc/self/exe" } else { name };
        let sections = code_sections(OsStr::from_bytes(path.to_bytes())).unwrap_or_default();
        let [wrappers, offloaded] = sections.map(|section| mapped(object, section));
        for wrapper in wrappers.chunks_exact(size_of::<Wrapper>()) {
            // SAFETY: the chunk is as long as a wrapper, and any bytes make one.
            let wrapper = unsafe { wrapper.as_ptr().cast::<Wrapper>().read_unaligned() };
            wrapper.binary().into_iter().for_each(|binary| self.add(binary));
        }
        let targets: Vec<_> = Image::embedded_in(offloaded).iter().flat_map(Image::targets).collect();
        self.targets.extend((!targets.is_empty()).then_some(targets));
    }
}

pub fn packed_library(reference: u64) -> codeobj::Result<PackedLibrary<'static>> {
    let folder = file_at(reference).as_deref().and_then(Path::parent).map(Path::to_owned).unwrap_or_default();
    Ok(PackedLibrary { reference: kpack_reference_at(reference)?, folder, settings: &settings().kpack })
}

pub fn settings() -> &'static Settings {
    crate::settings().expect("code is sought only once the core has started")
}

/// The loader's name for a file may be a link, or count from a folder that the program has left.
fn file_at(address: u64) -> Option<PathBuf> {
    host::mappings::all().ok()?.into_iter().find(|mapping| mapping.addresses.contains(&address))?.file
}

/// Gives nothing unless the section lies in a readable segment: the file may have been replaced since it was loaded.
fn mapped(object: &dl_phdr_info, section: Range<u64>) -> &[u8] {
    // SAFETY: the loader gives each object its program headers.
    let segments = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let mut readable = segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_R != 0);
    if section.is_empty() || !readable.any(|it| it.p_vaddr <= section.start && section.end <= it.p_vaddr + it.p_memsz) {
        return &[];
    }
    let start = object.dlpi_addr.wrapping_add(section.start) as *const u8;
    // SAFETY: the bytes are mapped for as long as the object is, and nothing writes to the code objects among them. Where
    // GCC has put those among the program's variables, the others are only searched, and no conclusion rests on them.
    unsafe { slice::from_raw_parts(start, (section.end - section.start) as usize) }
}

/// The addresses of HIP's wrappers and of OpenMP's code objects. Section headers are not mapped, so only the file has them.
fn code_sections(path: &OsStr) -> Option<[Range<u64>; 2]> {
    let file = ReadCache::new(File::open(path).ok()?);
    let sections = FileHeader64::<LittleEndian>::parse(&file).ok()?.sections(LittleEndian, &file).ok()?;
    let addresses = |name: &str| {
        let (_, section) = sections.section_by_name(LittleEndian, name.as_bytes())?;
        let start = section.sh_addr(LittleEndian);
        Some(start..start.checked_add(section.sh_size(LittleEndian))?)
    };
    let offloaded = codeobj::offload_section(|name| addresses(name).is_some());
    Some([Some(".hipFatBinSegment"), offloaded].map(|name| name.and_then(addresses).unwrap_or_default()))
}
