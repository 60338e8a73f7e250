//! The record of an access.

use crate::order::WorkId;

/// What an access does, as far as races and initialisation go.
///
/// Machine code does not mark atomic loads and stores as the source does, so this is a judgement of the part that an
/// instruction plays: see [`crate::code::Site::touch`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Touch {
    #[default]
    None,
    Read,
    /// A load that expects others to write: an atomic or volatile one.
    Peek,
    Store,
    /// Several waves stored this same value, so a reader gets it whichever came first.
    Agreed,
    /// A store of data that is not initialised.
    Garbage,
    /// An atomic that adds to a total, or the like.
    Accumulate,
    /// An atomic that works a flag or a lock. Its partner may be an atomic store, which looks like any other.
    Signal,
    /// The same, and a loop around it may start from a plain load.
    CompareSwap,
    /// One in the loop that stands for a float's atomic addition.
    RetriedSum,
}

impl Touch {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Accumulate | Self::Signal | Self::CompareSwap | Self::RetriedSum)
    }

    pub fn is_sum(self) -> bool {
        matches!(self, Self::Accumulate | Self::RetriedSum)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::Agreed | Self::Garbage)
    }

    /// Whether the two need no order.
    pub fn goes_with(self, other: Self) -> bool {
        self.tolerates(other) || other.tolerates(self)
    }

    fn tolerates(self, other: Self) -> bool {
        match self {
            Self::None | Self::Peek | Self::CompareSwap => true,
            Self::Read | Self::Agreed => other == Self::Read,
            Self::Store | Self::Garbage => false,
            Self::Accumulate => other.is_atomic(),
            Self::Signal => other.is_atomic() || other.is_store(),
            Self::RetriedSum => other.is_atomic() || other == Self::Read,
        }
    }

    pub fn noun(self) -> &'static str {
        self.pick(["read", "write", "atomic update"])
    }

    pub fn participle(self) -> &'static str {
        self.pick(["read", "written", "updated"])
    }

    fn pick<T>(self, [read, store, atomic]: [T; 3]) -> T {
        match self {
            _ if self.is_atomic() => atomic,
            _ if self.is_store() => store,
            _ => read,
        }
    }
}

/// A copy fills in only `work` and `touch`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub work: WorkId,
    /// As [`crate::kernel::Place`] counts.
    pub wave: u32,
    /// Counts the accesses of the workgroup.
    pub time: u32,
    /// Of the instruction.
    pub offset: u32,
    /// What a store wrote, at its place in the aligned dword. For garbage, where that came from.
    pub value: u32,
    pub lane: u8,
    pub touch: Touch,
    /// How much earlier the wave began a store that may still be under way, and its workgroup last met. A flag stored
    /// now vouches for nothing since.
    pub unfenced_for: u8,
    pub unmet_for: u8,
}

impl Stamp {
    pub fn of_work(work: WorkId, touch: Touch) -> Self {
        Self { work, touch, ..Self::default() }
    }

    /// Keeps a later read by another wave of this read's workgroup, in the fields that only stores need.
    pub fn note_fellow_reader(&mut self, fellow: &Self) {
        if self.touch == Touch::Read {
            (self.value, self.unfenced_for) = (fellow.offset + 1, (fellow.wave ^ self.wave) as u8);
            self.unmet_for = fellow.lane;
        }
    }

    /// It is given this read's time. That is too early, which can hide a race but not invent one.
    #[inline]
    pub fn fellow_reader(&self) -> Option<Self> {
        let offset = self.value.checked_sub(1).filter(|_| self.touch == Touch::Read)?;
        Some(Self { wave: self.wave ^ u32::from(self.unfenced_for), offset, lane: self.unmet_for, value: 0, ..*self })
    }
}
