//! Which thread holds which lanes.

use ir::{Effect, LiftedKernel, Operator, Primitive, Value};
use semantics::Pause;

use crate::record::Own;

/// Which other lanes an operation needs at hand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Lane,
    /// The 32 that share a warp in any layout.
    Warp,
    Wave,
    /// The wave, as tensor cores want it.
    Matrix,
}

impl Reach {
    pub fn of(kernel: &LiftedKernel, value: Value) -> Self {
        let (graph, node) = (&kernel.graph, &kernel.graph[value]);
        let stays_in_warp =
            |lane| graph.lane_of(node.args[1], lane).is_some_and(|from| (from as usize ^ lane) & 32 == 0);
        let is_one_lane = |mask| (0..graph.lanes).filter(|&lane| graph.lane_of(mask, lane) == Some(1)).count() == 1;
        match (&node.op, kernel.effect(value)) {
            (Operator::Permute, _) if (0..graph.lanes).all(stays_in_warp) => Self::Warp,
            (Operator::Ballot | Operator::Any | Operator::ReadLane | Operator::Permute, _) => Self::Wave,
            // A scalar that is spilled to a lane must get there even if that lane is idle.
            (Operator::Primitive(Primitive::Select, _), _)
                if is_one_lane(node.args[0]) && !graph[node.args[1]].varying =>
            {
                Self::Warp
            }
            (_, Some(Effect::Pause(Pause::Barrier))) => Self::Warp,
            (_, Some(Effect::Pause(Pause::GridBarrier(())) | Effect::InterruptHost)) => Self::Wave,
            _ if matches!(Own::of(kernel, value), Some(Own::Multiply(_))) => Self::Matrix,
            _ => Self::Lane,
        }
    }
}

/// A thread's position counts within its wave. Its lanes are told apart by their slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadLayout {
    /// A thread for each of so many lanes. A wave of 64 is two warps, which share nothing unless [`super::Links`] say so.
    Spread(usize),
    /// A warp for a wave of 64. These bits of a lane's number are those of its position, and then its slot.
    Paired([u32; 6]),
}

impl ThreadLayout {
    pub const HALVES: Self = Self::Paired([0, 1, 2, 3, 4, 5]);
    /// An MFMA's registers are then just what `mma.sync` wants for the transposed product.
    pub const MATRICES: Self = Self::Paired([4, 5, 0, 2, 3, 1]);

    pub(super) fn choose(kernel: &LiftedKernel, reach: Option<Reach>) -> Self {
        match (reach, kernel.graph.lanes) {
            (Some(Reach::Matrix), 64) => Self::MATRICES,
            (Some(Reach::Wave), 64) if 4 * Self::MATRICES.shuffles(kernel) < 3 * Self::HALVES.shuffles(kernel) => {
                Self::MATRICES
            }
            (Some(Reach::Wave), 64) => Self::HALVES,
            (_, lanes) => Self::Spread(lanes),
        }
    }

    /// About how many the kernel's permutations and ballots take. One serves both slots where they read the same lanes,
    /// as they do in matrix products that are done lane by lane.
    fn shuffles(self, LiftedKernel { graph, live, .. }: &LiftedKernel) -> usize {
        let count = |&value: &Value| match graph[value].op {
            Operator::Permute => {
                let source = |position, slot| graph.lane_of(graph[value].args[1], self.lane(position, slot));
                if (0..32).all(|position| source(position, 0).is_some_and(|it| Some(it) == source(position, 1))) {
                    1
                } else {
                    2
                }
            }
            Operator::Ballot if self == Self::MATRICES => 4,
            _ => 0,
        };
        live.iter().map(count).sum()
    }

    pub fn positions(self) -> usize {
        if let Self::Spread(lanes) = self { lanes } else { 32 }
    }

    pub fn slots(self) -> usize {
        if let Self::Spread(_) = self { 1 } else { 2 }
    }

    pub fn lane(self, position: usize, slot: usize) -> usize {
        let Self::Paired(bits) = self else { return position };
        (0..).zip(bits).fold(0, |lane, (from, to)| lane | ((position | slot << 5) >> from & 1) << to)
    }

    /// The lane's thread within its warp, plus 32 times its slot.
    pub fn holder(self, lane: usize) -> usize {
        let Self::Paired(bits) = self else { return lane % 32 };
        (0..).zip(bits).fold(0, |holder, (to, from)| holder | (lane >> from & 1) << to)
    }
}
