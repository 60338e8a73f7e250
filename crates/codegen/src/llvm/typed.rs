//! LLVM's types and values, and its instructions as methods.

use std::fmt::{self, Display, Formatter};

use ir::{Value, Width};

use super::Writer;
use crate::VectorUnit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScalarType {
    Integer(u32),
    Float(u32),
    Pointer,
}

impl ScalarType {
    pub const I1: Self = Self::Integer(1);
    pub const I32: Self = Self::Integer(32);
    pub const I64: Self = Self::Integer(64);

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) | Self::Float(bits) => bits,
            Self::Pointer => 64,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub element: ScalarType,
    /// Zero for a scalar.
    pub lanes: usize,
}

impl Type {
    pub const I32: Self = Self::scalar(ScalarType::I32);
    pub const I64: Self = Self::scalar(ScalarType::I64);

    pub const fn scalar(element: ScalarType) -> Self {
        Self { element, lanes: 0 }
    }

    pub fn times(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn of(self, element: ScalarType) -> Self {
        Self { element, ..self }
    }

    /// As it appears in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let element = match self.element {
            ScalarType::Integer(bits) => format!("i{bits}"),
            ScalarType::Float(bits) => format!("f{bits}"),
            ScalarType::Pointer => "p0".into(),
        };
        if self.lanes == 0 { element } else { format!("v{}{element}", self.lanes) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.element) {
            (0, ScalarType::Integer(bits)) => write!(f, "i{bits}"),
            (0, ScalarType::Float(16)) => f.write_str("half"),
            (0, ScalarType::Float(32)) => f.write_str("float"),
            (0, ScalarType::Float(_)) => f.write_str("double"),
            (0, ScalarType::Pointer) => f.write_str("ptr"),
            (lanes, _) => write!(f, "<{lanes} x {}>", self.times(0)),
        }
    }
}

/// It displays as an operand with its type.
#[derive(Clone)]
pub struct Typed {
    pub ty: Type,
    pub name: String,
}

impl Display for Typed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

impl Typed {
    pub fn poison(ty: Type) -> Self {
        Self { ty, name: "poison".into() }
    }

    /// An integer constant. Each lane's bits are cut to the element's.
    pub fn constant(ty: Type, of_lane: impl Fn(usize) -> u64) -> Self {
        let spare = 64 - ty.element.bits();
        let number = |lane| (of_lane(lane) as i64) << spare >> spare;
        let lanes =
            || (0..ty.lanes).map(|lane| format!("{} {}", ty.times(0), number(lane))).collect::<Vec<_>>().join(", ");
        Self { ty, name: if ty.lanes == 0 { number(0).to_string() } else { format!("<{}>", lanes()) } }
    }
}

impl Writer<'_> {
    /// AVX2 has no mask registers: there a lane's truth value is all ones or zero, as its comparisons give it.
    fn type_with(&self, width: Width, varying: bool) -> Type {
        let bits = if width == Width::Bool && varying && self.unit == VectorUnit::Avx2 { 32 } else { width.bits() };
        Type { element: ScalarType::Integer(bits), lanes: if varying { self.g.lanes } else { 0 } }
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.type_with(self.g[value].width, self.g[value].varying)
    }

    /// `varying` says which type a constant takes.
    pub(super) fn operand(&self, value: Value, varying: bool) -> Typed {
        let width = self.g[value].width;
        if !self.g.is_constant(value) {
            return Typed { ty: self.type_of(value), name: value.to_string() };
        }
        let bits = |lane| self.g.lane_of(value, lane).unwrap_or(0);
        Typed::constant(self.type_with(width, varying), |lane| {
            if width == Width::Bool { bits(lane).wrapping_neg() } else { bits(lane) }
        })
    }

    /// A truth value as `i1`.
    pub(super) fn condition(&mut self, value: Value, varying: bool) -> Typed {
        let held = self.operand(value, varying);
        if held.ty.element == ScalarType::I1 {
            held
        } else {
            self.compare("icmp slt", &held, &Typed::constant(held.ty, |_| 0))
        }
    }

    pub(super) fn compute(&mut self, ty: Type, instruction: fmt::Arguments<'_>) -> Typed {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format_args!("{name} = {instruction}"));
        Typed { ty, name }
    }

    pub(super) fn binary(&mut self, operation: &str, a: &Typed, b: &Typed) -> Typed {
        self.compute(a.ty, format_args!("{operation} {a}, {}", b.name))
    }

    pub(super) fn compare(&mut self, predicate: &str, a: &Typed, b: &Typed) -> Typed {
        Typed { ty: a.ty.of(ScalarType::I1), ..self.binary(predicate, a, b) }
    }

    pub(super) fn select(&mut self, condition: &Typed, yes: &Typed, no: &Typed) -> Typed {
        self.compute(yes.ty, format_args!("select {condition}, {yes}, {no}"))
    }

    /// Changes the type of each lane.
    pub(super) fn convert(&mut self, operation: &str, value: Typed, element: ScalarType) -> Typed {
        let ty = value.ty.of(element);
        if ty == value.ty { value } else { self.compute(ty, format_args!("{operation} {value} to {ty}")) }
    }

    pub(super) fn bitcast(&mut self, value: Typed, ty: Type) -> Typed {
        if ty == value.ty { value } else { self.compute(ty, format_args!("bitcast {value} to {ty}")) }
    }

    /// The same bits as a vector of another element.
    pub(super) fn reinterpret(&mut self, value: Typed, element: ScalarType) -> Typed {
        let lanes = value.ty.lanes.max(1) * value.ty.element.bits() as usize / element.bits() as usize;
        self.bitcast(value, Type { element, lanes })
    }

    pub(super) fn shuffle(
        &mut self,
        first: &Typed,
        second: Option<&Typed>,
        lanes: impl Iterator<Item = usize>,
    ) -> Typed {
        let lanes: Vec<usize> = lanes.collect();
        let (second, mask) = (
            second.cloned().unwrap_or_else(|| Typed::poison(first.ty)),
            Typed::constant(Type::I32.times(lanes.len()), |lane| lanes[lane] as u64),
        );
        self.compute(first.ty.times(lanes.len()), format_args!("shufflevector {first}, {second}, {mask}"))
    }

    pub(super) fn insert(&mut self, vector: Typed, element: &Typed, lane: usize) -> Typed {
        self.compute(vector.ty, format_args!("insertelement {vector}, {element}, i32 {lane}"))
    }

    pub(super) fn extract(&mut self, vector: &Typed, lane: usize) -> Typed {
        self.compute(vector.ty.times(0), format_args!("extractelement {vector}, i32 {lane}"))
    }

    /// Calls an intrinsic. Without a result type, what is returned has no use.
    pub(super) fn call(&mut self, name: &str, result: Option<Type>, args: &[&Typed]) -> Typed {
        let list = |of: fn(&&Typed) -> String| args.iter().map(of).collect::<Vec<_>>().join(", ");
        let returns = result.map_or("void".into(), |ty| ty.to_string());
        self.declarations.insert(format!("declare {returns} @llvm.{name}({})\n", list(|arg| arg.ty.to_string())));
        let call = format!("call {returns} @llvm.{name}({})", list(|arg| arg.to_string()));
        match result {
            Some(ty) => self.compute(ty, format_args!("{call}")),
            None => {
                self.line(format_args!("{call}"));
                Typed::poison(Type::I32)
            }
        }
    }

    /// An intrinsic that is overloaded on the type of its first operand, and returns that type.
    pub(super) fn intrinsic(&mut self, name: &str, args: &[&Typed]) -> Typed {
        self.call(&format!("{name}.{}", args[0].ty.suffix()), Some(args[0].ty), args)
    }
}
