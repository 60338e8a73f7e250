//! The GPUs as the Linux driver would show them: all of them, whatever `HIP_VISIBLE_DEVICES` says.

use std::sync::{LazyLock, OnceLock};

use platform::Result;
use settings::Processor;
use target::{Target, TargetId};

use crate::back_end::BackEnd;

pub struct EmulatedMachine {
    pub target: Target,
    pub gpus: usize,
    pub gpu_memory: u64,
    pub host_memory: u64,
}

impl EmulatedMachine {
    /// This neither starts the core nor fixes its target. Until that is fixed, the target is the one that the core
    /// would have chosen when this was first called.
    pub fn find(code_targets: fn() -> Vec<Vec<TargetId>>) -> Result<Self> {
        static FORESEEN: OnceLock<Target> = OnceLock::new();
        let settings = crate::settings()?;
        let back_end = BackEnd::find(settings)?;
        let fixed = crate::started().and_then(|platform| LazyLock::get(&platform.configuration.target));
        // No lock is held meanwhile, since the search takes the loader's.
        let target = fixed.or(FORESEEN.get()).copied().unwrap_or_else(|| {
            let target = back_end.choose_target(code_targets);
            *FORESEEN.get_or_init(|| target)
        });
        let host_memory = crate::host_memory();
        Ok(Self { target, gpus: back_end.gpus(), gpu_memory: back_end.gpu_memory(host_memory), host_memory })
    }

    pub fn is_on_cpu() -> bool {
        crate::good_settings().is_some_and(|settings| settings.device == Processor::Cpu)
    }

    /// Each process has the GPU's memory to itself, so this counts only its own.
    pub fn used_bytes(slot: usize) -> u64 {
        let gpu = crate::started().and_then(|platform| platform.gpus().iter().find(|gpu| gpu.slot() == slot));
        gpu.map_or(0, |gpu| gpu.total_bytes() - gpu.free_bytes())
    }
}
