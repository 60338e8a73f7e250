//! The host's side: what the runtime tells, and the bugs that host code commits itself.

mod access;
mod errors;
mod observer;
mod sharing;
