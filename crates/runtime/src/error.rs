//! A failure: HIP's code for the program, and a reason for its user.

use std::borrow::Cow;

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

impl From<codeobj::Error> for Error {
    fn from(error: codeobj::Error) -> Self {
        let is_foreign = matches!(error, codeobj::Error::NoCode { .. });
        if is_foreign { Status::NoBinaryForGpu } else { Status::InvalidImage }.because(error.to_string()).announced()
    }
}

impl From<device::Error> for Error {
    fn from(error: device::Error) -> Self {
        match error {
            device::Error::Code(error) => error.into(),
            device::Error::OutOfMemory(_) => Status::OutOfMemory.because(error.to_string()),
            device::Error::System(_) => Self::invalid(error.to_string()),
        }
    }
}
