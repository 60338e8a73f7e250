//! Machine code to IR, and on to LLVM IR. The graph is verified after every pass.

#![no_main]

use codegen::VectorUnit;
use codeobj::KernelDescriptor;
use ir::{KernelSource, LaunchShape, StartingPoint};
use rosehip_fuzz::Kernel;

const BLOCKS: [[u32; 3]; 4] = [[256, 1, 1], [16, 16, 1], [7, 3, 2], [1, 1, 1]];
const CUTS: [u64; 3] = [8, 40, 200];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(Kernel { architecture, descriptor, code }) = Kernel::from_bytes(bytes) else { return };
    let descriptor = KernelDescriptor::parse(descriptor);
    let shape = LaunchShape {
        block: BLOCKS[code.len() / 4 % BLOCKS.len()],
        cluster: [1; 3],
        argument_bytes: descriptor.kernarg_bytes().min(codeobj::limits::KERNARG_BYTES as u32),
        known_arguments: Default::default(),
        scratch_bytes: descriptor.scratch_bytes().min(codeobj::limits::SCRATCH_BYTES as u32),
        least_lds_bytes: descriptor.lds_bytes(),
        has_small_grid: code.len() / 16 % 2 == 0,
    };
    let code = |address: u64| code.get(address as usize..).filter(|_| address.is_multiple_of(4));
    let source =
        KernelSource { architecture, descriptor, origin: StartingPoint { pc: 0, resumed_in: None }, code: &code };
    let unit = if (bytes.len() / 16).is_multiple_of(2) { VectorUnit::Avx2 } else { VectorUnit::Avx512 };
    codegen::translate(&ir::lift(&source, shape, &CUTS), unit);
});
