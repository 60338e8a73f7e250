//! What all the GPUs share.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::LazyLock;

use device::Device;
use settings::OnFault;
use target::Target;

use crate::Observer;
use crate::hardware::Hardware;
use crate::memory::Allocations;
use crate::stream::{Scheduler, Task};

pub struct Configuration {
    /// The version of HIP whose rules apply.
    pub major: u8,
    /// It is chosen by the first call that depends on it, since the program may load GPU code until then.
    pub target: LazyLock<Target>,
    pub hardware: &'static dyn Hardware,
    /// For each GPU that the program sees, its place among all that the machine pretends to have.
    pub slots: Vec<usize>,
    pub gpu_memory: u64,
    /// The most that one pinned or managed allocation may take.
    pub host_memory: u64,
    pub on_fault: OnFault,
    /// Where to tell a waiting launcher which kernels are running.
    pub run_folder: Option<PathBuf>,
    pub observer: Option<&'static dyn Observer>,
}

/// What the runtime needs of the C program around it. Addresses are those that the program gave for the purpose.
pub trait Host: Sync {
    /// Takes a C format and then its arguments, a word each. Strings are inline, and padded to whole words.
    fn printf(&self, to_stderr: bool, message: &[u8]) -> i32;

    /// Calls a function for a kernel.
    fn call(&self, function: u64, arguments: [u64; 7]) -> [u64; 2];

    fn name_at(&self, address: u64) -> CString;

    fn image_at(&self, address: u64) -> codeobj::Result<codeobj::Image<'static>>;
}

pub struct Platform {
    pub configuration: Configuration,
    pub device: Box<dyn Device>,
    pub host: &'static dyn Host,
    pub allocations: Allocations,
    pub scheduler: Scheduler<Task>,
}

impl Platform {
    pub fn new(configuration: Configuration, device: Box<dyn Device>, host: &'static dyn Host) -> Self {
        let scheduler = Scheduler::new(configuration.observer);
        Self { configuration, device, host, allocations: Allocations::default(), scheduler }
    }
}
