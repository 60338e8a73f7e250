//! The bits of [`crate::Access::policy`].

/// `sc0` on gfx942 and gfx950. In every generation, an atomic with this bit returns the old value.
pub const GLC: u8 = 1;
/// `nt` on gfx942 and gfx950.
pub const SLC: u8 = 2;
pub const DLC: u8 = 4;
/// `sc1` on gfx942 and gfx950.
pub const SCC: u8 = 16;
/// gfx12 has a temporal hint in the three low bits and a scope in the next two.
pub const SCOPE_SHIFT: u8 = 3;
