//! Finding the 64-bit values that machine code keeps in pairs of registers.

use crate::Primitive::{self, *};
use crate::{Graph, Operator, Ordering, Value, Width};

impl Graph {
    pub(super) fn simplify_pair(&mut self, primitive: Primitive, args: &[Value]) -> Option<Value> {
        let a = args[0];
        match primitive {
            Pack => self.fuse(a, args[1]),
            Add if self[a].width == Width::W64 => self.uncross(a, args[1]),
            Low => self.low_half(a),
            High => self.high_half(a),
            SignExtend if self.is_non_negative(a) => Some(self.unary(ZeroExtend, a)),
            _ => None,
        }
    }

    fn extended(&self, value: Value) -> Option<Value> {
        self.made_by(ZeroExtend, value).or_else(|| self.made_by(SignExtend, value)).map(|[narrow]| narrow)
    }

    fn low_half(&mut self, wide: Value) -> Option<Value> {
        if let Some(low) = self.extended(wide).or_else(|| self.made_by(Pack, wide).map(|[low, _]| low)) {
            return Some(low);
        }
        if let Operator::ReadOnly(offset) = self[wide].op {
            return Some(self.read_only(self[wide].args[0], offset, Width::W32));
        }
        // `v_mad_u64_u32` serves as a 32-bit multiply-add, with anything at all in the high word.
        let is_product =
            |value| self.made_by::<2>(Mul, value).is_some_and(|[factor, _]| self.extended(factor).is_some());
        let is_scaled = |value| {
            self.made_by_constant(ShiftLeft, value)
                .is_some_and(|(value, count)| count < 32 && self.extended(value).is_some())
        };
        let is_narrow = |value| is_product(value) || is_scaled(value) || self.extended(value).is_some();
        let Operator::Primitive(primitive, _) = self[wide].op else { return None };
        let narrows = is_narrow(wide) || (primitive == Add && self[wide].args.iter().any(|&term| is_narrow(term)));
        narrows.then(|| {
            let args = [0, 1].map(|index| self[wide].args[index]);
            let args = args.map(|arg| if self[arg].width == Width::W64 { self.unary(Low, arg) } else { arg });
            self.apply(primitive, Width::W32, &args)
        })
    }

    fn high_half(&mut self, wide: Value) -> Option<Value> {
        if let Some([_, high]) = self.made_by(Pack, wide) {
            return Some(high);
        }
        if let Some([narrow]) = self.made_by(SignExtend, wide) {
            let count = self.constant(Width::W32, 31);
            return Some(self.apply(ShiftRightSigned, Width::W32, &[narrow, count]));
        }
        let (offset, base) = self.made_by_constant(Add, wide)?;
        (base as u32 == 0 && self[offset].facts.max >> 32 == 0).then(|| self.constant(Width::W32, base >> 32))
    }

    /// The pair as something better than a `Pack`.
    fn fuse(&mut self, low: Value, high: Value) -> Option<Value> {
        if let Some(&known) = self.fused.get(&[low, high]) {
            return known.map(|known| self.resolve(known));
        }
        let fused = self
            .fuse_halves(low, high)
            .or_else(|| self.fuse_sum(low, high))
            .or_else(|| self.fuse_raised_sum(low, high))
            .or_else(|| self.fuse_selections(low, high))
            .or_else(|| self.fuse_sign_change(low, high));
        self.fused.insert([low, high], fused);
        fused
    }

    /// Machine code often computes a low word twice: by itself, and as part of a 64-bit value.
    fn is_low_half(&mut self, low: Value, whole: Value) -> bool {
        const DEEPEST_COMPARISON: u32 = 3;
        self.agree_in_low_word(low, whole, DEEPEST_COMPARISON)
    }

    fn agree_in_low_word(&mut self, low: Value, whole: Value, depth: u32) -> bool {
        if self.unary(Low, whole) == low {
            return true;
        }
        let [(narrow, of_low), (wide, of_whole)] = [low, whole].map(|it| (self[it].op.clone(), self[it].args.clone()));
        let mut agree = |pairs: [(usize, usize); 2]| {
            depth > 0 && pairs.iter().all(|&(a, b)| self.agree_in_low_word(of_low[a], of_whole[b], depth - 1))
        };
        match (narrow, wide) {
            (Operator::Field(offset), Operator::Field(other)) => offset == other && of_low == of_whole,
            (Operator::Primitive(Add, _), Operator::Primitive(Add, _)) => {
                agree([(0, 0), (1, 1)]) || agree([(0, 1), (1, 0)])
            }
            (Operator::Primitive(Select, _), Operator::Primitive(Select, _)) => {
                of_low[0] == of_whole[0] && agree([(1, 1), (2, 2)])
            }
            _ => false,
        }
    }

    /// [`Self::fuse_sum`] may have paired the halves of two terms crosswise, when too little was known of them.
    ///
    /// ```text
    /// Add (ZeroExtend (Low %x)), (Pack %offset, (High %x))  =>  Add %x, (ZeroExtend %offset)
    /// ```
    fn uncross(&mut self, a: Value, b: Value) -> Option<Value> {
        let terms = |(a, b)| Some((self.made_by(ZeroExtend, a)?, self.made_by(Pack, b)?));
        let ([low], [offset, high]) = [(a, b), (b, a)].into_iter().find_map(terms)?;
        let whole = self.fuse(low, high).filter(|&whole| self.made_by::<2>(Pack, whole).is_none())?;
        let offset = self.unary(ZeroExtend, offset);
        Some(self.add(whole, offset))
    }

    /// A 64-bit product is a `v_mad_u64_u32` of the low words, to whose high word the other partial products are added.
    ///
    /// ```text
    /// Pack (Low %x), (Add (High %x), %rest)  =>  Add %x, (ShiftLeft (ZeroExtend %rest), 32)
    /// ```
    fn fuse_raised_sum(&mut self, low: Value, high: Value) -> Option<Value> {
        let [a, b] = self.made_by(Add, high).filter(|_| self[high].varying)?;
        let (whole, rest) = [(a, b), (b, a)].into_iter().find_map(|(part, rest)| {
            let [whole] = self.made_by(High, part)?;
            self.is_low_half(low, whole).then_some((whole, rest))
        })?;
        let rest = self.unary(ZeroExtend, rest);
        let raised = self.shift_left_constant(rest, 32);
        Some(self.add(whole, raised))
    }

    fn fuse_halves(&mut self, low: Value, high: Value) -> Option<Value> {
        if self.is_constant(low) && self.is_constant(high) {
            return Some(self.pack(low, high));
        }
        if self.constant_of(high) == Some(0) {
            let whole = self.made_by(Low, low).map(|[whole]| whole).filter(|&whole| self[whole].facts.max >> 32 == 0);
            return Some(whole.unwrap_or_else(|| self.unary(ZeroExtend, low)));
        }
        if self.made_by_constant(ShiftRightSigned, high) == Some((low, 31)) {
            return Some(self.unary(SignExtend, low));
        }
        if let Some([whole]) = self.made_by(High, high) {
            return self.is_low_half(low, whole).then_some(whole);
        }
        let (first, second) = (self[low].clone(), &self[high]);
        match (&first.op, &second.op) {
            (Operator::Phi(_), Operator::Phi(_)) => self.project(
                Operator::Primitive(Pack, Width::W32),
                &[low, high],
                Width::W64,
                first.varying || second.varying,
            ),
            _ if first.args != second.args => None,
            (&Operator::ReadOnly(offset), &Operator::ReadOnly(next)) if next == offset + 4 => {
                Some(self.read_only(first.args[0], offset, Width::W64))
            }
            (&Operator::Field(offset), &Operator::Field(next)) if next == offset + 4 && offset.is_multiple_of(8) => {
                let is_load = matches!(
                    self[first.args[0]].op,
                    Operator::Effect { ordering: Ordering::Read | Ordering::Trapping, .. }
                );
                is_load.then(|| self.field(first.args[0], offset, Width::W64))
            }
            _ => None,
        }
    }

    fn fuse_sum(&mut self, low: Value, high: Value) -> Option<Value> {
        let forms = [(AddCarry, CarryOut, Add), (SubBorrow, BorrowOut, Sub)];
        let ([a_high, b_high, carry], out, whole) =
            forms.into_iter().find_map(|(upper, out, whole)| Some((self.made_by(upper, high)?, out, whole)))?;
        let [a_low, b_low, carry_in] = self.made_by(out, carry)?;
        if self.constant_of(carry_in) != Some(0) || self.apply(whole, Width::W32, &[a_low, b_low]) != low {
            return None;
        }
        // Either pairing gives the same sum, but only one finds the operands. A zero pairs with anything, so counts less.
        let mut score = |pairs: [[Value; 2]; 2]| -> u32 {
            let mut one = |[low, high]: [Value; 2]| match (self.fuse(low, high), self.constant_of(high)) {
                (Some(_), Some(0)) => 2,
                (Some(_), _) => 4,
                (None, _) => u32::from(self[low].varying == self[high].varying),
            };
            one(pairs[0]) + one(pairs[1])
        };
        let (straight, crossed) = ([[a_low, a_high], [b_low, b_high]], [[a_low, b_high], [b_low, a_high]]);
        let pairs = if whole == Add && score(crossed) > score(straight) { crossed } else { straight };
        let terms = pairs.map(|[low, high]| self.pack(low, high));
        Some(self.apply(whole, Width::W64, &terms))
    }

    fn fuse_selections(&mut self, low: Value, high: Value) -> Option<Value> {
        let ([condition, low_yes, low_no], [other, high_yes, high_no]) =
            (self.made_by(Select, low)?, self.made_by(Select, high)?);
        if condition != other || (self.fuse(low_yes, high_yes).is_none() && self.fuse(low_no, high_no).is_none()) {
            return None;
        }
        let [yes, no] = [self.pack(low_yes, high_yes), self.pack(low_no, high_no)];
        Some(self.select(condition, yes, no))
    }

    /// The absolute value or negation of an f64 touches only its high word.
    fn fuse_sign_change(&mut self, low: Value, high: Value) -> Option<Value> {
        let forms = [(And, u64::from(u32::MAX)), (Or, 0), (Xor, 0)];
        let ((rest, bits), primitive, keep) = forms
            .into_iter()
            .find_map(|(primitive, keep)| Some((self.made_by_constant(primitive, high)?, primitive, keep)))?;
        let args = [self.fuse(low, rest)?, self.constant(Width::W64, bits << 32 | keep)];
        Some(self.apply(primitive, Width::W64, &args))
    }
}
