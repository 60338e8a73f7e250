//! `printf` that is printed after its kernel: HIP's with `-mprintf-kind=buffered`, and OpenCL's.

use device::Width;

use crate::memory::Allocation;
use crate::{Gpu, Limit, Result};

/// The bytes used and the bytes available.
const HEADER_BYTES: u64 = 8;
/// How HIP's entries in the table of formats start. A hash, a comma and the format follow.
const HIP_PREFIX: &str = "0:0:";

pub struct PrintfBuffer(Allocation);

impl PrintfBuffer {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let capacity = gpu.limit(Limit::PrintfBytes);
        let buffer = Allocation::internal(gpu, HEADER_BYTES + capacity)?;
        gpu.platform.device.exchange(buffer.address, Width::Bits64, capacity << 32);
        Ok(Self(buffer))
    }

    pub fn address(&self) -> u64 {
        self.0.address
    }

    pub fn print(&self, formats: &[String]) {
        let platform = self.0.gpu.platform;
        let used = platform.device.load(self.0.address, Width::Bits32).min(self.0.size - HEADER_BYTES);
        let mut bytes = vec![0; used as usize];
        platform.device.read(self.0.address + HEADER_BYTES, &mut bytes);
        let is_hip = formats.iter().all(|format| format.starts_with(HIP_PREFIX));
        let mut records = bytes.as_slice();
        while let Some((to_stderr, message)) = if is_hip { hip_record } else { opencl_record }(&mut records, formats) {
            host::printf::print(to_stderr, &message);
        }
    }
}

fn take_word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

/// With its terminator, in whole words.
fn padded(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(8), 0);
    bytes
}

fn hip_record(records: &mut &[u8], formats: &[String]) -> Option<(bool, Vec<u8>)> {
    const TO_STDERR: u32 = 1;
    const HASHED_FORMAT: u32 = 2;
    let control = take_word(records)?;
    let body = records.split_off(..(control as usize >> 2).checked_sub(4)?)?;
    let message = if control & HASHED_FORMAT == 0 {
        body.to_vec()
    } else {
        let (hash, arguments) = body.split_first_chunk()?;
        let start = format!("{HIP_PREFIX}{:x},", u64::from_le_bytes(*hash));
        [&padded(formats.iter().find_map(|format| format.strip_prefix(&start))?.as_bytes()), arguments].concat()
    };
    Some((control & TO_STDERR != 0, message))
}

/// An entry in the table is `id:count:size:…:format`, and a record is an id and arguments of those sizes.
fn opencl_record(records: &mut &[u8], formats: &[String]) -> Option<(bool, Vec<u8>)> {
    let start = format!("{}:", take_word(records)?);
    let (count, entry) = formats.iter().find_map(|format| format.strip_prefix(&start))?.split_once(':')?;
    let mut sizes: Vec<_> = entry.splitn(count.parse::<usize>().ok()?.checked_add(1)?, ':').collect();
    let source = unescape(sizes.pop()?);
    let mut values = sizes.iter().map(|size| records.split_off(..size.parse::<usize>().ok()?));

    let (mut format, mut arguments, mut rest) = (String::new(), Vec::new(), source.as_str());
    while let Some((text, after)) = rest.split_once('%') {
        let (specification, tail) = after.split_at(after.find(|c| "%diouxXfFeEgGaAcsp".contains(c))? + 1);
        format += text;
        format += &match specification {
            "%" => "%%".to_owned(),
            _ => opencl_conversion(specification, values.next()??, &mut arguments)?,
        };
        rest = tail;
    }
    values.for_each(drop);
    Some((false, [padded((format + rest).as_bytes()), arguments].concat()))
}

/// Adds a value's words to `arguments` and gives C's conversions for them, one for each element of a vector.
fn opencl_conversion(specification: &str, value: &[u8], arguments: &mut Vec<u8>) -> Option<String> {
    let (modifiers, conversion) = specification.split_at(specification.len() - 1);
    if conversion == "s" {
        arguments.extend(padded(value.split(|&byte| byte == 0).next()?));
        return Some(format!("%{specification}"));
    }
    let (flags, length) = modifiers.split_at(modifiers.find(['v', 'h', 'l']).unwrap_or(modifiers.len()));
    let (count, length) = match length.strip_prefix('v') {
        Some(vector) => vector.split_at(vector.find(['h', 'l']).unwrap_or(vector.len())),
        None => ("1", length),
    };
    let count: usize = count.parse().ok()?;
    let size = value.len().checked_div(count.checked_next_power_of_two()?).filter(|size| (1..=8).contains(size))?;
    let is_float = "fFeEgGaA".contains(conversion);
    for element in value.chunks(size).take(count) {
        let bits = element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let word = if is_float && size == 4 { f64::from(f32::from_bits(bits as u32)).to_bits() } else { bits };
        arguments.extend(word.to_le_bytes());
    }
    let length = if is_float || length == "hl" { "" } else { length };
    Some(vec![format!("%{flags}{length}{conversion}"); count].join(","))
}

fn unescape(format: &str) -> String {
    let escapes = [
        ("\\n", "\n"),
        ("\\r", "\r"),
        ("\\a", "\x07"),
        ("\\b", "\x08"),
        ("\\f", "\x0c"),
        ("\\v", "\x0b"),
        ("\\72", ":"),
    ];
    escapes.iter().fold(format.to_owned(), |format, (escape, character)| format.replace(escape, character))
}
