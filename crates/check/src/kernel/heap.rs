//! The blocks that kernels get from `malloc`. Calls of the device library's allocator show where they lie.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use device::lanes_of;
use isa::{Inst, Op, Register};
use report::Kind;

use super::moment::Moment;
use crate::calls::HostCall;
use crate::launch::{ThreadPosition, WavePosition};
use crate::memory::{HeapBlock, Nature, Region, Tenure};
use crate::order::OUTSIDE;

/// The calls that a workgroup's waves are in.
#[derive(Default)]
pub struct AllocatorCalls(Vec<Call>);

struct Call {
    wave: usize,
    /// How many callers the wave has within it.
    depth: usize,
    place: WavePosition,
    /// The lanes of a call of `malloc`, with the sizes that they ask for.
    requests: Vec<(usize, u64)>,
}

/// A lane's first argument, or its result.
fn first_value(now: Moment<'_>, lane: usize) -> u64 {
    u64::from(now.wave.read(Register::Vgpr(0), lane)) | u64::from(now.wave.read(Register::Vgpr(1), lane)) << 32
}

impl AllocatorCalls {
    /// Comes before each call, return and long branch.
    #[inline(never)]
    pub fn leap(&mut self, now: Moment<'_>, inst: &Inst) {
        if now.run.heap_state.is_none() {
            return;
        }
        let halves = inst.src[0].registers().zip([0, 32]);
        let target = halves.map(|(register, shift)| u64::from(now.wave.read(register, 0)) << shift).sum::<u64>();
        let (module, callers) = (&now.run.outline.kernel.module, now.wave.callers);
        if let Some(index) = self.0.iter().position(|call| call.wave == now.wave.index) {
            if callers.len() == self.0[index].depth && callers.last() == Some(&target) {
                add_blocks(now, self.0.swap_remove(index));
            }
            return;
        }
        let [allocates, frees] = module.allocator().map(|function| function == Some(target.wrapping_sub(module.base)));
        let arguments = lanes_of(now.wave.exec).map(|lane| (lane, first_value(now, lane)));
        if frees {
            arguments.clone().filter(|&(_, address)| address != 0).for_each(|(lane, address)| free(now, lane, address));
        }
        if allocates || frees {
            let (depth, requests) = (
                callers.len() + usize::from(!matches!(inst.op, Op::s_setpc_b64 | Op::s_set_pc_i64)),
                arguments.filter(|_| allocates),
            );
            self.0.push(Call { wave: now.wave.index, depth, place: now.place(), requests: requests.collect() });
        }
    }

    /// For a region that the program was not given: whether this access must lie within one block from `malloc`.
    pub fn divides(&self, now: Moment<'_>, region: &Region) -> bool {
        if self.0.iter().any(|call| call.wave == now.wave.index) {
            return false;
        }
        // The allocator has been inlined, or has lost its name.
        if now.run.heap_state == Some(region.addresses.start) {
            now.run.watcher.has_unknown_blocks.store(true, Relaxed);
        }
        region.is_heap.load(Relaxed) && !now.run.watcher.has_unknown_blocks.load(Relaxed)
    }
}

fn add_blocks(now: Moment<'_>, Call { place, requests, .. }: Call) {
    for (lane, size) in requests {
        let (start, heap) = (first_value(now, lane), &now.run.watcher.heap);
        let Some(end) = start.checked_add(size).filter(|_| start != 0 && size != 0) else { continue };
        let allocated = ThreadPosition { outline: now.run.outline.clone(), place: place.clone(), lane };
        let nature = Nature::Heap(Box::new(HeapBlock { allocated, freed: OnceLock::new() }));
        heap.remove_overlapping(&(start..end));
        heap.insert(Region::new(start..end, nature, HostCall::UNKNOWN)).tenure.get_or_init(|| Tenure::UntilFreed);
    }
}

fn free(now: Moment<'_>, lane: usize, address: u64) {
    let watcher = now.run.watcher;
    let region = watcher.heap.containing(address).or_else(|| watcher.regions.containing(address));
    if let Some(region) = region.as_deref().filter(|it| it.addresses.start == address && it.freed().is_none())
        && let Nature::Heap(block) = &region.nature
    {
        block.freed.get_or_init(|| ThreadPosition { outline: now.run.outline.clone(), place: now.place(), lane });
        region.mark_freed(HostCall::UNKNOWN, OUTSIDE);
    } else if !watcher.has_unknown_blocks.load(Relaxed) {
        now.run.report(Kind::InvalidFree, now.key(), || {
            let message = match &region {
                Some(region) if region.freed().is_some() => format!("{} was freed a second time.", region.title()),
                Some(region) => {
                    format!("The freed pointer is not one that malloc gave, but {}.", region.locate(address))
                }
                None => format!("The freed pointer, {address:#x}, is not one that malloc gave."),
            };
            (message, [now.site("freed", lane)].into_iter().chain(region.iter().flat_map(|it| it.history())).collect())
        });
    }
}
