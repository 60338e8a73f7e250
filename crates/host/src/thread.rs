//! Starting threads that keep out of the program's way. They take none of its signals, ThreadSanitizer does not watch
//! them, and their stacks leave most of a limited address space to the program.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{Builder, Scope, ScopedJoinHandle};

use crate::{limits, sanitizer, signals};

/// What the program's functions expect, since glibc gives its threads as much.
pub const PROGRAM_STACK: u64 = 8 << 20;
/// Enough for rosehip's own code, unless that recurses.
pub const OWN_STACK: u64 = 2 << 20;
const LEAST_STACK: u64 = 1 << 20;
const DEEP_STACK: u64 = 1 << 30;
const LEAST_DEEP_STACK: u64 = 32 << 20;

/// The bytes in the stacks of our live threads, apart from the deep ones.
static STACKS: AtomicU64 = AtomicU64::new(0);

/// Counts in [`STACKS`] while it lives.
struct Stack(u64);

impl Stack {
    /// Stacks are small once they add up to an eighth of the address space.
    fn grant(wanted: u64) -> Self {
        let bytes = if STACKS.load(Relaxed) < limits::share(8) { wanted } else { wanted.min(LEAST_STACK) };
        STACKS.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        STACKS.fetch_sub(self.0, Relaxed);
    }
}

/// The bytes in the deep stacks.
static DEEP_STACKS: Mutex<u64> = Mutex::new(0);
static DEEP_STACK_FREED: Condvar = Condvar::new();

/// Counts in [`DEEP_STACKS`] while it lives.
struct DeepStack(u64);

impl DeepStack {
    /// Together they take no more than an eighth of the address space, unless there is only one.
    fn wait_for_room() -> Self {
        let (bytes, room) = (limits::share(16).clamp(LEAST_DEEP_STACK, DEEP_STACK), limits::share(8));
        let taken = DEEP_STACKS.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = DEEP_STACK_FREED.wait_while(taken, |taken| *taken > 0 && *taken + bytes > room);
        *taken.unwrap_or_else(PoisonError::into_inner) += bytes;
        Self(bytes)
    }
}

impl Drop for DeepStack {
    fn drop(&mut self) {
        *DEEP_STACKS.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
        DEEP_STACK_FREED.notify_all();
    }
}

/// Starts a thread that nobody joins.
pub fn spawn(name: &str, stack_bytes: u64, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let stack = Stack::grant(stack_bytes);
    start(name, stack.0, |builder| builder.spawn(move || run(Some(stack), work))).map(drop)
}

pub fn spawn_scoped<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> R + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, R>> {
    let stack = Stack::grant(OWN_STACK);
    start(name, stack.0, |builder| builder.spawn_scoped(scope, move || run(Some(stack), work)))
}

/// Runs deeply recursive work on a thread of its own, and waits for it. Little of the stack is ever touched, but all
/// of it takes address space. So under a limit the stack is smaller, and callers may have to take turns.
pub fn with_deep_stack<R: Send>(name: &str, work: impl FnOnce() -> R + Send) -> io::Result<std::thread::Result<R>> {
    let granted = DeepStack::wait_for_room();
    let (mut bytes, mut work) = (granted.0, Some(work));
    loop {
        let once = || run(None, work.take().expect("only one thread starts"));
        let outcome = std::thread::scope(|scope| {
            start(name, bytes, |builder| builder.spawn_scoped(scope, once)).map(ScopedJoinHandle::join)
        });
        if outcome.is_ok() || bytes / 2 < LEAST_DEEP_STACK {
            return outcome;
        }
        bytes /= 2;
    }
}

fn start<T>(name: &str, stack_bytes: u64, spawn: impl FnOnce(Builder) -> T) -> T {
    limits::bound_malloc_arenas();
    let _inherited = signals::block_asynchronous();
    spawn(Builder::new().name(name.to_owned()).stack_size(stack_bytes as usize))
}

fn run<R>(_stack: Option<Stack>, work: impl FnOnce() -> R) -> R {
    signals::unblock_synchronous_for_good();
    let _unwatched = sanitizer::enter_library();
    work()
}
