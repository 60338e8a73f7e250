//! Loaded code objects, and launching their kernels.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use codeobj::CodeObject;
use device::{Buffer, Channel, Fault, FaultKind, Launch, Step};
use ir::Shape;
use parking_lot::Mutex;
use ptx::abi::{Header, parameter_bytes};
use ptx::{Request, Variant};
use smallvec::{SmallVec, smallvec};
use target::Architecture;

use crate::card::{Card, Track};
use crate::channel::{NvidiaChannel, refusal};
use crate::compile::Compiled;
use crate::driver::cuda;
use crate::machine::Machine;
use crate::memory::Allocation;

/// The most workgroups that one CUDA launch has along each axis.
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// AMD's hardware allocates LDS in such pieces, and accesses within the last piece work.
const LDS_GRANULE: u32 = 512;

pub struct LoadedImage {
    pub machine: &'static Machine,
    pub card: &'static Card,
    pub architecture: Architecture,
    pub object: CodeObject<'static>,
    pub memory: Allocation,
}

pub struct NvidiaProgram(pub Arc<LoadedImage>);

impl device::Program for NvidiaProgram {
    fn base(&self) -> u64 {
        self.0.memory.address()
    }

    fn kernel(&self, metadata: &codeobj::Kernel) -> Arc<dyn device::Kernel> {
        Arc::new(NvidiaKernel { image: self.0.clone(), metadata: metadata.clone(), variants: Mutex::default() })
    }
}

pub struct NvidiaKernel {
    image: Arc<LoadedImage>,
    metadata: codeobj::Kernel,
    variants: Mutex<Vec<Arc<Compiled>>>,
}

/// Along one axis, workgroups of one size that one launch can cover.
#[derive(Clone, Copy)]
struct Stretch {
    first: u32,
    count: u32,
    size: u32,
}

fn stretches(launch: &Launch<'_>, axis: usize) -> impl Iterator<Item = Stretch> + use<> {
    let (size, most) = (launch.block[axis], LARGEST_GRID[axis]);
    let (whole, rest) = (launch.grid[axis] / size, launch.grid[axis] % size);
    let full =
        (0..whole).step_by(most as usize).map(move |first| Stretch { first, count: most.min(whole - first), size });
    full.chain((rest > 0).then_some(Stretch { first: whole, count: 1, size: rest }))
}

impl NvidiaKernel {
    /// Puts the grid on a stream of the image's card, which has been entered. Gives the code that it runs.
    pub fn start(&self, launch: &Launch<'_>, track: Track, serial: u32) -> Result<SmallVec<[Arc<Compiled>; 1]>, Fault> {
        let mut used = SmallVec::new();
        for z in stretches(launch, 2) {
            for y in stretches(launch, 1) {
                for x in stretches(launch, 0) {
                    let compiled = self.compiled_for(launch, [x.size, y.size, z.size])?;
                    self.start_part(&compiled, launch, [x, y, z], track, serial)?;
                    if !used.iter().any(|other| Arc::ptr_eq(other, &compiled)) {
                        used.push(compiled);
                    }
                }
            }
        }
        Ok(used)
    }

    fn compiled_for(&self, launch: &Launch<'_>, block: [u32; 3]) -> Result<Arc<Compiled>, Fault> {
        let LoadedImage { machine, card, architecture, ref object, .. } = *self.image;
        let (arguments, kernel) = (launch.arguments, &self.metadata);
        let workgroups = || (0..3).map(|axis| launch.grid[axis].div_ceil(launch.block[axis])).product::<u32>();
        let mut variant = Variant {
            shape: Shape {
                block: launch.block,
                argument_bytes: arguments.len() as u32,
                known_arguments: ptx::known_arguments(kernel, arguments),
                scratch_bytes: launch.scratch_bytes,
                least_lds_bytes: kernel.descriptor.lds_bytes(),
            },
            block,
            has_lds: launch.lds_bytes > 0,
            shares_memory: false,
            least_resident: if launch.is_cooperative {
                workgroups().div_ceil(card.description.multiprocessors)
            } else {
                1
            },
        };
        let mut variants = self.variants.lock();
        for known in variants.iter().rev() {
            variant.shares_memory =
                known.variant.shares_memory || known.translation.has_fences && machine.shares_memory();
            if known.variant == variant && known.translation.pointers.are_aligned_in(arguments) {
                return Ok(known.clone());
            }
        }
        variant.shares_memory = machine.shares_memory();
        let request = Request {
            architecture,
            object,
            kernel,
            variant: &variant,
            arguments,
            capability: card.description.capability,
        };
        Ok(variants.push_mut(Arc::new(Compiled::new(machine, card, &request)?)).clone())
    }

    fn start_part(
        &self,
        compiled: &Compiled,
        launch: &Launch<'_>,
        part: [Stretch; 3],
        track: Track,
        serial: u32,
    ) -> Result<(), Fault> {
        let (image_base, translation) = (self.image.memory.address(), &compiled.translation);
        let [requests, mailbox] =
            if translation.calls_host { self.image.machine.mailboxes.of(launch.host)? } else { [0; 2] };
        let header = Header {
            dispatch_packet: launch.dispatch_packet(image_base + self.metadata.descriptor_address, 0),
            first_workgroup: part.map(|stretch| stretch.first),
            serial,
            image_base,
            queue: track.queue,
            fault_record: track.fault_record,
            requests,
            mailbox,
            padding: 0,
        };
        let mut parameter: SmallVec<[u8; 1024]> = smallvec![0; parameter_bytes(launch.arguments.len())];
        parameter[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        parameter[size_of::<Header>()..][..launch.arguments.len()].copy_from_slice(launch.arguments);

        let ([x, y, z], function, threads) =
            (part.map(|stretch| stretch.count), compiled.function, translation.threads);
        let (lds, parameter) = (launch.lds_bytes.next_multiple_of(LDS_GRANULE), parameter.as_ptr());
        let status = if launch.is_cooperative {
            (cuda().cuLaunchCooperativeKernel)(function, x, y, z, threads, 1, 1, lds, track.stream, &parameter)
        } else {
            (cuda().cuLaunchKernel)(function, x, y, z, threads, 1, 1, lds, track.stream, &parameter, 0)
        };
        status.check().map_err(refusal)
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
