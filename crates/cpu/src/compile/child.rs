//! Runs another program without the host program noticing.
//!
//! An ordinary child would raise SIGCHLD and could be reaped by the program's own `wait()`. So the child's parent is a
//! go-between that signals nothing and that `wait()` does not see. It kills the child, with any children of
//! that, when the time is up or the thread that started it dies.
//!
//! Both share our memory, so they make their system calls directly. A sanitizer that stands before the C library's
//! functions would take `clone` for a fork, and their changes to signals and descriptors for the program's.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::ptr;
use std::time::Duration;

use libc::syscall;

const STACK_BYTES: usize = 64 << 10;
const COULD_NOT_START: c_int = 127;
pub const TIMED_OUT: c_int = 124;
/// Tells the go-between that its parent has died. Nobody sends this one to a whole process group.
const ORPHANED: c_int = libc::SIGPWR;
/// A null pointer, as the argument of a system call.
const NONE: usize = 0;

pub struct ChildOutput {
    /// As a shell gives it: 128 more than the number of a fatal signal.
    pub status: i32,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

/// All that the two new processes use. They share our memory, so they allocate nothing and take no lock.
struct Plan {
    argv: Vec<*const c_char>,
    envp: [*const c_char; 2],
    /// Standard input, output and error.
    files: [c_int; 3],
    timeout: libc::timespec,
    stack_top: *mut c_void,
}

unsafe extern "C" {
    /// glibc's other name for `clone`, which no sanitizer replaces.
    fn __clone(body: extern "C" fn(*mut c_void) -> c_int, stack: *mut c_void, flags: c_int, ...) -> libc::pid_t;
}

/// The child's environment is `PATH` alone: the program's loader variables are not for it.
pub fn run<'a>(
    program: &Path,
    args: impl Iterator<Item = &'a str>,
    input: &[u8],
    timeout: Duration,
) -> io::Result<ChildOutput> {
    let mut files = [memory_file()?, memory_file()?, memory_file()?];
    files[0].write_all(input)?;
    files[0].rewind()?;
    let words = [program.as_os_str().as_bytes()].into_iter().chain(args.map(|arg| arg.as_bytes()));
    let words = words.map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let path = CString::new([b"PATH=".to_vec(), std::env::var_os("PATH").unwrap_or_default().into_vec()].concat())?;
    let mut stacks = [vec![0u128; STACK_BYTES / 16], vec![0u128; STACK_BYTES / 16]];
    let [outer_top, stack_top] = stacks.each_mut().map(|stack| stack.as_mut_ptr_range().end.cast());
    let mut plan = Plan {
        argv: words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect(),
        envp: [path.as_ptr(), ptr::null()],
        files: files.each_ref().map(File::as_raw_fd),
        timeout: libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() },
        stack_top,
    };

    let _blocked = host::signals::block_all();
    // SAFETY: the go-between gets a stack of its own, and this thread is suspended until it has ended, so `plan`
    // outlives it. With every signal blocked, none of the program's handlers runs in it.
    let status = wait_for(unsafe { start(go_between, outer_top, 0, &raw mut plan) }?)?;
    let [_, output, errors] = files.map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    });
    Ok(ChildOutput { status, output: output?, errors: errors? })
}

/// Never one of the three standard descriptors, even in a program that has closed those.
fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"rosehip".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    unsafe { File::from_raw_fd(descriptor) }.try_clone()
}

/// # Safety
/// `stack_top` ends a free stack, and `plan` is valid for `body`.
unsafe fn start(
    body: extern "C" fn(*mut c_void) -> c_int,
    stack_top: *mut c_void,
    exit_signal: c_int,
    plan: *mut Plan,
) -> io::Result<libc::pid_t> {
    // SAFETY: the caller's contract.
    let process = unsafe { __clone(body, stack_top, libc::CLONE_VM | libc::CLONE_VFORK | exit_signal, plan) };
    if process > 0 { Ok(process) } else { Err(io::Error::last_os_error()) }
}

fn wait_for(process: libc::pid_t) -> io::Result<c_int> {
    let mut status = 0;
    // SAFETY: `status` takes the result.
    let waited = unsafe { syscall(libc::SYS_wait4, process, &raw mut status, libc::__WALL, NONE) } == process.into();
    match waited {
        false => Err(io::Error::last_os_error()),
        true if libc::WIFEXITED(status) => Ok(libc::WEXITSTATUS(status)),
        true => Ok(128 + libc::WTERMSIG(status)),
    }
}

extern "C" fn go_between(plan: *mut c_void) -> c_int {
    let plan = plan.cast::<Plan>();
    // SAFETY: `run` keeps the plan alive. This process has its own descriptors and signal actions to change.
    unsafe {
        syscall(libc::SYS_prctl, libc::PR_SET_PDEATHSIG, ORPHANED as usize);
        // A child that somebody has only stopped must not count as ended.
        let default_action = [libc::SIG_DFL as u64, libc::SA_NOCLDSTOP as u64, 0, 0];
        syscall(libc::SYS_rt_sigaction, libc::SIGCHLD, &raw const default_action, NONE, size_of::<u64>());
        for (target, source) in (0..3).zip((*plan).files) {
            syscall(libc::SYS_dup2, source, target);
        }
        // A pipe of the program's must not be held open.
        syscall(libc::SYS_close_range, 3, c_int::MAX, 0);
        let Ok(process) = start(child, (*plan).stack_top, libc::SIGCHLD, plan) else { return COULD_NOT_START };
        let has_ended = child_ends_within(&(*plan).timeout);
        syscall(libc::SYS_kill, -process, libc::SIGKILL);
        let status = wait_for(process).unwrap_or(COULD_NOT_START);
        if has_ended { status } else { TIMED_OUT }
    }
}

fn child_ends_within(timeout: &libc::timespec) -> bool {
    let awaited: u64 = 1 << (libc::SIGCHLD - 1) | 1 << (ORPHANED - 1);
    loop {
        // SAFETY: both pointers are to live values, and the size is that of the set.
        let signal = unsafe {
            syscall(libc::SYS_rt_sigtimedwait, &raw const awaited, NONE, ptr::from_ref(timeout), size_of::<u64>())
        };
        // Stopping and continuing the job interrupts the wait.
        if signal > 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return signal == libc::SIGCHLD.into();
        }
    }
}

extern "C" fn child(plan: *mut c_void) -> c_int {
    // SAFETY: `run` keeps the plan and its strings alive, and both lists end in a null pointer.
    unsafe {
        let plan = &*plan.cast::<Plan>();
        syscall(libc::SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize);
        syscall(libc::SYS_setpgid, 0, 0);
        syscall(libc::SYS_execve, plan.argv[0], plan.argv.as_ptr(), plan.envp.as_ptr());
    }
    COULD_NOT_START
}
