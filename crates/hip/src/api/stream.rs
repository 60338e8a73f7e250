//! Streams.

use device::Width;
use runtime::stream::{Comparison, Stream, ValueOperation};
use runtime::{Action, HostFunction};
use runtime::{Error, Handle, Result, Runtime, Status, require};

use crate::boundary::Plain;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

/// `hipStreamBatchMemOpParams`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BatchedOperation {
    operation: u32,
    address: u64,
    value: u64,
    flags: u32,
    unused: [u64; 2],
}

/// `hipLaunchAttributeID`.
const WAITING_POLICY: u32 = 3;
pub(super) const PRIORITY: u32 = 8;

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
            WAITING_POLICY => value.set(hip.stream(stream)?.waiting_policy),
            PRIORITY => value.cast().set(hip.stream(stream)?.priority),
            _ => Err(Error::invalid("a stream has no such attribute")),
        }
    }

    fn hipStreamSetAttribute(hip: &Runtime, stream: Handle, attribute: u32, value: In<u32>) -> Result {
        require(attribute == WAITING_POLICY, "the attribute cannot be set")?;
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
        operations: In<BatchedOperation>,
        flags: u32,
    ) -> Result {
        submit_values(hip, stream, BatchedOperation::read_all(operations, count, flags)?)
    }
);

fn comparison(flags: u32) -> Result<Comparison> {
    let all = [Comparison::AtLeast, Comparison::Equal, Comparison::And, Comparison::Nor];
    all.get(flags as usize).copied().ok_or_else(|| Error::invalid("the flags name no comparison"))
}

fn submit_values(hip: &Runtime, stream: Handle, operations: Vec<ValueOperation>) -> Result {
    let action = hip.value_action(operations)?;
    hip.submit(&hip.stream(stream)?, action)
}

impl BatchedOperation {
    /// By `hipStreamBatchMemOpType`: the width, and whether it waits.
    const KINDS: [(u32, Width, bool); 4] =
        [(1, Width::Bits32, true), (2, Width::Bits32, false), (4, Width::Bits64, true), (5, Width::Bits64, false)];

    pub(super) fn read_all(operations: In<Self>, count: u32, flags: u32) -> Result<Vec<ValueOperation>> {
        require((1..=256).contains(&count) && flags == 0, "the count is not from 1 to 256, or there are flags")?;
        let convert = |&Self { operation, address, value, flags, .. }: &Self| {
            let kind = Self::KINDS.iter().find(|kind| kind.0 == operation);
            let &(_, width, waits) =
                kind.ok_or_else(|| Error::invalid("the operation is neither a wait nor a write"))?;
            let wait = waits.then(|| comparison(flags)).transpose()?.map(|comparison| (comparison, u64::MAX));
            Ok(ValueOperation { address, width, value, wait })
        };
        operations.list(count as usize)?.iter().map(convert).collect()
    }

    /// The struct, as words.
    pub(super) fn words(&ValueOperation { address, width, value, wait }: &ValueOperation) -> [u64; 6] {
        let kind = Self::KINDS.iter().find(|kind| (kind.1, kind.2) == (width, wait.is_some())).map_or(0, |kind| kind.0);
        [kind.into(), address, value, wait.map_or(0, |(comparison, _)| comparison as u64), 0, 0]
    }
}
