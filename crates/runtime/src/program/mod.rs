//! Code objects, their kernels and variables, and launches.

mod launch;
mod loaded;
mod module;
pub mod registry;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

pub use launch::{Arguments, LaunchConfiguration, cluster_of, cooperative};
pub use loaded::Module;
pub use platform::program::{Function, KernelLaunch};

use crate::Handle;
use crate::handles::Handles;

#[derive(Default)]
pub(crate) struct Programs {
    modules: Handles<Arc<Module>>,
    functions: Handles<Arc<Function>>,
    dynamic_lds_limits: Handles<u32>,
    /// Registered binaries that have been needed, by binary and GPU.
    registered: Mutex<FxHashMap<(Handle, usize), Arc<Module>>>,
    /// Their kernels that have been needed, by key and GPU.
    kernels: RwLock<FxHashMap<(u64, usize), Arc<Function>>>,
    /// The device variable behind each texture reference of a module.
    texture_variables: Handles<u64>,
}
