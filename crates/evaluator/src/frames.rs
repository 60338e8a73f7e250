//! A thread's stack, with a frame for each call, inlined or not.

use symbols::debug_info::{ScopeId, SourceLine};

use crate::{LoadedCode, Thread};

#[derive(Clone)]
pub struct Frame {
    pub function: String,
    pub source: Option<SourceLine>,
    /// For a caller, where its call returns to.
    pub pc: u64,
    /// How many calls that are not inlined it lies within.
    pub depth: usize,
    /// The number of functions in its path, with its own.
    pub inline_depth: usize,
    /// Its function, and the blocks of that around the address.
    pub(crate) scopes: Vec<ScopeId>,
    /// The address that says where its variables are.
    pub(crate) address: u64,
    shown: u64,
}

/// How a stop wants a wave's innermost frames shown.
#[derive(Clone, Copy, Default)]
pub struct Sight {
    /// The instruction that has just run and caused the stop.
    pub after: Option<u64>,
    /// An inlined call that starts here counts as entered only up to this depth.
    pub inline_depth: Option<usize>,
}

impl Frame {
    /// The same place in whichever activation is a wave's innermost, as a breakpoint's condition needs it.
    pub fn innermost(self) -> Self {
        Self { depth: usize::MAX, ..self }
    }

    /// The address that has the frame's line.
    pub fn shown_address(&self) -> u64 {
        self.shown
    }

    pub fn is_own(&self) -> bool {
        self.source.as_ref().is_some_and(|source| report::is_own_source(&source.file))
    }
}

impl LoadedCode {
    /// The frames of one activation whose place is `shown`, the outermost first. There is at least one.
    pub fn frames_at(&self, shown: u64, depth: usize) -> Vec<Frame> {
        let (info, path) = (self.info(), self.whole_path(shown));
        let scopes = info.scopes_at(shown);
        let frame = |function, source, inline_depth, scopes| Frame {
            function,
            source,
            pc: shown,
            depth,
            inline_depth,
            scopes,
            address: shown,
            shown,
        };
        let by_symbol = || self.symbols().function_at(shown).map_or_else(|| "??".to_owned(), symbols::demangled);
        let of_step = |(step, inline_depth): (crate::Step, usize)| {
            let blocks =
                scopes.iter().skip_while(|&&id| id != step.function).skip(1).take_while(|&&id| info.scope(id).is_block);
            let name = info.function_name(step.function).unwrap_or_else(by_symbol);
            frame(name, Some(step.source), inline_depth, [step.function].into_iter().chain(blocks.copied()).collect())
        };
        if path.is_empty() {
            vec![frame(by_symbol(), None, 1, Vec::new())]
        } else {
            path.into_iter().zip(1..).map(of_step).collect()
        }
    }
}

impl Thread<'_> {
    /// The innermost first. Calls that the wave has made without this thread are left out.
    pub fn frames(&self, sight: Sight) -> Vec<Frame> {
        let (code, mut frames) = (&self.launch.kernel.code, Vec::new());
        for (depth, caller) in self.wave.callers.iter().enumerate() {
            let pc = caller.wrapping_sub(code.base);
            frames.extend(code.frames_at(pc.wrapping_sub(1), depth).into_iter().map(|frame| Frame { pc, ..frame }));
            if self.call_from(depth).is_some_and(|call| call.exec >> self.lane & 1 == 0) {
                frames.reverse();
                return frames;
            }
        }
        let (pc, depth) = (self.wave.pc.wrapping_sub(code.base), self.wave.callers.len());
        let at_statement =
            || code.statements(pc).1.iter().find(|it| it.pc == pc && sight.after.is_none()).map(|it| it.path.len());
        let entered = sight.inline_depth.or_else(at_statement).unwrap_or(usize::MAX).max(1);
        let innermost = code.frames_at(sight.after.unwrap_or(pc), depth).into_iter().take(entered);
        frames.extend(innermost.map(|frame| Frame { address: pc, ..frame }));
        frames.reverse();
        frames
    }
}
