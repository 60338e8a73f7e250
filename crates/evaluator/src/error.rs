//! Why an expression has no value, in gdb's words where it has some.

use thiserror::Error;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Error {
    /// It is printed in the value's place.
    #[error("value is not available: <{0}>")]
    Unavailable(&'static str),
    #[error("Cannot access memory at address {0:#x}")]
    Memory(u64),
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub(crate) const OPTIMISED_OUT: Self = Self::Unavailable("optimized out");
}

pub(crate) fn fail<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Other(why.into()))
}
