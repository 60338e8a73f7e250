//! What a launch has done, so that the debugger can look back.
//!
//! Nothing is ever undone or run again. The history has each wave's registers at each line, and the bytes that each store
//! has replaced. Moving through it exchanges those with a copy of memory, so the program never notices.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use device::{CallRecord, LiveWave, Segment, WaveState, lanes_of};
use evaluator::{GlobalMemory, Thread, flat_address, scratch_index};
use host::alias;

use crate::WaveId;
use crate::stores::Store;

/// Beyond this, the oldest events are dropped.
const MOST_BYTES: usize = 256 << 20;
const CHUNK: u64 = 64;

/// A wave's registers at one moment.
pub struct Mark {
    pub wave: WaveId,
    pub pc: u64,
    pub exec: u64,
    pub callers: Vec<u64>,
    time: Instant,
    scc: bool,
    lanes: usize,
    sgprs: [u32; 256],
    vgprs: Vec<u32>,
    calls: Vec<CallRecord>,
}

pub enum Event {
    Mark(Box<Mark>),
    /// With the bytes of each lane on the other side of it from the cursor.
    Store(Store, Vec<u8>),
    /// With what the wave leaves in LDS and scratch. The scratch has lost its last zeros, and had the length that follows.
    End(WaveId, Vec<u8>, Vec<u32>, usize),
}

impl Event {
    /// Only so many vector registers are kept.
    pub fn mark(block: [u32; 3], wave: &WaveState<'_>, vgprs: usize) -> Self {
        let WaveState { index, pc, exec, scc, lanes, sgprs, callers, calls, .. } = *wave;
        let (vgprs, calls) = (wave.vgprs[..wave.vgprs.len().min(vgprs * lanes)].to_vec(), calls.to_vec());
        let (wave, callers, time) = ((block, index), callers.to_vec(), Instant::now());
        Self::Mark(Box::new(Mark { wave, pc, exec, callers, time, scc, lanes, sgprs: *sgprs, vgprs, calls }))
    }

    /// The thread is one of the wave that is about to store.
    pub fn store(store: Store, thread: &Thread<'_>) -> Self {
        let mut old = vec![0; store.lanes.count_ones() as usize * usize::from(store.bytes)];
        for (lane, bytes) in lanes_of(store.lanes).zip(old.chunks_mut(store.bytes.into())) {
            // What cannot be read will not be written either.
            _ = Thread { lane, ..*thread }.read(flat_address(store.segment, store.address(lane)), bytes);
        }
        Self::Store(store, old)
    }

    pub fn end(block: [u32; 3], wave: &WaveState<'_>) -> Self {
        let used = wave.scratch.iter().rposition(|&dword| dword != 0).map_or(0, |last| last + 1);
        Self::End((block, wave.index), wave.lds.to_vec(), wave.scratch[..used].to_vec(), wave.scratch.len())
    }

    fn footprint(&self) -> usize {
        match self {
            Self::Mark(mark) => size_of::<Mark>() + 4 * mark.vgprs.len() + 32 * mark.callers.len(),
            Self::Store(store, bytes) => store.footprint() + bytes.len(),
            Self::End(_, lds, scratch, _) => size_of::<Self>() + lds.len() + 4 * scratch.len(),
        }
    }
}

/// Memory as it was at the cursor.
#[derive(Default)]
struct Past {
    /// So many events have happened.
    cursor: usize,
    /// The chunks that differ from the present, by their addresses.
    global: HashMap<u64, [u8; CHUNK as usize]>,
    lds: HashMap<[u32; 3], Vec<u8>>,
    scratch: HashMap<WaveId, Vec<u32>>,
    lanes: usize,
}

#[derive(Default)]
pub struct History {
    pub events: VecDeque<Event>,
    bytes: usize,
    past: Option<Past>,
}

/// Global memory at the cursor.
pub struct PastMemory<'a>(pub &'a History, pub &'a dyn GlobalMemory);

impl GlobalMemory for PastMemory<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> evaluator::Result<()> {
        self.1.read(address, bytes)?;
        let Some(past) = self.0.past.as_ref() else { return Ok(()) };
        for (address, byte) in (alias::resolve(address)..).zip(bytes) {
            past.global.get(&(address / CHUNK * CHUNK)).inspect(|chunk| *byte = chunk[(address % CHUNK) as usize]);
        }
        Ok(())
    }
}

impl Past {
    /// Puts `new` in the place of a byte that a lane has stored, if given, and returns what was there.
    fn exchange(
        &mut self,
        store: &Store,
        lane: usize,
        address: u64,
        new: Option<u8>,
        present: &dyn GlobalMemory,
    ) -> Option<u8> {
        let put = |byte: &mut u8| std::mem::replace(byte, new.unwrap_or(*byte));
        match store.segment {
            Segment::Global => {
                let chunk = self.global.entry(address / CHUNK * CHUNK).or_insert_with_key(|&start| {
                    let mut chunk = [0; _];
                    // Where that fails the store has faulted, and reading the past fails too.
                    _ = present.read(start, &mut chunk);
                    chunk
                });
                Some(put(&mut chunk[(address % CHUNK) as usize]))
            }
            Segment::Lds => self.lds.get_mut(&store.block)?.get_mut(address as usize).map(put),
            Segment::Scratch => {
                let (index, within) = scratch_index(address as usize, lane, self.lanes);
                let dword = self.scratch.get_mut(&(store.block, store.wave.into()))?.get_mut(index)?;
                let mut bytes = dword.to_le_bytes();
                let old = put(&mut bytes[within]);
                *dword = u32::from_le_bytes(bytes);
                Some(old)
            }
        }
    }

    fn cross(&mut self, event: &mut Event, present: &dyn GlobalMemory) {
        match event {
            Event::Mark(_) => {}
            Event::Store(store, bytes) => {
                let store = &*store;
                let of_lane =
                    |lane| (0..store.bytes.into()).map(move |offset| (lane, store.address(lane).wrapping_add(offset)));
                let places = || lanes_of(store.lanes).flat_map(of_lane);
                // Lanes may share an address, so all are read before any is written.
                let current = places()
                    .map(|(lane, address)| self.exchange(store, lane, address, None, present).unwrap_or(0))
                    .collect();
                for ((lane, address), byte) in places().zip(std::mem::replace(bytes, current)) {
                    self.exchange(store, lane, address, Some(byte), present);
                }
            }
            Event::End(wave, lds, scratch, length) => {
                self.lds.entry(wave.0).or_insert_with(|| lds.clone());
                self.scratch.entry(*wave).or_insert_with(|| scratch.clone()).resize(*length, 0);
            }
        }
    }
}

impl History {
    pub fn push(&mut self, event: Event) {
        self.bytes += event.footprint();
        self.events.push_back(event);
        while self.bytes > MOST_BYTES {
            self.bytes -= self.events.pop_front().map_or(self.bytes, |oldest| oldest.footprint());
        }
    }

    /// How many events have happened at the place that is looked at. `None` at the present.
    pub fn cursor(&self) -> Option<usize> {
        self.past.as_ref().map(|past| past.cursor)
    }

    /// Puts the cursor after the last event.
    pub fn enter_past(&mut self, live: &[LiveWave<'_>], lanes: usize) {
        self.past = Some(Past {
            cursor: self.events.len(),
            global: HashMap::new(),
            lds: live.iter().map(|wave| (wave.workgroup, wave.state.lds.to_vec())).collect(),
            scratch: live.iter().map(|it| ((it.workgroup, it.state.index), it.state.scratch.to_vec())).collect(),
            lanes,
        });
    }

    pub fn leave_past(&mut self, present: &dyn GlobalMemory) {
        self.move_to(self.events.len(), present);
        self.past = None;
    }

    pub fn move_to(&mut self, cursor: usize, present: &dyn GlobalMemory) {
        let Some(past) = &mut self.past else { return };
        (cursor..past.cursor)
            .rev()
            .chain(past.cursor..cursor)
            .for_each(|index| past.cross(&mut self.events[index], present));
        past.cursor = cursor;
    }

    /// That of the first event after the cursor that has one.
    pub fn time_of_cursor(&self) -> Option<Instant> {
        self.events.range(self.cursor()?..).find_map(|event| match event {
            Event::Mark(mark) => Some(mark.time),
            Event::Store(store, _) => Some(store.time),
            Event::End(..) => None,
        })
    }

    /// The marks before the cursor with their indices, the latest first.
    pub fn earlier_marks(&self) -> impl Iterator<Item = (usize, &Mark)> {
        let earlier = self.events.range(..self.cursor().unwrap_or(self.events.len())).enumerate().rev();
        earlier.filter_map(|(index, event)| if let Event::Mark(mark) = event { Some((index, &**mark)) } else { None })
    }

    /// The last mark of each wave that is live at the cursor.
    pub fn live_marks(&self) -> Vec<&Mark> {
        let mut last = HashMap::new();
        for event in self.events.range(..self.cursor().unwrap_or(0)) {
            match event {
                Event::Mark(mark) => _ = last.insert(mark.wave, &**mark),
                Event::End(wave, ..) => _ = last.remove(wave),
                Event::Store(..) => {}
            }
        }
        let mut marks: Vec<_> = last.into_values().collect();
        marks.sort_by_key(|&&Mark { wave: ([x, y, z], index), .. }| (z, y, x, index));
        marks
    }

    /// A wave with the registers of a mark, and memory as it is at the cursor.
    pub fn state<'a>(&'a self, mark: &'a Mark) -> WaveState<'a> {
        let Mark { wave, pc, exec, scc, lanes, ref sgprs, ref vgprs, ref callers, ref calls, .. } = *mark;
        let lds = self.past.as_ref().and_then(|past| past.lds.get(&wave.0)).map_or(&[][..], Vec::as_slice);
        let scratch = self.past.as_ref().and_then(|past| past.scratch.get(&wave)).map_or(&[][..], Vec::as_slice);
        WaveState { index: wave.1, pc, exec, scc, lanes, sgprs, vgprs, callers, calls, lds, scratch }
    }
}
