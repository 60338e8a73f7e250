//! Pure values written as trees, to look for and to make.
//!
//! | Text | Stands for |
//! | --- | --- |
//! | `(FloatAdd a b)` | a primitive or an idiom. Operands that commute match in either order |
//! | `(FloatMin a b)`, `(FloatMax a b)` | the idioms whose own names those of primitives hide |
//! | `0x3f800000`, `1` | a constant of 32 bits, or of 64 if it has 16 digits. 0 and 1 match at any width |
//! | `1.0` | a float constant of either width. One that is made is as wide as the value that is replaced |
//! | `x` | any value where the name first comes, and the same value after that |
//! | `x=(...)` | a value that also gets a name |
//! | `-x` | a float with its sign changed. It matches wherever a compiler has moved that change to |
//! | `(Either a b)` | any of these. The first is the one that is made |
//! | `(F32 a)`, `(F64 a)` | `a`, if it has that width |
//! | `(Size a)` | `a`, if its top bit is known to be clear |
//! | `(Polynomial x c2 c1 c0)` | Horner's rule |
//! | `(Pair high rest)` | a number that is the sum of two floats. As an operand it stands for `high` |
//! | `(Rest a)` | the second float of a pair. A plain float has none, and a term with that drops out of its sum |
//! | `(Twice a)` | a [`Step`], with these operands |
//!
//! Named values may be written before the pattern itself, which keeps a long sequence readable.

use std::sync::Arc;

use ir::Primitive::{self, *};
use ir::{Graph, Operator, Value, Width};
use semantics::Idiom;

/// A piece of text that patterns share: its name and its parameters, and then the text. Each use has its own named
/// values, but shares its free names with the whole rule.
pub type Step = (&'static str, &'static str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Name {
    word: &'static str,
    /// Numbers the uses of steps. A rule's own text is 0.
    scope: u32,
}

#[derive(Clone)]
pub enum Pattern {
    Constant(Width, u64),
    Float(f64),
    Free(Name),
    Named(Name, Arc<Self>),
    Negated(Arc<Self>),
    Either(Vec<Self>),
    OfWidth(Width, Arc<Self>),
    Size(Arc<Self>),
    Pair(Arc<[Self; 2]>),
    Absent,
    Primitive(Primitive, Vec<Self>),
    Idiom(Idiom, Vec<Self>),
}

/// Turns text into patterns, and panics on bad text.
pub struct PatternReader {
    steps: Vec<Step>,
    scopes: u32,
}

/// What is left of a text, and what its words stand for so far.
struct Scope {
    text: &'static str,
    number: u32,
    known: Vec<(&'static str, Pattern)>,
}

impl Scope {
    fn skips(&mut self, sign: char) -> bool {
        self.text = self.text.trim_start();
        self.text.strip_prefix(sign).map(|rest| self.text = rest).is_some()
    }

    fn word(&mut self) -> &'static str {
        let end = self.text.find(|it: char| !it.is_alphanumeric() && !"_.".contains(it)).unwrap_or(self.text.len());
        let (word, rest) = self.text.split_at(end);
        assert!(!word.is_empty(), "a word must come before {rest}");
        self.text = rest;
        word
    }
}

impl PatternReader {
    pub fn new(steps: Vec<Step>) -> Self {
        Self { steps, scopes: 0 }
    }

    pub fn read(&mut self, text: &'static str) -> Pattern {
        self.whole(Scope { text, number: 0, known: Vec::new() })
    }

    fn whole(&mut self, mut scope: Scope) -> Pattern {
        loop {
            let (names, pattern) = (scope.known.len(), self.next(&mut scope));
            if scope.text.trim().is_empty() {
                return pattern;
            }
            assert!(scope.known.len() > names, "{} follows a pattern", scope.text);
        }
    }

    fn next(&mut self, scope: &mut Scope) -> Pattern {
        if scope.skips('-') {
            return Pattern::Negated(self.next(scope).into());
        }
        let (is_operation, word) = (scope.skips('('), scope.word());
        if is_operation {
            let operands = std::iter::from_fn(|| (!scope.skips(')')).then(|| self.next(scope))).collect();
            return self.operation(word, operands);
        }
        if let Some(digits) = word.strip_prefix("0x") {
            let bits = u64::from_str_radix(digits, 16).expect("a constant has hexadecimal digits");
            return Pattern::Constant(if digits.len() == 16 { Width::W64 } else { Width::W32 }, bits);
        }
        if word.starts_with(|it: char| it.is_ascii_digit()) {
            let float = || Pattern::Float(word.parse().expect("a word that starts with a digit is a number"));
            return word.parse().map_or_else(|_| float(), |bits| Pattern::Constant(Width::W32, bits));
        }
        if scope.skips('=') {
            let inner = self.next(scope);
            return scope.known.push_mut((word, self.named(Name { word, scope: scope.number }, inner))).1.clone();
        }
        let known = scope.known.iter().find(|known| known.0 == word);
        known.map_or(Pattern::Free(Name { word, scope: 0 }), |known| known.1.clone())
    }

    fn named(&mut self, name: Name, inner: Pattern) -> Pattern {
        let Pattern::Pair(floats) = inner else { return Pattern::Named(name, inner.into()) };
        let [high, rest] = Arc::unwrap_or_clone(floats);
        Pattern::Pair([Pattern::Named(name, high.into()), rest].into())
    }

    /// Gives an operation a name that nothing else has, so that it is matched only once however often it is used.
    fn shared(&mut self, pattern: Pattern) -> Pattern {
        let (Pattern::Primitive(..) | Pattern::Idiom(..) | Pattern::Either(_)) = pattern else { return pattern };
        self.scopes += 1;
        Pattern::Named(Name { word: "", scope: self.scopes }, pattern.into())
    }

    fn operation(&mut self, word: &str, operands: Vec<Pattern>) -> Pattern {
        use Pattern::{Absent, Pair};
        if let Some(&(head, text)) = self.steps.iter().find(|step| step.0.split(' ').next() == Some(word)) {
            assert_eq!(head.split(' ').count(), 1 + operands.len(), "the operands of {head}");
            let known = head.split(' ').skip(1).zip(operands).map(|(word, it)| (word, self.shared(it))).collect();
            self.scopes += 1;
            return self.whole(Scope { text, number: self.scopes, known });
        }
        match (word, &operands[..]) {
            ("Either", _) => Pattern::Either(operands),
            ("F32", [inner]) => Pattern::OfWidth(Width::W32, inner.clone().into()),
            ("F64", [inner]) => Pattern::OfWidth(Width::W64, inner.clone().into()),
            ("Size", [inner]) => Pattern::Size(inner.clone().into()),
            ("FloatMin", _) => Pattern::Idiom(Idiom::Min, operands),
            ("FloatMax", _) => Pattern::Idiom(Idiom::Max, operands),
            ("Pair", [high, rest]) => Pair([high, rest].map(|it| self.shared(it.clone())).into()),
            ("Rest", [Pair(floats)]) => floats[1].clone(),
            ("Rest", [_]) => Absent,
            ("Polynomial", [x, first, others @ ..]) => {
                let x = self.shared(x.clone());
                let step = |sum, next: &Pattern| Pattern::Primitive(FloatMulAdd, vec![x.clone(), sum, next.clone()]);
                others.iter().fold(first.clone(), step)
            }
            ("FloatAdd", [Absent, other])
            | ("FloatAdd" | "FloatSub", [other, Absent])
            | ("FloatMulAdd", [Absent, _, other] | [_, Absent, other]) => other.clone(),
            _ => match word.parse() {
                Ok(primitive) => Pattern::Primitive(primitive, operands),
                Err(_) => Pattern::Idiom(word.parse().unwrap_or_else(|_| panic!("{word} is no operation")), operands),
            },
        }
    }
}

/// A value, or the same with its top bit changed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Signed {
    value: Value,
    is_negated: bool,
}

impl std::ops::Neg for Signed {
    type Output = Self;

    fn neg(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

fn sign_bit(graph: &Graph, value: Value) -> u64 {
    1 << (graph[value].width.bits() - 1)
}

fn float_bits(float: f64, width: Width) -> u64 {
    if width == Width::W64 { float.to_bits() } else { (float as f32).to_bits().into() }
}

impl Signed {
    fn new(graph: &Graph, value: Value) -> Self {
        let is_sign = |bits| bits == sign_bit(graph, value) && graph[value].width != Width::Bool;
        let negation = graph.made_by_constant(Xor, value).filter(|&(_, bits)| is_sign(bits));
        Self { value: negation.map_or(value, |(plain, _)| plain), is_negated: negation.is_some() }
    }

    fn bits(self, graph: &Graph) -> Option<u64> {
        Some(graph.constant_of(self.value)? ^ if self.is_negated { sign_bit(graph, self.value) } else { 0 })
    }

    fn make(self, graph: &mut Graph) -> Value {
        if self.is_negated { graph.xor_constant(self.value, sign_bit(graph, self.value)) } else { self.value }
    }

    /// Calls `accepts` with each list of operands of which `wanted` makes this value, until it accepts one. A
    /// difference that is turned round changes the sign of a zero, and all the other readings are exact.
    fn is_made_by(self, graph: &Graph, wanted: Primitive, mut accepts: impl FnMut([Self; 3]) -> bool) -> bool {
        let node = &graph[self.value];
        let Operator::Primitive(own, _) = node.op else { return false };
        let is_sum = |primitive| matches!(primitive, FloatAdd | FloatSub);
        if own != wanted && !(is_sum(own) && is_sum(wanted)) {
            return false;
        }
        let [a, b, c] = [0, 1, 2].map(|at| node.args.get(at).map_or_else(Self::default, |&it| Self::new(graph, it)));
        let b = if own == FloatSub { -b } else { b };
        let c = if own == Select && self.is_negated { -c } else { c };
        let mut any_of = |readings: &[[Self; 2]]| {
            let is_new = |&at: &usize| !readings[..at].contains(&readings[at]);
            (0..readings.len()).filter(is_new).any(|at| accepts([readings[at][0], readings[at][1], c]))
        };
        match (wanted, self.is_negated) {
            (FloatSub, false) => any_of(&[[a, -b], [b, -a]]),
            (FloatSub, true) => any_of(&[[-b, a], [-a, b]]),
            (FloatMul, true) => any_of(&[[a, -b], [b, -a], [-a, b], [-b, a]]),
            (Select, true) => any_of(&[[a, -b]]),
            (_, true) => false,
            (FloatMul | FloatMulAdd | FloatEqual, _) => any_of(&[[a, b], [b, a], [-a, -b], [-b, -a]]),
            (FloatLess | FloatLessEqual, _) => any_of(&[[a, b], [-b, -a]]),
            (And, _) if b.bits(graph).is_some_and(|mask| mask < sign_bit(graph, b.value)) => any_of(&[[a, b], [-a, b]]),
            (Add | And | Or | Xor | FloatAdd, _) => any_of(&[[a, b], [b, a]]),
            _ => any_of(&[[a, b]]),
        }
    }
}

/// The values that a match has found, and those that have been made from them.
#[derive(Default)]
struct Names(Vec<(Name, Signed)>);

impl Names {
    fn get(&self, name: Name) -> Option<Signed> {
        self.0.iter().rev().find(|known| known.0.scope == name.scope && known.0.word == name.word).map(|known| known.1)
    }
}

/// What is still to be matched. A failure there makes an earlier operation try its other readings.
type Remainder<'a> = &'a mut dyn FnMut(&mut Names) -> bool;

impl Pattern {
    /// If this matches the value, returns what `new` makes of it. A pair that is made takes the place of a pair that is
    /// matched: the value is then the rest, and the high float is replaced here.
    pub fn rewrite(&self, new: &Self, graph: &mut Graph, value: Value) -> Option<Value> {
        let (names, width) = (&mut Names::default(), graph[value].width);
        let (high, [old, new]) = match (self, new) {
            (Self::Pair(old), Self::Pair(new)) => (Some([&old[0], &new[0]]), [&old[1], &new[1]]),
            _ => (None, [self, new]),
        };
        // A compiler moves a change of sign into the operands of these.
        let hides_sign = matches!(graph[value].op, Operator::Primitive(Select, _) | Operator::Idiom(Idiom::Scale));
        let is_match = |&is_negated: &bool| old.search(graph, Signed { value, is_negated }, names, &mut |_| true);
        let is_negated = [false, true].into_iter().take(1 + usize::from(hides_sign)).find(is_match)?;
        if let Some([old, new]) = high.map(|patterns| patterns.map(|it| it.make(graph, names, width))) {
            graph.replace(old, new);
        }
        Some(Signed { value: new.make(graph, names, width), is_negated }.make(graph))
    }

    /// Leaves `names` as they were if it fails.
    fn search(&self, graph: &Graph, found: Signed, names: &mut Names, then: Remainder<'_>) -> bool {
        let node = &graph[found.value];
        match self {
            Self::Constant(width, bits) => {
                found.bits(graph) == Some(*bits) && (node.width == *width || *bits <= 1) && then(names)
            }
            Self::Float(float) => found.bits(graph) == Some(float_bits(*float, node.width)) && then(names),
            Self::Free(name) | Self::Named(name, _) if let Some(known) = names.get(*name) => {
                (known == found || known.bits(graph).is_some_and(|bits| found.bits(graph) == Some(bits))) && then(names)
            }
            Self::Free(name) | Self::Named(name, _) => {
                names.0.push((*name, found));
                let is_match = match self {
                    Self::Named(_, inner) => inner.search(graph, found, names, then),
                    _ => then(names),
                };
                if !is_match {
                    names.0.pop();
                }
                is_match
            }
            Self::Negated(inner) => inner.search(graph, -found, names, then),
            Self::Either(choices) => choices.iter().any(|choice| choice.search(graph, found, names, then)),
            Self::OfWidth(width, inner) => node.width == *width && inner.search(graph, found, names, then),
            Self::Size(inner) => {
                !found.is_negated
                    && node.facts.max < sign_bit(graph, found.value)
                    && inner.search(graph, found, names, then)
            }
            Self::Pair(floats) => floats[0].search(graph, found, names, then),
            Self::Absent => unreachable!("the rest of a plain float is only a term of a sum"),
            Self::Primitive(wanted, operands) => {
                found.is_made_by(graph, *wanted, |args| Self::search_all(operands, graph, &args, names, then))
            }
            Self::Idiom(wanted, operands) if node.op == Operator::Idiom(*wanted) => {
                let mut args: Vec<Signed> = node.args.iter().map(|&arg| Signed::new(graph, arg)).collect();
                args[0].is_negated ^= found.is_negated;
                (!found.is_negated || *wanted == Idiom::Scale) && Self::search_all(operands, graph, &args, names, then)
            }
            Self::Idiom(..) => false,
        }
    }

    fn search_all(patterns: &[Self], graph: &Graph, args: &[Signed], names: &mut Names, then: Remainder<'_>) -> bool {
        let Some((first, others)) = patterns.split_first() else { return then(names) };
        // A look at the later operands saves a long search down the wrong side of a sum.
        others.iter().zip(&args[1..]).all(|(other, &arg)| other.may_match(graph, arg, names))
            && first
                .search(graph, args[0], names, &mut |names| Self::search_all(others, graph, &args[1..], names, then))
    }

    /// Looks no further than the value's own operation.
    fn may_match(&self, graph: &Graph, found: Signed, names: &mut Names) -> bool {
        match self {
            Self::Named(name, inner) if names.get(*name).is_none() => inner.may_match(graph, found, names),
            Self::Free(name) if names.get(*name).is_none() => true,
            Self::Negated(inner) => inner.may_match(graph, -found, names),
            Self::Either(choices) => choices.iter().any(|choice| choice.may_match(graph, found, names)),
            Self::OfWidth(_, inner) | Self::Size(inner) => inner.may_match(graph, found, names),
            Self::Pair(floats) => floats[0].may_match(graph, found, names),
            Self::Primitive(wanted, _) => found.is_made_by(graph, *wanted, |_| true),
            Self::Idiom(wanted, _) => graph[found.value].op == Operator::Idiom(*wanted),
            _ => self.search(graph, found, names, &mut |_| true),
        }
    }

    /// `floats` is the width of float constants, and of integers that become floats.
    fn make(&self, graph: &mut Graph, names: &mut Names, floats: Width) -> Value {
        if let Self::Free(name) | Self::Named(name, _) = self
            && let Some(known) = names.get(*name)
        {
            return known.make(graph);
        }
        let mut all = |operands: &[Self]| operands.iter().map(|it| it.make(graph, names, floats)).collect::<Vec<_>>();
        match self {
            Self::Constant(width, bits) => graph.constant(*width, *bits),
            Self::Float(float) => graph.constant(floats, float_bits(*float, floats)),
            Self::Free(name) => panic!("{} is used before it is given", name.word),
            Self::Absent => unreachable!("the rest of a plain float is only a term of a sum"),
            Self::Either(choices) => choices[0].make(graph, names, floats),
            Self::OfWidth(width, inner) => inner.make(graph, names, *width),
            Self::Size(inner) => inner.make(graph, names, floats),
            Self::Pair(pair) => pair[0].make(graph, names, floats),
            Self::Named(name, inner) => {
                let value = inner.make(graph, names, floats);
                names.0.push((*name, Signed { value, is_negated: false }));
                value
            }
            Self::Negated(inner) => Signed { value: inner.make(graph, names, floats), is_negated: true }.make(graph),
            Self::Primitive(primitive, operands) => {
                let args = all(operands);
                let own = graph[args[usize::from(*primitive == Select)]].width;
                graph.apply(*primitive, if *primitive == SignedToFloat { floats } else { own }, &args)
            }
            Self::Idiom(idiom, operands) => {
                let args = all(operands);
                graph.idiom(*idiom, &args, if *idiom == Idiom::Exponent { Width::W32 } else { graph[args[0]].width })
            }
        }
    }
}
