//! Machine code, and what can be known of it before it runs.

mod loops;
mod site;
mod values;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use codeobj::{CodeObject, KernelDescriptor};
use isa::Inst;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use semantics::facts::{InstClass, InstFacts, MemoryKind};
use smallvec::SmallVec;
use symbols::Symbols;
use target::{Architecture, WaveSize};

use self::loops::{Decoded, LoopRole};
pub use self::site::{CodeSite, Sketch};
use crate::sparse::Sparse;

/// A loaded code object. Offsets count from its base.
pub struct WatchedModule {
    /// Unlike its base, this is never used again.
    pub id: u32,
    pub base: u64,
    pub architecture: Architecture,
    object: CodeObject<'static>,
    symbols: OnceLock<Symbols>,
    /// By dword.
    sites: Sparse<Box<CodeSite>>,
    /// Whether the load at each offset polls. One search settles many loads.
    polls: Mutex<FxHashMap<u32, bool>>,
}

impl WatchedModule {
    pub fn new(architecture: Architecture, base: u64, object: CodeObject<'static>) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let sites = Sparse::new(object.code_ranges().map(|code| code.end as usize / 4).max().unwrap_or(0));
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            base,
            architecture,
            object,
            symbols: OnceLock::new(),
            sites,
            polls: Mutex::default(),
        }
    }

    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::of_bytes(self.object.bytes()))
    }

    /// If a wave has been there.
    #[inline]
    pub fn known_site(&self, pc: u64) -> Option<&CodeSite> {
        self.sites.get(pc.wrapping_sub(self.base) as usize / 4).map(Box::as_ref)
    }

    /// Each with its offset, up to the first that is not one.
    pub fn instructions(&self, mut offset: u32, wave_size: WaveSize) -> impl Iterator<Item = (u32, Inst)> {
        std::iter::from_fn(move || {
            let inst = isa::decode(self.architecture, wave_size, self.object.bytes_at(offset.into())?).ok()?;
            let next = offset + u32::from(inst.size);
            Some((std::mem::replace(&mut offset, next), inst))
        })
    }
}

/// A kernel of a loaded code object.
pub struct KernelCode {
    pub module: Arc<WatchedModule>,
    pub wave_size: WaveSize,
    entry: u64,
    names: OnceLock<[String; 2]>,
}

impl KernelCode {
    pub fn new(module: Arc<WatchedModule>, descriptor_address: u64) -> Self {
        let bytes = module.object.bytes_at(descriptor_address).and_then(<[u8]>::first_chunk);
        let descriptor = KernelDescriptor::parse(bytes.unwrap_or(&[0; _]));
        let entry = descriptor_address.wrapping_add_signed(descriptor.entry_offset());
        Self { module, wave_size: descriptor.wave_size(), entry, names: OnceLock::new() }
    }

    /// Whether clang or GCC has made it from a region of OpenMP or OpenACC.
    pub fn is_from_directives(&self) -> bool {
        let symbol = &self.names()[1];
        symbol.starts_with("__omp_offloading_") || symbol.contains("._omp_fn.")
    }

    /// Demangled, and as the linker has it.
    pub fn names(&self) -> &[String; 2] {
        self.names.get_or_init(|| {
            let name = self.module.symbols().function_at(self.entry).unwrap_or("??");
            [symbols::demangled(name), name.to_owned()]
        })
    }

    pub fn name(&self) -> &str {
        &self.names()[0]
    }

    /// For the instruction that a wave is about to run.
    #[inline]
    pub fn site(&self, pc: u64, inst: &Inst) -> &CodeSite {
        let offset = (pc - self.module.base) as u32;
        self.module.sites.get_or_init(offset as usize / 4, || Box::new(self.new_site(offset, inst)))
    }

    #[cold]
    fn new_site(&self, offset: u32, inst: &Inst) -> CodeSite {
        let halves = self.facts_of(inst).expect("a wave runs only what has facts");
        let is_float_sum = |operands| loops::is_float_sum(|from| self.decoded_from(from), offset, operands);
        let role = match halves[0].class {
            InstClass::Memory(memory) if memory.kind == MemoryKind::Load => {
                self.polls(offset).then_some(LoopRole::Polls)
            }
            InstClass::Memory(memory) => {
                memory.swap_operands(inst).is_some_and(is_float_sum).then_some(LoopRole::RetriesSum)
            }
            _ => None,
        };
        CodeSite::new(offset, inst, halves, role)
    }

    /// The instructions from `offset` on, up to the first that is not implemented.
    fn decoded_from(&self, offset: u32) -> impl Iterator<Item = Decoded> {
        self.module
            .instructions(offset, self.wave_size)
            .map_while(|(offset, inst)| Some(Decoded { offset, halves: self.facts_of(&inst)?, inst }))
    }

    fn facts_of(&self, inst: &Inst) -> Option<SmallVec<[InstFacts; 1]>> {
        inst.halves().map(|half| InstFacts::of(self.module.architecture.generation(), self.wave_size, half)).collect()
    }

    /// Whether the load at `offset` waits for another wave's store.
    fn polls(&self, offset: u32) -> bool {
        let mut known = self.module.polls.lock();
        if !known.contains_key(&offset) {
            for (load, polls) in loops::polling_loads(|from| self.decoded_from(from), offset) {
                known.entry(load).or_insert(polls);
            }
        }
        known.get(&offset) == Some(&true)
    }

    pub fn disassembly(&self, offset: u32) -> String {
        let bytes = self.module.object.bytes_at(offset.into()).unwrap_or_default();
        let text = isa::disassemble(self.module.architecture, self.wave_size, bytes);
        text.map_or_else(|error| error.to_string(), |(_, text)| text)
    }
}
