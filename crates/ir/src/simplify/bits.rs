//! Identities of logic and shifts. They undo the packing of work-item ids and of 16-bit halves.

use crate::Primitive::{self, *};
use crate::{Graph, Value, Width};

impl Graph {
    pub(super) fn simplify_bits(&mut self, primitive: Primitive, width: Width, args: &[Value]) -> Option<Value> {
        let a = args[0];
        match primitive {
            And | Or | Xor => self.simplify_logic(primitive, width, a, args[1]),
            ShiftLeft | ShiftRight | ShiftRightSigned => {
                let count = self.constant_of(args[1])?;
                match count % u64::from(width.bits()) {
                    0 => Some(a),
                    wrapped if wrapped != count => Some(self.shift(primitive, a, wrapped)),
                    _ => self.simplify_shift(primitive, width, a, count),
                }
            }
            HalfToFloat => {
                let half = self.and_constant(a, 0xffff);
                (half != a && self.made_by_constant(And, half) != Some((a, 0xffff)))
                    .then(|| self.unary(primitive, half))
            }
            _ => None,
        }
    }

    fn shift(&mut self, primitive: Primitive, value: Value, count: u64) -> Value {
        let count = self.constant(Width::W32, count);
        self.apply(primitive, self[value].width, &[value, count])
    }

    fn simplify_logic(&mut self, primitive: Primitive, width: Width, a: Value, b: Value) -> Option<Value> {
        let opposites = [(a, b), (b, a)].iter().any(|&(x, y)| self.made_by_constant(Xor, x) == Some((y, width.ones())));
        let has =
            |primitive, whole, part| self.made_by::<2>(primitive, whole).is_some_and(|parts| parts.contains(&part));
        let (same, dual) = if primitive == And { (And, Or) } else { (Or, And) };
        match (primitive, self.constant_of(b)) {
            (Or | Xor, Some(0)) => return Some(a),
            (And, Some(mask)) if self[a].facts.possible & !mask == 0 => return Some(a),
            (Or, Some(mask)) if self[a].facts.possible & !mask == 0 => return Some(b),
            (Xor, _) if a == b => return Some(self.constant(width, 0)),
            _ if opposites => return Some(self.constant(width, if primitive == And { 0 } else { u64::MAX })),
            (And | Or, _) if a == b || has(same, a, b) || has(dual, b, a) => return Some(a),
            (And | Or, _) if has(same, b, a) || has(dual, a, b) => return Some(b),
            _ => {}
        }
        if !self.is_constant(b) {
            return None;
        }
        if let Some([rest, constant]) = self.made_by(primitive, a).filter(|&[_, constant]| self.is_constant(constant)) {
            let constant = self.apply(primitive, width, &[constant, b]);
            return Some(self.apply(primitive, width, &[rest, constant]));
        }
        let [x, y] = self.made_by(Or, a).filter(|_| primitive == And)?;
        let (kept, _) = [(x, y), (y, x)].into_iter().find(|&(_, lost)| self.are_disjoint(lost, b))?;
        Some(self.and(kept, b))
    }

    fn simplify_shift(&mut self, primitive: Primitive, width: Width, a: Value, count: u64) -> Option<Value> {
        let bits = u64::from(width.bits());
        if primitive == ShiftRightSigned && self.is_non_negative(a) {
            return Some(self.shift_right_constant(a, count));
        }
        if let Some((inner, earlier)) =
            self.made_by_constant(primitive, a).filter(|&(_, earlier)| earlier + count < bits)
        {
            return Some(self.shift(primitive, inner, earlier + count));
        }
        // Compilers scale a sign-extended index by shifting it down from the high word.
        if let Some([low, high]) = self.made_by(Pack, a)
            && primitive != ShiftLeft
            && (count >= 32 || self.constant_of(low) == Some(0))
        {
            let extended = self.unary(if primitive == ShiftRight { ZeroExtend } else { SignExtend }, high);
            return Some(if count < 32 {
                self.shift_left_constant(extended, 32 - count)
            } else {
                self.shift(primitive, extended, count - 32)
            });
        }
        if primitive != ShiftRight {
            return None;
        }
        if let Some((inner, earlier)) = self.made_by_constant(ShiftLeft, a) {
            let kept = self.and_constant(inner, width.ones() >> earlier);
            return Some(self.shift(
                if earlier > count { ShiftLeft } else { ShiftRight },
                kept,
                earlier.abs_diff(count),
            ));
        }
        let parts = self.made_by::<2>(Or, a)?;
        parts.iter().any(|&part| self.has_only_low_part(part, count)).then(|| {
            let [x, y] = parts.map(|part| self.shift_right_constant(part, count));
            self.or(x, y)
        })
    }

    /// Whether the value, or one of the two that it joins, vanishes when shifted right by `count`.
    fn has_only_low_part(&self, value: Value, count: u64) -> bool {
        let vanishes = |value: Value| self[value].facts.possible >> count == 0;
        vanishes(value) || self.made_by::<2>(Or, value).is_some_and(|parts| parts.into_iter().any(vanishes))
    }
}
