//! Offload bundles, plain and compressed.

#![no_main]

use codeobj::Image;
use target::{GPUS, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(image) = Image::parse(bytes) else { return };
    assert!(image.size() <= bytes.len());
    for entry in image.entries() {
        _ = (entry.target.to_string(), image.code(entry));
    }
    let gpu = &GPUS[bytes.len() % GPUS.len()];
    _ = image.code_for(&Target::new(gpu)).map_err(|error| error.to_string());
});
