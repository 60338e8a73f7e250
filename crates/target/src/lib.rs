//! The AMD GPUs that rosehip can stand in for.

mod architecture;

pub use architecture::{Architecture, Generation, WaveSize};
