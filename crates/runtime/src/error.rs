//! A failure: HIP's code for the program, and a reason for its user.

use std::borrow::Cow;

use platform::{Cause, Failure};

use crate::Status;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub status: Status,
    pub reason: Cow<'static, str>,
}

/// Fails with `hipErrorInvalidValue`, which is HIP's answer to most mistakes.
pub fn require(condition: bool, otherwise: &'static str) -> Result {
    Status::InvalidValue.unless(condition, otherwise)
}

impl Status {
    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> Error {
        Error { status: self, reason: reason.into() }
    }

    pub fn unless(self, condition: bool, reason: &'static str) -> Result {
        if condition { Ok(()) } else { Err(self.because(reason)) }
    }
}

impl Error {
    pub fn invalid(reason: impl Into<Cow<'static, str>>) -> Self {
        Status::InvalidValue.because(reason)
    }

    /// For the functions that have their own code for a common failure.
    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// For failures whose code alone would leave the user guessing.
    pub fn announced(self) -> Self {
        messages::say_once(&self.reason);
        self
    }
}

impl From<Failure> for Error {
    fn from(Failure { cause, reason }: Failure) -> Self {
        let status = match cause {
            Cause::InvalidArgument => Status::InvalidValue,
            Cause::OutOfMemory => Status::OutOfMemory,
            Cause::NoSuchSymbol => Status::NotFound,
            Cause::InvalidCode => Status::InvalidImage,
            Cause::NoCodeForGpu => Status::NoBinaryForGpu,
            Cause::NoGpu => Status::NoDevice,
            Cause::CannotStart => Status::NotInitialized,
            Cause::IllegalAddress => Status::IllegalAddress,
            Cause::LaunchOutOfResources => Status::LaunchOutOfResources,
            Cause::KernelFailed => Status::LaunchFailure,
            Cause::Internal => Status::Unknown,
        };
        Self { status, reason }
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
