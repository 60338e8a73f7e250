//! A thread that makes the driver's calls for a long burst of launches, while the program's thread prepares the next.
//!
//! The driver takes most of a launch's time. The thread serves one stream at a time, since the driver may hold a launch
//! up until a kernel ends which waits for another stream. It is handed launches only while it is awake, so none waits for it.

use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::assemblers;
use crate::card::Card;
use crate::driver::{Status, Stream};
use crate::part::DriverLaunch;

/// Whoever has more to hand over waits, as it would in the driver.
const MOST_QUEUED: usize = 64;
/// How long the thread looks for another launch before it sleeps.
const LINGER: Duration = Duration::from_micros(50);
/// With fewer, it would take its time from the program.
const LEAST_CORES: usize = 2;

#[derive(Default)]
pub struct Relay {
    state: Mutex<State>,
    wakeup: Condvar,
    has_thread: OnceLock<bool>,
}

#[derive(Default)]
struct State {
    client: Option<(&'static Card, Stream)>,
    is_awake: bool,
    /// Each comes with its serial.
    queue: Vec<(u32, DriverLaunch)>,
    /// Whether the thread has launches that it has taken from the queue.
    is_starting: bool,
    refusals: Vec<(Stream, u32, Status)>,
}

impl State {
    fn serves(&self, stream: Stream) -> bool {
        self.is_awake && self.client.is_some_and(|(_, own)| own == stream)
    }
}

impl Relay {
    /// Says whether it will start the launch. If not, it has started all that it had for the stream, and may take the next.
    pub fn offer(&'static self, card: &'static Card, stream: Stream, serial: u32, launch: &DriverLaunch) -> bool {
        let start = || host::thread::spawn("rosehip-launch", host::thread::PROGRAM_STACK, || self.serve()).is_ok();
        if !self.has_thread.get_or_init(|| assemblers::most_threads() >= LEAST_CORES && start()) {
            return false;
        }
        let mut state = self.state.lock();
        while state.serves(stream) && state.queue.len() >= MOST_QUEUED {
            MutexGuard::unlocked(&mut state, thread::yield_now);
        }
        if state.serves(stream) {
            state.queue.push((serial, launch.clone()));
            return true;
        }
        if state.client.is_none() {
            state.client = Some((card, stream));
            self.wakeup.notify_one();
        }
        false
    }

    /// Waits until the driver has all that was taken for the stream. Gives what it has refused, by their serials.
    pub fn flush(&self, stream: Stream) -> Vec<(u32, Status)> {
        let mut state = self.state.lock();
        while state.serves(stream) && (state.is_starting || !state.queue.is_empty()) {
            MutexGuard::unlocked(&mut state, thread::yield_now);
        }
        state.refusals.extract_if(.., |it| it.0 == stream).map(|(_, serial, status)| (serial, status)).collect()
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            match state.client {
                Some((card, stream)) if card.enter().is_ok() => Self::serve_stream(&mut state, stream),
                Some(_) => state.client = None,
                None => self.wakeup.wait(&mut state),
            }
        }
    }

    fn serve_stream(state: &mut MutexGuard<'_, State>, stream: Stream) {
        let (mut batch, mut idle_since) = (Vec::new(), Instant::now());
        state.is_awake = true;
        while !state.queue.is_empty() || idle_since.elapsed() < LINGER {
            if state.queue.is_empty() {
                MutexGuard::unlocked(state, thread::yield_now);
                continue;
            }
            std::mem::swap(&mut state.queue, &mut batch);
            state.is_starting = true;
            let start = |(serial, launch): (u32, DriverLaunch)| Some((stream, serial, launch.start(stream).err()?));
            let refusals: Vec<_> = MutexGuard::unlocked(state, || batch.drain(..).filter_map(start).collect());
            state.refusals.extend(refusals);
            (state.is_starting, idle_since) = (false, Instant::now());
        }
        (state.client, state.is_awake) = (None, false);
    }
}
