//! One product for each processor, with the properties that HIP reports for it.

use crate::{Architecture, Generation, WaveSize};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Gpu {
    /// The processor, as `--offload-arch` names it.
    pub name: &'static str,
    /// The device name that HIP reports.
    pub product: &'static str,
    /// Products that users may name instead of the processor.
    pub aliases: &'static [&'static str],
    pub architecture: Architecture,
    /// The low byte of a code object's `e_flags`.
    pub machine: u8,
    /// In WGP mode, which is HIP's default on RDNA, two of these make one multiprocessor.
    pub compute_units: u32,
    pub multiprocessor: Multiprocessor,
    pub clock_mhz: u32,
    pub memory_clock_mhz: u32,
    pub memory_bus_bits: u32,
    pub l2_cache_bytes: u32,
    /// Whether it shares the host's memory.
    pub integrated: bool,
}

/// What limits occupancy: a compute unit on gfx9, a workgroup processor on RDNA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Multiprocessor {
    pub simds: u32,
    pub waves_per_simd: u32,
    /// For each lane of a wave of the GPU's own size.
    pub vgprs_per_simd: u32,
    /// VGPRs are allocated in multiples of this.
    pub vgpr_granule: u32,
    pub lds_bytes: u32,
    pub lds_bytes_per_workgroup: u32,
}

impl Gpu {
    pub const MAX_WORKGROUP_SIZE: u32 = 1024;

    /// Finds a processor or a product, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        GPUS.iter().find(|gpu| gpu.aliases.iter().chain([&gpu.name]).any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// HIP's `warpSize`. On RDNA a kernel's descriptor may still ask for 64.
    pub const fn wave_size(&self) -> WaveSize {
        match self.architecture.generation() {
            Generation::Gfx9 => WaveSize::Wave64,
            _ => WaveSize::Wave32,
        }
    }

    pub const fn multiprocessor_count(&self) -> u32 {
        match self.architecture.generation() {
            Generation::Gfx9 => self.compute_units,
            _ => self.compute_units / 2,
        }
    }

    pub const fn max_threads_per_multiprocessor(&self) -> u32 {
        self.multiprocessor.simds * self.multiprocessor.waves_per_simd * self.wave_size().lanes() as u32
    }

    /// Major, minor and stepping: (9, 0, 10) for gfx90a.
    pub fn version(&self) -> (u32, u32, u32) {
        let digits = u32::from_str_radix(&self.name["gfx".len()..], 16).expect("the table's names are well formed");
        ((digits >> 12) * 10 + (digits >> 8 & 15), digits >> 4 & 15, digits & 15)
    }

    pub const fn supports_xnack(&self) -> bool {
        matches!(self.architecture.generation(), Generation::Gfx9) || matches!(self.architecture, Architecture::Gfx1010)
    }

    pub const fn supports_sramecc(&self) -> bool {
        matches!(self.architecture, Architecture::Gfx906) || self.architecture.always_has_sramecc()
    }

    /// Whether it has texture units.
    pub const fn supports_images(&self) -> bool {
        !matches!(self.architecture, Architecture::Gfx942 | Architecture::Gfx950)
    }

    /// The generic target whose code it also runs.
    pub const fn generic_name(&self) -> Option<&'static str> {
        use Architecture::*;
        match self.architecture {
            Gfx900 | Gfx906 => Some("gfx9-generic"),
            Gfx908 | Gfx90a => None,
            Gfx942 | Gfx950 => Some("gfx9-4-generic"),
            Gfx1010 => Some("gfx10-1-generic"),
            Gfx1030 => Some("gfx10-3-generic"),
            Gfx1100 | Gfx1150 => Some("gfx11-generic"),
            Gfx1200 => Some("gfx12-generic"),
        }
    }
}

impl Architecture {
    /// Whether its registers have error correction that cannot be turned off.
    pub const fn always_has_sramecc(self) -> bool {
        matches!(self, Self::Gfx908 | Self::Gfx90a | Self::Gfx942 | Self::Gfx950)
    }
}

const KIB: u32 = 1024;

const GCN: Multiprocessor = Multiprocessor {
    simds: 4,
    waves_per_simd: 10,
    vgprs_per_simd: 256,
    vgpr_granule: 4,
    lds_bytes: 64 * KIB,
    lds_bytes_per_workgroup: 64 * KIB,
};
const CDNA2: Multiprocessor = Multiprocessor { waves_per_simd: 8, vgprs_per_simd: 512, vgpr_granule: 8, ..GCN };
const CDNA4: Multiprocessor = Multiprocessor { lds_bytes: 160 * KIB, lds_bytes_per_workgroup: 160 * KIB, ..CDNA2 };
const RDNA1: Multiprocessor =
    Multiprocessor { waves_per_simd: 20, vgprs_per_simd: 1024, vgpr_granule: 8, lds_bytes: 128 * KIB, ..GCN };
const RDNA2: Multiprocessor = Multiprocessor { waves_per_simd: 16, vgpr_granule: 16, ..RDNA1 };
/// The larger chips from RDNA 3 on have half as many registers again.
const RDNA3: Multiprocessor = Multiprocessor { vgprs_per_simd: 1536, vgpr_granule: 24, ..RDNA2 };

macro_rules! gpus {
    ($($name:ident $machine:literal $architecture:ident $multiprocessor:ident $units:literal $clock:literal
       $memory_clock:literal $bus:literal $l2_mib:literal $integrated:literal $product:literal $aliases:expr;)*) => {
        pub static GPUS: &[Gpu] = &[$(Gpu {
            name: stringify!($name),
            product: $product,
            aliases: &$aliases,
            architecture: Architecture::$architecture,
            machine: $machine,
            compute_units: $units,
            multiprocessor: $multiprocessor,
            clock_mhz: $clock,
            memory_clock_mhz: $memory_clock,
            memory_bus_bits: $bus,
            l2_cache_bytes: $l2_mib * KIB * KIB,
            integrated: $integrated,
        }),*];
    };
}

// name  e_flags  ISA     unit  CUs  MHz  memory MHz, bits  L2 MiB  integrated
gpus! {
    gfx900  0x2c Gfx900  GCN    64 1500  945 2048 4 false "Radeon Instinct MI25" ["mi25", "vega64"];
    gfx906  0x2f Gfx906  GCN    60 1725 1000 4096 4 false "AMD Instinct MI50" ["mi50", "mi60", "radeonvii"];
    gfx908  0x30 Gfx908  GCN   120 1502 1200 4096 8 false "AMD Instinct MI100" ["mi100"];
    gfx90a  0x3f Gfx90a  CDNA2 110 1700 1600 4096 8 false "AMD Instinct MI250X" ["mi250x", "mi250", "mi210"];
    gfx942  0x4c Gfx942  CDNA2 304 2100 1300 8192 4 false "AMD Instinct MI300X" ["mi300x", "mi300a", "mi325x"];
    gfx950  0x4f Gfx950  CDNA4 256 2400 2000 8192 4 false "AMD Instinct MI355X" ["mi355x", "mi350x"];
    gfx1010 0x33 Gfx1010 RDNA1  40 1905  875  256 4 false "AMD Radeon RX 5700 XT" ["rx5700xt", "rx5700"];
    gfx1030 0x36 Gfx1030 RDNA2  80 2250 1000  256 4 false "AMD Radeon RX 6900 XT" ["rx6900xt", "rx6800xt", "w6800"];
    gfx1100 0x41 Gfx1100 RDNA3  96 2500 1250  384 6 false "AMD Radeon RX 7900 XTX" ["rx7900xtx", "rx7900xt", "w7900"];
    gfx1101 0x46 Gfx1100 RDNA3  60 2430 1219  256 4 false "AMD Radeon RX 7800 XT" ["rx7800xt", "rx7700xt"];
    gfx1102 0x47 Gfx1100 RDNA2  32 2655 1125  128 2 false "AMD Radeon RX 7600" ["rx7600", "rx7600xt"];
    gfx1103 0x44 Gfx1100 RDNA2  12 2700 2800  128 2 true  "AMD Radeon 780M" ["780m"];
    gfx1150 0x43 Gfx1150 RDNA2  16 2900 2800  128 2 true  "AMD Radeon 890M" ["890m"];
    gfx1151 0x4a Gfx1150 RDNA3  40 2900 4000  256 2 true  "AMD Radeon 8060S" ["8060s"];
    gfx1200 0x48 Gfx1200 RDNA3  32 3130 1258  128 4 false "AMD Radeon RX 9060 XT" ["rx9060xt"];
    gfx1201 0x4e Gfx1200 RDNA3  64 2970 1258  256 8 false "AMD Radeon RX 9070 XT" ["rx9070xt", "rx9070", "r9700"];
}
