//! `librosehip_core.so`, into which every `libamdhip64` jumps. Each entry point converts its arguments, calls the runtime
//! and converts the result.

mod api;
mod boundary;
mod descriptor;
mod exports;
mod front;
mod host;
mod launcher;
mod logging;
mod management;
mod pointer;
mod properties;
mod refusals;
mod start;
mod test_runner;

// HSA's entry points are part of the same library, so that both fronts have one core.
use hsa as _;
