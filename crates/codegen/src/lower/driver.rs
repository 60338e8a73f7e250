//! The loops around the kernel: over workgroups, over the rounds between barriers, and over waves.

use ir::{Block, Effect, Facts, Input, Op, Ordering, Terminator, Value, Width};
use semantics::Pause;

use super::Lowerer;
use super::builder::{Otherwise, field};
use crate::abi::{Request, state};

/// How many rounds of a loop that may be waiting make one turn.
const TURN: u32 = 4096;

pub struct Driver {
    /// Switches on where the wave resumes.
    pub dispatch: Block,
    /// Where a wave's turn ends.
    pub next_wave: Block,
    /// The address of the wave's frame.
    pub frame: Value,
    /// The blocks that pause, and those that resume, in the order of their numbers from 1. Until values are scheduled,
    /// each of the first seems to lead to the second.
    pub pauses: Vec<(Block, Block)>,
    /// Whether a wave may be unfinished after its first turn.
    has_state: bool,
    /// Their headers, from the outermost.
    pub loops: Vec<Block>,
    pub workgroup_x: Value,
    /// Counts the waves of a round.
    turn: Value,
    wave: Value,
    /// All states so far in this round.
    seen: Value,
    /// The wave's state after its turn.
    state: Value,
    /// Where it resumes.
    resume_at: Value,
}

impl Lowerer<'_> {
    fn driver(&mut self) -> &mut Driver {
        self.driver.as_mut().expect("the driver is built first")
    }

    pub(super) fn begin_loop(&mut self) -> Block {
        let header = self.g.new_block();
        self.g.terminate(self.block, Terminator::Jump(header));
        self.block = header;
        header
    }

    fn counter(&mut self, initial: Value, max: u32) -> Value {
        let phi = self.g.phi(self.block, Width::W32, false);
        self.g[phi].args.push(initial);
        self.g.assume(phi, Facts::at_most(max.into()))
    }

    pub(super) fn begin_driver(&mut self) {
        let kernel = self.kernel;
        let interrupts = |&value: &Value| {
            matches!(kernel.effect(value), Some(Effect::Pause(_) | Effect::Arrive(_) | Effect::Leave(_)))
        };
        let has_state = !kernel.polling_loops.is_empty() || kernel.live.iter().any(interrupts);
        let (first_x, zero) = (self.variable(field!(workgroup)), self.number(0));
        let first_resume = self.setting(field!(resume), Width::W32);

        // Where a workgroup has several rows, this follows each row through memory instead of hopping between them.
        let along_rows = !has_state && kernel.shape.block[1] * kernel.shape.block[2] > 1;
        let mut loops = vec![self.begin_loop()];
        let (mut resume, mut seen) = (first_resume, zero);
        let (workgroup_x, turn);
        if along_rows {
            turn = self.counter(zero, kernel.waves() - 1);
            loops.push(self.begin_loop());
            workgroup_x = self.counter(first_x, u32::MAX);
            self.set_variable(field!(workgroup), workgroup_x);
        } else {
            (workgroup_x, resume) = (self.counter(first_x, u32::MAX), self.counter(resume, u32::MAX));
            loops.push(self.begin_loop());
            if has_state {
                resume = self.counter(resume, u32::MAX);
            }
            loops.push(self.begin_loop());
            (turn, seen) = (self.counter(zero, kernel.waves() - 1), self.counter(zero, u32::MAX));
        }

        let new = self.number(state::NEW);
        let is_new = self.g.equal(resume, new);
        let wave = if has_state { self.wave_at(turn, is_new) } else { turn };

        let next_wave = self.g.new_block();
        let state = self.g.phi(next_wave, Width::W32, false);
        let (frames, frame_bytes) =
            (self.setting(field!(frames), Width::W64), self.setting(field!(frame_bytes), Width::W32));
        let offset = self.g.mul(wave, frame_bytes);
        let frame = self.element(frames, offset, 1);
        let mut resume_at = zero;
        if has_state {
            let stored = self.load_scalar(frame, 4, Ordering::Fixed);
            let old = self.g.select(is_new, new, stored);
            let matching = self.g.and(old, resume);
            let (skips, dispatch) = (self.g.equal(matching, zero), self.g.new_block());
            self.g.terminate(self.block, Terminator::Branch(skips, [next_wave, dispatch]));
            self.g[state].args.push(old);
            self.block = dispatch;
            resume_at = self.g.shift_right_constant(old, state::BITS.into());
        }
        let (dispatch, pauses) = (self.block, Vec::new());
        self.driver = Some(Driver {
            dispatch,
            next_wave,
            frame,
            pauses,
            has_state,
            loops,
            workgroup_x,
            turn,
            wave,
            seen,
            state,
            resume_at,
        });
    }

    /// After the first round, waves go from the last to the first, as in the interpreter.
    fn wave_at(&mut self, turn: Value, is_first_round: Value) -> Value {
        let last = self.kernel.waves() - 1;
        let last_wave = self.number(last);
        let from_the_end = self.g.sub(last_wave, turn);
        let wave = self.g.select(is_first_round, turn, from_the_end);
        self.g.assume(wave, Facts::at_most(last.into()))
    }

    /// A guard that needs only what a wave starts with can be checked before the wave has done anything, and then
    /// needs no second way round. Returns whether it will be.
    pub(super) fn make_precondition(&mut self, guard: Value) -> bool {
        const LONGEST_SEARCH: usize = 200;
        let loops = self.driver().loops.clone();
        let mut pending = vec![guard];
        if !self.kernel.starts_waves {
            return false;
        }
        for _ in 0..LONGEST_SEARCH {
            let Some(value) = pending.pop() else {
                self.preconditions.push(guard);
                return true;
            };
            match self.g[value].op {
                Op::Phi(block) if loops.contains(&block) => {}
                Op::Phi(_) | Op::Field(_) | Op::Effect { .. } => break,
                _ => pending.extend(&self.g[value].args),
            }
        }
        false
    }

    pub(super) fn dispatch_to(&mut self, start: Block) {
        let Driver { dispatch, resume_at, has_state, .. } = *self.driver();
        self.g.place = Default::default();
        self.block = self.g.new_block();
        self.g.terminate(dispatch, Terminator::Switch(resume_at, vec![self.block]));
        let mut preconditions = std::mem::take(&mut self.preconditions);
        preconditions.sort_unstable();
        preconditions.dedup();
        let may_start = self.all_of(preconditions);
        if self.g.constant_of(may_start) != Some(1) {
            let [yes, no] = self.fork(may_start, Otherwise::Seldom);
            self.block = no;
            self.request(Request::Start { finishes: !has_state }, &[], &[]);
            self.end_turn(state::ELSEWHERE);
            self.block = yes;
        }
        self.g.terminate(self.block, Terminator::Jump(start));
    }

    pub(super) fn finish_driver(&mut self) -> Driver {
        let driver = self.driver.take().expect("the driver is built first");
        (self.block, self.g.place) = (driver.next_wave, Default::default());
        match driver.loops[..] {
            _ if self.g[self.block].predecessors.is_empty() => {}
            [waves, workgroups] => self.close_rows(&driver, waves, workgroups),
            [workgroups, rounds, waves] => self.close_workgroups(&driver, workgroups, rounds, waves),
            _ => unreachable!("there are two orders"),
        }
        driver
    }

    fn close_rows(&mut self, driver: &Driver, waves: Block, workgroups: Block) {
        let (next_x, end) = (self.g.add_constant(driver.workgroup_x, 1), self.setting(field!(end_x), Width::W32));
        let more = self.g.less(next_x, end);
        self.repeat_if(more, workgroups, &[next_x]);
        let next = self.g.add_constant(driver.turn, 1);
        let more = self.g.less_constant(next, self.kernel.waves().into());
        self.repeat_if(more, waves, &[next]);
        self.set_variable(field!(workgroup), end);
    }

    fn close_workgroups(&mut self, driver: &Driver, workgroups: Block, rounds: Block, waves: Block) {
        if driver.has_state {
            self.store_scalar(driver.frame, driver.state);
        }
        let (next, seen) = (self.g.add_constant(driver.turn, 1), self.g.or(driver.seen, driver.state));
        let more = self.g.less_constant(next, self.kernel.waves().into());
        self.repeat_if(more, waves, &[next, seen]);

        if driver.has_state {
            let waiting = self.g.and_constant(seen, (state::MASK & !(state::ENDED | state::AT_BARRIER)).into());
            let none_waits = self.g.equal_constant(waiting, 0);
            self.require(none_waits);
            let at_barrier = self.g.and_constant(seen, state::AT_BARRIER.into());
            let finished = self.g.equal_constant(at_barrier, 0);
            let [after, again] = self.fork(finished, Otherwise::Perhaps);
            self.block = again;
            let (in_budget, release) = (self.spend_budget(), self.number(state::AT_BARRIER));
            self.repeat_if(in_budget, rounds, &[release]);
            self.block = after;
        }

        let (next, end) = (self.g.add_constant(driver.workgroup_x, 1), self.setting(field!(end_x), Width::W32));
        self.set_variable(field!(workgroup), next);
        let (more, new) = (self.g.less(next, end), self.number(state::NEW));
        self.repeat_if(more, workgroups, &[next, new]);
    }

    /// `values` go to the header's phis.
    pub(super) fn repeat_if(&mut self, condition: Value, header: Block, values: &[Value]) {
        let after = self.g.new_block();
        self.g.terminate(self.block, Terminator::Branch(condition, [header, after]));
        self.g[header].phis.clone().into_iter().zip(values).for_each(|(phi, &value)| self.g[phi].args.push(value));
        self.block = after;
    }

    /// Whether any is left.
    fn spend_budget(&mut self) -> Value {
        let budget = self.variable(field!(budget));
        let left = self.g.add_constant(budget, u64::MAX);
        self.set_variable(field!(budget), left);
        let zero = self.number(0);
        self.g.apply(ir::Primitive::LessSigned, Width::W32, &[zero, left])
    }

    pub(super) fn input(&mut self, input: Input, facts: Facts) -> Value {
        let (offset, width) = match input {
            Input::WorkgroupX => return self.driver().workgroup_x,
            Input::WaveIndex => return self.driver().wave,
            Input::WorkgroupY => (field!(workgroup) + 4, Width::W32),
            Input::WorkgroupZ => (field!(workgroup) + 8, Width::W32),
            Input::Arguments => (field!(arguments), Width::W64),
            Input::DispatchPacket => (field!(dispatch_packet), Width::W64),
            Input::Queue => (field!(queue), Width::W64),
            Input::ImageBase => (field!(image_base), Width::W64),
        };
        let value = self.setting(offset, width);
        self.g.assume(value, facts)
    }

    pub(super) fn wave_index(&mut self) -> Value {
        self.driver().wave
    }

    /// The top of a loop, where a wave can be cancelled, and where it gives way if it may be waiting.
    pub(super) fn begin_round(&mut self, polls: bool) {
        if !polls {
            let flag = self.setting(field!(cancelled), Width::W64);
            let cancelled = self.load_scalar(flag, 1, Ordering::Fixed);
            let goes_on = self.g.equal_constant(cancelled, 0);
            return self.require(goes_on);
        }
        let in_budget = self.spend_budget();
        self.choose(
            in_budget,
            |_| Vec::new(),
            Otherwise::Seldom,
            |this| {
                let turn = this.number(TURN);
                this.set_variable(field!(budget), turn);
                this.suspend(state::READY);
                Vec::new()
            },
        );
    }

    pub(super) fn pause(&mut self, pause: Pause<()>, count: Option<Value>) {
        if let Some(count) = count {
            let frame = self.driver().frame;
            let address = self.g.add_constant(frame, 4);
            self.store_scalar(address, count);
        }
        match pause {
            Pause::Barrier if self.kernel.waves() == 1 => {}
            Pause::Barrier => self.suspend(state::AT_BARRIER),
            Pause::Sleep => self.suspend(state::ASLEEP),
            Pause::GridBarrier(()) => self.suspend(state::AT_GRID_BARRIER),
        }
    }

    fn suspend(&mut self, status: u32) {
        let (paused, resumed) = (self.block, self.g.new_block());
        self.driver().pauses.push((paused, resumed));
        let number = self.driver().pauses.len() as u32;
        self.note_state(status | number << state::BITS);
        let (either, next_wave) = (self.g.undefined(Width::Bool), self.driver().next_wave);
        self.g.terminate(paused, Terminator::Branch(either, [resumed, next_wave]));
        self.block = resumed;
    }

    pub(super) fn end_turn(&mut self, status: u32) {
        self.note_state(status);
        let next_wave = self.driver().next_wave;
        self.g.terminate(self.block, Terminator::Jump(next_wave));
    }

    fn note_state(&mut self, new: u32) {
        let (state, new) = (self.driver().state, self.number(new));
        self.g[state].args.push(new);
    }
}
