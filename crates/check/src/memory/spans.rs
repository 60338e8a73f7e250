//! The lanes of an access, in runs whose addresses are evenly spaced. Most accesses are one such run, or a few.

use std::ops::Range;

use device::ObservedAccess;

use super::stamp::LaneMap;

/// Consecutive lanes that touch the same bytes, or bytes that do not overlap.
#[derive(Clone, Copy, Default)]
pub struct Span {
    /// The first lane's.
    pub address: u64,
    pub stride: u16,
    pub lane: u8,
    pub count: u8,
    /// The bits in which each lane's number differs from its place in the span.
    pub flips: u8,
}

pub struct Spans {
    list: [Span; 64],
    length: usize,
    /// From the lowest byte that they touch to the highest.
    pub extent: Range<u64>,
}

impl Default for Spans {
    fn default() -> Self {
        Self { list: [Span::default(); _], length: 0, extent: 0..0 }
    }
}

impl Spans {
    #[inline]
    pub fn list(&self) -> &[Span] {
        &self.list[..self.length]
    }

    /// Divides these `lanes` of the access.
    #[inline]
    pub fn find(&mut self, access: &ObservedAccess<'_>, mut lanes: u64) {
        if let Some(span) = butterfly(access, lanes) {
            let end = span.address + u64::from(span.count) * u64::from(span.stride);
            return (self.list[0], self.length, self.extent) = (span, 1, span.address..end);
        }
        let (bytes, mut length, mut lowest, mut highest) = (u64::from(access.bytes), 0, u64::MAX, 0);
        while lanes != 0 {
            let mut lane = lanes.trailing_zeros() as usize;
            let end = lane + (lanes >> lane).trailing_ones() as usize;
            lanes &= lanes.wrapping_add(1 << lane);
            while let [first, ref rest @ ..] = access.addresses[lane..end] {
                let stride = rest.first().map_or(0, |second| second.wrapping_sub(first));
                let is_usable = stride == 0 || (bytes..=LaneMap::LONGEST_STEP.into()).contains(&stride);
                let (stride, more) = if is_usable { (stride, continuing(first, stride, rest)) } else { (0, 0) };
                self.list[length % 64] =
                    Span { address: first, stride: stride as u16, lane: lane as u8, count: more as u8 + 1, flips: 0 };
                (lowest, highest) = (lowest.min(first), highest.max(first.saturating_add(stride * more as u64)));
                (length, lane) = (length + 1, lane + more + 1);
            }
        }
        (self.length, self.extent) = (length, lowest..highest.saturating_add(bytes));
    }
}

/// The one span of an access such as `keys[lane ^ step]`, which sorts and FFTs make, if all lanes have a part in it.
#[inline(always)]
fn butterfly(access: &ObservedAccess<'_>, lanes: u64) -> Option<Span> {
    let (count, bytes) = (lanes.trailing_ones() as usize, u64::from(access.bytes));
    let flips = (access.addresses[0] >> bytes.trailing_zeros()) as usize & count.wrapping_sub(1);
    let is_whole = lanes == u64::MAX || lanes == u64::from(u32::MAX);
    if !is_whole || flips == 0 || !(4..=16).contains(&bytes) {
        return None;
    }
    let (addresses, lowest) = (&access.addresses[..count], access.addresses[flips]);
    let fits = |(lane, &address): (usize, &u64)| address.checked_sub(lowest) == Some((lane ^ flips) as u64 * bytes);
    let span = Span { address: lowest, stride: bytes as u16, lane: 0, count: count as u8, flips: flips as u8 };
    (addresses.iter().enumerate().all(fits) && lowest < u64::MAX / 2).then_some(span)
}

/// How many of `rest` go on from `first` at this stride.
#[inline(always)]
fn continuing(first: u64, stride: u64, rest: &[u64]) -> usize {
    let (mut expected, mut count) = (first, 0);
    for group in rest.as_chunks::<4>().0 {
        let differences = (1..).zip(group).fold(0, |any, (step, it)| any | it ^ expected.wrapping_add(step * stride));
        if differences != 0 {
            break;
        }
        (expected, count) = (group[3], count + 4);
    }
    while rest.get(count) == Some(&expected.wrapping_add(stride)) {
        (expected, count) = (rest[count], count + 1);
    }
    count
}
