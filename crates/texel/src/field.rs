//! The position of a field in a descriptor, which serves both to encode and to decode it.

use alu::{Alu, I32, U32};

#[derive(Clone, Copy)]
pub struct Field {
    pub dword: usize,
    first: u32,
    bits: u32,
}

impl Field {
    pub const fn new(dword: usize, first: u32, bits: u32) -> Self {
        Self { dword, first, bits }
    }

    /// The greatest unsigned value that the field holds.
    pub const fn largest(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    #[inline(always)]
    pub fn get<A: Alu>(self, dwords: &[U32<A>]) -> U32<A> {
        dwords[self.dword].field(self.first, self.bits)
    }

    #[inline(always)]
    pub fn get_signed<A: Alu>(self, dwords: &[U32<A>]) -> I32<A> {
        dwords[self.dword].signed_field(self.first, self.bits)
    }
}

/// Makes a descriptor with these values, each cut to its field. All other bits are zero.
pub fn encode<const N: usize>(fields: impl IntoIterator<Item = (Field, u32)>) -> [u32; N] {
    let mut dwords = [0; N];
    for (field, value) in fields {
        dwords[field.dword] |= (value & field.largest()) << field.first;
    }
    dwords
}

/// Buffer and image descriptors both start with the two parts of an address.
pub const ADDRESS: [Field; 2] = [Field::new(0, 0, 32), Field::new(1, 0, 16)];

pub fn address(address: u64) -> [(Field, u32); 2] {
    [(ADDRESS[0], address as u32), (ADDRESS[1], (address >> 32) as u32)]
}
