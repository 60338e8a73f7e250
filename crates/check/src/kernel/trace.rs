//! `--trace`: one thread's instructions, with their values and source lines.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use device::WorkgroupStart;
use isa::Register;
use report::Printable;

use super::moment::{Moment, Run};
use crate::code::KernelCode;

/// The values stand in a column after this many characters.
const TEXT_WIDTH: usize = 56;

/// `name` is the mangled name, or the demangled one. Its namespace, template arguments and parameters may be left out.
pub fn is_named(kernel: &KernelCode, name: &str) -> bool {
    let [demangled, mangled] = kernel.names();
    let stands_alone = |(start, _): (usize, &str)| {
        let (before, after) = (&demangled[..start], &demangled[start + name.len()..]);
        let is_outermost = before.matches(['<', '(']).count() == before.matches(['>', ')']).count();
        let starts = before.is_empty() || before.ends_with([' ', ':']);
        is_outermost && starts && (after.is_empty() || after.starts_with(['(', '<']))
    };
    mangled == name || demangled.match_indices(name).any(stands_alone)
}

pub struct Trace {
    wave: usize,
    lane: usize,
    /// The source line that was printed last.
    place: String,
    /// The current instruction's line, while it waits for its results.
    unfinished: Option<String>,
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
        Some(Self { wave: thread / lanes, lane: thread % lanes, place: String::new(), unfinished: None })
    }

    /// Says whether the instruction has results to wait for.
    pub fn before(&mut self, now: Moment<'_>) -> bool {
        if now.wave.index != self.wave || now.wave.exec >> self.lane & 1 == 0 {
            return false;
        }
        let (kernel, offset) = (&now.run.outline.kernel, now.site.offset);
        let symbols = kernel.module.symbols();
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
