//! Watching a launch. Each workgroup has its own [`workgroup::WorkgroupWatch`], which hands what it sees to the checks.

mod barriers;
mod bounds;
mod causes;
mod checker;
mod happens_before;
mod heap;
mod moment;
mod overruns;
mod poison;
mod races;
mod releases;
mod source_trace;
mod staging;
mod stores;
mod trace;
mod waits;
mod whereabouts;
mod workgroup;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use device::{HaltedLaunch, Launch, LaunchObserver, WorkgroupObserver, WorkgroupStart};

use self::moment::Run;
use self::whereabouts::Whereabouts;
use self::workgroup::{Shared, WorkgroupWatch};
use crate::launch::{Outline, word_at};
use crate::measure::MeasuredKernel;
use crate::order::CURRENT;
use crate::watcher::Watcher;

impl Watcher {
    /// `None` if no tool needs to see the launch's waves.
    pub(crate) fn begin_launch(
        &'static self,
        kernel: &Arc<MeasuredKernel>,
        launch: &Launch<'_>,
    ) -> Option<impl LaunchObserver + use<>> {
        let is_traced =
            self.tools.trace.as_ref().is_some_and(|traced| symbols::is_named(&kernel.code.names()[1], &traced.kernel));
        self.has_met_traced_kernel.fetch_or(is_traced, Relaxed);
        if !(is_traced || self.tools.checks.any() || self.tools.counts || self.tools.schedule.is_some()) {
            return None;
        }
        let (outline, work) = (Arc::new(Outline::new(kernel.code.clone(), launch)), CURRENT.get());
        self.order.work(work).inspect(|work| _ = work.launch.set(outline.clone()));
        Some(Observed(Arc::new(Shared::new(Run {
            watcher: self,
            outline,
            measured: kernel.clone(),
            work,
            floor: self.order.floor_of(work),
            lds_bytes: launch.lds_bytes,
            is_cooperative: launch.is_cooperative,
            heap_state: kernel.code.heap_argument.map(|offset| word_at(launch, offset)),
            releases: Default::default(),
            stores: Default::default(),
            withheld: Default::default(),
            pageable: Default::default(),
            whereabouts: self.run_folder.map(Whereabouts::new),
            is_traced,
            traced_facts: is_traced.then(|| source_trace::facts(self, &kernel.code, launch)).flatten(),
        }))))
    }
}

/// It is dropped when the launch has ended.
struct Observed(Arc<Shared>);

impl LaunchObserver for Observed {
    fn workgroup(&self, start: WorkgroupStart) -> Box<dyn WorkgroupObserver> {
        Box::new(WorkgroupWatch::new(self.0.clone(), start))
    }

    fn halted(&self, launch: &mut dyn HaltedLaunch) {
        // The launch may never end.
        self.0.run.report_withheld();
        if let Some(whereabouts) = &self.0.run.whereabouts {
            whereabouts.post(&self.0.run.outline, &launch.waves());
        }
    }
}

impl Drop for Observed {
    fn drop(&mut self) {
        self.0.end();
    }
}
