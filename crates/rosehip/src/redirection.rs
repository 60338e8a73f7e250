//! When to give the loader our redirector (`c/redirect.c`).
//!
//! It is not for every run: under any audit module valgrind reports false errors, and libraries with much thread-local
//! storage do not load. Python gets it wherever it is started, from the preloaded library (`c/watch.c`).

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use clap::{Arg, ArgMatches};
use memchr::memmem;

use crate::executable::{self, Executable};
use crate::{installation, rocm};

pub const FLAG: &str = "redirect";
/// It keeps the preloaded library from giving Python the redirector.
const REFUSAL_VARIABLE: &str = "ROSEHIP_NO_REDIRECTION";
const AMDS_LIBRARIES: [&str; 2] = ["libamdhip64", "libhsa-runtime64"];
/// Larger files that are not programs are data.
const LONGEST_SCRIPT: usize = 1 << 20;
/// Of a long command line, only the start is likely to name programs.
const MOST_WORDS: usize = 64;
/// Enough for jemalloc and rustc. Each thread's stack is that much smaller.
const MORE_THREAD_STORAGE: &str = "glibc.rtld.optional_static_tls=32768";

/// What one word of the command line suggests. The strongest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hint {
    None,
    /// `LD_LIBRARY_PATH` is enough for this program.
    Plain,
    Needed,
    Harmful,
}

pub fn flag() -> Arg {
    Arg::new(FLAG)
        .long(FLAG)
        .value_name("auto|always|never")
        .value_parser(["auto", "always", "never"])
        .hide_possible_values(true)
        .ignore_case(true)
        .help(
            "Load rosehip's libraries even where a DT_RPATH or an absolute path leads to AMD's. With auto, rosehip \
             does so for Python, and for other programs decides from the files on the command line [default: auto]",
        )
}

/// It also undoes the choice of a launcher further up, unless nothing is known.
pub fn set_up(command: &mut Command, arguments: &ArgMatches, installation: &Path) {
    let hint = match arguments.get_one::<String>(FLAG).map(|choice| choice.to_ascii_lowercase()).as_deref() {
        Some("always") => Hint::Needed,
        Some("never") => Hint::Harmful,
        _ => hint_of_command(command),
    };
    match hint {
        Hint::None if !rocm::has_amds_library(installation) => return,
        Hint::Harmful => command.env(REFUSAL_VARIABLE, "1"),
        _ => command.env_remove(REFUSAL_VARIABLE),
    };
    let redirects = matches!(hint, Hint::None | Hint::Needed);
    let ours = redirects.then(|| installation.join("lib").join(installation::REDIRECTOR).into());
    set_entry(command, "LD_AUDIT", installation::REDIRECTOR, ours);
    set_entry(command, "GLIBC_TUNABLES", MORE_THREAD_STORAGE, redirects.then(|| MORE_THREAD_STORAGE.into()));
}

/// In a list of the loader's, replaces the entry that ends so.
fn set_entry(command: &mut Command, variable: &str, ending: &str, entry: Option<OsString>) {
    let inherited = env::var_os(variable).unwrap_or_default();
    let others = env::split_paths(&inherited).filter(|other| !other.as_os_str().is_empty() && !other.ends_with(ending));
    let list: Vec<_> = entry.into_iter().chain(others.map(OsString::from)).collect();
    if list.is_empty() {
        command.env_remove(variable);
    } else {
        command.env(variable, list.join(OsStr::new(":")));
    }
}

/// The program that matters may be an argument, as of `mpirun`, or within one, as of `sh -c`.
fn hint_of_command(command: &Command) -> Hint {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b"'\";&|()=".contains(byte);
    let parts = command.get_args().flat_map(|word| word.as_bytes().split(is_separator).map(OsStr::from_bytes));
    let program = system::find_program(command.get_program()).unwrap_or_default();
    let words = [program.as_os_str()].into_iter().chain(command.get_args().take(MOST_WORDS));
    words.chain(parts.take(MOST_WORDS)).map(|word| hint_of_word(word.as_ref())).fold(Hint::None, Hint::max)
}

fn hint_of_word(word: &Path) -> Hint {
    let names_amds = |text: &[u8]| AMDS_LIBRARIES.iter().any(|name| memmem::find(text, name.as_bytes()).is_some());
    if word.ends_with("valgrind") {
        return Hint::Harmful;
    }
    if names_amds(word.as_os_str().as_bytes()) {
        return Hint::Needed;
    }
    let Ok(bytes) = executable::map(word) else { return Hint::None };
    match Executable::parse(&bytes) {
        Ok(file) if file.links("libtsan") || file.links("liblsan") => Hint::Harmful,
        Ok(file) if file.has_rpath() => Hint::Needed,
        Ok(file) if AMDS_LIBRARIES.iter().any(|name| file.links(name)) => Hint::Plain,
        Ok(file) if AMDS_LIBRARIES.iter().any(|name| file.mentions(name)) => Hint::Needed,
        Err(_) if bytes.len() <= LONGEST_SCRIPT && names_amds(&bytes) => Hint::Needed,
        _ => Hint::None,
    }
}
