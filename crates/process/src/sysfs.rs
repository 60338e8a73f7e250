//! A tree of files like those in which AMD's Linux driver (KFD) and the PCI bus describe the GPUs.
//!
//! Node 0 is the host, and the GPUs follow. Each GPU has a PCI bus of its own.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use crate::EmulatedMachine;

const AMD: u64 = 0x1002;
const TOPOLOGY: &str = "sys/devices/virtual/kfd/kfd/topology";

#[derive(Hash)]
enum Entry {
    File(String),
    Link(String),
    Folder,
}

#[derive(Default, Hash)]
struct Tree(BTreeMap<String, Entry>);

pub fn node(slot: usize) -> u32 {
    slot as u32 + 1
}

/// The driver's `gpu_id`, which is 0 for the host and arbitrary for a GPU.
pub fn driver_id(slot: usize) -> u32 {
    0x1000 + node(slot)
}

/// Returns the tree's root, within `folder`. Processes that have the same GPUs share it.
pub fn make(machine: &EmulatedMachine, folder: &Path) -> io::Result<PathBuf> {
    let mut tree = Tree::default();
    tree.add_driver();
    tree.add_host(machine);
    for slot in 0..machine.gpus {
        tree.add_gpu(machine, slot);
        tree.add_pci_device(machine, slot);
    }
    let root = folder.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(&tree)));
    tree.write(&root)?;
    Ok(root)
}

impl Tree {
    fn file(&mut self, path: String, value: impl ToString) {
        self.0.insert(path, Entry::File(value.to_string() + "\n"));
    }

    fn properties(&mut self, folder: &str, rows: &[(&str, u64)]) {
        let text = rows.iter().map(|(name, value)| format!("{name} {value}\n")).collect();
        self.0.insert(format!("{folder}/properties"), Entry::File(text));
    }

    fn link(&mut self, path: String, target: String) {
        self.0.insert(path, Entry::Link(target));
    }

    fn add_driver(&mut self) {
        // The device opens, and refuses every request.
        self.link("dev/kfd".into(), "/dev/null".into());
        self.link("sys/class/kfd/kfd".into(), "../../devices/virtual/kfd/kfd".into());
        self.file("sys/module/amdgpu/initstate".into(), "live");
        self.file(format!("{TOPOLOGY}/generation_id"), 1);
        self.file(format!("{TOPOLOGY}/system_properties"), "platform_oem 0\nplatform_id 0\nplatform_rev 0");
    }

    /// Readers expect every property of every node, so those that `rows` lacks are 0.
    fn add_node(&mut self, node: u32, rows: &[(&str, u64)], io_links: &[u32], peers: &[u32]) {
        const NAMES: &str = "cpu_cores_count simd_count mem_banks_count caches_count io_links_count p2p_links_count \
            cpu_core_id_base simd_id_base max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws wave_front_size \
            array_count simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu gfx_target_version \
            vendor_id device_id location_id domain drm_render_minor hive_id num_sdma_engines num_sdma_xgmi_engines \
            num_sdma_queues_per_engine num_cp_queues max_engine_clk_fcompute local_mem_size fw_version capability \
            debug_prop sdma_fw_version unique_id num_xcc max_engine_clk_ccompute";
        const PCI_EXPRESS: u64 = 2;
        const WEIGHT_OF_HOP: u64 = 20;
        let folder = format!("{TOPOLOGY}/nodes/{node}");
        let counts = [
            ("mem_banks_count", 1),
            ("io_links_count", io_links.len() as u64),
            ("p2p_links_count", peers.len() as u64),
        ];
        let value = |name| rows.iter().chain(&counts).find(|row| row.0 == name).map_or(0, |row| row.1);
        self.properties(&folder, &NAMES.split_whitespace().map(|name| (name, value(name))).collect::<Vec<_>>());
        self.0.insert(format!("{folder}/caches"), Entry::Folder);
        for (kind, hops, others) in [("io_links", 1, io_links), ("p2p_links", 2, peers)] {
            self.0.insert(format!("{folder}/{kind}"), Entry::Folder);
            for (index, &other) in others.iter().enumerate() {
                let link = [
                    ("type", PCI_EXPRESS),
                    ("version_major", 0),
                    ("version_minor", 0),
                    ("node_from", node.into()),
                    ("node_to", other.into()),
                    ("weight", hops * WEIGHT_OF_HOP),
                    ("min_latency", 0),
                    ("max_latency", 0),
                    ("min_bandwidth", 0),
                    ("max_bandwidth", 0),
                    ("recommended_transfer_size", 0),
                    ("flags", 1),
                ];
                self.properties(&format!("{folder}/{kind}/{index}"), &link);
            }
        }
    }

    fn add_memory(&mut self, node: u32, heap: u64, bytes: u64, bus_bits: u32, clock_mhz: u32) {
        let bank = [
            ("heap_type", heap),
            ("size_in_bytes", bytes),
            ("flags", 0),
            ("width", bus_bits.into()),
            ("mem_clk_max", clock_mhz.into()),
        ];
        self.properties(&format!("{TOPOLOGY}/nodes/{node}/mem_banks/0"), &bank);
    }

    fn add_host(&mut self, machine: &EmulatedMachine) {
        const SYSTEM_HEAP: u64 = 0;
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let gpus: Vec<_> = (0..machine.gpus).map(node).collect();
        self.add_node(0, &[("cpu_cores_count", cores as u64)], &gpus, &[]);
        self.add_memory(0, SYSTEM_HEAP, machine.host_memory, 64, 0);
        self.file(format!("{TOPOLOGY}/nodes/0/gpu_id"), 0);
        self.file(format!("{TOPOLOGY}/nodes/0/name"), "");
    }

    fn add_gpu(&mut self, machine: &EmulatedMachine, slot: usize) {
        const VISIBLE_DEVICE_HEAP: u64 = 1;
        let (gpu, own) = (machine.target.gpu, node(slot));
        let (major, minor, stepping) = gpu.version();
        let simds = gpu.multiprocessor_count() * gpu.multiprocessor.simds;
        let numbers = [
            ("simd_count", simds),
            ("simd_per_cu", simds / gpu.compute_units),
            ("max_waves_per_simd", gpu.multiprocessor.waves_per_simd),
            ("lds_size_in_kb", gpu.multiprocessor.lds_bytes_per_workgroup >> 10),
            ("wave_front_size", gpu.wave_size().lanes() as u32),
            // Each die counts as one array of compute units.
            ("array_count", gpu.xccs),
            ("simd_arrays_per_engine", 1),
            ("cu_per_simd_array", gpu.compute_units / gpu.xccs),
            ("num_xcc", gpu.xccs),
            ("gfx_target_version", major * 10_000 + minor * 100 + stepping),
            ("device_id", gpu.pci_chip_id.into()),
            ("location_id", u32::from(platform::pci_bus(slot)) << 8),
            ("max_engine_clk_fcompute", gpu.clock_mhz),
        ];
        let mut rows = numbers.map(|(name, value)| (name, u64::from(value))).to_vec();
        rows.extend([("vendor_id", AMD), ("unique_id", platform::unique_id(slot))]);
        let peers: Vec<_> = (0..machine.gpus).map(node).filter(|&peer| peer != own).collect();
        self.add_node(own, &rows, &[0], &peers);
        self.add_memory(own, VISIBLE_DEVICE_HEAP, machine.gpu_memory, gpu.memory_bus_bits, gpu.memory_clock_mhz);
        self.file(format!("{TOPOLOGY}/nodes/{own}/gpu_id"), driver_id(slot));
        self.file(format!("{TOPOLOGY}/nodes/{own}/name"), gpu.name);
    }

    fn add_pci_device(&mut self, machine: &EmulatedMachine, slot: usize) {
        let bus = format!("0000:{:02x}", platform::pci_bus(slot));
        let (bridge, address) = (format!("devices/pci{bus}"), format!("{bus}:00.0"));
        let files = [
            ("class", "0x030000".to_owned()),
            ("vendor", format!("{AMD:#06x}")),
            ("device", format!("{:#06x}", machine.target.gpu.pci_chip_id)),
            ("subsystem_vendor", format!("{AMD:#06x}")),
            ("subsystem_device", "0x0000".into()),
            ("numa_node", "0".into()),
            ("max_link_speed", "16.0 GT/s PCIe".into()),
            ("max_link_width", "16".into()),
            ("current_link_speed", "16.0 GT/s PCIe".into()),
            ("current_link_width", "16".into()),
            ("unique_id", format!("{:016x}", platform::unique_id(slot))),
            ("product_name", machine.target.gpu.product.into()),
            ("mem_info_vram_total", machine.gpu_memory.to_string()),
        ];
        files.into_iter().for_each(|(name, value)| self.file(format!("sys/{bridge}/{address}/{name}"), value));
        self.0.insert(format!("sys/{bridge}/pci_bus/{bus}"), Entry::Folder);
        self.link(format!("sys/class/pci_bus/{bus}"), format!("../../{bridge}/pci_bus/{bus}"));
        self.link(format!("sys/bus/pci/devices/{address}"), format!("../../../{bridge}/{address}"));
    }

    /// Writes what is missing, since cache cleaners remove single files. Each file appears whole, so several processes
    /// may do this at once.
    fn write(&self, root: &Path) -> io::Result<()> {
        // SAFETY: the call takes no arguments.
        let unfinished = root.join(format!("unfinished-{}", unsafe { libc::syscall(libc::SYS_gettid) }));
        for (path, entry) in &self.0 {
            let path = root.join(path);
            if path.symlink_metadata().is_ok() {
                continue;
            }
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            let written = match entry {
                Entry::File(text) => fs::write(&unfinished, text).and_then(|()| fs::rename(&unfinished, &path)),
                Entry::Link(target) => symlink(target, &path),
                Entry::Folder => fs::create_dir(&path),
            };
            written.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }
}
