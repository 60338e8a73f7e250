//! `--trace-source`: showing the traced thread to the evaluator, which words the trace.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use device::{Launch, ObservedAccess, WorkgroupStart};
use evaluator::{LaunchFacts, LoadedKernel, ProcessMemory, SourceTrace, Thread};

use super::moment::{Moment, Run};
use crate::code::KernelCode;
use crate::watcher::Watcher;

/// For a launch that is traced. `None` if it gets the trace of instructions.
pub fn facts(watcher: &Watcher, kernel: &KernelCode, launch: &Launch<'_>) -> Option<Arc<LaunchFacts>> {
    watcher.tools.trace.as_ref().filter(|traced| traced.is_in_source_form)?;
    let code = &kernel.module.code;
    if !code.info().has_variables() {
        let lack = if code.has_lines { "names no variables" } else { "has instructions" };
        messages::say_once(format_args!(
            "--trace-source: this trace {lack}, since the GPU code was not built with -g. Use -g -O0."
        ));
    }
    let metadata = code.kernel_at(kernel.entry).filter(|_| code.has_lines)?;
    Some(Arc::new(LaunchFacts::new(Arc::new(LoadedKernel::new(code.clone(), metadata)), launch)))
}

pub struct LineTrace {
    facts: Arc<LaunchFacts>,
    block: [u32; 3],
    provided: [Range<u64>; 2],
    lane: usize,
    trace: SourceTrace,
}

impl LineTrace {
    pub fn of(run: &Run, start: &WorkgroupStart, lane: usize) -> Option<Self> {
        let (facts, provided) = (run.traced_facts.clone()?, start.provided.clone());
        Some(Self { facts, block: start.id, provided, lane, trace: SourceTrace::default() })
    }

    fn show(&mut self, now: Moment<'_>, work: impl FnOnce(&mut SourceTrace, &Thread<'_>)) {
        let Some(back_end) = now.run.watcher.back_end.get() else { return };
        let memory = &ProcessMemory::new(&**back_end, self.facts.gpu, &self.provided);
        let thread =
            Thread { launch: &self.facts, memory, block: self.block, wave: now.wave, lane: self.lane, clobbered: &[] };
        work(&mut self.trace, &thread);
        self.print();
    }

    pub fn before(&mut self, now: Moment<'_>) {
        self.show(now, SourceTrace::before);
    }

    pub fn access(&mut self, access: &ObservedAccess<'_>) {
        self.trace.access(access, self.lane);
    }

    pub fn after(&mut self, now: Moment<'_>) {
        let allocation = |address| now.run.region_containing(address).map(|region| region.addresses.clone());
        self.show(now, |trace, thread| trace.after(thread, &allocation));
    }

    fn print(&mut self) {
        // A closed stderr is no reason to fail.
        let _ = std::io::stderr().write_all(self.trace.take_output().as_bytes());
    }
}

impl Drop for LineTrace {
    fn drop(&mut self) {
        self.trace.end_line();
        self.print();
    }
}
