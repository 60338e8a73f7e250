//! What a GPU says of itself. One table serves `hipDeviceGetAttribute` and both layouts of `hipDeviceProp_t`.

mod layouts;

use device::WALL_CLOCK_KHZ;
use platform::uuid;
use runtime::image::{MAX_EXTENT, MAX_LINEAR_TEXELS, MAX_SLICES};
use runtime::memory::PITCH_ALIGNMENT;
use runtime::{Error, Gpu, Result, Runtime, require};

use self::layouts::attribute::*;
use self::layouts::field;
pub use self::layouts::{NEW_BYTES, OLD_BYTES};

const NO_ATTRIBUTE: usize = usize::MAX;
const NO_FIELD: Field = Field(None, None, 0);
const INT_MAX: u64 = i32::MAX as u64;
/// HIP 7.18 has more attributes than the headers from which the names come. Those are all 0 here.
const LAST_COMMON_ATTRIBUTE: usize = 99;
const LAST_AMD_ATTRIBUTE: usize = 10022;
/// The bits of `hipDeviceArch_t`: all but funnel shifts, extended barriers, surface functions and dynamic parallelism.
const ARCHITECTURE_FEATURES: u64 = 0x97ff;

/// A field's offsets in the old struct and in that of HIP 6, where they have it, and the size of one element.
#[derive(Clone, Copy)]
pub struct Field(Option<usize>, Option<usize>, usize);

impl Field {
    fn at(self, index: usize) -> Self {
        let Self(old, new, element_bytes) = self;
        let [old, new] = [old, new].map(|offset| Some(offset? + index * element_bytes));
        Self(old, new, element_bytes)
    }
}

/// A property's attribute, its field and its value.
type Row = (usize, Field, u64);

/// Any other property is 0.
fn table(hip: &Runtime, gpu: &Gpu) -> [Row; 109] {
    let (model, target) = (gpu.model(), *hip.configuration().target);
    let (major, minor, stepping) = model.version();
    let lds = model.multiprocessor.lds_bytes_per_workgroup.into();
    let (block, threads) = (target::Gpu::MAX_WORKGROUP_SIZE.into(), model.max_threads_per_multiprocessor().into());
    let (lanes, registers) = (model.wave_size().lanes() as u64, model.registers_per_multiprocessor().into());
    let (extent, slices) = if model.supports_images() { (MAX_EXTENT, MAX_SLICES) } else { (0, 0) };
    let has_host_atomics = hip.configuration().hardware.has_host_atomics(gpu.slot());
    let reaches_pageable = gpu.reaches_pageable_memory();
    // An APU with XNACK on shares the host's page tables, so nothing migrates.
    let shares_pages = u64::from(reaches_pageable && model.integrated);
    [
        (TotalGlobalMem, field::totalGlobalMem, gpu.total_bytes()),
        (MaxSharedMemoryPerBlock, field::sharedMemPerBlock, lds),
        (MaxRegistersPerBlock, field::regsPerBlock, registers),
        (WarpSize, field::warpSize, lanes),
        (MaxPitch, field::memPitch, INT_MAX),
        (MaxThreadsPerBlock, field::maxThreadsPerBlock, block),
        (MaxBlockDimX, field::maxThreadsDim.at(0), block),
        (MaxBlockDimY, field::maxThreadsDim.at(1), block),
        (MaxBlockDimZ, field::maxThreadsDim.at(2), block),
        (MaxGridDimX, field::maxGridSize.at(0), INT_MAX),
        (MaxGridDimY, field::maxGridSize.at(1), 1 << 16),
        (MaxGridDimZ, field::maxGridSize.at(2), 1 << 16),
        (ClockRate, field::clockRate, u64::from(model.clock_mhz) * 1000),
        (TotalConstantMemory, field::totalConstMem, INT_MAX),
        (ComputeCapabilityMajor, field::major, major.into()),
        (ComputeCapabilityMinor, field::minor, minor.into()),
        (NO_ATTRIBUTE, field::gcnArch, (major * 100 + minor * 10 + stepping).into()),
        (TextureAlignment, field::textureAlignment, PITCH_ALIGNMENT),
        (TexturePitchAlignment, field::texturePitchAlignment, PITCH_ALIGNMENT),
        (SurfaceAlignment, field::surfaceAlignment, PITCH_ALIGNMENT),
        (DeviceOverlap, field::deviceOverlap, 1),
        (MultiprocessorCount, field::multiProcessorCount, model.multiprocessor_count().into()),
        (Integrated, field::integrated, model.integrated.into()),
        (CanMapHostMemory, field::canMapHostMemory, 1),
        (MaxTexture1DWidth, field::maxTexture1D, extent),
        (MaxTexture1DMipmap, field::maxTexture1DMipmap, extent),
        (MaxTexture1DLinear, field::maxTexture1DLinear, MAX_LINEAR_TEXELS),
        (MaxTexture2DWidth, field::maxTexture2D.at(0), extent),
        (MaxTexture2DHeight, field::maxTexture2D.at(1), extent),
        (MaxTexture2DMipmap, field::maxTexture2DMipmap.at(0), extent),
        (NO_ATTRIBUTE, field::maxTexture2DMipmap.at(1), extent),
        (MaxTexture2DLinear, field::maxTexture2DLinear.at(0), extent),
        (NO_ATTRIBUTE, field::maxTexture2DLinear.at(1), extent),
        (NO_ATTRIBUTE, field::maxTexture2DLinear.at(2), INT_MAX),
        (MaxTexture2DGather, field::maxTexture2DGather.at(0), extent),
        (NO_ATTRIBUTE, field::maxTexture2DGather.at(1), extent),
        (MaxTexture3DWidth, field::maxTexture3D.at(0), extent),
        (MaxTexture3DHeight, field::maxTexture3D.at(1), extent),
        (MaxTexture3DDepth, field::maxTexture3D.at(2), slices),
        (MaxTextureCubemap, field::maxTextureCubemap, extent),
        (MaxTexture1DLayered, field::maxTexture1DLayered.at(0), extent),
        (NO_ATTRIBUTE, field::maxTexture1DLayered.at(1), slices),
        (MaxTexture2DLayered, field::maxTexture2DLayered.at(0), extent),
        (NO_ATTRIBUTE, field::maxTexture2DLayered.at(1), extent),
        (NO_ATTRIBUTE, field::maxTexture2DLayered.at(2), slices),
        (MaxTextureCubemapLayered, field::maxTextureCubemapLayered.at(0), extent),
        (NO_ATTRIBUTE, field::maxTextureCubemapLayered.at(1), slices / 6 * 6),
        (MaxSurface1D, field::maxSurface1D, extent),
        (MaxSurface2D, field::maxSurface2D.at(0), extent),
        (NO_ATTRIBUTE, field::maxSurface2D.at(1), extent),
        (MaxSurface3D, field::maxSurface3D.at(0), extent),
        (NO_ATTRIBUTE, field::maxSurface3D.at(1), extent),
        (NO_ATTRIBUTE, field::maxSurface3D.at(2), slices),
        (MaxSurface1DLayered, field::maxSurface1DLayered.at(0), extent),
        (NO_ATTRIBUTE, field::maxSurface1DLayered.at(1), slices),
        (MaxSurface2DLayered, field::maxSurface2DLayered.at(0), extent),
        (NO_ATTRIBUTE, field::maxSurface2DLayered.at(1), extent),
        (NO_ATTRIBUTE, field::maxSurface2DLayered.at(2), slices),
        (MaxSurfaceCubemap, field::maxSurfaceCubemap, extent),
        (MaxSurfaceCubemapLayered, field::maxSurfaceCubemapLayered.at(0), extent),
        (NO_ATTRIBUTE, field::maxSurfaceCubemapLayered.at(1), slices / 6 * 6),
        (ConcurrentKernels, field::concurrentKernels, 1),
        (EccEnabled, field::ECCEnabled, target.sramecc.into()),
        (PciBusId, field::pciBusID, pci_bus(gpu)),
        (AsyncEngineCount, field::asyncEngineCount, 2),
        (UnifiedAddressing, field::unifiedAddressing, 1),
        (MemoryClockRate, field::memoryClockRate, u64::from(model.memory_clock_mhz) * 1000),
        (MemoryBusWidth, field::memoryBusWidth, model.memory_bus_bits.into()),
        (L2CacheSize, field::l2CacheSize, model.l2_cache_bytes.into()),
        (PersistingL2CacheMaxSize, field::persistingL2CacheMaxSize, model.l2_cache_bytes.into()),
        (MaxThreadsPerMultiProcessor, field::maxThreadsPerMultiProcessor, threads),
        (StreamPrioritiesSupported, field::streamPrioritiesSupported, 1),
        (GlobalL1CacheSupported, field::globalL1CacheSupported, 1),
        (LocalL1CacheSupported, field::localL1CacheSupported, 1),
        (SharedMemPerMultiprocessor, field::sharedMemPerMultiprocessor, lds),
        (MaxRegistersPerMultiprocessor, field::regsPerMultiprocessor, registers),
        (ManagedMemory, field::managedMemory, 1),
        (HostNativeAtomicSupported, field::hostNativeAtomicSupported, has_host_atomics.into()),
        (ConcurrentManagedAccess, field::concurrentManagedAccess, 1),
        (PageableMemoryAccess, field::pageableMemoryAccess, reaches_pageable.into()),
        (PageableMemoryAccessUsesHostPageTables, field::pageableMemoryAccessUsesHostPageTables, shares_pages),
        (DirectManagedMemAccessFromHost, field::directManagedMemAccessFromHost, shares_pages),
        (CanUseHostPointerForRegisteredMem, field::canUseHostPointerForRegisteredMem, 1),
        (CooperativeLaunch, field::cooperativeLaunch, 1),
        (CooperativeMultiDeviceLaunch, field::cooperativeMultiDeviceLaunch, 1),
        (SharedMemPerBlockOptin, field::sharedMemPerBlockOptin, lds),
        (MaxBlocksPerMultiProcessor, field::maxBlocksPerMultiProcessor, threads / lanes),
        (HostRegisterSupported, field::hostRegisterSupported, 1),
        (MemoryPoolsSupported, field::memoryPoolsSupported, 1),
        (MemoryPoolSupportedHandleTypes, field::memoryPoolSupportedHandleTypes, 1),
        (NO_ATTRIBUTE, field::ipcEventSupported, 1),
        (NO_ATTRIBUTE, field::clusterLaunch, (model.architecture.max_cluster_size() > 1).into()),
        (MaxSharedMemoryPerMultiprocessor, field::maxSharedMemoryPerMultiProcessor, lds),
        (ClockInstructionRate, field::clockInstructionRate, 1_000_000),
        (NO_ATTRIBUTE, field::arch, ARCHITECTURE_FEATURES),
        (CooperativeMultiDeviceUnmatchedFunc, field::cooperativeMultiDeviceUnmatchedFunc, 1),
        (CooperativeMultiDeviceUnmatchedGridDim, field::cooperativeMultiDeviceUnmatchedGridDim, 1),
        (CooperativeMultiDeviceUnmatchedBlockDim, field::cooperativeMultiDeviceUnmatchedBlockDim, 1),
        (CooperativeMultiDeviceUnmatchedSharedMem, field::cooperativeMultiDeviceUnmatchedSharedMem, 1),
        (IsLargeBar, field::isLargeBar, hip.host_reaches_device_memory().into()),
        (VirtualMemoryManagementSupported, NO_FIELD, 1),
        (CanUseStreamWaitValue, NO_FIELD, 1),
        (ImageSupport, NO_FIELD, model.supports_images().into()),
        (PhysicalMultiProcessorCount, NO_FIELD, model.compute_units.into()),
        (FineGrainSupport, NO_FIELD, 1),
        (WallClockRate, NO_FIELD, WALL_CLOCK_KHZ.into()),
        (NumberOfXccs, NO_FIELD, model.xccs.into()),
        (MaxAvailableVgprsPerThread, NO_FIELD, model.max_vgprs_per_thread().into()),
        (PciChipId, NO_FIELD, model.pci_chip_id.into()),
    ]
}

pub fn attribute(hip: &Runtime, gpu: &Gpu, attribute: usize) -> Result<i32> {
    let is_retired = hip.major >= 6 && [Unused1, Unused2, Unused3, Unused4, Unused5].contains(&attribute);
    require(!is_retired, "the attribute has been retired")?;
    match table(hip, gpu).iter().find(|row| row.0 == attribute) {
        Some(row) => Ok(row.2.min(INT_MAX) as i32),
        None if matches!(attribute, 0..=LAST_COMMON_ATTRIBUTE | AmdSpecificBegin..=LAST_AMD_ATTRIBUTE) => Ok(0),
        None => Err(Error::invalid("the attribute is unknown")),
    }
}

/// `BYTES` says which of the two structs.
pub fn properties<const BYTES: usize>(hip: &Runtime, gpu: &Gpu) -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    let mut put = |Field(old, new, _), value: &[u8]| {
        if let Some(offset) = if BYTES == OLD_BYTES { old } else { new } {
            bytes[offset..][..value.len()].copy_from_slice(value);
        }
    };
    put(field::name, gpu.model().product.as_bytes());
    put(field::uuid, &uuid(gpu.slot()));
    put(field::gcnArchName, hip.configuration().target.to_string().as_bytes());
    for (_, field @ Field(.., element_bytes), value) in table(hip, gpu) {
        put(field, &value.to_le_bytes()[..element_bytes]);
    }
    bytes
}

pub fn pci_bus(gpu: &Gpu) -> u64 {
    platform::pci_bus(gpu.slot()).into()
}
