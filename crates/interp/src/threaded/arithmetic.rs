//! The handlers of vector arithmetic. With AVX2 they are the only loops over lanes that a meaning's row becomes.

use std::arch::x86_64::*;

use bytemuck::cast;
use semantics::{Bits, LaneFunction, MOST_INPUTS};
use target::WaveSize;

use super::dispatch::{Early, File, Handler, Next, Operation};
use crate::Interpreter;
use crate::rows::{Avx2, Row, RowHalf, blend_group, mask_in_signs, opaque};
use crate::storage::spare_sgpr;

/// The operands that are not early, for one step on 32 or 64 lanes. The early ones are the outputs, and then the scalar
/// registers of the active lanes, of the mask that is read and, after a spare byte, of the mask that is made.
#[derive(Clone, Copy)]
pub struct Sources {
    pub rows: [Row; MOST_INPUTS - 1],
    /// If the first input is a scalar, its row is the number of a scalar register, in which these bits are flipped.
    pub bits: u32,
}

type ByFlag<T> = [T; 2];

/// Every function has the handler for 32 lanes of rows. The others exist only where they pay, to keep the build short.
#[derive(Clone, Copy, Default)]
pub struct LaneHandlers(ByFlag<ByFlag<ByFlag<Option<Handler<Sources>>>>>);

impl LaneHandlers {
    #[inline(always)]
    pub(crate) fn of<F: LaneFunction<Interpreter, I, O>, const I: usize, const O: usize>() -> Self {
        macro_rules! handlers {
            ($($flag:literal)*; $_:tt $($rest:tt)*) => {
                [handlers!($($flag)* false; $($rest)*), handlers!($($flag)* true; $($rest)*)]
            };
            ($scalar:literal $both_halves:literal $drops_carry:literal;) => {
                if const {
                    (!$scalar || F::SIGNATURE.favours_scalar_first())
                        && (!$both_halves || F::SIGNATURE.is_light())
                        && (!$drops_carry || F::SIGNATURE.carries && F::SIGNATURE.is_common)
                } {
                    Some(apply::<F, I, O, $scalar, $both_halves, $drops_carry> as Handler<Sources>)
                } else {
                    None
                }
            };
        }
        Self(handlers!(; scalar both_halves drops_carry))
    }

    pub(super) fn takes_scalar_first(&self) -> bool {
        self.0[1][0][0].is_some()
    }

    pub(super) fn takes_both_halves(&self) -> bool {
        self.0[0][1][0].is_some()
    }

    /// With `drops_carry`, the handler may leave the carry's register alone.
    pub(super) fn choose(&self, is_scalar_first: bool, both_halves: bool, drops_carry: bool) -> Handler<Sources> {
        let [plain, without_carry] = self.0[usize::from(is_scalar_first)][usize::from(both_halves)];
        without_carry.filter(|_| drops_carry).or(plain).expect("the function has such a handler")
    }
}

/// An output may be one of the inputs.
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
#[inline(never)]
#[allow(clippy::needless_range_loop)] // Iterators would cost build time in each of a thousand copies.
extern "sysv64-unwind" fn apply<
    F,
    const I: usize,
    const O: usize,
    const SCALAR: bool,
    const BOTH_HALVES: bool,
    const DROPS_CARRY: bool,
>(
    file: File,
    early: Early,
    sources: &Sources,
    _: &mut Interpreter,
) -> Next
where
    F: LaneFunction<Interpreter, I, O>,
{
    // SAFETY: the interpreter is not used.
    let file = unsafe { file.get() };
    let (reads_mask, makes_mask) = const { (F::SIGNATURE.reads_mask(), F::SIGNATURE.makes_mask()) };
    let ([exec, mask_input, _, mask_output], outputs) = (early.bytes(), early.rows());
    let scalar = if SCALAR { file.sgpr(sources.rows[0].0 as u8) ^ sources.bits } else { 0 };
    for half in 0..1 + u8::from(BOTH_HALVES) {
        let first = 32 * usize::from(half);
        let (active, given, mut made) =
            (file.sgpr(exec.wrapping_add(half)), file.sgpr(mask_input.wrapping_add(half)), 0);
        if active != 0 {
            let row = |input: usize| file.half(sources.rows[input % (MOST_INPUTS - 1)], first);
            // A mask's lanes become all ones or zeros.
            let mut results = [[0; 32]; O];
            if const { F::SIGNATURE.is_wide() } {
                // Here the lanes have the order that `paired` gives them.
                let is_high = |input: usize| const { F::SIGNATURE.high_words() } >> input & 1 != 0;
                // Each input is a variable of its own, so that those which are not needed cost nothing.
                macro_rules! inputs {
                ($($input:literal)*) => {
                    [$(&if const { $input < I && $input >= SCALAR as usize && F::SIGNATURE.high_words() >> $input & 1 == 0 } {
                        match (reads_mask && $input == I - 1, is_high($input + 1)) {
                            (true, _) => paired(&truth_values(given), &[0; _]),
                            (_, true) => paired(row($input), row($input + 1)),
                            _ => paired(row($input), &[0; _]),
                        }
                    } else {
                        [0; 32]
                    }),*]
                };
            }
                let inputs = inputs!(0 1 2 3 4 5 6);
                let (mut values, mut truths) = ([0; 32], [0; 32]);
                for lane in 0..32 {
                    let mut operands = [Bits(scalar.into()); I];
                    for input in usize::from(SCALAR)..I {
                        let word = if is_high(input) { inputs[input - 1][lane] >> 32 } else { inputs[input][lane] };
                        operands[input] = Bits((word as u32).into());
                    }
                    let words = F::apply(operands);
                    values[lane] = u64::from(words[0].0 as u32) | words[1 % O].0 << 32;
                    truths[lane] = u64::from(words[O - 1].0 as u32).wrapping_neg();
                }
                if O > 1 {
                    [results[0], results[1 % O]] = unpaired(values);
                }
                if makes_mask {
                    [results[O - 1], _] = unpaired(truths);
                }
            } else {
                let truths = if reads_mask { truth_values(given) } else { [0; 32] };
                for lane in 0..32 {
                    let mut operands = [Bits(scalar.into()); I];
                    for input in usize::from(SCALAR)..I {
                        let word = if reads_mask && input == I - 1 { truths[lane] } else { row(input)[lane] };
                        operands[input] = Bits(word.into());
                    }
                    let words = F::apply(operands);
                    for output in 0..O {
                        let word = words[output].0 as u32;
                        results[output][lane] = if makes_mask && output == O - 1 { word.wrapping_neg() } else { word };
                    }
                }
            }
            if makes_mask && !DROPS_CARRY {
                made = sign_bits(results[O - 1]) & active;
            }
            for output in 0..O - usize::from(makes_mask) {
                write_half(file.half_mut(outputs[output % 2], first), results[output], active);
            }
        }
        if makes_mask && !DROPS_CARRY {
            file.sgprs[usize::from(mask_output.wrapping_add(half))] = made;
        }
    }
    Next::FOLLOWING
}

#[inline]
#[target_feature(enable = "avx2")]
fn truth_values(mask: u32) -> RowHalf {
    let truths = |group| _mm256_srli_epi32::<31>(opaque(mask_in_signs(mask, group)));
    cast([truths(0), truths(1), truths(2), truths(3)])
}

/// Joins low and high words. Within each eight, the lanes come in the order that spares shuffles across a vector's halves.
#[inline]
#[target_feature(enable = "avx2")]
fn paired(low: &RowHalf, high: &RowHalf) -> [u64; 32] {
    let ([a, b, c, d], [e, f, g, h]): ([__m256i; 4], [__m256i; 4]) = (cast(*low), cast(*high));
    let pairs = |low, high| [opaque(_mm256_unpacklo_epi32(low, high)), opaque(_mm256_unpackhi_epi32(low, high))];
    cast([pairs(a, e), pairs(b, f), pairs(c, g), pairs(d, h)])
}

/// The inverse of [`paired`].
#[inline]
#[target_feature(enable = "avx2")]
fn unpaired(values: [u64; 32]) -> [RowHalf; 2] {
    let [a, b, c, d]: [[__m256i; 2]; 4] = cast(values);
    let whole =
        |[first, second]: [__m256i; 2]| [_mm256_castsi256_ps(opaque(first)), _mm256_castsi256_ps(opaque(second))];
    let (a, b, c, d) = (whole(a), whole(b), whole(c), whole(d));
    let low = |[first, second]: [__m256; 2]| _mm256_shuffle_ps::<0b10_00_10_00>(first, second);
    let high = |[first, second]: [__m256; 2]| _mm256_shuffle_ps::<0b11_01_11_01>(first, second);
    [cast([low(a), low(b), low(c), low(d)]), cast([high(a), high(b), high(c), high(d)])]
}

#[inline]
#[target_feature(enable = "avx2")]
fn sign_bits(values: RowHalf) -> u32 {
    let [a, b, c, d]: [__m256i; 4] = cast(values);
    let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))) as u32
}

/// Writes the lanes of `mask`.
#[inline]
#[target_feature(enable = "avx2")]
pub fn write_half(target: &mut RowHalf, mut values: RowHalf, mask: u32) {
    if mask != u32::MAX {
        std::hint::cold_path();
        let ([a, b, c, d], [e, f, g, h]): ([__m256i; 4], [__m256i; 4]) = (cast(*target), cast(values));
        let blend = |old, new, group| blend_group(old, new, mask, group);
        values = cast([blend(a, e, 0), blend(b, f, 1), blend(c, g, 2), blend(d, h, 3)]);
    }
    *target = values;
}

impl Interpreter {
    /// Applies a function to all lanes, with its masks as rows of truth values.
    #[inline(always)]
    pub(crate) fn apply_to_rows<F: LaneFunction<Self, I, O>, const I: usize, const O: usize>(
        &mut self,
        _: Avx2,
        inputs: &[Row; MOST_INPUTS],
        outputs: &[Row; 3],
    ) {
        if const { F::SIGNATURE.reads_mask() } {
            self.compress_spare_mask(inputs[I - 1]);
        }
        for half in 0..std::hint::black_box(halves(self.wave.size())) {
            let (early, sources) = operands_for_all_lanes(inputs, outputs, half);
            // SAFETY: an `Avx2` only exists where the CPU has these features.
            unsafe { apply::<F, I, O, false, false, false>(File::of(self), early, &sources, self) };
        }
        if const { F::SIGNATURE.makes_mask() } {
            self.expand_spare_mask(outputs[O - 1]);
        }
    }

    #[inline(never)]
    fn compress_spare_mask(&mut self, row: Row) {
        let mask = self.wave.rows.compress(row);
        self.wave.set_sgpr_pair(spare_sgpr::MASK, mask);
    }

    #[inline(never)]
    fn expand_spare_mask(&mut self, row: Row) {
        let mask = self.wave.sgpr_pair(spare_sgpr::MASK);
        self.wave.rows.expand_into(row, mask);
    }
}

/// How many times 32 lanes a wave has.
#[inline(always)]
pub fn halves(wave_size: WaveSize) -> u8 {
    (wave_size.lanes() / 32) as u8
}

#[inline(never)]
fn operands_for_all_lanes([inputs @ .., _]: &[Row; MOST_INPUTS], outputs: &[Row; 3], half: u8) -> (Early, Sources) {
    let (outputs, mask) = ([outputs[0].half(half), outputs[1].half(half)], spare_sgpr::MASK + half);
    let sources = Sources { rows: inputs.map(|row| row.half(half)), bits: 0 };
    (Early::new(outputs, [spare_sgpr::ALL_LANES, mask, 0, mask]), sources)
}

/// Fills a row with `sgpr ^ bits`.
pub fn splat(row: Row, sgpr: u8, bits: u32, wave_size: WaveSize) -> Operation {
    #[target_feature(enable = "avx2")]
    extern "sysv64-unwind" fn handler<const HALVES: usize>(
        file: File,
        early: Early,
        bits: &u32,
        _: &mut Interpreter,
    ) -> Next {
        // SAFETY: the interpreter is not used.
        let file = unsafe { file.get() };
        let value = file.sgpr(early.bytes()[0]) ^ bits;
        for half in 0..HALVES {
            *file.half_mut(early.rows()[0], 32 * half) = [value; _];
        }
        Next::FOLLOWING
    }
    let handler: Handler<u32> = if wave_size == WaveSize::Wave32 { handler::<1> } else { handler::<2> };
    Operation::new(handler, Early::new([row; 2], [sgpr, 0, 0, 0]), bits)
}
