//! Each primitive and each idiom in PTX's terms. Every rounding is spelled out, so that nothing is fused.

use ir::Primitive::{self, *};
use ir::Width::{self, Bool, W32, W64};
use ir::{Operator, Value};
use semantics::Idiom;

use super::operand::bits;
use super::{PtxOperand, Writer, emit};

/// The instruction of a primitive that is just one, up to the size that ends its name.
fn instruction(primitive: Primitive) -> Option<&'static str> {
    Some(match primitive {
        Add => "add.u",
        Sub => "sub.u",
        Mul => "mul.lo.u",
        Min => "min.u",
        Max => "max.u",
        MinSigned => "min.s",
        MaxSigned => "max.s",
        Equal => "setp.eq.u",
        Less => "setp.lt.u",
        LessSigned => "setp.lt.s",
        ReverseBits => "brev.b",
        FloatAdd => "add.rn.f",
        FloatSub => "sub.rn.f",
        FloatMul => "mul.rn.f",
        FloatDiv => "div.rn.f",
        FloatMulAdd => "fma.rn.f",
        SquareRoot => "sqrt.rn.f",
        FloatEqual => "setp.eq.f",
        FloatLess => "setp.lt.f",
        FloatLessEqual => "setp.le.f",
        _ => return None,
    })
}

fn takes_floats(primitive: Primitive) -> bool {
    instruction(primitive).is_some_and(|name| name.ends_with('f'))
        || matches!(
            primitive,
            Floor | Ceil | Truncate | RoundEven | FloatToSigned | FloatToUnsigned | Widen | Narrow | FloatToHalf
        )
}

impl Writer<'_> {
    pub(super) fn primitive(&mut self, value: Value, primitive: Primitive, width: Width, slot: usize) -> PtxOperand {
        let args = &self.graph[value].args;
        if let Some(shorter) = self.shorter_form(value, primitive, slot) {
            return shorter;
        }
        let mut operands: Vec<PtxOperand> = args
            .iter()
            .map(|&arg| if takes_floats(primitive) { self.float(arg, slot) } else { self.operand(arg, slot) })
            .collect();
        if matches!(primitive, ShiftLeft | ShiftRight | ShiftRightSigned)
            && self.graph[args[1]].facts.max >= width.bits().into()
        {
            operands[1] = self.compute(W32, "and.b32", &[operands[1], (width.bits() - 1).into()]);
        }
        self.apply(primitive, width, &operands)
    }

    /// Shift counts are in range, and floats are in registers.
    fn apply(&mut self, primitive: Primitive, width: Width, operands: &[PtxOperand]) -> PtxOperand {
        let (a, size, result) = (operands[0], width.bits(), primitive.result_width(width));
        let name = match primitive {
            _ if let Some(name) = instruction(primitive) => format!("{name}{size}"),
            And => format!("and.{}", bits(width)),
            Or => format!("or.{}", bits(width)),
            Xor => format!("xor.{}", bits(width)),
            ShiftLeft => format!("shl.b{size}"),
            ShiftRight => format!("shr.u{size}"),
            ShiftRightSigned => format!("shr.s{size}"),
            ZeroExtend => "cvt.u64.u32".into(),
            SignExtend => "cvt.s64.s32".into(),
            Low => "cvt.u32.u64".into(),
            Floor => format!("cvt.rmi.f{size}.f{size}"),
            Ceil => format!("cvt.rpi.f{size}.f{size}"),
            Truncate => format!("cvt.rzi.f{size}.f{size}"),
            RoundEven => format!("cvt.rni.f{size}.f{size}"),
            SignedToFloat => format!("cvt.rn.f{size}.s32"),
            UnsignedToFloat => format!("cvt.rn.f{size}.u32"),
            Widen => "cvt.f64.f32".into(),
            Narrow => "cvt.rn.f32.f64".into(),
            HalfToFloat => "cvt.f32.f16".into(),
            FloatToHalf => "cvt.rn.f16.f32".into(),
            DotSigned => return self.dot("s32.s32", operands),
            DotUnsigned => return self.dot("u32.u32", operands),
            DotMixed => return self.dot("s32.u32", operands),
            RefinedQuotient => return a,
            Select => return self.select(a, operands[1], operands[2]),
            Pack => return self.pack(a, operands[1]),
            // NVIDIA's compiler can take the upper half of a `mov.b64` for a linear function of the whole.
            High => {
                let shifted = self.compute(W64, "shr.u64", &[a, 32.into()]);
                return self.apply(Low, W64, &[shifted]);
            }
            CountOnes | LeadingZeros | TrailingZeros => return self.count(primitive, a),
            FloatToSigned | FloatToUnsigned => return self.truncate(primitive, a),
            _ => return self.with_carry(primitive, operands),
        };
        self.compute(result, name, operands)
    }

    fn dot(&mut self, types: &str, operands: &[PtxOperand]) -> PtxOperand {
        let [a, b] = [0, 1].map(|index| self.in_register(operands[index]));
        self.compute(W32, format_args!("dp4a.{types}"), &[a, b, 0.into()])
    }

    /// For what is recorded in a graph of its own, with plain operands.
    pub(super) fn apply_to_bits(&mut self, primitive: Primitive, width: Width, operands: &[PtxOperand]) -> PtxOperand {
        let mut operands: Vec<PtxOperand> = operands.iter().map(|&operand| self.in_register(operand)).collect();
        if let ShiftLeft | ShiftRight | ShiftRightSigned = primitive {
            operands[1] = self.compute(W32, "and.b32", &[operands[1], (width.bits() - 1).into()]);
        }
        self.apply(primitive, width, &operands)
    }

    /// Forms that depend on how the operands were made.
    fn shorter_form(&mut self, value: Value, primitive: Primitive, slot: usize) -> Option<PtxOperand> {
        let (graph, node) = (self.graph, &self.graph[value]);
        match primitive {
            _ if node.width == Bool
                && let Some(truth) = self.truths().of(value, &self.known) =>
            {
                Some(PtxOperand::Constant(Bool, truth.into()))
            }
            Add if self.is_thread_index(&node.args) => Some(PtxOperand::Named("%thread")),
            ShiftLeft | Mul if node.width == W64 => {
                let (sign, factors) = self.narrow_factors(value, slot)?;
                Some(self.compute(W64, format_args!("mul.wide.{sign}32"), &factors))
            }
            High => {
                let (sign, factors) = self.narrow_factors(node.args[0], slot)?;
                Some(self.compute(W32, format_args!("mul.hi.{sign}32"), &factors))
            }
            FloatDiv
                if graph.constant_of(node.args[0])
                    == Some([1f32.to_bits().into(), 1f64.to_bits()][node.width as usize - 1]) =>
            {
                let divisor = self.float(node.args[1], slot);
                Some(self.compute(node.width, format_args!("rcp.rn.f{}", node.width.bits()), &[divisor]))
            }
            FloatToHalf => {
                let (name, args) = match graph[node.args[0]].op {
                    Operator::Primitive(primitive @ (FloatAdd | FloatSub | FloatMul), _) => {
                        (instruction(primitive)?, &graph[node.args[0]].args)
                    }
                    Operator::Idiom(Idiom::HalfMulAdd) => ("fma.rn.f", &graph[node.args[0]].args),
                    _ => return None,
                };
                args.iter().all(|&arg| self.is_half(arg)).then(|| self.in_halves(name, args, slot))
            }
            _ => None,
        }
    }

    /// If the value is the whole product of two dwords: those, and the letter that says whether they have a sign.
    fn narrow_factors(&mut self, value: Value, slot: usize) -> Option<(char, [PtxOperand; 2])> {
        let graph = self.graph;
        let shift = graph.made_by_constant(ShiftLeft, value).map(|(number, count)| (number, 1 << (count % 64)));
        let by_constant = shift.or(graph.made_by_constant(Mul, value));
        [(SignExtend, 's', i32::MAX as u64), (ZeroExtend, 'u', u32::MAX.into())].into_iter().find_map(
            |(extension, sign, most)| {
                let narrow = |wide| graph.made_by(extension, wide).map(|[narrow]| narrow);
                let factors = match by_constant {
                    Some((wide, constant)) => {
                        [self.operand(narrow(wide).filter(|_| constant <= most)?, slot), (constant as u32).into()]
                    }
                    None => {
                        let [a, b] = graph.made_by(Mul, value)?;
                        [narrow(a)?, narrow(b)?].map(|factor| self.operand(factor, slot))
                    }
                };
                Some((sign, factors))
            },
        )
    }

    /// Whether these add up to the index of the thread in its workgroup.
    fn is_thread_index(&self, terms: &[Value]) -> bool {
        let (graph, lanes) = (self.graph, self.graph.lanes);
        let is_first_lane = |(wave, count): (Value, u64)| {
            graph[wave].op == Operator::Input(ir::KernelInput::WaveIndex as u8) && count == lanes.ilog2().into()
        };
        self.layout.slots() == 1
            && graph.made_by_constant(ShiftLeft, terms[0]).is_some_and(is_first_lane)
            && (0..lanes).all(|lane| graph.lane_of(terms[1], lane) == Some(lane as u64))
    }

    /// The value without a change of its sign, and the instructions that make that change.
    fn without_sign_change(&self, value: Value) -> (Value, &'static [&'static str]) {
        let sign = 1 << (self.graph[value].width.bits() - 1);
        let forms: [(_, _, &[_]); 3] = [(Xor, sign, &["neg"]), (And, sign - 1, &["abs"]), (Or, sign, &["abs", "neg"])];
        let matching = |(primitive, mask, changes)| {
            self.graph
                .made_by_constant(primitive, value)
                .filter(|&(_, own)| own == mask)
                .map(|(plain, _)| (plain, changes))
        };
        forms.into_iter().find_map(matching).unwrap_or((value, &[]))
    }

    /// Changes of sign cost nothing if they are written as such.
    fn float(&mut self, value: Value, slot: usize) -> PtxOperand {
        let ((plain, changes), width) = (self.without_sign_change(value), self.graph[value].width);
        let operand = if changes.is_empty() { self.operand(plain, slot) } else { self.float(plain, slot) };
        let operand = self.in_register(operand);
        changes.iter().fold(operand, |operand, change| {
            self.compute(width, format_args!("{change}.f{}", width.bits()), &[operand])
        })
    }

    fn is_half(&self, value: Value) -> bool {
        let survives = |bits: u64| HalfToFloat.evaluate(W32, [FloatToHalf.evaluate(W32, [bits; 3]); 3]) == bits;
        self.graph.made_by::<1>(HalfToFloat, self.without_sign_change(value).0).is_some()
            || self.graph.constant_of(value).is_some_and(survives)
    }

    /// Arithmetic on f32 values that are all f16 values. The result is the bits of an f16.
    fn in_halves(&mut self, name: &str, args: &[Value], slot: usize) -> PtxOperand {
        let half = |&arg: &Value| {
            let (plain, changes) = self.without_sign_change(arg);
            let Some([bits]) = self.graph.made_by(HalfToFloat, plain) else {
                let float = self.float(arg, slot);
                return self.apply(FloatToHalf, W32, &[float]);
            };
            let bits = self.operand(bits, slot);
            changes.iter().fold(bits, |bits, change| self.compute(W32, format_args!("{change}.f16x2"), &[bits]))
        };
        let halves: Vec<PtxOperand> = args.iter().map(half).collect();
        let both = self.compute(W32, format_args!("{name}16x2"), &halves);
        self.compute(W32, "and.b32", &[both, 0xffff.into()])
    }

    pub(super) fn idiom(&mut self, idiom: Idiom, args: &[Value], slot: usize) -> PtxOperand {
        let width = self.graph[args[0]].width;
        let mut operands: Vec<PtxOperand> = args.iter().map(|&arg| self.float(arg, slot)).collect();
        if let Idiom::SineOfTurns | Idiom::CosineOfTurns = idiom {
            let whole = self.apply(RoundEven, W32, &operands);
            let within_turn = self.apply(FloatSub, W32, &[operands[0], whole]);
            operands[0] = self.apply_to_bits(FloatMul, W32, &[within_turn, std::f32::consts::TAU.to_bits().into()]);
        }
        let name = match idiom {
            Idiom::HalfMulAdd => {
                let half = self.in_halves("fma.rn.f", args, slot);
                return self.apply(HalfToFloat, W32, &[half]);
            }
            Idiom::DivisorReciprocal => {
                let rough = self.idiom(Idiom::Reciprocal, args, slot);
                let negated = self.compute(W32, "neg.f32", &operands);
                let error = self.apply_to_bits(FloatMulAdd, W32, &[negated, rough, 1f32.to_bits().into()]);
                let refined = self.apply(FloatMulAdd, W32, &[rough, error, rough]);
                let is_number = self.apply(FloatEqual, W32, &[refined, refined]);
                return self.select(is_number, refined, rough);
            }
            Idiom::Min => "min",
            Idiom::Max => "max",
            Idiom::Reciprocal => "rcp.approx.ftz",
            Idiom::Root => "sqrt.approx.ftz",
            Idiom::ReciprocalRoot if width == W64 => "rsqrt.approx",
            Idiom::ReciprocalRoot => "rsqrt.approx.ftz",
            Idiom::Exp2 => "ex2.approx.ftz",
            Idiom::SineOfTurns => "sin.approx",
            Idiom::CosineOfTurns => "cos.approx",
        };
        self.compute(width, format_args!("{name}.f{}", width.bits()), &operands)
    }

    pub(super) fn select(&mut self, condition: PtxOperand, yes: PtxOperand, no: PtxOperand) -> PtxOperand {
        match condition {
            PtxOperand::TRUE => yes,
            PtxOperand::FALSE => no,
            _ => self.compute(yes.width(), format_args!("selp.{}", bits(yes.width())), &[yes, no, condition]),
        }
    }

    pub(super) fn both(&mut self, a: PtxOperand, b: PtxOperand) -> PtxOperand {
        match (a, b) {
            (PtxOperand::TRUE, other) | (other, PtxOperand::TRUE) => other,
            _ => self.compute(Bool, "and.pred", &[a, b]),
        }
    }

    pub(super) fn pack(&mut self, low: PtxOperand, high: PtxOperand) -> PtxOperand {
        let ([low, high], whole) = ([low, high].map(|half| self.in_register(half)), self.new_register(W64));
        emit!(self, "mov.b64 {whole}, {{{low}, {high}}}");
        whole
    }

    pub(super) fn split(&mut self, whole: PtxOperand) -> [PtxOperand; 2] {
        let (whole, [low, high]) = (self.in_register(whole), [W32; 2].map(|width| self.new_register(width)));
        emit!(self, "mov.b64 {{{low}, {high}}}, {whole}");
        [low, high]
    }

    fn count(&mut self, primitive: Primitive, value: PtxOperand) -> PtxOperand {
        let width = value.width();
        let value = if primitive == TrailingZeros { self.apply(ReverseBits, width, &[value]) } else { value };
        let name = if primitive == CountOnes { "popc" } else { "clz" };
        let count = self.compute(W32, format_args!("{name}.{}", bits(width)), &[value]);
        if width == W64 { self.apply(ZeroExtend, W32, &[count]) } else { count }
    }

    fn truncate(&mut self, primitive: Primitive, value: PtxOperand) -> PtxOperand {
        let (sign, size) = (if primitive == FloatToSigned { 's' } else { 'u' }, value.width().bits());
        let whole = self.compute(W32, format_args!("cvt.rzi.{sign}32.f{size}"), &[value]);
        if size == 32 {
            return whole;
        }
        // Only an f32 NaN gives 0 by itself.
        let is_number = self.apply(FloatEqual, W64, &[value, value]);
        self.select(is_number, whole, 0.into())
    }

    /// The carry flag comes in through a sum that overflows if it is set, and goes out as 0 or 1, or as 0 or -1.
    fn with_carry(&mut self, primitive: Primitive, operands: &[PtxOperand]) -> PtxOperand {
        let adds = matches!(primitive, AddCarry | CarryOut);
        let name = if adds { "add" } else { "sub" };
        let result = if operands[2] == PtxOperand::FALSE {
            self.compute(W32, format_args!("{name}.cc.u32"), &operands[..2])
        } else {
            let carry = self.select(operands[2], 1.into(), 0.into());
            self.compute(W32, format_args!("{name}.cc.u32"), &[if adds { u32::MAX } else { 0 }.into(), carry]);
            self.compute(W32, format_args!("{name}c.cc.u32"), &operands[..2])
        };
        if let AddCarry | SubBorrow = primitive {
            return result;
        }
        let flag = self.compute(W32, format_args!("{name}c.u32"), &[0.into(); 2]);
        self.compute(Bool, "setp.ne.u32", &[flag, 0.into()])
    }
}
