//! The back end that runs kernels on NVIDIA GPUs. It is the only crate that knows CUDA, whose driver it opens at run time.

mod assemblers;
mod capacity;
mod card;
mod channel;
mod clock;
mod compile;
mod device;
mod driver;
mod hostcalls;
mod kernel;
mod limits;
mod machine;
mod memory;
mod neighbours;
mod part;
mod recording;
mod relay;
mod stretch;
mod textures;
mod transfer;
mod virtual_memory;

pub use assemblers::is_assembling;
pub use capacity::Capacity;
pub use card::{Description, cards};
pub use device::NvidiaDevice;
pub use driver::check_driver;
