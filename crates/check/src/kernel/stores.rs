//! The stores to global memory that have left their stamps, but may not have changed the memory yet.
//!
//! Stamps keep no values. Whether two waves store the same value is seen from the memory itself, which another thread
//! changes a moment after it has stamped it. Until then, its values are found here.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use device::{ObservedAccess, lanes_of};
use parking_lot::Mutex;

use crate::memory::Stamp;

#[derive(Default)]
pub struct StoresUnderWay(Mutex<Vec<Arc<StoreUnderWay>>>);

/// One workgroup's, by its wave and time. No access has the time zero.
#[derive(Default)]
#[repr(align(64))]
pub struct StoreUnderWay {
    name: AtomicU64,
    values: Mutex<Values>,
}

#[derive(Default)]
struct Values {
    lanes: u64,
    bytes: u64,
    /// Up to the last active lane.
    addresses: Vec<u64>,
    /// A row as long as `addresses` for each dword.
    data: Vec<u32>,
}

impl Values {
    fn byte_at(&self, address: u64) -> Option<u8> {
        let position_in = |lane: usize| address.wrapping_sub(self.addresses[lane]);
        let lane = lanes_of(self.lanes).filter(|&lane| position_in(lane) < self.bytes).last()?;
        let position = position_in(lane) as usize;
        Some(self.data.get(position / 4 * self.addresses.len() + lane)?.to_le_bytes()[position % 4])
    }
}

fn name_of(store: &Stamp) -> u64 {
    u64::from(store.wave) << 32 | u64::from(store.time)
}

impl StoresUnderWay {
    pub fn add(&self) -> Arc<StoreUnderWay> {
        self.0.lock().push_mut(Arc::default()).clone()
    }

    /// Whether the store puts these bytes at these addresses, as far as its values are shown. `None` once it has ended.
    pub fn agrees(&self, store: &Stamp, mut bytes: impl Iterator<Item = (u64, u8)>) -> Option<bool> {
        let (all, is_it) = (self.0.lock(), |it: &StoreUnderWay| it.name.load(Acquire) == name_of(store));
        let found = all.iter().find(|it| is_it(it))?;
        let values = found.values.lock();
        is_it(found).then(|| bytes.all(|(address, byte)| values.byte_at(address).is_none_or(|it| it == byte)))
    }
}

impl StoreUnderWay {
    #[inline]
    pub fn begin(&self, store: &Stamp, access: &ObservedAccess<'_>, shows_values: bool) {
        let (values, lanes) = (&mut *self.values.lock(), if shows_values { access.lanes } else { 0 });
        let width = (u64::BITS - lanes.leading_zeros()) as usize;
        (values.lanes, values.bytes) = (lanes, access.bytes.into());
        access.addresses[..width].clone_into(&mut values.addresses);
        values.data.clear();
        for row in access.data.iter().take(access.bytes.div_ceil(4) as usize) {
            values.data.extend_from_slice(&row[..width]);
        }
        self.name.store(name_of(store), Release);
    }

    #[inline]
    pub fn end(&self) {
        self.name.store(0, Release);
    }
}

#[cfg(test)]
mod tests {
    use device::{Operation, Segment};

    use super::*;

    /// No program can hold a thread between the stamp and the store.
    #[test]
    fn a_store_shows_its_values_until_it_ends() {
        let (addresses, low, high) = (std::array::from_fn(|lane| 100 + 8 * lane as u64), [1; 64], [0x0300; 64]);
        let access = ObservedAccess {
            operation: Operation::Store,
            segment: Segment::Global,
            lanes: 0b110,
            addresses: &addresses,
            bytes: 8,
            piece: Some(0),
            data: [&low, &high, &low, &low],
        };
        let (stores, stamp) = (StoresUnderWay::default(), Stamp { time: 1, ..Stamp::default() });
        let (store, agrees) = (stores.add(), |address, byte| stores.agrees(&stamp, [(address, byte)].into_iter()));
        store.begin(&stamp, &access, true);
        assert_eq!([agrees(108, 1), agrees(121, 3), agrees(121, 1)], [Some(true), Some(true), Some(false)]);
        store.end();
        assert_eq!(agrees(108, 1), None);
    }
}
