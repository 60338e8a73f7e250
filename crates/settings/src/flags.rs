//! The table of settings: each one's flag, variable and help, in the order in which `rosehip run --help` lists them.

use std::ffi::OsStr;

use crate::{
    ARCH_VARIABLE, Checks, CpuFeatures, Engine, LOG_VARIABLE, Log, MAX_GPUS, MAX_THREADS, OnFault, Processor,
    REQUIRE_LAUNCH_VARIABLE, Replace, Settings, TIMEOUT_VARIABLE, TracedThread, value,
};

pub struct Setting {
    /// Without its dashes.
    pub flag: &'static str,
    pub variable: &'static str,
    /// Stands for the value in the help. A switch has none, and a value in brackets may be left out. A flag with no value
    /// sets its variable to 1.
    pub placeholder: Option<&'static str>,
    /// The group of flags in which the help lists it.
    pub heading: &'static str,
    pub help: &'static str,
    pub(crate) apply: fn(&mut Settings, &OsStr) -> Result<(), String>,
}

const GPUS: &str = "Choosing the GPUs";
const TESTS: &str = "Running tests";
const BUGS: &str = "Finding bugs";
const INSIDE: &str = "Looking inside kernels";
const SPEED: &str = "Tuning speed";

pub static SETTINGS: &[Setting] = &[
    Setting {
        flag: "arch",
        variable: ARCH_VARIABLE,
        placeholder: Some("GPU"),
        heading: GPUS,
        help: "Emulate this GPU, such as gfx90a or mi300x [default: one that the program has code for]",
        apply: |settings, text| value::target(text).map(|target| settings.arch = Some(target)),
    },
    Setting {
        flag: "gpus",
        variable: "ROSEHIP_GPUS",
        placeholder: Some("N"),
        heading: GPUS,
        help: "Emulate this many GPUs [default: 1, or one for each NVIDIA card]",
        apply: |settings, text| value::count(text, MAX_GPUS).map(|count| settings.gpus = Some(count)),
    },
    Setting {
        flag: "memory",
        variable: "ROSEHIP_MEMORY",
        placeholder: Some("SIZE"),
        heading: GPUS,
        help: "Give each GPU this much memory, such as 512M or 8G [default: a share of the host's]",
        apply: |settings, text| value::size(text).map(|bytes| settings.memory = Some(bytes)),
    },
    Setting {
        flag: "device",
        variable: "ROSEHIP_DEVICE",
        placeholder: Some("cpu|nvidia"),
        heading: GPUS,
        help: "Run kernels on the CPU or on NVIDIA cards [default: cpu]",
        apply: |settings, text| {
            let processors = [("cpu", Processor::Cpu), ("nvidia", Processor::Nvidia)];
            value::choice(text, &processors).map(|processor| settings.device = processor)
        },
    },
    Setting {
        flag: "replace",
        variable: "ROSEHIP_REPLACE",
        placeholder: Some("all|hsa"),
        heading: GPUS,
        help: "Replace both AMD's HIP and HSA libraries, or only HSA, with AMD's own HIP on top of it [default: all]",
        apply: |settings, text| {
            let choices = [("all", Replace::All), ("hsa", Replace::Hsa)];
            value::choice(text, &choices).map(|replace| settings.replace = replace)
        },
    },
    Setting {
        flag: "timeout",
        variable: TIMEOUT_VARIABLE,
        placeholder: Some("TIME"),
        heading: TESTS,
        help: "Stop the program after this long, such as 90 or 5m, name the running kernels and exit with 124",
        apply: |settings, text| value::duration(text).map(|limit| settings.timeout = Some(limit)),
    },
    Setting {
        flag: "require-launch",
        variable: REQUIRE_LAUNCH_VARIABLE,
        placeholder: None,
        heading: TESTS,
        help: "Exit with 87 if the program succeeds without launching any kernel",
        apply: |settings, text| value::switch(text).map(|is_on| settings.require_launch = is_on),
    },
    Setting {
        flag: "on-fault",
        variable: "ROSEHIP_ON_FAULT",
        placeholder: Some("error|abort"),
        heading: TESTS,
        help: "After a kernel faults, fail HIP calls until hipDeviceReset, or abort [default: error]",
        apply: |settings, text| {
            let actions = [("error", OnFault::Error), ("abort", OnFault::Abort)];
            value::choice(text, &actions).map(|action| settings.on_fault = action)
        },
    },
    Setting {
        flag: "log",
        variable: LOG_VARIABLE,
        placeholder: Some("warn|info|debug"),
        heading: TESTS,
        help: "With info, print each launch, its engine and each failed HIP or HSA call; with debug, every call \
               [default: warn]",
        apply: |settings, text| {
            let levels = [("warn", Log::Warn), ("info", Log::Info), ("debug", Log::Debug), ("api", Log::Debug)];
            value::choice(text, &levels).map(|level| settings.log = level)
        },
    },
    Setting {
        flag: "check",
        variable: "ROSEHIP_CHECK",
        placeholder: Some("[LIST]"),
        heading: BUGS,
        help: "Check for bugs, and exit with 86 if there are any. LIST picks among memory, uninit, leak, race, \
               stream, barrier, waitcnt, warp and api",
        apply: |settings, text| Checks::parse(text).map(|checks| settings.tools.checks = checks),
    },
    Setting {
        flag: "report",
        variable: "ROSEHIP_REPORT",
        placeholder: Some("FILE"),
        heading: BUGS,
        help: "Check for bugs, and write the findings to this file: as SARIF if it ends in .sarif, or else as JSON",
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
        heading: BUGS,
        help: "Leave out the findings that this file lists",
        apply: |settings, text| value::path(text).map(|file| settings.tools.suppressions = Some(file)),
    },
    Setting {
        flag: "schedule",
        variable: "ROSEHIP_SCHEDULE",
        placeholder: Some("SEED"),
        heading: BUGS,
        help: "Run blocks and warps (waves) in a random order, which is the same for the same seed",
        apply: |settings, text| value::seed(text).map(|seed| settings.tools.schedule = Some(seed)),
    },
    Setting {
        flag: "trace",
        variable: "ROSEHIP_TRACE",
        placeholder: Some("KERNEL:BLOCK:THREAD"),
        heading: INSIDE,
        help: "Print each instruction that one thread runs, with its values and source line",
        apply: |settings, text| TracedThread::parse(text).map(|thread| settings.tools.trace = Some(thread)),
    },
    Setting {
        flag: "trace-source",
        variable: "ROSEHIP_TRACE_SOURCE",
        placeholder: Some("KERNEL:BLOCK:THREAD"),
        heading: INSIDE,
        help: "Print each source line that one thread runs, with the variables that it changes",
        apply: |settings, text| {
            let thread = TracedThread { is_in_source_form: true, ..TracedThread::parse(text)? };
            settings.tools.trace.replace(thread).map_or(Ok(()), |_| Err("give either this or --trace".into()))
        },
    },
    Setting {
        flag: "coverage",
        variable: "ROSEHIP_COVERAGE",
        placeholder: Some("FILE"),
        heading: INSIDE,
        help: "Write the line and branch coverage of device code to this file, in lcov's format",
        apply: |settings, text| value::path(text).map(|file| settings.tools.coverage = Some(file)),
    },
    Setting {
        flag: "profile",
        variable: "ROSEHIP_PROFILE",
        placeholder: Some("FILE"),
        heading: INSIDE,
        help: "Write a timeline for Perfetto to this file, and print a table for each kernel",
        apply: |settings, text| value::path(text).map(|file| settings.tools.profile = Some(file)),
    },
    Setting {
        flag: "counts",
        variable: "ROSEHIP_COUNTS",
        placeholder: None,
        heading: INSIDE,
        help: "Add exact counts of instructions, bytes and floating-point operations to the profile, which is slower",
        apply: |settings, text| {
            settings.tools.counts = value::switch(text)?;
            let is_idle = settings.tools.counts && settings.tools.profile.is_none();
            if is_idle { Err("the counts are part of the profile, so give --profile too".into()) } else { Ok(()) }
        },
    },
    Setting {
        flag: "kernel",
        variable: "ROSEHIP_KERNEL",
        placeholder: Some("PATTERN"),
        heading: INSIDE,
        help: "Apply the checker and the other tools only to kernels with this in their names; * stands for any text",
        apply: |settings, text| {
            settings.tools.kernel = Some(text.to_str().ok_or("expected UTF-8")?.to_owned());
            settings.tools.require_any()
        },
    },
    Setting {
        flag: "launches",
        variable: "ROSEHIP_LAUNCHES",
        placeholder: Some("A..B"),
        heading: INSIDE,
        help: "Apply them only to these launches of those kernels, counted from 1, such as 3, 3..5 or 3..",
        apply: |settings, text| {
            settings.tools.launches = Some(crate::tools::launches(text)?);
            settings.tools.require_any()
        },
    },
    Setting {
        flag: "engine",
        variable: "ROSEHIP_ENGINE",
        placeholder: Some("auto|interpret|jit"),
        heading: SPEED,
        help: "Compile busy kernels in the background (auto), never (interpret) or before every first launch (jit) \
               [default: auto]",
        apply: |settings, text| {
            let engines = [("auto", Engine::Auto), ("interpret", Engine::Interpret), ("jit", Engine::Jit)];
            value::choice(text, &engines).map(|engine| settings.engine = engine)
        },
    },
    Setting {
        flag: "threads",
        variable: "ROSEHIP_THREADS",
        placeholder: Some("N"),
        heading: SPEED,
        help: "Run kernels on this many CPU threads [default: one for each core that the process may use]",
        apply: |settings, text| value::count(text, MAX_THREADS).map(|count| settings.threads = Some(count)),
    },
    Setting {
        flag: "cache",
        variable: "ROSEHIP_CACHE",
        placeholder: Some("DIR"),
        heading: SPEED,
        help: "Keep compiled kernels in this folder [default: $XDG_CACHE_HOME/rosehip]",
        apply: |settings, text| value::path(text).map(|folder| settings.cache = Some(folder)),
    },
    Setting {
        flag: "clang",
        variable: "ROSEHIP_CLANG",
        placeholder: Some("PROGRAM"),
        heading: SPEED,
        help: "Compile kernels for the CPU with this clang [default: the newest on PATH]",
        apply: |settings, text| {
            settings.clang = Some(text.into());
            Ok(())
        },
    },
    Setting {
        flag: "compile-timeout",
        variable: "ROSEHIP_COMPILE_TIMEOUT",
        placeholder: Some("TIME"),
        heading: SPEED,
        help: "Give that clang this long for each kernel [default: depends on the kernel's size]",
        apply: |settings, text| value::duration(text).map(|limit| settings.compile_timeout = Some(limit)),
    },
    Setting {
        flag: "cpu-features",
        variable: "ROSEHIP_CPU_FEATURES",
        placeholder: Some("native|avx2|baseline"),
        heading: SPEED,
        help: "Use vector instructions no wider than these [default: native]",
        apply: |settings, text| {
            let levels =
                [("native", CpuFeatures::Native), ("avx2", CpuFeatures::Avx2), ("baseline", CpuFeatures::Baseline)];
            value::choice(text, &levels).map(|level| settings.cpu_features = level)
        },
    },
];
