//! `hipError_t`, with the texts that programs know it by.

use std::ffi::CStr;

macro_rules! statuses {
    ($($name:ident = $code:ident, $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum Status {
            Success = 0,
            $($name = abi::$code,)*
        }

        impl Status {
            pub const fn from_code(code: u32) -> Option<Self> {
                match code {
                    0 => Some(Self::Success),
                    $(abi::$code => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static CStr {
                let name = match self {
                    Self::Success => "hipSuccess\0",
                    $(Self::$name => concat!(stringify!($code), "\0"),)*
                };
                CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()
            }

            pub const fn text(self) -> &'static CStr {
                match self {
                    Self::Success => c"no error",
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

statuses! {
    InvalidValue = hipErrorInvalidValue, c"invalid argument";
    OutOfMemory = hipErrorOutOfMemory, c"out of memory";
    NotInitialized = hipErrorNotInitialized, c"initialization error";
    Deinitialized = hipErrorDeinitialized, c"driver shutting down";
    ProfilerDisabled = hipErrorProfilerDisabled, c"profiler disabled while using external profiling tool";
    ProfilerNotInitialized = hipErrorProfilerNotInitialized, c"profiler is not initialized";
    ProfilerAlreadyStarted = hipErrorProfilerAlreadyStarted, c"profiler already started";
    ProfilerAlreadyStopped = hipErrorProfilerAlreadyStopped, c"profiler already stopped";
    InvalidConfiguration = hipErrorInvalidConfiguration, c"invalid configuration argument";
    InvalidPitchValue = hipErrorInvalidPitchValue, c"invalid pitch argument";
    InvalidSymbol = hipErrorInvalidSymbol, c"invalid device symbol";
    InvalidDevicePointer = hipErrorInvalidDevicePointer, c"invalid device pointer";
    InvalidMemcpyDirection = hipErrorInvalidMemcpyDirection, c"invalid copy direction for memcpy";
    InsufficientDriver = hipErrorInsufficientDriver, c"driver version is insufficient for runtime version";
    MissingConfiguration = hipErrorMissingConfiguration, c"__global__ function call is not configured";
    PriorLaunchFailure = hipErrorPriorLaunchFailure, c"unspecified launch failure in prior launch";
    InvalidDeviceFunction = hipErrorInvalidDeviceFunction, c"invalid device function";
    NoDevice = hipErrorNoDevice, c"no ROCm-capable device is detected";
    InvalidDevice = hipErrorInvalidDevice, c"invalid device ordinal";
    InvalidImage = hipErrorInvalidImage, c"device kernel image is invalid";
    InvalidContext = hipErrorInvalidContext, c"invalid device context";
    ContextAlreadyCurrent = hipErrorContextAlreadyCurrent, c"context is already current context";
    MapFailed = hipErrorMapFailed, c"mapping of buffer object failed";
    UnmapFailed = hipErrorUnmapFailed, c"unmapping of buffer object failed";
    ArrayIsMapped = hipErrorArrayIsMapped, c"array is mapped";
    AlreadyMapped = hipErrorAlreadyMapped, c"resource already mapped";
    NoBinaryForGpu = hipErrorNoBinaryForGpu, c"no kernel image is available for execution on the device";
    AlreadyAcquired = hipErrorAlreadyAcquired, c"resource already acquired";
    NotMapped = hipErrorNotMapped, c"resource not mapped";
    NotMappedAsArray = hipErrorNotMappedAsArray, c"resource not mapped as array";
    NotMappedAsPointer = hipErrorNotMappedAsPointer, c"resource not mapped as pointer";
    ECCNotCorrectable = hipErrorECCNotCorrectable, c"uncorrectable ECC error encountered";
    UnsupportedLimit = hipErrorUnsupportedLimit, c"limit is not supported on this architecture";
    ContextAlreadyInUse = hipErrorContextAlreadyInUse, c"exclusive-thread device already in use by a different thread";
    PeerAccessUnsupported = hipErrorPeerAccessUnsupported, c"peer access is not supported between these two devices";
    InvalidKernelFile = hipErrorInvalidKernelFile, c"invalid kernel file";
    InvalidGraphicsContext = hipErrorInvalidGraphicsContext, c"invalid OpenGL or DirectX context";
    InvalidSource = hipErrorInvalidSource, c"device kernel image is invalid";
    FileNotFound = hipErrorFileNotFound, c"file not found";
    SharedObjectSymbolNotFound = hipErrorSharedObjectSymbolNotFound, c"shared object symbol not found";
    SharedObjectInitFailed = hipErrorSharedObjectInitFailed, c"shared object initialization failed";
    OperatingSystem = hipErrorOperatingSystem, c"OS call failed or operation not supported on this OS";
    InvalidHandle = hipErrorInvalidHandle, c"invalid resource handle";
    IllegalState = hipErrorIllegalState, c"the operation cannot be performed in the present state";
    NotFound = hipErrorNotFound, c"named symbol not found";
    NotReady = hipErrorNotReady, c"device not ready";
    IllegalAddress = hipErrorIllegalAddress, c"an illegal memory access was encountered";
    LaunchOutOfResources = hipErrorLaunchOutOfResources, c"too many resources requested for launch";
    LaunchTimeOut = hipErrorLaunchTimeOut, c"the launch timed out and was terminated";
    PeerAccessAlreadyEnabled = hipErrorPeerAccessAlreadyEnabled, c"peer access is already enabled";
    PeerAccessNotEnabled = hipErrorPeerAccessNotEnabled, c"peer access has not been enabled";
    SetOnActiveProcess = hipErrorSetOnActiveProcess, c"cannot set while device is active in this process";
    ContextIsDestroyed = hipErrorContextIsDestroyed, c"context is destroyed";
    Assert = hipErrorAssert, c"device-side assert triggered";
    HostMemoryAlreadyRegistered = hipErrorHostMemoryAlreadyRegistered, c"part or all of the requested memory range is already mapped";
    HostMemoryNotRegistered = hipErrorHostMemoryNotRegistered, c"pointer does not correspond to a registered memory region";
    LaunchFailure = hipErrorLaunchFailure, c"unspecified launch failure";
    CooperativeLaunchTooLarge = hipErrorCooperativeLaunchTooLarge, c"too many blocks in cooperative launch";
    NotSupported = hipErrorNotSupported, c"operation not supported";
    StreamCaptureUnsupported = hipErrorStreamCaptureUnsupported, c"operation not permitted when stream is capturing";
    StreamCaptureInvalidated = hipErrorStreamCaptureInvalidated, c"operation failed due to a previous error during capture";
    StreamCaptureMerge = hipErrorStreamCaptureMerge, c"operation would result in a merge of separate capture sequences";
    StreamCaptureUnmatched = hipErrorStreamCaptureUnmatched, c"capture was not ended in the same stream as it began";
    StreamCaptureUnjoined = hipErrorStreamCaptureUnjoined, c"capturing stream has unjoined work";
    StreamCaptureIsolation = hipErrorStreamCaptureIsolation, c"dependency created on uncaptured work in another stream";
    StreamCaptureImplicit = hipErrorStreamCaptureImplicit, c"operation would make the legacy stream depend on a capturing blocking stream";
    CapturedEvent = hipErrorCapturedEvent, c"operation not permitted on an event last recorded in a capturing stream";
    StreamCaptureWrongThread = hipErrorStreamCaptureWrongThread, c"attempt to terminate a thread-local capture sequence from another thread";
    GraphExecUpdateFailure = hipErrorGraphExecUpdateFailure, c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    InvalidChannelDescriptor = hipErrorInvalidChannelDescriptor, c"invalid channel descriptor";
    InvalidTexture = hipErrorInvalidTexture, c"invalid texture";
    InvalidResourceType = hipErrorInvalidResourceType, c"invalid resource type";
    InvalidResourceConfiguration = hipErrorInvalidResourceConfiguration, c"invalid resource configuration";
    StreamDetached = hipErrorStreamDetached, c"the stream's execution context has been destroyed";
    Unknown = hipErrorUnknown, c"unknown error";
    RuntimeMemory = hipErrorRuntimeMemory, c"runtime memory call returned error";
    RuntimeOther = hipErrorRuntimeOther, c"runtime call other than memory returned error";
    InvalidClusterSize = hipErrorInvalidClusterSize, c"invalid cluster size";
}
