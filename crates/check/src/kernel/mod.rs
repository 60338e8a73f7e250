//! Watching a launch. Each workgroup has its own [`workgroup::WorkgroupWatch`], which hands what it sees to the checks.

mod barriers;
mod bounds;
mod happens_before;
mod moment;
mod poison;
mod races;
mod releases;
mod trace;
mod waits;
mod whereabouts;
mod workgroup;

use std::sync::Arc;

use device::{Launch, LaunchObserver, LiveWave, WorkgroupObserver, WorkgroupStart};

use self::moment::Run;
use self::releases::Releases;
use self::whereabouts::Whereabouts;
use self::workgroup::WorkgroupWatch;
use crate::launch::Outline;
use crate::measure::MeasuredKernel;
use crate::order::CURRENT;
use crate::watcher::Watcher;

impl Watcher {
    pub(crate) fn begin_launch(
        &'static self,
        kernel: &Arc<MeasuredKernel>,
        launch: &Launch<'_>,
    ) -> impl LaunchObserver + use<> {
        let (outline, work) = (Arc::new(Outline::new(kernel.code.clone(), launch)), CURRENT.get());
        self.order.work(work).inspect(|work| _ = work.launch.set(outline.clone()));
        Observed(Arc::new(Run {
            watcher: self,
            outline,
            measured: kernel.clone(),
            work,
            floor: self.order.floor_of(work),
            lds_bytes: launch.lds_bytes,
            releases: Releases::default(),
            pageable: Default::default(),
            whereabouts: self.run_folder.map(Whereabouts::new),
            is_traced: self.tools.trace.as_ref().is_some_and(|traced| trace::is_named(&kernel.code, &traced.kernel)),
        }))
    }
}

struct Observed(Arc<Run>);

impl LaunchObserver for Observed {
    fn workgroup(&self, start: WorkgroupStart) -> Box<dyn WorkgroupObserver> {
        Box::new(WorkgroupWatch::new(self.0.clone(), start))
    }

    fn halted(&self, waves: &[LiveWave<'_>]) {
        if let Some(whereabouts) = &self.0.whereabouts {
            whereabouts.post(&self.0.outline, waves);
        }
    }
}
