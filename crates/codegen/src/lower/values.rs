//! Pure values, slice by slice.

use ir::{KernelInput, Operator, Primitive, Value, Width};

use super::{Lowerer, Slices};

impl Lowerer<'_> {
    pub(super) fn scalar(&mut self, value: Value) -> Value {
        self.slices(value)[0]
    }

    pub(super) fn slices(&mut self, value: Value) -> Slices {
        if let Some(known) = &self.lowered[value.index()] {
            return known.clone();
        }
        let slices = self.lower_value(value);
        self.lowered[value.index()] = Some(slices.clone());
        slices
    }

    fn lower_value(&mut self, value: Value) -> Slices {
        let node = &self.kernel.graph[value];
        if self.to_pack.contains(&value) {
            let mask = self.packed(if node.varying { value } else { node.args[0] });
            self.stand_at(value, 0);
            if node.varying {
                return self.per_slice(|this, slice| this.unpack(mask, slice));
            }
            let none = self.g.equal_constant(mask, 0);
            let any = self.g.not(none);
            return self.uniform(if node.op == Operator::Any { any } else { mask });
        }
        let operands = if matches!(node.op, Operator::Field(_)) { &[][..] } else { &node.args };
        let args: Vec<Slices> = operands.iter().map(|&arg| self.slices(arg)).collect();
        self.stand_at(value, 0);
        let scalar = match node.op {
            Operator::Constant(bits) => self.g.constant(node.width, bits),
            Operator::Undefined => self.g.constant(node.width, 0),
            Operator::Input(input) => self.input(KernelInput::ALL[usize::from(input)], node.facts),
            Operator::ReadOnly(offset) => self.g.read_only(args[0][0], offset, node.width),
            Operator::Ballot => self.ballot(&args[0]),
            Operator::Any => self.any_of(&args[0]),
            Operator::ReadLane => {
                self.pick_slice(args[1][0], |this, slice| this.g.read_lane(args[0][slice], args[1][0]))
            }
            Operator::Primitive(primitive, width) if !node.varying => {
                self.g.apply(primitive, width, &args.iter().map(|arg| arg[0]).collect::<Slices>())
            }
            _ => return self.per_slice(|this, slice| this.lower_slice(value, &args, slice)),
        };
        self.uniform(scalar)
    }

    fn lower_slice(&mut self, value: Value, args: &[Slices], slice: usize) -> Value {
        let (node, first_lane) = (&self.kernel.graph[value], slice * self.g.lanes);
        match node.op {
            Operator::Table(ref lanes) => self.g.table(node.width, |lane| lanes[first_lane + lane]),
            Operator::Primitive(primitive, width) => {
                self.apply(primitive, width, &args.iter().map(|arg| arg[slice]).collect::<Slices>())
            }
            Operator::Field(offset) => {
                let dwords = &self.results[&node.args[0]][offset as usize / 4..];
                if node.width == Width::W64 {
                    self.g.pack(dwords[0][slice], dwords[1][slice])
                } else {
                    dwords[0][slice]
                }
            }
            Operator::LaneBit => self.unpack(args[0][0], slice),
            Operator::Permute => {
                let sources = args[1][slice];
                self.pick_slice(sources, |this, from| this.g.permute(args[0][from], sources))
            }
            ref op => unreachable!("{op:?} is lowered with its block, or removed by the passes"),
        }
    }

    /// For each lane, what `of_slice` gives for the slice that the lane number in `lanes` falls in.
    fn pick_slice(&mut self, lanes: Value, mut of_slice: impl FnMut(&mut Self, usize) -> Value) -> Value {
        let mut candidates: Slices = (0..self.slice_count).map(|slice| of_slice(self, slice)).collect();
        let mut bit = self.g.lanes as u64;
        while candidates.len() > 1 {
            let masked = self.g.and_constant(lanes, bit);
            let is_even = self.g.equal_constant(masked, 0);
            candidates = candidates.chunks(2).map(|pair| self.g.select(is_even, pair[0], pair[1])).collect();
            bit *= 2;
        }
        candidates[0]
    }

    /// The mask of the whole wave.
    pub(super) fn ballot(&mut self, bits: &Slices) -> Value {
        let width = self.kernel.graph.mask_width();
        let mut parts = Slices::new();
        for (slice, &bits) in bits.iter().enumerate() {
            let part = self.g.ballot(bits);
            let part = if width == Width::W64 { self.g.unary(Primitive::ZeroExtend, part) } else { part };
            parts.push(self.g.shift_left_constant(part, (slice * self.g.lanes) as u64));
        }
        // A shallow tree can be computed again in each fallback block that needs it.
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.g.or(pair[0], pair[1])).collect();
        }
        parts[0]
    }
}
