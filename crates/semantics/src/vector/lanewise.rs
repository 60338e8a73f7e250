//! Instructions whose lanes do not depend on each other: the frame around one lane's arithmetic.

use isa::{Extra, Inst, Op, Place, sgpr};

use super::denormals::Exception;
use super::format::Format;
use super::source::{self, Pick};
use super::{dpp, result};
use crate::facts::{LaneClass, LaneOperation};
use crate::{Machine, U64};

/// Three 64-bit sources and a mask.
pub const MOST_INPUTS: usize = 7;

/// [`Machine::map_into`] for one [`LaneFunction`].
type Kernel<M> = fn(&mut M, &[<M as Machine>::Row; MOST_INPUTS], &mut [<M as Machine>::Row; 3]);

pub struct Signature {
    pub sources: &'static [Format],
    pub result: Format,
    pub carries: bool,
    /// Code has many instructions with this function, so an engine may spend more code on it.
    pub is_common: bool,
}

impl Signature {
    /// Whether the first source is one dword that code often takes from a scalar register or a constant.
    pub const fn favours_scalar_first(&self) -> bool {
        self.is_common
            && matches!(
                (self.sources, self.result),
                ([Format::U32 | Format::I32 | Format::F32, _, ..], _) | ([Format::U32], Format::U32)
            )
    }

    /// Whether it is so common and so simple that the call of it is much of its cost.
    pub const fn is_light(&self) -> bool {
        self.is_common
            && matches!(self.sources, [Format::U32 | Format::I32 | Format::F32, ..])
            && self.result.bits() != 64
            && self.high_words() == 0
    }

    /// A bit for each input that is the high word of a source.
    pub const fn high_words(&self) -> u8 {
        let (mut words, mut source, mut input) = (0, 0, 0);
        while source < self.sources.len() {
            input += self.sources[source].rows();
            words |= (self.sources[source].rows() as u8 - 1) << (input - 1);
            source += 1;
        }
        words
    }

    /// Whether it works on 64 bits throughout: some source has them, and the result has too or is a mask.
    pub const fn is_wide(&self) -> bool {
        self.high_words() != 0 && matches!(self.result.bits(), 1 | 64)
    }

    /// The last input is then a truth value.
    pub const fn reads_mask(&self) -> bool {
        matches!(self.sources, [.., Format::Mask])
    }

    /// The last output is then a truth value.
    pub const fn makes_mask(&self) -> bool {
        self.carries || matches!(self.result, Format::Mask)
    }
}

/// One lane's arithmetic as a type, from the sources' rows in order to the result's rows and then the carry.
pub trait LaneFunction<M: Machine, const I: usize, const O: usize> {
    const SIGNATURE: &'static Signature;

    fn apply(lane: [M::Alu; I]) -> [M::Alu; O];
}

pub struct Lanewise<M: Machine> {
    pub(super) signature: &'static Signature,
    kernel: Kernel<M>,
    pub(super) handlers: M::LaneHandlers,
    /// Two values lie side by side.
    pub(super) is_packed: bool,
    /// `v_cmpx`: the result also becomes EXEC.
    pub(super) sets_exec: bool,
    pub(super) denormals: Option<Exception>,
}

impl<M: Machine> Clone for Lanewise<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Machine> Copy for Lanewise<M> {}

/// Makes a [`Lanewise`] from a closure-like meaning. `-> kind, carry` returns a pair with the carry, and a row
/// of a table names its opcodes first.
macro_rules! lane {
    ($(for $($op:ident)+,)? |$($name:ident: $kind:ty),*| -> $result:ty $body:block) => {
        $crate::vector::lanewise::lane!(@ [$($($op)+)?] false, |$($name: $kind),*| -> $result { ($body, $crate::Bool::from(false)) })
    };
    ($(for $($op:ident)+,)? |$($name:ident: $kind:ty),*| -> $result:ty, carry $body:block) => {
        $crate::vector::lanewise::lane!(@ [$($($op)+)?] true, |$($name: $kind),*| -> $result $body)
    };
    (@ [$($op:ident)*] $carries:literal, |$($name:ident: $kind:ty),*| -> $result:ty $body:block) => {{
        use $crate::vector::format::Kind;
        use $crate::vector::lanewise::{LaneFunction, Lanewise, Signature};
        const INPUTS: usize = 0 $(+ <$kind>::FORMAT.rows())*;
        const OUTPUTS: usize = <$result>::FORMAT.rows() + $carries as usize;
        struct ThisRow;
        impl<M: $crate::Machine> LaneFunction<M, INPUTS, OUTPUTS> for ThisRow {
            const SIGNATURE: &'static Signature = &Signature {
                sources: &[$(<$kind>::FORMAT),*],
                result: <$result>::FORMAT,
                carries: $carries,
                is_common: $crate::vector::plain::is_common(&[$(isa::Op::$op),*]),
            };

            #[inline(always)]
            fn apply(lane: [M::Alu; INPUTS]) -> [M::Alu; OUTPUTS] {
                let mut lane = &lane[..];
                $(let $name = <$kind>::take(&mut lane);)*
                #[allow(unused_braces)]
                let (value, carry): ($crate::LaneValue<M::Alu, <$result as Kind>::Held>, $crate::Bool<M::Alu>) = $body;
                let [low, high] = <$result>::split(value);
                let outputs = [low, if <$result>::FORMAT.rows() == 2 { high } else { carry.0 }, carry.0];
                *outputs.first_chunk().expect("there are up to three outputs")
            }
        }
        Lanewise::<M>::new::<ThisRow, INPUTS, OUTPUTS>()
    }};
}

/// Defines a function from opcodes to their [`Lanewise`] meanings. Given a second name, it also defines a function to
/// their classes, and each section of the table starts with the [`LaneOperation`] of its rows.
macro_rules! lanewise_table {
    (pub fn $table:ident, $class:ident; $([$operation:ident] $(
        $($op:ident)|+ => |$($name:ident: $kind:ty),*| -> $result:ty $(, $carry:ident)? $body:block
    )*)*) => {
        $crate::vector::lanewise::lanewise_table! {
            pub fn $table;
            $($($($op)|+ => |$($name: $kind),*| -> $result $(, $carry)? $body)*)*
        }

        pub fn $class(op: isa::Op) -> Option<$crate::facts::LaneClass> {
            use $crate::vector::format::{Format, Kind};
            let (operation, formats): (_, &[Format]) = match op {
                $($($(isa::Op::$op)|+ => {
                    ($crate::facts::LaneOperation::$operation, &[$(<$kind>::FORMAT,)* <$result>::FORMAT])
                })*)*
                _ => return None,
            };
            Some($crate::vector::lanewise::class_of_row(op, operation, formats))
        }
    };
    ($(#[$doc:meta])* pub fn $table:ident; $(
        $($op:ident)|+ => |$($name:ident: $kind:ty),*| -> $result:ty $(, $carry:ident)? $body:block
    )*) => {
        $(#[$doc])*
        pub fn $table<M: $crate::Machine>(op: isa::Op) -> Option<$crate::vector::Lanewise<M>> {
            Some(match op {
                $($(isa::Op::$op)|+ => {
                    $crate::vector::lanewise::lane!(for $($op)+, |$($name: $kind),*| -> $result $(, $carry)? $body)
                })*
                _ => return None,
            })
        }
    };
}

pub(crate) use {lane, lanewise_table};

/// `formats` are those of the sources, and then that of the result.
pub(super) fn class_of_row(op: Op, operation: LaneOperation, formats: &[Format]) -> LaneClass {
    let sources = &formats[..formats.len() - 1];
    LaneClass {
        mask_source: sources.iter().position(|&format| format == Format::Mask),
        has_doubles: formats.contains(&Format::F64),
        has_pairs: is_packed(op) && sources[0].bits() == 32,
        ..LaneClass::new(operation)
    }
}

fn is_packed(op: Op) -> bool {
    op.name().starts_with("v_pk_")
}

pub(super) fn sets_exec(op: Op) -> bool {
    op.name().starts_with("v_cmpx_")
}

impl<M: Machine> Lanewise<M> {
    #[inline(always)]
    pub fn new<F: LaneFunction<M, I, O>, const I: usize, const O: usize>() -> Self {
        let (kernel, handlers) = (M::map_into::<F, I, O>, M::lane_handlers::<F, I, O>());
        Self { signature: F::SIGNATURE, kernel, handlers, is_packed: false, sets_exec: false, denormals: None }
    }

    pub(super) fn laid_out_for(self, op: Op) -> Self {
        Self { is_packed: is_packed(op), sets_exec: sets_exec(op), denormals: Exception::of(op), ..self }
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
    pub fn execute(&self, m: &mut M, inst: &Inst) {
        let format = self.signature.result;
        let shuffled = dpp::shuffle(m, inst, self.signature.sources[0]);
        let first = shuffled.as_ref().map(|shuffled| shuffled.rows);
        if self.is_packed {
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
        let mode = m.mode();
        if let Some(exception) = self.denormals {
            m.set_mode(exception.applied_to(mode, m.architecture()));
        }
        let mut rows = [M::Row::default(); MOST_INPUTS];
        let mut count = 0;
        for (index, &format) in sources.iter().enumerate() {
            let [low, high] = source::fetch(m, inst, index, format, pick, first.filter(|_| index == 0));
            rows[count + format.rows() - 1] = high;
            rows[count] = low;
            count += format.rows();
        }
        let mut outputs = m.room_for_results();
        (self.kernel)(m, &rows, &mut outputs);
        let [low, high, carry] = [0, result.rows() - 1, result.rows()].map(|index| outputs[index]);
        let [low, high] = result::finish(m, inst, (sources, &rows), result, [low, high]);
        m.set_mode(mode);
        [low, high, carry]
    }
}

/// Both halves read before either writes.
#[inline(never)]
pub fn execute_dual<M: Machine>([first, second]: &[Lanewise<M>; 2], m: &mut M, inst: &Inst) {
    let Extra::Dual(other) = &inst.extra else { return };
    let results =
        [(first, inst), (second, other)].map(|(half, inst)| (inst.dst, half.evaluate(m, inst, Pick::Single, None)));
    for (dst, rows) in results {
        if let Place::Vgpr(first) = dst.place {
            (first..first + u16::from(dst.dwords)).zip(rows).for_each(|(register, row)| m.set_vgpr(register, row));
        }
    }
}
