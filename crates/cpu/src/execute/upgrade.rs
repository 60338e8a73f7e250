//! Further compilations of a busy kernel: with its waves unrolled, and for the arguments that decide its loops.
//!
//! Such code leaves no wave in a frame, so it can take over at any workgroup's start.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use ir::LaunchShape;
use parking_lot::Mutex;
use settings::Engine;

use super::Executor;
use crate::compile::{CompileTask, Effort, Subject, cost};
use crate::native::{NativeCode, Prospects};

/// For how many sets of arguments a variant keeps count.
const MOST_SPECIALISED: usize = 16;
/// Arguments may differ in every launch, so the cache is asked about a set only once it has run this long.
const LOOK_UP_NANOS: u64 = 200_000;

pub struct Upgrade {
    executor: Arc<Executor>,
    subject: Subject,
    /// What slower code has taken for launches that this would serve.
    spent_nanos: AtomicU64,
    code: OnceLock<NativeCode>,
}

impl Upgrade {
    fn new(executor: Arc<Executor>, subject: Subject) -> Arc<Self> {
        Arc::new(Self { executor, subject, spent_nanos: 0.into(), code: OnceLock::new() })
    }

    /// Compiles in the background once slower code has taken half as long as that will.
    fn note_running(self: &Arc<Self>, prospects: &Prospects, nanos: u64) {
        let price = (cost::LEAST_NANOS + cost::of_lines(prospects.lines as usize)) / 2;
        if self.spent_nanos.load(Relaxed) >= price {
            return;
        }
        let before = self.spent_nanos.fetch_add(nanos, Relaxed);
        let passes = |mark: u64| before < mark && mark <= before + nanos;
        let stored = passes(LOOK_UP_NANOS).then(|| self.executor.compiler.cached(&self.subject).ok()).flatten();
        match stored.filter(|code| !code.prospects.may_unroll) {
            Some(code) => _ = self.code.set(code),
            None if passes(price) => self.executor.background.add(Arc::downgrade(self) as _),
            None => {}
        }
    }
}

impl CompileTask for Upgrade {
    /// Any kernel that is still interpreted gains more.
    fn urgency(&self) -> u64 {
        0
    }

    fn run(self: Arc<Self>) {
        match self.executor.compiler.compile(&self.subject, Effort::Full) {
            Ok(code) => _ = self.code.set(code),
            Err(why) => messages::say_first_cause("a busy kernel keeps its first translation, which is slower", &why),
        }
    }
}

/// Those of one variant.
pub struct Upgrades {
    /// It serves any arguments.
    general: Arc<Upgrade>,
    specialised: Mutex<Vec<Arc<Upgrade>>>,
}

impl Upgrades {
    pub fn new(executor: Arc<Executor>, subject: Subject) -> Self {
        Self { general: Upgrade::new(executor, subject), specialised: Mutex::default() }
    }

    /// `first` is the variant's own code, here and below.
    pub fn specialised_for(&self, first: &NativeCode, arguments: &[u8]) -> Option<Arc<Upgrade>> {
        let offsets = &first.prospects.deciding_arguments;
        if offsets.is_empty() || self.general.executor.engine != Engine::Auto {
            return None;
        }
        let mut all = self.specialised.lock();
        if let Some(known) = all.iter().find(|it| it.subject.shape.has_known_arguments_of(arguments)) {
            return Some(known.clone());
        }
        if all.len() == MOST_SPECIALISED {
            let idle = (0..all.len()).filter(|&index| all[index].code.get().is_none());
            let coldest = idle.min_by_key(|&index| all[index].spent_nanos.load(Relaxed))?;
            all.swap_remove(coldest);
        }
        let mut subject = self.general.subject.clone();
        subject.shape.known_arguments.extend(LaunchShape::dwords_at(offsets.iter().copied(), arguments));
        Some(all.push_mut(Upgrade::new(self.general.executor.clone(), subject)).clone())
    }

    pub fn for_launch<'a>(&'a self, first: &'a NativeCode, specialised: Option<&'a Arc<Upgrade>>) -> LaunchCode<'a> {
        LaunchCode { first, general: &self.general, specialised }
    }
}

/// The code that one launch may use.
pub struct LaunchCode<'a> {
    first: &'a NativeCode,
    general: &'a Arc<Upgrade>,
    specialised: Option<&'a Arc<Upgrade>>,
}

impl<'a> LaunchCode<'a> {
    /// For new workgroups.
    pub fn fastest(self) -> &'a NativeCode {
        self.specialised.into_iter().chain([self.general]).find_map(|upgrade| upgrade.code.get()).unwrap_or(self.first)
    }

    pub fn note_running(self, nanos: u64) {
        let prospects = &self.first.prospects;
        let wanted = self.specialised.into_iter().chain(prospects.may_unroll.then_some(self.general));
        wanted.take_while(|it| it.code.get().is_none()).for_each(|upgrade| upgrade.note_running(prospects, nanos));
    }
}
