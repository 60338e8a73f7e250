//! Named barriers and the barrier of a cluster, which waves signal and wait for apart.
//!
//! Each is a word of global memory that [`AtomicKind::Barrier`] updates, and a wait polls it. So every engine has them
//! with no help from whoever schedules the waves.

use isa::{Inst, Op, Place};
use target::{Architecture, BARRIER_BYTES};

use super::arithmetic::Source;
use crate::meaning::Routine;
use crate::memory::atomic::barrier::{BY_DEFAULT, LEAVE, MEMBERS_SHIFT, PHASE_SHIFT, RESET, SIGNAL};
use crate::operand::set_scalar;
use crate::{Atomic, AtomicKind, Bool, Machine, Mode, Pause, U32, U64, trap_registers as ttmp};

const WORKGROUP: i8 = -1;
const CLUSTER: i8 = -3;

// The words of a workgroup's memory. Those from 1 to 16 are the named barriers.
/// It stands in for a named barrier that the workgroup does not have.
const NO_BARRIER: u32 = 0;
/// Only that of a cluster's first workgroup is used.
const CLUSTER_WORD: u32 = 17;
/// The most times that any wave has asked whether it is the first at the workgroup's barrier.
const MOST_ASKED: u32 = 18;
const ENDED_WAVES: u32 = 19;
const _: () = assert!(4 * (ENDED_WAVES as u64 + 1) <= BARRIER_BYTES);

const UPDATE: Atomic = Atomic::new(AtomicKind::Barrier, 4);

pub fn is_barrier_operation(op: Op) -> bool {
    use Op::*;
    matches!(op, s_barrier_signal_other | s_barrier_signal_isfirst | s_get_barrier_state)
        || matches!(op, s_barrier_init | s_barrier_join | s_barrier_leave)
}

pub fn meaning<M: Machine>(op: Op) -> Option<Routine<M>> {
    Some(match op {
        Op::s_barrier_signal_other => |m, inst| _ = signal(m, inst),
        Op::s_barrier_signal_isfirst => signal_and_ask,
        Op::s_barrier_wait_other => wait,
        Op::s_get_barrier_state => read_state,
        Op::s_barrier_init => |m, inst| {
            if let Some(barrier) = Barrier::named_by(m, inst) {
                barrier.update(m, barrier.members | RESET);
            }
        },
        Op::s_barrier_join => |m, inst| {
            if let Some(barrier) = Barrier::named_by(m, inst) {
                let phase = barrier.update(m, 0.into()) >> PHASE_SHIFT;
                m.set_sgpr(ttmp::NAMED_PHASE, phase);
                m.set_sgpr(ttmp::JOINED, barrier.number);
            }
        },
        Op::s_barrier_leave => |m, inst| {
            let was_last = Barrier::joined(m, inst).map_or(false.into(), |barrier| {
                m.set_sgpr(ttmp::JOINED, 0.into());
                barrier.update(m, LEAVE.into()).field(MEMBERS_SHIFT, 7).eq(1)
            });
            m.set_scc(was_last);
        },
        _ => return None,
    })
}

fn word<M: Machine>(m: &mut M, index: U32<M::Alu>) -> U64<M::Alu> {
    m.sgpr(ttmp::BARRIER_MEMORY).with_high(m.sgpr(ttmp::BARRIER_MEMORY + 1)) + (index << 2).extend()
}

/// The workgroup's number within its cluster.
pub fn rank_in_cluster<M: Machine>(m: &mut M) -> U32<M::Alu> {
    let cluster = m.sgpr(ttmp::CLUSTER);
    let [x, y, z, last_x, last_y] = [0, 4, 8, 12, 16].map(|shift| cluster.field(shift, 4));
    (z * (last_y + 1) + y) * (last_x + 1) + x
}

struct Barrier<M: Machine> {
    address: U64<M::Alu>,
    /// It is [`NO_BARRIER`] for one that does not exist.
    number: U32<M::Alu>,
    /// The part of an update that says how many members there are, if anything does.
    members: U32<M::Alu>,
}

impl<M: Machine> Barrier<M> {
    /// `None` where the workgroup has no named barriers, and instructions for them do nothing.
    fn named(m: &mut M, inst: &Inst, number: U32<M::Alu>, members: U32<M::Alu>) -> Option<Self> {
        if m.architecture() != Architecture::Gfx1250 {
            m.unsupported(inst, "a named barrier, which only gfx1250 gives a kernel");
        }
        m.mode().has(Mode::HAS_BARRIER_MEMORY).then(|| {
            let number = number.le(m.sgpr(ttmp::BARRIER_COUNTS) >> 16).select(number, NO_BARRIER);
            Self { address: word(m, number), number, members: members << MEMBERS_SHIFT }
        })
    }

    /// The source is a constant, or M0 with a count of members in its upper half.
    fn named_by(m: &mut M, inst: &Inst) -> Option<Self> {
        let given = u32::read(m, inst, 0);
        match inst.src[0].place {
            Place::Int(..0) => None,
            Place::Int(_) => Self::named(m, inst, given, 0.into()),
            _ => Self::named(m, inst, given & 31, given.field(16, 7)),
        }
    }

    fn joined(m: &mut M, inst: &Inst) -> Option<Self> {
        let number = if m.mode().has(Mode::HAS_BARRIER_MEMORY) { m.sgpr(ttmp::JOINED) } else { 0.into() };
        Self::named(m, inst, number, 0.into())
    }

    /// Its members are workgroups.
    fn of_cluster(m: &mut M) -> Option<Self> {
        m.mode().has(Mode::IN_CLUSTER).then(|| {
            let address = word(m, CLUSTER_WORD.into()) - rank_in_cluster(m).extend() * BARRIER_BYTES;
            let members = ((m.sgpr(ttmp::CLUSTER).field(24, 4) + 1) << MEMBERS_SHIFT) | BY_DEFAULT;
            Self { address, number: CLUSTER_WORD.into(), members }
        })
    }

    fn given_by(m: &mut M, inst: &Inst) -> Option<Self> {
        if inst.src[0].place == Place::Int(CLUSTER) { Self::of_cluster(m) } else { Self::named_by(m, inst) }
    }

    fn exists(&self) -> Bool<M::Alu> {
        self.number.ne(NO_BARRIER)
    }

    /// Gives the old state.
    fn update(&self, m: &mut M, change: U32<M::Alu>) -> U32<M::Alu> {
        m.update_barrier(self.address, UPDATE, self.exists().select(change, 0))
    }
}

/// Gives the barrier and its old state, unless the signal goes nowhere.
fn signal<M: Machine>(m: &mut M, inst: &Inst) -> Option<(Barrier<M>, U32<M::Alu>)> {
    let barrier = Barrier::given_by(m, inst)?;
    m.fence();
    let old = barrier.update(m, barrier.members | SIGNAL);
    Some((barrier, old))
}

/// SCC says whether no wave has signalled before this one.
fn signal_and_ask<M: Machine>(m: &mut M, inst: &Inst) {
    let is_first = if inst.src[0].place != Place::Int(WORKGROUP) {
        let Some((barrier, old)) = signal(m, inst) else { return };
        barrier.exists().select(old.field(0, 7).is_zero(), m.scc())
    } else if m.mode().has(Mode::HAS_BARRIER_MEMORY) {
        let (times, address) = (m.sgpr(ttmp::TIMES_ASKED) + 1, word(m, MOST_ASKED.into()));
        m.set_sgpr(ttmp::TIMES_ASKED, times);
        m.update_barrier(address, Atomic::new(AtomicKind::Max, 4), times).lt(times)
    } else {
        // A signal does not wait, so any one wave may have been the first.
        m.sgpr(ttmp::WAVE_INDEX).field(ttmp::WAVE_INDEX_SHIFT, 5).is_zero()
    };
    m.set_scc(is_first);
}

/// Any named barrier's number stands for the one that the wave has joined.
fn wait<M: Machine>(m: &mut M, inst: &Inst) {
    let (barrier, seen) = match inst.immediate {
        0.. => (Barrier::joined(m, inst), ttmp::NAMED_PHASE),
        number if number == CLUSTER.into() => (Barrier::of_cluster(m), ttmp::CLUSTER_PHASE),
        _ => return,
    };
    let Some(barrier) = barrier else { return };
    let phase = barrier.update(m, 0.into()) >> PHASE_SHIFT;
    let is_closed = barrier.exists() & phase.eq(m.sgpr(seen));
    m.set_sgpr(seen, phase);
    m.fence();
    m.pause(Pause::Sleep);
    m.branch(is_closed, -i32::from(inst.size));
}

fn read_state<M: Machine>(m: &mut M, inst: &Inst) {
    if inst.src[0].place == Place::Int(WORKGROUP) {
        return m.unsupported(inst, "of the workgroup's own barrier");
    }
    let state = Barrier::given_by(m, inst).map_or(0.into(), |barrier| {
        let (old, groups_of_four) = (barrier.update(m, 0.into()), m.sgpr(ttmp::BARRIER_COUNTS) >> 18);
        let members = old.field(MEMBERS_SHIFT, 7);
        let by_default = (barrier.members & BY_DEFAULT).ne(0) & members.is_zero();
        let members = by_default.select::<u32>(barrier.members >> MEMBERS_SHIFT, members);
        barrier.exists().select::<u32>(1, 0) | (members << 4) | (old.field(0, 7) << 16) | (groups_of_four << 24)
    });
    set_scalar(m, inst.dst, state);
}

/// Comes before a wave ends. The cluster's barrier does not wait for a workgroup whose waves have all ended.
#[inline(always)]
pub fn leave_cluster<M: Machine>(m: &mut M) {
    #[cold]
    fn leave<M: Machine>(m: &mut M) {
        let Some(barrier) = Barrier::of_cluster(m) else { return };
        let (address, waves) = (word(m, ENDED_WAVES.into()), m.sgpr(ttmp::BARRIER_COUNTS) & 0xffff);
        let is_last = (m.update_barrier(address, Atomic::ADD, 1.into()) + 1).eq(waves);
        barrier.update(m, is_last.select(barrier.members | LEAVE, 0));
    }
    if m.mode().has(Mode::IN_CLUSTER) {
        leave(m);
    }
}
