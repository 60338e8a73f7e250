//! Code objects, their kernels and variables, and launches.

mod dispatch;
mod function;
mod launch;
mod loaded;
mod module;
pub mod registry;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

pub(crate) use dispatch::Extras;
pub use function::Function;
pub use launch::{Arguments, GridSync, KernelLaunch, LaunchShape};
pub use loaded::Program;

use crate::Handle;
use crate::handles::Handles;

#[derive(Default)]
pub(crate) struct Programs {
    modules: Handles<Arc<Program>>,
    functions: Handles<Arc<Function>>,
    /// Registered binaries that have been needed, by binary and GPU.
    registered: Mutex<FxHashMap<(Handle, usize), Arc<Program>>>,
    /// Their kernels that have been needed, by key and GPU.
    kernels: RwLock<FxHashMap<(u64, usize), Arc<Function>>>,
    /// The device variable behind each texture reference of a module.
    texture_variables: Handles<u64>,
}
