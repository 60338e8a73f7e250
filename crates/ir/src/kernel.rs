//! A kernel as a graph whose varying values span one wave.

use std::ops::Range;

use fault::Fault;
use rustc_hash::FxHashSet;
use semantics::{Atomic, DenseProduct, Pause, Space};
use smallvec::SmallVec;

use crate::{Block, Cfg, Graph, Operator, PassSet, UnrolledWaves, Value};

/// A card's launch builds its shape to compare it, and the usual three dwords should not cost an allocation.
pub type KnownArguments = SmallVec<[(u32, u32); 4]>;

/// What all launches that share a translation have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchShape {
    pub block: [u32; 3],
    /// The workgroups of a cluster.
    pub cluster: [u32; 3],
    /// How far the arguments can be read.
    pub argument_bytes: u32,
    /// Dwords of the arguments that are taken as constants, by byte offset.
    pub known_arguments: KnownArguments,
    pub scratch_bytes: u32,
    /// A launch may have more.
    pub least_lds_bytes: u32,
    /// Whether the grid is at most [`Self::SMALL_GRID`] work-items long on each axis.
    pub has_small_grid: bool,
}

impl LaunchShape {
    /// Indices in such a grid are known not to be negative, and not to wrap when a little is added.
    pub const SMALL_GRID: u32 = 1 << 30;

    /// The highest id that a workgroup may have on an axis.
    pub fn last_workgroup(&self, axis: usize) -> u32 {
        if self.has_small_grid { (Self::SMALL_GRID - 1) / self.block[axis] } else { u32::MAX }
    }

    /// Reads [`Self::known_arguments`] from a launch's arguments.
    pub fn dwords_at(offsets: impl Iterator<Item = u32>, arguments: &[u8]) -> KnownArguments {
        offsets.filter_map(|offset| Some((offset, dword(arguments, offset)?))).collect()
    }

    pub fn has_known_arguments_of(&self, arguments: &[u8]) -> bool {
        self.known_arguments.iter().all(|&(offset, value)| dword(arguments, offset) == Some(value))
    }
}

fn dword(arguments: &[u8], offset: u32) -> Option<u32> {
    Some(u32::from_le_bytes(*arguments.get(offset as usize..)?.first_chunk()?))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum KernelInput {
    Arguments,
    DispatchPacket,
    Queue,
    ImageBase,
    WorkgroupX,
    WorkgroupY,
    WorkgroupZ,
    WaveIndex,
}

impl KernelInput {
    /// By the number in [`Operator::Input`].
    pub const ALL: [Self; 8] = [
        Self::Arguments,
        Self::DispatchPacket,
        Self::Queue,
        Self::ImageBase,
        Self::WorkgroupX,
        Self::WorkgroupY,
        Self::WorkgroupZ,
        Self::WaveIndex,
    ];
}

/// The scalar register, beyond those that exist, in which a wave brings SCC from the interpreter.
pub const SCC_AT_OSR_ENTRY: u8 = 128;

/// A part of the architectural state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum WaveRegister {
    Sgpr(u8),
    Vgpr(u16),
    Scc,
    /// Counted from the base of the image.
    Pc,
    Mode,
    Indexing,
    /// An index into [`LiftedKernel::call_paths`].
    CallPath,
}

/// What an instruction says of its access. The rest is in its [`AccessOperands`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub space: Space,
    pub bytes: u8,
    /// It may be waiting for another wave's store.
    pub coherent: bool,
    /// As a load, it may be an atomic or volatile one.
    pub may_synchronise: bool,
    /// The instruction's, counted from the base of the image.
    pub address: u32,
    /// An index into [`LiftedKernel::call_paths`].
    pub call_path: u32,
}

/// The operands of a load, a store or an atomic by lanes, in their order.
#[derive(Clone, Copy)]
pub struct AccessOperands<'a> {
    pub mask: Value,
    /// The address has 32 bits in LDS and scratch.
    pub address: Value,
    /// How many bytes from the address on are within a buffer's range.
    pub in_range: Value,
    /// The dwords to store, or two for each operand of an atomic.
    pub data: &'a [Value],
}

impl Graph {
    pub fn access_operands(&self, effect: Value) -> AccessOperands<'_> {
        let &[mask, address, in_range, ref data @ ..] = &self[effect].args[..] else {
            panic!("{effect} is no access by lanes")
        };
        AccessOperands { mask, address, in_range, data }
    }

    pub fn set_access_operands(&mut self, effect: Value, operands: AccessOperands<'_>) {
        let AccessOperands { mask, address, in_range, data } = operands;
        self[effect].args = [mask, address, in_range].iter().chain(data).copied().collect();
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Its operand is the address.
    LoadScalars(MemoryAccess),
    Load(MemoryAccess),
    Store(MemoryAccess),
    Atomic(MemoryAccess, Atomic),
    Fence,
    /// A grid barrier's count is the operand.
    Pause(Pause<()>),
    /// The wave's turn ends, so that the others of its workgroup can catch up.
    Cut,
    /// The operand, of 64 bits, is added to this slot of the launch's table of counts.
    Count(u32),
    /// The interpreter runs one instruction on the operands, which are the values of `reads`. Field `4 * n` is
    /// `writes[n]`.
    Interpret {
        reads: Vec<WaveRegister>,
        writes: Vec<WaveRegister>,
    },
    /// The operands are the registers of A, B and C, and field `4 * n` is the `n`th of D. `rows` says which row of those
    /// each run of lanes has.
    Multiply {
        product: DenseProduct,
        rows: Vec<u8>,
    },
    /// On-stack replacement: the wave comes from the interpreter. Field `4 * n` is the `n`th of these registers.
    OsrEntry(Vec<WaveRegister>),
    /// The interpreter takes the wave over. The operands are the values of these registers.
    Deoptimise(Vec<WaveRegister>),
    /// The wave has finished.
    End,
    /// The launch fails. Only a kernel that was lifted whole has this effect and those after it.
    Fail(Fault),
    /// Whether a lane of the first operand, which is EXEC, is set. It ends a block that branches. A thread that goes its
    /// own way tests the last operand. At a branch on VCC that is `true`: a uniform loop never ends with EXEC empty.
    AnyActive,
    /// The wave waits for its stores, which is all that a release fence is on most AMD GPUs.
    AwaitStores,
    /// gfx9 counts loads and stores together, so this may be just a wait for a load.
    AwaitMemory,
    /// The wave tells the host that it has left requests.
    InterruptHost,
    /// An operation of the back end's own, by the number that it gave.
    Own(u8),
}

/// Its blocks return after `End`, after `Deoptimise`, and after an instruction that is sure to fail.
#[derive(Clone)]
pub struct LiftedKernel {
    pub graph: Graph,
    pub cfg: Cfg,
    /// As [`Cfg::live_values`] gives them.
    pub live: Vec<Value>,
    pub shape: LaunchShape,
    /// Whether its waves are new, rather than taken over from the interpreter.
    pub starts_waves: bool,
    /// In a kernel that was lifted whole: the headers of loops that may be waiting for another wave.
    pub polling_loops: FxHashSet<Block>,
    /// The machine code that it was made from, counted from the base of the image.
    pub code: Vec<Range<u64>>,
    /// The return addresses of each chain of inlined calls, likewise counted and the outermost first.
    pub call_paths: Vec<Vec<u64>>,
    /// The optimisations that it gets, here and in a back end.
    pub passes: PassSet,
    /// If this is there, the graph runs the turns of all waves of a workgroup.
    pub unrolled: Option<UnrolledWaves>,
    pub(crate) effects: Vec<Effect>,
    /// EXEC at the start of each block.
    pub(crate) execs: Vec<(Block, Value)>,
}

impl LiftedKernel {
    pub(crate) fn new(graph: Graph, cfg: Cfg, effects: Vec<Effect>, shape: LaunchShape) -> Self {
        Self {
            graph,
            cfg,
            live: Vec::new(),
            shape,
            starts_waves: true,
            polling_loops: FxHashSet::default(),
            code: Vec::new(),
            call_paths: Vec::new(),
            passes: PassSet::chosen(),
            unrolled: None,
            effects,
            execs: Vec::new(),
        }
    }

    pub fn effect(&self, value: Value) -> Option<&Effect> {
        match self.graph[value].op {
            Operator::Effect { id, .. } => Some(&self.effects[id as usize]),
            _ => None,
        }
    }

    pub fn set_effect(&mut self, value: Value, effect: Effect) {
        if let Operator::Effect { id, .. } = self.graph[value].op {
            self.effects[id as usize] = effect;
        }
    }

    /// Adds an effect right after another, in its place and with its ordering.
    pub fn add_effect_after(&mut self, earlier: Value, effect: Effect, args: &[Value]) -> Value {
        let Operator::Effect { block, ordering, .. } = self.graph[earlier].op else { panic!("{earlier} is no effect") };
        self.graph.place = self.graph[earlier].place;
        let value = self.graph.effect(block, self.effects.len(), ordering, args, self.graph[earlier].varying);
        self.effects.push(effect);
        let effects = &mut self.graph[block].effects;
        let at = effects.iter().position(|&other| other == earlier).expect("an effect is in its block");
        effects[at + 1..].rotate_right(1);
        value
    }

    /// If the value is any kind of access to memory, returns that and its address.
    pub fn access(&self, value: Value) -> Option<(MemoryAccess, Value)> {
        match *self.effect(value)? {
            Effect::LoadScalars(access) => Some((access, self.graph[value].args[0])),
            Effect::Load(access) | Effect::Store(access) | Effect::Atomic(access, _) => {
                Some((access, self.graph.access_operands(value).address))
            }
            _ => None,
        }
    }

    pub fn waves(&self) -> u32 {
        self.shape.block.iter().product::<u32>().div_ceil(self.graph.lanes as u32)
    }
}
