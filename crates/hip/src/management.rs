//! What the stand-ins for the driver's files and for AMD's management libraries ask of the core. None of it starts the
//! core, so a program may look for GPUs and then fork. `crates/rosehip/c` has the callers.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::ptr;

use process::EmulatedMachine;

use crate::host::code_targets;

/// `struct Gpu` of `gpus.h`.
#[repr(C)]
struct Description {
    name: [u8; 64],
    unique_id: u64,
    memory_bytes: u64,
    used_bytes: u64,
    pci_bus: u32,
    pci_device_id: u32,
    compute_units: u32,
    /// The processor's name as a hexadecimal number, such as 0x90a.
    graphics_version: u32,
    node: u32,
    driver_id: u32,
}

/// Says why, if a setting is wrong.
fn machine() -> Option<EmulatedMachine> {
    EmulatedMachine::find(code_targets).ok()
}

#[unsafe(no_mangle)]
extern "C" fn rosehip_gpu_count() -> u32 {
    machine().map_or(0, |machine| machine.gpus as u32)
}

#[unsafe(no_mangle)]
extern "C" fn rosehip_describe_gpu(slot: u32, description: &mut std::mem::MaybeUninit<Description>) -> bool {
    let slot = slot as usize;
    let Some(machine) = machine().filter(|machine| slot < machine.gpus) else { return false };
    let gpu = machine.target.gpu;
    let mut name = [0; 64];
    name[..63].iter_mut().zip(gpu.product.bytes()).for_each(|(place, byte)| *place = byte);
    let (major, minor, stepping) = gpu.version();
    description.write(Description {
        name,
        unique_id: platform::unique_id(slot),
        memory_bytes: machine.gpu_memory,
        used_bytes: EmulatedMachine::used_bytes(slot),
        pci_bus: platform::pci_bus(slot).into(),
        pci_device_id: gpu.pci_chip_id.into(),
        compute_units: gpu.compute_units,
        graphics_version: (major / 10) << 12 | (major % 10) << 8 | minor << 4 | stepping,
        node: process::sysfs::node(slot),
        driver_id: process::sysfs::driver_id(slot),
    });
    true
}

/// Returns a folder beside the `libraries` that stands for `/`, or null.
///
/// # Safety
/// `libraries` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rosehip_make_sysfs(libraries: *const c_char, is_for_pci: bool) -> *const c_char {
    // NVIDIA's driver looks for PCI devices as it starts, and counting the cards would wait for that.
    if is_for_pci && !EmulatedMachine::is_on_cpu() {
        return ptr::null();
    }
    // SAFETY: the caller's contract above.
    let libraries = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(libraries) }.to_bytes()));
    let Some(machine) = machine() else { return ptr::null() };
    match process::sysfs::make(&machine, &libraries.with_file_name("sysfs")) {
        Ok(root) => CString::new(root.into_os_string().into_vec()).map_or(ptr::null(), |root| root.into_raw()),
        Err(why) => {
            messages::say_first_cause("/sys/class/kfd cannot show the GPUs, since its files cannot be written", why);
            ptr::null()
        }
    }
}
