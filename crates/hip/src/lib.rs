//! `libamdhip64.so`. Each entry point converts its arguments, calls the runtime and converts the result.

mod api;
mod boundary;
mod exports;
mod fat_binaries;
mod host;
mod launcher;
mod logging;
mod pointer;
mod properties;
mod start;
mod test_runner;
