//! What passes between the launcher and the library: the `ROSEHIP_*` variables, which flags set, and the names of
//! running kernels.

pub mod host;
mod rank;
pub mod running;
mod tools;
mod value;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

pub use rank::Rank;
use target::Target;
use thiserror::Error;
pub use tools::{Check, Checks, Tools, TracedThread};

/// `None` leaves the choice to whoever needs the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub arch: Option<Target>,
    pub gpus: Option<usize>,
    pub device: Processor,
    pub engine: Engine,
    pub threads: Option<usize>,
    /// Of each GPU, in bytes.
    pub memory: Option<u64>,
    /// `None` if neither it, `XDG_CACHE_HOME` nor `HOME` is set.
    pub cache: Option<PathBuf>,
    pub on_fault: OnFault,
    pub log: Log,
    pub cpu_features: CpuFeatures,
    pub clang: Option<PathBuf>,
    pub compile_timeout: Option<Duration>,
    /// For the whole run. The launcher keeps it.
    pub timeout: Option<Duration>,
    /// Where processes leave files for a launcher that has stayed as their parent.
    pub run_folder: Option<PathBuf>,
    pub rank: Option<Rank>,
    pub tools: Tools,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Cpu,
    Nvidia,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Auto,
    Interpret,
    Jit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFault {
    Error,
    Abort,
}

/// What goes to stderr. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Log {
    /// Faults, and whatever else the user must know.
    Warn,
    /// Every HIP call that fails, and each compilation.
    Info,
    /// Every HIP call and launch.
    Debug,
}

/// One line on stderr, in one write so that those of several processes do not mix. A stderr that is closed or full is
/// no reason to fail.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("rosehip: {message}\n").as_bytes());
}

/// The most that kernels may use of what the CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CpuFeatures {
    Baseline,
    Avx2,
    Native,
}

#[derive(Debug, Error, PartialEq, Eq)]
#[error("{variable}={value:?}: {why}")]
pub struct BadSetting {
    pub variable: &'static str,
    pub value: OsString,
    pub why: String,
}

pub struct Setting {
    /// Without its dashes.
    pub flag: &'static str,
    pub variable: &'static str,
    /// Stands for the value in help texts. A switch has none: alone it sets its variable to 1, and it may be given a
    /// list after `=`.
    pub placeholder: Option<&'static str>,
    pub help: &'static str,
    apply: fn(&mut Settings, &OsStr) -> Result<(), String>,
}

pub const RUN_FOLDER_VARIABLE: &str = "ROSEHIP_RUN_FOLDER";
pub const TIMEOUT_VARIABLE: &str = "ROSEHIP_TIMEOUT";
pub const MAX_GPUS: usize = 64;
pub const MAX_THREADS: usize = 4096;

pub static SETTINGS: &[Setting] = &[
    Setting {
        flag: "arch",
        variable: "ROSEHIP_ARCH",
        placeholder: Some("GPU"),
        help: "The GPU to emulate, such as gfx90a or mi300x [default: one that the program has code for]",
        apply: |settings, text| value::target(text).map(|target| settings.arch = Some(target)),
    },
    Setting {
        flag: "gpus",
        variable: "ROSEHIP_GPUS",
        placeholder: Some("N"),
        help: "How many GPUs to emulate [default: 1, or one for each NVIDIA card]",
        apply: |settings, text| value::count(text, MAX_GPUS).map(|count| settings.gpus = Some(count)),
    },
    Setting {
        flag: "device",
        variable: "ROSEHIP_DEVICE",
        placeholder: Some("cpu|nvidia"),
        help: "What runs the kernels [default: cpu]",
        apply: |settings, text| {
            let processors = [("cpu", Processor::Cpu), ("nvidia", Processor::Nvidia)];
            value::choice(text, &processors).map(|processor| settings.device = processor)
        },
    },
    Setting {
        flag: "engine",
        variable: "ROSEHIP_ENGINE",
        placeholder: Some("auto|interpret|jit"),
        help: "Compile hot kernels in the background, never, or always before they run [default: auto]",
        apply: |settings, text| {
            let engines = [("auto", Engine::Auto), ("interpret", Engine::Interpret), ("jit", Engine::Jit)];
            value::choice(text, &engines).map(|engine| settings.engine = engine)
        },
    },
    Setting {
        flag: "threads",
        variable: "ROSEHIP_THREADS",
        placeholder: Some("N"),
        help: "How many threads run kernels [default: the cores that the process may use]",
        apply: |settings, text| value::count(text, MAX_THREADS).map(|count| settings.threads = Some(count)),
    },
    Setting {
        flag: "memory",
        variable: "ROSEHIP_MEMORY",
        placeholder: Some("SIZE"),
        help: "Each GPU's memory, such as 512M or 8G [default: from the memory that the process may use]",
        apply: |settings, text| value::size(text).map(|bytes| settings.memory = Some(bytes)),
    },
    Setting {
        flag: "cache",
        variable: "ROSEHIP_CACHE",
        placeholder: Some("DIR"),
        help: "Where compiled kernels are kept [default: $XDG_CACHE_HOME/rosehip]",
        apply: |settings, text| value::path(text).map(|folder| settings.cache = Some(folder)),
    },
    Setting {
        flag: "timeout",
        variable: TIMEOUT_VARIABLE,
        placeholder: Some("TIME"),
        help: "Stop the program after this long, such as 90 or 5m, and name the kernels that were running",
        apply: |settings, text| value::duration(text).map(|limit| settings.timeout = Some(limit)),
    },
    Setting {
        flag: "clang",
        variable: "ROSEHIP_CLANG",
        placeholder: Some("PROGRAM"),
        help: "The clang that compiles kernels for the CPU [default: the newest on PATH]",
        apply: |settings, text| {
            settings.clang = Some(text.into());
            Ok(())
        },
    },
    Setting {
        flag: "compile-timeout",
        variable: "ROSEHIP_COMPILE_TIMEOUT",
        placeholder: Some("TIME"),
        help: "How long that clang may take for a kernel [default: from the kernel's size]",
        apply: |settings, text| value::duration(text).map(|limit| settings.compile_timeout = Some(limit)),
    },
    Setting {
        flag: "on-fault",
        variable: "ROSEHIP_ON_FAULT",
        placeholder: Some("error|abort"),
        help: "After a kernel's fault, fail calls until hipDeviceReset, or abort [default: error]",
        apply: |settings, text| {
            let actions = [("error", OnFault::Error), ("abort", OnFault::Abort)];
            value::choice(text, &actions).map(|action| settings.on_fault = action)
        },
    },
    Setting {
        flag: "log",
        variable: "ROSEHIP_LOG",
        placeholder: Some("warn|info|debug"),
        help: "How much to say on stderr [default: warn]",
        apply: |settings, text| {
            let levels = [("warn", Log::Warn), ("info", Log::Info), ("debug", Log::Debug), ("api", Log::Debug)];
            value::choice(text, &levels).map(|level| settings.log = level)
        },
    },
    Setting {
        flag: "cpu-features",
        variable: "ROSEHIP_CPU_FEATURES",
        placeholder: Some("native|avx2|baseline"),
        help: "The widest vector instructions to use [default: native]",
        apply: |settings, text| {
            let levels =
                [("native", CpuFeatures::Native), ("avx2", CpuFeatures::Avx2), ("baseline", CpuFeatures::Baseline)];
            value::choice(text, &levels).map(|level| settings.cpu_features = level)
        },
    },
    Setting {
        flag: "check",
        variable: "ROSEHIP_CHECK",
        placeholder: None,
        help: "Find bugs, and exit with 86 if there are any. A list picks among memory, uninit, leak, race, stream, \
               barrier and waitcnt",
        apply: |settings, text| Checks::parse(text).map(|checks| settings.tools.checks = checks),
    },
    Setting {
        flag: "report",
        variable: "ROSEHIP_REPORT",
        placeholder: Some("FILE"),
        help: "Check, and write the findings as JSON",
        apply: |settings, text| {
            if !settings.tools.checks.any() {
                settings.tools.checks = Checks::ALL;
            }
            value::path(text).map(|file| settings.tools.report = Some(file))
        },
    },
    Setting {
        flag: "suppressions",
        variable: "ROSEHIP_SUPPRESSIONS",
        placeholder: Some("FILE"),
        help: "Findings to leave out",
        apply: |settings, text| value::path(text).map(|file| settings.tools.suppressions = Some(file)),
    },
    Setting {
        flag: "schedule",
        variable: "ROSEHIP_SCHEDULE",
        placeholder: Some("SEED"),
        help: "Shuffle the order of waves, in the same way for the same seed",
        apply: |settings, text| value::seed(text).map(|seed| settings.tools.schedule = Some(seed)),
    },
    Setting {
        flag: "trace",
        variable: "ROSEHIP_TRACE",
        placeholder: Some("KERNEL:BLOCK:THREAD"),
        help: "Print one thread's instructions, with their values and source lines",
        apply: |settings, text| TracedThread::parse(text).map(|thread| settings.tools.trace = Some(thread)),
    },
    Setting {
        flag: "coverage",
        variable: "ROSEHIP_COVERAGE",
        placeholder: Some("FILE"),
        help: "Write the line coverage of device code, in lcov's format",
        apply: |settings, text| value::path(text).map(|file| settings.tools.coverage = Some(file)),
    },
    Setting {
        flag: "profile",
        variable: "ROSEHIP_PROFILE",
        placeholder: Some("FILE"),
        help: "Write a timeline for Perfetto, and print what each kernel did",
        apply: |settings, text| value::path(text).map(|file| settings.tools.profile = Some(file)),
    },
];

impl Settings {
    pub fn from_env() -> Result<Self, BadSetting> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    /// An empty variable counts as unset.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, BadSetting> {
        let mut settings = Self {
            cache: default_cache(&lookup),
            run_folder: lookup(RUN_FOLDER_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from),
            rank: Rank::from_variables(&lookup),
            ..Self::default()
        };
        for setting in SETTINGS {
            if let Some(value) = lookup(setting.variable).filter(|value| !value.is_empty()) {
                let applied = (setting.apply)(&mut settings, &value).and_then(|()| settings.suit_device());
                applied.map_err(|why| BadSetting { variable: setting.variable, value, why })?;
            }
        }
        Ok(settings)
    }

    /// The device is set before all that it may rule out.
    fn suit_device(&self) -> Result<(), String> {
        if self.device == Processor::Nvidia && (self.tools.any() || self.engine == Engine::Interpret) {
            return Err("this needs the CPU's interpreter, so it cannot go with --device nvidia".to_owned());
        }
        Ok(())
    }
}

/// `$XDG_CACHE_HOME/rosehip`.
pub fn default_cache(lookup: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let folder = |name| lookup(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?.join("rosehip"))
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            arch: None,
            gpus: None,
            device: Processor::Cpu,
            engine: Engine::Auto,
            threads: None,
            memory: None,
            cache: None,
            on_fault: OnFault::Error,
            log: Log::Warn,
            cpu_features: CpuFeatures::Native,
            clang: None,
            compile_timeout: None,
            timeout: None,
            run_folder: None,
            rank: None,
            tools: Tools::default(),
        }
    }
}
