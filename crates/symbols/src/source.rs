//! The text of source lines.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// A line further into its file is not shown.
const MOST_BYTES: u64 = 64 << 20;
const MOST_CHARACTERS: usize = 200;

/// As it is shown.
pub fn line(path: &Path, number: u32) -> Option<String> {
    let bytes = raw_line(path, number)?;
    Some(String::from_utf8_lossy(&bytes).trim().replace('\t', " ").chars().take(MOST_CHARACTERS).collect())
}

/// Counted from 1. The path comes from the program, and may name anything.
pub fn raw_line(path: &Path, number: u32) -> Option<Vec<u8>> {
    raw_lines(path)?.nth(number.checked_sub(1)? as usize)
}

pub fn raw_lines(path: &Path) -> Option<impl Iterator<Item = Vec<u8>> + use<>> {
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    Some(BufReader::new(file.take(MOST_BYTES)).split(b'\n').map_while(Result::ok))
}

/// Whether the file has not changed since the running program was built.
pub fn is_older_than_program(path: &Path) -> bool {
    let [source, program] =
        [path, "/proc/self/exe".as_ref()].map(|path| path.metadata().and_then(|it| it.modified()).ok());
    source.zip(program).is_some_and(|(source, program)| source <= program)
}
