//! Barriers that only part of a workgroup reaches.
//!
//! AMD's GPUs do not wait for threads that have returned, and libraries count on that. So those are reported only in code
//! with line information.

use report::{Kind, counted};

use super::moment::{Moment, Run, first_lane};
use crate::launch::{WAVES, WavePosition};

#[derive(Default)]
pub struct Barriers {
    threads: usize,
    lanes: usize,
    /// The waves that wait, in the order of their arrival.
    arrivals: Vec<WavePosition>,
}

impl Barriers {
    pub fn begin(&mut self, threads: usize, lanes: usize) {
        (self.threads, self.lanes) = (threads, lanes);
        self.arrivals.clear();
    }

    #[inline(never)]
    pub fn arrive(&mut self, now: Moment<'_>) {
        // OpenMP's and OpenACC's runtimes have one thread meet its workers at barriers, which count only waves.
        if now.run.outline.kernel.is_from_directives {
            return;
        }
        let (present, all) = (now.wave.exec.count_ones(), self.lanes.min(self.threads - now.wave.index * self.lanes));
        if (present as usize) < all && now.run.is_users() {
            now.run.report(Kind::DivergentBarrier, now.key(), || {
                let message = format!("Only {present} of one warp's {all} threads reach a __syncthreads().");
                (message, vec![now.site("reached", first_lane(now.wave.exec))])
            });
        }
        self.arrivals.push(now.place());
    }

    /// The waves that have not arrived have ended.
    pub fn open(&mut self, run: &Run) {
        let Some(first) = self.arrivals.first() else { return };
        let reached = |action, place| run.outline.site(action, place, 0);
        if let Some(other) = self.arrivals.iter().find(|it| (it.offset, &it.callers) != (first.offset, &first.callers))
        {
            run.report(Kind::DivergentBarrier, (run.key(first), run.key(other)), || {
                let message = "The warps of one block wait at different __syncthreads() calls.".to_owned();
                (message, vec![reached("reached", first), reached("and the other reached", other)])
            });
        }
        let waves = self.threads.div_ceil(self.lanes);
        if self.arrivals.len() < waves && run.is_users() {
            run.report(Kind::DivergentBarrier, run.key(first), || {
                let has_arrived = |index: &usize| self.arrivals.iter().any(|it| (it.wave % WAVES) as usize == *index);
                let missing = (0..waves).find(|index| !has_arrived(index)).unwrap_or(0) * self.lanes;
                let message = format!(
                    "Only part of a block reaches a __syncthreads(): {} of its {waves} returned before it, including \
                     the warp of thread {missing}.",
                    counted((waves - self.arrivals.len()) as u64, "warp")
                );
                (message, vec![reached("reached", first)])
            });
        }
        self.arrivals.clear();
    }
}
