//! The last write and a last read of each byte.
//!
//! A page has one stamp until an access tells its parts apart, and then one for each dword, or as few bytes as it takes.

use std::ops::Range;

use parking_lot::{Mutex, MutexGuard};
use smallvec::{SmallVec, smallvec};

use super::Stamp;
use crate::sparse::Sparse;

const PAGE: u64 = 1024;
const PAGES_IN_CHUNK: u64 = 64;

pub struct Shadow {
    pages: u64,
    chunks: Sparse<Box<[Mutex<Page>]>>,
}

#[derive(Default)]
pub struct Page {
    pub writes: Plane,
    pub reads: Plane,
}

/// Ranges count bytes from the start of the page, and are not empty.
pub struct Plane {
    /// Each stamp stands for 2 to this power bytes.
    grain: u32,
    stamps: SmallVec<[Stamp; 1]>,
}

impl Default for Plane {
    fn default() -> Self {
        Self::uniform(Stamp::default())
    }
}

impl Plane {
    fn uniform(stamp: Stamp) -> Self {
        Self { grain: PAGE.ilog2(), stamps: smallvec![stamp] }
    }

    /// Those that touch `bytes`.
    #[inline]
    pub fn over(&self, bytes: &Range<usize>) -> &[Stamp] {
        &self.stamps[bytes.start >> self.grain..=(bytes.end - 1) >> self.grain]
    }

    /// The same, each with its part of `bytes`.
    pub fn runs(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Stamp)> {
        let stamps = (bytes.start >> self.grain..).zip(self.over(&bytes));
        stamps.map(move |(index, stamp)| {
            (bytes.start.max(index << self.grain)..bytes.end.min((index + 1) << self.grain), stamp)
        })
    }

    /// Stamps for exactly `bytes`, and how many bytes each stands for, which is at most `widest`.
    #[inline]
    pub fn exactly(&mut self, bytes: &Range<usize>, widest: usize) -> (&mut [Stamp], usize) {
        let grain = (bytes.start | bytes.end | widest).trailing_zeros();
        if grain < self.grain {
            self.refine(grain);
        }
        (&mut self.stamps[bytes.start >> self.grain..bytes.end >> self.grain], 1 << self.grain)
    }

    #[cold]
    fn refine(&mut self, grain: u32) {
        let mut finer = Vec::with_capacity(PAGE as usize >> grain);
        self.stamps.iter().for_each(|&stamp| finer.extend(std::iter::repeat_n(stamp, 1 << (self.grain - grain))));
        *self = Self { grain, stamps: finer.into() };
    }

    pub fn fill(&mut self, bytes: &Range<usize>, stamp: Stamp) {
        if bytes.len() == PAGE as usize {
            *self = Self::uniform(stamp);
        } else {
            self.exactly(bytes, 0).0.fill(stamp);
        }
    }
}

impl Shadow {
    pub fn new(size: u64) -> Self {
        let pages = size.div_ceil(PAGE);
        Self { pages, chunks: Sparse::new(pages.div_ceil(PAGES_IN_CHUNK) as usize) }
    }

    fn lock(&self, page: u64) -> MutexGuard<'_, Page> {
        let new_chunk = || (0..self.pages.min(PAGES_IN_CHUNK)).map(|_| Mutex::default()).collect();
        self.chunks.get_or_init((page / PAGES_IN_CHUNK) as usize, new_chunk)[(page % PAGES_IN_CHUNK) as usize].lock()
    }

    /// Calls `visit` for the part of each span in each page: with the span's label, the page, the bytes in it, and how
    /// many of the span's came before.
    #[inline]
    pub fn visit<Label: Copy>(
        &self,
        spans: impl IntoIterator<Item = (Label, Range<u64>)>,
        mut visit: impl FnMut(Label, &mut Page, Range<usize>, u64),
    ) {
        let (mut number, mut held) = (0, None);
        for (label, span) in spans {
            let mut start = span.start;
            while start < span.end {
                if start / PAGE != number {
                    (number, held) = (start / PAGE, None);
                }
                let (page, first) = (held.get_or_insert_with(|| self.lock(number)), number * PAGE);
                let end = span.end.min(first + PAGE);
                visit(label, page, (start - first) as usize..(end - first) as usize, start - span.start);
                start = end;
            }
        }
    }

    /// The first stamp anywhere that `is_wanted`, with its offset.
    pub fn find(&self, is_wanted: impl Fn(&Stamp) -> bool) -> Option<(u64, Stamp)> {
        let mut pages = self.chunks.iter().flat_map(|(index, chunk)| (index as u64 * PAGES_IN_CHUNK..).zip(chunk));
        pages.find_map(|(number, page)| {
            let Page { writes, reads } = &*page.lock();
            let mut runs = [writes, reads].into_iter().flat_map(|plane| plane.runs(0..PAGE as usize));
            runs.find(|(_, stamp)| is_wanted(stamp)).map(|(bytes, &stamp)| (number * PAGE + bytes.start as u64, stamp))
        })
    }
}
