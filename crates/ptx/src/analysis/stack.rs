//! How much of its stack a thread keeps in the cache.

use ir::{Effect, LiftedKernel};
use rustc_hash::FxHashSet;
use semantics::Space;

/// The bytes of a lane's stack that are sure to be written, if some access to it goes to a place of each lane's own.
/// Such an access takes a line of the cache for each lane, so the stacks of too many threads drive each other out.
pub fn scattered_stack_bytes(kernel: &LiftedKernel) -> u32 {
    let (mut dwords, mut is_scattered) = (FxHashSet::default(), false);
    for &value in &kernel.live {
        let Some((access, address)) = kernel.access(value).filter(|(it, _)| it.space == Space::Scratch) else {
            continue;
        };
        is_scattered |= kernel.graph[address].varying;
        if let (Some(start), Some(Effect::Store(_))) = (kernel.graph.constant_of(address), kernel.effect(value)) {
            dwords.extend(start / 4..(start + u64::from(access.bytes)) / 4);
        }
    }
    if is_scattered { 4 * dwords.len() as u32 } else { 0 }
}
