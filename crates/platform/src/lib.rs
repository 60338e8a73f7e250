//! The core that any GPU runtime needs: GPUs, the memory that they know, loaded code, queues of work, the host's services
//! to kernels, and faults. A front, such as HIP's, adds its own objects, rules and error codes.
//!
//! Addresses are plain numbers here, and only the back end dereferences them.

#![forbid(unsafe_code)]

mod ending;
mod error;
mod fault;
mod gpu;
pub mod handles;
mod hardware;
pub mod memory;
mod observer;
pub mod program;
pub mod queue;
mod services;

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use device::Device;
use settings::OnFault;
use target::Target;

pub use error::{Cause, Failure, Result};
pub use gpu::{Charge, Gpu, Limit, pci_bus, unique_id, uuid};
pub use handles::Handle;
pub use hardware::Hardware;
use memory::{Allocations, VirtualMemory};
pub use observer::{Observer, Prerequisite, Ticket};
use queue::{Scheduler, Task};

pub struct Configuration {
    /// The first call that depends on the target chooses it, since the program may load GPU code until then.
    pub target: LazyLock<Target, Box<dyn FnOnce() -> Target + Send>>,
    pub hardware: &'static dyn Hardware,
    /// For each GPU that the program sees, its place among all that the machine pretends to have.
    pub slots: Vec<usize>,
    pub gpu_memory: u64,
    /// The most that one pinned or managed allocation may take.
    pub host_memory: u64,
    pub on_fault: OnFault,
    /// Whether a program that has been told of a fault may still end well.
    pub leaves_faults_to_program: bool,
    /// Where to tell a waiting launcher which kernels are running.
    pub run_folder: Option<PathBuf>,
    pub observer: Option<&'static dyn Observer>,
}

/// What all the GPUs share. It is never dropped, because programs use GPUs from their static destructors.
pub struct Platform {
    pub configuration: Configuration,
    pub device: Box<dyn Device>,
    pub allocations: Allocations,
    pub scheduler: Scheduler<Task>,
    /// For a front whose clients serve their kernels themselves. It is called when a wave interrupts the host.
    pub on_interrupt: OnceLock<fn()>,
    /// For a front that tells its clients of finished work later. It is called at exit, once the work has ended.
    pub on_exit: OnceLock<fn()>,
    virtual_memory: VirtualMemory,
    gpus: OnceLock<Vec<Gpu>>,
}

impl Platform {
    pub fn start(configuration: Configuration, device: Box<dyn Device>) -> &'static Self {
        let scheduler = Scheduler::new(configuration.observer);
        let (allocations, on_interrupt, on_exit, virtual_memory, gpus) = Default::default();
        Box::leak(Box::new(Self {
            configuration,
            device,
            allocations,
            scheduler,
            on_interrupt,
            on_exit,
            virtual_memory,
            gpus,
        }))
    }

    pub fn gpus(&'static self) -> &'static [Gpu] {
        self.gpus.get_or_init(|| (0..self.configuration.slots.len()).map(|index| Gpu::new(self, index)).collect())
    }
}
