//! Second addresses for mapped memory, at which the host finds nothing.
//!
//! Where Linux puts mappings depends on `ulimit -s` and on the process's personality. So the range that has aliases is
//! centred on the first address that asks for one.

use std::sync::OnceLock;

/// The length of either range.
const SPAN: u64 = 1 << 44;
/// Both ranges are so aligned, so that the upper half of an address decides whether it is an alias.
const ALIGNMENT: u64 = 1 << 32;
/// Programs, their heaps and their stacks lie outside both of these, and mappings are near at most one.
const PLACES: [u64; 2] = [0x3000_0000_0000, 0x6000_0000_0000];

/// Where each range starts.
struct Layout {
    mappings: u64,
    aliases: u64,
}

static LAYOUT: OnceLock<Layout> = OnceLock::new();

/// Takes the address of something that `mmap` has placed. One that is terabytes from the first keeps its address.
pub fn of(address: u64) -> u64 {
    let layout = LAYOUT.get_or_init(|| {
        let mappings = address.saturating_sub(SPAN / 2) / ALIGNMENT * ALIGNMENT;
        Layout { mappings, aliases: PLACES[usize::from(mappings.abs_diff(PLACES[0]) < SPAN)] }
    });
    moved(address, layout.mappings, layout.aliases)
}

/// Leaves an address that is no alias as it is.
#[inline(always)]
pub fn resolve(address: u64) -> u64 {
    LAYOUT.get().map_or(address, |layout| moved(address, layout.aliases, layout.mappings))
}

#[inline(always)]
fn moved(address: u64, from: u64, to: u64) -> u64 {
    match address.wrapping_sub(from) {
        offset if offset < SPAN => to + offset,
        _ => address,
    }
}
