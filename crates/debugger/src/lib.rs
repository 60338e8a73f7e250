//! The engine of `rosehip debug`, in the process that is debugged.
//!
//! A [`Debugger`] stands just before the back end and gives every launch an observer. That sleeps unless the kernel can
//! reach a breakpoint or a watchpoint, so other kernels stay compiled. A launch that halts answers the front's requests
//! on the thread that has halted it.
//!
//! Each module uses only those in the rows above its own.
//!
//! | Modules | What they know |
//! | --- | --- |
//! | `places`, `stepping`, `stores`, `findings` | nothing of each other |
//! | `watch`, `history` | stores |
//! | `session` | the front, and what outlives a launch |
//! | `plan` | why a launch may stop |
//! | `run`, `workgroup` | a launch under way |
//! | `stop` | a launch that has stopped |
//! | `device` | the back end |

mod device;
mod findings;
mod history;
mod places;
mod plan;
mod run;
mod session;
mod stepping;
mod stop;
mod stores;
mod watch;
mod workgroup;

pub use findings::note_finding;
pub use places::survey_objects;
pub use session::Debugger;

/// A wave of a launch: its workgroup, and its index there.
type WaveId = ([u32; 3], usize);
