//! Disassembly.

use debug_protocol::{Answer, Location, Viewpoint};
use evaluator::{LoadedCode, Thread};

use super::{Result, Stopped, refuse};
use crate::places;

/// `name` goes before the offset in the function.
fn line(code: &LoadedCode, address: u64, current: Option<u64>, name: &str) -> String {
    let (arrow, start) =
        (if Some(address) == current { "=>" } else { "  " }, code.function_around(address).unwrap_or_default().start);
    format!("{arrow} {address:#x} <{name}+{}>:\t{}", address - start, code.disassembly(address))
}

fn name_at(code: &LoadedCode, address: u64) -> String {
    symbols::demangled(code.symbols().function_at(address).unwrap_or("??"))
}

impl Stopped<'_> {
    pub(super) fn disassemble(&self, viewpoint: Viewpoint, location: Option<&Location>) -> Result<Answer> {
        let code = &*self.run.facts.kernel.code;
        let current = self.frames(viewpoint.thread).ok().and_then(|frames| Some(frames.get(viewpoint.frame)?.pc));
        let address = match location {
            Some(location) => places::positions(code, location).first().map(|position| position.pc),
            None => current.or(Some(self.run.facts.kernel.metadata.entry_address())),
        };
        let Some(function) = address.and_then(|address| code.function_around(address)) else {
            return refuse("No function in this kernel's code object has that place.");
        };
        let lines: String =
            code.instructions(function.clone()).map(|(address, _)| line(code, address, current, "") + "\n").collect();
        Ok(Answer::Text(format!(
            "Dump of assembler code for function {}:\n{lines}End of assembler dump.",
            name_at(code, function.start)
        )))
    }

    /// The address may count from the code object's base, as all that the debugger prints do. Gives the one that follows.
    pub(super) fn instructions(&self, address: u64, count: u32, thread: &Thread<'_>) -> Result<(String, u64)> {
        let code = &*self.run.facts.kernel.code;
        let (start, current) =
            (address.checked_sub(code.base).unwrap_or(address), thread.wave.pc.checked_sub(code.base));
        let found: Vec<_> = code.instructions(start..u64::MAX).take(count as usize).collect();
        let Some((last, inst)) = found.last().filter(|_| code.function_around(start).is_some()) else {
            return refuse(format!("There is no instruction at {address:#x}."));
        };
        let lines: Vec<_> =
            found.iter().map(|&(address, _)| line(code, address, current, &name_at(code, address))).collect();
        Ok((lines.join("\n"), last + u64::from(inst.size)))
    }
}
