//! A launch in progress: what its threads share.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use device::{ClientPacket, Fault, FaultKind, Launch};
use interp::Start;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::CpuKernel;
use super::halt::Halt;
use super::upgrade::{LaunchCode, Upgrade};
use super::variant::Variant;

/// Compilers widen loads past the end of the arguments.
const ARGUMENT_SLACK: usize = 64;

/// The dispatch packet, followed by a queue of zeroes.
#[repr(C, align(64))]
struct Packet([u32; 16 + 64]);

pub struct Grid<'a> {
    pub kernel: &'a CpuKernel,
    pub variant: &'a Arc<Variant>,
    specialised: OnceLock<Option<Arc<Upgrade>>>,
    pub launch: &'a Launch<'a>,
    /// How many workgroups there are in each dimension.
    pub size: [u32; 3],
    pub workgroups: u64,
    /// Set at a fault, so that every thread stops.
    stopped: AtomicBool,
    arguments: &'a [u128],
    packet: Packet,
    next: AtomicU64,
    fault: Mutex<Option<Fault>>,
    /// The waves at the grid barrier.
    arrived: Mutex<u32>,
    barriers_passed: AtomicU64,
    pub halt: Halt,
}

pub fn lds_bytes(launch: &Launch<'_>) -> u32 {
    launch.lds_bytes.next_multiple_of(target::LDS_GRANULE)
}

/// The arguments, aligned and padded.
pub fn stage_arguments(bytes: &[u8]) -> SmallVec<[u128; 64]> {
    let mut staged = SmallVec::from_elem(0, (bytes.len() + ARGUMENT_SLACK).div_ceil(16));
    bytemuck::cast_slice_mut(&mut staged)[..bytes.len()].copy_from_slice(bytes);
    staged
}

/// The coordinates of the cell with this number, where x runs fastest.
#[inline]
fn place(number: u64, [width, height]: [u64; 2]) -> [u32; 3] {
    [number % width, number / width % height, number / width / height].map(|id| id as u32)
}

impl<'a> Grid<'a> {
    pub fn new(
        kernel: &'a CpuKernel,
        variant: &'a Arc<Variant>,
        launch: &'a Launch<'a>,
        arguments: &'a [u128],
    ) -> Self {
        let size = launch.workgroups();
        let workgroups = size.iter().fold(1u64, |product, &count| product.saturating_mul(count.into()));
        let mut packet = Packet([0; _]);
        packet.0[..16].copy_from_slice(&launch.dispatch_packet(kernel.descriptor_address, arguments.as_ptr() as u64));
        Self {
            kernel,
            variant,
            specialised: OnceLock::new(),
            launch,
            size,
            workgroups,
            stopped: AtomicBool::new(false),
            arguments,
            packet,
            next: AtomicU64::new(0),
            fault: Mutex::new(None),
            arrived: Mutex::new(0),
            barriers_passed: AtomicU64::new(0),
            halt: Halt::default(),
        }
    }

    pub fn arguments(&self) -> Range<u64> {
        let of_client =
            |packet: &ClientPacket| packet.arguments()..packet.arguments() + self.launch.arguments.len() as u64;
        self.launch.packet.map_or_else(|| addresses(self.arguments), of_client)
    }

    pub fn packet(&self) -> Range<u64> {
        let of_client = |packet: &ClientPacket| packet.address..packet.address + size_of_val(&packet.words) as u64;
        self.launch.packet.map_or_else(|| addresses(&self.packet.0), of_client)
    }

    pub fn queue(&self) -> u64 {
        self.launch.packet.map_or_else(|| addresses(&self.packet.0[16..]).start, |packet| packet.queue)
    }

    pub fn unclaimed(&self) -> u64 {
        self.workgroups.saturating_sub(self.next.load(Ordering::Relaxed))
    }

    /// Up to `count` workgroups, by their number in launch order. Empty when none is left.
    pub fn claim(&self, count: u64) -> Range<u64> {
        if self.unclaimed() == 0 {
            return 0..0;
        }
        crate::progress::advance();
        let first = self.next.fetch_add(count, Ordering::Relaxed).min(self.workgroups);
        first..self.workgroups.min(first + count)
    }

    pub fn workgroup_id(&self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.size.map(u64::from);
        if self.launch.cluster != [1; 3] {
            self.id_in_clusters(number)
        } else if number < width {
            [number as u32, 0, 0]
        } else {
            place(number, [width, height])
        }
    }

    /// The workgroups of a cluster come one after the other.
    #[cold]
    fn id_in_clusters(&self, number: u64) -> [u32; 3] {
        let (cluster, size) = (self.launch.cluster, u64::from(self.launch.cluster_size()));
        let outer = place(number / size, [0, 1].map(|axis| (self.size[axis] / cluster[axis]).into()));
        let inner = place(number % size, [cluster[0].into(), cluster[1].into()]);
        [0, 1, 2].map(|axis| outer[axis] * cluster[axis] + inner[axis])
    }

    /// Smaller than the launch's block at an uneven edge.
    pub fn block_of(&self, id: [u32; 3]) -> [u32; 3] {
        let Launch { grid, block, .. } = *self.launch;
        [0, 1, 2].map(|axis| block[axis].min(grid[axis] - id[axis] * block[axis]))
    }

    #[inline]
    pub fn start_of(&self, workgroup: [u32; 3], block: [u32; 3], wave: usize) -> Start<'a> {
        Start {
            descriptor: &self.kernel.descriptor,
            entry_point: self.kernel.entry_point(),
            dispatch_packet: self.packet().start,
            queue: self.queue(),
            arguments: self.arguments().start,
            scratch_bytes: self.launch.scratch_bytes,
            workgroup,
            block,
            cluster: self.launch.cluster,
            wave_index: wave as u32,
        }
    }

    /// Returns the value of [`Self::barriers_passed`] that lets this wave go on.
    pub fn arrive_at_barrier(&self, others: u32) -> u64 {
        let mut arrived = self.arrived.lock();
        let ticket = self.barriers_passed() + 1;
        *arrived += 1;
        if *arrived > others {
            *arrived = 0;
            self.barriers_passed.store(ticket, Ordering::Release);
        }
        ticket
    }

    pub fn barriers_passed(&self) -> u64 {
        self.barriers_passed.load(Ordering::Acquire)
    }

    /// Keeps the first fault.
    pub fn fail(&self, fault: Fault) {
        self.fault.lock().get_or_insert(fault);
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub fn halts_at_faults(&self) -> bool {
        self.launch.observer.is_some_and(|observer| observer.halts_at_faults())
    }

    pub fn wants_one_thread(&self) -> bool {
        self.launch.observer.is_some_and(|observer| observer.wants_one_thread())
    }

    pub fn should_stop(&self) -> bool {
        if self.launch.cancelled.load(Ordering::Relaxed) {
            self.fail(FaultKind::Cancelled.into());
        }
        self.stopped.load(Ordering::Relaxed)
    }

    /// It may arrive in the middle of the launch.
    pub fn code(&self) -> Option<LaunchCode<'_>> {
        let (first, upgrades) = (self.variant.compiled()?, &self.variant.upgrades);
        let specialised = self.specialised.get_or_init(|| upgrades.specialised_for(first, self.launch.arguments));
        Some(upgrades.for_launch(first, specialised.as_ref()))
    }

    /// What [`Self::should_stop`] looks at.
    pub fn stop_flags(&self) -> [&AtomicBool; 2] {
        [self.launch.cancelled, &self.stopped]
    }

    pub fn outcome(&self) -> Result<(), Fault> {
        self.fault.lock().take().map_or(Ok(()), Err)
    }
}

fn addresses<T>(slice: &[T]) -> Range<u64> {
    let Range { start, end } = slice.as_ptr_range();
    start as u64..end as u64
}
