//! Giving a wave its first state.

use codeobj::KernelDescriptor;
use isa::sgpr;
use semantics::{Bits, Entry, Machine, Mode, WavePlace};

use crate::Interpreter;
use crate::rows::Row;

/// What a new wave is told.
pub struct Start<'a> {
    pub descriptor: &'a KernelDescriptor,
    pub entry_point: u64,
    pub dispatch_packet: u64,
    pub queue: u64,
    pub arguments: u64,
    pub scratch_bytes: u32,
    pub workgroup: [u32; 3],
    /// The size of this workgroup.
    pub block: [u32; 3],
    /// The workgroups of its cluster.
    pub cluster: [u32; 3],
    pub wave_index: u32,
}

impl Start<'_> {
    #[inline(always)]
    fn place(&self, waves_in_workgroup: u32) -> WavePlace<Bits> {
        WavePlace {
            dispatch_packet: self.dispatch_packet.into(),
            workgroup: self.workgroup.map(Into::into),
            cluster: self.cluster,
            waves_in_workgroup,
            wave_index: self.wave_index.into(),
        }
    }
}

/// What a wave starts with in every workgroup of one size, for the length of a launch.
pub(crate) struct FirstState {
    /// It is empty while the rest is not known.
    block: [u32; 3],
    mode: Mode,
    exec: u64,
    waves_in_workgroup: u32,
    /// The user's registers are among these.
    sgprs: [u32; 32],
    /// The registers that can hold work-item ids.
    vgprs: [[u32; 32]; 6],
}

impl FirstState {
    const UNKNOWN: Self = Self {
        block: [0; 3],
        mode: Mode { bits: 0, indexing: 0 },
        exec: 0,
        waves_in_workgroup: 0,
        sgprs: [0; _],
        vgprs: [[0; _]; _],
    };

    pub fn forget(&mut self) {
        self.block = [0; 3];
    }
}

impl Interpreter {
    pub fn start(&mut self, start: &Start<'_>) {
        let (wave, size, index) = (&mut *self.wave, start.descriptor.wave_size(), start.wave_index as usize);
        wave.resize(size);
        wave.pc = start.entry_point;
        wave.callers.clear();
        wave.hold = None;
        wave.is_past_cut = false;
        wave.hold = None;
        wave.position = (start.workgroup[0], start.wave_index);

        let halves = start.descriptor.work_item_id_dimensions() as usize * (size.lanes() / 32);
        let Some(first) = self.first_states.get(index).filter(|first| first.block == start.block) else {
            return self.start_afresh(start, halves);
        };
        wave.mode = first.mode;
        let file = &mut *wave.rows.storage;
        file.sgprs[..first.sgprs.len()].copy_from_slice(&first.sgprs);
        file.set_sgpr_pair(sgpr::EXEC, first.exec);
        // Most kernels have one row of ids, which is too little to repay a call of `memcpy`.
        *file.half_mut(Row(0), 0) = first.vgprs[0];
        if halves > 1 {
            *file.half_mut(Row(0), 32) = first.vgprs[1];
        }
        if halves > 2 {
            file.rows.0[64..32 * halves].copy_from_slice(first.vgprs[2..halves].as_flattened());
        }
        let place = start.place(first.waves_in_workgroup);
        semantics::set_system_sgprs(self, start.descriptor, place);
    }

    /// Works the first state out, and keeps it with so many times 32 lanes of its vector registers.
    #[inline(never)]
    fn start_afresh(&mut self, start: &Start<'_>, halves: usize) {
        let (size, [width, height, depth]) = (self.wave.size(), start.block);
        let (lanes, items) = (size.lanes() as u32, width * height * depth);
        let first = start.wave_index * lanes;
        self.wave.rows.drop_temporaries();
        let (work_items, _, [xs, ys, zs]) = self.wave.rows.allocate();
        let (mut lane, mut x, mut row) = (0, first % width, first / width);
        while lane < size.lanes() {
            let run = lane..size.lanes().min(lane + (width - x) as usize);
            xs[run.clone()].iter_mut().zip(x..).for_each(|(id, x)| *id = x);
            ys[run.clone()].fill(row % height);
            zs[run.clone()].fill(row / height);
            (lane, x, row) = (run.end, 0, row + 1);
        }
        let entry = Entry {
            queue: start.queue.into(),
            arguments: start.arguments.into(),
            scratch_bytes: start.scratch_bytes.into(),
            place: start.place(items.div_ceil(lanes)),
            work_items,
            exec: (u64::MAX >> (64 - lanes.min(items - first))).into(),
        };
        semantics::enter(self, start.descriptor, entry);

        // Loading arguments into registers can fail, and must then fail for every wave.
        if self.stop.is_some() {
            return;
        }
        let (index, exec) = (start.wave_index as usize, self.exec().get());
        if self.first_states.len() <= index {
            self.first_states.resize_with(index + 1, || FirstState::UNKNOWN);
        }
        let first = &mut self.first_states[index];
        (first.block, first.mode, first.exec) = (start.block, self.wave.mode, exec);
        first.waves_in_workgroup = items.div_ceil(lanes);
        first.sgprs.copy_from_slice(&self.wave.sgprs[..32]);
        first.vgprs.as_flattened_mut()[..32 * halves].copy_from_slice(&self.wave.rows.registers()[..32 * halves]);
    }
}
