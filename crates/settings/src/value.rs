//! The kinds of value that settings take. Each error says what was expected.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use target::Target;

/// Letter case and surrounding space, such as the CR of a file with Windows line ends, do not count.
pub fn plain(text: &OsStr) -> String {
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

pub fn switch(text: &OsStr) -> Result<bool, String> {
    choice(text, &[("1", true), ("0", false), ("true", true), ("false", false)])
}

pub fn count(text: &OsStr, most: usize) -> Result<usize, String> {
    let count = plain(text).parse().ok().filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| format!("expected a number from 1 to {most}"))
}

pub fn seed(text: &OsStr) -> Result<u64, String> {
    plain(text).parse().map_err(|_| "expected a whole number, such as 1".to_owned())
}

/// Absolute, so that it does not move with the program's working directory.
pub fn path(text: &OsStr) -> Result<PathBuf, String> {
    std::path::absolute(text).map_err(|error| error.to_string())
}

fn number_and_unit(text: &str) -> (Option<f64>, &str) {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    (number.trim().parse().ok(), unit)
}

/// In seconds, unless a unit follows.
pub fn duration(text: &OsStr) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 86400.0;
    let units = [("", 1.0), ("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86400.0)];
    let text = plain(text);
    let (number, unit) = number_and_unit(&text);
    let seconds = number.zip(units.iter().find(|(name, _)| *name == unit)).map(|(number, (_, scale))| number * scale);
    let seconds = seconds.filter(|seconds| (0.001..=YEAR).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "expected a time from 1ms to 365d, such as 90 or 5m".to_owned())
}

/// `8G`, `8GB` and `8GiB` all mean 8 × 2³⁰.
pub fn size(text: &OsStr) -> Result<u64, String> {
    let text = plain(text);
    let (number, unit) = number_and_unit(&text);
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit);
    let bytes = number.zip(power).map(|(number, power)| number * 1024f64.powi(power as i32));
    let bytes = bytes.map(|bytes| bytes as u64).filter(|bytes| (1 << 20..=1 << 44).contains(bytes));
    bytes.ok_or_else(|| "expected a size from 1M to 16T, such as 512M or 8G".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_seconds_unless_they_have_a_unit() {
        for text in ["90", "90S", "1.5m", "1.5 min", "90000ms\r"] {
            assert_eq!(duration(text.as_ref()), Ok(Duration::from_secs(90)), "{text}");
        }
        for text in ["", "0", "-1", "s", "5x", "inf", "1e9", "400d"] {
            assert!(duration(text.as_ref()).is_err(), "{text}");
        }
    }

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
