//! Which launches `--kernel` and `--launches` choose. They are counted in the order in which the program makes them.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use parking_lot::Mutex;
use report::{Pattern, Printable, counted};
use settings::Tools;

/// A message names so many of the kernels that ran.
const MOST_NAMED: usize = 8;

pub struct Selection {
    pattern: Option<Pattern>,
    numbers: RangeInclusive<u64>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Whether each kernel that has been launched matches, by its mangled name.
    kernels: HashMap<String, bool>,
    /// The launches of those that do.
    count: u64,
}

impl Selection {
    pub fn new(tools: &Tools) -> Self {
        let numbers = tools.launches.clone().unwrap_or(1..=u64::MAX);
        Self { pattern: tools.kernel.as_deref().map(Pattern::new), numbers, state: Mutex::default() }
    }

    /// Comes once for each launch.
    pub fn chooses(&self, mangled: &str) -> bool {
        let State { kernels, count } = &mut *self.state.lock();
        let matches = kernels.get(mangled).copied().unwrap_or_else(|| {
            let matches = |it: &Pattern| it.matches(&symbols::demangled(mangled)) || it.matches(mangled);
            *kernels.entry(mangled.to_owned()).or_insert(self.pattern.as_ref().is_none_or(matches))
        });
        *count += u64::from(matches);
        matches && self.numbers.contains(count)
    }

    /// What to say if there were launches, but none was chosen.
    pub fn complaint(&self) -> Option<String> {
        let (count, has_launched) = Some(self.state.lock()).map(|it| (it.count, !it.kernels.is_empty()))?;
        match count {
            0 if has_launched => Some(format!("--kernel matches no kernel, so none was watched. {}", self.listing())),
            1.. if count < *self.numbers.start() => Some(format!(
                "--launches starts after the last of {}, so none was watched",
                counted(count, "kernel run")
            )),
            _ => None,
        }
    }

    /// A sentence that names the kernels that were launched.
    pub fn listing(&self) -> String {
        let names: BTreeSet<_> = self.state.lock().kernels.keys().map(|name| symbols::demangled(name)).collect();
        let named: Vec<_> = names.iter().take(MOST_NAMED).map(|name| Printable(name).to_string()).collect();
        match names.len() - named.len() {
            _ if named.is_empty() => "No kernel ran.".to_owned(),
            0 => format!("These ran: {}.", named.join("; ")),
            rest => format!("These ran: {}; and {rest} more.", named.join("; ")),
        }
    }
}
