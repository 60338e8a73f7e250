//! `libamdhip64.so`. Each entry point converts its arguments, calls the runtime and converts the result.

mod api;
mod back_end;
mod boundary;
mod exit;
mod exports;
mod fat_binaries;
mod host;
mod pointer;
mod printf;
mod process;
mod properties;
mod test_runner;
mod visibility;
mod watching;
