//! C expressions. Parsing one binds its names for one place in the code and checks its types, so that evaluating it for
//! a thread is quick enough for a breakpoint's condition.

mod condition;
mod evaluate;
mod names;
mod numbers;
mod operators;
mod parse;
mod source_text;
mod tokens;
mod trust;

use isa::Register;
use symbols::debug_info::{Piece, Type};

pub use self::condition::BlockVerdict;
pub use self::evaluate::{Target, Value};
pub use self::names::Scope;
pub(crate) use self::numbers::Numeric;
use self::numbers::Operation;
pub use self::operators::Child;
pub(crate) use self::operators::named_members;

#[derive(Clone)]
pub struct Term {
    pub ty: Type,
    node: Node,
    reach: Reach,
    /// Of the tree below it. This is limited, since evaluating recurses.
    height: u32,
}

/// What a value can depend on, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Launch,
    Block,
    Thread,
}

#[derive(Clone)]
enum Node {
    Number(u64),
    Bytes(Vec<u8>),
    Missing(&'static str),
    Variable(Located),
    /// So far into the launch's arguments.
    Argument(usize),
    /// One axis, or all three.
    Builtin(Builtin, Option<usize>),
    /// The first of as many as the type needs.
    Register(Register),
    Pc,
    /// What is at a flat address.
    At(Box<Term>),
    AddressOf(Box<Term>),
    /// The part of the first that starts as many bytes into it as the second says.
    Part(Box<[Term; 2]>),
    /// The first bit and the width of a field, in the bytes of the term.
    Bits(Box<Term>, u32, u32),
    /// From the term's type to this one's.
    Convert(Box<Term>),
    /// Both operands have the same type.
    Binary(Operation, Box<[Term; 2]>),
    /// `a ? b : c`, which serves `&&` and `||` too.
    Choice(Box<[Term; 3]>),
    Assignment(Box<[Term; 2]>),
}

/// A variable's place in one frame.
#[derive(Clone)]
struct Located {
    pieces: Vec<Piece>,
    /// That of the frame.
    depth: usize,
    /// The register with the base of the frame, and what that is divided by. A kernel's frame is at 0.
    frame: Option<(Register, u64)>,
    /// Optimised code says where a variable is only for the lanes that are active.
    needs_active_lane: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Builtin {
    ThreadIndex,
    BlockIndex,
    BlockSize,
    GridSize,
    WaveSize,
    Lane,
}

impl Node {
    fn operands(&self) -> &[Term] {
        match self {
            Node::At(one) | Node::AddressOf(one) | Node::Bits(one, ..) | Node::Convert(one) => {
                std::slice::from_ref(one)
            }
            Node::Part(two) | Node::Binary(_, two) | Node::Assignment(two) => &two[..],
            Node::Choice(three) => &three[..],
            _ => &[],
        }
    }
}

impl Term {
    fn new(ty: Type, node: Node) -> Self {
        let operands = node.operands();
        let own = match node {
            Node::Builtin(Builtin::BlockIndex | Builtin::BlockSize, _) => Reach::Block,
            Node::Builtin(Builtin::ThreadIndex | Builtin::Lane, _) => Reach::Thread,
            Node::Variable(_) | Node::Register(_) | Node::Pc | Node::At(_) => Reach::Thread,
            _ => Reach::Launch,
        };
        let reach = operands.iter().map(|operand| operand.reach).fold(own, Reach::max);
        Self { ty, reach, height: operands.iter().map(|operand| operand.height + 1).max().unwrap_or(0), node }
    }

    /// A value that has been read.
    pub fn constant(ty: Type, bytes: Vec<u8>) -> Self {
        Self::new(ty, Node::Bytes(bytes))
    }

    /// Whether it means something where no thread can be looked at.
    pub fn needs_no_thread(&self) -> bool {
        let is_own = matches!(self.node, Node::Register(_) | Node::Pc | Node::Builtin(..));
        !is_own && self.node.operands().iter().all(Self::needs_no_thread)
    }

    /// The two sides, if it is an assignment. The second has the type of the first.
    pub fn assignment(&self) -> Option<&[Self; 2]> {
        if let Node::Assignment(sides) = &self.node { Some(sides) } else { None }
    }
}
