//! The GPU code of the program and its libraries, found without waiting for their constructors to register it.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::slice;

use libc::dl_phdr_info;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};
use runtime::{Host, Result, Status};
use target::TargetId;

use crate::host::CHost;

/// Points at a translation unit's code objects.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: [u8; 4],
    version: u32,
    image: u64,
    unused: u64,
}

impl Wrapper {
    pub fn image(self) -> Result<u64> {
        let reason = match self {
            Self { magic: [b'F', b'P', b'I', b'H'], version: 1, image, .. } => return Ok(image),
            Self { magic: [b'H', b'I', b'P', b'K'], .. } => "kernels in separate kpack archives are not supported",
            _ => "a program or library has GPU code in an unknown wrapper",
        };
        Err(Status::InvalidImage.because(reason))
    }
}

/// What each fat binary in the process has code for. The loader maps and relocates all the libraries that it loads
/// together before it runs the first constructor.
pub fn targets() -> Vec<Vec<TargetId>> {
    extern "C" fn visit(object: *mut dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes its description of an object that stays mapped meanwhile, and the list below.
        let (object, found) = unsafe { (&*object, &mut *found.cast::<Vec<Vec<TargetId>>>()) };
        let images = wrappers(object).filter_map(|wrapper| CHost.image_at(wrapper.image().ok()?).ok());
        found.extend(images.map(|image| image.targets()));
        0
    }
    let mut found = Vec::<Vec<TargetId>>::new();
    // SAFETY: `visit` takes the list for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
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
