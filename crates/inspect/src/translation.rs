//! A kernel as the translators see it, for a launch that is made up.

use codeobj::{CodeObject, Kernel};
use ir::{KernelSource, LaunchShape, StartingPoint};
use target::Architecture;

const USUAL_ROW: u32 = 256;
const H100: u32 = 90;
const SOME_POINTER: u64 = 1 << 40;

pub struct Specimen<'a> {
    architecture: Architecture,
    object: &'a CodeObject<'a>,
    kernel: &'a Kernel,
    pub shape: LaunchShape,
}

impl<'a> Specimen<'a> {
    /// For the shape of workgroup that the kernel requires, or else for one row.
    pub fn new(architecture: Architecture, object: &'a CodeObject<'a>, kernel: &'a Kernel) -> Self {
        let is_possible = |block: &[u32; 3]| {
            (1..=1024).contains(&block.iter().fold(1, |items: u32, &size| items.saturating_mul(size)))
        };
        let row = [kernel.max_workgroup_size.clamp(1, USUAL_ROW), 1, 1];
        let shape = LaunchShape {
            block: kernel.required_workgroup_size.filter(is_possible).unwrap_or(row),
            cluster: kernel.cluster.filter(|&it| architecture.allows_cluster(it)).unwrap_or([1; 3]),
            argument_bytes: kernel.kernarg_bytes,
            known_arguments: Default::default(),
            scratch_bytes: kernel.descriptor.scratch_bytes(),
            least_lds_bytes: kernel.descriptor.lds_bytes(),
            has_small_grid: false,
        };
        Self { architecture, object, kernel, shape }
    }

    pub fn ir(&self) -> Result<String, String> {
        let Self { architecture, object, kernel, .. } = *self;
        ir::with_deep_stack(|| {
            let origin = StartingPoint { pc: kernel.entry_address(), resumed_in: None };
            let source =
                KernelSource { architecture, descriptor: kernel.descriptor, origin, code: &|pc| object.bytes_at(pc) };
            ir::lift(&source, self.shape.clone(), &[]).into_text()
        })
    }

    /// Every argument that is used as a pointer is taken to be aligned.
    pub fn ptx(&self) -> Result<String, String> {
        let Self { architecture, object, kernel, ref shape } = *self;
        let arguments = &SOME_POINTER.to_le_bytes().repeat(shape.argument_bytes.div_ceil(8) as usize);
        let (block, has_lds) = (shape.block, shape.least_lds_bytes > 0);
        let variant = &ptx::PtxVariant {
            shape: shape.clone(),
            block,
            has_lds,
            starts_grid: true,
            shares_memory: false,
            may_pad_lds: true,
            least_resident: 1,
            is_cooperative: false,
        };
        let launches = ptx::LaunchFacts {
            variant,
            arguments,
            lds_bytes: shape.least_lds_bytes.next_multiple_of(target::LDS_GRANULE),
            is_particular: false,
            textures: &|_| None,
            capability: H100,
        };
        Ok(ptx::translate(&ptx::PtxRequest { architecture, object, kernel, launches, neighbours: &Vec::new })?.text)
    }
}
