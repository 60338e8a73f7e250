//! A wave, as meanings see it.

use fault::FaultKind;
use isa::{Inst, sgpr};
use target::{Architecture, WaveSize};

use crate::{Alu, Atomic, Bool, ConcreteWave, LaneFunction, MOST_INPUTS, Mode, U32, U64};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
pub enum Space {
    Global,
    /// Global memory, LDS or scratch, by aperture.
    Flat,
    Lds,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// Each lane's address. LDS and scratch ignore the high word.
#[derive(Clone, Copy)]
pub struct Address<Row> {
    pub space: Space,
    pub low: Row,
    pub high: Row,
}

/// An access by every active lane.
#[derive(Clone, Copy)]
pub struct Access<Row> {
    pub address: Address<Row>,
    /// 1, 2, 4, 8, 12 or 16.
    pub bytes: u8,
    /// How many bytes lie in range from each lane's address. A dword (or a smaller whole access) that ends beyond
    /// them reads as zero and is not written.
    pub in_range: Option<Row>,
}

/// Why a wave lets others run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pause<Count> {
    Barrier,
    Sleep,
    /// Until this many more waves, from anywhere in the grid, have arrived.
    GridBarrier(Count),
}

/// The state of a wave and the operations on it that are not arithmetic.
///
/// A `Row` holds 32 bits or a truth value for each lane. The row of a register may be the register itself, so a
/// meaning that writes several registers writes rows that came from [`Machine::map`] or from memory.
pub trait Machine: Sized + 'static {
    type Alu: Alu;
    type Row: Copy + Default;
    /// The engine's own code for a [`LaneFunction`], which it runs [plain](crate::plain) arithmetic with.
    type LaneHandlers: Copy + Default + Send + Sync;

    fn architecture(&self) -> Architecture;
    fn wave_size(&self) -> WaveSize;
    fn mode(&self) -> Mode;
    fn set_mode(&mut self, mode: Mode);

    fn sgpr(&mut self, index: u8) -> U32<Self::Alu>;
    fn set_sgpr(&mut self, index: u8, value: U32<Self::Alu>);
    fn scc(&mut self) -> Bool<Self::Alu>;
    fn set_scc(&mut self, value: Bool<Self::Alu>);

    /// Only the active lanes of the result have a meaning.
    fn vgpr(&mut self, index: u16) -> Self::Row;
    fn vgpr_of_all_lanes(&mut self, index: u16) -> Self::Row;
    /// Writes the active lanes.
    fn set_vgpr(&mut self, index: u16, row: Self::Row);
    fn set_vgpr_lane(&mut self, index: u16, lane: U32<Self::Alu>, value: U32<Self::Alu>);

    fn splat(&mut self, value: U32<Self::Alu>) -> Self::Row;
    fn constant_row(&mut self, of_lane: impl Fn(u32) -> u32) -> Self::Row;
    /// Applies `function` to every lane.
    fn map<const I: usize, const O: usize>(
        &mut self,
        rows: [Self::Row; I],
        function: impl Fn([Self::Alu; I]) -> [Self::Alu; O],
    ) -> [Self::Row; O];
    /// [`Machine::map`] from the first of `rows` to the first of `results`. An engine that computes takes those as the
    /// places to write to, and they may be among `rows`.
    fn map_into<F: LaneFunction<Self, I, O>, const I: usize, const O: usize>(
        &mut self,
        rows: &[Self::Row; MOST_INPUTS],
        results: &mut [Self::Row; 3],
    ) {
        results[..O].copy_from_slice(&self.map(std::array::from_fn(|input| rows[input]), F::apply));
    }
    #[inline(always)]
    fn lane_handlers<F: LaneFunction<Self, I, O>, const I: usize, const O: usize>() -> Self::LaneHandlers {
        Default::default()
    }
    /// Places for [`Machine::map_into`].
    fn room_for_results(&mut self) -> [Self::Row; 3] {
        Default::default()
    }
    /// Each lane's bit of `mask`, as a truth value that has a meaning in active lanes.
    fn lane_bits(&mut self, mask: U64<Self::Alu>) -> Self::Row;
    /// The mask of active lanes whose truth value is set.
    fn ballot(&mut self, row: Self::Row) -> U64<Self::Alu>;
    /// Lane numbers wrap at the wave size.
    fn read_lane(&mut self, row: Self::Row, lane: U32<Self::Alu>) -> U32<Self::Alu>;
    /// Each lane takes the value of the lane that `sources` names; a lane outside the mask `readable` gives zero.
    fn permute(&mut self, row: Self::Row, sources: Self::Row, readable: U64<Self::Alu>) -> Self::Row;

    /// Loads `bytes` (1, 2, or up to 64 in whole dwords) into scalar registers, zero-extended.
    fn load_scalars(&mut self, first: u8, address: U64<Self::Alu>, bytes: u8);
    /// Accesses below a dword are zero-extended.
    fn load(&mut self, access: Access<Self::Row>) -> [Self::Row; 4];
    fn store(&mut self, access: Access<Self::Row>, data: [Self::Row; 4]);
    /// Returns what was in memory. `data` holds the operand's low and high words, then those of the second operand.
    fn atomic(&mut self, access: Access<Self::Row>, atomic: Atomic, data: [Self::Row; 4]) -> [Self::Row; 2];
    /// Orders this wave's accesses as other workgroups see them.
    fn fence(&mut self);

    /// The address of the instruction after this one.
    fn next_pc(&mut self) -> U64<Self::Alu>;
    /// `offset` counts bytes from the next instruction.
    fn branch(&mut self, condition: Bool<Self::Alu>, offset: i32);
    fn jump(&mut self, target: U64<Self::Alu>);
    /// A jump that is expected to come back to the next instruction.
    fn call(&mut self, target: U64<Self::Alu>);
    fn pause(&mut self, pause: Pause<U32<Self::Alu>>);
    fn end(&mut self);
    fn fail(&mut self, fault: FaultKind);

    /// Gives the number itself, for the rare meaning that must branch on it. Call this before changing any state:
    /// translated code guesses, and hands the whole instruction to the interpreter if the guess was wrong.
    fn speculate_constant(&mut self, value: U32<Self::Alu>) -> u32;

    /// Tests a condition that hardly ever holds, in an instruction that keeps to what [`Machine::call_helper`]
    /// allows. Call this before changing any state: where it holds, translated code has the instruction interpreted.
    fn unlikely_guard(&mut self, inst: &Inst, condition: Bool<Self::Alu>) -> bool;

    /// Runs a meaning that works on plain numbers: one that is rare, or large enough to repay a call from translated
    /// code. It may read the instruction's operands, EXEC and M0, write `dst` and `carry`, and use memory.
    fn call_helper(&mut self, inst: &Inst, meaning: impl FnOnce(&mut dyn ConcreteWave, &Inst));

    fn unsupported(&mut self, inst: &Inst, why: &str) {
        self.fail(FaultKind::Instruction(format!("{} ({why})", inst.op.name())));
    }

    /// A lane mask in one register or two, by wave size.
    #[inline(always)]
    fn mask(&mut self, index: u8) -> U64<Self::Alu> {
        match self.wave_size() {
            WaveSize::Wave32 => self.sgpr(index).extend(),
            WaveSize::Wave64 => self.sgpr(index).with_high(self.sgpr(index + 1)),
        }
    }

    #[inline(always)]
    fn set_mask(&mut self, index: u8, mask: U64<Self::Alu>) {
        self.set_sgpr(index, mask.low());
        if self.wave_size() == WaveSize::Wave64 {
            self.set_sgpr(index + 1, mask.high());
        }
    }

    #[inline(always)]
    fn exec(&mut self) -> U64<Self::Alu> {
        self.mask(sgpr::EXEC)
    }

    /// Has the first active lane, or else lane 0, act for the whole wave. `work` is told which it is.
    fn in_one_lane<R>(&mut self, work: impl FnOnce(&mut Self, U32<Self::Alu>) -> R) -> R {
        let exec = self.exec();
        let lane = exec.is_zero().select::<u32>(0, exec.trailing_zeros().low());
        self.set_mask(sgpr::EXEC, U64::from(1) << lane);
        let result = work(self, lane);
        self.set_mask(sgpr::EXEC, exec);
        result
    }

    /// Updates one word of a [barrier's state](target::BARRIER_BYTES) for the whole wave, and returns the old one.
    /// That is the hardware's work, so no observer is shown it.
    fn update_barrier(&mut self, address: U64<Self::Alu>, atomic: Atomic, operand: U32<Self::Alu>) -> U32<Self::Alu> {
        let exec = self.exec();
        self.set_mask(sgpr::EXEC, 1.into());
        let [low, high, operand] = [address.low(), address.high(), operand].map(|value| self.splat(value));
        let access = Access { address: Address { space: Space::Global, low, high }, bytes: 4, in_range: None };
        let [old, _] = self.atomic(access, atomic, [operand; 4]);
        let old = self.read_lane(old, 0.into());
        self.set_mask(sgpr::EXEC, exec);
        old
    }

    /// [`Machine::map`] for 32-bit integers in and one out.
    #[inline(always)]
    fn each<const I: usize>(
        &mut self,
        rows: [Self::Row; I],
        function: impl Fn([U32<Self::Alu>; I]) -> U32<Self::Alu>,
    ) -> Self::Row {
        let [row] = self.map(
            rows,
            #[inline(always)]
            move |lanes| [function(lanes.map(U32::new)).0],
        );
        row
    }
}
