//! Where the threads of a wave must wait for each other.
//!
//! A wave makes each access in all its lanes before the next, so compilers leave no trace of a barrier within one wave.
//! Threads keep that order only if they meet between the two. Leaving a meeting out is sound only where no lane can
//! tell: see [`Site::must_follow`]. Any two pointers may alias.

use rustc_hash::{FxHashMap, FxHashSet};
use semantics::{AtomicKind, Pause};

use super::access::{GLOBAL, LDS, SharedAccess, SharedKind};
use super::footprint::Footprint;
use super::{FenceScope, Fences, FlagAccesses};
use crate::{Block, Effect, LiftedKernel, Value};

#[derive(Default)]
pub struct Meetings {
    /// The effects before which the threads meet.
    effects: FxHashSet<Value>,
    pub are_in_lds: bool,
}

/// An access, or one of the kernel's own fences.
struct Site {
    access: Option<(SharedAccess, Footprint)>,
    /// Whether it speaks for what all lanes have done so far, in any memory.
    releases: bool,
    /// The wait that it is part of, if all lanes must hold back what they do next.
    wait: Option<Block>,
    is_used: bool,
    /// From where on its address stays the same.
    home: Block,
}

impl Site {
    /// `has_moved` says that the earlier address has been computed anew since.
    fn must_follow(&self, earlier: &Self, has_moved: bool) -> bool {
        let (Some((own, footprint)), Some((other, other_footprint))) = (&self.access, &earlier.access) else {
            return self.access.is_some() || earlier.access.is_some();
        };
        if self.releases || earlier.wait.is_some() && earlier.wait != self.wait {
            return true;
        }
        let commute = match (own.kind, other.kind) {
            (SharedKind::Load, SharedKind::Load) => true,
            (SharedKind::Atomic(a), SharedKind::Atomic(b)) => {
                a == b && commutes(a.kind) && !self.is_used && !earlier.is_used
            }
            _ => false,
        };
        !(commute
            || own.spaces & other.spaces == 0
            || footprint.is_always_apart_from(other_footprint)
            || !has_moved && footprint.keeps_lanes_apart_from(other_footprint))
    }
}

/// Sums of floats count, since no GPU promises an order for those of different lanes.
fn commutes(kind: AtomicKind) -> bool {
    use AtomicKind::*;
    matches!(kind, Add | Sub | And | Or | Xor | Min | Max | MinSigned | MaxSigned)
        || matches!(kind, FloatAdd | FloatMin | FloatMax | HalvesAdd | BfloatsAdd)
}

/// The sites that may have been passed since the last meeting. Each has two bits: the second is for once it has moved.
#[derive(Clone)]
struct Pending(Vec<u64>);

impl Pending {
    fn insert(&mut self, site: usize, has_moved: bool) {
        self.0[site / 32] |= 1 << (2 * (site % 32) + usize::from(has_moved));
    }

    fn iter(&self) -> impl Iterator<Item = (usize, bool)> {
        let bits = |(index, &word): (usize, &u64)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        };
        self.0.iter().enumerate().flat_map(bits).map(|bit| (bit / 2, bit % 2 != 0))
    }

    /// Says whether that added any.
    fn absorb(&mut self, other: &Self) -> bool {
        let grow = |grew, (own, &new): (&mut u64, &u64)| grew | (new & !std::mem::replace(own, *own | new) != 0);
        self.0.iter_mut().zip(&other.0).fold(false, grow)
    }
}

struct Search<'a> {
    kernel: &'a LiftedKernel,
    sites: Vec<Site>,
    numbers: FxHashMap<Value, usize>,
    found: Meetings,
}

impl Meetings {
    pub(super) fn find(kernel: &LiftedKernel, has_lds: bool, signals: &FlagAccesses, fences: &Fences) -> Self {
        let LiftedKernel { graph, cfg, live, .. } = kernel;
        let earliest = cfg.earliest_blocks(graph, live);
        let site = |&effect: &Value| {
            let mut access = SharedAccess::of(kernel, effect);
            (access.is_some() || kernel.effect(effect) == Some(&Effect::Fence)).then_some(())?;
            access.iter_mut().for_each(|access| access.spaces &= if has_lds { LDS | GLOBAL } else { GLOBAL });
            let site = Site {
                access: access.map(|access| (access, Footprint::of(graph, access))),
                releases: fences.before(effect) == Some(FenceScope::Device)
                    || access.is_some_and(|access| signals.may_be_heard(effect, access)),
                wait: signals.wait_of(effect),
                is_used: signals.is_used(effect),
                home: access.map_or(Block::ENTRY, |access| earliest[access.address.index()]),
            };
            Some((effect, site))
        };
        let (effects, sites): (Vec<_>, _) = live.iter().filter_map(site).unzip();
        let mut search =
            Search { kernel, sites, numbers: effects.into_iter().zip(0..).collect(), found: Self::default() };
        search.run();
        search.found
    }

    pub fn before(&self, effect: Value) -> bool {
        self.effects.contains(&effect)
    }

    pub fn are_needed(&self) -> bool {
        !self.effects.is_empty()
    }
}

impl Search<'_> {
    fn run(&mut self) {
        let LiftedKernel { graph, cfg, .. } = self.kernel;
        let mut starts = vec![Pending(vec![0; self.sites.len().div_ceil(32)]); graph.block_count()];
        let mut is_due = vec![true; starts.len()];
        while cfg.order.iter().any(|block| is_due[block.index()]) {
            for &block in &cfg.order {
                if !std::mem::take(&mut is_due[block.index()]) {
                    continue;
                }
                let mut pending = starts[block.index()].clone();
                graph[block].effects.iter().for_each(|&effect| self.pass(&mut pending, effect));
                for &next in graph[block].terminator.successors() {
                    let moved = cfg.is_back_edge(block, next).then(|| self.going_back(&pending, next));
                    is_due[next.index()] |= starts[next.index()].absorb(moved.as_ref().unwrap_or(&pending));
                }
            }
        }
    }

    /// Only by going back to its home, or before that, can an address change.
    fn going_back(&self, pending: &Pending, header: Block) -> Pending {
        let mut result = Pending(vec![0; pending.0.len()]);
        for (site, has_moved) in pending.iter() {
            result.insert(site, has_moved || self.kernel.cfg.is_back_edge(self.sites[site].home, header));
        }
        result
    }

    fn pass(&mut self, pending: &mut Pending, effect: Value) {
        let Some(&number) = self.numbers.get(&effect) else {
            let is_barrier =
                matches!(self.kernel.effect(effect), Some(Effect::Pause(Pause::Barrier | Pause::GridBarrier(()))));
            if is_barrier || self.kernel.effect(effect) == Some(&Effect::InterruptHost) {
                pending.0.fill(0);
            }
            return;
        };
        let site = &self.sites[number];
        if self.found.before(effect)
            || pending.iter().any(|(it, has_moved)| site.must_follow(&self.sites[it], has_moved))
        {
            self.found.effects.insert(effect);
            self.found.are_in_lds |= site.access.as_ref().is_some_and(|(access, _)| access.spaces & LDS != 0);
            pending.0.fill(0);
        }
        pending.insert(number, false);
    }
}
