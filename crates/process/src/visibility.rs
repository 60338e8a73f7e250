//! Which GPUs the process sees, by `HIP_VISIBLE_DEVICES` and its kin.

use std::env;

use platform::{Cause, Result};
use settings::{Processor, Replace, Settings};

use crate::back_end::BackEnd;

/// Each variable lists GPUs by position or UUID among those that the one before has left, up to its first bad entry.
/// So an empty one leaves none.
pub fn slots(settings: &'static Settings) -> Result<Vec<usize>> {
    let variable = |name| env::var_os(name).map(|list| list.to_string_lossy().into_owned());
    // NVIDIA's driver has applied its own variable to the cards.
    let of_cuda = variable("CUDA_VISIBLE_DEVICES").filter(|_| settings.device == Processor::Cpu);
    // AMD's HIP library applies these two itself.
    let of_hip = variable("HIP_VISIBLE_DEVICES").or(of_cuda).filter(|_| settings.replace == Replace::All);
    let lists = [variable("ROCR_VISIBLE_DEVICES"), of_hip];
    let slots = lists.iter().flatten().fold((0..BackEnd::find(settings)?.gpus()).collect(), |slots: Vec<_>, list| {
        let named = list.split(',').map(str::trim).map_while(|entry| match entry.strip_prefix("GPU-") {
            Some(uuid) => slots.iter().find(|&&slot| platform::uuid(slot) == uuid.as_bytes()),
            None => slots.get(entry.parse::<usize>().ok()?),
        });
        named.fold(
            Vec::new(),
            |chosen, slot| if chosen.contains(slot) { chosen } else { [chosen, vec![*slot]].concat() },
        )
    });
    Cause::NoGpu.unless(!slots.is_empty(), "HIP_, CUDA_ or ROCR_VISIBLE_DEVICES hides every GPU")?;
    Ok(slots)
}
