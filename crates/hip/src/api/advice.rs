//! Hints about managed memory.

use abi::hipMemLocation;
use runtime::memory::{HOST_ORDINAL, NO_ORDINAL};
use runtime::{Error, Handle, Result, Runtime, require};

use super::batch::shared_settings;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

runtime_entry_points!(
    fn hipMemAdvise(hip: &Runtime, address: u64, size: u64, advice: u32, device: i32) -> Result {
        hip.advise(address, size, advice, device)
    }

    fn hipMemAdvise_v2(hip: &Runtime, address: u64, size: u64, advice: u32, location: hipMemLocation) -> Result {
        hip.advise(address, size, advice, ordinal(location)?)
    }

    fn hipMemPrefetchAsync(hip: &Runtime, address: u64, size: u64, device: i32, stream: Handle) -> Result {
        hip.stream(stream).and_then(|_| hip.prefetch(address, size, device))
    }

    fn hipMemPrefetchAsync_v2(
        hip: &Runtime,
        address: u64,
        size: u64,
        location: hipMemLocation,
        flags: u32,
        stream: Handle,
    ) -> Result {
        require(flags == 0, "the flags are not 0")?;
        hip.stream(stream).and_then(|_| hip.prefetch(address, size, ordinal(location)?))
    }

    fn hipMemPrefetchBatchAsync(
        hip: &Runtime,
        addresses: In<u64>,
        sizes: In<u64>,
        count: usize,
        locations: In<hipMemLocation>,
        firsts: In<usize>,
        location_count: usize,
        flags: u64,
        stream: Handle,
    ) -> Result {
        let ranges = ranges(hip, addresses, sizes, count, flags, stream)?;
        prefetch_all(hip, ranges, shared_settings(locations, firsts, location_count, count)?)
    }

    fn hipMemDiscardBatchAsync(
        hip: &Runtime,
        addresses: In<u64>,
        sizes: In<u64>,
        count: usize,
        flags: u64,
        stream: Handle,
    ) -> Result {
        ranges(hip, addresses, sizes, count, flags, stream)?
            .into_iter()
            .try_for_each(|(address, size)| hip.discard(address, size))
    }

    fn hipMemDiscardAndPrefetchBatchAsync(
        hip: &Runtime,
        addresses: In<u64>,
        sizes: In<u64>,
        count: usize,
        locations: In<hipMemLocation>,
        firsts: In<usize>,
        location_count: usize,
        flags: u64,
        stream: Handle,
    ) -> Result {
        let ranges = ranges(hip, addresses, sizes, count, flags, stream)?;
        let locations = shared_settings(locations, firsts, location_count, count)?;
        ranges.iter().try_for_each(|&(address, size)| hip.discard(address, size))?;
        prefetch_all(hip, ranges, locations)
    }

    fn hipMemRangeGetAttribute(
        hip: &Runtime,
        data: Out<i32>,
        room: usize,
        attribute: u32,
        address: u64,
        size: u64,
    ) -> Result {
        range_attribute(hip, data, room, attribute, address, size)
    }

    fn hipMemRangeGetAttributes(
        hip: &Runtime,
        data: In<Out<i32>>,
        rooms: In<usize>,
        attributes: In<u32>,
        count: usize,
        address: u64,
        size: u64,
    ) -> Result {
        require(count > 0, "there are no attributes")?;
        let mut each = data.list(count)?.iter().zip(rooms.list(count)?).zip(attributes.list(count)?);
        each.try_for_each(|((&data, &room), &attribute)| range_attribute(hip, data, room, attribute, address, size))
    }

    /// Every stream and the host can always reach managed memory, so this only checks its arguments.
    fn hipStreamAttachMemAsync(hip: &Runtime, stream: Handle, address: u64, size: u64, flags: u32) -> Result {
        let is_null = hip.stream(stream)?.is_null();
        require(
            matches!(flags, abi::hipMemAttachGlobal | abi::hipMemAttachHost)
                || flags == abi::hipMemAttachSingle && !is_null,
            "the flags do not suit the stream",
        )?;
        require(size == 0 || size == hip.known(address)?.size, "the size is not that of the whole allocation")?;
        hip.known(address).map(drop)
    }
);

/// The address and the size of each range of a batch.
fn ranges(
    hip: &Runtime,
    addresses: In<u64>,
    sizes: In<u64>,
    count: usize,
    flags: u64,
    stream: Handle,
) -> Result<Vec<(u64, u64)>> {
    require(count > 0 && flags == 0, "the batch is empty, or the flags are not 0")?;
    hip.stream(stream)?;
    Ok(addresses.list(count)?.iter().copied().zip(sizes.list(count)?.iter().copied()).collect())
}

fn prefetch_all(hip: &Runtime, ranges: Vec<(u64, u64)>, locations: Vec<hipMemLocation>) -> Result {
    let mut each = ranges.into_iter().zip(locations);
    each.try_for_each(|((address, size), location)| hip.prefetch(address, size, ordinal(location)?))
}

fn ordinal(location: hipMemLocation) -> Result<i32> {
    match location.kind {
        abi::hipMemLocationTypeDevice => Ok(location.id),
        abi::hipMemLocationTypeHost..=abi::hipMemLocationTypeHostNumaCurrent => Ok(HOST_ORDINAL),
        _ => Err(Error::invalid("the type of location is unknown")),
    }
}

/// `attribute` is a `hipMemRangeAttribute`.
fn range_attribute(hip: &Runtime, data: Out<i32>, room: usize, attribute: u32, address: u64, size: u64) -> Result {
    const ACCESSORS: u32 = abi::hipMemRangeAttributeAccessedBy;
    const COHERENCY: u32 = abi::hipMemRangeAttributeCoherencyMode;
    require(
        room == 4 || attribute == ACCESSORS && room > 0 && room.is_multiple_of(4),
        "the result has the wrong size",
    )?;
    require(attribute == COHERENCY || hip.known(address)?.keeps_advice(), "the memory is not managed")?;
    let advice = hip.advice(address, size)?;
    match attribute {
        abi::hipMemRangeAttributeReadMostly => data.set(advice.is_read_mostly.into()),
        abi::hipMemRangeAttributePreferredLocation => data.set(advice.preferred_location.unwrap_or(NO_ORDINAL)),
        ACCESSORS => data.set_list(advice.accessors().chain(std::iter::repeat(NO_ORDINAL)).take(room / 4)),
        abi::hipMemRangeAttributeLastPrefetchLocation => data.set(advice.last_prefetch_location.unwrap_or(NO_ORDINAL)),
        COHERENCY => {
            data.set(advice.is_coarse_grained.map_or(abi::hipMemRangeCoherencyModeIndeterminate as i32, i32::from))
        }
        _ => Err(Error::invalid("the attribute is unknown")),
    }
}
