//! Operations across lanes in LLVM's terms.

use ir::{Operator, Primitive, Value};

use super::Writer;
use super::typed::{ScalarType, Type, Typed};
use crate::VectorUnit;

impl Writer<'_> {
    pub(super) fn across_lanes(&mut self, value: Value) -> Typed {
        let (node, lanes) = (&self.g[value], self.g.lanes);
        match node.op {
            Operator::Splat => {
                let scalar = self.operand(node.args[0], false);
                let scalar = if scalar.ty.element != self.type_of(value).element {
                    self.convert("sext", scalar, ScalarType::I32)
                } else {
                    scalar
                };
                self.splat(&scalar)
            }
            Operator::Ballot | Operator::Any => {
                let bits = self.condition(node.args[0], true);
                let mask = self.bitcast(bits, Type::scalar(ScalarType::Integer(lanes as u32)));
                if node.op == Operator::Any {
                    self.compare("icmp ne", &mask, &Typed::constant(mask.ty, |_| 0))
                } else {
                    self.convert("zext", mask, ScalarType::I32)
                }
            }
            Operator::ReadLane => {
                let (vector, lane) = (self.operand(node.args[0], true), self.operand(node.args[1], false));
                let lane = self.binary("and", &lane, &Typed::constant(lane.ty, |_| lanes as u64 - 1));
                self.compute(vector.ty.times(0), format_args!("extractelement {vector}, {lane}"))
            }
            Operator::Permute => {
                let (vector, sources, g) = (self.permutable(node.args[0]), self.operand(node.args[1], true), self.g);
                if g.is_constant(node.args[1]) {
                    return self.shuffle(
                        &vector,
                        None,
                        (0..lanes).map(|lane| g.lane_of(node.args[1], lane).unwrap_or(0) as usize % lanes),
                    );
                }
                self.call(
                    if lanes == 8 { "x86.avx2.permd" } else { "x86.avx512.permvar.si.512" },
                    Some(vector.ty),
                    &[&vector, &sources],
                )
            }
            ref op => unreachable!("the sliced graph has no {op:?}"),
        }
    }

    pub(super) fn splat(&mut self, scalar: &Typed) -> Typed {
        let single = self.insert(Typed::poison(scalar.ty.times(1)), scalar, 0);
        self.shuffle(&single, None, (0..self.g.lanes).map(|_| 0))
    }

    /// LLVM 22 folds a masked load into a permutation under the same mask, which then reads the other lanes too. So
    /// what could become a masked load is hidden from it.
    fn permutable(&mut self, value: Value) -> Typed {
        let vector = self.operand(value, true);
        let may_be_masked =
            matches!(self.g[value].op, Operator::Field(_) | Operator::Primitive(Primitive::Select | Primitive::And, _));
        if self.unit == VectorUnit::Avx512 && vector.ty.element == ScalarType::I32 && may_be_masked {
            self.compute(vector.ty, format_args!("call {} asm \"\", \"=v,0\"({vector}) nounwind readnone", vector.ty))
        } else {
            vector
        }
    }
}
