//! What the search for cuts knows at one instruction: where each register's value came from, and what the wave has
//! loaded since its turn began.

use codeobj::{KernelDescriptor, UserSgprs};
use isa::{Banks, Encoding, Extra, Inst, Op, Operand, Place, Register, Special};
use semantics::Meaning;
use semantics::facts::Control;

use super::Sharing;
use crate::program::MEANINGS;

/// A set of the flags below. A result has those of all its operands.
type Taint = u8;

/// As an address, it may lead to a buffer, to a variable of the code object, or to LDS.
const BUFFER: Taint = 1;
const IMAGE: Taint = 2;
const LDS: Taint = 4;
const REGIONS: Taint = BUFFER | IMAGE | LDS;
/// It may lead to the stack.
const PRIVATE: Taint = 8;
/// It depends on `threadIdx.x`.
const VARIES: Taint = 16;
/// It holds the three work-item ids, ten bits each.
const PACKED_IDS: Taint = 32;

const SGPRS: usize = 128;
const VGPRS: usize = isa::MOST_VGPRS as usize;

pub enum CutEvent {
    /// A load of something that other waves may read too.
    SharedLoad,
    /// A store that may overwrite what such a load has read.
    Overwrite,
    Other,
}

/// The shared loads that the other waves may not have made yet.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Unsettled {
    regions: Taint,
    /// The address register and the least offset, if all those from LDS used one register and it varies.
    ///
    /// A store through that register at no greater offset needs no cut, as in `s[t] += s[t + half]`. Addresses rise
    /// with the thread's index as a rule, so what a wave overwrites has been read by earlier waves only.
    lds_floor: Option<(u16, i32)>,
}

impl Unsettled {
    pub fn is_empty(self) -> bool {
        self.regions == 0
    }

    /// Returns whether that added anything.
    pub fn join(&mut self, other: Self) -> bool {
        let lds_floor = match (self.lds_floor, other.lds_floor) {
            (floor, _) if other.regions & LDS == 0 => floor,
            (_, floor) if self.regions & LDS == 0 => floor,
            (Some(a), Some(b)) if a.0 == b.0 => Some(a.min(b)),
            _ => None,
        };
        let joined = Self { regions: self.regions | other.regions, lds_floor };
        std::mem::replace(self, joined) != joined
    }
}

#[derive(Clone)]
pub struct CutState {
    /// The scalar registers, then the vector registers.
    registers: [Taint; SGPRS + VGPRS],
    pub unsettled: Unsettled,
    /// The last address that was computed from the PC, which the next call or jump is taken to go to.
    pub code_address: Option<u64>,
    /// What `s_getpc_b64` gave, until its offset is added.
    pc_read: Option<u64>,
    /// As they were on the first way here.
    pub banks: Banks,
}

/// Where [`CutState`] keeps each of an operand's registers.
fn slots_of(operand: Operand) -> impl Iterator<Item = usize> {
    operand.registers().filter_map(|register| match register {
        Register::Sgpr(index) => Some(index.into()).filter(|&slot| slot < SGPRS),
        Register::Vgpr(index) => Some(SGPRS + usize::from(index)).filter(|&slot| slot < SGPRS + VGPRS),
        Register::Scc => None,
    })
}

/// An offset within a code object, which fits in the literal's low word.
fn literal(inst: &Inst) -> u64 {
    inst.literal.cast_signed() as u64
}

impl CutState {
    pub fn at_entry(descriptor: &KernelDescriptor, packs_ids: bool, sharing: Sharing) -> Self {
        let mut registers = [0; _];
        let mut next = 0;
        for field in descriptor.user_sgprs() {
            let end = next + field.registers() as usize;
            registers[next..end].fill(if field == UserSgprs::ScratchBuffer { PRIVATE } else { 0 });
            next = end;
        }
        registers[next..].iter_mut().take((descriptor.preload_dwords() as usize).min(SGPRS - next)).for_each(|it| {
            *it = BUFFER;
        });
        if sharing == Sharing::Uniform {
            registers[SGPRS] = if packs_ids { VARIES | PACKED_IDS } else { VARIES };
        }
        Self { registers, unsettled: Unsettled::default(), code_address: None, pc_read: None, banks: Banks::default() }
    }

    /// Returns whether that added anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut added = 0;
        for (own, &taint) in self.registers.iter_mut().zip(&other.registers) {
            added |= taint & !*own;
            *own |= taint;
        }
        self.unsettled.join(other.unsettled) || added != 0
    }

    /// A function has returned, with anything in the first vector registers.
    pub fn forget_results(&mut self) {
        self.registers[SGPRS..][..4].fill(VARIES | BUFFER);
    }

    fn taint_of(&self, operands: impl IntoIterator<Item = Operand>) -> Taint {
        let one = |operand: Operand| match operand.place {
            Place::Special(Special::SharedBase) => LDS,
            Place::Special(Special::PrivateBase | Special::FlatScratchBase | Special::FlatScratchBaseHigh) => {
                PRIVATE | VARIES
            }
            _ => slots_of(operand).fold(0, |all, slot| all | self.registers[slot]),
        };
        operands.into_iter().fold(0, |all, operand| all | one(operand))
    }

    fn write(&mut self, operand: Operand, taint: Taint) {
        for slot in slots_of(operand) {
            self.unsettled.lds_floor.take_if(|&mut (register, _)| SGPRS + usize::from(register) == slot);
            self.registers[slot] = taint;
        }
    }

    pub fn step(&mut self, inst: &Inst, next_pc: u64) -> CutEvent {
        if let Some(meaning @ Meaning::Memory(_)) = MEANINGS.of(inst) {
            let transfer = if inst.encoding == Encoding::Ds { meaning.plain_transfer(inst) } else { None };
            let pieces = transfer.iter().flat_map(|it| [Some(it.first), it.second].map(|piece| it.address.zip(piece)));
            let offsets = pieces.flatten().map(|(address, piece)| (address, piece.offset));
            return self.access(inst, offsets.clone().min(), offsets.max());
        }
        match inst.op {
            op if matches!(Control::of(op), Some(Control::Barrier | Control::Sleep)) => {
                self.unsettled = Unsettled::default()
            }
            Op::s_getpc_b64 | Op::s_get_pc_i64 => self.pc_read = Some(next_pc),
            Op::s_add_pc_i64 => self.code_address = Some(next_pc.wrapping_add(literal(inst))),
            _ if inst.encoding == Encoding::Sop2 && inst.src[1].place == Place::Literal => {
                self.code_address = self.pc_read.take().map(|pc| pc.wrapping_add(literal(inst))).or(self.code_address);
            }
            _ => {}
        }
        let result = self.result_of(inst);
        if let Extra::Dual(other) = &inst.extra {
            self.write(other.dst, self.result_of(other));
        }
        self.write(inst.carry, result & VARIES);
        self.write(inst.dst, result);
        CutEvent::Other
    }

    fn result_of(&self, inst: &Inst) -> Taint {
        let (taint, [first, second, ..]) = (self.taint_of(inst.src), inst.src.map(|operand| operand.place));
        let is_row = |shift: Place| taint & PACKED_IDS != 0 && matches!(shift, Place::Int(10 | 20));
        let is_mask = matches!((inst.encoding, inst.dst.place), (Encoding::Vopc | Encoding::Vop3, Place::Sgpr(_)));
        match inst.op {
            Op::v_mov_b32 => taint,
            Op::s_getpc_b64 | Op::s_get_pc_i64 => IMAGE,
            Op::v_bfe_u32 if is_row(second) => 0,
            Op::v_lshrrev_b32 if is_row(first) => 0,
            // Scalar registers are spilled to the lanes of a vector register.
            Op::v_writelane_b32 => taint | self.taint_of([inst.dst]),
            Op::v_readlane_b32 | Op::v_readfirstlane_b32 => taint & !(VARIES | PACKED_IDS),
            _ if is_mask => taint & VARIES,
            _ => taint & !PACKED_IDS,
        }
    }

    /// `lowest` and `highest` are the address register and the offsets of a plain LDS access.
    fn access(&mut self, inst: &Inst, lowest: Option<(u16, i32)>, highest: Option<(u16, i32)>) -> CutEvent {
        let [vector_address, data, scalar_address, scalar_offset] = inst.src;
        let address = self.taint_of([vector_address, scalar_address, scalar_offset]);
        let (regions, may_be_stack) = match inst.encoding {
            Encoding::Ds => (LDS, false),
            Encoding::Scratch => (0, true),
            Encoding::Buffer if self.taint_of([scalar_address]) & PRIVATE != 0 => (0, true),
            Encoding::Flat => (address & REGIONS, address & (PRIVATE | LDS) != 0),
            _ => (address & (BUFFER | IMAGE), false),
        };
        let goes_to_lds = inst.access().lds;
        let goes_to_lds = goes_to_lds && !inst.is_store_from_lds();
        let event = if data.place != Place::None || goes_to_lds || inst.is_store_from_lds() {
            let is_below = highest.zip(self.unsettled.lds_floor).is_some_and(|(to, from)| to.0 == from.0 && to <= from);
            self.store(inst, if goes_to_lds { LDS } else { regions }, is_below)
        } else if regions & LDS != 0 || (regions != 0 && address & VARIES == 0) {
            self.unsettled.join(Unsettled { regions, lds_floor: lowest.filter(|_| address & VARIES != 0) });
            CutEvent::SharedLoad
        } else {
            CutEvent::Other
        };
        // The stack is not followed, and unoptimised code keeps every pointer there.
        let loaded = match regions {
            _ if may_be_stack => REGIONS | VARIES,
            IMAGE => IMAGE,
            _ => BUFFER,
        };
        self.write(inst.dst, loaded | address & VARIES);
        event
    }

    fn store(&mut self, inst: &Inst, regions: Taint, is_below_loads: bool) -> CutEvent {
        if self.unsettled.regions & regions == 0 || is_below_loads {
            return CutEvent::Other;
        }
        // A flat store that turns out to go to the stack ends no turn.
        if inst.encoding != Encoding::Flat || regions & LDS == 0 {
            self.unsettled = Unsettled::default();
        }
        CutEvent::Overwrite
    }
}
