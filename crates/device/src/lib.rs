//! What the core asks of a back end.

mod channel;
mod counters;
mod device;
pub mod host_memory;
mod launch;
mod observer;
mod runner;
mod transfer;

pub use channel::{Channel, Outcome, Series, Step};
pub use counters::Counters;
pub use device::{
    Backing, Buffer, Device, Error, Mappings, PAGE, Permission, Placement, Program, Result, SharedBuffer, Width,
};
pub use fault::{Denial, Fault, FaultKind};
pub use launch::{ClientPacket, GRID_DIMENSIONS, HostServices, Kernel, Launch, WALL_CLOCK_KHZ};
pub use observer::{CallRecord, HaltedLaunch, LiveWave, Verdict, WaveStorage, lanes_of};
pub use observer::{LaunchObserver, ObservedAccess, Operation, Segment, WaveState, WorkgroupObserver, WorkgroupStart};
pub use runner::{Runner, Runners};
pub use transfer::{Fill, Strided, Transfer};
pub use turns::WaveStatus;
