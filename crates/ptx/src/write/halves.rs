//! Registers that are put together from parts: bytes of other registers, or the results of f16 arithmetic.

use ir::Primitive::*;
use ir::Width::W32;
use ir::{Graph, Operator, Value};
use semantics::Idiom;

use super::{PtxOperand, Writer};

/// How far a register is followed to its parts.
const DEPTH: u32 = 6;

/// A byte of a value, or zero.
type Byte = Option<(Value, u32)>;

/// Where the bytes of a dword come from, as far as whole bytes are moved and joined.
fn bytes_of(graph: &Graph, value: Value, depth: u32) -> [Byte; 4] {
    let node = &graph[value];
    let own = [0, 1, 2, 3].map(|byte| (node.facts.possible >> (8 * byte) & 0xff != 0).then_some((value, byte)));
    let (&Operator::Primitive(primitive, W32), Some(depth)) = (&node.op, depth.checked_sub(1)) else { return own };
    let constant = node.args.get(1).and_then(|&second| graph.constant_of(second)).map(|bits| bits as usize);
    let of = |index: usize| bytes_of(graph, node.args[index], depth);
    let moved = |from: &dyn Fn(usize) -> Option<usize>| {
        let bytes = of(0);
        std::array::from_fn(|byte| *bytes.get(from(byte)?)?)
    };
    match (primitive, constant) {
        (ShiftLeft, Some(count @ (8 | 16 | 24))) => moved(&|byte| byte.checked_sub(count / 8)),
        (ShiftRight, Some(count @ (8 | 16 | 24))) => moved(&|byte| Some(byte + count / 8)),
        (And, Some(mask)) if (mask as u32).to_le_bytes().iter().all(|&byte| byte == 0 || byte == 0xff) => {
            moved(&|byte| (mask >> (8 * byte) & 1 != 0).then_some(byte))
        }
        (Or, None) => {
            let [a, b] = [of(0), of(1)];
            let are_apart = (0..4).all(|byte| a[byte].is_none() || b[byte].is_none());
            if are_apart { std::array::from_fn(|byte| a[byte].or(b[byte])) } else { own }
        }
        _ => own,
    }
}

/// An f16 operand: its bits or else its constant value, and the instructions that change its sign.
#[derive(Clone, Copy)]
struct Half {
    value: Value,
    is_constant: bool,
    changes: &'static [&'static str],
}

impl Writer<'_> {
    /// For an `Or`: one instruction that does it and all that leads to it.
    pub(super) fn joined(&mut self, value: Value, slot: usize) -> Option<PtxOperand> {
        let bytes = bytes_of(self.graph, value, DEPTH);
        if let [Some((low, 0)), Some((second, 1)), Some((high, 0)), Some((last, 1))] = bytes
            && (low, high) == (second, last)
            && let Some(both) = self.both_halves([low, high], slot)
        {
            return Some(both);
        }
        bytes.iter().flatten().all(|&(source, _)| source != value).then(|| self.picked(bytes, slot))?
    }

    /// The bytes may come from two registers, of which zeros take one.
    fn picked(&mut self, bytes: [Byte; 4], slot: usize) -> Option<PtxOperand> {
        let (mut sources, mut selectors) = (Vec::new(), 0);
        for (place, byte) in (0..).zip(bytes) {
            let source = byte.map(|(source, _)| source);
            let index = sources.iter().position(|&known| known == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            });
            selectors |= (4 * index as u32 + byte.map_or(0, |(_, byte)| byte)) << (4 * place);
        }
        (sources.len() <= 2).then_some(())?;
        let [a, b] = [0, sources.len() - 1].map(|index| sources[index].map_or(0.into(), |it| self.operand(it, slot)));
        Some(if selectors == 0x3210 { a } else { self.compute(W32, "prmt.b32", &[a, b, selectors.into()]) })
    }

    fn half(&self, float: Value) -> Option<Half> {
        let survives = |&bits: &u64| HalfToFloat.evaluate(W32, [FloatToHalf.evaluate(W32, [bits; 3]); 3]) == bits;
        if self.graph.constant_of(float).filter(survives).is_some() {
            return Some(Half { value: float, is_constant: true, changes: &[] });
        }
        let (plain, changes) = self.without_sign_change(float);
        self.graph.made_by(HalfToFloat, plain).map(|[value]| Half { value, is_constant: false, changes })
    }

    /// If the value is f32 arithmetic on f16 values: the instruction that does it in f16, and its operands.
    fn half_operation(&self, float: Value) -> Option<(&'static str, Vec<Half>)> {
        let name = match self.graph[float].op {
            Operator::Primitive(FloatAdd, W32) => "add.rn.f16x2",
            Operator::Primitive(FloatSub, W32) => "sub.rn.f16x2",
            Operator::Primitive(FloatMul, W32) => "mul.rn.f16x2",
            Operator::Idiom(Idiom::HalfMulAdd) => "fma.rn.f16x2",
            _ => return None,
        };
        Some((name, self.graph[float].args.iter().map(|&arg| self.half(arg)).collect::<Option<_>>()?))
    }

    /// The bits of a float once it is rounded to f16, if f16 arithmetic can give them.
    pub(super) fn in_halves(&mut self, float: Value, slot: usize) -> Option<PtxOperand> {
        let (name, halves) = self.half_operation(float)?;
        let operands: Vec<PtxOperand> = halves.iter().map(|&half| self.pair([half; 2], slot)).collect();
        let both = self.compute(W32, name, &operands);
        Some(self.compute(W32, "and.b32", &[both, 0xffff.into()]))
    }

    /// Two floats that are each rounded to f16, in one register.
    fn both_halves(&mut self, halves: [Value; 2], slot: usize) -> Option<PtxOperand> {
        let [[low], [high]] =
            [self.graph.made_by(FloatToHalf, halves[0])?, self.graph.made_by(FloatToHalf, halves[1])?];
        match [low, high].map(|float| self.half_operation(float)) {
            [Some((name, lows)), Some((other, highs))] if name == other => {
                let pairs = lows.into_iter().zip(highs).map(<[Half; 2]>::from);
                let operands: Vec<PtxOperand> = pairs.map(|pair| self.pair(pair, slot)).collect();
                Some(self.compute(W32, name, &operands))
            }
            [None, None] if self.capability >= 80 => {
                let operands = [high, low].map(|float| self.float(float, slot));
                Some(self.compute(W32, "cvt.rn.f16x2.f32", &operands))
            }
            _ => None,
        }
    }

    fn pair(&mut self, halves: [Half; 2], slot: usize) -> PtxOperand {
        let [low, high] = halves.map(|half| self.half_in_register(half, slot));
        match (low, high) {
            ((both, 0), (other, 2)) if both == other => both,
            _ => self.compute(W32, "prmt.b32", &[low.0, high.0, (0x5410 + low.1 * 0x11 + high.1 * 0x1100).into()]),
        }
    }

    /// A register, and the byte at which the f16 starts in it.
    fn half_in_register(&mut self, Half { value, is_constant, changes }: Half, slot: usize) -> (PtxOperand, u32) {
        if let Some(bits) = self.graph.constant_of(value).filter(|_| is_constant) {
            return (self.in_register((FloatToHalf.evaluate(W32, [bits; 3]) as u32).into()), 0);
        }
        let (source, start) = match bytes_of(self.graph, value, DEPTH) {
            [Some((source, start @ (0 | 2))), Some(next), ..] if next == (source, start + 1) => (source, start),
            _ => (value, 0),
        };
        let bits = self.operand(source, slot);
        (changes.iter().fold(bits, |bits, change| self.compute(W32, format_args!("{change}.f16x2"), &[bits])), start)
    }
}
