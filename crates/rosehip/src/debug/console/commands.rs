//! The table of commands, and the help that it gives.

use anyhow::Result;
use debug_protocol::{Group, Motion};

use super::{Console, Flow, find, first_word};

pub struct Command {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    arguments: &'static str,
    help: &'static str,
    pub repetition: Repetition,
    pub run: fn(&mut Console, &str) -> Result<Flow>,
}

/// What an empty line does after a command.
#[derive(Clone, Copy)]
pub enum Repetition {
    Never,
    Whole,
    /// The command goes on from where it ended.
    Bare,
}

impl Repetition {
    pub fn of<'a>(self, name: &'a str, line: &'a str) -> &'a str {
        match self {
            Self::Never => "",
            Self::Whole => line,
            Self::Bare => name,
        }
    }
}

macro_rules! commands {
    ($($name:literal $($alias:literal)*, $arguments:literal, $repetition:ident, $run:expr, $help:literal;)*) => {
        &[$(Command { name: $name, aliases: &[$($alias),*], arguments: $arguments, help: $help, repetition: Repetition::$repetition, run: $run }),*]
    };
}

pub static COMMANDS: &[Command] = commands! {
    "break" "b", "[PLACE] [if CONDITION]", Never, |it, text| it.set_breakpoint(text, false),
        "Stop at LINE, FILE:LINE, a kernel, a function or *ADDRESS. The condition may use threadIdx and blockIdx";
    "tbreak", "[PLACE] [if CONDITION]", Never, |it, text| it.set_breakpoint(text, true), "The same, but only once";
    "watch", "EXPRESSION [if CONDITION]", Never, Console::watch, "Stop when a thread changes what is at this address";
    "condition", "NUMBER [CONDITION]", Never, Console::condition, "Change or remove a breakpoint's condition";
    "delete" "d", "[NUMBER...]", Never, Console::delete, "Delete these breakpoints and watchpoints, or all";
    "disable" "dis" "disa", "[NUMBER...]", Never, |it, text| it.enable(text, false), "Switch them off";
    "enable", "[NUMBER...]", Never, |it, text| it.enable(text, true), "Switch them on";
    "run" "r", "[ARGUMENT...]", Never, |it, text| it.run(text, false), "Start the program, again if it is running";
    "start", "[ARGUMENT...]", Never, |it, text| it.run(text, true), "The same, and stop at the first line of the first kernel";
    "continue" "c" "cont", "", Whole, |it, text| it.go_once(text, Motion::Continue), "Go on to the next stop";
    "next" "n", "[COUNT]", Whole, |it, text| it.go(text, Motion::Next), "Run the focused thread to its next line";
    "step" "s", "[COUNT]", Whole, |it, text| it.go(text, Motion::Step), "The same, but go into calls";
    "stepi" "si", "[COUNT]", Whole, |it, text| it.go(text, Motion::Instruction), "Run it to its next instruction";
    "finish", "", Whole, Console::finish, "Run it until the selected frame returns";
    "reverse-next" "rn", "[COUNT]", Whole, |it, text| it.go(text, Motion::ReverseNext), "Go back to its last line";
    "reverse-step" "rs", "[COUNT]", Whole, |it, text| it.go(text, Motion::ReverseStep), "The same, but go into calls";
    "reverse-continue" "rc", "", Whole, |it, text| it.go_once(text, Motion::ReverseContinue),
        "Go back to the last breakpoint or watched change in this launch";
    "record", "[stop]", Never, Console::record, "Keep the history of large launches too, which is slower";
    "kill" "k", "", Never, Console::kill, "End the program";
    "block", "[X[,Y[,Z]]] [thread X[,Y[,Z]]]", Never, |it, text| it.focus(text, true), "Move the focus to another block";
    "thread" "t", "[X[,Y[,Z]]]", Never, |it, text| it.focus(text, false), "Move the focus to another thread of the block";
    "backtrace" "bt" "where", "[COUNT]", Whole, Console::backtrace, "Print the focused thread's calls";
    "frame" "f", "[NUMBER]", Never, Console::frame, "Select a frame, or print the selected one";
    "up", "[COUNT]", Whole, |it, text| it.climb(text, true), "Select the caller's frame";
    "down", "[COUNT]", Whole, |it, text| it.climb(text, false), "Select the frame that this one has called";
    "print" "p" "output", "[/FORMAT] EXPRESSION", Whole, Console::print,
        "Print a C expression. a[i]@n is n elements. The formats are x, z, d, u, o, t, c and f";
    "lanes", "[/FORMAT] EXPRESSION", Whole, Console::lanes, "Print it for each thread of the wave";
    "x", "[/COUNT FORMAT SIZE] ADDRESS", Bare, Console::examine,
        "Print memory, as in x/8fw p. The formats also have s and i, and the sizes are b, h, w and g";
    "whatis" "ptype", "EXPRESSION", Never, Console::whatis, "Print its type";
    "set", "var VARIABLE = VALUE", Never, Console::set, "Change a variable, memory or a register";
    "who-wrote", "EXPRESSION", Never, Console::who_wrote, "Name the thread and the line that last wrote it";
    "list" "l", "[PLACE | FIRST,LAST | -]", Bare, Console::list, "Print source lines";
    "disassemble" "disas", "[FUNCTION | ADDRESS]", Never, Console::disassemble, "Print a function's instructions";
    "info" "i", "WHAT", Never, info, "Print locals, args, registers, waves or breakpoints";
    "echo", "TEXT", Never, echo, "Print the text, in which \\n ends a line";
    "help" "h", "[COMMAND]", Never, help, "List the commands, or explain one";
    "quit" "q" "exit", "", Never, |_, _| Ok(Flow::Quit), "End the program and the debugger";
};

pub static INFO: &[Command] = commands! {
    "locals", "", Never, |it, _| it.variables(Group::Locals), "The variables of the selected frame";
    "args", "", Never, |it, _| it.variables(Group::Arguments), "Its parameters";
    "registers", "[NAME...]", Never, Console::registers, "The wave's scalar registers, and the thread's vector registers";
    "waves" "threads" "w", "", Never, |it, _| it.waves(), "The waves that have begun and not ended";
    "breakpoints" "watchpoints", "", Never, |it, _| it.list_points(), "The breakpoints and the watchpoints";
};

fn info(console: &mut Console, text: &str) -> Result<Flow> {
    let (word, rest) = first_word(text);
    if text.is_empty() { help(console, "info") } else { (find(INFO, word, "info ")?.run)(console, rest) }
}

fn echo(console: &mut Console, text: &str) -> Result<Flow> {
    console.output += &text.replace("\\n", "\n");
    Ok(Flow::Done)
}

fn help(console: &mut Console, text: &str) -> Result<Flow> {
    let chosen =
        Some(first_word(text).0).filter(|_| !text.is_empty()).map(|word| find(COMMANDS, word, "")).transpose()?;
    let (prefix, table) = match chosen {
        Some(Command { name: "info", .. }) => ("info ", INFO),
        Some(command) => ("", std::slice::from_ref(command)),
        None => ("", COMMANDS),
    };
    for Command { name, aliases, arguments, help, .. } in table {
        let aliases = if aliases.is_empty() { String::new() } else { format!(" (also {})", aliases.join(", ")) };
        console.say(format_args!("{prefix}{}{aliases}\n    {help}.", format!("{name} {arguments}").trim_end()));
    }
    Ok(Flow::Done)
}
