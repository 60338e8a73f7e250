//! The order in which waves and workgroups run on the CPU. Both engines follow it, so it does not show which has run.
//!
//! A workgroup runs in *rounds*, in each of which every wave that can run takes one *turn*. The rules that compiled
//! code needs too are written against [`alu::Alu`]: the interpreter computes them, and the translator records them.

mod waves;
mod workgroups;

pub use waves::{RoundEnd, TURN, WaveOrder, WaveStatus, after_round, usual_order, wave_after};
pub use workgroups::{ROUNDS, ShuffledGrid, Wait, more_residents};
