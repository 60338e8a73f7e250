//! Where what runs the kernels falls short of the GPU that it stands for.

pub trait Hardware: Sync {
    /// How many can be live at once on one GPU.
    fn resident_workgroups(&self, kernel: &codeobj::Kernel, block_size: u32, lds_bytes: u32) -> u32;

    /// Whether the atomics of a GPU's kernels are atomic against the host's. GPUs are named by their slots.
    fn has_host_atomics(&self, gpu: usize) -> bool;

    /// Whether they are against those of another GPU, in that one's memory.
    fn has_peer_atomics(&self, gpu: usize, peer: usize) -> bool;

    /// Whether its kernels could use the program's ordinary memory.
    fn reaches_pageable_memory(&self, gpu: usize) -> bool;
}
