//! Types, without their aliases and qualifiers, which only show in their names.

use std::ops::Deref;
use std::sync::Arc;

use gimli::{AttributeValue, constants as dw};

use super::DebugInfo;
use super::entry::{DEEPEST, Entry};
use crate::declarations::EntryId;

/// HIP's classes that stand for a number of two bytes.
const HALF_CLASSES: [(&str, Scalar); 3] =
    [("__half", Scalar::Float), ("__hip_bfloat16", Scalar::BrainFloat), ("hip_bfloat16", Scalar::BrainFloat)];
/// The first clang whose address class 1 means a flat pointer, and not one into the stack.
const FIRST_CLANG_WITH_NEW_SPACES: u32 = 22;

#[derive(Clone)]
pub struct Type(Arc<Described>);

#[derive(Clone)]
pub struct Described {
    /// As gdb writes it.
    pub name: String,
    pub bytes: u64,
    pub kind: TypeKind,
}

#[derive(Clone)]
pub enum TypeKind {
    /// `void`, a function, or whatever else has no value to show.
    Opaque,
    Scalar(Scalar),
    /// With the names of its values.
    Enumeration(Scalar, Arc<[(String, u64)]>),
    Pointer(Type, AddressSpace),
    Reference(Type),
    /// The type of its elements, and their number. A vector is one too.
    Array(Type, u64),
    Record(Record),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Flat,
    Lds,
    Scratch,
}

/// A struct, a class or a union. Its members are read when they are needed, since they may lead back to it.
#[derive(Clone)]
pub enum Record {
    Declared(EntryId),
    Listed(Arc<[Member]>),
}

#[derive(Clone)]
pub struct Member {
    /// A base class has none, and neither has an anonymous struct or union.
    pub name: Option<String>,
    pub ty: Type,
    pub is_base: bool,
    pub offset: u64,
    /// For a bit field: its first bit in the byte at `offset`, and its width.
    pub bits: Option<(u32, u32)>,
}

impl Deref for Type {
    type Target = Described;

    fn deref(&self) -> &Described {
        &self.0
    }
}

impl Type {
    pub fn new(name: impl Into<String>, bytes: u64, kind: TypeKind) -> Self {
        Self(Arc::new(Described { name: name.into(), bytes, kind }))
    }

    pub fn void() -> Self {
        Self::new("void", 0, TypeKind::Opaque)
    }

    fn renamed(&self, name: String) -> Self {
        Self::new(name, self.bytes, self.kind.clone())
    }

    /// The name with `*` or `&` in its place.
    fn declarator(&self, sign: &str) -> String {
        match self.name.find(" [").filter(|_| matches!(self.kind, TypeKind::Array(..))) {
            Some(at) => format!("{} ({sign}){}", &self.name[..at], &self.name[at + 1..]),
            None => format!("{}{}{sign}", self.name, if self.name.ends_with('*') { "" } else { " " }),
        }
    }

    pub fn pointer(&self) -> Self {
        Self::new(self.declarator("*"), 8, TypeKind::Pointer(self.clone(), AddressSpace::Flat))
    }

    pub fn array(&self, count: u64) -> Self {
        let (element, inner) =
            self.name.split_once(" [").map_or((&*self.name, ""), |(it, _)| (it, &self.name[it.len() + 1..]));
        Self::new(
            format!("{element} [{count}]{inner}"),
            self.bytes.saturating_mul(count),
            TypeKind::Array(self.clone(), count),
        )
    }

    /// A struct whose members `x`, `y`, `z` and `w` have this type, as far as `count` goes.
    pub fn coordinates(&self, name: &str, count: u64) -> Self {
        let member = |(index, name): (u64, &str)| Member {
            name: Some(name.to_owned()),
            ty: self.clone(),
            is_base: false,
            offset: index * self.bytes,
            bits: None,
        };
        let members: Arc<[_]> = (0..count).zip(["x", "y", "z", "w"]).map(member).collect();
        Self::new(name, self.bytes.saturating_mul(members.len() as u64), TypeKind::Record(Record::Listed(members)))
    }
}

impl DebugInfo {
    pub fn members(&self, record: &Record) -> Vec<Member> {
        match record {
            Record::Listed(members) => members.to_vec(),
            Record::Declared(id) => {
                self.entry(*id).iter().flat_map(Entry::children).filter_map(|it| it.member()).collect()
            }
        }
    }
}

impl Entry<'_> {
    /// The type that this entry has, or refers to.
    pub fn type_of(&self, depth: usize) -> Type {
        let entry = self.holder(dw::DW_AT_type).and_then(|holder| holder.reference(dw::DW_AT_type));
        entry.filter(|_| depth < DEEPEST).map_or_else(Type::void, |entry| entry.as_type(depth + 1))
    }

    pub fn as_type(&self, depth: usize) -> Type {
        let (name, bytes) = (self.qualified_name(), self.number(dw::DW_AT_byte_size));
        let qualified = |word: &str| {
            let inner = self.type_of(depth);
            let is_pointer = inner.name.ends_with('*');
            inner.renamed(if is_pointer { format!("{} {word}", inner.name) } else { format!("{word} {}", inner.name) })
        };
        match self.tag() {
            dw::DW_TAG_base_type => self.base_type(name.unwrap_or_default(), bytes.unwrap_or(0)),
            dw::DW_TAG_typedef => self.type_of(depth).renamed(name.unwrap_or_default()),
            dw::DW_TAG_const_type => qualified("const"),
            dw::DW_TAG_volatile_type => qualified("volatile"),
            dw::DW_TAG_restrict_type | dw::DW_TAG_atomic_type => self.type_of(depth),
            dw::DW_TAG_pointer_type => {
                let (target, space) = (self.type_of(depth), self.address_space());
                let bytes = if space == AddressSpace::Flat { 8 } else { 4 };
                Type::new(target.declarator("*"), bytes, TypeKind::Pointer(target, space))
            }
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
                let (target, sign) =
                    (self.type_of(depth), if self.tag() == dw::DW_TAG_reference_type { "&" } else { "&&" });
                Type::new(target.declarator(sign), 8, TypeKind::Reference(target))
            }
            dw::DW_TAG_array_type => {
                // GCC gives bounds instead, which count from the language's own start. Such an array shows as its address.
                let counts = self.children().into_iter().rev().map(|range| range.number(dw::DW_AT_count).unwrap_or(0));
                let array = counts.take(DEEPEST).fold(self.type_of(depth), |element, count| element.array(count));
                Type::new(&*array.name, bytes.unwrap_or(array.bytes), array.kind.clone())
            }
            dw::DW_TAG_enumeration_type => self.enumeration(name.unwrap_or_else(|| "enum {...}".into()), bytes, depth),
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
                self.record(name.unwrap_or_else(|| "struct {...}".into()), bytes, depth)
            }
            dw::DW_TAG_subroutine_type => Type::new(format!("{} (...)", self.type_of(depth).name), 0, TypeKind::Opaque),
            _ => Type::new(name.unwrap_or_else(|| "?".into()), bytes.unwrap_or(0), TypeKind::Opaque),
        }
    }

    fn base_type(&self, name: String, bytes: u64) -> Type {
        let Some(AttributeValue::Encoding(encoding)) = self.raw.attr_value(dw::DW_AT_encoding) else {
            return Type::new(name, bytes, TypeKind::Opaque);
        };
        let scalar = match (encoding, bytes) {
            (dw::DW_ATE_boolean, 1 | 2 | 4 | 8) => Scalar::Bool,
            (dw::DW_ATE_signed | dw::DW_ATE_signed_char, 1..=16) => Scalar::Signed,
            (dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF, 1..=16) => Scalar::Unsigned,
            (dw::DW_ATE_float, 2) if name == "__bf16" => Scalar::BrainFloat,
            (dw::DW_ATE_float, 2 | 4 | 8) => Scalar::Float,
            (dw::DW_ATE_complex_float, 8 | 16) => {
                return Type::new("float", bytes / 2, TypeKind::Scalar(Scalar::Float)).coordinates(&name, 2);
            }
            _ => return Type::new(name, bytes, TypeKind::Opaque),
        };
        Type::new(name, bytes, TypeKind::Scalar(scalar))
    }

    fn address_space(&self) -> AddressSpace {
        let Some(AttributeValue::AddressClass(class)) = self.raw.attr_value(dw::DW_AT_address_class) else {
            return AddressSpace::Flat;
        };
        let has_old_spaces = || {
            let root = self.info.entry((self.unit_number, self.unit().header.root_offset().0))?;
            let producer = root.text(dw::DW_AT_producer).filter(|producer| !producer.starts_with("AMD"))?;
            let major: u32 = producer.split_once("clang version ")?.1.split('.').next()?.parse().ok()?;
            Some(major < FIRST_CLANG_WITH_NEW_SPACES)
        };
        match class.0 {
            1 if has_old_spaces() == Some(true) => AddressSpace::Scratch,
            2 | 3 => AddressSpace::Lds,
            5 => AddressSpace::Scratch,
            _ => AddressSpace::Flat,
        }
    }

    fn enumeration(&self, name: String, bytes: Option<u64>, depth: usize) -> Type {
        let scalar = if let TypeKind::Scalar(scalar) = self.type_of(depth).kind { scalar } else { Scalar::Signed };
        let prefix = if self.raw.has_attr(dw::DW_AT_enum_class) { format!("{name}::") } else { String::new() };
        let value = |it: Entry<'_>| Some((format!("{prefix}{}", it.name()?), it.number(dw::DW_AT_const_value)?));
        let values = self.children().into_iter().filter_map(value).collect();
        Type::new(name, bytes.unwrap_or(4).clamp(1, 8), TypeKind::Enumeration(scalar, values))
    }

    fn record(&self, name: String, bytes: Option<u64>, depth: usize) -> Type {
        let Some(bytes) = bytes.filter(|_| !self.raw.has_attr(dw::DW_AT_declaration)) else {
            let definition = self.info.nearest(self.info.types.get(super::last_part(&name)), &name, None);
            let definition = definition.filter(|it| it.id() != self.id() && depth < DEEPEST);
            return definition.map_or_else(|| Type::new(name, 0, TypeKind::Opaque), |it| it.as_type(depth + 1));
        };
        if let Some(&(_, scalar)) = HALF_CLASSES.iter().find(|(class, _)| *class == name && bytes == 2) {
            return Type::new(name, bytes, TypeKind::Scalar(scalar));
        }
        // HIP's vectors are nests of unions and base classes, which programs use as plain structs.
        let child = |tag| self.children().into_iter().find(|child| child.tag() == tag);
        let vector = || match &*name {
            "__half2" => Some((Type::new("__half", 2, TypeKind::Scalar(Scalar::Float)), 2)),
            name if name.starts_with("HIP_vector_type<") => Some((
                child(dw::DW_TAG_template_type_parameter)?.type_of(depth),
                child(dw::DW_TAG_template_value_parameter)?.number(dw::DW_AT_const_value)?,
            )),
            _ => None,
        };
        let plain = vector().map(|(element, count)| element.coordinates("", count).kind.clone());
        Type::new(name, bytes, plain.unwrap_or(TypeKind::Record(Record::Declared(self.id()))))
    }

    /// `None` for what takes no fixed place in each object, such as a static member or a virtual base.
    fn member(&self) -> Option<Member> {
        let is_base = self.tag() == dw::DW_TAG_inheritance;
        if !is_base && self.tag() != dw::DW_TAG_member {
            return None;
        }
        let (ty, bytes) = (self.type_of(0), self.number(dw::DW_AT_data_member_location));
        let Some(width) = self.number(dw::DW_AT_bit_size).filter(|width| (1..=64).contains(width)) else {
            return Some(Member { name: self.name(), ty, is_base, offset: bytes?, bits: None });
        };
        // The older form counts from the most significant bit of the field's type.
        let older = || {
            let end = bytes?.checked_add(self.number(dw::DW_AT_byte_size)?)?.checked_mul(8)?;
            Some(end.wrapping_sub(self.number(dw::DW_AT_bit_offset)?).wrapping_sub(width))
        };
        let first = self.number(dw::DW_AT_data_bit_offset).or_else(older)?;
        Some(Member { name: self.name(), ty, is_base, offset: first / 8, bits: Some((first as u32 % 8, width as u32)) })
    }
}
