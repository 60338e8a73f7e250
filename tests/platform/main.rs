//! The core without HIP's front, driven as a client that writes its own dispatch packets would.

mod halts;

use std::sync::LazyLock;

use device::{ClientPacket, Placement};
use harness::Build;
use platform::memory::{Allocation, Kind};
use platform::program::{KernelLaunch, LoadedCode};
use platform::queue::{Queue, Synchronise, Work};
use platform::{Cause, Configuration, Gpu, Hardware, Platform};
use settings::Settings;

struct Unlimited;

impl Hardware for Unlimited {
    fn resident_workgroups(&self, _: &codeobj::Kernel, _: u32, _: u32) -> u32 {
        u32::MAX
    }

    fn has_host_atomics(&self, _: usize) -> bool {
        true
    }

    fn reaches_pageable_memory(&self, _: usize) -> bool {
        true
    }

    fn has_peer_atomics(&self, _: usize, _: usize) -> bool {
        true
    }
}

struct Client {
    gpu: &'static Gpu,
    code: LoadedCode,
    packet: u64,
    arguments: u64,
    results: u64,
}

impl Client {
    fn new(engine: &str) -> Self {
        let settings = Settings::from_variables(|name| (name == "ROSEHIP_ENGINE").then(|| engine.into())).unwrap();
        let settings = Box::leak(Box::new(settings));
        let target: target::Target = "gfx1100".parse().unwrap();
        let configuration = Configuration {
            target: LazyLock::new(Box::new(move || target)),
            hardware: &Unlimited,
            slots: vec![0],
            gpu_memory: 1 << 30,
            host_memory: 1 << 30,
            on_fault: settings.on_fault,
            leaves_faults_to_program: true,
            run_folder: None,
            observer: None,
        };
        let platform = Platform::start(configuration, Box::new(cpu::CpuDevice::new(settings)));
        let gpu = &platform.gpus()[0];
        let bytes = std::fs::read(Build::new("platform/packet.hip").targets(&["gfx1100"]).code_object()).unwrap();
        let object = codeobj::Image::parse(&bytes).unwrap().code_for(&target).unwrap().into_owned();
        let [packet, arguments, results] = [(); 3].map(|()| {
            let page = Allocation::new(gpu, 4096, Placement::Pinned, Kind::Pinned).unwrap();
            platform.device.write(page.address, &[0; 4096]);
            platform.allocations.insert(page).address
        });
        Self { gpu, code: LoadedCode::load(gpu, object.into(), Vec::new()).unwrap(), packet, arguments, results }
    }

    /// The packet of a one-dimensional grid of 300 work-items, in blocks of 128.
    fn words(&self) -> [u64; 8] {
        let descriptor = self.code.addresses().start + self.code.function("tell").unwrap().metadata.descriptor_address;
        [2 | 1 << 16 | 128 << 32 | 1 << 48, 1 | 300 << 32, 1 | 1 << 32, 0, descriptor, self.arguments, 0, 0]
    }

    fn launch(&self, words: [u64; 8]) -> platform::Result<Box<KernelLaunch>> {
        self.gpu.platform.device.write(self.packet, bytemuck::cast_slice(&words));
        let packet = ClientPacket { address: self.packet, queue: 0, words: bytemuck::cast(words) };
        KernelLaunch::of_packet(self.gpu.platform, self.code.function("tell").unwrap(), packet)
    }
}

#[test]
fn a_kernel_gets_the_clients_own_packet_and_arguments() {
    for engine in ["interpret", "jit"] {
        let client = Client::new(engine);
        let device = &client.gpu.platform.device;
        for (index, value) in [(0, client.results), (5, 55), (100, 1001)] {
            device.write(client.arguments + 8 * index, &value.to_le_bytes());
        }
        client.gpu.submit(Queue::null(0), Work::Kernel(client.launch(client.words()).unwrap()), Synchronise::Always);
        client.gpu.outcome().unwrap();
        let mut results = [0u64; 6];
        device.read(client.results, bytemuck::cast_slice_mut(&mut results));
        assert_eq!(results, [client.packet, client.arguments, 1, 55, 1001, 300], "{engine}");
    }
}

#[test]
fn a_malformed_packet_is_refused() {
    let client = Client::new("interpret");
    let good = client.words();
    let damage = [
        (0, good[0] | 2048 << 32, Cause::InvalidArgument),
        (1, 1, Cause::InvalidArgument),
        (3, 1 << 52, Cause::OutOfMemory),
        (3, 1 << 30, Cause::LaunchOutOfResources),
        (5, good[5] + 4, Cause::InvalidArgument),
        (5, 0, Cause::InvalidArgument),
    ];
    for (index, word, cause) in damage {
        let mut words = good;
        words[index] = word;
        assert_eq!(client.launch(words).err().map(|failure| failure.cause), Some(cause), "{words:x?}");
    }
}
