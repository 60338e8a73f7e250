//! Compilations that nobody waits for.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub trait CompileTask: Send + Sync {
    /// The highest goes first.
    fn urgency(&self) -> u64;
    fn run(self: Arc<Self>);
}

/// Its threads exist only while there is work.
pub struct CompileQueue {
    most_threads: usize,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// A kernel that has been unloaded needs no code.
    tasks: Vec<Weak<dyn CompileTask>>,
    threads: usize,
}

impl CompileQueue {
    pub fn new(most_threads: usize) -> Self {
        Self { most_threads, state: Arc::default() }
    }

    pub fn add(&self, task: Weak<dyn CompileTask>) {
        let (mut state, shared) = (self.state.lock(), self.state.clone());
        state.tasks.push(task);
        if state.threads < self.most_threads {
            let work = move || std::iter::from_fn(|| next(&shared)).for_each(|task| task.run());
            state.threads += usize::from(host::thread::spawn("rosehip-compile", host::thread::OWN_STACK, work).is_ok());
        }
    }
}

/// After `None` the thread must end.
fn next(state: &Mutex<State>) -> Option<Arc<dyn CompileTask>> {
    let mut state = state.lock();
    let mut tasks: Vec<_> = state.tasks.iter().filter_map(Weak::upgrade).collect();
    let most_urgent =
        (0..tasks.len()).max_by_key(|&index| tasks[index].urgency()).map(|index| tasks.swap_remove(index));
    state.tasks = tasks.iter().map(Arc::downgrade).collect();
    state.threads -= usize::from(most_urgent.is_none());
    most_urgent
}
