//! The effects of the sliced graph. Addresses are the host's, and have been checked by then.

use std::sync::Arc;

/// Where the lanes' bytes lie, given the first operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaneLayout {
    /// One value, at that address.
    Scalar,
    /// One after the other.
    Dense,
    /// The same, for the lanes of the mask that follows the address and any data.
    Masked,
    /// At these distances from it.
    Offsets(Arc<[u32]>),
    /// The operand has an address for each lane.
    Pointers,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SliceTransfer {
    /// For each lane.
    pub bytes: u8,
    pub displacement: i32,
    pub layout: LaneLayout,
    pub prefetch: Prefetch,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prefetch {
    No,
    /// An access to global memory that is likely to run. Unless it is planned, nothing comes of it.
    Wanted,
    /// At these displacements from the address, or from each lane's, plus the distance in the last operand.
    Lines(Vec<i32>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SliceEffect {
    Load(SliceTransfer),
    /// The data follows the address: one value of up to 8 bytes, or dwords.
    Store(SliceTransfer),
    /// `(base, index, mask)`: a dword from `base + index * scale`. A 32-bit index is signed.
    Gather {
        scale: u8,
    },
    /// `(address, addend)`. The effect itself is the old value, here and below.
    FetchAdd,
    /// `(address, expected, new)`.
    CompareExchange,
    /// `(address, expected, new)`, for 16 aligned bytes. The last two are addresses too. It gives 1 if it has swapped.
    SwapQuad,
    Fence,
    /// It makes no code, but LLVM shares no load across it.
    Partition,
    /// A function, and its arguments after the context.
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
