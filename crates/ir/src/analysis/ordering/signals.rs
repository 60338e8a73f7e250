//! The accesses by which waves may be telling each other to go on.
//!
//! Within a workgroup, AMD's atomic loads and stores are often ordinary instructions, and its fences none at all. So
//! they are told by their use: a flag is read to decide a branch, and is not an element of an array of data.

use rustc_hash::{FxHashMap, FxHashSet};
use semantics::{AtomicKind, Pause, Space};

use super::access::{LDS, SharedAccess, SharedKind, Spaces};
use crate::analysis::{downstream, upstream};
use crate::{Block, Effect, LiftedKernel, Operator, Value};

#[derive(Default)]
pub struct FlagAccesses {
    /// The effects whose results are used.
    used: FxHashSet<Value>,
    /// The loads that stay at one address while their loop waits. A compiler would take them out of it.
    polls: FxHashSet<Value>,
    /// The reads that may find a flag, each with the top of its waiting loop, or else its own block.
    listeners: FxHashMap<Value, Block>,
    /// The writes that look as if they raised one.
    flags: FxHashSet<Value>,
    /// Where there are listeners.
    heard: Spaces,
}

impl FlagAccesses {
    pub(super) fn find(kernel: &LiftedKernel) -> Self {
        let LiftedKernel { graph, cfg, live, .. } = kernel;
        let fields = live.iter().filter(|&&value| matches!(graph[value].op, Operator::Field(_)));
        let mut this = Self { used: fields.map(|&field| graph[field].args[0]).collect(), ..Self::default() };
        this.find_marked_listeners(kernel);
        let earliest = cfg.earliest_blocks(graph, live);
        cfg.order.iter().for_each(|&header| this.search_loop(kernel, header, &earliest));
        let accesses = this.listeners.keys().filter_map(|&listener| SharedAccess::of(kernel, listener));
        this.heard = accesses.fold(0, |heard, access| heard | access.spaces);
        this.find_flags(kernel);
        this
    }

    /// Atomics and coherent loads whose results decide something.
    fn find_marked_listeners(&mut self, kernel: &LiftedKernel) {
        let LiftedKernel { graph, cfg, live, .. } = kernel;
        let branches = cfg.order.iter().filter_map(|&block| graph[block].terminator.operand());
        let operands = live.iter().flat_map(|&value| match kernel.effect(value) {
            // Unoptimised code passes what it read through scratch.
            Some(Effect::Store(access)) if access.space == Space::Scratch => graph.access_operands(value).data,
            Some(Effect::Load(_) | Effect::Store(_) | Effect::Atomic(..)) => &graph[value].args[..1],
            _ => &[],
        });
        for value in upstream(graph, branches.chain(operands.copied()), |value| is_computed(kernel, value)) {
            if let (Some(access), &Operator::Effect { block, .. }) = (SharedAccess::of(kernel, value), &graph[value].op)
                && (access.coherent || access.kind != SharedKind::Load)
            {
                self.listeners.insert(value, block);
            }
        }
    }

    fn search_loop(&mut self, kernel: &LiftedKernel, header: Block, earliest: &[Block]) {
        let graph = &kernel.graph;
        let body = FxHashSet::from_iter(kernel.cfg.loop_body(graph, header));
        let effects = body.iter().flat_map(|&block| &graph[block].effects).copied();
        // A barrier does all that a poll needs.
        if body.is_empty() || effects.clone().any(|it| kernel.effect(it) == Some(&Effect::Pause(Pause::Barrier))) {
            return;
        }
        let accesses: Vec<_> = effects.filter_map(|effect| Some((effect, SharedAccess::of(kernel, effect)?))).collect();
        let is_inside = |value: Value| body.contains(&earliest[value.index()]);
        let may_poll = kernel.polling_loops.contains(&header);
        let is_poll = |&(effect, access): &(Value, SharedAccess)| {
            may_poll && matches!(kernel.effect(effect), Some(Effect::Load(_))) && !is_inside(access.address)
        };
        self.polls.extend(accesses.iter().filter(|it| is_poll(it)).map(|it| it.0));
        if accesses.iter().any(|(_, access)| access.kind != SharedKind::Load) {
            return;
        }
        // A loop that walks over flags, moving on as it finds each one raised, loads nothing else.
        let branches = body.iter().filter_map(|&block| graph[block].terminator.operand());
        let deciding = upstream(graph, branches, |value| is_inside(value) && is_computed(kernel, value));
        let is_walk = kernel.waves() > 1 && accesses.iter().all(|(effect, _)| deciding.contains(effect));
        self.listeners.extend(accesses.iter().filter(|it| is_walk || is_poll(it)).map(|it| (it.0, header)));
    }

    fn find_flags(&mut self, kernel: &LiftedKernel) {
        let graph = &kernel.graph;
        let is_load = |value| matches!(kernel.effect(value), Some(Effect::Load(_)));
        let is_data = downstream(kernel, is_load, |value| kernel.effect(value).is_none());
        // Waves that take turns by polling LDS count on the order of all their code.
        let takes_turns = self.polls.iter().any(|&poll| {
            self.listeners.contains_key(&poll)
                && SharedAccess::of(kernel, poll).is_some_and(|access| access.spaces == LDS)
        });
        let is_flag = |&effect: &Value| {
            SharedAccess::of(kernel, effect).is_some_and(|access| match access.kind {
                SharedKind::Load => false,
                _ if takes_turns && access.spaces == LDS || self.listeners.contains_key(&effect) => true,
                SharedKind::Store => {
                    access.coherent
                        || !graph[access.address].varying
                        || !graph[graph.access_operands(effect).data[0]].varying
                }
                SharedKind::Atomic(atomic) => {
                    atomic.kind != AtomicKind::FloatAdd
                        && (!graph[access.address].varying || !is_data[access.address.index()])
                }
            })
        };
        self.flags = kernel.live.iter().copied().filter(is_flag).collect();
    }

    pub fn is_used(&self, effect: Value) -> bool {
        self.used.contains(&effect)
    }

    pub fn is_poll(&self, effect: Value) -> bool {
        self.polls.contains(&effect)
    }

    pub fn is_listener(&self, effect: Value) -> bool {
        self.listeners.contains_key(&effect)
    }

    /// Listeners that are part of one wait have the same.
    pub(super) fn wait_of(&self, effect: Value) -> Option<Block> {
        self.listeners.get(&effect).copied()
    }

    pub(super) fn may_be_flag(&self, effect: Value) -> bool {
        self.flags.contains(&effect)
    }

    /// Whether the write may be a flag that a wave of this very kernel is listening for.
    pub(super) fn may_be_heard(&self, effect: Value, access: SharedAccess) -> bool {
        self.heard & access.spaces != 0 && self.may_be_flag(effect)
    }

    /// Whether it may spin until another workgroup has done something. Ordinary loads would never see that.
    pub fn may_wait_for_others(&self, kernel: &LiftedKernel) -> bool {
        let is_far = |access: SharedAccess| access.is_global() && (access.coherent || access.kind != SharedKind::Load);
        let listens_far = self.used.iter().filter_map(|&effect| SharedAccess::of(kernel, effect)).any(is_far);
        listens_far && kernel.cfg.loop_depths(&kernel.graph).iter().any(|&depth| depth > 0)
    }

    pub fn listens_in_lds(&self) -> bool {
        self.heard & LDS != 0
    }
}

/// Whether the value follows from its operands alone.
fn is_computed(kernel: &LiftedKernel, value: Value) -> bool {
    matches!(kernel.effect(value), None | Some(Effect::AnyActive))
}
