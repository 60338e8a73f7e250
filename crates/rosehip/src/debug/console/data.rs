//! Printing and changing variables, memory and registers.

use anyhow::{Context, Result, bail, ensure};
use debug_protocol::{Answer, Group, Location, Request};

use super::breakpoints::address;
use super::{Console, Flow, first_word};

/// What `x` takes from its last use.
pub struct Dump {
    count: u32,
    format: char,
    bytes: u64,
    next: Option<u64>,
}

impl Default for Dump {
    fn default() -> Self {
        Self { count: 1, format: 'x', bytes: 4, next: None }
    }
}

/// What follows a slash at the start, and the rest.
fn split_format(text: &str) -> (&str, &str) {
    let Some(text) = text.strip_prefix('/') else { return ("", text) };
    let (format, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(text.len()));
    (format, rest.trim())
}

fn with_format(text: &str) -> Result<(Option<char>, String)> {
    let (letters, expression) = split_format(text);
    ensure!(letters.len() < 2, "The format is one letter, without a count or a size.");
    Ok((letters.chars().next(), if expression.is_empty() { "$" } else { expression }.to_owned()))
}

impl Console {
    fn show(&mut self, request: Request) -> Result<Flow> {
        match self.session.ask(request)? {
            Answer::Text(text) => self.say(text),
            Answer::Dump(text, next) => {
                self.dump.next = Some(next);
                self.say(text);
            }
            Answer::Writer(words, None) => self.say(format_args!("{words}.")),
            Answer::Writer(words, Some(place)) => {
                self.say(format_args!("{words}, in {}", super::stack::place(&place)));
                self.say_line(&place);
            }
            _ => {}
        }
        Ok(Flow::Done)
    }

    fn value(&mut self, expression: &str, format: Option<char>, number: Option<u32>) -> Result<String> {
        match self.session.ask(Request::Evaluate { expression: expression.to_owned(), format, number })? {
            Answer::Variables(all) if all.len() == 1 => Ok(all[0].value.clone()),
            _ => bail!("The expression has no value."),
        }
    }

    pub(super) fn print(&mut self, text: &str) -> Result<Flow> {
        let ((format, expression), number) = (with_format(text)?, self.session.last_value + 1);
        let value = self.value(&expression, format, Some(number))?;
        self.session.last_value = number;
        self.say(format_args!("${number} = {value}"));
        Ok(Flow::Done)
    }

    pub(super) fn set(&mut self, text: &str) -> Result<Flow> {
        let assignment = match first_word(text) {
            ("var" | "variable", rest) if text.starts_with("var ") || text.starts_with("variable ") => rest,
            // gdb's scripts often start with these, and nothing here pages or asks.
            ("pagination" | "confirm", "off") => return Ok(Flow::Done),
            _ => text,
        };
        let assigns = assignment.replace("==", "").replace("!=", "").contains('=');
        ensure!(assigns, "`set` needs an assignment, such as: set var i = 3");
        self.value(assignment, None, None).map(|_| Flow::Done)
    }

    pub(super) fn lanes(&mut self, text: &str) -> Result<Flow> {
        let (format, expression) = with_format(text)?;
        self.show(Request::Lanes { expression, format })
    }

    pub(super) fn whatis(&mut self, text: &str) -> Result<Flow> {
        if let Answer::Text(name) = self.session.ask(Request::TypeOf(text.to_owned()))? {
            self.say(format_args!("type = {name}"));
        }
        Ok(Flow::Done)
    }

    pub(super) fn who_wrote(&mut self, text: &str) -> Result<Flow> {
        ensure!(!text.is_empty(), "Argument required (expression to compute).");
        self.show(Request::WhoWrote(text.to_owned()))
    }

    pub(super) fn examine(&mut self, text: &str) -> Result<Flow> {
        let (format, expression) = split_format(text);
        let (digits, letters) = format.split_at(format.find(|it: char| !it.is_ascii_digit()).unwrap_or(format.len()));
        let size =
            |letter| [('b', 1), ('h', 2), ('w', 4), ('g', 8)].into_iter().find(|it| it.0 == letter).map(|it| it.1);
        let (bytes, letter) = (letters.chars().find_map(size), letters.chars().find(|&letter| size(letter).is_none()));
        let usual_bytes = match letter {
            Some('c') => 1,
            Some('a') => 8,
            Some('f') => self.dump.bytes.max(4),
            _ => self.dump.bytes,
        };
        let count = if text.is_empty() { self.dump.count } else { super::count(digits)? };
        let (format, bytes) = (letter.unwrap_or(self.dump.format), bytes.unwrap_or(usual_bytes));
        let expression = match expression {
            "" => self.dump.next.context("Argument required (starting display address).")?.to_string(),
            given => given.to_owned(),
        };
        self.show(Request::Examine { expression, count, format, bytes })?;
        self.dump = Dump { count, format, bytes, ..self.dump };
        Ok(Flow::Done)
    }

    pub(super) fn disassemble(&mut self, text: &str) -> Result<Flow> {
        let named = || address(text).map_or_else(|| Location::Function(text.to_owned()), Location::Address);
        self.show(Request::Disassemble((!text.is_empty() && text != "$pc").then(named)))
    }

    pub(super) fn variables(&mut self, group: Group) -> Result<Flow> {
        ensure!(self.session.stop().is_some(), "No frame selected.");
        let none = if group == Group::Locals { "No locals." } else { "No arguments." };
        match self.session.ask(Request::Variables(group))? {
            Answer::Variables(all) if !all.is_empty() => {
                all.iter().for_each(|it| self.say(format_args!("{} = {}", it.name, it.value)))
            }
            _ => self.say(none),
        }
        Ok(Flow::Done)
    }

    pub(super) fn registers(&mut self, text: &str) -> Result<Flow> {
        ensure!(self.session.stop().is_some(), "The program has no registers now.");
        let mut names: Vec<_> = text.split_whitespace().map(|name| name.trim_start_matches('$').to_owned()).collect();
        if let (true, Answer::Variables(all)) =
            (names.is_empty(), self.session.ask(Request::Variables(Group::Registers))?)
        {
            names = all.into_iter().map(|register| register.name).collect();
        }
        for name in names {
            let [bits, number] =
                [Some('x'), (name == "pc").then_some('x')].map(|format| self.value(&format!("${name}"), format, None));
            self.say(format_args!("{name:<15}{:<19}{}", bits?, number?));
        }
        Ok(Flow::Done)
    }
}
