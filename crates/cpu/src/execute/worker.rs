//! One thread's share of a launch: which workgroups to take, and when to let a waiting one make room for the next.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use device::Counters;
use interp::Code;
use turns::{ShuffledGrid, Wait};

use super::Executor;
use super::engines::Engines;
use super::forecast::Forecast;
use super::grid::Grid;
use super::halt::Attendance;
use super::stopwatch::Stopwatch;
use super::workgroup::{Workgroup, WorkgroupStop};

/// Less work than this for each thread is done before another could join in.
const LEAST_SHARE: Duration = Duration::from_micros(10);
/// Workgroups are claimed in batches of about this long.
const BATCH: Duration = Duration::from_micros(100);
/// What is kept between launches.
const SPARE_WORKGROUPS: usize = 2;

/// The workgroups that a thread has begun and not finished.
pub type Residents = VecDeque<Box<Workgroup>>;

pub struct Worker {
    engines: Box<Engines>,
    #[allow(clippy::vec_box)] // They move between the two lists at every turn.
    spare: Vec<Box<Workgroup>>,
    resident: Residents,
}

impl Worker {
    pub fn new(executor: &Executor) -> Self {
        Self { engines: Box::new(Engines::new(executor)), spare: Vec::new(), resident: VecDeque::new() }
    }

    /// Only the thread that has launched can `recruit` others.
    pub fn work_on(&mut self, grid: &Grid<'_>, recruit: Option<&mut dyn FnMut(usize)>) {
        let constants = [grid.arguments(), grid.packet()];
        self.engines.interpreter.begin_launch(grid.kernel.image.architecture(), grid.launch.gpu, constants);
        self.engines.permitted.forget();
        let attendance = grid.launch.observer.map(|observer| grid.halt.attend(observer));
        self.engines.interpreter.counts = grid.launch.counters.map(Counters::take_table).unwrap_or_default();
        match grid.kernel.executor.schedule.filter(|_| grid.launch.is_observed()) {
            Some(seed) => self.run_shuffled(grid, attendance.as_ref(), seed),
            None => self.run_batches(grid, attendance.as_ref(), recruit),
        }
        grid.launch.counters.inspect(|it| it.give_back(std::mem::take(&mut self.engines.interpreter.counts)));
        self.resident.clear();
        self.spare.truncate(SPARE_WORKGROUPS);
        self.engines.trim();
        self.engines.interpreter.end_launch();
    }

    fn run_shuffled(&mut self, grid: &Grid<'_>, attendance: Option<&Attendance<'_>>, seed: u64) {
        let mut order = ShuffledGrid::new(seed, grid.launch.resident_workgroups as usize);
        while !grid.should_stop() {
            while self.resident.len() < order.room().max(grid.launch.cluster_size() as usize)
                && let Some(number) = grid.claim(1).next()
            {
                self.resident.push_back(Box::new(Workgroup::new(grid, number, order.order_for_new_workgroup())));
            }
            let Some(chosen) = order.choose(self.resident.len()) else { return };
            let progress = self.resident[chosen].run(grid, &mut self.engines);
            if self.run_past_halts(grid, attendance, chosen, progress).is_some() {
                order.note_wait();
            } else {
                self.resident.swap_remove_back(chosen);
                order.note_finish();
            }
        }
    }

    /// The resident workgroup at `place` has just run. If it is held, it is the first to run after the halt.
    /// Returns why it has given way, or `None` if it has finished.
    fn run_past_halts(
        &mut self,
        grid: &Grid<'_>,
        attendance: Option<&Attendance<'_>>,
        place: usize,
        mut progress: WorkgroupStop,
    ) -> Option<Wait> {
        loop {
            if let Some(attendance) = attendance {
                attendance.join(progress == WorkgroupStop::Held, &mut self.resident);
            }
            progress = match progress {
                WorkgroupStop::Finished => return None,
                WorkgroupStop::Waiting(wait) => return Some(wait),
                WorkgroupStop::Held => self.resident[place].run(grid, &mut self.engines),
            };
        }
    }

    fn run_batches(
        &mut self,
        grid: &Grid<'_>,
        attendance: Option<&Attendance<'_>>,
        mut recruit: Option<&mut dyn FnMut(usize)>,
    ) {
        let is_helper = recruit.is_none();
        let recruit = &mut |wanted| recruit.iter_mut().filter(|_| !grid.wants_one_thread()).for_each(|it| it(wanted));
        // One thread runs a whole cluster, so that its workgroups never wait for a thread that is not running.
        let cluster_size = grid.launch.cluster_size().into();
        let (mut started, mut stopwatch, mut forecast) = (Instant::now(), Stopwatch::default(), Forecast::default());
        while grid.unclaimed() > 0 && !grid.should_stop() && !(is_helper && grid.wants_one_thread()) {
            let pace = grid.variant.workgroup_nanos();
            let each = pace.load(Relaxed);
            let shares = if each == 0 {
                u64::MAX
            } else {
                each.saturating_mul(grid.unclaimed()) / LEAST_SHARE.as_nanos() as u64
            };
            let claimed = grid.claim(batch_size(grid, each, shares < 2).next_multiple_of(cluster_size));
            if shares >= 2 {
                recruit((shares - 1).min(grid.unclaimed()) as usize);
                started = Instant::now();
            }
            let Some(count) = std::num::NonZero::new(claimed.end - claimed.start) else { break };
            self.run_batch(grid, attendance, claimed, recruit);
            let (now, code) = (Instant::now(), grid.code());
            let spent = if code.is_some() { now - started } else { stopwatch.lap(now - started) }.as_nanos() as u64;
            let each = (spent / count).max(1);
            pace.store(each, Relaxed);
            started = now;
            if let Some(code) = code {
                code.note_running(spent);
            } else {
                let to_come = forecast.after(each, grid.unclaimed());
                grid.variant.note_interpreting(spent, to_come);
                if grid.variant.rest_if_code_is_coming(to_come) {
                    started = Instant::now();
                }
            }
        }
    }

    fn run_batch(
        &mut self,
        grid: &Grid<'_>,
        attendance: Option<&Attendance<'_>>,
        mut claimed: Range<u64>,
        recruit: &mut dyn FnMut(usize),
    ) {
        let mut waiting_since = None;
        let mut to_admit = 0;
        while !grid.should_stop() {
            if to_admit > 0 && claimed.is_empty() {
                claimed = grid.claim(grid.launch.cluster_size().into());
            }
            let admits = (self.resident.is_empty() || to_admit > 0) && !claimed.is_empty();
            to_admit = if admits { usize::saturating_sub(to_admit, 1) } else { 0 };
            let next = if admits { Some(self.spare.pop().unwrap_or_default()) } else { self.resident.pop_front() };
            let Some(mut workgroup) = next else { return };
            let engines = &mut self.engines;
            let progress =
                if admits { workgroup.begin(grid, &mut claimed, engines) } else { workgroup.run(grid, engines) };
            self.resident.push_back(workgroup);
            match self.run_past_halts(grid, attendance, self.resident.len() - 1, progress) {
                None => {
                    self.spare.extend(self.resident.pop_back());
                    waiting_since = None;
                }
                Some(wait) => {
                    recruit(grid.unclaimed().try_into().unwrap_or(usize::MAX));
                    if to_admit == 0 {
                        // The workgroup may be waiting for the rest of its cluster.
                        let rest = (claimed.end - claimed.start) % u64::from(grid.launch.cluster_size());
                        to_admit =
                            if rest > 0 { rest as usize } else { self.room_for_more(grid, wait, &mut waiting_since) };
                    }
                }
            }
        }
    }

    /// How many more workgroups to start, now that one has given way.
    fn room_for_more(&self, grid: &Grid<'_>, wait: Wait, waiting_since: &mut Option<Instant>) -> usize {
        if wait != Wait::Busy {
            grid.kernel.waits.store(true, Relaxed);
        }
        if waiting_since.get_or_insert_with(Instant::now).elapsed() < wait.timeout() {
            return 0;
        }
        *waiting_since = None;
        std::thread::yield_now();
        turns::more_residents(self.resident.len(), grid.launch.resident_workgroups as usize)
    }
}

/// Large enough to hide the cost of claiming, and small enough that the threads finish together.
fn batch_size(grid: &Grid<'_>, nanos_each: u64, alone: bool) -> u64 {
    if nanos_each == 0 || grid.kernel.waits.load(Relaxed) || grid.wants_one_thread() {
        return 1;
    }
    let shares = if alone { 1 } else { 2 * grid.kernel.executor.threads as u64 };
    let least = Duration::from_micros(1).as_nanos() as u64 / nanos_each;
    (BATCH.as_nanos() as u64 / nanos_each).min(grid.unclaimed() / shares).max(least).max(1)
}
