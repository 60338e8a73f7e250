//! Watches a program run: the checker, the tracer, the coverage counter and the profiler.
//!
//! A [`Watcher`] learns of the program from three sides. It stands between the runtime and the back end, where it sees
//! memory, copies and launches; the runtime tells it how streams are ordered; and the interpreter shows it every wave.
//!
//! Locks are taken in this order: the findings, a page of shadow, anything else.

mod code;
mod device;
mod findings;
mod host;
mod kernel;
mod measure;
mod memory;
mod order;
mod sparse;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use ::device::Device;
use parking_lot::Mutex;
use report::{Process, Results, Suppressions};

use messages::say;
use settings::{Check, Settings, Tools};

use crate::code::{Kernel, Module};
use crate::findings::Findings;
use crate::measure::Timeline;
use crate::memory::Regions;
use crate::order::Order;

/// There is one in a process that has a tool on, and it is never dropped.
pub struct Watcher {
    tools: &'static Tools,
    settings: &'static Settings,
    /// Set when it is first needed: a program may fork after it has counted the GPUs.
    process: OnceLock<Process>,
    /// Where a launcher waits for the results, if one does.
    inbox: Option<PathBuf>,
    back_end: OnceLock<Box<dyn Device>>,
    regions: Regions,
    order: Order,
    findings: Findings,
    timeline: Timeline,
    /// All that have been loaded, where they are measured.
    modules: Mutex<Vec<Arc<Module>>>,
    kernels: Mutex<Vec<Arc<Kernel>>>,
    has_faulted: AtomicBool,
    has_traced: AtomicBool,
}

impl Watcher {
    /// Fails if a file that the settings name cannot be used.
    pub fn new(settings: &'static Settings) -> Result<Self, String> {
        let inbox = settings.run_folder.as_deref().map(report::inbox).filter(|inbox| inbox.is_dir());
        if inbox.is_none() {
            report::check_outputs(settings)?;
        }
        let findings = Findings::new(Suppressions::read(settings.tools.suppressions.as_deref())?);
        host::prepare_to_unwind();
        Ok(Self {
            tools: &settings.tools,
            settings,
            process: OnceLock::new(),
            inbox,
            back_end: OnceLock::new(),
            regions: Regions::default(),
            order: Order::default(),
            findings,
            timeline: Timeline::default(),
            modules: Mutex::default(),
            kernels: Mutex::default(),
            has_faulted: false.into(),
            has_traced: false.into(),
        })
    }

    /// Gives the device that the runtime should use in place of `back_end`.
    pub fn stand_before(&'static self, back_end: Box<dyn Device>) -> Box<dyn Device> {
        Box::new(device::Watched::new(self, &**self.back_end.get_or_init(|| back_end)))
    }

    /// Sums up, at the end of the process. Says whether there were findings.
    pub fn finish(&self) -> bool {
        // A program seldom tidies up after a fault.
        if self.checks(Check::Leak) && !self.has_faulted.load(Relaxed) {
            self.report_leaks();
        }
        if let Some(traced) = self.tools.trace.as_ref().filter(|_| !self.has_traced.load(Relaxed)) {
            say(format!("--trace: no kernel named {:?} ran with that block and thread", traced.kernel));
        }
        let results = Results { coverage: self.coverage(), profile: self.profile(), ..self.findings.results() };
        let has_findings = !results.findings.is_empty();
        if self.inbox.is_none() {
            results.closing_words(self.tools).for_each(say);
        }
        self.deliver(results);
        has_findings
    }

    fn process(&self) -> Process {
        *self.process.get_or_init(|| Process::this(self.settings))
    }

    fn deliver(&self, results: Results) {
        let process = self.process();
        let outcome = match &self.inbox {
            Some(inbox) => results.leave_in(inbox, process),
            None => Results::write_files(&BTreeMap::from([(process, results)]), process, self.tools),
        };
        outcome.unwrap_or_else(say);
    }

    fn checks(&self, check: Check) -> bool {
        self.tools.checks.has(check)
    }

    fn looks_for_races(&self) -> bool {
        self.checks(Check::Race) || self.checks(Check::Stream)
    }

    fn needs_shadow(&self) -> bool {
        self.looks_for_races() || self.checks(Check::Uninit)
    }
}
