//! The part that an access plays in races and in initialisation.

/// What an access does, as far as races and initialisation go.
///
/// Machine code does not mark atomic loads and stores as the source does, so this is a judgement of the part that an
/// instruction plays: see `CodeSite::touch`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Touch {
    #[default]
    None,
    Read,
    /// A load that expects others to write: an atomic or volatile one.
    AcquireLoad,
    Store,
    /// Several waves stored this same value, so a reader gets it whichever came first.
    Agreed,
    /// A store of data that is not initialised.
    Poison,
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
        matches!(self, Self::Store | Self::Agreed | Self::Poison)
    }

    /// Whether the two need no order.
    pub fn goes_with(self, other: Self) -> bool {
        self.tolerates(other) || other.tolerates(self)
    }

    fn tolerates(self, other: Self) -> bool {
        match self {
            Self::None | Self::AcquireLoad | Self::CompareSwap => true,
            Self::Read | Self::Agreed => other == Self::Read,
            Self::Store | Self::Poison => false,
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
