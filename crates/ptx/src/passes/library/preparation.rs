//! Exact rewrites that bring the compiler's output into the form that the rules look for.

use ir::Primitive::*;
use ir::{Graph, LiftedKernel, Operator, Value, Width};
use rustc_hash::FxHashMap;
use semantics::Idiom;

use crate::passes::idioms;

/// A condition, and the constant that a value is if it holds and if it does not.
type Choice = (Value, [Value; 2]);

pub fn prepare(kernel: &mut LiftedKernel) {
    let (graph, mut choices, mut has_changed) = (&mut kernel.graph, FxHashMap::default(), false);
    let mut values = kernel.live.clone();
    // A pure value comes after its operands.
    values.sort_unstable();
    for value in values {
        graph.place = graph[value].place;
        let choice = choice_of(graph, value, &choices);
        choices.extend(choice.map(|choice| (value, choice)));
        let folded = choice.filter(|_| is_on_floats(&graph[value].op)).map(|(c, [yes, no])| graph.select(c, yes, no));
        if let Some(new) = folded.or_else(|| with_sign_outside(graph, value)) {
            graph.replace(value, new);
            has_changed = true;
        }
    }
    if has_changed {
        kernel.tidy();
    }
}

fn is_on_floats(operator: &Operator) -> bool {
    matches!(operator, Operator::Primitive(FloatAdd | FloatSub | FloatMul | FloatMulAdd | FloatEqual | FloatLess, _))
}

/// The sign of a double that comes as two words is changed in the high one.
fn with_sign_outside(graph: &mut Graph, value: Value) -> Option<Value> {
    let [low, high] = graph.made_by(Pack, value)?;
    let (primitive, mask, plain) =
        [(Xor, 1 << 63), (And, u64::MAX >> 1)].into_iter().find_map(|(primitive, mask)| {
            let (plain, own) = graph.made_by_constant(primitive, high)?;
            (own == mask >> 32).then_some((primitive, mask, plain))
        })?;
    let whole = graph.pack(low, plain);
    let whole = with_sign_outside(graph, whole).unwrap_or(whole);
    let mask = graph.constant(Width::W64, mask);
    Some(graph.apply(primitive, Width::W64, &[whole, mask]))
}

/// Newer libraries start `pow` by putting 1 in place of either operand in a special case. If that operand is a
/// constant, all that follows from it is still one of two constants.
fn choice_of(graph: &mut Graph, value: Value, choices: &FxHashMap<Value, Choice>) -> Option<Choice> {
    let inherited = graph[value].args.iter().find_map(|arg| choices.get(arg)).map(|choice| choice.0);
    let condition = inherited.or_else(|| graph.made_by(Select, value).map(|[condition, _, _]| condition))?;
    let args = graph[value].args.clone();
    let mut side = |index: usize| {
        let constant = |arg: Value| match choices.get(&arg) {
            _ if arg == condition => Some(graph.constant(Width::Bool, (index == 0).into())),
            Some(&(own, constants)) => (own == condition).then_some(constants[index]),
            None => graph.constant_of(arg).map(|_| arg),
        };
        let args = args.iter().copied().map(constant).collect::<Option<Vec<_>>>()?;
        folded(graph, value, &args)
    };
    Some((condition, [side(0)?, side(1)?]))
}

/// The operation of `value` on constants, unless it gives a NaN, whose bits a card chooses in its own way.
fn folded(graph: &mut Graph, value: Value, args: &[Value]) -> Option<Value> {
    let result = match graph[value].op {
        Operator::Primitive(RefinedQuotient, _) => return None,
        Operator::Primitive(primitive, width) => graph.apply(primitive, width, args),
        Operator::Idiom(Idiom::Reciprocal) if graph[value].width == Width::W32 => {
            let divisor = f32::from_bits(graph.constant_of(args[0])? as u32);
            let inverse = Some(divisor.recip()).filter(|inverse| inverse.is_normal() && divisor.is_normal())?;
            graph.constant(Width::W32, inverse.to_bits().into())
        }
        Operator::Idiom(idiom) => idioms::in_primitives(graph, idiom, args)?,
        _ => return None,
    };
    let bits = graph.constant_of(result)?;
    let is_nan = match graph[result].width {
        Width::W64 => f64::from_bits(bits).is_nan(),
        _ => f32::from_bits(bits as u32).is_nan(),
    };
    // A negative integer has the bits of a NaN too.
    let is_integer = matches!(
        graph[value].op,
        Operator::Primitive(Add | Sub | SubBorrow | Select, _) | Operator::Idiom(Idiom::Exponent)
    );
    (is_integer || !is_nan).then_some(result)
}
