//! The last write and a last read of each byte.
//!
//! A page has one stamp until an access tells its parts apart, and then one for each dword, or as few bytes as it takes.

use std::ops::Range;

use device::lanes_of;
use parking_lot::{Mutex, MutexGuard};
use smallvec::{SmallVec, smallvec};

use super::stamp::Stamp;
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

/// The part of one lane's access that lies in one page.
#[derive(Clone, Copy, Default)]
pub struct ShadowPiece {
    start: u16,
    end: u16,
    pub lane: u16,
    /// How many of the lane's bytes lie in the page before.
    pub before: u16,
}

impl ShadowPiece {
    #[inline]
    pub fn bytes(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    /// Of its stamps, in a plane of this grain.
    #[inline]
    pub fn indices(self, grain: u32) -> Range<usize> {
        usize::from(self.start) >> grain..(usize::from(self.end - 1) >> grain) + 1
    }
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

    /// Stamps for exactly `bytes`.
    pub fn exactly(&mut self, bytes: &Range<usize>) -> &mut [Stamp] {
        let piece = ShadowPiece { start: bytes.start as u16, end: bytes.end as u16, ..ShadowPiece::default() };
        let (stamps, grain) = self.fitted(&[piece], 0);
        &mut stamps[piece.indices(grain)]
    }

    /// All the stamps, and their grain.
    #[inline]
    pub fn whole(&self) -> (&[Stamp], u32) {
        (&self.stamps, self.grain)
    }

    /// The same, fine enough for each piece to have stamps of its own, of at most `widest` bytes.
    #[inline]
    pub fn fitted(&mut self, pieces: &[ShadowPiece], widest: u16) -> (&mut [Stamp], u32) {
        let grain = pieces.iter().fold(widest, |bounds, piece| bounds | piece.start | piece.end).trailing_zeros();
        if grain < self.grain {
            self.refine(grain);
        }
        (&mut self.stamps, self.grain)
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
            self.exactly(bytes).fill(stamp);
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

    /// Calls `visit` for each run of lanes that stay in one page. Each has `bytes`, a page at most, from its `offset` on.
    #[inline]
    pub fn visit_lanes(
        &self,
        lanes: u64,
        offset: impl Fn(usize) -> u64,
        bytes: u16,
        mut visit: impl FnMut(&mut Page, &[ShadowPiece]),
    ) {
        const END: u16 = PAGE as u16;
        let (mut pieces, mut lanes) = ([ShadowPiece::default(); 65], lanes_of(lanes).peekable());
        // The rest of a lane that has run into the next page.
        let mut rest = None;
        while let Some((number, piece)) = rest.take().or_else(|| Some((offset(*lanes.peek()?) / PAGE, None))) {
            let mut count = 0;
            if let Some(piece) = piece {
                (pieces[0], count) = (piece, 1);
            }
            while let Some(lane) = lanes.next_if(|&lane| offset(lane) / PAGE == number) {
                let (start, lane) = ((offset(lane) % PAGE) as u16, lane as u16);
                pieces[count] = ShadowPiece { start, end: END.min(start + bytes), lane, before: 0 };
                count += 1;
                if start + bytes > END {
                    rest = Some((
                        number + 1,
                        Some(ShadowPiece { start: 0, end: start + bytes - END, lane, before: END - start }),
                    ));
                    break;
                }
            }
            visit(&mut self.lock(number), &pieces[..count]);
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
