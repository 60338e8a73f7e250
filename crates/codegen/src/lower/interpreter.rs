//! Handing work to the interpreter, through a wave of its own whose registers are filled in as needed.

use ir::{MemoryAccess, Ordering, Primitive, Value, WaveRegister, Width};
use isa::sgpr;

use super::builder::field;
use super::memory::SlicedAccess;
use super::{Lowerer, Slices};
use crate::abi::{InterpreterRequest, state};
use crate::effect::SliceEffect;

/// Up to the highest.
fn vgprs_among(registers: &[WaveRegister]) -> u16 {
    registers
        .iter()
        .map(|register| if let WaveRegister::Vgpr(index) = register { index + 1 } else { 0 })
        .max()
        .unwrap_or(0)
}

impl Lowerer<'_> {
    fn address_of(&mut self, register: WaveRegister) -> Value {
        let (file, offset) = match register {
            WaveRegister::Sgpr(index) => (field!(sgprs), 4 * usize::from(index)),
            WaveRegister::Vgpr(index) => (field!(vgprs), 4 * self.kernel.graph.lanes * usize::from(index)),
            WaveRegister::Scc => return self.context_address(field!(scc)),
            WaveRegister::Pc => return self.context_address(field!(pc)),
            WaveRegister::Mode => return self.context_address(field!(mode)),
            WaveRegister::CallPath => return self.context_address(field!(call_path)),
            WaveRegister::Indexing => return self.context_address(field!(indexing)),
        };
        let file = self.setting(file, Width::W64);
        self.g.add_constant(file, offset as u64)
    }

    fn write_register(&mut self, register: WaveRegister, value: &Slices) {
        let address = self.address_of(register);
        match register {
            WaveRegister::Vgpr(_) => self.store_row(address, value),
            _ => {
                let number = self.as_number(value[0]);
                self.store_scalar(address, number);
            }
        }
    }

    fn read_register(&mut self, register: WaveRegister) -> Slices {
        let address = self.address_of(register);
        if let WaveRegister::Vgpr(_) = register {
            return self.load_row(address, 4);
        }
        let value = self.load_scalar(address, 4, Ordering::Read);
        self.uniform(value)
    }

    pub(super) fn request(&mut self, request: InterpreterRequest, registers: &[WaveRegister], values: &[Slices]) {
        registers.iter().zip(values).for_each(|(&register, value)| self.write_register(register, value));
        let wave = self.wave_index();
        self.set_variable(field!(wave), wave);
        let args = [self.setting(field!(interpret), Width::W64), self.number(request.encode())];
        let failure = self.fixed(SliceEffect::Call, &args);
        let goes_on = self.g.equal_constant(failure, 0);
        self.require(goes_on);
    }

    pub(super) fn step(&mut self, reads: &[WaveRegister], values: &[Slices], writes: &[WaveRegister]) -> Vec<Slices> {
        self.request(InterpreterRequest::Step, reads, values);
        writes.iter().map(|&register| self.read_register(register)).collect()
    }

    pub(super) fn enter_by_osr(&mut self, registers: &[WaveRegister]) -> Vec<Slices> {
        self.request(InterpreterRequest::OsrEntry { vgprs: vgprs_among(registers) }, &[], &[]);
        registers.iter().map(|&register| self.read_register(register)).collect()
    }

    pub(super) fn deoptimise(&mut self, registers: &[WaveRegister], values: &[Slices]) {
        self.request(InterpreterRequest::Deoptimise { vgprs: vgprs_among(registers) }, registers, values);
        self.end_turn(state::ELSEWHERE);
    }

    pub(super) fn interpret_access(
        &mut self,
        access: MemoryAccess,
        lanes: &SlicedAccess,
        in_range: &Slices,
    ) -> Vec<Slices> {
        let halves = |this: &mut Self, value: Value| match this.g[value].width {
            Width::W64 => [Primitive::Low, Primitive::High].map(|half| this.g.unary(half, value)),
            _ => [value, this.number(0)],
        };
        let exec = self.ballot(&lanes.mask);
        let [exec_low, exec_high] = halves(self, exec);
        let pc = self.g.constant(Width::W64, access.address.into());
        let call_path = self.number(access.call_path);
        let mut values: Vec<Slices> = [pc, call_path, exec_low, exec_high].map(|value| self.uniform(value)).into();
        values.extend(
            [0, 1].map(|half| self.per_slice::<_, Slices>(|this, slice| halves(this, lanes.address[slice])[half])),
        );
        values.extend([in_range].into_iter().chain(&lanes.data).cloned());
        let scalars = [
            WaveRegister::Pc,
            WaveRegister::CallPath,
            WaveRegister::Sgpr(sgpr::EXEC),
            WaveRegister::Sgpr(sgpr::EXEC + 1),
        ];
        let registers: Vec<WaveRegister> = scalars.into_iter().chain((0..7).map(WaveRegister::Vgpr)).collect();
        let kind = lanes.operation.kind();
        self.request(
            InterpreterRequest::Access { kind, space: access.space, bytes: access.bytes },
            &registers,
            &values,
        );
        (0..lanes.result_dwords() as u16).map(|index| self.read_register(WaveRegister::Vgpr(index))).collect()
    }
}
