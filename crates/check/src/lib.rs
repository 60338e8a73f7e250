//! Watches a program run: the checker, the tracer, the coverage counter and the profiler.
//!
//! A [`Watcher`] learns of the program from three sides. It stands between the runtime and the back end, where it sees
//! memory, copies and launches; the runtime tells it how streams are ordered; and the interpreter shows it every wave.
//!
//! Locks are taken in this order: the findings, a page of shadow, the claimed regions, a guard, anything else.
//!
//! Each module uses only those in the rows above its own.
//!
//! | Modules | What they know |
//! | --- | --- |
//! | `sparse`, `touch`, `calls`, `selection` | nothing of each other |
//! | `findings` | what has been reported |
//! | `code` | machine code |
//! | `launch`, `measure` | a kernel's threads, and its counts |
//! | `order` | the order of work in streams |
//! | `memory` | allocations and their shadow |
//! | `watcher` | all of that, as one state |
//! | `transfers`, `unwritten`, `timing`, `summary` | what copies and the process's end do to that state |
//! | `kernel`, `host` | what the interpreter and the runtime tell |
//! | `device` | the back end |

mod calls;
mod code;
mod device;
mod findings;
mod host;
mod kernel;
mod launch;
mod measure;
mod memory;
mod order;
mod selection;
mod sparse;
mod summary;
mod timing;
mod touch;
mod transfers;
mod unwritten;
mod watcher;

pub use crate::watcher::Watcher;
