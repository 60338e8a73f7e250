//! Values as gdb prints them.

use std::fmt::Write;

use symbols::debug_info::{Scalar, Type, TypeKind};

use crate::error::fail;
use crate::expression::Numeric;
use crate::{Error, Result, Term, Thread, Value};

/// These two are gdb's defaults.
const MOST_ELEMENTS: u64 = 200;
const LEAST_REPEATS: u64 = 10;
/// Only so many elements are compared, to find their repeats.
const MOST_READ: u64 = 1 << 16;
const DEEPEST: usize = 20;

/// The letter after `print/` or `x/`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Format(Option<char>);

impl Format {
    pub fn of(letter: Option<char>) -> Result<Self> {
        match letter {
            Some(letter) if !"xzduotcfa".contains(letter) => fail(format!("Undefined output format \"{letter}\".")),
            _ => Ok(Self(letter)),
        }
    }
}

struct Printer<'a> {
    thread: &'a Thread<'a>,
    format: Format,
    /// How many more elements may be read.
    budget: u64,
}

impl Term {
    /// As after `$1 = `, where a pointer has its type before it.
    pub fn print(&self, thread: &Thread<'_>, format: Format) -> Result<String> {
        let (value, mut printer) = (self.value(thread)?, Printer { thread, format, budget: MOST_READ });
        let text = printer
            .print(&value, 0)
            .or_else(|error| if let Error::Unavailable(why) = error { Ok(format!("<{why}>")) } else { Err(error) })?;
        let has_type = match &self.ty.kind {
            TypeKind::Pointer(target, _) => !is_character(target),
            kind => matches!(kind, TypeKind::Reference(_)),
        };
        Ok(if has_type && format.0.is_none() && !text.starts_with('<') {
            format!("({}) {text}", self.ty.name)
        } else {
            text
        })
    }

    /// As in a list of variables, where an error takes the value's place.
    pub fn listed(&self, thread: &Thread<'_>) -> String {
        let mut printer = Printer { thread, format: Format::default(), budget: MOST_READ };
        in_place(self.value(thread).and_then(|value| printer.print(&value, 1)))
    }

    /// As in a frame's line, where only scalars are written out.
    pub fn brief(&self, thread: &Thread<'_>) -> String {
        match self.clone().referent().ty.kind {
            TypeKind::Array(..) | TypeKind::Record(_) => "...".to_owned(),
            _ => self.listed(thread),
        }
    }
}

fn in_place(text: Result<String>) -> String {
    text.unwrap_or_else(|error| match error {
        Error::Unavailable(why) => format!("<{why}>"),
        error => format!("<error: {error}>"),
    })
}

/// Only plain `char` makes strings. The other types of one byte mostly hold numbers in a kernel.
fn is_character(ty: &Type) -> bool {
    ty.name.trim_start_matches("const ") == "char"
}

impl Printer<'_> {
    fn print(&mut self, value: &Value<'_>, depth: usize) -> Result<String> {
        let (thread, ty) = (self.thread, &value.ty);
        self.budget = self.budget.saturating_sub(1);
        Ok(match &ty.kind {
            TypeKind::Array(..) | TypeKind::Record(_) if depth > DEEPEST || self.budget == 0 => "{...}".to_owned(),
            TypeKind::Array(_, 0) => format!("{:#x}", value.address().or(Err(Error::OPTIMISED_OUT))?),
            TypeKind::Array(element, count) if is_character(element) && self.format.0.is_none() => {
                let bytes = value.part(element.array((*count).min(MOST_ELEMENTS + 1)), 0).bytes(thread)?;
                quoted(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
            }
            TypeKind::Array(element, count) => self.array(value, element, *count, depth)?,
            TypeKind::Record(record) => {
                let mut parts = Vec::new();
                for member in thread.launch.kernel.code.info().members(record) {
                    let part = value.part(member.ty.clone(), member.offset);
                    let part = member.bits.map_or(Ok(part.clone()), |(first, width)| part.field(first, width, thread));
                    let text = self.inner(part, depth)?;
                    parts.push(match member.name {
                        Some(name) => format!("{name} = {text}"),
                        None if member.is_base => format!("<{}> = {text}", member.ty.name),
                        None => text,
                    });
                }
                format!("{{{}}}", if parts.is_empty() { "<No data fields>".to_owned() } else { parts.join(", ") })
            }
            TypeKind::Reference(target) => {
                let address = value.number(thread)?;
                format!("@{address:#x}: {}", in_place(self.print(&Value::at(target.clone(), address), depth + 1)))
            }
            TypeKind::Opaque => "<incomplete type>".to_owned(),
            TypeKind::Pointer(target, _) if is_character(target) && self.format.0.is_none() && ty.bytes == 8 => {
                let address = value.number(thread)?;
                if address == 0 {
                    "0x0".to_owned()
                } else {
                    format!("{address:#x} {}", in_place(string_at(address, thread).map(|it| quoted(&it))))
                }
            }
            _ => scalar(ty, &value.bytes(thread)?, self.format),
        })
    }

    /// A part that the optimiser has dropped leaves the others to be seen.
    fn inner(&mut self, part: Result<Value<'_>>, depth: usize) -> Result<String> {
        match part.and_then(|part| self.print(&part, depth + 1)) {
            Err(Error::Unavailable(why)) => Ok(format!("<{why}>")),
            text => text,
        }
    }

    fn array(&mut self, value: &Value<'_>, element: &Type, count: u64, depth: usize) -> Result<String> {
        let (mut runs, mut read, mut shown) = (Vec::<(String, u64)>::new(), 0, 0);
        // The elements of nested arrays count too.
        let weight = |text: &str| 1 + text.matches(", ").count() as u64;
        while read < count && self.budget > 0 {
            let text = self.inner(Ok(value.part(element.clone(), read.wrapping_mul(element.bytes))), depth)?;
            match runs.last_mut() {
                Some((last, repeats)) if *last == text => {
                    *repeats += 1;
                    shown += if *repeats <= LEAST_REPEATS { weight(&text) } else { 0 };
                }
                _ if shown >= MOST_ELEMENTS => break,
                _ => {
                    shown += weight(&text);
                    runs.push((text, 1));
                }
            }
            read += 1;
        }
        let written = |(text, repeats): &(String, u64)| match *repeats {
            LEAST_REPEATS.. => format!("{text} <repeats {repeats} times>"),
            repeats => vec![&**text; repeats as usize].join(", "),
        };
        Ok(format!(
            "{{{}{}}}",
            runs.iter().map(written).collect::<Vec<_>>().join(", "),
            if read < count { "..." } else { "" }
        ))
    }
}

/// Without its zero. One that is too long to print is cut short.
fn string_at(address: u64, thread: &Thread<'_>) -> Result<Vec<u8>> {
    let byte = |index| {
        let mut byte = [0];
        thread.read(address.wrapping_add(index), &mut byte).map(|()| byte[0])
    };
    (0..=MOST_ELEMENTS).map(byte).take_while(|byte| *byte != Ok(0)).collect()
}

fn escaped(byte: u8, quote: u8) -> String {
    match byte {
        b'\n' => "\\n".to_owned(),
        b'\t' => "\\t".to_owned(),
        b'\r' => "\\r".to_owned(),
        _ if byte == quote || byte == b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    }
}

fn quoted(bytes: &[u8]) -> String {
    let text: String = bytes.iter().take(MOST_ELEMENTS as usize).map(|&byte| escaped(byte, b'"')).collect();
    format!("\"{text}\"{}", if bytes.len() as u64 > MOST_ELEMENTS { "..." } else { "" })
}

/// For a number, an enumeration or a pointer.
fn scalar(ty: &Type, bytes: &[u8], Format(letter): Format) -> String {
    let (mut all, unused) = ([0; 16], 128 - 8 * bytes.len() as u32);
    all[..bytes.len()].copy_from_slice(bytes);
    let bits = u128::from_le_bytes(all);
    let signed = (bits << unused).cast_signed() >> unused;
    let numeric = Numeric::of(ty);
    let is_signed = matches!(ty.kind, TypeKind::Scalar(Scalar::Signed) | TypeKind::Enumeration(Scalar::Signed, _));
    let decimal = if is_signed { signed.to_string() } else { bits.to_string() };
    if let Some(numeric) = numeric.filter(|numeric| numeric.is_float()) {
        let number = f64::from_bits(numeric.decode(bits as u64));
        let digits = match (numeric.scalar, numeric.bytes) {
            (Scalar::BrainFloat, _) => 4,
            (_, 2) => 5,
            (_, 4) => 9,
            _ => 17,
        };
        return match letter {
            None | Some('f') => float(number, digits),
            // As in gdb, an integer's format converts the number. `x` shows its bits.
            _ => scalar(&Numeric::LONG.ty(), &(number as i64).to_le_bytes(), Format(letter)),
        };
    }
    match (letter, &ty.kind) {
        (Some('x' | 'a'), _) | (None, TypeKind::Pointer(..)) => format!("{bits:#x}"),
        (Some('z'), _) => format!("0x{bits:0width$x}", width = 2 * bytes.len()),
        (Some('d'), _) => signed.to_string(),
        (Some('u'), _) => bits.to_string(),
        (Some('o'), _) => format!("{}{bits:o}", if bits == 0 { "" } else { "0" }),
        (Some('t'), _) => format!("{bits:b}"),
        (Some('c'), _) => format!("{} '{}'", bits as i8, escaped(bits as u8, b'\'')),
        (None, TypeKind::Scalar(Scalar::Bool)) if bits < 2 => (bits == 1).to_string(),
        (None, TypeKind::Scalar(Scalar::Signed | Scalar::Unsigned)) if bytes.len() == 1 => {
            format!("{decimal} '{}'", escaped(bytes[0], b'\''))
        }
        (None, TypeKind::Enumeration(_, values)) => {
            let named = values.iter().find(|(_, value)| u128::from(*value) << unused == bits << unused);
            named.map_or(decimal, |(name, _)| name.clone())
        }
        _ => decimal,
    }
}

/// As C's `%.*g`.
fn float(number: f64, digits: usize) -> String {
    let scientific = format!("{number:.*e}", digits - 1);
    let Some((mantissa, Ok(exponent))) = scientific.split_once('e').map(|(it, exponent)| (it, exponent.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    if (-4..digits as i32).contains(&exponent) {
        trimmed(&format!("{number:.*}", (digits as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}

/// gdb's `x`: so many units of so many bytes, or strings. Gives the text, and the address after the last.
pub fn dump(mut address: u64, count: u32, (letter, bytes): (char, u64), thread: &Thread<'_>) -> Result<(String, u64)> {
    let ty = Numeric { scalar: if letter == 'f' && bytes > 1 { Scalar::Float } else { Scalar::Signed }, bytes }.ty();
    let per_line = match (letter, bytes) {
        ('s', _) => 1,
        (_, 8) => 2,
        (_, 4) => 4,
        _ => 8,
    };
    let mut text = String::new();
    for index in 0..count {
        let unit = match letter {
            's' => string_at(address, thread).map(|it| (quoted(&it), (it.len() as u64 + 1).min(MOST_ELEMENTS))),
            _ => {
                let format = Format::of(Some(if letter == 'x' { 'z' } else { letter }))?;
                Value::at(ty.clone(), address).bytes(thread).map(|it| (scalar(&ty, &it, format), bytes))
            }
        };
        let (unit, length) =
            unit.map_err(|error| if index == 0 { error } else { Error::Other(format!("{text}\n{error}")) })?;
        if index % per_line == 0 {
            // Writing to a string cannot fail.
            _ = write!(text, "{}{address:#x}:", if index == 0 { "" } else { "\n" });
        }
        text.extend(["\t", &unit]);
        address = address.wrapping_add(length);
    }
    Ok((text, address))
}
