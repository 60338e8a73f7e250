//! HIP's objects and rules, on top of the core.
//!
//! A call becomes an [`Action`]. A capturing stream adds it to a graph; any other turns it into work for the scheduler.
//! Addresses are plain numbers here, and only the back end dereferences them. Some of HIP's structs are kept as they
//! are, because graphs, pools and textures give them back as they were given.
//!
//! Locks are taken in this order: an executable graph, graphs, programs, an event or a pool, the scheduler, any table.

#![forbid(unsafe_code)]

mod action;
mod context;
mod error;
pub mod graph;
pub mod image;
pub mod memory;
pub mod partition;
pub mod program;
mod serialization;
mod status;
pub mod stream;
pub mod thread;

use std::ffi::CString;
use std::sync::Arc;

use device::Device;
use parking_lot::Mutex;

pub use action::{Action, HostFunction};
use codeobj::{CodeObject, Image};
pub use context::PrimaryContext;
pub use error::{Error, Result, require};
use platform::handles::{self, Handles};
use platform::{Configuration, Observer, Platform};
pub use platform::{Gpu, Handle, Limit};
pub use status::Status;
use target::Target;

use crate::program::registry::FatBinary;

/// Reads what the C program has at addresses that it gave for the purpose.
pub trait Host: Sync {
    fn name_at(&self, address: u64) -> CString;

    /// The machine code that suits `target`.
    fn registered_code(&self, binary: FatBinary, target: &Target) -> codeobj::Result<CodeObject<'static>>;

    /// The same for a module's image.
    fn module_code<'a>(&self, image: &Image<'a>, target: &Target) -> codeobj::Result<CodeObject<'a>>;
}

/// There is one in a process, and it is never dropped: programs call HIP from their static destructors.
pub struct Runtime {
    /// The version of HIP whose rules apply.
    pub major: u8,
    host: &'static dyn Host,
    platform: &'static Platform,
    gpus: &'static [Gpu],
    contexts: &'static [PrimaryContext],
    streams: Handles<stream::Stream>,
    events: Handles<Arc<stream::Event>>,
    pools: Handles<Arc<memory::Pool>>,
    partitions: partition::Partitions,
    serialization: serialization::Serialization,
    advice: Mutex<memory::AdviceMap>,
    images: image::Images,
    programs: program::Programs,
    graphs: graph::Graphs,
}

impl Runtime {
    pub fn new(platform: &'static Platform, major: u8, host: &'static dyn Host) -> Self {
        let gpus = platform.gpus();
        let runtime = Self {
            major,
            host,
            platform,
            gpus,
            contexts: gpus.iter().map(|_| PrimaryContext::new()).collect::<Vec<_>>().leak(),
            streams: Handles::default(),
            events: Handles::default(),
            pools: Handles::default(),
            partitions: partition::Partitions::default(),
            serialization: serialization::Serialization::from_env(),
            advice: Mutex::default(),
            images: image::Images::default(),
            programs: program::Programs::default(),
            graphs: graph::Graphs::default(),
        };
        for gpu in gpus {
            runtime.create_default_pools(gpu);
            runtime.create_primary_execution_context(gpu);
        }
        runtime.adopt_managed_variables();
        runtime
    }

    pub fn configuration(&self) -> &'static Configuration {
        &self.platform.configuration
    }

    pub fn host_reaches_device_memory(&self) -> bool {
        self.device().is_open_to_host()
    }

    fn device(&self) -> &'static dyn Device {
        &*self.platform.device
    }

    fn observer(&self) -> Option<&'static dyn Observer> {
        self.configuration().observer
    }

    /// For the few rules that HIP 7 changed.
    fn since_hip_7<T>(&self, new: T, old: T) -> T {
        if self.major >= 7 { new } else { old }
    }
}
