//! Executables: code objects that have been loaded on GPUs, and their symbols.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use codeobj::CodeObject;
use parking_lot::{Mutex, RwLock};
use platform::handles::{Handles, fresh_handle};
use platform::program::{Function, LoadedCode};
use platform::{Gpu, Handle};
use rustc_hash::FxHashMap;

use crate::agent::Agent;
use crate::boundary::Answer;
use crate::constants::*;
use crate::{Error, Hsa, Result, Status};

#[derive(Default)]
pub struct Executables {
    /// What readers hold, and the code objects of HSA's older interface.
    pub sources: Handles<Arc<Source>>,
    pub all: Handles<Arc<Executable>>,
    /// By the first address of each image.
    loaded: RwLock<BTreeMap<u64, Arc<Loaded>>>,
}

pub struct Source {
    pub bytes: Vec<u8>,
    pub storage: Storage,
}

/// Where the client keeps a code object.
#[derive(Clone)]
pub enum Storage {
    Memory { address: u64 },
    File { descriptor: i32, path: String, offset: u64 },
}

pub struct Executable {
    pub handle: Handle,
    pub profile: u32,
    pub rounding_mode: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_frozen: bool,
    /// Variables that lie outside its code, each for one GPU or for all.
    definitions: Vec<(Option<&'static Gpu>, String, u64)>,
    loaded: Vec<Arc<Loaded>>,
}

/// Its handle is the first address of its image. Each of its symbols has a handle too, which is worked out from that.
pub struct Loaded {
    pub executable: Handle,
    pub code: LoadedCode,
    pub storage: Storage,
    symbols: Vec<Symbol>,
    by_name: FxHashMap<String, usize>,
    /// The kernels, by the addresses of their descriptors.
    by_address: FxHashMap<u64, usize>,
}

struct Symbol {
    name: String,
    address: u64,
    size: u64,
    /// A variable has none. A kernel's is filled when it is first needed.
    kernel: Option<OnceLock<Arc<Function>>>,
}

/// A symbol's handle has this bit, which no address has, and is otherwise its image's address plus its index.
const SYMBOL_TAG: Handle = 1 << 62;

impl Executable {
    pub fn new(profile: u32, rounding_mode: u32, is_frozen: bool) -> Self {
        Self {
            handle: fresh_handle(),
            profile,
            rounding_mode,
            state: Mutex::new(State { is_frozen, ..State::default() }),
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.state.lock().is_frozen
    }

    fn unfrozen(&self) -> Result<parking_lot::MutexGuard<'_, State>> {
        let state = self.state.lock();
        Status::FrozenExecutable.unless(!state.is_frozen, "the executable is frozen").map(|()| state)
    }

    pub fn freeze(&self) -> Result {
        self.unfrozen().map(|mut state| state.is_frozen = true)
    }

    pub fn define(&self, gpu: Option<&'static Gpu>, name: &str, address: u64) -> Result {
        let definitions = &mut self.unfrozen()?.definitions;
        let is_new = !definitions.iter().any(|(other, known, _)| *other == gpu && known == name);
        Status::VariableAlreadyDefined.unless(is_new, "the variable has been defined")?;
        definitions.push((gpu, name.to_owned(), address));
        Ok(())
    }

    /// Those on one GPU, or all.
    pub fn loaded(&self, gpu: Option<&Gpu>) -> Vec<Arc<Loaded>> {
        self.state.lock().loaded.iter().filter(|it| gpu.is_none_or(|gpu| it.code.gpu == gpu)).cloned().collect()
    }

    pub fn symbol_named(&self, gpu: Option<&Gpu>, name: &str) -> Result<Handle> {
        let found = self.loaded(gpu).iter().find_map(|loaded| Some(loaded.symbol_handle(*loaded.by_name.get(name)?)));
        found.ok_or_else(|| Status::InvalidSymbolName.because(format!("the executable has no symbol {name:?}")))
    }
}

impl Loaded {
    pub fn handle(&self) -> Handle {
        self.code.addresses().start
    }

    fn symbol_handle(&self, index: usize) -> Handle {
        SYMBOL_TAG | (self.handle() + index as u64)
    }

    pub fn symbol_handles(&self) -> impl Iterator<Item = Handle> {
        (0..self.symbols.len()).map(|index| self.symbol_handle(index))
    }

    fn kernel(&self, symbol: &Symbol) -> Result<Arc<Function>> {
        let slot = symbol.kernel.as_ref().ok_or_else(|| Error::invalid("the symbol is not a kernel"))?;
        if let Some(function) = slot.get() {
            return Ok(function.clone());
        }
        // A descriptor is as a rule named after its kernel, but only the metadata says so.
        let function = self.code.function(symbol.name.trim_end_matches(".kd")).or_else(|failure| {
            let mut kernels = self.code.object().kernels()?.flatten();
            let named = kernels.find(|kernel| self.handle() + kernel.descriptor_address == symbol.address);
            self.code.function(&named.ok_or(failure)?.name)
        })?;
        Ok(slot.get_or_init(|| function).clone())
    }

    fn symbol_info(&self, symbol: &Symbol, attribute: u32) -> Result<Answer> {
        let of_kernel = |number: fn(&codeobj::Kernel) -> u32| Ok(Answer::of(number(&self.kernel(symbol)?.metadata)));
        Ok(match attribute {
            HSA_EXECUTABLE_SYMBOL_INFO_TYPE => {
                Answer::of(if symbol.kernel.is_some() { HSA_SYMBOL_KIND_KERNEL } else { HSA_SYMBOL_KIND_VARIABLE })
            }
            HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH => Answer::of(symbol.name.len() as u32),
            HSA_EXECUTABLE_SYMBOL_INFO_NAME => Answer::letters(&symbol.name),
            HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME => Answer::letters(""),
            HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME_LENGTH | HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_CALL_CONVENTION => {
                Answer::of(0u32)
            }
            HSA_EXECUTABLE_SYMBOL_INFO_AGENT => Answer::of(Agent::Gpu(self.code.gpu).handle()),
            HSA_EXECUTABLE_SYMBOL_INFO_LINKAGE => Answer::of(HSA_SYMBOL_LINKAGE_PROGRAM),
            HSA_EXECUTABLE_SYMBOL_INFO_IS_DEFINITION => Answer::of(true),
            HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS | HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT => {
                Answer::of(symbol.address)
            }
            HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE => Answer::of(u32::try_from(symbol.size).unwrap_or(u32::MAX)),
            HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALIGNMENT => Answer::of(1u32 << symbol.address.trailing_zeros().min(4)),
            HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALLOCATION => Answer::of(HSA_VARIABLE_ALLOCATION_AGENT),
            HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SEGMENT => Answer::of(HSA_VARIABLE_SEGMENT_GLOBAL),
            HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST => Answer::of(false),
            HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE => return of_kernel(|it| it.kernarg_bytes),
            HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT => return of_kernel(|_| 16),
            HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE => return of_kernel(|it| it.descriptor.lds_bytes()),
            HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE => {
                return of_kernel(|it| it.descriptor.scratch_bytes());
            }
            HSA_CODE_SYMBOL_INFO_KERNEL_WAVEFRONT_SIZE => {
                return of_kernel(|it| it.descriptor.wave_size().lanes() as u32);
            }
            HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK => {
                Answer::of(self.kernel(symbol)?.metadata.uses_dynamic_stack)
            }
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }

    /// As AMD's debugger and profiler name code objects.
    fn uri(&self) -> String {
        let size = self.code.object().bytes().len();
        let escaped = |byte: u8| match byte {
            b'/' | b'-' | b'_' | b'.' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        };
        match &self.storage {
            Storage::Memory { address } => format!("memory://{}#offset={address:#x}&size={size}", std::process::id()),
            Storage::File { path, offset, .. } => {
                format!("file://{}#offset={offset}&size={size}", path.bytes().map(escaped).collect::<String>())
            }
        }
    }

    pub fn info(&self, attribute: u32) -> Result<Answer> {
        let addresses = self.code.addresses();
        Ok(match (attribute, &self.storage) {
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_EXECUTABLE, _) => Answer::of(self.executable),
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND, _) => {
                Answer::of(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT)
            }
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT, _) => Answer::of(Agent::Gpu(self.code.gpu).handle()),
            // As in AMD's runtime, every code object has been read into memory.
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE, _) => {
                Answer::of(HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY)
            }
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE, _) => {
                Answer::of(self.code.object().bytes().as_ptr() as u64)
            }
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE, _) => {
                Answer::of(self.code.object().bytes().len())
            }
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_FILE, Storage::File { descriptor, .. }) => {
                Answer::of(*descriptor)
            }
            (
                HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA
                | HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE,
                _,
            ) => Answer::of(addresses.start),
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE, _) => Answer::of(addresses.end - addresses.start),
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH, _) => Answer::of(self.uri().len() as u32),
            (HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI, _) => Answer::letters(&self.uri()),
            _ => return Err(Error::unknown_attribute(attribute)),
        })
    }
}

impl Executables {
    pub fn get(&self, handle: Handle) -> Result<Arc<Executable>> {
        self.all
            .get(handle)
            .ok_or_else(|| Status::InvalidExecutable.because(format!("{handle:#x} is not an executable")))
    }

    pub fn destroy(&self, handle: Handle) -> Result {
        let executable = self.get(handle)?;
        self.all.remove(handle);
        for loaded in executable.loaded(None) {
            self.loaded.write().remove(&loaded.handle());
            loaded.code.gpu.platform.allocations.remove(loaded.handle());
        }
        Ok(())
    }

    pub fn clear(&self) {
        self.sources.remove_where(|_| true);
        self.all.all().iter().for_each(|executable| _ = self.destroy(executable.handle));
    }

    pub fn all_loaded(&self) -> Vec<Arc<Loaded>> {
        self.loaded.read().values().cloned().collect()
    }

    pub fn loaded_at(&self, address: u64) -> Option<Arc<Loaded>> {
        let all = self.loaded.read();
        all.range(..=address).next_back().map(|(_, it)| it).filter(|it| it.code.addresses().contains(&address)).cloned()
    }

    pub fn kernel_at(&self, gpu: &Gpu, descriptor: u64) -> Result<Arc<Function>> {
        let refusal = |why: &str| Status::InvalidCodeObject.because(format!("the kernel object {descriptor:#x} {why}"));
        let loaded = self.loaded_at(descriptor).ok_or_else(|| refusal("is in no executable"))?;
        let index = loaded.by_address.get(&descriptor).ok_or_else(|| refusal("is not a kernel's descriptor"))?;
        if loaded.code.gpu != gpu {
            return Err(refusal("was loaded for another GPU"));
        }
        loaded.kernel(&loaded.symbols[*index])
    }

    pub fn symbol_info(&self, handle: Handle, attribute: u32) -> Result<Answer> {
        let address = handle ^ SYMBOL_TAG;
        let found = self.loaded_at(address).and_then(|loaded| {
            Some(loaded.symbol_info(loaded.symbols.get((address - loaded.handle()) as usize)?, attribute))
        });
        found.ok_or_else(|| Status::InvalidExecutableSymbol.because(format!("{handle:#x} is not a symbol")))?
    }
}

impl Hsa {
    /// Variables that the code uses and lacks must have been defined. The client runs the code's constructors.
    pub fn load(&self, executable: &Executable, gpu: &'static Gpu, source: &Source) -> Result<Handle> {
        let mut state = executable.unfrozen()?;
        let object = CodeObject::parse(source.bytes.clone())?;
        if !self.target().runs(object.target()) {
            return Err(
                codeobj::Error::NoCode { wanted: self.target(), available: vec![object.target().clone()] }.into()
            );
        }
        let defined = state.definitions.iter().filter(|(only, ..)| only.is_none_or(|only| only == gpu));
        let earlier = state.loaded.iter().filter(|loaded| loaded.code.gpu == gpu).flat_map(|loaded| &loaded.symbols);
        let externals = defined.map(|(_, name, address)| (name.clone(), *address));
        let externals = externals.chain(earlier.map(|symbol| (symbol.name.clone(), symbol.address))).collect();
        let code = LoadedCode::place(gpu, Arc::new(object.with_externals(externals)))?;
        self.forget_svm(code.addresses());

        let symbol = |it: codeobj::Symbol<'_>| {
            let (address, kernel) = (code.addresses().start + it.address, it.kernel_name().map(|_| OnceLock::new()));
            Symbol { name: it.name.to_owned(), address, size: it.size, kernel }
        };
        let symbols: Vec<_> = code.object().data_symbols().map(symbol).collect();
        let by_name = symbols.iter().map(|symbol| symbol.name.clone()).zip(0..).collect();
        let kernels = symbols.iter().zip(0..).filter(|(symbol, _)| symbol.kernel.is_some());
        let by_address = kernels.map(|(symbol, index)| (symbol.address, index)).collect();
        let (executable, storage) = (executable.handle, source.storage.clone());
        let loaded =
            state.loaded.push_mut(Arc::new(Loaded { executable, code, storage, symbols, by_name, by_address }));
        self.executables.loaded.write().insert(loaded.handle(), loaded.clone());
        Ok(loaded.handle())
    }
}
