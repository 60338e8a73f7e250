//! Instructions whose lanes do not depend on each other: the frame around one lane's arithmetic.

use isa::{Extra, Inst, Modifiers, Op, Place, sgpr};

use super::format::Format;
use super::source::{self, Pick};
use super::{dpp, result};
use crate::{Machine, U64};

/// Three 64-bit sources and a mask.
pub const MOST_INPUTS: usize = 7;

/// Takes the sources' rows in order, and gives the result's low and high rows and the carry.
pub type Kernel<M> = fn(&mut M, &[<M as Machine>::Row; MOST_INPUTS]) -> [<M as Machine>::Row; 3];

pub struct Signature {
    pub sources: &'static [Format],
    pub result: Format,
    pub carries: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// Every operand is one whole register or a constant.
    Dwords,
    /// Some are pairs of registers or masks, but none is a part of a register.
    Whole,
    Parts,
    /// Two values side by side.
    Packed,
}

pub struct Lanewise<M: Machine> {
    signature: &'static Signature,
    kernel: Kernel<M>,
    layout: Layout,
    /// `v_cmpx`: the result also becomes EXEC.
    sets_exec: bool,
}

impl<M: Machine> Clone for Lanewise<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Machine> Copy for Lanewise<M> {}

/// Makes a [`Lanewise`] from a closure-like meaning. `-> kind, carry` returns a pair with the carry.
macro_rules! lane {
    (|$($name:ident: $kind:ty),*| -> $result:ty $body:block) => {
        $crate::vector::lanewise::lane!(@ false, |$($name: $kind),*| -> $result { ($body, $crate::Bool::from(false)) })
    };
    (|$($name:ident: $kind:ty),*| -> $result:ty, carry $body:block) => {
        $crate::vector::lanewise::lane!(@ true, |$($name: $kind),*| -> $result $body)
    };
    (@ $carries:literal, |$($name:ident: $kind:ty),*| -> $result:ty $body:block) => {{
        use $crate::vector::format::Kind;
        use $crate::vector::lanewise::{Lanewise, Signature};
        const INPUTS: usize = 0 $(+ <$kind>::FORMAT.rows())*;
        const OUTPUTS: usize = <$result>::FORMAT.rows() + $carries as usize;
        const SIGNATURE: Signature =
            Signature { sources: &[$(<$kind>::FORMAT),*], result: <$result>::FORMAT, carries: $carries };
        Lanewise::new(&SIGNATURE, |m: &mut M, rows| {
            let outputs = m.map::<INPUTS, OUTPUTS>(
                std::array::from_fn(|input| rows[input]),
                #[inline(always)]
                |lane| {
                    let mut lane = &lane[..];
                    $(let $name = <$kind>::take(&mut lane);)*
                    #[allow(unused_braces)]
                    let (value, carry): ($crate::Value<M::Alu, <$result as Kind>::Held>, $crate::Bool<M::Alu>) = $body;
                    let halves = <$result>::split(value);
                    std::array::from_fn(|output| if output < <$result>::FORMAT.rows() { halves[output] } else { carry.0 })
                },
            );
            [outputs[0], outputs[<$result>::FORMAT.rows() - 1], outputs[OUTPUTS - 1]]
        })
    }};
}

/// Defines a function from opcodes to their [`Lanewise`] meanings.
macro_rules! lanewise_table {
    ($(#[$doc:meta])* pub fn $table:ident; $(
        $($op:ident)|+ => |$($name:ident: $kind:ty),*| -> $result:ty $(, $carry:ident)? $body:block
    )*) => {
        $(#[$doc])*
        pub fn $table<M: $crate::Machine>(op: isa::Op) -> Option<$crate::vector::Lanewise<M>> {
            Some(match op {
                $($(isa::Op::$op)|+ => $crate::vector::lanewise::lane!(|$($name: $kind),*| -> $result $(, $carry)? $body),)*
                _ => return None,
            })
        }
    };
}

pub(crate) use {lane, lanewise_table};

impl<M: Machine> Lanewise<M> {
    pub fn new(signature: &'static Signature, kernel: Kernel<M>) -> Self {
        Self { signature, kernel, layout: Layout::Parts, sets_exec: false }
    }

    pub(super) fn laid_out_for(self, op: Op) -> Self {
        let Signature { sources, result, carries } = *self.signature;
        let formats = || sources.iter().chain([&result]);
        let layout = if op.name().starts_with("v_pk_") {
            Layout::Packed
        } else if formats().any(|format| format.bits() == 16 || format.is_pair()) {
            Layout::Parts
        } else if carries || formats().any(|format| format.bits() != 32) {
            Layout::Whole
        } else {
            Layout::Dwords
        };
        Self { layout, sets_exec: op.name().starts_with("v_cmpx_"), ..self }
    }

    #[inline(always)]
    pub fn execute(&self, m: &mut M, inst: &Inst) {
        match (self.layout, inst.dst.place) {
            _ if !matches!(inst.extra, Extra::None) || !is_bare(m, inst) => self.execute_in_full(m, inst),
            (Layout::Dwords, Place::Vgpr(dst)) => {
                let row = self.evaluate_dwords(m, inst);
                m.set_vgpr(dst, row);
            }
            (Layout::Whole, _) => self.execute_whole(m, inst),
            _ => self.execute_in_full(m, inst),
        }
    }

    #[inline(always)]
    fn evaluate_dwords(&self, m: &mut M, inst: &Inst) -> M::Row {
        let count = self.signature.sources.len();
        let first = source::dword(m, inst, 0, Format::U32);
        let second = if count > 1 { source::dword(m, inst, 1, Format::U32) } else { first };
        let third = if count > 2 { source::dword(m, inst, 2, Format::U32) } else { first };
        (self.kernel)(m, &[first, second, third, first, first, first, first])[0]
    }

    /// Comparisons and address arithmetic are too common to go the long way.
    #[inline(never)]
    fn execute_whole(&self, m: &mut M, inst: &Inst) {
        let mut rows = [M::Row::default(); MOST_INPUTS];
        let mut count = 0;
        for (index, &format) in self.signature.sources.iter().enumerate() {
            match format.bits() {
                1 => rows[count] = source::mask(m, inst, index),
                64 => [rows[count], rows[count + 1]] = source::pair(m, inst, index, format),
                _ => rows[count] = source::dword(m, inst, index, format),
            }
            count += format.rows();
        }
        let results = (self.kernel)(m, &rows);
        let masks = self.write_lanes(m, inst, results);
        self.write_masks(m, inst, masks);
    }

    /// Returns the result, if it is a mask, and the carry, if it is wanted.
    #[inline(always)]
    fn write_lanes(&self, m: &mut M, inst: &Inst, [low, high, carry]: [M::Row; 3]) -> [Option<U64<M::Alu>>; 2] {
        let carry = (self.signature.carries && inst.carry.place != Place::Null).then(|| m.ballot(carry));
        if self.signature.result == Format::Mask {
            return [Some(m.ballot(low)), carry];
        }
        result::write(m, inst, self.signature.result, [low, high]);
        [None, carry]
    }

    #[inline(always)]
    fn write_masks(&self, m: &mut M, inst: &Inst, [mask, carry]: [Option<U64<M::Alu>>; 2]) {
        if let (Some(mask), Place::Sgpr(index)) = (mask, inst.dst.place) {
            m.set_mask(index, mask);
        }
        if let (Some(carry), Place::Sgpr(index)) = (carry, inst.carry.place) {
            m.set_mask(index, carry);
        }
        if let (Some(mask), true) = (mask, self.sets_exec) {
            m.set_mask(sgpr::EXEC, mask);
        }
    }

    #[inline(never)]
    fn execute_in_full(&self, m: &mut M, inst: &Inst) {
        let format = self.signature.result;
        let shuffled = dpp::shuffle(m, inst, self.signature.sources[0]);
        let first = shuffled.as_ref().map(|shuffled| shuffled.rows);
        if self.layout == Layout::Packed {
            let halves = [Pick::PackedLow, Pick::PackedHigh].map(|pick| self.evaluate(m, inst, pick, first)[0]);
            return dpp::within(m, shuffled, |m| result::write_packed(m, inst, format, halves));
        }
        let results = self.evaluate(m, inst, Pick::Single, first);
        let masks = dpp::within(m, shuffled, |m| self.write_lanes(m, inst, results));
        self.write_masks(m, inst, masks);
    }

    /// `first` stands in for the registers of the first source.
    fn evaluate(&self, m: &mut M, inst: &Inst, pick: Pick, first: Option<[M::Row; 2]>) -> [M::Row; 3] {
        let Signature { sources, result, .. } = *self.signature;
        let mut rows = [M::Row::default(); MOST_INPUTS];
        let mut count = 0;
        for (index, &format) in sources.iter().enumerate() {
            let [low, high] = source::fetch(m, inst, index, format, pick, first.filter(|_| index == 0));
            rows[count + format.rows() - 1] = high;
            rows[count] = low;
            count += format.rows();
        }
        let [low, high, carry] = (self.kernel)(m, &rows);
        let [low, high] = result::finish(m, inst, (sources, &rows), result, [low, high]);
        [low, high, carry]
    }
}

/// Whether nothing has to be done to whole operands or results.
#[inline(always)]
fn is_bare<M: Machine>(m: &M, inst: &Inst) -> bool {
    let Modifiers { abs, neg, op_sel, omod, clamp, .. } = inst.modifiers;
    abs | neg | op_sel | omod | u8::from(clamp) == 0 && m.mode().is_default()
}

/// Both halves read before either writes.
#[inline(never)]
pub fn execute_dual<M: Machine>([first, second]: &[Lanewise<M>; 2], m: &mut M, inst: &Inst) {
    let Extra::Dual(other) = &inst.extra else { return };
    let results = [(first, inst), (second, other)].map(
        #[inline(always)]
        |(half, inst)| {
            let row = if half.layout == Layout::Dwords && is_bare(m, inst) {
                half.evaluate_dwords(m, inst)
            } else {
                half.evaluate(m, inst, Pick::Single, None)[0]
            };
            (inst.dst.place, row)
        },
    );
    for (place, row) in results {
        if let Place::Vgpr(dst) = place {
            m.set_vgpr(dst, row);
        }
    }
}
