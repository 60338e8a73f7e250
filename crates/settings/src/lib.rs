//! The settings that the launcher and the library share: the `ROSEHIP_*` variables, the flags that set them, and
//! AMD's own variables.

mod amd;
mod flags;
mod rank;
mod tools;
mod value;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use amd::KpackSettings;
pub use flags::{SETTINGS, Setting};
use messages::Log;
pub use rank::Rank;
use target::Target;
use thiserror::Error;
pub use tools::{Check, Checks, Tools, TracedThread, coordinates};

/// `None` leaves the choice to whoever needs the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub arch: Option<Target>,
    /// For a GPU that is yet to be chosen. `arch` has it already.
    pub xnack: Option<bool>,
    pub gpus: Option<usize>,
    pub device: Processor,
    pub replace: Replace,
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
    /// The launcher fails a run in which no kernel was launched.
    pub require_launch: bool,
    /// Where processes leave files for a launcher that has stayed as their parent.
    pub run_folder: Option<PathBuf>,
    /// The socket on which `rosehip debug` waits for the program's processes.
    pub debugger: Option<PathBuf>,
    pub rank: Option<Rank>,
    pub tools: Tools,
    pub kpack: KpackSettings,
    /// A bundle's SPIR-V is compiled even if the bundle has machine code for the GPU.
    pub force_spirv: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Cpu,
    Nvidia,
}

/// Which of AMD's runtimes rosehip stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replace {
    All,
    /// AMD's own HIP library runs on top of it.
    Hsa,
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

const ARCH_VARIABLE: &str = "ROSEHIP_ARCH";
const LOG_VARIABLE: &str = "ROSEHIP_LOG";
pub const RUN_FOLDER_VARIABLE: &str = "ROSEHIP_RUN_FOLDER";
pub const DEBUGGER_VARIABLE: &str = "ROSEHIP_DEBUGGER";
pub const TIMEOUT_VARIABLE: &str = "ROSEHIP_TIMEOUT";
pub const REQUIRE_LAUNCH_VARIABLE: &str = "ROSEHIP_REQUIRE_LAUNCH";
pub const MAX_GPUS: usize = 64;
pub const MAX_THREADS: usize = 4096;

impl Settings {
    pub fn from_env() -> Result<Self, BadSetting> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    /// An empty variable counts as unset.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, BadSetting> {
        let mut settings = Self {
            cache: default_cache(&lookup),
            run_folder: lookup(RUN_FOLDER_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from),
            debugger: lookup(DEBUGGER_VARIABLE).filter(|socket| !socket.is_empty()).map(PathBuf::from),
            rank: Rank::from_variables(&lookup),
            ..Self::default()
        };
        for setting in SETTINGS {
            if let Some(value) = lookup(setting.variable).filter(|value| !value.is_empty()) {
                let applied = (setting.apply)(&mut settings, &value).and_then(|()| settings.suit_device());
                applied.map_err(|why| BadSetting { variable: setting.variable, value, why })?;
            }
        }
        amd::apply(&mut settings, &lookup)?;
        Ok(settings)
    }

    /// The device is set before all that it may rule out.
    fn suit_device(&self) -> Result<(), String> {
        if self.device == Processor::Nvidia && self.debugger.is_some() {
            return Err("the debugger needs the CPU's interpreter".to_owned());
        }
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
            xnack: None,
            gpus: None,
            device: Processor::Cpu,
            replace: Replace::All,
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
            require_launch: false,
            run_folder: None,
            debugger: None,
            rank: None,
            tools: Tools::default(),
            kpack: KpackSettings::default(),
            force_spirv: false,
        }
    }
}
