//! `--trace`: one thread's instructions, with their values and source lines.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use device::{ObservedAccess, WorkgroupStart};
use isa::Register;
use report::Printable;

use super::moment::{Moment, Run};
use super::source_trace::LineTrace;

/// The values stand in a column after this many characters.
const TEXT_WIDTH: usize = 56;

pub struct Trace {
    wave: usize,
    lane: usize,
    /// The source line that was printed last.
    place: String,
    /// The current instruction's line, while it waits for its results.
    unfinished: Option<String>,
    /// This takes over if the trace has the source form.
    source: Option<LineTrace>,
}

impl Trace {
    /// If the workgroup has the thread.
    pub fn of(run: &Run, start: &WorkgroupStart) -> Option<Self> {
        let traced = run.watcher.tools.trace.as_ref().filter(|traced| run.is_traced && traced.block == start.id)?;
        let ([x, y, z], [width, height, depth]) = (traced.thread, start.block);
        let thread = (x < width && y < height && z < depth).then(|| ((z * height + y) * width + x) as usize)?;
        run.watcher.has_traced.store(true, Relaxed);
        let ([i, j, k], kernel) = (start.id, &run.outline.kernel);
        messages::say(format!("trace of {}, block ({i}, {j}, {k}), thread ({x}, {y}, {z})", Printable(kernel.name())));
        let lanes = kernel.wave_size.lanes();
        let (wave, lane) = (thread / lanes, thread % lanes);
        Some(Self { wave, lane, place: String::new(), unfinished: None, source: LineTrace::of(run, start, lane) })
    }

    pub fn access(&mut self, now: Moment<'_>, access: &ObservedAccess<'_>) {
        self.source.iter_mut().filter(|_| now.wave.index == self.wave).for_each(|source| source.access(access));
    }

    /// Says whether the instruction has results to wait for.
    pub fn before(&mut self, now: Moment<'_>) -> bool {
        if now.wave.index != self.wave || now.wave.exec >> self.lane & 1 == 0 {
            return false;
        }
        if let Some(source) = &mut self.source {
            source.before(now);
            return true;
        }
        let (kernel, offset) = (&now.run.outline.kernel, now.site.offset);
        let symbols = kernel.module.code.symbols();
        let frame = symbols.frames(offset.into()).into_iter().find(|frame| frame.is_in_own_source());
        if let Some(frame) = frame.filter(|frame| frame.place() != self.place) {
            self.place = frame.place();
            let source = symbols::with_source(vec![frame]).0.pop().and_then(|frame| frame.source);
            print(&format!("{}: {}", Printable(&self.place), Printable(&source.unwrap_or_default())));
        }
        let line =
            format!("  {offset:#8x}  {:TEXT_WIDTH$}{}", kernel.disassembly(offset), self.values(now, &now.site.reads));
        if now.site.writes.is_empty() {
            print(&line);
        } else {
            self.unfinished = Some(line);
        }
        self.unfinished.is_some()
    }

    pub fn after(&mut self, now: Moment<'_>) {
        self.source.iter_mut().filter(|_| now.wave.index == self.wave).for_each(|source| source.after(now));
        if let Some(line) = self.unfinished.take() {
            print(&format!("{line} ->{}", self.values(now, &now.site.writes)));
        }
    }

    fn values(&self, now: Moment<'_>, registers: &[Register]) -> String {
        let value = |register: &Register| now.wave.read(*register, self.lane);
        registers.iter().map(|register| format!(" {register}={}", readable(value(register)))).collect()
    }
}

impl Drop for Trace {
    /// An instruction that faults has no results.
    fn drop(&mut self) {
        self.unfinished.iter().for_each(|line| print(line));
    }
}

/// A register has no type, so a guess at its meaning follows its bits.
fn readable(bits: u32) -> String {
    match (bits as i32, f32::from_bits(bits)) {
        (0..10, _) => bits.to_string(),
        (number @ -0xf_ffff..=0xf_ffff, _) => format!("{bits:#x}({number})"),
        (_, float) if (1e-6..1e9).contains(&float.abs()) => format!("{bits:#x}({float:?})"),
        _ => format!("{bits:#x}"),
    }
}

fn print(line: &str) {
    // A closed stderr is no reason to fail.
    let _ = std::io::stderr().write_all(format!("{}\n", line.trim_end()).as_bytes());
}
