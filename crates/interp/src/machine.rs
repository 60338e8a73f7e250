//! The [`Machine`] that computes.

use std::sync::atomic::{Ordering, fence};

use device::{CallRecord, FaultKind, Operation};
use isa::Inst;
use semantics::{Access, Atomic, Bits, Bool, ConcreteWave, LaneFunction, MOST_INPUTS, Machine, Mode, Pause, U32, U64};
use target::{Architecture, WaveSize};

use crate::rows::Row;
use crate::threaded::LaneHandlers;
use crate::{Interpreter, Stop};

/// No stack has room for more calls than this. Code that gets further does not return from its calls.
const DEEPEST_CALLS: usize = 1 << 16;

impl Machine for Interpreter {
    type Alu = Bits;
    type Row = Row;
    type LaneHandlers = LaneHandlers;

    #[inline(always)]
    fn architecture(&self) -> Architecture {
        self.architecture
    }

    #[inline(always)]
    fn wave_size(&self) -> WaveSize {
        self.wave.size()
    }

    #[inline(always)]
    fn mode(&self) -> Mode {
        self.wave.mode
    }

    fn set_mode(&mut self, mode: Mode) {
        self.wave.mode = mode;
    }

    #[inline(always)]
    fn sgpr(&mut self, index: u8) -> U32<Bits> {
        self.wave.sgprs[usize::from(index)].into()
    }

    #[inline(always)]
    fn set_sgpr(&mut self, index: u8, value: U32<Bits>) {
        self.wave.sgprs[usize::from(index)] = value.get();
    }

    #[inline(always)]
    fn scc(&mut self) -> Bool<Bits> {
        self.wave.scc.into()
    }

    #[inline(always)]
    fn set_scc(&mut self, value: Bool<Bits>) {
        self.wave.scc = value.get();
    }

    #[inline(always)]
    fn vgpr(&mut self, index: u16) -> Row {
        self.wave.rows.register(index)
    }

    fn vgpr_of_all_lanes(&mut self, index: u16) -> Row {
        self.wave.rows.register(index)
    }

    #[inline(always)]
    fn set_vgpr(&mut self, index: u16, row: Row) {
        let (register, exec) = (self.vgpr(index), self.wave.exec());
        self.wave.rows.blend(register, row, exec);
    }

    fn set_vgpr_lane(&mut self, index: u16, lane: U32<Bits>, value: U32<Bits>) {
        let lanes = self.vgpr_mut(index);
        lanes[lane.get() as usize % lanes.len()] = value.get();
    }

    #[inline(always)]
    fn splat(&mut self, value: U32<Bits>) -> Row {
        self.wave.rows.splat(value.get())
    }

    fn constant_row(&mut self, of_lane: impl Fn(u32) -> u32) -> Row {
        let count = self.wave.size().lanes();
        let ([row], _, [lanes]) = self.wave.rows.allocate();
        lanes[..count].iter_mut().zip(0..).for_each(|(value, lane)| *value = of_lane(lane));
        row
    }

    #[inline(always)]
    fn map<const I: usize, const O: usize>(
        &mut self,
        rows: [Row; I],
        function: impl Fn([Bits; I]) -> [Bits; O],
    ) -> [Row; O] {
        self.wave.rows.map(rows, function)
    }

    fn map_into<F: LaneFunction<Self, I, O>, const I: usize, const O: usize>(
        &mut self,
        rows: &[Row; MOST_INPUTS],
        results: &mut [Row; 3],
    ) {
        if let Some(avx2) = self.wave.rows.avx2() {
            return self.apply_to_rows::<F, I, O>(avx2, rows, results);
        }
        let too_many = "a meaning has no more rows than there is room for";
        let (inputs, outputs) = (rows.first_chunk().expect(too_many), results.first_chunk().expect(too_many));
        self.wave.rows.map_without_avx2(inputs, outputs, &F::apply);
    }

    #[inline(always)]
    fn lane_handlers<F: LaneFunction<Self, I, O>, const I: usize, const O: usize>() -> LaneHandlers {
        LaneHandlers::of::<F, I, O>()
    }

    #[inline(always)]
    fn room_for_results(&mut self) -> [Row; 3] {
        self.wave.rows.temporaries()
    }

    #[inline(always)]
    fn lane_bits(&mut self, mask: U64<Bits>) -> Row {
        let [row] = self.wave.rows.temporaries();
        self.wave.rows.expand_into(row, mask.get());
        row
    }

    #[inline(always)]
    fn ballot(&mut self, row: Row) -> U64<Bits> {
        (self.wave.rows.compress(row) & self.wave.exec()).into()
    }

    fn read_lane(&mut self, row: Row, lane: U32<Bits>) -> U32<Bits> {
        self.wave.rows.lanes(row)[lane.get() as usize & (self.wave.size().lanes() - 1)].into()
    }

    fn permute(&mut self, row: Row, sources: Row, readable: U64<Bits>) -> Row {
        self.wave.rows.permute(row, sources, readable.get())
    }

    fn load_scalars(&mut self, first: u8, address: U64<Bits>, bytes: u8) {
        let address = self.shown_at(Operation::Load, address.get(), bytes.into(), Some(0));
        let registers = &mut self.wave.sgprs[usize::from(first)..][..usize::from(bytes.div_ceil(4))];
        registers[0] = 0;
        let outcome = self.memory.read(address, &mut bytemuck::cast_slice_mut(registers)[..bytes.into()]);
        self.check(outcome);
    }

    fn load(&mut self, access: Access<Row>) -> [Row; 4] {
        let access = self.shown(Operation::Load, access, None);
        let outcome = self.load_lanes(access);
        self.check(outcome).unwrap_or([access.address.low; 4])
    }

    fn store(&mut self, access: Access<Row>, data: [Row; 4]) {
        let access = self.shown(Operation::Store, access, Some(data));
        let outcome = self.store_lanes(access, data);
        self.check(outcome);
    }

    fn atomic(&mut self, access: Access<Row>, atomic: Atomic, data: [Row; 4]) -> [Row; 2] {
        let access = self.shown(Operation::Atomic, access, Some(data));
        let outcome = self.update_lanes(access, atomic, data);
        self.check(outcome).unwrap_or([access.address.low; 2])
    }

    fn update_barrier(&mut self, address: U64<Bits>, atomic: Atomic, operand: U32<Bits>) -> U32<Bits> {
        let (address, operands) = (host::alias::resolve(address.get()), [Bits(operand.get().into()); 2]);
        let outcome = self.memory.update(address, 4, |old| atomic.update(Bits(old), operands).0);
        (self.check(outcome).unwrap_or(0) as u32).into()
    }

    fn fence(&mut self) {
        fence(Ordering::SeqCst);
    }

    fn next_pc(&mut self) -> U64<Bits> {
        self.wave.pc.into()
    }

    #[inline(always)]
    fn branch(&mut self, condition: Bool<Bits>, offset: i32) {
        if condition.get() {
            self.wave.pc = self.wave.pc.wrapping_add_signed(offset.into());
        }
    }

    fn jump(&mut self, target: U64<Bits>) {
        self.wave.pc = target.get();
        self.wave.callers.pop_if(|resumption| *resumption == target.get());
    }

    fn call(&mut self, target: U64<Bits>) {
        if self.wave.callers.len() < DEEPEST_CALLS {
            let wave = &mut *self.wave;
            let stack = [0, 1].map(|offset| wave.sgpr(CallRecord::STACK_POINTER + offset));
            let record = CallRecord { returns_to: wave.pc, exec: wave.exec(), stack };
            wave.calls.truncate(wave.callers.len());
            wave.calls.push(record);
            wave.callers.push(wave.pc);
        }
        self.wave.pc = target.get();
    }

    #[inline(always)]
    fn pause(&mut self, pause: Pause<U32<Bits>>) {
        self.stop = Some(Stop::Paused(match pause {
            Pause::Barrier => Pause::Barrier,
            Pause::Sleep => Pause::Sleep,
            Pause::GridBarrier(others) => Pause::GridBarrier(others.get()),
        }));
    }

    #[inline(always)]
    fn end(&mut self) {
        self.stop = Some(Stop::Ended);
    }

    #[cold]
    fn fail(&mut self, fault: FaultKind) {
        self.stop.get_or_insert_with(|| Stop::Failed(Box::new(fault.into())));
    }

    fn speculate_constant(&mut self, value: U32<Bits>) -> u32 {
        value.get()
    }

    fn unlikely_guard(&mut self, _: &Inst, condition: Bool<Bits>) -> bool {
        condition.get()
    }

    fn call_helper(&mut self, inst: &Inst, meaning: impl FnOnce(&mut dyn ConcreteWave, &Inst)) {
        meaning(self, inst);
        if self.clock.take_repeat() {
            self.stop.get_or_insert(Stop::Paused(Pause::Sleep));
        }
    }
}
