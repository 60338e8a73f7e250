//! What one thread runs waves with.

use std::mem::swap;

use codegen::abi::Matrices;
use interp::{Interpreter, Wave};
use semantics::Vectors;
use target::WaveSize;

use super::Executor;
use super::permits::PermittedRanges;
use crate::native::LdsWindow;

const SPARE_WAVES: usize = 64;

pub struct Engines {
    pub interpreter: Interpreter,
    /// Made when translated code first needs it.
    pub lds_window: Option<LdsWindow>,
    pub matrices: Box<Matrices>,
    pub permitted: PermittedRanges,
    #[allow(clippy::vec_box)] // They are swapped with the interpreter's.
    spare_waves: Vec<Box<Wave>>,
    pub vectors: Vectors,
}

impl Engines {
    pub fn new(executor: &Executor) -> Self {
        let (address_map, vectors) = (executor.address_map.clone(), executor.vectors);
        Self {
            interpreter: Interpreter::new(address_map, vectors),
            lds_window: None,
            matrices: Box::default(),
            permitted: PermittedRanges::default(),
            spare_waves: Vec::new(),
            vectors,
        }
    }

    pub fn trim(&mut self) {
        self.spare_waves.truncate(SPARE_WAVES);
    }

    fn spare_wave(&mut self) -> Box<Wave> {
        self.spare_waves.pop().unwrap_or_else(|| Wave::new(WaveSize::Wave32, self.vectors))
    }

    /// Takes the interpreter's wave away.
    pub fn park(&mut self) -> Box<Wave> {
        let mut wave = self.spare_wave();
        swap(&mut wave, &mut self.interpreter.wave);
        wave
    }

    pub fn recycle(&mut self, waves: impl IntoIterator<Item = Box<Wave>>) {
        self.spare_waves.extend(waves);
    }

    /// Lets `work` run a copy of the interpreter's wave, and returns that copy too. Translated code knows where the
    /// original is, so that must be back in its place afterwards.
    pub fn on_copy<R>(&mut self, vgprs: u16, work: impl FnOnce(&mut Interpreter) -> R) -> (Box<Wave>, R) {
        let mut copy = self.spare_wave();
        copy_state(&mut self.interpreter.wave, &mut copy, vgprs);
        copy.is_past_cut = false;
        swap(&mut copy, &mut self.interpreter.wave);
        let result = work(&mut self.interpreter);
        swap(&mut copy, &mut self.interpreter.wave);
        (copy, result)
    }

    /// Copies a wave to where translated code reads its registers. SCC goes to a scalar register.
    pub fn unpack(&mut self, mut wave: Box<Wave>, vgprs: u16) {
        wave.sgprs[usize::from(ir::SCC_AT_OSR_ENTRY)] = wave.scc.into();
        copy_state(&mut wave, &mut self.interpreter.wave, vgprs);
        self.spare_waves.push(wave);
    }
}

/// Up to so many vector registers.
fn copy_state(from: &mut Wave, to: &mut Wave, vgprs: u16) {
    to.resize(from.size());
    (to.pc, to.sgprs, to.scc, to.mode, to.position) = (from.pc, from.sgprs, from.scc, from.mode, from.position);
    to.callers.clone_from(&from.callers);
    to.calls.clear();
    let used = usize::from(vgprs) * from.size().lanes();
    to.vgprs_mut()[..used].copy_from_slice(&from.vgprs_mut()[..used]);
}
