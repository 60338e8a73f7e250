//! The settings of the checker and of the other tools that watch kernels run.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::value;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tools {
    pub checks: Checks,
    pub report: Option<PathBuf>,
    pub suppressions: Option<PathBuf>,
    /// The seed that orders waves.
    pub schedule: Option<u64>,
    pub trace: Option<TracedThread>,
    pub coverage: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    /// Whether the profile counts what each instruction does.
    pub counts: bool,
    /// The tools watch only the kernels whose names match this pattern.
    pub kernel: Option<String>,
    /// Of those kernels' launches they watch only these, counted from 1.
    pub launches: Option<RangeInclusive<u64>>,
}

impl Tools {
    /// Whether any tool is on.
    pub fn any(&self) -> bool {
        self.gathers_results() || self.schedule.is_some() || self.trace.is_some()
    }

    /// Whether some launches may go unwatched.
    pub fn are_narrowed(&self) -> bool {
        self.kernel.is_some() || self.launches.is_some()
    }

    pub(crate) fn require_any(&self) -> Result<(), String> {
        if self.any() {
            Ok(())
        } else {
            Err("this narrows a tool, such as --check or --coverage, and none is on".into())
        }
    }

    /// Whether the run ends with something to sum up.
    pub fn gathers_results(&self) -> bool {
        self.checks.any() || self.coverage.is_some() || self.profile.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Check {
    Memory,
    Uninit,
    Leak,
    Race,
    Stream,
    Barrier,
    Waitcnt,
    Warp,
    Api,
}

impl Check {
    pub const NAMED: [(&str, Self); 9] = [
        ("memory", Self::Memory),
        ("uninit", Self::Uninit),
        ("leak", Self::Leak),
        ("race", Self::Race),
        ("stream", Self::Stream),
        ("barrier", Self::Barrier),
        ("waitcnt", Self::Waitcnt),
        ("warp", Self::Warp),
        ("api", Self::Api),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// A bit for each [`Check`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u16);

impl Checks {
    pub const ALL: Self = Self((1 << Check::NAMED.len()) - 1);

    pub fn any(self) -> bool {
        self.0 != 0
    }

    pub fn has(self, check: Check) -> bool {
        self.0 >> check as u8 & 1 != 0
    }

    pub(crate) fn parse(text: &OsStr) -> Result<Self, String> {
        match value::plain(text).as_str() {
            "0" => Ok(Self::default()),
            "1" | "all" => Ok(Self::ALL),
            list => list.split(',').try_fold(Self::default(), |Self(chosen), name| {
                let check = value::choice(name.as_ref(), &Check::NAMED);
                Ok(Self(chosen | 1 << check.map_err(|why| format!("{why}, or several with commas"))? as u8))
            }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracedThread {
    pub kernel: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// The trace has lines and variables, and no instructions.
    pub is_in_source_form: bool,
}

impl TracedThread {
    /// Takes `blur:2,1:7,0`, or `kernel blur(float*), block (2, 1, 0), thread (7, 0, 0)` as a finding has it. The
    /// kernel's name may have colons and commas of its own.
    pub(crate) fn parse(text: &OsStr) -> Result<Self, String> {
        let split = |text: &str, [before_block, before_thread]: [&str; 2]| {
            let (rest, thread) = text.rsplit_once(before_thread)?;
            let (kernel, block) = rest.rsplit_once(before_block).filter(|(kernel, _)| !kernel.is_empty())?;
            let kernel = kernel.strip_prefix("kernel ").unwrap_or(kernel).to_owned();
            Some(Self { kernel, block: coordinates(block)?, thread: coordinates(thread)?, is_in_source_form: false })
        };
        let parse = |text: &str| split(text, [", block ", ", thread "]).or_else(|| split(text, [":"; 2]));
        text.to_str().map(str::trim).and_then(parse).ok_or_else(|| {
            "expected KERNEL:BLOCK:THREAD, such as saxpy:0:5 or blur:2,1:7,0, or a position as a finding prints it"
                .into()
        })
    }
}

/// Those left out are zero.
pub fn coordinates(text: &str) -> Option<[u32; 3]> {
    let text = text.trim();
    let text = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    let mut coordinates = [0; 3];
    for (axis, number) in text.split(',').enumerate() {
        *coordinates.get_mut(axis)? = number.trim().parse().ok()?;
    }
    Some(coordinates)
}

/// Takes `3..5`, `3..`, `..5` or `3`.
pub(crate) fn launches(text: &OsStr) -> Result<RangeInclusive<u64>, String> {
    let text = value::plain(text);
    let (first, last) = text.split_once("..").unwrap_or((&text, &text));
    let number = |text: &str, absent| if text.is_empty() { Some(absent) } else { text.trim().parse().ok() };
    let range = number(first, 1).zip(number(last, u64::MAX)).filter(|&(first, last)| 1 <= first && first <= last);
    range
        .map(|(first, last)| first..=last)
        .ok_or_else(|| "expected launches counted from 1, such as 3, 3..5 or 3..".into())
}
