//! The prompt, with its history and completion, and running commands from the command line.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::rc::Rc;

use anyhow::{Context, Result};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::{CompletionType, Config, Editor, Helper, highlight, hint, validate};

use super::console::{Console, Flow};
use super::program::{Incoming, Streams};
use crate::supervise::Ending;

const PROMPT: &str = "(rosehip) ";

struct Completion(Rc<RefCell<Console>>);

impl Completer for Completion {
    type Candidate = String;

    fn complete(&self, line: &str, end: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.borrow_mut().completions(&line[..end]))
    }
}

impl hint::Hinter for Completion {
    type Hint = String;
}

impl highlight::Highlighter for Completion {}
impl validate::Validator for Completion {}
impl Helper for Completion {}

/// Gives the exit status.
pub fn converse(mut console: Console, first_commands: Vec<String>, is_batch: bool) -> Result<u8> {
    // The editor sets a handler for SIGINT, which ours must replace. At the prompt it reads Ctrl-C as a key.
    let mut editor =
        Editor::with_config(Config::builder().completion_type(CompletionType::List).auto_add_history(true).build())?;
    let sender = console.session.sender.clone();
    ctrlc::set_handler(move || _ = sender.send(Incoming::Interrupt)).context("cannot catch Ctrl-C")?;
    if let Some(invocation) = console.session.invocation.as_mut().filter(|_| !is_batch && !io::stdin().is_terminal()) {
        invocation.streams = Streams::WithoutInput;
    }
    let mut has_failed = false;
    for command in first_commands {
        match obey(&mut console, &command) {
            Some(Flow::Quit) => return Ok(status(&console, false)),
            flow => has_failed = flow.is_none(),
        }
    }
    if is_batch {
        return Ok(status(&console, has_failed));
    }

    let console = Rc::new(RefCell::new(console));
    editor.set_helper(Some(Completion(console.clone())));
    let history = settings::default_cache(|name| std::env::var_os(name)).filter(|_| io::stdin().is_terminal());
    let history = history.map(|folder| folder.join("debugger-history"));
    // A history that cannot be kept is no reason to fail.
    history.iter().for_each(|file| _ = editor.load_history(file));
    loop {
        let line = match editor.readline(PROMPT) {
            Ok(line) if line.trim().is_empty() => console.borrow().repetition.clone(),
            Ok(line) => line,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Interrupted) => {
                eprintln!("Quit");
                continue;
            }
            Err(ReadlineError::Io(why)) if why.kind() == io::ErrorKind::InvalidData => {
                eprintln!("The command is not UTF-8.");
                continue;
            }
            Err(why) => return Err(why.into()),
        };
        if obey(&mut console.borrow_mut(), &line) == Some(Flow::Quit) {
            break;
        }
    }
    history.iter().for_each(|file| _ = editor.append_history(file));
    Ok(status(&console.borrow(), false))
}

fn status(console: &Console, has_failed: bool) -> u8 {
    match console.session.ending {
        _ if has_failed => 1,
        Some(Ending::Exit(status)) => status,
        Some(Ending::Signal(signal)) => 128 + signal as u8,
        None => 0,
    }
}

/// Returns when the program has stopped again. `None` if the command has failed.
fn obey(console: &mut Console, line: &str) -> Option<Flow> {
    console.session.forget_interrupts();
    let mut outcome = console.execute(line);
    loop {
        if io::stdout().write_all(console.take_output().as_bytes()).is_err() {
            return Some(Flow::Quit);
        }
        match outcome {
            Ok(Flow::Running) => {
                let happening = console.session.wait();
                outcome = console.report(&happening);
            }
            Ok(flow) => return Some(flow),
            Err(why) => {
                _ = writeln!(io::stderr(), "{}", super::console::printable(&format!("{why:#}")));
                return None;
            }
        }
    }
}
