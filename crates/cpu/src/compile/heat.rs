//! What a kernel has cost in the interpreter, kept from run to run.
//!
//! A compilation dies with its process. Without this record, a short program would be interpreted however often it ran.

use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct Heat {
    pub interpreted_nanos: u64,
    /// How many runs have added to that.
    pub runs: u64,
    /// What compiling is expected to cost.
    pub compile_nanos: u64,
    /// Whether that cost comes from a translation which was put off for its length, or which outlasted a wait.
    pub is_long: bool,
}

impl Heat {
    /// A launch waits no longer than this for code that earlier runs have earned.
    pub const LONGEST_WAIT: Duration = Duration::from_secs(15);

    /// A compilation that nobody would wait for must be earned within one run. Otherwise every short run would begin it.
    /// The margin is for a low estimate and a busy machine.
    fn carried_over(self) -> Self {
        let is_brief = !self.is_long && Duration::from_nanos(self.compile_nanos) < Self::LONGEST_WAIT / 4;
        Self { interpreted_nanos: if is_brief { self.interpreted_nanos } else { 0 }, ..self }
    }

    /// Whether interpreting has cost half of what compiling will. The more runs there have been, the more are likely to
    /// follow, so that share falls to an eighth.
    pub fn has_earned_code(self) -> bool {
        self.compile_nanos > 0 && self.interpreted_nanos >= self.compile_nanos / (2 * self.runs.clamp(1, 4))
    }

    /// Zero unless the translation was put off.
    pub fn long_compile_nanos(self) -> u64 {
        if self.is_long { self.compile_nanos } else { 0 }
    }

    /// Heat has an entry of its own. Any thread or process may write it while another stores the code, which must stay.
    pub(super) fn key(key_of_code: u128) -> u128 {
        !key_of_code
    }

    pub(super) fn encode(self) -> Vec<u8> {
        [self.interpreted_nanos, self.runs, self.compile_nanos, self.is_long.into()].map(u64::to_le_bytes).concat()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (&[interpreted, runs, compile, is_long], []) = bytes.as_chunks() else { return None };
        let [interpreted_nanos, runs, compile_nanos, is_long] =
            [interpreted, runs, compile, is_long].map(u64::from_le_bytes);
        Some(Self { interpreted_nanos, runs, compile_nanos, is_long: is_long != 0 }.carried_over())
    }
}
