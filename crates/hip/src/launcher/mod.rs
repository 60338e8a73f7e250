//! What the launcher asks of the library that it carries, so that the translators are compiled only once.
//!
//! These functions are no part of HIP, and start no runtime. Each returns whether it has succeeded, and leaves its
//! answer or its complaint in `text`, for the caller to `free`. An architecture is an index into [`Architecture::ALL`].

mod translation;

use std::ffi::c_char;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use codeobj::CodeObject;
use target::{Architecture, WaveSize};

use self::translation::Specimen;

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

/// Gives a line for each instruction, with addresses that count from `start`.
///
/// # Safety
/// `code` points at `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_disassemble(
    text: &mut *mut c_char,
    architecture: usize,
    lanes: usize,
    code: *const u8,
    bytes: usize,
    start: u64,
) -> bool {
    // SAFETY: the caller's contract above.
    let code = unsafe { slice::from_raw_parts(code, bytes) };
    let wave = if lanes == 64 { WaveSize::Wave64 } else { WaveSize::Wave32 };
    answer(text, || {
        let (mut offset, mut lines) = (0, String::new());
        while offset < code.len() {
            let (size, line) = match isa::disassemble(Architecture::ALL[architecture], wave, &code[offset..]) {
                Ok((instruction, line)) => (instruction.size.into(), line),
                Err(error) => (4, format!("; {error}")),
            };
            // Writing to a string cannot fail.
            _ = writeln!(lines, "    {:#8x}  {line}", start + offset as u64);
            offset += size;
        }
        Ok(lines)
    })
}

/// Gives a line with the shape that the kernel is lifted for, and then its IR, its PTX or both.
///
/// # Safety
/// `object` points at `object_bytes` bytes, and `name` at `name_bytes`.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_translate(
    text: &mut *mut c_char,
    architecture: usize,
    object: *const u8,
    object_bytes: usize,
    name: *const u8,
    name_bytes: usize,
    &[wants_ir, wants_ptx]: &[bool; 2],
) -> bool {
    // SAFETY: the caller's contract above.
    let (object, name) =
        unsafe { (slice::from_raw_parts(object, object_bytes), slice::from_raw_parts(name, name_bytes)) };
    answer(text, || {
        let (object, name) = (CodeObject::parse(object).map_err(|why| why.to_string())?, String::from_utf8_lossy(name));
        let kernel = object.kernel(&name).map_err(|why| why.to_string())?;
        let kernel = kernel.ok_or_else(|| format!("there is no kernel {name:?}"))?;
        let specimen = Specimen::new(Architecture::ALL[architecture], &object, &kernel);
        let heading = Ok(format!("    lifted for blocks of {:?}\n", specimen.shape.block));
        let forms = [wants_ir.then(|| specimen.ir()), wants_ptx.then(|| specimen.ptx())];
        [heading].into_iter().chain(forms.into_iter().flatten()).collect()
    })
}
