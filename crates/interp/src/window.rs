//! Moving a wave's lanes to and from one range of memory with AVX2, eight at a time where their addresses allow.

use std::arch::x86_64::*;

use bytemuck::cast;
use device::lanes_of;

use crate::memory::Window;
use crate::rows::{RegisterRows, Row};

/// An access whose active lanes were all found to lie in a window.
pub(crate) struct Span {
    start: *mut u8,
    /// The address that leads to `start`.
    lowest: u32,
    addresses: Row,
    mask: u64,
    bytes: u8,
}

#[inline]
#[target_feature(enable = "avx2")]
fn are_equal(a: __m256i, b: __m256i) -> bool {
    _mm256_movemask_epi8(_mm256_cmpeq_epi32(a, b)) == -1
}

/// How far each of a group's lanes is above `lowest`, or zero if it is not in `mask`.
#[inline]
#[target_feature(enable = "avx2")]
fn distances(rows: &RegisterRows, row: Row, group: usize, mask: u64, lowest: u32) -> __m256i {
    let distances = _mm256_sub_epi32(cast(*rows.eight(row, group)), _mm256_set1_epi32(lowest as i32));
    let (active, bits) = ((mask >> (8 * group)) as u8, cast([1u32, 2, 4, 8, 16, 32, 64, 128]));
    if active == u8::MAX {
        return distances;
    }
    _mm256_and_si256(distances, _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32(active.into()), bits), bits))
}

/// Whether each lane of `mask` has a value from `lowest` to `lowest + reach`.
#[inline]
#[target_feature(enable = "avx2")]
pub(crate) fn all_within(rows: &RegisterRows, row: Row, mask: u64, lowest: u32, reach: u32) -> bool {
    let limit = _mm256_set1_epi32(reach as i32);
    let mut farthest = limit;
    for group in 0..rows.wave_size().lanes() / 8 {
        farthest = _mm256_max_epu32(farthest, distances(rows, row, group, mask, lowest));
    }
    are_equal(farthest, limit)
}

/// The first of the offsets, and whether each of the others is `stride` beyond the one before.
#[inline]
#[target_feature(enable = "avx2")]
fn strided(offsets: __m256i, stride: u32) -> (usize, bool) {
    let steps = cast([0, 1, 2, 3, 4, 5, 6, 7].map(|lane| lane * stride));
    let expected = _mm256_add_epi32(_mm256_broadcastd_epi32(_mm256_castsi256_si128(offsets)), steps);
    let first = _mm256_cvtsi256_si32(offsets) as u32;
    (first as usize, are_equal(offsets, expected) && first.checked_add(7 * stride).is_some())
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

/// Programs count on an aligned value of 8 or 16 bytes to move in one piece between threads, and the compiler keeps
/// only volatile accesses so.
///
/// # Safety
/// `SIZE` bytes can be read there.
#[inline(always)]
unsafe fn read_whole<const SIZE: usize>(source: *const u8) -> [u32; 4] {
    let mut words = [0u32; 4];
    // SAFETY: the caller's contract, and the check of the alignment.
    unsafe {
        match (SIZE, source.addr() % SIZE) {
            (8, 0) => words = cast([source.cast::<u64>().read_volatile(), 0]),
            (16, 0) => words = cast(source.cast::<__m128i>().read_volatile()),
            _ => source.copy_to_nonoverlapping(words.as_mut_ptr().cast(), SIZE),
        }
    }
    words
}

/// # Safety
/// `SIZE` bytes can be written there.
#[inline(always)]
unsafe fn write_whole<const SIZE: usize>(target: *mut u8, words: [u32; 4]) {
    // SAFETY: as in `read_whole`.
    unsafe {
        match (SIZE, target.addr() % SIZE) {
            (8, 0) => target.cast::<u64>().write_volatile(cast([words[0], words[1]])),
            (16, 0) => target.cast::<__m128i>().write_volatile(cast(words)),
            _ => target.copy_from_nonoverlapping(words.as_ptr().cast(), SIZE),
        }
    }
}

/// Calls a method with the access's size as a constant.
macro_rules! by_size {
    ($span:ident.$method:ident($($argument:expr),*)) => {
        match $span.bytes {
            4 => $span.$method::<4>($($argument),*),
            1 => $span.$method::<1>($($argument),*),
            2 => $span.$method::<2>($($argument),*),
            8 => $span.$method::<8>($($argument),*),
            12 => $span.$method::<12>($($argument),*),
            16 => $span.$method::<16>($($argument),*),
            _ => unreachable!("no instruction moves so many bytes"),
        }
    };
}

impl Span {
    /// `lowest` is the address that leads to the start of the window. The addresses must not change while the span lasts.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(
        rows: &RegisterRows,
        addresses: Row,
        mask: u64,
        bytes: u8,
        (window, lowest): (Window, u32),
    ) -> Option<Self> {
        let reach = u32::try_from(window.size().checked_sub(bytes.into())?).ok()?;
        let span = Self { start: window.start(), lowest, addresses, mask, bytes };
        all_within(rows, addresses, mask, lowest, reach).then_some(span)
    }

    /// Writes every lane of `targets`, which may hold the addresses. Inactive lanes read the start of the window.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn load(self, rows: &mut RegisterRows, targets: [Row; 4]) {
        by_size!(self.load_sized(rows, targets));
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn store(self, rows: &RegisterRows, data: [Row; 4]) {
        by_size!(self.store_sized(rows, data));
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load_sized<const SIZE: usize>(&self, rows: &mut RegisterRows, targets: [Row; 4]) {
        for group in 0..rows.wave_size().lanes() / 8 {
            let offsets = distances(rows, self.addresses, group, self.mask, self.lowest);
            // SAFETY: `new` found each of the offsets to have so many bytes in the window.
            let read = |offset: usize| unsafe { read_whole::<SIZE>(self.start.add(offset)) };
            let lane = |lane: usize| read(cast::<_, [u32; 8]>(offsets)[lane] as usize);
            let mut dwords = [_mm256_setzero_si256(); 4];
            if let (4, (first, true)) = (SIZE, strided(offsets, 4)) {
                // SAFETY: these are the bytes of the eight lanes.
                dwords[0] = unsafe { _mm256_loadu_si256(self.start.add(first).cast()) };
            } else if let (first, true) = strided(offsets, 0) {
                let words = read(first);
                (0..4).for_each(|dword| dwords[dword] = _mm256_set1_epi32(words[dword] as i32));
            } else if SIZE > 4 {
                (0..4).for_each(|low| dwords[low] = _mm256_set_m128i(cast(lane(low + 4)), cast(lane(low))));
                dwords = transposed(dwords);
            } else {
                dwords[0] = cast([
                    lane(0)[0],
                    lane(1)[0],
                    lane(2)[0],
                    lane(3)[0],
                    lane(4)[0],
                    lane(5)[0],
                    lane(6)[0],
                    lane(7)[0],
                ]);
            }
            (0..SIZE.div_ceil(4)).for_each(|dword| *rows.eight_mut(targets[dword], group) = cast(dwords[dword]));
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn store_sized<const SIZE: usize>(&self, rows: &RegisterRows, data: [Row; 4]) {
        for group in 0..rows.wave_size().lanes() / 8 {
            let active = (self.mask >> (8 * group)) as u8;
            let offsets = distances(rows, self.addresses, group, self.mask, self.lowest);
            if let (4, u8::MAX, (first, true)) = (SIZE, active, strided(offsets, 4)) {
                // SAFETY: as for loads.
                unsafe { _mm256_storeu_si256(self.start.add(first).cast(), cast(*rows.eight(data[0], group))) };
                continue;
            }
            for lane in lanes_of(active.into()) {
                let offset = rows.eight(self.addresses, group)[lane % 8].wrapping_sub(self.lowest) as usize;
                let words: [u32; 4] = std::array::from_fn(|dword| rows.eight(data[dword], group)[lane % 8]);
                // SAFETY: as for loads.
                unsafe { write_whole::<SIZE>(self.start.add(offset), words) };
            }
        }
    }
}
