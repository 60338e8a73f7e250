//! The optimisations by name, so that a test can run one alone and a developer can measure what it is worth.

use std::sync::LazyLock;

use strum::{Display, EnumString, VariantArray};

/// Lists passes to switch off, separated by commas.
const VARIABLE: &str = "ROSEHIP_SKIP_PASSES";

/// Results never depend on whether one of these runs. Each has a file of its name in `tests/passes`.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    // Every back end has these, from this crate.
    ReadArguments,
    TestLanes,
    MergeMasks,
    DropBlends,
    ResolveFlat,
    DelayBarriers,
    // These are too, but only the CPU has them.
    ForwardStack,
    KnownConditions,
    UnrollWaves,
    // These are in `codegen`.
    Tiles,
    Windows,
    PackMasks,
    SerialLoops,
    FollowRows,
    CheckAhead,
    Prefetch,
    // These are in `ptx`.
    SpecialiseTextures,
    UniformMasks,
    AddingLoops,
    PinIdleTests,
    StaleMasks,
    LibraryFunctions,
    MergeHalves,
    KeepFragments,
    LoadFragments,
    NarrowRanges,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassSet(u32);

impl PassSet {
    pub fn of(passes: impl IntoIterator<Item = Pass>) -> Self {
        Self(passes.into_iter().fold(0, |bits, pass| bits | 1 << pass as u32))
    }

    /// All passes, apart from those that the environment switches off. A wrong name there panics.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<PassSet> = LazyLock::new(|| {
            let names = std::env::var(VARIABLE).unwrap_or_default();
            let pass =
                |name: &str| name.parse().unwrap_or_else(|_| panic!("{VARIABLE} names {name:?}, which is no pass"));
            let skipped: Vec<Pass> = names.split_terminator(',').map(pass).collect();
            PassSet::of(Pass::all().filter(|pass| !skipped.contains(pass)))
        });
        *CHOSEN
    }

    pub fn contains(self, pass: Pass) -> bool {
        self.0 >> pass as u32 & 1 != 0
    }
}

impl Pass {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }
}
