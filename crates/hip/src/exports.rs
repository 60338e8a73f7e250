//! The library's symbols, which the build script generates from `exports.txt`.

use std::ffi::CStr;

pub struct Export {
    pub name: &'static CStr,
    /// For `hipApiName`.
    pub id: Option<u32>,
    /// Whether the null stream means the calling thread's own.
    pub has_own_stream: bool,
    pub function: FunctionAddress,
}

pub struct FunctionAddress(pub *const ());

// SAFETY: it points at code, which never changes.
unsafe impl Sync for FunctionAddress {}

/// The fronts jump to `rosehip_NAME`.
macro_rules! export {
    ($name:ident, $function:path) => {
        std::arch::global_asm!(
            concat!(".globl entry_", stringify!($name)),
            concat!(".type entry_", stringify!($name), ", @function"),
            concat!("entry_", stringify!($name), ": jmp {}"),
            concat!(".symver entry_", stringify!($name), ", rosehip_", stringify!($name), "@@rosehip"),
            sym $function
        );
    };
}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
