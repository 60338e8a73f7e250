//! The variables with which people make a program wait for each launch or copy, to find the one that fails.

use std::env;

use crate::Result;
use crate::stream::Stream;

/// Each is a sum of 1, to wait for the stream before the work is queued, and 2, to wait after.
#[derive(Clone, Copy)]
pub struct Waits(u32);

pub struct Serialization {
    pub kernels: Waits,
    /// Fills count as copies.
    pub copies: Waits,
}

impl Waits {
    const BEFORE: u32 = 1;
    const AFTER: u32 = 2;

    pub fn around(self, stream: &Stream, enqueue: impl FnOnce() -> Result) -> Result {
        if self.0 & Self::BEFORE != 0 {
            stream.drain();
        }
        enqueue()?;
        if self.0 & Self::AFTER != 0 {
            stream.drain();
            stream.gpu.outcome()?;
        }
        Ok(())
    }
}

impl Serialization {
    /// As in AMD's runtime, a value that is no number counts as 0.
    pub fn from_env() -> Self {
        let number = |name| env::var(name).ok().and_then(|text| text.trim().parse::<u32>().ok()).unwrap_or(0);
        let blocking = if number("HIP_LAUNCH_BLOCKING") == 0 { 0 } else { Waits::AFTER };
        Self { kernels: Waits(number("AMD_SERIALIZE_KERNEL") | blocking), copies: Waits(number("AMD_SERIALIZE_COPY")) }
    }
}
