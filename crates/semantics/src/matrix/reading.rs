//! What an instruction's fields say about how a factor is read.

use isa::{Extra, Inst, Matrix, Operand, Place};
use target::Architecture;

use super::Product;
use super::layout::{Dealing, Layout};
use crate::Mode;
use crate::element::Element;
use crate::math::minifloat::Minifloat;
use crate::mode::Precision;

/// The formats that `cbsz` and `blgp` choose from.
const MIXED_FORMATS: [Minifloat; 5] = [Minifloat::FP8, Minifloat::BF8, Minifloat::FP6, Minifloat::BF6, Minifloat::FP4];

pub struct Reading<'a> {
    product: &'a Product,
    inst: &'a Inst,
    architecture: Architecture,
    /// 0 for A and 1 for B.
    source: usize,
    controls: Matrix,
    pub operand: Operand,
    pub element: Element,
}

impl<'a> Reading<'a> {
    /// So many values along the depth share a scale.
    pub const SCALED_RUN: usize = 32;

    #[inline(always)]
    pub fn new(product: &'a Product, inst: &'a Inst, architecture: Architecture, source: usize) -> Self {
        let controls = if let Extra::Matrix(controls) = inst.extra { controls } else { Matrix::default() };
        let element = match product.factors[source] {
            _ if product.mixed => Element::Small(MIXED_FORMATS[usize::from([controls.cbsz, controls.blgp][source])]),
            Element::Integer { bits, signed: false } => {
                Element::Integer { bits, signed: inst.modifiers.neg >> source & 1 != 0 }
            }
            element => element.on(architecture),
        };
        Self { product, inst, architecture, source, controls, operand: inst.src[source], element }
    }

    /// In each lane.
    #[inline(always)]
    pub fn items(&self) -> usize {
        usize::from(self.operand.dwords) * 32 / self.element.bits()
    }

    #[inline(always)]
    pub fn is_sparse(&self) -> bool {
        self.product.sparse && self.source == 0
    }

    /// A sparse factor's positions count only the values that it keeps.
    #[inline(always)]
    pub fn dealing(&self, layout: &Layout) -> Dealing {
        layout.dealing(self.product.depth >> u8::from(self.is_sparse()), self.items(), self.element.bits())
    }

    #[inline(always)]
    pub fn negates(&self, item: usize) -> bool {
        self.product.negates(self.architecture, self.inst, self.source, item % 2 == 1)
    }

    /// MFMA may take the factor from so many lanes, from this one on.
    #[inline(always)]
    pub fn broadcast(&self) -> Option<(usize, usize)> {
        let Matrix { cbsz, abid, blgp, .. } = self.controls;
        match (self.source, blgp) {
            _ if self.element == Element::F64 || self.product.sparse || self.product.mixed => None,
            (0, _) if cbsz != 0 => Some((64 >> cbsz.min(4), usize::from(abid) * (64 >> cbsz.min(4)))),
            (1, 1 | 2) => Some((32, usize::from(blgp - 1) * 32)),
            (1, 3) => Some((64, 16)),
            (1, 4..) => Some((16, usize::from(blgp - 4) * 16)),
            _ => None,
        }
    }

    /// Where the two bits are that place an item of a sparse A. A register holds those of several instructions.
    pub fn index_shift(&self, item: usize) -> usize {
        let set = self.inst.modifiers.op_sel | if self.controls.cbsz & 3 == 0 { self.controls.abid } else { 0 };
        2 * (usize::from(set) * self.items() + item) % 32
    }

    /// The size below which values count as zero, if there is one.
    #[inline(always)]
    pub fn flushes_below(&self, mode: Mode) -> Option<f32> {
        let flushes = match self.element {
            Element::F16 | Element::Bf16 => self.architecture == Architecture::Gfx90a,
            element => element == Element::F32 && mode.flushes_inputs(Precision::Single),
        };
        flushes.then(|| self.element.least_normal())
    }

    /// The operand that holds the scales, and the bit at which each lane's starts.
    pub fn scales(&self) -> Option<(Operand, u32)> {
        let (operand, modifiers) = (self.controls.scales?[self.source], self.inst.modifiers);
        let byte = (modifiers.op_sel >> self.source & 1) | (modifiers.op_sel_hi >> self.source & 1) << 1;
        Some((operand, if matches!(operand.place, Place::Float(_)) { 23 } else { 8 * u32::from(byte) }))
    }
}
