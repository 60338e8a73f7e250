//! Pure values written as trees, to look for and to make.
//!
//! | Text | Stands for |
//! | --- | --- |
//! | `(FloatAdd a b)` | a primitive or an idiom. Operands that commute match in either order |
//! | `0x3f800000`, `1` | a constant. One that is made has 32 bits |
//! | `x` | any value where the name first comes, and the same value after that |
//! | `x=(...)` | a value that also gets a name |
//! | `-x` | a float with its sign changed |
//! | `(Either a b)` | the first of these that matches. `(FloatSub a b)` matches `(FloatAdd a -b)` too |
//!
//! Named values may be written before the pattern itself, which keeps a long sequence readable.

use std::sync::Arc;

use ir::Primitive::{self, *};
use ir::{Graph, Operator, Value, Width};
use semantics::Idiom;

#[derive(Clone)]
pub enum Pattern {
    Constant(u64),
    Name(&'static str),
    Named(&'static str, Arc<Self>),
    Negated(Box<Self>),
    Either(Vec<Self>),
    Primitive(Primitive, Vec<Self>),
    Idiom(Idiom, Vec<Self>),
}

pub type Names = Vec<(&'static str, Value)>;

fn sign_bit(graph: &Graph, value: Value) -> u64 {
    1 << (graph[value].width.bits() - 1)
}

pub fn value_of(names: &Names, name: &str) -> Option<Value> {
    names.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

impl Pattern {
    /// Panics on bad text.
    pub fn new(mut text: &'static str) -> Self {
        let mut named = Vec::new();
        loop {
            let pattern = Self::read(&mut text, &mut named);
            if text.trim().is_empty() {
                return pattern;
            }
            assert!(matches!(pattern, Self::Named(..)), "{text} follows a pattern");
        }
    }

    /// `named` has those that have been given a name so far.
    fn read(text: &mut &'static str, named: &mut Vec<Self>) -> Self {
        if Self::skips(text, '-') {
            return Self::Negated(Self::read(text, named).into());
        }
        let is_operation = Self::skips(text, '(');
        let word;
        (word, *text) = text.split_at(text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len()));
        assert!(!word.is_empty(), "a word must come before {text}");
        if is_operation {
            let operands: Vec<Self> =
                std::iter::from_fn(|| (!Self::skips(text, ')')).then(|| Self::read(text, named))).collect();
            return match word.parse() {
                _ if word == "Either" => Self::Either(operands),
                Ok(FloatSub) => {
                    let sum =
                        Self::Primitive(FloatAdd, vec![operands[0].clone(), Self::Negated(operands[1].clone().into())]);
                    Self::Either(vec![Self::Primitive(FloatSub, operands), sum])
                }
                Ok(primitive) => Self::Primitive(primitive, operands),
                Err(_) => Self::Idiom(word.parse().expect("an operation is a primitive or an idiom"), operands),
            };
        }
        match word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u64::from_str_radix(digits, 16)) {
            Ok(bits) => Self::Constant(bits),
            Err(_) if Self::skips(text, '=') => {
                let inner = Self::read(text, named);
                named.push_mut(Self::Named(word, inner.into())).clone()
            }
            Err(_) => {
                let earlier = named.iter().find(|it| matches!(it, Self::Named(name, _) if *name == word));
                earlier.cloned().unwrap_or(Self::Name(word))
            }
        }
    }

    fn skips(text: &mut &'static str, sign: char) -> bool {
        *text = text.trim_start();
        text.strip_prefix(sign).map(|rest| *text = rest).is_some()
    }

    /// Adds to `names`, even if it fails.
    pub fn matches(&self, graph: &Graph, value: Value, names: &mut Names) -> bool {
        let node = &graph[value];
        let (operands, commutes) = match (self, &node.op) {
            (Self::Constant(bits), _) => return graph.constant_of(value) == Some(*bits),
            (Self::Name(name), _) => {
                return value_of(names, name).unwrap_or_else(|| names.push_mut((name, value)).1) == value;
            }
            (Self::Named(name, _), _) if let Some(known) = value_of(names, name) => return known == value,
            (Self::Named(name, inner), _) => {
                names.push((name, value));
                return inner.matches(graph, value, names);
            }
            (Self::Either(choices), _) => {
                let known = names.len();
                return choices.iter().any(|choice| {
                    names.truncate(known);
                    choice.matches(graph, value, names)
                });
            }
            (Self::Negated(inner), _) => {
                let negation = graph.made_by_constant(Xor, value).filter(|&(_, bits)| bits == sign_bit(graph, value));
                return negation.is_some_and(|(plain, _)| inner.matches(graph, plain, names));
            }
            (Self::Primitive(wanted, operands), Operator::Primitive(own, _)) if wanted == own => {
                (operands, matches!(own, Add | And | Or | Xor | FloatAdd | FloatMul | FloatMulAdd))
            }
            (Self::Idiom(wanted, operands), Operator::Idiom(own)) if wanted == own => (operands, false),
            _ => return false,
        };
        let known = names.len();
        [[0, 1, 2], [1, 0, 2]][..1 + usize::from(commutes)].iter().any(|order| {
            names.truncate(known);
            operands.iter().zip(order).all(|(operand, &index)| operand.matches(graph, node.args[index], names))
        })
    }

    pub fn make(&self, graph: &mut Graph, names: &mut Names) -> Value {
        if let Self::Name(name) | Self::Named(name, _) = self
            && let Some(known) = value_of(names, name)
        {
            return known;
        }
        let mut all = |operands: &[Self]| operands.iter().map(|it| it.make(graph, names)).collect::<Vec<_>>();
        match self {
            Self::Constant(bits) => graph.constant(Width::W32, *bits),
            Self::Name(name) => panic!("{name} is used before it is given"),
            Self::Either(choices) => choices[0].make(graph, names),
            Self::Named(name, inner) => {
                let value = inner.make(graph, names);
                names.push_mut((name, value)).1
            }
            Self::Negated(inner) => {
                let value = inner.make(graph, names);
                graph.xor_constant(value, sign_bit(graph, value))
            }
            Self::Primitive(primitive, operands) => {
                let args = all(operands);
                graph.apply(*primitive, graph[args[usize::from(*primitive == Select)]].width, &args)
            }
            Self::Idiom(idiom, operands) => {
                let args = all(operands);
                graph.idiom(*idiom, &args, if *idiom == Idiom::Exponent { Width::W32 } else { graph[args[0]].width })
            }
        }
    }
}
