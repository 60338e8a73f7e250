//! Machine code to instructions and their text.

#![no_main]

use codeobj::KernelDescriptor;
use rosehip_fuzz::Kernel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(Kernel { architecture, descriptor, code }) = Kernel::from_bytes(bytes) else { return };
    let wave = KernelDescriptor::parse(descriptor).wave_size();
    for rest in (0..code.len()).step_by(4).map(|offset| &code[offset..]) {
        if let Ok((instruction, text)) = isa::disassemble(architecture, wave, rest) {
            assert!(!text.is_empty());
            // Nothing after an instruction may change it.
            assert_eq!(isa::decode(architecture, wave, &rest[..instruction.size.into()]), Ok(instruction));
        }
    }
});
