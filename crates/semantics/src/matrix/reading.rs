//! What an instruction's fields say about how a factor is read.

use isa::{Extra, Inst, Matrix, Operand, Place};
use target::Architecture;

use super::Product;
use super::layout::{Dealing, Layout};
use crate::element::{Element, scale_factor};
use crate::math::minifloat::Minifloat;
use crate::{Alu, F32, Mode, Precision, U32};

/// The formats that `cbsz` and `blgp` choose from.
const MIXED_FORMATS: [Minifloat; 5] = [Minifloat::FP8, Minifloat::BF8, Minifloat::FP6, Minifloat::BF6, Minifloat::FP4];

pub(super) const FP4: u8 = 4;

/// The scales of one factor. Each row of A, or column of B, has one for each run of values along the depth.
#[derive(Clone, Copy)]
pub struct Scales {
    pub operand: Operand,
    pub run: usize,
    /// In gfx950's, a group of lanes has one run's at this bit. In gfx1250's, this group has all of them side by side.
    shift: u32,
    group: Option<usize>,
    /// Without one, a scale is a power of two.
    format: Option<Minifloat>,
}

impl Scales {
    /// The group of lanes, the dword of the operand and the bit at which a run's scale starts.
    pub fn place(self, run: usize) -> (usize, u8, u32) {
        match (self.group, self.operand.place) {
            (None, _) => (run, 0, self.shift),
            (Some(group), Place::Vgpr(_)) => (group, (run / 4) as u8, 8 * (run % 4) as u32),
            (Some(group), _) => (group, 0, 0),
        }
    }

    pub fn factor<A: Alu>(self, bits: U32<A>) -> F32<A> {
        match self.format {
            _ if self.group.is_some() && self.operand.place == Place::Int(0) => 1.0.into(),
            Some(format) => format.decode(bits & 0xff).abs(),
            None => scale_factor(bits),
        }
    }
}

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

    /// The register and the bit at which an item of a sparse A has its index. A register may hold those of several
    /// instructions.
    pub fn index_place(&self, item: usize) -> (u8, u32) {
        let set = self.inst.modifiers.op_sel | if self.controls.cbsz & 3 == 0 { self.controls.abid } else { 0 };
        let bit = 2 * (usize::from(set) * self.items() + item) % (32 * usize::from(self.inst.src[3].dwords.max(1)));
        ((bit / 32) as u8, (bit % 32) as u32)
    }

    /// The size below which values count as zero, if there is one.
    #[inline(always)]
    pub fn flushes_below(&self, mode: Mode) -> Option<f32> {
        let flushes = match self.element {
            Element::F16 | Element::Bf16 => self.architecture == Architecture::Gfx90a,
            _ if self.architecture == Architecture::Gfx1250 => false,
            element => element == Element::F32 && mode.flushes_inputs(Precision::Single),
        };
        flushes.then(|| self.element.least_normal())
    }

    pub fn scales(&self) -> Option<Scales> {
        let (operand, modifiers) = (self.controls.scales?[self.source], self.inst.modifiers);
        let [low, high] = [modifiers.op_sel, modifiers.op_sel_hi].map(|mask| mask >> self.source & 1);
        let formats = [None, Some(Minifloat::E5M3), Some(Minifloat::FP8)];
        Some(Scales {
            operand,
            run: 32 / usize::from(operand.dwords),
            shift: if matches!(operand.place, Place::Float(_)) { 23 } else { 8 * u32::from(low | high << 1) },
            group: (self.architecture == Architecture::Gfx1250).then_some(low.into()),
            format: formats[usize::from(self.controls.scale_formats[self.source])],
        })
    }
}
