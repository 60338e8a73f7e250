//! The record of an access.

use crate::launch::WavePosition;
use crate::order::WorkId;
use crate::touch::Touch;

/// A copy fills in only `work` and `touch`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub work: WorkId,
    /// As [`WavePosition`] counts.
    pub wave: u32,
    /// Counts the accesses of the workgroup.
    pub time: u32,
    /// Of the instruction.
    pub offset: u32,
    /// What a store wrote, at its place in the aligned dword. A store of poison keeps its origin here.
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

    /// Where the wave was. A stamp has no room for the callers.
    pub fn position(&self) -> WavePosition {
        WavePosition { wave: self.wave, offset: self.offset, callers: Vec::new() }
    }

    /// Whether memory that starts empty is still uninitialised, if this was the last write to it.
    #[inline]
    pub fn leaves_poison(&self) -> bool {
        matches!(self.touch, Touch::None | Touch::Poison)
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
