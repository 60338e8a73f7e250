//! Instruction sets, and the facts about them that execution depends on.

/// A family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// One instruction set: a column of the opcode tables. Several GPUs may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    Gfx900,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1010,
    Gfx1011,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
    Gfx1250,
}

impl Architecture {
    pub const ALL: [Self; 13] = [
        Self::Gfx900,
        Self::Gfx906,
        Self::Gfx908,
        Self::Gfx90a,
        Self::Gfx942,
        Self::Gfx950,
        Self::Gfx1010,
        Self::Gfx1011,
        Self::Gfx1030,
        Self::Gfx1100,
        Self::Gfx1150,
        Self::Gfx1200,
        Self::Gfx1250,
    ];

    pub const fn generation(self) -> Generation {
        match self {
            Self::Gfx900 | Self::Gfx906 | Self::Gfx908 | Self::Gfx90a | Self::Gfx942 | Self::Gfx950 => Generation::Gfx9,
            Self::Gfx1010 | Self::Gfx1011 | Self::Gfx1030 => Generation::Gfx10,
            Self::Gfx1100 | Self::Gfx1150 => Generation::Gfx11,
            Self::Gfx1200 | Self::Gfx1250 => Generation::Gfx12,
        }
    }

    /// Whether a wave starts with all three work-item ids in `v0`, ten bits each.
    pub const fn packs_work_item_ids(self) -> bool {
        matches!(self, Self::Gfx90a) || self.has_architected_scratch()
    }

    /// Whether scratch is reached without a buffer descriptor or a wave offset.
    pub const fn has_architected_scratch(self) -> bool {
        matches!(self, Self::Gfx942 | Self::Gfx950 | Self::Gfx1100 | Self::Gfx1150 | Self::Gfx1200 | Self::Gfx1250)
    }

    /// Whether a wave starts with its workgroup ids in `ttmp9` and `ttmp7`.
    pub const fn has_architected_workgroup_ids(self) -> bool {
        matches!(self, Self::Gfx1200 | Self::Gfx1250)
    }

    /// Whether there are four banks of 256 vector registers, among which MODE chooses for each operand.
    pub const fn has_register_banks(self) -> bool {
        matches!(self, Self::Gfx1250)
    }

    /// The most workgroups that a cluster can have.
    pub const fn max_cluster_size(self) -> u32 {
        if matches!(self, Self::Gfx1250) { 16 } else { 1 }
    }

    /// Whether a cluster can have so many workgroups along each axis.
    pub fn allows_cluster(self, cluster: [u32; 3]) -> bool {
        (1..=self.max_cluster_size()).contains(&cluster.into_iter().fold(1, u32::saturating_mul))
    }
}

/// How many work-items run in lock step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub const fn lanes(self) -> usize {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }

    /// The lane mask with every lane set.
    pub const fn all_lanes(self) -> u64 {
        u64::MAX >> (64 - self.lanes())
    }
}
