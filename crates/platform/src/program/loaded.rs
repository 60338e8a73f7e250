//! A code object that has been loaded on one GPU.

use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;

use codeobj::CodeObject;
use device::{Buffer, Placement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{ArgumentLayout, Function, KernelLaunch};
use crate::handles::fresh_handle;
use crate::memory::{Allocation, Kind};
use crate::{Cause, Gpu, Platform, Result};

/// The compiler gathers the constructors and the destructors of device variables into these kernels.
const CONSTRUCTORS: &str = "amdgcn.device.init";
const DESTRUCTORS: &str = "amdgcn.device.fini";
/// A managed variable `x` is a pointer, and `x.managed` its initial value.
const MANAGED_SUFFIX: &str = ".managed";

pub struct LoadedCode {
    pub gpu: &'static Gpu,
    object: Arc<CodeObject<'static>>,
    code: Arc<dyn device::Program>,
    image: Arc<Allocation>,
    managed: Arc<[Managed]>,
    functions: Mutex<FxHashMap<String, Arc<Function>>>,
}

pub struct Managed {
    pub name: String,
    pub storage: Arc<Allocation>,
}

/// Keeps an image alive for the copies that name its variables.
struct ImageBuffer(Arc<dyn device::Program>);

impl Buffer for ImageBuffer {
    fn address(&self) -> u64 {
        self.0.base()
    }
}

impl LoadedCode {
    pub fn variable(&self, name: &str) -> Result<Range<u64>> {
        if let Some(managed) = self.managed.iter().find(|managed| managed.name == name) {
            return Ok(managed.storage.addresses());
        }
        let symbol = self.object.symbol(name).filter(|symbol| symbol.kind == codeobj::SymbolKind::Object);
        let symbol = symbol.ok_or_else(|| Cause::NoSuchSymbol.because(format!("the code has no variable {name:?}")))?;
        Ok(self.image.address + symbol.address..self.image.address + symbol.address + symbol.size)
    }

    pub fn object(&self) -> &Arc<CodeObject<'static>> {
        &self.object
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let kernels = self.object.kernels()?.collect::<codeobj::Result<Vec<_>>>()?;
        Ok(kernels.into_iter().filter(|it| it.kind == codeobj::KernelKind::Normal).map(|kernel| kernel.name).collect())
    }

    pub fn has_function(&self, function: &Function) -> bool {
        self.functions.lock().get(&function.metadata.name).is_some_and(|own| own.handle == function.handle)
    }

    /// The kernels that have been asked for.
    pub fn functions(&self) -> Vec<Arc<Function>> {
        self.functions.lock().values().cloned().collect()
    }

    /// The addresses of the whole image.
    pub fn addresses(&self) -> Range<u64> {
        self.image.addresses()
    }

    /// Puts a code object in the GPU's memory, and leaves its constructors and managed variables to the client.
    pub fn place(gpu: &'static Gpu, object: Arc<CodeObject<'static>>) -> Result<Self> {
        let Platform { device, allocations, .. } = gpu.platform;
        // The back end starts before the target is chosen, and no kernel runs before this.
        if gpu.reaches_pageable_memory() {
            device.open_pageable_memory();
        }
        let code: Arc<dyn device::Program> = device.load_program(gpu.slot(), gpu.model().architecture, &object)?.into();
        let base = code.base();
        let mut variables: Vec<_> =
            object.variables().map(|it| base + it.address..base + it.address + it.size).collect();
        variables.sort_unstable_by_key(|variable| variable.start);
        let (buffer, size) = (Box::new(ImageBuffer(code.clone())), object.image_size() as u64);
        let image = allocations.insert(Allocation::of(gpu, buffer, size, Kind::Image(variables)));
        Ok(Self { gpu, object, code, image, managed: Arc::default(), functions: Mutex::default() })
    }

    /// Loads a code object and runs its constructors. Managed variables that are not in `managed` get storage of their own.
    pub fn load(gpu: &'static Gpu, object: Arc<CodeObject<'static>>, managed: Vec<Managed>) -> Result<Self> {
        let (mut loaded, allocations) = (Self::place(gpu, object)?, &gpu.platform.allocations);
        loaded.managed = loaded.link_managed(managed).inspect_err(|_| _ = allocations.remove(loaded.image.address))?;
        if let Some(constructors) = loaded.special_launch(CONSTRUCTORS)? {
            constructors.run(gpu);
            // A fault cuts them short, so the code must be loaded afresh after a reset.
            gpu.outcome().inspect_err(|_| _ = allocations.remove(loaded.image.address))?;
        }
        Ok(loaded)
    }

    fn link_managed(&self, mut managed: Vec<Managed>) -> Result<Arc<[Managed]>> {
        let (Platform { device, allocations, .. }, base) = (self.gpu.platform, self.image.address);
        for symbol in self.object.variables() {
            if let Some(name) = symbol.name.strip_suffix(MANAGED_SUFFIX)
                && !managed.iter().any(|managed| managed.name == name)
            {
                let storage = Allocation::new(self.gpu, symbol.size, Placement::Managed, Kind::ManagedVariable)?;
                let mut initial = vec![0; symbol.size as usize];
                device.read(base + symbol.address, &mut initial);
                device.write(storage.address, &initial);
                managed.push(Managed { name: name.to_owned(), storage: allocations.insert(storage) });
            }
        }
        for Managed { name, storage } in &managed {
            if let Some(pointer) = self.object.symbol(name).filter(|pointer| pointer.size == 8) {
                device.write(base + pointer.address, &storage.address.to_le_bytes());
            }
        }
        Ok(managed.into())
    }

    /// Runs the destructors. Launches that are still queued keep the code and the variables alive.
    pub fn unload(&self) -> Result {
        if let Some(destructors) = self.special_launch(DESTRUCTORS)? {
            self.gpu.drain();
            destructors.run(self.gpu);
        }
        self.gpu.platform.allocations.remove(self.image.address);
        Ok(())
    }

    /// For code whose managed variables are its own.
    pub fn release_managed_variables(&self) {
        for managed in self.managed.iter() {
            self.gpu.platform.allocations.remove(managed.storage.address);
        }
    }

    fn special_launch(&self, name: &str) -> Result<Option<KernelLaunch>> {
        let exists = self.object.symbol(&format!("{name}.kd")).is_some();
        exists.then(|| self.function(name).map(KernelLaunch::single)).transpose()
    }

    pub fn function(&self, name: &str) -> Result<Arc<Function>> {
        let mut functions = self.functions.lock();
        if let Some(function) = functions.get(name) {
            return Ok(function.clone());
        }
        let metadata = self.object.kernel(name)?;
        let metadata =
            metadata.ok_or_else(|| Cause::NoSuchSymbol.because(format!("the code has no kernel {name:?}")))?;
        let layout = ArgumentLayout::of(&metadata);
        let prints_later = layout.takes(super::layout::Service::Printf);
        let function = Arc::new(Function {
            handle: fresh_handle(),
            name: CString::new(name).unwrap_or_default(),
            model: self.gpu.model(),
            hardware: self.gpu.platform.configuration.hardware,
            kernel: self.code.kernel(&metadata),
            object: Arc::downgrade(&self.object),
            printf_formats: if prints_later { self.object.printf_formats()?.to_vec() } else { Vec::new() },
            metadata,
            layout,
            last_residence: Mutex::default(),
            _managed: self.managed.clone(),
        });
        functions.insert(name.to_owned(), function.clone());
        Ok(function)
    }
}
