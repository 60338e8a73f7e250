//! From a block's steps to its operations.

use std::ops::Range;

use isa::{Encoding, Extra, Inst, Operand, Place, sgpr};
use semantics::facts::{Condition, Control, InstClass, InstFacts, MemoryKind};
use semantics::plain::{Origin, PlainArithmetic, PlainLaneMove, PlainLanes, PlainPermute, PlainRow, PlainScalar};
use semantics::{Meaning, plain};

use super::arithmetic::{self, Sources, halves};
use super::cross_lane::{self, ShuffleTable};
use super::dispatch::{CallSite, Early, Operation};
use super::skim::{self, ShownStep};
use super::{Plainness, control, scalar, transfer};
use crate::program::{Block, Step};
use crate::rows::{Row, SPLAT_ROWS};
use crate::storage::spare_sgpr;
use crate::{DecodedCode, Interpreter};

/// A block's operations for one plainness: a header, those of the steps, the ways out and the padding.
pub(crate) struct Thread {
    pub(super) operations: Box<[Operation]>,
    _kept: Kept,
}

/// What operations point to.
#[derive(Default)]
#[allow(clippy::vec_box)] // The boxes keep their places as the lists grow.
struct Kept {
    tables: Vec<Box<ShuffleTable>>,
    shown: Vec<Box<ShownStep>>,
}

impl Thread {
    pub fn new(program: &DecodedCode, block: &Block, plainness: Plainness) -> Self {
        let mut builder = Builder::new(program, block, plainness);
        builder.operations.push(control::padding());
        builder.block(block);
        let Builder { mut operations, kept, .. } = builder;
        operations[0] = control::header(block, plainness, CallSite::numbered(program.take_sites(operations.len() - 1)));
        operations.push(control::padding());
        Self { operations: operations.into(), _kept: kept }
    }
}

/// A block's operations for an observer that sees every step. Only arithmetic is prepared, and each step stands alone.
pub(crate) struct Stepwise {
    operations: Vec<Operation>,
    plainness: Plainness,
    /// A step without operations must run in full.
    of_steps: Vec<Range<usize>>,
    _kept: Kept,
}

impl Stepwise {
    pub fn new(program: &DecodedCode, block: &Block, plainness: Plainness) -> Self {
        let mut builder = Builder::new(program, block, plainness);
        let of_steps = block.steps.iter().map(|step| {
            let start = builder.operations.len();
            builder.splats.iter_mut().for_each(|splat| splat.0 = None);
            builder.scalar_arithmetic(step).or_else(|| builder.vector_arithmetic(step, &[]));
            start..builder.operations.len()
        });
        Self { of_steps: of_steps.collect(), operations: builder.operations, plainness, _kept: builder.kept }
    }

    /// Runs one step, if it is plain. It leaves `pc` alone.
    #[inline(always)]
    pub fn run_step(&self, index: usize, m: &mut Interpreter) -> bool {
        assert!(self.plainness == Plainness::Scalars || m.wave.rows.avx2().is_some());
        let operations = &self.operations[self.of_steps[index].clone()];
        // SAFETY: only the lowest plainness runs without AVX2, and needs none.
        operations.iter().for_each(|operation| _ = unsafe { operation.run_alone(m) });
        !operations.is_empty()
    }
}

/// A scalar register, and the bits that are flipped in it.
type Scalar = (u8, u32);

struct Builder<'a> {
    program: &'a DecodedCode,
    plainness: Plainness,
    operations: Vec<Operation>,
    arithmetic: PlainArithmetic<Interpreter>,
    kept: Kept,
    /// What the rows for splats hold after the operations so far. The one that was used longest ago comes first.
    splats: [(Option<Scalar>, Row); SPLAT_ROWS],
}

impl<'a> Builder<'a> {
    fn new(program: &'a DecodedCode, block: &Block, plainness: Plainness) -> Self {
        Self {
            program,
            plainness,
            operations: Vec::with_capacity(2 * block.steps.len() + 4),
            arithmetic: PlainArithmetic::new(program.code.architecture()),
            kept: Kept::default(),
            splats: std::array::from_fn(|index| (None, Row::for_splat(index))),
        }
    }

    fn block(&mut self, block: &Block) {
        let onwards = || control::branch(Condition::Always, block, block.end);
        let mut way_out = None;
        if self.program.is_observed && self.program.stops.is_none() {
            self.operations.push(skim::start_of_block(block));
        }
        for (index, step) in block.steps.iter().enumerate() {
            self.operations.extend(step.slot.map(|slot| control::count(step, slot)));
            if self.program.is_observed && self.show(block, index) {
                continue;
            }
            match Control::of(step.inst.op) {
                Some(branch @ Control::Branch(condition)) => {
                    let target = branch.target(&step.inst, step.next_pc).expect("a branch is relative");
                    self.operations.push(control::branch(condition, block, target));
                }
                Some(Control::Barrier) => way_out = Some(control::barrier(block)),
                Some(Control::End) => way_out = Some(control::end(block)),
                control if control.is_some() || plain::may_change_mode::<Interpreter>(step.inst.op) => {
                    self.operations.push(control::in_full(step));
                    way_out = Some(control::computed_jump(block));
                }
                _ => self.step(step, &block.steps[index + 1..]),
            }
        }
        self.operations.push(
            way_out.unwrap_or_else(|| if block.obstacle.is_some() { control::obstacle(block) } else { onwards() }),
        );
    }

    fn is_shown(&self, step: &Step) -> bool {
        let facts = InstFacts::of(self.program.code.architecture().generation(), self.program.wave_size, &step.inst);
        let writes = |class| {
            matches!(class, InstClass::Memory(memory) if memory.kind != MemoryKind::Load)
                && step.inst.encoding != Encoding::Scratch
        };
        self.is_stop(step)
            || facts.is_some_and(|it| if self.program.stops.is_some() { writes(it.class) } else { !it.only_computes() })
    }

    fn is_stop(&self, step: &Step) -> bool {
        let pc = step.next_pc - u64::from(step.inst.size);
        self.program.stops.as_ref().is_some_and(|stops| stops.binary_search(&pc).is_ok())
    }

    fn starts_with_skimming(&self, steps: &[Step]) -> bool {
        let next = steps.iter().find(|step| !matches!(step.meaning, Meaning::Nothing) || self.is_shown(step));
        next.is_none_or(|step| !self.is_shown(step))
    }

    /// Has the observer shown a step, unless it only computes. Says whether that runs the step too.
    fn show(&mut self, block: &Block, index: usize) -> bool {
        let step = &block.steps[index];
        let does_nothing = matches!(step.meaning, Meaning::Nothing);
        if !self.is_shown(step) {
            return does_nothing && Control::of(step.inst.op).is_none();
        }
        if Control::of(step.inst.op).is_some() || plain::may_change_mode::<Interpreter>(step.inst.op) {
            self.operations.push(skim::before_way_out(block, index));
            return false;
        }
        let start = self.operations.len();
        if !does_nothing {
            self.step(step, &[]);
        }
        // The step that follows may be an optional one, which asks nothing.
        let precedes_skimming = self.program.stops.is_some() || self.starts_with_skimming(&block.steps[index + 1..]);
        let is_optional = self.program.stops.is_some() && !self.is_stop(step);
        let shown = ShownStep::new(
            block,
            index,
            self.operations.split_off(start),
            self.plainness,
            precedes_skimming,
            is_optional,
        );
        // SAFETY: the thread keeps the box.
        self.operations.push(unsafe { skim::shown(self.kept.shown.push_mut(Box::new(shown))) });
        true
    }

    fn step(&mut self, step: &Step, later: &[Step]) {
        let prepared = match step.meaning {
            _ if step.needs_fence => None,
            _ if plain::only_releases_registers(self.program.code.architecture(), &step.inst) => Some(()),
            Meaning::Routine(_) => self
                .scalar_arithmetic(step)
                .or_else(|| self.lane_move(step))
                .or_else(|| self.permute(step))
                .or_else(|| self.vector_arithmetic(step, later)),
            Meaning::Memory(_) => self.scalar_load(step).or_else(|| self.transfer(step)),
            _ => self.vector_arithmetic(step, later),
        };
        if prepared.is_none() {
            self.operations.push(control::in_full(step));
            self.forget_splats_of(0, spare_sgpr::ZERO);
        }
    }

    /// So many scalar registers may have changed.
    fn forget_splats_of(&mut self, first: u8, count: u8) {
        for (scalar, _) in &mut self.splats {
            scalar.take_if(|(register, _)| register.wrapping_sub(first) < count);
        }
    }

    /// Gives a row that holds the scalar in every lane, and fills one if none does.
    fn splat(&mut self, scalar: Scalar) -> Row {
        let index = self.splats.iter().position(|splat| splat.0 == Some(scalar)).unwrap_or_else(|| {
            let (held, row) = &mut self.splats[0];
            *held = Some(scalar);
            self.operations.push(arithmetic::splat(*row, scalar.0, scalar.1, self.program.wave_size));
            0
        });
        self.splats[index..].rotate_left(1);
        self.splats[SPLAT_ROWS - 1].1
    }

    fn scalar_arithmetic(&mut self, step: &Step) -> Option<()> {
        let plain = PlainScalar::of(&step.inst)?;
        self.operations.push(scalar::arithmetic(&plain));
        self.forget_splats_of(plain.result.unwrap_or(spare_sgpr::SINK), step.inst.dst.dwords.max(1));
        self.forget_splats_of(sgpr::EXEC, 2);
        Some(())
    }

    fn scalar_load(&mut self, step: &Step) -> Option<()> {
        let plain = step.meaning.plain_scalar_load(&step.inst)?;
        self.operations.push(scalar::load(&plain, step, self.program.take_hint(false))?);
        self.forget_splats_of(plain.first, plain.dwords);
        Some(())
    }

    fn transfer(&mut self, step: &Step) -> Option<()> {
        let plain = step.meaning.plain_transfer(&step.inst).filter(|_| self.plainness >= Plainness::Accesses)?;
        self.operations
            .push(transfer::transfer(&plain, step, self.program.wave_size, || self.program.take_hint(!plain.is_load))?);
        Some(())
    }

    fn lane_move(&mut self, step: &Step) -> Option<()> {
        let plain = PlainLaneMove::of(self.program.wave_size, &step.inst);
        let plain = plain.filter(|_| self.plainness >= Plainness::Integers)?;
        self.operations.push(cross_lane::lane_move(&plain, self.program.wave_size));
        self.forget_splats_of(plain.sgpr, (!plain.writes_lane).into());
        Some(())
    }

    fn permute(&mut self, step: &Step) -> Option<()> {
        let plain = PlainPermute::of(self.program.code.architecture(), self.program.wave_size, &step.inst);
        let plain = plain.filter(|_| self.plainness >= Plainness::Integers)?;
        self.operations.push(cross_lane::permute(&plain, self.program.wave_size));
        Some(())
    }

    /// `later` are the steps that are sure to follow before anything can look at the registers.
    fn vector_arithmetic(&mut self, step: &Step, later: &[Step]) -> Option<()> {
        let wave_size = self.program.wave_size;
        self.arithmetic.describe(&step.meaning, &step.inst)?;
        let needs = if self.arithmetic.has_floats { Plainness::Floats } else { Plainness::Integers };
        // The halves of a wave64 run one after the other, so the first must not write a word of a mask that the second reads.
        let is_aligned = |mask: Option<u8>| mask.unwrap_or(0).is_multiple_of(halves(wave_size));
        let has_aligned_masks = |step: &PlainLanes<_>| is_aligned(step.mask_input) && is_aligned(step.mask_output);
        if self.plainness < needs || !self.arithmetic.steps.iter().all(has_aligned_masks) {
            return None;
        }
        let mut exec = sgpr::EXEC;
        if let Some(shuffle) = &self.arithmetic.shuffle {
            let table = self.kept.tables.push_mut(Box::new(ShuffleTable::new(&shuffle.sources, wave_size)?));
            // SAFETY: the thread keeps the table's box.
            self.operations.push(unsafe { cross_lane::shuffle(shuffle, table, wave_size) });
            exec = spare_sgpr::MASK;
        }
        let steps = std::mem::take(&mut self.arithmetic.steps);
        let drops_carry = is_unused(step.inst.carry, later);
        steps.iter().for_each(|step| self.lanes(step, exec, drops_carry));
        self.arithmetic.steps = steps;
        Some(())
    }

    /// Adds an operation for each half of the wave, or one for both. `exec` is the register that holds the active lanes.
    fn lanes(&mut self, step: &PlainLanes<Interpreter>, exec: u8, drops_carry: bool) {
        let wave_size = self.program.wave_size;
        let row = |row| match row {
            PlainRow::Vgpr(index) => Row::register(index, wave_size),
            PlainRow::Temporary(index) => Row::temporary(index.into()),
            PlainRow::LowerLanes { word } => Row::of_lower_lanes(word),
        };
        let (made, given) = (step.mask_output.unwrap_or(spare_sgpr::SINK), step.mask_input.unwrap_or(spare_sgpr::ZERO));
        let (mut is_scalar_first, mut of_halves) = (false, [Sources { rows: Default::default(), bits: 0 }; 2]);
        for (index, &input) in step.inputs.iter().flatten().enumerate() {
            [of_halves[0].rows[index], of_halves[1].rows[index]] = match input {
                Origin::Row(plain) => [row(plain), row(plain).half(1)],
                Origin::Scalar { sgpr, bits } => {
                    let sgpr = sgpr.unwrap_or(spare_sgpr::ZERO);
                    // The second half must not find the first half's mask in place of its scalar.
                    let is_overwritten = sgpr == made && halves(wave_size) > 1;
                    if index == 0 && step.handlers.takes_scalar_first() && !is_overwritten {
                        (is_scalar_first, of_halves[0].bits, of_halves[1].bits) = (true, bits, bits);
                        [Row(sgpr.into()); 2]
                    } else {
                        [self.splat((sgpr, bits)); 2]
                    }
                }
            };
        }
        let both_halves = halves(wave_size) == 2 && step.handlers.takes_both_halves();
        let handler = step.handlers.choose(is_scalar_first, both_halves, drops_carry);
        let outputs = step.outputs.map(|output| output.map(row).unwrap_or_default());
        for (half, sources) in (0..halves(wave_size) - u8::from(both_halves)).zip(of_halves) {
            let early = Early::new(outputs.map(|row| row.half(half)), [exec + half, given + half, 0, made + half]);
            self.operations.push(Operation::new(handler, early, sources));
        }
        self.forget_splats_of(made, halves(wave_size));
    }
}

/// Whether a carry goes nowhere, or is overwritten soon by one of the `later` steps before any reads it. Only vector
/// arithmetic and accesses may come between, since they name each scalar register that they read, other than M0 and EXEC.
fn is_unused(carry: Operand, later: &[Step]) -> bool {
    const FARTHEST: usize = 12;
    let Place::Sgpr(first) = carry.place else { return true };
    let reads = |inst: &Inst| {
        inst.src.iter().any(|source| match source.place {
            Place::Sgpr(other) => other < first + carry.dwords.max(2) && first < other + source.dwords.max(2),
            place => matches!(place, Place::Special(_)),
        })
    };
    for Step { meaning, inst, .. } in later.iter().take(if first <= sgpr::VCC { FARTHEST } else { 0 }) {
        let names_its_sources = matches!(meaning, Meaning::Lanewise(_) | Meaning::Dual(_) | Meaning::Memory(_));
        if !names_its_sources || reads(inst) || matches!(&inst.extra, Extra::Dual(other) if reads(other)) {
            return false;
        }
        if matches!(meaning, Meaning::Lanewise(_)) && (inst.carry == carry || inst.dst == carry) {
            return true;
        }
    }
    false
}
