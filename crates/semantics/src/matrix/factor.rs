//! Reading A and B.

use isa::{Extra, Inst, Matrix, Place};
use target::Architecture;

use super::Product;
use super::layout::Layout;
use super::multiply::{Real, TILE};
use crate::ConcreteWave;
use crate::element::{Element, scale_factor};
use crate::math::minifloat::Minifloat;

/// The formats that `cbsz` and `blgp` choose from.
const MIXED_FORMATS: [Minifloat; 5] = [Minifloat::FP8, Minifloat::BF8, Minifloat::FP6, Minifloat::BF6, Minifloat::FP4];

/// So many values along the depth share a scale.
const SCALED_RUN: usize = 32;

pub struct Factor<'a> {
    product: &'a Product,
    layout: &'a Layout,
    wave: &'a dyn ConcreteWave,
    inst: &'a Inst,
    /// 0 for A and 1 for B.
    source: usize,
    element: Element,
    controls: Matrix,
}

impl<'a> Factor<'a> {
    #[inline(always)]
    pub fn new(
        product: &'a Product,
        layout: &'a Layout,
        wave: &'a dyn ConcreteWave,
        inst: &'a Inst,
        source: usize,
    ) -> Self {
        let controls = if let Extra::Matrix(controls) = inst.extra { controls } else { Matrix::default() };
        let element = match product.factors[source] {
            _ if product.mixed => Element::Small(MIXED_FORMATS[usize::from([controls.cbsz, controls.blgp][source])]),
            Element::Integer { bits, signed: false } => {
                Element::Integer { bits, signed: inst.modifiers.neg >> source & 1 != 0 }
            }
            element => element.on(wave.architecture()),
        };
        Self { product, layout, wave, inst, source, element, controls }
    }

    /// Fills `values`, which hold a row of `width` for each position along the depth.
    #[inline(always)]
    pub fn read<T: Real>(&self, values: &mut [T]) {
        let (width, bits, architecture) = (self.layout.width, self.element.bits(), self.wave.architecture());
        let is_sparse = self.product.sparse && self.source == 0;
        let items = usize::from(self.inst.src[self.source].dwords) * 32 / bits;
        let dealing = self.layout.dealing(self.product.depth >> u8::from(is_sparse), items, bits);
        let (mut registers, mut loaded) = ([[0; 64]; 2], None);
        for item in 0..items {
            let (dword, shift) = (item * bits / 32, (item * bits % 32) as u32);
            let straddles = shift as usize + bits > 32;
            if loaded.replace(dword) != Some(dword) {
                self.load(dword, &mut registers[0]);
            }
            if straddles {
                self.load(dword + 1, &mut registers[1]);
            }
            let negate = self.product.negates(architecture, self.inst, self.source, item % 2 == 1);
            let [low, high] = [0, 1].map(|register| registers[register].as_chunks::<TILE>().0);
            for (tile, (low, high)) in low.iter().zip(high).take(dealing.groups * width / TILE).enumerate() {
                let mut decoded = T::decode(self.element, low, high, shift, straddles);
                if negate {
                    decoded.iter_mut().for_each(|value| *value = -*value);
                }
                let (group, column) = ((tile * TILE) >> width.trailing_zeros(), (tile * TILE) & (width - 1));
                let position = dealing.position(group, item);
                if is_sparse {
                    for (lane, value) in decoded.into_iter().enumerate() {
                        let position = position / 2 * 4 + self.sparse_index(tile * TILE + lane, item, items);
                        values[position * width + column + lane] = value;
                    }
                } else {
                    values[position * width + column..][..TILE].copy_from_slice(&decoded);
                }
            }
        }
        self.flush(values);
        self.scale(values);
    }

    /// One register, with MFMA's broadcasts applied.
    #[inline(always)]
    fn load(&self, dword: usize, lanes: &mut [u32; 64]) {
        let operand = self.inst.src[self.source];
        let Place::Vgpr(first) = operand.place else {
            return lanes.fill(self.wave.dword(self.inst, operand, dword, 0));
        };
        let register = self.wave.vgpr(first + dword as u16);
        let broadcasts = !self.product.mixed && !self.product.sparse && self.element != Element::F64;
        let Matrix { cbsz, abid, blgp, .. } = self.controls;
        let (span, start) = match (self.source, blgp) {
            (0, _) if broadcasts && cbsz != 0 => (64 >> cbsz.min(4), usize::from(abid) * (64 >> cbsz.min(4))),
            (1, 1 | 2) if broadcasts => (32, usize::from(blgp - 1) * 32),
            (1, 3) if broadcasts => (64, 16),
            (1, 4..) if broadcasts => (16, usize::from(blgp - 4) * 16),
            _ => {
                return lanes
                    .as_chunks_mut::<32>()
                    .0
                    .iter_mut()
                    .zip(register.as_chunks().0)
                    .for_each(|(to, from)| *to = *from);
            }
        };
        (0..64).for_each(|lane| lanes[lane] = register[(start + lane % span) % 64]);
    }

    /// Which of four positions an item of a sparse A has. A register holds the indices of several instructions.
    fn sparse_index(&self, lane: usize, item: usize, items: usize) -> usize {
        let set = self.inst.modifiers.op_sel | if self.controls.cbsz & 3 == 0 { self.controls.abid } else { 0 };
        let indices = self.wave.dword(self.inst, self.inst.src[3], 0, lane);
        (indices >> (2 * (usize::from(set) * items + item) % 32) & 3) as usize
    }

    #[inline(always)]
    fn flush<T: Real>(&self, values: &mut [T]) {
        let smallest_normal = match (self.element, self.wave.architecture()) {
            (Element::F16, Architecture::Gfx90a) => T::from(1.0 / 16384.0),
            (Element::Bf16, Architecture::Gfx90a) => T::from(f32::MIN_POSITIVE),
            (Element::F32, _) if self.wave.mode().flushes_inputs(crate::mode::Precision::Single) => {
                T::from(f32::MIN_POSITIVE)
            }
            _ => return,
        };
        for value in values {
            *value = if *value < smallest_normal && -*value < smallest_normal { T::default() } else { *value };
        }
    }

    fn scale<T: Real>(&self, values: &mut [T]) {
        let Some(scales) = self.controls.scales else { return };
        let (operand, width, modifiers) = (scales[self.source], self.layout.width, self.inst.modifiers);
        let byte = (modifiers.op_sel >> self.source & 1) | (modifiers.op_sel_hi >> self.source & 1) << 1;
        let shift = if matches!(operand.place, Place::Float(_)) { 23 } else { 8 * byte };
        let factors: [f32; 64] =
            std::array::from_fn(|lane| scale_factor((self.wave.dword(self.inst, operand, 0, lane) >> shift) as u8));
        for (run, factors) in values.chunks_exact_mut(SCALED_RUN * width).zip(factors.chunks_exact(width)) {
            run.iter_mut().zip(factors.iter().cycle()).for_each(|(value, &factor)| *value = *value * T::from(factor));
        }
    }
}
