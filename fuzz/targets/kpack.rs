//! kpack archives, and a library's reference to them.

#![no_main]

use codeobj::{KpackArchive, KpackReference};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = KpackReference::parse(bytes).map_err(|error| error.to_string());
    let Ok(archive) = KpackArchive::parse(bytes) else { return };
    for library in archive.libraries() {
        for entry in archive.entries(library) {
            assert!(archive.entry(library, entry.unit, &entry.target).is_some());
            _ = archive.code(entry).map_err(|error| error.to_string());
        }
    }
});
