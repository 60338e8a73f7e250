//! Streams.

use abi::{hipStreamBatchMemOpParams, hipStreamMemOpWaitValueParams_t, hipStreamMemOpWaitValueParams_t_variant};
use device::Width;
use runtime::stream::{Comparison, Stream, ValueOperation};
use runtime::{Action, HostFunction};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use crate::boundary::Plain;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// Each comparison of a wait, with its flags.
const COMPARISONS: [(u32, Comparison); 4] = [
    (abi::hipStreamWaitValueGte, Comparison::AtLeast),
    (abi::hipStreamWaitValueEq, Comparison::Equal),
    (abi::hipStreamWaitValueAnd, Comparison::And),
    (abi::hipStreamWaitValueNor, Comparison::Nor),
];

/// Each operation of a batch, with its width and whether it waits.
const OPERATIONS: [(u32, Width, bool); 4] = [
    (abi::hipStreamMemOpWaitValue32, Width::Bits32, true),
    (abi::hipStreamMemOpWriteValue32, Width::Bits32, false),
    (abi::hipStreamMemOpWaitValue64, Width::Bits64, true),
    (abi::hipStreamMemOpWriteValue64, Width::Bits64, false),
];

runtime_entry_points!(
    fn hipStreamCreate(hip: &Runtime, stream: Out<Handle>) -> Result {
        stream.fill(|| hip.create_stream(0, 0, &[]))
    }

    fn hipStreamCreateWithFlags(hip: &Runtime, stream: Out<Handle>, flags: u32) -> Result {
        stream.fill(|| hip.create_stream(flags, 0, &[]))
    }

    fn hipStreamCreateWithPriority(hip: &Runtime, stream: Out<Handle>, flags: u32, priority: i32) -> Result {
        stream.fill(|| hip.create_stream(flags, priority, &[]))
    }

    fn hipExtStreamCreateWithCUMask(hip: &Runtime, stream: Out<Handle>, words: u32, mask: In<u32>) -> Result {
        Status::InvalidHandle.unless(!stream.is_null(), "a pointer is null")?;
        require(words > 0, "the mask is empty")?;
        stream.fill(|| hip.create_stream(0, 0, mask.list(words as usize)?))
    }

    fn hipExtStreamGetCUMask(hip: &Runtime, stream: Handle, words: u32, mask: Out<u32>) -> Result {
        let found = hip.stream(stream)?.multiprocessor_mask();
        require(found.len() <= words as usize, "the buffer is too short")?;
        mask.set_list(found)
    }

    fn hipStreamDestroy(hip: &Runtime, stream: Handle) -> Result {
        hip.destroy_stream(stream)
    }

    fn hipStreamQuery(hip: &Runtime, stream: Handle) -> Result {
        hip.query_stream(&hip.stream(stream)?)
    }

    fn hipStreamSynchronize(hip: &Runtime, stream: Handle) -> Result {
        hip.synchronize_stream(&hip.stream(stream)?)
    }

    fn hipDeviceGetStreamPriorityRange(_hip: &Runtime, lowest: Out<i32>, highest: Out<i32>) -> Result {
        lowest.offer(Stream::PRIORITIES[0]);
        highest.offer(Stream::PRIORITIES[1]);
        Ok(())
    }

    fn hipStreamGetFlags(hip: &Runtime, stream: Handle, flags: Out<u32>) -> Result {
        let found = hip.stream(stream)?;
        require(stream != 0 || !found.is_null(), "the stream is null")?;
        flags.set(found.flags())
    }

    fn hipStreamGetPriority(hip: &Runtime, stream: Handle, priority: Out<i32>) -> Result {
        priority.fill(|| Ok(hip.stream(stream)?.priority))
    }

    fn hipStreamGetDevice(hip: &Runtime, stream: Handle, device: Out<i32>) -> Result {
        device.fill(|| Ok(hip.stream(stream)?.gpu.ordinal()))
    }

    fn hipGetStreamDeviceId(hip: &Runtime, stream: Handle) -> Result<Plain<i32>> {
        Ok(Plain(hip.stream(stream)?.gpu.ordinal()))
    }

    fn hipStreamGetId(hip: &Runtime, stream: Handle, id: Out<u64>) -> Result {
        id.fill(|| Ok(hip.stream(stream)?.id()))
    }

    fn hipStreamGetAttribute(hip: &Runtime, stream: Handle, attribute: u32, value: Out<u32>) -> Result {
        match attribute {
            abi::hipLaunchAttributeSynchronizationPolicy => value.set(hip.stream(stream)?.waiting_policy),
            abi::hipLaunchAttributePriority => value.cast().set(hip.stream(stream)?.priority),
            _ => Err(Error::invalid("a stream has no such attribute")),
        }
    }

    fn hipStreamSetAttribute(hip: &Runtime, stream: Handle, attribute: u32, value: In<u32>) -> Result {
        require(attribute == abi::hipLaunchAttributeSynchronizationPolicy, "the attribute cannot be set")?;
        hip.set_waiting_policy(stream, value.get()?)
    }

    fn hipStreamCopyAttributes(hip: &Runtime, target: Handle, source: Handle) -> Result {
        hip.set_waiting_policy(target, hip.stream(source)?.waiting_policy)
    }

    fn hipStreamAddCallback(
        hip: &Runtime,
        stream: Handle,
        callback: Option<extern "C" fn(Handle, Status, u64)>,
        data: u64,
        flags: u32,
    ) -> Result {
        let callback =
            callback.filter(|_| flags == 0).ok_or_else(|| Error::invalid("the callback is null, or has flags"))?;
        let found = hip.stream(stream)?;
        let status = move || found.gpu.outcome().map_or_else(|fault| Error::from(fault).status, |()| Status::Success);
        hip.add_callback(&found, move || callback(stream, status(), data))
    }

    fn hipLaunchHostFunc(hip: &Runtime, stream: Handle, function: Option<extern "C" fn(u64)>, data: u64) -> Result {
        let function = HostFunction { function, data }.checked()?;
        hip.submit(&hip.stream(stream)?, Action::Host(function))
    }

    fn hipStreamWaitValue32(hip: &Runtime, stream: Handle, address: u64, value: u32, flags: u32, mask: u32) -> Result {
        let wait = Some((comparison(flags)?, mask.into()));
        submit_values(hip, stream, vec![ValueOperation { address, width: Width::Bits32, value: value.into(), wait }])
    }

    fn hipStreamWaitValue64(hip: &Runtime, stream: Handle, address: u64, value: u64, flags: u32, mask: u64) -> Result {
        let wait = Some((comparison(flags)?, mask));
        submit_values(hip, stream, vec![ValueOperation { address, width: Width::Bits64, value, wait }])
    }

    fn hipStreamWriteValue32(hip: &Runtime, stream: Handle, address: u64, value: u32, _flags: u32) -> Result {
        submit_values(
            hip,
            stream,
            vec![ValueOperation { address, width: Width::Bits32, value: value.into(), wait: None }],
        )
    }

    fn hipStreamWriteValue64(hip: &Runtime, stream: Handle, address: u64, value: u64, _flags: u32) -> Result {
        submit_values(hip, stream, vec![ValueOperation { address, width: Width::Bits64, value, wait: None }])
    }

    fn hipStreamBatchMemOp(
        hip: &Runtime,
        stream: Handle,
        count: u32,
        operations: In<hipStreamBatchMemOpParams>,
        flags: u32,
    ) -> Result {
        submit_values(hip, stream, value_operations(operations, count, flags)?)
    }
);

fn comparison(flags: u32) -> Result<Comparison> {
    let found = COMPARISONS.iter().find(|row| row.0 == flags);
    found.map(|row| row.1).ok_or_else(|| Error::invalid("the flags name no comparison"))
}

fn submit_values(hip: &Runtime, stream: Handle, operations: Vec<ValueOperation>) -> Result {
    let action = hip.value_action(operations)?;
    hip.submit(&hip.stream(stream)?, action)
}

/// A wait and a write have the same fields.
pub(super) fn value_operations(
    operations: In<hipStreamBatchMemOpParams>,
    count: u32,
    flags: u32,
) -> Result<Vec<ValueOperation>> {
    require((1..=256).contains(&count) && flags == 0, "the count is not from 1 to 256, or there are flags")?;
    let convert = |given: &hipStreamBatchMemOpParams| {
        let hipStreamMemOpWaitValueParams_t { operation, address, variant, flags, .. } = given.waitValue();
        let kind = OPERATIONS.iter().find(|kind| kind.0 == operation);
        let &(_, width, waits) = kind.ok_or_else(|| Error::invalid("the operation is neither a wait nor a write"))?;
        let wait = waits.then(|| comparison(flags)).transpose()?.map(|comparison| (comparison, u64::MAX));
        Ok(ValueOperation { address, width, value: variant.value64(), wait })
    };
    operations.list(count as usize)?.iter().map(convert).collect()
}

pub(super) fn batched_operation(
    &ValueOperation { address, width, value, wait }: &ValueOperation,
) -> hipStreamBatchMemOpParams {
    let kind = OPERATIONS.iter().find(|kind| (kind.1, kind.2) == (width, wait.is_some()));
    let comparison = COMPARISONS.iter().find(|row| wait.is_some_and(|(comparison, _)| comparison == row.1));
    hipStreamBatchMemOpParams::from_waitValue(hipStreamMemOpWaitValueParams_t {
        operation: kind.map_or(0, |kind| kind.0),
        address,
        variant: hipStreamMemOpWaitValueParams_t_variant::from_value64(value),
        flags: comparison.map_or(0, |row| row.0),
        ..Default::default()
    })
}
