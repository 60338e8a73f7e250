//! Reading A and B.

use isa::{Inst, Place};

use super::layout::Layout;
use super::multiply::{Real, TILE, copy_items, copy_tile, flush_factors};
use super::{Product, Reading};
use crate::{Bits, ConcreteWave};

pub struct Factor<'a> {
    pub product: &'a Product,
    pub layout: &'a Layout,
    pub wave: &'a dyn ConcreteWave,
    pub inst: &'a Inst,
    pub reading: Reading<'a>,
}

impl Factor<'_> {
    /// Fills `values`, which hold a row of `width` for each position along the depth.
    #[inline(always)]
    pub fn read<T: Real>(&self, values: &mut [T]) {
        if self.product.sparse || self.product.mixed {
            self.copy_by_position(values);
            T::decode(self.reading.element, self.wave.vectors(), values);
        } else {
            self.copy_by_item(values);
        }
        if let Some(least_normal) = self.reading.flushes_below(self.wave.mode()) {
            flush_factors(values, least_normal);
        }
        self.scale(values);
    }

    /// Where A and B are laid out alike, any order along the depth will do, and that of the registers is the quickest.
    #[inline(always)]
    fn copy_by_item<T: Real>(&self, values: &mut [T]) {
        let (operand, lanes, bits) = (self.reading.operand, self.wave.wave_size().lanes(), self.reading.element.bits());
        let assembled: Vec<u32>;
        let registers = match (operand.place, self.reading.broadcast()) {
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
        T::decode(self.reading.element, self.wave.vectors(), values);
        if self.reading.negates(0) || self.reading.negates(1) {
            let halves =
                values.chunks_exact_mut(values.len() / 2).zip([self.reading.negates(0), self.reading.negates(1)]);
            halves.filter(|(_, negates)| *negates).flat_map(|(half, _)| half).for_each(|value| *value = -*value);
        }
    }

    #[inline(always)]
    fn copy_by_position<T: Real>(&self, values: &mut [T]) {
        let (width, bits, items) = (self.layout.width, self.reading.element.bits(), self.reading.items());
        let (is_sparse, dealing) = (self.reading.is_sparse(), self.reading.dealing(self.layout));
        let ([low, high], mut indices) = (&mut [[0; 64]; 2], [[0; 64]; 2]);
        if is_sparse {
            values.fill(T::default());
            for (dword, indices) in indices.iter_mut().enumerate().take(self.inst.src[3].dwords.into()) {
                (0..dealing.groups * width)
                    .for_each(|lane| indices[lane] = self.wave.dword(self.inst, self.inst.src[3], dword, lane));
            }
        }
        for item in 0..items {
            let (dword, shift) = (item * bits / 32, item * bits % 32);
            let low = self.register(dword, None, low);
            let high = if shift + bits > 32 { self.register(dword + 1, None, high) } else { low };
            let (sign, (register, index_shift)) =
                (u64::from(self.reading.negates(item)) << 15, self.reading.index_place(item));
            let indices = &indices[usize::from(register)];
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

    /// A dword of every lane. It is put together in `spare` unless a register holds just that.
    #[inline(always)]
    fn register<'b>(&'b self, dword: usize, broadcast: Option<(usize, usize)>, spare: &'b mut [u32; 64]) -> &'b [u32] {
        let operand = self.reading.operand;
        let Place::Vgpr(first) = operand.place else {
            spare.fill(self.wave.dword(self.inst, operand, dword, 0));
            return spare;
        };
        let register = self.wave.vgpr(first + dword as u16);
        let Some((span, start)) = broadcast else { return register };
        (0..64).for_each(|lane| spare[lane] = register[(start + (lane & (span - 1))) % register.len()]);
        spare
    }

    fn scale<T: Real>(&self, values: &mut [T]) {
        let (Some(scales), width) = (self.reading.scales(), self.layout.width) else { return };
        let mut factors = [0.0; 64];
        for (run, values) in values.chunks_exact_mut(scales.run * width).enumerate() {
            let (group, dword, shift) = scales.place(run);
            for (factor, lane) in factors[..width].iter_mut().zip(group * width..) {
                let bits = self.wave.dword(self.inst, scales.operand, dword.into(), lane) >> shift;
                *factor = scales.factor::<Bits>(bits.into()).get();
            }
            let factors = factors[..width].iter().cycle();
            values.iter_mut().zip(factors).for_each(|(value, &factor)| *value = *value * T::from(factor));
        }
    }
}
