//! A launch under way: what the observers of its workgroups share, and how much of it goes into the history.
//!
//! Recording costs several times as much as interpreting, and takes one thread, which also makes the order of stops
//! repeatable. So it has an allowance of instructions. Once that is spent, workgroups run unrecorded on all threads, showing
//! only their stores and their breakpoints, until one stops or a condition singles one out.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, OnceLock};

use debug_protocol::{Event, Trigger};
use device::{Launch, Segment};
use evaluator::{BlockVerdict, LaunchFacts, LoadedKernel, ProcessMemory, Scope, Thread};
use parking_lot::Mutex;

use crate::history::History;
use crate::plan::{Cause, Errand, Plan};
use crate::session::{Debugger, Module};
use crate::stores::{Deed, StoreLog};
use crate::watch::Watch;

/// A launch with at most so many workgroups has the large allowance from its start. Any has it again after a stop.
const SMALL_GRID: u64 = 64;
const LARGE_ALLOWANCE: i64 = 4 << 20;
const SMALL_ALLOWANCE: i64 = 1 << 14;
/// So many workgroups are recorded because a condition names them.
const MOST_CHOSEN: u32 = 16;

pub struct Run {
    pub debugger: &'static Debugger,
    module: Arc<Module>,
    pub facts: Arc<LaunchFacts>,
    pub provided: OnceLock<[Range<u64>; 2]>,
    pub resident_workgroups: u32,
    plan: Mutex<Arc<Plan>>,
    /// It changes with the plan.
    pub epoch: AtomicU64,
    /// That of the setup which the plan was made from.
    pub version: AtomicU64,
    pub is_awake: AtomicBool,
    pub is_recording: AtomicBool,
    pub allowance: AtomicI64,
    recorders: Mutex<Recorders>,
    pub history: Mutex<History>,
    /// The watches that end with the launch.
    pub watches: Mutex<Vec<Arc<Watch>>>,
    /// Those of the waves that are being held. Each is marked once it has been served.
    pub causes: Mutex<Vec<Arc<(Cause, AtomicBool)>>>,
    pub logs: Mutex<Logs>,
    /// One more than the highest number of a workgroup that has been seen.
    pub begun: AtomicU64,
}

#[derive(Default)]
struct Recorders {
    /// The live workgroups that want to be recorded.
    live: u32,
    chosen: u32,
}

#[derive(Default)]
pub struct Logs {
    pub ended: StoreLog,
    pub live: HashMap<[u32; 3], Arc<Mutex<StoreLog>>>,
}

impl Run {
    pub fn new(
        debugger: &'static Debugger,
        module: Arc<Module>,
        kernel: Arc<LoadedKernel>,
        launch: &Launch<'_>,
    ) -> Self {
        let facts = Arc::new(LaunchFacts::new(kernel, launch));
        let watches = bind_watches(debugger, &facts);
        let errand = debugger.is_interrupted.load(Relaxed).then_some(Errand::Catch);
        let plan = Plan::new(debugger, &module, &facts.kernel, &watches, errand);
        let is_named = !plan.setup.interpreted.is_empty() && plan.setup.interpreted.contains(&facts.kernel.name());
        let is_small = facts.geometry.blocks.iter().fold(1u64, |all, &it| all.saturating_mul(it.into())) <= SMALL_GRID;
        let run = Self {
            debugger,
            module,
            facts,
            provided: OnceLock::new(),
            resident_workgroups: launch.resident_workgroups,
            is_awake: (!plan.is_empty() || is_named || launch.observer.is_some()).into(),
            version: plan.version.into(),
            plan: Arc::new(plan).into(),
            epoch: 0.into(),
            is_recording: false.into(),
            allowance: if is_small { LARGE_ALLOWANCE } else { SMALL_ALLOWANCE }.into(),
            recorders: Mutex::default(),
            history: Mutex::default(),
            watches: watches.into(),
            causes: Mutex::default(),
            logs: Mutex::default(),
            begun: 0.into(),
        };
        let records =
            run.is_awake.load(Relaxed) && (is_small || run.verdict([0; 3], &run.plan()) != BlockVerdict::Never);
        run.is_recording.store(records, Relaxed);
        run
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.plan.lock().clone()
    }

    pub fn plan_for(&self, errand: Option<Errand>) -> Plan {
        Plan::new(self.debugger, &self.module, &self.facts.kernel, &self.watches.lock(), errand)
    }

    /// Only a halt may change the plan.
    pub fn adopt(&self, plan: Plan) {
        if !plan.is_empty() && !self.is_awake.swap(true, Relaxed) {
            self.logs.lock().ended.horizon = Some(std::time::Instant::now());
        }
        self.version.store(plan.version, Relaxed);
        *self.plan.lock() = Arc::new(plan);
        self.epoch.fetch_add(1, Relaxed);
    }

    /// After a stop, the user is likely to want to look back.
    pub fn renew_allowance(&self) {
        self.allowance.store(LARGE_ALLOWANCE, Relaxed);
    }

    pub fn memory(&self) -> ProcessMemory<'_> {
        ProcessMemory::new(self.debugger.back_end(), self.facts.gpu, self.provided.get().map_or(&[], |ranges| ranges))
    }

    fn verdict(&self, block: [u32; 3], plan: &Plan) -> BlockVerdict {
        plan.verdict_on_block(&Thread::without_wave(&self.facts, &self.memory(), block))
    }

    /// Decides whether recording goes on, starts or ends as a workgroup begins. Says whether that is one of the recorders.
    pub fn admit(&self, block: [u32; 3], plan: &Plan) -> bool {
        self.begun.fetch_max(self.facts.geometry.number_of(block) + 1, Relaxed);
        let (verdict, mut recorders) = (self.verdict(block, plan), self.recorders.lock());
        recorders.chosen = recorders.chosen.saturating_add((verdict == BlockVerdict::Chosen).into());
        let records = plan.setup.records_all
            || plan.errand.is_some()
            || verdict == BlockVerdict::Chosen && recorders.chosen <= MOST_CHOSEN
            || self.is_recording.load(Relaxed) && self.allowance.load(Relaxed) > 0;
        recorders.live += u32::from(records);
        if self.is_recording.load(Relaxed) != (recorders.live > 0) {
            *self.history.lock() = History::default();
            self.is_recording.store(records, Relaxed);
        }
        records
    }

    /// A workgroup that was live at a stop is one of the recorders from then on.
    pub fn enlist(&self) {
        self.recorders.lock().live += 1;
    }

    pub fn dismiss(&self) {
        self.recorders.lock().live -= 1;
    }

    pub fn end_watches(&self, plan: &Plan, is_over: impl Fn(&Watch) -> bool) {
        for watch in plan.watches().filter(|watch| is_over(watch) && !watch.is_over.swap(true, Relaxed)) {
            self.debugger.tell(&Event::WatchEnded(watch.number));
        }
    }

    /// Comes after the launch.
    pub fn conclude(&self) {
        let (mut global, mut logs) = (StoreLog::default(), self.logs.lock());
        global.absorb(&mut logs.ended, |store| store.segment == Segment::Global);
        self.debugger.deeds.lock().push(match self.is_awake.load(Relaxed) {
            true => Deed::Launch(self.facts.clone(), global),
            false => Deed::UnseenLaunch(self.facts.kernel.metadata.name.clone()),
        });
    }
}

/// Finds what was to be watched before any thread was stopped, among the kernel's parameters and its static variables.
/// Gives the watches on LDS, which hold for every block of this launch.
fn bind_watches(debugger: &Debugger, facts: &LaunchFacts) -> Vec<Arc<Watch>> {
    let (memory, mut own) = (ProcessMemory::new(debugger.back_end(), facts.gpu, &[]), Vec::new());
    let (thread, mut global) = (Thread::without_wave(facts, &memory, [0; 3]), debugger.watches.lock());
    for breakpoint in &debugger.setup().breakpoints {
        let Trigger::Change(expression) = &breakpoint.trigger else { continue };
        if global.iter().any(|watch| watch.number == breakpoint.number) {
            continue;
        }
        let frames = facts.kernel.code.frames_at(facts.kernel.metadata.entry_address(), 0);
        let Ok(mut watch) = Watch::new(breakpoint.number, expression, &Scope::of(&thread, frames.first()), &thread)
        else {
            continue;
        };
        watch.span.block = None;
        match watch.span.segment {
            Segment::Global => global.push(Arc::new(watch)),
            Segment::Lds => own.push(Arc::new(watch)),
            Segment::Scratch => continue,
        }
        debugger.tell(&Event::Placed(breakpoint.number, Vec::new()));
    }
    own
}
