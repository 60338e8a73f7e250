//! Setting, changing and listing breakpoints and watchpoints.

use anyhow::{Context, Result, bail, ensure};
use debug_protocol::{Location, Place, Request, Trigger};

use super::listing::shortened;
use super::{Console, Flow};
use crate::debug::session::Point;

/// What comes before `if`, and after it.
fn split_condition(text: &str) -> Result<(&str, Option<String>)> {
    let is_word = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(char::is_whitespace))
            && !text[at + 2..].starts_with(|it: char| it.is_alphanumeric() || it == '_' || it == '.')
    };
    let Some((at, _)) = text.match_indices("if").find(is_word) else { return Ok((text, None)) };
    ensure!(!text[at + 2..].trim().is_empty(), "Argument required (boolean expression).");
    Ok((text[..at].trim_end(), Some(text[at + 2..].trim().to_owned())))
}

pub fn address(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

impl Point {
    /// `Temporary breakpoint 2`, or `Watchpoint 3`.
    pub fn title(&self) -> String {
        let kind = match self.breakpoint.trigger {
            Trigger::Change(_) => "Watchpoint",
            _ if self.is_temporary => "Temporary breakpoint",
            _ => "Breakpoint",
        };
        format!("{kind} {}", self.breakpoint.number)
    }

    /// `None` if it is pending, or has no place in the code.
    pub fn announcement(&self) -> Option<String> {
        let places = self.places.as_deref()?;
        let Place { pc, source, function } = places.first()?;
        let place = source.as_ref().map_or_else(
            || format!(" in {function}"),
            |it| format!(": file {}, line {}.", shortened(&it.file), it.line),
        );
        let count = if places.len() > 1 { format!(" ({} locations)", places.len()) } else { String::new() };
        Some(format!("{} at {pc:#x}{place}{count}", self.title()))
    }
}

impl Console {
    pub(super) fn location(&self, text: &str) -> Result<Location> {
        let unquoted = |text: &str| text.trim().trim_matches(['\'', '"']).to_owned();
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let line = |file, line: &str| {
            Ok(Location::Line { file, line: line.parse().with_context(|| format!("No line {line}"))? })
        };
        let text = unquoted(text);
        match text.rsplit_once(':').filter(|(file, _)| !file.ends_with(':')) {
            _ if let Some(text) = text.strip_prefix('*') => {
                Ok(Location::Address(address(text).context("An address is a number.")?))
            }
            _ if is_number(&text) => line(self.listing.as_ref().map(|listing| listing.file.clone()), &text),
            Some((file, number)) if is_number(number.trim()) => line(Some(unquoted(file)), number.trim()),
            Some((_, function)) => Ok(Location::Function(unquoted(function))),
            None => Ok(Location::Function(text)),
        }
    }

    pub(super) fn set_breakpoint(&mut self, text: &str, is_temporary: bool) -> Result<Flow> {
        let (text, condition) = split_condition(text)?;
        let mut text = text.to_owned();
        if text.is_empty() {
            let Place { pc, source, .. } =
                self.selected_frame().ok().context("No default breakpoint location now selected.")?.place;
            text = source.map_or_else(|| format!("*{pc:#x}"), |source| format!("{}:{}", source.file, source.line));
        }
        let (point, why) = self.session.add(Trigger::Arrival(self.location(&text)?), &text, condition, is_temporary)?;
        self.say(point.announcement().unwrap_or_else(|| format!("{why}\n{} ({text}) pending.", point.title())));
        Ok(Flow::Done)
    }

    pub(super) fn watch(&mut self, text: &str) -> Result<Flow> {
        let (text, condition) =
            split_condition(["-location ", "-l "].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text))?;
        ensure!(!text.is_empty(), "Argument required (expression to compute).");
        let (point, _) = self.session.add(Trigger::Change(text.to_owned()), text, condition, false)?;
        self.say(format_args!("{}: {text}", point.title()));
        Ok(Flow::Done)
    }

    /// Takes `1 3 5-7`. No text means all.
    fn numbers(&self, text: &str) -> Result<Vec<u32>> {
        let all = || self.session.points.iter().map(|point| point.breakpoint.number);
        let mut chosen = if text.is_empty() { all().collect() } else { Vec::new() };
        for word in text.split_whitespace() {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let (Ok(first), Ok(last)) = (first.parse(), last.parse()) else {
                bail!("\"{word}\" is no breakpoint's number.")
            };
            ensure!(all().any(|number| (first..=last).contains(&number)), "No breakpoint number {word}.");
            chosen.extend(all().filter(|number| (first..=last).contains(number)));
        }
        Ok(chosen)
    }

    fn change(&mut self, numbers: &[u32], change: impl FnMut(&mut Point)) -> Result<Flow> {
        self.session.points.iter_mut().filter(|point| numbers.contains(&point.breakpoint.number)).for_each(change);
        self.session.publish();
        Ok(Flow::Done)
    }

    pub(super) fn delete(&mut self, text: &str) -> Result<Flow> {
        self.numbers(text)?.into_iter().for_each(|number| _ = self.session.remove(number));
        Ok(Flow::Done)
    }

    pub(super) fn enable(&mut self, text: &str, is_enabled: bool) -> Result<Flow> {
        self.change(&self.numbers(text)?, |point| point.breakpoint.is_enabled = is_enabled)
    }

    pub(super) fn condition(&mut self, text: &str) -> Result<Flow> {
        ensure!(!text.is_empty(), "Argument required (breakpoint number).");
        let (number, condition) =
            text.split_once(char::is_whitespace).map_or((text, None), |(it, rest)| (it, Some(rest.trim().to_owned())));
        let numbers = self.numbers(number)?;
        for point in self.session.points.clone().iter().filter(|point| numbers.contains(&point.breakpoint.number)) {
            match (&point.breakpoint.trigger, condition.clone()) {
                (_, None) => self.say(format_args!("{} now unconditional.", point.title())),
                (Trigger::Arrival(location), condition) => _ = self.session.locate(location, condition)?,
                (_, Some(condition)) if self.session.stop().is_some() => {
                    _ = self.session.ask(Request::TypeOf(condition))?
                }
                _ => {}
            }
        }
        self.change(&numbers, |point| point.breakpoint.condition.clone_from(&condition))
    }

    pub(super) fn list_points(&mut self) -> Result<Flow> {
        let is_empty = self.session.points.is_empty();
        self.say(if is_empty { "No breakpoints or watchpoints." } else { "Num     Type           Disp Enb What" });
        for Point { breakpoint, text, is_temporary, hits, places } in self.session.points.clone() {
            let kind = if matches!(breakpoint.trigger, Trigger::Change(_)) { "watchpoint" } else { "breakpoint" };
            let what = match places.as_deref() {
                None => format!("<PENDING> {text}"),
                Some([first, ..]) => format!("in {}", super::stack::place(first)),
                Some([]) => text,
            };
            let (fate, is_on) =
                (if is_temporary { "del" } else { "keep" }, if breakpoint.is_enabled { 'y' } else { 'n' });
            self.say(format_args!("{:<8}{kind:<15}{fate:<5}{is_on:<4}{what}", breakpoint.number));
            breakpoint.condition.inspect(|condition| self.say(format_args!("\tstop only if {condition}")));
            if hits > 0 {
                self.say(format_args!("\tbreakpoint already hit {}", report::counted(hits, "time")));
            }
        }
        Ok(Flow::Done)
    }
}
