//! What Linux tells a handler about a fault, and the registers with which the thread goes on.

use std::ffi::{c_int, c_void};

use libc::{REG_EFL, REG_ERR, REG_RIP, REG_RSP, siginfo_t, ucontext_t};

use super::BadAccess;

/// The arguments of a handler.
#[derive(Clone, Copy)]
pub struct Signal {
    pub number: c_int,
    info: *mut siginfo_t,
    context: *mut ucontext_t,
}

impl Signal {
    /// # Safety
    /// The pointers are those that Linux gave to a handler, and the result does not outlive that call.
    pub unsafe fn new(number: c_int, info: *mut siginfo_t, context: *mut c_void) -> Self {
        Self { number, info, context: context.cast() }
    }

    pub fn pointers(self) -> (*mut siginfo_t, *mut c_void) {
        (self.info, self.context.cast())
    }

    /// Whether it came from `kill` or `raise`, and not from an instruction.
    pub fn was_sent(self) -> bool {
        self.code() <= 0
    }

    /// An address that is not canonical faults without being recorded.
    pub fn has_address(self) -> bool {
        !self.was_sent() && self.code() != libc::SI_KERNEL
    }

    pub fn access(self) -> BadAccess {
        const WRITE_FAULT: u64 = 2;
        // SAFETY: the contract of `new`. These two signals have that field.
        let address = unsafe { (*self.info).si_addr() } as u64;
        BadAccess { address, write: self.register(REG_ERR) & WRITE_FAULT != 0 }
    }

    pub fn pc(self) -> u64 {
        self.register(REG_RIP)
    }

    /// # Safety
    /// The code at `pc` expects that stack, and nothing in any other register.
    pub unsafe fn resume_at(self, pc: u64, stack_pointer: u64) {
        const COPIES_BACKWARDS: i64 = 1 << 10;
        // SAFETY: the contract of `new`.
        let registers = unsafe { &mut (*self.context).uc_mcontext.gregs };
        registers[REG_RIP as usize] = pc as i64;
        registers[REG_RSP as usize] = stack_pointer as i64;
        registers[REG_EFL as usize] &= !COPIES_BACKWARDS;
    }

    /// A word that travels with this one delivery from handler to handler. Linux clears it, and never reads it.
    pub fn note(self) -> u64 {
        // SAFETY: the contract of `new`.
        unsafe { (*self.context).uc_link as u64 }
    }

    pub fn set_note(self, note: u64) {
        // SAFETY: the contract of `new`.
        unsafe { (*self.context).uc_link = note as _ };
    }

    fn code(self) -> c_int {
        // SAFETY: the contract of `new`.
        unsafe { (*self.info).si_code }
    }

    fn register(self, index: c_int) -> u64 {
        // SAFETY: the contract of `new`.
        unsafe { (*self.context).uc_mcontext.gregs[index as usize] as u64 }
    }
}
