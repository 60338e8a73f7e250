//! C's arithmetic. A number is 64 bits: an integer that has been extended by its sign or with zeros, or an `f64`.

use device::lanes_of;
use half::{bf16, f16};
use symbols::debug_info::{Scalar, Type, TypeKind};

use crate::Result;
use crate::error::fail;

/// A type that has at most eight bytes and is a number, an enumeration or a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Numeric {
    pub scalar: Scalar,
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operation {
    pub fn compares(self) -> bool {
        self as u8 >= Self::Equal as u8
    }

    pub fn needs_integers(self) -> bool {
        (Self::Remainder as u8..=Self::ShiftRight as u8).contains(&(self as u8))
    }

    #[inline(always)]
    fn compare<T: PartialOrd>(self, a: T, b: T) -> u64 {
        u64::from(match self {
            Self::Equal => a == b,
            Self::Unequal => a != b,
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::Greater => a > b,
            _ => a >= b,
        })
    }
}

impl Numeric {
    pub const BOOL: Self = Self { scalar: Scalar::Bool, bytes: 1 };
    pub const INT: Self = Self { scalar: Scalar::Signed, bytes: 4 };
    pub const UNSIGNED: Self = Self { scalar: Scalar::Unsigned, bytes: 4 };
    pub const LONG: Self = Self { scalar: Scalar::Signed, bytes: 8 };
    pub const UNSIGNED_LONG: Self = Self { scalar: Scalar::Unsigned, bytes: 8 };
    pub const FLOAT: Self = Self { scalar: Scalar::Float, bytes: 4 };
    pub const DOUBLE: Self = Self { scalar: Scalar::Float, bytes: 8 };

    pub fn of(ty: &Type) -> Option<Self> {
        let scalar = match ty.kind {
            TypeKind::Scalar(scalar) | TypeKind::Enumeration(scalar, _) => scalar,
            TypeKind::Pointer(..) | TypeKind::Reference(_) => Scalar::Unsigned,
            _ => return None,
        };
        (1..=8).contains(&ty.bytes).then_some(Self { scalar, bytes: ty.bytes })
    }

    pub fn ty(self) -> Type {
        let size = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        let name: String = match (self.scalar, self.bytes) {
            (Scalar::Bool, _) => "bool".into(),
            (Scalar::Signed, _) => size.into(),
            (Scalar::Unsigned, _) => format!("unsigned {size}"),
            (Scalar::BrainFloat, _) => "__bf16".into(),
            (Scalar::Float, 2) => "_Float16".into(),
            (Scalar::Float, 4) => "float".into(),
            (Scalar::Float, _) => "double".into(),
        };
        Type::new(name, self.bytes, TypeKind::Scalar(self.scalar))
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float | Scalar::BrainFloat)
    }

    /// The type in which C computes with the two.
    pub fn common(self, other: Self) -> Self {
        let promoted = |it: Self| {
            if it.bytes >= 4 {
                it
            } else if it.is_float() {
                Self::FLOAT
            } else {
                Self::INT
            }
        };
        let rank = |it: &Self| (it.is_float(), it.bytes, it.scalar == Scalar::Unsigned);
        std::cmp::max_by_key(promoted(self), promoted(other), rank)
    }

    /// From the bits that memory has, which may have others above them.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> u64 {
        let unused = 64 - 8 * self.bytes;
        match (self.scalar, self.bytes) {
            (Scalar::Signed, _) => ((bits << unused).cast_signed() >> unused).cast_unsigned(),
            (Scalar::Float, 2) => f16::from_bits(bits as u16).to_f64().to_bits(),
            (Scalar::Float, 4) => f64::from(f32::from_bits(bits as u32)).to_bits(),
            (Scalar::BrainFloat, _) => bf16::from_bits(bits as u16).to_f64().to_bits(),
            _ => bits << unused >> unused,
        }
    }

    #[inline(always)]
    pub fn encode(self, number: u64) -> u64 {
        match (self.scalar, self.bytes) {
            (Scalar::Float, 2) => f16::from_f64(f64::from_bits(number)).to_bits().into(),
            (Scalar::Float, 4) => (f64::from_bits(number) as f32).to_bits().into(),
            (Scalar::BrainFloat, _) => bf16::from_f64(f64::from_bits(number)).to_bits().into(),
            _ => number,
        }
    }

    /// Wraps or rounds a result to this type.
    #[inline(always)]
    fn narrow(self, number: u64) -> u64 {
        self.decode(self.encode(number))
    }

    #[inline(always)]
    pub fn convert(self, number: u64, to: Self) -> u64 {
        let float = f64::from_bits(number);
        to.narrow(match (self.is_float(), to.scalar) {
            (true, Scalar::Bool) => (float != 0.0).into(),
            (false, Scalar::Bool) => (number != 0).into(),
            (true, Scalar::Signed | Scalar::Unsigned) => float as i128 as u64,
            (false, _) if to.is_float() && self.scalar == Scalar::Signed => (number.cast_signed() as f64).to_bits(),
            (false, _) if to.is_float() => (number as f64).to_bits(),
            _ => number,
        })
    }

    #[inline(always)]
    pub fn apply(self, operation: Operation, a: u64, b: u64) -> Result<u64> {
        let ([x, y], [i, j]) = ([a, b].map(f64::from_bits), [a, b].map(u64::cast_signed));
        let is_signed = self.scalar == Scalar::Signed;
        Ok(self.narrow(match operation {
            _ if operation.compares() && self.is_float() => return Ok(operation.compare(x, y)),
            _ if operation.compares() => {
                return Ok(if is_signed { operation.compare(i, j) } else { operation.compare(a, b) });
            }
            Operation::Add if self.is_float() => (x + y).to_bits(),
            Operation::Subtract if self.is_float() => (x - y).to_bits(),
            Operation::Multiply if self.is_float() => (x * y).to_bits(),
            _ if self.is_float() => (x / y).to_bits(),
            Operation::Add => a.wrapping_add(b),
            Operation::Subtract => a.wrapping_sub(b),
            Operation::Multiply => a.wrapping_mul(b),
            Operation::Divide | Operation::Remainder if b == 0 => return fail("Division by zero"),
            Operation::Divide if is_signed => i.wrapping_div(j).cast_unsigned(),
            Operation::Divide => a / b,
            Operation::Remainder if is_signed => i.wrapping_rem(j).cast_unsigned(),
            Operation::Remainder => a % b,
            Operation::And => a & b,
            Operation::Or => a | b,
            Operation::Xor => a ^ b,
            _ if b >= 8 * self.bytes => return fail("The shift count is negative, or not less than the type's width"),
            Operation::ShiftLeft => a << b,
            _ if is_signed => (i >> b).cast_unsigned(),
            _ => a >> b,
        }))
    }
}

impl Numeric {
    /// Replaces each of `left` that is among `lanes` by a result. The others may change too.
    pub fn apply_to_rows(self, operation: Operation, left: &mut [u64], right: &[u64; 64], lanes: u64) -> Result<()> {
        // Each common operation on integers gets a loop of its own, in which nothing is left to decide.
        macro_rules! loops {
            ($($common:ident),*) => {
                match (operation, self.scalar) {
                    $((Operation::$common, Scalar::Signed) => self.apply_to_all(Scalar::Signed, Operation::$common, left, right),
                    (Operation::$common, Scalar::Unsigned) => self.apply_to_all(Scalar::Unsigned, Operation::$common, left, right),)*
                    _ => lanes_of(lanes).try_for_each(|lane| self.apply(operation, left[lane], right[lane]).map(|it| left[lane] = it)),
                }
            };
        }
        loops!(Add, Multiply, Equal, Less, Greater, AtLeast)
    }

    #[inline(always)]
    fn apply_to_all(self, scalar: Scalar, operation: Operation, left: &mut [u64], right: &[u64; 64]) -> Result<()> {
        left.iter_mut()
            .zip(right)
            .try_for_each(|(a, &b)| Self { scalar, ..self }.apply(operation, *a, b).map(|it| *a = it))
    }
}
