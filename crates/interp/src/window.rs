//! Moving a wave's lanes to and from one range of memory with AVX2, eight at a time where their addresses allow.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;
use device::lanes_of;

use crate::memory::Window;
use crate::rows::{Avx2, Row, blend_group, opaque};
use crate::storage::RegisterFile;

/// An access whose active lanes were all found to lie in a window. Its methods count a wave's lanes in groups of eight.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: *mut u8,
    /// The address that leads to `start`.
    lowest: u32,
    addresses: Row,
    mask: u64,
    pattern: Pattern,
}

/// How the addresses lie within every group.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    /// All lanes are active, and their values of up to a dword follow each other.
    Contiguous,
    /// All lanes are active, and have the same address.
    Uniform,
    Scattered,
}

#[inline(always)]
fn is_whole<const GROUPS: usize>(mask: u64) -> bool {
    mask == u64::MAX >> (64 - 8 * GROUPS)
}

/// How far each of a group's lanes is above `lowest`.
#[inline]
#[target_feature(enable = "avx2")]
fn distances(file: &RegisterFile, row: Row, group: usize, lowest: u32) -> __m256i {
    _mm256_sub_epi32(cast(*file.eight(row, group)), _mm256_set1_epi32(lowest as i32))
}

/// Takes a group's lanes of `mask` from `new`.
#[inline]
#[target_feature(enable = "avx2")]
fn blend(old: __m256i, new: __m256i, mask: u64, group: usize) -> __m256i {
    blend_group(old, new, (mask >> (group / 4 * 32)) as u32, group % 4)
}

/// Whether each lane of `mask` has a value from `lowest` to `lowest + reach`.
#[inline(always)]
pub(crate) fn all_within<const GROUPS: usize>(
    _: Avx2,
    file: &RegisterFile,
    row: Row,
    mask: u64,
    lowest: u32,
    reach: u32,
) -> bool {
    // SAFETY: an `Avx2` only exists where the CPU has it.
    unsafe {
        let limit = _mm256_set1_epi32(reach as i32);
        let mut farthest = limit;
        if is_whole::<GROUPS>(mask) {
            for group in 0..GROUPS {
                farthest = _mm256_max_epu32(farthest, distances(file, row, group, lowest));
            }
        } else {
            for group in 0..GROUPS {
                farthest = _mm256_max_epu32(farthest, blend(limit, distances(file, row, group, lowest), mask, group));
            }
        }
        _mm256_movemask_epi8(_mm256_cmpeq_epi32(farthest, limit)) == -1
    }
}

#[inline(always)]
fn pattern_of<const SIZE: usize, const GROUPS: usize>(_: Avx2, file: &RegisterFile, addresses: Row) -> Pattern {
    // SAFETY: an `Avx2` only exists where the CPU has it.
    unsafe {
        let (mut spread, mut gaps) = (_mm256_setzero_si256(), _mm256_setzero_si256());
        for group in 0..GROUPS {
            let beyond_first = distances(file, addresses, group, file.eight(addresses, group)[0]);
            spread = _mm256_or_si256(spread, beyond_first);
            gaps = _mm256_or_si256(gaps, _mm256_xor_si256(beyond_first, steps::<SIZE>()));
        }
        if SIZE <= 4 && _mm256_testz_si256(gaps, gaps) != 0 {
            Pattern::Contiguous
        } else if _mm256_testz_si256(spread, spread) != 0 {
            Pattern::Uniform
        } else {
            Pattern::Scattered
        }
    }
}

/// # Safety
/// Eight values of `SIZE` bytes, up to four, can be read there.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn read_eight<const SIZE: usize>(source: *const u8) -> [u32; 8] {
    // SAFETY: the caller's contract.
    cast(unsafe {
        match SIZE {
            1 => _mm256_cvtepu8_epi32(_mm_loadu_si64(source)),
            2 => _mm256_cvtepu16_epi32(_mm_loadu_si128(source.cast())),
            _ => _mm256_loadu_si256(source.cast()),
        }
    })
}

/// # Safety
/// Eight values of `SIZE` bytes, up to four, can be written there.
#[inline(always)]
unsafe fn write_eight<const SIZE: usize>(target: *mut u8, values: [u32; 8]) {
    // SAFETY: the caller's contract.
    unsafe {
        match SIZE {
            1 => target.cast::<[u8; 8]>().write_unaligned(values.map(|value| value as u8)),
            2 => target.cast::<[u16; 8]>().write_unaligned(values.map(|value| value as u16)),
            _ => target.cast::<[u32; 8]>().write_unaligned(values),
        }
    }
}

/// Within each 128-bit part, the rows become columns.
#[inline]
#[target_feature(enable = "avx2")]
fn transposed([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(ab_low, cd_low),
        _mm256_unpackhi_epi64(ab_low, cd_low),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ]
}

/// Programs count on an aligned value of 8 or 16 bytes to move in one piece between threads, and the compiler would be
/// free to split a plain access.
///
/// # Safety
/// `SIZE` bytes can be read there.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn read_whole<const SIZE: usize>(source: *const u8) -> __m128i {
    let mut words = _mm_setzero_si128();
    // SAFETY: the caller's contract.
    unsafe {
        match SIZE {
            8 => {
                asm!("vmovq {}, [{}]", out(xmm_reg) words, in(reg) source, options(nostack, readonly, preserves_flags))
            }
            16 => {
                asm!("vmovdqu {}, [{}]", out(xmm_reg) words, in(reg) source, options(nostack, readonly, preserves_flags))
            }
            12 => words = _mm_insert_epi32::<2>(_mm_loadu_si64(source), source.add(8).cast::<i32>().read_unaligned()),
            _ => words = _mm_cvtsi32_si128(read_small::<SIZE>(source)),
        }
    }
    words
}

/// # Safety
/// `SIZE` bytes can be read there, and they are at most four.
#[inline(always)]
unsafe fn read_small<const SIZE: usize>(source: *const u8) -> i32 {
    // SAFETY: the caller's contract.
    unsafe {
        match SIZE {
            1 => source.read().into(),
            2 => source.cast::<u16>().read_unaligned().into(),
            _ => source.cast::<i32>().read_unaligned(),
        }
    }
}

/// # Safety
/// `SIZE` bytes can be written there.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn write_whole<const SIZE: usize>(target: *mut u8, words: [u32; 4]) {
    let vector: __m128i = cast(words);
    // SAFETY: as in `read_whole`.
    unsafe {
        match SIZE {
            8 => asm!("vmovq [{}], {}", in(reg) target, in(xmm_reg) vector, options(nostack, preserves_flags)),
            16 => asm!("vmovdqu [{}], {}", in(reg) target, in(xmm_reg) vector, options(nostack, preserves_flags)),
            _ => target.copy_from_nonoverlapping(words.as_ptr().cast(), SIZE),
        }
    }
}

/// Evaluates `$body` with `$size` as the constant that `$bytes` is, and `$groups` as the one for the wave's size.
macro_rules! with_constants {
    ($bytes:expr, $wave_size:expr, |$size:ident, $groups:ident| $body:expr) => {
        $crate::window::with_constants!(@ $bytes, $wave_size, $size, $groups, $body; 1 2 4 8 12 16)
    };
    (@ $bytes:expr, $wave_size:expr, $size:ident, $groups:ident, $body:expr; $($each:literal)*) => {
        match ($bytes, $wave_size) {
            $(
                ($each, target::WaveSize::Wave32) => {
                    const $size: usize = $each;
                    const $groups: usize = 4;
                    $body
                }
                ($each, target::WaveSize::Wave64) => {
                    const $size: usize = $each;
                    const $groups: usize = 8;
                    $body
                }
            )*
            _ => unreachable!("no instruction moves so many bytes"),
        }
    };
}
pub(crate) use with_constants;

impl Span {
    /// `lowest` is the address that leads to the start of the window. The addresses must not change while the span lasts,
    /// and it may be [shifted](Self::shifted) by up to `slack` bytes. Its methods must get the same constants.
    #[inline(always)]
    pub fn new<const SIZE: usize, const GROUPS: usize>(
        avx2: Avx2,
        file: &RegisterFile,
        addresses: Row,
        mask: u64,
        (window, lowest): (Window, u32),
        slack: u32,
    ) -> Option<Self> {
        // With this limit, no group that is contiguous can wrap around within the window.
        let reach = window.size().checked_sub(SIZE + slack as usize)?.min(u32::MAX as usize - 64) as u32;
        if !all_within::<GROUPS>(avx2, file, addresses, mask, lowest, reach) {
            return None;
        }
        let pattern = if is_whole::<GROUPS>(mask) {
            pattern_of::<SIZE, GROUPS>(avx2, file, addresses)
        } else {
            Pattern::Scattered
        };
        Some(Self { start: window.start(), lowest, addresses, mask, pattern })
    }

    /// The same access, so many bytes further on. They must be within the slack.
    #[inline(always)]
    pub fn shifted(self, bytes: u32) -> Self {
        Self { start: self.start.wrapping_add(bytes as usize), ..self }
    }

    /// Where the first lane of each group leads. `new` has found room in the window there if the lane is active.
    #[inline(always)]
    fn places<const GROUPS: usize>(&self, file: &RegisterFile) -> [*mut u8; GROUPS] {
        let mut places = [self.start; GROUPS];
        for (group, place) in places.iter_mut().enumerate() {
            *place = place.wrapping_add(file.eight(self.addresses, group)[0].wrapping_sub(self.lowest) as usize);
        }
        places
    }

    /// Writes the active lanes of `targets`, which may hold the addresses.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)] // The index is a group's number too.
    pub fn load_sized<const SIZE: usize, const GROUPS: usize>(self, file: &mut RegisterFile, targets: [Row; 4]) {
        let Self { start, lowest, addresses, mask, pattern } = self;
        // SAFETY: it took AVX2 to make the span. `new` has checked the active lanes, and under a pattern all are active.
        unsafe {
            if SIZE <= 4 && pattern == Pattern::Contiguous {
                let places = self.places::<GROUPS>(file);
                for group in 0..GROUPS {
                    *file.eight_mut(targets[0], group) = read_eight::<SIZE>(places[group]);
                }
            } else if pattern == Pattern::Uniform {
                let places = self.places::<GROUPS>(file);
                for group in 0..GROUPS {
                    let words: [u32; 4] = cast(read_whole::<SIZE>(places[group]));
                    for dword in 0..SIZE.div_ceil(4) {
                        *file.eight_mut(targets[dword], group) = [words[dword]; 8];
                    }
                }
            } else {
                gather::<SIZE>(file, packed::<SIZE>(targets), start, lowest, addresses, mask);
            }
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)] // The index is a group's number too.
    pub fn store_sized<const SIZE: usize, const GROUPS: usize>(self, file: &RegisterFile, data: [Row; 4]) {
        let Self { start, lowest, addresses, mask, pattern } = self;
        // SAFETY: as for loads.
        unsafe {
            if SIZE <= 4 && pattern == Pattern::Contiguous {
                let places = self.places::<GROUPS>(file);
                for group in 0..GROUPS {
                    write_eight::<SIZE>(places[group], *file.eight(data[0], group));
                }
            } else {
                scatter::<SIZE>(file, packed::<SIZE>(data), start, lowest, addresses, mask);
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn are_contiguous<const SIZE: usize>(offsets: [u32; 8]) -> bool {
    let expected = _mm256_add_epi32(_mm256_set1_epi32(offsets[0] as i32), steps::<SIZE>());
    _mm256_movemask_epi8(_mm256_cmpeq_epi32(cast(offsets), expected)) == -1
}

/// How far each lane of a contiguous group is from the first.
#[inline(always)]
fn steps<const SIZE: usize>() -> __m256i {
    let size = SIZE as u32;
    cast([0, size, 2 * size, 3 * size, 4 * size, 5 * size, 6 * size, 7 * size])
}

#[inline(always)]
fn packed<const SIZE: usize>([a, b, c, d]: [Row; 4]) -> u64 {
    if SIZE <= 4 { a.0.into() } else { cast([a.0, b.0, c.0, d.0]) }
}

/// The rows come packed, and the span in pieces, so that all travel in registers.
///
/// # Safety
/// `SIZE` bytes can be read at `start`, and at each active lane's distance from it.
#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2")]
unsafe fn gather<const SIZE: usize>(
    file: &mut RegisterFile,
    targets: u64,
    start: *mut u8,
    lowest: u32,
    addresses: Row,
    mask: u64,
) {
    let targets = cast::<_, [u16; 4]>(targets).map(Row);
    let (mut group, mut rest) = (0, mask);
    while rest != 0 {
        let active = rest as u8;
        if active != 0 {
            let mut offsets = distances(file, addresses, group, lowest);
            if active != u8::MAX {
                offsets = blend_group(_mm256_setzero_si256(), offsets, active.into(), 0);
            }
            let offsets: [u32; 8] = cast(offsets);
            // SAFETY: it is a reference. Reading memory takes less than taking the lanes out of a vector.
            let place = |lane: usize| start.wrapping_add(unsafe { std::ptr::read_volatile(&offsets[lane]) } as usize);
            let mut dwords = [_mm256_setzero_si256(); 4];
            if SIZE > 4 {
                // SAFETY: the caller's contract. Inactive lanes read the start.
                let pair = |low: usize| unsafe {
                    _mm256_set_m128i(read_whole::<SIZE>(place(low + 4)), read_whole::<SIZE>(place(low)))
                };
                dwords = transposed([pair(0), pair(1), pair(2), pair(3)]);
            } else if are_contiguous::<SIZE>(offsets) {
                // SAFETY: likewise, and these are the bytes of the eight lanes.
                dwords[0] = cast(unsafe { read_eight::<SIZE>(place(0)) });
            } else {
                // SAFETY: likewise.
                let lane = |lane: usize| opaque(_mm256_set1_epi32(unsafe { read_small::<SIZE>(place(lane)) }));
                // Broadcasts and blends are quicker than insertions, which wait for each other.
                let two = |first: usize| _mm256_blend_epi32::<0b1010_1010>(lane(first), lane(first + 1));
                let four = |first: usize| _mm256_blend_epi32::<0b1100_1100>(two(first), two(first + 2));
                dwords[0] = _mm256_blend_epi32::<0b1111_0000>(four(0), four(4));
            }
            for dword in 0..SIZE.div_ceil(4) {
                let target = file.eight_mut(targets[dword], group);
                let is_whole = active == u8::MAX;
                *target = cast(if is_whole {
                    dwords[dword]
                } else {
                    blend_group(cast(*target), dwords[dword], active.into(), 0)
                });
            }
        }
        (group, rest) = (group + 1, rest >> 8);
    }
}

/// Stores lane by lane, from the lowest.
///
/// # Safety
/// `SIZE` bytes can be written at each active lane's distance from `start`.
#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2")]
unsafe fn scatter<const SIZE: usize>(
    file: &RegisterFile,
    data: u64,
    start: *mut u8,
    lowest: u32,
    addresses: Row,
    mask: u64,
) {
    let data = cast::<_, [u16; 4]>(data).map(Row);
    let (mut group, mut rest) = (0, mask);
    while rest != 0 {
        let place = |offset: u32| start.wrapping_add(offset as usize);
        if rest as u8 == u8::MAX {
            // All loads come first, since a load may have to wait until the addresses of earlier stores are known.
            let offsets: [u32; 8] = cast(distances(file, addresses, group, lowest));
            if SIZE <= 4 && are_contiguous::<SIZE>(offsets) {
                // SAFETY: these are the bytes of the eight lanes.
                unsafe { write_eight::<SIZE>(place(offsets[0]), *file.eight(data[0], group)) };
                (group, rest) = (group + 1, rest >> 8);
                continue;
            }
            let dwords = data.map(|row| cast(*file.eight(row, group)));
            let (firsts, lanes): ([u32; 8], [[[u32; 4]; 2]; 4]) = (cast(dwords[0]), cast(transposed(dwords)));
            for lane in 0..8 {
                let words = if SIZE > 4 { lanes[lane % 4][lane / 4] } else { [firsts[lane], 0, 0, 0] };
                // SAFETY: the caller's contract.
                unsafe { write_whole::<SIZE>(place(offsets[lane]), words) };
            }
        } else {
            for lane in lanes_of(rest & 0xff) {
                let words = data.map(|row| file.eight(row, group)[lane % 8]);
                // SAFETY: likewise.
                unsafe {
                    write_whole::<SIZE>(place(file.eight(addresses, group)[lane % 8].wrapping_sub(lowest)), words)
                };
            }
        }
        (group, rest) = (group + 1, rest >> 8);
    }
}
