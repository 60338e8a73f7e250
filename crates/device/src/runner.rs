//! Which engines have run a launch, for `--log info`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Runner {
    Interpreter,
    CompiledCode,
    Card,
}

/// A flag for each [`Runner`].
#[derive(Default)]
pub struct Runners([AtomicBool; 3]);

impl Runners {
    pub(crate) fn add(&self, runner: Runner) {
        // Reading first keeps the threads of a launch from fighting over the cache line.
        if !self.0[runner as usize].load(Relaxed) {
            self.0[runner as usize].store(true, Relaxed);
        }
    }

    /// Completes a sentence that begins with the kernel's name.
    pub fn describe(&self) -> &'static str {
        match self.0.each_ref().map(|flag| flag.load(Relaxed)) {
            [_, _, true] => "was sent to an NVIDIA card",
            [true, true, _] => "ran partly in the interpreter and partly as compiled code",
            [true, false, _] => "ran in the interpreter",
            [false, true, _] => "ran as compiled code",
            [false, false, _] => "did not start",
        }
    }
}
