//! What is known of memory: where each allocation lies, and what last happened to each byte.

mod region;
mod shadow;
mod stamp;

pub use region::{Freed, Nature, Region, Regions, Tenure};
pub use shadow::{Page, ShadowPiece};
pub use stamp::Stamp;
