//! Telling the launcher where the waves of a long launch are, so that `--timeout` can say where a kernel is stuck.
//!
//! The launcher cannot ask a process that it is about to kill. So the launch halts now and then to leave a notice.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use device::{LiveWave, WaveStatus};
use messages::running::Notice;
use parking_lot::Mutex;
use report::counted;

use crate::launch::{Outline, WavePosition};

const PERIOD: Duration = Duration::from_millis(500);
/// A workgroup asks whether a halt is due each time that it has been asked so often whether it can skim.
pub const QUESTIONS_BETWEEN_LOOKS: u32 = 1 << 12;
const MOST_PLACES: usize = 4;

pub struct Whereabouts {
    run_folder: &'static Path,
    last_halt: Mutex<Instant>,
    notice: Mutex<Option<Notice>>,
}

impl Whereabouts {
    pub fn new(run_folder: &'static Path) -> Self {
        Self { run_folder, last_halt: Instant::now().into(), notice: None.into() }
    }

    /// This holds for one caller in each period.
    pub fn is_due(&self) -> bool {
        let mut last_halt = self.last_halt.lock();
        let is_due = last_halt.elapsed() >= PERIOD;
        if is_due {
            *last_halt = Instant::now();
        }
        is_due
    }

    pub fn post(&self, outline: &Outline, waves: &[LiveWave<'_>]) {
        let [_, mangled] = outline.kernel.names();
        let (Ok(name), text) = (CString::new(mangled.as_str()), describe(outline, waves)) else { return };
        *self.notice.lock() = Notice::post_with_details(self.run_folder, &name, &text).ok();
    }
}

/// Gives a paragraph for each place, after a line break. The waves that run come first, since the others wait for them.
fn describe(outline: &Outline, waves: &[LiveWave<'_>]) -> String {
    let kernel = &outline.kernel;
    let mut places = BTreeMap::new();
    for LiveWave { workgroup, status, state, .. } in waves {
        let waits = matches!(status, WaveStatus::AtBarrier | WaveStatus::AtGridBarrier);
        // A wave that waits has passed its barrier, which is one dword long or ends in one.
        let offset = state.pc.wrapping_sub(kernel.module.base + if waits { 4 } else { 0 }) as u32;
        let callers = state.callers.iter().map(|caller| caller.wrapping_sub(kernel.module.base)).collect();
        let wave = outline.first_wave(*workgroup) + state.index as u32;
        let first = WavePosition { wave, offset, callers };
        places.entry((waits, offset)).or_insert((0u64, first, state.exec.trailing_zeros() as usize % 64)).0 += 1;
    }
    let mut text = String::new();
    for (&(waits, _), (count, first, lane)) in places.iter().take(MOST_PLACES) {
        let site = outline.site("", first, *lane);
        let Some(report::Thread { block: [i, j, k], thread: [x, y, z], .. }) = site.thread else { continue };
        let (warps, doing) = (counted(*count, "warp"), if waits { "waiting at a barrier" } else { "running" });
        // Writing to a string cannot fail.
        _ = write!(text, "\n  {warps} {doing}, such as block ({i}, {j}, {k}), thread ({x}, {y}, {z}){}", site.stack);
    }
    match places.values().skip(MOST_PLACES).map(|place| place.0).sum::<u64>() {
        0 => text,
        rest => format!("{text}\n  {} elsewhere", counted(rest, "warp")),
    }
}
