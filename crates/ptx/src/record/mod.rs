//! The instructions that the interpreter computes on plain numbers, as primitives and operations of the card's own.

mod indirect;
mod tensor_cores;

use std::cell::OnceCell;

use ir::{Effect, LiftedKernel, Lifter, Ordering, Recorded, Standalone, Value};
use isa::{Inst, Op, Operand};
use semantics::operand::{set_scalar, vgpr_index};
use semantics::{Formatted, FormattedAccess, ImageAccess, ImageOp, Machine, Product, TextureLane};
use target::Generation;
use texel::TextureUnit;

pub use self::indirect::indirect_targets;
use crate::{Neighbour, PtxRequest};

type Bool = semantics::Bool<Recorded>;
type U32 = semantics::U32<Recorded>;
type U64 = semantics::U64<Recorded>;

/// By the number in [`Effect::Own`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Own {
    WallClock,
    Cycles,
    /// The multiprocessor, and the wave's index in its workgroup.
    Position,
    /// A 16x16x16 MFMA, on the registers of A, of B and then four of C. A wave32 has two values for each register: they
    /// stand for those that a thread has in its two slots in [`crate::analysis::ThreadLayout::MATRICES`].
    Multiply(Factors),
    /// None is left after [`crate::passes::optimise`].
    Move(Move),
    /// Takes an image's and a sampler's descriptors, and the channels that are wanted. Gives the offset of the card's
    /// handle for that texture among the arguments, or 0 if there is none. None is left after the passes either.
    FindUnit,
    /// Takes such an offset and two coordinates, and gives four channels.
    Sample,
}

/// Takes registers of a wave32's WMMA, and gives those of an [`Own::Multiply`], or the other way round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Factor { side: Side, is_doubled: bool },
    SumsIn,
    SumsOut,
}

/// Whether a factor is A or B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Rows,
    Columns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factors {
    Halves,
    Bfloats,
    /// Whether those of A and those of B have a sign.
    Bytes([bool; 2]),
}

impl Own {
    const ALL: [Self; 17] = [
        Self::WallClock,
        Self::Cycles,
        Self::Position,
        Self::Multiply(Factors::Halves),
        Self::Multiply(Factors::Bfloats),
        Self::Multiply(Factors::Bytes([false, false])),
        Self::Multiply(Factors::Bytes([false, true])),
        Self::Multiply(Factors::Bytes([true, false])),
        Self::Multiply(Factors::Bytes([true, true])),
        Self::Move(Move::SumsIn),
        Self::Move(Move::SumsOut),
        Self::Move(Move::Factor { side: Side::Rows, is_doubled: true }),
        Self::Move(Move::Factor { side: Side::Columns, is_doubled: true }),
        Self::Move(Move::Factor { side: Side::Rows, is_doubled: false }),
        Self::Move(Move::Factor { side: Side::Columns, is_doubled: false }),
        Self::FindUnit,
        Self::Sample,
    ];

    pub fn numbered(number: u8) -> Self {
        Self::ALL[usize::from(number)]
    }

    pub fn of(kernel: &LiftedKernel, value: Value) -> Option<Self> {
        if let Effect::Own(number) = *kernel.effect(value)? { Some(Self::numbered(number)) } else { None }
    }

    fn record<const N: usize>(self, m: &mut Lifter, args: &[Value]) -> [U32; N] {
        let number = Self::ALL.iter().position(|&own| own == self).expect("all are listed");
        let ordering =
            if let Self::Move(_) | Self::FindUnit | Self::Sample = self { Ordering::Read } else { Ordering::Fixed };
        m.own_effect(number as u8, ordering, args, matches!(self, Self::Multiply(_) | Self::Move(_) | Self::Sample))
    }

    fn read_clock(self, m: &mut Lifter) -> U64 {
        let [low, high] = self.record(m, &[]);
        low.with_high(high)
    }
}

pub struct Recorder<'a> {
    pub request: &'a PtxRequest<'a>,
    /// Once they have been asked for.
    pub neighbours: &'a OnceCell<Vec<Neighbour>>,
}

impl Standalone for Recorder<'_> {
    fn record(&self, m: &mut Lifter, inst: &Inst) -> bool {
        let architecture = m.architecture();
        let recorded = if let Some(product) = Product::of(inst.op) {
            tensor_cores::multiply(m, inst, &product, self.request.launches.capability)
        } else if let Some(op) = ImageOp::of(inst.op) {
            let result = ImageAccess::new(m, architecture, &op, inst).map(|access| image(m, inst, &access));
            result.map(|registers| set_dwords(m, inst.dst, registers))
        } else if let Some(op) = Formatted::of(inst.op) {
            let result = FormattedAccess::new(m, architecture, &op, inst).map(|access| access.run(m));
            result.map(|registers| set_dwords(m, inst.dst, registers))
        } else {
            other(m, inst)
        };
        recorded.is_some()
    }

    fn indirect_targets(&self) -> Vec<u64> {
        let PtxRequest { architecture, object, kernel, .. } = *self.request;
        indirect_targets(architecture, kernel.descriptor.wave_size(), object)
    }

    fn foreign_targets(&self) -> Vec<u64> {
        let starts =
            |it: &Neighbour| it.functions.iter().map(|start| start.wrapping_add(it.distance)).collect::<Vec<_>>();
        self.neighbours.get_or_init(self.request.neighbours).iter().flat_map(starts).collect()
    }
}

/// A plain lookup is also recorded for the card's texture units, until a pass has found out what its texture is.
fn image(m: &mut Lifter, inst: &Inst, access: &ImageAccess<'_, Recorded>) -> [U32; 5] {
    let Some((point, channels)) = access.plane_lookup(m) else { return access.run(m) };
    let (image, sampler) = (m.operand_dwords::<8>(inst, inst.src[2]), m.operand_dwords::<4>(inst, inst.src[3]));
    let question: Vec<Value> = image.into_iter().chain(sampler).chain([u32::from(channels).into()]).map(row).collect();
    let [handle] = Own::FindUnit.record(m, &question);
    TextureUnit::either(m, handle.ne(0), |m, has_unit| {
        if !has_unit {
            return access.run(m);
        }
        let texel: [U32; 4] = Own::Sample.record(m, &[handle, point[0].bits(), point[1].bits()].map(row));
        let mut wanted = (0..4).filter(|channel| channels >> channel & 1 != 0);
        std::array::from_fn(|_| wanted.next().map_or(0.into(), |channel| texel[channel]))
    })
}

fn other(m: &mut Lifter, inst: &Inst) -> Option<()> {
    const INTERRUPT: i32 = 1;
    const DOORBELL: i32 = 128;
    const WALL_CLOCK: i32 = 131;
    const SHADER_ENGINE: i32 = 135;
    let answer = match (inst.op, inst.immediate & 0xff) {
        (Op::ds_permute_b32, _) => return forward_permute(m, inst),
        (Op::s_sendmsg, INTERRUPT) => {
            m.interrupt_host();
            return Some(());
        }
        (Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64, DOORBELL | SHADER_ENGINE) => 0.into(),
        (Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64, WALL_CLOCK) | (Op::s_memrealtime, _) => {
            Own::WallClock.read_clock(m)
        }
        (Op::s_memtime | Op::s_get_shader_cycles_u64, _) => Own::Cycles.read_clock(m),
        (Op::s_get_waveid_in_workgroup, _) => Own::Position.record::<2>(m, &[])[1].extend(),
        (Op::s_getreg_b32, _) if !semantics::is_computed_by_meaning(m.architecture(), inst) => {
            let ([unit, index], generation) = (Own::Position.record(m, &[]), m.architecture().generation());
            semantics::hardware_register(generation, inst, unit, index, || Own::Cycles.read_clock(m)).extend()
        }
        _ => return None,
    };
    match inst.dst.dwords {
        2 => set_scalar(m, inst.dst, answer),
        _ => set_scalar(m, inst.dst, answer.low()),
    }
    Some(())
}

/// A warp can only read from other lanes, so each lane looks at what every lane sends.
fn forward_permute(m: &mut Lifter, inst: &Inst) -> Option<()> {
    let lanes = m.wave_size().lanes() as u32;
    let in_halves = matches!(m.architecture().generation(), Generation::Gfx10 | Generation::Gfx11);
    let reach = if in_halves { 31 } else { lanes - 1 };
    let (own, [address, data]) = (table(m, |lane| lane), [0, 1].map(|index| dword(m, inst, inst.src[index], 0)));
    let target = (((address + inst.immediate as u32) >> 2) & reach) | (own & !reach);
    let target = Bool::new(Recorded(m.active_lanes())).select::<u32>(target, u32::MAX);
    let received = (0..lanes).fold(U32::from(0), |received, lane| {
        let [target, data] = [target, data].map(|sent| m.read_lane(row(sent), lane.into()));
        target.eq(own).select(data, received)
    });
    m.set_vgpr(vgpr_index(inst.dst)?, row(received));
    Some(())
}

fn row(value: U32) -> Value {
    value.0.0
}

fn number(row: Value) -> U32 {
    U32::new(Recorded(row))
}

fn table(m: &mut Lifter, of_lane: impl Fn(u32) -> u32) -> U32 {
    number(m.constant_row(of_lane))
}

fn dword(m: &mut Lifter, inst: &Inst, operand: Operand, index: u8) -> U32 {
    number(semantics::operand::dword(m, inst, operand, index))
}

/// Writes as many of `values` as the operand holds. Stores, and atomics that return nothing, have no destination.
fn set_dwords(m: &mut Lifter, operand: Operand, values: impl IntoIterator<Item = U32>) {
    let Some(first) = vgpr_index(operand) else { return };
    (first..first + u16::from(operand.dwords))
        .zip(values)
        .for_each(|(register, value)| m.set_vgpr(register, row(value)));
}
