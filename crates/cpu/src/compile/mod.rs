//! From a kernel to native code: the translator, clang and the cache, now or in the background.

mod child;
mod clang;
mod link;
mod queue;
mod stored;

use std::hash::Hash;
use std::sync::{Arc, Once, OnceLock};
use std::time::Instant;

use cache::Cache;
use codegen::VectorUnit;
use codeobj::KernelDescriptor;
use interp::Code;
use ir::{Origin, Shape, Source};
use settings::{CpuFeatures, Log, Settings};
use xxhash_rust::xxh3::Xxh3;

use self::clang::Clang;
pub use self::queue::{Queue, Task};
use self::stored::Stored;
use crate::native::Compiled;

pub struct Compiler {
    /// `None` on a CPU without AVX2.
    unit: Option<VectorUnit>,
    clang: OnceLock<Option<Clang>>,
    cache: Option<Cache>,
    log: Log,
    said_cache_fails: Once,
}

/// A kernel, and the launches to translate it for.
#[derive(Clone)]
pub struct Subject {
    pub code: Arc<dyn Code>,
    pub descriptor: KernelDescriptor,
    pub origin: Origin,
    pub shape: Shape,
}

impl Subject {
    fn code_from(&self, offset: u64) -> Option<&[u8]> {
        self.code.bytes_from(self.code.base().checked_add(offset)?)
    }
}

fn vector_unit(allowed: CpuFeatures) -> Option<VectorUnit> {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    if allowed < CpuFeatures::Avx2 || !has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe") {
        return None;
    }
    let wide = allowed == CpuFeatures::Native && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    Some(if wide { VectorUnit::Avx512 } else { VectorUnit::Avx2 })
}

impl Compiler {
    pub fn new(settings: &Settings) -> Self {
        let (unit, cache) = (vector_unit(settings.cpu_features), settings.cache.clone().map(Cache::new));
        Self { unit, clang: OnceLock::new(), cache, log: settings.log, said_cache_fails: Once::new() }
    }

    /// The key leaves out most of the code, which is not known until it is lifted. An entry lists that itself.
    fn key(&self, subject: &Subject) -> u128 {
        const OPENING_BYTES: usize = 512;
        let code = subject.code_from(subject.origin.pc).unwrap_or_default();
        let mut hash = Xxh3::new();
        let Subject { descriptor, origin, shape, .. } = subject;
        (env!("TRANSLATOR_HASH"), self.unit, subject.code.architecture(), descriptor, origin, shape).hash(&mut hash);
        (code.len(), &code[..code.len().min(OPENING_BYTES)]).hash(&mut hash);
        hash.digest128()
    }

    pub fn cached(&self, subject: &Subject) -> Option<Compiled> {
        self.unit?;
        Stored::decode(&self.cache.as_ref()?.get(self.key(subject))?, subject)?.load().ok()
    }

    /// The error says why, in words.
    pub fn compile(&self, subject: &Subject) -> Result<Compiled, String> {
        let unit = self.unit.ok_or("the compiler needs a CPU with AVX2")?;
        let clang = self.clang.get_or_init(Clang::find).as_ref().ok_or("no clang (15 or newer) is on PATH")?;
        let started = Instant::now();
        let (translation, code) = ir::with_deep_stack(|| {
            let Subject { descriptor, origin, .. } = *subject;
            let code = |offset| subject.code_from(offset);
            let source = Source { architecture: subject.code.architecture(), descriptor, origin, code: &code };
            let kernel = ir::lift(&source, subject.shape.clone());
            (codegen::translate(&kernel, unit), kernel.code)
        })?;
        let translated = started.elapsed();
        let linked =
            link::link(&clang.compile(&translation.llvm_ir)?).map_err(|error| format!("clang's object: {error}"))?;
        if self.log >= Log::Info {
            let (bytes, lines) =
                (code.iter().map(|range| range.end - range.start).sum::<u64>(), translation.llvm_ir.lines().count());
            eprintln!(
                "rosehip: compiled the kernel at {:#x} for blocks of {:?}: {bytes} bytes to {lines} lines in {translated:.0?}, \
                 to {} bytes in {:.0?}",
                subject.origin.pc,
                subject.shape.block,
                linked.len(),
                started.elapsed() - translated,
            );
        }
        let stored = Stored { sources: code, frame_bytes: translation.frame_bytes, machine_code: linked };
        if let Some(Err(error)) = self.cache.as_ref().map(|cache| cache.put(self.key(subject), &stored.encode(subject)))
        {
            self.said_cache_fails
                .call_once(|| eprintln!("rosehip: compiled kernels cannot be kept for the next run: {error}"));
        }
        stored.load()
    }
}
