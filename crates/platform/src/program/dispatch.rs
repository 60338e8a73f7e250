//! Running a launch: its hidden arguments, and the services that they point at.

use device::{Channel, Fault, FaultKind, Fill, Launch, Runners, Step, Strided};
use messages::running::{self, Notice};
use messages::{Log, say};
use smallvec::SmallVec;

use super::layout::Service;
use super::{Function, GridSync, KernelLaunch};
use crate::memory::Allocation;
use crate::services::PrintfBuffer;
use crate::{Gpu, Limit, Result};

/// It holds the 256 bytes of hidden arguments, and as many of the program's.
const INLINE_SEGMENT_BYTES: usize = 512;

/// Memory that lasts for one run.
#[derive(Default)]
pub struct Extras {
    printf: Option<PrintfBuffer>,
    grid_sync: Option<Allocation>,
    barriers: Option<Allocation>,
}

impl Extras {
    pub(crate) fn is_empty(&self) -> bool {
        self.printf.is_none() && self.grid_sync.is_none() && self.barriers.is_none()
    }
}

impl Function {
    pub(crate) fn finish(&self, gpu: &Gpu, extras: Option<Extras>, outcome: std::result::Result<(), Fault>) {
        if let Some(buffer) = extras.and_then(|extras| extras.printf) {
            buffer.print(&self.printf_formats);
        }
        if let Err(fault) = outcome {
            gpu.report(&self.metadata.name, &fault, &self.call_stack(&fault));
        }
    }

    pub(super) fn has_named_barriers(&self) -> bool {
        self.metadata.descriptor.named_barriers(self.model.architecture) > 0
    }

    /// Tells a waiting launcher that the kernel is running.
    pub(crate) fn notice(&self, gpu: &Gpu) -> Option<Notice> {
        Notice::post(gpu.platform.configuration.run_folder.as_deref()?, &self.name).ok()
    }
}

impl KernelLaunch {
    /// Returns when the grid has ended. A fault goes to `gpu`.
    pub(crate) fn run(&self, gpu: &'static Gpu) {
        let (_notice, mut extras) = (self.function.notice(gpu), Extras::default());
        let outcome = self.dispatch(gpu, &mut extras, |launch| self.function.kernel.run(launch));
        self.function.finish(gpu, Some(extras), outcome);
    }

    /// Pushes one step, and gives what [`Function::finish`] takes when that has ended. Or else it reports why not.
    pub(crate) fn start(&self, gpu: &'static Gpu, channel: &mut dyn Channel) -> Option<Extras> {
        let mut extras = Extras::default();
        let outcome = self.dispatch(gpu, &mut extras, |launch| {
            channel.push(Step::Launch(&*self.function.kernel, launch));
            Ok(())
        });
        outcome.map(|()| extras).map_err(|fault| gpu.report(&self.function.metadata.name, &fault, "")).ok()
    }

    fn dispatch(
        &self,
        gpu: &'static Gpu,
        extras: &mut Extras,
        run: impl FnOnce(&Launch<'_>) -> std::result::Result<(), Fault>,
    ) -> std::result::Result<(), Fault> {
        let metadata = &self.function.metadata;
        let mut segment = SmallVec::<[u8; INLINE_SEGMENT_BYTES]>::new();
        self.function.layout.extend(&mut segment, &self.arguments);
        if self.packet.is_none() {
            self.add_hidden(&mut segment, gpu, extras).map_err(|error| FaultKind::Resources(error.reason.into()))?;
        }
        let has_stack = metadata.uses_dynamic_stack || metadata.descriptor.uses_dynamic_stack();
        let stack_bytes = if has_stack { gpu.limit(Limit::StackBytes) as u32 } else { 0 };
        let scratch_bytes = match &self.packet {
            Some(packet) => packet.scratch_bytes().max(metadata.descriptor.scratch_bytes()),
            None => metadata.descriptor.scratch_bytes().saturating_add(stack_bytes),
        };
        if self.cluster != [1; 3] || self.function.has_named_barriers() {
            extras.barriers = Some(self.barrier_memory(gpu)?);
        }
        let configuration = &gpu.platform.configuration;
        let runners = Log::Info.is_on().then(Runners::default);
        let launch = Launch {
            gpu: gpu.slot(),
            grid: self.grid,
            block: self.block,
            cluster: self.cluster,
            barriers: extras.barriers.as_ref().map_or(0, |memory| memory.address),
            lds_bytes: metadata.descriptor.lds_bytes() + self.dynamic_lds,
            scratch_bytes,
            resident_workgroups: self.resident_workgroups(),
            is_cooperative: self.grid_sync.is_some(),
            arguments: &segment,
            packet: self.packet.as_deref(),
            host: gpu,
            cancelled: &gpu.health.cancelled,
            observer: None,
            counters: None,
            runners: runners.as_ref(),
        };
        configuration.run_folder.as_deref().inspect(|folder| running::note_launch(folder));
        let outcome = run(&launch);
        if let Some(runners) = &runners {
            let [blocks, threads] = [launch.workgroups(), self.block].map(|[x, y, z]| format!("({x}, {y}, {z})"));
            let (name, how) = (symbols::demangled(&metadata.name), runners.describe());
            say(format_args!("kernel {name} {how}: {blocks} blocks of {threads} threads on GPU {}", gpu.index));
        }
        outcome
    }

    fn add_hidden(&self, segment: &mut [u8], gpu: &'static Gpu, extras: &mut Extras) -> Result {
        self.function.layout.write_figures(self, segment);
        for (service, field) in &self.function.layout.services {
            let value = match service {
                Service::Hostcalls => gpu.services.hostcall_buffer(gpu)?,
                Service::Heap => gpu.services.heap(gpu)?.state.address,
                Service::Printf => extras.printf.insert(PrintfBuffer::new(gpu)?).address(),
                Service::GridSync => match &self.grid_sync {
                    Some(sync) => extras.grid_sync.insert(self.grid_sync_block(sync, gpu)?).address,
                    None => 0,
                },
            };
            field.write(value, segment);
        }
        Ok(())
    }

    fn barrier_memory(&self, gpu: &'static Gpu) -> std::result::Result<Allocation, FaultKind> {
        let bytes = self.workgroups().saturating_mul(target::BARRIER_BYTES);
        let memory = Allocation::internal(gpu, bytes).map_err(|error| FaultKind::Resources(error.reason.into()))?;
        let extent = [bytes, 1, 1];
        let zeros = Fill { target: Strided::packed(memory.address, extent), extent, pattern: [0; 4] };
        gpu.platform.device.fill(&zeros)?;
        Ok(memory)
    }

    /// What the device library reads to synchronise a grid, or several.
    fn grid_sync_block(&self, sync: &GridSync, gpu: &'static Gpu) -> Result<Allocation> {
        let own_size = [self.work_items()];
        let (shared_counter, index, sizes) = match sync {
            GridSync::Alone => (0, 0, own_size.as_slice()),
            GridSync::Among(grids, index) => (grids.counter.address, *index, grids.sizes.as_slice()),
        };
        let (earlier, all) = (sizes[..index as usize].iter().sum(), sizes.iter().sum());
        let own_counter = 0;
        let words = [
            shared_counter,
            u64::from(index) | (sizes.len() as u64) << 32,
            earlier,
            all,
            own_counter,
            self.workgroups(),
        ];
        let block = Allocation::internal(gpu, size_of_val(&words) as u64)?;
        gpu.platform.device.write(block.address, bytemuck::cast_slice(&words));
        Ok(block)
    }
}
