//! Products of f32 and f64 matrices. They are so shallow that handing the sums to the interpreter and back would take
//! longer than the arithmetic, so their multiply-adds are written out.

use isa::{Extra, Inst, Place};
use semantics::operand::{Constants, constant32, constant64, vgpr_index};
use semantics::{Element, Layout, Precision, Product};

use super::{Fallback, Lifter};
use crate::record::recording;
use crate::{Primitive, Register, Value, Width};

impl Lifter {
    /// `None`, with nothing recorded, for other elements and where a factor is changed on its way.
    pub(super) fn multiply_matrices(&mut self, product: &Product, inst: &Inst) -> Option<()> {
        let width = match product.factors[0] {
            Element::F64 => Width::W64,
            Element::F32 if !self.context.mode.flushes_inputs(Precision::Single) => Width::W32,
            _ => return None,
        };
        let is_plain = matches!(inst.extra, Extra::Matrix(controls) if controls.cbsz == 0 && controls.blgp == 0);
        let keeps_sums = product.flushes_sums(self.architecture, self.context.mode) == [false; 2];
        (is_plain && keeps_sums && self.fallback == Fallback::Interpreter).then_some(())?;
        let [a, b, dst] = [inst.src[0], inst.src[1], inst.dst].map(vgpr_index);
        let (factors, dst) = ([a?, b?].map(|first| self.item(first, 0, width)), dst?);
        let layout = Layout::new(product, self.architecture.generation(), self.wave_size.lanes(), inst);
        let sum = |item: usize| {
            let addend = match (inst.src[2].place, width) {
                (Place::Vgpr(first), _) => self.item(first, item, width),
                (place, Width::W64) => {
                    recording(|graph| graph.constant(width, constant64(inst, place, Constants::Float)))
                }
                (place, _) => {
                    recording(|graph| graph.constant(width, constant32(inst, place, Constants::Float).into()))
                }
            };
            recording(|graph| {
                (0..product.depth).fold(addend, |sum, group| {
                    let [a, b] = [0, 1].map(|side| {
                        let holders = graph.table(Width::W32, |lane| layout.holders(item, group, lane)[side] as u64);
                        graph.permute(factors[side], holders)
                    });
                    graph.apply(Primitive::FloatMulAdd, width, &[a, b, sum])
                })
            })
        };
        let sums: Vec<Value> = (0..layout.items).map(sum).collect();
        let dwords = |sum: Value| match width {
            Width::W64 => {
                recording(|graph| [Primitive::Low, Primitive::High].map(|half| graph.unary(half, sum)).to_vec())
            }
            _ => vec![sum],
        };
        (dst..)
            .zip(sums.into_iter().flat_map(dwords))
            .for_each(|(index, dword)| self.write(Register::Vgpr(index), dword));
        Some(())
    }

    /// In every lane, active or not.
    fn item(&mut self, first: u16, item: usize, width: Width) -> Value {
        if width == Width::W32 {
            return self.read(Register::Vgpr(first + item as u16));
        }
        let [low, high] = [0, 1].map(|half| self.read(Register::Vgpr(first + 2 * item as u16 + half)));
        recording(|graph| graph.pack(low, high))
    }
}
