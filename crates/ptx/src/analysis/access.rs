//! The effects that reach memory which other lanes can reach too.

use ir::{Effect, Kernel, Value};
use semantics::{Atomic, Space};

/// A set of these bits.
pub type Spaces = u8;
pub const LDS: Spaces = 1;
pub const GLOBAL: Spaces = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub kind: Kind,
    pub spaces: Spaces,
    pub address: Value,
    pub bytes: u32,
    pub coherent: bool,
}

impl Access {
    pub fn of(kernel: &Kernel, effect: Value) -> Option<Self> {
        let (kind, access, address) = match *kernel.effect(effect)? {
            Effect::LoadScalars(access) => (Kind::Load, access, 0),
            Effect::Load(access) => (Kind::Load, access, 1),
            Effect::Store(access) => (Kind::Store, access, 1),
            Effect::Atomic(access, atomic) => (Kind::Atomic(atomic), access, 1),
            _ => return None,
        };
        let spaces = match access.space {
            Space::Lds => LDS,
            Space::Global => GLOBAL,
            Space::Flat => LDS | GLOBAL,
            Space::Scratch => return None,
        };
        let address = kernel.graph[effect].args[address];
        Some(Self { kind, spaces, address, bytes: access.bytes.into(), coherent: access.coherent })
    }

    pub fn is_global(self) -> bool {
        self.spaces & GLOBAL != 0
    }
}
