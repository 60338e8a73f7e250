//! The settings of the checker and of the other tools that watch kernels run.

use std::ffi::OsStr;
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
}

impl Tools {
    /// Whether any tool is on. Kernels are then interpreted.
    pub fn any(&self) -> bool {
        self.gathers_results() || self.schedule.is_some() || self.trace.is_some()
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
}

impl Check {
    pub const NAMED: [(&str, Self); 7] = [
        ("memory", Self::Memory),
        ("uninit", Self::Uninit),
        ("leak", Self::Leak),
        ("race", Self::Race),
        ("stream", Self::Stream),
        ("barrier", Self::Barrier),
        ("waitcnt", Self::Waitcnt),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// A bit for each [`Check`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u8);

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
}

impl TracedThread {
    /// The kernel's name may have colons of its own.
    pub(crate) fn parse(text: &OsStr) -> Result<Self, String> {
        let parse = |text: &str| {
            let (rest, thread) = text.trim().rsplit_once(':')?;
            let (kernel, block) = rest.rsplit_once(':').filter(|(kernel, _)| !kernel.is_empty())?;
            Some(Self { kernel: kernel.to_owned(), block: coordinates(block)?, thread: coordinates(thread)? })
        };
        text.to_str()
            .and_then(parse)
            .ok_or_else(|| "expected KERNEL:BLOCK:THREAD, such as saxpy:0:5 or blur:2,1:7,0".into())
    }
}

/// Those left out are zero.
fn coordinates(text: &str) -> Option<[u32; 3]> {
    let mut coordinates = [0; 3];
    for (axis, number) in text.split(',').enumerate() {
        *coordinates.get_mut(axis)? = number.trim().parse().ok()?;
    }
    Some(coordinates)
}
