//! AMD's products, with the properties that HIP reports for them.

use crate::{Architecture, Generation, WaveSize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gpu {
    /// The processor, as `--offload-arch` names it.
    pub name: &'static str,
    /// The device name that HIP reports.
    pub product: &'static str,
    /// The product, as `--arch` names it.
    pub alias: &'static str,
    /// The device id on the PCI bus, where AMD's vendor id is 0x1002.
    pub pci_chip_id: u16,
    pub architecture: Architecture,
    /// The low byte of a code object's `e_flags`.
    pub machine: u8,
    /// In WGP mode, which is HIP's default on RDNA, two of these make one multiprocessor.
    pub compute_units: u32,
    /// The dies (XCCs) over which the compute units are spread.
    pub xccs: u32,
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
        GPUS.iter().find(|gpu| [gpu.name, gpu.alias].iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// For each processor, the product that its name stands for.
    pub fn processors() -> impl Iterator<Item = &'static Self> {
        GPUS.chunk_by(|one, next| one.name == next.name).map(|products| &products[0])
    }

    /// HIP's `warpSize`. On RDNA a kernel's descriptor may still ask for 64.
    pub const fn wave_size(&self) -> WaveSize {
        match self.architecture.generation() {
            Generation::Gfx9 => WaveSize::Wave64,
            _ => WaveSize::Wave32,
        }
    }

    /// Whether its compute units come in pairs, the workgroup processors. CDNA 5 counts each of those as one unit.
    pub const fn is_rdna(&self) -> bool {
        !matches!(self.architecture.generation(), Generation::Gfx9)
            && !matches!(self.architecture, Architecture::Gfx1250)
    }

    pub const fn multiprocessor_count(&self) -> u32 {
        if self.is_rdna() { self.compute_units / 2 } else { self.compute_units }
    }

    pub const fn max_threads_per_multiprocessor(&self) -> u32 {
        self.multiprocessor.simds * self.multiprocessor.waves_per_simd * self.wave_size().lanes() as u32
    }

    /// The 32-bit vector registers of all its lanes.
    pub const fn registers_per_multiprocessor(&self) -> u32 {
        self.multiprocessor.simds * self.multiprocessor.vgprs_per_simd * self.wave_size().lanes() as u32
    }

    /// From gfx90a on, CDNA counts the accumulation registers too.
    pub const fn max_vgprs_per_thread(&self) -> u32 {
        if self.is_rdna() { 256 } else { self.multiprocessor.vgprs_per_simd }
    }

    /// How many waves with these registers HIP's occupancy functions count on one SIMD. They stop at 8 on gfx9 and at
    /// 16 on RDNA, even where the SIMD has more slots.
    pub fn waves_per_simd(&self, wave_size: WaveSize, vgprs: u32, sgprs: u32) -> u32 {
        const GFX9_SGPRS: u32 = 800;
        const GFX9_SGPR_GRANULE: u32 = 16;
        let Multiprocessor { waves_per_simd, vgprs_per_simd, vgpr_granule, .. } = self.multiprocessor;
        let widening = (wave_size.lanes() / self.wave_size().lanes()).max(1) as u32;
        let by_vgprs = vgprs_per_simd / vgpr_granule / vgprs.max(1).saturating_mul(widening).div_ceil(vgpr_granule);
        let most = match self.architecture.generation() {
            Generation::Gfx9 => (GFX9_SGPRS / GFX9_SGPR_GRANULE / sgprs.max(1).div_ceil(GFX9_SGPR_GRANULE)).min(8),
            _ => 16,
        };
        by_vgprs.min(most).min(waves_per_simd).max(1)
    }

    /// Major, minor and stepping: (9, 0, 10) for gfx90a.
    pub fn version(&self) -> (u32, u32, u32) {
        let digits = u32::from_str_radix(&self.name["gfx".len()..], 16).expect("the table's names are well formed");
        ((digits >> 12) * 10 + (digits >> 8 & 15), digits >> 4 & 15, digits & 15)
    }

    pub const fn supports_xnack(&self) -> bool {
        matches!(self.architecture.generation(), Generation::Gfx9)
            || matches!(self.architecture, Architecture::Gfx1010 | Architecture::Gfx1011 | Architecture::Gfx1250)
    }

    /// Its code always has XNACK and ECC, and compilers refuse a name with either mode in it. [`crate::Target::xnack`]
    /// then only says whether kernels reach pageable memory.
    pub const fn has_fixed_modes(&self) -> bool {
        matches!(self.architecture, Architecture::Gfx1250)
    }

    pub const fn supports_sramecc(&self) -> bool {
        matches!(self.architecture, Architecture::Gfx906) || self.architecture.always_has_sramecc()
    }

    /// Whether it has texture units.
    pub const fn supports_images(&self) -> bool {
        !matches!(self.architecture, Architecture::Gfx942 | Architecture::Gfx950 | Architecture::Gfx1250)
    }

    /// The generic target whose code it also runs.
    pub const fn generic_name(&self) -> Option<&'static str> {
        use Architecture::*;
        match self.architecture {
            Gfx900 | Gfx906 => Some("gfx9-generic"),
            Gfx908 | Gfx90a | Gfx1250 => None,
            Gfx942 | Gfx950 => Some("gfx9-4-generic"),
            Gfx1010 | Gfx1011 => Some("gfx10-1-generic"),
            Gfx1030 => Some("gfx10-3-generic"),
            Gfx1100 | Gfx1150 => Some("gfx11-generic"),
            Gfx1200 => Some("gfx12-generic"),
        }
    }
}

impl Architecture {
    /// Whether its registers have error correction that cannot be turned off.
    pub const fn always_has_sramecc(self) -> bool {
        matches!(self, Self::Gfx908 | Self::Gfx90a | Self::Gfx942 | Self::Gfx950 | Self::Gfx1250)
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
const CDNA5: Multiprocessor = Multiprocessor { lds_bytes: 320 * KIB, lds_bytes_per_workgroup: 320 * KIB, ..RDNA2 };

macro_rules! gpus {
    ($($name:ident $machine:literal $architecture:ident $multiprocessor:ident {
        $($alias:literal $chip:literal $units:literal $xccs:literal $clock:literal $memory_clock:literal $bus:literal
          $l2_kib:literal $integrated:literal $product:literal;)*
    })*) => {
        /// A processor's products stand together, and its name alone means the first.
        pub static GPUS: &[Gpu] = &[$($(Gpu {
            name: stringify!($name),
            product: $product,
            alias: $alias,
            pci_chip_id: $chip,
            architecture: Architecture::$architecture,
            machine: $machine,
            compute_units: $units,
            xccs: $xccs,
            multiprocessor: $multiprocessor,
            clock_mhz: $clock,
            memory_clock_mhz: $memory_clock,
            memory_bus_bits: $bus,
            l2_cache_bytes: $l2_kib * KIB,
            integrated: $integrated,
        },)*)*];
    };
}

// A processor has its e_flags, instruction set and multiprocessor. Its products have these columns:
//      alias       PCI id CUs XCCs MHz  memory MHz, bits  L2 KiB  integrated
gpus! {
    gfx900 0x2c Gfx900 GCN {
        "mi25"      0x6860  64 1 1500  945 2048 4096 false "Radeon Instinct MI25";
        "vega64"    0x687f  64 1 1546  945 2048 4096 false "Radeon RX Vega";
    }
    gfx906 0x2f Gfx906 GCN {
        "mi50"      0x66a1  60 1 1725 1000 4096 4096 false "AMD Instinct MI50";
        "mi60"      0x66a1  64 1 1800 1000 4096 4096 false "AMD Instinct MI60";
        "radeonvii" 0x66af  60 1 1750 1000 4096 4096 false "AMD Radeon VII";
    }
    gfx908 0x30 Gfx908 GCN {
        "mi100"     0x738c 120 1 1502 1200 4096 8192 false "AMD Instinct MI100";
    }
    gfx90a 0x3f Gfx90a CDNA2 {
        "mi250x"    0x7408 110 1 1700 1600 4096 8192 false "AMD Instinct MI250X";
        "mi250"     0x740c 104 1 1700 1600 4096 8192 false "AMD Instinct MI250";
        "mi210"     0x740f 104 1 1700 1600 4096 8192 false "AMD Instinct MI210";
    }
    gfx90c 0x32 Gfx900 GCN {
        "vega8"     0x1638   8 1 2000 1600  128 1024 true  "AMD Radeon Graphics";
    }
    gfx942 0x4c Gfx942 CDNA2 {
        "mi300x"    0x74a1 304 8 2100 1300 8192 4096 false "AMD Instinct MI300X";
        "mi300a"    0x74a0 228 6 2100 1300 8192 4096 true  "AMD Instinct MI300A";
        "mi325x"    0x74a5 304 8 2100 1500 8192 4096 false "AMD Instinct MI325X";
    }
    gfx950 0x4f Gfx950 CDNA4 {
        "mi355x"    0x75a3 256 8 2400 2000 8192 4096 false "AMD Instinct MI355X";
        "mi350x"    0x75a0 256 8 2200 2000 8192 4096 false "AMD Instinct MI350X";
    }
    gfx1010 0x33 Gfx1010 RDNA1 {
        "rx5700xt"  0x731f  40 1 1905  875  256 4096 false "AMD Radeon RX 5700 XT";
        "rx5700"    0x731f  36 1 1725  875  256 4096 false "AMD Radeon RX 5700";
    }
    gfx1011 0x34 Gfx1011 RDNA1 {
        "v520"      0x7362  36 1 1600 1000 2048 4096 false "AMD Radeon Pro V520";
    }
    gfx1012 0x35 Gfx1011 RDNA1 {
        "rx5500xt"  0x7340  22 1 1845  875  128 2048 false "AMD Radeon RX 5500 XT";
    }
    gfx1030 0x36 Gfx1030 RDNA2 {
        "rx6900xt"  0x73bf  80 1 2250 1000  256 4096 false "AMD Radeon RX 6900 XT";
        "rx6800xt"  0x73bf  72 1 2250 1000  256 4096 false "AMD Radeon RX 6800 XT";
        "w6800"     0x73a3  60 1 2320 1000  256 4096 false "AMD Radeon Pro W6800";
    }
    gfx1031 0x37 Gfx1030 RDNA2 {
        "rx6700xt"  0x73df  40 1 2581 1000  192 3072 false "AMD Radeon RX 6700 XT";
    }
    gfx1032 0x38 Gfx1030 RDNA2 {
        "rx6600xt"  0x73ff  32 1 2589 1000  128 2048 false "AMD Radeon RX 6600 XT";
        "rx6600"    0x73ff  28 1 2491  875  128 2048 false "AMD Radeon RX 6600";
    }
    gfx1033 0x39 Gfx1030 RDNA2 {
        "steamdeck" 0x163f   8 1 1600 2750  128 1024 true  "AMD Custom GPU 0405";
    }
    gfx1034 0x3e Gfx1030 RDNA2 {
        "rx6500xt"  0x743f  16 1 2815 1124   64 1024 false "AMD Radeon RX 6500 XT";
    }
    gfx1035 0x3d Gfx1030 RDNA2 {
        "680m"      0x1681  12 1 2200 2400  128 2048 true  "AMD Radeon 680M";
    }
    gfx1036 0x45 Gfx1030 RDNA2 {
        "610m"      0x164e   2 1 2200 2600  128  256 true  "AMD Radeon 610M";
    }
    gfx1100 0x41 Gfx1100 RDNA3 {
        "rx7900xtx" 0x744c  96 1 2500 1250  384 6144 false "AMD Radeon RX 7900 XTX";
        "rx7900xt"  0x744c  84 1 2400 1250  320 6144 false "AMD Radeon RX 7900 XT";
        "w7900"     0x7448  96 1 2495 1125  384 6144 false "AMD Radeon Pro W7900";
    }
    gfx1101 0x46 Gfx1100 RDNA3 {
        "rx7800xt"  0x747e  60 1 2430 1219  256 4096 false "AMD Radeon RX 7800 XT";
        "rx7700xt"  0x747e  54 1 2544 1125  192 2048 false "AMD Radeon RX 7700 XT";
    }
    gfx1102 0x47 Gfx1100 RDNA2 {
        "rx7600"    0x7480  32 1 2655 1125  128 2048 false "AMD Radeon RX 7600";
        "rx7600xt"  0x7480  32 1 2755 1125  128 2048 false "AMD Radeon RX 7600 XT";
    }
    gfx1103 0x44 Gfx1100 RDNA2 {
        "780m"      0x15bf  12 1 2700 2800  128 2048 true  "AMD Radeon 780M";
    }
    gfx1150 0x43 Gfx1150 RDNA2 {
        "890m"      0x150e  16 1 2900 2800  128 2048 true  "AMD Radeon 890M";
    }
    gfx1151 0x4a Gfx1150 RDNA3 {
        "8060s"     0x1586  40 1 2900 4000  256 2048 true  "AMD Radeon 8060S";
    }
    gfx1152 0x55 Gfx1150 RDNA2 {
        "860m"      0x1114   8 1 3000 2800  128 1024 true  "AMD Radeon 860M";
    }
    gfx1153 0x58 Gfx1150 RDNA2 {
        "820m"      0x1902   2 1 2800 2800  128 1024 true  "AMD Radeon 820M";
    }
    gfx1200 0x48 Gfx1200 RDNA3 {
        "rx9060xt"  0x7590  32 1 3130 1258  128 4096 false "AMD Radeon RX 9060 XT";
    }
    gfx1201 0x4e Gfx1200 RDNA3 {
        "rx9070xt"  0x7550  64 1 2970 1258  256 8192 false "AMD Radeon RX 9070 XT";
        "rx9070"    0x7550  56 1 2520 1258  256 8192 false "AMD Radeon RX 9070";
        "r9700"     0x7551  64 1 2920 1258  256 8192 false "AMD Radeon AI PRO R9700";
    }
    gfx1250 0x49 Gfx1250 CDNA5 {
        "mi455x"    0x75c1 256 8 2400 1900 24576 196608 false "AMD Instinct MI455X";
    }
}
