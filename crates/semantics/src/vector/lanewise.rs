//! Instructions whose lanes do not depend on each other: the frame around one lane's arithmetic.

use isa::{Extra, Inst, Modifiers, Op, Place, sgpr};

use super::format::Format;
use super::source::{self, Pick};
use super::{dpp, result};
use crate::Machine;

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
    Single,
    /// Two values side by side.
    Packed,
    /// `v_cmpx`: the result also becomes EXEC.
    SetsExec,
}

pub struct Lanewise<M: Machine> {
    signature: &'static Signature,
    kernel: Kernel<M>,
    layout: Layout,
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
        Self { signature, kernel, layout: Layout::Single }
    }

    pub(super) fn laid_out_for(self, op: Op) -> Self {
        let Signature { sources, result, carries } = *self.signature;
        let layout = if op.name().starts_with("v_pk_") {
            Layout::Packed
        } else if op.name().starts_with("v_cmpx_") {
            Layout::SetsExec
        } else if !carries && sources.iter().chain([&result]).all(|format| format.bits() == 32 && !format.is_pair()) {
            Layout::Dwords
        } else {
            Layout::Single
        };
        Self { layout, ..self }
    }

    #[inline(always)]
    pub fn execute(&self, m: &mut M, inst: &Inst) {
        if let (Extra::None, Place::Vgpr(dst), true) = (&inst.extra, inst.dst.place, self.is_bare(m, inst)) {
            let row = self.evaluate_bare(m, inst);
            m.set_vgpr(dst, row);
        } else {
            self.execute_in_full(m, inst);
        }
    }

    /// Whether nothing has to be done to the operands or the result.
    #[inline(always)]
    fn is_bare(&self, m: &M, inst: &Inst) -> bool {
        self.layout == Layout::Dwords && inst.modifiers == Modifiers::default() && m.mode().is_default()
    }

    #[inline(always)]
    fn evaluate_bare(&self, m: &mut M, inst: &Inst) -> M::Row {
        let mut rows = [source::dword(m, inst, 0, Format::U32); MOST_INPUTS];
        for (index, row) in rows.iter_mut().enumerate().take(self.signature.sources.len()).skip(1) {
            *row = source::dword(m, inst, index, Format::U32);
        }
        (self.kernel)(m, &rows)[0]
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
        let [low, high, carry] = self.evaluate(m, inst, Pick::Single, first);
        let [mask, carry] = dpp::within(m, shuffled, |m| {
            let carry = self.signature.carries.then(|| m.ballot(carry));
            if format != Format::Mask {
                result::write(m, inst, format, [low, high]);
            }
            [(format == Format::Mask).then(|| m.ballot(low)), carry]
        });
        for (value, operand) in [(mask, inst.dst), (carry, inst.carry)] {
            if let (Some(value), Place::Sgpr(index)) = (value, operand.place) {
                m.set_mask(index, value);
            }
        }
        if let (Some(mask), Layout::SetsExec) = (mask, self.layout) {
            m.set_mask(sgpr::EXEC, mask);
        }
    }

    /// `first` stands in for the registers of the first source.
    fn evaluate(&self, m: &mut M, inst: &Inst, pick: Pick, first: Option<[M::Row; 2]>) -> [M::Row; 3] {
        let Signature { sources, result, .. } = *self.signature;
        let mut rows = None;
        let mut count = 0;
        for (index, &format) in sources.iter().enumerate() {
            let [low, high] = source::fetch(m, inst, index, format, pick, first.filter(|_| index == 0));
            let rows = rows.get_or_insert([low; MOST_INPUTS]);
            rows[count + format.rows() - 1] = high;
            rows[count] = low;
            count += format.rows();
        }
        let rows = rows.expect("every lanewise meaning has a source");
        let [low, high, carry] = (self.kernel)(m, &rows);
        let [low, high] = result::finish(m, inst, (sources, &rows), result, [low, high]);
        [low, high, carry]
    }
}

/// Both halves read before either writes.
#[inline(never)]
pub fn execute_dual<M: Machine>([first, second]: &[Lanewise<M>; 2], m: &mut M, inst: &Inst) {
    let Extra::Dual(other) = &inst.extra else { return };
    let results = [(first, inst), (second, other)].map(|(half, inst)| {
        let row = if half.is_bare(m, inst) {
            half.evaluate_bare(m, inst)
        } else {
            half.evaluate(m, inst, Pick::Single, None)[0]
        };
        (inst.dst.place, row)
    });
    for (place, row) in results {
        if let Place::Vgpr(dst) = place {
            m.set_vgpr(dst, row);
        }
    }
}
