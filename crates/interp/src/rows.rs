//! A wave's vector registers and the temporaries of its current instruction, with the loops over their lanes.

use std::arch::x86_64::*;

use bytemuck::cast;
use device::lanes_of;
use semantics::plain::lower_lanes;
use semantics::{Bits, Vectors};
use target::WaveSize;

use crate::storage::{Elements, RegisterFile, Storage};

const MOST_LANES: usize = 64;
/// Ordinary and accumulation registers, and room for an indexed operand to run over.
const REGISTERS: usize = 512 + 32;
/// So many rows after the registers hold scalars for the rest of a block.
pub const SPLAT_ROWS: usize = 12;
/// Two rows hold the words of each lane's mask of lower lanes.
const LOWER_LANES: usize = REGISTERS * MOST_LANES + SPLAT_ROWS * MOST_LANES;
const FIRST_TEMPORARY: usize = LOWER_LANES + 2 * MOST_LANES;

pub type Lanes = [u32; MOST_LANES];
/// All of a wave32, or half of a wave64. Loops over so many lanes become straight vector code.
pub type RowHalf = [u32; 32];

/// Where a row starts. It is small so that several travel in one register.
#[derive(Clone, Copy, Default)]
pub struct Row(pub u16);

impl Row {
    #[inline(always)]
    pub fn register(index: u16, wave_size: WaveSize) -> Self {
        Self(index * wave_size.lanes() as u16)
    }

    /// Where so many times 32 lanes have gone by.
    #[inline(always)]
    pub fn half(self, half: u8) -> Self {
        Self(self.0.wrapping_add(32 * u16::from(half)))
    }

    pub const fn of_lower_lanes(word: u8) -> Self {
        Self((LOWER_LANES + word as usize * MOST_LANES) as u16)
    }

    pub const fn for_splat(index: usize) -> Self {
        Self(((REGISTERS + index) * MOST_LANES) as u16)
    }

    #[inline(always)]
    pub const fn temporary(index: usize) -> Self {
        Self((FIRST_TEMPORARY + index * MOST_LANES) as u16)
    }
}

/// Temporaries lie above everything that they are computed from, which lets loops read and write without aliasing.
pub struct RegisterRows {
    pub storage: Storage,
    next_temporary: u16,
    wave_size: WaveSize,
    avx2: Option<Avx2>,
}

/// Proof that the CPU has AVX2 and what comes with it.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    /// Only code that is built for AVX2 can call this safely.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn in_use() -> Self {
        Self(())
    }
}

/// Evaluates `$body` in code built for AVX2 if `$avx2` is there. The arguments are passed as parameters, so that the
/// compiler knows that they do not alias.
macro_rules! vectorised {
    ($avx2:expr, |$($name:ident: $type:ty),*| -> $result:ty $body:block) => {{
        #[inline(always)]
        fn portable($($name: $type),*) -> $result $body
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn wide($($name: $type),*) -> $result {
            portable($($name),*)
        }
        #[inline(never)]
        fn narrow($($name: $type),*) -> $result {
            portable($($name),*)
        }
        let avx2: Option<Avx2> = $avx2;
        // SAFETY: an `Avx2` only exists where the CPU has these features.
        if avx2.is_some() { unsafe { wide($($name),*) } } else { narrow($($name),*) }
    }};
}

/// Runs `$body` for each half of a wave, with `$first` as the half's first lane.
macro_rules! by_halves {
    ($wave_size:expr, $first:ident => $body:block) => {{
        let $first: usize = 0;
        $body
        if $wave_size == target::WaveSize::Wave64 {
            let $first: usize = 32;
            $body
        }
    }};
}

impl RegisterFile {
    /// The values of `row` in the lanes that `sources` names, which wrap at `lanes`. One outside `readable` gives zero.
    #[inline(always)]
    pub(crate) fn permuted(&self, row: Row, sources: RowHalf, lanes: u32, readable: u64) -> RowHalf {
        let (values, mut moved) = (self.lanes(row), [0; 32]);
        for (moved, source) in moved.iter_mut().zip(sources) {
            *moved = values[(source & (lanes - 1)) as usize % MOST_LANES];
        }
        if !readable << (64 - lanes) != 0 {
            for (moved, source) in moved.iter_mut().zip(sources) {
                let word = if source & (lanes - 1) < 32 { readable as u32 } else { (readable >> 32) as u32 };
                *moved &= (word >> (source % 32) & 1).wrapping_neg();
            }
        }
        moved
    }

    /// In a wave32, what follows the row too.
    #[inline(always)]
    pub(crate) fn lanes(&self, row: Row) -> &Lanes {
        view(&self.rows.0, row)
    }

    #[inline(always)]
    pub(crate) fn half(&self, row: Row, first: usize) -> &RowHalf {
        half(&self.rows.0, row, first)
    }

    #[inline(always)]
    pub(crate) fn half_mut(&mut self, row: Row, first: usize) -> &mut RowHalf {
        half_mut(&mut self.rows.0, row, first)
    }

    #[inline(always)]
    pub(crate) fn eight(&self, row: Row, group: usize) -> &[u32; 8] {
        &self.lanes(row).as_chunks().0[group % 8]
    }

    #[inline(always)]
    pub(crate) fn eight_mut(&mut self, Row(start): Row, group: usize) -> &mut [u32; 8] {
        self.rows.0[usize::from(start) + group % 8 * 8..].first_chunk_mut().expect("any row fits")
    }
}

/// Hides from the compiler where a vector came from, so that it stays whole and in a register.
#[inline]
#[target_feature(enable = "avx2")]
pub fn opaque(mut vector: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
    vector
}

/// Takes from `new` the lanes that `mask` has in one of its four bytes. Plain code would be compiled to masked stores,
/// which are very slow on some CPUs.
#[inline]
#[target_feature(enable = "avx2")]
pub fn blend_group(old: __m256i, new: __m256i, mask: u32, group: usize) -> __m256i {
    let (old, signs) = (opaque(old), _mm256_castsi256_ps(mask_in_signs(mask, group)));
    _mm256_castps_si256(_mm256_blendv_ps(_mm256_castsi256_ps(old), _mm256_castsi256_ps(new), signs))
}

/// Each lane's sign is its bit in one of the four bytes of `mask`.
#[inline]
#[target_feature(enable = "avx2")]
pub fn mask_in_signs(mask: u32, group: usize) -> __m256i {
    let counts = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
    _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), _mm256_sub_epi32(counts, _mm256_set1_epi32(8 * group as i32)))
}

impl RegisterRows {
    pub fn new(wave_size: WaveSize, vectors: Vectors) -> Self {
        let avx2 = vectors.has_avx2().then_some(Avx2(()));
        let mut storage = Storage::new();
        for (element, index) in storage.rows.0[LOWER_LANES..FIRST_TEMPORARY].iter_mut().zip(0..) {
            *element = lower_lanes(index % MOST_LANES as u32, (index / MOST_LANES as u32) as u8);
        }
        Self { storage, next_temporary: FIRST_TEMPORARY as u16, wave_size, avx2 }
    }

    #[inline(always)]
    pub fn avx2(&self) -> Option<Avx2> {
        self.avx2
    }

    #[inline(always)]
    pub fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    #[inline(always)]
    pub fn set_wave_size(&mut self, wave_size: WaveSize) {
        self.wave_size = wave_size;
    }

    #[inline(always)]
    pub fn register(&self, index: u16) -> Row {
        Row::register(index, self.wave_size)
    }

    #[inline(always)]
    pub fn registers(&self) -> &[u32] {
        &self.storage.rows.0[..FIRST_TEMPORARY]
    }

    pub fn all_registers_mut(&mut self) -> (&mut [u32; 256], &mut [u32]) {
        let file = &mut *self.storage;
        (&mut file.sgprs, &mut file.rows.0[..FIRST_TEMPORARY])
    }

    pub fn registers_mut(&mut self) -> &mut [u32] {
        &mut self.storage.rows.0[..FIRST_TEMPORARY]
    }

    /// In a wave32, what follows the row too.
    #[inline(always)]
    pub fn lanes(&self, row: Row) -> &Lanes {
        self.storage.lanes(row)
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, Row(start): Row) -> &mut [u32] {
        &mut self.storage.rows.0[start as usize..][..self.wave_size.lanes()]
    }

    #[inline(always)]
    pub fn drop_temporaries(&mut self) {
        self.next_temporary = FIRST_TEMPORARY as u16;
    }

    /// No instruction needs as many as there is room for.
    #[inline(always)]
    pub fn temporaries<const N: usize>(&mut self) -> [Row; N] {
        let start = self.next_temporary;
        self.next_temporary += (N * MOST_LANES) as u16;
        std::array::from_fn(|index| Row(start + (index * MOST_LANES) as u16))
    }

    /// `N` new rows: their names, everything older, and their lanes.
    #[inline(always)]
    pub fn allocate<const N: usize>(&mut self) -> ([Row; N], Older<'_>, &mut [Lanes; N]) {
        let rows = self.temporaries::<N>();
        let (older, free) = self.storage.rows.0.split_at_mut(rows[0].0.into());
        (rows, Older(older), free.as_chunks_mut().0.first_chunk_mut().expect("there is room for the temporaries"))
    }

    #[inline(always)]
    pub fn map<const I: usize, const O: usize>(
        &mut self,
        inputs: [Row; I],
        function: impl Fn([Bits; I]) -> [Bits; O],
    ) -> [Row; O] {
        let outputs = self.temporaries();
        if self.avx2.is_some() {
            // SAFETY: an `Avx2` only exists where the CPU has these features.
            unsafe { map_wide(&mut self.storage.rows.0, &inputs, &outputs, self.wave_size, function) };
        } else {
            self.map_without_avx2(&inputs, &outputs, &function);
        }
        outputs
    }

    /// One loop serves every function here: a CPU without AVX2 is too rare to double the library for.
    #[inline(never)]
    pub fn map_without_avx2<const I: usize, const O: usize>(
        &mut self,
        inputs: &[Row; I],
        outputs: &[Row; O],
        function: &dyn Fn([Bits; I]) -> [Bits; O],
    ) {
        map_lanes(&mut self.storage.rows.0, inputs, outputs, self.wave_size, function);
    }

    #[inline(always)]
    pub fn splat(&mut self, value: u32) -> Row {
        let ([row], rows) = (self.temporaries(), self);
        vectorised!(rows.avx2, |rows: &mut RegisterRows, row: Row, value: u32| -> () { rows.fill(row, value) });
        row
    }

    #[inline(always)]
    fn fill(&mut self, row: Row, value: u32) {
        by_halves!(self.wave_size, first => { *self.storage.half_mut(row, first) = [value; _]; });
    }

    /// Copies the lanes of `mask` from `source`.
    #[inline(always)]
    pub fn blend(&mut self, target: Row, source: Row, mask: u64) {
        if self.avx2.is_some() {
            // SAFETY: an `Avx2` only exists where the CPU has it.
            unsafe { self.blend_wide(target, source, mask) };
        } else {
            lanes_of(mask).for_each(|lane| self.lanes_mut(target)[lane] = self.lanes(source)[lane]);
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn blend_wide(&mut self, target: Row, source: Row, mask: u64) {
        let file = &mut *self.storage;
        by_halves!(self.wave_size, first => {
            for group in 0..4 {
                let [old, new] = [target, source].map(|row| cast(*file.eight(row, first / 8 + group)));
                *file.eight_mut(target, first / 8 + group) = cast(blend_group(old, new, (mask >> first) as u32, group));
            }
        });
    }

    /// Each lane takes the value of the lane that `sources` names, or zero if that is not in the mask `readable`.
    #[inline(always)]
    pub fn permute(&mut self, row: Row, sources: Row, readable: u64) -> Row {
        let ([moved], rows) = (self.temporaries(), self);
        let places = [row, sources, moved];
        vectorised!(rows.avx2, |rows: &mut RegisterRows, places: [Row; 3], readable: u64| -> () {
            let ([row, sources, moved], lanes, file) = (places, rows.wave_size.lanes() as u32, &mut *rows.storage);
            by_halves!(rows.wave_size, first => {
                *file.half_mut(moved, first) = file.permuted(row, *file.half(sources, first), lanes, readable);
            });
        });
        moved
    }

    /// Each lane's bit, as 0 or 1.
    #[inline(always)]
    pub fn expand_into(&mut self, row: Row, mask: u64) {
        let rows = self;
        vectorised!(rows.avx2, |rows: &mut RegisterRows, row: Row, mask: u64| -> () {
            by_halves!(rows.wave_size, first => {
                let bits = (mask >> first) as u32;
                rows.storage.half_mut(row, first).iter_mut().zip(0..).for_each(|(truth, lane)| *truth = bits >> lane & 1);
            });
        });
    }

    /// The inverse of [`Self::expand_into`].
    #[inline(always)]
    pub fn compress(&self, row: Row) -> u64 {
        let mut mask = 0;
        by_halves!(self.wave_size, first => { mask |= u64::from(lowest_bits(self.storage.half(row, first))) << first; });
        mask
    }
}

/// Of values that are 0 or 1. Every x86-64 CPU has these instructions.
#[inline(always)]
fn lowest_bits(truths: &RowHalf) -> u32 {
    let sixteen = |[a, b, c, d]: [__m128i; 4]| {
        // SAFETY: SSE2 is part of x86-64.
        unsafe { _mm_movemask_epi8(_mm_slli_epi16::<7>(_mm_packs_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d)))) }
    };
    let [low, high] = cast::<RowHalf, [[__m128i; 4]; 2]>(*truths);
    (sixteen(low) | sixteen(high) << 16) as u32
}

/// The rows that existed before the newest.
pub struct Older<'a>(&'a [u32]);

impl<'a> Older<'a> {
    #[inline(always)]
    pub fn lanes(&self, row: Row) -> &'a Lanes {
        view(self.0, row)
    }
}

#[inline(always)]
fn view(storage: &[u32], Row(start): Row) -> &Lanes {
    storage[start as usize..start as usize + MOST_LANES].try_into().expect("the length was just given")
}

#[inline(always)]
fn half(storage: &Elements, Row(start): Row, first: usize) -> &RowHalf {
    storage[usize::from(start) + (first & 32)..].first_chunk().expect("any row fits")
}

#[inline(always)]
fn half_mut(storage: &mut Elements, Row(start): Row, first: usize) -> &mut RowHalf {
    storage[usize::from(start) + (first & 32)..].first_chunk_mut().expect("any row fits")
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
fn map_wide<const I: usize, const O: usize>(
    storage: &mut Elements,
    inputs: &[Row; I],
    outputs: &[Row; O],
    wave_size: WaveSize,
    function: impl Fn([Bits; I]) -> [Bits; O],
) {
    map_lanes(storage, inputs, outputs, wave_size, function);
}

/// An output may be one of the inputs.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // Iterators would cost build time in each of a thousand copies.
fn map_lanes<const I: usize, const O: usize>(
    storage: &mut Elements,
    inputs: &[Row; I],
    outputs: &[Row; O],
    wave_size: WaveSize,
    function: impl Fn([Bits; I]) -> [Bits; O],
) {
    let mut first = 0;
    while first < wave_size.lanes() {
        let mut halves = [[0; _]; O];
        for lane in 0..32 {
            let mut operands = [Bits(0); I];
            for input in 0..I {
                operands[input] = Bits(half(storage, inputs[input], first)[lane].into());
            }
            let results = function(operands);
            for output in 0..O {
                halves[output][lane] = results[output].0 as u32;
            }
        }
        for output in 0..O {
            *half_mut(storage, outputs[output], first) = halves[output];
        }
        first += 32;
    }
}
