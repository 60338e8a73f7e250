//! Fat binaries, offload bundles, kpack archives and AMDGPU code objects.
//!
//! An [`Image`] is what a program hands to HIP; it holds a [`CodeObject`] for each target. Only what is asked for is
//! read, since libraries bring gigabytes and run little of it. No input makes this crate panic.

mod bundle;
mod code_object;
mod compressed;
mod descriptor;
mod elf;
mod error;
mod image;
mod kpack;
mod load;
mod message_pack;
mod metadata;
mod name_index;
mod reader;
mod symbol;

pub use code_object::CodeObject;
pub use descriptor::{KernelDescriptor, UserSgprs};
pub use error::{Error, Result, advice};
pub use image::{BundleEntry, FatBinary, Image};
pub use kpack::{KpackArchive, KpackEntry, KpackReference};
pub use metadata::{Argument, ArgumentKind, HiddenArgument, Kernel, KernelKind};
pub use symbol::{Symbol, SymbolKind};

/// The section of a host's ELF file in which OpenMP's or OpenACC's code objects lie, given which sections it has.
pub fn offload_section(has_section: impl Fn(&str) -> bool) -> Option<&'static str> {
    // clang has a section for them. GCC puts them among the variables, and clang before 16 among the constants.
    const MARKS: [(&str, &str); 3] = [
        (".llvm.offloading", ".llvm.offloading"),
        (".gnu.offload_funcs", ".data"),
        ("omp_offloading_entries", ".rodata"),
    ];
    MARKS.into_iter().find(|(mark, _)| has_section(mark)).map(|(_, section)| section)
}

/// Past these, input is refused with [`Error::TooLarge`].
pub mod limits {
    pub const BUNDLE_ENTRIES: u64 = 4096;
    pub const BUNDLE_ID_BYTES: u64 = 4096;
    /// Of a compressed bundle, with all its targets.
    pub const INFLATED_BYTES: u64 = 16 << 30;
    /// Of one target's code in a compressed bundle or a kpack archive, which is all that is held in memory.
    pub const INFLATED_OBJECT_BYTES: u64 = 2 << 30;
    /// Of a kpack archive's table of contents. The archive itself may have any size.
    pub const KPACK_TABLE_BYTES: u64 = 256 << 20;
    /// AMD's reader has the same limit, and the next one too.
    pub const KPACK_ENTRIES: u64 = 1 << 20;
    pub const KPACK_REFERENCE_BYTES: u64 = 64 << 10;
    pub const SECTIONS: u64 = 4096;
    /// Of a code object in memory, with its zero-filled variables.
    pub const LOADED_BYTES: u64 = 256 << 30;
    /// Of one kernel's arguments.
    pub const KERNARG_BYTES: u64 = 16 << 20;
    /// Of one thread's stack. No GPU has more than half as much.
    pub const SCRATCH_BYTES: u64 = 4 << 20;
}
