//! Which parts of a register are poison, and which load the poison came from.

/// Where a value came from: the number of a source, from 1 on, and a low bit that marks untouched padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoisonOrigin(pub u32);

impl PoisonOrigin {
    pub fn new(index: usize, is_padding: bool) -> Self {
        Self((index as u32 + 1) << 1 | u32::from(is_padding))
    }

    pub fn index(self) -> usize {
        (self.0 >> 1) as usize - 1
    }

    pub fn is_padding(self) -> bool {
        self.0 & 1 != 0
    }

    /// What is computed from padding is padding no more.
    pub fn computed(self) -> Self {
        Self(self.0 & !1)
    }
}

/// The lanes of a vector register, or the bits of a scalar one, that hold poison.
#[derive(Clone, Copy, Debug, Default)]
pub struct Taint {
    pub bits: u64,
    /// Of some of them. It is padding only if all are.
    pub origin: PoisonOrigin,
}

impl Taint {
    pub fn within(self, bits: u64) -> Self {
        Self { bits: self.bits & bits, ..self }
    }

    pub fn or(self, other: Self) -> Self {
        let takes_other = self.bits == 0 || other.bits != 0 && self.origin.is_padding();
        Self { bits: self.bits | other.bits, origin: if takes_other { other.origin } else { self.origin } }
    }

    /// All bits if `holds`, and else none.
    pub fn spread(self, holds: bool) -> Self {
        Self { bits: if holds { u64::MAX } else { 0 }, ..self }
    }

    pub fn lane(self, lane: usize) -> Self {
        self.spread(self.bits >> lane & 1 != 0)
    }

    pub fn computed(self) -> Self {
        Self { origin: self.origin.computed(), ..self }
    }
}
