//! Kernels as typed SSA over scalars and lanes, and the passes that make them fast.
//!
//! A [`Graph`] keeps effects and phis in blocks. Pure values belong to no block until [`schedule`] places them, and
//! are simplified and shared as they are made. [`lift`] records a [`LiftedKernel`] whose values span a wave; a back end
//! builds its own graph from that, with its own effects.

mod analysis;
mod cfg;
mod facts;
mod graph;
mod kernel;
mod lift;
mod normalise;
mod passes;
mod record;
mod schedule;
mod simplify;
mod text;
mod unroll;
mod verify;

pub use analysis::{
    FenceScope, Fences, FlagAccesses, Meetings, MemoryOrder, SwapSum, downstream, narrow_ranges, polling_loops,
    upstream,
};
pub use cfg::Cfg;
pub use facts::Facts;
pub use graph::{Block, BlockData, Graph, Node, Operator, Ordering, Terminator, Value, ValuePlace};
pub use kernel::{
    AccessOperands, Effect, KernelInput, KnownArguments, LaunchShape, LiftedKernel, MemoryAccess, SCC_AT_OSR_ENTRY,
    WaveRegister,
};
pub use lift::{KernelSource, Lifter, RecordedProduct, Standalone, StartingPoint, lift, lift_at_most, lift_whole};
pub use passes::{Pass, PassSet, merge_halves};
pub use record::Recorded;
pub use schedule::{Schedule, schedule};
pub use semantics::Width;
pub use semantics::primitive::Primitive;
pub use text::ParseError;
pub use unroll::{UnrolledWaves, Unrolling};

/// Passes recurse along chains of values, so they run on a thread with a stack to match.
pub fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, String> {
    host::thread::with_deep_stack("rosehip-translate", work)
        .map_err(|error| format!("no thread to translate on: {error}"))?
        .map_err(|_| "the translator failed, as it said above".into())
}
