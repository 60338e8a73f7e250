//! A kernel's arguments, sorted once by who gives them, since every launch goes through both kinds.

use codeobj::{Argument, ArgumentKind, HiddenArgument};

pub struct ArgumentLayout {
    /// Those that the program gives.
    pub parameters: Vec<Argument>,
    /// Where the last of them ends.
    pub parameter_bytes: usize,
    /// Without those that are always zero.
    pub(super) hidden: Vec<HiddenField>,
}

pub(super) struct HiddenField {
    pub argument: HiddenArgument,
    offset: usize,
    size: usize,
}

impl ArgumentLayout {
    pub(super) fn of(kernel: &codeobj::Kernel) -> Self {
        let (mut parameters, mut hidden) = (Vec::new(), Vec::new());
        for &whole @ Argument { offset, size, kind } in &kernel.arguments {
            match kind {
                ArgumentKind::Hidden(
                    HiddenArgument::GlobalOffset(_) | HiddenArgument::Queue | HiddenArgument::Unused,
                ) => {}
                ArgumentKind::Hidden(argument) => {
                    hidden.push(HiddenField { argument, offset: offset as usize, size: size.min(8) as usize });
                }
                _ => parameters.push(whole),
            }
        }
        let parameter_bytes = parameters.iter().map(|it| (it.offset + it.size) as usize).max().unwrap_or(0);
        Self { parameters, parameter_bytes, hidden }
    }

    pub(super) fn takes(&self, argument: HiddenArgument) -> bool {
        self.hidden.iter().any(|field| field.argument == argument)
    }
}

impl HiddenField {
    #[inline]
    pub fn write(&self, value: u64, segment: &mut [u8]) {
        let (place, bytes) = (&mut segment[self.offset..][..self.size], value.to_le_bytes());
        // The usual sizes are spelled out, so that each is one store and no call of `memcpy`.
        match self.size {
            2 => place.copy_from_slice(&bytes[..2]),
            4 => place.copy_from_slice(&bytes[..4]),
            8 => place.copy_from_slice(&bytes),
            size => place.copy_from_slice(&bytes[..size]),
        }
    }
}
