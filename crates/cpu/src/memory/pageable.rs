//! The program's ordinary memory, which kernels reach when XNACK is on.
//!
//! Compiled code may read anywhere within a region that it has been given, so a region must be just what Linux has
//! mapped. Only `/proc/self/maps` says where a mapping ends and what it allows.

use std::ops::Range;

use device::{PAGE, Permission};
use parking_lot::Mutex;

use super::mapping;
use super::range_map::RangeMap;

/// The mappings as they were when a kernel last needed one that was not known.
#[derive(Default)]
pub struct Pageable(Mutex<RangeMap<Permission>>);

impl Pageable {
    /// The program may have changed its mappings since the last launch.
    pub fn forget(&self) {
        *self.0.lock() = RangeMap::default();
    }

    /// `None` if the program itself could not read there.
    pub fn mapping_around(&self, address: u64) -> Option<(Range<u64>, Permission)> {
        let mut known = self.0.lock();
        if known.around(address).is_none() {
            let page = address - address % PAGE..(address | (PAGE - 1)).checked_add(1)?;
            if !mapping::is_mapped(page.clone()) {
                return None;
            }
            // Without /proc, the signal handler still catches an access to a page that is protected.
            let Ok(mappings) = host::mappings::all() else { return Some((page, Permission::ReadWrite)) };
            *known = RangeMap::default();
            for found in mappings.into_iter().filter(|it| it.is_readable || it.is_writable) {
                known.insert(found.addresses, if found.is_writable { Permission::ReadWrite } else { Permission::Read });
            }
        }
        known.around(address).map(|(addresses, &permission)| (addresses, permission))
    }
}
