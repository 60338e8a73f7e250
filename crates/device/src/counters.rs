//! Counting the threads that pass chosen instructions, which both of the CPU's engines can do.

use std::sync::{Arc, Mutex, MutexGuard};

/// The counts for one code object. Each of the CPU's threads adds to a table of its own.
///
/// A table has two slots for each probe. The first counts the lanes that are active before the instruction. If that
/// is a branch on SCC or VCC, the second counts those that take it.
pub struct Counters {
    /// The instructions' offsets in the code object, in order. Each does more than wait or give a hint.
    pub probes: Arc<[u64]>,
    tables: Mutex<Vec<Box<[u64]>>>,
}

impl Counters {
    pub const SLOTS: usize = 2;

    pub fn new(probes: Arc<[u64]>) -> Self {
        Self { probes, tables: Mutex::default() }
    }

    /// The table counts again once it has been given back.
    pub fn take_table(&self) -> Box<[u64]> {
        self.tables().pop().unwrap_or_else(|| vec![0; Self::SLOTS * self.probes.len()].into())
    }

    pub fn give_back(&self, table: Box<[u64]>) {
        self.tables().push(table);
    }

    /// The sum of all tables.
    pub fn totals(&self) -> Vec<u64> {
        let tables = self.tables();
        (0..Self::SLOTS * self.probes.len()).map(|slot| tables.iter().map(|table| table[slot]).sum()).collect()
    }

    fn tables(&self) -> MutexGuard<'_, Vec<Box<[u64]>>> {
        self.tables.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}
