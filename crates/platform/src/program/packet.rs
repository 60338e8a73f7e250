//! Launches that a client has written as HSA's dispatch packets. The packet is the truth: neither the kernel's bound on
//! its block nor its declared sizes of arguments and LDS apply, and the client fills in the hidden arguments.

use device::ClientPacket;
use smallvec::smallvec;

use super::{KernelArguments, KernelLaunch, LoadedCode};
use crate::{Cause, Platform, Result};

/// gcc's kernels declare no arguments and read some, so this many bytes are taken if the allocation has them.
const LEAST_ARGUMENT_BYTES: u64 = 256;
const ARGUMENT_ALIGNMENT: u64 = 16;

impl KernelLaunch {
    /// Reads the packet at `address`, which names a kernel of `code` by its descriptor. The kernel is given that address,
    /// the packet's own address for arguments, and `queue`. The client keeps all three as they are until it has ended.
    pub fn of_packet(code: &LoadedCode, address: u64, queue: u64) -> Result<Self> {
        let platform = code.gpu.platform;
        let mut packet = ClientPacket { address, queue, words: [0; 16] };
        let size = size_of_val(&packet.words) as u64;
        let is_whole = address.is_multiple_of(size) && room_at(platform, address) >= size;
        Cause::InvalidArgument.unless(is_whole, "the packet is not aligned, or not in memory that kernels reach")?;
        platform.device.read(address, bytemuck::cast_slice_mut(&mut packet.words));

        let (function, grid, block) = (code.function_at(packet.descriptor())?, packet.grid(), packet.block());
        let block_size: u64 = block.iter().map(|&along| u64::from(along)).product();
        let has_shape = !grid.contains(&0) && (1..=target::Gpu::MAX_WORKGROUP_SIZE.into()).contains(&block_size);
        Cause::InvalidArgument.unless(has_shape, "the grid is empty, or the block is empty or too large")?;
        let most_lds = function.model.multiprocessor.lds_bytes_per_workgroup;
        Cause::InvalidArgument.unless(packet.lds_bytes() <= most_lds, "the block needs too much LDS")?;
        let dynamic_lds = packet.lds_bytes().saturating_sub(function.metadata.descriptor.lds_bytes());

        let (declared, room) = (u64::from(function.metadata.kernarg_bytes), room_at(platform, packet.arguments()));
        let is_whole = packet.arguments().is_multiple_of(ARGUMENT_ALIGNMENT) && room >= declared;
        Cause::InvalidArgument
            .unless(is_whole, "the arguments are not aligned, or not in memory that kernels reach")?;
        let mut arguments: KernelArguments = smallvec![0; declared.max(LEAST_ARGUMENT_BYTES).min(room) as usize];
        if room > 0 {
            platform.device.read(packet.arguments(), &mut arguments);
        }
        let (key, packet) = (packet.descriptor(), Some(Box::new(packet)));
        Ok(Self { function, key, grid, block, dynamic_lds, arguments, grid_sync: None, packet })
    }
}

/// The bytes from `address` to the end of its allocation.
fn room_at(platform: &Platform, address: u64) -> u64 {
    platform.allocations.find(address).map_or(0, |allocation| allocation.addresses().end - address)
}
