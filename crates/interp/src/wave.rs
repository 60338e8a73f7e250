//! The architectural state of a wave.

use std::ops::{Deref, DerefMut};

use device::CallRecord;
use isa::sgpr;
use semantics::{Mode, Vectors};
use target::WaveSize;

use crate::RegisterFile;
use crate::observed::Hold;
use crate::rows::RegisterRows;

pub struct Wave {
    /// The address of the next instruction.
    pub pc: u64,
    pub mode: Mode,
    /// The compute unit that the wave pretends to run on, and its index in its workgroup.
    pub position: (u32, u32),
    /// The return addresses of the calls that it is in, the outermost first.
    pub callers: Vec<u64>,
    pub calls: Vec<CallRecord>,
    /// After a fault, the lane whose access was checked last.
    pub failed_lane: usize,
    /// Its last turn ended at the cut before `pc`.
    pub is_past_cut: bool,
    pub(crate) hold: Option<Hold>,
    pub(crate) rows: RegisterRows,
}

impl Deref for Wave {
    type Target = RegisterFile;

    #[inline(always)]
    fn deref(&self) -> &RegisterFile {
        &self.rows.storage
    }
}

impl DerefMut for Wave {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut RegisterFile {
        &mut self.rows.storage
    }
}

impl Wave {
    pub fn new(size: WaveSize, vectors: Vectors) -> Box<Self> {
        let (callers, rows) = (Vec::new(), RegisterRows::new(size, vectors));
        Box::new(Self {
            pc: 0,
            mode: Mode::default(),
            position: (0, 0),
            callers,
            calls: Vec::new(),
            failed_lane: 0,
            is_past_cut: false,
            hold: None,
            rows,
        })
    }

    #[inline(always)]
    pub fn size(&self) -> WaveSize {
        self.rows.wave_size()
    }

    #[inline(always)]
    pub fn resize(&mut self, size: WaveSize) {
        self.rows.set_wave_size(size);
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.sgpr_pair(sgpr::EXEC) & self.size().all_lanes()
    }

    /// The scalar and the vector registers.
    pub fn registers_mut(&mut self) -> (&mut [u32; 256], &mut [u32]) {
        self.rows.all_registers_mut()
    }

    /// The vector registers, one after the other, each with an element per lane.
    pub fn vgprs_mut(&mut self) -> &mut [u32] {
        self.rows.registers_mut()
    }
}
