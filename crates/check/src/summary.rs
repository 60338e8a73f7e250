//! The end of the process: leaks, and the results of every tool.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use messages::say;
use report::{Kind, Results, counted};
use settings::Check;

use crate::measure;
use crate::memory::{Region, Tenure};
use crate::watcher::Watcher;

impl Watcher {
    /// Sums up, at the end of the process. Says whether there were findings.
    pub fn finish(&self) -> bool {
        // A program seldom tidies up after a fault.
        if self.checks(Check::Leak) && !self.has_faulted.load(Relaxed) {
            self.report_leaks();
        }
        if let Some(traced) = self.tools.trace.as_ref().filter(|_| !self.has_traced.load(Relaxed)) {
            say(format!("--trace: no kernel named {:?} ran with that block and thread", traced.kernel));
        }
        let (modules, kernels) = (self.modules.lock().clone(), self.kernels.lock().clone());
        let results = Results {
            coverage: measure::coverage(&modules, &kernels),
            profile: measure::profile(&kernels, self.timeline.take()),
            ..self.findings.results()
        };
        let has_findings = !results.findings.is_empty();
        self.findings.close(results);
        has_findings
    }

    fn report_leaks(&self) {
        let is_owed = |region: &Region| region.tenure.get() == Some(&Tenure::UntilFreed) && region.freed().is_none();
        let mut by_call = BTreeMap::<_, Vec<_>>::new();
        for region in self.regions.all().into_iter().filter(|region| is_owed(region)) {
            by_call.entry(region.allocated).or_default().push(region.size());
        }
        // An unrolled loop makes several calls of one line.
        let mut by_line = BTreeMap::new();
        for (call, sizes) in by_call {
            let site = call.site("allocated");
            by_line.entry(site.identity()).or_insert((site, Vec::new())).1.extend(sizes);
        }
        for (line, (site, sizes)) in by_line {
            let (bytes, allocations) =
                (counted(sizes.iter().sum::<u64>(), "byte"), counted(sizes.len() as u64, "allocation"));
            let message = format!("The program leaked {bytes} in {allocations}, which it never freed.");
            self.findings.report(Kind::Leak, line, || (message, vec![site]));
        }
    }
}
