//! Running a wave in front of an observer, which is shown each access, and each instruction that it does not skim.

use device::{ObservedAccess, Operation, Segment, Verdict, WaveState, WorkgroupObserver, lanes_of};
use host::alias;
use semantics::plain::{Base, PlainScalarLoad, PlainTransfer, scratch_buffer_offset};
use semantics::{Access, Address, Meaning, PRIVATE_APERTURE, Pause, SHARED_APERTURE, Space};
use target::PRIVATE_LANE_BITS;

use crate::access::{space_of, whole_pieces};
use crate::program::Step;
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
    /// Whether all its accesses have been shown ahead of it.
    is_shown: bool,
    /// Where skimming has ended: the address of a block, and how many of its steps have run.
    pub skimmed_to: (u64, usize),
    /// What the observer has said of the step there, if that is why it has ended.
    pub verdict: Option<Verdict>,
}

const NO_DATA: [&Lanes; 4] = [&[0; _]; 4];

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

    /// Whether all active lanes of a plain access use the stack.
    #[target_feature(enable = "avx2")]
    pub(crate) fn is_on_stack(&self, plain: &PlainTransfer) -> bool {
        match plain.base {
            Base::Lds | Base::Sgprs(_) => false,
            Base::Scratch(_) => true,
            Base::HighWord => self.common_high_word(plain, !PRIVATE_LANE_BITS) == Some(PRIVATE_APERTURE),
            Base::Buffer { descriptor, .. } => {
                let words = [0, 1, 2, 3].map(|word| self.sgpr(descriptor.wrapping_add(word)));
                scratch_buffer_offset(words, 0, self.size()).is_some()
            }
        }
    }

    /// These `bits` of the upper half of an access's addresses, if it has active lanes and they agree on them.
    #[inline(always)]
    fn common_high_word(&self, plain: &PlainTransfer, bits: u32) -> Option<u32> {
        let high = &self.rows.lanes(self.rows.register(plain.address.unwrap_or(0) + 1))[..self.size().lanes()];
        let word = high.get(self.exec().trailing_zeros() as usize)? & bits;
        let is_mixed = high.iter().fold(0, |differences, other| differences | other ^ word) & bits != 0;
        (!is_mixed || lanes_of(self.exec()).all(|lane| high[lane] & bits == word)).then_some(word)
    }

    /// The wave as an observer sees it, at the instruction at `pc`.
    #[inline(always)]
    pub fn state<'a>(&'a self, pc: u64, (lds, scratch): (&'a [u8], &'a [u32])) -> WaveState<'a> {
        WaveState {
            index: self.position.1 as usize,
            pc,
            exec: self.exec(),
            scc: self.scc,
            lanes: self.size().lanes(),
            sgprs: &self.sgprs,
            vgprs: self.rows.registers(),
            callers: &self.callers,
            calls: &self.calls,
            lds,
            scratch,
        }
    }
}

impl Interpreter {
    /// Like [`Self::run`], but past its budget a wave that is not skimmed stops at the next wait for memory too. A wave that was held
    /// has the rest of its old budget, and asks for no new one.
    pub fn run_observed(
        &mut self,
        program: &DecodedCode,
        segments: Segments<'_>,
        budget: impl FnOnce() -> u64,
        observer: &mut Option<Box<dyn WorkgroupObserver>>,
    ) -> Stop {
        self.watch = observer.take().map(|observer| Watch {
            observer,
            pc: self.wave.pc,
            pieces: 0,
            is_shown: false,
            skimmed_to: (0, 0),
            verdict: None,
        });
        let hold = self.wave.hold.take();
        let limit = self.executed + hold.as_ref().map_or_else(budget, |hold| hold.budget);
        let stop = self.with_segments(segments, |this| {
            let stop = this.run_watched(program, limit, hold);
            if let (Stop::Failed(fault), Some(watch)) = (&stop, &mut this.watch) {
                watch.observer.fault(fault, &this.wave.state(watch.pc, this.memory.segments()));
            }
            stop
        });
        *observer = self.watch.take().map(|watch| watch.observer);
        stop
    }

    fn run_watched(&mut self, program: &DecodedCode, limit: u64, hold: Option<Hold>) -> Stop {
        let (start, mut done) = hold.as_ref().map_or((self.wave.pc, 0), |hold| (hold.block, hold.steps));
        let mut block = program.block_at(start, self.banks());
        // A held wave has passed its block's cut already.
        if hold.is_none() && block.cut.is_some_and(|cut| self.stops_at(cut)) {
            return Stop::Cut;
        }
        let mut is_held = hold.is_some();
        loop {
            if !std::mem::take(&mut is_held) && self.can_skim(block.start) {
                self.wave.is_past_cut = block.cut.is_some();
                match (self.run_threads(program, limit, u64::MAX), &self.watch) {
                    (Stop::Held, Some(Watch { skimmed_to: (start, steps), .. })) => {
                        (block, done) = (program.block_at(*start, self.banks()), *steps);
                    }
                    (stop, _) => return stop,
                }
            }
            for step in &block.steps[done..] {
                let verdict = self.watch.as_mut().and_then(|watch| watch.verdict.take());
                let verdict = verdict.unwrap_or_else(|| self.show_before(step));
                if matches!(verdict, Verdict::Hold | Verdict::Defer) {
                    let budget = limit.saturating_sub(self.executed);
                    self.wave.hold = Some(Hold { block: block.start, steps: done, budget });
                    return if verdict == Verdict::Hold { Stop::Held } else { Stop::Paused(Pause::Sleep) };
                }
                self.executed += 1;
                step.slot.inspect(|&slot| self.count(slot, step));
                if program.stepwise(block, Plainness::of(&self.wave)).run_step(done, self) {
                    self.wave.pc = step.next_pc;
                } else if let Some(stop) = self.execute_in_full(program, step) {
                    return stop;
                }
                done += 1;
                if verdict == Verdict::RunAndShow {
                    self.show_after(step);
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
            (block, done) = (program.block_after(block, self.wave.pc, self.banks()), 0);
            if block.cut.is_some_and(|cut| self.stops_at(cut)) {
                return Stop::Cut;
            }
        }
    }

    #[inline(always)]
    pub(crate) fn can_skim(&mut self, pc: u64) -> bool {
        self.watch.as_mut().is_some_and(|watch| watch.observer.can_skim(self.wave.position.1 as usize, pc))
    }

    #[inline(always)]
    pub(crate) fn show_before(&mut self, step: &Step) -> Verdict {
        self.watch.as_mut().map_or(Verdict::Run, |watch| {
            (watch.pc, watch.pieces, watch.is_shown) = (step.next_pc - u64::from(step.inst.size), 0, false);
            watch.observer.before(&step.inst, &self.wave.state(watch.pc, self.memory.segments()))
        })
    }

    pub(crate) fn show_after(&mut self, step: &Step) {
        if let Some(watch) = &mut self.watch {
            watch.observer.after(&step.inst, &self.wave.state(watch.pc, self.memory.segments()));
        }
    }

    /// Shows a plain load or store ahead of it, unless it turns out not to be plain. Says whether it has.
    #[target_feature(enable = "avx2")]
    pub(crate) fn show_transfer(&mut self, plain: &PlainTransfer) -> bool {
        let (Some(watch), wave) = (&mut self.watch, &self.wave) else { return false };
        let (state, row) =
            (wave.state(watch.pc, self.memory.segments()), |register| wave.rows.lanes(wave.rows.register(register)));
        let scalar = |register: Option<u8>| register.map_or(0, |register| wave.sgpr(register));
        let (segment, origin) = match plain.base {
            _ if state.exec == 0 => return true,
            Base::Lds => (Segment::Lds, 0),
            Base::Sgprs(first) => (Segment::Global, wave.sgpr_pair(first)),
            Base::HighWord => match wave.common_high_word(plain, u32::MAX) {
                Some(word @ ..SHARED_APERTURE) => (Segment::Global, u64::from(word) << 32),
                Some(SHARED_APERTURE) if plain.first.offset == 0 => (Segment::Lds, 0),
                _ => return false,
            },
            Base::Scratch(offset) => (Segment::Scratch, scalar(offset).into()),
            Base::Buffer { descriptor, scalar_offset } => {
                let words = [0, 1, 2, 3].map(|word| wave.sgpr(descriptor.wrapping_add(word)));
                let Some(start) = scratch_buffer_offset(words, scalar(scalar_offset), wave.size()) else {
                    return false;
                };
                (Segment::Scratch, start.into())
            }
        };
        let low = plain.address.map_or(NO_DATA[0], row);
        let significant = if segment == Segment::Global { u64::MAX } else { u32::MAX.into() };
        let (operation, bytes) = (if plain.is_load { Operation::Load } else { Operation::Store }, plain.bytes.into());
        let are_swapped = plain.is_load && plain.second.is_some_and(|second| second.data < plain.first.data);
        let mut displacement = 0;
        for index in 0..=u8::from(plain.second.is_some()) {
            let piece = plain.second.as_ref().filter(|_| index == 1).unwrap_or(&plain.first);
            let (origin, addresses) = (origin.wrapping_add_signed(piece.offset.into()), &mut *self.shown_addresses);
            for (address, &low) in addresses[..state.lanes].iter_mut().zip(low) {
                let own = plain.signed_scale.map_or(low.into(), |scale| i64::from(low as i32) * i64::from(scale));
                *address = origin.wrapping_add_signed(own) & significant;
            }
            if segment == Segment::Global {
                let first = addresses[state.exec.trailing_zeros() as usize];
                displacement = alias::resolve(first).wrapping_sub(first);
            }
            let last = u16::from((plain.bytes - 1) / 4);
            let data =
                if plain.is_load { NO_DATA } else { [0, 1, 2, 3].map(|dword| row(piece.data + last.min(dword))) };
            let (lanes, piece) = (state.exec, Some(index ^ u8::from(are_swapped)));
            let access = ObservedAccess { operation, segment, lanes, addresses, bytes, piece, data };
            watch.observer.access(&access, &state);
        }
        (watch.is_shown, self.memory.displacement) = (true, displacement);
        true
    }

    /// The same for a scalar load, which is always plain.
    #[inline(always)]
    pub(crate) fn show_scalar_load(&mut self, plain: &PlainScalarLoad) -> bool {
        let offset = plain.offset.map_or(0, |register| self.wave.sgpr(register));
        let address = self.wave.sgpr_pair(plain.base).wrapping_add(offset.into());
        let address = address.wrapping_add_signed(plain.immediate.into()) & !3;
        if !self.memory.regions.is_constant(address) {
            let resolved = self.show_one(Operation::Load, address, 4 * u32::from(plain.dwords), Some(0));
            self.memory.displacement = resolved.wrapping_sub(address);
            self.watch.iter_mut().for_each(|watch| watch.is_shown = true);
        }
        true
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
        if let Some(watch) = self.watch.as_mut().filter(|watch| !watch.is_shown) {
            self.shown_addresses[0] = address;
            let (segment, addresses) = (Segment::Global, &*self.shown_addresses);
            let access = ObservedAccess { operation, segment, lanes: 1, addresses, bytes, piece, data: NO_DATA };
            watch.observer.access(&access, &self.wave.state(watch.pc, self.memory.segments()));
        }
        alias::resolve(address)
    }

    /// Shows the reads of texels at these offsets from `base`.
    #[inline(never)]
    pub(crate) fn show_gather(&mut self, base: u64, bytes: u32, offsets: &[u32]) {
        let Some(watch) = &mut self.watch else { return };
        for offsets in offsets.chunks(self.wave.size().lanes()) {
            let addresses = &mut *self.shown_addresses;
            addresses.iter_mut().zip(offsets).for_each(|(address, &offset)| *address = base + u64::from(offset));
            let (operation, segment, lanes) = (Operation::Load, Segment::Global, u64::MAX >> (64 - offsets.len()));
            let access = ObservedAccess { operation, segment, lanes, addresses, bytes, piece: None, data: NO_DATA };
            watch.observer.access(&access, &self.wave.state(watch.pc, self.memory.segments()));
        }
    }

    #[inline(never)]
    fn show_lanes(&mut self, operation: Operation, access: Access<Row>, data: [Row; 4]) {
        let (Some(watch @ Watch { is_shown: false, .. }), wave) = (&mut self.watch, &self.wave) else { return };
        let (state, bytes) = (wave.state(watch.pc, self.memory.segments()), u32::from(access.bytes));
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
            let addresses = &mut *self.shown_addresses;
            for (address, (low, high)) in addresses[..state.lanes].iter_mut().zip(low.iter().zip(high)) {
                *address = u64::from(high & significant) << 32 | u64::from(*low);
            }
            let mut show = |lanes, bytes| {
                if lanes != 0 && bytes != 0 {
                    let access = ObservedAccess { operation, segment, lanes, addresses, bytes, piece, data };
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
