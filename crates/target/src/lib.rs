//! The AMD GPUs that rosehip can stand in for, and which code each of them runs.

mod architecture;
mod gpu;
mod target;
mod target_id;

pub use architecture::{Architecture, Generation, WaveSize};
pub use gpu::{GPUS, Gpu, Multiprocessor};
pub use target::{Target, UnknownTarget};
pub use target_id::{Feature, TargetId};
