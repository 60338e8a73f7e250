//! A code object that has been loaded on one GPU.

use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use codeobj::CodeObject;
use device::{Buffer, Placement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Function, KernelLaunch};
use crate::handles::fresh_handle;
use crate::memory::{Allocation, Kind};
use crate::{Gpu, Result, Runtime, Status};

/// The compiler gathers the constructors and the destructors of device variables into these kernels.
const CONSTRUCTORS: &str = "amdgcn.device.init";
const DESTRUCTORS: &str = "amdgcn.device.fini";
/// A managed variable `x` is a pointer, and `x.managed` its initial value.
const MANAGED_SUFFIX: &str = ".managed";

pub struct Program {
    gpu: &'static Gpu,
    pub(super) object: Arc<CodeObject<'static>>,
    code: Arc<dyn device::Program>,
    image: Arc<Allocation>,
    managed: Arc<[Managed]>,
    functions: Mutex<FxHashMap<String, Arc<Function>>>,
    /// By name: a `textureReference` that the program may write to.
    pub(super) texture_references: Mutex<FxHashMap<String, Box<[AtomicU32; 22]>>>,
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

impl Program {
    pub fn variable(&self, name: &str) -> Result<Range<u64>> {
        if let Some(managed) = self.managed.iter().find(|managed| managed.name == name) {
            return Ok(managed.storage.addresses());
        }
        let symbol = self.object.symbol(name).filter(|symbol| symbol.kind == codeobj::SymbolKind::Object);
        let symbol = symbol.ok_or_else(|| Status::NotFound.because(format!("the code has no variable {name:?}")))?;
        Ok(self.image.address + symbol.address..self.image.address + symbol.address + symbol.size)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let kernels = self.object.kernels()?.collect::<codeobj::Result<Vec<_>>>()?;
        Ok(kernels.into_iter().filter(|it| it.kind == codeobj::KernelKind::Normal).map(|kernel| kernel.name).collect())
    }

    pub(super) fn has_function(&self, function: &Function) -> bool {
        self.functions.lock().get(&function.metadata.name).is_some_and(|own| own.handle == function.handle)
    }
}

impl Runtime {
    /// Managed variables that are not in `managed` get storage of their own.
    pub(super) fn load_program(
        &self,
        gpu: &'static Gpu,
        object: CodeObject<'static>,
        mut managed: Vec<Managed>,
    ) -> Result<Arc<Program>> {
        let device = self.device();
        let code: Arc<dyn device::Program> = device.load_program(gpu.slot(), gpu.model().architecture, &object)?.into();
        let base = code.base();
        let mut variables = Vec::new();
        for symbol in object.variables() {
            variables.push(base + symbol.address..base + symbol.address + symbol.size);
            if let Some(name) = symbol.name.strip_suffix(MANAGED_SUFFIX)
                && !managed.iter().any(|managed| managed.name == name)
            {
                let storage = Allocation::new(gpu, symbol.size, Placement::Managed, Kind::ManagedVariable)?;
                let mut initial = vec![0; symbol.size as usize];
                device.read(base + symbol.address, &mut initial);
                device.write(storage.address, &initial);
                managed.push(Managed { name: name.to_owned(), storage: self.platform.allocations.insert(storage) });
            }
        }
        for Managed { name, storage } in &managed {
            if let Some(pointer) = object.symbol(name).filter(|pointer| pointer.size == 8) {
                device.write(base + pointer.address, &storage.address.to_le_bytes());
            }
        }
        variables.sort_unstable_by_key(|variable| variable.start);
        let (buffer, size) = (Box::new(ImageBuffer(code.clone())), object.image_size() as u64);
        let image = self.platform.allocations.insert(Allocation::of(gpu, buffer, size, Kind::Image(variables)));
        let (object, (functions, texture_references)) = (Arc::new(object), Default::default());
        let program =
            Arc::new(Program { gpu, object, code, image, managed: managed.into(), functions, texture_references });
        if let Some(constructors) = self.special_launch(&program, CONSTRUCTORS)? {
            constructors.run(gpu);
            // A fault cuts them short, so the program must be loaded afresh after a reset.
            gpu.outcome().inspect_err(|_| _ = self.platform.allocations.remove(program.image.address))?;
        }
        Ok(program)
    }

    /// Launches that are still queued keep the code and the variables alive.
    pub(super) fn unload_program(&self, program: &Program) -> Result {
        if let Some(destructors) = self.special_launch(program, DESTRUCTORS)? {
            program.gpu.drain();
            destructors.run(program.gpu);
        }
        for (_, function) in program.functions.lock().drain() {
            self.programs.functions.remove(function.handle);
        }
        self.platform.allocations.remove(program.image.address);
        for reference in program.texture_references.lock().values() {
            self.programs.texture_variables.remove(reference.as_ptr() as u64);
            self.forget_reference(reference.as_ptr() as u64)?;
        }
        Ok(())
    }

    /// For a module, whose managed variables are its own.
    pub(super) fn release_managed_variables(&self, program: &Program) {
        for managed in program.managed.iter() {
            self.platform.allocations.remove(managed.storage.address);
        }
    }

    fn special_launch(&self, program: &Program, name: &str) -> Result<Option<KernelLaunch>> {
        let exists = program.object.symbol(&format!("{name}.kd")).is_some();
        exists.then(|| self.function_named(program, name).map(KernelLaunch::single)).transpose()
    }

    pub fn function_named(&self, program: &Program, name: &str) -> Result<Arc<Function>> {
        let mut functions = program.functions.lock();
        if let Some(function) = functions.get(name) {
            return Ok(function.clone());
        }
        let metadata = program.object.kernel(name)?;
        let metadata = metadata.ok_or_else(|| Status::NotFound.because(format!("the code has no kernel {name:?}")))?;
        let prints_later = Function::takes(&metadata, codeobj::HiddenArgument::PrintfBuffer);
        let function = Arc::new(Function {
            handle: fresh_handle(),
            name: CString::new(name).unwrap_or_default(),
            model: program.gpu.model(),
            hardware: self.configuration().hardware,
            kernel: program.code.kernel(&metadata),
            object: Arc::downgrade(&program.object),
            printf_formats: if prints_later { program.object.printf_formats()?.to_vec() } else { Vec::new() },
            metadata,
            dynamic_lds_limit: Mutex::default(),
            _managed: program.managed.clone(),
        });
        self.programs.functions.insert(function.handle, function.clone());
        functions.insert(name.to_owned(), function.clone());
        Ok(function)
    }
}
