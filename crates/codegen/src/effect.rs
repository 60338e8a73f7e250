//! The effects of the sliced graph. Addresses are the host's, and nothing is checked.

use std::sync::Arc;

/// Where the lanes' bytes lie, given the first operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One value, at that address.
    Scalar,
    /// One after the other.
    Dense,
    /// The same, for the lanes of the mask in the last operand. Only for 4 or 8 bytes.
    Masked,
    /// At these distances from it.
    Offsets(Arc<[u32]>),
    /// The operand has an address for each lane.
    Pointers,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// For each lane.
    pub bytes: u8,
    pub displacement: i32,
    pub layout: Layout,
    /// Whether a load also asks for what lies some way ahead.
    pub prefetches: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Load(Transfer),
    /// The data follows the address: one value of up to 8 bytes, or dwords.
    Store(Transfer),
    /// `(base, index, mask)`: a dword from `base + index * scale`. A 32-bit index is signed.
    Gather {
        scale: u8,
    },
    /// `(address, addend)`. The effect itself is the old value, here and below.
    FetchAdd,
    /// `(address, expected, new)`.
    CompareExchange,
    Fence,
    /// `(function, request)`.
    Call,
    /// `(frame, value)`.
    Save {
        offset: u32,
    },
    /// `(frame)`.
    Restore {
        offset: u32,
    },
}
