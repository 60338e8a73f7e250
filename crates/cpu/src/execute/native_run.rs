//! One call of translated code, and the interpreter's services to it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use codegen::abi::{Context, Request};
use device::Fault;
use interp::{Code, Segments, Stop, Wave};
use semantics::{CacheLine, Mode, Pause};

use super::engines::Engines;
use super::grid::Grid;
use crate::native::Compiled;

/// The rounds of barriers and of polling loops after which translated code lets other workgroups run.
const BUDGET: u32 = 1 << 16;
const WORK_ITEM_VGPRS: u16 = 3;

/// Consecutive workgroups that translated code runs, with the memory of the current one.
pub struct NativeRun<'a> {
    pub grid: &'a Grid<'a>,
    pub engines: &'a mut Engines,
    pub workgroup: [u32; 3],
    /// How many it may run, and afterwards how many of them it has not finished.
    pub left: u64,
    pub lds: *mut [u8],
    pub scratch: &'a mut [u32],
    pub scratch_per_wave: usize,
    pub frames: &'a mut [CacheLine],
    /// The waves that the code is to take over, by index.
    pub arriving: Vec<(usize, Box<Wave>)>,
    /// The waves that were left to the interpreter, by index.
    pub adopted: Vec<(usize, Box<Wave>)>,
    pub fault: Option<Fault>,
}

pub struct Outcome {
    /// Whether [`NativeRun::workgroup`] has been begun.
    pub stopped_within: bool,
    pub in_budget: bool,
}

impl NativeRun<'_> {
    /// `resume` is the state of the waves to run. It goes on from row to row while their workgroups are whole.
    pub fn call(&mut self, compiled: &Compiled, resume: u32) -> Outcome {
        let (grid, wave) = (self.grid, &mut self.engines.interpreter.wave);
        wave.resize(grid.kernel.descriptor.wave_size());
        let mut context = Context {
            stash: std::mem::MaybeUninit::uninit(),
            nowhere: [0; _],
            arguments: grid.arguments().start,
            dispatch_packet: grid.packet().start,
            queue: grid.queue(),
            image_base: grid.kernel.image.base(),
            lds: self.lds.cast::<u8>() as u64,
            scratch: self.scratch.as_mut_ptr() as u64,
            frames: self.frames.as_mut_ptr() as u64,
            cancelled: grid.launch.cancelled.as_ptr() as u64,
            interpret,
            lds_bytes: self.lds.len() as u32,
            frame_bytes: compiled.frame_bytes,
            workgroup: self.workgroup,
            end_x: 0,
            resume,
            budget: BUDGET,
            sgprs: wave.sgprs.as_mut_ptr() as u64,
            vgprs: wave.vgprs_mut().as_mut_ptr() as u64,
            pc: 0,
            scc: 0,
            mode: 0,
            indexing: 0,
            wave: 0,
            owner: std::ptr::null_mut(),
        };
        let landing = self.engines.landing;
        context.owner = (&raw mut *self).cast();
        let [width, height] = [0, 1].map(|axis| grid.launch.grid[axis] / grid.launch.block[axis]);
        loop {
            let [x, y, z] = context.workgroup;
            context.end_x = (u64::from(x) + self.left).min(width.into()) as u32;
            // SAFETY: every address above is of memory that outlives the call and has the size that the code expects.
            if let Err(fault) = unsafe { compiled.call(&raw mut context, landing) } {
                self.fault = Some(fault.into());
            }
            self.left -= u64::from(context.workgroup[0] - x);
            let row_is_done = context.workgroup[0] == grid.size[0] && self.fault.is_none();
            if !row_is_done || self.left == 0 || y + 1 >= height {
                break;
            }
            context.workgroup = [0, y + 1, z];
        }
        self.workgroup = context.workgroup;
        Outcome { stopped_within: context.workgroup[0] < context.end_x, in_budget: context.budget as i32 > 0 }
    }

    fn serve(&mut self, context: &mut Context, request: Request) -> Result<(), Fault> {
        let (index, program) = (context.wave as usize, &self.grid.kernel.program);
        let interpreter = &mut self.engines.interpreter;
        interpreter.wave.pc = context.image_base.wrapping_add(context.pc);
        interpreter.wave.scc = context.scc != 0;
        interpreter.wave.mode = Mode { bits: context.mode, indexing: context.indexing };
        interpreter.wave.position = (context.workgroup[0], context.wave);
        let scratch = &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
        // SAFETY: the window outlives the run, and translated code is waiting for us.
        let lds = unsafe { &mut *self.lds };
        let mut adopted_vgprs = None;
        let stop = match request {
            Request::Step => interpreter.step(program, Segments { lds, scratch }),
            Request::Access { kind, space, bytes } => {
                interpreter.access(program, Segments { lds, scratch }, kind, space, bytes)
            }
            Request::Surrender { vgprs } => {
                let place = self.arriving.iter().position(|wave| wave.0 == index).expect("only arriving waves start");
                self.engines.unpack(self.arriving.swap_remove(place).1, vgprs);
                None
            }
            Request::Adopt { vgprs } => {
                adopted_vgprs = Some(vgprs);
                None
            }
            Request::Start { finishes } => {
                interpreter.start(&self.grid.start_of(context.workgroup, index));
                adopted_vgprs = (!finishes).then_some(WORK_ITEM_VGPRS);
                finishes.then(|| {
                    loop {
                        match interpreter.run(program, Segments { lds, scratch }, BUDGET.into(), None) {
                            Stop::Interrupted => self.grid.launch.host.interrupt(),
                            Stop::OutOfBudget | Stop::Paused(Pause::Sleep) if !self.grid.should_stop() => {}
                            stop => break stop,
                        }
                    }
                })
            }
        };
        self.adopted.extend(adopted_vgprs.map(|vgprs| (index, self.engines.copy_wave(vgprs))));
        match stop {
            Some(Stop::Failed(fault)) => return Err(*fault),
            Some(Stop::Interrupted) => self.grid.launch.host.interrupt(),
            // The wave gives way at the top of its loop.
            Some(Stop::Paused(Pause::Sleep)) => context.budget = 0,
            _ => {}
        }
        Ok(())
    }
}

unsafe extern "C" fn interpret(context: *mut Context, request: u32) -> u32 {
    // SAFETY: translated code passes the context that `NativeRun::call` gave it, and that call is waiting.
    let (run, context) = unsafe { (&mut *(*context).owner.cast::<NativeRun<'_>>(), &mut *context) };
    let outcome = catch_unwind(AssertUnwindSafe(|| run.serve(context, Request::decode(request))));
    run.fault = outcome.unwrap_or_else(|_| Err(super::internal_failure())).err();
    run.fault.is_some().into()
}
