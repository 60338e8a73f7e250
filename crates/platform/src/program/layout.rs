//! A kernel's arguments, sorted once by who gives them, since every launch goes through each kind.

use codeobj::{Argument, ArgumentKind, HiddenArgument};
use smallvec::SmallVec;

use super::{KernelArguments, KernelLaunch};

pub struct ArgumentLayout {
    /// Those that the program gives.
    pub parameters: Vec<Argument>,
    /// Where the last of them ends.
    pub parameter_bytes: usize,
    /// The hidden ones that follow from the launch alone, each with its index in [`figures`].
    figures: Vec<(usize, HiddenField)>,
    /// As many as the segment has. Copying them is quicker than growing a small vector.
    zeros: Box<[u8]>,
    pub(super) services: Vec<(Service, HiddenField)>,
}

/// Memory of the core's that a hidden argument points at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Service {
    Hostcalls,
    Heap,
    Printf,
    GridSync,
}

pub(super) struct HiddenField {
    offset: usize,
    size: usize,
}

/// In the order that [`ArgumentLayout::of`] counts on.
fn figures(&KernelLaunch { grid, block, dynamic_lds, .. }: &KernelLaunch) -> [[u32; 3]; 5] {
    [
        std::array::from_fn(|axis| grid[axis] / block[axis]),
        block,
        std::array::from_fn(|axis| grid[axis] % block[axis]),
        [device::GRID_DIMENSIONS, dynamic_lds, 0],
        [target::SHARED_APERTURE, target::PRIVATE_APERTURE, 0],
    ]
}

impl ArgumentLayout {
    pub(super) fn of(kernel: &codeobj::Kernel) -> Self {
        let (mut parameters, mut figures, mut services) = (Vec::new(), Vec::new(), Vec::new());
        for &whole @ Argument { offset, size, kind } in &kernel.arguments {
            let ArgumentKind::Hidden(argument) = kind else {
                parameters.push(whole);
                continue;
            };
            let field = HiddenField { offset: offset as usize, size: size.min(8) as usize };
            match argument {
                HiddenArgument::BlockCount(axis) => figures.push((axis, field)),
                HiddenArgument::GroupSize(axis) => figures.push((3 + axis, field)),
                HiddenArgument::Remainder(axis) => figures.push((6 + axis, field)),
                HiddenArgument::GridDimensions => figures.push((9, field)),
                HiddenArgument::DynamicLdsSize => figures.push((10, field)),
                HiddenArgument::SharedBase => figures.push((12, field)),
                HiddenArgument::PrivateBase => figures.push((13, field)),
                HiddenArgument::HostcallBuffer => services.push((Service::Hostcalls, field)),
                HiddenArgument::Heap => services.push((Service::Heap, field)),
                HiddenArgument::PrintfBuffer => services.push((Service::Printf, field)),
                HiddenArgument::GridSync => services.push((Service::GridSync, field)),
                // These stay zero.
                HiddenArgument::GlobalOffset(_) | HiddenArgument::Queue | HiddenArgument::Unused => {}
            }
        }
        let parameter_bytes = parameters.iter().map(|it| (it.offset + it.size) as usize).max().unwrap_or(0);
        let zeros = vec![0; parameter_bytes.max(kernel.kernarg_bytes as usize)].into();
        Self { parameters, parameter_bytes, zeros, figures, services }
    }

    /// Makes room for the program's arguments, in a list that is empty.
    #[inline]
    pub fn clear(&self, arguments: &mut KernelArguments) {
        arguments.extend_from_slice(&self.zeros[..self.parameter_bytes]);
    }

    /// The same for all arguments, which begin with `given`.
    #[inline]
    pub(super) fn extend<A: smallvec::Array<Item = u8>>(&self, segment: &mut SmallVec<A>, given: &[u8]) {
        segment.extend_from_slice(given);
        segment.extend_from_slice(self.zeros.get(given.len()..).unwrap_or_default());
    }

    pub(super) fn takes(&self, service: Service) -> bool {
        self.services.iter().any(|&(own, _)| own == service)
    }

    pub(super) fn write_figures(&self, launch: &KernelLaunch, segment: &mut [u8]) {
        let figures = figures(launch);
        for (index, field) in &self.figures {
            field.write(figures.as_flattened()[*index].into(), segment);
        }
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
