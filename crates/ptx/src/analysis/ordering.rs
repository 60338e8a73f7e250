//! The ordering of memory that AMD's code gets for nothing, and that PTX must ask for.
//!
//! The lanes of a wave see each other's stores at once, so compilers leave no trace of a barrier within one wave. And
//! a release is no more than a wait for the wave's stores.

use ir::{Block, Effect, Kernel, Value};
use rustc_hash::FxHashSet;
use semantics::{Pause, Space};

use crate::Request;
use crate::record::Own;

#[derive(Default)]
pub struct Orderings {
    /// The accesses before which the wave's lanes must meet.
    meetings: FxHashSet<Value>,
    /// The effects that need a fence first, the kernel's own fences among them.
    fences: FxHashSet<Value>,
}

/// What may have happened on the way to an effect, as a set of these bits.
type History = u8;
/// Since the lanes last met, in memory through which they may be talking.
const READ: History = 1;
const WROTE: History = 2;
/// Since the last fence, in global memory.
const TOUCHED: History = 4;
const STORED: History = 8;
const AWAITED_STORES: History = 16;
/// By a wait that was more likely meant for a load or a barrier.
const PASSED_STORES: History = 32;
/// Since the last wait.
const LOADING: History = 64;

struct Search<'a> {
    kernel: &'a Kernel,
    has_lds: bool,
    /// The compiler knew that a workgroup is one wave, so even `__syncthreads()` has gone.
    lost_barriers: bool,
    /// Whether anything here could be the other end of a release.
    acquires: bool,
    /// Whether a lane may read what another has just written. Without that, they are not talking.
    talks: bool,
    found: Orderings,
}

impl Orderings {
    /// Takes the waits out of the kernel.
    pub fn find(kernel: &mut Kernel, request: &Request<'_>) -> Self {
        let acquires = |&value: &Value| match kernel.effect(value) {
            Some(Effect::Load(access)) => access.coherent,
            effect => effect == Some(&Effect::Fence),
        };
        let mut search = Search {
            kernel,
            has_lds: request.variant.has_lds,
            lost_barriers: (2..=kernel.graph.lanes as u32).contains(&request.kernel.max_workgroup_size),
            acquires: kernel.live.iter().any(acquires),
            talks: false,
            found: Self::default(),
        };
        search.run();
        let Search { talks, mut found, .. } = search;
        if !talks || request.variant.block == [1; 3] {
            found.meetings.clear();
        }
        for block in kernel.cfg.order.clone() {
            let mut effects = std::mem::take(&mut kernel.graph[block].effects);
            effects.retain(|&effect| !matches!(Own::of(kernel, effect), Some(Own::AwaitStores | Own::AwaitMemory)));
            kernel.graph[block].effects = effects;
        }
        found
    }

    pub fn meets_before(&self, effect: Value) -> bool {
        self.meetings.contains(&effect)
    }

    pub fn fences_before(&self, effect: Value) -> bool {
        self.fences.contains(&effect)
    }

    pub fn has_fences(&self) -> bool {
        !self.fences.is_empty()
    }
}

impl Search<'_> {
    fn run(&mut self) {
        let Kernel { graph, cfg, .. } = self.kernel;
        let mut histories = vec![0; graph.block_count()];
        histories[Block::ENTRY.index()] = TOUCHED;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let history = graph[block]
                    .effects
                    .iter()
                    .fold(histories[block.index()], |so_far, &effect| self.pass(so_far, effect));
                for successor in graph[block].terminator.successors() {
                    changed |= history & !histories[successor.index()] != 0;
                    histories[successor.index()] |= history;
                }
            }
        }
    }

    fn pass(&mut self, history: History, effect: Value) -> History {
        let after_wait = |outcome| if history & STORED == 0 { history } else { history | outcome } & !LOADING;
        match *self.kernel.effect(effect).expect("blocks list effects") {
            Effect::Load(access) => {
                let history = self.share(history, effect, access.space, READ, WROTE);
                if is_global(access.space) { history | TOUCHED | LOADING } else { history }
            }
            Effect::Store(access) => {
                let history = self.share(history, effect, access.space, WROTE, READ | WROTE);
                if is_global(access.space) { self.release(history, effect, access.coherent) | STORED } else { history }
            }
            Effect::Atomic(access, _) => {
                let history = self.share(history, effect, access.space, WROTE, READ | WROTE);
                if is_global(access.space) { self.release(history, effect, true) | LOADING } else { history }
            }
            Effect::Fence => self.fence_if(history & TOUCHED != 0, history, effect),
            Effect::Pause(Pause::Barrier) => {
                let passed = if history & AWAITED_STORES == 0 { 0 } else { PASSED_STORES };
                history & !(READ | WROTE | AWAITED_STORES) | passed | TOUCHED
            }
            Effect::Own(own) => match Own::numbered(own) {
                Own::AwaitMemory if history & LOADING != 0 => after_wait(PASSED_STORES),
                Own::AwaitMemory | Own::AwaitStores => after_wait(AWAITED_STORES),
                _ => history,
            },
            _ => history,
        }
    }

    /// An access that must not overtake the `conflicts` of other lanes.
    fn share(&mut self, history: History, effect: Value, space: Space, kind: History, conflicts: History) -> History {
        let is_shared = match space {
            Space::Lds => true,
            Space::Flat => self.has_lds || self.lost_barriers,
            Space::Global => self.lost_barriers,
            Space::Scratch => false,
        };
        if !is_shared {
            return history;
        }
        if history & conflicts == 0 {
            return history | kind;
        }
        self.talks |= kind == READ;
        self.found.meetings.insert(effect);
        history & !(READ | WROTE) | kind
    }

    /// A write to global memory. One that `signals` is likely to be a flag.
    fn release(&mut self, history: History, effect: Value, signals: bool) -> History {
        let waits = if signals && self.acquires { AWAITED_STORES | PASSED_STORES } else { AWAITED_STORES };
        self.fence_if(history & waits != 0, history, effect) | TOUCHED
    }

    fn fence_if(&mut self, is_needed: bool, history: History, effect: Value) -> History {
        if !is_needed {
            return history;
        }
        self.found.fences.insert(effect);
        history & (READ | WROTE)
    }
}

fn is_global(space: Space) -> bool {
    matches!(space, Space::Global | Space::Flat)
}
