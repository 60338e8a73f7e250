//! Each primitive in LLVM's terms.

use ir::Primitive::{self, *};
use ir::Value;

use super::Writer;
use super::typed::{ScalarType, Type, Typed};

/// How a primitive that is one LLVM instruction is written.
enum Form {
    Binary(&'static str),
    Compare(&'static str),
    Intrinsic(&'static str),
    Convert(&'static str, ScalarType),
}

pub fn is_float_arithmetic(primitive: Primitive) -> bool {
    matches!(primitive, FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMulAdd)
}

fn takes_floats(primitive: Primitive) -> bool {
    is_float_arithmetic(primitive)
        || matches!(
            primitive,
            SquareRoot
                | Floor
                | Ceil
                | Truncate
                | RoundEven
                | FloatEqual
                | FloatLess
                | FloatLessEqual
                | FloatToSigned
                | FloatToUnsigned
                | Widen
                | Narrow
                | FloatToHalf
        )
}

fn form(primitive: Primitive, result_bits: u32) -> Option<Form> {
    Some(match primitive {
        Add => Form::Binary("add"),
        Sub => Form::Binary("sub"),
        Mul => Form::Binary("mul"),
        And => Form::Binary("and"),
        Or => Form::Binary("or"),
        Xor => Form::Binary("xor"),
        FloatAdd => Form::Binary("fadd"),
        FloatSub => Form::Binary("fsub"),
        FloatMul => Form::Binary("fmul"),
        FloatDiv => Form::Binary("fdiv"),
        Equal => Form::Compare("icmp eq"),
        Less => Form::Compare("icmp ult"),
        LessSigned => Form::Compare("icmp slt"),
        FloatEqual => Form::Compare("fcmp oeq"),
        FloatLess => Form::Compare("fcmp olt"),
        FloatLessEqual => Form::Compare("fcmp ole"),
        Min => Form::Intrinsic("umin"),
        Max => Form::Intrinsic("umax"),
        MinSigned => Form::Intrinsic("smin"),
        MaxSigned => Form::Intrinsic("smax"),
        CountOnes => Form::Intrinsic("ctpop"),
        ReverseBits => Form::Intrinsic("bitreverse"),
        FloatMulAdd => Form::Intrinsic("fma"),
        SquareRoot => Form::Intrinsic("sqrt"),
        Floor => Form::Intrinsic("floor"),
        Ceil => Form::Intrinsic("ceil"),
        Truncate => Form::Intrinsic("trunc"),
        RoundEven => Form::Intrinsic("roundeven"),
        ZeroExtend => Form::Convert("zext", ScalarType::I64),
        SignExtend => Form::Convert("sext", ScalarType::I64),
        Low => Form::Convert("trunc", ScalarType::I32),
        SignedToFloat => Form::Convert("sitofp", ScalarType::Float(result_bits)),
        UnsignedToFloat => Form::Convert("uitofp", ScalarType::Float(result_bits)),
        Widen => Form::Convert("fpext", ScalarType::Float(64)),
        Narrow => Form::Convert("fptrunc", ScalarType::Float(32)),
        _ => return None,
    })
}

impl Writer<'_> {
    /// The result has the right bits, but any type. A truth value may be `i1`.
    pub(super) fn primitive(&mut self, value: Value, primitive: Primitive) -> Typed {
        let node = &self.g[value];
        let mut args: Vec<Typed> = node.args.iter().map(|&arg| self.operand(arg, node.varying)).collect();
        if takes_floats(primitive) {
            args = args.into_iter().map(|arg| self.as_float(arg)).collect();
        }
        let (a, b) = (&args[0], &args[args.len().min(2) - 1]);
        // Signed comparisons and conversions are the ones that AVX2 has.
        let is_small = node.args.iter().all(|&arg| self.g.is_non_negative(arg));
        let primitive = match primitive {
            Less if is_small => LessSigned,
            UnsignedToFloat if is_small => SignedToFloat,
            _ => primitive,
        };
        match form(primitive, node.width.bits()) {
            Some(Form::Binary(operation)) => self.binary(operation, a, b),
            Some(Form::Compare(predicate)) => self.compare(predicate, a, b),
            Some(Form::Intrinsic(name)) => self.intrinsic(name, &args.iter().collect::<Vec<_>>()),
            Some(Form::Convert(operation, element)) => self.convert(operation, a.clone(), element),
            None => self.compound(value, primitive, a, b),
        }
    }

    fn as_float(&mut self, value: Typed) -> Typed {
        let element = ScalarType::Float(value.ty.element.bits());
        self.convert("bitcast", value, element)
    }

    fn compound(&mut self, value: Value, primitive: Primitive, a: &Typed, b: &Typed) -> Typed {
        let node = &self.g[value];
        match primitive {
            ShiftLeft => self.shift("shl", a, b, node.args[1]),
            ShiftRight => self.shift("lshr", a, b, node.args[1]),
            ShiftRightSigned => self.shift("ashr", a, b, node.args[1]),
            Select => self.selection(value),
            AddCarry | SubBorrow | CarryOut | BorrowOut => {
                let carry = self.condition(node.args[2], node.varying);
                self.with_carry(primitive, a, b, carry)
            }
            LeadingZeros | TrailingZeros => {
                let zero_is_poison = Typed::constant(Type::scalar(ScalarType::I1), |_| 0);
                self.intrinsic(if primitive == LeadingZeros { "ctlz" } else { "cttz" }, &[a, &zero_is_poison])
            }
            High => {
                let shifted = self.binary("lshr", a, &Typed::constant(a.ty, |_| 32));
                self.convert("trunc", shifted, ScalarType::I32)
            }
            Pack if node.varying => self.interleave(a, b),
            Pack => {
                let [low, high] = [a, b].map(|half| self.convert("zext", half.clone(), ScalarType::I64));
                let high = self.binary("shl", &high, &Typed::constant(high.ty, |_| 32));
                self.binary("or", &low, &high)
            }
            FloatToSigned => self.saturate("fptosi", a, [i32::MIN.into(), i32::MAX.into()]),
            FloatToUnsigned => self.saturate("fptoui", a, [0, u32::MAX.into()]),
            HalfToFloat => {
                let bits = self.convert("trunc", a.clone(), ScalarType::Integer(16));
                let half = self.as_float(bits);
                self.convert("fpext", half, ScalarType::Float(32))
            }
            FloatToHalf => {
                let half = self.convert("fptrunc", a.clone(), ScalarType::Float(16));
                let bits = self.convert("bitcast", half, ScalarType::Integer(16));
                self.convert("zext", bits, ScalarType::I32)
            }
            DotSigned if node.varying => self.signed_dot(a, b),
            DotSigned => self.dot([(a, true), (b, true)]),
            DotUnsigned => self.dot([(a, false), (b, false)]),
            DotMixed => self.dot([(a, true), (b, false)]),
            RefinedQuotient => a.clone(),
            _ => unreachable!("{primitive:?} is one instruction"),
        }
    }

    /// Each factor comes with whether its bytes are signed. `vpmaddwd` takes the even bytes, and then the odd ones.
    fn dot(&mut self, factors: [(&Typed, bool); 2]) -> Typed {
        let ty = factors[0].0.ty;
        if ty.lanes == 0 {
            let [a, b] = factors.map(|(factor, is_signed)| {
                let bytes = self.reinterpret(factor.clone(), ScalarType::Integer(8));
                self.convert(if is_signed { "sext" } else { "zext" }, bytes, ScalarType::I32)
            });
            let products = self.binary("mul", &a, &b);
            return self.call("vector.reduce.add.v4i32", Some(ty), &[&products]);
        }
        let [[a_even, a_odd], [b_even, b_odd]] = factors.map(|(factor, is_signed)| {
            let pairs = self.reinterpret(factor.clone(), ScalarType::Integer(16));
            let eight = Typed::constant(pairs.ty, |_| 8);
            let raised = self.binary("shl", &pairs, &eight);
            [raised, pairs].map(|pairs| self.binary(if is_signed { "ashr" } else { "lshr" }, &pairs, &eight))
        });
        let [even, odd] = [[&a_even, &b_even], [&a_odd, &b_odd]].map(|[a, b]| self.sum_of_pair_products(a, b));
        self.binary("add", &even, &odd)
    }

    /// `vpmaddubsw` takes one factor as unsigned, so that factor's sign bits and its other bits go apart. The negated sum
    /// of two products always fits 16 bits.
    fn signed_dot(&mut self, a: &Typed, b: &Typed) -> Typed {
        let pairs = Type { element: ScalarType::Integer(16), lanes: 2 * a.ty.lanes };
        let name = if a.ty.lanes == 8 { "x86.avx2.pmadd.ub.sw" } else { "x86.avx512.pmaddubs.w.512" };
        let b = self.reinterpret(b.clone(), ScalarType::Integer(8));
        let [of_signs, of_rest] = [0x8080_8080, 0x7f7f_7f7f].map(|bits| {
            let part = self.binary("and", a, &Typed::constant(a.ty, |_| bits));
            let part = self.reinterpret(part, ScalarType::Integer(8));
            self.call(name, Some(pairs), &[&part, &b])
        });
        let negated = self.binary("sub", &of_signs, &of_rest);
        self.sum_of_pair_products(&negated, &Typed::constant(pairs, |_| u64::MAX))
    }

    /// `vpmaddwd`, on vectors of 16-bit numbers.
    fn sum_of_pair_products(&mut self, a: &Typed, b: &Typed) -> Typed {
        let name = if self.g.lanes == 8 { "x86.avx2.pmadd.wd" } else { "x86.avx512.pmaddw.d.512" };
        self.call(name, Some(Type::I32.times(self.g.lanes)), &[a, b])
    }

    pub(super) fn interleave(&mut self, low: &Typed, high: &Typed) -> Typed {
        let lanes = low.ty.lanes;
        self.shuffle(low, Some(high), (0..2 * lanes).map(|index| index / 2 + index % 2 * lanes))
    }

    fn shift(&mut self, operation: &str, value: &Typed, count: &Typed, of_count: Value) -> Typed {
        let most = u64::from(value.ty.element.bits() - 1);
        let count = if self.g[of_count].facts.max > most {
            self.binary("and", count, &Typed::constant(count.ty, |_| most))
        } else {
            count.clone()
        };
        let count = self.convert("zext", count, value.ty.element);
        self.binary(operation, value, &count)
    }

    fn selection(&mut self, value: Value) -> Typed {
        let node = &self.g[value];
        let [yes, no] = [1, 2].map(|index| self.operand(node.args[index], node.varying));
        // Written on floats, a choice between the operands of its own comparison becomes a minimum or a maximum.
        match self.g.made_by::<2>(FloatLess, node.args[0]) {
            Some(compared) if node.args[1..].iter().all(|arm| compared.contains(arm)) => {
                let [yes, no] = [yes, no].map(|arm| self.as_float(arm));
                let [a, b] = if compared[0] == node.args[1] { [&yes, &no] } else { [&no, &yes] };
                let less = self.compare("fcmp olt", a, b);
                self.select(&less, &yes, &no)
            }
            _ => {
                let condition = self.condition(node.args[0], node.varying);
                self.select(&condition, &yes, &no)
            }
        }
    }

    fn with_carry(&mut self, primitive: Primitive, a: &Typed, b: &Typed, carry: Typed) -> Typed {
        if let AddCarry | SubBorrow = primitive {
            let operation = if primitive == AddCarry { "add" } else { "sub" };
            let (partial, carry) = (self.binary(operation, a, b), self.convert("zext", carry, ScalarType::I32));
            return self.binary(operation, &partial, &carry);
        }
        let (left, right) = if primitive == CarryOut {
            (self.binary("xor", b, &Typed::constant(b.ty, |_| u64::MAX)), a)
        } else {
            (a.clone(), b)
        };
        let [anyway, with_carry] = ["icmp ult", "icmp eq"].map(|predicate| self.compare(predicate, &left, right));
        let with_carry = self.binary("and", &with_carry, &carry);
        self.binary("or", &anyway, &with_carry)
    }

    /// LLVM's own saturating conversions work one lane at a time.
    fn saturate(&mut self, operation: &str, value: &Typed, [min, max]: [i64; 2]) -> Typed {
        let bits = value.ty.element.bits();
        let [lowest, beyond] = [min, max + 1].map(|limit| {
            let limit = if bits == 64 { (limit as f64).to_bits() } else { (limit as f32).to_bits().into() };
            self.as_float(Typed::constant(value.ty.of(ScalarType::Integer(bits)), |_| limit))
        });
        let mut result = self.convert(operation, value.clone(), ScalarType::I32);
        let cases = [("fcmp oge", &beyond, max), ("fcmp ole", &lowest, min), ("fcmp uno", value, 0)];
        for (predicate, limit, replacement) in cases {
            let applies = self.compare(predicate, value, limit);
            result = self.select(&applies, &Typed::constant(result.ty, |_| replacement as u64), &result);
        }
        result
    }
}
