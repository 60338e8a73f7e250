//! Turns a lifted kernel into LLVM IR for the CPU's vector unit.
//!
//! A wave is cut into slices as wide as a vector register. The result is one function that runs whole workgroups, with
//! the contract in [`abi`]. It is fully optimised here: LLVM only selects instructions and allocates registers.

pub mod abi;
mod effect;
mod frame;
mod lifetimes;
mod llvm;
mod lower;
mod prefetch;

use ir::{Cfg, LiftedKernel, Operator, Pass};

use self::lower::Lowered;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorUnit {
    Avx2,
    Avx512,
}

pub struct LlvmTranslation {
    /// Defines one function, of type [`abi::KernelFunction`].
    pub llvm_ir: String,
    /// What each wave needs to keep its state in while it is paused.
    pub frame_bytes: u32,
}

/// Guesses how many lines [`translate`] will give, at a small part of its cost. The guess is seldom too high.
pub fn estimate_lines(kernel: &LiftedKernel, unit: VectorUnit) -> usize {
    let lines_in_slice = |&value: &ir::Value| match kernel.access(value) {
        Some((access, _)) if access.space == semantics::Space::Flat => 100,
        Some(_) if kernel.graph[value].varying => 10,
        _ => usize::from(kernel.graph[value].varying),
    };
    kernel.live.iter().map(lines_in_slice).sum::<usize>() * kernel.graph.lanes / lower::slice_lanes(kernel, unit)
}

pub fn translate(kernel: &LiftedKernel, unit: VectorUnit) -> LlvmTranslation {
    let mut lowered = lower::lower(kernel, unit);
    let cfg = Cfg::new(&lowered.graph);
    if kernel.runs(Pass::Prefetch) {
        prefetch::plan(&mut lowered, &cfg);
    }
    lowered.graph.verify_if_asked(&cfg);
    splat_operands(&mut lowered, &cfg);
    let mut schedule = ir::schedule(&mut lowered.graph, &cfg);
    let frame_bytes = frame::save_across_pauses(&mut lowered, &mut schedule);
    LlvmTranslation { llvm_ir: llvm::write(&lowered, &schedule, unit), frame_bytes }
}

/// Broadcasts become values of their own, so that they can be shared and can leave loops.
fn splat_operands(Lowered { graph, .. }: &mut Lowered, cfg: &Cfg) {
    for value in cfg.live_values(graph) {
        if !graph[value].varying || !matches!(graph[value].op, Operator::Primitive(..) | Operator::Phi(_)) {
            continue;
        }
        for index in 0..graph[value].args.len() {
            let operand = graph[value].args[index];
            graph.place = graph[value].place.max(graph[operand].place);
            graph[value].args[index] = graph.splat(operand);
        }
    }
}
