//! A kernel's instructions, decoded as they are first reached.

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use device::{Counters, FaultKind};
use isa::{Banks, Encoding, Extra, Inst, Place};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use semantics::facts::Control;
use semantics::plain::may_change_mode;
use semantics::{Meaning, Meanings};
use target::{Architecture, WaveSize};

use crate::Interpreter;
use crate::regions::Hint;
use crate::sites::{Site, Sites};
use crate::threaded::{Link, Plainness, Stepwise, Thread};

/// Bounds what is decoded twice when a branch leads into the middle of a block.
const LONGEST_BLOCK: usize = 128;

pub(crate) static MEANINGS: LazyLock<Meanings<Interpreter>> = LazyLock::new(Meanings::default);

/// A loaded code object.
pub trait Code: Send + Sync {
    fn architecture(&self) -> Architecture;
    /// The address that the object's own addresses count from.
    fn base(&self) -> u64;
    /// The machine code from `address` to its end, or `None` if there is none there.
    fn bytes_from(&self, address: u64) -> Option<&[u8]>;
    /// The same in any other loaded object, which a function pointer may lead to.
    fn foreign_bytes_from(&self, address: u64) -> Option<&[u8]>;
}

pub struct DecodedCode {
    /// No other has the same.
    pub(crate) number: u64,
    pub(crate) code: Arc<dyn Code>,
    pub(crate) wave_size: WaveSize,
    /// An observer is shown the instructions that do nothing too.
    pub(crate) is_observed: bool,
    /// As [`device::LaunchObserver::stops`] gives them.
    pub(crate) stops: Option<Arc<[u64]>>,
    cuts: Arc<[u64]>,
    /// As [`device::Counters`] has them.
    probes: Arc<[u64]>,
    blocks: boxcar::Vec<Block>,
    by_address: Mutex<FxHashMap<(u64, Banks), usize>>,
    sites: Mutex<Sites>,
    decoded: AtomicU32,
    /// Guesses, by address.
    recent: [AtomicU32; 509],
    /// The same for the threads at which turns start.
    links: Box<[Link; 251]>,
    /// How many operations the threads have.
    operations: AtomicUsize,
    hints: AtomicU8,
}

pub(crate) struct Step {
    /// For a meaning that is a routine.
    pub site: Site,
    pub meaning: Meaning<Interpreter>,
    /// It may be a sequentially consistent load, which the host must not let pass an earlier store. The GPU's code has
    /// only a wait between the two.
    pub needs_fence: bool,
    /// The first of its slots in the table of counts, if it is a probe.
    pub slot: Option<u32>,
    pub inst: Inst,
    pub next_pc: u64,
}

pub(crate) struct Block {
    pub start: u64,
    /// Those that it was decoded for. Only its last step can choose others.
    pub banks: Banks,
    pub end: u64,
    pub steps: Box<[Step]>,
    pub cut: Option<Cut>,
    /// Why the instruction at `end` cannot run.
    pub obstacle: Option<FaultKind>,
    /// Guesses: the block that follows, and the one last jumped to.
    successors: [AtomicU32; 2],
    threads: [OnceLock<Box<Thread>>; Plainness::ALL.len()],
    /// For an observer that wants to see every step.
    stepwise: OnceLock<Box<[OnceLock<Stepwise>; Plainness::ALL.len()]>>,
}

/// A wave's turn ends before the block.
#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Always,
    /// The block starts with a flat access, whose address has its high word in this register.
    UnlessPrivate(u16),
}

impl DecodedCode {
    /// `cuts` are as [`crate::cuts::find`] gives them.
    pub fn new(code: Arc<dyn Code>, wave_size: WaveSize, is_observed: bool, cuts: Arc<[u64]>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self {
            number: MADE.fetch_add(1, Ordering::Relaxed),
            code,
            wave_size,
            is_observed,
            stops: None,
            cuts,
            probes: Arc::default(),
            blocks: boxcar::Vec::new(),
            by_address: Mutex::default(),
            sites: Mutex::default(),
            decoded: 0.into(),
            recent: [const { AtomicU32::new(0) }; _],
            links: Box::new(std::array::from_fn(|_| Link::default())),
            operations: 0.into(),
            hints: 0.into(),
        }
    }

    /// The code counts the threads that pass these instructions, in the interpreter's table.
    pub fn with_probes(self, probes: Arc<[u64]>) -> Self {
        Self { probes, ..self }
    }

    pub fn probes(&self) -> &Arc<[u64]> {
        &self.probes
    }

    /// The same blocks, for an observer that has these stops.
    pub fn with_stops(&self, stops: Arc<[u64]>) -> Self {
        let fresh = Self::new(self.code.clone(), self.wave_size, self.is_observed, self.cuts.clone());
        Self { stops: Some(stops), probes: self.probes.clone(), ..fresh }
    }

    pub fn stops(&self) -> Option<&Arc<[u64]>> {
        self.stops.as_ref()
    }

    pub fn is_observed(&self) -> bool {
        self.is_observed
    }

    pub fn cuts(&self) -> &Arc<[u64]> {
        &self.cuts
    }

    /// How many instructions have been decoded.
    pub fn decoded(&self) -> usize {
        self.decoded.load(Ordering::Relaxed) as usize
    }

    /// Spares the lock for the places where waves start and resume, and where translated code asks for help.
    #[inline]
    pub(crate) fn block_at(&self, pc: u64, banks: Banks) -> &Block {
        self.follow(&self.recent[(pc / 4) as usize % self.recent.len()], pc, banks)
    }

    #[inline(always)]
    pub(crate) fn link_to(&self, pc: u64) -> &Link {
        &self.links[(pc / 4) as usize % self.links.len()]
    }

    #[inline(always)]
    pub(crate) fn thread<'a>(&'a self, block: &'a Block, plainness: Plainness) -> &'a Thread {
        block.threads[plainness as usize].get_or_init(|| Box::new(Thread::new(self, block, plainness)))
    }

    #[inline(always)]
    pub(crate) fn stepwise<'a>(&'a self, block: &'a Block, plainness: Plainness) -> &'a Stepwise {
        block.stepwise.get_or_init(Box::default)[plainness as usize]
            .get_or_init(|| Stepwise::new(self, block, plainness))
    }

    pub(crate) fn take_hint(&self, write: bool) -> Hint {
        Hint::new(self.hints.fetch_add(1, Ordering::Relaxed), write)
    }

    /// Gives the number of the first of so many call sites.
    pub(crate) fn take_sites(&self, count: usize) -> usize {
        self.operations.fetch_add(count, Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn block_after(&self, previous: &Block, pc: u64, banks: Banks) -> &Block {
        self.follow(&previous.successors[usize::from(pc != previous.end)], pc, banks)
    }

    #[inline(always)]
    fn follow(&self, link: &AtomicU32, pc: u64, banks: Banks) -> &Block {
        match self.blocks.get(link.load(Ordering::Relaxed) as usize) {
            Some(block) if (block.start, block.banks) == (pc, banks) => block,
            _ => {
                let index = self.index_of(pc, banks);
                link.store(index as u32, Ordering::Relaxed);
                &self.blocks[index]
            }
        }
    }

    fn index_of(&self, pc: u64, banks: Banks) -> usize {
        *self.by_address.lock().entry((pc, banks)).or_insert_with(|| self.blocks.push(self.decode_block(pc, banks)))
    }

    fn decode_block(&self, start: u64, banks: Banks) -> Block {
        let (mut steps, mut end, mut obstacle, mut cut) = (Vec::new(), start, None, None);
        let has_cut = |pc: u64| self.cuts.binary_search(&pc.wrapping_sub(self.code.base())).is_ok();
        for _ in 0..LONGEST_BLOCK {
            let step = match self.decode(end, banks) {
                Ok(step) => step,
                Err(why) => {
                    obstacle = Some(why);
                    break;
                }
            };
            if end == start && has_cut(start) {
                cut = Some(flat_high_word(&step.inst).map_or(Cut::Always, Cut::UnlessPrivate));
            }
            end = step.next_pc;
            // A thread is made for one MODE.
            let changes_mode = may_change_mode::<Interpreter>(step.inst.op);
            let last = Control::of(step.inst.op).is_some() || changes_mode || has_cut(end);
            if self.is_observed || !matches!(step.meaning, Meaning::Nothing) {
                steps.push(step);
            }
            if last {
                break;
            }
        }
        self.decoded.fetch_add(steps.len() as u32, Ordering::Relaxed);
        Block {
            start,
            banks,
            end,
            steps: steps.into(),
            cut,
            obstacle,
            successors: Default::default(),
            threads: Default::default(),
            stepwise: OnceLock::new(),
        }
    }

    fn foreign_bytes_from(&self, pc: u64) -> Result<&[u8], FaultKind> {
        let bytes = self.code.foreign_bytes_from(pc).ok_or(FaultKind::Jump(pc))?;
        let refusal = "a call into another code object, which --check and the other tools cannot follow";
        if self.is_observed { Err(FaultKind::Instruction(refusal.into())) } else { Ok(bytes) }
    }

    pub(crate) fn decode(&self, pc: u64, banks: Banks) -> Result<Step, FaultKind> {
        let bytes = self.code.bytes_from(pc).map_or_else(|| self.foreign_bytes_from(pc), Ok)?;
        let unrunnable = |what: &str, size: usize| {
            let words =
                bytes.as_chunks().0.iter().take(size / 4).map(|word| format!("{:08X}", u32::from_le_bytes(*word)));
            FaultKind::Instruction(format!("{what} [{}]", words.collect::<Vec<_>>().join(" ")))
        };
        let inst = isa::decode_in_banks(self.code.architecture(), self.wave_size, banks, bytes)
            .map_err(|error| unrunnable(&error.to_string(), 8))?;
        let meaning = MEANINGS.of(&inst).ok_or_else(|| unrunnable(inst.op.name(), inst.size.into()))?;
        let needs_fence = matches!(inst.extra, Extra::Access(flags) if flags.may_synchronise());
        let site = match meaning {
            Meaning::Routine(routine) if is_vector(inst.encoding) => self.sites.lock().of(routine as usize),
            _ => Site::default(),
        };
        let probe = self.probes.binary_search(&pc.wrapping_sub(self.code.base())).ok();
        let slot = probe.map(|index| (index * Counters::SLOTS) as u32);
        Ok(Step { site, meaning, needs_fence, slot, next_pc: pc + u64::from(inst.size), inst })
    }
}

/// Few scalar instructions run in full, so they leave the sites to the others.
fn is_vector(encoding: Encoding) -> bool {
    !matches!(encoding, Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk | Encoding::Sopp)
}

fn flat_high_word(inst: &Inst) -> Option<u16> {
    match (inst.encoding, inst.src[0].place) {
        (Encoding::Flat, Place::Vgpr(low)) if inst.src[0].dwords == 2 => Some(low + 1),
        _ => None,
    }
}
