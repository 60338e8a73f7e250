//! The back end that runs kernels on the host's cores. Device pointers are host addresses.

mod device;
mod execute;
mod memory;

pub use device::CpuDevice;
