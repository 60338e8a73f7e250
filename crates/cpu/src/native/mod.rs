//! Running translated code: its executable memory, its view of LDS, and its faults.

mod lds;

use std::io;

use codegen::abi::Context;
use device::{Denial, FaultKind, PAGE};
pub use lds::LdsWindow;

use crate::memory::mapping::Mapping;

/// What another compilation could gain.
#[derive(Clone, Default)]
pub struct Prospects {
    /// Whether unrolling is likely to give faster code.
    pub may_unroll: bool,
    /// As [`ir::Unrolling::deciding_arguments`].
    pub deciding_arguments: Vec<u32>,
    /// About how long either translation would be.
    pub lines: u32,
}

pub struct NativeCode {
    code: Mapping,
    pub frame_bytes: u32,
    pub prospects: Prospects,
    /// As [`ir::LiftedKernel::call_paths`].
    pub call_paths: Vec<Vec<u64>>,
}

impl NativeCode {
    pub fn new(machine_code: &[u8], frame_bytes: u32, call_paths: Vec<Vec<u64>>) -> io::Result<Self> {
        let code =
            Mapping::anonymous((machine_code.len() as u64).next_multiple_of(PAGE), PAGE).map_err(io::Error::other)?;
        let start = code.addresses().start as *mut u8;
        // SAFETY: the mapping is new, writable and large enough.
        let failed = unsafe {
            start.copy_from_nonoverlapping(machine_code.as_ptr(), machine_code.len());
            libc::mprotect(start.cast(), code.size() as usize, libc::PROT_READ | libc::PROT_EXEC) != 0
        };
        if failed {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self { code, frame_bytes, prospects: Prospects::default(), call_paths })
        }
    }

    /// # Safety
    /// `context` keeps the contract of [`codegen::abi`] for this code.
    pub unsafe fn call(&self, context: *mut Context) -> Result<(), FaultKind> {
        // SAFETY: the mapping starts with a `codegen::abi::KernelFunction`, and the caller vouches for its argument.
        let outcome = unsafe { host::faults::call_guarded(self.code.addresses(), context.cast()) };
        // SAFETY: code is compiled only on a CPU with AVX.
        unsafe { std::arch::asm!("vzeroupper", clobber_abi("C"), options(nomem, nostack)) };
        outcome.map_err(|bad| FaultKind::Denied { address: bad.address, write: bad.write, why: Denial::Host })
    }
}
