//! Vector arithmetic as data: a short list of steps, each of which applies one function to whole rows.
//!
//! Modifiers and parts of registers become steps of their own, which work through temporary rows.

use isa::{Extra, Inst, Op, Part, Place, Unused, sgpr};
use target::{Architecture, WaveSize};

pub use super::cross_lane::{AddressedLanes, lower_lanes};
use super::cross_lane::{counted, counted_word};
use super::denormals::Exception;
pub use super::dpp::NOWHERE;
use super::format::Format;
use super::lanewise::{Lanewise, MOST_INPUTS, lane};
use super::source::{Pick, bits_of, part_read};
use super::{dpp, float, mixed, result};
use crate::operand::{Constants, constant32, constant64, vgpr_index};
use crate::{Alu, Bits, Machine, Meaning, U32};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlainRow {
    Vgpr(u16),
    /// It lasts until the end of the instruction.
    Temporary(u8),
    /// Each lane has its [`lower_lanes`] here. No step writes it.
    LowerLanes {
        word: u8,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Row(PlainRow),
    /// Every lane gets `sgpr ^ bits`, or without a register `bits`.
    Scalar {
        sgpr: Option<u8>,
        bits: u32,
    },
}

impl Origin {
    const fn constant(bits: u32) -> Self {
        Self::Scalar { sgpr: None, bits }
    }
}

/// One step. It reads and writes the active lanes, and leaves zeros in the other bits of a mask.
pub struct PlainLanes<M: Machine> {
    pub handlers: M::LaneHandlers,
    pub inputs: [Option<Origin>; MOST_INPUTS - 1],
    pub outputs: [Option<PlainRow>; 2],
    /// The scalar register of the mask that the function reads.
    pub mask_input: Option<u8>,
    /// The scalar register that takes the function's mask or carry.
    pub mask_output: Option<u8>,
}

/// DPP, which comes before the steps and cuts down the lanes that are active in them.
pub struct PlainShuffle {
    pub register: u16,
    /// The lane of `register` that each lane takes to the first temporary row, or [`NOWHERE`].
    pub sources: [u8; 64],
    /// Otherwise an inactive lane is as good as nowhere, and gives zero.
    pub reads_inactive: bool,
    /// A lane that has no source is not active in the steps.
    pub needs_source: bool,
    /// Nor is one outside this mask.
    pub enabled: u64,
}

/// `ds_bpermute_b32`: each active lane takes the value of the lane that its address names. It holds while registers are
/// not indexed.
#[derive(Clone, Copy)]
pub struct PlainPermute {
    pub address: u16,
    pub data: u16,
    pub dst: u16,
    /// Otherwise an inactive lane gives zero.
    pub reads_inactive: bool,
    pub lanes: AddressedLanes,
}

impl PlainPermute {
    pub fn of(architecture: Architecture, wave_size: WaveSize, inst: &Inst) -> Option<Self> {
        let reads_inactive = inst.op == Op::ds_bpermute_fi_b32;
        if !reads_inactive && inst.op != Op::ds_bpermute_b32 {
            return None;
        }
        let (address, data, dst) = (vgpr_index(inst.src[0])?, vgpr_index(inst.src[1])?, vgpr_index(inst.dst)?);
        Some(Self { address, data, dst, reads_inactive, lanes: AddressedLanes::of(architecture, wave_size, inst) })
    }
}

/// A move between a scalar register and one lane of a vector register. It holds while registers are not indexed.
#[derive(Clone, Copy)]
pub struct PlainLaneMove {
    pub sgpr: u8,
    pub vgpr: u16,
    /// `None` stands for the first active lane, or lane 0 if there is none.
    pub lane: Option<u8>,
    pub writes_lane: bool,
}

impl PlainLaneMove {
    pub fn of(wave_size: WaveSize, inst: &Inst) -> Option<Self> {
        let (scalar, vector) = match inst.op {
            Op::v_readlane_b32 | Op::v_readfirstlane_b32 => (inst.dst, inst.src[0]),
            Op::v_writelane_b32 => (inst.src[0], inst.dst),
            _ => return None,
        };
        let lane = match inst.src[1].place {
            _ if inst.op == Op::v_readfirstlane_b32 => None,
            Place::Int(lane) => Some(lane as u8 % wave_size.lanes() as u8),
            _ => return None,
        };
        let Place::Sgpr(sgpr) = scalar.place else { return None };
        Some(Self { sgpr, vgpr: vgpr_index(vector)?, lane, writes_lane: inst.op == Op::v_writelane_b32 })
    }
}

/// It holds while registers are not indexed and, if it has floats, while MODE is the default.
pub struct PlainArithmetic<M: Machine> {
    pub shuffle: Option<PlainShuffle>,
    pub steps: Vec<PlainLanes<M>>,
    pub has_floats: bool,
    temporaries: u8,
    architecture: Architecture,
}

/// Whether compilers emit the function with these opcodes all the time. Comparisons and the steps that are made here
/// have no opcodes of their own, and count too.
pub(super) const fn is_common(ops: &[Op]) -> bool {
    use Op::*;
    matches!(
        ops,
        [] | [v_mov_b32 | v_cndmask_b32, ..]
            | [v_add_u32 | v_sub_u32 | v_subrev_u32 | v_add3_u32 | v_add_co_u32 | v_addc_co_u32, ..]
            | [v_lshl_add_u32 | v_add_lshl_u32 | v_mul_lo_u32 | v_mul_u32_u24 | v_mad_u32_u24 | v_mad_u64_u32, ..]
            | [v_mad_u32 | v_add_nc_u64 | v_lshl_add_u64 | v_mad_nc_u64_u32, ..]
            | [v_and_b32 | v_or_b32 | v_xor_b32 | v_not_b32 | v_and_or_b32 | v_lshl_or_b32 | v_or3_b32, ..]
            | [v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32 | v_lshlrev_b64 | v_lshrrev_b64 | v_ashrrev_i64, ..]
            | [v_bfe_u32 | v_alignbit_b32 | v_min_u32 | v_min_i32 | v_max_u32 | v_max_i32, ..]
            | [v_add_f32 | v_sub_f32 | v_subrev_f32 | v_mul_f32 | v_fma_f32 | v_min_f32 | v_max_f32, ..]
    )
}

/// Shifts left by the low byte of `shifts` and then right by the next, which takes a field out of a value.
#[inline(always)]
fn field<A: Alu>(shifts: U32<A>, value: U32<A>, is_signed: bool) -> U32<A> {
    let (top, down) = (value << shifts, shifts >> 8);
    if is_signed { (top.cast::<i32>() >> down).cast() } else { top >> down }
}

impl<M: Machine> PlainArithmetic<M> {
    /// One of these can describe many instructions in turn, which spares allocations.
    pub fn new(architecture: Architecture) -> Self {
        Self { shuffle: None, steps: Vec::new(), has_floats: false, temporaries: 0, architecture }
    }

    /// Returns `None` if the instruction is not plain.
    pub fn describe(&mut self, meaning: &Meaning<M>, inst: &Inst) -> Option<()> {
        self.steps.clear();
        (self.shuffle, self.has_floats, self.temporaries) = (None, false, 0);
        match (meaning, &inst.extra) {
            (Meaning::Lanewise(lanewise), _) => {
                self.shuffle(lanewise, inst)?;
                if lanewise.is_packed { self.packed(lanewise, inst) } else { self.single(lanewise, inst) }
            }
            (Meaning::Dual([first, second]), Extra::Dual(other)) => {
                let halves = [self.evaluate(first, inst, Pick::Single)?, self.evaluate(second, other, Pick::Single)?];
                let are_dwords = [first, second].iter().all(|half| half.signature.result.bits() == 32);
                let registers = [vgpr_index(inst.dst)?, vgpr_index(other.dst)?];
                are_dwords.then(|| self.both(halves, registers))
            }
            (Meaning::Routine(_), Extra::None) => self.count_below(inst).or_else(|| self.mixed(inst)),
            _ => None,
        }
    }

    fn count_below(&mut self, inst: &Inst) -> Option<()> {
        let (below, dst) = (PlainRow::LowerLanes { word: counted_word(inst.op)? }, vgpr_index(inst.dst)?);
        let source = |place| origin(place, 0, constant32(inst, place, Constants::Unsigned));
        let inputs = [source(inst.src[0].place)?, Origin::Row(below), source(inst.src[1].place)?];
        let function = lane!(|mask: u32, below: u32, base: u32| -> u32 { counted(mask, below, base) });
        self.write(step_of(function, &inputs), PlainRow::Vgpr(dst));
        Some(())
    }

    fn mixed(&mut self, inst: &Inst) -> Option<()> {
        let (true, part) = mixed::form(inst.op)? else { return None };
        let ((inst, formats), dst) = (mixed::sources(inst), vgpr_index(inst.dst)?);
        let step = self.evaluate_as(&float::meaning(Op::v_fma_f32)?, &formats, &inst, Pick::Single)?;
        if part == Part::Dword {
            self.write(step, PlainRow::Vgpr(dst));
            return Some(());
        }
        self.write_part(step, Format::F16, dst, (part, Unused::Preserve))
    }

    fn shuffle(&mut self, lanewise: &Lanewise<M>, inst: &Inst) -> Option<()> {
        let (sources, reads_inactive, needs_source, enabled) = match inst.extra {
            Extra::Dpp(it) => (dpp::sources_by_rows(it)?, it.fetch_inactive, !it.bound_ctrl, dpp::enabled_lanes(it)),
            Extra::Dpp8(it) => (dpp::sources_by_eights(it), it.fetch_inactive, false, u64::MAX),
            Extra::None | Extra::Sdwa(_) => return Some(()),
            _ => return None,
        };
        let register = vgpr_index(inst.src[0]).filter(|_| lanewise.signature.sources[0].bits() <= 32)?;
        self.shuffle = Some(PlainShuffle { register, sources, reads_inactive, needs_source, enabled });
        self.temporaries = 1;
        Some(())
    }

    fn single(&mut self, lanewise: &Lanewise<M>, inst: &Inst) -> Option<()> {
        let (format, mut step) = (lanewise.signature.result, self.evaluate(lanewise, inst, Pick::Single)?);
        let register = |place| if let Place::Sgpr(index) = place { Some(index) } else { None };
        if format == Format::Mask {
            step.mask_output = match (register(inst.dst.place), lanewise.sets_exec) {
                (None | Some(sgpr::EXEC), true) => Some(sgpr::EXEC),
                (Some(_), true) => return None,
                (mask, false) => mask,
            };
            self.steps.push(step);
            return Some(());
        }
        let dst = vgpr_index(inst.dst)?;
        step.mask_output = register(inst.carry.place).filter(|_| lanewise.signature.carries);
        let Some(part) = result::part_written(self.architecture, inst, format) else {
            step.outputs = [Some(dst), (format.bits() == 64).then_some(dst + 1)].map(|it| it.map(PlainRow::Vgpr));
            self.steps.push(step);
            return Some(());
        };
        // The steps that follow would see a carry that goes to EXEC.
        if step.mask_output.is_some_and(|carry| carry >= sgpr::M0) {
            return None;
        }
        self.write_part(step, format, dst, part)
    }

    fn write_part(
        &mut self,
        step: PlainLanes<M>,
        format: Format,
        dst: u16,
        (part, unused): (Part, Unused),
    ) -> Option<()> {
        let (value, (offset, count)) = (self.finish(step, format), bits_of(part)?);
        let (mask, old) = (Origin::constant(u32::MAX >> (32 - count) << offset), Origin::Row(PlainRow::Vgpr(dst)));
        let step = match unused {
            Unused::Pad => {
                step_of(lane!(|mask: u32, new: u32| -> u32 { (new << mask.trailing_zeros()) & mask }), &[mask, value])
            }
            Unused::Preserve => step_of(
                lane!(|mask: u32, new: u32, old: u32| -> u32 {
                    ((new << mask.trailing_zeros()) & mask) | (old & !mask)
                }),
                &[mask, value, old],
            ),
            Unused::SignExtend => return None,
        };
        self.write(step, PlainRow::Vgpr(dst));
        Some(())
    }

    fn packed(&mut self, lanewise: &Lanewise<M>, inst: &Inst) -> Option<()> {
        let (format, dst) = (lanewise.signature.result, vgpr_index(inst.dst)?);
        let halves =
            [self.evaluate(lanewise, inst, Pick::PackedLow)?, self.evaluate(lanewise, inst, Pick::PackedHigh)?];
        if format.bits() == 32 {
            self.both(halves, [dst, dst + 1]);
        } else {
            let halves = halves.map(|half| self.finish(half, format));
            let pair = step_of(lane!(|low: u16, high: u16| -> u32 { (low & 0xffff) | (high << 16) }), &halves);
            self.write(pair, PlainRow::Vgpr(dst));
        }
        Some(())
    }

    /// Adds two steps so that both read before either writes.
    fn both(&mut self, [first, second]: [PlainLanes<M>; 2], registers: [u16; 2]) {
        let [first_row, second_row] = registers.map(PlainRow::Vgpr);
        let reads = |step: &PlainLanes<M>, row| step.inputs.contains(&Some(Origin::Row(row)));
        if !reads(&second, first_row) {
            self.write(first, first_row);
            self.write(second, second_row);
        } else if !reads(&first, second_row) && first_row != second_row {
            self.write(second, second_row);
            self.write(first, first_row);
        } else {
            let results = [first, second].map(|step| self.temporary(step));
            for (result, row) in results.into_iter().zip([first_row, second_row]) {
                self.write(step_of(lane!(|value: u32| -> u32 { value }), &[result]), row);
            }
        }
    }

    /// Adds the steps that fetch the sources, and gives the one that applies the meaning, as yet without outputs.
    fn evaluate(&mut self, lanewise: &Lanewise<M>, inst: &Inst, pick: Pick) -> Option<PlainLanes<M>> {
        self.evaluate_as(lanewise, lanewise.signature.sources, inst, pick)
    }

    /// The same for sources in other formats than the function's own.
    fn evaluate_as(
        &mut self,
        lanewise: &Lanewise<M>,
        formats: &[Format],
        inst: &Inst,
        pick: Pick,
    ) -> Option<PlainLanes<M>> {
        use Format::*;
        let (signature, modifiers) = (lanewise.signature, inst.modifiers);
        let is_modified = (modifiers.omod != 0 || modifiers.clamp) && signature.result.precision().is_some();
        if is_modified || lanewise.denormals.is_some_and(Exception::flushes) {
            return None;
        }
        let is_integer = |format: &Format| matches!(format, U16 | I16 | Count | U32 | I32 | U64 | I64 | Mask);
        self.has_floats |= !formats.iter().chain([&signature.result]).all(is_integer);
        let (mut step, mut count) = (step_of(*lanewise, &[]), 0);
        for (index, &format) in formats.iter().enumerate() {
            let (place, (upper, negate)) = (inst.src[index].place, pick.modifiers(inst, index));
            let signs = (modifiers.abs >> index & 1 != 0, negate);
            match (place, format.bits()) {
                (Place::Sgpr(mask), 1) => step.mask_input = Some(mask),
                (_, 1) => return None,
                (_, 64) => {
                    let constant = constant64(inst, place, format.constants());
                    step.inputs[count] = Some(origin(place, 0, constant as u32)?);
                    step.inputs[count + 1] =
                        Some(self.with_sign(origin(place, 1, (constant >> 32) as u32)?, 32, signs));
                }
                _ if format.is_pair() => return None,
                (_, bits) => {
                    let is_repeated = self.architecture == Architecture::Gfx1250 && !matches!(place, Place::Vgpr(_));
                    let register = match (bits == 32 && pick != Pick::Single, upper && !is_repeated, place) {
                        _ if index == 0 && self.shuffle.is_some() => Origin::Row(PlainRow::Temporary(0)),
                        (true, true, Place::Int(value)) => Origin::constant((i64::from(value) >> 32) as u32),
                        (true, true, _) => origin(place, 1, 0)?,
                        (true, false, _) => origin(place, 0, constant32(inst, place, Constants::Float))?,
                        _ => origin(place, 0, constant32(inst, place, format.constants()))?,
                    };
                    let (part, sign_extend) = part_read(inst, index, format, upper);
                    let value = self.part(register, part, sign_extend);
                    let value = self.with_sign(value, bits, signs);
                    let is_zero_extended = part != Part::Dword && !sign_extend;
                    step.inputs[count] = Some(self.widen(value, format, is_zero_extended));
                }
            }
            count += format.rows();
        }
        Some(step)
    }

    fn part(&mut self, value: Origin, part: Part, is_signed: bool) -> Origin {
        let Some((offset, count)) = bits_of(part) else { return value };
        let shifts = (32 - offset - count) | (32 - count) << 8;
        let function = match (value, is_signed) {
            (Origin::Scalar { sgpr: None, bits }, _) => {
                return Origin::constant(field::<Bits>(shifts.into(), bits.into(), is_signed).get());
            }
            (_, true) => lane!(|shifts: u32, value: u32| -> u32 { field(shifts, value, true) }),
            (_, false) => lane!(|shifts: u32, value: u32| -> u32 { field(shifts, value, false) }),
        };
        self.temporary(step_of(function, &[Origin::constant(shifts), value]))
    }

    fn with_sign(&mut self, value: Origin, width: u32, (absolute, negate): (bool, bool)) -> Origin {
        let sign = 1 << (width - 1);
        let [clear, flip] = [absolute, negate].map(|wanted| if wanted { sign } else { 0 });
        let function = match (value, absolute, negate) {
            (_, false, false) => return value,
            (Origin::Scalar { sgpr, bits }, ..) if sgpr.is_none() || !absolute => {
                return Origin::Scalar { sgpr, bits: bits & !clear ^ flip };
            }
            (_, false, true) => lane!(|sign: u32, value: u32| -> u32 { value ^ sign }),
            (_, true, false) => lane!(|sign: u32, value: u32| -> u32 { value & !sign }),
            (_, true, true) => lane!(|sign: u32, value: u32| -> u32 { value | sign }),
        };
        self.temporary(step_of(function, &[Origin::constant(sign), value]))
    }

    /// From the bits of a value of up to 32 bits to what the meaning holds.
    fn widen(&mut self, value: Origin, format: Format, is_zero_extended: bool) -> Origin {
        match (format, value) {
            (Format::U16 | Format::HalfBits | Format::Bfloat, _) if !is_zero_extended => {
                self.part(value, Part::Word(0), false)
            }
            (Format::I16, _) => self.part(value, Part::Word(0), true),
            (Format::F16, Origin::Scalar { sgpr: None, bits }) => {
                Origin::constant(U32::<Bits>::from(bits).half_to_float().bits().get())
            }
            (Format::F16, _) => self.temporary(step_of(lane!(|bits: u32| -> f32 { bits.half_to_float() }), &[value])),
            _ => value,
        }
    }

    /// Adds the step, and gives the bits of its result.
    fn finish(&mut self, step: PlainLanes<M>, format: Format) -> Origin {
        let value = self.temporary(step);
        if format != Format::F16 {
            return value;
        }
        self.temporary(step_of(lane!(|value: f32| -> u32 { value.to_half() }), &[value]))
    }

    fn temporary(&mut self, step: PlainLanes<M>) -> Origin {
        let row = PlainRow::Temporary(self.temporaries);
        self.temporaries += 1;
        self.write(step, row);
        Origin::Row(row)
    }

    fn write(&mut self, step: PlainLanes<M>, row: PlainRow) {
        self.steps.push(PlainLanes { outputs: [Some(row), None], ..step });
    }
}

fn step_of<M: Machine>(function: Lanewise<M>, inputs: &[Origin]) -> PlainLanes<M> {
    let inputs = std::array::from_fn(|index| inputs.get(index).copied());
    PlainLanes { handlers: function.handlers, inputs, outputs: [None; 2], mask_input: None, mask_output: None }
}

/// One dword of an operand. `constant` is its value if it is in no register.
fn origin(place: Place, dword: u8, constant: u32) -> Option<Origin> {
    Some(match place {
        Place::Vgpr(index) => Origin::Row(PlainRow::Vgpr(index + u16::from(dword))),
        Place::Sgpr(index) => Origin::Scalar { sgpr: Some(index + dword), bits: 0 },
        Place::Special(_) => return None,
        _ => Origin::constant(constant),
    })
}
