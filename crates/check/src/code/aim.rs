//! What is known, before it runs, of the variable that an access is meant for.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use isa::{Encoding, Inst, Operand, Place, Register, sgpr};
use semantics::facts::{Bitwise, Control, InstClass, ScalarClass, ScalarOperation};
use smallvec::SmallVec;
use symbols::Mention;

use super::loops::Decoded;
use super::{CodeSite, KernelCode};

/// An address is not followed through more instructions than this.
const DEEPEST: usize = 8;

pub struct Aim {
    pub mention: Mention,
    /// The address's register in LDS, or the first of the pair that holds its base in global memory.
    pub base: Option<Register>,
    /// Whether its place on the stack is worked out as the kernel runs. That of a spilled register is not.
    pub is_indexed: bool,
    /// For each of its pieces, whether that has been within the variable that the source names.
    pub has_hit: [AtomicBool; 2],
    /// The registers that its address is the sum of. A flat address has none: it is always converted with a choice.
    terms: SmallVec<[Register; 2]>,
    makeup: OnceLock<Makeup>,
    may_borrow_place: OnceLock<bool>,
}

/// What an address is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Makeup {
    /// This constant, and scaled indices.
    Constant(u32),
    /// One of several pointers. A compiler may have merged the accesses on both sides of a branch.
    Chosen,
    /// It may hold a pointer that was loaded or passed in.
    Unknown,
}

impl Makeup {
    fn with(self, other: Self, combine: fn(u32, u32) -> u32) -> Self {
        match (self, other) {
            (Self::Constant(one), Self::Constant(other)) => Self::Constant(combine(one, other)),
            (Self::Chosen, _) | (_, Self::Chosen) => Self::Chosen,
            _ => Self::Unknown,
        }
    }

    fn plus(self, other: Self) -> Self {
        self.with(other, u32::wrapping_add)
    }
}

impl KernelCode {
    /// `None` if the access stands for no one place in the source.
    #[inline]
    pub fn aim<'a>(&self, site: &'a CodeSite) -> Option<&'a Aim> {
        site.aim.get_or_init(|| self.new_aim(site.offset)).as_ref()
    }

    #[cold]
    fn new_aim(&self, offset: u32) -> Option<Aim> {
        const STACK_POINTERS: [Place; 2] = [Place::Sgpr(32), Place::Sgpr(33)];
        let (_, Inst { encoding, src: [vector, _, scalar, _], .. }) =
            self.module.instructions(offset, self.wave_size).next()?;
        let base = match encoding {
            Encoding::Ds | Encoding::Smem => vector.registers().next(),
            Encoding::Global => scalar.registers().next(),
            _ => None,
        };
        let has_scalar_index = encoding == Encoding::Scratch
            && matches!(scalar.place, Place::Sgpr(_))
            && !STACK_POINTERS.contains(&scalar.place);
        let is_indexed = matches!(vector.place, Place::Vgpr(_)) || has_scalar_index;
        let mention = self.module.code.symbols().mention(offset.into())?;
        let operands = match encoding {
            Encoding::Flat => &[][..],
            Encoding::Global | Encoding::Scratch => &[vector, scalar],
            _ => &[vector],
        };
        let terms = operands.iter().filter_map(|operand| operand.registers().next()).collect();
        Some(Aim {
            mention,
            base,
            is_indexed,
            has_hit: Default::default(),
            terms,
            makeup: OnceLock::new(),
            may_borrow_place: OnceLock::new(),
        })
    }

    /// That of the registers of an address, without the instruction's own offset.
    pub fn makeup(&self, site: &CodeSite, aim: &Aim) -> Makeup {
        *aim.makeup.get_or_init(|| {
            let before = self.leading_to(site);
            let terms = aim.terms.iter().map(|&term| makeup_of(term, &before, DEEPEST));
            terms.reduce(Makeup::plus).unwrap_or(Makeup::Unknown)
        })
    }

    /// Whether its place in the source may be just that of the access before. A clause of accesses has only one.
    pub fn may_borrow_place(&self, site: &CodeSite, aim: &Aim) -> bool {
        *aim.may_borrow_place.get_or_init(|| {
            let name = |mention: &Mention| mention.subscript.as_ref().map(|it| it.name.clone());
            let previous = self.leading_to(site).pop().filter(|it| matches!(it.halves[0].class, InstClass::Memory(_)));
            let mention = previous.and_then(|it| self.module.code.symbols().mention(it.offset.into()));
            mention.is_some_and(|mention| name(&mention) == name(&aim.mention))
        })
    }

    /// The instructions of the site's function up to it, or none if they cannot all be decoded.
    fn leading_to(&self, site: &CodeSite) -> Vec<Decoded> {
        let start =
            self.module.code.symbols().function_around(site.offset.into()).map_or(site.offset, |it| it.0.start as u32);
        let before: Vec<_> = self.decoded_from(start).take_while(|it| it.offset < site.offset).collect();
        let is_whole = before.last().is_some_and(|last| last.offset + u32::from(last.inst.size) == site.offset);
        if is_whole { before } else { Vec::new() }
    }
}

/// The last write to `register` in `code` is its only one, unless some lanes or some path can get past it.
fn makeup_of(register: Register, code: &[Decoded], depth: usize) -> Makeup {
    let Some((index, inst)) = last_write(register, code).filter(|_| depth > 0) else { return Makeup::Unknown };
    let (earlier, later) = code.split_at(index + 1);
    let next = |it: &Decoded| u64::from(it.offset) + u64::from(it.inst.size);
    let between = next(&code[index])..=next(&code[code.len() - 1]);
    let jumps_between = |it: &Decoded| {
        Control::of(it.inst.op).and_then(|to| to.target(&it.inst, next(it))).is_some_and(|to| between.contains(&to))
    };
    if regains_lanes(later) || earlier.iter().any(jumps_between) {
        return Makeup::Chosen;
    }
    let term = |operand: Operand| match operand.place {
        Place::Int(number) => Makeup::Constant(number as u32),
        Place::Literal => Makeup::Constant(inst.literal),
        _ => operand.registers().next().map_or(Makeup::Unknown, |it| makeup_of(it, &code[..index], depth - 1)),
    };
    let [first, second, third, _] = inst.src;
    let scales_a_bit = || [first, second].into_iter().any(|operand| is_bit(operand, &code[..index]));
    match stem(inst) {
        "cndmask" | "cselect" => Makeup::Chosen,
        // A choice between two arrays can be compiled to a multiple of the distance between them.
        "lshlrev" | "lshl" | "mul" | "lshl_add" | "lshl_or" | "mad" if scales_a_bit() => Makeup::Unknown,
        "lshlrev" | "lshl" | "mul" | "mul_lo" | "add_lshl" => Makeup::Constant(0),
        "and" if is_literal(first) || is_literal(second) => Makeup::Constant(0),
        "mov" | "readfirstlane" => term(first),
        "add" | "or" => term(first).plus(term(second)),
        "sub" => term(first).with(term(second), u32::wrapping_sub),
        "add3" | "or3" => term(first).plus(term(second)).plus(term(third)),
        "lshl_add" | "lshl_or" | "mad" => term(third),
        _ => Makeup::Unknown,
    }
}

fn last_write(register: Register, code: &[Decoded]) -> Option<(usize, &Inst)> {
    let writes = |inst: &&Inst| inst.named_writes().any(|written| written == register);
    code.iter().enumerate().rev().find_map(|(index, it)| Some((index, it.inst.halves().find(writes)?)))
}

/// The mnemonic without its unit and its type, such as `lshl_add`.
fn stem(inst: &Inst) -> &'static str {
    let name = inst.op.name()[2..].trim_end_matches("_u24").trim_end_matches("_i24");
    name.rsplit_once('_').map_or(name, |(name, _)| name).trim_end_matches("_nc").trim_end_matches("_co")
}

fn is_literal(operand: Operand) -> bool {
    matches!(operand.place, Place::Int(_) | Place::Literal)
}

/// Whether the operand is a register that `code` leaves with one of two values.
fn is_bit(operand: Operand, code: &[Decoded]) -> bool {
    let Some((_, inst)) = operand.registers().next().and_then(|register| last_write(register, code)) else {
        return false;
    };
    let [first, second, third, _] = inst.src;
    match stem(inst) {
        "cndmask" | "cselect" => is_literal(first) && is_literal(second),
        "and" | "xor" => first.place == Place::Int(1) || second.place == Place::Int(1),
        "bfe" => third.place == Place::Int(1),
        _ => false,
    }
}

/// Whether `code` makes lanes active that were not at its start.
fn regains_lanes(code: &[Decoded]) -> bool {
    let changes =
        code.iter().map(|it| &it.halves[0]).filter(|it| it.all_writes().any(|it| it == Register::Sgpr(sgpr::EXEC)));
    let mut depth = 0;
    changes.into_iter().any(|facts| {
        use ScalarOperation::Bitwise as Of;
        let was_outermost = depth == 0;
        match facts.class {
            InstClass::Lanewise(_) | InstClass::Scalar(ScalarClass { operation: Of(Bitwise::And), .. }) => {
                depth += 1;
                return false;
            }
            InstClass::Scalar(ScalarClass { operation: Of(Bitwise::Or), updates_exec: false, .. }) => depth -= 1,
            _ => {}
        }
        was_outermost
    })
}
