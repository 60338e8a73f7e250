//! Watching a launch, one instruction of one wave at a time. An observer that only looks changes neither results nor the
//! order of the waves.

use std::ops::Range;
use std::sync::Arc;

use isa::{Inst, Register};
use turns::WaveStatus;

use crate::Fault;

/// Each workgroup is watched by itself, on whichever thread runs it.
pub trait LaunchObserver: Sync {
    fn workgroup(&self, start: WorkgroupStart) -> Box<dyn WorkgroupObserver>;

    /// Comes after [`Verdict::Hold`], once every thread of the launch has stopped. They go on when it returns.
    fn halted(&self, launch: &mut dyn HaltedLaunch);

    /// While this is false the launch runs as if nobody watched, in either engine, but it can still halt. It may
    /// turn true during a halt. Workgroups that compiled code has begun stay unwatched.
    fn is_awake(&self) -> bool {
        true
    }

    /// Whether a workgroup that has begun in the interpreter must stay there, where its waves can be shown.
    fn forbids_osr(&self) -> bool {
        false
    }

    /// This is asked whenever a workgroup gives way or ends.
    fn wants_halt(&self) -> bool {
        false
    }

    /// Whether a fault halts the launch before it ends it.
    fn halts_at_faults(&self) -> bool {
        false
    }

    /// While this holds, no further threads are called in, and workgroups are begun one at a time.
    fn wants_one_thread(&self) -> bool {
        false
    }

    /// If this gives addresses, skimming shows only the instructions there, and those that may write global memory or
    /// LDS. The question whether to skim then follows only those, and the start of a turn. They are in order, and change only during a halt.
    fn stops(&self) -> Option<Arc<[u64]>> {
        None
    }
}

/// A launch all of whose threads stand still.
pub trait HaltedLaunch {
    /// All that the interpreter has begun and not ended, sorted by workgroup in launch order and then by index.
    fn waves(&self) -> Vec<LiveWave<'_>>;

    /// The workgroups that have begun and not ended, in either engine.
    fn workgroups(&self) -> Vec<[u32; 3]>;

    /// Whether a wave of one of those has yet to begin.
    fn is_to_come(&self, workgroup: [u32; 3], wave: usize) -> bool;

    /// The fault that will end the launch when the halt is over.
    fn fault(&self) -> Option<&Fault>;

    /// The state of one of [`Self::waves`], to be changed.
    fn storage(&mut self, workgroup: [u32; 3], wave: usize) -> Option<WaveStorage<'_>>;
}

/// These are laid out as in [`WaveState`].
pub struct WaveStorage<'a> {
    pub sgprs: &'a mut [u32; 256],
    pub vgprs: &'a mut [u32],
    pub lds: &'a mut [u8],
    pub scratch: &'a mut [u32],
}

#[derive(Clone)]
pub struct WorkgroupStart {
    pub id: [u32; 3],
    /// Smaller than the launch's block at an uneven edge.
    pub block: [u32; 3],
    /// What the back end gives the launch to read: its arguments and its dispatch packet.
    pub provided: [Range<u64>; 2],
}

/// It is dropped when the workgroup has ended.
pub trait WorkgroupObserver: Send {
    /// Whether the wave may run unseen through the instructions from `pc` on that only compute, as far as the first
    /// that may branch. This is asked at the start of each block of code and, while the answers are yes, between an
    /// instruction that is shown and one that is not.
    fn can_skim(&mut self, _wave: usize, _pc: u64) -> bool {
        false
    }

    /// Comes before every instruction that is not skimmed, waits and hints included.
    fn before(&mut self, inst: &Inst, wave: &WaveState<'_>) -> Verdict;

    /// Comes before the instruction touches the memory. A scalar load from what the back end provides may be left out.
    fn access(&mut self, access: &ObservedAccess<'_>, wave: &WaveState<'_>);

    fn after(&mut self, inst: &Inst, wave: &WaveState<'_>);

    /// Every wave has ended or is at a barrier, and those at one now go on.
    fn barrier_opens(&mut self);

    fn fault(&mut self, fault: &Fault, wave: &WaveState<'_>);
}

/// What an observer wants done with the instruction that a wave has come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Run,
    /// [`WorkgroupObserver::after`] follows the instruction.
    RunAndShow,
    /// The wave stops before the instruction, and the launch [halts](LaunchObserver::halted). Afterwards the wave
    /// carries on with the same turn, starting with another call of [`WorkgroupObserver::before`] for this instruction.
    Hold,
    /// The wave's turn ends before the instruction, as if it slept. Its next turn starts with another call for it.
    Defer,
}

/// A wave of a launch that has halted.
pub struct LiveWave<'a> {
    pub workgroup: [u32; 3],
    pub status: WaveStatus,
    /// Whether its observer has stopped it. Waves on several threads may be held at once.
    pub is_held: bool,
    /// If it has caused the [fault](HaltedLaunch::fault): the lane whose access was checked last.
    pub failed_lane: Option<usize>,
    /// Its `pc` is that of the next instruction to run.
    pub state: WaveState<'a>,
}

#[derive(Clone, Copy)]
pub struct WaveState<'a> {
    /// Within its workgroup.
    pub index: usize,
    /// The address of the current instruction.
    pub pc: u64,
    pub exec: u64,
    pub scc: bool,
    pub lanes: usize,
    pub sgprs: &'a [u32; 256],
    /// One register after the other, each with an element per lane.
    pub vgprs: &'a [u32],
    /// The return addresses of the calls that it is in, the outermost first.
    pub callers: &'a [u64],
    /// The same calls, as far as the interpreter has made them. Entries that match no caller are stale.
    pub calls: &'a [CallRecord],
    pub lds: &'a [u8],
    /// The first dword of every lane, then the second of every lane, and so on.
    pub scratch: &'a [u32],
}

/// What a debugger needs of a caller's state. Compilers give no rules for unwinding it.
#[derive(Clone, Copy, Debug)]
pub struct CallRecord {
    pub returns_to: u64,
    pub exec: u64,
    /// The registers from [`Self::STACK_POINTER`] on: that and the frame pointer.
    pub stack: [u32; 2],
}

impl CallRecord {
    pub const STACK_POINTER: u8 = 32;
}

impl WaveState<'_> {
    /// The value that a lane sees in a register.
    #[inline]
    pub fn read(&self, register: Register, lane: usize) -> u32 {
        match register {
            Register::Sgpr(index) => self.sgprs[usize::from(index)],
            Register::Vgpr(index) => self.vgprs[usize::from(index) * self.lanes + lane],
            Register::Scc => self.scc.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Global,
    Lds,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Load,
    Store,
    Atomic,
}

/// The lanes of one instruction that reach one segment. A scalar instruction counts as the first lane.
pub struct ObservedAccess<'a> {
    pub operation: Operation,
    pub segment: Segment,
    /// Without those that a buffer's range check drops.
    pub lanes: u64,
    pub addresses: &'a [u64; 64],
    /// For each lane.
    pub bytes: u32,
    /// Which of the instruction's runs of `bytes` in registers this is: `ds_read2_b32` has two. `None` if the data
    /// is converted on its way, as a texel is.
    pub piece: Option<u8>,
    /// The dwords of a store, or of an atomic's operands, each with an element per lane.
    pub data: [&'a [u32; 64]; 4],
}

/// The positions of a mask's set bits.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < 64).then_some(lane)
    })
}
