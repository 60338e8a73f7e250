//! From a kernel's machine code to PTX. Nothing here needs CUDA.
//!
//! A wave runs as a warp in lock step, which is always right. [`analysis`] finds where that can be relaxed, so that
//! most kernels end up as the threads that their source describes.

pub mod abi;
mod analysis;
mod passes;
mod record;
mod write;

use std::cell::OnceCell;
use std::sync::Arc;

use codeobj::CodeObject;
use device::Fault;
use ir::{KernelSource, LaunchShape, LiftedKernel, StartingPoint};
use target::Architecture;

pub use self::analysis::AlignedArguments;
use self::analysis::Plan;
pub use self::passes::{Descriptors, Lookup, Textures, for_units, optimise};
use self::record::Recorder;
pub use self::record::indirect_targets;

/// The first compute capability, as ten times its number, whose threads are scheduled independently.
pub const LEAST_CAPABILITY: u32 = 70;

/// A kernel, and the launches to translate it for.
pub struct PtxRequest<'a> {
    pub architecture: Architecture,
    pub object: &'a CodeObject<'a>,
    pub kernel: &'a codeobj::Kernel,
    pub launches: LaunchFacts<'a>,
    /// Asked only if the kernel calls through a pointer that may lead anywhere.
    pub neighbours: &'a (dyn Fn() -> Vec<Neighbour> + Sync),
}

/// Another loaded code object, whose functions a kernel may call.
#[derive(Clone)]
pub struct Neighbour {
    pub object: Arc<CodeObject<'static>>,
    /// From the base of the kernel's image to that of this one. It wraps.
    pub distance: u64,
    /// As [`indirect_targets`] gives them.
    pub functions: Vec<u64>,
}

impl Neighbour {
    fn bytes_at(&self, pc: u64) -> Option<&[u8]> {
        self.object.bytes_at(pc.wrapping_sub(self.distance))
    }
}

/// The launches that a translation is for, and the card that runs them.
pub struct LaunchFacts<'a> {
    pub variant: &'a PtxVariant,
    /// Those of the first launch. They show which arguments are pointers, and how these are aligned.
    pub arguments: &'a [u8],
    /// Whether it may also count on the low bits of sizes and strides, which later launches are less likely to share.
    pub is_particular: bool,
    /// Likewise, in whole [`target::LDS_GRANULE`]s.
    pub lds_bytes: u32,
    pub textures: Lookup<'a>,
    pub capability: u32,
}

/// What all launches that share a translation have in common, apart from what it assumes of their arguments, textures and LDS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PtxVariant {
    pub shape: LaunchShape,
    /// The shape's own, or less at the edge of an uneven grid.
    pub block: [u32; 3],
    /// Whether the grid's first workgroup is among them.
    pub starts_grid: bool,
    pub has_lds: bool,
    /// Whether fences and atomics must order accesses as the host and other cards see them too.
    pub shares_memory: bool,
    /// Whether the card has room for [`abi::LDS_PADDING`] too.
    pub may_pad_lds: bool,
    /// How many workgroups must fit on a multiprocessor at once, if the launch is cooperative or the kernel may wait.
    pub least_resident: u32,
    pub is_cooperative: bool,
}

pub struct PtxTranslation {
    pub text: String,
    /// Whether it is cut into functions, which can be assembled side by side.
    pub is_in_pieces: bool,
    /// In a workgroup.
    pub threads: u32,
    /// The arguments at the end that it never reads are left out, which makes a launch quicker.
    pub argument_bytes: usize,
    /// Whether it has an [`abi::Header`] among its parameters.
    pub has_header: bool,
    /// Of each thread.
    pub stack_bytes: u64,
    /// The part of that which needs to stay in the cache, since lanes reach all over it.
    pub scattered_stack_bytes: u32,
    pub aligned: AlignedArguments,
    pub textures: Textures,
    pub lds: Lds,
    /// By the number in a [`abi::FaultRecord`].
    pub faults: Vec<Fault>,
    pub calls_host: bool,
    /// Whether [`PtxVariant::shares_memory`] has shaped it, and whether [`PtxVariant::least_resident`] has.
    pub has_scopes: bool,
    pub must_be_resident: bool,
    /// Whether it might not end until the host or another kernel has done something.
    pub may_wait: bool,
    /// Those whose functions it can call, if it asked for any.
    pub neighbours: Option<Vec<Neighbour>>,
}

#[derive(Default)]
pub struct Lds {
    /// Accesses that are sure to be below this are not checked.
    pub least_bytes: u32,
    /// Whether a launch must add [`abi::LDS_PADDING`].
    pub is_padded: bool,
}

/// The error says why, in words.
pub fn translate(request: &PtxRequest<'_>) -> Result<PtxTranslation, String> {
    ir::with_deep_stack(|| {
        let PtxRequest { architecture, object, kernel, ref launches, .. } = *request;
        let origin = StartingPoint { pc: kernel.entry_address(), resumed_in: None };
        let neighbours = &OnceCell::<Vec<Neighbour>>::new();
        let code = &|pc: u64| {
            let in_neighbour = |it| Neighbour::bytes_at(it, pc);
            object.bytes_at(pc).or_else(|| neighbours.get()?.iter().find_map(in_neighbour))
        };
        let source = KernelSource { architecture, descriptor: kernel.descriptor, origin, code };
        let PtxVariant { shape, block, .. } = launches.variant;
        let lifted = ir::lift_whole(&source, shape.clone(), *block, &Recorder { request, neighbours })?;
        let neighbours = neighbours.get().cloned();
        Ok(PtxTranslation { neighbours, ..translate_lifted(lifted, kernel.vgprs, launches) })
    })?
}

/// Does all that follows lifting. `vgprs` is how many the machine code uses.
pub fn translate_lifted(mut kernel: LiftedKernel, vgprs: u32, launches: &LaunchFacts<'_>) -> PtxTranslation {
    let textures = optimise(&mut kernel, launches.arguments, launches.textures);
    let plan = Plan::new(&mut kernel, vgprs, launches);
    write::write(kernel, plan, textures, launches)
}
