//! Finding the cards, and what each needs before it can run anything.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;

use crate::clock::Clock;
use crate::driver::{Context, Result, Status, Stream, check_driver, cuda, output};
use crate::textures::TextureHandles;

/// That of CUDA 11.8, whose PTX we write.
const LEAST_DRIVER: i32 = 11_080;
/// So many streams can be busy before two share their [`Track`]'s memory.
const MOST_TRACKS: u32 = 4096;
const QUEUE_STRIDE: u64 = 2 * ptx::abi::QUEUE_BYTES;
const RECORD_STRIDE: u64 = size_of::<ptx::abi::FaultRecord<u32>>() as u64;

#[derive(Debug)]
pub struct Description {
    pub name: String,
    /// Ten times its compute capability.
    pub capability: u32,
    pub memory_bytes: u64,
    pub(crate) ordinal: i32,
    pub(crate) driver_version: i32,
    pub(crate) limits: Limits,
    pub(crate) cache_bytes: u32,
    /// Whether its atomics are atomic against the host's. Over PCI Express they are not.
    pub has_host_atomics: bool,
    /// Whether kernels can use the host's ordinary memory, through Linux's HMM or a coherent link.
    pub reaches_pageable_memory: bool,
}

impl Description {
    /// Whether its atomics are atomic against those of `other`, in the memory of that.
    pub fn has_atomics_with(&self, other: &Self) -> bool {
        const NATIVE_ATOMICS: u32 = 3;
        let ask = |value: &mut _| (cuda().cuDeviceGetP2PAttribute)(value, NATIVE_ATOMICS, self.ordinal, other.ordinal);
        self.ordinal == other.ordinal || output(ask) == Ok(1)
    }
}

/// How many multiprocessors a card has, and what each of them holds.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub multiprocessors: u32,
    pub threads: u32,
    pub workgroups: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    pub shared_bytes_per_workgroup: u32,
    /// What the driver takes for each workgroup.
    pub reserved_shared_bytes: u32,
}

impl Limits {
    pub fn least(self, other: Self) -> Self {
        Self {
            multiprocessors: self.multiprocessors.min(other.multiprocessors),
            threads: self.threads.min(other.threads),
            workgroups: self.workgroups.min(other.workgroups),
            registers: self.registers.min(other.registers),
            shared_bytes: self.shared_bytes.min(other.shared_bytes),
            shared_bytes_per_workgroup: self.shared_bytes_per_workgroup.min(other.shared_bytes_per_workgroup),
            reserved_shared_bytes: self.reserved_shared_bytes.max(other.reserved_shared_bytes),
        }
    }
}

/// The cards that can run translated kernels, at least one. The error says why there is none, in words.
pub fn cards() -> std::result::Result<&'static [Description], String> {
    static CARDS: LazyLock<std::result::Result<Vec<Description>, String>> = LazyLock::new(|| {
        check_driver()?;
        let all = describe_all().map_err(|status| format!("NVIDIA's driver finds no card ({status})"))?;
        let (usable, old): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|card| card.capability >= ptx::LEAST_CAPABILITY);
        match (usable.first(), old.first()) {
            (Some(card), _) if card.driver_version >= LEAST_DRIVER => Ok(usable),
            (Some(_), _) => Err("NVIDIA's driver is too old: it takes version 520 or later".into()),
            (None, Some(Description { name, .. })) => {
                Err(format!("the {name} is too old: it takes compute capability 7.0"))
            }
            (None, None) => Err("NVIDIA's driver finds no card".into()),
        }
    });
    CARDS.as_deref().map_err(String::clone)
}

fn describe_all() -> Result<Vec<Description>> {
    const MULTIPROCESSORS: u32 = 16;
    const CACHE_BYTES: u32 = 38;
    const THREADS: u32 = 39;
    const MAJOR: u32 = 75;
    const MINOR: u32 = 76;
    const SHARED_BYTES: u32 = 81;
    const REGISTERS: u32 = 82;
    const HOST_ATOMICS: u32 = 86;
    const PAGEABLE_MEMORY_ACCESS: u32 = 88;
    const SHARED_BYTES_PER_WORKGROUP: u32 = 97;
    const WORKGROUPS: u32 = 106;
    const RESERVED_SHARED_BYTES: u32 = 111;
    // The driver starts threads here and with each context, and they inherit the mask.
    let _blocked = host::signals::block_asynchronous();
    (cuda().cuInit)(0).check()?;
    let describe = |ordinal| {
        let attribute = |code| output(|value| (cuda().cuDeviceGetAttribute)(value, code, ordinal));
        let mut name = [0; 256];
        (cuda().cuDeviceGetName)(&mut name, 255, ordinal).check()?;
        Ok(Description {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            capability: 10 * attribute(MAJOR)? + attribute(MINOR)?,
            memory_bytes: output(|bytes| (cuda().cuDeviceTotalMem_v2)(bytes, ordinal))?,
            ordinal,
            driver_version: output(|version| (cuda().cuDriverGetVersion)(version))?,
            limits: Limits {
                multiprocessors: attribute(MULTIPROCESSORS)?,
                threads: attribute(THREADS)?,
                workgroups: attribute(WORKGROUPS)?,
                registers: attribute(REGISTERS)?,
                shared_bytes: attribute(SHARED_BYTES)?,
                shared_bytes_per_workgroup: attribute(SHARED_BYTES_PER_WORKGROUP)?,
                reserved_shared_bytes: attribute(RESERVED_SHARED_BYTES)?,
            },
            cache_bytes: attribute(CACHE_BYTES)?,
            has_host_atomics: attribute(HOST_ATOMICS)? != 0,
            reaches_pageable_memory: attribute(PAGEABLE_MEMORY_ACCESS)? != 0,
        })
    };
    (0..output(|count| (cuda().cuDeviceGetCount)(count))?).map(describe).collect()
}

/// A context on a card that is in use. It stays so until the process ends.
pub struct Card {
    pub description: &'static Description,
    pub clock: Mutex<Clock>,
    /// How many of its launches that have not been seen to end may be waiting for something.
    pub waiting: Mutex<usize>,
    pub textures: TextureHandles,
    context: Context,
    spare: OnceLock<Result<Box<Self>>>,
    queues: u64,
    records: u64,
    track_count: AtomicU32,
    idle_tracks: Mutex<Vec<Track>>,
}

/// A stream, with the memory that its kernels' [`ptx::abi::Header`] names.
#[derive(Clone, Copy)]
pub struct Track {
    pub stream: Stream,
    pub queue: u64,
    pub fault_record: u64,
}

impl Card {
    pub fn open(description: &'static Description) -> Result<Self> {
        let _blocked = host::signals::block_asynchronous();
        let context = output(|context| (cuda().cuDevicePrimaryCtxRetain)(context, description.ordinal))?;
        Self::in_context(description, context)
    }

    /// Another context on the same card. It reaches the same memory, and the card runs the kernels of both in turn.
    pub fn spare(&self) -> Result<&Self> {
        let open = || {
            let _blocked = host::signals::block_asynchronous();
            let context = output(|context| (cuda().cuCtxCreate_v2)(context, 0, self.description.ordinal))?;
            Self::in_context(self.description, context).map(Box::new)
        };
        self.spare.get_or_init(open).as_deref().map_err(|&status| status)
    }

    fn in_context(description: &'static Description, context: Context) -> Result<Self> {
        (cuda().cuCtxSetCurrent)(context).check()?;
        let [queue_bytes, record_bytes] = [QUEUE_STRIDE, RECORD_STRIDE].map(|stride| u64::from(MOST_TRACKS) * stride);
        let queues = output(|address| (cuda().cuMemAlloc_v2)(address, queue_bytes))?;
        let records = output(|address| (cuda().cuMemHostAlloc)(address, record_bytes, crate::memory::FOR_ALL_CARDS))?;
        for (address, bytes) in [(queues, queue_bytes), (records, record_bytes)] {
            (cuda().cuMemsetD8Async)(address, 0, bytes, Stream::OF_THREAD).check()?;
        }
        (cuda().cuStreamSynchronize)(Stream::OF_THREAD).check()?;
        let (clock, waiting, textures, spare, track_count, idle_tracks) = Default::default();
        Ok(Self { description, clock, waiting, textures, context, spare, queues, records, track_count, idle_tracks })
    }

    /// Makes it the card that this thread's calls go to.
    pub fn enter(&self) -> Result {
        (cuda().cuCtxSetCurrent)(self.context).check()
    }

    /// Lets the kernels of each reach the memory of the other, where the hardware allows.
    pub fn connect(&self, other: &Self) {
        for (from, to) in [(self, other), (other, self)] {
            if from.enter().is_ok() {
                (cuda().cuCtxEnablePeerAccess)(to.context, 0).ignore();
            }
        }
    }

    pub fn take_track(&self) -> std::result::Result<Track, Status> {
        const NON_BLOCKING: u32 = 1;
        if let Some(track) = self.idle_tracks.lock().pop() {
            return Ok(track);
        }
        self.enter()?;
        let stream = output(|stream| (cuda().cuStreamCreate)(stream, NON_BLOCKING))?;
        let index = u64::from(self.track_count.fetch_add(1, Relaxed) % MOST_TRACKS);
        let queue = self.queues + index * QUEUE_STRIDE;
        for (offset, aperture) in target::QUEUE_APERTURES {
            (cuda().cuMemsetD32Async)(queue + offset, aperture, 1, stream).check()?;
        }
        Ok(Track { stream, queue, fault_record: self.records + index * RECORD_STRIDE })
    }

    pub fn return_track(&self, track: Track) {
        self.idle_tracks.lock().push(track);
    }
}
