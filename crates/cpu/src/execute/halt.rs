//! Halting all threads of an observed launch, so that its observer can look at every live wave.
//!
//! A thread that has a held wave asks for the halt. The others join it when their current workgroup next gives way or
//! finishes. Each lends its resident workgroups, and the last to come shows them all to the observer.

use std::mem::take;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use device::{Fault, HaltedLaunch, LaunchObserver, LiveWave, WaveStorage};
use parking_lot::{Condvar, Mutex};

use super::worker::Residents;
use super::workgroup::Workgroup;

#[derive(Default)]
pub struct Halt {
    /// This changes only under the lock, and lets a thread skip the lock while no halt is asked for.
    is_asked: AtomicBool,
    threads: Mutex<Threads>,
    changed: Condvar,
}

#[derive(Default)]
struct Threads {
    /// How many are working on the launch.
    working: usize,
    /// The workgroups of each thread that has joined the coming halt.
    lent: Vec<Residents>,
    /// The same for the last halt, until each thread has taken its own back.
    returned: Vec<Residents>,
    halts: u64,
}

/// Halts wait for the thread that has this, until it is dropped.
pub struct Attendance<'a> {
    halt: &'a Halt,
    observer: &'a dyn LaunchObserver,
}

impl Halt {
    pub fn attend<'a>(&'a self, observer: &'a dyn LaunchObserver) -> Attendance<'a> {
        self.threads.lock().working += 1;
        Attendance { halt: self, observer }
    }
}

impl Attendance<'_> {
    /// Takes part in a halt, if this thread `asks` for one or another has. It returns when the halt is over.
    pub fn join(&self, asks: bool, residents: &mut Residents) {
        let Halt { is_asked, threads, changed } = self.halt;
        if !asks && !is_asked.load(Relaxed) && !self.observer.wants_halt() {
            return;
        }
        // A halt cannot end without this thread, so one that was asked for is still to come.
        let mut threads = threads.lock();
        is_asked.store(true, Relaxed);
        let (place, halts) = (threads.lent.len(), threads.halts);
        threads.lent.push(take(residents));
        while threads.halts == halts && threads.lent.len() < threads.working {
            changed.wait(&mut threads);
        }
        if threads.halts == halts {
            threads.returned = take(&mut threads.lent);
            threads.halts += 1;
            is_asked.store(false, Relaxed);
            // The others need the lock to wake, so they go on only when the observer has returned or panicked.
            changed.notify_all();
            let mut workgroups: Vec<_> = threads.returned.iter_mut().flatten().map(|it| &mut **it).collect();
            workgroups.sort_by_key(|workgroup| workgroup.live_id().map(|[x, y, z]| [z, y, x]));
            self.observer.halted(&mut Halted(workgroups));
        }
        *residents = take(&mut threads.returned[place]);
    }
}

/// The resident workgroups of all threads, in launch order.
struct Halted<'a>(Vec<&'a mut Workgroup>);

impl HaltedLaunch for Halted<'_> {
    fn waves(&self) -> Vec<LiveWave<'_>> {
        self.0.iter().flat_map(|workgroup| workgroup.live_waves()).collect()
    }

    fn workgroups(&self) -> Vec<[u32; 3]> {
        self.0.iter().filter_map(|workgroup| workgroup.live_id()).collect()
    }

    fn is_to_come(&self, id: [u32; 3], wave: usize) -> bool {
        self.0.iter().any(|workgroup| workgroup.live_id() == Some(id) && workgroup.is_to_come(wave))
    }

    fn fault(&self) -> Option<&Fault> {
        self.0.iter().find_map(|workgroup| workgroup.fault())
    }

    fn storage(&mut self, id: [u32; 3], wave: usize) -> Option<WaveStorage<'_>> {
        self.0.iter_mut().find(|workgroup| workgroup.live_id() == Some(id))?.storage(wave)
    }
}

impl Drop for Attendance<'_> {
    fn drop(&mut self) {
        self.halt.threads.lock().working -= 1;
        self.halt.changed.notify_all();
    }
}
