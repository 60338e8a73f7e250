//! One run of a kernel over a grid.

use std::sync::atomic::AtomicBool;

use crate::{Fault, LaunchObserver};

/// The rate of `wall_clock64()`.
pub const WALL_CLOCK_KHZ: u32 = 100_000;

/// A kernel of a loaded program. It keeps the program's code and variables alive.
pub trait Kernel: Send + Sync {
    /// Runs the grid to its end. Any number of threads may call this at once, and their grids progress together.
    fn run(&self, launch: &Launch<'_>) -> Result<(), Fault>;
}

pub struct Launch<'a> {
    /// In work-items. A size that `block` does not divide ends in a partial workgroup.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Static and dynamic together.
    pub lds_bytes: u32,
    /// For each work-item, the dynamic stack included.
    pub scratch_bytes: u32,
    /// The most workgroups that may be live at once: what the occupancy query promises for the whole device.
    pub resident_workgroups: u32,
    /// The kernarg segment, hidden arguments included.
    pub arguments: &'a [u8],
    pub host: &'a dyn HostServices,
    /// Once set, the launch ends soon, even from an endless loop.
    pub cancelled: &'a AtomicBool,
    /// Only a back end that was started with a tool on is given one.
    pub observer: Option<&'a dyn LaunchObserver>,
}

/// What a running kernel may ask of the host.
pub trait HostServices: Sync {
    /// A wave sent `MSG_INTERRUPT`: hostcall packets are ready.
    fn interrupt(&self);
}
