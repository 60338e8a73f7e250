//! Launches that a client has written as HSA's dispatch packets. The packet is the truth: neither the kernel's bound on
//! its block nor its declared sizes of arguments and LDS apply, and the client fills in the hidden arguments.

use std::sync::Arc;

use device::{ClientPacket, PAGE};
use smallvec::smallvec;

use super::{Function, KernelArguments, KernelLaunch};
use crate::{Cause, Platform, Result};

/// GCC's kernels read this many bytes, whatever they declare. No more may be taken, since arguments are read-only and
/// the kernel's output follows them.
const LEAST_ARGUMENT_BYTES: u64 = 56;
const ARGUMENT_ALIGNMENT: u64 = 16;

impl KernelLaunch {
    /// `function` is the kernel that the packet names. It is given the packet's address, the packet's own address for
    /// arguments, and its queue. The client keeps all three as they are until the kernel has ended.
    pub fn of_packet(platform: &Platform, function: Arc<Function>, packet: ClientPacket) -> Result<Box<Self>> {
        let (grid, block) = (packet.grid(), packet.block());
        let block_size: u64 = block.iter().map(|&along| u64::from(along)).product();
        let has_shape = !grid.contains(&0) && (1..=target::Gpu::MAX_WORKGROUP_SIZE.into()).contains(&block_size);
        Cause::InvalidArgument.unless(has_shape, "the grid is empty, or the block is empty or too large")?;
        let needs_barriers = function.has_named_barriers() || function.metadata.cluster.is_some_and(|it| it != [1; 3]);
        Cause::InvalidArgument
            .unless(!needs_barriers, "only HIP can launch a kernel with named barriers or clusters")?;
        let most_lds = function.model.multiprocessor.lds_bytes_per_workgroup;
        Cause::OutOfMemory.unless(packet.lds_bytes() <= most_lds, "the block needs too much LDS")?;
        let has_stack = u64::from(packet.scratch_bytes()) <= codeobj::limits::SCRATCH_BYTES;
        Cause::LaunchOutOfResources.unless(has_stack, "a thread's stack is too large")?;
        let dynamic_lds = packet.lds_bytes().saturating_sub(function.metadata.descriptor.lds_bytes());

        // Clients leave out hidden arguments that the kernel does not read, and an allocation's last page is whole.
        let (start, declared) = (packet.arguments(), u64::from(function.metadata.kernarg_bytes));
        let end = platform.allocations.find(start).map(|allocation| allocation.addresses().end);
        let (given, room) = end.map_or((0, 0), |end| (end - start, end.next_multiple_of(PAGE) - start));
        let is_whole = start.is_multiple_of(ARGUMENT_ALIGNMENT) && room >= declared;
        Cause::InvalidArgument
            .unless(is_whole, "the arguments are not aligned, or not in memory that kernels reach")?;
        let size = declared.max(LEAST_ARGUMENT_BYTES.min(given));
        let mut arguments: KernelArguments = smallvec![0; size as usize];
        if given > 0 {
            platform.device.read(start, &mut arguments[..size.min(given) as usize]);
        }
        let (key, packet) = (packet.descriptor(), Some(Box::new(packet)));
        Ok(Box::new(Self { key, grid, block, dynamic_lds, arguments, packet, ..Self::single(function) }))
    }
}
