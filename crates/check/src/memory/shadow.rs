//! The last write and a last read of each byte, in pages that threads lock one at a time.

use std::ops::Range;

use parking_lot::{Mutex, MutexGuard};

use super::plane::{PAGE, Plane, Stretch};
use super::spans::Span;
use super::stamp::{LaneMap, Stamp};
use crate::sparse::Sparse;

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

/// Keeps a page locked for as long as the next part of an access lies in it too.
struct Cursor<'a> {
    shadow: &'a Shadow,
    number: u64,
    held: Option<MutexGuard<'a, Page>>,
}

impl Cursor<'_> {
    #[inline(always)]
    fn page_of(&mut self, offset: u64) -> &mut Page {
        if offset / PAGE != self.number {
            (self.number, self.held) = (offset / PAGE, None);
        }
        self.held.get_or_insert_with(|| self.shadow.lock(self.number))
    }
}

impl Shadow {
    pub fn new(size: u64) -> Self {
        let pages = size.div_ceil(PAGE);
        Self { pages, chunks: Sparse::new(pages.div_ceil(PAGES_IN_CHUNK) as usize) }
    }

    pub fn clear(&self) {
        for page in self.chunks.iter().flat_map(|(_, chunk)| chunk) {
            let Page { writes, reads } = &mut *page.lock();
            writes.clear();
            reads.clear();
        }
    }

    #[inline(always)]
    fn lock(&self, page: u64) -> MutexGuard<'_, Page> {
        let new_chunk = || (0..self.pages.min(PAGES_IN_CHUNK)).map(|_| Mutex::default()).collect();
        self.chunks.get_or_init((page / PAGES_IN_CHUNK) as usize, new_chunk)[(page % PAGES_IN_CHUNK) as usize].lock()
    }

    /// Calls `visit` for the part of `offsets` in each page: with the page, the bytes in it, and how many came before.
    #[inline]
    pub fn visit(&self, offsets: Range<u64>, mut visit: impl FnMut(&mut Page, Range<usize>, u64)) {
        let mut start = offsets.start;
        while start < offsets.end {
            let first = start - start % PAGE;
            let end = offsets.end.min(first + PAGE);
            visit(
                &mut self.lock(start / PAGE),
                (start - first) as usize..(end - first) as usize,
                start - offsets.start,
            );
            start = end;
        }
    }

    /// Calls `visit` for the part of each span in each page: with the page, its address and that part. Each lane has
    /// `bytes`, and the shadow starts at the address `origin`.
    #[inline(always)]
    pub fn visit_spans(&self, origin: u64, spans: &[Span], bytes: u16, mut visit: impl FnMut(&mut Page, u64, Stretch)) {
        let mut cursor = Cursor { shadow: self, number: 0, held: None };
        for span in spans {
            let first = span.address - origin;
            let (mut next, end) =
                (first, first + u64::from(span.stride) * u64::from(span.count - 1) + u64::from(bytes));
            let is_simple = span.stride <= bytes && first / PAGE == (end - 1) / PAGE;
            while next < end {
                let (stretch, advance) = if is_simple {
                    (dense(span, first, first..end), end - first)
                } else {
                    next_stretch(span, bytes.into(), first, next..end)
                };
                visit(cursor.page_of(next), origin + next - next % PAGE, stretch);
                next += advance;
            }
        }
    }

    /// The first stamp anywhere that `is_wanted`, with its offset.
    pub fn find(&self, is_wanted: impl Fn(&Stamp) -> bool) -> Option<(u64, Stamp)> {
        let mut pages = self.chunks.iter().flat_map(|(index, chunk)| (index as u64 * PAGES_IN_CHUNK..).zip(chunk));
        pages.find_map(|(number, page)| {
            let Page { writes, reads } = &*page.lock();
            let mut runs = [writes, reads].into_iter().flat_map(|plane| plane.runs(0..PAGE as usize));
            let (bytes, stamp) = runs.find(|(_, stamp)| is_wanted(stamp))?;
            Some((number * PAGE + bytes.start as u64, stamp.at(bytes.start)))
        })
    }

    /// The last write to one byte, and a last read.
    pub fn at(&self, offset: u64) -> [Stamp; 2] {
        let (Page { writes, reads }, byte) = (&*self.lock(offset / PAGE), (offset % PAGE) as usize);
        [writes, reads].map(|plane| plane.runs(byte..byte + 1).map(|(_, it)| it.at(byte)).next().unwrap_or_default())
    }
}

/// All of these offsets, which lie in one page. The span starts at the offset `first`.
#[inline(always)]
fn dense(span: &Span, first: u64, Range { start, end }: Range<u64>) -> Stretch {
    let (lanes, sharers) = match span.stride {
        0 => (LaneMap::only(span.lane.into()), span.count),
        stride => {
            (LaneMap::spaced(span.lane, first.wrapping_sub(start - start % PAGE) as i64, stride as u8, span.flips), 1)
        }
    };
    Stretch { start: (start % PAGE) as u16, width: (end - start) as u16, stride: 0, count: 1, lanes, sharers }
}

/// What the span touches at the start of `rest`, with `width` bytes for each lane, and how far on its next stretch is.
#[inline(always)]
fn next_stretch(span: &Span, width: u64, first: u64, rest: Range<u64>) -> (Stretch, u64) {
    let (step, room) = (u64::from(span.stride), (rest.end - rest.start).min(PAGE - rest.start % PAGE));
    let mut stretch = dense(span, first, rest.start..rest.start + room);
    if step <= width {
        return (stretch, room);
    }
    // A lane's bytes may have begun in the page before, or may run into the next.
    let done = if rest.start == first { 0 } else { (rest.start - first) % step };
    stretch.width = room.min(width - done) as u16;
    if done == 0 && room >= width {
        (stretch.stride, stretch.count) = (span.stride, (room - width) as u16 / span.stride + 1);
    }
    (stretch, if done + room < width { room } else { step * u64::from(stretch.count) - done })
}
