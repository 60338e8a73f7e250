//! Handles are looked up, never dereferenced.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

/// What a program holds of an object. 0 is null.
pub type Handle = u64;

/// No number is used twice, so a stale handle or one of another type is always found out.
pub fn fresh_handle() -> Handle {
    /// Looks like an aligned pointer, to bindings that pack handles or tell them from small integers.
    static NEXT: AtomicU64 = AtomicU64::new(0x6000_0000_0000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

pub struct Handles<T>(RwLock<FxHashMap<Handle, T>>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T: Clone> Handles<T> {
    pub fn insert(&self, handle: Handle, value: T) -> Handle {
        let _replaced = self.0.write().insert(handle, value);
        handle
    }

    pub fn get(&self, handle: Handle) -> Option<T> {
        self.0.read().get(&handle).cloned()
    }

    pub fn remove(&self, handle: Handle) -> Option<T> {
        self.0.write().remove(&handle)
    }

    pub fn remove_where(&self, doomed: impl Fn(&T) -> bool) -> Vec<T> {
        self.0.write().extract_if(|_, value| doomed(value)).map(|(_, value)| value).collect()
    }

    pub fn find(&self, is_wanted: impl Fn(&T) -> bool) -> Option<Handle> {
        self.0.read().iter().find(|(_, value)| is_wanted(value)).map(|(&handle, _)| handle)
    }

    pub fn all(&self) -> Vec<T> {
        self.0.read().values().cloned().collect()
    }
}
