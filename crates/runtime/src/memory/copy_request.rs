//! The three ways in which programs describe a copy.

use abi::hipPitchedPtr;

use crate::{Error, Handle, Result, Status};

#[derive(Clone, Copy, Debug)]
pub enum CopyRequest {
    Linear(LinearCopy),
    Volume(Copy3D),
    Driver(DriverCopy),
}

#[derive(Clone, Copy, Debug)]
pub struct LinearCopy {
    pub target: u64,
    pub source: u64,
    pub size: u64,
    pub kind: CopyKind,
}

/// `hipMemcpyKind`. The pointers decide what is copied where; this only says what the program believes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct CopyKind(pub u32);

/// `hipMemoryType`, as numbered from HIP 6 on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct MemoryType(pub u32);

/// What `hipMemcpy3DParms` says. Along x, it counts texels where an array is concerned, and otherwise bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Copy3D {
    pub source: CopyEndpoint,
    pub target: CopyEndpoint,
    pub extent: [u64; 3],
    pub kind: CopyKind,
}

/// Either the array or the pointer is null.
#[derive(Clone, Copy, Debug, Default)]
pub struct CopyEndpoint {
    pub array: Handle,
    pub origin: [u64; 3],
    pub pointer: hipPitchedPtr,
}

/// What `HIP_MEMCPY3D` says. Along x, it counts bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct DriverCopy {
    pub source: Side,
    pub target: Side,
    pub extent: [u64; 3],
}

/// `memory_type` says which of `host`, `device` and `array` counts. A pitch or height of 0 leaves no gaps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Side {
    pub origin: [u64; 3],
    pub level: u64,
    pub memory_type: MemoryType,
    pub host: u64,
    pub device: u64,
    pub array: Handle,
    pub pitch: u64,
    pub height: u64,
}

impl MemoryType {
    pub const HOST: Self = Self(abi::hipMemoryTypeHost);
    pub const DEVICE: Self = Self(abi::hipMemoryTypeDevice);
    pub const MANAGED: Self = Self(abi::hipMemoryTypeManaged);
    pub const ARRAY: Self = Self(abi::hipMemoryTypeArray);
    pub const UNIFIED: Self = Self(abi::hipMemoryTypeUnified);
}

impl CopyKind {
    pub const HOST_TO_HOST: Self = Self(abi::hipMemcpyHostToHost);
    pub const HOST_TO_DEVICE: Self = Self(abi::hipMemcpyHostToDevice);
    pub const DEVICE_TO_HOST: Self = Self(abi::hipMemcpyDeviceToHost);
    pub const DEVICE_TO_DEVICE: Self = Self(abi::hipMemcpyDeviceToDevice);
    pub const DEFAULT: Self = Self(abi::hipMemcpyDefault);
    const WITHOUT_COMPUTE_UNITS: Self = Self(abi::hipMemcpyDeviceToDeviceNoCU);

    /// Of the source and the target.
    pub fn memory_types(self) -> Result<[MemoryType; 2]> {
        match self {
            Self::HOST_TO_HOST => Ok([MemoryType::HOST, MemoryType::HOST]),
            Self::HOST_TO_DEVICE => Ok([MemoryType::HOST, MemoryType::DEVICE]),
            Self::DEVICE_TO_HOST => Ok([MemoryType::DEVICE, MemoryType::HOST]),
            Self::DEVICE_TO_DEVICE | Self::WITHOUT_COMPUTE_UNITS => Ok([MemoryType::DEVICE; 2]),
            Self::DEFAULT => Ok([MemoryType::UNIFIED; 2]),
            _ => Err(Status::InvalidMemcpyDirection.because("the kind of copy is unknown")),
        }
    }

    fn between(source: MemoryType, target: MemoryType) -> Self {
        match [source, target].map(|it| if it == MemoryType::ARRAY { MemoryType::DEVICE } else { it }) {
            [MemoryType::HOST, MemoryType::HOST] => Self::HOST_TO_HOST,
            [MemoryType::HOST, MemoryType::DEVICE] => Self::HOST_TO_DEVICE,
            [MemoryType::DEVICE, MemoryType::HOST] => Self::DEVICE_TO_HOST,
            [MemoryType::DEVICE, MemoryType::DEVICE] => Self::DEVICE_TO_DEVICE,
            _ => Self::DEFAULT,
        }
    }
}

impl Side {
    pub fn pointer(memory_type: MemoryType, address: u64, pitch: u64) -> Self {
        Self { memory_type, host: address, device: address, pitch, ..Self::default() }
    }

    pub fn array(array: Handle, origin: [u64; 3]) -> Self {
        Self { origin, memory_type: MemoryType::ARRAY, array, ..Self::default() }
    }

    pub(crate) fn address(&self) -> u64 {
        if self.memory_type == MemoryType::HOST { self.host } else { self.device }
    }
}

impl CopyRequest {
    pub fn kind(&self) -> CopyKind {
        match self {
            Self::Linear(LinearCopy { kind, .. }) | Self::Volume(Copy3D { kind, .. }) => *kind,
            Self::Driver(copy) => CopyKind::between(copy.source.memory_type, copy.target.memory_type),
        }
    }

    /// Of the source and the target. An array has 0.
    pub(crate) fn addresses(&self) -> [u64; 2] {
        match self {
            Self::Linear(copy) => [copy.source, copy.target],
            Self::Volume(copy) => [copy.source, copy.target].map(|place| place.pointer.ptr),
            Self::Driver(copy) => [copy.source, copy.target].map(|side| side.address()),
        }
    }

    /// `texel_bytes` gives the size of an array's texels.
    pub(super) fn to_driver(self, texel_bytes: impl Fn(Handle) -> Result<u64>) -> Result<DriverCopy> {
        let Copy3D { source, target, extent: [width, height, depth], kind } = match self {
            Self::Driver(copy) => return Ok(copy),
            _ => self.to_volume(&texel_bytes)?,
        };
        let side = |place: CopyEndpoint, memory_type| -> Result<(Side, Option<u64>)> {
            let CopyEndpoint { array, origin: [x, y, z], pointer } = place;
            match (array, pointer.ptr) {
                (0, 1..) => {
                    let side = Side::pointer(memory_type, pointer.ptr, pointer.pitch);
                    Ok((Side { origin: place.origin, height: pointer.ysize, ..side }, None))
                }
                (1.., 0) => {
                    let bytes = texel_bytes(array)?;
                    Ok((Side::array(array, [x.saturating_mul(bytes), y, z]), Some(bytes)))
                }
                _ => Err(Error::invalid("each side of a copy needs either an array or a pointer")),
            }
        };
        let [source_type, target_type] = kind.memory_types()?;
        let ((source, source_bytes), (target, target_bytes)) = (side(source, source_type)?, side(target, target_type)?);
        if source_bytes.zip(target_bytes).is_some_and(|(source, target)| source != target) {
            return Err(Error::invalid("the arrays have texels of different sizes"));
        }
        let width = width.saturating_mul(source_bytes.or(target_bytes).unwrap_or(1));
        Ok(DriverCopy { source, target, extent: [width, height, depth] })
    }

    pub(super) fn to_volume(self, texel_bytes: &dyn Fn(Handle) -> Result<u64>) -> Result<Copy3D> {
        let DriverCopy { source, target, extent: [width, height, depth] } = match self {
            Self::Volume(copy) => return Ok(copy),
            Self::Driver(copy) => copy,
            Self::Linear(LinearCopy { target, source, size, .. }) => {
                let side = |address| Side::pointer(MemoryType::UNIFIED, address, size);
                DriverCopy { source: side(source), target: side(target), extent: [size, 1, 1] }
            }
        };
        let place = |side: Side| -> Result<(CopyEndpoint, u64)> {
            let [x, y, z] = side.origin;
            if side.memory_type == MemoryType::ARRAY {
                let bytes = texel_bytes(side.array)?;
                return Ok((
                    CopyEndpoint { array: side.array, origin: [x / bytes, y, z], ..CopyEndpoint::default() },
                    bytes,
                ));
            }
            let pointer = hipPitchedPtr { ptr: side.address(), pitch: side.pitch, xsize: width, ysize: side.height };
            Ok((CopyEndpoint { array: 0, origin: side.origin, pointer }, 1))
        };
        let ((source, source_bytes), (target, target_bytes)) = (place(source)?, place(target)?);
        Ok(Copy3D {
            source,
            target,
            extent: [width / source_bytes.max(target_bytes), height, depth],
            kind: self.kind(),
        })
    }
}
