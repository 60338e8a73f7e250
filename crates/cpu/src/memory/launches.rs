//! Deferred reclamation: what a running launch may have seen is kept until that launch has ended.

use std::collections::VecDeque;

use parking_lot::Mutex;

pub struct Launches<T>(Mutex<State<T>>);

struct State<T> {
    started: u64,
    /// Their numbers, in order.
    running: Vec<u64>,
    /// Each with the number of the first launch that cannot have seen it.
    kept: VecDeque<(u64, T)>,
}

impl<T> Default for Launches<T> {
    fn default() -> Self {
        Self(Mutex::new(State { started: 0, running: Vec::new(), kept: VecDeque::new() }))
    }
}

impl<T> Launches<T> {
    pub fn is_any_running(&self) -> bool {
        !self.0.lock().running.is_empty()
    }

    /// Takes something that later launches cannot find. Gives it back if none is running.
    pub fn keep(&self, item: T) -> Option<T> {
        let mut state = self.0.lock();
        if state.running.is_empty() {
            return Some(item);
        }
        let next = state.started;
        state.kept.push_back((next, item));
        None
    }

    /// Afterwards `reclaim` gets, with no lock held, what was kept only for this launch.
    pub fn during<R>(&self, launch: impl FnOnce() -> R, reclaim: impl FnMut(T)) -> R {
        let mut state = self.0.lock();
        let number = state.started;
        state.started += 1;
        state.running.push(number);
        drop(state);

        let result = launch();

        let mut state = self.0.lock();
        state.running.retain(|&other| other != number);
        let oldest = state.running.first().copied().unwrap_or(u64::MAX);
        let mut unseen = Vec::new();
        while let Some((_, item)) = state.kept.pop_front_if(|(first_unaware, _)| *first_unaware <= oldest) {
            unseen.push(item);
        }
        drop(state);
        unseen.into_iter().for_each(reclaim);
        result
    }
}
