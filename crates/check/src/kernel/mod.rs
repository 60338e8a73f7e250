//! Watching a launch. Each workgroup has its own [`workgroup::Workgroup`], which hands what it sees to the checks.

mod barriers;
mod bounds;
mod garbage;
mod happens_before;
mod races;
mod trace;
mod waits;
mod workgroup;

use std::sync::Arc;

use device::{Launch, LaunchObserver, WaveState, WorkgroupObserver, WorkgroupStart};
use report::Thread;

use self::happens_before::Publications;
use self::workgroup::Workgroup;
use crate::Watcher;
use crate::code::{Kernel, Site};
use crate::memory::Stamp;
use crate::order::{CURRENT, WorkId};

/// The most that a workgroup has.
const WAVES: u32 = 32;

/// What is kept of a launch, to name its threads by.
pub struct Outline {
    pub kernel: Arc<Kernel>,
    /// In work-items.
    grid: [u32; 3],
    block: [u32; 3],
    blocks: [u32; 3],
}

/// A launch under way.
struct Run {
    watcher: &'static Watcher,
    outline: Arc<Outline>,
    work: WorkId,
    /// See [`crate::order::Order::floor_of`].
    floor: WorkId,
    lds_bytes: u32,
    publications: Publications,
    is_traced: bool,
}

/// Where a wave was.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// Counts through the launch, with [`WAVES`] for each workgroup.
    wave: u32,
    offset: u32,
    /// As offsets.
    callers: Vec<u64>,
}

/// One wave at one instruction.
#[derive(Clone, Copy)]
struct Moment<'a> {
    run: &'a Run,
    site: &'a Site,
    wave: &'a WaveState<'a>,
    /// As [`Place`] counts.
    wave_number: u32,
}

impl Watcher {
    pub(crate) fn begin_launch(
        &'static self,
        kernel: &Arc<Kernel>,
        launch: &Launch<'_>,
    ) -> impl LaunchObserver + use<> {
        let (outline, work) = (
            Arc::new(Outline {
                kernel: kernel.clone(),
                grid: launch.grid,
                block: launch.block,
                blocks: launch.workgroups(),
            }),
            CURRENT.get(),
        );
        self.order.work(work).inspect(|work| _ = work.launch.set(outline.clone()));
        Observed(Arc::new(Run {
            watcher: self,
            outline,
            work,
            floor: self.order.floor_of(work),
            lds_bytes: launch.lds_bytes,
            publications: Publications::default(),
            is_traced: self.tools.trace.as_ref().is_some_and(|traced| trace::is_named(kernel, &traced.kernel)),
        }))
    }
}

struct Observed(Arc<Run>);

impl LaunchObserver for Observed {
    fn workgroup(&self, start: WorkgroupStart) -> Box<dyn WorkgroupObserver> {
        Box::new(Workgroup::new(self.0.clone(), start))
    }
}

impl Outline {
    /// The number of a workgroup's first wave. Past 2³² waves they repeat, which can hide a race but invents none.
    fn first_wave(&self, [x, y, z]: [u32; 3]) -> u32 {
        let [width, height, _] = self.blocks;
        z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x).wrapping_mul(WAVES)
    }

    pub fn site(&self, action: &str, place: &Place, lane: usize) -> report::Site {
        let coordinates = |number: u32, [width, height, _]: [u32; 3]| {
            [number % width, number / width % height, number / width / height]
        };
        let block = coordinates(place.wave / WAVES, self.blocks);
        let size = [0, 1, 2].map(|axis| self.block[axis].min(self.grid[axis] - block[axis] * self.block[axis]));
        let thread = coordinates(place.wave % WAVES * self.kernel.wave_size.lanes() as u32 + lane as u32, size);
        let (kernel, instruction) = (self.kernel.name().to_owned(), self.kernel.disassembly(place.offset));
        let stack = self.kernel.module.symbols().stack(place.offset.into(), &place.callers);
        report::Site { thread: Some(Thread { kernel, block, thread, instruction }), ..report::Site::new(action, stack) }
    }
}

impl Run {
    /// Tells a finding at `place` from those elsewhere.
    fn key<'a>(&self, place: &'a Place) -> impl std::hash::Hash + use<'a> {
        (self.outline.kernel.module.id, place.offset, &place.callers)
    }
}

impl Place {
    /// A stamp has no room for the callers.
    pub fn of(stamp: &Stamp) -> Self {
        Self { wave: stamp.wave, offset: stamp.offset, callers: Vec::new() }
    }
}

impl Moment<'_> {
    fn place(&self) -> Place {
        let base = self.run.outline.kernel.module.base;
        let callers = self.wave.callers.iter().map(|caller| caller.wrapping_sub(base)).collect();
        Place { wave: self.wave_number, offset: self.site.offset, callers }
    }

    /// Tells a finding here from those elsewhere.
    fn key(&self) -> impl std::hash::Hash {
        (self.run.outline.kernel.module.id, self.site.offset, self.wave.callers)
    }

    /// The lane to name for an access by `lane`. A scalar instruction acts for all that are active.
    fn lane_for(&self, lane: usize) -> usize {
        if self.site.is_scalar { first_lane(self.wave.exec) } else { lane }
    }

    fn site(&self, action: &str, lane: usize) -> report::Site {
        self.run.outline.site(action, &self.place(), self.lane_for(lane))
    }
}

/// Those of `lanes` for which something holds.
#[inline]
fn lanes_where(lanes: u64, mut holds: impl FnMut(usize) -> bool) -> u64 {
    device::lanes_of(lanes).fold(0, |mask, lane| mask | u64::from(holds(lane)) << lane)
}

fn first_lane(lanes: u64) -> usize {
    lanes.trailing_zeros() as usize % 64
}
