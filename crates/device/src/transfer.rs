//! Copies and fills of boxes of bytes.

/// Where a box's rows lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

/// An extent is bytes in a row, rows in a slice, and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub source: Strided,
    pub target: Strided,
    pub extent: [u64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fill {
    pub target: Strided,
    pub extent: [u64; 3],
    /// Repeats from the start of each row.
    pub pattern: [u8; 4],
}

impl Strided {
    /// With no gaps between rows or slices.
    pub const fn packed(address: u64, [width, height, _]: [u64; 3]) -> Self {
        Self { address, row_pitch: width, slice_pitch: width.saturating_mul(height) }
    }

    pub const fn is_packed(&self, [width, height, depth]: [u64; 3]) -> bool {
        (height == 1 || self.row_pitch == width) && (depth == 1 || self.slice_pitch == width * height)
    }

    /// The address of a byte, unless it overflows.
    pub fn at(&self, [x, y, z]: [u64; 3]) -> Option<u64> {
        let offset = self.slice_pitch.checked_mul(z)?.checked_add(self.row_pitch.checked_mul(y)?)?;
        self.address.checked_add(offset)?.checked_add(x)
    }

    /// Just past the last byte of a box that is not empty.
    pub fn end(&self, [width, height, depth]: [u64; 3]) -> Option<u64> {
        self.at([width, height - 1, depth - 1])
    }

    pub fn rows(self, [_, height, depth]: [u64; 3]) -> impl Iterator<Item = u64> {
        let slices = (0..depth).map(move |z| self.address + z * self.slice_pitch);
        slices.flat_map(move |slice| (0..height).map(move |y| slice + y * self.row_pitch))
    }
}
