//! Unrolling a workgroup's waves: one graph that takes all their turns, in the order of the `turns` crate.
//!
//! Each copy of a turn knows its wave's index, so masks and addresses in LDS become constants, idle waves vanish, and no
//! state is left to say where a wave resumes. A loop whose number of rounds is then known is peeled completely.
//!
//! ```text
//!     Store %lds, %x                        Store lane, %x0            ; wave 0
//!     Barrier                               Store lane + 32, %x1       ; wave 1
//!     %first = Less %id, 32        =>       %y = Load lane + 32        ; wave 0 again, and nothing for wave 1
//!     %y = Load %first, %lds + 32
//! ```
//!
//! That is sound if all waves that have not ended meet at the same barriers ([`agreement`]), and if no turn ends anywhere
//! else. So a wave must neither sleep nor go to the interpreter, and each loop without a barrier must be peeled. A loop
//! with one may stay if it is [counted](has_only_counted_loops), since it then waits for no other workgroup.

mod agreement;
mod carried;
mod copy;
mod junction;
mod phases;
mod trips;
mod worklist;

use rustc_hash::FxHashSet;
use semantics::Pause;

use self::agreement::Agreement;
use self::carried::Carried;
use self::phases::Phases;
use self::trips::Trips;
use crate::analysis::{downstream, has_only_counted_loops};
use crate::{Block, Effect, LiftedKernel, Operator, Pass, Value};

/// Code of up to this [`size`] fits the CPU's first cache.
const SMALL: usize = 2000;
/// Larger code, and a loop that stays, pay only where turns have at most this size on average.
const SHORT_TURN: usize = 24;
/// Beyond this size, compiling takes too long.
const LARGEST: usize = 6000;

/// What a kernel whose waves are unrolled keeps of them.
#[derive(Clone, Default)]
pub struct UnrolledWaves {
    /// By block: whose turn it is.
    pub(crate) wave_of: Vec<u32>,
    /// The blocks at which a barrier opens.
    pub barriers: Vec<Block>,
}

impl UnrolledWaves {
    pub fn wave_in(&self, block: Block) -> u32 {
        self.wave_of[block.index()]
    }
}

/// A kernel that can be unrolled, with a block's end after each of its barriers and cuts.
pub struct Unrolling {
    source: LiftedKernel,
    phases: Phases,
    agreement: Agreement,
    trips: Trips,
}

impl Unrolling {
    /// Gives `None` unless unrolling is sound, and the kernel is of a kind that it may help.
    pub fn plan(kernel: &LiftedKernel) -> Option<Self> {
        if !kernel.runs(Pass::UnrollWaves) || !is_worthwhile(kernel) || may_give_way(kernel) {
            return None;
        }
        let mut source = kernel.clone();
        // What follows from a wave's index will be a constant.
        let is_made = |value: Value| matches!(kernel.graph[value].op, Operator::Phi(_) | Operator::Effect { .. });
        let is_carried = downstream(kernel, is_made, |_| true);
        source.delay_barriers(|value| is_carried[value.index()]);
        let phases = Phases::split(&mut source)?;
        Some(Self { agreement: Agreement::prove(&source, &phases)?, trips: Trips::find(&source), source, phases })
    }

    /// The byte offsets of the arguments that decide how often loops repeat, if unrolling may pay once those are known.
    pub fn deciding_arguments(&self) -> Vec<u32> {
        let would_pay = self.may_peel_enough(&self.trips.settled);
        self.trips.arguments.iter().copied().filter(|_| would_pay).collect()
    }

    /// Whether [`Self::unroll`] is likely to succeed.
    pub fn may_pay(&self) -> bool {
        (self.source.waves() > 1 || !self.trips.known.is_empty()) && self.may_peel_enough(&self.trips.known)
    }

    fn may_peel_enough(&self, peeled: &FxHashSet<Block>) -> bool {
        let mut rounds = self.phases.phases.values().flat_map(|phase| &phase.rounds);
        rounds.all(|round| round.order.headers.is_subset(peeled))
            && (self.phases.order.headers.is_subset(peeled) || self.has_short_turns())
    }

    fn has_short_turns(&self) -> bool {
        size(&self.source) <= SHORT_TURN * (self.phases.stops.len() + 1)
    }

    /// Gives `None` if the result would be too large to pay.
    pub fn unroll(mut self) -> Option<LiftedKernel> {
        self.may_pay().then_some(())?;
        let (has_short_turns, carried) = (self.has_short_turns(), Carried::find(&mut self.source, &self.agreement));
        let copy = |peeled: &FxHashSet<Block>, most: usize| {
            let mut kernel = copy::all_turns(&self, &carried, peeled)?;
            kernel.tidy();
            kernel.propagate_conditions();
            (size(&kernel) <= most).then_some(kernel)
        };
        let may_peel_phases = !self.phases.order.headers.is_disjoint(&self.trips.known);
        let peeled = (may_peel_phases || !has_short_turns).then(|| copy(&self.trips.known, SMALL)).flatten();
        peeled.or_else(|| has_short_turns.then(|| copy(&FxHashSet::default(), LARGEST))?)
    }
}

/// The work of one pass through the graph, in operations on 32 lanes.
fn size(LiftedKernel { graph, live, .. }: &LiftedKernel) -> usize {
    live.iter().filter(|&&value| graph[value].varying && !graph.is_constant(value)).count() * graph.lanes / 32
}

/// A loop over waves costs little in a kernel that never pauses, unless the waves begin at odd places in their rows.
fn is_worthwhile(kernel: &LiftedKernel) -> bool {
    let pauses = |&value: &Value| matches!(kernel.effect(value), Some(Effect::Pause(_) | Effect::Cut));
    let [width, height, depth] = kernel.shape.block;
    let has_odd_rows = height * depth > 1 && !width.is_multiple_of(4);
    let waves = kernel.waves() as usize;
    size(kernel) * waves <= LARGEST && (waves == 1 || has_odd_rows || kernel.live.iter().any(pauses))
}

fn may_give_way(kernel: &LiftedKernel) -> bool {
    let leaves = |&value: &Value| match kernel.effect(value) {
        Some(Effect::Pause(pause)) => *pause != Pause::Barrier,
        effect => matches!(effect, Some(Effect::OsrEntry(_) | Effect::Deoptimise(_))),
    };
    kernel.live.iter().any(leaves) || !has_only_counted_loops(kernel)
}
