//! Execution contexts, also called green contexts, and the resources that they are made of.

use abi::{hipDevResource, hipDevSmResource, hipDevSmResourceGroupParams};
use runtime::partition::ComputeUnits;
use runtime::{Handle, Result, Status, require};

use super::OrStatus;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// What rosehip keeps in the internal bytes of a resource: the ordinal, the first compute unit and the family.
type Internal = [u64; 3];

runtime_entry_points!(
    fn hipDeviceGetDevResource(hip: &Runtime, device: i32, result: Out<hipDevResource>, kind: u32) -> Result {
        result.fill(|| Ok(resource(ComputeUnits::all_of(check_kind(kind).and(hip.gpu(device))?))))
    }

    fn hipStreamGetDevResource(hip: &Runtime, stream: Handle, result: Out<hipDevResource>, kind: u32) -> Result {
        result.fill(|| Ok(resource(ComputeUnits::of_stream(&check_kind(kind).and(hip.stream(stream))?))))
    }

    /// `count` comes as the room in `groups`, and leaves as the number given. Null groups ask only for that number.
    fn hipDevSmResourceSplitByCount(
        _hip: &Runtime,
        groups: Out<hipDevResource>,
        count: Out<u32>,
        whole: In<hipDevResource>,
        remainder: Out<hipDevResource>,
        flags: u32,
        least: u32,
    ) -> Result {
        let whole = units(&whole.get()?)?;
        Status::NotSupported
            .unless(flags & abi::hipDevSmResourceSplitIgnoreSmCoscheduling == 0, "units cannot be parted")?;
        let size = least.max(1).checked_next_multiple_of(whole.alignment).unwrap_or(u32::MAX);
        if groups.is_null() {
            return count.set(whole.count / size);
        }
        let (parts, rest) = whole.split((0..count.input().get()?.min(whole.count / size)).map(|_| size))?;
        count.offer(parts.len() as u32);
        remainder.offer(resource(rest));
        groups.set_list(parts.into_iter().map(resource))
    }

    /// It fills in the numbers that `wishes` leave at 0.
    fn hipDevSmResourceSplit(
        _hip: &Runtime,
        groups: Out<hipDevResource>,
        count: u32,
        whole: In<hipDevResource>,
        remainder: Out<hipDevResource>,
        flags: u32,
        wishes: Out<hipDevSmResourceGroupParams>,
    ) -> Result {
        let whole = units(&whole.get()?)?;
        require(flags == 0, "the flags are not 0")?;
        let (mut settled, mut left) = (wishes.input().list(count as usize)?.to_vec(), whole.count);
        for wish in &mut settled {
            settle(wish, whole.alignment, left)?;
            left = left.saturating_sub(wish.smCount);
        }
        let (parts, rest) = whole.split(settled.iter().map(|wish| wish.smCount))?;
        wishes.set_list(settled.iter().copied())?;
        remainder.offer(resource(rest));
        let group = |(part, wish): (_, hipDevSmResourceGroupParams)| {
            resource(ComputeUnits { alignment: wish.coscheduledSmCount, flags: wish.flags, ..part })
        };
        if groups.is_null() { Ok(()) } else { groups.set_list(parts.into_iter().zip(settled).map(group)) }
    }

    fn hipDevResourceGenerateDesc(
        hip: &Runtime,
        description: Out<Handle>,
        resources: In<hipDevResource>,
        count: u32,
    ) -> Result {
        description
            .fill(|| hip.describe_partition(resources.list(count as usize)?.iter().map(units).collect::<Result<_>>()?))
    }

    fn hipGreenCtxCreate(hip: &Runtime, context: Out<Handle>, description: Handle, device: i32, flags: u32) -> Result {
        require(flags == 0, "the flags are not 0")?;
        context.fill(|| hip.create_execution_context(description, hip.gpu(device)?))
    }

    fn hipDeviceGetExecutionCtx(hip: &Runtime, context: Out<Handle>, device: i32) -> Result {
        context.fill(|| Ok(hip.primary_execution_context(hip.gpu(device)?)))
    }

    fn hipExecutionCtxDestroy(hip: &Runtime, context: Handle) -> Result {
        hip.destroy_execution_context(&*hip.execution_context(context)?)
    }

    fn hipExecutionCtxStreamCreate(
        hip: &Runtime,
        stream: Out<Handle>,
        context: Handle,
        flags: u32,
        priority: i32,
    ) -> Result {
        stream.fill(|| hip.create_partition_stream(&*hip.execution_context(context)?, flags, priority))
    }

    /// A program has room for one resource, so the parts are given as their sum.
    fn hipExecutionCtxGetDevResource(hip: &Runtime, context: Handle, result: Out<hipDevResource>, kind: u32) -> Result {
        let parts = hip.compute_units(&*hip.execution_context(context)?);
        let count = parts.iter().fold(0u32, |count, part| count.saturating_add(part.count));
        result.fill(|| check_kind(kind).map(|()| resource(ComputeUnits { count, ..parts[0] })))
    }

    fn hipExecutionCtxGetDevice(hip: &Runtime, device: Out<i32>, context: Handle) -> Result {
        device.set(hip.execution_context(context)?.gpu.ordinal())
    }

    fn hipExecutionCtxGetId(hip: &Runtime, context: Handle, id: Out<u64>) -> Result {
        id.set(hip.execution_context(context)?.handle)
    }

    fn hipExecutionCtxSynchronize(hip: &Runtime, context: Handle) -> Result {
        hip.synchronize_execution_context(&*hip.execution_context(context)?)
    }

    fn hipExecutionCtxRecordEvent(hip: &Runtime, context: Handle, event: Handle) -> Result {
        hip.record_after_context(&*hip.execution_context(context)?, &hip.event(event)?)
    }

    fn hipExecutionCtxWaitEvent(hip: &Runtime, context: Handle, event: Handle) -> Result {
        hip.hold_up_context(&*hip.execution_context(context)?, &hip.event(event)?)
    }
);

/// As in AMD's runtime, work queues are no resources.
fn check_kind(kind: u32) -> Result {
    Status::InvalidResourceType.unless(kind == abi::hipDevResourceTypeSm, "only compute units are resources")
}

/// A group that names no size takes all that is `left`, in whole multiples unless it asks to be backfilled.
fn settle(wish: &mut hipDevSmResourceGroupParams, alignment: u32, left: u32) -> Result {
    let or = |count, default| if count == 0 { default } else { count };
    wish.coscheduledSmCount = or(wish.coscheduledSmCount, alignment);
    wish.preferredCoscheduledSmCount = or(wish.preferredCoscheduledSmCount, wish.coscheduledSmCount);
    let is_too_small = (1..alignment).contains(&wish.smCount);
    let takes_all = wish.flags & abi::hipDevSmResourceGroupBackfill != 0;
    wish.smCount = or(wish.smCount, if takes_all { left } else { left - left % wish.coscheduledSmCount });
    Status::InvalidResourceConfiguration.unless(!is_too_small, "a group is smaller than a multiprocessor")
}

/// No compute units make an invalid resource.
fn resource(units: ComputeUnits) -> hipDevResource {
    let mut resource = hipDevResource::default();
    if units.count > 0 {
        let internal: Internal = [units.ordinal as u64, units.first.into(), units.family];
        resource.kind = abi::hipDevResourceTypeSm;
        resource.internal[..size_of::<Internal>()].copy_from_slice(bytemuck::bytes_of(&internal));
        resource.sm = hipDevSmResource {
            smCount: units.count,
            minSmPartitionSize: units.alignment,
            smCoscheduledAlignment: units.alignment,
            flags: units.flags,
        };
    }
    resource
}

fn units(resource: &hipDevResource) -> Result<ComputeUnits> {
    check_kind(resource.kind)?;
    let [ordinal, first, family]: Internal = bytemuck::pod_read_unaligned(&resource.internal[..size_of::<Internal>()]);
    let hipDevSmResource { smCount: count, smCoscheduledAlignment: alignment, flags, .. } = resource.sm;
    require(alignment > 0 && count <= u16::MAX.into(), "the resource did not come from HIP")
        .or_status(Status::InvalidResourceConfiguration)?;
    Ok(ComputeUnits { ordinal: ordinal as i32, first: first as u32, count, alignment, flags, family })
}
