//! `hsa_status_t`, and why a call has failed.

use std::borrow::Cow;
use std::ffi::CStr;

use platform::{Cause, Failure};

use crate::constants;

pub type Result<T = ()> = std::result::Result<T, Error>;

pub struct Error {
    /// A client's callback may give any number.
    pub code: u32,
    pub reason: Cow<'static, str>,
}

macro_rules! statuses {
    ($($name:ident $constant:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum Status {
            $($name = constants::$constant,)*
        }

        impl Status {
            const ALL: &[(Self, &str)] = &[$((Self::$name, concat!(stringify!($constant), ": ", $text, "\0")),)*];
        }
    };
}

statuses! {
    Success HSA_STATUS_SUCCESS "The call succeeded."
    Break HSA_STATUS_INFO_BREAK "A callback ended the iteration."
    Failed HSA_STATUS_ERROR "The call failed."
    InvalidArgument HSA_STATUS_ERROR_INVALID_ARGUMENT "An argument is wrong."
    InvalidQueueCreation HSA_STATUS_ERROR_INVALID_QUEUE_CREATION "The agent cannot have such a queue."
    InvalidAllocation HSA_STATUS_ERROR_INVALID_ALLOCATION "The allocation is unknown or cannot be made."
    InvalidAgent HSA_STATUS_ERROR_INVALID_AGENT "The handle is not a suitable agent."
    InvalidRegion HSA_STATUS_ERROR_INVALID_REGION "The handle is not a region."
    InvalidSignal HSA_STATUS_ERROR_INVALID_SIGNAL "The handle is not a signal."
    InvalidQueue HSA_STATUS_ERROR_INVALID_QUEUE "The pointer is not a queue."
    OutOfResources HSA_STATUS_ERROR_OUT_OF_RESOURCES "There is not enough memory, or there is no GPU."
    InvalidPacketFormat HSA_STATUS_ERROR_INVALID_PACKET_FORMAT "The packet is malformed."
    ResourceFree HSA_STATUS_ERROR_RESOURCE_FREE "A resource could not be released."
    NotInitialized HSA_STATUS_ERROR_NOT_INITIALIZED "The runtime has not been started."
    RefcountOverflow HSA_STATUS_ERROR_REFCOUNT_OVERFLOW "The runtime has been started too often."
    IncompatibleArguments HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS "The arguments do not go together."
    InvalidIndex HSA_STATUS_ERROR_INVALID_INDEX "The index is out of range."
    InvalidIsa HSA_STATUS_ERROR_INVALID_ISA "The handle is not an instruction set."
    InvalidCodeObject HSA_STATUS_ERROR_INVALID_CODE_OBJECT "The code object is unknown or damaged."
    InvalidExecutable HSA_STATUS_ERROR_INVALID_EXECUTABLE "The handle is not an executable."
    FrozenExecutable HSA_STATUS_ERROR_FROZEN_EXECUTABLE "The executable is frozen."
    InvalidSymbolName HSA_STATUS_ERROR_INVALID_SYMBOL_NAME "No symbol has that name."
    VariableAlreadyDefined HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED "The variable has a definition already."
    VariableUndefined HSA_STATUS_ERROR_VARIABLE_UNDEFINED "The variable has no definition."
    Exception HSA_STATUS_ERROR_EXCEPTION "A kernel trapped or failed."
    InvalidIsaName HSA_STATUS_ERROR_INVALID_ISA_NAME "No instruction set has that name."
    InvalidCodeSymbol HSA_STATUS_ERROR_INVALID_CODE_SYMBOL "The handle is not a code object's symbol."
    InvalidExecutableSymbol HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL "The handle is not an executable's symbol."
    InvalidFile HSA_STATUS_ERROR_INVALID_FILE "The file cannot be read."
    InvalidCodeObjectReader HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER "The handle is not a reader of code objects."
    InvalidCache HSA_STATUS_ERROR_INVALID_CACHE "The handle is not a cache."
    InvalidWavefront HSA_STATUS_ERROR_INVALID_WAVEFRONT "The handle is not a wavefront."
    InvalidSignalGroup HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP "The handle is not a group of signals."
    InvalidRuntimeState HSA_STATUS_ERROR_INVALID_RUNTIME_STATE "The runtime cannot do that now."
    Fatal HSA_STATUS_ERROR_FATAL "The queue has failed, and the process may have to end."
    InvalidMemoryPool HSA_STATUS_ERROR_INVALID_MEMORY_POOL "The handle is not a memory pool."
    ApertureViolation HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION "A kernel overflowed its stack."
    IllegalInstruction HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION "A kernel reached an instruction that cannot run."
    MemoryFault HSA_STATUS_ERROR_MEMORY_FAULT "A kernel or a copy used memory that it has no access to."
    CuMaskReduced HSA_STATUS_CU_MASK_REDUCED "Some of the compute units in the mask are disabled."
    OutOfRegisters HSA_STATUS_ERROR_OUT_OF_REGISTERS "A kernel needs too many registers."
    ResourceBusy HSA_STATUS_ERROR_RESOURCE_BUSY "The resource is in use."
    NotSupported HSA_STATUS_ERROR_NOT_SUPPORTED "rosehip does not implement that."
    ImageFormatUnsupported HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED "Images cannot have that format."
    ImageSizeUnsupported HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED "Images cannot have that size."
    ImagePitchUnsupported HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED "Images cannot have that pitch."
    SamplerUnsupported HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED "Samplers cannot have those settings."
}

impl Status {
    pub fn of_code(code: u32) -> Option<(Self, &'static CStr)> {
        let (status, text) = Self::ALL.iter().find(|(status, _)| *status as u32 == code)?;
        Some((*status, CStr::from_bytes_with_nul(text.as_bytes()).ok()?))
    }

    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> Error {
        Error { code: self as u32, reason: reason.into() }
    }

    pub fn unless(self, condition: bool, reason: &'static str) -> Result {
        if condition { Ok(()) } else { Err(self.because(reason)) }
    }
}

pub fn require(condition: bool, reason: &'static str) -> Result {
    Status::InvalidArgument.unless(condition, reason)
}

impl Error {
    pub fn invalid(reason: impl Into<Cow<'static, str>>) -> Self {
        Status::InvalidArgument.because(reason)
    }

    pub fn unknown_attribute(attribute: u32) -> Self {
        Self::invalid(format!("the attribute {attribute:#x} is unknown"))
    }

    /// Says the reason on standard error, for failures whose code alone would leave the user guessing.
    pub fn announced(self) -> Self {
        messages::say_once(&self.reason);
        self
    }
}

/// What a client's callback has returned, which ends an iteration unless it is success.
pub fn of_callback(code: u32) -> Result {
    if code == Status::Success as u32 { Ok(()) } else { Err(Error { code, reason: "a callback returned that".into() }) }
}

impl From<Failure> for Error {
    fn from(Failure { cause, reason }: Failure) -> Self {
        let status = match cause {
            Cause::InvalidArgument => Status::InvalidArgument,
            Cause::OutOfMemory | Cause::NoGpu | Cause::LaunchOutOfResources => Status::OutOfResources,
            Cause::NoSuchSymbol => Status::InvalidSymbolName,
            Cause::InvalidCode => Status::InvalidCodeObject,
            Cause::NoCodeForGpu => Status::IncompatibleArguments,
            Cause::IllegalAddress => Status::MemoryFault,
            Cause::KernelFailed => Status::Exception,
            Cause::CannotStart | Cause::Internal => Status::Failed,
        };
        status.because(reason)
    }
}

impl From<codeobj::Error> for Error {
    fn from(error: codeobj::Error) -> Self {
        Failure::from(error).into()
    }
}

impl From<device::Error> for Error {
    fn from(error: device::Error) -> Self {
        Failure::from(error).into()
    }
}
