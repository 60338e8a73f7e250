//! What is known of memory: where each allocation lies, and what last happened to each byte.

mod filler;
mod guard;
mod plane;
mod region;
mod shadow;
mod spans;
mod stamp;

pub use guard::Uses;
pub use plane::{Change, Stretch};
pub use region::{Freed, HeapBlock, Nature, Region, Regions, Tenure, note_launch};
pub use shadow::Page;
pub use spans::Spans;
pub use stamp::{LaneMap, Reader, Stamp};
