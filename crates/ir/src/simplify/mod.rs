//! Making a pure value, in its simplest form.

mod arithmetic;
mod bits;
mod flushes;
mod lanes;
mod pairs;

use crate::graph::Args;
use crate::{Graph, Operator, Primitive, Value, Width};

/// Methods for the binary primitives that passes write out by hand.
macro_rules! binary {
    ($($method:ident, $with_constant:ident: $primitive:ident;)*) => {$(
        pub fn $method(&mut self, a: Value, b: Value) -> Value {
            self.apply(Primitive::$primitive, self[a].width, &[a, b])
        }

        pub fn $with_constant(&mut self, a: Value, bits: u64) -> Value {
            let constant = self.constant(Primitive::$primitive.operand_width(self[a].width, 1), bits);
            self.$method(a, constant)
        }
    )*};
}

impl Graph {
    binary! {
        add, add_constant: Add;
        mul, mul_constant: Mul;
        and, and_constant: And;
        or, or_constant: Or;
        xor, xor_constant: Xor;
        shift_left, shift_left_constant: ShiftLeft;
        shift_right, shift_right_constant: ShiftRight;
        equal, equal_constant: Equal;
        less, less_constant: Less;
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.apply(Primitive::Sub, self[a].width, &[a, b])
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.xor_constant(a, u64::MAX)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.apply(Primitive::Select, self[yes].width, &[condition, yes, no])
    }

    pub fn unary(&mut self, primitive: Primitive, a: Value) -> Value {
        self.apply(primitive, self[a].width, &[a])
    }

    pub fn pack(&mut self, low: Value, high: Value) -> Value {
        self.apply(Primitive::Pack, Width::W32, &[low, high])
    }

    pub fn idiom(&mut self, idiom: semantics::Idiom, args: &[Value], width: Width) -> Value {
        self.share(Operator::Idiom(idiom), args, width)
    }

    pub fn apply(&mut self, primitive: Primitive, width: Width, args: &[Value]) -> Value {
        let mut args = Args::from_slice(args);
        let result = primitive.result_width(width);
        if args.iter().all(|&arg| self.is_constant(arg)) {
            return self.fold(primitive, width, &args);
        }
        // Constants go last.
        if commutes(primitive) && (self.is_constant(args[0]), args[0]) > (self.is_constant(args[1]), args[1]) {
            args.swap(0, 1);
        }
        let op = Operator::Primitive(primitive, width);
        let simpler = self
            .simplify_arithmetic(primitive, width, &args)
            .or_else(|| self.simplify_bits(primitive, width, &args))
            .or_else(|| self.simplify_pair(primitive, &args));
        match simpler {
            Some(simpler) => simpler,
            None if self.facts_of(&op, &args, result).possible == 0 => self.constant(result, 0),
            None => self.share(op, &args, result),
        }
    }

    fn fold(&mut self, primitive: Primitive, width: Width, args: &[Value]) -> Value {
        let result = primitive.result_width(width);
        let lane = |lane: usize| {
            let operand = |index: usize| args.get(index).and_then(|&arg| self.lane_of(arg, lane)).unwrap_or(0);
            primitive.evaluate(width, [0, 1, 2].map(operand))
        };
        if args.iter().any(|&arg| self[arg].varying) {
            let lanes: Vec<u64> = (0..self.lanes).map(lane).collect();
            self.table(result, |lane| lanes[lane])
        } else {
            self.constant(result, lane(0))
        }
    }

    /// The pure operation of `value`, on other operands.
    pub(crate) fn remake(&mut self, value: Value, args: &[Value]) -> Value {
        self.remade = (self.resolve(value) == value).then_some(value);
        let new = self.make(self[value].op.clone(), args, self[value].width);
        self.remade = None;
        new
    }

    pub(crate) fn make(&mut self, op: Operator, args: &[Value], width: Width) -> Value {
        match op {
            Operator::Primitive(primitive, width) => self.apply(primitive, width, args),
            Operator::Ballot => self.ballot(args[0]),
            Operator::LaneBit => self.lane_bit(args[0]),
            Operator::Any => self.any(args[0]),
            Operator::ReadLane => self.read_lane(args[0], args[1]),
            Operator::Permute => self.permute(args[0], args[1]),
            Operator::Blend => self.blend(args[0], args[1], args[2]),
            Operator::Active => self.active(args[0], args[1]),
            _ => self.share(op, args, width),
        }
    }

    /// An operation on constants and the finished phis of one block, as a phi of that operation.
    fn project(&mut self, op: Operator, args: &[Value], width: Width, varying: bool) -> Option<Value> {
        const MOST_PROJECTED_EDGES: usize = 16;
        let Operator::Phi(block) = self[args[0]].op else { return None };
        if self[block].gains_edges {
            return None;
        }
        let edges = self[block].predecessors.len();
        // At a dispatcher, every lane and every pair that some function reads would get a phi of its own.
        if self.keeps_idioms && edges > MOST_PROJECTED_EDGES {
            return None;
        }
        let is_phi = |graph: &Self, arg: Value| graph[arg].op == Operator::Phi(block) && graph[arg].args.len() == edges;
        let is_current = |graph: &mut Self, arg: Value| graph.resolve(arg) == arg;
        if edges == 0 || !args.iter().all(|&arg| is_phi(self, arg) && is_current(self, arg) || self.is_constant(arg)) {
            return None;
        }
        let key = (op.clone(), Args::from_slice(args));
        if let Some(&known) = self.projections.get(&key) {
            return Some(self.resolve(known));
        }
        let phi = self.phi(block, width, varying);
        self.projections.insert(key, phi);
        let place = self.place;
        let inputs = (0..edges).map(|edge| {
            let input = |arg: &Value| if is_phi(self, *arg) { self[*arg].args[edge] } else { *arg };
            let inputs: Args = args.iter().map(input).collect();
            let inputs: Args = inputs.iter().map(|&input| self.resolve(input)).collect();
            self.place = inputs.iter().map(|&input| self[input].place).max().unwrap_or(place);
            self.make(op.clone(), &inputs, width)
        });
        self[phi].args = inputs.collect();
        self.place = place;
        Some(phi)
    }
}

fn commutes(primitive: Primitive) -> bool {
    use Primitive::*;
    matches!(primitive, Add | Mul | And | Or | Xor | Min | Max | MinSigned | MaxSigned | Equal | AddCarry | CarryOut)
}
