//! The one core of a process, which all fronts share: its settings, its back end, its tools, its start and its end.

mod back_end;
pub mod code;
mod exit;
mod machine;
pub mod sysfs;
mod visibility;
mod watching;

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};

pub use check::Watcher;
use platform::{Cause, Configuration, Platform, Result};
use settings::{BadSetting, Processor, Settings};
use target::TargetId;

use crate::back_end::BackEnd;
pub use crate::exit::{end_after_fault, wait_for_work};
pub use crate::machine::EmulatedMachine;
pub use crate::watching::watcher;

static SETTINGS: LazyLock<std::result::Result<Settings, BadSetting>> =
    LazyLock::new(|| Settings::from_env().inspect(|settings| settings.log.choose()));
static PLATFORM: OnceLock<&Platform> = OnceLock::new();
/// Set in the child of a process that had started its core. The core's threads are gone there.
static IS_ORPHANED: AtomicBool = AtomicBool::new(false);

/// What the core takes from the front that starts it.
pub struct Front {
    /// Says what each bundle of GPU code in the process was built for.
    pub code_targets: fn() -> Vec<Vec<TargetId>>,
    /// Whether a program that has been told of a fault may still end well.
    pub leaves_faults_to_program: bool,
}

/// Starts the core, unless it has started.
pub fn platform(front: Front) -> Result<&'static Platform> {
    if IS_ORPHANED.load(Relaxed) {
        let reason = "HIP cannot be used in a process forked after the first HIP call, nor HSA after `hsa_init`; fork before it, or exec";
        return Err(Cause::CannotStart.because(reason).announced());
    }
    if let Some(platform) = PLATFORM.get() {
        return Ok(platform);
    }
    let settings = settings()?;
    let slots = visibility::slots(settings)?;
    let (back_end, watcher) = (BackEnd::find(settings)?, watching::checked_watcher()?);
    let debugger = watching::debugger()?;
    Ok(PLATFORM.get_or_init(|| start(front, back_end, settings, slots, watcher, debugger)))
}

pub fn started() -> Option<&'static Platform> {
    PLATFORM.get().copied().filter(|_| !IS_ORPHANED.load(Relaxed))
}

/// This does not start the core, so a program may count the GPUs and then fork.
pub fn gpu_count() -> Result<usize> {
    PLATFORM.get().map_or_else(|| Ok(visibility::slots(settings()?)?.len()), |platform| Ok(platform.gpus().len()))
}

pub fn settings() -> Result<&'static Settings> {
    SETTINGS.as_ref().map_err(|error| Cause::CannotStart.because(error.to_string()).announced())
}

/// This says nothing of a bad setting, which the first call that needs a GPU does.
fn good_settings() -> Option<&'static Settings> {
    SETTINGS.as_ref().ok()
}

fn start(
    front: Front,
    back_end: BackEnd,
    settings: &'static Settings,
    slots: Vec<usize>,
    watcher: Option<&'static Watcher>,
    debugger: Option<&'static debugger::Debugger>,
) -> &'static Platform {
    extern "C" fn in_child() {
        IS_ORPHANED.store(true, Relaxed);
    }
    // SAFETY: the handler is a plain function of a library that is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    exit::wait_for_work_at_exit();
    messages::journal::find();
    let host_memory = host_memory();
    let choose_target = move || back_end.choose_target(front.code_targets);
    let configuration = Configuration {
        target: LazyLock::new(Box::new(choose_target)),
        hardware: Box::leak(Box::new(back_end)),
        slots,
        gpu_memory: back_end.gpu_memory(host_memory),
        host_memory,
        on_fault: settings.on_fault,
        leaves_faults_to_program: front.leaves_faults_to_program,
        run_folder: settings.run_folder.clone(),
        observer: watcher.map(|watcher| watcher as _),
    };
    let mut device = back_end.start();
    if let Some(debugger) = debugger {
        device = debugger.stand_before(device);
        watcher.inspect(|watcher| watcher.tell_of_findings(debugger::note_finding));
    }
    if settings.device == Processor::Nvidia {
        exit::spare_orphans_the_drivers_exit();
    }
    Platform::start(configuration, if let Some(watcher) = watcher { watcher.stand_before(device) } else { device })
}

/// The machine's, or less if a container or `ulimit` says so.
fn host_memory() -> u64 {
    // SAFETY: the calls take no pointers.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let most = physical.min(host::limits::share(1));
    limits.iter().filter_map(|path| fs::read_to_string(path).ok()?.trim().parse().ok()).fold(most, u64::min)
}
