//! The stores to global memory that have left their stamps, but may not have changed the memory yet.
//!
//! Stamps keep no values. Whether two waves store the same value is seen from the memory itself, which another thread
//! changes a moment after it has stamped it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use crate::memory::Stamp;

#[derive(Default)]
pub struct StoresUnderWay(Mutex<Vec<Arc<StoreUnderWay>>>);

/// One workgroup's, by its wave and time. No access has the time zero.
#[derive(Default)]
#[repr(align(64))]
pub struct StoreUnderWay(AtomicU64);

fn name_of(store: &Stamp) -> u64 {
    u64::from(store.wave) << 32 | u64::from(store.time)
}

impl StoresUnderWay {
    pub fn add(&self) -> Arc<StoreUnderWay> {
        self.0.lock().push_mut(Arc::default()).clone()
    }

    pub fn include(&self, store: &Stamp) -> bool {
        self.0.lock().iter().any(|it| it.0.load(Acquire) == name_of(store))
    }
}

impl StoreUnderWay {
    #[inline]
    pub fn begin(&self, store: &Stamp) {
        self.0.store(name_of(store), Release);
    }

    #[inline]
    pub fn end(&self) {
        self.0.store(0, Release);
    }
}
