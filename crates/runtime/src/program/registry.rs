//! The kernels and variables that a program's constructors announce.
//!
//! That happens before `main` and by the thousand, so only addresses are recorded. A binary is loaded on a GPU when
//! one of its kernels or variables is first needed there.

pub use codeobj::FatBinary;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use platform::program::Managed;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Function, Module};
use crate::handles::fresh_handle;
use crate::memory::{Allocation, Kind};
use crate::{Error, Gpu, Handle, Result, Runtime, Status};

static REGISTRY: RwLock<Registry> = RwLock::new(Registry {
    binaries: BTreeMap::new(),
    kernels: FxHashMap::with_hasher(FxBuildHasher),
    variables: FxHashMap::with_hasher(FxBuildHasher),
});

struct Registry {
    binaries: BTreeMap<Handle, Binary>,
    /// By key: the address of something in the host program that stands for it.
    kernels: FxHashMap<u64, Symbol>,
    variables: FxHashMap<u64, Symbol>,
}

struct Binary {
    code: FatBinary,
    keys: Vec<u64>,
    /// The name and the storage of each managed variable.
    managed: Vec<(u64, Range<u64>)>,
}

#[derive(Clone, Copy)]
struct Symbol {
    binary: Handle,
    name: u64,
}

pub fn register_binary(code: FatBinary) -> Handle {
    let handle = fresh_handle();
    REGISTRY.write().binaries.insert(handle, Binary { code, keys: Vec::new(), managed: Vec::new() });
    handle
}

pub fn register_kernel(binary: Handle, key: u64, name: u64) {
    let Registry { binaries, kernels, .. } = &mut *REGISTRY.write();
    register(binaries, kernels, key, Symbol { binary, name });
}

/// Textures and surfaces are variables too.
pub fn register_variable(binary: Handle, key: u64, name: u64) {
    let Registry { binaries, variables, .. } = &mut *REGISTRY.write();
    register(binaries, variables, key, Symbol { binary, name });
}

/// `storage` is host memory that holds the initial value and is never freed.
pub fn register_managed_variable(binary: Handle, key: u64, name: u64, storage: Range<u64>) {
    register_variable(binary, key, name);
    register_variable(binary, storage.start, name);
    REGISTRY.write().binaries.entry(binary).and_modify(|binary| binary.managed.push((name, storage)));
}

/// Several translation units may register one key. The first counts.
fn register(binaries: &mut BTreeMap<Handle, Binary>, symbols: &mut FxHashMap<u64, Symbol>, key: u64, symbol: Symbol) {
    if let Some(binary) = binaries.get_mut(&symbol.binary) {
        symbols.entry(key).or_insert_with(|| {
            binary.keys.push(key);
            symbol
        });
    }
}

pub fn unregister_binary(handle: Handle, runtime: Option<&Runtime>) -> Result {
    let mut registry = REGISTRY.write();
    let Some(binary) = registry.binaries.remove(&handle) else { return Ok(()) };
    for key in &binary.keys {
        registry.kernels.remove(key);
        registry.variables.remove(key);
    }
    drop(registry);
    runtime.map_or(Ok(()), |runtime| runtime.unload_binary(handle, &binary))
}

/// No binary is unregistered meanwhile.
pub fn for_each_binary(visit: impl FnMut(FatBinary)) {
    REGISTRY.read().binaries.values().map(|binary| binary.code).for_each(visit);
}

/// The address of the name that a kernel was registered with.
pub fn kernel_name(key: u64) -> Option<u64> {
    REGISTRY.read().kernels.get(&key).map(|symbol| symbol.name)
}

impl Runtime {
    pub fn registered_function(&self, key: u64, gpu: &'static Gpu) -> Result<Arc<Function>> {
        if let Some(function) = self.programs.kernels.read().get(&(key, gpu.index)) {
            return Ok(function.clone());
        }
        let symbol = REGISTRY.read().kernels.get(&key).copied();
        let symbol = symbol.ok_or_else(|| Status::InvalidDeviceFunction.because("the address is not a kernel's"))?;
        let name = self.host.name_at(symbol.name);
        let module = self.registered_module(symbol.binary, gpu)?;
        let function = self.function_named(&module, &name.to_string_lossy()).map_err(|error| match error.status {
            Status::NotFound => error.with_status(Status::InvalidDeviceFunction).announced(),
            _ => error,
        })?;
        self.programs.kernels.write().insert((key, gpu.index), function.clone());
        Ok(function)
    }

    /// On the current GPU.
    pub fn registered_variable(&self, key: u64) -> Result<Range<u64>> {
        let symbol = REGISTRY.read().variables.get(&key).copied();
        let symbol = symbol.ok_or_else(|| Status::InvalidSymbol.because("the address is not a device variable's"))?;
        let module = self.registered_module(symbol.binary, self.current_gpu())?;
        let variable = module.variable(&self.host.name_at(symbol.name).to_string_lossy());
        variable.map_err(|error| error.with_status(Status::InvalidSymbol))
    }

    /// The address of a part of a variable.
    pub fn within_variable(&self, key: u64, offset: u64, size: u64) -> Result<u64> {
        let Range { start, end } = self.registered_variable(key)?;
        let fits = offset.checked_add(size).is_some_and(|reach| reach <= end - start);
        fits.then(|| start + offset)
            .ok_or_else(|| Error::invalid(format!("the variable has only {} bytes", end - start)))
    }

    /// Makes known to the GPUs those that have been registered since the last call.
    pub fn adopt_managed_variables(&self) {
        let registry = REGISTRY.read();
        let all = registry.binaries.values().flat_map(|binary| &binary.managed);
        for (_, storage) in all.filter(|(_, storage)| self.allocation(storage.start).is_none()) {
            // One that cannot be adopted fails the loading of its binary.
            if let Ok(buffer) = self.device().mappings().register(storage.clone()) {
                let size = storage.end - storage.start;
                self.platform.allocations.insert(Allocation::of(&self.gpus[0], buffer, size, Kind::ManagedVariable));
            }
        }
    }

    fn registered_module(&self, handle: Handle, gpu: &'static Gpu) -> Result<Arc<Module>> {
        let mut loaded = self.programs.registered.lock();
        if let Some(module) = loaded.get(&(handle, gpu.index)) {
            return Ok(module.clone());
        }
        let binary = REGISTRY.read().binaries.get(&handle).map(|binary| (binary.code, binary.managed.clone()));
        let (code, managed) = binary.ok_or_else(|| Status::InvalidDeviceFunction.because("its library is closed"))?;
        let host = self.host;
        let adopted = managed.into_iter().map(|(name, storage)| {
            Ok(Managed { name: host.name_at(name).to_string_lossy().into_owned(), storage: self.known(storage.start)? })
        });
        // The GPUs share the file, which may have taken long to inflate.
        let object = match self.gpus.iter().find_map(|other| loaded.get(&(handle, other.index))) {
            Some(sibling) => sibling.code.object().clone(),
            None => host.registered_code(code, &self.configuration().target)?.into(),
        };
        let module = Module::load(gpu, object, adopted.collect::<Result<_>>()?)?;
        loaded.insert((handle, gpu.index), module.clone());
        Ok(module)
    }

    fn unload_binary(&self, handle: Handle, binary: &Binary) -> Result {
        for gpu in self.gpus {
            let Some(module) = self.programs.registered.lock().remove(&(handle, gpu.index)) else { continue };
            let mut kernels = self.programs.kernels.write();
            binary.keys.iter().for_each(|&key| drop(kernels.remove(&(key, gpu.index))));
            drop(kernels);
            self.unload(&module)?;
        }
        Ok(())
    }
}
