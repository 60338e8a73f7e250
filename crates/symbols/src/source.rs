//! The text of source lines.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// A line further into its file is not shown.
const MOST_BYTES: u64 = 64 << 20;
const MOST_CHARACTERS: usize = 200;

/// Counted from 1. The path comes from the program, and may name anything.
pub fn line(path: &Path, number: u32) -> Option<String> {
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let bytes = BufReader::new(file.take(MOST_BYTES)).split(b'\n').nth(number.checked_sub(1)? as usize)?.ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().replace('\t', " ").chars().take(MOST_CHARACTERS).collect())
}
