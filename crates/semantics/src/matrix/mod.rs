//! MFMA, WMMA and their sparse forms: `D = A × B + C` for matrices that are spread over a wave. They ignore EXEC.

mod dense;
mod factor;
mod layout;
mod multiply;
mod reading;
mod sums;

use isa::{Extra, Inst, Matrix, Op, Place};
use target::{Architecture, Generation};

pub use self::dense::{DenseFactor, DenseProduct};
use self::factor::Factor;
pub use self::layout::Layout;
use self::multiply::{Real, multiply};
use self::reading::FP4;
pub use self::reading::{Reading, Scales};
use crate::element::Element;
use crate::{CacheLine, ConcreteWave, Mode, Precision};

/// What a mnemonic such as `v_mfma_f32_16x16x32_fp8_bf8` says. How many blocks there are follows from the operands.
#[derive(Clone, Copy)]
pub struct Product {
    /// The rows and the columns of a block of the result.
    pub size: usize,
    pub depth: usize,
    pub sum: Element,
    pub factors: [Element; 2],
    /// A keeps two of every four values, and a further source says which.
    pub sparse: bool,
    /// The instruction's fields choose the formats of the factors.
    pub mixed: bool,
    /// D is rounded to bf16, although C has f32.
    pub narrows: bool,
    /// A and the result have 32 rows, so the instruction is [two](Product::parts) of this size.
    pub is_tall: bool,
}

impl Product {
    pub fn of(op: Op) -> Option<Self> {
        let (family, name) = op.name().strip_prefix("v_")?.split_once('_')?;
        let sparse = match family {
            "mfma" | "wmma" => false,
            "smfmac" | "swmmac" => true,
            _ => return None,
        };
        let (sum, name) = name.trim_start_matches("scale_").trim_start_matches("scale16_").split_once('_')?;
        let (shape, types) = name.split_at(name.find(|letter: char| !letter.is_ascii_digit() && letter != 'x')?);
        let mut types = types.split('_').filter_map(Element::named);
        let first = types.next()?;
        Some(Self {
            size: shape.split('x').nth(1)?.parse().ok()?,
            depth: shape.rsplit('x').next()?.parse().ok()?,
            sum: Element::named(if sum == "bf16f32" { "f32" } else { sum })?,
            factors: [first, types.next().unwrap_or(first)],
            sparse,
            mixed: name.ends_with("f4"),
            narrows: sum == "bf16f32",
            is_tall: shape.starts_with("32x16x"),
        })
    }

    /// A tall product as one for each 16 rows, whose scales of A are in that half of the wave.
    pub fn parts(&self, inst: &Inst) -> Option<(Self, [Inst; 2])> {
        let (true, Extra::Matrix(controls)) = (self.is_tall, &inst.extra) else { return None };
        let part = |half: u8| {
            let mut part = Inst { extra: Extra::Matrix(Matrix { cbsz: FP4, blgp: FP4, ..*controls }), ..inst.clone() };
            let [a, _, c, _] = &mut part.src;
            for operand in [a, c, &mut part.dst] {
                operand.dwords /= 2;
                if let Place::Vgpr(first) = &mut operand.place {
                    *first += u16::from(half * operand.dwords);
                }
            }
            part.modifiers.op_sel = part.modifiers.op_sel & !1 | half;
            part
        };
        Some((Self { is_tall: false, ..*self }, [0, 1].map(part)))
    }

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        if let Some((product, parts)) = self.parts(inst) {
            return parts.iter().for_each(|part| product.execute(wave, part));
        }
        wave.vectors().run(
            #[inline(always)]
            || if self.sum == Element::F64 { self.compute::<f64>(wave, inst) } else { self.compute::<f32>(wave, inst) },
        );
    }

    /// Rare forms of integer products are computed in floats too: no sum of their products reaches 2^24.
    #[inline(always)]
    fn compute<T: Real>(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        let layout = Layout::new(self, wave.architecture().generation(), wave.wave_size().lanes(), inst);
        let factor_size = self.depth * layout.width;
        let (count, mut workspace) = (2 * factor_size + self.size * layout.width, std::mem::take(wave.workspace()));
        workspace.resize(workspace.len().max((count * size_of::<T>()).div_ceil(64)), CacheLine([0; _]));
        if let Some(dense) =
            DenseProduct::of(self, &layout, wave.architecture(), inst).filter(|_| self.sum.bits() == 32)
        {
            dense.execute(&layout, wave, inst, bytemuck::cast_slice_mut(&mut workspace));
            *wave.workspace() = workspace;
            return;
        }
        let (factors, sums) = bytemuck::cast_slice_mut::<_, T>(&mut workspace)[..count].split_at_mut(2 * factor_size);
        for (index, values) in factors.chunks_exact_mut(factor_size).enumerate() {
            let reading = Reading::new(self, inst, wave.architecture(), index);
            Factor { product: self, layout: &layout, wave, inst, reading }.read(values);
        }
        let [flushes_addends, flushes_results] = self.flushes_sums(wave.architecture(), wave.mode());
        sums::read(self, wave, inst, sums);
        if flushes_addends {
            sums::flush(sums);
        }
        multiply(&layout, factors.split_at(factor_size), sums);
        if flushes_results {
            sums::flush(sums);
        }
        sums::write(self, wave, inst, sums);
        *wave.workspace() = workspace;
    }

    /// The register of an item of C and D, and where in it the item starts. gfx11 gives each 16-bit sum a register of
    /// its own.
    #[inline(always)]
    pub fn place_of_sum(&self, generation: Generation, inst: &Inst, item: usize) -> (u16, u32) {
        let bit = match (self.sum.bits(), generation) {
            (16, Generation::Gfx11) => 32 * item + 16 * usize::from(inst.modifiers.op_sel >> 2 & 1),
            (bits, _) => bits * item,
        };
        ((bit / 32) as u16, (bit % 32) as u32)
    }

    /// Whether denormals are flushed in C, and whether in D.
    #[inline(always)]
    pub fn flushes_sums(&self, architecture: Architecture, mode: Mode) -> [bool; 2] {
        match (architecture, self.factors[0]) {
            (Architecture::Gfx90a, Element::F16 | Element::Bf16) => [true; 2],
            (Architecture::Gfx90a, Element::F32) => {
                [mode.flushes_inputs(Precision::Single), mode.flushes_results(Precision::Single)]
            }
            _ => [false; 2],
        }
    }

    /// Whether C loses its sign, and whether it is then negated.
    #[inline(always)]
    pub fn changes_to_addend(&self, architecture: Architecture, inst: &Inst) -> (bool, bool) {
        let [absolute, negate] = [true, false].map(|upper| self.negates(architecture, inst, 2, upper));
        (absolute && self.sum != Element::F64, negate)
    }

    /// Whether A (0), B (1) or C (2) counts with the opposite sign. For A and B, `upper` means the odd items.
    #[inline(always)]
    fn negates(&self, architecture: Architecture, inst: &Inst, source: usize, upper: bool) -> bool {
        let mask = match inst.extra {
            Extra::Matrix(matrix) if self.sum == Element::F64 && architecture != Architecture::Gfx90a => matrix.blgp,
            _ if matches!(self.sum, Element::Integer { .. }) => 0,
            _ if upper => inst.modifiers.neg_hi,
            _ => inst.modifiers.neg,
        };
        mask >> source & 1 != 0
    }
}
