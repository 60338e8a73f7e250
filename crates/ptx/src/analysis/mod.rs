//! What is worked out about a kernel before any of it is written.

mod alignment;
mod divergence;
mod layout;
mod ordering;
mod truths;

use ir::{Kernel, Op, Ordering, Schedule};

pub use self::alignment::{Alignments, Pointers, word};
pub use self::divergence::Divergence;
pub use self::layout::Layout;
use self::layout::Reach;
pub use self::ordering::Orderings;
pub use self::truths::{Known, Truths};
use crate::Request;

pub struct Plan {
    pub orderings: Orderings,
    pub alignments: Alignments,
    pub schedule: Schedule,
    pub layout: Layout,
    pub divergence: Divergence,
}

impl Plan {
    pub fn new(kernel: &mut Kernel, request: &Request<'_>) -> Self {
        let orderings = Orderings::find(kernel, request);
        let alignments = Alignments::find(kernel, request.arguments);
        let schedule = schedule_as_written(kernel);
        let reach = |value| Reach::of(kernel, &orderings, value);
        let layout = Layout::choose(kernel.graph.lanes, schedule.iter().flatten().map(|&value| reach(value)).max());
        let divergence = Divergence::find(kernel, &schedule, |value| reach(value) > Reach::Lane);
        Self { orderings, alignments, schedule, layout, divergence }
    }
}

/// Loads stay where AMD's compiler put them, well ahead of their uses: NVIDIA's cannot lift them over a branch.
fn schedule_as_written(Kernel { graph, cfg, live, .. }: &mut Kernel) -> Schedule {
    for &value in live.iter() {
        if let Op::Effect { ordering, .. } = &mut graph[value].op {
            *ordering = Ordering::Fixed;
        }
    }
    ir::schedule(graph, cfg)
}
