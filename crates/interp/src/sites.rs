//! Calling each routine that runs in full from a place of its own.
//!
//! Hosts of virtual machines often let the CPU predict only that an indirect call goes where it went last time. One
//! call for all instructions would then be mispredicted at every step, while the branches that pick a place are not.

use std::hint::black_box;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
pub(crate) struct Site(u8);

/// The sites of the functions that a kernel calls. Beyond 32 they share.
#[derive(Default)]
pub(crate) struct Sites(FxHashMap<usize, Site>);

impl Sites {
    pub fn of(&mut self, function: usize) -> Site {
        let next = Site(self.0.len() as u8);
        *self.0.entry(function).or_insert(next)
    }
}

impl Site {
    /// `call` must be inlined.
    #[inline(always)]
    pub fn enter(self, call: impl FnOnce()) {
        // What differs after each copy keeps the compiler from merging them.
        macro_rules! choose {
            ($number:expr;) => {{
                call();
                black_box::<u8>($number);
            }};
            ($number:expr; $bit:literal $($rest:literal)*) => {
                if self.0 & $bit == 0 { choose!($number; $($rest)*) } else { choose!($number + $bit; $($rest)*) }
            };
        }
        choose!(0; 16 8 4 2 1)
    }
}
