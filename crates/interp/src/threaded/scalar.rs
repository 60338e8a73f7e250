//! The handlers of scalar arithmetic and scalar loads.

use isa::sgpr;
use semantics::plain::{PlainScalar, PlainScalarLoad, ScalarEngine, ScalarResults, ScalarSource};
use semantics::{Bits, Bool, Width};

use super::control::{StepPointer, run_in_full};
use super::dispatch::{Early, File, Handler, Next, Operation};
use crate::Interpreter;
use crate::program::Step;
use crate::regions::Hint;
use crate::storage::spare_sgpr;

pub struct ScalarHandlers;

impl ScalarEngine for ScalarHandlers {
    type Handler = Handler<[u64; 2]>;

    #[inline(always)]
    fn handler(function: impl Fn([u64; 2], Bool<Bits>) -> ScalarResults + Copy) -> Self::Handler {
        #[inline(always)]
        fn of<F: Fn([u64; 2], Bool<Bits>) -> ScalarResults + Copy>(_: F) -> Handler<[u64; 2]> {
            apply::<F>
        }
        of(function)
    }
}

/// Each source is a register combined with a constant, one of which is zero.
extern "sysv64-unwind" fn apply<F: Fn([u64; 2], Bool<Bits>) -> ScalarResults + Copy>(
    file: File,
    early: Early,
    constants: &[u64; 2],
    _: &mut Interpreter,
) -> Next {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the interpreter is not used. The function has no bytes, so this is a copy of the one that `handler` got.
    let (file, function) = unsafe { (file.get(), std::mem::zeroed::<F>()) };
    let [result, first, second, _] = early.bytes();
    let sources = [file.sgpr_pair(first) | constants[0], file.sgpr_pair(second) | constants[1]];
    let ScalarResults { value, exec, scc } = function(sources, file.scc.into());
    let mut write = |register: u8, value| match value {
        Some((Width::W64, value)) => file.set_sgpr_pair(register, value),
        Some((_, value)) => file.sgprs[usize::from(register)] = value as u32,
        None => {}
    };
    write(result, value);
    write(sgpr::EXEC, exec);
    if let Some(scc) = scc {
        file.scc = scc.get();
    }
    Next::FOLLOWING
}

pub fn arithmetic(plain: &PlainScalar<ScalarHandlers>) -> Operation {
    let [first, second] = plain.sources.map(|source| match source {
        ScalarSource::Sgpr(register) => (register, 0),
        ScalarSource::Constant(bits) => (spare_sgpr::ZERO, bits),
    });
    let early = Early::new(Default::default(), [plain.result.unwrap_or(spare_sgpr::SINK), first.0, second.0, 0]);
    Operation::new(plain.handler, early, [first.1, second.1])
}

struct LoadOperands {
    step: StepPointer,
    immediate: i32,
}

pub fn load(plain: &PlainScalarLoad, step: &Step, Hint(hint): Hint) -> Option<Operation> {
    let handler = match plain.dwords {
        1 => load_dwords::<1>,
        2 => load_dwords::<2>,
        3 => load_dwords::<3>,
        4 => load_dwords::<4>,
        8 => load_dwords::<8>,
        16 => load_dwords::<16>,
        _ => return None,
    };
    let early =
        Early::new(Default::default(), [plain.first, plain.base, plain.offset.unwrap_or(spare_sgpr::ZERO), hint]);
    Some(Operation::new(handler, early, LoadOperands { step: StepPointer::new(step), immediate: plain.immediate }))
}

extern "sysv64-unwind" fn load_dwords<const DWORDS: usize>(
    file: File,
    early: Early,
    operands: &LoadOperands,
    m: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter's wave is not used until `file` has been used for the last time.
    let file = unsafe { file.get() };
    let [first, base, offset, hint] = early.bytes();
    let address = file.sgpr_pair(base).wrapping_add(file.sgpr(offset).into()).wrapping_add(m.memory.displacement);
    let address = address.wrapping_add_signed(operands.immediate.into()) & !3;
    let registers = file.sgprs[usize::from(first)..].first_chunk_mut::<DWORDS>();
    match (m.memory.guessed_window(Hint(hint), address, 4 * DWORDS), registers) {
        (Some(window), Some(registers)) => window.read(0, bytemuck::cast_slice_mut(registers)),
        _ => return guess_again(hint, address, operands, m),
    }
    Next::FOLLOWING
}

#[cold]
#[inline(never)]
extern "sysv64-unwind" fn guess_again(hint: u8, address: u64, operands: &LoadOperands, m: &mut Interpreter) -> Next {
    m.memory.regions.guess_again(Hint(hint), address);
    run_in_full(operands.step, m)
}
