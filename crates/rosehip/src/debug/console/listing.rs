//! Source lines.

use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use debug_protocol::{Location, Place, SourceLine};

use super::{Console, Flow};

const LINES: u32 = 10;
/// What lies further into a file is not shown.
const MOST_BYTES: u64 = 64 << 20;

/// The current file, and the lines that `list` has printed last or the one that it is to print around.
pub struct Listing {
    pub file: String,
    lines: RangeInclusive<u32>,
    is_printed: bool,
}

/// Counted from the working directory, if it lies below that.
pub fn shortened(file: &str) -> String {
    let below = env::current_dir()
        .ok()
        .and_then(|folder| Some(Path::new(file).strip_prefix(folder).ok()?.display().to_string()));
    below.unwrap_or_else(|| file.to_owned())
}

/// The path comes from the program, and may name anything.
fn lines_of(file: &str) -> io::Result<Vec<String>> {
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    fs::File::open(file)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::to_owned).collect())
}

fn around(line: u32) -> RangeInclusive<u32> {
    let first = line.saturating_sub(LINES / 2).max(1);
    first..=first.saturating_add(LINES - 1)
}

impl Console {
    pub(super) fn say_line(&mut self, place: &Place) {
        let Some(SourceLine { file, line }) = &place.source else { return };
        let text = lines_of(file).map(|lines| lines.into_iter().nth(line.saturating_sub(1) as usize));
        self.say(match text {
            Ok(Some(text)) => format!("{line}\t{text}"),
            Ok(None) => format!("{line}\t{} is shorter than when it was compiled.", shortened(file)),
            Err(why) => format!("{line}\t{}: {why}.", shortened(file)),
        });
    }

    /// The same, for a line that becomes the current one.
    pub(super) fn show_line(&mut self, place: &Place) {
        self.say_line(place);
        if let Some(SourceLine { file, line }) = place.source.clone() {
            self.listing = Some(Listing { file, lines: around(line), is_printed: false });
        }
    }

    fn source_line(&mut self, text: &str) -> Result<SourceLine> {
        let location = self.location(text)?;
        let survey = self.session.survey(Some(location.clone()), None)?;
        let found = survey.places.into_iter().find_map(|place| place.source);
        Ok(match location {
            Location::Line { file: Some(named), line } => {
                let compiled = survey.sources.into_iter().find(|source| Path::new(source).ends_with(&named));
                SourceLine { file: found.map(|found| found.file).or(compiled).unwrap_or(named), line }
            }
            Location::Line { file: None, line } => SourceLine { line, ..survey.first_kernel.context(NO_SOURCE)? },
            _ => found.with_context(|| format!("No GPU code with line information is at \"{text}\"."))?,
        })
    }

    pub(super) fn list(&mut self, text: &str) -> Result<Flow> {
        let (file, lines) = match (text.split_once(',').filter(|_| !text.contains(['<', '('])), &self.listing) {
            (_, Some(Listing { file, lines, is_printed })) if text.is_empty() => {
                let next = lines.end().saturating_add(1);
                (file.clone(), if *is_printed { next..=next.saturating_add(LINES - 1) } else { lines.clone() })
            }
            (_, Some(Listing { file, lines, .. })) if text == "-" => {
                ensure!(*lines.start() > 1, "Already at the start of {}.", shortened(file));
                (file.clone(), lines.start().saturating_sub(LINES).max(1)..=lines.start() - 1)
            }
            (_, None) if text.is_empty() || text == "-" => {
                let SourceLine { file, line } = self.session.survey(None, None)?.first_kernel.context(NO_SOURCE)?;
                (file, line..=line.saturating_add(LINES - 1))
            }
            (Some((first, last)), _) => {
                let SourceLine { file, line } = self.source_line(first)?;
                let last =
                    if last.trim().is_empty() { line.saturating_add(LINES - 1) } else { super::count(last.trim())? };
                (file, line.max(1)..=last)
            }
            (None, _) => self.source_line(text).map(|source| (source.file, around(source.line)))?,
        };
        let all = lines_of(&file).with_context(|| shortened(&file))?;
        if *lines.start() as usize > all.len() {
            bail!("Line number {} out of range; \"{}\" has {} lines.", lines.start(), shortened(&file), all.len());
        }
        (1..)
            .zip(all)
            .filter(|(number, _)| lines.contains(number))
            .for_each(|(number, line)| self.say(format_args!("{number}\t{line}")));
        self.listing = Some(Listing { file, lines, is_printed: true });
        Ok(Flow::Done)
    }
}

const NO_SOURCE: &str =
    "No GPU code with line information is known. Rebuild the program with -g -O0, or stop in a kernel first.";
