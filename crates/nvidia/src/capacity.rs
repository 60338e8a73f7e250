//! How much of a card each GPU can count on.

use ptx::PtxTranslation;
use ptx::abi::LDS_PADDING;
use target::LDS_GRANULE;
use target::{Gpu, Multiprocessor};

use crate::card::{Description, Limits};

/// The most that the driver rounds a workgroup's shared memory up by.
const SHARED_GRANULE: u32 = 256;
/// What a thread needs beyond its lane's VGPRs, for scalars and addresses.
const SPARE_REGISTERS: u32 = 16;
/// The assembler can fit any kernel in so many, by spilling.
const LEAST_REGISTERS: u32 = 32;
/// A multiprocessor with fewer cannot hide the time that its loads take.
const LEAST_THREADS: u32 = 512;

/// Its `multiprocessors` are the GPU's share.
#[derive(Clone, Copy)]
pub struct Capacity(Limits);

/// The shared memory that each workgroup must take, so that no more are resident than keep their stacks in the card's
/// cache. It is zero if all do, or if the launch has been promised its occupancy.
pub(crate) fn ballast(card: &Description, translation: &PtxTranslation) -> u32 {
    let (&PtxTranslation { scattered_stack_bytes, threads, must_be_resident, .. }, limits) = (translation, card.limits);
    let room = card.cache_bytes / 4 * 3 / limits.multiprocessors;
    let fitting = room.checked_div(scattered_stack_bytes).unwrap_or(u32::MAX);
    if must_be_resident || !(LEAST_THREADS..limits.threads).contains(&fitting) {
        return 0;
    }
    let share = limits.shared_bytes / ((fitting / threads).max(1) + 1);
    (share + SHARED_GRANULE).saturating_sub(limits.reserved_shared_bytes).min(limits.shared_bytes_per_workgroup)
}

impl Capacity {
    /// GPUs are dealt out to the cards in turn, and all report the same.
    pub fn new(cards: &[Description], gpus: usize) -> Self {
        let least = cards.iter().take(gpus.max(1)).map(|card| card.limits).reduce(Limits::least);
        let least = least.expect("there is a card");
        let sharers = gpus.div_ceil(cards.len()).max(1) as u32;
        Self(Limits { multiprocessors: (least.multiprocessors / sharers).max(1), ..least })
    }

    pub(crate) fn multiprocessors(self) -> u32 {
        self.0.multiprocessors
    }

    /// The AMD GPU, with no more of anything than the card has. Programs size grids that must be resident by these.
    pub fn fit(self, gpu: &Gpu) -> Gpu {
        let (own, count) = (gpu.multiprocessor, gpu.multiprocessor_count().min(self.0.multiprocessors));
        let threads = self.0.threads * (self.0.multiprocessors / count);
        let multiprocessor = Multiprocessor {
            waves_per_simd: own.waves_per_simd.min(threads / own.simds / gpu.wave_size().lanes() as u32),
            lds_bytes_per_workgroup: own
                .lds_bytes_per_workgroup
                .min(self.0.shared_bytes_per_workgroup / LDS_GRANULE * LDS_GRANULE),
            ..own
        };
        Gpu { compute_units: gpu.compute_units / gpu.multiprocessor_count() * count, multiprocessor, ..*gpu }
    }

    /// On all its multiprocessors. The kernel is not translated yet, so its translation is made to keep this promise.
    pub fn resident_workgroups(self, kernel: &codeobj::Kernel, block_size: u32, lds_bytes: u32) -> u32 {
        let Self(limits) = self;
        let threads = block_size.next_multiple_of(kernel.descriptor.wave_size().lanes() as u32);
        let registers = kernel.vgprs.saturating_add(SPARE_REGISTERS).clamp(LEAST_REGISTERS, 256);
        let shared = lds_bytes.next_multiple_of(LDS_GRANULE) + LDS_PADDING + limits.reserved_shared_bytes;
        let each = (limits.threads / threads)
            .min(limits.workgroups)
            .min(limits.registers / (registers * threads))
            .min(limits.shared_bytes / shared.next_multiple_of(SHARED_GRANULE));
        each.max(1) * limits.multiprocessors
    }
}
