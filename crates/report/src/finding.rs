//! One bug.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use settings::Check;

use crate::{Frame, Printable, Stack};

macro_rules! kinds {
    ($($kind:ident = $name:literal, $check:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $(#[serde(rename = $name)] $kind),*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn check(self) -> Check {
                [$(Check::$check),*][self as usize]
            }
        }
    };
}

kinds! {
    OutOfBounds = "out-of-bounds", Memory;
    UseAfterFree = "use-after-free", Memory;
    InvalidFree = "invalid-free", Memory;
    StackOverflow = "stack-overflow", Memory;
    HostMemoryOnDevice = "host-memory-on-device", Memory;
    DeviceMemoryOnHost = "device-memory-on-host", Memory;
    UninitialisedRead = "uninitialised-read", Uninit;
    Leak = "leak", Leak;
    LdsRace = "lds-race", Race;
    GlobalRace = "global-race", Race;
    StreamRace = "stream-race", Stream;
    DivergentBarrier = "divergent-barrier", Barrier;
    MissingWaitcnt = "missing-waitcnt", Waitcnt;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    /// How often it happened. All the lanes of one instruction count once.
    pub count: u64,
    pub process: u32,
    /// Where it happened, and then the other places that have a part in it.
    pub sites: Vec<Site>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Site {
    /// What happened here: `read`, `written`, `allocated`.
    pub action: String,
    /// For device code.
    #[serde(flatten)]
    pub thread: Option<Thread>,
    /// For host code: the HIP function that it called.
    pub call: Option<String>,
    pub stream: Option<String>,
    /// Those of the stack's culprit.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub stack: Stack,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    pub kernel: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub instruction: String,
}

impl Site {
    pub fn new(action: &str, stack: Stack) -> Self {
        let Frame { file, line, .. } = stack.culprit().cloned().unwrap_or_default();
        Self { action: action.to_owned(), file, line, stack, ..Self::default() }
    }

    /// The same for all the copies that a compiler makes of a line's code, and in every process.
    pub fn identity(&self) -> Vec<String> {
        let frames = self.stack.0.iter().filter(|frame| self.line.is_none() || frame.is_in_own_source());
        match &self.thread {
            Some(thread) => [thread.kernel.clone()].into_iter().chain(self.stack.culprit().map(Frame::place)).collect(),
            None => frames.map(Frame::place).collect(),
        }
    }
}

/// Findings with the same are repeats.
pub type Identity = (Kind, Vec<Vec<String>>);

impl Finding {
    pub fn identity(&self) -> Identity {
        let culprits = match self.kind {
            Kind::LdsRace | Kind::GlobalRace | Kind::StreamRace => 2,
            _ => 1,
        };
        let mut sites: Vec<_> = self.sites.iter().take(culprits).map(Site::identity).collect();
        sites.sort();
        (self.kind, sites)
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.kind.name(), Printable(&self.message))?;
        self.sites.iter().try_for_each(|site| write!(out, "\n  {site}"))
    }
}

impl Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.action)?;
        if let Some(Thread { kernel, block, thread, .. }) = &self.thread {
            let [block, thread] = [block, thread].map(|[x, y, z]| format!("({x}, {y}, {z})"));
            write!(out, " by kernel {}, block {block}, thread {thread}", Printable(kernel))?;
        }
        if let Some(call) = &self.call {
            write!(out, " by {call}")?;
        }
        if let Some(stream) = &self.stream {
            write!(out, " in {stream}")?;
        }
        write!(out, "{}", self.stack)?;
        match &self.thread {
            Some(thread) if self.line.is_none() => write!(out, "\n      {}", thread.instruction),
            _ => Ok(()),
        }
    }
}
