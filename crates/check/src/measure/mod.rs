//! Coverage and the profile.

mod coverage;
mod profile;
mod tally;
mod timeline;

pub use self::coverage::{CoveragePlan, coverage};
pub use self::profile::profile;
pub use self::tally::{MeasuredKernel, Tally};
pub use self::timeline::Timeline;
