//! The limit on the process's address space, which batch systems set.

use std::sync::Once;

/// What glibc reserves for each of its arenas.
const ARENA_BYTES: u64 = 64 << 20;

/// The lesser of `ulimit -v` and `ulimit -d`, in bytes. Both count memory that is reserved and never touched.
pub fn address_space() -> Option<u64> {
    let current = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` takes the result.
        unsafe { libc::getrlimit(resource, &raw mut limit) };
        limit.rlim_cur
    };
    Some(current(libc::RLIMIT_AS).min(current(libc::RLIMIT_DATA))).filter(|&bytes| bytes != libc::RLIM_INFINITY)
}

/// One of so many equal parts of the address space, or `u64::MAX` if it has no limit.
pub fn share(parts: u64) -> u64 {
    address_space().map_or(u64::MAX, |bytes| bytes / parts)
}

/// glibc gives each new thread a malloc arena, up to eight for each core, so a pool of threads alone can use up a
/// limited address space. A number that the user has chosen stands.
pub(crate) fn bound_malloc_arenas() {
    static DONE: Once = Once::new();
    let Some(bytes) = address_space() else { return };
    DONE.call_once(|| {
        let is_tuned = std::env::var("GLIBC_TUNABLES").is_ok_and(|tunables| tunables.contains("arena_max"));
        // SAFETY: the call takes no pointers.
        let cores = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64;
        let arenas = (bytes / 16 / ARENA_BYTES).max(1);
        if arenas < 8 * cores && !is_tuned && std::env::var_os("MALLOC_ARENA_MAX").is_none() {
            // SAFETY: the call takes no pointers.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as _) };
        }
    });
}
