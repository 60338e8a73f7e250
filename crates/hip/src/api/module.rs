//! Modules, and finding their kernels and variables.

use std::ffi::c_char;
use std::ops::Range;

use process::code::image_at;
use runtime::program::registry;
use runtime::{Handle, Result, Runtime, Status, require};

use crate::boundary::{Plain, Probe, runtime_entry_points};
use crate::pointer::{Out, Text};

runtime_entry_points!(
    fn hipModuleLoad(hip: &Runtime, module: Out<Handle>, path: Text) -> Result {
        module.fill(|| hip.load_module_file(path.path()?))
    }

    fn hipModuleLoadData(hip: &Runtime, module: Out<Handle>, image: u64) -> Result {
        require(image != 0, "the image is null")?;
        module.fill(|| hip.load_module(&image_at(image)?))
    }

    fn hipModuleUnload(hip: &Runtime, module: Handle) -> Result {
        hip.unload_module(module)
    }

    fn hipModuleGetFunction(hip: &Runtime, function: Out<Handle>, module: Handle, name: Text) -> Result<Probe> {
        let name = name.name()?;
        function.fill(|| Ok(hip.function_named(&*hip.module(module)?, &name)?.handle)).map(|()| Probe)
    }

    fn hipModuleGetFunctionCount(hip: &Runtime, count: Out<u32>, module: Handle) -> Result {
        count.fill(|| Ok(hip.module(module)?.kernel_names()?.len() as u32))
    }

    fn hipLibraryEnumerateKernels(hip: &Runtime, kernels: Out<Handle>, room: u32, library: Handle) -> Result {
        let program = hip.module(library)?;
        let names = program.kernel_names()?.into_iter().take(room as usize);
        kernels.set_list(names.map(|name| Ok(hip.function_named(&program, &name)?.handle)).collect::<Result<Vec<_>>>()?)
    }

    fn hipKernelGetLibrary(hip: &Runtime, library: Out<Handle>, kernel: Handle) -> Result {
        library.fill(|| hip.module_of(&*hip.function(kernel)?))
    }

    /// A library is a module, and its kernels are functions.
    fn hipLibraryGetModule(hip: &Runtime, module: Out<Handle>, library: Handle) -> Result {
        module.fill(|| hip.module(library).map(|_| library))
    }

    fn hipKernelGetFunction(hip: &Runtime, function: Out<Handle>, kernel: Handle) -> Result {
        require(kernel != 0, "the kernel is null")?;
        function.fill(|| Ok(hip.function(kernel)?.handle))
    }

    fn hipLibraryGetManaged(hip: &Runtime, address: Out<u64>, size: Out<u64>, library: Handle, name: Text) -> Result {
        let variable = variable(hip, address, size, library, name)?;
        Status::NotFound.unless(hip.known(variable.start)?.is_managed(), "the variable is not managed")?;
        give_range(variable, address, size)
    }

    fn hipKernelGetName(hip: &Runtime, name: Out<*const c_char>, kernel: Handle) -> Result {
        name.fill(|| Ok(hip.function(kernel)?.name.as_ptr()))
    }

    fn hipModuleGetGlobal(hip: &Runtime, address: Out<u64>, size: Out<u64>, module: Handle, name: Text) -> Result {
        give_range(variable(hip, address, size, module, name)?, address, size)
    }

    fn hipGetSymbolAddress(hip: &Runtime, address: Out<u64>, symbol: u64) -> Result {
        address.fill(|| Ok(hip.registered_variable(symbol)?.start))
    }

    fn hipGetSymbolSize(hip: &Runtime, size: Out<u64>, symbol: u64) -> Result {
        size.fill(|| hip.registered_variable(symbol).map(|variable| variable.end - variable.start))
    }

    fn hipGetFuncBySymbol(hip: &Runtime, function: Out<Handle>, key: u64) -> Result {
        function.set(hip.registered_function(key, hip.current_gpu())?.handle)
    }

    fn hipKernelNameRef(hip: &Runtime, function: Handle) -> Result<Plain<*const c_char>> {
        Ok(Plain(hip.function(function)?.name.as_ptr()))
    }

    fn hipKernelNameRefByPtr(_hip: &Runtime, key: u64, _stream: Handle) -> Result<Plain<*const c_char>> {
        Ok(Plain(registry::kernel_name(key).unwrap_or(0) as *const c_char))
    }
);

fn variable(hip: &Runtime, address: Out<u64>, size: Out<u64>, module: Handle, name: Text) -> Result<Range<u64>> {
    let name = name.name()?;
    require(!address.is_null() || !size.is_null(), "both results are null")?;
    hip.module(module)?.variable(&name)
}

fn give_range(range: Range<u64>, address: Out<u64>, size: Out<u64>) -> Result {
    address.offer(range.start);
    size.offer(range.end - range.start);
    Ok(())
}
