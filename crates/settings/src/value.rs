//! The kinds of value that settings take. Each error says what was expected.

use std::ffi::OsStr;

use target::Target;

/// Letter case and surrounding space, such as the CR of a file with Windows line ends, do not count.
fn plain(text: &OsStr) -> String {
    text.to_string_lossy().trim().to_ascii_lowercase()
}

pub fn target(text: &OsStr) -> Result<Target, String> {
    plain(text).parse::<Target>().map_err(|error| error.to_string())
}

pub fn choice<T: Copy>(text: &OsStr, choices: &[(&str, T)]) -> Result<T, String> {
    let text = plain(text);
    choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value).ok_or_else(|| {
        format!("expected one of {}", choices.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", "))
    })
}

pub fn count(text: &OsStr, most: usize) -> Result<usize, String> {
    let count = plain(text).parse().ok().filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| format!("expected a number from 1 to {most}"))
}

/// `8G`, `8GB` and `8GiB` all mean 8 × 2³⁰.
pub fn size(text: &OsStr) -> Result<u64, String> {
    let text = plain(text);
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit);
    let bytes = number.trim().parse::<f64>().ok().zip(power).map(|(number, power)| number * 1024f64.powi(power as i32));
    let bytes = bytes.map(|bytes| bytes as u64).filter(|bytes| (1 << 20..=1 << 44).contains(bytes));
    bytes.ok_or_else(|| "expected a size from 1M to 16T, such as 512M or 8G".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary() {
        for text in ["1.5G", "1536m", "1536 MiB", "1572864KB", "1610612736\r"] {
            assert_eq!(size(text.as_ref()), Ok(3 << 29), "{text}");
        }
        for text in ["", "G", "8", "-1G", "8X", "1e30", "nan", "99T"] {
            assert!(size(text.as_ref()).is_err(), "{text}");
        }
    }
}
