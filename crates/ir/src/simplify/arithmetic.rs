//! Identities of integer arithmetic, comparisons and selections.

use crate::Primitive::{self, *};
use crate::{Graph, Value, Width};

impl Graph {
    pub(super) fn simplify_arithmetic(&mut self, primitive: Primitive, width: Width, args: &[Value]) -> Option<Value> {
        let (a, b) = (args[0], *args.get(1)?);
        let constant = self.constant_of(b);
        let no_carry = args.get(2).is_some_and(|&carry| self.constant_of(carry) == Some(0));
        match (primitive, constant) {
            (Add, Some(0)) | (Mul, Some(1)) => Some(a),
            (Add, _) => self.gather_constants(a, b),
            (Sub, _) if a == b => Some(self.constant(width, 0)),
            (Sub, Some(bits)) => Some(self.add_constant(a, bits.wrapping_neg())),
            (Sub, _) => self.made_by(Add, a).and_then(|[x, y]| if x == b { Some(y) } else { (y == b).then_some(x) }),
            (Mul, Some(factor)) if factor.is_power_of_two() => Some(self.shift_left_constant(a, factor.ilog2().into())),
            // This brings constants out of addresses, into the displacement.
            (Mul | ShiftLeft, Some(_)) if !self[a].varying => {
                let [rest, addend] = self.made_by(Add, a).filter(|&[_, addend]| self.is_constant(addend))?;
                let [rest, addend] = [rest, addend].map(|term| self.apply(primitive, width, &[term, b]));
                Some(self.add(rest, addend))
            }
            (AddCarry, _) if no_carry => Some(self.add(a, b)),
            (SubBorrow, _) if no_carry => Some(self.sub(a, b)),
            (CarryOut | BorrowOut, Some(0)) if no_carry => Some(self.constant(Width::Bool, 0)),
            (Min | Max | MinSigned | MaxSigned, _) if a == b => Some(a),
            (Min, Some(limit)) if self[a].facts.max <= limit => Some(a),
            (Max, Some(limit)) if self[a].facts.max <= limit || limit == 0 => Some(if limit == 0 { a } else { b }),
            (Equal | Less | LessSigned, _) => self.simplify_comparison(primitive, width, a, b),
            (Select, _) => self.simplify_selection(a, b, args[2]),
            _ => None,
        }
    }

    /// Moves constants to the outside of a sum.
    fn gather_constants(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some([rest, addend]) = self.made_by(Add, a)
            && self.is_constant(addend)
            && self.is_constant(b)
        {
            let addend = self.add(addend, b);
            return Some(self.add(rest, addend));
        }
        if self[a].varying || self[b].varying {
            return None;
        }
        let with_constant = |(sum, other)| Some((self.made_by_constant(Add, sum)?, other));
        let ((rest, addend), other) = [(a, b), (b, a)].into_iter().find_map(with_constant)?;
        let rest = self.add(rest, other);
        Some(self.add_constant(rest, addend))
    }

    fn simplify_comparison(&mut self, primitive: Primitive, width: Width, a: Value, b: Value) -> Option<Value> {
        let (constant, facts) = (self.constant_of(b), self[a].facts);
        let unsigned =
            primitive == Less || (primitive == LessSigned && self.is_non_negative(a) && self.is_non_negative(b));
        let known = match constant {
            _ if a == b => Some(primitive == Equal),
            Some(bits) if primitive == Equal && (bits > facts.max || bits & !facts.possible != 0) => Some(false),
            Some(bits) if unsigned && (bits == 0 || bits > facts.max) => Some(bits != 0),
            _ if unsigned && self.constant_of(a).is_some_and(|bits| bits >= self[b].facts.max) => Some(false),
            _ => None,
        };
        if let Some(known) = known {
            return Some(self.constant(Width::Bool, known.into()));
        }
        // A truth value that was kept as a number.
        if let Some([condition, yes, no]) = self.made_by(Select, a)
            && [yes, no, b].iter().all(|&value| self.is_constant(value))
        {
            let [yes, no] = [yes, no].map(|value| self.apply(primitive, width, &[value, b]));
            return Some(self.select(condition, yes, no));
        }
        let [narrow] = self.made_by(ZeroExtend, a).filter(|_| primitive == Equal)?;
        Some(self.equal_constant(narrow, constant?))
    }

    fn simplify_selection(&mut self, condition: Value, yes: Value, no: Value) -> Option<Value> {
        if let Some(known) = self.constant_of(condition) {
            return Some(if known != 0 { yes } else { no });
        }
        if yes == no || self.is_idle_flush([condition, yes, no]) {
            return Some(no);
        }
        if let Some((opposite, 1)) = self.made_by_constant(Xor, condition) {
            return Some(self.select(opposite, no, yes));
        }
        let alike = |value| self.made_by(Select, value).filter(|&[own, _, _]| own == condition);
        match (alike(yes), alike(no)) {
            (Some([_, yes, _]), _) => return Some(self.select(condition, yes, no)),
            (_, Some([_, _, no])) => return Some(self.select(condition, yes, no)),
            _ => {}
        }
        (self[yes].width == Width::Bool).then(|| {
            let opposite = self.not(condition);
            match [yes, no].map(|value| self.constant_of(value)) {
                [Some(1), _] => self.or(condition, no),
                [_, Some(1)] => self.or(opposite, yes),
                _ => {
                    let [yes, no] = [self.and(condition, yes), self.and(opposite, no)];
                    self.or(yes, no)
                }
            }
        })
    }
}
