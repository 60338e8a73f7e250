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

macro_rules! export {
    ($name:ident, [$($version:literal),*], $function:path) => {
        std::arch::global_asm!(
            concat!(".globl rosehip_", stringify!($name)),
            concat!(".type rosehip_", stringify!($name), ", @function"),
            concat!("rosehip_", stringify!($name), ": jmp {}"),
            $(concat!(".symver rosehip_", stringify!($name), ", ", stringify!($name), $version),)*
            sym $function
        );
    };
}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
