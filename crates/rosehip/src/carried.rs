//! Calling the library that the launcher carries, for work whose code would otherwise be compiled a second time.
//!
//! The other end is the module `launcher` of the `hip` crate.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute_copy;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use settings::Settings;
use target::{Architecture, WaveSize};

use crate::installation;

type Text<'a> = &'a mut *mut c_char;

/// The library stays loaded.
#[derive(Clone, Copy)]
pub struct CarriedLibrary {
    check_driver: extern "C" fn(Text<'_>) -> bool,
    name_cards: extern "C" fn(Text<'_>) -> bool,
    disassemble: unsafe extern "C" fn(Text<'_>, usize, usize, *const u8, usize, u64) -> bool,
    translate: unsafe extern "C" fn(Text<'_>, usize, *const u8, usize, *const u8, usize, &[bool; 2]) -> bool,
}

impl CarriedLibrary {
    /// Unpacks the library first, if need be.
    pub fn get() -> Result<Self> {
        static OPENED: OnceLock<CarriedLibrary> = OnceLock::new();
        if let Some(&library) = OPENED.get() {
            return Ok(library);
        }
        // A bad setting of some other kind is no concern here.
        let cache = Settings::from_env().ok().and_then(|settings| settings.cache);
        let library = Self::open(&installation::unpacked(cache.as_deref())?)?;
        Ok(*OPENED.get_or_init(|| library))
    }

    pub fn open(installation: &Path) -> Result<Self> {
        let path = CString::new(installation.join("lib").join(installation::CORE).into_os_string().into_vec())?;
        // SAFETY: the path is a C string, and the library was built with this launcher. Its functions have the types of
        // the fields, and `dlerror` gives a C string after a failure.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
            ensure!(!library.is_null(), "{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
            Ok(Self {
                check_driver: function(library, c"rosehip_check_driver")?,
                name_cards: function(library, c"rosehip_name_cards")?,
                disassemble: function(library, c"rosehip_disassemble")?,
                translate: function(library, c"rosehip_translate")?,
            })
        }
    }

    /// Opens NVIDIA's driver without starting it.
    pub fn check_driver(self) -> Result<()> {
        ask(|text| (self.check_driver)(text)).map(drop)
    }

    pub fn name_cards(self) -> Result<String> {
        ask(|text| (self.name_cards)(text))
    }

    /// Gives a line for each instruction, with addresses that count from `start`.
    pub fn disassemble(self, architecture: Architecture, wave: WaveSize, code: &[u8], start: u64) -> Result<String> {
        let (architecture, lanes) = (index_of(architecture), wave.lanes());
        // SAFETY: the pointer and the length are those of one slice.
        ask(|text| unsafe { (self.disassemble)(text, architecture, lanes, code.as_ptr(), code.len(), start) })
    }

    /// `forms` says whether the kernel's IR is wanted, and whether its PTX is.
    pub fn translate(
        self,
        architecture: Architecture,
        object: &[u8],
        kernel: &str,
        forms: [bool; 2],
    ) -> Result<String> {
        let architecture = index_of(architecture);
        // SAFETY: each pointer and length are those of one slice.
        ask(|text| unsafe {
            (self.translate)(text, architecture, object.as_ptr(), object.len(), kernel.as_ptr(), kernel.len(), &forms)
        })
    }
}

fn index_of(architecture: Architecture) -> usize {
    Architecture::ALL.iter().position(|&other| other == architecture).expect("all are listed")
}

/// # Safety
/// `library` is open, and `F` is the type of a pointer to its function of that name.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Result<F> {
    // SAFETY: the caller's contract above.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        ensure!(!address.is_null(), "the library has no function {name:?}");
        Ok(transmute_copy(&address))
    }
}

fn ask(call: impl FnOnce(Text<'_>) -> bool) -> Result<String> {
    let mut text = std::ptr::null_mut();
    let has_succeeded = call(&mut text);
    ensure!(!text.is_null(), "there is no memory for the library's answer");
    // SAFETY: the library has left a C string from `malloc`, which is now ours.
    let words = unsafe {
        let words = CStr::from_ptr(text).to_string_lossy().into_owned();
        libc::free(text.cast());
        words
    };
    if has_succeeded { Ok(words) } else { Err(anyhow!(words)) }
}
