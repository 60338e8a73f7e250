//! Counting what each instruction does.

use std::sync::Arc;
use std::time::Duration;

use device::{ObservedAccess, Operation, Segment, WaveState, lanes_of};
use parking_lot::Mutex;
use report::Counts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::{CodeSite, KernelCode};

const CACHE_LINE: u64 = 64;
/// Each bank of LDS serves one dword in a pass.
const BANKS: usize = 32;

/// A kernel, and what has been counted of it.
pub struct MeasuredKernel {
    pub code: Arc<KernelCode>,
    pub tally: Mutex<KernelTally>,
}

/// The totals of all a kernel's launches.
#[derive(Default)]
pub struct KernelTally {
    pub instructions: Tally,
    pub launches: u64,
    pub time: Duration,
    /// The lowest, and what limits it.
    pub occupancy: Option<(f32, Option<&'static str>)>,
}

/// The counts of each instruction, by its offset.
#[derive(Default)]
pub struct Tally(FxHashMap<u32, Counts>);

impl Tally {
    pub fn iter(&self) -> impl Iterator<Item = (u32, Counts)> {
        self.0.iter().map(|(&offset, &counts)| (offset, counts))
    }

    pub fn add(&mut self, other: &Self) {
        other.iter().for_each(|(offset, counts)| *self.0.entry(offset).or_default() += counts);
    }

    pub fn count_instruction(&mut self, site: &CodeSite, wave: &WaveState<'_>) {
        let (counts, active) = (self.0.entry(site.offset).or_default(), u64::from(wave.exec.count_ones()));
        counts.instructions += 1;
        counts.flops += u64::from(site.flops) * if site.is_scalar { 1 } else { active };
        if !site.is_scalar {
            counts.lanes += wave.lanes as u64;
            counts.active_lanes += active;
        }
    }

    pub fn count_access(&mut self, site: &CodeSite, access: &ObservedAccess<'_>) {
        let counts = self.0.entry(site.offset).or_default();
        let moved = u64::from(access.lanes.count_ones()) * u64::from(access.bytes);
        match access.segment {
            Segment::Global => {
                counts.bytes_read += if access.operation == Operation::Store { 0 } else { moved };
                counts.bytes_written += if access.operation == Operation::Load { 0 } else { moved };
            }
            Segment::Lds => counts.lds_bytes += moved,
            Segment::Scratch => {}
        }
        match access.segment {
            Segment::Global if !site.is_scalar && access.piece.is_some() => {
                let (lines, bytes) = (units(access, access.lanes, CACHE_LINE).len() as u64, distinct_bytes(access));
                counts.cache_lines += lines;
                counts.needed_cache_lines += bytes.div_ceil(CACHE_LINE);
            }
            Segment::Lds => counts.bank_conflicts += bank_conflicts(access),
            _ => {}
        }
    }
}

/// The numbers of the aligned runs of `size` bytes that some lanes touch, each once and in order.
fn units(access: &ObservedAccess<'_>, lanes: u64, size: u64) -> SmallVec<[u64; 128]> {
    let addresses = lanes_of(lanes).map(|lane| access.addresses[lane]);
    let mut units: SmallVec<_> =
        addresses.flat_map(|it| it / size..=it.saturating_add(u64::from(access.bytes) - 1) / size).collect();
    units.sort_unstable();
    units.dedup();
    units
}

fn distinct_bytes(access: &ObservedAccess<'_>) -> u64 {
    let mut starts: SmallVec<[u64; 64]> = lanes_of(access.lanes).map(|lane| access.addresses[lane]).collect();
    starts.sort_unstable();
    let bytes = u64::from(access.bytes);
    bytes + starts.windows(2).map(|pair| bytes.min(pair[1] - pair[0])).sum::<u64>()
}

/// Lanes go in groups that could fill the banks. A group takes a pass for each dword that it wants of one bank.
fn bank_conflicts(access: &ObservedAccess<'_>) -> u64 {
    let group = BANKS / (access.bytes as usize).div_ceil(4).next_power_of_two();
    let extra_passes = |first: usize| {
        let mut wanted = [0u64; BANKS];
        let dwords = units(access, access.lanes & u64::MAX >> (64 - group) << first, 4);
        dwords.into_iter().for_each(|dword| wanted[dword as usize % BANKS] += 1);
        wanted.into_iter().max().unwrap_or(0).saturating_sub(1)
    };
    (0..64).step_by(group).map(extra_passes).sum()
}
