//! From an address in an ELF file, the GPU's or the host's, to functions, source lines and variables.
//!
//! Whatever is missing or damaged leaves a frame with less in it. Nothing here fails.

pub mod debug_info;
mod declarations;
mod dwarf;
mod layout;
pub mod source;
mod subscript;
mod variables;

use std::fs::File;
use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, ReadCache, ReadRef, SymbolKind};
use report::{Frame, Stack};

use debug_info::DebugInfo;
pub use declarations::{Declarations, FunctionScope, Pointer};
use dwarf::Dwarf;
pub use subscript::{Mention, Subscript};
pub use variables::{Shape, Variable, Variables};

#[derive(Default)]
pub struct Symbols {
    /// By address, with their mangled names.
    functions: Vec<(Range<u64>, String)>,
    /// Where each segment lies in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    dwarf: Option<Dwarf>,
}

impl Symbols {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::read(bytes)
    }

    /// Reads only the parts that it needs.
    pub fn of_file(file: File) -> Self {
        Self::read(&ReadCache::new(file))
    }

    fn read<'a>(file: impl ReadRef<'a>) -> Self {
        let Ok(elf) = ElfFile64::<LittleEndian, _>::parse(file) else { return Self::default() };
        let functions = elf.symbols().chain(elf.dynamic_symbols());
        let mut functions: Vec<_> = functions
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition())
            .filter_map(|symbol| Some((span(symbol.address(), symbol.size()), symbol.name().ok()?.to_owned())))
            .collect();
        functions.sort_by_key(|(addresses, _)| addresses.start);
        functions.dedup();
        let segments = elf.segments().map(|part| (span(part.file_range().0, part.file_range().1), part.address()));
        Self { functions, segments: segments.collect(), dwarf: Dwarf::load(&elf) }
    }

    /// The address of the byte at `offset` in the file.
    pub fn address_at(&self, offset: u64) -> Option<u64> {
        let (in_file, address) = self.segments.iter().find(|(in_file, _)| in_file.contains(&offset))?;
        address.checked_add(offset - in_file.start)
    }

    /// The innermost first, and at least one. Their names are mangled.
    pub fn raw_frames(&self, address: u64) -> Vec<Frame> {
        let mut frames: Vec<_> = self.columns(address).into_iter().map(|(frame, _)| frame).collect();
        let mut outermost = frames.pop().unwrap_or_default();
        outermost.inlined = false;
        outermost.function = self.function_at(address).map(str::to_owned).or(outermost.function);
        frames.into_iter().chain([outermost]).map(|frame| Frame { offset: address, ..frame }).collect()
    }

    fn columns(&self, address: u64) -> Vec<(Frame, Option<u32>)> {
        self.dwarf.as_ref().map(|dwarf| dwarf.frames(address)).unwrap_or_default()
    }

    /// What the programmer's source says of the memory that the instruction at `address` accesses. `None` if the
    /// instruction stands for no one place there.
    pub fn mention(&self, address: u64) -> Option<Mention> {
        let mut frames = self.columns(address).into_iter().enumerate();
        let (depth, (frame, column)) = frames.find(|(_, (frame, _))| frame.is_in_own_source())?;
        Some(Mention::at(frame, column?, depth > 0))
    }

    /// Whether the file looks like a distribution's: its source has a relative path, and is not there.
    pub fn is_packaged(&self) -> bool {
        self.dwarf.as_ref().and_then(Dwarf::first_source).is_some_and(|path| path.is_relative() && !path.is_file())
    }

    pub fn declarations(&self) -> Declarations {
        self.dwarf.as_ref().map(Dwarf::declarations).unwrap_or_default()
    }

    pub fn debug_info(&self) -> DebugInfo {
        let mut info = self.dwarf.as_ref().map(Dwarf::debug_info).unwrap_or_default();
        self.functions.iter().for_each(|(code, _)| info.add_function(code.clone()));
        info
    }

    /// Where the code of each function lies, with its mangled name.
    pub fn functions(&self) -> &[(Range<u64>, String)] {
        &self.functions
    }

    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let readable = |frame: Frame| Frame { function: frame.function.as_deref().map(demangled), ..frame };
        self.raw_frames(address).into_iter().map(readable).collect()
    }

    /// The frames of the call that returns to `address`.
    pub fn frames_of_call(&self, address: u64) -> Vec<Frame> {
        self.frames(address.saturating_sub(1)).into_iter().map(|frame| Frame { offset: address, ..frame }).collect()
    }

    /// For an instruction of a wave, with the return addresses of the calls that it is in, the outermost first.
    pub fn stack(&self, address: u64, callers: &[u64]) -> Stack {
        let calls = callers.iter().rev().flat_map(|&caller| self.frames_of_call(caller));
        with_source(self.frames(address).into_iter().chain(calls).collect())
    }

    /// The runs of code that each have one source line.
    pub fn line_ranges(&self) -> Vec<Range<u64>> {
        self.dwarf.as_ref().map(Dwarf::line_ranges).unwrap_or_default()
    }

    pub fn function_at(&self, address: u64) -> Option<&str> {
        self.function_around(address).map(|(_, name)| name.as_str())
    }

    /// A function in hand-written assembly may have no size. It then reaches to the next.
    pub fn function_around(&self, address: u64) -> Option<&(Range<u64>, String)> {
        let before = self.functions.partition_point(|(addresses, _)| addresses.start <= address);
        self.functions[..before].last().filter(|(addresses, _)| addresses.is_empty() || addresses.contains(&address))
    }
}

/// Whether an ELF file has line information.
pub fn has_lines(bytes: &[u8]) -> bool {
    ElfFile64::<LittleEndian>::parse(bytes).is_ok_and(|elf| elf.section_by_name(".debug_line").is_some())
}

fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

/// Gives the first frame in the programmer's own source the text of its line.
pub fn with_source(mut frames: Vec<Frame>) -> Stack {
    if let Some(frame) = frames.iter_mut().find(|frame| frame.is_in_own_source()) {
        frame.source = frame.file.as_ref().zip(frame.line).and_then(|(file, line)| source::line(file.as_ref(), line));
    }
    Stack(frames)
}

/// A name that is not C++'s stays as it is. One that is too new for the demangler follows its function's plain name.
pub fn demangled(name: &str) -> String {
    let symbol = Some(name).filter(|name| name.starts_with("_Z")).and_then(|name| cpp_demangle::Symbol::new(name).ok());
    let in_part = || Some(format!("{}<...> [{name}]", qualified_name(name)?));
    symbol.and_then(|symbol| symbol.demangle().ok()).or_else(in_part).unwrap_or_else(|| name.to_owned())
}

/// The demangled name without its return type, template arguments and parameters.
pub fn plain_name(mangled: &str) -> String {
    let name = demangled(mangled).replace("(anonymous namespace)::", "");
    name.split(['(', '<']).next().and_then(|start| start.rsplit(' ').next()).unwrap_or_default().to_owned()
}

/// Whether `name` is a function's mangled name, or the demangled one. Its namespace, template arguments and parameters may be left out.
pub fn is_named(mangled: &str, name: &str) -> bool {
    let demangled = demangled(mangled);
    let stands_alone = |(start, _): (usize, &str)| {
        let (before, after) = (&demangled[..start], &demangled[start + name.len()..]);
        let is_outermost = before.matches(['<', '(']).count() == before.matches(['>', ')']).count();
        let starts = before.is_empty() || before.ends_with([' ', ':']);
        is_outermost && starts && (after.is_empty() || after.starts_with(['(', '<']))
    };
    mangled == name || demangled.match_indices(name).any(stands_alone)
}

/// Of a mangled template, up to its first arguments.
fn qualified_name(mangled: &str) -> Option<String> {
    let (mut rest, mut parts) = (mangled.strip_prefix("_Z")?.trim_start_matches(['N', 'K']), Vec::new());
    while !rest.starts_with('I') {
        let counted = rest.trim_start_matches('L');
        let (length, text) = counted.split_at(counted.find(|it: char| !it.is_ascii_digit())?);
        let part;
        (part, rest) = text.split_at_checked(length.parse().ok()?)?;
        parts.push(part);
    }
    (!parts.is_empty()).then(|| parts.join("::"))
}
