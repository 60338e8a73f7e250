//! A kernel, and what its launches have taught us about it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use codeobj::KernelDescriptor;
use device::{Fault, Launch};
use interp::cuts::{self, Sharing};
use interp::{Code, DecodedCode};
use parking_lot::Mutex;
use settings::Engine;

use super::grid::{Grid, stage_arguments};
use super::variant::Variant;
use super::{CpuImage, Executor};

pub struct CpuKernel {
    pub(super) executor: Arc<Executor>,
    pub(super) image: Arc<CpuImage>,
    pub(super) descriptor_address: u64,
    pub(super) descriptor: KernelDescriptor,
    pub(super) workgroup_size_offsets: Vec<u32>,
    /// By [`Sharing`], which decides where their cuts are, then by whether they are observed, and whether counted.
    programs: [[[OnceLock<Arc<DecodedCode>>; 2]; 2]; 3],
    /// The last that was made for an observer's stops, after the one that it was made from.
    stopping: Mutex<Option<[Arc<DecodedCode>; 2]>>,
    variants: Mutex<Vec<Arc<Variant>>>,
    /// Its workgroups have waited for each other, so they should be handed out one at a time.
    pub(super) waits: AtomicBool,
}

impl CpuKernel {
    /// `descriptor_offset` counts from the start of the image.
    pub fn new(executor: Arc<Executor>, image: Arc<CpuImage>, metadata: &codeobj::Kernel) -> Self {
        let descriptor_address = image.base() + metadata.descriptor_address;
        let descriptor = image.descriptor(descriptor_address);
        Self {
            executor,
            image,
            descriptor_address,
            descriptor,
            workgroup_size_offsets: metadata.workgroup_size_offsets().collect(),
            programs: Default::default(),
            stopping: Mutex::default(),
            variants: Mutex::default(),
            waits: false.into(),
        }
    }

    pub(super) fn entry_point(&self) -> u64 {
        self.descriptor_address.wrapping_add_signed(self.descriptor.entry_offset())
    }

    pub(super) fn program_for(&self, launch: &Launch<'_>) -> &Arc<DecodedCode> {
        let sharing = Sharing::of(&self.descriptor, launch.block);
        let is_observed = launch.is_observed();
        self.programs[sharing as usize][usize::from(is_observed)][usize::from(launch.counters.is_some())].get_or_init(
            || {
                let cuts = cuts::find(&*self.image, &self.descriptor, self.entry_point(), sharing).into();
                let code = DecodedCode::new(self.image.clone(), self.descriptor.wave_size(), is_observed, cuts);
                Arc::new(code.with_probes(launch.counters.map(|counters| counters.probes.clone()).unwrap_or_default()))
            },
        )
    }

    /// The code that shows the launch's observer what it now wants to see.
    pub(super) fn observed_program(&self, launch: &Launch<'_>) -> Arc<DecodedCode> {
        let whole = self.program_for(launch);
        let Some(stops) = launch.observer.and_then(|observer| observer.stops()) else { return whole.clone() };
        let mut last = self.stopping.lock();
        last.take_if(|[origin, program]| !Arc::ptr_eq(origin, whole) || program.stops() != Some(&stops));
        last.get_or_insert_with(|| [whole.clone(), Arc::new(whole.with_stops(stops))])[1].clone()
    }

    fn variant_for(&self, launch: &Launch<'_>) -> Arc<Variant> {
        let mut variants = self.variants.lock();
        let known = variants.iter().rev().find(|variant| variant.serves(launch)).cloned();
        known.unwrap_or_else(|| variants.push_mut(Arc::new(Variant::new(self, launch))).clone())
    }

    /// `recruit` asks for so many more threads.
    fn work_on(&self, grid: &Grid<'_>, recruit: Option<&mut dyn FnMut(usize)>) {
        if catch_unwind(AssertUnwindSafe(|| self.executor.with_worker(|worker| worker.work_on(grid, recruit)))).is_err()
        {
            grid.fail(super::internal_failure());
        }
    }
}

impl device::Kernel for CpuKernel {
    fn run(&self, launch: &Launch<'_>) -> Result<(), Fault> {
        let arguments = stage_arguments(launch.arguments);
        let variant = self.variant_for(launch);
        if variant.engine() == Engine::Jit {
            variant.compile_now()?;
        } else {
            variant.compile_if_overdue();
        }
        let grid = Grid::new(self, &variant, launch, &arguments);
        self.executor.address_map.during_launch(|| {
            self.executor.pool.scope(&|| self.work_on(&grid, None), |recruit| self.work_on(&grid, Some(recruit)));
        });
        grid.outcome()
    }
}
