//! The text of a kernel. Registers are never reused, and what turns out to be dead is left to NVIDIA's compiler.

mod atomics;
mod control;
mod halves;
mod lanes;
mod meetings;
mod memory;
mod operand;
mod pieces;
mod primitives;
mod services;
mod short_ifs;
mod shuffles;
mod unaligned;
mod unrolling;

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use device::Fault;
use ir::{Effect, FenceScope, Graph, LiftedKernel, Operator, Primitive, Value, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use self::operand::PtxOperand;
use self::pieces::Pieces;
use crate::analysis::{Known, Plan, ThreadLayout, Truths, scattered_stack_bytes};
use crate::{LaunchFacts, Lds, PtxTranslation, PtxVariant, Textures, abi};

/// Writes one instruction.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {
        $writer.line(format_args!($($format)*))
    };
}
use emit;

/// Larger parameters need a later PTX, and so a later driver.
const USUAL_PARAMETER_BYTES: usize = 4096;
/// A multiprocessor's nearest cache of constants holds so many.
const MOST_DOUBLES: usize = 256;
/// About 300 instructions.
const MOST_UNLABELLED_BYTES: usize = 10_000;

#[derive(PartialEq)]
enum Reusable {
    Table(Width, Vec<u64>),
    /// Of a value, from these threads.
    Shuffle(PtxOperand, Vec<u64>),
    /// The generic address of an aperture, plus an offset.
    Window(u32, u32),
    /// The local address of the stack, plus an offset.
    Stack(u32),
}

struct Writer<'a> {
    kernel: &'a LiftedKernel,
    graph: &'a Graph,
    plan: &'a Plan,
    layout: ThreadLayout,
    variant: &'a PtxVariant,
    capability: u32,
    /// In a workgroup.
    waves: u32,
    /// Whether global addresses may point into the kernel's parameter, which only generic accesses reach.
    exposes_parameter: bool,
    /// Whether the body is for [`Pieces`], which are functions.
    is_for_pieces: bool,
    /// How long the body was at its last label.
    labelled_bytes: usize,
    /// How far the arguments are read.
    argument_bytes: usize,
    body: String,
    tables: Vec<Vec<u64>>,
    /// Those in the constant bank.
    doubles: Vec<u64>,
    /// Those in [`unaligned`] that it calls.
    subroutines: BTreeSet<unaligned::Subroutine>,
    /// How many there are of each width.
    registers: [u32; 3],
    labels: u32,
    /// By value and slot.
    values: FxHashMap<(Value, usize), PtxOperand>,
    /// The dwords that an effect gave.
    results: FxHashMap<(Value, usize), Vec<PtxOperand>>,
    /// Where the edges into a block leave the operands of its phis.
    incoming: FxHashMap<(Value, usize), PtxOperand>,
    /// The values of blocks that may be written more than once. Each copy must use the same registers.
    repeated: FxHashSet<Value>,
    known: Known,
    /// Whether the thread would have come to the block, if that is part of a short `if`.
    is_reached: PtxOperand,
    /// Which of the unrolled rounds of a loop is being written.
    round: Option<u64>,
    /// The tables and shuffles that have been computed on every way from the start of the block to here.
    at_hand: Vec<(Reusable, PtxOperand)>,
    /// Those of the first launch, and what has been assumed of all.
    lds_bytes: u32,
    lds: Lds,
    faults: Vec<Fault>,
    calls_host: bool,
    has_far_atomics: bool,
    /// Whether the host or another card may be at the other end of an atomic or a fence.
    has_system_scope: bool,
}

pub fn write(kernel: LiftedKernel, plan: Plan, textures: Textures, launches: &LaunchFacts<'_>) -> PtxTranslation {
    let (graph, variant) = (&kernel.graph, launches.variant);
    let is_parameter = |arg: &Value| matches!(graph[*arg].op, Operator::Input(input) if input <= ir::KernelInput::DispatchPacket as u8);
    let exposes = |&value: &Value| {
        !matches!(graph[value].op, Operator::ReadOnly(_)) && graph[value].args.iter().any(is_parameter)
    };
    let exposes_parameter = plan.schedule.iter().flatten().any(exposes);
    let exposed_bytes = if exposes_parameter { kernel.shape.argument_bytes as usize } else { 0 };
    let waves = variant.block.iter().product::<u32>().div_ceil(graph.lanes as u32);
    let new_writer = |is_for_pieces| Writer {
        kernel: &kernel,
        graph,
        plan: &plan,
        layout: plan.layout,
        variant,
        capability: launches.capability,
        waves,
        exposes_parameter,
        is_for_pieces,
        labelled_bytes: 0,
        argument_bytes: abi::parameter_bytes(exposed_bytes),
        body: String::new(),
        tables: Vec::new(),
        doubles: Vec::new(),
        subroutines: BTreeSet::new(),
        registers: [0; 3],
        labels: 0,
        values: FxHashMap::default(),
        results: FxHashMap::default(),
        incoming: FxHashMap::default(),
        repeated: FxHashSet::default(),
        known: Known::default(),
        is_reached: PtxOperand::TRUE,
        round: None,
        at_hand: Vec::new(),
        lds_bytes: launches.lds_bytes,
        lds: Lds::default(),
        faults: Vec::new(),
        calls_host: false,
        has_far_atomics: false,
        has_system_scope: variant.shares_memory
            || kernel.live.iter().any(|&it| kernel.effect(it) == Some(&Effect::InterruptHost)),
    };
    let mut writer = new_writer(false);
    writer.blocks();
    if pieces::is_long(&writer.body) {
        writer = new_writer(true);
        writer.blocks();
    }
    let pieces = writer.is_for_pieces.then(|| Pieces::of(&writer.body));
    let threads = waves * plan.layout.positions() as u32;
    let text = fmt::from_fn(|f| writer.module(f, pieces.as_ref(), launches, threads)).to_string();
    let stack_bytes = writer.stack_bytes() + pieces.map_or(0, |pieces| pieces.frame_bytes as u64);
    let has_header = writer.has_header();
    let Writer { is_for_pieces: is_in_pieces, faults, calls_host, has_far_atomics, lds, argument_bytes, .. } = writer;
    let (has_scopes, may_wait) =
        (has_far_atomics || plan.fences.reach_beyond_workgroup(), !kernel.polling_loops.is_empty());
    PtxTranslation {
        text,
        is_in_pieces,
        threads,
        argument_bytes,
        has_header,
        stack_bytes,
        scattered_stack_bytes: scattered_stack_bytes(&kernel) * plan.layout.slots() as u32,
        aligned: plan.alignments.arguments,
        textures,
        lds,
        faults,
        calls_host,
        has_scopes,
        must_be_resident: plan.must_be_resident,
        may_wait,
        neighbours: None,
    }
}

impl<'a> Writer<'a> {
    fn module(
        &self,
        f: &mut fmt::Formatter<'_>,
        pieces: Option<&Pieces<'_>>,
        launches: &LaunchFacts<'_>,
        threads: u32,
    ) -> fmt::Result {
        let bytes = self.argument_bytes;
        let version = if bytes + 2 * size_of::<abi::Header>() > USUAL_PARAMETER_BYTES { "8.1" } else { "7.8" };
        writeln!(f, ".version {version}\n.target sm_{}\n.address_size 64\n", launches.capability.min(90) / 10 * 10)?;
        writeln!(f, ".extern .shared .align 16 .b8 lds[];")?;
        let listed = |entries: &[u64]| entries.iter().map(|entry| format!("{entry:#x}")).collect::<Vec<_>>().join(", ");
        for (number, table) in self.tables.iter().enumerate() {
            writeln!(f, ".global .b64 table{number}[] = {{{}}};", listed(table))?;
        }
        if !self.doubles.is_empty() {
            writeln!(f, ".const .b64 doubles[] = {{{}}};", listed(&self.doubles))?;
        }
        self.subroutines.iter().try_for_each(|subroutine| unaligned::define(f, subroutine))?;
        pieces.iter().try_for_each(|pieces| pieces.define(f, &self.preamble("")))?;
        let (name, alignment) = (abi::ENTRY.to_string_lossy(), abi::HEADER_ALIGNMENT);
        write!(f, ".visible .entry {name}(.param .align 16 .b8 arguments[{bytes}]")?;
        if self.has_header() {
            write!(f, ", .param .align {alignment} .b8 header[{}]", size_of::<abi::Header>())?;
        }
        writeln!(f, ")\n.reqntid {threads}")?;
        if self.plan.must_be_resident && launches.variant.least_resident > 1 {
            writeln!(f, ".minnctapersm {}", launches.variant.least_resident)?;
        }
        let [predicates, words, doubles] = self.registers.map(|count| if pieces.is_some() { 1 } else { count + 1 });
        writeln!(f, "{{\n\t.reg .pred %p<{predicates}>;\n\t.reg .b32 %r<{words}>;\n\t.reg .b64 %d<{doubles}>;")?;
        let stack_bytes = self.stack_bytes();
        if stack_bytes > 0 {
            writeln!(f, "\t.local .align 16 .b8 scratch[{stack_bytes}];")?;
        }
        writeln!(f, "{}", self.preamble(".param"))?;
        if self.lds.is_padded {
            writeln!(
                f,
                "\tmov.u32 %r0, lds;\n\tadd.u32 %r0, %r0, %lds_bytes;\n\tst.shared.v4.u32 [%r0], {{0, 0, 0, 0}};"
            )?;
        }
        let Some(pieces) = pieces else { return writeln!(f, "{}}}", self.body) };
        writeln!(f, "\t.reg .b32 %scratch;\n\tmov.u32 %scratch, {};", if stack_bytes > 0 { "scratch" } else { "0" })?;
        for name in ["arguments", "header"] {
            writeln!(f, "\t.reg .b64 %{name};\n\tmov.u64 %{name}, {name};\n\tcvta.param.u64 %{name}, %{name};")?;
        }
        pieces.call(f)?;
        writeln!(f, "}}")
    }

    /// Declares and sets the registers that have names. `space` is where the header is found.
    fn preamble(&self, space: &str) -> String {
        let mut text = format!(
            "\t.reg .pred %true, %false;\n\t.reg .b32 %thread, %position;\n\tmov.pred %true, 1;\n\tmov.pred %false, 0;\n\
             \tmov.u32 %thread, %tid.x;\n\tand.b32 %position, %thread, {};",
            self.layout.positions() - 1
        );
        if self.body.contains("%lds_bytes") {
            let offset = std::mem::offset_of!(abi::Header, lds_bytes);
            text += &format!("\n\t.reg .b32 %lds_bytes;\n\tld{space}.b32 %lds_bytes, [header+{offset}];");
        }
        text
    }

    /// The start of an instruction for a barrier. Threads may come to one in a piece by different calls.
    fn barrier(&self) -> &'static str {
        if self.is_for_pieces { "barrier" } else { "bar" }
    }

    fn has_header(&self) -> bool {
        self.is_for_pieces || [" header;", "[header+", "%lds_bytes"].iter().any(|text| self.body.contains(text))
    }

    fn stack_bytes(&self) -> u64 {
        if self.body.contains(" scratch;") { u64::from(self.scratch_bytes()) * self.layout.slots() as u64 } else { 0 }
    }

    /// Of each lane.
    fn scratch_bytes(&self) -> u32 {
        self.kernel.shape.scratch_bytes.max(1).next_multiple_of(16)
    }

    fn truths(&self) -> Truths<'a> {
        Truths { kernel: self.kernel, plan: self.plan }
    }

    fn line(&mut self, instruction: fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.body, "\t{instruction};");
    }

    fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    fn place_label(&mut self, label: impl fmt::Display) {
        let _ = writeln!(self.body, "{label}:");
        self.labelled_bytes = self.body.len();
    }

    fn new_register(&mut self, width: Width) -> PtxOperand {
        self.registers[width as usize] += 1;
        PtxOperand::Register(width, self.registers[width as usize])
    }

    /// An instruction whose result goes to a new register.
    fn compute(&mut self, width: Width, instruction: impl fmt::Display, operands: &[PtxOperand]) -> PtxOperand {
        let result = self.new_register(width);
        emit!(self, "{instruction} {result}, {}", operand::list(operands));
        result
    }

    fn reuse(&mut self, what: Reusable, compute: impl FnOnce(&mut Self) -> PtxOperand) -> PtxOperand {
        /// Older ones would only hold registers.
        const MOST_SEARCHED: usize = 256;
        match self.at_hand.iter().rev().take(MOST_SEARCHED).find(|(known, _)| *known == what) {
            Some(&(_, operand)) => operand,
            None => {
                let operand = compute(self);
                self.at_hand.push_mut((what, operand)).1
            }
        }
    }

    fn assign(&mut self, register: PtxOperand, value: PtxOperand) {
        emit!(self, "mov.{} {register}, {value}", operand::bits(register.width()));
    }

    fn in_register(&mut self, operand: PtxOperand) -> PtxOperand {
        if let PtxOperand::Constant(..) = operand { self.copy(operand) } else { operand }
    }

    /// An instruction can hold only the upper half of a double. Any other takes two moves, or one load from the bank.
    fn long_constant(&mut self, operand: PtxOperand) -> Option<PtxOperand> {
        let PtxOperand::Constant(Width::W64, bits) = operand else { return None };
        let index = self.doubles.iter().position(|&known| known == bits).unwrap_or(self.doubles.len());
        (bits as u32 != 0 && index < MOST_DOUBLES).then_some(())?;
        self.doubles.extend((index == self.doubles.len()).then_some(bits));
        let register = self.new_register(Width::W64);
        emit!(self, "ld.const.b64 {register}, [doubles+{}]", 8 * index);
        Some(register)
    }

    fn copy(&mut self, operand: PtxOperand) -> PtxOperand {
        self.compute(operand.width(), format_args!("mov.{}", operand::bits(operand.width())), &[operand])
    }

    /// A scalar has just one.
    fn slots(&self, value: Value) -> std::ops::Range<usize> {
        0..if self.graph[value].varying { self.layout.slots() } else { 1 }
    }

    fn operand(&mut self, value: Value, slot: usize) -> PtxOperand {
        let node = &self.graph[value];
        let truth = (node.width == Width::Bool).then(|| self.truths().of(value, &self.known)).flatten();
        match (&node.op, truth.map(u64::from).or(self.graph.constant_of(value))) {
            (_, Some(bits)) => PtxOperand::Constant(node.width, bits),
            (Operator::Table(lanes), _) => self.lane_table(node.width, slot, |lane| lanes[lane]),
            _ => self.values[&(value, slot.min(self.slots(value).end - 1))],
        }
    }

    fn value(&mut self, value: Value) {
        // A piece can begin only where a basic block does.
        if self.is_for_pieces && self.body.len() > self.labelled_bytes + MOST_UNLABELLED_BYTES {
            let label = self.new_label();
            self.place_label(label);
        }
        if let Some(effect) = self.kernel.effect(value) {
            return self.effect(value, effect);
        }
        for slot in self.slots(value).filter(|_| !self.plan.guarded.contains(value)) {
            let mut result = self.pure(value, slot);
            if self.repeated.contains(&value) {
                let earlier = self.values.get(&(value, slot)).copied();
                let register = earlier.unwrap_or_else(|| self.new_register(self.graph[value].width));
                self.assign(register, std::mem::replace(&mut result, register));
            }
            self.values.insert((value, slot), result);
        }
    }

    fn pure(&mut self, value: Value, slot: usize) -> PtxOperand {
        let node = &self.graph[value];
        match node.op {
            Operator::Primitive(Primitive::Select, _)
                if (1..3).any(|side| !self.plan.guarded.behind(value, side).is_empty()) =>
            {
                self.guarded_selection(value, slot)
            }
            Operator::Primitive(primitive, width) => self.primitive(value, primitive, width, slot),
            Operator::Idiom(idiom) => self.idiom(idiom, value, slot),
            Operator::Phi(block) => {
                let incoming = self.incoming(value, slot);
                if self.is_hub(block) { incoming } else { self.copy(incoming) }
            }
            Operator::Field(offset) => {
                let dwords = &self.results[&(node.args[0], slot)][offset as usize / 4..];
                if node.width == Width::W64 { self.pack(dwords[0], dwords[1]) } else { dwords[0] }
            }
            Operator::Input(input) => self.input(ir::KernelInput::ALL[usize::from(input)]),
            Operator::ReadOnly(offset) => self.read_only(node.args[0], offset, node.width),
            Operator::Ballot => self.ballot(node.args[0]),
            Operator::LaneBit => self.lane_bit(node.args[0], slot),
            Operator::Any => self.vote(node.args[0]),
            Operator::ReadLane | Operator::Permute => self.permute(node.args[0], node.args[1], slot),
            ref op => unreachable!("{op:?} is not scheduled"),
        }
    }

    fn effect(&mut self, value: Value, effect: &Effect) {
        // The meeting comes first, so that the fence of any one thread covers what all have done.
        if self.plan.meetings.before(value) {
            self.meet();
        }
        match self.plan.fences.before(value) {
            Some(FenceScope::Workgroup) => emit!(self, "fence.acq_rel.cta"),
            Some(FenceScope::Device) if self.has_system_scope => emit!(self, "fence.acq_rel.sys"),
            Some(FenceScope::Device) => emit!(self, "fence.acq_rel.gpu"),
            None => {}
        }
        let mut in_each_slot = |access: &dyn Fn(&mut Self, usize) -> Vec<PtxOperand>| {
            for slot in self.slots(value) {
                let dwords = access(self, slot);
                self.results.insert((value, slot), dwords);
            }
        };
        match *effect {
            Effect::LoadScalars(access) => in_each_slot(&|this, _| this.load_scalars(value, access)),
            Effect::Load(access) => in_each_slot(&|this, slot| this.load(value, access, slot)),
            Effect::Store(access) => in_each_slot(&|this, slot| this.store(value, access, slot)),
            Effect::Atomic(access, atomic) => in_each_slot(&|this, slot| this.atomic(value, access, atomic, slot)),
            Effect::AnyActive => self.any_active(value),
            Effect::InterruptHost => self.interrupt_host(),
            Effect::Own(own) => self.own(value, crate::record::Own::numbered(own)),
            Effect::Pause(pause) => self.pause(value, pause),
            Effect::Fail(ref fault) => self.fail(fault),
            Effect::Fence | Effect::End => {}
            _ => unreachable!("a kernel that is lifted whole needs no interpreter, and its waits have become fences"),
        }
    }
}
