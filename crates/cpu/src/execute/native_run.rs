//! One call of translated code, and the interpreter's services to it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use codegen::abi::{Context, InterpreterRequest, Matrices, Question};
use device::{Fault, lanes_of};
use interp::{Code, Segments, Stop, Wave};
use semantics::{CacheLine, DenseFactor, DenseProduct, Mode, Pause};

use super::engines::Engines;
use super::grid::Grid;
use super::workgroup::take_turn;
use crate::native::NativeCode;

/// Consecutive workgroups that translated code runs, with the memory of the current one.
pub struct NativeRun<'a> {
    pub grid: &'a Grid<'a>,
    pub compiled: &'a NativeCode,
    pub engines: &'a mut Engines,
    pub workgroup: [u32; 3],
    /// How many it may run, and afterwards how many of them it has not finished.
    pub left: u64,
    pub lds: *mut [u8],
    pub scratch: &'a mut [u32],
    pub scratch_per_wave: usize,
    pub frames: &'a mut [CacheLine],
    /// The waves that the code is to take over, by index.
    pub entering: Vec<(usize, Box<Wave>)>,
    /// The waves that were left to the interpreter, by index, and how their turns ended there.
    pub deoptimised: Vec<(usize, Box<Wave>, Stop)>,
    pub fault: Option<Fault>,
}

pub struct NativeExit {
    /// Whether [`NativeRun::workgroup`] has been begun.
    pub stopped_within: bool,
    pub in_budget: bool,
}

impl NativeRun<'_> {
    /// `resume` is the state of the waves to run. It goes on from row to row while their workgroups are whole.
    pub fn call(&mut self, resume: u32) -> NativeExit {
        let (grid, compiled, wave) = (self.grid, self.compiled, &mut self.engines.interpreter.wave);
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
            interpret,
            check,
            multiply,
            matrices: &raw mut *self.engines.matrices,
            counts: self.engines.interpreter.counts.as_mut_ptr(),
            lds_bytes: self.lds.len() as u32,
            frame_bytes: compiled.frame_bytes,
            workgroup: self.workgroup,
            end_x: 0,
            resume,
            budget: 0,
            rounds: turns::ROUNDS,
            sgprs: wave.sgprs.as_mut_ptr() as u64,
            vgprs: wave.vgprs_mut().as_mut_ptr() as u64,
            pc: 0,
            scc: 0,
            mode: 0,
            indexing: 0,
            call_path: 0,
            wave: 0,
            stop_flags: grid.stop_flags().map(std::ptr::from_ref),
            owner: std::ptr::null_mut(),
            permitted: self.engines.permitted.of(compiled),
        };
        context.owner = (&raw mut *self).cast();
        let [width, height] = [0, 1].map(|axis| grid.launch.grid[axis] / grid.launch.block[axis]);
        loop {
            let [x, y, z] = context.workgroup;
            context.end_x = (u64::from(x) + self.left).min(width.into()) as u32;
            // SAFETY: every address above is of memory that outlives the call and has the size that the code expects.
            if let Err(fault) = unsafe { compiled.call(&raw mut context) } {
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
        NativeExit { stopped_within: context.workgroup[0] < context.end_x, in_budget: context.rounds as i32 > 0 }
    }

    fn serve(&mut self, context: &mut Context, request: InterpreterRequest) -> Result<(), Fault> {
        let (index, program) = (context.wave as usize, &*self.grid.variant.program);
        let interpreter = &mut self.engines.interpreter;
        interpreter.wave.pc = context.image_base.wrapping_add(context.pc);
        interpreter.wave.scc = context.scc != 0;
        interpreter.wave.mode = Mode { bits: context.mode, indexing: context.indexing };
        interpreter.wave.position = (context.workgroup[0], context.wave);
        let callers = self.compiled.call_paths.get(context.call_path as usize).into_iter().flatten();
        interpreter.wave.callers.clear();
        interpreter.wave.callers.extend(callers.map(|offset| context.image_base + offset));
        let scratch = &mut self.scratch[index * self.scratch_per_wave..][..self.scratch_per_wave];
        // SAFETY: the window outlives the run, and translated code is waiting for us.
        let lds = unsafe { &mut *self.lds };
        let (grid, segments) = (self.grid, Segments { lds, scratch });
        let stop = match request {
            InterpreterRequest::Step => interpreter.step(program, segments),
            InterpreterRequest::Access { kind, space, bytes } => {
                interpreter.access(program, segments, kind, space, bytes)
            }
            InterpreterRequest::OsrEntry { vgprs } => {
                let place = self.entering.iter().position(|wave| wave.0 == index).expect("only entering waves start");
                self.engines.unpack(self.entering.swap_remove(place).1, vgprs);
                None
            }
            InterpreterRequest::Start { finishes: true } => {
                interpreter.start(&grid.start_of(context.workgroup, grid.block_of(context.workgroup), index));
                let Segments { lds, scratch } = segments;
                loop {
                    match take_turn(interpreter, grid, Segments { lds, scratch }, None) {
                        Stop::Cut | Stop::OutOfBudget | Stop::Paused(_) if !grid.should_stop() => {}
                        stop => break Some(stop),
                    }
                }
            }
            // The turn goes on at once, so that the order of the waves does not show which engine has run them.
            InterpreterRequest::Start { finishes: false } | InterpreterRequest::Deoptimise { .. } => {
                grid.launch.runs_in(device::Runner::Interpreter);
                let vgprs = if let InterpreterRequest::Deoptimise { vgprs } = request { Some(vgprs) } else { None };
                let (wave, stop) = self.engines.on_copy(vgprs.unwrap_or(0), |interpreter| {
                    if vgprs.is_none() {
                        interpreter.start(&grid.start_of(context.workgroup, grid.block_of(context.workgroup), index));
                    }
                    take_turn(interpreter, grid, segments, None)
                });
                if let Stop::Failed(fault) = stop {
                    return Err(*fault);
                }
                self.deoptimised.push((index, wave, stop));
                None
            }
        };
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
    // SAFETY: only translated code calls this, with its context.
    unsafe { answer(context, |run, context| run.serve(context, InterpreterRequest::decode(request))) }
}

unsafe extern "C" fn check(context: *mut Context, base: u64, lanes: u64, place: u64, question: u32) -> u32 {
    let question = Question::decode(question);
    let check = |run: &mut NativeRun<'_>, context: &mut Context| {
        let indices = context.stash.as_ptr();
        // SAFETY: translated code has put an index of that width there for each lane, unless the scale is zero.
        let index = |lane: usize| unsafe {
            match question {
                Question { scale: 0, .. } => 0,
                Question { has_wide_indices: true, .. } => indices.cast::<i64>().add(lane).read(),
                _ => indices.cast::<i32>().add(lane).read().into(),
            }
        };
        let addresses = lanes_of(lanes).map(|lane| base.wrapping_add_signed(index(lane) * i64::from(question.scale)));
        let Engines { interpreter, permitted, .. } = &mut *run.engines;
        let range = permitted.check(interpreter, question, addresses);
        let range = range.map_err(|kind| {
            let callers = run.compiled.call_paths[(place >> 32) as usize].clone();
            Fault { address: Some((place as u32).into()), callers, ..kind.into() }
        })?;
        context.permitted[usize::from(question.range)] = range;
        Ok(())
    };
    // SAFETY: as in `interpret`.
    unsafe { answer(context, check) }
}

unsafe extern "C" fn multiply(context: *mut Context, product: u32, slot: u32) -> u32 {
    let multiply = |run: &mut NativeRun<'_>, _: &mut Context| {
        let (product, Matrices { a, b, workspace, sums }) = (DenseProduct::decode(product), &mut *run.engines.matrices);
        let factors = [a, b].map(|dwords| DenseFactor { dwords, stride: product.size.into() });
        product.accumulate(run.engines.vectors, factors, &mut sums[slot as usize], workspace);
        Ok(())
    };
    // SAFETY: as in `interpret`.
    unsafe { answer(context, multiply) }
}

/// Returns zero if the launch may go on. Only the first fault is kept.
///
/// # Safety
/// `context` is the one that [`NativeRun::call`] gave to translated code, and that call is waiting.
unsafe fn answer(
    context: *mut Context,
    work: impl FnOnce(&mut NativeRun<'_>, &mut Context) -> Result<(), Fault>,
) -> u32 {
    // SAFETY: the caller's contract.
    let (run, context) = unsafe { (&mut *(*context).owner.cast::<NativeRun<'_>>(), &mut *context) };
    if run.fault.is_none() {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(run, context)));
        run.fault = outcome.unwrap_or_else(|_| Err(super::internal_failure())).err();
    }
    run.fault.is_some().into()
}
