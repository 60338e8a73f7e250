//! One run of a kernel over a grid.

use std::any::Any;
use std::sync::atomic::AtomicBool;

use crate::{Counters, Fault, LaunchObserver, Runner, Runners};

/// The rate of `wall_clock64()`.
pub const WALL_CLOCK_KHZ: u32 = 100_000;
/// HIP gives every grid this many dimensions, whatever its size.
pub const GRID_DIMENSIONS: u32 = 3;

/// A kernel of a loaded program. It keeps the program's code and variables alive.
pub trait Kernel: Any + Send + Sync {
    /// Runs the grid to its end. Any number of threads may call this at once, and their grids progress together.
    fn run(&self, launch: &Launch<'_>) -> Result<(), Fault>;
}

pub struct Launch<'a> {
    /// The GPU that runs it, whose permissions apply to its accesses.
    pub gpu: usize,
    /// In work-items. A size that `block` does not divide ends in a partial workgroup.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The workgroups of a cluster, which must be live at once. It divides the grid.
    pub cluster: [u32; 3],
    /// The address of each workgroup's [memory for barriers](target::BARRIER_BYTES), if the launch needs that.
    pub barriers: u64,
    /// Static and dynamic together.
    pub lds_bytes: u32,
    /// For each work-item, the dynamic stack included.
    pub scratch_bytes: u32,
    /// The most workgroups that may be live at once: what the occupancy query promises for the whole device.
    pub resident_workgroups: u32,
    /// All its workgroups must be live at once.
    pub is_cooperative: bool,
    /// The kernarg segment, hidden arguments included.
    pub arguments: &'a [u8],
    /// Without one, the back end gives the kernel a packet, a queue and a copy of `arguments` of its own.
    pub packet: Option<&'a ClientPacket>,
    pub host: &'static dyn HostServices,
    /// Once set, the launch ends soon, even from an endless loop.
    pub cancelled: &'a AtomicBool,
    /// Only the CPU's back end is given these two.
    pub observer: Option<&'a dyn LaunchObserver>,
    pub counters: Option<&'a Counters>,
    /// Given only if launches are logged.
    pub runners: Option<&'a Runners>,
}

/// A dispatch packet that a client has written. It lies in a buffer, and so do the arguments that it points at.
#[derive(Clone, Copy, Debug)]
pub struct ClientPacket {
    pub address: u64,
    /// The address of the client's queue.
    pub queue: u64,
    pub words: [u32; 16],
}

impl ClientPacket {
    pub fn block(&self) -> [u32; 3] {
        [self.words[1] & 0xffff, self.words[1] >> 16, self.words[2] & 0xffff]
    }

    pub fn grid(&self) -> [u32; 3] {
        [self.words[3], self.words[4], self.words[5]]
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.words[6]
    }

    pub fn lds_bytes(&self) -> u32 {
        self.words[7]
    }

    pub fn descriptor(&self) -> u64 {
        u64::from(self.words[8]) | u64::from(self.words[9]) << 32
    }

    pub fn arguments(&self) -> u64 {
        u64::from(self.words[10]) | u64::from(self.words[11]) << 32
    }
}

impl Launch<'_> {
    /// Records that some of the launch's waves run in this way.
    pub fn runs_in(&self, runner: Runner) {
        self.runners.inspect(|runners| runners.add(runner));
    }

    /// Whether an observer is shown its waves.
    pub fn is_observed(&self) -> bool {
        self.observer.is_some_and(LaunchObserver::is_awake)
    }

    /// Along each axis, partial ones included.
    pub fn workgroups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.block[axis]))
    }

    pub fn cluster_size(&self) -> u32 {
        self.cluster.iter().product()
    }

    /// HSA's packet, given the addresses of the kernel's descriptor and of its arguments.
    pub fn dispatch_packet(&self, descriptor: u64, arguments: u64) -> [u32; 16] {
        const KERNEL_DISPATCH: u32 = 2;
        if let Some(packet) = self.packet {
            return packet.words;
        }
        let Self { grid, block, .. } = *self;
        let mut packet = [0; 16];
        packet[..3].copy_from_slice(&[KERNEL_DISPATCH | GRID_DIMENSIONS << 16, block[0] | block[1] << 16, block[2]]);
        packet[3..8].copy_from_slice(&[grid[0], grid[1], grid[2], self.scratch_bytes, self.lds_bytes]);
        let halves = [descriptor, arguments].map(|address| [address as u32, (address >> 32) as u32]);
        packet[8..12].copy_from_slice(halves.as_flattened());
        if self.barriers != 0 {
            let [columns, rows] = [0, 1].map(|axis| self.workgroups()[axis] / self.cluster[axis]);
            let words = [self.barriers as u32, (self.barriers >> 32) as u32, columns, rows];
            packet[target::PACKET_BARRIERS_OFFSET / 4..].copy_from_slice(&words);
        }
        packet
    }
}

/// What a running kernel may ask of the host.
pub trait HostServices: Sync {
    /// A wave sent `MSG_INTERRUPT`: hostcall packets are ready.
    fn interrupt(&'static self);

    /// For a back end whose waves must take the packets themselves: the word that heads their list, if there is one.
    fn requests(&self) -> Option<u64>;

    /// Takes what was in that word when a wave exchanged it for zero.
    fn serve(&'static self, list: u64);

    /// The image descriptor and the sampler of the texture object at this address. They never change.
    fn texture(&self, address: u64) -> Option<[u32; 16]>;
}
