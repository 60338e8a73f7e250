//! Machine code, and what can be known of it before it runs.

mod aim;
mod flops;
mod loops;
mod site;
mod values;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use codeobj::{ArgumentKind, CodeObject, HiddenArgument};
use evaluator::LoadedCode;
use isa::{Banks, Counter, Inst};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::facts::{Control, InstClass, InstFacts, MemoryKind, Timing};
use smallvec::SmallVec;
use symbols::Variables;
use target::{Architecture, WaveSize};

pub use self::aim::{Aim, Makeup};
pub use self::loops::Decoded;
use self::loops::LoopRole;
pub use self::site::{CodeSite, Event, Shuffle, Sketch};
use crate::sparse::Sparse;

/// A loaded code object. Offsets count from its base.
pub struct WatchedModule {
    /// Unlike its base, this is never used again.
    pub id: u32,
    pub base: u64,
    pub architecture: Architecture,
    pub code: Arc<LoadedCode>,
    is_users: OnceLock<bool>,
    variables: OnceLock<Variables>,
    allocator: OnceLock<[Option<u64>; 2]>,
    /// The offsets from which on vector operands are in other banks, in order.
    banks: OnceLock<Vec<(u32, Banks)>>,
    pub sites: &'static Sites,
    /// Whether the load at each offset polls. One search settles many loads.
    polls: Mutex<FxHashMap<u32, bool>>,
    /// The offsets of the instructions that have raced.
    pub raced: Mutex<FxHashSet<u32>>,
}

/// What is known of the instructions that waves have come to. Stamps name them, so it lasts as long as the process.
pub struct Sites {
    base: u64,
    /// By dword: each instruction, and the registers of those from there on that can be skimmed.
    all: Sparse<Box<CodeSite>>,
    skimmed: Sparse<Box<Sketch>>,
}

impl Sites {
    /// For the instruction that a wave of `kernel` is about to run.
    #[inline(always)]
    pub fn at(&self, pc: u64, inst: &Inst, kernel: &Arc<KernelCode>) -> &CodeSite {
        let offset = (pc - self.base) as u32;
        self.all.get_or_init(offset as usize / 4, || Box::new(kernel.new_site(offset, inst)))
    }

    /// The registers of the instructions that a wave at `pc` can skim.
    #[inline(always)]
    pub fn skimmed(&self, pc: u64, kernel: &Arc<KernelCode>) -> &Sketch {
        let offset = (pc - self.base) as u32;
        self.skimmed.get_or_init(offset as usize / 4, || Box::new(kernel.new_skimmed(offset)))
    }
}

impl WatchedModule {
    pub fn new(architecture: Architecture, base: u64, object: CodeObject<'static>) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let dwords = object.code_ranges().map(|code| code.end as usize / 4 + 1).max().unwrap_or(0);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            base,
            architecture,
            code: Arc::new(LoadedCode::new(architecture, base, object)),
            is_users: OnceLock::new(),
            variables: OnceLock::new(),
            allocator: OnceLock::new(),
            banks: OnceLock::new(),
            sites: Box::leak(Box::new(Sites { base, all: Sparse::new(dwords), skimmed: Sparse::new(dwords) })),
            polls: Mutex::default(),
            raced: Mutex::default(),
        }
    }

    /// Whether it has line information and is no packaged library. What right libraries do on purpose is reported only
    /// of such code.
    #[inline]
    pub fn is_users(&self) -> bool {
        self.code.has_lines && *self.is_users.get_or_init(|| !self.code.symbols().is_packaged())
    }

    /// Its device variables.
    pub fn variables(&self) -> &Variables {
        self.variables.get_or_init(|| Variables::read(self.code.object.bytes()).described_by(self.code.declarations()))
    }

    /// The offsets of the device library's functions behind `malloc` and `free`.
    pub fn allocator(&self) -> [Option<u64>; 2] {
        let find = |name| self.code.symbols().functions().iter().find(|it| it.1 == name).map(|(code, _)| code.start);
        *self.allocator.get_or_init(|| ["__ockl_dm_alloc", "__ockl_dm_dealloc"].map(find))
    }

    /// The instructions from `offset` on, up to the first that is not implemented.
    pub fn decoded_from(&self, offset: u32, wave_size: WaveSize) -> impl Iterator<Item = Decoded> {
        self.instructions(offset, wave_size)
            .map_while(move |(offset, inst)| Some(Decoded { offset, halves: self.facts_of(&inst, wave_size)?, inst }))
    }

    fn facts_of(&self, inst: &Inst, wave_size: WaveSize) -> Option<SmallVec<[InstFacts; 1]>> {
        inst.halves().map(|half| InstFacts::of(self.architecture.generation(), wave_size, half)).collect()
    }

    /// Compilers go back to the first bank before every branch and label, so the order of the code tells.
    fn banks_at(&self, offset: u32) -> Banks {
        let changes = self.banks.get_or_init(|| {
            let mut changes = Vec::new();
            for mut code in self.code.object.code_ranges().filter(|_| self.architecture.has_register_banks()) {
                while let Some(bytes) = self.code.object.bytes_at(code.start).filter(|_| !code.is_empty()) {
                    let inst = isa::decode(self.architecture, WaveSize::Wave32, bytes).ok();
                    code.start += inst.as_ref().map_or(4, |inst| inst.size.into());
                    changes.extend(inst.as_ref().and_then(Banks::set_by).map(|banks| (code.start as u32, banks)));
                }
            }
            changes
        });
        changes[..changes.partition_point(|change| change.0 <= offset)].last().map_or_else(Banks::default, |it| it.1)
    }

    /// Each with its offset, up to the first that is not one.
    pub fn instructions(&self, mut offset: u32, wave_size: WaveSize) -> impl Iterator<Item = (u32, Inst)> {
        std::iter::from_fn(move || {
            let bytes = self.code.object.bytes_at(offset.into())?;
            let inst = isa::decode_in_banks(self.architecture, wave_size, self.banks_at(offset), bytes).ok()?;
            let next = offset + u32::from(inst.size);
            Some((std::mem::replace(&mut offset, next), inst))
        })
    }
}

/// A kernel of a loaded code object.
pub struct KernelCode {
    pub module: Arc<WatchedModule>,
    pub wave_size: WaveSize,
    pub entry: u64,
    /// Where its parameters lie among its arguments, and the address of the heap's state.
    pub parameters: Vec<usize>,
    pub heap_argument: Option<usize>,
    pub static_lds_bytes: u32,
    /// Whether clang or GCC has made it from a region of OpenMP or OpenACC.
    pub is_from_directives: bool,
    names: OnceLock<[String; 2]>,
    shared: OnceLock<Variables>,
}

impl KernelCode {
    pub fn new(module: Arc<WatchedModule>, metadata: &codeobj::Kernel) -> Self {
        let codeobj::Kernel { name, descriptor, descriptor_address, arguments, .. } = metadata;
        let parameters = arguments.iter().filter(|it| !matches!(it.kind, ArgumentKind::Hidden(_)));
        let heap = arguments.iter().find(|it| it.kind == ArgumentKind::Hidden(HiddenArgument::Heap));
        Self {
            module,
            wave_size: descriptor.wave_size(),
            entry: descriptor_address.wrapping_add_signed(descriptor.entry_offset()),
            parameters: parameters.map(|parameter| parameter.offset as usize).collect(),
            heap_argument: heap.map(|heap| heap.offset as usize),
            static_lds_bytes: descriptor.lds_bytes(),
            is_from_directives: name.starts_with("__omp_offloading_") || name.contains("._omp_fn."),
            names: OnceLock::new(),
            shared: OnceLock::new(),
        }
    }

    pub fn scope(&self) -> Option<&symbols::FunctionScope> {
        self.module.code.declarations().functions.get(&self.entry)
    }

    /// Its `__shared__` variables, if their places can be worked out.
    #[inline]
    pub fn shared(&self) -> &Variables {
        self.shared.get_or_init(|| {
            let Some((code, _)) = self.scope().and_then(|_| self.module.code.symbols().function_around(self.entry))
            else {
                return Variables::default();
            };
            let instructions = self.module.instructions(self.entry as u32, self.wave_size);
            let mut own = instructions.take_while(|&(offset, _)| u64::from(offset) < code.end);
            let makes_calls = own.any(|(_, inst)| matches!(Control::of(inst.op), Some(Control::Call(_))));
            self.module.code.declarations().shared_variables(self.entry, self.static_lds_bytes.into(), makes_calls)
        })
    }

    /// Demangled, and as the linker has it.
    pub fn names(&self) -> &[String; 2] {
        self.names.get_or_init(|| {
            let name = self.module.code.symbols().function_at(self.entry).unwrap_or("??");
            [symbols::demangled(name), name.to_owned()]
        })
    }

    pub fn name(&self) -> &str {
        &self.names()[0]
    }

    #[cold]
    fn new_site(&self, offset: u32, inst: &Inst) -> CodeSite {
        let halves = self.module.facts_of(inst, self.wave_size).expect("a wave runs only what has facts");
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
        let mut site = CodeSite::new(offset, inst, halves, role);
        site.flops = flops::of(inst, self.wave_size.lanes() as u32);
        match site.facts().class {
            InstClass::Memory(memory) => {
                site.is_narrow =
                    self.module.is_users() && site::has_narrow_scope(self.module.architecture, inst, memory);
                site.is_volatile = memory.kind == MemoryKind::Store && self.is_awaited_at_once(&site);
            }
            InstClass::BackwardPermute if self.module.is_users() => {
                site.event = Event::Shuffle(self.shuffle(offset, inst))
            }
            _ => {}
        }
        site
    }

    #[cold]
    fn new_skimmed(&self, offset: u32) -> Sketch {
        let mut sketch = Sketch::default();
        for Decoded { halves, .. } in self.decoded_from(offset).take_while(|it| it.halves[0].only_computes()) {
            halves.iter().flat_map(|half| half.all_reads().chain(half.all_writes())).for_each(|it| sketch.add(it));
            if matches!(halves[0].class, InstClass::Control(_)) {
                break;
            }
        }
        sketch
    }

    fn decoded_from(&self, offset: u32) -> impl Iterator<Item = Decoded> {
        self.module.decoded_from(offset, self.wave_size)
    }

    /// A compiler waits for a volatile store at once. It does so for any other only before a barrier or a fence.
    fn is_awaited_at_once(&self, store: &CodeSite) -> bool {
        let Timing::Counts { counter, .. } = store.facts().timing else { return false };
        let mut later = self.decoded_from(store.offset).skip(1).map(|it| (it.halves[0].timing, it.halves[0].class));
        let is_awaited = matches!(later.next(), Some((Timing::Waits(limits), _)) if limits.on(counter) == Some(0));
        is_awaited
            && counter != Counter::Lds
            && later.take(2).all(|(_, class)| class != InstClass::Control(Control::Barrier))
    }

    fn shuffle(&self, offset: u32, inst: &Inst) -> Shuffle {
        const FARTHEST: usize = 32;
        let mut functions =
            self.module.code.symbols().raw_frames(offset.into()).into_iter().filter_map(|it| it.function);
        let is_from_hip = functions.any(|name| name.contains("__shfl"));
        let [result, passed] = [inst.dst, inst.src[1]].map(|operand| operand.registers().next());
        let reads = |inst: &Inst, register| inst.named_reads().any(|read| Some(read) == register);
        let later =
            self.decoded_from(offset).skip(1).take(FARTHEST).flat_map(|it| Vec::from_iter(it.inst.halves().cloned()));
        let is_concerned = |it: &Inst| reads(it, result) || it.named_writes().any(|written| Some(written) == passed);
        let is_sum = |it: Inst| it.op.name().starts_with("v_add_") && reads(&it, result) && reads(&it, passed);
        Shuffle { is_from_hip, is_summed: result != passed && later.into_iter().find(is_concerned).is_some_and(is_sum) }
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
        let bytes = self.module.code.object.bytes_at(offset.into()).unwrap_or_default();
        let text = isa::disassemble(self.module.architecture, self.wave_size, bytes);
        text.map_or_else(|error| error.to_string(), |(_, text)| text)
    }
}
