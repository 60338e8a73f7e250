//! The agents: the host's CPU, and then each GPU. With them come their instruction sets and their caches.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::{fs, thread};

use platform::{Gpu, Handle};
use process::code::Census;
use target::TargetId;

use crate::boundary::Answer;
use crate::constants::*;
use crate::{Error, Hsa, Result, Status, clock, image, queue};

/// The handles of agents, and of what belongs to them, are worked out from this.
const FIRST_HANDLE: Handle = 0x5a00_0000_0000;
const HANDLES_PER_AGENT: u64 = 0x1000;
const NAME_BYTES: usize = 64;
const UUID_BYTES: usize = 21;
const TRIPLE: &str = "amdgcn-amd-amdhsa--";
/// Copies are not tied to engines, but clients want one for each direction.
pub const COPY_ENGINES: u32 = 2;
const FBARRIERS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    Cpu,
    Gpu(&'static Gpu),
}

/// What an agent has several of.
#[derive(Clone, Copy)]
pub enum Part {
    Pool = 1,
    Cache,
    Isa,
    Wavefront,
}

impl Agent {
    /// Its place among the agents.
    pub fn node(self) -> usize {
        self.gpu().map_or(0, |gpu| gpu.index + 1)
    }

    pub fn gpu(self) -> Option<&'static Gpu> {
        match self {
            Self::Cpu => None,
            Self::Gpu(gpu) => Some(gpu),
        }
    }

    pub fn handle(self) -> Handle {
        FIRST_HANDLE + self.node() as u64 * HANDLES_PER_AGENT
    }

    pub fn handle_of(self, part: Part, index: usize) -> Handle {
        self.handle() + part as u64 * 0x100 + index as u64 * 0x10
    }

    /// In bytes, from the first level on.
    pub fn caches(self) -> Vec<u32> {
        let first_level = |gpu: &Gpu| if gpu.model().is_rdna() { 32 << 10 } else { 16 << 10 };
        self.gpu().map_or_else(Vec::new, |gpu| vec![first_level(gpu), gpu.model().l2_cache_bytes])
    }
}

/// With a bit for each of these extensions.
pub fn extension_mask(extensions: &[u32]) -> [u8; 128] {
    let mut mask = [0; 128];
    extensions.iter().for_each(|&extension| mask[extension as usize / 8] |= 1 << (extension % 8));
    mask
}

fn cpu_name() -> String {
    let text = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = text.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    name.map_or("CPU", |(_, name)| name).to_owned()
}

impl Hsa {
    pub fn agents(&self) -> impl Iterator<Item = Agent> + use<> {
        [Agent::Cpu].into_iter().chain(self.gpus.iter().map(Agent::Gpu))
    }

    pub fn agent(&self, handle: Handle) -> Result<Agent> {
        let found = self.agents().find(|agent| agent.handle() == handle);
        found.ok_or_else(|| Status::InvalidAgent.because(format!("{handle:#x} is not an agent")))
    }

    pub fn gpu(&self, handle: Handle) -> Result<&'static Gpu> {
        self.agent(handle)?.gpu().ok_or_else(|| Status::InvalidAgent.because("the agent is not a GPU"))
    }

    /// The agent and the index in the handle of a part. The caller checks the index.
    pub fn part(&self, handle: Handle, part: Part) -> Option<(Agent, usize)> {
        let agent = self.agent(handle - handle % HANDLES_PER_AGENT).ok()?;
        let index = (handle % 0x100 / 0x10) as usize;
        (agent.handle_of(part, index) == handle).then_some((agent, index))
    }

    /// What the GPUs run: their own processor's code, and then the generic kind. All GPUs share these handles.
    pub fn isas(&self) -> Vec<(Handle, TargetId)> {
        let (own, owner) = (self.target().id(), Agent::Gpu(&self.gpus[0]));
        let generic = self.target().gpu.generic_name().map(|name| TargetId { processor: name.into(), ..own.clone() });
        [own]
            .into_iter()
            .chain(generic)
            .enumerate()
            .map(|(index, id)| (owner.handle_of(Part::Isa, index), id))
            .collect()
    }

    pub fn has_generic_code(&self) -> bool {
        static HAS: OnceLock<bool> = OnceLock::new();
        let is_generic = |id: &TargetId| self.target().gpu.generic_name() == Some(&id.processor);
        *HAS.get_or_init(|| Census::default().with_loaded_files().iter().flatten().any(is_generic))
    }

    pub fn isa(&self, handle: Handle) -> Result<TargetId> {
        let found = self.isas().into_iter().find(|(known, _)| *known == handle);
        found.map(|(_, id)| id).ok_or_else(|| Status::InvalidIsa.because(format!("{handle:#x} is no instruction set")))
    }

    pub fn isa_named(&self, name: &str) -> Result<Handle> {
        let wanted = name.strip_prefix(TRIPLE).and_then(TargetId::parse).filter(|id| self.target().runs(id));
        let found = wanted.and_then(|wanted| self.isas().into_iter().find(|(_, id)| id.processor == wanted.processor));
        let refusal = || Status::InvalidIsaName.because(format!("{name:?} does not suit a {}", self.target()));
        found.map(|(handle, _)| handle).ok_or_else(refusal)
    }

    pub fn extensions(&self, agent: Agent) -> Vec<u32> {
        let has_images = agent != Agent::Cpu && self.target().gpu.supports_images();
        let ours = [(HSA_EXTENSION_IMAGES, has_images), (HSA_EXTENSION_AMD_PROFILER, agent != Agent::Cpu)];
        ours.into_iter().filter_map(|(extension, has)| has.then_some(extension)).collect()
    }

    pub fn isa_info(&self, isa: &TargetId, attribute: u32) -> Result<Answer> {
        let (name, model) = (format!("{TRIPLE}{isa}"), self.target().gpu);
        Ok(match attribute {
            // AMD's runtime counts the terminator too, and clients depend on that.
            HSA_ISA_INFO_NAME_LENGTH => Answer::of(name.len() as u32 + 1),
            HSA_ISA_INFO_NAME => Answer::text(&name, name.len() + 1),
            HSA_ISA_INFO_CALL_CONVENTION_COUNT => Answer::of(1u32),
            HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONT_SIZE => Answer::of(model.wave_size().lanes() as u32),
            HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONTS_PER_COMPUTE_UNIT => {
                Answer::of(simds_per_unit(model) * model.multiprocessor.waves_per_simd)
            }
            HSA_ISA_INFO_MACHINE_MODELS => Answer::of([false, true].map(u8::from)),
            HSA_ISA_INFO_PROFILES => Answer::of([true, false].map(u8::from)),
            HSA_ISA_INFO_DEFAULT_FLOAT_ROUNDING_MODES | HSA_ISA_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES => {
                Answer::of([false, false, true].map(u8::from))
            }
            HSA_ISA_INFO_FAST_F16_OPERATION => Answer::of(true),
            HSA_ISA_INFO_WORKGROUP_MAX_DIM => Answer::of([target::Gpu::MAX_WORKGROUP_SIZE as u16; 3]),
            HSA_ISA_INFO_WORKGROUP_MAX_SIZE => Answer::of(target::Gpu::MAX_WORKGROUP_SIZE),
            HSA_ISA_INFO_GRID_MAX_DIM => Answer::of([u32::MAX; 3]),
            HSA_ISA_INFO_GRID_MAX_SIZE => Answer::of(u64::MAX),
            HSA_ISA_INFO_FBARRIER_MAX_SIZE => Answer::of(FBARRIERS),
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }

    pub fn agent_info(&self, agent: Agent, attribute: u32) -> Result<Answer> {
        // Clients write to these registers of a real GPU to flush a cache that rosehip does not have.
        static FLUSH_REGISTER: AtomicU32 = AtomicU32::new(0);
        let gpu = agent.gpu();
        let name = |of_gpu: fn(&target::Gpu) -> &'static str| gpu.map_or_else(cpu_name, |it| of_gpu(it.model()).into());
        let mut caches = agent.caches();
        caches.resize(4, 0);
        Ok(match attribute {
            HSA_AGENT_INFO_NAME => Answer::text(&name(|model| model.name), NAME_BYTES),
            HSA_AMD_AGENT_INFO_PRODUCT_NAME => Answer::text(&name(|model| model.product), NAME_BYTES),
            HSA_AGENT_INFO_VENDOR_NAME => Answer::text(if gpu.is_some() { "AMD" } else { "CPU" }, NAME_BYTES),
            HSA_AMD_AGENT_INFO_UUID => match gpu.map(|gpu| platform::uuid(gpu.slot())) {
                Some(digits) => Answer::text(&format!("GPU-{}", digits.escape_ascii()), UUID_BYTES),
                None => Answer::text("CPU-XX", UUID_BYTES),
            },
            HSA_AGENT_INFO_DEVICE => Answer::of(if gpu.is_some() { HSA_DEVICE_TYPE_GPU } else { HSA_DEVICE_TYPE_CPU }),
            HSA_AGENT_INFO_PROFILE => Answer::of(if gpu.is_some() { HSA_PROFILE_BASE } else { HSA_PROFILE_FULL }),
            HSA_AGENT_INFO_MACHINE_MODEL => Answer::of(HSA_MACHINE_MODEL_LARGE),
            HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE | HSA_AGENT_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES => {
                Answer::of(HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR)
            }
            HSA_AGENT_INFO_VERSION_MAJOR | HSA_AGENT_INFO_VERSION_MINOR => Answer::of(1u16),
            HSA_AGENT_INFO_EXTENSIONS => Answer::of(extension_mask(&self.extensions(agent))),
            HSA_AGENT_INFO_FAST_F16_OPERATION | HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES => Answer::of(gpu.is_some()),
            HSA_AGENT_INFO_WORKGROUP_MAX_DIM => {
                Answer::of([gpu.map_or(0, |_| target::Gpu::MAX_WORKGROUP_SIZE as u16); 3])
            }
            HSA_AGENT_INFO_GRID_MAX_DIM => Answer::of([gpu.map_or(0, |_| u32::MAX); 3]),
            HSA_AGENT_INFO_CACHE_SIZE => Answer::of([caches[0], caches[1], caches[2], caches[3]]),
            HSA_AGENT_INFO_ISA => Answer::of(gpu.map_or(0, |_| self.isas()[0].0)),
            HSA_AMD_AGENT_INFO_NEAREST_CPU => Answer::of(gpu.map_or(0, |_| Agent::Cpu.handle())),
            HSA_AMD_AGENT_INFO_HDP_FLUSH => Answer::of([gpu.map_or(0, |_| FLUSH_REGISTER.as_ptr() as u64); 2]),
            HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS => Answer::of(gpu.is_none_or(|gpu| gpu.model().integrated)),
            HSA_AMD_AGENT_INFO_MEMORY_AVAIL => {
                Answer::of(gpu.map_or(self.platform.configuration.host_memory, Gpu::free_bytes))
            }
            HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY => Answer::of(clock::AGENT_FREQUENCY),
            HSA_AMD_AGENT_INFO_CLOCK_COUNTERS => {
                let now = clock::agent_now();
                Answer::of([now, clock::to_system_ticks(now), clock::to_system_ticks(now), clock::SYSTEM_FREQUENCY])
            }
            HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES => Answer::of(
                u64::from(gpu.is_some_and(|gpu| gpu.model().integrated)) << HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU,
            ),
            HSA_AMD_AGENT_INFO_AQL_EXTENSIONS => Answer::of(0u64),
            // Each thread's stack is the host's memory, so no pool of scratch can run out.
            HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX | HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT => {
                Answer::of(gpu.map_or(0, Gpu::total_bytes))
            }
            HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT if gpu.is_none() => {
                Answer::of(thread::available_parallelism().map_or(1, usize::from) as u32)
            }
            HSA_AMD_AGENT_INFO_CACHELINE_SIZE if gpu.is_none() => Answer::of(64u32),
            // The CPU has 0 for each number that describes a GPU.
            _ => match gpu_number(gpu.unwrap_or(&self.gpus[0]), attribute) {
                Some(number) => Answer::of(gpu.map_or(0, |_| number)),
                None => image::limit(self.extensions(agent).contains(&HSA_EXTENSION_IMAGES), attribute)?,
            },
        })
    }
}

fn simds_per_unit(model: &target::Gpu) -> u32 {
    model.multiprocessor.simds / if model.is_rdna() { 2 } else { 1 }
}

fn gpu_number(gpu: &Gpu, attribute: u32) -> Option<u32> {
    let model = gpu.model();
    Some(match attribute {
        HSA_AGENT_INFO_FEATURE => HSA_AGENT_FEATURE_KERNEL_DISPATCH,
        HSA_AGENT_INFO_WAVEFRONT_SIZE => model.wave_size().lanes() as u32,
        HSA_AGENT_INFO_WORKGROUP_MAX_SIZE => target::Gpu::MAX_WORKGROUP_SIZE,
        HSA_AGENT_INFO_GRID_MAX_SIZE => u32::MAX,
        HSA_AGENT_INFO_FBARRIER_MAX_SIZE => FBARRIERS,
        HSA_AGENT_INFO_QUEUES_MAX => 128,
        HSA_AGENT_INFO_QUEUE_MIN_SIZE => *queue::SIZES.start(),
        HSA_AGENT_INFO_QUEUE_MAX_SIZE => *queue::SIZES.end(),
        HSA_AGENT_INFO_QUEUE_TYPE => HSA_QUEUE_TYPE_MULTI,
        HSA_AGENT_INFO_NODE | HSA_AMD_AGENT_INFO_DRIVER_NODE_ID => process::sysfs::node(gpu.slot()),
        HSA_AMD_AGENT_INFO_DRIVER_UID => process::sysfs::driver_id(gpu.slot()),
        HSA_AMD_AGENT_INFO_CHIP_ID => model.pci_chip_id.into(),
        HSA_AMD_AGENT_INFO_BDFID => u32::from(platform::pci_bus(gpu.slot())) << 8,
        HSA_AMD_AGENT_INFO_CACHELINE_SIZE => 128,
        HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT | HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT => {
            model.compute_units
        }
        HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY => model.clock_mhz,
        HSA_AMD_AGENT_INFO_MEMORY_WIDTH => model.memory_bus_bits,
        HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY => model.memory_clock_mhz,
        HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU => simds_per_unit(model),
        HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU => simds_per_unit(model) * model.multiprocessor.waves_per_simd,
        // As in the driver's files, each die counts as one array of compute units.
        HSA_AMD_AGENT_INFO_NUM_XCC | HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES => model.xccs,
        HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE => 1,
        HSA_AMD_AGENT_INFO_NUM_SDMA_ENG => COPY_ENGINES,
        HSA_AMD_AGENT_INFO_DOMAIN
        | HSA_AMD_AGENT_INFO_ASIC_REVISION
        | HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID
        | HSA_AMD_AGENT_INFO_UCODE_VERSION
        | HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION
        | HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG
        | HSA_AMD_AGENT_INFO_IOMMU_SUPPORT
        | HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS => 0,
        _ => return None,
    })
}
