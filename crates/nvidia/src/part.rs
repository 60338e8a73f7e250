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
    /// What [`Self::load_on`] has found.
    pub function: Option<Function>,
    pub workgroups: [u32; 3],
    pub lds_bytes: u32,
    pub is_cooperative: bool,
    /// Only if the translation reads it.
    pub header: Option<Header>,
    pub arguments: SmallVec<[u8; 128]>,
    /// Those whose handles go among the arguments, by their offsets there.
    pub textures: Vec<(usize, ptx::Descriptors)>,
}

impl Part {
    /// Gets it ready for a card, which has been entered. Says whether [`Compiled::function_on`] allows that yet.
    pub fn load_on(&mut self, card: &'static Card) -> Result<bool, Fault> {
        self.function = self.compiled.function_on(card)?;
        let Some(function) = self.function else { return Ok(false) };
        for (offset, descriptors) in &self.textures {
            // A lookup whose result nothing uses is gone, and perhaps the room for its handle with it.
            let Some(place) = self.arguments.get_mut(*offset..offset + 8) else { continue };
            let handle = card.textures.of(self.compiled.machine, card, descriptors).map_err(refusal)?;
            place.copy_from_slice(&handle.to_le_bytes());
        }
        if self.is_cooperative {
            let (threads, workgroups) =
                (self.compiled.translation.threads, self.workgroups.map(u64::from).iter().product());
            limits::check_resident(card.description, function, workgroups, threads, self.lds_bytes)?;
        }
        Ok(true)
    }

    /// Tells the kernel where it runs, and how to sign a fault.
    pub fn assign(&mut self, track: &Track, serial: u32) {
        if let Some(header) = &mut self.header {
            (header.serial, header.queue, header.fault_record) = (serial, track.queue, track.fault_record);
        }
    }

    /// Whether the driver would be told the same of both, apart from the function.
    pub fn has_parameters_of(&self, other: &Self) -> bool {
        (self.workgroups, self.lds_bytes, &self.arguments, &self.header)
            == (other.workgroups, other.lds_bytes, &other.arguments, &other.header)
    }

    /// Calls `tell` with the launch in the driver's terms. It has been loaded.
    pub fn describe<T>(&self, tell: impl FnOnce(&KernelNode<'_>) -> T) -> T {
        let header = self.header.as_ref().map_or(std::ptr::null(), |header| bytemuck::bytes_of(header).as_ptr());
        tell(&KernelNode {
            function: self.function.expect("it has been loaded"),
            grid: self.workgroups,
            block: [self.compiled.translation.threads, 1, 1],
            shared_bytes: self.lds_bytes,
            // The driver takes only as many as the kernel has.
            parameters: &[self.arguments.as_ptr(), header],
            extra: 0,
        })
    }

    pub fn start(&self, stream: Stream) -> driver::Result {
        self.describe(
            |&KernelNode { function, grid: [x, y, z], block: [threads, ..], shared_bytes, parameters, .. }| {
                if self.is_cooperative {
                    (cuda().cuLaunchCooperativeKernel)(
                        function,
                        x,
                        y,
                        z,
                        threads,
                        1,
                        1,
                        shared_bytes,
                        stream,
                        parameters,
                    )
                } else {
                    (cuda().cuLaunchKernel)(function, x, y, z, threads, 1, 1, shared_bytes, stream, parameters, 0)
                }
            },
        )
        .check()
    }
}
