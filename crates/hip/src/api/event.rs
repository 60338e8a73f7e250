//! Events.

use runtime::memory::IpcHandle;
use runtime::{Handle, Status};

use super::OrStatus;
use crate::boundary::runtime_entry_points;
use crate::pointer::Out;

runtime_entry_points!(
    fn hipEventCreate(hip: &Runtime, event: Out<Handle>) -> Result {
        event.fill(|| hip.create_event(0))
    }

    fn hipEventCreateWithFlags(hip: &Runtime, event: Out<Handle>, flags: u32) -> Result {
        event.fill(|| hip.create_event(flags))
    }

    fn hipEventDestroy(hip: &Runtime, event: Handle) -> Result {
        hip.destroy_event(event)
    }

    fn hipEventRecord(hip: &Runtime, event: Handle, stream: Handle) -> Result {
        hip.record_event(&hip.event(event)?, &hip.stream(stream)?, 0)
    }

    fn hipEventRecordWithFlags(hip: &Runtime, event: Handle, stream: Handle, flags: u32) -> Result {
        hip.record_event(&hip.event(event)?, &hip.stream(stream)?, flags)
    }

    fn hipStreamWaitEvent(hip: &Runtime, stream: Handle, event: Handle, flags: u32) -> Result {
        hip.wait_for_event(&hip.stream(stream).or_status(Status::InvalidHandle)?, &hip.event(event)?, flags)
    }

    fn hipEventQuery(hip: &Runtime, event: Handle) -> Result {
        hip.query_event(&*hip.event(event)?)
    }

    fn hipEventSynchronize(hip: &Runtime, event: Handle) -> Result {
        hip.synchronize_event(&*hip.event(event)?)
    }

    fn hipEventElapsedTime(hip: &Runtime, milliseconds: Out<f32>, start: Handle, stop: Handle) -> Result {
        milliseconds.fill(|| hip.elapsed_milliseconds(&*hip.event(start)?, &*hip.event(stop)?))
    }

    fn hipIpcGetEventHandle(hip: &Runtime, handle: Out<IpcHandle>, event: Handle) -> Result {
        handle.fill(|| hip.export_event(&*hip.event(event).or_status(Status::InvalidValue)?))
    }

    fn hipIpcOpenEventHandle(hip: &Runtime, event: Out<Handle>, handle: IpcHandle) -> Result {
        event.fill(|| hip.import_event(&handle))
    }
);
