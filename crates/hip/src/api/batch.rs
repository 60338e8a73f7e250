//! Batches of copies.

use abi::{hipExtMemcpyAttributes, hipMemcpy3DBatchOp, hipMemcpy3DOperand, hipMemcpyAttributes, hipPitchedPtr};
use runtime::image::texel_bytes;
use runtime::memory::{Blocking, Copy3D, CopyEndpoint, CopyKind, CopyRequest};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use super::copy::linear;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// These change what a copy does, and need a copy engine that only some GPUs have. The other flags are hints.
const ENGINE_OPERATIONS: u32 =
    abi::hipMemcpyFlagExtOpSwap | abi::hipMemcpyFlagExtOpIndirectSrc | abi::hipMemcpyFlagExtOpIndirectDst;

/// What a copy's attributes say that matters: a `hipMemcpySrcAccessOrder` and `hipMemcpyFlags`.
type Manner = (u32, u32);

runtime_entry_points!(
    fn hipMemcpyBatchAsync(
        hip: &Runtime,
        targets: In<u64>,
        sources: In<u64>,
        sizes: In<u64>,
        count: usize,
        attributes: In<hipMemcpyAttributes>,
        firsts: In<usize>,
        attribute_count: usize,
        failed: Out<usize>,
        stream: Handle,
    ) -> Result {
        failed.offer(usize::MAX);
        let manners = manners(attributes, firsts, attribute_count, count, |it| (it.srcAccessOrder, it.flags))?;
        copy_all(hip, stream, linear_copies(targets, sources, sizes, manners)?, &|index| failed.offer(index))
    }

    /// Only swaps have sizes of their targets, and AMD has reserved the waits and the signals for later.
    fn hipExtMemcpyBatchAsync(
        hip: &Runtime,
        targets: In<u64>,
        sources: In<u64>,
        sizes: In<u64>,
        _target_sizes: u64,
        waits: u64,
        signals: u64,
        count: usize,
        attributes: In<hipExtMemcpyAttributes>,
        firsts: In<usize>,
        attribute_count: usize,
        stream: Handle,
    ) -> Result {
        Status::NotSupported
            .unless(waits == 0 && signals == 0, "copies cannot wait or signal")
            .map_err(Error::announced)?;
        let manners = manners(attributes, firsts, attribute_count, count, |it| (it.srcAccessOrder, it.flags))?;
        copy_all(hip, stream, linear_copies(targets, sources, sizes, manners)?, &drop)
    }

    fn hipMemcpy3DBatchAsync(
        hip: &Runtime,
        count: usize,
        copies: In<hipMemcpy3DBatchOp>,
        failed: Out<usize>,
        flags: u64,
        stream: Handle,
    ) -> Result {
        failed.offer(usize::MAX);
        require(flags == 0, "the flags are not 0")?;
        let copies =
            copies.list(count)?.iter().map(|copy| (batched_copy(hip, copy), (copy.srcAccessOrder, copy.flags)));
        copy_all(hip, stream, copies.collect(), &|index| failed.offer(index))
    }
);

/// Gives each of `count` operations its setting. A setting holds from the operation in `firsts` up to the next one's.
pub(super) fn shared_settings<T: Copy>(
    settings: In<T>,
    firsts: In<usize>,
    setting_count: usize,
    count: usize,
) -> Result<Vec<T>> {
    let (settings, firsts) = (settings.list(setting_count)?, firsts.list(setting_count)?);
    let rises =
        firsts.first() == Some(&0) && firsts.is_sorted_by(|one, next| one < next) && firsts.last() < Some(&count);
    require(rises && count <= i32::MAX as usize, "the indices do not rise from 0 within the batch")?;
    Ok((0..count).map(|index| settings[firsts.partition_point(|&first| first <= index) - 1]).collect())
}

fn manners<T: Copy>(
    attributes: In<T>,
    firsts: In<usize>,
    attribute_count: usize,
    count: usize,
    read: fn(T) -> Manner,
) -> Result<Vec<Manner>> {
    if attribute_count == 0 {
        require(count <= i32::MAX as usize, "the batch's length is absurd")?;
        return Ok(vec![(abi::hipMemcpySrcAccessOrderStream, 0); count]);
    }
    Ok(shared_settings(attributes, firsts, attribute_count, count)?.into_iter().map(read).collect())
}

fn linear_copies(
    targets: In<u64>,
    sources: In<u64>,
    sizes: In<u64>,
    manners: Vec<Manner>,
) -> Result<Vec<(Result<CopyRequest>, Manner)>> {
    let count = manners.len();
    let copies = targets.list(count)?.iter().zip(sources.list(count)?).zip(sizes.list(count)?);
    Ok(copies
        .map(|((&target, &source), &size)| Ok(linear(target, source, size, CopyKind::DEFAULT)))
        .zip(manners)
        .collect())
}

/// `blame` is given the index of a copy that fails.
fn copy_all(
    hip: &Runtime,
    stream: Handle,
    copies: Vec<(Result<CopyRequest>, Manner)>,
    blame: &dyn Fn(usize),
) -> Result {
    require(!copies.is_empty(), "the batch is empty")?;
    let is_plain = copies.iter().all(|(_, (_, flags))| flags & ENGINE_OPERATIONS == 0);
    Status::NotSupported
        .unless(is_plain, "swapping and indirect copies are not supported")
        .map_err(Error::announced)?;
    let stream = hip.stream(stream)?;
    copies.into_iter().enumerate().try_for_each(|(index, (request, (order, _)))| {
        let is_urgent = order == abi::hipMemcpySrcAccessOrderDuringApiCall;
        let blocking = if is_urgent { Blocking::UntilSourceIsRead } else { Blocking::No };
        request.and_then(|request| hip.copy(&stream, &request, blocking)).inspect_err(|_| blame(index))
    })
}

fn batched_copy(hip: &Runtime, copy: &hipMemcpy3DBatchOp) -> Result<CopyRequest> {
    let array = [copy.src, copy.dst].into_iter().find(|operand| operand.kind == abi::hipMemcpyOperandTypeArray);
    let element_bytes = array.map_or(Ok(1), |operand| texel_bytes(hip.array(operand.op.array().array)?.channels()))?;
    let endpoint = |hipMemcpy3DOperand { kind, op, .. }| match kind {
        abi::hipMemcpyOperandTypeArray => {
            Ok(CopyEndpoint { array: op.array().array, origin: op.array().offset.to_array(), ..Default::default() })
        }
        abi::hipMemcpyOperandTypePointer => {
            let rows = op.ptr();
            let pitch =
                if rows.rowLength == 0 { copy.extent.width } else { rows.rowLength }.saturating_mul(element_bytes);
            let pointer = hipPitchedPtr { ptr: rows.ptr, pitch, xsize: 0, ysize: rows.layerHeight };
            Ok(CopyEndpoint { pointer, ..Default::default() })
        }
        _ => Err(Error::invalid("the type of operand is unknown")),
    };
    let (source, target) = (endpoint(copy.src)?, endpoint(copy.dst)?);
    Ok(CopyRequest::Volume(Copy3D { source, target, extent: copy.extent.to_array(), kind: CopyKind::DEFAULT }))
}
