//! A kernel, what it needs, and how many of its workgroups fit on a GPU.

use std::ffi::CString;
use std::sync::{Arc, Weak};

use codeobj::CodeObject;
use device::Fault;
use parking_lot::Mutex;
use symbols::Symbols;

use super::ArgumentLayout;
use super::loaded::Managed;
use crate::{Cause, Handle, Hardware, Result};

pub struct Function {
    pub handle: Handle,
    pub name: CString,
    pub metadata: codeobj::Kernel,
    pub layout: ArgumentLayout,
    pub model: &'static target::Gpu,
    pub(super) hardware: &'static dyn Hardware,
    pub(super) kernel: Arc<dyn device::Kernel>,
    /// Its bytes go when the program's library is closed.
    pub(super) object: Weak<CodeObject<'static>>,
    pub(super) printf_formats: Vec<String>,
    /// The last block size and dynamic LDS that [`Self::resident_workgroups`] was asked about, and its answer.
    pub(super) last_residence: Mutex<Option<([u32; 2], u32)>>,
    pub(super) _managed: Arc<[Managed]>,
}

impl Function {
    /// A line for each frame, each after a line break.
    pub(super) fn call_stack(&self, fault: &Fault) -> String {
        match fault.address.zip(self.object.upgrade()) {
            Some((address, object)) => Symbols::of_bytes(object.bytes()).stack(address, &fault.callers).to_string(),
            None => String::new(),
        }
    }

    pub fn max_block_size(&self) -> u32 {
        match self.metadata.max_workgroup_size {
            0 => target::Gpu::MAX_WORKGROUP_SIZE,
            bound => bound.min(target::Gpu::MAX_WORKGROUP_SIZE),
        }
    }

    /// What the kernel leaves for dynamic LDS.
    pub fn spare_lds(&self) -> u32 {
        self.model.multiprocessor.lds_bytes_per_workgroup.saturating_sub(self.metadata.descriptor.lds_bytes())
    }

    /// On RDNA, a kernel in CU mode has twice as many as the GPU reports, each half as large.
    pub fn multiprocessor_count(&self) -> u32 {
        if self.metadata.descriptor.wgp_mode() { self.model.multiprocessor_count() } else { self.model.compute_units }
    }

    /// On one multiprocessor.
    pub fn resident_blocks(&self, block_size: u32, dynamic_lds: u64) -> u32 {
        if block_size > target::Gpu::MAX_WORKGROUP_SIZE {
            return 0;
        }
        let lds = dynamic_lds.saturating_add(self.metadata.descriptor.lds_bytes().into());
        let by_lds = u64::from(self.model.multiprocessor.lds_bytes_per_workgroup).checked_div(lds);
        let by_waves = self.resident_waves() / block_size.div_ceil(self.lanes());
        match by_lds.map_or(by_waves, |by_lds| by_waves.min(by_lds as u32)) {
            0 => 0,
            blocks => {
                let in_all = self.hardware.resident_workgroups(&self.metadata, block_size, lds as u32);
                blocks.min(in_all / self.multiprocessor_count())
            }
        }
    }

    /// On the whole GPU. Every launch asks, and most ask what the one before did.
    pub(super) fn resident_workgroups(&self, block_size: u32, dynamic_lds: u32) -> u32 {
        let (mut last, asked) = (self.last_residence.lock(), [block_size, dynamic_lds]);
        last.take_if(|(known, _)| *known != asked);
        let count = || self.resident_blocks(block_size, dynamic_lds.into()).max(1) * self.multiprocessor_count();
        last.get_or_insert_with(|| (asked, count())).1
    }

    /// The share of a multiprocessor's room for waves that such blocks can fill, and what keeps it from being more.
    pub fn occupancy(&self, block_size: u32, dynamic_lds: u64) -> (f32, Option<&'static str>) {
        let (waves, vgprs) = (block_size.div_ceil(self.lanes()), self.metadata.vgprs);
        let (blocks, room) = (self.resident_blocks(block_size, dynamic_lds), self.waves_that_fit(1, 1));
        let limits = [
            (room / waves, "block size"),
            (self.waves_that_fit(vgprs, 1) / waves, "vector registers"),
            (self.resident_waves() / waves, "scalar registers"),
        ];
        let limit = limits.into_iter().find(|&(most, _)| most <= blocks).map_or("__shared__ memory", |(_, name)| name);
        ((blocks * waves) as f32 / room as f32, (blocks * waves < room).then_some(limit))
    }

    /// The smallest grid that fills the GPU, and the block size for it. A limit of 0 is none.
    pub fn best_shape(&self, block_size_limit: u32, dynamic_lds: u64) -> (u32, u32) {
        let limit = if block_size_limit == 0 { u32::MAX } else { block_size_limit };
        let block_size = limit.min(self.max_block_size()).min(self.resident_waves() * self.lanes());
        (self.resident_blocks(block_size, dynamic_lds) * self.multiprocessor_count(), block_size)
    }

    /// For each of `blocks` workgroups on one multiprocessor.
    pub fn available_dynamic_lds(&self, blocks: u32, block_size: u32) -> Result<u32> {
        Cause::InvalidArgument.unless(blocks > 0 && block_size > 0, "a count is not positive")?;
        let blocks = blocks.min(self.resident_blocks(block_size, 0));
        let share = self.model.multiprocessor.lds_bytes_per_workgroup.checked_div(blocks).unwrap_or(0);
        // A card takes some for itself with each workgroup.
        let mut amounts = (0..=share.saturating_sub(self.metadata.descriptor.lds_bytes())).rev().step_by(128);
        Ok(amounts.find(|&bytes| self.resident_blocks(block_size, bytes.into()) >= blocks).unwrap_or(0))
    }

    fn lanes(&self) -> u32 {
        self.metadata.descriptor.wave_size().lanes() as u32
    }

    fn resident_waves(&self) -> u32 {
        self.waves_that_fit(self.metadata.vgprs, self.metadata.sgprs)
    }

    fn waves_that_fit(&self, vgprs: u32, sgprs: u32) -> u32 {
        let simds = self.model.multiprocessor.simds * self.model.multiprocessor_count() / self.multiprocessor_count();
        simds * self.model.waves_per_simd(self.metadata.descriptor.wave_size(), vgprs, sgprs)
    }
}
