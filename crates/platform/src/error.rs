//! Why the core could not do something. Each front has its own codes for the causes.

use std::borrow::Cow;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub reason: Cow<'static, str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    InvalidArgument,
    OutOfMemory,
    /// A code object has no kernel or variable of that name.
    NoSuchSymbol,
    InvalidCode,
    NoCodeForGpu,
    NoGpu,
    /// A setting is wrong, or the process was forked after the core had started.
    CannotStart,
    /// This cause and those after it are a GPU's standing fault.
    IllegalAddress,
    LaunchOutOfResources,
    KernelFailed,
    /// rosehip itself has a bug.
    Internal,
}

impl Cause {
    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> Failure {
        Failure { cause: self, reason: reason.into() }
    }

    pub fn unless(self, condition: bool, reason: &'static str) -> Result {
        if condition { Ok(()) } else { Err(self.because(reason)) }
    }
}

impl Failure {
    /// Says the reason on standard error, for failures whose code alone would leave the user guessing.
    pub fn announced(self) -> Self {
        messages::say_once(&self.reason);
        self
    }
}

impl From<codeobj::Error> for Failure {
    fn from(error: codeobj::Error) -> Self {
        let is_foreign = matches!(error, codeobj::Error::NoCode { .. });
        if is_foreign { Cause::NoCodeForGpu } else { Cause::InvalidCode }.because(error.to_string()).announced()
    }
}

impl From<device::Error> for Failure {
    fn from(error: device::Error) -> Self {
        match error {
            device::Error::Code(error) => error.into(),
            device::Error::OutOfMemory(_) => Cause::OutOfMemory.because(error.to_string()),
            device::Error::System(_) => Cause::InvalidArgument.because(error.to_string()),
        }
    }
}
