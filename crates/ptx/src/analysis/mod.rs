//! What is worked out about a kernel before any of it is written.

mod alignment;
mod counted;
mod divergence;
mod guarded;
mod layout;
mod links;
mod short_ifs;
mod stack;
mod tally;
mod truths;

use ir::{Block, Fences, FlagAccesses, LiftedKernel, Meetings, MemoryOrder, Operator, Ordering, Schedule};
use rustc_hash::FxHashMap;

pub use self::alignment::{AlignedArguments, Alignments, word};
use self::counted::counted_loops;
pub use self::counted::{CountedLoop, UNROLLED_ROUNDS};
pub use self::divergence::Divergence;
pub use self::guarded::Guarded;
use self::layout::Reach;
pub use self::layout::ThreadLayout;
pub use self::links::Links;
pub use self::short_ifs::{ShortIf, ShortIfs};
pub use self::stack::scattered_stack_bytes;
pub use self::tally::Tally;
pub use self::truths::{Known, Truths};
use crate::LaunchFacts;

pub struct Plan {
    pub signals: FlagAccesses,
    pub fences: Fences,
    pub meetings: Meetings,
    pub alignments: Alignments,
    pub schedule: Schedule,
    pub layout: ThreadLayout,
    /// For a wave of 64 that is spread over two warps which meet.
    pub links: Option<Links>,
    pub divergence: Divergence,
    pub guarded: Guarded,
    pub short_ifs: ShortIfs,
    /// By their headers.
    pub counted_loops: FxHashMap<Block, CountedLoop>,
    /// Whether the workgroups of a launch may wait for each other.
    pub must_be_resident: bool,
}

impl Plan {
    pub fn new(kernel: &mut LiftedKernel, vgprs: u32, launches: &LaunchFacts<'_>) -> Self {
        let variant = launches.variant;
        let MemoryOrder { signals, fences, meetings } = MemoryOrder::find(kernel, variant.block, variant.has_lds);
        let must_be_resident = variant.is_cooperative || signals.may_wait_for_others(kernel);
        let is_crowded = must_be_resident && variant.least_resident > 1;
        let links = (kernel.graph.lanes == 64 && meetings.are_needed() && !is_crowded)
            .then(|| Links::find(kernel, vgprs, &meetings))
            .flatten();
        let schedule = schedule_as_written(kernel);
        // Scheduling has copied some values.
        kernel.live = kernel.cfg.live_values(&kernel.graph);
        let alignments = Alignments::find(kernel, launches);

        let reach = |value| Reach::of(kernel, value);
        let widest = schedule.iter().flatten().map(|&value| reach(value)).max();
        let for_meetings = (meetings.are_needed() && links.is_none()).then_some(Reach::Wave);
        let layout = ThreadLayout::choose(kernel, widest.max(for_meetings));
        let links = links.filter(|_| layout.slots() == 1);
        // A warp that is in step must stay for the other's sake, even when all its lanes are done.
        let divergence_if = |is_in_step: bool| {
            let is_collective = |value| reach(value) > Reach::Lane || is_in_step && meetings.before(value);
            Divergence::find(kernel, &schedule, is_collective, |value| meetings.before(value))
        };
        let tallied = links.as_ref().and_then(|_| Tally::find(kernel, &meetings)).map(|it| (it, divergence_if(false)));
        let (divergence, links) = match tallied.filter(|(tally, divergence)| tally.suits(kernel, divergence)) {
            Some((tally, divergence)) => (divergence, Some(Links::Tallied(tally))),
            None => (divergence_if(links.is_some()), links),
        };
        let guarded = Guarded::find(kernel, &schedule);
        let is_plain = |load| !meetings.before(load) && fences.before(load).is_none() && !signals.is_poll(load);
        let short_ifs = ShortIfs::find(kernel, &schedule, &divergence, is_plain);
        let counted_loops = counted_loops(kernel, &schedule);
        Self {
            guarded,
            short_ifs,
            counted_loops,
            signals,
            fences,
            meetings,
            alignments,
            schedule,
            layout,
            links,
            divergence,
            must_be_resident,
        }
    }
}

/// Effects keep their order, which [`Fences`] and [`Meetings`] count on. So loads stay where AMD's compiler put them,
/// well ahead of their uses: NVIDIA's cannot lift them over a branch.
fn schedule_as_written(LiftedKernel { graph, cfg, live, .. }: &mut LiftedKernel) -> Schedule {
    for &value in live.iter() {
        if let Operator::Effect { ordering, .. } = &mut graph[value].op {
            *ordering = Ordering::Fixed;
        }
    }
    ir::schedule(graph, cfg)
}
