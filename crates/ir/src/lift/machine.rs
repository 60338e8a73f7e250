//! The [`Machine`] that records.

use fault::FaultKind;
use isa::{Inst, sgpr};
use semantics::{Access, Atomic, Bool, ConcreteWave, Machine, Mode, Pause, Space, U32, U64};
use target::{Architecture, WaveSize};

use super::{Fallback, Flow, Lifter, guess};
use crate::record::recording;
use crate::{Effect, Facts, MemoryAccess, Ordering, Primitive, Recorded, Value, WaveRegister, Width};

fn typed<T: semantics::primitive::Lane>(value: Value) -> semantics::LaneValue<Recorded, T> {
    semantics::LaneValue::new(Recorded(value))
}

impl Lifter {
    /// EXEC, as a truth value for each lane.
    pub fn active_lanes(&mut self) -> Value {
        let exec = self.exec();
        self.bits_of(exec)
    }

    fn bits_of(&self, mask: U64<Recorded>) -> Value {
        let mask = if self.wave_size == WaveSize::Wave32 { mask.low().0.0 } else { mask.0.0 };
        recording(|graph| graph.lane_bit(mask))
    }

    fn describe(&mut self, space: Space, bytes: u8) -> MemoryAccess {
        let (coherent, may_synchronise) = (self.flags.coherent, self.flags.may_synchronise());
        let (address, call_path) = (self.context.pc as u32, self.call_path());
        MemoryAccess { space, bytes, coherent, may_synchronise, address, call_path }
    }

    fn access(&mut self, access: Access<Value>, data: &[Value], effect: impl FnOnce(MemoryAccess) -> Effect) -> Value {
        let (mask, address) = (self.active_lanes(), access.address);
        let mut args = recording(|graph| {
            let wide = matches!(address.space, Space::Global | Space::Flat);
            let in_range = access.in_range.unwrap_or_else(|| graph.constant(Width::W32, u64::MAX));
            vec![mask, if wide { graph.pack(address.low, address.high) } else { address.low }, in_range]
        });
        args.extend(data);
        let effect = effect(self.describe(address.space, access.bytes));
        let movable = matches!(effect, Effect::Load(_)) && !self.flags.coherent;
        let ordering = if movable { self.load_ordering(address.space) } else { Ordering::Fixed };
        let effect = self.effect(effect, ordering, &args, true);
        self.stack.extend((address.space == Space::Scratch).then_some(effect));
        effect
    }

    /// The interpreter refuses a bad address whether or not the result is used, so the code beside it must too.
    fn load_ordering(&self, space: Space) -> Ordering {
        if self.fallback == Fallback::Interpreter && space != Space::Lds { Ordering::Trapping } else { Ordering::Read }
    }
}

/// The dwords of a result of `bytes`. Those beyond it repeat the last.
fn dwords<const N: usize>(effect: Value, bytes: u8) -> [Value; N] {
    let facts = Facts::at_most(u64::from(u32::MAX) >> (32 - 8 * bytes.min(4)));
    recording(|graph| {
        std::array::from_fn(|dword| {
            let field = graph.field(effect, (4 * dword as u32).min((u32::from(bytes) - 1) & !3), Width::W32);
            graph.assume(field, facts)
        })
    })
}

impl Machine for Lifter {
    type Alu = Recorded;
    type LaneHandlers = ();
    type Row = Value;

    fn architecture(&self) -> Architecture {
        self.architecture
    }

    fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    fn mode(&self) -> Mode {
        self.context.mode
    }

    fn set_mode(&mut self, mode: Mode) {
        self.context.mode = mode;
    }

    #[inline(never)]
    fn sgpr(&mut self, index: u8) -> U32<Recorded> {
        typed(self.read(WaveRegister::Sgpr(index)))
    }

    #[inline(never)]
    fn set_sgpr(&mut self, index: u8, value: U32<Recorded>) {
        self.write(WaveRegister::Sgpr(index), value.0.0);
    }

    fn scc(&mut self) -> Bool<Recorded> {
        typed(self.read(WaveRegister::Scc))
    }

    fn set_scc(&mut self, value: Bool<Recorded>) {
        self.write(WaveRegister::Scc, value.0.0);
    }

    #[inline(never)]
    fn vgpr(&mut self, index: u16) -> Value {
        let (value, mask) = (self.read(WaveRegister::Vgpr(index)), self.active_lanes());
        recording(|graph| graph.active(value, mask))
    }

    fn vgpr_of_all_lanes(&mut self, index: u16) -> Value {
        self.read(WaveRegister::Vgpr(index))
    }

    #[inline(never)]
    fn set_vgpr(&mut self, index: u16, row: Value) {
        let (old, mask) = (self.read(WaveRegister::Vgpr(index)), self.active_lanes());
        self.write(WaveRegister::Vgpr(index), recording(|graph| graph.blend(mask, row, old)));
    }

    fn set_vgpr_lane(&mut self, index: u16, lane: U32<Recorded>, value: U32<Recorded>) {
        let (old, lanes) = (self.read(WaveRegister::Vgpr(index)), self.constant_row(|lane| lane));
        let chosen = typed::<u32>(lanes).eq(lane & (self.wave_size.lanes() as u32 - 1));
        self.write(WaveRegister::Vgpr(index), chosen.select::<u32>(value, typed::<u32>(old)).0.0);
    }

    fn splat(&mut self, value: U32<Recorded>) -> Value {
        value.0.0
    }

    fn constant_row(&mut self, of_lane: impl Fn(u32) -> u32) -> Value {
        recording(|graph| graph.table(Width::W32, |lane| of_lane(lane as u32).into()))
    }

    fn map<const I: usize, const O: usize>(
        &mut self,
        rows: [Value; I],
        function: impl Fn([Recorded; I]) -> [Recorded; O],
    ) -> [Value; O] {
        function(rows.map(Recorded)).map(|result| result.0)
    }

    fn lane_bits(&mut self, mask: U64<Recorded>) -> Value {
        let (bits, active) = (self.bits_of(mask), self.active_lanes());
        recording(|graph| graph.active(bits, active))
    }

    fn ballot(&mut self, row: Value) -> U64<Recorded> {
        let active = self.active_lanes();
        typed(recording(|graph| {
            let bits = graph.and(row, active);
            let mask = graph.ballot(bits);
            if graph[mask].width == Width::W64 { mask } else { graph.unary(Primitive::ZeroExtend, mask) }
        }))
    }

    fn read_lane(&mut self, row: Value, lane: U32<Recorded>) -> U32<Recorded> {
        typed(recording(|graph| graph.read_lane(row, lane.0.0)))
    }

    fn permute(&mut self, row: Value, sources: Value, readable: U64<Recorded>) -> Value {
        let visible = typed::<bool>(self.bits_of(readable)).select::<u32>(typed::<u32>(row), 0);
        recording(|graph| graph.permute(visible.0.0, sources))
    }

    fn load_scalars(&mut self, first: u8, address: U64<Recorded>, bytes: u8) {
        let effect = Effect::LoadScalars(self.describe(Space::Global, bytes));
        let effect = self.effect(effect, self.load_ordering(Space::Global), &[address.0.0], false);
        for (register, value) in (first..first + bytes.div_ceil(4)).zip(dwords::<16>(effect, bytes)) {
            self.write(WaveRegister::Sgpr(register), value);
        }
    }

    fn load(&mut self, access: Access<Value>) -> [Value; 4] {
        dwords(self.access(access, &[], Effect::Load), access.bytes)
    }

    fn store(&mut self, access: Access<Value>, data: [Value; 4]) {
        self.access(access, &data[..access.bytes.div_ceil(4).into()], Effect::Store);
    }

    fn atomic(&mut self, access: Access<Value>, atomic: Atomic, data: [Value; 4]) -> [Value; 2] {
        dwords(self.access(access, &data, |access| Effect::Atomic(access, atomic)), access.bytes)
    }

    fn fence(&mut self) {
        self.effect(Effect::Fence, Ordering::Fixed, &[], false);
    }

    fn next_pc(&mut self) -> U64<Recorded> {
        typed::<u64>(self.image_base()) + self.next_pc
    }

    fn branch(&mut self, condition: Bool<Recorded>, offset: i32) {
        self.flow =
            Some(Flow::Branch { condition: condition.0.0, target: self.next_pc.wrapping_add_signed(offset.into()) });
    }

    fn jump(&mut self, target: U64<Recorded>) {
        self.flow = Some(Flow::Jump { target: target.0.0, is_call: false });
    }

    fn call(&mut self, target: U64<Recorded>) {
        self.flow = Some(Flow::Jump { target: target.0.0, is_call: true });
    }

    fn pause(&mut self, pause: Pause<U32<Recorded>>) {
        let (pause, count) = match pause {
            Pause::Barrier => (Pause::Barrier, None),
            Pause::Sleep => (Pause::Sleep, None),
            Pause::GridBarrier(others) => (Pause::GridBarrier(()), Some(others.0.0)),
        };
        self.effect(Effect::Pause(pause), Ordering::Fixed, count.as_slice(), false);
    }

    fn end(&mut self) {
        self.flow = Some(Flow::End);
    }

    fn fail(&mut self, fault: FaultKind) {
        self.flow = Some(Flow::Fail(fault));
    }

    fn speculate_constant(&mut self, value: U32<Recorded>) -> u32 {
        if let Some(answer) = self.answer.take() {
            return answer;
        }
        let guess = recording(|graph| guess::number(graph, &self.registers, value.0.0)).unwrap_or(0) as u32;
        self.unless(value.eq(guess).0.0, |this| match this.fallback {
            Fallback::Interpreter => {
                this.take_count_back();
                this.leave_at(this.context.pc);
            }
            _ => this.try_each_index(value),
        });
        guess
    }

    fn unlikely_guard(&mut self, inst: &Inst, condition: Bool<Recorded>) -> bool {
        if let Some(known) = recording(|graph| graph.constant_of(condition.0.0)) {
            return known != 0;
        }
        if self.answer.take().is_some() {
            return true;
        }
        self.unless((!condition).0.0, |this| {
            if this.fallback != Fallback::Interpreter {
                return this.lift_again(1);
            }
            this.call_helper(inst, |_, _| {});
            this.go_to(this.next_pc);
        });
        self.flow = Some(Flow::Rejoin);
        false
    }

    fn call_helper(&mut self, inst: &Inst, _: impl FnOnce(&mut dyn ConcreteWave, &Inst)) {
        if self.fallback != Fallback::Interpreter {
            return self.unsupported(inst, "on this device");
        }
        // A meaning may keep a part of its destination, so it reads that too.
        let mut reads: Vec<WaveRegister> =
            inst.possible_reads(self.wave_size).chain(inst.named_writes()).map(WaveRegister::from).collect();
        reads.extend([sgpr::EXEC, sgpr::EXEC + 1, sgpr::M0].map(WaveRegister::Sgpr));
        self.interpret(reads, inst.named_writes().map(WaveRegister::from).collect());
    }
}
