//! From an instruction to what it does.

use std::sync::OnceLock;

use isa::{Encoding, Extra, Inst, Op, Place};
use target::Architecture;

use crate::matrix::Product;
use crate::memory::{self, Formatted, ImageOp, MemoryOp};
use crate::plain::{PlainScalarLoad, PlainTransfer};
use crate::vector::{self, Lanewise};
use crate::{Atomic, ConcreteWave, Machine, scalar};

/// A meaning that handles its own operands.
pub type Routine<M> = fn(&mut M, &Inst);

pub enum Meaning<M: Machine> {
    Routine(Routine<M>),
    Lanewise(Lanewise<M>),
    /// VOPD's two halves.
    Dual([Lanewise<M>; 2]),
    Memory(MemoryOp),
    Concrete(Concrete),
    /// It only tunes the hardware's timing.
    Nothing,
}

/// A meaning that works on plain numbers.
#[derive(Clone, Copy)]
pub enum Concrete {
    Matrix(Product),
    Formatted(Formatted),
    Image(ImageOp),
}

impl Concrete {
    fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        match self {
            Self::Matrix(product) => product.execute(wave, inst),
            Self::Formatted(access) => access.execute(wave, inst),
            Self::Image(op) => op.execute(wave, inst),
        }
    }
}

impl<M: Machine> Clone for Meaning<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Machine> Copy for Meaning<M> {}

impl<M: Machine> Meaning<M> {
    fn find(op: Op, encoding: Encoding, clamp: bool) -> Option<Self> {
        use Encoding::*;
        match encoding {
            Sop1 | Sop2 | Sopc | Sopk | Sopp => scalar::meaning(op).or_else(|| vector::meaning(op, clamp)),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd => vector::meaning(op, clamp),
            Smem | Ds | Flat | Global | Scratch | Buffer | TypedBuffer | Image => memory::meaning(op, encoding),
            Graphics => None,
        }
    }

    pub fn plain_transfer(&self, inst: &Inst) -> Option<PlainTransfer> {
        if let Self::Memory(op) = self { op.plain(inst) } else { None }
    }

    pub fn plain_scalar_load(&self, inst: &Inst) -> Option<PlainScalarLoad> {
        if let Self::Memory(op) = self { op.plain_scalar_load(inst) } else { None }
    }

    pub fn atomic(&self) -> Option<Atomic> {
        if let Self::Memory(op) = self { op.atomic() } else { None }
    }

    #[inline(always)]
    pub fn execute(&self, m: &mut M, inst: &Inst) {
        match self {
            Self::Routine(routine) => routine(m, inst),
            Self::Lanewise(lanewise) if m.mode().indexing == 0 => lanewise.execute(m, inst),
            Self::Lanewise(lanewise) => lanewise.execute(m, &indexed(m.architecture(), inst, m.mode().indexing)),
            Self::Dual(halves) => vector::execute_dual(halves, m, inst),
            Self::Memory(op) => op.execute(m, inst),
            Self::Concrete(meaning) => m.call_helper(inst, |wave, inst| meaning.execute(wave, inst)),
            Self::Nothing => {}
        }
    }
}

/// The instruction as gfx9's register indexing makes it.
#[cold]
fn indexed(architecture: Architecture, inst: &Inst, indexing: u32) -> Inst {
    let mut inst = inst.clone();
    let [first, second, third, _] = &mut inst.src;
    for (bit, operand) in (12..).zip([first, second, third, &mut inst.dst]) {
        if let (Place::Vgpr(index), 1) = (&mut operand.place, indexing >> bit & 1) {
            *index = vector::offset_register(architecture, *index, indexing & 0xff);
        }
    }
    inst
}

/// The meaning of each opcode, with and without `clamp`, found on first use.
pub struct Meanings<M: Machine>(Box<[[Slot<M>; 2]]>);

type Slot<M> = OnceLock<Option<Meaning<M>>>;

impl<M: Machine> Default for Meanings<M> {
    fn default() -> Self {
        Self((0..Op::COUNT).map(|_| Default::default()).collect())
    }
}

impl<M: Machine> Meanings<M> {
    pub fn implements(op: Op, encoding: Encoding) -> bool {
        Meaning::<M>::find(op, encoding, false).is_some()
    }

    /// `None` if the instruction is not implemented.
    pub fn of(&self, inst: &Inst) -> Option<Meaning<M>> {
        let clamp = inst.modifiers.clamp;
        let slot = &self.0[inst.op as usize][usize::from(clamp)];
        let meaning = (*slot.get_or_init(|| Meaning::find(inst.op, inst.encoding, clamp)))?;
        let Extra::Dual(other) = &inst.extra else { return Some(meaning) };
        match (meaning, self.of(other)?) {
            (Meaning::Lanewise(first), Meaning::Lanewise(second)) => Some(Meaning::Dual([first, second])),
            _ => None,
        }
    }
}
