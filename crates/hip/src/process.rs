//! The one runtime of the process: its settings, its start, and what happens at `fork`.

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};

use check::Watcher;
use runtime::program::registry;
use runtime::{Configuration, Result, Runtime, Status};
use settings::{BadSetting, Processor, Settings};
use target::Target;

use crate::back_end::BackEnd;
use crate::host::CHost;
use crate::{exit, fat_binaries, visibility, watching};

/// The launcher makes the libraries of the other majors by patching the last byte.
#[used]
static MAJOR_MARKER: [u8; 15] = *b"rosehip-major:6";

static SETTINGS: LazyLock<std::result::Result<Settings, BadSetting>> =
    LazyLock::new(|| Settings::from_env().inspect(|settings| settings.log.choose()));
static RUNTIME: OnceLock<Runtime> = OnceLock::new();
/// Set in the child of a process that had started its runtime. The runtime's threads are gone there.
static IS_ORPHANED: AtomicBool = AtomicBool::new(false);

pub fn major() -> u8 {
    // SAFETY: the byte is part of a static. The read is volatile so that the compiler does not assume its value.
    unsafe { (&raw const MAJOR_MARKER[14]).read_volatile() - b'0' }
}

/// That of the last release of the major whose functions are all here.
pub fn version() -> i32 {
    let (minor, patch) = match major() {
        5 => (7, 31921),
        6 => (4, 43484),
        _ => (2, 53211),
    };
    i32::from(major()) * 10_000_000 + minor * 100_000 + patch
}

/// With no word of a bad setting, which the first call that needs a GPU gives.
pub fn good_settings() -> Option<&'static Settings> {
    SETTINGS.as_ref().ok()
}

/// Starts the runtime, unless it has started.
pub fn runtime() -> Result<&'static Runtime> {
    if IS_ORPHANED.load(Relaxed) {
        let reason = "HIP cannot be used in a process forked after the first HIP call; fork before it, or exec";
        return Err(Status::NotInitialized.because(reason).announced());
    }
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let settings = settings()?;
    let slots = visibility::slots(settings)?;
    let (back_end, watcher) = (BackEnd::find(settings)?, watching::checked_watcher()?);
    Ok(RUNTIME.get_or_init(|| start(&back_end, settings, slots, watcher)))
}

/// Fails while the current GPU has a fault.
pub fn working_runtime() -> Result<&'static Runtime> {
    runtime().and_then(|runtime| runtime.current_gpu().require_working().map(|()| runtime))
}

pub fn started_runtime() -> Option<&'static Runtime> {
    RUNTIME.get().filter(|_| !IS_ORPHANED.load(Relaxed))
}

/// Needs no runtime, so a program may count the GPUs and then fork.
pub fn gpu_count() -> Result<usize> {
    RUNTIME.get().map_or_else(|| Ok(visibility::slots(settings()?)?.len()), |runtime| Ok(runtime.gpus().len()))
}

fn settings() -> Result<&'static Settings> {
    SETTINGS.as_ref().map_err(|error| Status::NotInitialized.because(error.to_string()).announced())
}

fn start(back_end: &BackEnd, settings: &Settings, slots: Vec<usize>, watcher: Option<&'static Watcher>) -> Runtime {
    extern "C" fn in_child() {
        IS_ORPHANED.store(true, Relaxed);
    }
    // SAFETY: the handler is a plain function of a library that is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    exit::wait_for_work_at_exit();
    messages::journal::find();
    let host_memory = host_memory();
    let configuration = Configuration {
        major: major(),
        target: LazyLock::new(choose_target),
        hardware: Box::leak(Box::new(*back_end)),
        slots,
        gpu_memory: settings.memory.unwrap_or(back_end.fair_share(host_memory) >> 21 << 21),
        host_memory,
        on_fault: settings.on_fault,
        run_folder: settings.run_folder.clone(),
        observer: watcher.map(|watcher| watcher as _),
    };
    let device = back_end.start();
    if settings.device == Processor::Nvidia {
        exit::spare_orphans_the_drivers_exit();
    }
    Runtime::new(configuration, if let Some(watcher) = watcher { watcher.stand_before(device) } else { device }, &CHost)
}

/// The one that was asked for, or one that all the GPU code in the process suits, or else the default.
fn choose_target() -> Target {
    let suited = || Target::common_to(&[registry::targets(&CHost), fat_binaries::targets()].concat());
    let target = good_settings().and_then(|settings| settings.arch).or_else(suited).unwrap_or_default();
    settings().and_then(BackEnd::find).map_or(target, |back_end| back_end.fit(target))
}

/// The machine's, or less if a container or `ulimit` says so.
fn host_memory() -> u64 {
    // SAFETY: the calls take no pointers.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let most = physical.min(host::limits::share(1));
    limits.iter().filter_map(|path| fs::read_to_string(path).ok()?.trim().parse().ok()).fold(most, u64::min)
}
