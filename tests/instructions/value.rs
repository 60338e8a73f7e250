//! The values in test files: C's integer expressions without spaces, over `lane`, `lanes` and `reg`.
//!
//! A float (`1.5`, `3p-2`, `inf`, `float(lane)`) stands for its bits at the column's width, or with `b` after it as a
//! bf16. `[a,b]` and `[a,b,c,d]` pack halves and bytes into a dword, lowest first.

use half::{bf16, f16};

#[derive(Clone, Copy)]
pub struct Scope {
    pub width: u32,
    pub lane: usize,
    pub lanes: usize,
    pub reg: usize,
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 7] =
    [&["|"], &["^"], &["&"], &["==", "<", ">"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

pub fn float_bits(value: f64, width: u32) -> u64 {
    match width {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn evaluate(text: &str, scope: Scope) -> u64 {
    if let Some(parts) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let width = 32 / parts.split(',').count() as u32;
        return parts.rsplit(',').fold(0, |packed, part| packed << width | evaluate(part, Scope { width, ..scope }));
    }
    let mut parser = Parser { rest: text, scope };
    let value = parser.choice();
    assert!(parser.rest.is_empty(), "cannot read {text}");
    value as u64 & u64::MAX >> (64 - scope.width)
}

struct Parser<'a> {
    rest: &'a str,
    scope: Scope,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let is_shift = ["<<", ">>"].iter().any(|shift| self.rest.starts_with(shift) && *shift != token);
        self.rest.strip_prefix(token).filter(|_| !is_shift).map(|rest| self.rest = rest).is_some()
    }

    fn choice(&mut self) -> i64 {
        let condition = self.binary(0);
        if !self.eat("?") {
            return condition;
        }
        let yes = self.choice();
        assert!(self.eat(":"), "no : before {}", self.rest);
        let no = self.choice();
        if condition != 0 { yes } else { no }
    }

    fn binary(&mut self, level: usize) -> i64 {
        let Some(operators) = OPERATORS.get(level) else { return self.atom() };
        let mut left = self.binary(level + 1);
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1);
            left = match operator {
                "|" => left | right,
                "^" => left ^ right,
                "&" => left & right,
                "==" => (left == right).into(),
                "<" => (left < right).into(),
                ">" => (left > right).into(),
                "<<" => left.wrapping_shl(right as u32),
                ">>" => left.wrapping_shr(right as u32),
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "*" => left.wrapping_mul(right),
                "/" => left / right,
                _ => left.rem_euclid(right),
            };
        }
        left
    }

    fn atom(&mut self) -> i64 {
        let is_float = self.eat("float(");
        if is_float || self.eat("(") {
            let value = self.choice();
            assert!(self.eat(")"), "no ) before {}", self.rest);
            return if is_float { float_bits(value as f64, self.scope.width) as i64 } else { value };
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let goes_on = |(at, letter): &(usize, char)| {
            letter.is_ascii_alphanumeric() || *letter == '.' || *letter == '-' && self.rest[..*at].ends_with('p')
        };
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.char_indices().take_while(goes_on).count());
        let integer = match word {
            "lane" => Some(self.scope.lane as u64),
            "lanes" => Some(self.scope.lanes as u64),
            "reg" => Some(self.scope.reg as u64),
            _ => word.strip_prefix("0x").map_or(word.parse(), |digits| u64::from_str_radix(digits, 16)).ok(),
        };
        integer.map_or_else(|| self.float(word, sign as f64) as i64, |value| (value as i64).wrapping_mul(sign))
    }

    fn float(&self, word: &str, sign: f64) -> u64 {
        let number = word.trim_end_matches('b');
        let (mantissa, power) = number.split_once('p').unwrap_or((number, "0"));
        let mantissa: f64 = mantissa.parse().unwrap_or_else(|_| panic!("cannot read {word}"));
        let value = (mantissa * power.parse::<f64>().unwrap().exp2()).copysign(sign);
        if number == word { float_bits(value, self.scope.width) } else { bf16::from_f64(value).to_bits().into() }
    }
}
