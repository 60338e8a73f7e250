//! Loaded code objects, and launching their kernels.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use codeobj::CodeObject;
use device::{Buffer, Channel, Fault, FaultKind, Launch, Step};
use ir::LaunchShape;
use parking_lot::Mutex;
use ptx::abi::{Header, LDS_PADDING};
use ptx::{PtxRequest, PtxTranslation, PtxVariant};
use smallvec::SmallVec;
use target::Architecture;
use target::LDS_GRANULE;

use crate::card::Card;
use crate::channel::{NvidiaChannel, refusal};
use crate::compile::Compiled;
use crate::limits;
use crate::machine::CardMachine;
use crate::memory::CardAllocation;
use crate::part::{DriverLaunch, Part};
use crate::stretch::{Stretch, stretches};

/// A kernel that has this many translations gets one for all kinds of texture.
const MOST_SPECIAL_VARIANTS: usize = 8;
/// Only so many translations for one shape count on the low bits of sizes and strides.
const MOST_PARTICULAR_VARIANTS: usize = 2;

pub struct LoadedImage {
    pub machine: &'static CardMachine,
    pub gpu: usize,
    pub card: &'static Card,
    pub architecture: Architecture,
    pub object: Arc<CodeObject<'static>>,
    pub memory: CardAllocation,
    /// The functions that other images' kernels may call, and their size.
    pub callable: OnceLock<(Vec<u64>, u64)>,
}

impl LoadedImage {
    pub fn base(&self) -> u64 {
        self.memory.address()
    }
}

pub struct NvidiaProgram(pub Arc<LoadedImage>);

impl device::Program for NvidiaProgram {
    fn base(&self) -> u64 {
        self.0.base()
    }

    fn kernel(&self, metadata: &codeobj::Kernel) -> Arc<dyn device::Kernel> {
        Arc::new(NvidiaKernel {
            image: self.0.clone(),
            metadata: metadata.clone(),
            workgroup_size_offsets: metadata.workgroup_size_offsets().collect(),
            variants: Mutex::default(),
        })
    }
}

pub struct NvidiaKernel {
    image: Arc<LoadedImage>,
    metadata: codeobj::Kernel,
    workgroup_size_offsets: Vec<u32>,
    variants: Mutex<Vec<Arc<Compiled>>>,
}

impl NvidiaKernel {
    /// The image's card has been entered.
    pub fn add_parts(&self, launch: &Launch<'_>, parts: &mut Vec<Part>) -> Result<(), Fault> {
        if launch.cluster != [1; 3] && !self.keeps_clusters_whole(launch) {
            return Err(FaultKind::Resources(
                "the card cannot run all the blocks of one of its clusters at once".into(),
            )
            .into());
        }
        if let Some(whole) = Stretch::whole(launch.grid, launch.block) {
            return self.add_part(launch, whole, parts);
        }
        for z in stretches(launch.grid, launch.block, 2) {
            for y in stretches(launch.grid, launch.block, 1) {
                for x in stretches(launch.grid, launch.block, 0) {
                    self.add_part(launch, [x, y, z], parts)?;
                }
            }
        }
        Ok(())
    }

    /// The card starts workgroups row by row, so all between a cluster's first and its last must fit on it together.
    fn keeps_clusters_whole(&self, launch: &Launch<'_>) -> bool {
        let ([width, height, depth], [x, y, z]) = (launch.workgroups().map(u64::from), launch.cluster.map(u64::from));
        let span = ((z - 1) * height + y - 1).saturating_mul(width).saturating_add(x);
        let is_resident = (width * height).saturating_mul(depth) <= launch.resident_workgroups.into();
        let is_one_part =
            (0..3).all(|axis| launch.cluster[axis] == 1 || stretches(launch.grid, launch.block, axis).count() == 1);
        is_one_part && (is_resident || span <= self.image.machine.capacity.multiprocessors().into())
    }

    /// A grid that the occupancy functions allow may count on being resident, be its launch cooperative or not.
    fn least_resident(&self, launch: &Launch<'_>) -> u32 {
        let (multiprocessors, promised) = (self.image.machine.capacity.multiprocessors(), launch.resident_workgroups);
        let workgroups = launch.workgroups().into_iter().fold(1, u32::saturating_mul);
        // Rounding up keeps the translations few.
        let needed = if workgroups <= promised { workgroups.div_ceil(multiprocessors).next_power_of_two() } else { 1 };
        needed.min(promised.div_ceil(multiprocessors))
    }

    fn compiled_for(&self, launch: &Launch<'_>, part: [Stretch; 3]) -> Result<Arc<Compiled>, Fault> {
        let LoadedImage { machine, card, architecture, ref object, .. } = *self.image;
        let (arguments, kernel) = (launch.arguments, &self.metadata);
        let lds_bytes = launch.lds_bytes.next_multiple_of(LDS_GRANULE);
        let mut variant = PtxVariant {
            shape: LaunchShape {
                block: launch.block,
                cluster: launch.cluster,
                argument_bytes: arguments.len() as u32,
                known_arguments: LaunchShape::dwords_at(self.workgroup_size_offsets.iter().copied(), arguments),
                scratch_bytes: launch.scratch_bytes,
                least_lds_bytes: kernel.descriptor.lds_bytes(),
                has_small_grid: false,
            },
            block: part.map(|stretch| stretch.size),
            starts_grid: part.iter().all(|stretch| stretch.first == 0),
            has_lds: launch.lds_bytes > 0,
            shares_memory: false,
            may_pad_lds: lds_bytes + LDS_PADDING <= card.description.limits.shared_bytes_per_workgroup,
            least_resident: 0,
            is_cooperative: launch.is_cooperative,
        };
        let (mut variants, textures) = (self.variants.lock(), &|address| launch.host.texture(address));
        let neighbours = &|| machine.images.neighbours(&self.image, kernel.descriptor.wave_size(), arguments);
        let reaches_all = |known: &Vec<ptx::Neighbour>| {
            neighbours().iter().all(|it| known.iter().any(|own| Arc::ptr_eq(&own.object, &it.object)))
        };
        for known in variants.iter().rev() {
            variant.shares_memory = known.variant.shares_memory
                || known.translation.has_scopes && machine.shares_memory(launch.host.requests());
            let PtxTranslation { aligned, textures: assumed, lds, must_be_resident, .. } = &known.translation;
            variant.least_resident =
                if *must_be_resident { self.least_resident(launch) } else { known.variant.least_resident };
            if known.variant == variant
                && lds.least_bytes <= lds_bytes
                && aligned.are_aligned_in(arguments)
                && assumed.are_alike_in(arguments, textures)
                && known.translation.neighbours.as_ref().is_none_or(reaches_all)
            {
                return Ok(known.clone());
            }
        }
        (variant.shares_memory, variant.least_resident) =
            (machine.shares_memory(launch.host.requests()), self.least_resident(launch));
        let launches = ptx::LaunchFacts {
            variant: &variant,
            arguments,
            is_particular: variants.iter().filter(|known| known.variant == variant).count() < MOST_PARTICULAR_VARIANTS,
            lds_bytes,
            textures: if variants.len() < MOST_SPECIAL_VARIANTS { textures } else { &|_| None },
            capability: card.description.capability,
        };
        let request = PtxRequest { architecture, object, kernel, launches, neighbours };
        Ok(variants.push_mut(Compiled::new(machine, card, &request)?).clone())
    }

    fn add_part(&self, launch: &Launch<'_>, part: [Stretch; 3], parts: &mut Vec<Part>) -> Result<(), Fault> {
        let compiled = self.compiled_for(launch, part)?;
        let translation = &compiled.translation;
        let header = if translation.has_header { Some(self.header(launch, part, translation)?) } else { None };
        let mut arguments =
            SmallVec::from_slice(&launch.arguments[..launch.arguments.len().min(translation.argument_bytes)]);
        if arguments.len() < translation.argument_bytes {
            arguments.resize(translation.argument_bytes, 0);
        }
        let padding = if translation.lds.is_padded { LDS_PADDING } else { 0 };
        let lds_bytes = compiled.ballast.max(launch.lds_bytes.next_multiple_of(LDS_GRANULE) + padding);
        limits::check_lds(self.image.card.description, lds_bytes)?;
        let (workgroups, is_cooperative) = (part.map(|stretch| stretch.count), launch.is_cooperative);
        let textures = translation.textures.in_units(launch.arguments, &|address| launch.host.texture(address));
        let threads = translation.threads;
        let launch = DriverLaunch { function: None, workgroups, threads, lds_bytes, is_cooperative, header, arguments };
        parts.push(Part { compiled, textures, launch });
        Ok(())
    }

    fn header(&self, launch: &Launch<'_>, part: [Stretch; 3], translation: &PtxTranslation) -> Result<Header, Fault> {
        let image_base = self.image.base();
        let [requests, mailbox] =
            if translation.calls_host { self.image.machine.mailboxes.of(launch.host)? } else { [0; 2] };
        Ok(Header {
            dispatch_packet: launch.dispatch_packet(image_base + self.metadata.descriptor_address, 0),
            first_workgroup: part.map(|stretch| stretch.first),
            image_base,
            requests,
            mailbox,
            lds_bytes: launch.lds_bytes.next_multiple_of(LDS_GRANULE),
            ..Header::default()
        })
    }
}

impl device::Kernel for NvidiaKernel {
    fn run(&self, launch: &Launch<'_>) -> Result<(), Fault> {
        let mut channel = NvidiaChannel::open(self.image.machine, self.image.card).map_err(refusal)?;
        channel.push(Step::Launch(self, launch));
        while !launch.cancelled.load(Relaxed) {
            match channel.pop() {
                Some(outcome) => return outcome.map(drop),
                None => std::thread::yield_now(),
            }
        }
        Err(FaultKind::Cancelled.into())
    }
}
