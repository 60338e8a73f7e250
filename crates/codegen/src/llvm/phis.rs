//! Phis. Values are integers to LLVM, but a scalar that a loop adds floats to is quicker left in a float register.

use ir::{Block, Operator, Value, Width};

use super::Writer;
use super::primitives::is_float_arithmetic;
use super::typed::{ScalarType, Type};

impl Writer<'_> {
    fn float_type(&self, phi: Value) -> Option<Type> {
        let node = &self.g[phi];
        let is_float = |&arg: &Value| matches!(self.g[arg].op, Operator::Primitive(it, _) if is_float_arithmetic(it));
        (!node.varying && node.width != Width::Bool && node.args.iter().any(is_float))
            .then(|| Type::scalar(ScalarType::Float(node.width.bits())))
    }

    pub(super) fn phis(&mut self, block: Block, phis: &[Value]) {
        let g = self.g;
        for &phi in phis {
            let float = self.float_type(phi);
            let edge = |(&arg, from): (&Value, &Block)| match float {
                Some(_) => format!("[{phi}.{from}, %{from}]"),
                None => format!("[{}, %{from}]", self.operand(arg, g[phi].varying).name),
            };
            let edges = g[phi].args.iter().zip(&g[block].predecessors).map(edge).collect::<Vec<_>>().join(", ");
            match float {
                Some(ty) => self.line(format_args!("{phi}.float = phi {ty} {edges}")),
                None => self.line(format_args!("{phi} = phi {} {edges}", self.type_of(phi))),
            }
        }
        for &phi in phis {
            if let Some(ty) = self.float_type(phi) {
                // Or LLVM would change the phi back to an integer.
                let frozen = self.compute(ty, format_args!("freeze {ty} {phi}.float"));
                self.line(format_args!("{phi} = bitcast {frozen} to {}", self.type_of(phi)));
            }
        }
    }

    /// Comes at the end of `from`, for the phis of a block that follows it.
    pub(super) fn feed_phis(&mut self, from: Block, to: Block, phis: &[Value]) {
        for &phi in phis {
            if let Some(ty) = self.float_type(phi) {
                let input = self.operand(self.g[phi].args[self.g.edge(from, to)], false);
                self.line(format_args!("{phi}.{from} = bitcast {input} to {ty}"));
            }
        }
    }
}
