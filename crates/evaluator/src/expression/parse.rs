//! The grammar: C's expressions without calls, and gdb's `@`.

use symbols::debug_info::{Scalar, Type};

use super::numbers::Operation;
use super::tokens::{self, Token};
use super::{Node, Numeric, Scope, Term};
use crate::Result;
use crate::error::fail;

/// For brackets, and for the tree that operators make.
const DEEPEST: u32 = 100;
const LONGEST_TEXT: usize = 1 << 14;

/// With how tightly each binds. `@` lies between the shifts and the sums, as in gdb.
const BINARY: [(&str, u8, Option<Operation>); 19] = {
    use Operation::*;
    [
        ("||", 1, None),
        ("&&", 2, None),
        ("|", 3, Some(Or)),
        ("^", 4, Some(Xor)),
        ("&", 5, Some(And)),
        ("==", 6, Some(Equal)),
        ("!=", 6, Some(Unequal)),
        ("<", 7, Some(Less)),
        ("<=", 7, Some(AtMost)),
        (">", 7, Some(Greater)),
        (">=", 7, Some(AtLeast)),
        ("<<", 8, Some(ShiftLeft)),
        (">>", 8, Some(ShiftRight)),
        ("@", 9, None),
        ("+", 10, Some(Add)),
        ("-", 10, Some(Subtract)),
        ("*", 11, Some(Multiply)),
        ("/", 11, Some(Divide)),
        ("%", 11, Some(Remainder)),
    ]
};

/// The words that can make up the name of a type without debug information.
const TYPE_WORDS: [&str; 14] = [
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "_Float16", "__half",
    "half", "__bf16",
];
const QUALIFIERS: [&str; 6] = ["const", "volatile", "struct", "class", "union", "enum"];

#[derive(Clone, Copy)]
struct Parser<'a> {
    scope: &'a Scope<'a>,
    rest: &'a str,
    depth: u32,
}

impl Scope<'_> {
    pub fn parse(&self, text: &str) -> Result<Term> {
        if text.len() > LONGEST_TEXT {
            return fail(format!("The expression is longer than {LONGEST_TEXT} bytes."));
        }
        let mut parser = Parser { scope: self, rest: text.trim().trim_end_matches(';'), depth: 0 };
        let term = parser.assignment()?;
        if parser.rest.is_empty() { Ok(term) } else { parser.complain() }
    }

    /// `None` if the text is not just the name of a type.
    pub fn parse_type(&self, text: &str) -> Option<Type> {
        let mut parser = Parser { scope: self, rest: text.trim(), depth: 0 };
        parser.type_name().filter(|_| parser.rest.is_empty())
    }
}

impl<'a> Parser<'a> {
    fn complain<T>(&self) -> Result<T> {
        if !self.rest.is_empty() {
            tokens::first(self.rest)?;
        }
        fail(format!("A syntax error in expression, near `{}'.", self.rest))
    }

    /// Takes the next token if `choose` makes something of it.
    fn take<T>(&mut self, choose: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        let (token, length) = tokens::first(self.rest).ok()?;
        choose(token).inspect(|_| self.rest = self.rest[length..].trim_start())
    }

    fn has(&mut self, sign: &'static str) -> bool {
        self.take(|token| (token == Token::Sign(sign)).then_some(())).is_some()
    }

    fn expect(&mut self, sign: &'static str) -> Result<()> {
        if self.has(sign) { Ok(()) } else { self.complain() }
    }

    fn name_if(&mut self, is_wanted: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        self.take(|token| if let Token::Name(name) = token { is_wanted(name).then_some(name) } else { None })
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Term>) -> Result<Term> {
        self.depth += 1;
        let term = if self.depth > 2 * DEEPEST { too_deep() } else { parse(self).and_then(limited) };
        self.depth -= 1;
        term
    }

    fn assignment(&mut self) -> Result<Term> {
        self.nested(|this| {
            let left = this.binary(1)?;
            if this.has("?") {
                let chosen = this.assignment()?;
                this.expect(":")?;
                return Term::choice(left, chosen, this.assignment()?);
            }
            let compound = |token| {
                let Token::Sign(sign) = token else { return None };
                BINARY.iter().find(|it| sign.strip_suffix('=') == Some(it.0))?.2
            };
            match this.take(compound) {
                Some(operation) => left.clone().assigned(left.binary(operation, this.assignment()?)?),
                None if this.has("=") => left.assigned(this.assignment()?),
                None => Ok(left),
            }
        })
    }

    fn binary(&mut self, least: u8) -> Result<Term> {
        let mut left = self.unary()?;
        let operator = |token| BINARY.into_iter().find(|it| token == Token::Sign(it.0) && it.1 >= least);
        while let Some((sign, tightness, operation)) = self.take(operator) {
            let right = self.binary(tightness + 1)?;
            left = limited(match operation {
                Some(operation) => left.binary(operation, right)?,
                None if sign == "@" => left.repeated(self.scope.count(right)?)?,
                None => left.logical(sign == "&&", right)?,
            })?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Term> {
        self.nested(|this| {
            let number = |value| Term::number(Numeric::INT, value);
            if let Some(ty) = this.bracketed_type() {
                return this.unary()?.cast(ty);
            } else if this.name_if(|name| name == "sizeof").is_some() {
                let ty = this.bracketed_type().map_or_else(|| Ok(this.unary()?.referent().ty), Ok)?;
                return Ok(Term::number(Numeric::UNSIGNED_LONG, ty.bytes));
            }
            match ["-", "+", "~", "!", "*", "&"].into_iter().find(|sign| this.has(sign)) {
                Some("-") => this.unary()?.binary(Operation::Multiply, number(u64::MAX)),
                Some("+") => this.unary()?.binary(Operation::Multiply, number(1)),
                Some("~") => this.unary()?.binary(Operation::Xor, number(u64::MAX)),
                Some("!") => this.unary()?.binary(Operation::Equal, number(0)),
                Some("*") => this.unary()?.dereferenced(),
                Some(_) => this.unary()?.address(),
                None => this.postfix(),
            }
        })
    }

    fn postfix(&mut self) -> Result<Term> {
        let mut term = self.primary()?;
        loop {
            term = limited(if self.has("[") {
                let index = self.assignment()?;
                self.expect("]")?;
                term.element(index)?
            } else if self.has(".") || self.has("->") {
                let Some(name) = self.name_if(|_| true) else { return self.complain() };
                term.member(name, self.scope.code.info())?
            } else if self.has("(") {
                return fail("Functions cannot be called from the debugger.");
            } else {
                return Ok(term);
            })?;
        }
    }

    fn primary(&mut self) -> Result<Term> {
        if self.has("(") {
            let inner = self.assignment()?;
            return self.expect(")").map(|()| inner);
        }
        if let Some(name) = self.name_if(|_| true) {
            let mut after = *self;
            if after.has("@") && after.name_if(|word| word == "entry").is_some() {
                *self = after;
                return self.scope.entry_value(name);
            }
            return self.scope.lookup(name);
        }
        let number = |token| {
            if let Token::Number(ty, value) = token { Some(Term::new(ty.ty(), Node::Number(value))) } else { None }
        };
        self.take(number).map_or_else(|| self.complain(), Ok)
    }

    fn bracketed_type(&mut self) -> Option<Type> {
        let mut ahead = *self;
        let ty = ahead.has("(").then(|| ahead.type_name())??;
        ahead.has(")").then(|| *self = ahead).map(|()| ty)
    }

    fn type_name(&mut self) -> Option<Type> {
        let skip_qualifiers = |this: &mut Self| while this.name_if(|name| QUALIFIERS.contains(&name)).is_some() {};
        skip_qualifiers(self);
        let is_type_word =
            |name: &str| TYPE_WORDS.contains(&name) && (name != "half" || self.scope.lookup(name).is_err());
        let mut ahead = *self;
        let words: Vec<_> = std::iter::from_fn(|| ahead.name_if(is_type_word)).collect();
        *self = ahead;
        let mut ty = if words.is_empty() { self.declared_type()? } else { plain_type(&words) };
        for _ in 0..DEEPEST {
            skip_qualifiers(self);
            if !self.has("*") {
                break;
            }
            ty = ty.pointer();
        }
        Some(ty)
    }

    fn declared_type(&mut self) -> Option<Type> {
        let start = self.rest;
        let mut name = self.name_if(|_| true)?;
        if self.scope.lookup(name).is_ok() {
            return None;
        }
        if self.rest.starts_with('<') {
            let mut open = 0;
            let closes = |letter| {
                open += i32::from(letter == '<') - i32::from(letter == '>');
                open == 0
            };
            self.rest = self.rest.split_once(closes)?.1.trim_start();
            name = start[..start.len() - self.rest.len()].trim_end();
        }
        self.scope.named_type(name)
    }
}

fn plain_type(words: &[&str]) -> Type {
    let has = |word| words.contains(&word);
    let integer = if has("unsigned") { Scalar::Unsigned } else { Scalar::Signed };
    let kinds = [
        ("bool", Scalar::Bool, 1),
        ("char", integer, 1),
        ("short", integer, 2),
        ("double", Scalar::Float, 8),
        ("long", integer, 8),
        ("float", Scalar::Float, 4),
        ("_Float16", Scalar::Float, 2),
        ("__half", Scalar::Float, 2),
        ("half", Scalar::Float, 2),
        ("__bf16", Scalar::BrainFloat, 2),
    ];
    let (_, scalar, bytes) = kinds.into_iter().find(|(word, ..)| has(word)).unwrap_or(("int", integer, 4));
    if has("void") { Type::void() } else { Numeric { scalar, bytes }.ty() }
}

fn limited(term: Term) -> Result<Term> {
    if term.height > DEEPEST { too_deep() } else { Ok(term) }
}

fn too_deep() -> Result<Term> {
    fail(format!("The expression nests more than {DEEPEST} deep."))
}
