//! HIP's objects and rules, for any back end.
//!
//! A call becomes an [`Action`]. A capturing stream adds it to a graph; any other turns it into work for the scheduler.
//! Addresses are plain numbers here, and only the back end dereferences them. Types marked `repr(C)` have the layout of
//! HIP's own, because graphs and textures give them back as they were given.
//!
//! Locks are taken in this order: an executable graph, graphs, programs, an event or a pool, the scheduler, any table.

#![forbid(unsafe_code)]

mod action;
mod context;
mod error;
mod fault;
mod gpu;
pub mod graph;
mod handles;
mod hardware;
pub mod image;
pub mod memory;
mod observer;
mod platform;
pub mod program;
mod services;
mod status;
pub mod stream;
pub mod thread;

use std::sync::Arc;

use device::Device;
use parking_lot::Mutex;

pub use action::{Action, HostFunction};
pub use error::{Error, Result, require};
pub use gpu::{Gpu, Limit};
pub use handles::Handle;
use handles::Handles;
pub use hardware::Hardware;
pub use observer::{Observer, Prerequisite, Ticket};
use platform::Platform;
pub use platform::{Configuration, Host};
pub use status::Status;

/// There is one in a process, and it is never dropped: programs call HIP from their static destructors.
pub struct Runtime {
    platform: &'static Platform,
    gpus: &'static [Gpu],
    streams: Handles<stream::Stream>,
    events: Handles<Arc<stream::Event>>,
    pools: Handles<Arc<memory::Pool>>,
    virtual_memory: Mutex<memory::VirtualMemory>,
    advice: Mutex<memory::AdviceMap>,
    images: image::Images,
    programs: program::Programs,
    graphs: graph::Graphs,
}

impl Runtime {
    pub fn new(configuration: Configuration, device: Box<dyn Device>, host: &'static dyn Host) -> Self {
        let platform = Box::leak(Box::new(Platform::new(configuration, device, host)));
        let gpus = (0..platform.configuration.slots.len()).map(|index| Gpu::new(platform, index));
        let runtime = Self {
            platform,
            gpus: gpus.collect::<Vec<_>>().leak(),
            streams: Handles::default(),
            events: Handles::default(),
            pools: Handles::default(),
            virtual_memory: Mutex::default(),
            advice: Mutex::default(),
            images: image::Images::default(),
            programs: program::Programs::default(),
            graphs: graph::Graphs::default(),
        };
        runtime.gpus.iter().for_each(|gpu| runtime.create_default_pool(gpu));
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
        if self.configuration().major >= 7 { new } else { old }
    }
}
