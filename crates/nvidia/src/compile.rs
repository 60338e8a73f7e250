//! From a kernel to a loaded module: the translator, the driver's compiler and the cache.

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cache::Cache;
use device::{Fault, FaultKind};
use messages::{Log, say};
use parking_lot::Mutex;
use ptx::{PtxRequest, PtxTranslation, PtxVariant};
use settings::Settings;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::card::Card;
use crate::channel::refusal;
use crate::driver::{self, Function, Module, cuda, output};
use crate::machine::CardMachine;
use crate::{assemblers, capacity, limits};

pub struct PtxCompiler {
    cache: Option<Cache>,
}

pub struct Compiled {
    pub variant: PtxVariant,
    /// Without its text.
    pub translation: PtxTranslation,
    /// The least shared memory that a launch takes.
    pub ballast: u32,
    pub machine: &'static CardMachine,
    /// Once it has been assembled, with the time at which that ended.
    code: OnceLock<(Result<Vec<u8>, Fault>, Instant)>,
    loaded: Mutex<Vec<(&'static Card, Module, Function)>>,
    /// The first of those, which a launch finds without the lock.
    usual: OnceLock<(&'static Card, Function)>,
}

impl PtxCompiler {
    pub fn new(settings: &Settings) -> Self {
        Self { cache: settings.cache.clone().map(Cache::new) }
    }

    /// Translating is quick beside assembling, so it is the PTX that names a cache entry. With the card and
    /// the driver, that is all that shapes the code.
    fn key(card: &Card, text: &str) -> u128 {
        let seed = u64::from(card.description.capability) << 32 | card.description.driver_version as u64;
        xxh3_128_with_seed(text.as_bytes(), seed)
    }
}

impl Compiled {
    /// Unless the cache has its code, that is assembled in the background.
    pub fn new(
        machine: &'static CardMachine,
        card: &'static Card,
        request: &PtxRequest<'_>,
    ) -> Result<Arc<Self>, Fault> {
        let started = Instant::now();
        let mut translation = ptx::translate(request).map_err(FaultKind::Compiler)?;
        limits::check_translation(card.description, &translation, request.launches.lds_bytes)?;
        let (translated, text) = (started.elapsed(), std::mem::take(&mut translation.text));
        let (in_pieces, ballast) = (translation.is_in_pieces, capacity::ballast(card.description, &translation));
        let (variant, (code, loaded, usual)) = (request.launches.variant.clone(), Default::default());
        let compiled = Arc::new(Self { variant, translation, ballast, machine, code, loaded, usual });

        let (this, name) = (compiled.clone(), request.kernel.name.clone());
        let finish = move |code| {
            if Log::Info.is_on() {
                let (block, rest) = (this.variant.block, started.elapsed() - translated);
                say(format_args!(
                    "translated {name} for blocks of {block:?} in {translated:.0?}, and assembled it in {rest:.1?}"
                ));
            }
            this.code.get_or_init(|| (code, Instant::now()));
        };
        let (cache, key) = (machine.compiler.cache.as_ref(), PtxCompiler::key(card, &text));
        match cache.and_then(|cache| cache.get(key)) {
            Some(code) => finish(Ok(code)),
            None => assemblers::assign(move || {
                let code = card.enter().map_err(refusal).and_then(|()| assemble(card, text, in_pieces));
                finish(code.inspect(|code| cache.into_iter().for_each(|cache| cache.keep(key, code))));
            }),
        }
        Ok(compiled)
    }

    /// For how long its code has been ready.
    pub fn age(&self) -> Duration {
        self.code.get().map_or(Duration::ZERO, |(_, made)| made.elapsed())
    }

    /// `None` while it is being assembled, and while it would not be safe to ask: the driver loads nothing until all the
    /// kernels of a context have ended. `card` has been entered.
    pub fn function_on(&self, card: &'static Card) -> Result<Option<Function>, Fault> {
        match self.usual.get() {
            Some(&(own, function)) if std::ptr::eq(own, card) => Ok(Some(function)),
            _ => self.find_or_load(card),
        }
    }

    #[cold]
    fn find_or_load(&self, card: &'static Card) -> Result<Option<Function>, Fault> {
        let mut loaded = self.loaded.lock();
        if let Some(&(.., function)) = loaded.iter().find(|(own, ..)| std::ptr::eq(*own, card)) {
            return Ok(Some(function));
        }
        let (waiting, code) = (card.waiting.lock(), self.code.get());
        let Some((code, _)) = code.filter(|_| *waiting == 0) else { return Ok(None) };
        let (module, function) = load(card, code.as_ref().map_err(Fault::clone)?).map_err(refusal)?;
        limits::check_registers(card.description, function, self.translation.threads)
            .inspect_err(|_| (cuda().cuModuleUnload)(module).ignore())?;
        loaded.push((card, module, function));
        self.usual.get_or_init(|| (card, function));
        Ok(Some(function))
    }
}

fn load(card: &Card, code: &[u8]) -> driver::Result<(Module, Function)> {
    const MOST_DYNAMIC_SHARED_BYTES: u32 = 8;
    let module = output(|module| (cuda().cuModuleLoadData)(module, code.as_ptr()))?;
    let function = output(|function| (cuda().cuModuleGetFunction)(function, module, ptx::abi::ENTRY.as_ptr()))?;
    let most = card.description.limits.shared_bytes_per_workgroup;
    (cuda().cuFuncSetAttribute)(function, MOST_DYNAMIC_SHARED_BYTES, most).check().map(|()| (module, function))
}

impl Drop for Compiled {
    fn drop(&mut self) {
        for (card, module, _) in self.loaded.get_mut().drain(..) {
            self.machine.release_when_idle(card, move || (cuda().cuModuleUnload)(module).ignore());
        }
    }
}

/// `card` has been entered.
fn assemble(card: &Card, mut text: String, in_pieces: bool) -> Result<Vec<u8>, Fault> {
    /// The error log, its size, and the threads that share a module's functions.
    const OPTIONS: [u32; 3] = [5, 6, 34];
    const THREADS_SINCE: i32 = 13_000;
    const PTX: u32 = 1;
    text.push('\0');
    let mut log = [0u8; 1024];
    let mut options = [log.as_mut_ptr() as usize, log.len() - 1, assemblers::most_threads()];
    let count = if card.description.driver_version >= THREADS_SINCE && in_pieces { 3 } else { 2 };
    let linker = output(|linker| (cuda().cuLinkCreate_v2)(count, &OPTIONS, &mut options, linker)).map_err(refusal)?;
    let (mut start, mut size) = (std::ptr::null(), 0);
    let code = (cuda().cuLinkAddData_v2)(linker, PTX, text.as_ptr(), text.len(), c"kernel.ptx".as_ptr(), 0, 0, 0)
        .check()
        .and_then(|()| (cuda().cuLinkComplete)(linker, &mut start, &mut size).check())
        // SAFETY: the linker keeps its output until it is destroyed.
        .map(|()| unsafe { std::slice::from_raw_parts(start, size) }.to_vec());
    (cuda().cuLinkDestroy)(linker).ignore();
    code.map_err(|status| {
        let details = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        if status.is_fault() { refusal(status) } else { FaultKind::Compiler(format!("{status}\n{details}")).into() }
    })
}
