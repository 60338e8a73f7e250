//! From a kernel to native code: the translator, clang and the cache, now or in the background.

mod child;
mod clang;
pub mod cost;
mod heat;
mod link;
mod queue;
mod stored;

use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use cache::Cache;
use codegen::VectorUnit;
use codeobj::KernelDescriptor;
use interp::Code;
use ir::{KernelSource, LaunchShape, StartingPoint, Unrolling};
use messages::{Log, say};
use settings::{CpuFeatures, Settings};
use xxhash_rust::xxh3::Xxh3;

use self::clang::Clang;
pub use self::heat::Heat;
pub use self::queue::{CompileQueue, CompileTask};
use self::stored::Stored;
use crate::native::{NativeCode, Prospects};

pub struct NativeCompiler {
    /// `None` on a CPU without AVX2.
    unit: Option<VectorUnit>,
    clang: Clang,
    cache: Option<Cache>,
}

/// A kernel, and the launches to translate it for.
#[derive(Clone)]
pub struct Subject {
    pub code: Arc<dyn Code>,
    pub descriptor: KernelDescriptor,
    pub origin: StartingPoint,
    pub shape: LaunchShape,
    /// As the interpreter has them.
    pub cuts: Arc<[u64]>,
    pub probes: Arc<[u64]>,
}

impl Subject {
    fn code_from(&self, offset: u64) -> Option<&[u8]> {
        self.code.bytes_from(self.code.base().checked_add(offset)?)
    }
}

/// How far a compilation may go.
#[derive(Clone, Copy)]
pub enum Effort {
    /// It keeps the loop over waves, and stops if the translation has more than so many lines.
    Limited { most_lines: usize },
    /// It unrolls the waves if it can.
    Full,
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("its translation has at least {lines} lines")]
    TooLong { lines: usize },
    #[error("{0}")]
    Failed(String),
}

impl From<String> for CompileError {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

fn vector_unit(allowed: CpuFeatures) -> Option<VectorUnit> {
    match system::cpu_features(allowed) {
        CpuFeatures::Baseline => None,
        CpuFeatures::Avx2 => Some(VectorUnit::Avx2),
        CpuFeatures::Native => Some(VectorUnit::Avx512),
    }
}

impl NativeCompiler {
    pub fn new(settings: &Settings) -> Self {
        let (unit, cache) = (vector_unit(settings.cpu_features), settings.cache.clone().map(Cache::new));
        Self { unit, clang: Clang::new(settings), cache }
    }

    /// How many of the CPU's vectors a wave takes up.
    pub fn slices(&self, subject: &Subject) -> usize {
        subject.descriptor.wave_size().lanes() / if self.unit == Some(VectorUnit::Avx512) { 16 } else { 8 }
    }

    /// The key leaves out most of the code, which is not known until it is lifted. An entry lists that itself.
    fn key(&self, subject: &Subject) -> u128 {
        const OPENING_BYTES: usize = 512;
        let code = subject.code_from(subject.origin.pc).unwrap_or_default();
        let mut hash = Xxh3::new();
        let Subject { descriptor, origin, shape, cuts, probes, .. } = subject;
        (env!("TRANSLATOR_HASH"), self.unit, subject.code.architecture(), descriptor, origin, shape).hash(&mut hash);
        (cuts, probes, ir::PassSet::chosen(), code.len(), &code[..code.len().min(OPENING_BYTES)]).hash(&mut hash);
        hash.digest128()
    }

    /// Returns the kernel's code, or else what earlier runs have spent without it.
    pub fn cached(&self, subject: &Subject) -> Result<NativeCode, Heat> {
        let Some(cache) = self.unit.and(self.cache.as_ref()) else { return Err(Heat::default()) };
        let key = self.key(subject);
        let code = cache.get(key).and_then(|entry| Stored::decode(&entry, subject)?.load().ok());
        code.ok_or_else(|| cache.get(Heat::key(key)).and_then(|entry| Heat::decode(&entry)).unwrap_or_default())
    }

    /// The write has a thread of its own, as in [`Self::compile`].
    pub fn keep_heat(&self, subject: &Subject, heat: Heat) {
        let Some(cache) = self.unit.and(self.cache.as_ref()) else { return };
        // A cache that cannot be written is reported when there is code to keep.
        let _ = ir::with_deep_stack(|| cache.put(Heat::key(self.key(subject)), &heat.encode()));
    }

    /// The work has a thread of its own that takes no signals. So Ctrl-C still reaches a thread that waits for it, and
    /// passing `ulimit -f` fails a write without ending the process.
    pub fn compile(&self, subject: &Subject, effort: Effort) -> Result<NativeCode, CompileError> {
        ir::with_deep_stack(|| {
            let stored = self.translate(subject, effort)?;
            self.cache.as_ref().inspect(|cache| cache.keep(self.key(subject), &stored.encode(subject)));
            Ok(stored.load()?)
        })?
    }

    fn translate(&self, subject: &Subject, effort: Effort) -> Result<Stored, CompileError> {
        let unit = self.unit.ok_or_else(|| "the compiler needs a CPU with AVX2".to_owned())?;
        self.clang.path().map_err(String::clone)?;
        let started = Instant::now();
        let Subject { descriptor, origin, .. } = *subject;
        let code = |offset| subject.code_from(offset);
        let source = KernelSource { architecture: subject.code.architecture(), descriptor, origin, code: &code };
        let most_lines = if let Effort::Limited { most_lines } = effort { most_lines } else { usize::MAX };
        let mut prospects = Prospects::default();
        let (translation, sources, call_paths, copies) = {
            let most = (most_lines / cost::LEAST_LINES_PER_INSTRUCTION).try_into().unwrap_or(u32::MAX);
            let too_long = |count| CompileError::TooLong { lines: count as usize * cost::LEAST_LINES_PER_INSTRUCTION };
            let mut kernel = ir::lift_at_most(most, &source, subject.shape.clone(), &subject.cuts, &subject.probes)
                .map_err(too_long)?;
            if let Some(unrolling) = Unrolling::plan(&kernel) {
                prospects.deciding_arguments = unrolling.deciding_arguments();
                match effort {
                    Effort::Full => kernel = unrolling.unroll().unwrap_or(kernel),
                    Effort::Limited { .. } => prospects.may_unroll = unrolling.may_pay(),
                }
            }
            let copies = if kernel.unrolled.is_some() { 1 } else { kernel.waves() };
            let lines = codegen::estimate_lines(&kernel, unit);
            if lines > most_lines {
                return Err(CompileError::TooLong { lines });
            }
            (codegen::translate(&kernel, unit), kernel.code, kernel.call_paths, copies)
        };
        let (translated, lines) = (started.elapsed(), translation.llvm_ir.lines().count());
        if lines > most_lines {
            return Err(CompileError::TooLong { lines });
        }
        let object = self.clang.compile(&translation.llvm_ir)?;
        let machine_code = link::link(&object).map_err(|error| format!("clang's object: {error}"))?;
        if Log::Info.is_on() {
            say(format_args!(
                "compiled the kernel at {:#x} for blocks of {:?}: {} bytes to {lines} lines in {translated:.0?}, \
                 to {} bytes in {:.0?}",
                origin.pc,
                subject.shape.block,
                sources.iter().map(|range| range.end - range.start).sum::<u64>(),
                machine_code.len(),
                started.elapsed() - translated,
            ));
        }
        prospects.lines = lines as u32 * copies;
        Ok(Stored { sources, frame_bytes: translation.frame_bytes, prospects, call_paths, machine_code })
    }
}
