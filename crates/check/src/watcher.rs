//! The state that all the tools share.

use std::ffi::CStr;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use device::Device;
use parking_lot::Mutex;
use settings::{Check, Settings, Tools};

use crate::calls::{self, Entered, HostCall};
use crate::code::WatchedModule;
use crate::findings::Findings;
use crate::measure::{MeasuredKernel, Timeline};
use crate::memory::Regions;
use crate::order::Order;

/// There is one in a process that has a tool on, and it is never dropped.
pub struct Watcher {
    pub(crate) tools: &'static Tools,
    pub(crate) run_folder: Option<&'static Path>,
    pub(crate) back_end: OnceLock<Box<dyn Device>>,
    pub(crate) regions: Regions,
    pub(crate) order: Order,
    pub(crate) findings: Findings,
    pub(crate) timeline: Timeline,
    /// These list all that have been loaded, if a tool measures them.
    pub(crate) modules: Mutex<Vec<Arc<WatchedModule>>>,
    pub(crate) kernels: Mutex<Vec<Arc<MeasuredKernel>>>,
    /// With XNACK on, kernels may use the program's ordinary memory.
    pub(crate) allows_pageable_memory: AtomicBool,
    pub(crate) has_faulted: AtomicBool,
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
            order: Order::default(),
            findings,
            timeline: Timeline::new(settings.tools.profile.is_some()),
            modules: Mutex::default(),
            kernels: Mutex::default(),
            allows_pageable_memory: false.into(),
            has_faulted: false.into(),
            has_traced: false.into(),
        })
    }

    /// The call lasts until the result is dropped.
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

    pub(crate) fn measures(&self) -> bool {
        self.tools.coverage.is_some() || self.tools.profile.is_some()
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
