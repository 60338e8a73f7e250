//! Typed facts about an instruction, for the analyses that read machine code without running it.
//!
//! The facts come from the tables and parsers that give an instruction its meaning. No class is a default: an opcode
//! that none of them knows has no facts.

mod class;
mod control;
mod memory;

use isa::{Counter, Encoding, Inst, Op, Operand, Register, Special, WaitLimits, sgpr};
use target::{Generation, WaveSize};

pub use self::class::{Bitwise, InstClass, LaneClass, LaneOperation, ScalarClass, ScalarOperation};
pub use self::control::{Condition, Control, Destination};
pub use self::memory::{AccessScope, MemoryClass, MemoryKind};

/// The facts about one instruction, or about one half of a dual instruction.
#[derive(Clone, Debug)]
pub struct InstFacts {
    pub class: InstClass,
    pub timing: Timing,
    /// The registers that the operands name.
    pub reads: Vec<Register>,
    pub writes: Vec<Register>,
    /// The registers that the opcode implies, such as SCC. These leave out EXEC as the mask of a vector instruction,
    /// M0 as an index or a base, and what a partial write keeps.
    pub implied_reads: Vec<Register>,
    pub implied_writes: Vec<Register>,
}

/// What an instruction has to do with the counters by which a wave waits for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Prompt,
    Waits(WaitLimits),
    Counts {
        counter: Counter,
        capacity: u8,
        /// A flat instruction counts as one for LDS too.
        is_flat: bool,
    },
}

impl InstFacts {
    /// Gives `None` if the instruction is not implemented.
    pub fn of(generation: Generation, wave: WaveSize, inst: &Inst) -> Option<Self> {
        let class = InstClass::of(inst.op, inst.encoding)?;
        let [mut implied_reads, implied_writes] = implied_registers(class, wave, inst);
        implied_reads.extend(inst.special_reads(wave));
        let (reads, writes) = (inst.named_reads().collect(), inst.named_writes().collect());
        Some(Self { class, timing: timing(class, generation, inst), reads, writes, implied_reads, implied_writes })
    }

    /// Whether the instruction concerns only the registers that it names, and keeps the wave within its function.
    pub fn only_computes(&self) -> bool {
        use Control::{Barrier, Call, GridBarrier, Jump, Repeat};
        let reaches_further = matches!(
            self.class,
            InstClass::Control(Barrier | GridBarrier | Call(_) | Jump | Repeat) | InstClass::Indexed
        );
        self.timing == Timing::Prompt && !reaches_further
    }

    pub fn all_reads(&self) -> impl Iterator<Item = Register> {
        self.reads.iter().chain(&self.implied_reads).copied()
    }

    pub fn all_writes(&self) -> impl Iterator<Item = Register> {
        self.writes.iter().chain(&self.implied_writes).copied()
    }
}

/// The registers that are read, and those that are written.
fn implied_registers(class: InstClass, wave: WaveSize, inst: &Inst) -> [Vec<Register>; 2] {
    let when = |holds: bool, operand: Operand| operand.registers().filter(move |_| holds);
    let scc = |holds: bool| holds.then_some(Register::Scc);
    match class {
        InstClass::Scalar(ScalarClass { reads_scc, writes_scc, reads_result, updates_exec, .. }) => {
            let exec = when(updates_exec, Operand { place: isa::Place::Sgpr(sgpr::EXEC), ..inst.dst });
            let reads = when(reads_result, inst.dst).chain(exec.clone()).chain(scc(reads_scc));
            [reads.collect(), exec.chain(scc(writes_scc)).collect()]
        }
        InstClass::Lanewise(lanes) => {
            [Vec::new(), when(lanes.sets_exec, Operand::lane_mask(sgpr::EXEC, wave)).collect()]
        }
        InstClass::Control(Control::Branch(condition)) => {
            let tested = match condition {
                Condition::Always => None,
                Condition::Scc(_) => Some(Special::Scc),
                Condition::AnyVcc(_) => Some(Special::Vccz),
                Condition::AnyExec(_) => Some(Special::Execz),
            };
            [tested.map_or_else(Vec::new, |flag| flag.registers(wave)), Vec::new()]
        }
        InstClass::Hardware if matches!(inst.op, Op::s_barrier_signal_isfirst | Op::s_barrier_leave) => {
            [Vec::new(), vec![Register::Scc]]
        }
        InstClass::Exchange => [inst.dst.registers().collect(), inst.src[0].registers().collect()],
        InstClass::WriteLane => [inst.dst.registers().collect(), Vec::new()],
        InstClass::Hint
        | InstClass::CacheControl
        | InstClass::Hardware
        | InstClass::Control(_)
        | InstClass::Memory(_)
        | InstClass::ReadLane
        | InstClass::ReadFirstLane
        | InstClass::BackwardPermute
        | InstClass::Shuffle
        | InstClass::Indexed
        | InstClass::Matrix => Default::default(),
    }
}

fn timing(class: InstClass, generation: Generation, inst: &Inst) -> Timing {
    use Encoding::*;
    let counter = match inst.encoding {
        Sop1 | Sopp if crate::scalar::is_barrier_operation(inst.op) => Counter::Scalar,
        Flat | Global if class == InstClass::Hint => return Timing::Prompt,
        Ds if inst.op == Op::ds_atomic_async_barrier_arrive_b64 => Counter::Async,
        Sopp | Sopk => return WaitLimits::of(generation, inst).map_or(Timing::Prompt, Timing::Waits),
        Sop1 if matches!(inst.op, Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64) => Counter::Scalar,
        Sop1 | Sop2 | Sopc | Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd | Graphics => return Timing::Prompt,
        Smem => Counter::Scalar,
        Ds => Counter::Lds,
        Flat | Global | Scratch | Buffer | TypedBuffer | Image => vector_memory_counter(class, generation, inst),
    };
    Timing::Counts { counter, capacity: counter.capacity(generation), is_flat: inst.encoding == Flat }
}

fn vector_memory_counter(class: InstClass, generation: Generation, inst: &Inst) -> Counter {
    let (is_store, samples) = match class {
        InstClass::Memory(memory) => (memory.kind != MemoryKind::Load && inst.dst.dwords == 0, memory.samples),
        _ => (matches!(inst.op, Op::global_wb | Op::global_wbinv), false),
    };
    match generation {
        Generation::Gfx12 if inst.access().lds => {
            if inst.encoding == Encoding::Image {
                Counter::Tensor
            } else {
                Counter::Async
            }
        }
        Generation::Gfx12 if samples => Counter::Sample,
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 if is_store => Counter::Store,
        _ => Counter::Load,
    }
}
