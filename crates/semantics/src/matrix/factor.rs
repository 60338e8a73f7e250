//! Reading A and B.

use isa::{Extra, Inst, Matrix, Place};
use target::Architecture;

use super::Product;
use super::layout::Layout;
use super::multiply::{Real, TILE, copy_items, copy_tile};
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
        if self.product.sparse || self.product.mixed {
            self.copy_by_position(values);
            T::decode(self.element, self.wave.vectors(), values);
        } else {
            self.copy_by_item(values);
        }
        self.flush(values);
        self.scale(values);
    }

    #[inline(always)]
    fn items(&self) -> usize {
        usize::from(self.inst.src[self.source].dwords) * 32 / self.element.bits()
    }

    /// Where A and B are laid out alike, any order along the depth will do, and that of the registers is the quickest.
    #[inline(always)]
    fn copy_by_item<T: Real>(&self, values: &mut [T]) {
        let (operand, lanes, bits) = (self.inst.src[self.source], self.wave.wave_size().lanes(), self.element.bits());
        let assembled: Vec<u32>;
        let registers = match (operand.place, self.broadcast()) {
            (Place::Vgpr(first), None) => self.wave.vgprs(first, operand.dwords),
            (_, broadcast) => {
                let register = |dword| self.register(dword, broadcast, &mut [0; 64])[..lanes].to_vec();
                assembled = (0..operand.dwords.into()).flat_map(register).collect();
                &assembled
            }
        };
        if bits == 64 {
            copy_items(values, &registers[..lanes], Some(&registers[lanes..]), 0);
        } else {
            // gfx11 repeats one tile of lanes throughout the wave.
            let part = values.len() * bits / 32;
            let step = if part == TILE * usize::from(operand.dwords) { lanes } else { TILE };
            for (values, shift) in values.chunks_exact_mut(part).zip((0..32).step_by(bits)) {
                for (tile, lanes) in values.as_chunks_mut::<TILE>().0.iter_mut().zip(registers.chunks_exact(step)) {
                    copy_tile(tile, &lanes.as_chunks().0[0], shift);
                }
            }
        }
        T::decode(self.element, self.wave.vectors(), values);
        if self.negates(0) || self.negates(1) {
            let halves = values.chunks_exact_mut(values.len() / 2).zip([self.negates(0), self.negates(1)]);
            halves.filter(|(_, negates)| *negates).flat_map(|(half, _)| half).for_each(|value| *value = -*value);
        }
    }

    #[inline(always)]
    fn copy_by_position<T: Real>(&self, values: &mut [T]) {
        let (width, bits, items) = (self.layout.width, self.element.bits(), self.items());
        let is_sparse = self.product.sparse && self.source == 0;
        let dealing = self.layout.dealing(self.product.depth >> u8::from(is_sparse), items, bits);
        let [low, high, indices] = &mut [[0; 64]; 3];
        if is_sparse {
            values.fill(T::default());
            (0..dealing.groups * width)
                .for_each(|lane| indices[lane] = self.wave.dword(self.inst, self.inst.src[3], 0, lane));
        }
        for item in 0..items {
            let (dword, shift) = (item * bits / 32, item * bits % 32);
            let low = self.register(dword, None, low);
            let high = if shift + bits > 32 { self.register(dword + 1, None, high) } else { low };
            let (sign, index_shift) = (u64::from(self.negates(item)) << 15, self.index_shift(item));
            for group in 0..dealing.groups {
                let position = dealing.position(group, item);
                for (column, lane) in (group * width..).take(width).enumerate() {
                    let position = if is_sparse {
                        position / 2 * 4 + (indices[lane] >> index_shift & 3) as usize
                    } else {
                        position
                    };
                    let code = (u64::from(high[lane]) << 32 | u64::from(low[lane])) >> shift;
                    values[position * width + column] = T::holding(code ^ sign);
                }
            }
        }
    }

    #[inline(always)]
    fn negates(&self, item: usize) -> bool {
        self.product.negates(self.wave, self.inst, self.source, item % 2 == 1)
    }

    /// MFMA may take the factor from so many lanes, from this one on.
    #[inline(always)]
    fn broadcast(&self) -> Option<(usize, usize)> {
        let Matrix { cbsz, abid, blgp, .. } = self.controls;
        match (self.source, blgp) {
            _ if self.element == Element::F64 => None,
            (0, _) if cbsz != 0 => Some((64 >> cbsz.min(4), usize::from(abid) * (64 >> cbsz.min(4)))),
            (1, 1 | 2) => Some((32, usize::from(blgp - 1) * 32)),
            (1, 3) => Some((64, 16)),
            (1, 4..) => Some((16, usize::from(blgp - 4) * 16)),
            _ => None,
        }
    }

    /// A dword of every lane. It is put together in `spare` unless a register holds just that.
    #[inline(always)]
    fn register<'b>(&'b self, dword: usize, broadcast: Option<(usize, usize)>, spare: &'b mut [u32; 64]) -> &'b [u32] {
        let operand = self.inst.src[self.source];
        let Place::Vgpr(first) = operand.place else {
            spare.fill(self.wave.dword(self.inst, operand, dword, 0));
            return spare;
        };
        let register = self.wave.vgpr(first + dword as u16);
        let Some((span, start)) = broadcast else { return register };
        (0..64).for_each(|lane| spare[lane] = register[(start + (lane & (span - 1))) % register.len()]);
        spare
    }

    /// Where the two bits are that place an item of a sparse A. A register holds those of several instructions.
    fn index_shift(&self, item: usize) -> usize {
        let set = self.inst.modifiers.op_sel | if self.controls.cbsz & 3 == 0 { self.controls.abid } else { 0 };
        2 * (usize::from(set) * self.items() + item) % 32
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
            // A choice between the value and zero would become a masked store, which is slow.
            let is_denormal = (*value < smallest_normal) & (-*value < smallest_normal);
            *value = *value * T::from(if is_denormal { 0.0 } else { 1.0 });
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
