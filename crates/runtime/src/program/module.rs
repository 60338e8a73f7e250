//! Code that a program loads for itself.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use abi::textureReference;
use codeobj::Image;

use super::{Function, Module};
use crate::handles::fresh_handle;
use crate::image::initial_reference;
use crate::{Error, Handle, Result, Runtime, Status, require};

impl Runtime {
    pub fn module(&self, handle: Handle) -> Result<Arc<Module>> {
        Status::InvalidHandle.unless(handle != 0, "the module is null")?;
        self.programs.modules.get(handle).ok_or_else(|| Status::NotFound.because("there is no such module"))
    }

    pub fn function(&self, handle: Handle) -> Result<Arc<Function>> {
        self.programs.functions.get(handle).ok_or_else(|| Status::InvalidHandle.because("there is no such function"))
    }

    /// For the calls that take either a kernel's key or a function's handle.
    pub fn any_function(&self, key_or_handle: u64, gpu: &'static crate::Gpu) -> Result<Arc<Function>> {
        self.registered_function(key_or_handle, gpu).or_else(|error| self.function(key_or_handle).map_err(|_| error))
    }

    pub fn module_of(&self, function: &Function) -> Result<Handle> {
        let module = self.programs.modules.find(|module| module.code.has_function(function));
        module.ok_or_else(|| Error::invalid("the kernel is not from a library"))
    }

    pub fn load_module(&self, image: &Image<'_>) -> Result<Handle> {
        let object = self.host.module_code(image, &self.configuration().target)?.into_owned();
        Ok(self.programs.modules.insert(fresh_handle(), Module::load(self.current_gpu(), object.into(), Vec::new())?))
    }

    pub fn load_module_file(&self, path: &Path) -> Result<Handle> {
        let failure =
            |status: Status, why: &dyn std::fmt::Display| status.because(format!("{}: {why}", path.display()));
        let unreadable = |error: std::io::Error| match error.kind() {
            ErrorKind::OutOfMemory => failure(Status::OutOfMemory, &error),
            _ => failure(Status::FileNotFound, &error),
        };
        // A device or a pipe might never end.
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(failure(Status::FileNotFound, &"not a file"));
        }
        let bytes = std::fs::read(path).map_err(unreadable)?;
        if bytes.is_empty() {
            return Err(failure(self.since_hip_7(Status::InvalidImage, Status::InvalidValue), &"the file is empty"));
        }
        self.load_module(&Image::parse(&bytes).map_err(|error| failure(Status::InvalidImage, &error).announced())?)
    }

    pub fn unload_module(&self, handle: Handle) -> Result {
        let module = self.module(handle)?;
        require(self.programs.modules.remove(handle).is_some(), "another thread has unloaded the module")?;
        let unloaded = self.unload(&module);
        module.code.release_managed_variables();
        unloaded
    }

    /// Gives the address of a reference that lives as long as the module.
    pub fn module_texture(&self, module: &Module, name: &str) -> Result<u64> {
        self.require_images()?;
        let variable = module.variable(name)?;
        let is_texture = variable.end - variable.start == size_of::<textureReference>() as u64;
        Status::NotFound.unless(is_texture, "the variable is not a texture")?;
        let mut references = module.texture_references.lock();
        let reference = references
            .entry(name.to_owned())
            .or_insert_with(|| Box::new(bytemuck::cast::<_, [u32; 22]>(initial_reference()).map(Into::into)));
        Ok(self.programs.texture_variables.insert(reference.as_ptr() as u64, variable.start))
    }

    /// The device's copy of a texture reference, whether that came from a module or was registered.
    pub(crate) fn texture_variable(&self, key: u64) -> Result<u64> {
        self.programs
            .texture_variables
            .get(key)
            .map_or_else(|| self.within_variable(key, 0, size_of::<textureReference>() as u64), Ok)
    }
}
