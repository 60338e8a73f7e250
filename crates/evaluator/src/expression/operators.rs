//! The types of operators, and the terms that they make.

use device::Segment;
use symbols::debug_info::{AddressSpace, DebugInfo, Member, Type, TypeKind};

use super::numbers::Operation;
use super::{Node, Numeric, Term};
use crate::error::fail;
use crate::{Result, flat_address};

/// Classes that derive or nest anonymously further than this are taken for damaged.
const DEEPEST_MEMBERS: usize = 16;

/// A member or an element, or what a pointer leads to.
pub struct Child {
    pub name: String,
    /// What comes before and after an expression for the whole, to give one for this.
    pub affixes: [String; 2],
    pub term: Term,
}

impl Term {
    pub(super) fn number(ty: Numeric, value: u64) -> Self {
        Self::new(ty.ty(), Node::Number(value))
    }

    /// What has this type at a flat address.
    pub fn at(ty: Type, address: u64) -> Self {
        Self::new(ty, Node::At(Self::number(Numeric::UNSIGNED_LONG, address).into()))
    }

    /// What a reference stands for, or else the term itself.
    pub fn referent(self) -> Self {
        if let TypeKind::Reference(target) = &self.ty.kind {
            Self::new(target.clone(), Node::At(self.into()))
        } else {
            self
        }
    }

    /// As an operand: an array is the address of its first element, and every pointer is flat.
    pub fn decayed(self) -> Result<Self> {
        let this = self.referent();
        let (target, segment) = match &this.ty.kind {
            TypeKind::Array(element, _) => return Ok(Self::new(element.pointer(), Node::AddressOf(this.into()))),
            TypeKind::Pointer(target, AddressSpace::Lds) => (target.pointer(), Segment::Lds),
            TypeKind::Pointer(target, AddressSpace::Scratch) => (target.pointer(), Segment::Scratch),
            // C computes with a narrow bit field as an `int`, even if it is unsigned.
            TypeKind::Scalar(_) if matches!(this.node, Node::Bits(_, _, ..32)) => {
                return Ok(this.converted(Numeric::INT));
            }
            _ => return Ok(this),
        };
        let aperture = Self::number(Numeric::UNSIGNED_LONG, flat_address(segment, 0));
        Ok(Self::new(target, Node::Binary(Operation::Or, [aperture, this.converted(Numeric::UNSIGNED_LONG)].into())))
    }

    fn numeric(&self) -> Result<Numeric> {
        Numeric::of(&self.ty)
            .map_or_else(|| fail(format!("A value of type {} is not a number to compute with.", self.ty.name)), Ok)
    }

    /// The term is a number.
    fn converted(self, to: Numeric) -> Self {
        if Numeric::of(&self.ty) == Some(to) { self } else { Self::new(to.ty(), Node::Convert(self.into())) }
    }

    fn pointee(&self) -> Option<&Type> {
        if let TypeKind::Pointer(target, _) = &self.ty.kind { Some(target) } else { None }
    }

    pub(super) fn binary(self, operation: Operation, other: Self) -> Result<Self> {
        let (left, right) = (self.decayed()?, other.decayed()?);
        let (kinds, long) = ([left.numeric()?, right.numeric()?], |value| Self::number(Numeric::LONG, value));
        let strides = [&left, &right].map(|side| side.pointee().map(|target| target.bytes.max(1)));
        let is_shift = matches!(operation, Operation::ShiftLeft | Operation::ShiftRight);
        let (common, needs_integers) = (kinds[0].common(kinds[usize::from(!is_shift)]), strides != [None; 2]);
        if (needs_integers || operation.needs_integers()) && kinds.iter().any(|kind| kind.is_float()) {
            return fail("Integer-only operation on floating point number.");
        }
        match (operation, strides) {
            (Operation::Add, [None, Some(_)]) => right.binary(operation, left),
            (Operation::Add | Operation::Subtract, [Some(stride), None]) => {
                let bytes = right.converted(Numeric::LONG).binary(Operation::Multiply, long(stride))?;
                Ok(Self::new(left.ty.clone(), Node::Binary(operation, [left, bytes].into())))
            }
            (Operation::Subtract, [Some(stride), Some(_)]) => {
                let bytes = left.converted(Numeric::LONG).binary(operation, right.converted(Numeric::LONG))?;
                bytes.binary(Operation::Divide, long(stride))
            }
            _ => {
                let ty = if operation.compares() { Numeric::BOOL } else { common };
                Ok(Self::new(ty.ty(), Node::Binary(operation, [left, right].map(|side| side.converted(common)).into())))
            }
        }
    }

    /// Whether it is not zero.
    pub fn truth(self) -> Result<Self> {
        let this = self.decayed()?;
        this.numeric().map(|_| this.converted(Numeric::BOOL))
    }

    pub(super) fn logical(self, is_and: bool, other: Self) -> Result<Self> {
        let (other, settled) = (other.truth()?, Self::number(Numeric::BOOL, (!is_and).into()));
        let [chosen, otherwise] = if is_and { [other, settled] } else { [settled, other] };
        Ok(Self::new(Numeric::BOOL.ty(), Node::Choice([self.truth()?, chosen, otherwise].into())))
    }

    pub(super) fn choice(condition: Self, chosen: Self, otherwise: Self) -> Result<Self> {
        let (chosen, otherwise) = (chosen.decayed()?, otherwise.decayed()?);
        let common = chosen.numeric()?.common(otherwise.numeric()?);
        let ty = if chosen.ty.name == otherwise.ty.name { chosen.ty.clone() } else { common.ty() };
        Ok(Self::new(
            ty,
            Node::Choice([condition.truth()?, chosen.converted(common), otherwise.converted(common)].into()),
        ))
    }

    pub(super) fn cast(self, ty: Type) -> Result<Self> {
        let this = self.decayed()?;
        match (Numeric::of(&this.ty), Numeric::of(&ty)) {
            (Some(_), Some(_)) => Ok(Self::new(ty, Node::Convert(this.into()))),
            _ if this.ty.bytes == ty.bytes && this.ty.name == ty.name => Ok(this),
            _ => fail(format!("Invalid cast from {} to {}.", this.ty.name, ty.name)),
        }
    }

    pub(super) fn assigned(self, value: Self) -> Result<Self> {
        let target = self.referent();
        let value = value.cast(target.ty.clone())?;
        Ok(Self::new(target.ty.clone(), Node::Assignment([target, value].into())))
    }

    pub(super) fn dereferenced(self) -> Result<Self> {
        let this = self.referent();
        if matches!(this.ty.kind, TypeKind::Array(..)) {
            return this.element(Self::number(Numeric::INT, 0));
        }
        let this = this.decayed()?;
        match this.pointee() {
            Some(target) if !matches!(target.kind, TypeKind::Opaque) => {
                Ok(Self::new(target.clone(), Node::At(this.into())))
            }
            Some(target) => fail(format!("Cannot take the contents of a pointer to {}. Cast it first.", target.name)),
            None => fail("Attempt to take contents of a non-pointer value."),
        }
    }

    pub fn address(self) -> Result<Self> {
        let this = self.referent();
        Ok(Self::new(this.ty.pointer(), Node::AddressOf(this.into())))
    }

    pub(super) fn element(self, index: Self) -> Result<Self> {
        let (this, index) = (self.referent(), index.referent());
        if index.numeric()?.is_float() || index.pointee().is_some() {
            return fail("The subscript is not an integer.");
        }
        match &this.ty.kind {
            TypeKind::Array(element, _) => {
                let offset = index
                    .converted(Numeric::LONG)
                    .binary(Operation::Multiply, Self::number(Numeric::LONG, element.bytes))?;
                Ok(Self::new(element.clone(), Node::Part([this, offset].into())))
            }
            TypeKind::Pointer(..) => this.binary(Operation::Add, index)?.dereferenced(),
            _ => fail(format!("cannot subscript something of type `{}'", this.ty.name)),
        }
    }

    pub(crate) fn part(self, ty: Type, offset: u64) -> Self {
        match self.node {
            Node::Builtin(builtin, None) => Self::new(ty, Node::Builtin(builtin, Some(offset as usize / 4))),
            _ => Self::new(ty, Node::Part([self, Self::number(Numeric::LONG, offset)].into())),
        }
    }

    /// gdb's `@`.
    pub(super) fn repeated(self, count: u64) -> Result<Self> {
        let this = self.referent();
        Ok(Self::new(this.ty.array(count), Node::At(this.address()?.into())))
    }

    pub(crate) fn field(self, member: &Member) -> Self {
        let part = self.part(member.ty.clone(), member.offset);
        match member.bits.filter(|_| Numeric::of(&member.ty).is_some()) {
            Some((first, width)) => Self::new(member.ty.clone(), Node::Bits(part.into(), first, width)),
            None => part,
        }
    }

    /// As in gdb, `.` and `->` both serve for a struct and for a pointer to one.
    pub(super) fn member(self, name: &str, info: &DebugInfo) -> Result<Self> {
        let this = self.referent();
        let this = if this.pointee().is_some() { this.dereferenced()? } else { this };
        let axis = ["x", "y", "z", "w"].into_iter().zip(0..).find(|(axis, _)| *axis == name).map(|(_, index)| index);
        match (&this.ty.kind, axis) {
            (TypeKind::Array(element, count), Some(index)) if index < *count => {
                Ok(this.clone().part(element.clone(), index * element.bytes))
            }
            (TypeKind::Record(_), _) => {
                match named_members(&this.ty, info).iter().rfind(|it| it.name.as_deref() == Some(name)) {
                    Some(member) => Ok(this.field(member)),
                    None => fail(format!("There is no member named {name}.")),
                }
            }
            _ => fail("Attempt to extract a component of a value that is not a structure."),
        }
    }

    /// Its parts, from the one with number `first` on.
    pub fn children(self, info: &DebugInfo, first: u64) -> Box<dyn Iterator<Item = Child>> {
        let this = self.referent();
        let child =
            |name: String, before: &str, after: String, term| Child { name, affixes: [before.into(), after], term };
        match this.ty.kind.clone() {
            TypeKind::Array(element, count) => Box::new((first..count).map(move |index| {
                let term = this.clone().part(element.clone(), index.wrapping_mul(element.bytes));
                child(format!("[{index}]"), "(", format!(")[{index}]"), term)
            })),
            TypeKind::Record(_) => {
                Box::new(named_members(&this.ty, info).into_iter().skip(first as usize).map(move |member| {
                    let name = member.name.clone().unwrap_or_default();
                    child(name.clone(), "(", format!(").{name}"), this.clone().field(&member))
                }))
            }
            _ => Box::new(
                this.dereferenced()
                    .ok()
                    .map(|term| child("*".into(), "*(", ")".into(), term))
                    .into_iter()
                    .skip(first as usize),
            ),
        }
    }
}

/// Those of a record's base classes come first. They and those of anonymous members have their offsets in the whole.
pub(crate) fn named_members(ty: &Type, info: &DebugInfo) -> Vec<Member> {
    fn gather(ty: &Type, info: &DebugInfo, start: u64, depth: usize, all: &mut Vec<Member>) {
        let TypeKind::Record(record) = &ty.kind else { return };
        for member in info.members(record) {
            let offset = start.wrapping_add(member.offset);
            match member.name {
                Some(_) => all.push(Member { offset, ..member }),
                None if depth < DEEPEST_MEMBERS => gather(&member.ty, info, offset, depth + 1, all),
                None => {}
            }
        }
    }
    let mut all = Vec::new();
    gather(ty, info, 0, 0, &mut all);
    all
}
