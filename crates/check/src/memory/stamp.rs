//! The record of an access.

use std::ops::Range;

use crate::launch::WavePosition;
use crate::order::WorkId;
use crate::touch::Touch;

/// One stamp serves all the lanes of an access whose addresses are evenly spaced. A copy fills in only `work` and `touch`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub work: WorkId,
    /// As [`WavePosition`] counts.
    pub wave: u32,
    /// Counts the accesses of the workgroup.
    pub time: u32,
    /// Of the instruction.
    pub offset: u32,
    /// A store of poison keeps its origin here, and a read its [fellow reader](Self::fellow_reader).
    pub extra: u32,
    pub lanes: LaneMap,
    pub fellow_lanes: LaneMap,
    pub touch: Touch,
    /// See `CodeSite::is_narrow`.
    pub is_narrow: bool,
    /// How much earlier the wave began a store that may still be under way, and its workgroup last met. A flag stored
    /// now vouches for nothing since.
    pub unfenced_for: u8,
    pub unmet_for: u8,
}

/// A wave that reads.
#[derive(Default)]
pub struct Reader {
    pub stamp: Stamp,
    /// It has neither met a barrier nor written since this time, so whatever follows one of its reads since follows all.
    pub quiet_since: u32,
}

impl Reader {
    /// Whether `old` is such a read.
    #[inline(always)]
    pub fn repeats(&self, old: &Stamp) -> bool {
        (old.wave == self.stamp.wave)
            & (old.work == self.stamp.work)
            & (old.touch == Touch::Read)
            & (old.time >= self.quiet_since)
    }
}

/// Says which lane touched each byte of a page of shadow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaneMap {
    /// The lane is `(byte + bias) / step`, or the bias itself if the step is zero.
    bias: i16,
    step: u8,
    /// These bits of the result are then inverted.
    flips: u8,
}

impl LaneMap {
    pub const LONGEST_STEP: u8 = u8::MAX;

    #[inline]
    pub fn only(lane: usize) -> Self {
        Self { bias: lane as i16, step: 0, flips: 0 }
    }

    /// `lane` starts at `byte`, which may lie before the page, and each next lane `step` bytes further.
    #[inline]
    pub fn spaced(lane: u8, byte: i64, step: u8, flips: u8) -> Self {
        Self { bias: (i64::from(lane) * i64::from(step) - byte) as i16, step, flips }
    }

    #[inline]
    pub fn at(self, byte: usize) -> usize {
        self.place_of(byte) ^ usize::from(self.flips)
    }

    /// The lanes that touch `bytes`, if each stands for so many consecutive ones.
    pub fn over(self, bytes: &Range<usize>, sharers: u8) -> u64 {
        let places = self.place_of(bytes.start)..self.place_of(bytes.end - 1) + usize::from(sharers);
        places.fold(0, |lanes, place| lanes | 1 << (place ^ usize::from(self.flips)))
    }

    #[inline]
    fn place_of(self, byte: usize) -> usize {
        (byte as i32 + i32::from(self.bias)).checked_div(self.step.into()).unwrap_or(self.bias.into()) as usize % 64
    }
}

impl Stamp {
    pub fn of_work(work: WorkId, touch: Touch) -> Self {
        Self { work, touch, ..Self::default() }
    }

    /// The stamp of the one lane that touched this byte of its page.
    pub fn at(&self, byte: usize) -> Self {
        Self { lanes: LaneMap::only(self.lanes.at(byte)), ..*self }
    }

    /// For a result of [`Self::at`].
    pub fn lane(&self) -> usize {
        self.lanes.at(0)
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

    /// This read, with a later one by another wave of its workgroup in the fields that only stores need.
    #[inline]
    pub fn with_fellow_reader(&self, fellow: &Self) -> Self {
        Self {
            extra: fellow.offset + 1,
            unfenced_for: (fellow.wave ^ self.wave) as u8,
            fellow_lanes: fellow.lanes,
            ..*self
        }
    }

    /// It is given this read's time. That is too early, which can hide a race but not invent one.
    #[inline]
    pub fn fellow_reader(&self) -> Option<Self> {
        let offset = self.extra.checked_sub(1).filter(|_| self.touch == Touch::Read)?;
        Some(Self {
            wave: self.wave ^ u32::from(self.unfenced_for),
            offset,
            lanes: self.fellow_lanes,
            extra: 0,
            ..*self
        })
    }
}
