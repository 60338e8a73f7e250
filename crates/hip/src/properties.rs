//! What a GPU says of itself. One table serves `hipDeviceGetAttribute` and both layouts of `hipDeviceProp_t`.

use device::WALL_CLOCK_KHZ;
use runtime::image::{MAX_EXTENT, MAX_LINEAR_TEXELS, MAX_SLICES};
use runtime::memory::PITCH_ALIGNMENT;
use runtime::{Error, Gpu, Result, Runtime, require};

const NO: usize = usize::MAX;
const INT_MAX: u64 = i32::MAX as u64;
const REGISTERS: u64 = 1 << 16;
/// The bits of `hipDeviceArch_t`: all but funnel shifts, extended barriers, surface functions and dynamic parallelism.
const ARCHITECTURE_FEATURES: u64 = 0x97ff;

/// A property's attribute, its offsets in the old struct and in that of HIP 6, and its value.
type Row = (usize, usize, usize, u64);

pub const OLD_BYTES: usize = 792;
pub const NEW_BYTES: usize = 1472;

/// Any other property is 0.
#[rustfmt::skip]
fn table(hip: &Runtime, gpu: &Gpu) -> [Row; 104] {
    let (model, target) = (gpu.model(), *hip.configuration().target);
    let (major, minor, stepping) = model.version();
    let lds = model.multiprocessor.lds_bytes_per_workgroup.into();
    let (block, threads) = (target::Gpu::MAX_WORKGROUP_SIZE.into(), model.max_threads_per_multiprocessor().into());
    let (extent, slices) = if model.supports_images() { (MAX_EXTENT, MAX_SLICES) } else { (0, 0) };
    [
        (84, 256, 288, gpu.total_bytes()), // totalGlobalMem
        (74, 264, 296, lds), // sharedMemPerBlock
        (71, 272, 304, REGISTERS), // regsPerBlock
        (87, 276, 308, model.wave_size().lanes() as u64), // warpSize
        (58, 712, 312, INT_MAX), // memPitch
        (56, 280, 320, block), // maxThreadsPerBlock
        (26, 284, 324, block), // maxThreadsDim[0]
        (27, 288, 328, block), // maxThreadsDim[1]
        (28, 292, 332, block), // maxThreadsDim[2]
        (29, 296, 336, INT_MAX), // maxGridSize[0]
        (30, 300, 340, 1 << 16), // maxGridSize[1]
        (31, 304, 344, 1 << 16), // maxGridSize[2]
        (5, 308, 348, u64::from(model.clock_mhz) * 1000), // clockRate
        (83, 320, 352, INT_MAX), // totalConstMem
        (23, 328, 360, major.into()), // major
        (61, 332, 364, minor.into()), // minor
        (NO, 392, NO, (major * 100 + minor * 10 + stepping).into()), // gcnArch
        (81, 720, 368, PITCH_ALIGNMENT), // textureAlignment
        (82, 728, 376, PITCH_ALIGNMENT), // texturePitchAlignment
        (79, NO, 568, PITCH_ALIGNMENT), // surfaceAlignment
        (12, NO, 384, 1), // deviceOverlap
        (63, 336, 388, model.multiprocessor_count().into()), // multiProcessorCount
        (16, 652, 396, model.integrated.into()), // integrated
        (3, 388, 400, 1), // canMapHostMemory
        (39, 668, 408, extent), // maxTexture1D
        (42, NO, 412, extent), // maxTexture1DMipmap
        (41, 664, 416, MAX_LINEAR_TEXELS), // maxTexture1DLinear
        (43, 672, 420, extent), // maxTexture2D[0]
        (44, 676, 424, extent), // maxTexture2D[1]
        (48, NO, 428, extent), // maxTexture2DMipmap[0]
        (NO, NO, 432, extent), // maxTexture2DMipmap[1]
        (47, NO, 436, extent), // maxTexture2DLinear[0]
        (NO, NO, 440, extent), // maxTexture2DLinear[1]
        (NO, NO, 444, INT_MAX), // maxTexture2DLinear[2]
        (45, NO, 448, extent), // maxTexture2DGather[0]
        (NO, NO, 452, extent), // maxTexture2DGather[1]
        (49, 680, 456, extent), // maxTexture3D[0]
        (50, 684, 460, extent), // maxTexture3D[1]
        (51, 688, 464, slices), // maxTexture3D[2]
        (53, NO, 480, extent), // maxTextureCubemap
        (40, NO, 484, extent), // maxTexture1DLayered[0]
        (NO, NO, 488, slices), // maxTexture1DLayered[1]
        (46, NO, 492, extent), // maxTexture2DLayered[0]
        (NO, NO, 496, extent), // maxTexture2DLayered[1]
        (NO, NO, 500, slices), // maxTexture2DLayered[2]
        (54, NO, 504, extent), // maxTextureCubemapLayered[0]
        (NO, NO, 508, slices / 6 * 6), // maxTextureCubemapLayered[1]
        (32, NO, 512, extent), // maxSurface1D
        (34, NO, 516, extent), // maxSurface2D[0]
        (NO, NO, 520, extent), // maxSurface2D[1]
        (36, NO, 524, extent), // maxSurface3D[0]
        (NO, NO, 528, extent), // maxSurface3D[1]
        (NO, NO, 532, slices), // maxSurface3D[2]
        (33, NO, 536, extent), // maxSurface1DLayered[0]
        (NO, NO, 540, slices), // maxSurface1DLayered[1]
        (35, NO, 544, extent), // maxSurface2DLayered[0]
        (NO, NO, 548, extent), // maxSurface2DLayered[1]
        (NO, NO, 552, slices), // maxSurface2DLayered[2]
        (37, NO, 556, extent), // maxSurfaceCubemap
        (38, NO, 560, extent), // maxSurfaceCubemapLayered[0]
        (NO, NO, 564, slices / 6 * 6), // maxSurfaceCubemapLayered[1]
        (8, 360, 576, 1), // concurrentKernels
        (0, 740, 580, target.sramecc.into()), // ECCEnabled
        (67, 368, 584, pci_bus(gpu)), // pciBusID
        (2, NO, 600, 2), // asyncEngineCount
        (85, NO, 604, 1), // unifiedAddressing
        (60, 312, 608, u64::from(model.memory_clock_mhz) * 1000), // memoryClockRate
        (59, 316, 612, model.memory_bus_bits.into()), // memoryBusWidth
        (19, 340, 616, model.l2_cache_bytes.into()), // l2CacheSize
        (70, NO, 620, model.l2_cache_bytes.into()), // persistingL2CacheMaxSize
        (57, 344, 624, threads), // maxThreadsPerMultiProcessor
        (78, NO, 628, 1), // streamPrioritiesSupported
        (14, NO, 632, 1), // globalL1CacheSupported
        (20, NO, 636, 1), // localL1CacheSupported
        (76, NO, 640, lds), // sharedMemPerMultiprocessor
        (72, NO, 648, REGISTERS), // regsPerMultiprocessor
        (24, 772, 652, 1), // managedMemory
        (15, NO, 664, hip.configuration().hardware.has_host_atomics(gpu.slot()).into()), // hostNativeAtomicSupported
        (9, 780, 676, 1), // concurrentManagedAccess
        (4, NO, 684, 1), // canUseHostPointerForRegisteredMem
        (10, 656, 688, 1), // cooperativeLaunch
        (11, 660, 692, 1), // cooperativeMultiDeviceLaunch
        (75, NO, 696, lds), // sharedMemPerBlockOptin
        (25, NO, 712, threads / block), // maxBlocksPerMultiProcessor
        (90, NO, 728, 1), // hostRegisterSupported
        (88, NO, 744, 1), // memoryPoolsSupported
        (91, NO, 760, 1), // memoryPoolSupportedHandleTypes
        (NO, NO, 768, 1), // ipcEventSupported
        (10002, 376, 1416, lds), // maxSharedMemoryPerMultiProcessor
        (10000, 352, 1424, 1_000_000), // clockInstructionRate
        (NO, 356, 1428, ARCHITECTURE_FEATURES), // arch
        (10007, 748, 1448, 1), // cooperativeMultiDeviceUnmatchedFunc
        (10008, 752, 1452, 1), // cooperativeMultiDeviceUnmatchedGridDim
        (10009, 756, 1456, 1), // cooperativeMultiDeviceUnmatchedBlockDim
        (10010, 760, 1460, 1), // cooperativeMultiDeviceUnmatchedSharedMem
        (10011, 764, 1464, hip.host_reaches_device_memory().into()), // isLargeBar
        (89, NO, NO, 1), // VirtualMemoryManagementSupported
        (10013, NO, NO, 1), // CanUseStreamWaitValue
        (10014, NO, NO, model.supports_images().into()), // ImageSupport
        (10015, NO, NO, model.compute_units.into()), // PhysicalMultiProcessorCount
        (10016, NO, NO, 1), // FineGrainSupport
        (10017, NO, NO, WALL_CLOCK_KHZ.into()), // WallClockRate
        (10018, NO, NO, 1), // NumberOfXccs
        (10019, NO, NO, 256), // MaxAvailableVgprsPerThread
    ]
}

pub fn attribute(hip: &Runtime, gpu: &Gpu, attribute: usize) -> Result<i32> {
    let is_retired = hip.configuration().major >= 6 && matches!(attribute, 64 | 86 | 10001 | 10003 | 10004);
    require(!is_retired, "the attribute has been retired")?;
    match table(hip, gpu).iter().find(|row| row.0 == attribute) {
        Some(row) => Ok(row.3.min(INT_MAX) as i32),
        None if matches!(attribute, 0..=92 | 10000..=10020) => Ok(0),
        None => Err(Error::invalid("the attribute is unknown")),
    }
}

/// `BYTES` says which of the two structs.
pub fn properties<const BYTES: usize>(hip: &Runtime, gpu: &Gpu) -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    let mut put = |old: usize, new: usize, value: &[u8]| {
        if let Some(field) = bytes.get_mut(if BYTES == OLD_BYTES { old } else { new }..) {
            field[..value.len()].copy_from_slice(value);
        }
    };
    put(0, 0, gpu.model().product.as_bytes());
    put(NO, 256, &uuid(gpu.slot()));
    put(396, 1160, hip.configuration().target.to_string().as_bytes());
    for (_, old, new, value) in table(hip, gpu) {
        // Only a `size_t` has a value that needs its high half.
        put(old, new, &value.to_le_bytes()[..if value > INT_MAX { 8 } else { 4 }]);
    }
    bytes
}

pub fn pci_bus(gpu: &Gpu) -> u64 {
    gpu.slot() as u64 + 1
}

/// As on AMD's GPUs, the bytes are hexadecimal digits.
pub fn uuid(slot: usize) -> [u8; 16] {
    let digits = format!("{:016x}", slot + 1);
    std::array::from_fn(|index| digits.as_bytes()[index])
}
