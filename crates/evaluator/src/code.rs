//! A code object and its kernels. All that is known of them is worked out when it is first needed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use codeobj::{CodeObject, UserSgprs};
use isa::Inst;
use parking_lot::Mutex;
use symbols::debug_info::DebugInfo;
use symbols::{Declarations, Symbols, Variables};
use target::{Architecture, WaveSize};

use crate::Statement;
use crate::calls::Callees;

pub struct LoadedCode {
    pub base: u64,
    pub(crate) architecture: Architecture,
    pub object: CodeObject<'static>,
    pub has_lines: bool,
    symbols: OnceLock<Symbols>,
    info: OnceLock<DebugInfo>,
    declarations: OnceLock<Declarations>,
    kernels: OnceLock<Vec<codeobj::Kernel>>,
    /// These two are by the address of a function.
    pub(crate) statements: Mutex<HashMap<u64, Arc<[Statement]>>>,
    pub(crate) callees: Mutex<HashMap<u64, Arc<Callees>>>,
}

impl LoadedCode {
    pub fn new(architecture: Architecture, base: u64, object: CodeObject<'static>) -> Self {
        Self {
            base,
            architecture,
            has_lines: symbols::has_lines(object.bytes()),
            object,
            symbols: OnceLock::new(),
            info: OnceLock::new(),
            declarations: OnceLock::new(),
            kernels: OnceLock::new(),
            statements: Mutex::default(),
            callees: Mutex::default(),
        }
    }

    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::of_bytes(self.object.bytes()))
    }

    pub fn info(&self) -> &DebugInfo {
        self.info.get_or_init(|| self.symbols().debug_info())
    }

    pub fn declarations(&self) -> &Declarations {
        self.declarations
            .get_or_init(|| if self.has_lines { self.symbols().declarations() } else { Default::default() })
    }

    pub(crate) fn kernels(&self) -> &[codeobj::Kernel] {
        self.kernels.get_or_init(|| self.object.kernels().into_iter().flatten().flatten().collect())
    }

    pub fn kernel_at(&self, entry: u64) -> Option<&codeobj::Kernel> {
        self.kernels().iter().find(|kernel| kernel.entry_address() == entry)
    }

    /// Compilers give all kernels of an object the same.
    pub fn wave_size(&self) -> WaveSize {
        self.kernels().first().map_or(WaveSize::Wave64, |kernel| kernel.descriptor.wave_size())
    }

    /// The code of the function that has this address. One without a size has the rest of the object's.
    pub fn function_around(&self, address: u64) -> Option<Range<u64>> {
        let (code, _) = self.symbols().function_around(address)?;
        let rest = self.object.code_ranges().find(|all| all.contains(&address))?;
        Some(code.start..if code.is_empty() { rest.end } else { code.end })
    }

    /// Each with its address, up to the first that is not one.
    pub fn instructions(&self, Range { start: mut address, end }: Range<u64>) -> impl Iterator<Item = (u64, Inst)> {
        std::iter::from_fn(move || {
            let bytes = self.object.bytes_at(address).filter(|_| address < end)?;
            let inst = isa::decode(self.architecture, self.wave_size(), bytes).ok()?;
            let next = address + u64::from(inst.size);
            Some((std::mem::replace(&mut address, next), inst))
        })
    }

    pub fn disassembly(&self, address: u64) -> String {
        let text =
            isa::disassemble(self.architecture, self.wave_size(), self.object.bytes_at(address).unwrap_or_default());
        text.map_or_else(|error| error.to_string(), |(_, text)| text)
    }

    /// Its frames are counted in bytes of all lanes together if it reaches scratch through a buffer.
    pub(crate) fn frame_scale(&self) -> u64 {
        let has_buffer = |it: &codeobj::Kernel| it.descriptor.user_sgprs().any(|it| it == UserSgprs::ScratchBuffer);
        if self.kernels().iter().any(has_buffer) { self.wave_size().lanes() as u64 } else { 1 }
    }
}

pub struct LoadedKernel {
    pub code: Arc<LoadedCode>,
    pub metadata: codeobj::Kernel,
    shared: OnceLock<Variables>,
}

impl LoadedKernel {
    pub fn new(code: Arc<LoadedCode>, metadata: &codeobj::Kernel) -> Self {
        Self { code, metadata: metadata.clone(), shared: OnceLock::new() }
    }

    pub fn name(&self) -> String {
        symbols::demangled(&self.metadata.name)
    }

    pub fn lanes(&self) -> usize {
        self.metadata.descriptor.wave_size().lanes()
    }

    /// The `__shared__` variables whose places can be worked out.
    pub(crate) fn shared(&self) -> &Variables {
        self.shared.get_or_init(|| {
            let (code, own) =
                (&*self.code, (self.metadata.entry_address(), self.metadata.descriptor.lds_bytes().into()));
            let users = code.kernels().iter().filter(|kernel| kernel.descriptor.lds_bytes() > 0);
            let reached: Vec<_> = users.map(|it| (it.entry_address(), code.reached_from(it.entry_address()))).collect();
            let callers =
                |function| reached.iter().filter(|(_, it)| it.has(function)).map(|(kernel, _)| *kernel).collect();
            code.declarations().agreed_shared_variables(own, reached.len() == 1, &callers)
        })
    }
}
