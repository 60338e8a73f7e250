//! Living inside another program's process: its pointers, its signals, its threads, its limits and its sanitizer.
//!
//! This crate knows Linux, glibc and x86-64, and nothing about GPUs.

pub mod alias;
mod call;
pub mod call_log;
pub mod faults;
pub mod limits;
pub mod mappings;
pub mod pointer;
pub mod printf;
pub mod sanitizer;
pub mod signals;
pub mod thread;

const PAGE: u64 = 4096;

pub use call::call_for_kernel;
