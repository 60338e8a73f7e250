//! What HIP keeps beside a loaded code object: the handles of its kernels, their settings and its texture references.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use codeobj::CodeObject;
use parking_lot::Mutex;
use platform::program::{LoadedCode, Managed};
use rustc_hash::FxHashMap;

use super::Function;
use crate::{Gpu, Result, Runtime, require};

pub struct Module {
    pub(super) code: LoadedCode,
    /// By name: a `textureReference` that the program may write to.
    pub(super) texture_references: Mutex<FxHashMap<String, Box<[AtomicU32; 22]>>>,
}

impl Module {
    pub(super) fn load(
        gpu: &'static Gpu,
        object: Arc<CodeObject<'static>>,
        managed: Vec<Managed>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { code: LoadedCode::load(gpu, object, managed)?, texture_references: Mutex::default() }))
    }

    pub fn variable(&self, name: &str) -> Result<Range<u64>> {
        Ok(self.code.variable(name)?)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.code.kernel_names()?)
    }
}

impl Runtime {
    pub(super) fn unload(&self, module: &Module) -> Result {
        module.code.unload()?;
        for function in module.code.functions() {
            self.programs.functions.remove(function.handle);
            self.programs.dynamic_lds_limits.remove(function.handle);
        }
        for reference in module.texture_references.lock().values() {
            self.programs.texture_variables.remove(reference.as_ptr() as u64);
            self.forget_reference(reference.as_ptr() as u64)?;
        }
        Ok(())
    }

    pub fn function_named(&self, module: &Module, name: &str) -> Result<Arc<Function>> {
        let function = module.code.function(name)?;
        self.programs.functions.insert(function.handle, function.clone());
        Ok(function)
    }

    /// Programs may set this limit and read it back. AMD's GPUs do not enforce it.
    pub fn dynamic_lds_limit(&self, function: &Function) -> u32 {
        self.programs.dynamic_lds_limits.get(function.handle).unwrap_or_else(|| function.spare_lds())
    }

    pub fn set_dynamic_lds_limit(&self, function: &Function, bytes: i32) -> Result {
        let fits = u32::try_from(bytes).is_ok_and(|bytes| bytes <= function.spare_lds());
        require(fits, "the GPU has no such amount of LDS")?;
        self.programs.dynamic_lds_limits.insert(function.handle, bytes as u32);
        Ok(())
    }
}
