//! Keeping values that are a scalar plus a constant for each lane in that form. Where the constants cancel or
//! become equal, the value is a scalar.

use ir::Primitive::{self, *};
use ir::{Value, Width};

use super::Lowerer;

#[derive(Clone, Copy)]
pub struct Affine {
    pub scalar: Value,
    /// A constant or a table.
    pub table: Value,
}

impl Lowerer<'_> {
    pub(super) fn affine(&mut self, value: Value) -> Option<Affine> {
        let zero = self.g.constant(self.g[value].width, 0);
        let (scalar, table) = match self.g.made_by(Add, value) {
            Some([scalar, table]) if self.g.is_constant(table) => (scalar, table),
            _ if self.g.is_constant(value) => (zero, value),
            _ => (value, zero),
        };
        (!self.g[scalar].varying).then_some(Affine { scalar, table })
    }

    /// A primitive on one slice.
    pub(super) fn apply(&mut self, primitive: Primitive, width: Width, args: &[Value]) -> Value {
        let plain = self.g.apply(primitive, width, args);
        if !self.g[plain].varying || width == Width::Bool || self.affine(plain).is_some() {
            return plain;
        }
        self.keep_affine(primitive, width, args).unwrap_or(plain)
    }

    fn keep_affine(&mut self, primitive: Primitive, width: Width, args: &[Value]) -> Option<Value> {
        let mut args = [args[0], *args.last()?];
        if matches!(primitive, Mul | And | Or | Xor) && !self.g[args[0]].varying {
            args.reverse();
        }
        let [a, b] = [self.affine(args[0])?, self.affine(args[1])?];
        let constant = self.g.constant_of(args[1]).is_some();
        let (scalar, table) = match primitive {
            Add | Sub => (
                self.g.apply(primitive, width, &[a.scalar, b.scalar]),
                self.g.apply(primitive, width, &[a.table, b.table]),
            ),
            Or | Xor if self.g.are_disjoint(args[0], args[1]) => return self.keep_affine(Add, width, &args),
            Mul | ShiftLeft if constant => self.on_both(primitive, width, a, &args[1..]),
            Low => self.on_both(primitive, width, a, &[]),
            ZeroExtend if self.cannot_wrap(a) => self.on_both(primitive, width, a, &[]),
            ZeroExtend | SignExtend | High => {
                let parts = self.without_carries(a)?;
                self.on_both(primitive, width, parts, &[])
            }
            And | ShiftRight | ShiftRightSigned if constant => {
                let parts = self.without_carries(a)?;
                self.on_both(primitive, width, parts, &args[1..])
            }
            Or | Xor if constant => {
                let parts = self.without_carries(a)?;
                let low_bits = self.bits_below(parts.scalar);
                let [high, low] = [!low_bits, low_bits].map(|bits| self.g.and_constant(args[1], bits));
                (
                    self.g.apply(primitive, width, &[parts.scalar, high]),
                    self.g.apply(primitive, width, &[parts.table, low]),
                )
            }
            Less | LessSigned => {
                return self.compare_as_one(primitive, width, args).or_else(|| self.compare_narrowly(primitive, args));
            }
            _ => return None,
        };
        Some(self.g.add(scalar, table))
    }

    fn on_both(
        &mut self,
        primitive: Primitive,
        width: Width,
        Affine { scalar, table }: Affine,
        rest: &[Value],
    ) -> (Value, Value) {
        [scalar, table].map(|part| self.g.apply(primitive, width, &[&[part], rest].concat())).into()
    }

    fn cannot_wrap(&self, Affine { scalar, table }: Affine) -> bool {
        self.g[scalar].facts.max + self.g[table].facts.max <= u32::MAX.into()
    }

    /// The low bits that are known to be clear, short of the sign.
    fn bits_below(&self, scalar: Value) -> u64 {
        (1 << self.g[scalar].facts.trailing_zeros().min(self.g[scalar].width.bits() - 1)) - 1
    }

    /// The same value, as a scalar and a table that have no bit in common.
    fn without_carries(&mut self, Affine { scalar, table }: Affine) -> Option<Affine> {
        let low_bits = self.bits_below(scalar);
        let [high, low] = [!low_bits, low_bits].map(|bits| self.g.and_constant(table, bits));
        self.g.constant_of(high)?;
        Some(Affine { scalar: self.g.add(scalar, high), table: low })
    }

    /// A bound that cannot fall between the lanes of a slice gives them all the first lane's answer.
    fn compare_as_one(&mut self, primitive: Primitive, width: Width, mut args: [Value; 2]) -> Option<Value> {
        let lanes = usize::from(!self.g[args[0]].varying);
        let bound = if lanes == 0 { args[1] } else { self.g.add_constant(args[0], 1) };
        let whole = self.affine(args[lanes]).filter(|_| !self.g[bound].varying)?;
        let parts = self.without_carries(whole)?;
        let settled = self.g.and_constant(parts.table, !self.bits_below(bound));
        self.g.constant_of(settled)?;
        let first = self.g.lane_of(whole.table, 0)?;
        args[lanes] = self.g.add_constant(whole.scalar, first);
        Some(self.g.apply(primitive, width, &args))
    }

    /// Compares 64-bit lanes with a scalar bound in 32 bits, by their distances from the slice's own scalar. That is
    /// sound since the lanes differ from it only in its clear low bits, so none has wrapped around or changed its sign.
    fn compare_narrowly(&mut self, primitive: Primitive, mut args: [Value; 2]) -> Option<Value> {
        const BEYOND_ALL_LANES: u64 = 1 << 30;
        let lanes = usize::from(!self.g[args[0]].varying);
        let bound = Some(args[1 - lanes]).filter(|&it| !self.g[it].varying && self.g[it].width == Width::W64)?;
        let whole = self.affine(args[lanes])?;
        let parts = self.without_carries(whole).filter(|parts| self.g[parts.table].facts.max < BEYOND_ALL_LANES)?;
        let (is_below, distance) =
            (self.g.apply(primitive, Width::W64, &[bound, parts.scalar]), self.g.sub(bound, parts.scalar));
        let (is_near, near) = (self.g.less_constant(distance, BEYOND_ALL_LANES), self.g.unary(Low, distance));
        let [below, beyond] = [u32::MAX, BEYOND_ALL_LANES as u32].map(|limit| self.number(limit));
        let distance = self.g.select(is_near, near, beyond);
        args[1 - lanes] = self.g.select(is_below, below, distance);
        args[lanes] = self.g.unary(Low, parts.table);
        Some(self.g.apply(LessSigned, Width::W32, &args))
    }
}
