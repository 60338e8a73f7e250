//! Small pieces of the sliced graph: plain loads and stores, the context's fields, and two-way choices.

use ir::{Block, Facts, Ordering, Primitive, Terminator, Value, Width};

use super::{Lowerer, Slices};
use crate::effect::{LaneLayout, Prefetch, SliceEffect, SliceTransfer};

/// The offset of a field of [`Context`](crate::abi::Context).
macro_rules! field {
    ($name:ident) => {
        std::mem::offset_of!($crate::abi::Context, $name) as u32
    };
}
pub(super) use field;

/// How often the second way of a choice is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Otherwise {
    Seldom,
    Perhaps,
}

impl Lowerer<'_> {
    pub(super) fn number(&mut self, bits: u32) -> Value {
        self.g.constant(Width::W32, bits.into())
    }

    pub(super) fn truth(&mut self, holds: bool) -> Value {
        self.g.constant(Width::Bool, holds.into())
    }

    /// `base + index * scale`, for an unsigned 32-bit index.
    pub(super) fn element(&mut self, base: Value, index: Value, scale: u64) -> Value {
        let index = self.g.unary(Primitive::ZeroExtend, index);
        let offset = self.g.mul_constant(index, scale);
        self.g.add(base, offset)
    }

    pub(super) fn context_address(&mut self, offset: u32) -> Value {
        let context = self.g.input(0, Width::W64, Facts::address(64));
        self.g.add_constant(context, offset.into())
    }

    /// A field that stays the same for the whole call.
    pub(super) fn setting(&mut self, offset: u32, width: Width) -> Value {
        let context = self.context_address(0);
        self.g.read_only(context, offset, width)
    }

    pub(super) fn variable(&mut self, offset: u32) -> Value {
        let address = self.context_address(offset);
        self.load_scalar(address, 4, Ordering::Fixed)
    }

    pub(super) fn set_variable(&mut self, offset: u32, value: Value) {
        let address = self.context_address(offset);
        self.store_scalar(address, value);
    }

    pub(super) fn count(&mut self, slot: u32, amount: Value) {
        let table = self.setting(field!(counts), Width::W64);
        let address = self.g.add_constant(table, 8 * u64::from(slot));
        let before = self.load_scalar(address, 8, Ordering::Fixed);
        let after = self.g.add(before, amount);
        self.store_scalar(address, after);
    }

    pub(super) fn effect(&mut self, effect: SliceEffect, ordering: Ordering, args: &[Value], varying: bool) -> Value {
        self.effects.push(effect);
        self.g.effect(self.block, self.effects.len() - 1, ordering, args, varying)
    }

    /// An effect whose own value is a scalar as wide as its last operand.
    pub(super) fn fixed(&mut self, effect: SliceEffect, args: &[Value]) -> Value {
        let (value, width) =
            (self.effect(effect, Ordering::Fixed, args, false), args.last().map(|&arg| self.g[arg].width));
        self.g[value].width = width.unwrap_or(Width::W32);
        let ones = self.g[value].width.ones();
        self.g.assume(value, Facts::at_most(ones))
    }

    fn transfer(&mut self, address: Value, bytes: u8, layout: LaneLayout) -> (Value, SliceTransfer) {
        let (base, displacement) = self.displacement_of(address);
        (base, SliceTransfer { bytes, displacement: displacement as i32, layout, prefetch: Prefetch::No })
    }

    /// Returns the dwords. `mask` belongs to [`LaneLayout::Masked`].
    pub(super) fn load(
        &mut self,
        address: Value,
        bytes: u8,
        layout: LaneLayout,
        mask: Option<Value>,
        ordering: Ordering,
    ) -> Vec<Value> {
        let varying = layout != LaneLayout::Scalar;
        let (base, transfer) = self.transfer(address, bytes, layout);
        let base = if transfer.layout == LaneLayout::Pointers { self.g.splat(base) } else { base };
        let args: Vec<Value> = [base].into_iter().chain(mask.map(|mask| self.g.splat(mask))).collect();
        let load = self.effect(SliceEffect::Load(transfer), ordering, &args, varying);
        let facts = Facts::at_most(u64::from(u32::MAX) >> (32 - 8 * bytes.min(4)));
        let dword = |offset| {
            let field = self.g.field(load, offset, Width::W32);
            self.g.assume(field, facts)
        };
        (0..bytes.into()).step_by(4).map(dword).collect()
    }

    pub(super) fn store(
        &mut self,
        address: Value,
        bytes: u8,
        layout: LaneLayout,
        dwords: &[Value],
        mask: Option<Value>,
    ) {
        let (base, transfer) = self.transfer(address, bytes, layout);
        let mut args = vec![base];
        match dwords {
            &[low, high] => args.push(self.g.pack(low, high)),
            _ => args.extend(dwords),
        }
        args.extend(mask);
        if transfer.layout != LaneLayout::Scalar {
            args[1..].iter_mut().for_each(|data| *data = self.g.splat(*data));
        }
        self.effect(SliceEffect::Store(transfer), Ordering::Fixed, &args, false);
    }

    /// Up to 8 bytes.
    pub(super) fn load_scalar(&mut self, address: Value, bytes: u8, ordering: Ordering) -> Value {
        let low = self.load(address, bytes, LaneLayout::Scalar, None, ordering)[0];
        if bytes == 8 { self.g.field(self.g[low].args[0], 0, Width::W64) } else { low }
    }

    pub(super) fn store_scalar(&mut self, address: Value, value: Value) {
        self.store(address, (self.g[value].width.bits() / 8) as u8, LaneLayout::Scalar, &[value], None);
    }

    /// Writes every lane of the wave, one after the other.
    pub(super) fn store_row(&mut self, address: Value, row: &Slices) {
        let bytes = self.g[row[0]].width.bits() / 8;
        self.per_slice::<(), ()>(|this, slice| {
            let address = this.g.add_constant(address, (slice * this.g.lanes) as u64 * u64::from(bytes));
            this.store(address, bytes as u8, LaneLayout::Dense, &[row[slice]], None);
        });
    }

    /// Of 4 or 8 bytes for each lane.
    pub(super) fn load_row(&mut self, address: Value, bytes: u8) -> Slices {
        self.per_slice(|this, slice| {
            let address = this.g.add_constant(address, (slice * this.g.lanes) as u64 * u64::from(bytes));
            let low = this.load(address, bytes, LaneLayout::Dense, None, Ordering::Read)[0];
            if bytes == 8 { this.g.field(this.g[low].args[0], 0, Width::W64) } else { low }
        })
    }

    /// A truth value becomes 0 or 1.
    pub(super) fn as_number(&mut self, value: Value) -> Value {
        let [set, clear] = [1, 0].map(|bit| self.number(bit));
        if self.g[value].width == Width::Bool { self.g.select(value, set, clear) } else { value }
    }

    pub(super) fn all_of(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        let always = self.truth(true);
        let every_lane = conditions.into_iter().fold(always, |all, condition| self.g.and(all, condition));
        let exceptions = self.g.not(every_lane);
        let any = self.g.any(exceptions);
        self.g.not(any)
    }

    pub(super) fn any_of(&mut self, conditions: &[Value]) -> Value {
        let never = self.truth(false);
        let some_lane = conditions.iter().fold(never, |any, &condition| self.g.or(any, condition));
        self.g.any(some_lane)
    }

    /// Ends the block. Returns those for when the condition holds and for when it does not.
    pub(super) fn fork(&mut self, condition: Value, otherwise: Otherwise) -> [Block; 2] {
        let targets = [self.g.new_block(), self.g.new_block()];
        self.g.terminate(self.block, Terminator::Branch(condition, targets));
        if otherwise == Otherwise::Seldom {
            self.unlikely.push(targets[1]);
        }
        targets
    }

    /// Returns from the call unless the condition holds.
    pub(super) fn require(&mut self, condition: Value) {
        [self.block, _] = self.fork(condition, Otherwise::Seldom);
    }

    /// Both ways give the same number of rows.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> Vec<Slices>,
        otherwise: Otherwise,
        fallback: impl FnOnce(&mut Self) -> Vec<Slices>,
    ) -> Vec<Slices> {
        if let Some(known) = self.g.constant_of(condition) {
            return if known != 0 { usual(self) } else { fallback(self) };
        }
        let [first, second] = self.fork(condition, otherwise);
        self.g[first].fallback = self.g[self.block].fallback;
        self.g[second].fallback = true;
        let joined = self.g.new_block();
        self.g[joined].fallback = self.g[self.block].fallback;
        self.block = first;
        let usual = usual(self);
        self.g.terminate(self.block, Terminator::Jump(joined));
        self.block = second;
        let was_seldom = self.is_seldom;
        self.is_seldom |= otherwise == Otherwise::Seldom;
        let fallback = fallback(self);
        self.is_seldom = was_seldom;
        self.g.terminate(self.block, Terminator::Jump(joined));
        self.block = joined;
        let mut merge = |(&a, &b): (&Value, &Value)| {
            let phi = self.g.phi(joined, self.g[a].width, self.g[a].varying || self.g[b].varying);
            self.g[phi].args.extend([a, b]);
            phi
        };
        usual.iter().zip(&fallback).map(|(a, b)| a.iter().zip(b).map(&mut merge).collect()).collect()
    }
}
