//! From the counts of instructions to the profile of each kernel.

use std::sync::Arc;

use report::{KernelProfile, Occupancy, Profile, Span};

use super::tally::{KernelTally, MeasuredKernel};

pub fn profile(kernels: &[Arc<MeasuredKernel>], spans: Vec<Span>) -> Profile {
    let mut profile = Profile { spans, ..Profile::default() };
    for kernel in kernels.iter().filter(|kernel| kernel.tally.lock().launches > 0) {
        profile.kernels.entry(kernel.code.name().to_owned()).or_default().add(&profile_of(kernel));
    }
    profile
}

fn profile_of(kernel: &MeasuredKernel) -> KernelProfile {
    let KernelTally { instructions, launches, time, occupancy } = &*kernel.tally.lock();
    let occupancy = occupancy.map(|(share, limit)| Occupancy { share, limited_by: limit.map(str::to_owned) });
    let mut profile = KernelProfile { launches: *launches, time: *time, occupancy, ..KernelProfile::default() };
    let symbols = || kernel.code.module.code.symbols();
    let has_lines = instructions.iter().any(|(offset, _)| symbols().raw_frames(offset.into())[0].line.is_some());
    for (offset, counts) in instructions.iter() {
        let frames = report::Stack(symbols().raw_frames(offset.into()));
        let place = match frames.culprit().filter(|frame| frame.line.is_some()) {
            Some(frame) => frame.place(),
            None if has_lines => Profile::NO_LINE.to_owned(),
            None => format!("{offset:#x} {}", kernel.code.disassembly(offset)),
        };
        *profile.places.entry(place).or_default() += counts;
    }
    profile
}
