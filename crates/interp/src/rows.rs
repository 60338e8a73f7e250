//! A wave's vector registers and the temporaries of its current instruction, with the loops over their lanes.

use semantics::Bits;
use target::WaveSize;

const MOST_LANES: usize = 64;
/// Ordinary and accumulation registers, and room for an indexed operand to run over.
const REGISTERS: usize = 512 + 32;
const TEMPORARIES: usize = 128;
const FIRST_TEMPORARY: usize = REGISTERS * MOST_LANES;
const CACHE_LINE: usize = 64;
const ELEMENTS: usize = FIRST_TEMPORARY + TEMPORARIES * MOST_LANES + CACHE_LINE;
const _: () = assert!(ELEMENTS <= u16::MAX as usize);

pub type Lanes = [u32; MOST_LANES];

/// Where a row starts. It is small so that several travel in one register.
#[derive(Clone, Copy, Default)]
pub struct Row(u16);

/// Temporaries lie above everything that they are computed from, which lets loops read and write without aliasing.
pub struct Rows {
    /// Untouched pages cost nothing, so every wave has room for every register.
    storage: Vec<u32>,
    /// Skipped elements, which align the rows.
    first: usize,
    next_temporary: usize,
    wave_size: WaveSize,
    avx2: bool,
}

/// Evaluates `$body` in code built for AVX2 if `$avx2`. The arguments are passed as parameters, so that the compiler
/// knows that they do not alias.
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
        // SAFETY: `Rows::avx2` is only set where the CPU has these features.
        if $avx2 { unsafe { wide($($name),*) } } else { narrow($($name),*) }
    }};
}

/// What the active lanes of an address look like.
pub struct Survey {
    pub lowest: u32,
    pub highest: u32,
    pub same_high_word: bool,
    /// Each lane's address is the one before plus the stride asked about.
    pub strided: bool,
}

impl Rows {
    pub fn new(wave_size: WaveSize, vectorise: bool) -> Self {
        let storage = vec![0; ELEMENTS];
        let first = storage.as_ptr().align_offset(CACHE_LINE);
        let avx2 = vectorise
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt");
        Self { storage, first, next_temporary: first + FIRST_TEMPORARY, wave_size, avx2 }
    }

    #[inline(always)]
    pub fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    pub fn set_wave_size(&mut self, wave_size: WaveSize) {
        self.wave_size = wave_size;
    }

    #[inline(always)]
    pub fn register(&self, index: u16) -> Row {
        Row((self.first + usize::from(index) * self.wave_size.lanes()) as u16)
    }

    #[inline(always)]
    pub fn registers(&self) -> &[u32] {
        &self.storage[self.first..][..FIRST_TEMPORARY]
    }

    pub fn registers_mut(&mut self) -> &mut [u32] {
        &mut self.storage[self.first..][..FIRST_TEMPORARY]
    }

    /// In a wave32, what follows the row too.
    #[inline(always)]
    pub fn lanes(&self, row: Row) -> &Lanes {
        view(&self.storage, row)
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, Row(start): Row) -> &mut [u32] {
        &mut self.storage[start as usize..][..self.wave_size.lanes()]
    }

    #[inline(always)]
    pub fn drop_temporaries(&mut self) {
        self.next_temporary = self.first + FIRST_TEMPORARY;
    }

    /// `N` new rows: their names, everything older, and their lanes.
    #[inline(always)]
    pub fn allocate<const N: usize>(&mut self) -> ([Row; N], Older<'_>, &mut [Lanes; N]) {
        let start = self.next_temporary;
        self.next_temporary += N * MOST_LANES;
        let (older, free) = self.storage.split_at_mut(start);
        let new = free.as_chunks_mut().0.first_chunk_mut().expect("no instruction needs so many temporaries");
        (std::array::from_fn(|index| Row((start + index * MOST_LANES) as u16)), Older(older), new)
    }

    #[inline(always)]
    pub fn map<const I: usize, const O: usize>(
        &mut self,
        inputs: [Row; I],
        function: impl Fn([Bits; I]) -> [Bits; O],
    ) -> [Row; O] {
        let (avx2, wave_size) = (self.avx2, self.wave_size);
        let (rows, older, outputs) = self.allocate();
        let inputs = std::array::from_fn(|index| older.lanes(inputs[index]));
        if avx2 {
            // SAFETY: `avx2` is only set where the CPU has these features.
            unsafe { map_wide(inputs, outputs, wave_size, function) };
        } else {
            map_narrow(inputs, outputs, wave_size, &function);
        }
        rows
    }

    #[inline(always)]
    pub fn splat(&mut self, value: u32) -> Row {
        let (avx2, wave_size) = (self.avx2, self.wave_size);
        let ([row], _, [lanes]) = self.allocate();
        vectorised!(avx2, |lanes: &mut Lanes, wave_size: WaveSize, value: u32| -> () {
            by_halves(
                wave_size,
                #[inline(always)]
                |first| lanes[first..first + 32].fill(value),
            );
        });
        row
    }

    /// Copies the lanes of `mask` to a register.
    #[inline(always)]
    pub fn assign(&mut self, register: u16, source: Row, mask: u64) {
        let (wave_size, target) = (self.wave_size, self.register(register).0 as usize);
        let (storage, source) = (&mut self.storage[..], source.0 as usize);
        vectorised!(self.avx2, |storage: &mut [u32],
                                target: usize,
                                source: usize,
                                wave_size: WaveSize,
                                mask: u64|
         -> () {
            by_halves(
                wave_size,
                #[inline(always)]
                |first| {
                    let bits = (mask >> first) as u32;
                    let new: [u32; 32] = *storage[source + first..].first_chunk().expect("rows lie within the storage");
                    let old: &mut [u32; 32] = storage[target + first..].first_chunk_mut().expect("so do registers");
                    if bits == u32::MAX {
                        *old = new;
                    } else {
                        for (lane, (old, new)) in old.iter_mut().zip(new).enumerate() {
                            *old ^= (*old ^ new) & spread(bits, lane);
                        }
                    }
                },
            );
        });
    }

    /// Each lane's bit, as 0 or 1.
    #[inline(always)]
    pub fn expand(&mut self, mask: u64) -> Row {
        let (avx2, wave_size) = (self.avx2, self.wave_size);
        let ([row], _, [lanes]) = self.allocate();
        vectorised!(avx2, |lanes: &mut Lanes, wave_size: WaveSize, mask: u64| -> () {
            by_halves(
                wave_size,
                #[inline(always)]
                |first| {
                    let bits = (mask >> first) as u32;
                    (0..32).for_each(|lane| lanes[first + lane] = bits >> lane & 1);
                },
            );
        });
        row
    }

    /// The inverse of [`Self::expand`].
    #[inline(always)]
    pub fn compress(&self, row: Row) -> u64 {
        let (lanes, wave_size) = (self.lanes(row), self.wave_size);
        vectorised!(self.avx2, |lanes: &Lanes, wave_size: WaveSize| -> u64 {
            let mut mask = 0;
            by_halves(
                wave_size,
                #[inline(always)]
                |first| {
                    let mut bits = 0;
                    for (lane, value) in lanes[first..first + 32].iter().enumerate() {
                        bits |= value << lane;
                    }
                    mask |= u64::from(bits) << first;
                },
            );
            mask
        })
    }

    /// Looks at the addresses of the lanes in `mask`, which is not empty.
    #[inline(always)]
    pub fn survey(&self, low: Row, high: Row, mask: u64, stride: u32) -> Survey {
        let (low, high, wave_size) = (self.lanes(low), self.lanes(high), self.wave_size);
        vectorised!(self.avx2, |low: &Lanes, high: &Lanes, mask: u64, stride: u32, wave_size: WaveSize| -> Survey {
            let leader = mask.trailing_zeros() as usize % MOST_LANES;
            let origin = low[leader].wrapping_sub(stride.wrapping_mul(leader as u32));
            let (mut lowest, mut highest, mut other_high, mut off_stride) = (u32::MAX, 0, 0, 0);
            let leading_high = high[leader];
            by_halves(
                wave_size,
                #[inline(always)]
                |first| {
                    let (bits, origin) =
                        ((mask >> first) as u32, origin.wrapping_add(stride.wrapping_mul(first as u32)));
                    for (lane, (&low, &high)) in
                        (0..32).zip(low[first..first + 32].iter().zip(&high[first..first + 32]))
                    {
                        let active = (bits >> lane & 1).wrapping_neg();
                        lowest = lowest.min(low | !active);
                        highest = highest.max(low & active);
                        other_high |= (high ^ leading_high) & active;
                        off_stride |= (low ^ origin.wrapping_add(stride.wrapping_mul(lane))) & active;
                    }
                },
            );
            Survey { lowest, highest, same_high_word: other_high == 0, strided: off_stride == 0 }
        })
    }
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

/// All ones if bit `lane` is set.
#[inline(always)]
fn spread(bits: u32, lane: usize) -> u32 {
    (bits >> lane & 1).wrapping_neg()
}

#[inline(always)]
fn by_halves(wave_size: WaveSize, mut half: impl FnMut(usize)) {
    half(0);
    if wave_size == WaveSize::Wave64 {
        half(32);
    }
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
fn map_wide<const I: usize, const O: usize>(
    inputs: [&Lanes; I],
    outputs: &mut [Lanes; O],
    wave_size: WaveSize,
    function: impl Fn([Bits; I]) -> [Bits; O],
) {
    map_lanes(inputs, outputs, wave_size, function);
}

/// One loop serves every function here: a CPU without AVX2 is too rare to double the library for.
#[inline(never)]
fn map_narrow<const I: usize, const O: usize>(
    inputs: [&Lanes; I],
    outputs: &mut [Lanes; O],
    wave_size: WaveSize,
    function: &dyn Fn([Bits; I]) -> [Bits; O],
) {
    map_lanes(inputs, outputs, wave_size, function);
}

#[inline(always)]
#[allow(clippy::needless_range_loop)] // Iterators would cost build time in each of a thousand copies.
fn map_lanes<const I: usize, const O: usize>(
    inputs: [&Lanes; I],
    outputs: &mut [Lanes; O],
    wave_size: WaveSize,
    function: impl Fn([Bits; I]) -> [Bits; O],
) {
    for lane in 0..wave_size.lanes() {
        let mut operands = [Bits(0); I];
        for input in 0..I {
            operands[input] = Bits(inputs[input][lane].into());
        }
        let results = function(operands);
        for output in 0..O {
            outputs[output][lane] = results[output].0 as u32;
        }
    }
}
