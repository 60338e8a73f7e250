//! The instructions that treat denormals in their own way, whatever MODE says.
//!
//! Those that flush them on every GPU, and have no other rounding to do, say so in their meanings instead.

use isa::Op;
use target::{Architecture, Generation};

use crate::Mode;

const INPUTS: u32 = 0x50;
const RESULTS: u32 = 0xa0;

/// The bits of MODE's denormal field that count as set or as clear. A set bit keeps denormals.
#[derive(Clone, Copy)]
pub struct Exception {
    holds_on: fn(Architecture) -> bool,
    keeps: u32,
    flushes: u32,
}

impl Exception {
    pub fn of(op: Op) -> Option<Self> {
        use Architecture::{Gfx90a, Gfx942, Gfx950};
        let keeping = |keeps, holds_on| Self { holds_on, keeps, flushes: 0 };
        let flushing = |holds_on| Self { holds_on, keeps: 0, flushes: INPUTS | RESULTS };
        Some(match op.name().strip_prefix("v_")?.split('_').collect::<Vec<_>>()[..] {
            ["dot2" | "dot2c", "f32", _] => flushing(|it| matches!(it, Gfx90a | Gfx942 | Gfx950)),
            ["mad" | "mac" | "madak" | "madmk", "f16"] | ["mad", "legacy", "f16"] => flushing(|_| true),
            ["cubeid" | "cubesc" | "cubetc" | "cubema", _] | ["fma", "dx9", ..] => {
                flushing(|it| it.generation() == Generation::Gfx12)
            }
            ["div", "fmas", _] => keeping(INPUTS, |_| true),
            ["min" | "max" | "minmax" | "maxmin" | "minimummaximum" | "maximumminimum", .., "f16" | "f32" | "f64"] => {
                keeping(RESULTS, |it| it.generation() >= Generation::Gfx11)
            }
            _ => return None,
        })
    }

    /// Whether it can make a difference while MODE keeps all denormals.
    pub fn flushes(self) -> bool {
        self.flushes != 0
    }

    /// The MODE that the instruction acts on.
    pub fn applied_to(self, mode: Mode, architecture: Architecture) -> Mode {
        if (self.holds_on)(architecture) {
            Mode { bits: (mode.bits | self.keeps) & !self.flushes, ..mode }
        } else {
            mode
        }
    }
}
