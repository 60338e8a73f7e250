//! Printing each finding once, counting its repeats, and delivering the results.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use messages::say;
use parking_lot::Mutex;
use report::{Finding, Identity, Kind, Process, Results, Site, Suppressions};
use rustc_hash::{FxBuildHasher, FxHashMap};
use settings::Settings;

use crate::calls::HostCall;

/// The program may die at any time, so each of the first findings is delivered at once. Later ones go in batches.
const BATCH: usize = 64;

/// A sentence, and the places that it speaks of.
pub type FindingText = (String, Vec<Site>);

pub struct Findings {
    settings: &'static Settings,
    /// It is set when it is first needed, since a program may fork after it has counted the GPUs.
    process: OnceLock<Process>,
    /// Where a launcher waits for the results, if one does.
    inbox: Option<PathBuf>,
    suppressions: Suppressions,
    state: Mutex<State>,
    /// How many HIP calls have begun.
    calls: AtomicU64,
    refusals: Mutex<Vec<Refusal>>,
    /// It gets each new finding, on the thread that has found it.
    pub listener: OnceLock<fn(&Finding)>,
}

/// A launch that was refused. It becomes a finding unless its thread reads the error first.
pub struct Refusal {
    pub thread: usize,
    pub call: &'static HostCall,
    pub error: String,
}

#[derive(Default)]
struct State {
    results: Results,
    /// Each leads to an index of the findings, unless the finding is suppressed.
    by_key: FxHashMap<(Kind, u64), Option<usize>>,
    by_identity: HashMap<Identity, Option<usize>>,
    /// For each finding, the count of calls when the journal last got it.
    journalled: FxHashMap<usize, u64>,
}

impl Findings {
    /// Fails if a file that the settings name cannot be used.
    pub fn new(settings: &'static Settings) -> Result<Self, String> {
        let inbox = settings.run_folder.as_deref().map(report::inbox).filter(|inbox| inbox.is_dir());
        if inbox.is_none() {
            report::check_outputs(settings)?;
        }
        let suppressions = Suppressions::read(settings.tools.suppressions.as_deref())?;
        Ok(Self {
            settings,
            process: OnceLock::new(),
            inbox,
            suppressions,
            state: Mutex::default(),
            calls: 0.into(),
            refusals: Mutex::default(),
            listener: OnceLock::new(),
        })
    }

    pub fn count_call(&self) {
        self.calls.fetch_add(1, Relaxed);
    }

    pub fn results(&self) -> Results {
        self.state.lock().results.clone()
    }

    pub fn suspect(&self, refusal: Refusal) {
        self.refusals.lock().push(refusal);
    }

    pub fn acquit(&self, thread: usize) {
        self.refusals.lock().retain(|refusal| refusal.thread != thread);
    }

    /// Reports the refusals of one thread, or of all.
    pub fn report_refusals(&self, thread: Option<usize>) {
        let is_chosen = |refusal: &mut Refusal| thread.is_none_or(|thread| thread == refusal.thread);
        let chosen: Vec<_> = self.refusals.lock().extract_if(.., is_chosen).collect();
        for Refusal { call, error, .. } in chosen {
            let message = format!(
                "A kernel did not run, and the program did not ask why. The launch was refused with {error}. Call \
                 hipGetLastError right after each launch."
            );
            self.add(Kind::RefusedLaunch, FxBuildHasher.hash_one(call), 1, || (message, vec![call.site("launched")]));
        }
    }

    pub fn has_any(&self, kind: Kind) -> bool {
        self.state.lock().results.findings.iter().any(|finding| finding.kind == kind)
    }

    /// Whether a finding with the key that has this hash has been reported.
    pub fn knows(&self, kind: Kind, hash: u64) -> bool {
        self.state.lock().by_key.contains_key(&(kind, hash))
    }

    /// `key` is a cheap way to know a repeat, for which `describe` is not called.
    #[cold]
    pub fn report(&self, kind: Kind, key: impl Hash, describe: impl FnOnce() -> FindingText) {
        self.report_hashed(kind, FxBuildHasher.hash_one(key), 1, describe);
    }

    /// The same for something that has happened `times` times.
    pub fn report_hashed(&self, kind: Kind, hash: u64, times: u64, describe: impl FnOnce() -> FindingText) {
        if self.settings.tools.checks.has(kind.check()) {
            // A kernel that never ran may well be the cause.
            self.report_refusals(None);
            self.add(kind, hash, times, describe);
        }
    }

    fn add(&self, kind: Kind, hash: u64, times: u64, describe: impl FnOnce() -> FindingText) {
        let State { results, by_key, by_identity, journalled } = &mut *self.state.lock();
        let known = results.findings.len();
        let index = *by_key.entry((kind, hash)).or_insert_with(|| {
            let (message, sites) = describe();
            let finding = Finding { kind, message, count: 0, process: self.process().id, sites };
            *by_identity.entry(finding.identity()).or_insert_with(|| {
                if self.suppressions.cover(&finding) {
                    results.suppressed += 1;
                    return None;
                }
                say(&finding);
                self.listener.get().inspect(|listener| listener(&finding));
                results.findings.push(finding);
                Some(known)
            })
        });
        let Some(index) = index else { return };
        results.findings[index].count += times;
        // A repeat after a further call may belong to another test, which must fail too.
        let calls = self.calls.load(Relaxed);
        if journalled.insert(index, calls) != Some(calls) {
            messages::journal::add_finding(&results.findings[index]);
        }
        let keeps_file =
            self.inbox.is_some() || self.settings.tools.report.as_ref().is_some_and(|file| !is_stream(file));
        if index == known && keeps_file && (index < BATCH || index.is_multiple_of(BATCH)) {
            self.deliver(results.clone());
        }
    }

    /// Delivers the last results of the process, and sums them up unless a launcher will.
    pub fn close(&self, results: Results) {
        if self.inbox.is_none() {
            results.closing_words(&self.settings.tools).for_each(say);
        }
        self.deliver(results);
    }

    fn process(&self) -> Process {
        *self.process.get_or_init(|| Process::this(self.settings))
    }

    fn deliver(&self, results: Results) {
        let process = self.process();
        let outcome = match &self.inbox {
            Some(inbox) => results.leave_in(inbox, process),
            None => Results::write_files(&BTreeMap::from([(process, results)]), process, &self.settings.tools),
        };
        outcome.unwrap_or_else(say);
    }
}

/// A pipe or a terminal takes the report only once.
fn is_stream(path: &std::path::Path) -> bool {
    path.exists() && !path.is_file()
}
