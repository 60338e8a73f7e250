//! Each primitive and each idiom in PTX's terms. Every rounding is spelled out, so that nothing is fused.

use ir::Primitive::{self, *};
use ir::Width::{self, Bool, W32, W64};
use ir::{Operator, Value};
use semantics::Idiom;

use super::operand::bits;
use super::{PtxOperand, Writer, emit};

/// The most earlier words of a sum that are added again, so that their carry need not go through a predicate.
const LONGEST_CHAIN: u32 = 3;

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
            HalfToFloat => {
                let half = self.in_register(a);
                return self.compute(W32, "cvt.f32.f16", &[half]);
            }
            FloatToHalf => "cvt.rn.f16.f32".into(),
            DotSigned | DotUnsigned | DotMixed => return self.dot(primitive, [a, operands[1], 0.into()]),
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

    fn dot(&mut self, primitive: Primitive, [a, b, sum]: [PtxOperand; 3]) -> PtxOperand {
        let types = match primitive {
            DotSigned => "s32.s32",
            DotUnsigned => "u32.u32",
            _ => "s32.u32",
        };
        let [a, b] = [a, b].map(|factor| self.in_register(factor));
        self.compute(W32, format_args!("dp4a.{types}"), &[a, b, sum])
    }

    fn dot_with_sum(&mut self, terms: &[Value], slot: usize) -> Option<PtxOperand> {
        [[terms[0], terms[1]], [terms[1], terms[0]]].into_iter().find_map(|[product, sum]| {
            let node = &self.graph[product];
            let Operator::Primitive(primitive @ (DotSigned | DotUnsigned | DotMixed), _) = node.op else { return None };
            let operands = [node.args[0], node.args[1], sum].map(|value| self.operand(value, slot));
            Some(self.dot(primitive, operands))
        })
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
            Add if node.width == W32 => {
                self.share_of_thread(&node.args).or_else(|| self.dot_with_sum(&node.args, slot))
            }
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
            FloatToHalf => self.in_halves(node.args[0], slot),
            Or if node.width == W32 => self.joined(value, slot).or_else(|| self.merged(&node.args, slot)),
            AddCarry | CarryOut | SubBorrow | BorrowOut => {
                let adds = matches!(primitive, AddCarry | CarryOut);
                let result = self.carry_chain(value, adds, slot, LONGEST_CHAIN);
                Some(if node.width == Bool { self.carry_flag(adds) } else { result })
            }
            _ => None,
        }
    }

    /// If one side has the bits of a mask and the other has the rest, as in `copysign`: their union.
    fn merged(&mut self, sides: &[Value], slot: usize) -> Option<PtxOperand> {
        const FIRST_CHOOSES: u32 = 0xca;
        let [(a, mask), (b, rest)] =
            [self.graph.made_by_constant(And, sides[0])?, self.graph.made_by_constant(And, sides[1])?];
        (mask ^ rest == W32.ones()).then_some(())?;
        let operands = [(mask as u32).into(), self.operand(a, slot), self.operand(b, slot), FIRST_CHOOSES.into()];
        Some(self.compute(W32, "lop3.b32", &operands))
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

    /// If these add up to the index of the thread in its workgroup, or to the upper bits of that: the result.
    fn share_of_thread(&mut self, terms: &[Value]) -> Option<PtxOperand> {
        let (graph, bits) = (self.graph, self.graph.lanes.ilog2());
        let (wave, count) = graph.made_by_constant(ShiftLeft, terms[0]).unwrap_or((terms[0], 0));
        let dropped = bits.checked_sub(count as u32)?;
        let is_share = self.layout.slots() == 1
            && graph[wave].op == Operator::Input(ir::KernelInput::WaveIndex as u8)
            && (0..graph.lanes).all(|lane| graph.lane_of(terms[1], lane) == Some(lane as u64 >> dropped));
        let thread = is_share.then_some(PtxOperand::Named("%thread"))?;
        Some(if dropped == 0 { thread } else { self.compute(W32, "shr.u32", &[thread, dropped.into()]) })
    }

    /// The value without a change of its sign, and the instructions that make that change.
    pub(super) fn without_sign_change(&self, value: Value) -> (Value, &'static [&'static str]) {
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
    pub(super) fn float(&mut self, value: Value, slot: usize) -> PtxOperand {
        let ((plain, changes), width) = (self.without_sign_change(value), self.graph[value].width);
        let operand = if changes.is_empty() { self.operand(plain, slot) } else { self.float(plain, slot) };
        let operand = self.long_constant(operand).unwrap_or_else(|| self.in_register(operand));
        changes.iter().fold(operand, |operand, change| {
            self.compute(width, format_args!("{change}.f{}", width.bits()), &[operand])
        })
    }

    pub(super) fn idiom(&mut self, idiom: Idiom, value: Value, slot: usize) -> PtxOperand {
        let (args, width) = (&self.graph[value].args, self.graph[value].width);
        if idiom == Idiom::FunnelShift {
            let operands = [0, 1, 2].map(|index| self.operand(args[index], slot));
            return self.compute(W32, "shf.r.wrap.b32", &operands);
        }
        let mut operands: Vec<PtxOperand> = args.iter().map(|&arg| self.float(arg, slot)).collect();
        if let Idiom::SineOfTurns | Idiom::CosineOfTurns = idiom {
            let whole = self.apply(RoundEven, W32, &operands);
            let within_turn = self.apply(FloatSub, W32, &[operands[0], whole]);
            operands[0] = self.apply_to_bits(FloatMul, W32, &[within_turn, std::f32::consts::TAU.to_bits().into()]);
        }
        let name = match idiom {
            Idiom::HalfMulAdd => {
                let half = self.in_halves(value, slot).unwrap_or_else(|| {
                    let halves = [0, 1, 2].map(|index| self.apply(FloatToHalf, W32, &[operands[index]]));
                    self.compute(W32, "fma.rn.f16x2", &halves)
                });
                return self.apply(HalfToFloat, W32, &[half]);
            }
            Idiom::DivisorReciprocal => {
                let rough = self.idiom(Idiom::Reciprocal, value, slot);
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
            Idiom::RoughLog2 => "lg2.approx.ftz",
            Idiom::Saturate => "cvt.sat.f32",
            Idiom::SineOfTurns => "sin.approx",
            Idiom::CosineOfTurns => "cos.approx",
            _ => unreachable!("{idiom:?} has been spelled out"),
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
            (PtxOperand::FALSE, _) | (_, PtxOperand::FALSE) => PtxOperand::FALSE,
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

    fn with_carry(&mut self, primitive: Primitive, operands: &[PtxOperand]) -> PtxOperand {
        let adds = matches!(primitive, AddCarry | CarryOut);
        let has_carry = self.set_carry(adds, operands[2]);
        let result = self.carrying_step(adds, has_carry, &operands[..2]);
        if let AddCarry | SubBorrow = primitive { result } else { self.carry_flag(adds) }
    }

    /// Adds or subtracts the operands of a primitive with a carry, which leaves the flag set for the next word.
    fn carry_chain(&mut self, value: Value, adds: bool, slot: usize, length: u32) -> PtxOperand {
        let args = &self.graph[value].args;
        let operands = [0, 1].map(|index| self.operand(args[index], slot));
        let is_chained = self.graph.made_by::<3>(if adds { CarryOut } else { BorrowOut }, args[2]).is_some();
        let has_carry = if is_chained && length > 0 {
            self.carry_chain(args[2], adds, slot, length - 1);
            true
        } else {
            let carry = self.operand(args[2], slot);
            self.set_carry(adds, carry)
        };
        self.carrying_step(adds, has_carry, &operands)
    }

    /// The flag comes in through a sum that overflows if it is set. Says whether it may be.
    fn set_carry(&mut self, adds: bool, carry: PtxOperand) -> bool {
        if carry != PtxOperand::FALSE {
            let number = self.select(carry, 1.into(), 0.into());
            self.carrying_step(adds, false, &[if adds { u32::MAX } else { 0 }.into(), number]);
        }
        carry != PtxOperand::FALSE
    }

    fn carrying_step(&mut self, adds: bool, has_carry: bool, operands: &[PtxOperand]) -> PtxOperand {
        let name = format_args!("{}{}.cc.u32", if adds { "add" } else { "sub" }, if has_carry { "c" } else { "" });
        self.compute(W32, name, operands)
    }

    /// It goes out as 0 or 1, or as 0 or -1.
    fn carry_flag(&mut self, adds: bool) -> PtxOperand {
        let flag = self.compute(W32, if adds { "addc.u32" } else { "subc.u32" }, &[0.into(); 2]);
        self.compute(Bool, "setp.ne.u32", &[flag, 0.into()])
    }
}
