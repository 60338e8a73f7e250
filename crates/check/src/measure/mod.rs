//! Coverage and the profile.

mod coverage;
mod tally;
mod timeline;

use std::time::Duration;

use report::{KernelProfile, Profile};

pub use self::tally::Tally;
pub use self::timeline::Timeline;
use crate::Watcher;
use crate::code::Kernel;

/// Of all a kernel's launches.
#[derive(Default)]
pub struct KernelTally {
    pub instructions: Tally,
    launches: u64,
    time: Duration,
}

impl Watcher {
    pub(crate) fn measures(&self) -> bool {
        self.tools.coverage.is_some() || self.tools.profile.is_some()
    }

    pub(crate) fn profile(&self) -> Profile {
        let mut profile = Profile { spans: self.timeline.take(), ..Profile::default() };
        for kernel in self.kernels.lock().iter().filter(|kernel| kernel.tally.lock().launches > 0) {
            profile.kernels.entry(kernel.name().to_owned()).or_default().add(&profile_of(kernel));
        }
        profile
    }
}

fn profile_of(kernel: &Kernel) -> KernelProfile {
    let KernelTally { instructions, launches, time } = &*kernel.tally.lock();
    let mut profile = KernelProfile { launches: *launches, time: *time, ..KernelProfile::default() };
    let symbols = kernel.module.symbols();
    let has_lines = instructions.iter().any(|(offset, _)| symbols.raw_frames(offset.into())[0].line.is_some());
    for (offset, entry) in instructions.iter() {
        let frames = report::Stack(symbols.raw_frames(offset.into()));
        let place = match frames.culprit().filter(|frame| frame.line.is_some()) {
            Some(frame) => frame.place(),
            None if has_lines => "(no line)".to_owned(),
            None => format!("{offset:#x} {}", kernel.disassembly(offset)),
        };
        *profile.places.entry(place).or_default() += entry.counts;
    }
    profile
}
