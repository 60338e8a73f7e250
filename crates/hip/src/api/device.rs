//! Choosing a GPU, asking about it and setting it up.

use std::sync::atomic::Ordering::Relaxed;

use runtime::{Error, Result, Runtime, Status, require};
use runtime::{Gpu, Limit};

use crate::boundary::{LAST_FAILURE, entry_points, runtime_entry_points};
use crate::pointer::{In, Out, Text};
use crate::properties::{self, NEW_BYTES, OLD_BYTES};

entry_points!(
    fn hipGetDeviceCount(count: Out<i32>) -> Result {
        count.set(0)?;
        count.set(process::gpu_count()? as i32)
    }
);

// A program needs these to leave a GPU that has faulted, or to reset it. The others name the GPU that they are about.
runtime_entry_points!(
    whichever_gpu_is_current:

    fn hipGetDevice(hip: &Runtime, device: Out<i32>) -> Result {
        device.set(hip.current_gpu().ordinal())
    }

    fn hipSetDevice(hip: &Runtime, device: i32) -> Result {
        hip.gpu_despite_fault(device).map(|gpu| hip.set_current_gpu(gpu))
    }

    fn hipDeviceReset(hip: &Runtime) -> Result {
        if hip.current_gpu().has_faulted() {
            LAST_FAILURE.set(Status::Success);
        }
        hip.reset_gpu(hip.current_gpu());
        Ok(())
    }

    fn hipSetValidDevices(hip: &Runtime, devices: In<i32>, count: i32) -> Result {
        require((0..=hip.gpus().len() as i32).contains(&count), "the count is out of range")?;
        let gpus = devices.list(count as usize)?.iter().map(|&device| hip.gpu(device)).collect::<Result<Vec<_>>>()?;
        gpus.first().inspect(|gpu| hip.prefer_gpu(gpu));
        Ok(())
    }

    fn hipInitDevice(hip: &Runtime, device: i32, device_flags: u32, flags: u32) -> Result {
        let gpu = hip.gpu(device)?;
        require(flags <= abi::hipInitDeviceFlagsAreValid, "the flags are unknown")?;
        if flags == abi::hipInitDeviceFlagsAreValid {
            set_flags(hip, gpu, device_flags)?;
        }
        gpu.activate();
        Ok(())
    }

    fn hipDeviceGet(hip: &Runtime, device: Out<i32>, ordinal: i32) -> Result {
        device.fill(|| Ok(hip.gpu_despite_fault(ordinal)?.ordinal()))
    }

    /// The GPUs are all alike, so the first suits as well as any.
    fn hipChooseDevice(hip: &Runtime, device: Out<i32>, wanted: In<u8>) -> Result {
        wanted.get()?;
        device.set(hip.gpus()[0].ordinal())
    }

    fn hipGetDevicePropertiesR0000(hip: &Runtime, result: Out<[u8; OLD_BYTES]>, device: i32) -> Result {
        result.fill(|| Ok(properties::properties(hip, hip.gpu(device)?)))
    }

    fn hipGetDevicePropertiesR0600(hip: &Runtime, result: Out<[u8; NEW_BYTES]>, device: i32) -> Result {
        result.fill(|| Ok(properties::properties(hip, hip.gpu(device)?)))
    }

    fn hipDeviceGetAttribute(hip: &Runtime, value: Out<i32>, attribute: u32, device: i32) -> Result {
        const REGISTER_ADDRESSES: [u32; 2] = [abi::hipDeviceAttributeHdpMemFlushCntl, abi::hipDeviceAttributeHdpRegFlushCntl];
        value.fill(|| properties::attribute(hip, hip.gpu(device)?, attribute as usize))?;
        if REGISTER_ADDRESSES.contains(&attribute) { value.cast().set(0u64) } else { Ok(()) }
    }

    fn hipDeviceComputeCapability(hip: &Runtime, major: Out<u32>, minor: Out<u32>, device: i32) -> Result {
        let version = hip.gpu(device)?.model().version();
        major.set(version.0).and(minor.set(version.1))
    }

    fn hipDeviceGetName(hip: &Runtime, name: Out<u8>, room: i32, device: i32) -> Result {
        name.set_text(hip.gpu(device)?.model().product, room)
    }

    fn hipDeviceGetUuid(hip: &Runtime, uuid: Out<[u8; 16]>, device: i32) -> Result {
        uuid.set(platform::uuid(hip.gpu(device)?.slot()))
    }

    fn hipDeviceGetPCIBusId(hip: &Runtime, id: Out<u8>, room: i32, device: i32) -> Result {
        let text = format!("0000:{:02x}:00.0", properties::pci_bus(hip.gpu(device)?));
        id.set_text(&text, room)?;
        require(text.len() < room as usize, "the buffer is too short")
    }

    fn hipDeviceGetByPCIBusId(hip: &Runtime, device: Out<i32>, id: Text) -> Result {
        let numbers: Vec<_> = id.name()?.split([':', '.']).map(|part| u64::from_str_radix(part, 16).ok()).collect();
        let gpu = hip.gpus().iter().find(|gpu| numbers == [0, properties::pci_bus(gpu), 0, 0].map(Some));
        device.set(gpu.ok_or_else(|| Error::invalid("no device has that address"))?.ordinal())
    }

    fn hipDeviceTotalMem(hip: &Runtime, bytes: Out<u64>, device: i32) -> Result {
        bytes.set(hip.gpu(device)?.total_bytes())
    }

    fn hipDeviceGetTexture1DLinearMaxWidth(
        hip: &Runtime,
        width: Out<u64>,
        format: In<abi::hipChannelFormatDesc>,
        device: i32,
    ) -> Result {
        hip.gpu(device)?;
        width.set(runtime::image::MAX_LINEAR_TEXELS / runtime::image::texel_bytes(format.get()?)?)
    }

    fn hipDeviceCanAccessPeer(hip: &Runtime, can: Out<i32>, device: i32, peer: i32) -> Result {
        can.fill(|| Ok((hip.gpu(device)? != hip.gpu(peer)?).into()))
    }
);

runtime_entry_points!(
    fn hipDeviceSynchronize(hip: &Runtime) -> Result {
        hip.synchronize_gpu(hip.current_gpu())
    }

    fn hipGetDeviceFlags(hip: &Runtime, flags: Out<u32>) -> Result {
        flags.set(hip.primary(hip.current_gpu()).flags.load(Relaxed))
    }

    fn hipSetDeviceFlags(hip: &Runtime, flags: u32) -> Result {
        set_flags(hip, hip.current_gpu(), flags)
    }

    fn hipDeviceGetLimit(hip: &Runtime, value: Out<u64>, limit: i32) -> Result {
        let gpu = hip.current_gpu();
        value.set(match limit as u32 {
            abi::hipExtLimitScratchMin if hip.major >= 7 => 0,
            abi::hipExtLimitScratchMax if hip.major >= 7 => most_scratch(gpu),
            abi::hipExtLimitScratchCurrent if hip.major >= 7 => {
                hip.primary(gpu).scratch_threshold.load(Relaxed).min(most_scratch(gpu))
            }
            _ => gpu.limit(limit_named(limit)?),
        })
    }

    fn hipDeviceSetLimit(hip: &Runtime, limit: i32, value: u64) -> Result {
        let gpu = hip.current_gpu();
        if limit as u32 == abi::hipExtLimitScratchCurrent && hip.major >= 7 {
            require(value <= most_scratch(gpu), "the value is too large")?;
            hip.primary(gpu).scratch_threshold.store(value, Relaxed);
            return Ok(());
        }
        Ok(gpu.set_limit(limit_named(limit)?, value)?)
    }

    fn hipDeviceGetCacheConfig(hip: &Runtime, preference: Out<u32>) -> Result {
        preference.set(hip.primary(hip.current_gpu()).cache_preference.load(Relaxed))
    }

    fn hipDeviceSetCacheConfig(hip: &Runtime, preference: u32) -> Result {
        hip.forbid_in_capture_since_hip_7()?;
        check_cache_preference(preference)
            .map(|()| hip.primary(hip.current_gpu()).cache_preference.store(preference, Relaxed))
    }

    fn hipDeviceGetSharedMemConfig(_hip: &Runtime, bank_size: Out<u32>) -> Result {
        bank_size.set(abi::hipSharedMemBankSizeFourByte)
    }

    fn hipDeviceSetSharedMemConfig(_hip: &Runtime, bank_size: u32) -> Result {
        check_bank_size(bank_size)
    }

    fn hipDeviceEnablePeerAccess(hip: &Runtime, peer: i32, flags: u32) -> Result {
        enable_peer_access(hip, hip.gpu(peer), flags)
    }

    fn hipDeviceDisablePeerAccess(hip: &Runtime, peer: i32) -> Result {
        hip.set_peer_access(hip.gpu(peer)?, false)
    }

    /// The attributes are a rank, and then three things that every pair of GPUs can do.
    fn hipDeviceGetP2PAttribute(hip: &Runtime, value: Out<i32>, attribute: u32, source: i32, target: i32) -> Result {
        value.fill(|| {
            let (source, target) = (hip.gpu(source)?, hip.gpu(target)?);
            Status::InvalidDevice.unless(source != target, "a device is not its own peer")?;
            require(attribute <= abi::hipDevP2PAttrHipArrayAccessSupported, "the attribute is unknown")?;
            Ok(match attribute {
                abi::hipDevP2PAttrNativeAtomicSupported => {
                    hip.configuration().hardware.has_peer_atomics(source.slot(), target.slot()).into()
                }
                _ => (attribute != abi::hipDevP2PAttrPerformanceRank).into(),
            })
        })
    }

    fn hipExtGetLinkTypeAndHopCount(hip: &Runtime, one: i32, other: i32, link: Out<u32>, hops: Out<u32>) -> Result {
        const PCI_EXPRESS: u32 = 2;
        require(one != other && one.min(other) >= 0, "the devices are the same, or negative")?;
        link.set(PCI_EXPRESS).and(hops.set(1))?;
        hip.gpu(one.max(other)).map(drop)
    }
);

fn set_flags(hip: &Runtime, gpu: &Gpu, flags: u32) -> Result {
    const SCHEDULING: u32 = abi::hipDeviceScheduleMask;
    const KNOWN: u32 = SCHEDULING | abi::hipDeviceMapHost | abi::hipDeviceLmemResizeToMax;
    require(
        flags & !KNOWN == 0 && (flags & SCHEDULING).count_ones() <= 1,
        "the flags are unknown or contradict each other",
    )?;
    hip.primary(gpu).flags.store(flags & SCHEDULING, Relaxed);
    Ok(())
}

/// Each die of a GPU addresses its scratch memory with 32 bits.
fn most_scratch(gpu: &Gpu) -> u64 {
    u64::from(gpu.model().xccs) << 32
}

/// AMD's runtime tells negative codes from those that are too large.
fn limit_named(code: i32) -> Result<Limit> {
    Status::UnsupportedLimit.unless(code >= 0, "there is no such limit")?;
    match code as u32 {
        abi::hipLimitStackSize => Ok(Limit::StackBytes),
        abi::hipLimitPrintfFifoSize => Ok(Limit::PrintfBytes),
        abi::hipLimitMallocHeapSize => Ok(Limit::HeapBytes),
        _ => Err(Error::invalid("there is no such limit")),
    }
}

pub(super) fn enable_peer_access(hip: &Runtime, peer: Result<&Gpu>, flags: u32) -> Result {
    require(flags == 0, "the flags are not 0")?;
    hip.set_peer_access(peer?, true)
}

pub(super) fn check_cache_preference(preference: u32) -> Result {
    require(preference <= abi::hipFuncCachePreferEqual, "the cache preference is unknown")
}

/// LDS has banks of four bytes whatever is asked for.
pub(super) fn check_bank_size(bank_size: u32) -> Result {
    require(bank_size <= abi::hipSharedMemBankSizeEightByte, "the bank size is unknown")
}
