//! What a compilation is expected to cost, as measured.

/// Any at all costs this much.
pub const LEAST_NANOS: u64 = 45_000_000;
/// For each slice of the wave.
const NANOS_PER_INSTRUCTION: u64 = 160_000;
const NANOS_PER_LINE: u64 = 40_000;
/// Few kernels give fewer lines.
pub const LEAST_LINES_PER_INSTRUCTION: usize = 6;

/// For a kernel that has yet to be translated.
pub fn of_instructions(instructions: usize, slices: usize) -> u64 {
    LEAST_NANOS + NANOS_PER_INSTRUCTION * (instructions * slices) as u64
}

pub fn of_lines(lines: usize) -> u64 {
    NANOS_PER_LINE * lines as u64
}

/// The inverse of [`of_lines`].
pub fn lines_for(nanos: u64) -> usize {
    (nanos / NANOS_PER_LINE) as usize
}
