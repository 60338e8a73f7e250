//! The notes that describe each kernel and its arguments.

use std::ops::Range;

use object::LittleEndian as LE;
use object::read::elf::{SectionHeader, SectionTable};

use crate::elf::{self, Header};
use crate::error::within_limit;
use crate::message_pack::Values;
use crate::name_index::NameIndex;
use crate::{CodeObject, Error, KernelDescriptor, Result, limits};

const NT_AMDGPU_METADATA: u32 = 32;

/// The sizes of its static LDS and scratch are in its descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub kind: KernelKind,
    pub descriptor: KernelDescriptor,
    /// From the start of the loaded image.
    pub descriptor_address: u64,
    /// Explicit and hidden ones. Each ends within `kernarg_bytes`.
    pub arguments: Vec<Argument>,
    pub kernarg_bytes: u32,
    /// The launch bound.
    pub max_workgroup_size: u32,
    pub required_workgroup_size: Option<[u32; 3]>,
    /// The workgroups of a cluster, if the code is built for clusters of one shape.
    pub cluster: Option<[u32; 3]>,
    /// Whether the code assumes that the last workgroup is full.
    pub uniform_workgroup_size: bool,
    pub uses_dynamic_stack: bool,
    pub sgprs: u32,
    pub vgprs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelKind {
    Normal,
    /// `amdgcn.device.init`, which runs with one work-item after loading.
    Init,
    /// `amdgcn.device.fini`, which runs with one work-item before unloading.
    Fini,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub offset: u32,
    pub size: u32,
    pub kind: ArgumentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// Bytes that the caller gives.
    Value,
    /// A pointer that the caller gives.
    GlobalBuffer,
    /// OpenCL's `__local` pointer: the caller gives a size, and the kernel gets an offset in LDS.
    DynamicLds { align: u32 },
    /// The runtime fills it in.
    Hidden(HiddenArgument),
}

/// Fields that hold a number name an axis: 0 for x, 1 for y, 2 for z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenArgument {
    BlockCount(usize),
    GroupSize(usize),
    Remainder(usize),
    GlobalOffset(usize),
    GridDimensions,
    PrintfBuffer,
    HostcallBuffer,
    GridSync,
    Heap,
    DynamicLdsSize,
    PrivateBase,
    SharedBase,
    Queue,
    /// Padding, or something that stays zero.
    Unused,
}

impl HiddenArgument {
    /// `name` is what follows `hidden_`.
    fn named(name: &[u8]) -> Self {
        if let [stem @ .., b'_', axis @ b'x'..=b'z'] = name {
            let axis = usize::from(axis - b'x');
            return match stem {
                b"block_count" => Self::BlockCount(axis),
                b"group_size" => Self::GroupSize(axis),
                b"remainder" => Self::Remainder(axis),
                b"global_offset" => Self::GlobalOffset(axis),
                _ => Self::Unused,
            };
        }
        match name {
            b"grid_dims" => Self::GridDimensions,
            b"printf_buffer" => Self::PrintfBuffer,
            b"hostcall_buffer" => Self::HostcallBuffer,
            b"multigrid_sync_arg" => Self::GridSync,
            b"heap_v1" => Self::Heap,
            b"dynamic_lds_size" => Self::DynamicLdsSize,
            b"private_base" => Self::PrivateBase,
            b"shared_base" => Self::SharedBase,
            b"queue_ptr" => Self::Queue,
            _ => Self::Unused,
        }
    }
}

impl Argument {
    fn read(values: &mut Values<'_>) -> Result<Self> {
        let (mut offset, mut size, mut align, mut kind) = (0, 0, 1, &b""[..]);
        values.map(|key, value| {
            match key {
                b".offset" => offset = value.integer()?,
                b".size" => size = value.integer()?,
                b".pointee_align" => align = value.integer()?.max(1),
                b".value_kind" => kind = value.bytes()?,
                _ => value.skip()?,
            }
            Ok(())
        })?;
        let kind = match (kind, kind.strip_prefix(b"hidden_")) {
            (_, Some(name)) => ArgumentKind::Hidden(HiddenArgument::named(name)),
            (b"global_buffer", _) => ArgumentKind::GlobalBuffer,
            (b"dynamic_shared_pointer", _) => ArgumentKind::DynamicLds { align },
            _ => ArgumentKind::Value,
        };
        Ok(Self { offset, size, kind })
    }
}

impl Kernel {
    /// Where a wave starts, from the start of the loaded image.
    pub fn entry_address(&self) -> u64 {
        self.descriptor_address.wrapping_add_signed(self.descriptor.entry_offset())
    }

    /// The offsets of the dwords of hidden arguments that give the size of a whole workgroup, and then of a partial one.
    pub fn workgroup_size_offsets(&self) -> impl Iterator<Item = u32> {
        let is_size = |argument: &&Argument| {
            matches!(argument.kind, ArgumentKind::Hidden(HiddenArgument::GroupSize(_) | HiddenArgument::Remainder(_)))
        };
        self.arguments.iter().filter(is_size).map(|argument| argument.offset).filter(|offset| offset.is_multiple_of(4))
    }

    pub(crate) fn read(record: &[u8], object: &CodeObject<'_>) -> Result<Self> {
        let mut symbol = String::new();
        let mut kernel = Self {
            name: String::new(),
            kind: KernelKind::Normal,
            descriptor: KernelDescriptor::parse(&[0; KernelDescriptor::SIZE]),
            descriptor_address: 0,
            arguments: Vec::new(),
            kernarg_bytes: 0,
            max_workgroup_size: target::Gpu::MAX_WORKGROUP_SIZE,
            required_workgroup_size: None,
            cluster: None,
            uniform_workgroup_size: false,
            uses_dynamic_stack: false,
            sgprs: 0,
            vgprs: 0,
        };
        Values(record).map(|key, value| match key {
            b".symbol" => value.string().map(|name| symbol = name),
            _ => kernel.read_field(key, value),
        })?;
        (kernel.descriptor, kernel.descriptor_address) = object.descriptor(&symbol)?;
        kernel.uses_dynamic_stack |= kernel.descriptor.uses_dynamic_stack();

        let ends = kernel.arguments.iter().map(|argument| u64::from(argument.offset) + u64::from(argument.size));
        let end = ends.fold(kernel.kernarg_bytes.into(), u64::max);
        kernel.kernarg_bytes = within_limit("the size of a kernel's arguments", end, limits::KERNARG_BYTES)? as u32;
        within_limit("the size of a kernel's stack", kernel.descriptor.scratch_bytes().into(), limits::SCRATCH_BYTES)?;
        if !object.code_ranges().any(|range| range.contains(&kernel.entry_address())) {
            return Err(Error::damaged(elf::WHAT, format!("the kernel {:?} starts outside its code", kernel.name)));
        }
        Ok(kernel)
    }

    fn read_field(&mut self, key: &[u8], value: &mut Values<'_>) -> Result<()> {
        match key {
            b".name" => self.name = value.string()?,
            b".kind" => {
                self.kind = match value.bytes()? {
                    b"init" => KernelKind::Init,
                    b"fini" => KernelKind::Fini,
                    _ => KernelKind::Normal,
                }
            }
            b".args" => value.array(|value| Argument::read(value).map(|argument| self.arguments.push(argument)))?,
            b".kernarg_segment_size" => self.kernarg_bytes = value.integer()?,
            b".max_flat_workgroup_size" => self.max_workgroup_size = value.integer()?,
            b".reqd_workgroup_size" => self.required_workgroup_size = read_sizes(value)?,
            b".cluster_dims" => self.cluster = read_sizes(value)?.filter(|sizes| !sizes.contains(&0)),
            b".uniform_work_group_size" => self.uniform_workgroup_size = value.boolean()?,
            b".uses_dynamic_stack" => self.uses_dynamic_stack = value.boolean()?,
            b".sgpr_count" => self.sgprs = value.integer()?,
            b".vgpr_count" => self.vgprs = value.integer()?,
            _ => value.skip()?,
        }
        Ok(())
    }
}

fn read_sizes(values: &mut Values<'_>) -> Result<Option<[u32; 3]>> {
    let mut sizes = Vec::new();
    values.array(|value| value.integer().map(|size| sizes.push(size)))?;
    Ok(sizes.try_into().ok())
}

/// Where in the file each kernel's record lies, over all notes.
#[derive(Debug)]
pub(crate) struct Metadata {
    records: Vec<Record>,
    by_name: NameIndex,
    pub printf_formats: Vec<String>,
}

#[derive(Debug)]
struct Record {
    start: usize,
    name: Range<usize>,
}

impl Metadata {
    pub fn index(sections: &SectionTable<'_, Header>, file: &[u8]) -> Result<Self> {
        let (mut records, mut printf_formats) = (Vec::new(), Vec::new());
        for section in sections.iter() {
            for note in section.notes(LE, file)?.into_iter().flatten() {
                let note = note?;
                if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                    Values(note.desc()).map(|key, value| match key {
                        b"amdhsa.kernels" => value.array(|value| Record::read(value, file).map(|it| records.push(it))),
                        b"amdhsa.printf" => value.array(|value| value.string().map(|it| printf_formats.push(it))),
                        _ => value.skip(),
                    })?;
                }
            }
        }
        let by_name = NameIndex::new(records.iter().map(|record| &file[record.name.clone()]));
        Ok(Self { records, by_name, printf_formats })
    }

    pub fn find<'a>(&self, file: &'a [u8], name: &str) -> Option<&'a [u8]> {
        let mut candidates = self.by_name.candidates(name).map(|position| &self.records[position]);
        candidates.find(|record| file[record.name.clone()] == *name.as_bytes()).map(|record| &file[record.start..])
    }

    pub fn records<'a>(&self, file: &'a [u8]) -> impl ExactSizeIterator<Item = &'a [u8]> {
        self.records.iter().map(|record| &file[record.start..])
    }
}

impl Record {
    /// `values` must lie within `file`.
    fn read(values: &mut Values<'_>, file: &[u8]) -> Result<Self> {
        let offset = |part: &[u8]| part.as_ptr().addr() - file.as_ptr().addr();
        let mut record = Self { start: offset(values.0), name: 0..0 };
        values.map(|key, value| match key {
            b".name" => value.bytes().map(|name| record.name = offset(name)..offset(name) + name.len()),
            _ => value.skip(),
        })?;
        Ok(record)
    }
}
