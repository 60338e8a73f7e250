//! Standing before the back end, to observe its launches and to know what else writes its memory.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use codeobj::CodeObject;
use device::{
    Buffer, Device, Fault, FaultKind, Fill, HaltedLaunch, Kernel, Launch, LaunchObserver, Mappings, Placement,
};
use device::{Program, Result, Strided, Transfer, Width, WorkgroupObserver, WorkgroupStart};
use evaluator::{LoadedCode, LoadedKernel};
use target::Architecture;

use crate::plan::Errand;
use crate::run::Run;
use crate::session::{Debugger, Module};
use crate::stores::Deed;
use crate::workgroup::DebuggedWorkgroup;
use crate::{findings, stop};

struct Debugged {
    debugger: &'static Debugger,
    back_end: &'static dyn Device,
}

impl Debugger {
    /// Gives the device that the runtime, or another tool, should use in place of `back_end`.
    pub fn stand_before(&'static self, back_end: Box<dyn Device>) -> Box<dyn Device> {
        Box::new(Debugged { debugger: self, back_end: &**self.back_end.get_or_init(|| back_end) })
    }
}

impl Debugged {
    fn note(&self, start: u64, bytes: u64, words: &'static str) {
        self.debugger.deeds.lock().push(Deed::Host(start..start.saturating_add(bytes), words));
    }

    /// The gaps between the rows of a transfer are not told apart from the rows.
    fn note_transfer(&self, target: Strided, extent: [u64; 3], words: [&'static str; 2]) {
        let bytes = target.end(extent).unwrap_or(u64::MAX).saturating_sub(target.address);
        self.note(
            target.address,
            bytes,
            words[usize::from(Some(bytes) != extent.into_iter().try_fold(1, u64::checked_mul))],
        );
    }
}

impl Device for Debugged {
    fn allocate(&self, gpu: usize, size: u64, alignment: u64, placement: Placement) -> Result<Box<dyn Buffer>> {
        let words = match placement {
            Placement::Device => "has not been written since it was allocated",
            _ => "has not been written by a kernel or a copy since it was allocated",
        };
        self.back_end
            .allocate(gpu, size, alignment, placement)
            .inspect(|buffer| self.note(buffer.address(), size, words))
    }

    fn is_open_to_host(&self) -> bool {
        self.back_end.is_open_to_host()
    }

    fn open_pageable_memory(&self) {
        self.back_end.open_pageable_memory();
    }

    fn mappings(&self) -> &dyn Mappings {
        self.back_end.mappings()
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        self.back_end.read(address, bytes);
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        self.note(address, bytes.len() as u64, "was last written by the runtime");
        self.back_end.write(address, bytes);
    }

    fn load(&self, address: u64, width: Width) -> u64 {
        self.back_end.load(address, width)
    }

    fn exchange(&self, address: u64, width: Width, value: u64) -> u64 {
        self.note(address, width as u64, "was last written by the runtime");
        self.back_end.exchange(address, width, value)
    }

    fn copy(&self, transfer: &Transfer) -> std::result::Result<(), FaultKind> {
        let words = [
            "was last written by a copy, such as hipMemcpy",
            "lies in or between the rows of a copy, such as hipMemcpy2D",
        ];
        self.note_transfer(transfer.target, transfer.extent, words);
        self.back_end.copy(transfer)
    }

    fn fill(&self, fill: &Fill) -> std::result::Result<(), FaultKind> {
        let words = [
            "was last written by a fill, such as hipMemset",
            "lies in or between the rows of a fill, such as hipMemset2D",
        ];
        self.note_transfer(fill.target, fill.extent, words);
        self.back_end.fill(fill)
    }

    fn load_program(
        &self,
        gpu: usize,
        architecture: Architecture,
        object: &CodeObject<'_>,
    ) -> Result<Box<dyn Program>> {
        let program = self.back_end.load_program(gpu, architecture, object)?;
        self.note(program.base(), object.image_size() as u64, "still has the value that it was loaded with");
        let code = Arc::new(LoadedCode::new(architecture, program.base(), CodeObject::parse(object.bytes().to_vec())?));
        let module = Arc::new(Module { code, positions: Default::default() });
        self.debugger.modules.lock().push(Arc::downgrade(&module));
        Ok(Box::new(DebuggedProgram { debugger: self.debugger, module, program }))
    }
}

struct DebuggedProgram {
    debugger: &'static Debugger,
    module: Arc<Module>,
    program: Box<dyn Program>,
}

impl Program for DebuggedProgram {
    fn base(&self) -> u64 {
        self.program.base()
    }

    fn kernel(&self, metadata: &codeobj::Kernel) -> Arc<dyn Kernel> {
        let kernel = Arc::new(LoadedKernel::new(self.module.code.clone(), metadata));
        Arc::new(DebuggedKernel {
            debugger: self.debugger,
            module: self.module.clone(),
            kernel,
            runner: self.program.kernel(metadata),
        })
    }
}

struct DebuggedKernel {
    debugger: &'static Debugger,
    module: Arc<Module>,
    kernel: Arc<LoadedKernel>,
    runner: Arc<dyn Kernel>,
}

impl Kernel for DebuggedKernel {
    fn run(&self, launch: &Launch<'_>) -> std::result::Result<(), Fault> {
        let debugger = self.debugger;
        // No launch starts while another is stopped.
        drop(debugger.take_floor());
        debugger.running_launches.fetch_add(1, SeqCst);
        let run = Arc::new(Run::new(debugger, self.module.clone(), self.kernel.clone(), launch));
        let observer = Observer { run, tools: launch.observer, has_shown_fault: false.into() };
        let outcome = self.runner.run(&Launch { observer: Some(&observer), ..*launch });
        observer.run.conclude();
        debugger.running_launches.fetch_sub(1, SeqCst);
        outcome
    }
}

struct Observer<'a> {
    run: Arc<Run>,
    tools: Option<&'a dyn LaunchObserver>,
    has_shown_fault: AtomicBool,
}

impl LaunchObserver for Observer<'_> {
    fn workgroup(&self, start: WorkgroupStart) -> Box<dyn WorkgroupObserver> {
        let tools = self.tools.map(|tools| tools.workgroup(start.clone()));
        Box::new(DebuggedWorkgroup::new(self.run.clone(), &start, tools))
    }

    fn halted(&self, launch: &mut dyn HaltedLaunch) {
        self.tools.inspect(|tools| tools.halted(launch));
        findings::take();
        if launch.fault().is_none() || !self.has_shown_fault.swap(true, Relaxed) {
            stop::serve(&self.run, launch);
        }
    }

    fn is_awake(&self) -> bool {
        self.run.is_awake.load(Relaxed)
    }

    /// An interrupt can then show the waves of a kernel that hangs.
    fn forbids_osr(&self) -> bool {
        self.run.facts.kernel.code.has_lines
    }

    fn wants_halt(&self) -> bool {
        let debugger = self.run.debugger;
        debugger.version.load(Relaxed) != self.run.version.load(Relaxed)
            || debugger.is_interrupted.load(Relaxed) && !matches!(self.run.plan().errand, Some(Errand::Catch))
    }

    fn halts_at_faults(&self) -> bool {
        true
    }

    fn wants_one_thread(&self) -> bool {
        self.run.is_recording.load(Relaxed)
    }

    fn stops(&self) -> Option<Arc<[u64]>> {
        self.tools.is_none().then(|| self.run.plan().stops.clone())
    }
}
