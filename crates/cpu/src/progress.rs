//! Tells a slow launch from an endless one, for a process that waits for its kernels before it exits.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

static HAS_ADVANCED: AtomicBool = AtomicBool::new(false);
static PREPARING: AtomicUsize = AtomicUsize::new(0);

/// Whether a workgroup has begun since the last call, or a launch is waiting for the compiler.
pub fn is_advancing() -> bool {
    HAS_ADVANCED.swap(false, Relaxed) || PREPARING.load(Relaxed) > 0
}

pub fn advance() {
    // Reading first keeps the cache line shared.
    if !HAS_ADVANCED.load(Relaxed) {
        HAS_ADVANCED.store(true, Relaxed);
    }
}

/// For work that is sure to end, however long it takes.
pub fn advance_throughout<T>(work: impl FnOnce() -> T) -> T {
    struct Preparing;
    impl Drop for Preparing {
        fn drop(&mut self) {
            PREPARING.fetch_sub(1, Relaxed);
        }
    }
    PREPARING.fetch_add(1, Relaxed);
    let _preparing = Preparing;
    work()
}
