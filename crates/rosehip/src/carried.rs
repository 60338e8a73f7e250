//! Calling the library that the launcher carries, for work whose code would otherwise be compiled a second time.
//!
//! The other end is the module `launcher` of the `hip` crate.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::io::{self, Write};
use std::mem::transmute_copy;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use debug_protocol::{Question, Survey};
use settings::Settings;

use crate::installation;

type Text<'a> = &'a mut *mut c_char;

/// The library stays loaded.
#[derive(Clone, Copy)]
pub struct CarriedLibrary {
    check_driver: extern "C" fn(Text<'_>) -> bool,
    name_cards: extern "C" fn(Text<'_>) -> bool,
    demangle: unsafe extern "C" fn(Text<'_>, *const c_char) -> bool,
    survey: unsafe extern "C" fn(Text<'_>, *const u8, usize, *const c_char) -> bool,
    inspect: unsafe extern "C" fn(Text<'_>, *const u8, usize, &[*const c_char; 3], &[bool; 3], &mut Output) -> bool,
}

impl CarriedLibrary {
    /// Unpacks the library first, if need be.
    pub fn get() -> Result<Self> {
        // A bad setting of some other kind is no concern here.
        let cache = Settings::from_env().ok().and_then(|settings| settings.cache);
        Self::open(&installation::unpacked(cache.as_deref())?)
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
                demangle: function(library, c"rosehip_demangle")?,
                survey: function(library, c"rosehip_survey")?,
                inspect: function(library, c"rosehip_inspect")?,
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

    pub fn demangle(self, name: &CStr) -> Result<String> {
        // SAFETY: the name is a C string.
        ask(|text| unsafe { (self.demangle)(text, name.as_ptr()) })
    }

    pub fn survey(self, file: &[u8], question: &Question) -> Result<Survey> {
        let question = CString::new(debug_protocol::encoded(question))?;
        // SAFETY: the pointer and the length are those of one slice, and the question is a C string.
        let answer = ask(|text| unsafe { (self.survey)(text, file.as_ptr(), file.len(), question.as_ptr()) })?;
        Ok(debug_protocol::decoded(&answer)?)
    }

    /// `file` is what `path` holds. `forms` are the flags `--disassemble`, `--ir` and `--ptx`.
    pub fn inspect(
        self,
        file: &[u8],
        path: &Path,
        [target, filter]: [Option<&OsStr>; 2],
        forms: [bool; 3],
        out: &mut dyn Write,
    ) -> Result<()> {
        // The words come from the command line, so none has a zero byte.
        let words = [Some(path.as_os_str()), target, filter].map(|word| CString::new(word?.as_bytes()).ok());
        let words = words.each_ref().map(|word| word.as_ref().map_or(std::ptr::null(), |word| word.as_ptr()));
        let mut sink = Sink { out, outcome: Ok(()) };
        let mut output = Output { context: (&raw mut sink).cast(), write: write_to_sink };
        // SAFETY: the pointer and the length are those of one slice, and the words and the sink outlive the call.
        let listed =
            ask(|text| unsafe { (self.inspect)(text, file.as_ptr(), file.len(), &words, &forms, &mut output) });
        sink.outcome?;
        listed.map(drop)
    }
}

#[repr(C)]
struct Output {
    context: *mut c_void,
    write: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> bool,
}

/// The library stops at a write that fails, and the error stays on this side.
struct Sink<'a> {
    out: &'a mut dyn Write,
    outcome: io::Result<()>,
}

/// # Safety
/// `sink` is a [`Sink`], and `start` points at `bytes` bytes.
unsafe extern "C" fn write_to_sink(sink: *mut c_void, start: *const u8, bytes: usize) -> bool {
    // SAFETY: the caller's contract above.
    let (sink, bytes) = unsafe { (&mut *sink.cast::<Sink<'_>>(), std::slice::from_raw_parts(start, bytes)) };
    sink.outcome = sink.out.write_all(bytes);
    sink.outcome.is_ok()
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
