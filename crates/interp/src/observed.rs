//! Running a wave in front of an observer, which is shown each instruction and each access.

use device::{ObservedAccess, Operation, Segment, Verdict, WaveState, WorkgroupObserver, lanes_of};
use host::alias;
use semantics::{Access, Address, Meaning, Space};

use crate::access::{space_of, whole_pieces};
use crate::rows::{Lanes, Row};
use crate::run::failure;
use crate::threaded::Plainness;
use crate::{DecodedCode, Interpreter, Segments, Stop, Wave};

/// An observer, while one of its waves runs.
pub(crate) struct Watch {
    observer: Box<dyn WorkgroupObserver>,
    /// The address of the current instruction.
    pc: u64,
    /// How many accesses that has made.
    pieces: u8,
}

/// The rest of a turn that an observer has interrupted.
pub(crate) struct Hold {
    /// The address at which the current block starts.
    block: u64,
    /// How many of that block's steps have run.
    steps: usize,
    budget: u64,
}

impl Wave {
    pub fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    /// The wave as an observer sees it, at the instruction at `pc`.
    #[inline(always)]
    pub fn state(&self, pc: u64) -> WaveState<'_> {
        WaveState {
            index: self.position.1 as usize,
            pc,
            exec: self.exec(),
            scc: self.scc,
            lanes: self.size().lanes(),
            sgprs: &self.sgprs,
            vgprs: self.rows.registers(),
            callers: &self.callers,
        }
    }
}

impl Interpreter {
    /// Like [`Self::run`], but past its budget the wave stops at the next wait for memory too. A wave that was held
    /// has the rest of its old budget, and asks for no new one.
    pub fn run_observed(
        &mut self,
        program: &DecodedCode,
        segments: Segments<'_>,
        budget: impl FnOnce() -> u64,
        observer: &mut Option<Box<dyn WorkgroupObserver>>,
    ) -> Stop {
        self.watch = observer.take().map(|observer| Watch { observer, pc: self.wave.pc, pieces: 0 });
        let hold = self.wave.hold.take();
        let limit = self.executed + hold.as_ref().map_or_else(budget, |hold| hold.budget);
        let stop = self.with_segments(segments, |this| this.run_watched(program, limit, hold));
        if let (Stop::Failed(fault), Some(watch)) = (&stop, &mut self.watch) {
            watch.observer.fault(fault, &self.wave.state(watch.pc));
        }
        *observer = self.watch.take().map(|watch| watch.observer);
        stop
    }

    fn run_watched(&mut self, program: &DecodedCode, limit: u64, hold: Option<Hold>) -> Stop {
        let (start, mut done) = hold.as_ref().map_or((self.wave.pc, 0), |hold| (hold.block, hold.steps));
        let mut block = program.block_at(start);
        // A held wave has passed its block's cut already.
        if hold.is_none() && block.cut.is_some_and(|cut| self.stops_at(cut)) {
            return Stop::Cut;
        }
        loop {
            for step in &block.steps[done..] {
                let pc = self.wave.pc;
                let verdict = self.watch.as_mut().map_or(Verdict::Run, |watch| {
                    (watch.pc, watch.pieces) = (pc, 0);
                    watch.observer.before(&step.inst, &self.wave.state(pc))
                });
                if verdict == Verdict::Hold {
                    let budget = limit.saturating_sub(self.executed);
                    self.wave.hold = Some(Hold { block: block.start, steps: done, budget });
                    return Stop::Held;
                }
                self.executed += 1;
                if program.thread(block, Plainness::of(&self.wave)).run_step(done, self) {
                    self.wave.pc = step.next_pc;
                } else if let Some(stop) = self.execute_in_full(program, step) {
                    return stop;
                }
                done += 1;
                if verdict == Verdict::RunAndShow
                    && let Some(watch) = &mut self.watch
                {
                    watch.observer.after(&step.inst, &self.wave.state(pc));
                }
                if self.executed >= limit && matches!(step.meaning, Meaning::Nothing) {
                    return Stop::OutOfBudget;
                }
            }
            if let Some(obstacle) = &block.obstacle {
                return failure(obstacle.clone(), program, &self.wave, block.end);
            }
            if self.executed >= limit {
                return Stop::OutOfBudget;
            }
            (block, done) = (program.block_after(block, self.wave.pc), 0);
            if block.cut.is_some_and(|cut| self.stops_at(cut)) {
                return Stop::Cut;
            }
        }
    }

    /// Shows an access to the observer, if there is one. Gives the access to make.
    #[inline(always)]
    pub(crate) fn shown(&mut self, operation: Operation, access: Access<Row>, data: Option<[Row; 4]>) -> Access<Row> {
        if self.watch.is_none() {
            return access;
        }
        self.show_lanes(operation, access, data.unwrap_or([access.address.low; 4]));
        self.without_aliases(access)
    }

    /// The same for an access that is made once for the wave, or for one lane after the other.
    #[inline(always)]
    pub(crate) fn shown_at(&mut self, operation: Operation, address: u64, bytes: usize, piece: Option<u8>) -> u64 {
        if self.watch.is_none() { address } else { self.show_one(operation, address, bytes as u32, piece) }
    }

    #[inline(never)]
    fn show_one(&mut self, operation: Operation, address: u64, bytes: u32, piece: Option<u8>) -> u64 {
        const NO_DATA: &Lanes = &[0; _];
        let (segment, addresses) = (Segment::Global, &[address; _]);
        let access = ObservedAccess { operation, segment, lanes: 1, addresses, bytes, piece, data: [NO_DATA; 4] };
        if let Some(watch) = &mut self.watch {
            watch.observer.access(&access, &self.wave.state(watch.pc));
        }
        alias::resolve(address)
    }

    #[inline(never)]
    fn show_lanes(&mut self, operation: Operation, access: Access<Row>, data: [Row; 4]) {
        let (Some(watch), wave) = (&mut self.watch, &self.wave) else { return };
        let (state, bytes) = (wave.state(watch.pc), u32::from(access.bytes));
        let [low, high] = [access.address.low, access.address.high].map(|row| wave.rows.lanes(row));
        let in_range = access.in_range.map(|row| wave.rows.lanes(row));
        let cut_short = in_range.map_or(0, |room| mask_of(state.exec, |lane| room[lane] < bytes));
        let (piece, data) = (Some(watch.pieces), data.map(|row| wave.rows.lanes(row)));
        watch.pieces += 1;

        for (space, segment) in
            [(Space::Global, Segment::Global), (Space::Lds, Segment::Lds), (Space::Scratch, Segment::Scratch)]
        {
            let lanes = match access.address.space {
                Space::Flat => mask_of(state.exec, |lane| space_of(Space::Flat, high[lane]) == space),
                named if named == space => state.exec,
                _ => continue,
            };
            let significant = if space == Space::Global { u32::MAX } else { 0 };
            let mut addresses = [0; _];
            for (address, (low, high)) in addresses[..state.lanes].iter_mut().zip(low.iter().zip(high)) {
                *address = u64::from(high & significant) << 32 | u64::from(*low);
            }
            let mut show = |lanes, bytes| {
                if lanes != 0 && bytes != 0 {
                    let access =
                        ObservedAccess { operation, segment, lanes, addresses: &addresses, bytes, piece, data };
                    watch.observer.access(&access, &state);
                }
            };
            show(lanes & !cut_short, bytes);
            for lane in lanes_of(lanes & cut_short) {
                show(1 << lane, in_range.map_or(0, |room| whole_pieces(bytes as usize, room[lane] as usize) as u32));
            }
        }
    }

    #[inline(never)]
    fn without_aliases(&mut self, access: Access<Row>) -> Access<Row> {
        if !matches!(access.address.space, Space::Global | Space::Flat) {
            return access;
        }
        let count = self.wave.size().lanes();
        let ([high], older, [resolved]) = self.wave.rows.allocate();
        for (resolved, &high) in resolved[..count].iter_mut().zip(older.lanes(access.address.high)) {
            *resolved = (alias::resolve(u64::from(high) << 32) >> 32) as u32;
        }
        Access { address: Address { high, ..access.address }, ..access }
    }
}

fn mask_of(lanes: u64, holds: impl Fn(usize) -> bool) -> u64 {
    lanes_of(lanes).fold(0, |mask, lane| mask | u64::from(holds(lane)) << lane)
}
