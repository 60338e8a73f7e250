//! The end of the process: leaks, and the results of every tool.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use messages::say;
use report::{Kind, Results, counted};
use settings::Check;

use crate::launch::ThreadPosition;
use crate::measure;
use crate::memory::{Nature, Region, Tenure};
use crate::watcher::Watcher;

/// For each framework that keeps a pool of memory: a part of its files' paths, its name, and how to do without the pool.
const POOLS: [(&str, &str, &str); 3] = [
    ("/cupy", "CuPy", "call cupy.cuda.set_allocator(None)"),
    ("/libc10_hip", "PyTorch", "set PYTORCH_NO_CUDA_MEMORY_CACHING=1"),
    ("/jax_plugins/", "JAX", "set XLA_PYTHON_CLIENT_ALLOCATOR=platform"),
];

impl Watcher {
    /// Sums up, at the end of the process. Says whether there were findings.
    pub fn finish(&self) -> bool {
        self.findings.report_refusals(None);
        let is_owed = |region: &Region| region.tenure.get() == Some(&Tenure::UntilFreed) && region.freed().is_none();
        let unfreed: Vec<_> = self.regions.all().into_iter().filter(|region| is_owed(region)).collect();
        // A program seldom tidies up after a fault.
        if self.checks(Check::Leak) && !self.has_faulted.load(Relaxed) {
            self.report_leaks(&unfreed);
        }
        if self.checks(Check::Memory) {
            mention_pools(&unfreed);
        }
        self.selection.complaint().inspect(|complaint| say(complaint));
        if let Some(traced) = self.tools.trace.as_ref().filter(|_| !self.has_traced.load(Relaxed)) {
            say(match self.has_met_traced_kernel.load(Relaxed) {
                true => {
                    format!("--trace: the kernel named {:?} ran, but not with that block and thread", traced.kernel)
                }
                false => format!("--trace: no kernel named {:?} ran. {}", traced.kernel, self.selection.listing()),
            });
        }
        let (modules, kernels) = (self.modules.lock().clone(), self.kernels.lock().clone());
        let results = Results {
            coverage: measure::coverage(&modules),
            profile: measure::profile(&kernels, self.timeline.take()),
            ..self.findings.results()
        };
        let has_findings = !results.findings.is_empty();
        self.findings.close(results);
        has_findings
    }

    /// What a library keeps until the end is a pool or a handle, which its user cannot or need not free.
    fn report_leaks(&self, unfreed: &[Arc<Region>]) {
        let mut by_call = BTreeMap::<_, Vec<_>>::new();
        unfreed.iter().for_each(|region| by_call.entry(region.allocated).or_default().push(region.size()));
        let of_host = by_call.into_iter().filter(|(call, _)| call.caller().is_users);
        let mut by_place = BTreeMap::new();
        for block in
            self.heap.all().into_iter().filter(|it| it.freed().is_none() && !self.has_unknown_blocks.load(Relaxed))
        {
            let Nature::Heap(history) = &block.nature else { continue };
            let ThreadPosition { outline, place, lane } = &history.allocated;
            if outline.kernel.module.is_users() {
                let key = (outline.kernel.module.id, place.offset, place.callers.clone());
                by_place
                    .entry(key)
                    .or_insert_with(|| (outline.site("allocated", place, *lane), Vec::new()))
                    .1
                    .push(block.size());
            }
        }
        // An unrolled loop makes several calls of one line.
        let mut by_line = BTreeMap::new();
        for (site, sizes) in of_host.map(|(call, sizes)| (call.site("allocated"), sizes)).chain(by_place.into_values())
        {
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

fn mention_pools(unfreed: &[Arc<Region>]) {
    let calls: BTreeSet<_> = unfreed.iter().map(|region| region.allocated).collect();
    for (_, framework, remedy) in
        POOLS.iter().filter(|(path, ..)| calls.iter().any(|it| it.caller().module.contains(path)))
    {
        say(format!(
            "note: {framework}'s pool of memory can hide overruns and unwritten arrays. To turn it off, {remedy}."
        ));
    }
}
