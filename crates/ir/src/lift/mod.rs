//! From machine code to the IR. Calls are inlined, and a block is lifted once for each MODE that reaches it.

mod entry;
mod guess;
mod leaders;
mod machine;
mod matrix;
mod probes;
mod registers;
mod texture;
mod whole;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use codeobj::KernelDescriptor;
use fault::FaultKind;
use isa::{Encoding, Inst, Operand, Place};
use rustc_hash::FxHashMap;
use semantics::{Concrete, Machine, Meaning, Meanings, Mode, PRIVATE_APERTURE};
use target::{Architecture, PRIVATE_LANE_BITS, WaveSize};

use self::leaders::Leaders;
pub use self::matrix::RecordedProduct;
use self::registers::RegisterValues;
pub use self::whole::{Standalone, lift_whole};
use crate::record::recording;
use crate::{Block, Cfg, Effect, Graph, LaunchShape, LiftedKernel, Ordering, Terminator, Value, WaveRegister, Width};

/// Beyond these, the rest is left to the interpreter.
const MOST_INSTRUCTIONS: u32 = 1 << 20;
const DEEPEST_CALL: usize = 24;
/// Once a jump could not be followed, the dispatcher is all but sure to be needed. Inlining stops after so many instructions.
const MOST_IN_VAIN: u32 = 1 << 15;

static MEANINGS: LazyLock<Meanings<Lifter>> = LazyLock::new(Meanings::default);

/// Where waves come in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StartingPoint {
    pub pc: u64,
    /// `None` for new waves. Otherwise they come from the interpreter, in this mode.
    pub resumed_in: Option<Mode>,
}

/// A kernel's machine code. Addresses count from the base of its image.
pub struct KernelSource<'a> {
    pub architecture: Architecture,
    pub descriptor: KernelDescriptor,
    pub origin: StartingPoint,
    /// The code from an address to its end.
    pub code: &'a dyn Fn(u64) -> Option<&'a [u8]>,
}

impl KernelSource<'_> {
    fn decode(&self, address: u64, mode: Mode) -> Option<Inst> {
        let banks = mode.banks(self.architecture);
        isa::decode_in_banks(self.architecture, self.descriptor.wave_size(), banks, (self.code)(address)?).ok()
    }
}

/// What a block is lifted for.
#[derive(Clone, PartialEq, Eq, Hash, Default)]
struct Context {
    pc: u64,
    mode: Mode,
    return_addresses: Vec<u64>,
    /// What its first instruction is told by `speculate_constant` or `unlikely_guard`.
    answer: Option<u32>,
}

/// What becomes of a wave where a guess was wrong.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fallback {
    Interpreter,
    /// Unless every guess about a jump is proved, the kernel is lifted again with `Dispatcher`.
    Nothing,
    /// No call is inlined, and every jump goes to one block that compares its target with all that it can be.
    Dispatcher,
}

/// How the current instruction leaves its block.
enum Flow {
    Branch {
        condition: Value,
        target: u64,
    },
    Jump {
        target: Value,
        is_call: bool,
    },
    /// Another way leads to the next instruction too.
    Rejoin,
    End,
    Fail(FaultKind),
}

/// The [`semantics::Machine`] that records.
pub struct Lifter {
    fallback: Fallback,
    architecture: Architecture,
    wave_size: WaveSize,
    cuts: Vec<u64>,
    probes: Vec<u64>,
    effects: Vec<Effect>,
    registers: RegisterValues,
    blocks: FxHashMap<Context, Block>,
    /// By the addresses of the calls that lead there and its own, so that code is lifted in the order it lies in.
    pending: BTreeMap<(Vec<u64>, Block), Context>,
    /// Where the interpreter or the dispatcher takes over.
    exit: Block,
    /// The targets that the dispatcher has yet to learn.
    jump_targets: Vec<Context>,
    /// Whether nothing is known of where one of its calls leads.
    calls_blindly: bool,
    /// EXEC at the start of each block.
    execs: Vec<(Block, Value)>,
    block: Block,
    /// Its `pc` is the current instruction's.
    context: Context,
    next_pc: u64,
    /// The current instruction's.
    flags: isa::Access,
    /// The accesses to scratch, in the order in which they were lifted.
    stack: Vec<Value>,
    /// The number of each chain of return addresses.
    call_paths: FxHashMap<Vec<u64>, u32>,
    answer: Option<u32>,
    flow: Option<Flow>,
}

/// A wave's turn ends before each instruction whose address is among `cuts`, which are in order.
pub fn lift(source: &KernelSource<'_>, shape: LaunchShape, cuts: &[u64]) -> LiftedKernel {
    lift_at_most(u32::MAX, source, shape, cuts, &[]).expect("no kernel has more")
}

/// Gives just the number of instructions, with calls inlined, if there are over `most`. That takes far less time.
///
/// The code counts the lanes at `probes`, which are addresses in order.
pub fn lift_at_most(
    most: u32,
    source: &KernelSource<'_>,
    shape: LaunchShape,
    cuts: &[u64],
    probes: &[u64],
) -> Result<LiftedKernel, u32> {
    let (mut lifter, mut graph) = Lifter::new(source, Fallback::Interpreter);
    (lifter.cuts, lifter.probes) = (cuts.into(), probes.into());
    let mut leaders = Leaders::default();
    graph.record(|| {
        match source.origin.resumed_in {
            None => entry::enter(&mut lifter, &source.descriptor, &shape),
            Some(mode) => entry::enter_by_osr(&mut lifter, &source.descriptor, mode),
        }
        lifter.go_to(source.origin.pc);
        lifter.lift_pending(source, &mut leaders, None);
    });
    if graph.place.position > most {
        return Err(graph.place.position);
    }
    lifter.registers.fill_phis(&mut graph);
    let mut cfg = graph.normalise();
    // Most guesses have been proved by now, so that nothing leads to the exit and it keeps no register alive.
    if cfg.is_reachable(lifter.exit) {
        let registers = lifter.registers.written();
        let values: Vec<Value> =
            registers.iter().map(|&register| lifter.registers.read(&mut graph, lifter.exit, register)).collect();
        graph.effect(lifter.exit, lifter.effects.len(), Ordering::Fixed, &values, false);
        lifter.effects.push(Effect::Deoptimise(registers));
        lifter.registers.fill_phis(&mut graph);
        cfg = graph.normalise();
    }
    Ok(lifter.finish(source, shape, graph, cfg, leaders))
}

impl Lifter {
    fn new(source: &KernelSource<'_>, fallback: Fallback) -> (Self, Graph) {
        let wave_size = source.descriptor.wave_size();
        let mut graph = Graph::new(wave_size.lanes());
        graph.keeps_idioms = fallback != Fallback::Interpreter;
        let lifter = Self {
            fallback,
            architecture: source.architecture,
            wave_size,
            cuts: Vec::new(),
            probes: Vec::new(),
            effects: Vec::new(),
            registers: RegisterValues::default(),
            blocks: FxHashMap::default(),
            pending: BTreeMap::new(),
            exit: graph.new_block(),
            jump_targets: Vec::new(),
            calls_blindly: false,
            execs: Vec::new(),
            block: Block::ENTRY,
            context: Context::default(),
            next_pc: 0,
            flags: isa::Access::default(),
            stack: Vec::new(),
            call_paths: FxHashMap::default(),
            answer: None,
            flow: None,
        };
        (lifter, graph)
    }

    fn finish(
        self,
        source: &KernelSource<'_>,
        shape: LaunchShape,
        graph: Graph,
        cfg: Cfg,
        leaders: Leaders,
    ) -> LiftedKernel {
        let mut call_paths = vec![Vec::new(); self.call_paths.len()];
        self.call_paths.into_iter().for_each(|(path, number)| call_paths[number as usize] = path);
        let mut kernel = LiftedKernel {
            starts_waves: source.origin.resumed_in.is_none(),
            code: leaders.into_ranges(),
            call_paths,
            execs: self.execs,
            ..LiftedKernel::new(graph, cfg, self.effects, shape)
        };
        kernel.optimise();
        kernel
    }

    fn lift_pending(&mut self, source: &KernelSource<'_>, leaders: &mut Leaders, back_end: Option<&dyn Standalone>) {
        while let Some(((_, block), context)) = self.pending.pop_first() {
            leaders.scan(source, context.pc);
            (self.block, self.context) = (block, context);
            self.lift_block(source, leaders, back_end);
        }
    }

    fn lift_block(&mut self, source: &KernelSource<'_>, leaders: &Leaders, back_end: Option<&dyn Standalone>) {
        let position = recording(|graph| {
            graph.place.position += 1;
            graph[self.block].position = graph.place.position;
            graph.place.position
        });
        self.answer = self.context.answer.take();
        if self.fallback == Fallback::Nothing && self.calls_blindly && position > MOST_IN_VAIN {
            return self.leave_at(self.context.pc);
        }
        if position > MOST_INSTRUCTIONS {
            return match self.fallback {
                Fallback::Interpreter => self.leave_at(self.context.pc),
                _ => self.fail_whole(FaultKind::Compiler(format!("it has over {MOST_INSTRUCTIONS} instructions"))),
            };
        }
        let exec = self.active_lanes();
        self.execs.push((self.block, exec));
        loop {
            recording(|graph| graph.place.position += 1);
            // What was lifted once for each answer, or for each register index, comes together again at once.
            let is_one_of_many = self.answer.is_some() || self.context.mode.indexing != 0;
            match source.decode(self.context.pc, self.context.mode) {
                Some(inst) => self.lift_instruction(&inst, back_end),
                None => self.fail(FaultKind::Instruction("an unknown encoding".into())),
            }
            match self.flow.take() {
                None if is_one_of_many || leaders.contains(self.next_pc) => return self.go_to(self.next_pc),
                None => self.context.pc = self.next_pc,
                Some(flow) => return self.follow(flow),
            }
        }
    }

    fn lift_instruction(&mut self, inst: &Inst, back_end: Option<&dyn Standalone>) {
        self.next_pc = self.context.pc + u64::from(inst.size);
        self.flags = inst.access();
        if self.cuts.binary_search(&self.context.pc).is_ok() {
            self.cut(inst);
        }
        self.count(inst);
        if back_end.is_some() {
            self.mark(inst);
        }
        match MEANINGS.of(inst) {
            _ if back_end.is_some_and(|back_end| back_end.record(self, inst)) => {}
            Some(Meaning::Concrete(Concrete::Matrix(product))) if self.multiply_matrices(&product, inst).is_some() => {}
            Some(meaning) => meaning.execute(self, inst),
            None => self.fail(FaultKind::Instruction(inst.op.name().into())),
        }
    }

    /// As in the interpreter, a flat access that goes only to the stack ends no turn.
    fn cut(&mut self, inst: &Inst) {
        let (Encoding::Flat, Operand { place: Place::Vgpr(low), dwords: 2 }) = (inst.encoding, inst.src[0]) else {
            self.effect(Effect::Cut, Ordering::Fixed, &[], false);
            return;
        };
        let (mut high, active) = (self.vgpr(low + 1), self.active_lanes());
        if self.architecture == Architecture::Gfx1250 {
            [high] = self.map([high], |[high]| [(semantics::U32::new(high) & !PRIVATE_LANE_BITS).0]);
        }
        let [cut, after] = recording(|graph| {
            let is_private = graph.equal_constant(high, PRIVATE_APERTURE.into());
            let is_shared = graph.not(is_private);
            let sharers = graph.and(is_shared, active);
            let (any, targets) = (graph.any(sharers), [graph.new_block(), graph.new_block()]);
            graph.terminate(self.block, Terminator::Branch(any, targets));
            graph.terminate(targets[0], Terminator::Jump(targets[1]));
            targets
        });
        self.block = cut;
        self.effect(Effect::Cut, Ordering::Fixed, &[], false);
        self.block = after;
    }

    fn follow(&mut self, flow: Flow) {
        match flow {
            Flow::Rejoin => self.go_to(self.next_pc),
            Flow::End => _ = self.effect(Effect::End, Ordering::Fixed, &[], false),
            // The interpreter comes to the same verdict, and words it.
            Flow::Fail(_) if self.fallback == Fallback::Interpreter => self.interpret(Vec::new(), Vec::new()),
            Flow::Fail(fault) => self.fail_whole(fault),
            Flow::Branch { condition, target } => match recording(|graph| graph.constant_of(condition)) {
                Some(taken) => self.go_to(if taken != 0 { target } else { self.next_pc }),
                None => {
                    let targets = [target, self.next_pc].map(|pc| self.block_at(pc));
                    recording(|graph| graph.terminate(self.block, Terminator::Branch(condition, targets)));
                }
            },
            Flow::Jump { target, is_call } => self.jump_to(target, is_call),
        }
    }

    fn jump_to(&mut self, target: Value, is_call: bool) {
        let stack = &self.context.return_addresses;
        let expected_return = stack.last().copied().filter(|_| !is_call);
        let can_inline = !is_call || (stack.len() < DEEPEST_CALL && !stack.contains(&self.next_pc));
        let guess =
            recording(|graph| guess::code_address(graph, &self.registers, target, self.context.pc)).or(expected_return);
        let base = self.image_base();
        let pc = recording(|graph| graph.sub(target, base));
        if self.fallback == Fallback::Dispatcher {
            self.calls_blindly |= is_call && guess.is_none();
            let targets = guess.into_iter().chain(is_call.then_some(self.next_pc));
            self.jump_targets.extend(targets.map(|pc| Context { pc, ..self.context.clone() }));
            return self.deoptimise(pc);
        }
        let spilled = || recording(|graph| guess::spilled_address(graph, &self.registers, &self.stack, target));
        let Some(guess) = guess.or_else(spilled).filter(|_| can_inline) else {
            self.calls_blindly = true;
            return self.deoptimise(pc);
        };
        let right = recording(|graph| {
            let expected = graph.add_constant(base, guess);
            graph.equal(target, expected)
        });
        self.unless(right, |this| this.deoptimise(pc));
        if is_call {
            self.context.return_addresses.push(self.next_pc);
        } else if expected_return == Some(guess) {
            self.context.return_addresses.pop();
        }
        self.go_to(guess);
    }

    /// Ends a new block with `otherwise`, and goes on in another where `condition` holds.
    fn unless(&mut self, condition: Value, otherwise: impl FnOnce(&mut Self)) {
        if recording(|graph| graph.constant_of(condition)) == Some(1) {
            return;
        }
        let [onward, aside] = recording(|graph| {
            let targets = [graph.new_block(), graph.new_block()];
            graph.terminate(self.block, Terminator::Branch(condition, targets));
            targets
        });
        recording(|graph| graph[aside].fallback = true);
        self.block = aside;
        otherwise(self);
        self.block = onward;
    }

    fn block_at(&mut self, pc: u64) -> Block {
        *self.blocks.entry(Context { pc, ..self.context.clone() }).or_insert_with_key(|context| {
            let block = recording(Graph::new_block);
            let path = context.return_addresses.iter().map(|address| address - 1).chain([pc]).collect();
            self.pending.insert((path, block), context.clone());
            block
        })
    }

    fn go_to(&mut self, pc: u64) {
        let target = self.block_at(pc);
        recording(|graph| graph.terminate(self.block, Terminator::Jump(target)));
    }

    fn leave_at(&mut self, pc: u64) {
        self.deoptimise(recording(|graph| graph.constant(Width::W64, pc)));
    }

    fn deoptimise(&mut self, pc: Value) {
        self.note_control_state(pc);
        recording(|graph| graph.terminate(self.block, Terminator::Jump(self.exit)));
    }

    /// Writes the registers that are otherwise implied by the place in the graph.
    fn note_control_state(&mut self, pc: Value) {
        let Mode { bits, indexing } = self.context.mode;
        self.write(WaveRegister::Pc, pc);
        let path = self.call_path();
        for (register, bits) in
            [(WaveRegister::Mode, bits), (WaveRegister::Indexing, indexing), (WaveRegister::CallPath, path)]
        {
            self.write(register, recording(|graph| graph.constant(Width::W32, bits.into())));
        }
    }

    fn call_path(&mut self) -> u32 {
        let next = self.call_paths.len() as u32;
        *self.call_paths.entry(self.context.return_addresses.clone()).or_insert(next)
    }

    /// Has the interpreter run the current instruction.
    fn interpret(&mut self, mut reads: Vec<WaveRegister>, writes: Vec<WaveRegister>) {
        self.note_control_state(recording(|graph| graph.constant(Width::W64, self.context.pc)));
        reads.extend([WaveRegister::Pc, WaveRegister::Mode, WaveRegister::Indexing, WaveRegister::CallPath]);
        reads.sort();
        reads.dedup();
        let values: Vec<Value> = reads.iter().map(|&register| self.read(register)).collect();
        self.answer_in(Effect::Interpret { reads, writes: writes.clone() }, &values, writes);
    }

    /// Adds an effect whose fields are the new values of `writes`.
    fn answer_in(&mut self, effect: Effect, args: &[Value], writes: Vec<WaveRegister>) {
        let effect = self.effect(effect, Ordering::Fixed, args, false);
        for (register, offset) in writes.into_iter().zip((0..).step_by(4)) {
            let value = recording(|graph| {
                let field = graph.field(effect, offset, Width::W32);
                graph[field].varying = matches!(register, WaveRegister::Vgpr(_));
                field
            });
            self.write(register, value);
        }
    }

    fn effect(&mut self, effect: Effect, ordering: Ordering, args: &[Value], varying: bool) -> Value {
        self.effects.push(effect);
        recording(|graph| graph.effect(self.block, self.effects.len() - 1, ordering, args, varying))
    }

    fn read(&mut self, register: WaveRegister) -> Value {
        recording(|graph| self.registers.read(graph, self.block, register))
    }

    fn write(&mut self, register: WaveRegister, value: Value) {
        self.registers.write(self.block, register, value);
    }
}
