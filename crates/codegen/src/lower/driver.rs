//! The loops around the kernel: over workgroups, over the rounds between barriers, and over waves.
//!
//! The [`turns`] crate decides the order. Its rules are recorded here, as the interpreter computes them.

use ir::{Block, Effect, Facts, KernelInput, LiftedKernel, Operator, Ordering, Recorded, Terminator, Value, Width};
use semantics::{Space, U32};
use turns::{RoundEnd, TURN};

use super::Lowerer;
use super::builder::{Otherwise, field};
use super::pauses::state_after;
use crate::abi::{InterpreterRequest, LEAST_FRAME_BYTES, state};

/// A place where a wave's turn ends before the wave does. Until values are scheduled, `paused` seems to lead straight
/// to `resumed`.
pub struct Suspension {
    pub paused: Block,
    pub resumed: Block,
    pub state: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Nest {
    /// Workgroups, rounds and waves.
    Rounds,
    /// Waves and workgroups.
    Rows,
    /// Workgroups alone, since each is one pass through the graph.
    Workgroups,
}

pub struct Driver {
    /// Switches on where the wave resumes.
    pub dispatch: Block,
    /// Where a wave's turn ends.
    pub next_wave: Block,
    /// The address of the wave's frame.
    pub frame: Value,
    /// In the order of their numbers from 1.
    pub suspensions: Vec<Suspension>,
    /// The blocks that end or begin at a barrier.
    pub barriers: Vec<Block>,
    /// Whether a wave may be unfinished after its first turn.
    has_state: bool,
    /// The headers of the [`Nest`]'s loops, from the outermost.
    pub loops: Vec<Block>,
    pub workgroup_x: Value,
    wave: Value,
    /// All states so far in this round.
    seen: Value,
    /// The wave's state after its turn.
    pub(super) state: Value,
    /// Where it resumes.
    resume_at: Value,
}

impl Lowerer<'_> {
    pub(super) fn driver(&mut self) -> &mut Driver {
        self.driver.as_mut().expect("the driver is built first")
    }

    pub(super) fn begin_loop(&mut self) -> Block {
        let header = self.g.new_block();
        self.g[header].gains_edges = true;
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
            state_after(kernel, value).is_some()
                || matches!(kernel.effect(value), Some(Effect::OsrEntry(_) | Effect::Deoptimise(_)))
        };
        let yields = !self.budgeted_loops.is_empty() && kernel.unrolled.is_none();
        let has_state = yields || kernel.live.iter().any(interrupts);
        let (first_x, zero) = (self.variable(field!(workgroup)), self.number(0));
        let first_resume = self.setting(field!(resume), Width::W32);

        let mut loops = vec![self.begin_loop()];
        let (mut resume, mut seen) = (first_resume, zero);
        let last_x = kernel.shape.last_workgroup(0);
        let (workgroup_x, wave);
        let nest = match kernel.unrolled.is_some() || kernel.waves() == 1 && !has_state {
            true => Nest::Workgroups,
            false if kernel.runs(ir::Pass::FollowRows) && may_follow_rows(kernel, has_state) => Nest::Rows,
            false => Nest::Rounds,
        };
        if nest == Nest::Workgroups {
            (workgroup_x, wave) = (self.counter(first_x, last_x), zero);
        } else if nest == Nest::Rows {
            wave = self.counter(zero, kernel.waves() - 1);
            loops.push(self.begin_loop());
            workgroup_x = self.counter(first_x, last_x);
            self.set_variable(field!(workgroup), workgroup_x);
        } else {
            (workgroup_x, resume) = (self.counter(first_x, last_x), self.counter(resume, u32::MAX));
            loops.push(self.begin_loop());
            if has_state {
                resume = self.counter(resume, u32::MAX);
            }
            loops.push(self.begin_loop());
            (wave, seen) = (self.counter(zero, kernel.waves() - 1), self.counter(zero, u32::MAX));
        }

        let new = self.number(state::NEW);
        let is_new = self.g.equal(resume, new);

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
            if yields {
                let turn = self.number(TURN);
                self.set_variable(field!(budget), turn);
            }
            resume_at = self.g.shift_right_constant(old, state::BITS.into());
        }
        let (dispatch, suspensions) = (self.block, Vec::new());
        self.driver = Some(Driver {
            dispatch,
            next_wave,
            frame,
            suspensions,
            barriers: Vec::new(),
            has_state,
            loops,
            workgroup_x,
            wave,
            seen,
            state,
            resume_at,
        });
    }

    /// A guard that needs only what a wave starts with can be checked before the wave has done anything, and then
    /// needs no second way round: a wave that fails it is interpreted, in its own turn. Returns whether it will be.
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
                Operator::Phi(block) if loops.contains(&block) => {}
                Operator::Phi(_) | Operator::Field(_) | Operator::Effect { .. } => break,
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
            if self.kernel.unrolled.is_some() {
                self.hand_over_workgroup();
            } else {
                self.request(InterpreterRequest::Start { finishes: !has_state }, &[], &[]);
                self.end_turn(state::ELSEWHERE);
            }
            self.block = yes;
        }
        self.g.terminate(self.block, Terminator::Jump(start));
    }

    /// The interpreter takes the first round, and the call returns.
    fn hand_over_workgroup(&mut self) {
        let (frames, elsewhere) = (self.setting(field!(frames), Width::W64), self.number(state::ELSEWHERE));
        for wave in 0..self.kernel.waves() {
            self.unrolled_wave = Some(wave);
            self.request(InterpreterRequest::Start { finishes: false }, &[], &[]);
            let frame = self.g.add_constant(frames, (wave * LEAST_FRAME_BYTES).into());
            self.store_scalar(frame, elsewhere);
        }
    }

    pub(super) fn finish_driver(&mut self) -> Driver {
        let driver = self.driver.take().expect("the driver is built first");
        (self.block, self.g.place) = (driver.next_wave, Default::default());
        match driver.loops[..] {
            _ if self.g[self.block].predecessors.is_empty() => {}
            [workgroups] => self.next_workgroup(&driver, workgroups),
            [waves, workgroups] => self.close_rows(&driver, waves, workgroups),
            [workgroups, rounds, waves] => self.close_workgroups(&driver, workgroups, rounds, waves),
            _ => unreachable!("there are three nests"),
        }
        driver
    }

    fn close_rows(&mut self, driver: &Driver, waves: Block, workgroups: Block) {
        let (next_x, end) = (self.g.add_constant(driver.workgroup_x, 1), self.setting(field!(end_x), Width::W32));
        let more = self.g.less(next_x, end);
        self.repeat_if(more, workgroups, &[next_x]);
        let (next, more) = self.wave_after(driver.wave);
        self.repeat_if(more, waves, &[next]);
        self.set_variable(field!(workgroup), end);
    }

    fn close_workgroups(&mut self, driver: &Driver, workgroups: Block, rounds: Block, waves: Block) {
        if driver.has_state {
            self.store_scalar(driver.frame, driver.state);
        }
        let (next, more) = self.wave_after(driver.wave);
        let seen = self.g.or(driver.seen, driver.state);
        self.repeat_if(more, waves, &[next, seen]);

        if driver.has_state {
            let RoundEnd { gives_way, is_finished, resumes } = self.after_round(driver, seen);
            let stays = self.g.not(gives_way.0.0);
            self.require(stays);
            let [after, again] = self.fork(is_finished.0.0, Otherwise::Perhaps);
            self.block = again;
            let in_budget = self.spend(field!(rounds), 1);
            self.repeat_if(in_budget, rounds, &[resumes.0.0]);
            self.block = after;
        }
        self.next_workgroup(driver, workgroups);
    }

    fn next_workgroup(&mut self, driver: &Driver, workgroups: Block) {
        let (next, end) = (self.g.add_constant(driver.workgroup_x, 1), self.setting(field!(end_x), Width::W32));
        self.set_variable(field!(workgroup), next);
        let (more, new) = (self.g.less(next, end), self.number(state::NEW));
        self.repeat_if(more, workgroups, &[next, new]);
    }

    fn wave_after(&mut self, wave: Value) -> (Value, Value) {
        let waves = self.kernel.waves();
        let (next, exists) = self.g.record(|| turns::wave_after(U32::new(Recorded(wave)), waves));
        (next.0.0, exists.0.0)
    }

    fn after_round(&mut self, driver: &Driver, seen: Value) -> RoundEnd<Recorded> {
        // The rule for cuts folds away in a kernel that has none.
        let has_cuts = driver.suspensions.iter().any(|suspension| suspension.state == state::AT_CUT);
        let possible = if has_cuts { state::MASK } else { state::MASK & !state::AT_CUT };
        self.g.record(|| turns::after_round(U32::new(Recorded(seen)) & possible))
    }

    /// `values` go to the header's phis.
    pub(super) fn repeat_if(&mut self, condition: Value, header: Block, values: &[Value]) {
        let after = self.g.new_block();
        self.g.terminate(self.block, Terminator::Branch(condition, [header, after]));
        self.g[header].phis.clone().into_iter().zip(values).for_each(|(phi, &value)| self.g[phi].args.push(value));
        self.block = after;
    }

    pub(super) fn input(&mut self, input: KernelInput, facts: Facts) -> Value {
        let (offset, width) = match input {
            KernelInput::WorkgroupX => return self.driver().workgroup_x,
            KernelInput::WaveIndex => return self.driver().wave,
            KernelInput::WorkgroupY => (field!(workgroup) + 4, Width::W32),
            KernelInput::WorkgroupZ => (field!(workgroup) + 8, Width::W32),
            KernelInput::Arguments => (field!(arguments), Width::W64),
            KernelInput::DispatchPacket => (field!(dispatch_packet), Width::W64),
            KernelInput::Queue => (field!(queue), Width::W64),
            KernelInput::ImageBase => (field!(image_base), Width::W64),
        };
        let value = self.setting(offset, width);
        self.g.assume(value, facts)
    }

    pub(super) fn wave_index(&mut self) -> Value {
        self.unrolled_wave.map(|wave| self.number(wave)).unwrap_or(self.driver().wave)
    }
}

/// Where a workgroup has several rows, it is quicker to follow each row through memory, across many workgroups, than to
/// hop between rows. That interleaves the workgroups, so it is sound only if they need nothing of their own between
/// their waves' turns: each wave must end in its first turn, and none may use LDS, which a flat access might.
fn may_follow_rows(kernel: &LiftedKernel, has_state: bool) -> bool {
    let may_use_lds = |&value: &Value| match kernel.effect(value) {
        Some(Effect::Load(access) | Effect::Store(access) | Effect::Atomic(access, _)) => {
            matches!(access.space, Space::Lds | Space::Flat)
        }
        _ => false,
    };
    !has_state && kernel.shape.block[1] * kernel.shape.block[2] > 1 && !kernel.live.iter().any(may_use_lds)
}
