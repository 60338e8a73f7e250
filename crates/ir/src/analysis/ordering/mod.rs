//! The order of accesses that AMD's code counts on without saying so.
//!
//! A back end needs it if its memory is weakly ordered, or if it runs a wave's lanes as threads. On x86, with lanes in
//! lock step and a workgroup on one thread, that order holds by itself.

mod access;
mod fences;
mod footprint;
mod meetings;
mod signals;

pub use self::fences::{FenceScope, Fences};
pub use self::meetings::Meetings;
pub use self::signals::FlagAccesses;
use crate::LiftedKernel;

pub struct MemoryOrder {
    pub signals: FlagAccesses,
    /// These keep the order between waves.
    pub fences: Fences,
    /// These keep the order between the lanes of one wave.
    pub meetings: Meetings,
}

impl MemoryOrder {
    /// Takes the waits out of a kernel that was lifted whole, since the fences stand for them. `block` is the size of
    /// its workgroups, and `has_lds` says whether they have any LDS.
    pub fn find(kernel: &mut LiftedKernel, block: [u32; 3], has_lds: bool) -> Self {
        let signals = FlagAccesses::find(kernel);
        let fences = Fences::find(kernel, &signals);
        let meetings =
            if block == [1; 3] { Meetings::default() } else { Meetings::find(kernel, has_lds, &signals, &fences) };
        Self { signals, fences, meetings }
    }
}
