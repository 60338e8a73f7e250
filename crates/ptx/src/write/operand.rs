//! The operands of instructions. Registers hold plain bits, which each instruction reads as it will.

use std::fmt::{self, Display, Formatter};

use ir::Width;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PtxOperand {
    Register(Width, u32),
    Constant(Width, u64),
    /// A special register of 32 bits, or a variable's address.
    Named(&'static str),
}

impl PtxOperand {
    pub const TRUE: Self = Self::Constant(Width::Bool, 1);
    pub const FALSE: Self = Self::Constant(Width::Bool, 0);
    /// Of the thread within its wave.
    pub const POSITION: Self = Self::Named("%position");

    pub fn width(self) -> Width {
        match self {
            Self::Register(width, _) | Self::Constant(width, _) => width,
            Self::Named(_) => Width::W32,
        }
    }

    /// What goes before an instruction that runs only if this holds.
    pub fn guard(self) -> impl Display {
        fmt::from_fn(move |f| if self == Self::TRUE { Ok(()) } else { write!(f, "@{self} ") })
    }
}

impl From<u32> for PtxOperand {
    fn from(number: u32) -> Self {
        Self::Constant(Width::W32, number.into())
    }
}

impl Display for PtxOperand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(width, number) => write!(f, "%{}{number}", ["p", "r", "d"][width as usize]),
            Self::Constant(Width::Bool, bit) => write!(f, "%{}", bit != 0),
            Self::Constant(_, number @ ..1024) => write!(f, "{number}"),
            Self::Constant(_, bits) => write!(f, "{bits:#x}"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

/// The type of instructions that only move bits.
pub fn bits(width: Width) -> &'static str {
    ["pred", "b32", "b64"][width as usize]
}

pub fn list(operands: &[PtxOperand]) -> impl Display {
    fmt::from_fn(move |f| {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators.zip(operands).try_for_each(|(separator, operand)| write!(f, "{separator}{operand}"))
    })
}
