//! Run-time compilation, which is forwarded to AMD's own `libhiprtc`. That needs no GPU, and asks this library for
//! the target.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::LazyLock;

use runtime::{Result, Status};

use crate::boundary::{Plain, cross, entry_points};
use crate::exports::EXPORTS;
use crate::start;

/// `HIPRTC_ERROR_INTERNAL_ERROR`.
const INTERNAL_ERROR: i32 = 11;
const MISSING: &CStr =
    c"hiprtc needs AMD's libhiprtc (in Debian, libhiprtc6): put it on LD_LIBRARY_PATH or under ROCM_PATH";

/// Every hiprtc function takes at most eight integers or pointers and returns one, so one signature serves them all.
type Forwarded = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64) -> u64;

/// The result of `dlopen`, or 0.
static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: each name is a C string.
    let open = |name: CString| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
    let mut opened = system::hiprtc_names(start::major()).map(open);
    opened.find(|library| !library.is_null()).map_or(0, |library| library as usize)
});

fn forward(name: &str, [a, b, c, d, e, f, g, h]: [u64; 8]) -> Result<u64> {
    let missing = |reason: String| Status::NotSupported.because(reason).announced();
    let (library @ 1.., Ok(symbol)) = (*LIBRARY, CString::new(name)) else {
        return Err(missing(MISSING.to_string_lossy().into()));
    };
    // SAFETY: the library is open, and the symbol is null or one of its functions, for which see `Forwarded`.
    let function: Option<Forwarded> =
        unsafe { std::mem::transmute(libc::dlsym(library as *mut c_void, symbol.as_ptr())) };
    function
        .map(|function| function(a, b, c, d, e, f, g, h))
        .ok_or_else(|| missing(format!("this libhiprtc has no {name}")))
}

pub extern "C" fn hiprtc<const EXPORT: usize>(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64) -> i32 {
    let call = || forward(&EXPORTS[EXPORT].name.to_string_lossy(), [a, b, c, d, e, f, g, h]);
    cross(EXPORT, &Vec::new, &|| Ok(Plain(call().map_or(INTERNAL_ERROR, |code| code as i32))))
}

/// `hipLinkCreate` and its kin are `hiprtcLinkCreate` and its kin with HIP's own error codes.
pub extern "C" fn hiprtc_linker<const EXPORT: usize>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
    g: u64,
    h: u64,
) -> Status {
    cross(EXPORT, &Vec::new, &|| {
        let name = EXPORTS[EXPORT].name.to_string_lossy().replace("hip", "hiprtc");
        runtime::require(forward(&name, [a, b, c, d, e, f, g, h])? as i32 == 0, "hiprtc's linker has failed")
    })
}

entry_points!(
    fn hiprtcGetErrorString(code: u32) -> Result<Plain<*const c_char>> {
        let text = forward("hiprtcGetErrorString", [code.into(), 0, 0, 0, 0, 0, 0, 0]);
        Ok(Plain(text.map_or(MISSING.as_ptr(), |text| text as *const c_char)))
    }
);
