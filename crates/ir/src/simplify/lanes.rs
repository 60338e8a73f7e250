//! Operations across lanes, and between lanes and masks.

use crate::Primitive::*;
use crate::{Graph, Operator, Value, Width};

impl Graph {
    pub fn mask_width(&self) -> Width {
        if self.lanes > 32 { Width::W64 } else { Width::W32 }
    }

    pub fn ballot(&mut self, bits: Value) -> Value {
        let width = self.mask_width();
        if self.is_constant(bits) {
            let mask = (0..self.lanes).fold(0, |mask, lane| mask | self.lane_of(bits, lane).unwrap_or(0) << lane);
            return self.constant(width, mask);
        }
        if !self[bits].varying {
            let [all, none] = [u64::MAX >> (64 - self.lanes), 0].map(|mask| self.constant(width, mask));
            return self.select(bits, all, none);
        }
        self.share(Operator::Ballot, &[bits], width)
    }

    /// Looks through the scalar arithmetic on masks, to the comparisons that they came from.
    pub fn lane_bit(&mut self, mask: Value) -> Value {
        if let Some(bits) = self.constant_of(mask) {
            return self.table(Width::Bool, |lane| bits >> lane);
        }
        let key = (Operator::LaneBit, [mask].as_slice().into());
        if let Some(&known) = self.projections.get(&key) {
            return self.resolve(known);
        }
        let node = self[mask].clone();
        let found = match node.op {
            Operator::Ballot => node.args[0],
            Operator::Primitive(primitive @ (And | Or | Xor), _) => {
                let args = [0, 1].map(|index| self.lane_bit(node.args[index]));
                self.apply(primitive, Width::Bool, &args)
            }
            Operator::Primitive(Select, _) => {
                let [yes, no] = [1, 2].map(|index| self.lane_bit(node.args[index]));
                self.select(node.args[0], yes, no)
            }
            _ => {
                let projected = self.project(Operator::LaneBit, &[mask], Width::Bool, true);
                return projected.unwrap_or_else(|| self.share(Operator::LaneBit, &[mask], Width::Bool));
            }
        };
        self.projections.insert(key, found);
        found
    }

    pub fn any(&mut self, bits: Value) -> Value {
        if !self[bits].varying {
            return bits;
        }
        if self.is_constant(bits) {
            return self.constant(Width::Bool, 1);
        }
        if let Operator::Primitive(primitive @ (And | Or), _) = self[bits].op
            && self[bits].args.iter().any(|&arg| !self[arg].varying)
        {
            let args = [0, 1].map(|index| self[bits].args[index]).map(|arg| self.any(arg));
            return self.apply(primitive, Width::Bool, &args);
        }
        self.share(Operator::Any, &[bits], Width::Bool)
    }

    /// The same as [`Self::any`], if `bits` compares a table with a scalar: its least or its greatest lane decides. That
    /// is no general rule, since a back end for threads knows an `if` by its `Any`.
    pub(crate) fn compare_best_lane(&mut self, bits: Value) -> Option<Value> {
        let negated = self.made_by_constant(Xor, bits).map(|(comparison, _)| comparison);
        let node = self[negated.unwrap_or(bits)].clone();
        let Operator::Primitive(primitive @ (Less | LessSigned), width) = node.op else { return None };
        let side = (0..2).find(|&side| self.is_constant(node.args[side]) && !self[node.args[1 - side]].varying)?;
        let bias = if primitive == LessSigned { 1 << (width.bits() - 1) } else { 0 };
        let lanes = (0..self.lanes).filter_map(|lane| Some(self.lane_of(node.args[side], lane)? ^ bias));
        let best = if (side == 0) == negated.is_none() { lanes.min() } else { lanes.max() };
        let mut args = node.args;
        args[side] = self.constant(width, best? ^ bias);
        let holds = self.apply(primitive, width, &args);
        Some(if negated.is_some() { self.not(holds) } else { holds })
    }

    pub fn read_lane(&mut self, value: Value, lane: Value) -> Value {
        let width = self[value].width;
        if !self[value].varying {
            return value;
        }
        if let Some(index) = self.constant_of(lane).map(|index| index as usize % self.lanes) {
            if let Some(bits) = self.lane_of(value, index) {
                return self.constant(width, bits);
            }
            // Scalars that were spilled to a lane come back as themselves.
            if let Some([condition, yes, no]) = self.made_by(Select, value)
                && let Some(taken) = self.lane_of(condition, index)
            {
                return self.read_lane(if taken != 0 { yes } else { no }, lane);
            }
            if self.lanes >= 32
                && let Some(phi) = self.project(Operator::ReadLane, &[value, lane], width, false)
            {
                return phi;
            }
        }
        self.share(Operator::ReadLane, &[value, lane], width)
    }

    pub fn permute(&mut self, value: Value, sources: Value) -> Value {
        if !self[value].varying || !self[sources].varying {
            return self.read_lane(value, sources);
        }
        let from: Option<Vec<usize>> =
            (0..self.lanes).map(|lane| Some(self.lane_of(sources, lane)? as usize % self.lanes)).collect();
        match (from, self[value].op.clone()) {
            (Some(from), _) if from.iter().copied().eq(0..self.lanes) => value,
            (Some(from), Operator::Table(lanes)) => self.table(self[value].width, |lane| lanes[from[lane]]),
            _ => self.share(Operator::Permute, &[value, sources], self[value].width),
        }
    }

    /// Constants are left as they are.
    pub fn splat(&mut self, value: Value) -> Value {
        if self[value].varying || self.is_constant(value) {
            value
        } else {
            self.share(Operator::Splat, &[value], self[value].width)
        }
    }

    pub(crate) fn blend(&mut self, mask: Value, new: Value, old: Value) -> Value {
        match (self.constant_of(mask), &self[old]) {
            (Some(0), _) => old,
            (Some(_), _) => new,
            (_, node) if node.op == Operator::Undefined || new == old => new,
            (_, node) if node.op == Operator::Blend && node.args[0] == mask => self.blend(mask, new, node.args[2]),
            _ => self.share(Operator::Blend, &[mask, new, old], self[new].width),
        }
    }

    pub(crate) fn active(&mut self, value: Value, mask: Value) -> Value {
        let node = &self[value];
        match node.op {
            _ if self.constant_of(mask) == Some(1) || self.is_constant(value) => value,
            Operator::Blend if node.args[0] == mask => self.active(node.args[1], mask),
            Operator::Active if node.args[1] == mask => value,
            Operator::Primitive(And, Width::Bool) if node.args.contains(&mask) => {
                self.active(node.args[usize::from(node.args[0] == mask)], mask)
            }
            Operator::Blend | Operator::Phi(_) | Operator::Active => {
                self.share(Operator::Active, &[value, mask], node.width)
            }
            _ if node.width == Width::Bool => self.share(Operator::Active, &[value, mask], Width::Bool),
            _ => value,
        }
    }
}
