//! What texture code needs besides arithmetic: branches and memory.

use alu::{Alu, Bits, Bool, U32, U64};

/// A bit for each of a texel's four channels, or for each of its words.
pub type ChannelMask = u8;

/// Where a texel lies, if it exists.
#[derive(Clone, Copy)]
pub struct TexelPlace<A> {
    pub address: U64<A>,
    pub exists: Bool<A>,
}

/// A texel in memory, as up to four words of one size.
#[derive(Clone, Copy)]
pub struct TexelWords<A> {
    pub place: TexelPlace<A>,
    /// The size of each word, which is 1, 2 or 4.
    pub bytes: u32,
    pub count: U32<A>,
}

pub trait TextureUnit {
    type Alu: Alu;

    /// Branches on a condition that is the same in every lane. `side` is told which side it is on.
    fn either<const N: usize>(
        &mut self,
        condition: Bool<Self::Alu>,
        side: impl FnMut(&mut Self, bool) -> [U32<Self::Alu>; N],
    ) -> [U32<Self::Alu>; N];

    /// Words that do not exist read as zero. Those that are not `wanted` may read as anything.
    fn read_texel(&mut self, texel: TexelWords<Self::Alu>, wanted: ChannelMask) -> [U32<Self::Alu>; 4];

    /// Writes the low bytes of each word that exists.
    fn write_texel(&mut self, texel: TexelWords<Self::Alu>, words: [U32<Self::Alu>; 4]);
}

/// Memory from which a [`TextureUnit`] that computes is made. Each texel is one access.
pub trait TexelMemory {
    fn read_bytes(&mut self, address: u64, bytes: &mut [u8]);
    fn write_bytes(&mut self, address: u64, bytes: &[u8]);
}

impl<M: TexelMemory> TextureUnit for M {
    type Alu = Bits;

    #[inline(always)]
    fn either<const N: usize>(
        &mut self,
        condition: Bool<Bits>,
        mut side: impl FnMut(&mut Self, bool) -> [U32<Bits>; N],
    ) -> [U32<Bits>; N] {
        side(self, condition.get())
    }

    #[inline(always)]
    fn read_texel(&mut self, texel: TexelWords<Bits>, _: ChannelMask) -> [U32<Bits>; 4] {
        let (mut bytes, size) = ([0; 16], texel.bytes as usize);
        if texel.place.exists.get() {
            self.read_bytes(texel.place.address.get(), &mut bytes[..size * texel.count.get() as usize]);
        }
        let word = |index: usize| {
            U32::from(match size {
                1 => bytes[index].into(),
                2 => u16::from_le_bytes(bytes.as_chunks().0[index]).into(),
                _ => u32::from_le_bytes(bytes.as_chunks().0[index]),
            })
        };
        [word(0), word(1), word(2), word(3)]
    }

    fn write_texel(&mut self, texel: TexelWords<Bits>, words: [U32<Bits>; 4]) {
        let (mut bytes, size) = ([0; 16], texel.bytes as usize);
        // Each word overwrites the surplus bytes of the one before.
        for (index, word) in words.iter().enumerate() {
            bytes[index * size..][..4].copy_from_slice(&word.get().to_le_bytes());
        }
        if texel.place.exists.get() {
            self.write_bytes(texel.place.address.get(), &bytes[..size * texel.count.get() as usize]);
        }
    }
}

impl TexelMemory for Vec<u8> {
    fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self[address as usize..][..bytes.len()]);
    }

    fn write_bytes(&mut self, address: u64, bytes: &[u8]) {
        self[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}
