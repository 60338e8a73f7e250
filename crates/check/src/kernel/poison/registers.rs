//! Following poison through a wave's registers. In doubt an instruction does not pass it on, so that nothing is
//! reported that the program could not notice.

use isa::{Encoding, Extra, Inst, Operand, Part, Place, Register, Unused, sgpr};
use rustc_hash::FxHashMap;
use semantics::facts::{Bitwise, Condition, Control, InstClass, InstFacts};
use semantics::facts::{LaneClass, LaneOperation, ScalarClass, ScalarOperation};
use smallvec::SmallVec;

use super::taint::Taint;
use crate::code::{CodeSite, Sketch};
use crate::kernel::moment::{Moment, first_lane, lanes_where};

const DWORD: u64 = u32::MAX as u64;
const BRANCHES: &str = "decides a branch";

/// Only those that hold poison are listed.
#[derive(Default)]
pub struct Registers {
    taints: FxHashMap<Register, Taint>,
    /// The registers that are listed there.
    tainted: Sketch,
    /// What the register held that the current instruction loads half of.
    other_half: u64,
}

/// What an instruction gives each register.
type Results = SmallVec<[(Register, Taint); 4]>;

impl Registers {
    #[inline]
    pub fn is_clean(&self) -> bool {
        self.taints.is_empty()
    }

    #[inline]
    pub fn tainted(&self) -> Option<&Sketch> {
        (!self.is_clean()).then_some(&self.tainted)
    }

    /// Whether the instruction may read or overwrite poison.
    #[inline]
    pub fn are_concerned(&self, site: &CodeSite) -> bool {
        self.tainted().is_some_and(|it| it.meets(&site.named) || site.facts().class == InstClass::Indexed)
    }

    fn take(&mut self, register: Register) -> Taint {
        self.tainted.remove(register);
        self.taints.remove(&register).unwrap_or_default()
    }

    pub fn get(&self, register: Register) -> Taint {
        self.taints.get(&register).copied().unwrap_or_default()
    }

    fn set(&mut self, register: Register, taint: Taint, lanes: u64) {
        let taint = match register {
            Register::Vgpr(_) => self.get(register).within(!lanes).or(taint.within(lanes)),
            Register::Sgpr(_) | Register::Scc => taint.within(DWORD),
        };
        if taint.bits == 0 {
            self.take(register);
        } else {
            self.tainted.add(register);
            self.taints.insert(register, taint);
        }
    }

    /// Adds what the current instruction loads.
    pub fn load(&mut self, now: Moment<'_>, register: Register, taint: Taint) {
        match register {
            Register::Vgpr(_) if now.site.loaded_part == Part::Word(1) => {
                self.set(register, taint, taint.bits & self.other_half)
            }
            Register::Vgpr(_) => self.set(register, taint, taint.bits),
            Register::Sgpr(_) | Register::Scc => self.set(register, taint.lane(0), u64::MAX),
        }
        self.other_half &= !taint.bits;
    }

    /// Gives the poison that the instruction makes matter, if any, and how.
    #[inline(never)]
    pub fn step(&mut self, now: Moment<'_>, inst: &Inst) -> Option<(Taint, &'static str)> {
        let (mut results, mut misuse, exec) = (Results::new(), None, now.wave.exec);
        let mut lanes = exec;
        for (inst, facts) in inst.halves().zip(&now.site.halves) {
            let [first, second, ..] = inst.src;
            match facts.class {
                InstClass::Control(Control::Branch(Condition::Scc(_))) => {
                    misuse = Some((self.get(Register::Scc).within(1), BRANCHES));
                }
                InstClass::Control(Control::Branch(Condition::AnyVcc(_))) => {
                    misuse = Some((self.doubt_about_vcc(now), BRANCHES));
                }
                // The results of these count as initialised.
                InstClass::Hint
                | InstClass::CacheControl
                | InstClass::Hardware
                | InstClass::Control(_)
                | InstClass::Shuffle
                | InstClass::Exchange => {}
                // Any register may have been written, so nothing is known of any.
                InstClass::Indexed => *self = Self::default(),
                InstClass::Memory(_) => misuse = Some((self.address(inst).within(exec), "is used as an address")),
                InstClass::Scalar(class) => self.scalar(now, inst, class, &mut results),
                InstClass::Lanewise(_) if now.site.is_scalar => self.scalar_arithmetic(inst, &mut results),
                InstClass::Lanewise(class) => self.lanewise(now, inst, class, &mut results),
                InstClass::ReadLane => {
                    results.extend(by_dword(inst.dst, |_| self.dword(first, 0).lane(lane_named(now, inst))));
                }
                InstClass::ReadFirstLane => {
                    results.extend(by_dword(inst.dst, |_| self.dword(first, 0).lane(first_lane(exec))));
                }
                InstClass::WriteLane => {
                    lanes = 1 << lane_named(now, inst);
                    results.extend(by_dword(inst.dst, |_| self.lanes(first, 0)));
                }
                InstClass::BackwardPermute => {
                    let data = self.dword(second, 0).within(exec);
                    let source =
                        |lane| value(now, inst, first, 0, lane).wrapping_add_signed(inst.immediate) as usize / 4;
                    let bits = lanes_where(exec, |lane| data.bits >> (source(lane) % now.wave.lanes) & 1 != 0);
                    results.extend(by_dword(inst.dst, |_| Taint { bits, ..data }));
                }
                InstClass::Matrix => {
                    let any = self.any_of(&inst.src).computed();
                    let is_whole = |&it: &Operand| {
                        it.registers().next().is_some() && it.registers().all(|it| self.get(it).bits & exec == exec)
                    };
                    results.extend(by_dword(inst.dst, |_| any.spread(inst.src.iter().any(is_whole))));
                }
            }
        }
        if now.site.loaded_part == Part::Word(1) {
            self.other_half = self.dword(inst.dst, 0).bits;
        }
        now.site
            .halves
            .iter()
            .flat_map(InstFacts::all_writes)
            .for_each(|register| self.set(register, Taint::default(), lanes));
        results.into_iter().for_each(|(register, taint)| self.set(register, taint, lanes));
        let [low, high] = [0, 1].map(|half| self.take(Register::Sgpr(sgpr::EXEC + half)));
        let masked = low.or(Taint { bits: high.bits << 32, ..high });
        misuse.into_iter().chain([(masked, BRANCHES)]).find(|(taint, _)| taint.bits != 0)
    }

    /// The last dword stands for those that an operand lacks.
    fn dword(&self, operand: Operand, dword: usize) -> Taint {
        operand.registers().take(dword + 1).last().map(|register| self.get(register)).unwrap_or_default()
    }

    /// The same, as lanes see it. A scalar register that is poison only in part is a mask, whose bits go their
    /// own ways.
    fn lanes(&self, operand: Operand, dword: usize) -> Taint {
        let taint = self.dword(operand, dword);
        if matches!(operand.place, Place::Vgpr(_)) { taint } else { taint.spread(taint.bits == DWORD) }
    }

    /// A scalar operand with a bit for each lane.
    fn mask(&self, operand: Operand) -> Taint {
        let halves = operand.registers().zip([0, 32]).map(|(register, shift)| (self.get(register), shift));
        halves.map(|(half, shift)| Taint { bits: half.bits << shift, ..half }).fold(Taint::default(), Taint::or)
    }

    fn any_of(&self, operands: &[Operand]) -> Taint {
        let dwords = operands.iter().flat_map(|&it| (0..it.dwords.into()).map(move |dword| self.lanes(it, dword)));
        dwords.fold(Taint::default(), Taint::or)
    }

    fn address(&self, inst: &Inst) -> Taint {
        let [vector, _, scalar, offset] = inst.src;
        match inst.encoding {
            Encoding::Image => Taint::default(),
            Encoding::Ds => self.any_of(&[vector]),
            _ => self.any_of(&[vector, scalar, offset]),
        }
    }

    /// One bit that is surely set settles it.
    fn doubt_about_vcc(&self, now: Moment<'_>) -> Taint {
        let vcc = lane_mask(now, sgpr::VCC);
        let taint = self.mask(vcc);
        taint.within(if mask_value(now, vcc) & !taint.bits == 0 { now.wave.exec } else { 0 })
    }

    fn scalar(&self, now: Moment<'_>, inst: &Inst, class: ScalarClass, results: &mut Results) {
        let [first, second, ..] = inst.src;
        match class.operation {
            ScalarOperation::Move | ScalarOperation::Not => {
                results.extend(by_dword(inst.dst, |dword| self.dword(first, dword)));
            }
            ScalarOperation::Select => {
                let otherwise = if class.reads_result { inst.dst } else { second };
                let (chosen, condition) = (if now.wave.scc { first } else { otherwise }, self.get(Register::Scc));
                results.extend(by_dword(inst.dst, |dword| self.dword(chosen, dword).or(condition)));
            }
            ScalarOperation::Bitwise(function) => self.bitwise(now, inst, function, class.updates_exec, results),
            ScalarOperation::Compare => results.push((Register::Scc, self.any_of(&inst.src).computed())),
            ScalarOperation::Arithmetic => self.scalar_arithmetic(inst, results),
        }
    }

    fn scalar_arithmetic(&self, inst: &Inst, results: &mut Results) {
        let [first, second, ..] = inst.src;
        results.extend(by_dword(inst.dst, |dword| self.lanes(first, dword).or(self.lanes(second, dword)).computed()));
    }

    fn bitwise(&self, now: Moment<'_>, inst: &Inst, function: Bitwise, updates_exec: bool, results: &mut Results) {
        let exec = Operand { place: Place::Sgpr(sgpr::EXEC), ..inst.dst };
        let (operands, target) =
            if updates_exec { ([inst.src[0], exec], exec) } else { ([inst.src[0], inst.src[1]], inst.dst) };
        // Each function but the exclusive ones is an `and` of operands that are inverted or not, or its inverse.
        let inversions = match function {
            Bitwise::And | Bitwise::Nand => Some([false, false]),
            Bitwise::Or | Bitwise::Nor => Some([true, true]),
            Bitwise::AAndNotB | Bitwise::NotAOrB => Some([false, true]),
            Bitwise::NotAAndB | Bitwise::AOrNotB => Some([true, false]),
            Bitwise::Xor | Bitwise::Xnor => None,
        };
        results.extend(by_dword(target, |dword| {
            let [left, right] = operands.map(|operand| self.dword(operand, dword));
            let Some(inversions) = inversions else { return left.or(right) };
            let [lets_right, lets_left] = [0, 1].map(|side| {
                let bits = value(now, inst, operands[side], dword, 0);
                u64::from(if inversions[side] { !bits } else { bits })
            });
            left.within(lets_left | right.bits).or(right.within(lets_right))
        }));
    }

    fn lanewise(&self, now: Moment<'_>, inst: &Inst, class: LaneClass, results: &mut Results) {
        use LaneOperation::*;
        let (exec, mut sources) = (now.wave.exec, inst.src);
        // A DPP operand comes from another lane, which is not followed.
        if matches!(inst.extra, Extra::Dpp(_) | Extra::Dpp8(_)) {
            sources[0] = Operand::default();
        }
        let mask = class.mask_source.map_or_else(Operand::default, |index| std::mem::take(&mut sources[index]));
        let condition = self.mask(mask).computed();
        let result = |dword: usize| {
            let each = sources.map(|source| self.lanes(source, dword));
            let any = each.into_iter().fold(condition, Taint::or);
            let taint = match class.operation {
                _ if class.has_pairs => self.pair(inst, class, dword),
                _ if class.has_doubles || class.operation == Compare => self.any_of(&sources).or(condition),
                _ if any.bits == 0 => any,
                // Only the same dword counts, since the high half of a 64-bit integer is often an unread leftover.
                Move | Shift | Compare | FloatSum | Arithmetic => any,
                // The program may go on to use only the bits that came from an initialised operand.
                Merge => (0..4)
                    .filter(|&index| matches!(sources[index].place, Place::Vgpr(_)))
                    .fold(any, |all, index| all.within(each[index].bits)),
                And => {
                    let passes =
                        |index: usize| lanes_where(exec, |lane| value(now, inst, sources[index], 0, lane) != 0);
                    each[0].within(passes(1) | each[1].bits).or(each[1].within(passes(0)))
                }
                Select => {
                    let chosen = mask_value(now, mask);
                    each[0].within(!chosen).or(each[1].within(chosen)).or(condition)
                }
            };
            let taint = if writes_part(inst, class) { taint.within(self.dword(inst.dst, 0).bits) } else { taint };
            match class.operation {
                Move | Select | And | Shift | Merge => taint.within(exec),
                Compare | FloatSum | Arithmetic => taint.computed().within(exec),
            }
        };
        // From gfx10 on, `v_cmpx` names no destination.
        let narrowed = if class.sets_exec { lane_mask(now, sgpr::EXEC) } else { inst.carry };
        for target in [inst.dst, narrowed] {
            let half_of_mask = |half| Taint { bits: result(0).bits >> (32 * half), ..result(0) };
            let is_vector = matches!(target.place, Place::Vgpr(_));
            results.extend(by_dword(target, |dword| if is_vector { result(dword) } else { half_of_mask(dword) }));
        }
    }

    fn pair(&self, inst: &Inst, class: LaneClass, dword: usize) -> Taint {
        let picked = |selectors: u8, index: usize| self.lanes(inst.src[index], usize::from(selectors >> index & 1));
        if class.operation == LaneOperation::Move {
            return picked(inst.modifiers.op_sel, dword);
        }
        let selectors = [inst.modifiers.op_sel, inst.modifiers.op_sel_hi][dword];
        (0..3).map(|index| picked(selectors, index)).fold(Taint::default(), Taint::or)
    }
}

fn by_dword(target: Operand, taint: impl Fn(usize) -> Taint) -> impl Iterator<Item = (Register, Taint)> {
    target.registers().enumerate().map(move |(dword, register)| (register, taint(dword)))
}

/// Whether the rest of the destination keeps what it held, which may be initialised.
fn writes_part(inst: &Inst, class: LaneClass) -> bool {
    match &inst.extra {
        Extra::Sdwa(sdwa) => sdwa.unused == Unused::Preserve && matches!(inst.dst.place, Place::Vgpr(_)),
        _ => inst.modifiers.op_sel & 8 != 0 || class.writes_high_half,
    }
}

/// A constant that is no integer counts as all ones.
fn value(now: Moment<'_>, inst: &Inst, operand: Operand, dword: usize, lane: usize) -> u32 {
    match operand.place {
        Place::Vgpr(first) => now.wave.read(Register::Vgpr(first + dword as u16), lane),
        Place::Sgpr(first) => now.wave.read(Register::Sgpr(first + dword as u8), lane),
        Place::Int(number) => (i64::from(number) >> (32 * dword)) as u32,
        Place::Literal if dword == 0 => inst.literal,
        Place::Literal | Place::Null => 0,
        _ => u32::MAX,
    }
}

fn lane_mask(now: Moment<'_>, first: u8) -> Operand {
    Operand::lane_mask(first, now.run.outline.kernel.wave_size)
}

fn mask_value(now: Moment<'_>, operand: Operand) -> u64 {
    operand.registers().zip([0, 32]).map(|(register, shift)| u64::from(now.wave.read(register, 0)) << shift).sum()
}

fn lane_named(now: Moment<'_>, inst: &Inst) -> usize {
    value(now, inst, inst.src[1], 0, 0) as usize % now.wave.lanes
}
