//! One stamp for each byte of a page of shadow.
//!
//! The page is divided into cells, as coarsely as its accesses allow. Each cell names one of the page's stamps, so a
//! wave's access mostly costs one stamp and a short fill.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::stamp::{LaneMap, Reader, Stamp};

pub const PAGE: u64 = 1024;
/// A plane has room for so many new stamps at the least, which is what its waves need to touch it once.
const ROOM: usize = 8;

pub struct Plane {
    /// Each cell stands for 2 to this power bytes.
    grain: u8,
    /// When there are so many stamps, those that no cell names are dropped.
    most_stamps: u16,
    cells: SmallVec<[u16; 8]>,
    stamps: SmallVec<[Stamp; 1]>,
}

/// The part of an access that lies in one page: `count` pieces of `width` bytes, `stride` apart.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: u16,
    pub width: u16,
    pub stride: u16,
    pub count: u16,
    pub lanes: LaneMap,
    /// How many consecutive lanes touch each byte.
    pub sharers: u8,
}

/// What an access does to a stamp that it meets.
pub enum Change {
    Keep,
    /// The access's own stamp takes its place. It may share the stamp of the bytes before, if that stands for it.
    Replace,
    Become(Stamp),
}

impl Stretch {
    /// Takes bytes counted from the start of the page, at least one.
    #[inline]
    pub fn of(bytes: &Range<usize>, lanes: LaneMap) -> Self {
        Self { start: bytes.start as u16, width: bytes.len() as u16, stride: 0, count: 1, lanes, sharers: 1 }
    }

    #[inline(always)]
    pub fn pieces(self) -> impl Iterator<Item = Range<usize>> {
        let [start, width, stride] = [self.start, self.width, self.stride].map(usize::from);
        (0..usize::from(self.count)).map(move |index| start + index * stride..start + index * stride + width)
    }

    /// The lanes that touch some of `bytes`, which lie within one piece.
    pub fn lanes_over(self, bytes: &Range<usize>) -> u64 {
        self.lanes.over(bytes, self.sharers)
    }
}

impl Default for Plane {
    fn default() -> Self {
        Self::uniform(Stamp::default())
    }
}

impl Plane {
    fn uniform(stamp: Stamp) -> Self {
        Self { grain: PAGE.ilog2() as u8, most_stamps: 1, cells: smallvec![0], stamps: smallvec![stamp] }
    }

    /// It keeps its memory for the next workgroup.
    pub fn clear(&mut self) {
        self.cells.fill(0);
        self.stamps.clear();
        self.stamps.push(Stamp::default());
    }

    /// Each stamp that touches `bytes`, with its part of them.
    pub fn runs(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Stamp)> {
        let mut next = bytes.start >> self.grain;
        self.cells[next..=(bytes.end - 1) >> self.grain].chunk_by(PartialEq::eq).map(move |run| {
            next += run.len();
            let part = bytes.start.max((next - run.len()) << self.grain)..bytes.end.min(next << self.grain);
            (part, &self.stamps[usize::from(run[0])])
        })
    }

    /// The cell that holds all of the stretch, as one does for a lane on its own.
    #[inline(always)]
    fn only_cell(&self, Stretch { start, width, count, .. }: Stretch) -> Option<usize> {
        (count == 1 && (start ^ (start + width - 1)) >> self.grain == 0).then_some(usize::from(start) >> self.grain)
    }

    /// Calls `meet` with each stamp that the stretch touches, and the first byte at which it does.
    #[inline(always)]
    pub fn each(&self, stretch: Stretch, mut meet: impl FnMut(usize, &Stamp)) {
        let (cells, stamps, mut last) = (&self.cells[..], &self.stamps[..], u16::MAX);
        if let [only] = stamps {
            return meet(stretch.start.into(), only);
        }
        if let Some(cell) = self.only_cell(stretch) {
            return meet(stretch.start.into(), &stamps[usize::from(cells[cell])]);
        }
        for bytes in stretch.pieces() {
            let (mut index, end) = (bytes.start >> self.grain, ((bytes.end - 1) >> self.grain) + 1);
            while index < end {
                if std::mem::replace(&mut last, cells[index]) != last {
                    meet(bytes.start.max(index << self.grain), &stamps[usize::from(last)]);
                }
                index += leading(&cells[index..end]);
            }
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, stretch: Stretch, stamp: Stamp) {
        if u64::from(stretch.width) == PAGE && self.cells.len() == 1 {
            return *self = Self::uniform(stamp);
        }
        self.prepare(stretch);
        let (name, cells) = (self.stamps.len() as u16, &mut self.cells[..]);
        self.stamps.push(stamp);
        stretch.pieces().for_each(|bytes| set(&mut cells[bytes.start >> self.grain..bytes.end >> self.grain], name));
    }

    /// The same for a copy, which frees the cells of a page that it covers.
    pub fn cover(&mut self, bytes: &Range<usize>, stamp: Stamp) {
        if bytes.len() as u64 == PAGE {
            *self = Self::uniform(stamp)
        } else {
            self.fill(Stretch::of(bytes, stamp.lanes), stamp)
        }
    }

    /// Has `decide` say what becomes of each stamp that the stretch touches.
    #[inline(always)]
    pub fn rewrite(&mut self, stretch: Stretch, own: &Reader, mut decide: impl FnMut(&Stamp) -> Change) {
        self.prepare(stretch);
        let Self { grain, cells, stamps, .. } = self;
        let (cells, mut own_name, mut old, mut new) = (&mut cells[..], None, u16::MAX, 0);
        for bytes in stretch.pieces() {
            let (mut index, end) = (bytes.start >> *grain, bytes.end >> *grain);
            while index < end {
                if std::mem::replace(&mut old, cells[index]) != old {
                    new = match decide(&stamps[usize::from(old)]) {
                        Change::Keep => old,
                        Change::Replace => *own_name.get_or_insert_with(|| {
                            name_for(own, stretch.lanes, cells[index.saturating_sub(1)], stamps)
                        }),
                        Change::Become(stamp) => {
                            stamps.push(stamp);
                            stamps.len() as u16 - 1
                        }
                    };
                }
                let length = if index + 1 == end { 1 } else { leading(&cells[index..end]) };
                if new != old {
                    set(&mut cells[index..index + length], new);
                }
                index += length;
            }
        }
    }

    /// Gives each piece cells of its own, and makes room for stamps.
    #[inline(always)]
    fn prepare(&mut self, Stretch { start, width, stride, .. }: Stretch) {
        let grain = (start | width | stride).trailing_zeros() as u8;
        if grain < self.grain {
            self.refine(grain);
        }
        if self.stamps.len() >= self.most_stamps.into() {
            self.drop_unnamed_stamps();
        }
    }

    #[inline(never)]
    fn refine(&mut self, grain: u8) {
        let mut finer: SmallVec<_> = smallvec![self.cells[0]; PAGE as usize >> grain];
        let parts = finer.chunks_mut(1 << (self.grain - grain));
        parts.zip(&self.cells).skip(1).for_each(|(part, &name)| part.fill(name));
        (self.grain, self.cells) = (grain, finer);
    }

    #[inline(never)]
    fn drop_unnamed_stamps(&mut self) {
        if self.stamps.len() > 1 {
            let mut names: SmallVec<[u16; 256]> = smallvec![0; self.stamps.len()];
            let (names, cells, stamps) = (&mut names[..], &mut self.cells[..], &mut self.stamps[..]);
            cells.iter().for_each(|&cell| names[usize::from(cell)] = 1);
            let mut kept = 0;
            for (index, name) in names.iter_mut().enumerate() {
                stamps[usize::from(kept)] = stamps[index];
                kept += std::mem::replace(name, kept);
            }
            cells.iter_mut().for_each(|cell| *cell = names[usize::from(*cell)]);
            self.stamps.truncate(kept.into());
        }
        self.stamps.reserve_exact(ROOM);
        // The work above is in proportion to the cells, so finer planes wait longer for the next time.
        self.most_stamps = (self.stamps.len() + self.cells.len().div_ceil(2).max(self.stamps.len()).max(ROOM)) as u16;
    }
}

/// A thread that walks along an array needs only one stamp for that.
#[inline(never)]
fn name_for(reader: &Reader, lanes: LaneMap, neighbour: u16, stamps: &mut SmallVec<[Stamp; 1]>) -> u16 {
    let found = &stamps[usize::from(neighbour)];
    if reader.repeats(found) && (found.offset, found.lanes, found.extra) == (reader.stamp.offset, lanes, 0) {
        return neighbour;
    }
    stamps.push(Stamp { lanes, ..reader.stamp });
    stamps.len() as u16 - 1
}

/// How many of `cells`, which are not none, are like the first.
#[inline(always)]
fn leading(cells: &[u16]) -> usize {
    let (first, mut count) = (cells[0], 1);
    while cells[count..].first_chunk() == Some(&[first; 8]) {
        count += 8;
    }
    while cells.get(count) == Some(&first) {
        count += 1;
    }
    count
}

/// Most runs are too short for a general fill to pay.
#[inline(always)]
fn set(cells: &mut [u16], name: u16) {
    match cells {
        [only] => *only = name,
        _ => cells.fill(name),
    }
}
