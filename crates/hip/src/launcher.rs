//! What the launcher asks of the library that it carries, so that the code for it is compiled only once.
//!
//! These functions are no part of HIP, and start no runtime. Each returns whether it has succeeded, and leaves its
//! answer or its complaint in `text`, for the caller to `free`.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::slice;

use inspect::Listing;
use target::Target;

fn answer(text: &mut *mut c_char, work: impl FnOnce() -> Result<String, String>) -> bool {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("rosehip itself failed, as it said above".into()));
    let (Ok(words) | Err(words)) = &outcome;
    // SAFETY: the pointer and the length are those of one string.
    *text = unsafe { libc::strndup(words.as_ptr().cast(), words.len()) };
    outcome.is_ok()
}

/// Opens NVIDIA's driver without starting it.
#[unsafe(no_mangle)]
extern "C" fn rosehip_check_driver(text: &mut *mut c_char) -> bool {
    answer(text, || nvidia::check_driver().map(|()| String::new()))
}

#[unsafe(no_mangle)]
extern "C" fn rosehip_name_cards(text: &mut *mut c_char) -> bool {
    answer(text, || Ok(nvidia::cards()?.iter().map(|card| card.name.as_str()).collect::<Vec<_>>().join(", ")))
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_demangle(text: &mut *mut c_char, name: *const c_char) -> bool {
    // SAFETY: the caller's contract above.
    answer(text, || Ok(symbols::demangled(&unsafe { CStr::from_ptr(name) }.to_string_lossy())))
}

/// Answers the debugger's question about a program that is not running. Both are in its protocol.
///
/// # Safety
/// `file` points at `bytes` bytes, and `question` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_survey(
    text: &mut *mut c_char,
    file: *const u8,
    bytes: usize,
    question: *const c_char,
) -> bool {
    // SAFETY: the caller's contract above.
    let (file, question) = unsafe { (slice::from_raw_parts(file, bytes), CStr::from_ptr(question)) };
    answer(text, || debugger::survey_objects(inspect::code_objects(file), &question.to_string_lossy()))
}

/// Where the launcher wants a listing. `write` returns whether it has taken all the bytes.
#[repr(C)]
struct Output {
    context: *mut c_void,
    write: unsafe extern "C" fn(context: *mut c_void, start: *const u8, bytes: usize) -> bool,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the function gets its own context, and the pointer and the length of one slice.
        let is_written = unsafe { (self.write)(self.context, bytes.as_ptr(), bytes.len()) };
        if is_written { Ok(bytes.len()) } else { Err(io::Error::other("the listing cannot be written")) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `words` are the file's path and the values of `--arch` and `--name`. `forms` are `--disassemble`, `--ir` and `--ptx`.
///
/// # Safety
/// `file` points at `bytes` bytes, and each of `words` is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_inspect(
    text: &mut *mut c_char,
    file: *const u8,
    bytes: usize,
    words: &[*const c_char; 3],
    forms: &[bool; 3],
    out: &mut Output,
) -> bool {
    // SAFETY: the caller's contract above.
    let (file, [path, target, filter]) =
        unsafe { (slice::from_raw_parts(file, bytes), words.map(|it| (!it.is_null()).then(|| CStr::from_ptr(it)))) };
    answer(text, || {
        let path = Path::new(OsStr::from_bytes(path.unwrap_or_default().to_bytes()));
        let target = target.map(|name| name.to_string_lossy().parse::<Target>()).transpose();
        let target = target.map_err(|why| why.to_string())?;
        let (filter, [disassemble, ir, ptx]) = (filter.map(CStr::to_string_lossy), *forms);
        let listing = Listing { filter: filter.as_deref(), disassemble, ir, ptx };
        inspect::list_file(file, path, target.as_ref(), &listing, out).map_err(|why| format!("{why:#}"))?;
        Ok(String::new())
    })
}
