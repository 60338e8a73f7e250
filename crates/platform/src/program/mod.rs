//! Loaded code objects, their kernels and variables, and launches.

mod dispatch;
mod function;
mod launch;
mod layout;
mod loaded;
mod packet;

pub(crate) use dispatch::Extras;
pub use function::Function;
pub use launch::{GridSync, Grids, KernelArguments, KernelLaunch};
pub use layout::ArgumentLayout;
pub use loaded::{LoadedCode, Managed};
