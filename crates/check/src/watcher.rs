//! The state that all the tools share.

use std::ffi::CStr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use device::Device;
use parking_lot::Mutex;
use settings::{Check, Settings, Tools};

use crate::calls::{self, Entered, HostCall};
use crate::findings::Findings;
use crate::measure::{CoveragePlan, MeasuredKernel, Timeline};
use crate::memory::{Region, Regions};
use crate::order::Order;
use crate::selection::Selection;

/// There is one in a process that has a tool on, and it is never dropped.
pub struct Watcher {
    pub(crate) tools: &'static Tools,
    pub(crate) run_folder: Option<&'static Path>,
    pub(crate) back_end: OnceLock<Box<dyn Device>>,
    pub(crate) regions: Regions,
    /// The blocks that kernels have had from `malloc`, which lie within those regions.
    pub(crate) heap: Regions,
    /// Whether some kernel has used the heap in ways that were not seen.
    pub(crate) has_unknown_blocks: AtomicBool,
    /// The regions whose pages may be protected.
    pub(crate) claimed: Mutex<Vec<Arc<Region>>>,
    /// It changes as work advances. Its low half names the work that did so last.
    pub(crate) progress: AtomicU64,
    pub(crate) selection: Selection,
    pub(crate) order: Order,
    pub(crate) findings: Findings,
    pub(crate) timeline: Timeline,
    /// These list all that have been loaded, if a tool measures them.
    pub(crate) modules: Mutex<Vec<Arc<CoveragePlan>>>,
    pub(crate) kernels: Mutex<Vec<Arc<MeasuredKernel>>>,
    /// With XNACK on, kernels may use the program's ordinary memory.
    pub(crate) allows_pageable_memory: AtomicBool,
    pub(crate) has_faulted: AtomicBool,
    pub(crate) has_met_traced_kernel: AtomicBool,
    pub(crate) has_traced: AtomicBool,
}

/// Puts a HIP call on the timeline when it is dropped.
struct TimedCall<'a> {
    timeline: &'a Timeline,
    name: &'static str,
    start: Instant,
}

impl Drop for TimedCall<'_> {
    fn drop(&mut self) {
        self.timeline.add_call(self.name, self.start);
    }
}

impl Watcher {
    /// Fails if a file that the settings name cannot be used.
    pub fn new(settings: &'static Settings) -> Result<Self, String> {
        let findings = Findings::new(settings)?;
        calls::prepare_to_unwind();
        Ok(Self {
            tools: &settings.tools,
            run_folder: settings.run_folder.as_deref(),
            back_end: OnceLock::new(),
            regions: Regions::default(),
            heap: Regions::default(),
            has_unknown_blocks: false.into(),
            claimed: Mutex::default(),
            progress: 0.into(),
            selection: Selection::new(&settings.tools),
            order: Order::default(),
            findings,
            timeline: Timeline::new(settings.tools.profile.is_some()),
            modules: Mutex::default(),
            kernels: Mutex::default(),
            allows_pageable_memory: false.into(),
            has_faulted: false.into(),
            has_met_traced_kernel: false.into(),
            has_traced: false.into(),
        })
    }

    /// For a debugger, which stops the wave. No finding is then put off until its launch has ended.
    pub fn tell_of_findings(&self, listener: fn(&report::Finding)) {
        self.findings.listener.get_or_init(|| listener);
    }

    /// The call lasts until the result is dropped. [`Self::settle`] comes just before that.
    pub fn enter_call(&self, name: &'static CStr) -> impl Sized {
        self.findings.count_call();
        let (name, timeline) = (name.to_str().unwrap_or_default(), &self.timeline);
        // Functions with other names are called only by code that the compiler adds.
        let start = timeline.start().filter(|_| name.starts_with("hip") || name.starts_with("hsa"));
        (Entered::new(name), start.map(|start| TimedCall { timeline, name, start }))
    }

    /// The call that this thread is in. Only findings need it, so without checks the stack is not unwound.
    pub(crate) fn host_call(&self) -> &'static HostCall {
        if self.tools.checks.any() { HostCall::current() } else { HostCall::UNKNOWN }
    }

    /// Compiled code cannot follow aliases or open protected pages, so only runs that watch every launch have those.
    pub(crate) fn watches_host_for(&self, check: Check) -> bool {
        self.checks(check) && !self.tools.are_narrowed()
    }

    pub(crate) fn checks(&self, check: Check) -> bool {
        self.tools.checks.has(check)
    }

    pub(crate) fn looks_for_races(&self) -> bool {
        self.checks(Check::Race) || self.checks(Check::Stream)
    }

    pub(crate) fn needs_shadow(&self) -> bool {
        self.looks_for_races() || self.checks(Check::Uninit)
    }
}
