//! How many floating-point operations an instruction does, going by its mnemonic.

use isa::Inst;
use semantics::{Element, Product};

/// By the first word of the mnemonic. Comparisons, conversions and the helpers of division count for nothing.
const OPERATIONS: [(u32, &[&str]); 3] = [
    (1, &["add", "sub", "subrev", "mul", "rcp", "rsq", "sqrt", "exp", "log", "sin", "cos"]),
    (2, &["fma", "fmac", "fmaak", "fmamk", "mad", "mac", "madak", "madmk"]),
    (4, &["dot2", "dot2c", "dot2acc"]),
];

/// For one of so many `lanes`.
pub fn of(inst: &Inst, lanes: u32) -> u32 {
    inst.halves().map(|half| Product::of(half.op).map_or_else(|| of_lane(half), |it| of_product(it, half, lanes))).sum()
}

fn of_lane(inst: &Inst) -> u32 {
    let mut words = inst.op.name().split('_').skip(1).peekable();
    let values = if words.next_if_eq(&"pk").is_some() { 2 } else { 1 };
    let operation = words.find(|&word| word != "atomic").unwrap_or_default();
    let is_float = words.any(|word| matches!(word, "f16" | "bf16" | "f32" | "f64"));
    OPERATIONS.iter().find(|(_, names)| is_float && names.contains(&operation)).map_or(0, |(count, _)| count * values)
}

fn of_product(product: Product, inst: &Inst, lanes: u32) -> u32 {
    let results = match product.sum {
        Element::Integer { .. } => 0,
        Element::F64 => u32::from(inst.dst.dwords) / 2,
        Element::F32 if !product.narrows => inst.dst.dwords.into(),
        _ => (product.size * product.size) as u32 / lanes,
    };
    2 * product.depth as u32 * results
}
