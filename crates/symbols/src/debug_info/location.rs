//! Where a variable is: DWARF's expressions, worked out as far as they can be without a wave.
//!
//! Upstream clang's expressions cannot be taken at their word. They do not say that a frame lies in scratch, and from
//! clang 22 on each ends in an `xderef` that only names an address space, even after a value in a register. AMD's compiler
//! says it all, with operations of its own. Whatever has no sure meaning gives [`Source::Missing`].

use gimli::{AttributeValue, Expression, Operation, Reader, constants as dw};

use super::entry::Entry;
use super::types::AddressSpace;
use super::{DebugInfo, Declared, ScopeId};
use crate::dwarf::Section;

/// The rest of a longer expression is left out, which also bounds the depth of its formulas.
const MOST_OPERATIONS: usize = 256;
/// `DW_OP_LLVM_user`, and those of its operations that AMD's compiler uses for variables in memory.
const LLVM_USER: u8 = 0xe9;
const FORM_ADDRESS: u64 = 2;
const OFFSET: u64 = 4;
const OFFSET_BY_CONSTANT: u64 = 5;

pub struct Location {
    pub pieces: Vec<Piece>,
    /// The address from which on it has held, if it does not hold everywhere.
    pub since: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub bytes: u64,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Missing,
    /// The formula gives a flat address.
    Memory(Formula),
    /// By DWARF's number.
    Register(u16),
    Value(Formula),
    Bytes(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Constant(u64),
    /// The flat address of the function's frame.
    Frame,
    /// The address at which the code object is loaded.
    Image,
    Register(u16),
    /// So many bytes from a flat address.
    Load(Box<Formula>, u8),
    /// The flat address of an offset in this space.
    Within(AddressSpace, Box<Formula>),
    Binary(Operator, Box<[Formula; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl Formula {
    fn with(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }

    fn plus(self, offset: u64) -> Self {
        if offset == 0 { self } else { self.with(Operator::Add, Self::Constant(offset)) }
    }

    /// Whether the formula or one of its parts is of this kind.
    pub fn has(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || match self {
                Self::Load(inner, _) | Self::Within(_, inner) => inner.has(is_wanted),
                Self::Binary(_, operands) => operands.iter().any(|operand| operand.has(is_wanted)),
                _ => false,
            }
    }
}

/// An element of DWARF's stack.
enum Item {
    Number(Formula),
    Place(Source),
}

/// The state of the piece that is being read.
#[derive(Default)]
struct Machine {
    stack: Vec<Item>,
    has_xderef: bool,
}

impl Machine {
    fn pop(&mut self) -> Option<Formula> {
        let (Item::Number(formula) | Item::Place(Source::Memory(formula))) = self.stack.pop()? else { return None };
        Some(formula)
    }

    /// Reads one of AMD's operations. `None` if it is not understood.
    fn run_amds(&mut self, code: &mut Section) -> Option<()> {
        let operation = code.read_uleb128().ok()?;
        let operand =
            if operation == OFFSET_BY_CONSTANT { Formula::Constant(code.read_uleb128().ok()?) } else { self.pop()? };
        let address = match (operation, operand) {
            (FORM_ADDRESS, Formula::Constant(0 | 1)) => self.pop()?,
            (FORM_ADDRESS, Formula::Constant(3)) => {
                Formula::Within(AddressSpace::Lds, self.pop()?.without_image().into())
            }
            (FORM_ADDRESS, Formula::Constant(5)) => Formula::Within(AddressSpace::Scratch, self.pop()?.into()),
            (OFFSET | OFFSET_BY_CONSTANT, offset) => self.pop()?.with(Operator::Add, offset),
            _ => return None,
        };
        self.stack.push(Item::Place(Source::Memory(address)));
        Some(())
    }

    /// `None` if the operation is not understood.
    fn run(&mut self, operation: Operation<Section>, entry: &Entry<'_>) -> Option<()> {
        use Formula::Constant;
        use Operation as Op;
        let mut binary = |operator| self.pop().zip(self.pop()).map(|(right, left)| left.with(operator, right));
        let in_image = |address| Formula::Image.with(Operator::Add, Constant(address));
        let number = match operation {
            Op::Plus => binary(Operator::Add)?,
            Op::Minus => binary(Operator::Subtract)?,
            Op::Mul => binary(Operator::Multiply)?,
            Op::And => binary(Operator::And)?,
            Op::Or => binary(Operator::Or)?,
            Op::Xor => binary(Operator::Xor)?,
            Op::Shl => binary(Operator::ShiftLeft)?,
            Op::Shr => binary(Operator::ShiftRight)?,
            Op::Not => self.pop()?.with(Operator::Xor, Constant(u64::MAX)),
            Op::PlusConstant { value } => self.pop()?.plus(value),
            Op::UnsignedConstant { value } => Constant(value),
            Op::SignedConstant { value } => Constant(value.cast_unsigned()),
            Op::FrameOffset { offset } => Formula::Frame.plus(offset.cast_unsigned()),
            Op::RegisterOffset { register, offset, .. } => Formula::Register(register.0).plus(offset.cast_unsigned()),
            Op::Address { address } => in_image(address),
            Op::AddressIndex { index } => in_image(entry.unit().address(index).ok()?),
            Op::Convert { base_type } => {
                let ty = entry.info.entry((entry.unit_number, base_type.0))?.as_type(0);
                let bits: u32 = ty.name.rsplit('_').next()?.parse().ok().filter(|bits| (1..=64).contains(bits))?;
                let sign = Constant(if ty.name.contains("_signed") { 1 << (bits - 1) } else { 0 });
                let low = self.pop()?.with(Operator::And, Constant(u64::MAX >> (64 - bits)));
                low.with(Operator::Xor, sign.clone()).with(Operator::Subtract, sign)
            }
            Op::Deref { space: true, .. } => {
                let (address, _space) = self.pop().zip(self.pop())?;
                self.has_xderef = true;
                address
            }
            Op::Deref { size, .. } => match self.stack.pop()? {
                Item::Place(Source::Register(register)) => Formula::Register(register),
                Item::Place(Source::Value(value)) => value,
                Item::Number(address) | Item::Place(Source::Memory(address)) => Formula::Load(address.into(), size),
                Item::Place(_) => return None,
            },
            Op::Swap => return self.stack.last_chunk_mut::<2>().map(|pair| pair.reverse()),
            Op::StackValue => return self.pop().map(|value| self.stack.push(Item::Place(Source::Value(value)))),
            Op::Register { register } => return self.place(Source::Register(register.0)),
            Op::ImplicitValue { data } => return self.place(Source::Bytes(data.to_vec())),
            _ => return None,
        };
        self.stack.push(Item::Number(number));
        Some(())
    }

    fn place(&mut self, source: Source) -> Option<()> {
        self.stack.push(Item::Place(source));
        Some(())
    }

    fn finish(mut self, bytes: u64) -> Piece {
        let has_register = |formula: &Formula| formula.has(&|it| matches!(it, Formula::Register(_)));
        let shifts_right =
            |formula: &Formula| formula.has(&|it| matches!(it, Formula::Binary(Operator::ShiftRight, _)));
        let is_discarded = |it: &Formula| *it == Formula::Image.with(Operator::Add, Formula::Constant(0));
        let source = match self.stack.pop() {
            Some(Item::Number(Formula::Register(register))) if self.has_xderef => Source::Register(register),
            // A register has 32 bits, too few for a flat address. Its upper ones may be no part of a smaller value.
            Some(Item::Number(address)) if has_register(&address) || address.has(&is_discarded) => Source::Missing,
            Some(Item::Place(Source::Value(value))) if has_register(&value) && (bytes > 4 || shifts_right(&value)) => {
                Source::Missing
            }
            Some(Item::Number(address)) if address.has(&|it| matches!(it, Formula::Frame | Formula::Image)) => {
                Source::Memory(address)
            }
            Some(Item::Place(source)) => source,
            _ => Source::Missing,
        };
        let fits = match &source {
            Source::Register(_) => bytes <= 4,
            Source::Value(_) => bytes <= 8,
            Source::Bytes(data) => bytes <= data.len() as u64,
            _ => true,
        };
        Piece { bytes, source: if fits { source } else { Source::Missing } }
    }
}

impl Formula {
    /// The symbols of LDS count from its start.
    fn without_image(self) -> Self {
        match self {
            Self::Image => Self::Constant(0),
            Self::Binary(operator, operands) => Self::Binary(operator, operands.map(Self::without_image).into()),
            other => other,
        }
    }
}

/// The pieces of a variable of so many `bytes`. Those from an unreadable operation on are left out.
fn pieces(Expression(mut code): Expression<Section>, entry: &Entry<'_>, bytes: u64) -> Vec<Piece> {
    let (mut pieces, mut machine) = (Vec::new(), Some(Machine::default()));
    for _ in 0..MOST_OPERATIONS {
        if code.is_empty() {
            pieces.extend(machine.filter(|_| pieces.is_empty()).map(|machine| machine.finish(bytes)));
            break;
        }
        if code.first() == Some(&LLVM_USER) {
            if code.skip(1).ok().and_then(|()| machine.as_mut()?.run_amds(&mut code)).is_none() {
                break;
            }
            continue;
        }
        match Operation::parse(&mut code, entry.unit().encoding()) {
            Ok(Operation::Piece { size_in_bits, bit_offset }) if size_in_bits % 8 == 0 => {
                let whole = machine.replace(Machine::default()).filter(|_| bit_offset.unwrap_or(0) == 0);
                pieces.push(whole.unwrap_or_default().finish(size_in_bits / 8));
            }
            Ok(Operation::Piece { .. }) | Err(_) => break,
            Ok(operation) => _ = machine.take_if(|machine| machine.run(operation, entry).is_none()),
        }
    }
    pieces
}

impl DebugInfo {
    /// `None` if the debug information has nothing for this address.
    pub fn location(&self, variable: &Declared, address: u64) -> Option<Location> {
        let (entry, bytes) = (self.entry(variable.entry)?, variable.ty.bytes);
        if let Some(holder) = entry.holder(dw::DW_AT_const_value) {
            let source = match holder.raw.attr_value(dw::DW_AT_const_value)? {
                AttributeValue::Block(data) => Source::Bytes(data.to_vec()),
                _ => Source::Value(Formula::Constant(holder.number(dw::DW_AT_const_value)?)),
            };
            let machine = Machine { stack: vec![Item::Place(source)], ..Machine::default() };
            return Some(Location { pieces: vec![machine.finish(bytes)], since: None });
        }
        let attribute = entry.raw.attr(dw::DW_AT_location)?;
        if let Some(expression) = attribute.exprloc_value() {
            return Some(Location { pieces: pieces(expression, &entry, bytes), since: None });
        }
        let mut list = entry.unit().attr_locations(attribute.value()).ok()??;
        let found =
            std::iter::from_fn(|| list.next().ok()?).find(|it| (it.range.begin..it.range.end).contains(&address))?;
        Some(Location { pieces: pieces(found.data, &entry, bytes), since: Some(found.range.begin) })
    }

    /// What holds the base of a function's frame, if the function says.
    pub fn frame_base(&self, function: ScopeId) -> Option<Source> {
        let entry = self.entry_of(function)?;
        let expression = entry.raw.attr(dw::DW_AT_frame_base)?.exprloc_value();
        Some(expression.and_then(|it| pieces(it, &entry, 4).pop()).map_or(Source::Missing, |piece| piece.source))
    }
}
