//! The back end that runs kernels on the host's cores. Device pointers are host addresses.

mod compile;
mod device;
mod execute;
mod memory;
mod native;
mod progress;

pub use device::CpuDevice;
pub use progress::is_advancing;
