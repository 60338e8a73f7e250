//! The C program as the runtime sees it.

use std::ffi::{CStr, CString};

use codeobj::{CodeObject, FatBinary, Image, Result};
use process::code::{Census, image_at, packed_library, settings};
use runtime::program::registry;
use target::{Target, TargetId};

pub struct CHost;

impl runtime::Host for CHost {
    fn name_at(&self, address: u64) -> CString {
        // SAFETY: the program registered this as a string, and has not unregistered its binary.
        unsafe { CStr::from_ptr(address as *const _) }.to_owned()
    }

    fn registered_code(&self, binary: FatBinary, target: &Target) -> Result<CodeObject<'static>> {
        match binary {
            FatBinary::Embedded(address) => self.module_code(&image_at(address)?, target),
            FatBinary::Packed { reference, unit } => packed_library(reference)?.code_for(unit, target),
        }
    }

    fn module_code<'a>(&self, image: &Image<'a>, target: &Target) -> Result<CodeObject<'a>> {
        fatbin::code_for(image, target, settings())
    }
}

/// What each fat binary in the process has code for, whether it is registered or not.
pub fn code_targets() -> Vec<Vec<TargetId>> {
    let mut census = Census::default();
    registry::for_each_binary(|binary| census.add(binary));
    census.with_loaded_files()
}
