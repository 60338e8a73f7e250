//! ELF files, with their symbols, metadata and relocations.

#![no_main]

use codeobj::CodeObject;

/// Larger images are legal, but only zeros would be added.
const MOST_LOADED_BYTES: usize = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(object) = CodeObject::parse(bytes) else { return };
    for kernel in object.kernels().into_iter().flatten().flatten() {
        assert!(kernel.arguments.iter().all(|argument| argument.offset + argument.size <= kernel.kernarg_bytes));
        assert!(kernel.entry_address() < object.image_size() as u64);
        _ = object.kernel(&kernel.name);
    }
    for symbol in object.functions().chain(object.variables()) {
        assert!(symbol.address + symbol.size <= object.image_size() as u64);
        _ = (object.symbol(symbol.name), object.bytes_at(symbol.address));
    }
    _ = (object.printf_formats(), object.target().to_string());
    if object.image_size() <= MOST_LOADED_BYTES {
        _ = object.write_image(&mut vec![0; object.image_size()], 1 << 40);
    }
});
