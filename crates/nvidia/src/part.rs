//! One of CUDA's launches. Most of the program's are one such part, and an uneven or very large grid is several.

use std::sync::Arc;

use device::Fault;
use ptx::abi::Header;
use smallvec::SmallVec;

use crate::card::{Card, Track};
use crate::channel::refusal;
use crate::compile::Compiled;
use crate::driver::{self, Function, KernelNode, Stream, cuda};
use crate::limits;

/// Ready for any stream.
#[derive(Clone)]
pub struct Part {
    pub compiled: Arc<Compiled>,
    /// Those whose handles go among the arguments, by their offsets there.
    pub textures: Vec<(usize, ptx::Descriptors)>,
    pub launch: DriverLaunch,
}

/// All that the driver is told.
#[derive(Clone, PartialEq)]
pub struct DriverLaunch {
    /// What [`Part::load_on`] has found.
    pub function: Option<Function>,
    pub workgroups: [u32; 3],
    pub threads: u32,
    pub lds_bytes: u32,
    pub is_cooperative: bool,
    /// Only if the translation reads it.
    pub header: Option<Header>,
    pub arguments: SmallVec<[u8; 128]>,
}

impl Part {
    /// Gets it ready for a card, which has been entered. Says whether [`Compiled::function_on`] allows that yet.
    pub fn load_on(&mut self, card: &'static Card) -> Result<bool, Fault> {
        let Self { compiled, textures, launch } = self;
        launch.function = compiled.function_on(card)?;
        let Some(function) = launch.function else { return Ok(false) };
        for (offset, descriptors) in &*textures {
            // A lookup whose result nothing uses is gone, and perhaps the room for its handle with it.
            let Some(place) = launch.arguments.get_mut(*offset..offset + 8) else { continue };
            let handle = card.textures.of(compiled.machine, card, descriptors).map_err(refusal)?;
            place.copy_from_slice(&handle.to_le_bytes());
        }
        if launch.is_cooperative {
            let workgroups = launch.workgroups.map(u64::from).iter().product();
            limits::check_resident(card.description, function, workgroups, launch.threads, launch.lds_bytes)?;
        }
        Ok(true)
    }
}

impl DriverLaunch {
    /// Tells the kernel where it runs, and how to sign a fault.
    pub fn assign(&mut self, track: &Track, serial: u32) {
        if let Some(header) = &mut self.header {
            (header.serial, header.queue, header.fault_record) = (serial, track.queue, track.fault_record);
        }
    }

    /// Calls `tell` with the launch in the driver's terms. It has been loaded.
    pub fn describe<T>(&self, tell: impl FnOnce(&KernelNode<'_>) -> T) -> T {
        let header = self.header.as_ref().map_or(std::ptr::null(), |header| bytemuck::bytes_of(header).as_ptr());
        tell(&KernelNode {
            function: self.function.expect("it has been loaded"),
            grid: self.workgroups,
            block: [self.threads, 1, 1],
            shared_bytes: self.lds_bytes,
            // The driver takes only as many as the kernel has.
            parameters: &[self.arguments.as_ptr(), header],
            extra: 0,
        })
    }

    pub fn start(&self, stream: Stream) -> driver::Result {
        let Self { workgroups: [x, y, z], threads, lds_bytes, .. } = *self;
        let status = self.describe(|&KernelNode { function, parameters, .. }| {
            if self.is_cooperative {
                (cuda().cuLaunchCooperativeKernel)(function, x, y, z, threads, 1, 1, lds_bytes, stream, parameters)
            } else {
                (cuda().cuLaunchKernel)(function, x, y, z, threads, 1, 1, lds_bytes, stream, parameters, 0)
            }
        });
        status.check()
    }
}
