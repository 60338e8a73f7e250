//! Standing between the runtime and the back end.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use codeobj::CodeObject;
use device::{Buffer, Device, Fault, FaultKind, Fill, Launch, Mappings, Placement, Program, Result};
use device::{Permission, SharedBuffer, Strided, Transfer, Width};
use host::{alias, limits};
use parking_lot::Mutex;
use settings::Check;
use symbols::Variables;
use target::Architecture;

use crate::calls::HostCall;
use crate::code::{KernelCode, WatchedModule};
use crate::measure::{CoveragePlan, MeasuredKernel};
use crate::memory::{self, Freed, Nature, Region, Tenure, Uses};
use crate::order::{CURRENT, OUTSIDE};
use crate::touch::Touch;
use crate::watcher::Watcher;

/// As many unused addresses follow an allocation as it has, within these bounds. They cost no memory,
/// but they are fewer where the address space is limited, and so is the quarantine.
const GAP: Range<u64> = 64 << 10..256 << 20;
/// The addresses of so many freed buffers are kept from being used again, if they are no more than so many bytes.
const QUARANTINED_BUFFERS: usize = 8192;
const QUARANTINED_BYTES: u64 = 256 << 30;

struct Watched {
    watcher: &'static Watcher,
    back_end: &'static dyn Device,
    quarantine: Arc<Mutex<Quarantine>>,
}

#[derive(Default)]
struct Quarantine {
    buffers: VecDeque<(Range<u64>, Box<dyn Buffer>)>,
    bytes: u64,
}

impl Watcher {
    fn is_open_to_host(&self, address: u64) -> bool {
        self.regions.containing(address).is_some_and(|region| region.is_open_to_host())
    }

    /// Gives the device that the runtime should use in place of `back_end`.
    pub fn stand_before(&'static self, back_end: Box<dyn Device>) -> Box<dyn Device> {
        let back_end = &**self.back_end.get_or_init(|| back_end);
        Box::new(Watched { watcher: self, back_end, quarantine: Arc::default() })
    }
}

fn resolved(side: Strided) -> Strided {
    Strided { address: alias::resolve(side.address), ..side }
}

impl Watched {
    /// Opens the guarded memory among a transfer's `sides` for it, and claims that afterwards. Each says if it is written.
    fn using<R>(&self, sides: &[(Strided, bool)], extent: [u64; 3], transfer: impl FnOnce() -> R) -> R {
        let (mut uses, mut is_waited_for) = (Uses::default(), false);
        for &(side, writes) in sides {
            match self.watcher.regions.containing(side.address) {
                Some(region) if region.guard.is_some() => {
                    uses.add(&region, &(side.address..side.end(extent).unwrap_or(u64::MAX)), writes);
                }
                // AMD's runtime finishes a copy to or from ordinary host memory before it returns.
                region => is_waited_for |= region.is_none(),
            }
        }
        let outcome = transfer();
        self.watcher.claim(&mut uses, if is_waited_for { OUTSIDE } else { CURRENT.get() });
        outcome
    }
}

impl Device for Watched {
    fn allocate(&self, gpu: usize, size: u64, alignment: u64, placement: Placement) -> Result<Box<dyn Buffer>> {
        let (watcher, is_guarded) = (self.watcher, self.watcher.checks(Check::Memory));
        let gap = if is_guarded { size.min(GAP.end).min(limits::share(256)).max(GAP.start) } else { 0 };
        let buffer = self.back_end.allocate(gpu, size.saturating_add(gap), alignment, placement)?;
        let mut start = buffer.address();
        let is_on_device = placement == Placement::Device;
        let watches_host = watcher.watches_host_for(if is_on_device { Check::Memory } else { Check::Stream });
        if watches_host {
            watcher.catch_host_accesses();
            start = if is_on_device { alias::of(start) } else { start };
        }
        let region = Region::new(start..start + size, Nature::Allocated(placement), watcher.host_call());
        let region = if watches_host && !is_on_device { region.guarded() } else { region };
        let (region, quarantine) = (watcher.regions.insert(region), is_guarded.then(|| self.quarantine.clone()));
        Ok(Box::new(WatchedBuffer {
            watcher,
            region,
            placement,
            buffer: Some(buffer),
            is_shared: false.into(),
            quarantine,
        }))
    }

    fn is_open_to_host(&self) -> bool {
        !self.watcher.checks(Check::Memory) && self.back_end.is_open_to_host()
    }

    fn open_pageable_memory(&self) {
        self.watcher.allows_pageable_memory.store(true, Relaxed);
        self.back_end.open_pageable_memory();
    }

    fn mappings(&self) -> &dyn Mappings {
        self.back_end.mappings()
    }

    fn read(&self, address: u64, bytes: &mut [u8]) {
        self.back_end.read(alias::resolve(address), bytes);
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        self.watcher.note(Touch::Store, Some(address..address + bytes.len() as u64));
        self.back_end.write(alias::resolve(address), bytes);
    }

    fn load(&self, address: u64, width: Width) -> u64 {
        self.back_end.load(alias::resolve(address), width)
    }

    fn exchange(&self, address: u64, width: Width, value: u64) -> u64 {
        self.watcher.note(Touch::Signal, Some(address..address + width as u64));
        if self.watcher.is_open_to_host(address) {
            self.watcher.signal_host(CURRENT.get());
        }
        self.back_end.exchange(alias::resolve(address), width, value)
    }

    fn copy(&self, transfer: &Transfer) -> std::result::Result<(), FaultKind> {
        let Transfer { source, target, extent } = *transfer;
        self.using(&[(source, false), (target, true)], extent, || {
            self.watcher.note_copy(transfer);
            let start = self.watcher.timeline.start();
            let outcome = self.back_end.copy(&Transfer { source: resolved(source), target: resolved(target), extent });
            self.watcher.time_transfer(start, Some(source.address), target.address, extent);
            outcome
        })
    }

    fn fill(&self, fill: &Fill) -> std::result::Result<(), FaultKind> {
        self.using(&[(fill.target, true)], fill.extent, || {
            self.watcher.note_fill(fill.target, fill.extent);
            let start = self.watcher.timeline.start();
            let outcome = self.back_end.fill(&Fill { target: resolved(fill.target), ..*fill });
            self.watcher.time_transfer(start, None, fill.target.address, fill.extent);
            outcome
        })
    }

    fn load_program(
        &self,
        gpu: usize,
        architecture: Architecture,
        object: &CodeObject<'_>,
    ) -> Result<Box<dyn Program>> {
        let (watcher, program) = (self.watcher, self.back_end.load_program(gpu, architecture, object)?);
        let module =
            Arc::new(WatchedModule::new(architecture, program.base(), CodeObject::parse(object.bytes().to_vec())?));
        let (addresses, nature) =
            (module.base..module.base + object.image_size() as u64, Nature::Image(Variables::read(object.bytes())));
        watcher.regions.insert(Region::new(addresses, nature, HostCall::UNKNOWN)).tenure.get_or_init(|| Tenure::Free);
        let is_covered = watcher.tools.coverage.is_some() && module.code.has_lines;
        let coverage =
            is_covered.then(|| watcher.modules.lock().push_mut(Arc::new(CoveragePlan::new(&module))).clone());
        Ok(Box::new(WatchedProgram(Arc::new(Loaded { watcher, module, coverage, program }))))
    }
}

struct WatchedBuffer {
    watcher: &'static Watcher,
    region: Arc<Region>,
    placement: Placement,
    /// Gone only as it is dropped.
    buffer: Option<Box<dyn Buffer>>,
    is_shared: AtomicBool,
    quarantine: Option<Arc<Mutex<Quarantine>>>,
}

impl Buffer for WatchedBuffer {
    fn address(&self) -> u64 {
        self.region.addresses.start
    }

    fn share(&self) -> Result<SharedBuffer> {
        self.region.mark_shared();
        self.is_shared.store(true, Relaxed);
        self.buffer.as_ref().expect("it has not been dropped").share()
    }

    fn set_permission(&self, gpu: usize, permission: Permission) {
        self.buffer.iter().for_each(|buffer| buffer.set_permission(gpu, permission));
    }

    fn discard(&self) {
        self.buffer.iter().for_each(|buffer| buffer.discard());
    }
}

impl Drop for WatchedBuffer {
    fn drop(&mut self) {
        let (regions, addresses) = (&self.watcher.regions, self.region.addresses.clone());
        self.region.drop_claims(|_| true);
        if self.region.is_heap.load(Relaxed) {
            self.watcher.heap.remove_overlapping(&addresses);
        }
        // A shared buffer holds a file open.
        let quarantine = self.quarantine.take().filter(|_| !self.is_shared.load(Relaxed));
        let Some((quarantine, buffer)) = quarantine.and_then(|it| Some((it, self.buffer.take()?))) else {
            return regions.remove(addresses.start);
        };
        regions.insert(self.region.remains(self.placement, Freed { call: self.watcher.host_call(), at: OUTSIDE }));
        buffer.discard();
        let Quarantine { buffers, bytes } = &mut *quarantine.lock();
        *bytes += self.region.size().max(GAP.start);
        buffers.push_back((addresses, buffer));
        let most_bytes = QUARANTINED_BYTES.min(limits::share(32));
        while (buffers.len() > QUARANTINED_BUFFERS || *bytes > most_bytes)
            && let Some((oldest, _buffer)) = buffers.pop_front()
        {
            *bytes -= (oldest.end - oldest.start).max(GAP.start);
            regions.remove(oldest.start);
        }
    }
}

/// Its image is a region for as long as the program or one of its kernels lives.
struct Loaded {
    watcher: &'static Watcher,
    module: Arc<WatchedModule>,
    coverage: Option<Arc<CoveragePlan>>,
    program: Box<dyn Program>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.watcher.regions.remove(self.module.base);
    }
}

struct WatchedProgram(Arc<Loaded>);

impl Program for WatchedProgram {
    fn base(&self) -> u64 {
        self.0.module.base
    }

    fn kernel(&self, metadata: &codeobj::Kernel) -> Arc<dyn device::Kernel> {
        let Loaded { watcher, module, program, .. } = &*self.0;
        let code = Arc::new(KernelCode::new(module.clone(), metadata));
        let kernel = Arc::new(MeasuredKernel { code, tally: Mutex::default() });
        if watcher.tools.profile.is_some() {
            watcher.kernels.lock().push(kernel.clone());
        }
        Arc::new(WatchedKernel { loaded: self.0.clone(), kernel, runner: program.kernel(metadata) })
    }
}

struct WatchedKernel {
    loaded: Arc<Loaded>,
    kernel: Arc<MeasuredKernel>,
    runner: Arc<dyn device::Kernel>,
}

impl device::Kernel for WatchedKernel {
    fn run(&self, launch: &Launch<'_>) -> std::result::Result<(), Fault> {
        let (watcher, work) = (self.loaded.watcher, self.loaded.watcher.order.work(CURRENT.get()));
        let is_chosen = !watcher.tools.are_narrowed() || work.is_some_and(|work| work.traits.is_chosen);
        memory::note_launch(is_chosen);
        let outcome = if is_chosen {
            let (observer, start) = (watcher.begin_launch(&self.kernel, launch), watcher.timeline.start());
            let counters =
                self.loaded.coverage.as_ref().map(|coverage| &coverage.counters).filter(|it| !it.probes.is_empty());
            let outcome =
                self.runner.run(&Launch { observer: observer.as_ref().map(|it| it as _), counters, ..*launch });
            watcher.time_launch(start, &self.kernel, launch);
            outcome
        } else {
            watcher.has_unknown_blocks.store(true, Relaxed);
            self.runner.run(launch)
        };
        outcome.inspect_err(|_| watcher.has_faulted.store(true, Relaxed))
    }
}
