//! A kernel's `printf`. The C library formats each value and writes the text, so that it matches the host's own output
//! and keeps its place among it.

use std::ffi::{CStr, CString};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
}

/// Has the program's standard output written line by line even into a pipe, so that it keeps step with a debugger's.
pub fn flush_each_line() {
    // SAFETY: glibc's stream is always there, and lets its mode be changed at any time once it has been flushed.
    unsafe {
        libc::fflush(stdout);
        libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
    }
}

/// Of a field's width and of a precision.
const MOST_CHARACTERS: i64 = 1 << 20;

#[derive(Clone, Copy)]
enum Value<'a> {
    Word(u64),
    Float(f64),
    Text(&'a CStr),
}

/// See [`runtime::Host::printf`].
pub fn print(to_stderr: bool, mut message: &[u8]) -> i32 {
    let mut format = take_text(&mut message).unwrap_or_default().to_bytes();
    let mut output = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        match byte {
            b'%' if convert(&mut format, &mut message, &mut output).is_none() => break,
            b'%' => {}
            _ => output.push(byte),
        }
    }
    // SAFETY: the streams are the C library's own, and the length is the buffer's.
    unsafe { libc::fwrite(output.as_ptr().cast(), 1, output.len(), if to_stderr { stderr } else { stdout }) as i32 }
}

fn take_word(arguments: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(arguments.split_off(..8)?.try_into().ok()?))
}

fn take_text<'a>(arguments: &mut &'a [u8]) -> Option<&'a CStr> {
    let text = CStr::from_bytes_until_nul(arguments).ok()?;
    *arguments = arguments.get((text.count_bytes() + 1).next_multiple_of(8)..).unwrap_or_default();
    Some(text)
}

fn take_while<'a>(format: &mut &'a [u8], set: &[u8]) -> &'a str {
    let length = format.iter().take_while(|byte| set.contains(byte)).count();
    str::from_utf8(format.split_off(..length).unwrap_or_default()).unwrap_or_default()
}

/// A width or a precision, written out or taken from the arguments. None at all is 0.
fn take_count(format: &mut &[u8], arguments: &mut &[u8]) -> Option<i64> {
    let count = match take_while(format, b"*") {
        "" => take_while(format, b"0123456789").parse().unwrap_or(0),
        _ => i64::from(take_word(arguments)? as i32),
    };
    Some(count.clamp(-MOST_CHARACTERS, MOST_CHARACTERS))
}

/// Handles what follows a `%`. The C library gets a specification that is rebuilt from checked parts, so that it takes
/// exactly one argument of a known type. Gives `None` when the format or the arguments run out.
fn convert(format: &mut &[u8], arguments: &mut &[u8], output: &mut Vec<u8>) -> Option<()> {
    let mut specification = format!("%{}", take_while(format, b"-+ #0"));
    specification
        .extend(Some(take_count(format, arguments)?).filter(|&width| width != 0).map(|width| width.to_string()));
    if !take_while(format, b".").is_empty() {
        let precision = take_count(format, arguments)?;
        specification.extend((precision >= 0).then(|| format!(".{precision}")));
    }
    let length = take_while(format, b"hljztL");
    let conversion = char::from(*format.split_off_first()?);
    let value = match conversion {
        'd' | 'i' | 'o' | 'u' | 'x' | 'X' => {
            specification += if matches!(length, "" | "h" | "hh") { length } else { "l" };
            Value::Word(take_word(arguments)?)
        }
        'c' | 'p' => Value::Word(take_word(arguments)?),
        'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => Value::Float(f64::from_bits(take_word(arguments)?)),
        's' => Value::Text(take_text(arguments)?),
        'n' => return take_word(arguments).map(drop),
        _ => {
            output.extend(
                if conversion == '%' { "%".to_owned() } else { format!("{specification}{length}{conversion}") }.bytes(),
            );
            return Some(());
        }
    };
    let specification = CString::new(format!("{specification}{conversion}")).ok()?;
    let (start, length) = (output.len(), format_into(&mut [], &specification, value)?);
    output.resize(start + length + 1, 0);
    format_into(&mut output[start..], &specification, value);
    output.pop().map(drop)
}

/// Gives the length of the whole text, whether or not it fits.
fn format_into(buffer: &mut [u8], specification: &CStr, value: Value<'_>) -> Option<usize> {
    let (start, room, specification) = (buffer.as_mut_ptr().cast(), buffer.len(), specification.as_ptr());
    // SAFETY: the room is the buffer's, and `convert` has matched the specification to the value.
    let length = unsafe {
        match value {
            Value::Word(word) => libc::snprintf(start, room, specification, word),
            Value::Float(number) => libc::snprintf(start, room, specification, number),
            Value::Text(text) => libc::snprintf(start, room, specification, text.as_ptr()),
        }
    };
    length.try_into().ok()
}
