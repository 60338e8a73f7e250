//! The ranges of global memory that translated code may use without asking again.

use std::ops::Range;

use codegen::abi::{Permitted, Question, RANGES};
use device::FaultKind;
use interp::Interpreter;
use semantics::AccessKind;

use crate::native::NativeCode;

/// One thread's. They last from one call of translated code to the next, but not beyond the launch.
pub struct PermittedRanges {
    /// The address of the code that they were found for, or zero. Each translation numbers them in its own way.
    owner: usize,
    ranges: [Permitted; RANGES],
}

impl Default for PermittedRanges {
    fn default() -> Self {
        Self { owner: 0, ranges: [Permitted::default(); _] }
    }
}

impl PermittedRanges {
    pub fn forget(&mut self) {
        self.owner = 0;
    }

    pub fn of(&mut self, compiled: &NativeCode) -> [Permitted; RANGES] {
        let owner = std::ptr::from_ref(compiled).addr();
        if self.owner != owner {
            *self = Self { owner, ..Self::default() };
        }
        self.ranges
    }

    /// Gives the interpreter's verdict on the active lanes' addresses, and what the question's range is from now on.
    pub fn check(
        &mut self,
        interpreter: &mut Interpreter,
        Question { kind, bytes, range, .. }: Question,
        addresses: impl Iterator<Item = u64>,
    ) -> Result<Permitted, FaultKind> {
        let (mut found, kept) = (Range::default(), &mut self.ranges[usize::from(range)]);
        for address in addresses {
            let is_inside = found.contains(&address) && found.end - address >= bytes.into();
            if !is_inside || (kind == AccessKind::Atomic && !address.is_multiple_of(bytes.into())) {
                found = interpreter.permit(kind, address, bytes)?;
                *kept = found.clone().into();
            }
        }
        Ok(*kept)
    }
}
