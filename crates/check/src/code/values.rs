//! Value numbering for a run of machine code: which registers hold the same value, and what each was computed from.
//!
//! The run is taken in a straight line, as if no branch in it were taken and every lane were active.

use isa::{Extra, Inst, Modifiers, Op, Operand, Place, Register};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::facts::{InstClass, InstFacts, LaneClass, LaneOperation, ScalarClass, ScalarOperation};

/// Two registers with the same number hold the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueNumber(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    /// The register held the value when the run began.
    Initial(Register),
    Constant(u32),
    /// The value came from memory or from the hardware, and is equal to no other.
    Fresh(usize),
    /// The instruction at `offset` gave `result` this value.
    Computed {
        offset: u32,
        op: Op,
        result: Register,
        is_float_sum: bool,
        operands: Vec<ValueNumber>,
    },
}

#[derive(Default)]
pub struct Numbering {
    definitions: Vec<Definition>,
    numbers: FxHashMap<Definition, ValueNumber>,
    registers: FxHashMap<Register, ValueNumber>,
}

impl Numbering {
    pub fn read(&mut self, registers: impl IntoIterator<Item = Register>) -> Vec<ValueNumber> {
        let value = |register| {
            self.registers.get(&register).copied().unwrap_or_else(|| self.number(Definition::Initial(register)))
        };
        registers.into_iter().map(value).collect()
    }

    /// Carries an instruction out. `halves` has the facts about each half, and both read before either writes.
    pub fn step(&mut self, offset: u32, inst: &Inst, halves: &[InstFacts]) {
        let results: Vec<_> =
            inst.halves().zip(halves).flat_map(|(half, facts)| self.results(offset, half, facts)).collect();
        self.registers.extend(results);
    }

    /// The values that `roots` were computed from, with `roots` themselves. A loaded value comes from no other.
    pub fn upstream(&self, roots: impl IntoIterator<Item = ValueNumber>) -> FxHashSet<ValueNumber> {
        let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(roots));
        while let Some(value) = pending.pop() {
            if let (true, Definition::Computed { operands, .. }) = (found.insert(value), &self.definitions[value.0]) {
                pending.extend(operands);
            }
        }
        found
    }

    pub fn is_float_sum(&self, value: ValueNumber) -> bool {
        matches!(self.definitions[value.0], Definition::Computed { is_float_sum: true, .. })
    }

    /// Whether the two are the same, or `early` is a vector register's unknown value from before the run and `late` is
    /// one that a compiler would sooner set again than keep: a constant, or the copy of a scalar register.
    pub fn may_be_rematerialised(&self, early: ValueNumber, late: ValueNumber) -> bool {
        use Definition::{Constant, Initial};
        let pair = [early, late].map(|value| &self.definitions[value.0]);
        early == late || matches!(pair, [Initial(Register::Vgpr(_)), Constant(_) | Initial(Register::Sgpr(_))])
    }

    fn results(&mut self, offset: u32, inst: &Inst, facts: &InstFacts) -> Vec<(Register, ValueNumber)> {
        if let Some(copied) = self.copied(inst, facts.class) {
            return inst.dst.registers().zip(copied).collect();
        }
        let operands = self.read(facts.all_reads());
        let is_float_sum = matches!(facts.class, InstClass::Lanewise(it) if it.operation == LaneOperation::FloatSum);
        let result = |result| {
            let definition = match facts.class {
                InstClass::Memory(_) | InstClass::Hardware | InstClass::Indexed => {
                    Definition::Fresh(self.definitions.len())
                }
                _ => Definition::Computed { offset, op: inst.op, result, is_float_sum, operands: operands.clone() },
            };
            (result, self.number(definition))
        };
        facts.all_writes().map(result).collect()
    }

    /// The dwords that a move copies unchanged.
    fn copied(&mut self, inst: &Inst, class: InstClass) -> Option<Vec<ValueNumber>> {
        let moves = matches!(
            class,
            InstClass::Scalar(ScalarClass { operation: ScalarOperation::Move, .. })
                | InstClass::Lanewise(LaneClass { operation: LaneOperation::Move, has_pairs: false, .. })
        );
        let is_plain = inst.modifiers == Modifiers::default() && matches!(inst.extra, Extra::None | Extra::Dual(_));
        let source @ Operand { place, dwords } = inst.src[0];
        match (place, dwords) {
            _ if !moves || !is_plain => None,
            (Place::Sgpr(_) | Place::Vgpr(_), _) => Some(self.read(source.registers())),
            (Place::Int(number), 1) => Some(vec![self.number(Definition::Constant(number as u32))]),
            (Place::Literal, 1) => Some(vec![self.number(Definition::Constant(inst.literal))]),
            _ => None,
        }
    }

    fn number(&mut self, definition: Definition) -> ValueNumber {
        *self.numbers.entry(definition).or_insert_with_key(|definition| {
            self.definitions.push(definition.clone());
            ValueNumber(self.definitions.len() - 1)
        })
    }
}
