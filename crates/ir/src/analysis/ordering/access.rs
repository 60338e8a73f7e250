//! The effects that reach memory which other lanes can reach too.

use semantics::{Atomic, Space};

use crate::{Effect, LiftedKernel, Value};

/// A set of these bits.
pub type Spaces = u8;
pub const LDS: Spaces = 1;
pub const GLOBAL: Spaces = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedKind {
    Load,
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub struct SharedAccess {
    pub kind: SharedKind,
    pub spaces: Spaces,
    pub address: Value,
    pub bytes: u32,
    pub coherent: bool,
}

impl SharedAccess {
    pub fn of(kernel: &LiftedKernel, effect: Value) -> Option<Self> {
        let (access, address) = kernel.access(effect)?;
        let kind = match *kernel.effect(effect)? {
            Effect::Store(_) => SharedKind::Store,
            Effect::Atomic(_, atomic) => SharedKind::Atomic(atomic),
            _ => SharedKind::Load,
        };
        let spaces = match access.space {
            Space::Lds => LDS,
            Space::Global => GLOBAL,
            Space::Flat => LDS | GLOBAL,
            Space::Scratch => return None,
        };
        Some(Self { kind, spaces, address, bytes: access.bytes.into(), coherent: access.coherent })
    }

    pub fn is_global(self) -> bool {
        self.spaces & GLOBAL != 0
    }
}
