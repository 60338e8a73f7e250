//! The functions of CUDA's driver that we call.
//!
//! Their types let safe code call them: results go through references, and handles come only from the driver. Addresses
//! are numbers, for which the contract of [`device::Device`] holds.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;
use std::{fmt, io};

const LIBRARY: &CStr = c"libcuda.so.1";

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(usize);
    )*};
}

handles!(Context Stream Event Module Function Linker Physical Graph Node Executable);

impl Stream {
    /// Each thread's own.
    pub const OF_THREAD: Self = Self(2);
}

/// `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[repr(transparent)]
pub struct Status(u32);

pub type Result<T = ()> = std::result::Result<T, Status>;

impl Status {
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_READY: Self = Self(600);

    pub fn check(self) -> Result {
        if self.0 == 0 { Ok(()) } else { Err(self) }
    }

    /// For releasing something, which fails only where the driver has let go of it already.
    pub fn ignore(self) {}

    /// Whether a kernel has faulted. Every call in its context then gives the same status.
    pub fn is_fault(self) -> bool {
        matches!(self.0, 700 | 702 | 710 | 714..=719)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match output(|text: &mut usize| (cuda().cuGetErrorString)(*self, text)) {
            // SAFETY: the driver gave the address of a string that it never frees.
            Ok(text) => f.write_str(&unsafe { CStr::from_ptr(text as *const c_char) }.to_string_lossy()),
            Err(_) => write!(f, "CUDA error {}", self.0),
        }
    }
}

impl From<Status> for device::Error {
    fn from(status: Status) -> Self {
        io::Error::other(format!("NVIDIA's driver says: {status}")).into()
    }
}

/// One side of `CUDA_MEMCPY2D`.
#[derive(Default)]
#[repr(C)]
pub struct Rows {
    pub origin: [u64; 2],
    pub memory_type: u32,
    pub host: u64,
    pub address: u64,
    pub array: u64,
    pub pitch: u64,
}

#[repr(C)]
pub struct PlanarCopy {
    pub source: Rows,
    pub target: Rows,
    pub extent: [u64; 2],
}

/// `CUmemLocation`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub card: i32,
}

/// `CUmemAllocationProp`.
#[derive(Default)]
#[repr(C)]
pub struct PhysicalProperties {
    pub kind: u32,
    pub handle_types: u32,
    pub location: Location,
    pub reserved: [u64; 2],
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct AccessDescriptor {
    pub location: Location,
    pub flags: u32,
}

/// `CUDA_RESOURCE_DESC`, for pitched memory.
#[derive(Default)]
#[repr(C)]
pub struct PitchedResource {
    pub kind: u64,
    pub address: u64,
    pub format: u32,
    pub channels: u32,
    pub size: [u64; 2],
    pub pitch: u64,
    pub rest: [u64; 12],
}

/// `CUDA_TEXTURE_DESC`.
#[repr(C)]
pub struct TextureSettings {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub rest: [u32; 21],
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub struct KernelNode<'a> {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: &'a [*const u8; 2],
    pub extra: usize,
}

/// `CUipcMemHandle`.
#[repr(C)]
pub struct SharedHandle(pub [u8; 64]);

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Cuda {
            $(pub $name: extern "C" fn($($parameter),*) -> Status,)*
        }

        impl Cuda {
            fn find(library: *mut c_void) -> std::result::Result<Self, String> {
                Ok(Self {$(
                    $name: {
                        // SAFETY: the library is open, and the name ends with a zero.
                        let function = unsafe { libc::dlsym(library, concat!(stringify!($name), "\0").as_ptr().cast()) };
                        if function.is_null() {
                            return Err(format!("NVIDIA's driver is too old: it lacks {}", stringify!($name)));
                        }
                        // SAFETY: the type is that of `cuda.h`.
                        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn($($parameter),*) -> Status>(function) }
                    },
                )*})
            }
        }
    };
}

functions! {
    cuInit(u32);
    cuGetErrorString(Status, &mut usize);
    cuDriverGetVersion(&mut i32);
    cuDeviceGetCount(&mut i32);
    cuDeviceGetName(&mut [u8; 256], i32, i32);
    cuDeviceGetAttribute(&mut u32, u32, i32);
    cuDeviceGetP2PAttribute(&mut u32, u32, i32, i32);
    cuDeviceTotalMem_v2(&mut u64, i32);
    cuDevicePrimaryCtxRetain(&mut Context, i32);
    cuCtxCreate_v2(&mut Context, u32, i32);
    cuCtxSetCurrent(Context);
    cuCtxEnablePeerAccess(Context, u32);

    cuMemGetInfo_v2(&mut u64, &mut u64);
    cuMemAlloc_v2(&mut u64, u64);
    cuMemAllocManaged(&mut u64, u64, u32);
    cuMemFree_v2(u64);
    cuMemHostAlloc(&mut u64, u64, u32);
    cuMemFreeHost(u64);
    cuMemHostRegister_v2(u64, u64, u32);
    cuMemHostUnregister(u64);
    cuPointerGetAttribute(&mut u64, u32, u64);
    cuIpcGetMemHandle(&mut SharedHandle, u64);
    cuIpcOpenMemHandle_v2(&mut u64, SharedHandle, u32);
    cuIpcCloseMemHandle(u64);

    cuMemAddressReserve(&mut u64, u64, u64, u64, u64);
    cuMemAddressFree(u64, u64);
    cuMemCreate(&mut Physical, u64, &PhysicalProperties, u64);
    cuMemRelease(Physical);
    cuMemMap(u64, u64, u64, Physical, u64);
    cuMemUnmap(u64, u64);
    cuMemSetAccess(u64, u64, &AccessDescriptor, u64);
    cuMemExportToShareableHandle(&mut i32, Physical, u32, u64);
    cuMemImportFromShareableHandle(&mut Physical, usize, u32);

    cuMemcpyAsync(u64, u64, u64, Stream);
    cuMemcpy2DAsync_v2(&PlanarCopy, Stream);
    cuMemsetD8Async(u64, u8, u64, Stream);
    cuMemsetD32Async(u64, u32, u64, Stream);
    cuMemsetD2D8Async(u64, u64, u8, u64, u64, Stream);

    cuTexObjectCreate(&mut u64, &PitchedResource, &TextureSettings, usize);
    cuTexObjectDestroy(u64);

    cuStreamCreate(&mut Stream, u32);
    cuStreamQuery(Stream);
    cuStreamSynchronize(Stream);
    cuEventCreate(&mut Event, u32);
    cuEventRecord(Event, Stream);
    cuEventQuery(Event);
    cuEventElapsedTime(&mut f32, Event, Event);

    cuLinkCreate_v2(u32, &[u32; 3], &mut [usize; 3], &mut Linker);
    cuLinkAddData_v2(Linker, u32, *const u8, usize, *const c_char, u32, usize, usize);
    cuLinkComplete(Linker, &mut *const u8, &mut usize);
    cuLinkDestroy(Linker);
    cuModuleLoadData(&mut Module, *const u8);
    cuModuleUnload(Module);
    cuModuleGetFunction(&mut Function, Module, *const c_char);
    cuFuncGetAttribute(&mut u32, u32, Function);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut u32, Function, u32, u64);
    cuFuncSetAttribute(Function, u32, u32);
    cuLaunchKernel(Function, u32, u32, u32, u32, u32, u32, u32, Stream, &[*const u8; 2], usize);
    cuLaunchCooperativeKernel(Function, u32, u32, u32, u32, u32, u32, u32, Stream, &[*const u8; 2]);

    cuGraphCreate(&mut Graph, u32);
    cuGraphDestroy(Graph);
    cuGraphAddKernelNode(&mut Node, Graph, Option<&Node>, usize, &KernelNode<'_>);
    cuGraphInstantiateWithFlags(&mut Executable, Graph, u64);
    cuGraphExecDestroy(Executable);
    cuGraphExecKernelNodeSetParams(Executable, Node, &KernelNode<'_>);
    cuGraphLaunch(Executable, Stream);
}

static CUDA: LazyLock<std::result::Result<Cuda, String>> = LazyLock::new(|| {
    // SAFETY: the name is a C string, and the library stays open for good.
    match unsafe { libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_NOW) } {
        library if library.is_null() => {
            // SAFETY: `dlopen` has just failed, so there is a message.
            let why = unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy();
            Err(format!("NVIDIA's driver is not installed ({why})"))
        }
        library => Cuda::find(library),
    }
});

/// Opens the driver without starting it. The error says why it cannot be, in words.
pub fn check_driver() -> std::result::Result<(), String> {
    CUDA.as_ref().map(drop).map_err(String::clone)
}

/// Only once [`check_driver`] has succeeded.
pub fn cuda() -> &'static Cuda {
    CUDA.as_ref().expect("the driver was found")
}

/// What a call leaves in its first parameter.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> Status) -> Result<T> {
    let mut value = T::default();
    call(&mut value).check().map(|()| value)
}
