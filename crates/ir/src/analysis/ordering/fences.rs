//! The order between waves that AMD's code gets for little or nothing, and that weaker memory must be asked for.
//!
//! The waves of a workgroup see each other's accesses in the order of the code, and a release to other workgroups is no
//! more than a wait for the wave's stores. A fence everywhere would be sound. One is left out where nothing that it
//! would order has happened since the last, or where the write after it is no flag (see [`FlagAccesses`]).

use rustc_hash::FxHashMap;
use semantics::Pause;

use super::FlagAccesses;
use super::access::{SharedAccess, SharedKind};
use crate::{Block, Effect, LiftedKernel, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FenceScope {
    Workgroup,
    Device,
}

/// The effects that need a fence first, the kernel's own fences among them.
#[derive(Default)]
pub struct Fences(FxHashMap<Value, FenceScope>);

/// What may have happened on the way to an effect, as a set of these bits.
type History = u8;
/// Since the last fence or barrier: an access to data, and a read that may have found a flag.
const ACCESSED: History = 1;
const HEARD: History = 2;
/// Since the last fence for the device, in global memory.
const TOUCHED: History = 4;
const STORED: History = 8;
const AWAITED_STORES: History = 16;
/// By a wait that may have been meant only for a barrier, or only for a load. A release would then add no other.
const AWAITED_AT_BARRIER: History = 32;
const AWAITED_WITH_LOAD: History = 64;
/// Since the last wait.
const LOADING: History = 128;

struct Search<'a> {
    kernel: &'a LiftedKernel,
    signals: &'a FlagAccesses,
    /// Whether anything here could be the other end of a release.
    acquires: bool,
    found: Fences,
}

impl Fences {
    /// Takes the waits out of the kernel.
    pub(super) fn find(kernel: &mut LiftedKernel, signals: &FlagAccesses) -> Self {
        let acquires = |&value: &Value| match kernel.effect(value) {
            Some(Effect::Load(access)) => access.coherent && signals.is_used(value),
            effect => effect == Some(&Effect::Fence),
        };
        let mut search = Search { kernel, signals, acquires: kernel.live.iter().any(acquires), found: Self::default() };
        search.run();
        let found = search.found;
        for block in kernel.cfg.order.clone() {
            let mut effects = std::mem::take(&mut kernel.graph[block].effects);
            effects.retain(|&effect| !matches!(kernel.effect(effect), Some(Effect::AwaitStores | Effect::AwaitMemory)));
            kernel.graph[block].effects = effects;
        }
        found
    }

    pub fn before(&self, effect: Value) -> Option<FenceScope> {
        self.0.get(&effect).copied()
    }

    pub fn reach_beyond_workgroup(&self) -> bool {
        self.0.values().any(|&scope| scope == FenceScope::Device)
    }
}

impl Search<'_> {
    fn run(&mut self) {
        let LiftedKernel { graph, cfg, .. } = self.kernel;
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
        if let Some(access) = SharedAccess::of(self.kernel, effect) {
            return self.access(history, effect, access);
        }
        let after_wait = |outcome| if history & STORED == 0 { history } else { history | outcome } & !LOADING;
        match *self.kernel.effect(effect).expect("blocks list effects") {
            Effect::Fence if history & TOUCHED != 0 => self.fence(history, effect, FenceScope::Device),
            Effect::Pause(Pause::Barrier) => {
                let awaited = if history & AWAITED_STORES == 0 { 0 } else { AWAITED_AT_BARRIER };
                history & !(ACCESSED | HEARD | AWAITED_STORES) | awaited | TOUCHED
            }
            Effect::AwaitMemory if history & LOADING != 0 => after_wait(AWAITED_WITH_LOAD),
            Effect::AwaitMemory | Effect::AwaitStores => after_wait(AWAITED_STORES),
            _ => history,
        }
    }

    fn access(&mut self, mut history: History, effect: Value, access: SharedAccess) -> History {
        let listens = self.signals.wait_of(effect).is_some();
        // A write that follows a listener needs no fence, since it cannot be made before the branch is decided.
        let is_out_of_order = match access.kind {
            SharedKind::Load => history & HEARD != 0 && !listens,
            _ => history & ACCESSED != 0 && self.signals.may_be_heard(effect, access),
        };
        if access.is_global() && history & self.releasing_waits(effect, access) != 0 {
            history = self.fence(history, effect, FenceScope::Device);
        } else if is_out_of_order {
            history = self.fence(history, effect, FenceScope::Workgroup);
        }
        let in_global_memory = match access.kind {
            _ if !access.is_global() => 0,
            SharedKind::Load if matches!(self.kernel.effect(effect), Some(Effect::LoadScalars(_))) => TOUCHED,
            SharedKind::Load => TOUCHED | LOADING,
            // AMD's code waits for the result, and a back end's need not.
            SharedKind::Atomic(_) if access.coherent => TOUCHED | LOADING | if listens { 0 } else { AWAITED_WITH_LOAD },
            SharedKind::Store | SharedKind::Atomic(_) => TOUCHED | STORED,
        };
        history | in_global_memory | if listens { HEARD } else { ACCESSED }
    }

    /// The waits after which an access to global memory may be a release.
    fn releasing_waits(&self, effect: Value, access: SharedAccess) -> History {
        let is_one_cell = !self.kernel.graph[access.address].varying && self.signals.may_be_flag(effect);
        match access.kind {
            SharedKind::Load => 0,
            _ if self.acquires && self.signals.may_be_flag(effect) => {
                AWAITED_STORES | AWAITED_AT_BARRIER | AWAITED_WITH_LOAD
            }
            // The host or another kernel may be listening.
            SharedKind::Store if is_one_cell => AWAITED_STORES | AWAITED_AT_BARRIER | AWAITED_WITH_LOAD,
            SharedKind::Atomic(_) if is_one_cell => AWAITED_STORES | AWAITED_AT_BARRIER,
            _ => AWAITED_STORES,
        }
    }

    fn fence(&mut self, history: History, effect: Value, scope: FenceScope) -> History {
        let known = self.found.0.entry(effect).or_insert(scope);
        *known = scope.max(*known);
        if *known == FenceScope::Device { 0 } else { history & !(ACCESSED | HEARD) }
    }
}
