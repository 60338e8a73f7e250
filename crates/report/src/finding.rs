//! One bug.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use settings::Check;

use crate::frame::shortened;
use crate::{Frame, Printable, Stack};

macro_rules! kinds {
    ($($kind:ident = $name:literal, $check:ident, $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $(#[serde(rename = $name)] $kind),*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// One sentence that holds for all findings of the kind.
            pub fn summary(self) -> &'static str {
                [$($summary),*][self as usize]
            }

            pub fn check(self) -> Check {
                [$(Check::$check),*][self as usize]
            }
        }
    };
}

kinds! {
    OutOfBounds = "out-of-bounds", Memory, "An access goes outside an allocation or a variable.";
    UseAfterFree = "use-after-free", Memory, "Memory is used after it was freed.";
    InvalidFree = "invalid-free", Memory, "A pointer is freed twice, or is not the start of an allocation.";
    StackOverflow = "stack-overflow", Memory, "A thread goes outside its stack.";
    HostMemoryOnDevice = "host-memory-on-device", Memory, "A kernel uses ordinary host memory.";
    DeviceMemoryOnHost = "device-memory-on-host", Memory, "Host code uses device memory.";
    UninitialisedRead = "uninitialised-read", Uninit, "A kernel uses a value that nothing has written.";
    UnwrittenResult = "unwritten-result", Uninit, "Memory that nothing has written is copied to the host.";
    Leak = "leak", Leak, "Memory is never freed.";
    LdsRace = "lds-race", Race, "Two threads race in __shared__ memory.";
    GlobalRace = "global-race", Race, "Two threads race in global memory.";
    MissingFence = "missing-fence", Race, "A block reads another's data with no fence after the signal for it.";
    AtomicScope = "atomic-scope", Race, "Two blocks share an atomic variable whose scope is one block.";
    StreamRace = "stream-race", Stream, "Work in two streams, or two nodes of a graph, race.";
    HostRace = "host-race", Stream, "Host code races with a kernel or a copy that it has not waited for.";
    DivergentBarrier = "divergent-barrier", Barrier, "Only part of a block reaches a __syncthreads().";
    MissingWaitcnt = "missing-waitcnt", Waitcnt, "The target of a load is used before the wait for that load.";
    AbsentLane = "absent-lane", Warp, "A shuffle reads a lane that is absent or inactive, and the result is used.";
    RefusedLaunch = "refused-launch", Api, "A launch is refused, and the program does not read the error.";
    CopyDirection = "copy-direction", Api, "A copy goes against its stated direction.";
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

    /// The same for all the copies that a compiler makes of a line's code, and in every process. Without lines, it
    /// is the same throughout a kernel, since unrolling makes many instructions of one mistake.
    pub fn identity(&self) -> Vec<String> {
        let frames = self.stack.0.iter().filter(|frame| self.line.is_none() || frame.is_in_own_source());
        match &self.thread {
            Some(thread) => [thread.kernel.clone()]
                .into_iter()
                .chain(self.line.and(self.stack.culprit()).map(Frame::place))
                .collect(),
            None => frames.map(Frame::place).collect(),
        }
    }
}

/// Findings with the same are repeats.
pub type Identity = (Kind, Vec<Vec<String>>);

impl Finding {
    /// Where it happened, in few words.
    pub(crate) fn place(&self) -> Option<String> {
        let site = self.sites.first()?;
        let place = site.stack.culprit()?.place();
        let kernel = site.thread.as_ref().filter(|_| site.line.is_none());
        Some(kernel.map(|thread| format!("{place} of {}", shortened(&thread.kernel))).unwrap_or(place))
    }

    pub fn identity(&self) -> Identity {
        let culprits = match self.kind {
            Kind::LdsRace | Kind::GlobalRace | Kind::StreamRace | Kind::MissingFence | Kind::AtomicScope => 2,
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

impl Site {
    /// What happened here, and who did it.
    pub(crate) fn heading(&self) -> String {
        let mut text = self.action.clone();
        if let Some(Thread { kernel, block, thread, .. }) = &self.thread {
            let [block, thread] = [block, thread].map(|[x, y, z]| format!("({x}, {y}, {z})"));
            text += &format!(" by kernel {}, block {block}, thread {thread}", Printable(kernel));
        }
        text.extend(self.call.iter().map(|call| format!(" by {call}")));
        text.extend(self.stream.iter().map(|stream| format!(" in {stream}")));
        text
    }
}

impl Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.heading(), self.stack)?;
        match &self.thread {
            Some(thread) if self.line.is_none() => write!(out, "\n      {}", thread.instruction),
            _ => Ok(()),
        }
    }
}
