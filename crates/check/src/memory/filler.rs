//! Telling which pinned or managed memory is unwritten. The host's writes leave no stamps, so such memory starts out
//! full of a filler, and counts as unwritten for as long as it holds that.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use device::{Width, host_memory};

use super::Region;

/// It is a NaN as a float and, twice over, as a double.
const FILLER: u32 = 0xfff7_a5c3;
/// Filling commits pages, so only so much of an allocation is filled.
const MOST_FILLED: u64 = 64 << 20;
/// In more bytes than these, some dword of real data may be the filler by chance. So a neighbour must be one too.
const FEW_BYTES: u64 = 64 << 10;

impl Region {
    /// For an allocation that the program has yet to be given. The back end has rounded it up to whole pages.
    pub fn fill(&self) {
        let page = [FILLER.to_le_bytes(); device::PAGE as usize / 4];
        let starts = (0..self.size().min(MOST_FILLED)).step_by(device::PAGE as usize);
        starts.for_each(|offset| host_memory::write(self.addresses.start + offset, page.as_flattened()));
        self.is_filled.store(true, Relaxed);
    }

    #[inline]
    pub fn is_filled(&self) -> bool {
        self.is_filled.load(Relaxed)
    }

    /// Says for each dword that `addresses` touch whether it is unwritten.
    #[inline]
    pub fn unwritten_dwords(&self, addresses: Range<u64>) -> impl Iterator<Item = bool> {
        let filled =
            self.addresses.start..self.addresses.start + self.size().min(MOST_FILLED).next_multiple_of(device::PAGE);
        let holds =
            move |dword: u64| filled.contains(&dword) && host_memory::load(dword, Width::Bits32) == u64::from(FILLER);
        let dwords = (addresses.start & !3..addresses.end).step_by(4);
        dwords.map(move |dword| holds(dword) && (self.size() <= FEW_BYTES || holds(dword + 4) || holds(dword - 4)))
    }
}
