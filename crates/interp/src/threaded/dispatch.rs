//! Threaded code: a list of handlers with their operands, and the call sites that run it.
//!
//! Two habits of virtual machines' hosts shape this. They often let the CPU predict only that an indirect call goes
//! where it went last time, so each operation of a kernel is called from a site of its own, in a long row of equal
//! sites. And they make each load wait until the addresses of all earlier stores are known, so a site fetches what says
//! where results go one operation ahead, and passes it in a register.

use std::arch::global_asm;
use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, needs_drop, offset_of, transmute};
use std::ptr::NonNull;

use crate::Interpreter;
use crate::rows::Row;
use crate::storage::RegisterFile;

/// A kernel with more operations shares sites between them.
const SITES: usize = 4096;
const SITE_BYTES: usize = 32;

/// The operands that a handler gets in a register: two rows and four bytes. The first of each is the quickest to take out.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Early(u64);

impl Early {
    #[inline(always)]
    pub fn new([first, second]: [Row; 2], bytes: [u8; 4]) -> Self {
        Self(u64::from(first.0) << 48 | u64::from(second.0) << 32 | u64::from(u32::from_le_bytes(bytes)))
    }

    #[inline(always)]
    pub fn rows(self) -> [Row; 2] {
        [Row((self.0 >> 48) as u16), Row((self.0 >> 32) as u16)]
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; 4] {
        (self.0 as u32).to_le_bytes()
    }
}

/// The register file of the interpreter's wave.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct File(NonNull<RegisterFile>);

impl File {
    #[inline(always)]
    pub fn of(m: &mut Interpreter) -> Self {
        Self(m.wave.rows.storage.as_ptr())
    }

    /// # Safety
    /// While the reference is in use, nothing else reaches the wave's registers.
    #[inline(always)]
    pub unsafe fn get<'a>(mut self) -> &'a mut RegisterFile {
        // SAFETY: the caller's contract. The wave outlives its handlers.
        unsafe { self.0.as_mut() }
    }
}

/// What a handler wants to run after it.
#[repr(C)]
pub struct Next {
    /// Zero stands for the operation that follows.
    site: usize,
    operation: MaybeUninit<*const Operation>,
}

impl Next {
    pub const FOLLOWING: Self = Self { site: 0, operation: MaybeUninit::uninit() };
    pub const STOP: Self = Self { site: 1, operation: MaybeUninit::new(std::ptr::null()) };

    #[inline(always)]
    pub fn is_following(&self) -> bool {
        self.site == 0
    }

    #[inline(always)]
    pub fn at(site: CallSite, operation: *const Operation) -> Self {
        Self { site: site.0, operation: MaybeUninit::new(operation) }
    }
}

/// A handler gets the file of the interpreter's wave, and is only called on a CPU that has the features it was built for.
pub type Handler<Late> = unsafe extern "sysv64-unwind" fn(File, Early, &Late, &mut Interpreter) -> Next;
type AnyHandler = unsafe extern "sysv64-unwind" fn(File, Early, *const Operation, &mut Interpreter) -> Next;

#[repr(C, align(32))]
pub struct Operation {
    /// The operands that the handler reads from memory.
    late: UnsafeCell<MaybeUninit<[u64; 2]>>,
    handler: AnyHandler,
    early: Early,
}

// SAFETY: `new` takes only operands that threads may share.
unsafe impl Sync for Operation {}

impl Operation {
    #[inline(always)]
    pub fn new<Late: Send + Sync>(handler: Handler<Late>, early: Early, operands: Late) -> Self {
        const { assert!(size_of::<Late>() <= 16 && align_of::<Late>() <= 8 && !needs_drop::<Late>()) };
        let mut late = MaybeUninit::<[u64; 2]>::uninit();
        // SAFETY: the operands fit. The handler will get the operation's address, which is theirs.
        let handler = unsafe {
            late.as_mut_ptr().cast::<Late>().write(operands);
            transmute::<Handler<Late>, AnyHandler>(handler)
        };
        Self { late: UnsafeCell::new(late), handler, early }
    }

    /// # Safety
    /// It was made with operands of this type.
    #[inline(always)]
    pub unsafe fn operands<Late>(&self) -> (Early, &Late) {
        // SAFETY: the caller's contract.
        (self.early, unsafe { &*self.late.get().cast() })
    }

    /// Runs an operation that does not jump.
    ///
    /// # Safety
    /// The CPU has the features that its handler needs.
    #[inline(always)]
    pub unsafe fn run_alone(&self, m: &mut Interpreter) -> Next {
        // SAFETY: the caller's contract.
        unsafe { (self.handler)(File::of(m), self.early, self, m) }
    }
}

/// The address of the code that calls an operation. The sites after it call the operations after that.
#[derive(Clone, Copy)]
pub struct CallSite(usize);

impl CallSite {
    pub fn numbered(number: usize) -> Self {
        Self(rosehip_call_sites as *const () as usize + number % SITES * SITE_BYTES)
    }
}

/// Runs operations from `first` on, until one stops.
///
/// # Safety
/// Each list that is reached ends with an operation that never lets the following one run, and then one more, which is
/// only read. The CPU has the features that the handlers need, and all lists outlive the call.
#[inline(always)]
pub unsafe fn run(m: &mut Interpreter, first: Next) {
    // SAFETY: the caller's contract. A `Next` that has a site has an operation too.
    unsafe {
        if first.site != 0 {
            rosehip_run_operations(File::of(m), first.site, first.operation.assume_init(), m);
        }
    }
}

#[allow(improper_ctypes)] // The assembly only passes the pointers on.
unsafe extern "sysv64-unwind" {
    fn rosehip_run_operations(file: File, site: usize, operation: *const Operation, m: *mut Interpreter);
    fn rosehip_call_sites();
}

// Between calls, rbx holds the operation, r13 its early operands, r12 the register file and rbp the interpreter. Each
// site has its own jump too, at a fixed distance, so that a jump from one block to another is predicted like a call.
global_asm!(
    ".pushsection .text.rosehip_run_operations,\"ax\",@progbits",
    ".macro rosehip_jump",
    "    test %rdx, %rdx",
    "    jz .Lrosehip_stop",
    "    mov %rdx, %rbx",
    "    mov {early}(%rdx), %r13",
    "    jmp *%rax",
    ".endm",
    ".globl rosehip_run_operations, rosehip_call_sites",
    ".hidden rosehip_run_operations, rosehip_call_sites",
    ".type rosehip_run_operations, @function",
    ".p2align 6",
    "rosehip_run_operations:",
    ".cfi_startproc",
    ".irp register, rbx, rbp, r12, r13, r14",
    "    push %\\register",
    "    .cfi_adjust_cfa_offset 8",
    "    .cfi_rel_offset %\\register, 0",
    ".endr",
    "    mov %rdi, %r12",
    "    mov %rcx, %rbp",
    "    mov %rsi, %rax",
    "    rosehip_jump",
    ".p2align 6",
    "rosehip_call_sites:",
    ".rept {sites}",
    "    mov %r12, %rdi",
    "    mov %r13, %rsi",
    "    mov %rbx, %rdx",
    "    mov %rbp, %rcx",
    "    mov {operation}+{early}(%rbx), %r13",
    "    call *{handler}(%rbx)",
    "    add ${operation}, %rbx",
    "    test %rax, %rax",
    // This is a `jnz` from the end of the site to the start of its jump.
    "    .byte 0x0f, 0x85",
    "    .long {sites} * {site_bytes}",
    ".endr",
    // The assembler refuses this if the sites are longer than they should be.
    ".org rosehip_call_sites + {sites} * {site_bytes}, 0xcc",
    "    jmp rosehip_call_sites",
    ".rept {sites}",
    "    .balign {site_bytes}, 0xcc",
    "    rosehip_jump",
    ".endr",
    ".Lrosehip_stop:",
    ".irp register, r14, r13, r12, rbp, rbx",
    "    pop %\\register",
    "    .cfi_adjust_cfa_offset -8",
    ".endr",
    "    ret",
    ".cfi_endproc",
    ".size rosehip_run_operations, . - rosehip_run_operations",
    ".popsection",
    sites = const SITES,
    site_bytes = const SITE_BYTES,
    operation = const size_of::<Operation>(),
    handler = const offset_of!(Operation, handler),
    early = const offset_of!(Operation, early),
    options(att_syntax),
);
