//! Loads, stores and atomics of a whole wave: one check for all lanes where that will do, and one each otherwise.

use device::{FaultKind, lanes_of};
use semantics::{Access, Address, Atomic, AtomicKind, Bits, PRIVATE_APERTURE, SHARED_APERTURE, Space};

use target::WaveSize;

use crate::Interpreter;
use crate::memory::{Memory, Window, prefetch};
use crate::rows::{Avx2, Lanes, RegisterRows, Row};
use crate::window::{Span, all_within, with_constants};

type Result<T> = std::result::Result<T, FaultKind>;

/// How the lanes of an access can be served.
enum Plan {
    Window(Span, Window),
    /// The same dwords of every lane's scratch, from this one on.
    ScratchRows(usize),
    LaneByLane,
}

#[inline(always)]
pub(crate) fn space_of(space: Space, high: u32) -> Space {
    match (space, high) {
        (Space::Flat, SHARED_APERTURE) => Space::Lds,
        (Space::Flat, PRIVATE_APERTURE) => Space::Scratch,
        (Space::Flat, _) => Space::Global,
        _ => space,
    }
}

#[target_feature(enable = "avx2")]
fn load_span(span: Span, rows: &mut RegisterRows, bytes: u8, targets: [Row; 4]) {
    with_constants!(bytes, rows.wave_size(), |SIZE, GROUPS| span
        .load_sized::<SIZE, GROUPS>(&mut rows.storage, targets));
}

#[target_feature(enable = "avx2")]
fn store_span(span: Span, rows: &RegisterRows, bytes: u8, data: [Row; 4]) {
    with_constants!(bytes, rows.wave_size(), |SIZE, GROUPS| span.store_sized::<SIZE, GROUPS>(&rows.storage, data));
}

impl Interpreter {
    /// The plan, and the lanes that it covers. The others are inactive or out of range.
    fn plan(&mut self, access: Access<Row>, write: bool) -> (Plan, u64) {
        let (bytes, mut mask) = (u32::from(access.bytes), self.wave.exec());
        let rows = &mut self.wave.rows;
        if let Some(in_range) = access.in_range {
            let tests = rows.map([in_range], move |[Bits(left)]| {
                [left as u32 >= bytes, left as u32 != 0].map(|test| Bits(test.into()))
            });
            let [whole, any] = tests.map(|row| rows.compress(row));
            mask &= any;
            if mask & !whole != 0 {
                return (Plan::LaneByLane, mask);
            }
        }
        // SAFETY: an `Avx2` only exists where the CPU has it.
        let plan = rows.avx2().filter(|_| mask != 0).and_then(|_| unsafe { self.plan_for_all(access, mask, write) });
        (plan.unwrap_or(Plan::LaneByLane), mask)
    }

    #[target_feature(enable = "avx2")]
    fn plan_for_all(&mut self, access: Access<Row>, mask: u64, write: bool) -> Option<Plan> {
        let (Address { space, low, high }, rows) = (access.address, &self.wave.rows);
        let [first_low, first_high] = [low, high].map(|row| rows.lanes(row)[mask.trailing_zeros() as usize]);
        let are_all = |row, value| match rows.wave_size() {
            WaveSize::Wave32 => all_within::<4>(Avx2::in_use(), &rows.storage, row, mask, value, 0),
            WaveSize::Wave64 => all_within::<8>(Avx2::in_use(), &rows.storage, row, mask, value, 0),
        };
        if matches!(space, Space::Global | Space::Flat) && !are_all(high, first_high) {
            return None;
        }
        let window = match space_of(space, first_high) {
            Space::Lds => (self.memory.lds_window(), 0),
            Space::Scratch => {
                let (first, bytes) = (first_low as usize, usize::from(access.bytes));
                let whole_rows = (first | bytes).is_multiple_of(4) && are_all(low, first_low);
                let fits = (first + bytes) / 4 * rows.wave_size().lanes() <= self.memory.scratch().len();
                return (whole_rows && fits).then_some(Plan::ScratchRows(first / 4));
            }
            _ => self.memory.window_around(u64::from(first_high) << 32, first_low, write)?,
        };
        let span = with_constants!(access.bytes, rows.wave_size(), |SIZE, GROUPS| {
            Span::new::<SIZE, GROUPS>(Avx2::in_use(), &rows.storage, low, mask, window, 0)
        });
        Some(Plan::Window(span?, window.0))
    }

    pub(crate) fn load_lanes(&mut self, access: Access<Row>) -> Result<[Row; 4]> {
        let (plan, mask) = self.plan(access, false);
        let rows = if let Plan::Window(span, window) = plan {
            let targets = self.wave.rows.temporaries();
            // SAFETY: it took AVX2 to make the span, which only moves numbers.
            unsafe { window.guard(false, || load_span(span, &mut self.wave.rows, access.bytes, targets)) }?;
            targets
        } else {
            self.load_without_window(access, plan, mask)?
        };
        for lane in lanes_of(self.wave.exec() & !mask) {
            rows.iter().for_each(|&row| self.wave.rows.lanes_mut(row)[lane] = 0);
        }
        Ok(rows)
    }

    fn load_without_window(&mut self, access: Access<Row>, plan: Plan, mask: u64) -> Result<[Row; 4]> {
        let (lanes, dwords) = (self.wave.size().lanes(), usize::from(access.bytes.div_ceil(4)));
        let (rows, older, loaded) = self.wave.rows.allocate::<4>();
        match plan {
            Plan::ScratchRows(first) => {
                for (row, stored) in
                    loaded[..dwords].iter_mut().zip(self.memory.scratch()[first * lanes..].chunks(lanes))
                {
                    row[..lanes].copy_from_slice(stored);
                }
            }
            _ => {
                for lane in lanes_of(mask) {
                    let (mut words, place) = ([0; 4], Place::of(access, |row| older.lanes(row), lane, lanes));
                    self.memory.read_lane(place, bytemuck::bytes_of_mut(&mut words))?;
                    (0..dwords).for_each(|dword| loaded[dword][lane] = words[dword]);
                }
            }
        }
        Ok(rows)
    }

    pub(crate) fn store_lanes(&mut self, access: Access<Row>, data: [Row; 4]) -> Result<()> {
        let (plan, mask) = self.plan(access, true);
        let (rows, lanes) = (&self.wave.rows, self.wave.size().lanes());
        let words = |lane: usize| data.map(|row| rows.lanes(row)[lane]);
        match plan {
            // SAFETY: it took AVX2 to make the span, which only moves numbers.
            Plan::Window(span, window) => unsafe { window.guard(true, || store_span(span, rows, access.bytes, data)) }?,
            Plan::ScratchRows(first) => {
                let stored = self.memory.scratch()[first * lanes..].chunks_mut(lanes);
                for (row, stored) in
                    data[..usize::from(access.bytes / 4)].iter().map(|&row| rows.lanes(row)).zip(stored)
                {
                    if mask == rows.wave_size().all_lanes() {
                        stored.copy_from_slice(&row[..lanes]);
                    } else {
                        lanes_of(mask).for_each(|lane| stored[lane] = row[lane]);
                    }
                }
            }
            Plan::LaneByLane => {
                for lane in lanes_of(mask) {
                    let place = Place::of(access, |row| rows.lanes(row), lane, lanes);
                    self.memory.write_lane(place, bytemuck::bytes_of(&words(lane)))?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn update_lanes(&mut self, access: Access<Row>, atomic: Atomic, data: [Row; 4]) -> Result<[Row; 2]> {
        // The commonest atomic gets loops of its own, in which nothing is left to decide.
        const ADD: Atomic = Atomic::new(AtomicKind::Add, 4);
        let in_space = |space| Access { address: Address { space, ..access.address }, bytes: 4, in_range: None };
        match (atomic == ADD && access.in_range.is_none(), access.address.space) {
            (true, Space::Lds) => self.update_each_lane(in_space(Space::Lds), ADD, data),
            (true, Space::Global) => self.update_each_lane(in_space(Space::Global), ADD, data),
            _ => self.update_each_lane(access, atomic, data),
        }
    }

    #[inline(always)]
    fn update_each_lane(&mut self, access: Access<Row>, atomic: Atomic, data: [Row; 4]) -> Result<[Row; 2]> {
        let (mask, lanes) = (self.wave.exec(), self.wave.size().lanes());
        let (rows, older, [lows, highs]) = self.wave.rows.allocate();
        let data = data.map(|row| older.lanes(row));
        if access.address.space == Space::Global {
            // An atomic lets no later access start, so the cache's misses would otherwise come one after the other.
            for lane in lanes_of(mask) {
                prefetch(Place::of(access, |row| older.lanes(row), lane, lanes).address);
            }
        }
        let significant = u64::MAX >> (64 - 8 * access.bytes);
        for lane in lanes_of(mask) {
            let operand = |first: usize| {
                Bits((u64::from(data[first][lane]) | u64::from(data[first + 1][lane]) << 32) & significant)
            };
            let place = Place::of(access, |row| older.lanes(row), lane, lanes);
            let atomic = if place.space == Space::Global { atomic } else { atomic.in_lds() };
            let operands = [operand(0), operand(2)];
            let old = if place.bytes < access.bytes.into() {
                0
            } else if place.space == Space::Global {
                self.memory.lane = lane;
                self.memory.update(
                    place.address,
                    access.bytes,
                    #[inline(always)]
                    |old| atomic.update(Bits(old), operands).0,
                )?
            } else if let (Space::Lds, 4) = (place.space, access.bytes) {
                // No other thread has this workgroup.
                let word = self.memory.lds().get_mut(place.address as usize..).and_then(<[u8]>::first_chunk_mut);
                let beyond_the_end = &mut [0; 4];
                let word = word.unwrap_or(beyond_the_end);
                let old = u32::from_le_bytes(*word).into();
                *word = (atomic.update(Bits(old), operands).0 as u32).to_le_bytes();
                old
            } else {
                let mut old = [0; 8];
                self.memory.read_lane(place, &mut old)?;
                self.memory
                    .write_lane(place, &atomic.update(Bits(u64::from_le_bytes(old)), operands).0.to_le_bytes())?;
                u64::from_le_bytes(old)
            };
            (lows[lane], highs[lane]) = (old as u32, (old >> 32) as u32);
        }
        Ok(rows)
    }
}

/// One lane's part of an access.
#[derive(Clone, Copy)]
struct Place {
    /// Never flat.
    space: Space,
    address: u64,
    /// Those in range.
    bytes: usize,
    lane: usize,
    lanes: usize,
}

impl Place {
    #[inline(always)]
    fn of<'a>(access: Access<Row>, read: impl Fn(Row) -> &'a Lanes, lane: usize, lanes: usize) -> Self {
        let [low, high] = [access.address.low, access.address.high].map(|row| read(row)[lane]);
        let space = space_of(access.address.space, high);
        let address = u64::from(low) | if space == Space::Global { u64::from(high) << 32 } else { 0 };
        let in_range = access.in_range.map_or(usize::MAX, |row| read(row)[lane] as usize);
        Self { space, address, bytes: whole_pieces(access.bytes.into(), in_range), lane, lanes }
    }

    /// Where each byte lies among the bytes of the wave's scratch.
    fn scratch_bytes(self, scratch: &[u32]) -> Result<impl Iterator<Item = usize> + use<>> {
        let (offset, size) = (self.address as usize, scratch.len() / self.lanes * 4);
        if offset + self.bytes > size {
            return Err(FaultKind::StackOverflow { offset: offset as u32, size: size as u32 });
        }
        Ok((offset..offset + self.bytes).map(move |byte| (byte / 4 * self.lanes + self.lane) * 4 + byte % 4))
    }
}

/// How much of an access fits in `room` bytes, in whole dwords.
#[inline(always)]
pub(crate) fn whole_pieces(bytes: usize, room: usize) -> usize {
    if room >= bytes { bytes } else { room & !3 }
}

impl Memory {
    /// What lies beyond the end of LDS reads as zero, and is not written.
    #[inline(always)]
    fn lds_part(&mut self, place: Place) -> &mut [u8] {
        let rest = self.lds().get_mut(place.address as usize..).unwrap_or_default();
        let size = whole_pieces(place.bytes, rest.len());
        &mut rest[..size]
    }

    #[inline(always)]
    fn read_lane(&mut self, place: Place, bytes: &mut [u8]) -> Result<()> {
        self.lane = place.lane;
        match place.space {
            Space::Lds => bytes.iter_mut().zip(self.lds_part(place)).for_each(|(byte, stored)| *byte = *stored),
            Space::Scratch => {
                let scratch = self.scratch();
                for (index, byte) in place.scratch_bytes(scratch)?.zip(bytes) {
                    *byte = bytemuck::cast_slice(scratch)[index];
                }
            }
            _ => self.read(place.address, &mut bytes[..place.bytes])?,
        }
        Ok(())
    }

    #[inline(always)]
    fn write_lane(&mut self, place: Place, bytes: &[u8]) -> Result<()> {
        self.lane = place.lane;
        match place.space {
            Space::Lds => self.lds_part(place).iter_mut().zip(bytes).for_each(|(stored, byte)| *stored = *byte),
            Space::Scratch => {
                let scratch = self.scratch();
                for (index, byte) in place.scratch_bytes(scratch)?.zip(bytes) {
                    bytemuck::cast_slice_mut(scratch)[index] = *byte;
                }
            }
            _ => self.write(place.address, &bytes[..place.bytes])?,
        }
        Ok(())
    }
}
