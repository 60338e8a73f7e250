//! What `rosehip debug` and the engine in each of the program's processes say to each other, as lines of JSON on a socket.
//!
//! Both ends come from one build, so the protocol has no versions. The front keeps the breakpoints and the focus. An engine
//! waits for the first [`Order::SetUp`], and gets [`Order::Ask`] only between a stop and the request that resumes it.

use std::fmt::{self, Display};
use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Gives each type what it needs to be sent.
macro_rules! messages {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)* };
}

messages! {
    /// From the front to an engine.
    pub enum Order {
        SetUp(Setup),
        Interrupt,
        Ask(Viewpoint, Request),
    }

    /// From an engine to the front.
    pub enum Event {
        /// A breakpoint has been found in code that is about to run.
        Placed(u32, Vec<Place>),
        /// The block or the frame of what a watchpoint watches has ended.
        WatchEnded(u32),
        Stopped(Stop),
        Answer(Result<Answer, String>),
        /// An interrupt has found no kernel running.
        Idle,
    }

    #[derive(Default)]
    pub struct Setup {
        pub breakpoints: Vec<Breakpoint>,
        /// History is kept of all that is watched, whatever that costs.
        pub records_all: bool,
        /// The first launch stops at its first line, as if it had been interrupted.
        pub stops_at_start: bool,
        /// These kernels are watched although they have no breakpoint.
        pub interpreted: Vec<String>,
    }

    pub struct Breakpoint {
        /// No other ever has it, and the trigger never changes.
        pub number: u32,
        pub trigger: Trigger,
        pub condition: Option<String>,
        pub is_enabled: bool,
    }

    pub enum Trigger {
        Arrival(Location),
        /// A change of an expression's value.
        Change(String),
    }

    pub enum Location {
        Line { file: Option<String>, line: u32 },
        Function(String),
        Address(u64),
    }

    pub struct SourceLine {
        pub file: String,
        pub line: u32,
    }

    pub struct Place {
        /// Within its code object.
        pub pc: u64,
        pub function: String,
        pub source: Option<SourceLine>,
    }

    /// What a file or a process has at a location.
    #[derive(Default)]
    pub struct Survey {
        pub has_code: bool,
        pub has_lines: bool,
        /// The files that GPU code was compiled from.
        pub sources: Vec<String>,
        /// The names of its functions, if the question has no location.
        pub functions: Vec<String>,
        /// The line on which one of its kernels starts.
        pub first_kernel: Option<SourceLine>,
        pub places: Vec<Place>,
    }

    pub struct Question {
        pub location: Option<Location>,
        /// It must make sense at the location.
        pub condition: Option<String>,
    }

    #[derive(Copy, Eq, Hash)]
    pub struct ThreadId {
        pub block: [u32; 3],
        pub thread: [u32; 3],
    }

    #[derive(Copy, Default)]
    pub struct Viewpoint {
        /// A stop in compiled code has none.
        pub thread: Option<ThreadId>,
        /// Counted from the innermost.
        pub frame: usize,
    }

    pub struct Stop {
        pub reason: Reason,
        /// With its parameters.
        pub kernel: String,
        pub focus: Viewpoint,
        /// It is a place in the launch's history.
        pub is_past: bool,
    }

    pub enum Reason {
        /// With all that hold, and why a condition could not be tested.
        Breakpoints { numbers: Vec<u32>, error: Option<String> },
        Changes(Vec<Change>),
        Step,
        Returned { value: Option<String> },
        /// The thread that was being stepped has ended, so the focus has moved.
        ThreadEnded,
        Fault(String),
        Finding(String),
        Interrupt,
        StartOfHistory,
        EndOfHistory,
    }

    pub struct Change {
        pub number: u32,
        pub old: String,
        pub new: String,
    }

    pub enum Request {
        Resume(Motion),
        Stack,
        Waves,
        Variables(Group),
        /// With a `number`, later expressions can name the value.
        Evaluate { expression: String, format: Option<char>, number: Option<u32> },
        TypeOf(String),
        Lanes { expression: String, format: Option<char> },
        Examine { expression: String, count: u32, format: char, bytes: u64 },
        /// The function around the frame, unless another is named.
        Disassemble(Option<Location>),
        WhoWrote(String),
        Watch { number: u32, expression: String },
        Survey(Question),
        Names,
    }

    #[derive(Copy)]
    pub enum Motion {
        Continue,
        Next,
        Step,
        /// With the number that the returned value gets.
        Finish(u32),
        Instruction,
        ReverseContinue,
        ReverseNext,
        ReverseStep,
        /// Runs a thread that has not begun up to where the viewpoint's is, while the live waves wait.
        Fetch(ThreadId),
    }

    pub enum Group {
        Arguments,
        Locals,
        Registers,
        Children { expression: String, first: u64, count: u64 },
    }

    pub enum Answer {
        Done,
        /// The viewpoint's thread has not begun.
        ToCome,
        Text(String),
        Stack { frames: Vec<Frame>, is_active: bool },
        Waves(Vec<Wave>),
        Variables(Vec<Variable>),
        /// With the address that follows.
        Dump(String, u64),
        /// A sentence, and the line that it speaks of.
        Writer(String, Option<Place>),
        Survey(Survey),
        Names(Vec<String>),
    }

    pub struct Frame {
        pub place: Place,
        /// `n=5, x=0x7f00`.
        pub arguments: String,
        pub is_own: bool,
        pub is_at_line: bool,
    }

    pub struct Wave {
        /// Its first active thread, or else its first.
        pub spokesman: ThreadId,
        pub index: usize,
        pub threads: Vec<[u32; 3]>,
        pub active: u32,
        pub state: String,
        pub place: Place,
    }

    pub struct Variable {
        pub name: String,
        pub value: String,
        pub type_name: String,
        pub expression: String,
        /// For an array, their number.
        pub elements: Option<u64>,
        pub has_children: bool,
    }
}

impl Wave {
    pub fn has(&self, id: ThreadId) -> bool {
        self.spokesman.block == id.block && self.threads.contains(&id.thread)
    }
}

/// `(1, 0, 0)`.
pub struct Coordinates(pub [u32; 3]);

impl Display for Coordinates {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self([x, y, z]) = self;
        write!(out, "({x}, {y}, {z})")
    }
}

impl Display for ThreadId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "block {}, thread {}", Coordinates(self.block), Coordinates(self.thread))
    }
}

pub fn encoded(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("no message has a map")
}

pub fn decoded<T: DeserializeOwned>(text: &str) -> io::Result<T> {
    Ok(serde_json::from_str(text)?)
}

pub fn send(mut socket: impl Write, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((encoded(message) + "\n").as_bytes())
}

/// They end with the connection, or before one that is malformed.
pub fn received<T: DeserializeOwned>(socket: impl BufRead) -> impl Iterator<Item = T> {
    socket.lines().map_while(|line| decoded(&line.ok()?).ok())
}
