//! Finds a GPU's machine code where AMD's runtime would: in a bundle, in kpack archives, or by compiling SPIR-V.

mod archives;
mod comgr;
mod spirv;

pub use archives::PackedLibrary;
pub use spirv::code_for;
