//! The value of a term for one thread.

use device::Segment;
use isa::Register;
use symbols::debug_info::{AddressSpace, Formula, Operator, Scalar, Source, Type};

use super::{Builtin, Located, Node, Numeric, Term};
use crate::error::fail;
use crate::{Error, Result, Thread, flat_address};

/// As gdb's `max-value-size`.
const LARGEST_VALUE: u64 = 1 << 16;

/// A typed place, whose parts are read as they are needed, since some may be missing.
#[derive(Clone)]
pub struct Value<'a> {
    pub ty: Type,
    place: Place<'a>,
    offset: u64,
}

#[derive(Clone)]
enum Place<'a> {
    Memory(u64),
    Variable(&'a Located),
    Registers(Register),
    Bytes(Vec<u8>),
    Missing(&'static str),
}

/// Where an assignment puts some of its bytes.
pub enum Target {
    Memory(u64),
    /// From this byte of it on.
    Register(Register, usize),
}

/// The register that has this number in DWARF.
pub(super) fn register(number: u16) -> Option<Register> {
    Some(match number {
        32..96 => Register::Sgpr((number - 32) as u8),
        1088..1130 => Register::Sgpr((number - 1088 + 64) as u8),
        1536..2048 => Register::Vgpr(number - 1536),
        2048..2304 => Register::Vgpr(number - 2048 + isa::FIRST_AGPR),
        2560..2816 => Register::Vgpr(number - 2560),
        3072..3328 => Register::Vgpr(number - 3072 + isa::FIRST_AGPR),
        3584..4096 => Register::Vgpr(number - 3584 + 512),
        _ => return None,
    })
}

impl Located {
    fn register(&self, number: u16, thread: &Thread<'_>) -> Result<u32> {
        thread.register(register(number).ok_or(Error::OPTIMISED_OUT)?, self.depth)
    }

    pub(super) fn compute(&self, formula: &Formula, thread: &Thread<'_>) -> Result<u64> {
        Ok(match formula {
            Formula::Constant(value) => *value,
            Formula::Image => thread.launch.kernel.code.base,
            Formula::Register(number) => self.register(*number, thread)?.into(),
            Formula::Frame => {
                let base = self.frame.map_or(Ok(0), |(register, scale)| {
                    thread.register(register, self.depth).map(|it| u64::from(it) / scale)
                });
                thread.stack_address(base?)
            }
            Formula::Load(address, bytes) => {
                let mut word = [0; 8];
                thread.read(self.compute(address, thread)?, &mut word[..usize::from(*bytes).min(8)])?;
                u64::from_le_bytes(word)
            }
            Formula::Within(AddressSpace::Lds, offset) => flat_address(Segment::Lds, self.compute(offset, thread)?),
            Formula::Within(_, offset) => thread.stack_address(self.compute(offset, thread)?),
            Formula::Binary(operator, operands) => {
                let (a, b) = (self.compute(&operands[0], thread)?, self.compute(&operands[1], thread)?);
                match operator {
                    Operator::Add => a.wrapping_add(b),
                    Operator::Subtract => a.wrapping_sub(b),
                    Operator::Multiply => a.wrapping_mul(b),
                    Operator::And => a & b,
                    Operator::Or => a | b,
                    Operator::Xor => a ^ b,
                    Operator::ShiftLeft => a.unbounded_shl(b.min(64) as u32),
                    Operator::ShiftRight => a.unbounded_shr(b.min(64) as u32),
                }
            }
        })
    }

    /// The parts of the pieces that make up `length` bytes from `offset` on, each with its offset in its piece.
    fn parts(&self, offset: u64, length: usize) -> Result<Vec<(&Source, u64, usize)>> {
        let (mut parts, mut start, end) = (Vec::new(), 0u64, offset.saturating_add(length as u64));
        for piece in &self.pieces {
            let (from, to) = (offset.max(start), end.min(start.saturating_add(piece.bytes)));
            parts.extend((from < to).then(|| (&piece.source, from - start, (to - from) as usize)));
            start = start.saturating_add(piece.bytes);
        }
        if end <= start { Ok(parts) } else { Err(Error::OPTIMISED_OUT) }
    }

    fn read(&self, offset: u64, mut bytes: &mut [u8], thread: &Thread<'_>) -> Result<()> {
        for (source, within, length) in self.parts(offset, bytes.len())? {
            let part;
            (part, bytes) = bytes.split_at_mut(length);
            let whole = match source {
                Source::Missing => return Err(Error::OPTIMISED_OUT),
                Source::Memory(address) => {
                    thread.read(self.compute(address, thread)?.wrapping_add(within), part)?;
                    continue;
                }
                Source::Register(number) => self.register(*number, thread)?.to_le_bytes().to_vec(),
                Source::Value(value) => self.compute(value, thread)?.to_le_bytes().to_vec(),
                Source::Bytes(data) => data.clone(),
            };
            part.copy_from_slice(&whole[within as usize..][..length]);
        }
        Ok(())
    }
}

impl Value<'_> {
    pub(crate) fn part(&self, ty: Type, offset: u64) -> Self {
        Self { ty, place: self.place.clone(), offset: self.offset.wrapping_add(offset) }
    }

    pub(crate) fn at(ty: Type, address: u64) -> Self {
        Self { ty, place: Place::Memory(address), offset: 0 }
    }

    fn of_number(ty: &Type, number: u64) -> Self {
        let bits = Numeric::of(ty).map_or(number, |numeric| numeric.encode(number));
        Self { ty: ty.clone(), place: Place::Bytes(bits.to_le_bytes().into()), offset: 0 }
    }

    /// The flat address, if it is in memory.
    pub fn address(&self) -> Result<u64> {
        match self.place {
            Place::Memory(address) => Ok(address.wrapping_add(self.offset)),
            Place::Missing(why) => Err(Error::Unavailable(why)),
            _ => fail("Attempt to take address of value not located in memory."),
        }
    }

    fn read(&self, bytes: &mut [u8], thread: &Thread<'_>) -> Result<()> {
        let beyond = || Error::Other("no such vector element".into());
        match &self.place {
            Place::Memory(_) => thread.read(self.address()?, bytes)?,
            Place::Variable(located) => located.read(self.offset, bytes, thread)?,
            Place::Missing(why) => return Err(Error::Unavailable(why)),
            Place::Bytes(all) => {
                bytes.copy_from_slice(
                    all.get(self.offset as usize..).and_then(|it| it.get(..bytes.len())).ok_or_else(beyond)?,
                );
            }
            Place::Registers(first) => {
                for (index, part) in (0..).zip(bytes.chunks_mut(4)) {
                    part.copy_from_slice(
                        &thread.register(after(*first, index), thread.wave.callers.len())?.to_le_bytes()[..part.len()],
                    );
                }
            }
        }
        Ok(())
    }

    pub fn bytes(&self, thread: &Thread<'_>) -> Result<Vec<u8>> {
        if self.ty.bytes > LARGEST_VALUE {
            return fail(format!(
                "value requires {} bytes, which is more than the limit of {LARGEST_VALUE}",
                self.ty.bytes
            ));
        }
        let mut bytes = vec![0; self.ty.bytes as usize];
        self.read(&mut bytes, thread).map(|()| bytes)
    }

    /// Its type is [`Numeric`].
    pub(crate) fn number(&self, thread: &Thread<'_>) -> Result<u64> {
        let (numeric, mut bytes) = (Numeric::of(&self.ty).ok_or(Error::OPTIMISED_OUT)?, [0; 8]);
        self.read(&mut bytes[..numeric.bytes as usize], thread)?;
        Ok(numeric.decode(u64::from_le_bytes(bytes)))
    }

    /// The bytes that a bit field has a part of.
    fn around_field(&self, first: u32, width: u32, thread: &Thread<'_>) -> Result<(u128, usize)> {
        let (mut bytes, length) = ([0; 16], (first + width).div_ceil(8) as usize);
        self.read(&mut bytes[..length], thread).map(|()| (u128::from_le_bytes(bytes), length))
    }

    /// Its type is an integer's.
    pub(crate) fn field(&self, first: u32, width: u32, thread: &Thread<'_>) -> Result<Self> {
        let top = ((self.around_field(first, width, thread)?.0 >> first) as u64) << (64 - width);
        let is_signed = Numeric::of(&self.ty).is_some_and(|numeric| numeric.scalar == Scalar::Signed);
        let number = if is_signed { (top.cast_signed() >> (64 - width)).cast_unsigned() } else { top >> (64 - width) };
        Ok(Self::of_number(&self.ty, number))
    }

    /// Where these bytes would have to go for the value to start with them.
    fn targets(&self, mut bytes: &[u8], thread: &Thread<'_>) -> Result<Vec<(Target, Vec<u8>)>> {
        match &self.place {
            Place::Memory(_) => Ok(vec![(Target::Memory(self.address()?), bytes.to_vec())]),
            Place::Registers(first) => Ok((0..)
                .zip(bytes.chunks(4))
                .map(|(index, it)| (Target::Register(after(*first, index), 0), it.to_vec()))
                .collect()),
            Place::Missing(why) => Err(Error::Unavailable(why)),
            Place::Variable(located) => {
                self.read(&mut bytes.to_vec(), thread)?;
                let parts = located.parts(self.offset, bytes.len())?;
                let target = |(source, within, length): (&Source, u64, usize)| {
                    let target = match source {
                        Source::Memory(address) => {
                            Target::Memory(located.compute(address, thread)?.wrapping_add(within))
                        }
                        // A scalar register has the variable of every thread in the wave.
                        Source::Register(number) if let Some(vector @ Register::Vgpr(_)) = register(*number) => {
                            Target::Register(vector, within as usize)
                        }
                        _ => return fail("The optimiser has left this thread no place of its own for the variable."),
                    };
                    Ok((target, bytes.split_off(..length).unwrap_or_default().to_vec()))
                };
                parts.into_iter().map(target).collect()
            }
            Place::Bytes(_) => fail("Left operand of assignment is not an lvalue."),
        }
    }
}

fn after(first: Register, index: u8) -> Register {
    match first {
        Register::Sgpr(first) => Register::Sgpr(first.wrapping_add(index)),
        Register::Vgpr(first) => Register::Vgpr(first + u16::from(index)),
        Register::Scc => first,
    }
}

impl Builtin {
    fn of(self, thread: &Thread<'_>) -> [u32; 3] {
        let geometry = &thread.launch.geometry;
        match self {
            Self::ThreadIndex => thread.coordinates(),
            Self::BlockIndex => thread.block,
            Self::BlockSize => geometry.size_of(thread.block),
            Self::GridSize => geometry.blocks,
            Self::WaveSize => [geometry.lanes as u32; 3],
            Self::Lane => [thread.lane as u32; 3],
        }
    }
}

impl Term {
    pub fn value(&self, thread: &Thread<'_>) -> Result<Value<'_>> {
        let place = match &self.node {
            Node::Bytes(bytes) => Place::Bytes(bytes.clone()),
            Node::Missing(why) => Place::Missing(why),
            Node::Variable(located) if located.needs_active_lane && !thread.is_active() => {
                Place::Missing("inactive thread")
            }
            Node::Variable(located) => match &located.pieces[..] {
                [piece]
                    if let Source::Memory(address) = &piece.source
                        && piece.bytes >= self.ty.bytes =>
                {
                    match located.compute(address, thread) {
                        Err(Error::Unavailable(why)) => Place::Missing(why),
                        address => Place::Memory(address?),
                    }
                }
                _ => Place::Variable(located),
            },
            Node::Argument(offset) => {
                let bytes = thread.launch.arguments.get(*offset..).and_then(|rest| rest.get(..self.ty.bytes as usize));
                Place::Bytes(bytes.ok_or(Error::OPTIMISED_OUT)?.to_vec())
            }
            Node::Builtin(builtin, None) => {
                Place::Bytes(builtin.of(thread).map(u32::to_le_bytes).as_flattened().to_vec())
            }
            Node::Register(first) => Place::Registers(*first),
            Node::At(address) => Place::Memory(address.number_for(thread)?),
            Node::Part(parts) => {
                return Ok(parts[0].value(thread)?.part(self.ty.clone(), parts[1].number_for(thread)?));
            }
            Node::Bits(around, first, width) => return around.value(thread)?.field(*first, *width, thread),
            _ => return Ok(Value::of_number(&self.ty, self.number_for(thread)?)),
        };
        Ok(Value { ty: self.ty.clone(), place, offset: 0 })
    }

    pub(super) fn kind(&self) -> Numeric {
        Numeric::of(&self.ty).unwrap_or(Numeric::UNSIGNED_LONG)
    }

    /// For a term that is an integer or a pointer.
    pub fn integer(self, thread: &Thread<'_>) -> Result<u64> {
        self.cast(Numeric::UNSIGNED_LONG.ty())?.number_for(thread)
    }

    pub(super) fn number_for(&self, thread: &Thread<'_>) -> Result<u64> {
        match &self.node {
            Node::Number(number) => Ok(*number),
            Node::Builtin(builtin, Some(axis)) => Ok(builtin.of(thread)[*axis].into()),
            Node::Pc => Ok(thread.wave.pc.wrapping_sub(thread.launch.kernel.code.base)),
            Node::AddressOf(place) => place.value(thread)?.address(),
            Node::Convert(from) => Ok(from.kind().convert(from.number_for(thread)?, self.kind())),
            Node::Binary(operation, sides) => {
                sides[0].kind().apply(*operation, sides[0].number_for(thread)?, sides[1].number_for(thread)?)
            }
            Node::Choice(terms) => terms[if terms[0].number_for(thread)? != 0 { 1 } else { 2 }].number_for(thread),
            Node::Assignment(_) => {
                fail("An assignment must be all that `set var` or `print` is given. To compare, write ==.")
            }
            _ => self.value(thread)?.number(thread),
        }
    }

    /// What has to be written for this term to get the value of `source`, which has its type.
    pub fn assignment_of(&self, source: &Self, thread: &Thread<'_>) -> Result<Vec<(Target, Vec<u8>)>> {
        let Node::Bits(around, first, width) = &self.node else {
            return self.value(thread)?.targets(&source.value(thread)?.bytes(thread)?, thread);
        };
        let (around, mask) = (around.value(thread)?, u128::MAX >> (128 - width) << first);
        let (old, length) = around.around_field(*first, *width, thread)?;
        let new = old & !mask | u128::from(source.number_for(thread)?) << first & mask;
        around.targets(&new.to_le_bytes()[..length], thread)
    }
}
