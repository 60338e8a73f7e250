//! Why a launch may stop. A new plan is made after each halt.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use debug_protocol::{Change, Reason, Setup, Trigger};
use evaluator::{BlockVerdict, LoadedKernel, Sight, Term, Thread};
use parking_lot::Mutex;

use crate::session::{Debugger, Module};
use crate::stepping::Stepping;
use crate::stores::Store;
use crate::watch::Watch;
use crate::{WaveId, places};

pub struct Plan {
    pub setup: Arc<Setup>,
    pub version: u64,
    /// By the addresses at which they are loaded.
    breakpoints: BTreeMap<u64, Vec<Armed>>,
    pub stops: Arc<[u64]>,
    watches: Vec<(Arc<Watch>, Option<String>)>,
    pub errand: Option<Errand>,
}

struct Armed {
    number: u32,
    inline_depth: usize,
    condition: Option<Result<Term, String>>,
}

/// What a launch has been resumed for, if it is not just to go on.
pub enum Errand {
    /// Steps one thread. Meanwhile no other stops at a breakpoint.
    Step {
        wave: WaveId,
        lane: usize,
        /// Without this, the step is one instruction.
        stepping: Option<Mutex<Stepping>>,
        /// What the function that is being finished returns, and the number that it will get.
        returned: Option<(Term, u32)>,
        has_begun: AtomicBool,
        has_ended: AtomicBool,
    },
    /// Stops the first wave that comes to a line, for an interrupt that has found none alive.
    Catch,
    /// Runs a thread up to an address. The waves that were live wait, and so do all other workgroups.
    Fetch {
        wave: WaveId,
        lane: usize,
        pc: u64,
        waiting: Vec<WaveId>,
        /// How often the waves of the thread's workgroup have been put off since one of them ran.
        deferrals: AtomicU32,
    },
}

/// A wave's reason to stop.
#[derive(Clone)]
pub struct Cause {
    pub reason: Reason,
    pub wave: WaveId,
    /// The focus goes to one of these.
    pub lanes: u64,
    pub sight: Sight,
}

impl Plan {
    /// `watches` are the launch's own.
    pub fn new(
        debugger: &Debugger,
        module: &Module,
        kernel: &LoadedKernel,
        watches: &[Arc<Watch>],
        errand: Option<Errand>,
    ) -> Self {
        let (version, setup, code) = (debugger.version.load(SeqCst), debugger.setup(), &*module.code);
        let all_watches: Vec<_> = debugger.watches.lock().iter().chain(watches).cloned().collect();
        let (mut breakpoints, mut watches) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let reached = std::cell::LazyCell::new(|| code.reached_from(kernel.metadata.entry_address()));
        for breakpoint in setup.breakpoints.iter().filter(|breakpoint| breakpoint.is_enabled) {
            let (number, text) = (breakpoint.number, &breakpoint.condition);
            let Trigger::Arrival(location) = &breakpoint.trigger else {
                watches
                    .extend(all_watches.iter().filter(|it| it.number == number).map(|it| (it.clone(), text.clone())));
                continue;
            };
            for position in debugger.positions(module, breakpoint, location).iter() {
                if code.function_around(position.pc).is_some_and(|function| reached.has(function.start)) {
                    let condition = text.as_ref().map(|text| places::condition(text, code, Some(kernel), position));
                    breakpoints.entry(code.base + position.pc).or_default().push(Armed {
                        number,
                        inline_depth: position.depth,
                        condition,
                    });
                }
            }
        }
        Self { version, stops: breakpoints.keys().copied().collect(), breakpoints, watches, errand, setup }
    }

    pub fn is_empty(&self) -> bool {
        self.breakpoints.is_empty() && self.watches.is_empty() && self.errand.is_none()
    }

    pub fn watches(&self) -> impl Iterator<Item = &Watch> {
        self.watches.iter().map(|(watch, _)| &**watch)
    }

    /// Whether the block of a thread that has no wave may stop.
    pub fn verdict_on_block(&self, thread: &Thread<'_>) -> BlockVerdict {
        let verdict = |armed: &Armed| match &armed.condition {
            Some(Ok(condition)) => condition.verdict_on_block(thread),
            _ => BlockVerdict::Unknown,
        };
        let least = if self.breakpoints.is_empty() || !self.watches.is_empty() {
            BlockVerdict::Unknown
        } else {
            BlockVerdict::Never
        };
        self.breakpoints.values().flatten().map(verdict).fold(least, BlockVerdict::max)
    }

    /// For the `lanes` of a thread's wave, at the instruction that it has come to.
    pub fn hit(&self, lanes: u64, thread: &Thread<'_>) -> Option<Cause> {
        let (mut numbers, mut error, mut first) = (Vec::new(), None, None);
        for Armed { number, inline_depth, condition } in self.breakpoints.get(&thread.wave.pc).filter(|_| lanes != 0)? {
            let test =
                |it: &Result<Term, String>| it.as_ref()?.holds_in(lanes, thread).map_err(|error| error.to_string());
            let chosen = condition.as_ref().map_or(Ok(lanes), test).unwrap_or_else(|why| {
                error = Some(format!("Error in testing the condition for breakpoint {number}: {why}"));
                lanes
            });
            if chosen != 0 {
                numbers.push(*number);
                first.get_or_insert((chosen, *inline_depth));
            }
        }
        let ((lanes, inline_depth), wave) = (first?, (thread.block, thread.wave.index));
        let sight = Sight { after: None, inline_depth: Some(inline_depth) };
        Some(Cause { reason: Reason::Breakpoints { numbers, error }, wave, lanes, sight })
    }

    /// Comes before a store by a thread's wave. Gives the watches that it touches, each with its lane and its bytes.
    pub fn touched(&self, store: &Store, thread: &Thread<'_>) -> Vec<Touched> {
        let touched =
            self.watches.iter().filter(|(watch, _)| !watch.is_over.load(Relaxed)).filter_map(|(watch, condition)| {
                let lane = store.lane_in(&watch.span)?;
                Some(Touched {
                    watch: watch.clone(),
                    condition: condition.clone(),
                    lane,
                    old: watch.read(&Thread { lane, ..*thread }).ok()?,
                })
            });
        touched.collect()
    }
}

pub struct Touched {
    watch: Arc<Watch>,
    condition: Option<String>,
    lane: usize,
    old: Vec<u8>,
}

/// Comes after the store at `pc`.
pub fn changes(touched: Vec<Touched>, pc: u64, thread: &Thread<'_>) -> Option<Cause> {
    let sight = Sight { after: Some(pc), inline_depth: None };
    let change = |Touched { watch, condition, lane, old }| {
        Some((lane, watch.change(old, condition.as_deref(), &Thread { lane, ..*thread }, sight)?))
    };
    let (lanes, changes): (Vec<_>, Vec<Change>) = touched.into_iter().filter_map(change).unzip();
    Some(Cause {
        lanes: 1 << lanes.first()?,
        reason: Reason::Changes(changes),
        wave: (thread.block, thread.wave.index),
        sight,
    })
}
