//! What can be installed, and which of Debian's packages it takes.

use anyhow::{Context, Result};

use crate::layout::Destination;

/// The compiler, the headers, the device libraries, hiprtc and comgr. Everything else needs it.
pub const BASE: &str = "base";
/// Added on a machine that has no C++ development files.
pub const SYSROOT: &str = "sysroot";
/// Added on a machine that cannot even run C++ programs.
pub const LIBSTDCXX: &str = "libstdc++";

pub struct Component {
    pub name: &'static str,
    pub about: &'static str,
    /// Roughly, to download and on disk, without what it needs. The exact figures are in the archive's index.
    pub megabytes: (u32, u32),
    pub needs: &'static [&'static str],
    pub(crate) groups: &'static [Group],
}

pub(crate) struct Group {
    pub source: Source,
    pub place: Destination,
    /// Separated by spaces. A name that ends in `*` stands for each dependency of the component's earlier packages that
    /// starts so, since such names change whenever Debian rebuilds a library.
    pub packages: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    /// In the order in which they are searched.
    pub suites: &'static [&'static str],
    /// What the version must start with, if anything.
    pub series: &'static str,
}

/// A release of ROCm moves from the first of these suites to the last.
const ROCM: Source = Source { suites: &["experimental", "sid", "forky"], series: "7.2." };
const ROCM_6: Source = Source { suites: &["forky", "sid"], series: "6.4." };
const ROCM_5: Source = Source { suites: &["trixie"], series: "5.7." };
const UNSTABLE: Source = Source { suites: &["sid"], series: "" };
const DEBIAN_13: Source = Source { suites: &["trixie"], series: "" };
/// These need no newer C library than the oldest that the SDK supports.
const DEBIAN_12: Source = Source { suites: &["bookworm-security", "bookworm"], series: "" };

const fn group(source: Source, place: Destination, packages: &'static str) -> Group {
    Group { source, place, packages }
}

const fn rocm(packages: &'static str) -> Group {
    group(ROCM, Destination::Rocm, packages)
}

macro_rules! components {
    ($($name:expr, $about:literal, $megabytes:expr, $needs:expr, $groups:expr;)*) => {
        /// Each comes after those that it needs.
        pub static COMPONENTS: &[Component] =
            &[$(Component { name: $name, about: $about, megabytes: $megabytes, needs: &$needs, groups: &$groups }),*];
    };
}

components! {
    BASE, "clang 22, HIP 7's headers, device libraries, hiprtc and comgr", (115, 430), [], [
        rocm("libamdhip64-dev libhiprtc7 libhiprtc-builtins7 libamd-comgr3 libamd-comgr-dev rocm-device-libs-22"),
        rocm("libhsa-runtime64-1 libhsa-runtime-dev libroctx64-4 libroctx-dev hipify-perl"),
        group(DEBIAN_12, Destination::Llvm, "clang-22 clang-tools-22 libclang-common-22-dev libclang-rt-22-dev"),
        group(DEBIAN_12, Destination::Llvm, "lld-22 llvm-22 libomp-22-dev"),
        group(DEBIAN_12, Destination::Public, "libomp5-19"),
        group(DEBIAN_12, Destination::Private, "libllvm22 libclang-cpp22 libedit2 libbsd0 libmd0 libtinfo6 libffi8 libz3-4"),
        group(DEBIAN_12, Destination::Private, "libxml2 libicu72 liblzma5 libzstd1 zlib1g"),
        group(DEBIAN_12, Destination::Private, "libdrm2 libdrm-amdgpu1 libelf1 libnuma1"),
    ];
    "rocprim", "parallel primitives", (1, 7), [], [rocm("librocprim-dev")];
    "hipcub", "CUB's interface to rocPRIM", (1, 2), ["rocprim"], [rocm("libhipcub-dev")];
    "rocthrust", "Thrust's parallel algorithms", (1, 6), ["rocprim"], [rocm("librocthrust-dev")];
    "rocrand", "random numbers", (55, 510), [], [rocm("librocrand1 librocrand-dev")];
    "hiprand", "cuRAND's interface to rocRAND", (1, 1), ["rocrand"], [rocm("libhiprand1 libhiprand-dev")];
    "rocblas", "dense linear algebra", (320, 930), [], [rocm("librocblas5 librocblas-dev")];
    "rocsolver", "LAPACK's routines", (630, 710), ["rocblas"], [
        rocm("librocsolver0 librocsolver-dev"),
        group(UNSTABLE, Destination::Private, "libfmt*"),
    ];
    "hipblas", "cuBLAS's interface to rocBLAS", (1, 2), ["rocsolver"], [
        rocm("libhipblas3 libhipblas-dev libhipblas-common-dev"),
    ];
    "hipblaslt", "matrix products with fused operations", (260, 890), [], [
        rocm("libhipblaslt1 libhipblaslt-dev libhipblas-common-dev"),
    ];
    "hipsolver", "cuSOLVER's interface to rocSOLVER", (1, 2), ["rocsolver"], [
        rocm("libhipsolver1 libhipsolver-fortran1 libhipsolver-dev"),
    ];
    "rocsparse", "sparse linear algebra", (350, 410), [], [rocm("librocsparse1 librocsparse-dev")];
    "hipsparse", "cuSPARSE's interface to rocSPARSE", (1, 2), ["rocsparse"], [rocm("libhipsparse4 libhipsparse-dev")];
    "rocfft", "Fourier transforms", (5, 15), [], [
        rocm("librocfft0 librocfft-dev"),
        group(DEBIAN_12, Destination::Private, "libsqlite3-0"),
    ];
    "hipfft", "cuFFT's interface to rocFFT", (1, 1), ["rocfft"], [rocm("libhipfft0 libhipfftw0 libhipfft-dev")];
    "rccl", "collective operations between GPUs", (370, 380), [], [rocm("librccl1 librccl-dev")];
    "miopen", "operations of neural networks", (6, 35), ["rocblas", "rocrand"], [
        rocm("libmiopen1 libmiopen-dev"),
        group(UNSTABLE, Destination::Private, "libboost-*"),
        group(DEBIAN_12, Destination::Private, "libsqlite3-0 libbz2-1.0"),
    ];
    "hip5", "HIP 5's headers, for hipcc --hip=5", (1, 3), [], [group(ROCM_5, Destination::OlderHip(5), "libamdhip64-dev")];
    "hip6", "HIP 6's headers, for hipcc --hip=6", (1, 3), [], [group(ROCM_6, Destination::OlderHip(6), "libamdhip64-dev")];
    "clang19", "clang 19, for hipcc --clang=19", (70, 275), [], [
        group(DEBIAN_12, Destination::OlderLlvm, "clang-19 clang-tools-19 libclang-common-19-dev libclang-rt-19-dev"),
        group(DEBIAN_12, Destination::OlderLlvm, "lld-19 llvm-19"),
        group(DEBIAN_12, Destination::Private, "libllvm19 libclang-cpp19"),
        group(DEBIAN_13, Destination::OlderLlvm, "rocm-device-libs-17"),
    ];
    // Debian's later versions of LLVM lack OpenMP's library for the device.
    "openmp", "OpenMP offloading for C and C++: ompcc and ompc++", (2, 35), ["clang19"], [
        group(DEBIAN_12, Destination::Offload, "libomp-19-dev libomp5-19"),
    ];
    "gcc", "GCC 14's OpenMP and OpenACC for Fortran and C: ompgfortran and ompgcc", (95, 560), ["clang19"], [
        group(DEBIAN_13, Destination::Gcc, "gcc-14-offload-amdgcn gcc-14-x86-64-linux-gnu cpp-14-x86-64-linux-gnu"),
        group(DEBIAN_13, Destination::Gcc, "gfortran-14-x86-64-linux-gnu libgcc-14-dev libgfortran-14-dev"),
        group(DEBIAN_13, Destination::Gcc, "libgomp1 libgomp-plugin-amdgcn1 libgfortran5 libquadmath0 libatomic1"),
        group(DEBIAN_12, Destination::Private, "libisl23 libmpc3 libmpfr6 libgmp10"),
    ];
    "opencl", "AMD's OpenCL, with the loader, the headers and clinfo", (1, 4), [], [
        rocm("rocm-opencl-icd"),
        group(DEBIAN_12, Destination::Rocm, "ocl-icd-libopencl1 ocl-icd-opencl-dev opencl-c-headers clinfo"),
    ];
    "amd-hip", "AMD's own HIP 6 and 7 libraries, for --replace hsa", (20, 55), [], [
        group(ROCM, Destination::AmdsHip, "libamdhip64-7"),
        group(ROCM_6, Destination::AmdsHip, "libamdhip64-6"),
    ];
    SYSROOT, "C and C++ headers and libraries", (12, 70), [], [
        group(DEBIAN_12, Destination::Sysroot, "libc6 libc6-dev linux-libc-dev libgcc-s1 libgcc-12-dev"),
        group(DEBIAN_12, Destination::Sysroot, "libstdc++6 libstdc++-12-dev"),
    ];
    LIBSTDCXX, "the C++ run-time library", (1, 3), [], [group(DEBIAN_12, Destination::Public, "libstdc++6")];
}

impl Component {
    /// Whether the machine decides that it is installed, and not the user.
    pub fn is_automatic(&self) -> bool {
        [SYSROOT, LIBSTDCXX].contains(&self.name)
    }
}

/// Finds what a user named. AMD writes the names in mixed case.
pub fn find(name: &str) -> Result<&'static Component> {
    let offered = || COMPONENTS.iter().filter(|component| !component.is_automatic());
    offered().find(|component| component.name.eq_ignore_ascii_case(name.trim())).with_context(|| {
        let names: Vec<_> = offered().map(|component| component.name).collect();
        format!("the SDK has nothing named {name:?}. The names are {}", names.join(", "))
    })
}

/// The named components, the base and all that they need, in the catalogue's order.
pub fn with_needs(mut names: Vec<&str>) -> Vec<&'static Component> {
    names.push(BASE);
    for component in COMPONENTS.iter().rev() {
        if names.contains(&component.name) {
            names.extend(component.needs);
        }
    }
    COMPONENTS.iter().filter(|component| names.contains(&component.name)).collect()
}
