//! Capturing streams into graphs.

use runtime::graph::CaptureMode;
use runtime::{Handle, Result, Runtime, Status, require};

use crate::boundary::entry_points;
use crate::boundary::runtime_entry_points;
use crate::pointer::{In, Out};

entry_points!(
    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) -> Result {
        mode.set(CaptureMode::from_code(mode.input().get()?)?.exchange() as u32)
    }
);

runtime_entry_points!(
    fn hipStreamBeginCapture(hip: &Runtime, stream: Handle, mode: u32) -> Result {
        hip.begin_capture(&hip.stream(stream)?, mode, None)
    }

    fn hipStreamBeginCaptureToGraph(
        hip: &Runtime,
        stream: Handle,
        graph: Handle,
        dependencies: In<Handle>,
        edge_data: u64,
        count: usize,
        mode: u32,
    ) -> Result {
        Status::NotSupported.unless(edge_data == 0, "edges carry no data")?;
        require(
            graph != 0 && dependencies.is_null() == (count == 0),
            "the graph is null, or the list and its length disagree",
        )?;
        hip.begin_capture(&hip.stream(stream)?, mode, Some((graph, dependencies.list(count)?)))
    }

    fn hipStreamEndCapture(hip: &Runtime, stream: Handle, graph: Out<Handle>) -> Result {
        graph.fill(|| hip.end_capture(&hip.stream(stream)?)).inspect_err(|error| {
            if matches!(error.status, Status::StreamCaptureInvalidated | Status::StreamCaptureUnjoined) {
                graph.offer(0);
            }
        })
    }

    fn hipStreamIsCapturing(hip: &Runtime, stream: Handle, status: Out<u32>) -> Result {
        capture_info(hip, stream, status).map(drop)
    }

    fn hipStreamGetCaptureInfo(hip: &Runtime, stream: Handle, status: Out<u32>, id: Out<u64>) -> Result {
        capture_info(hip, stream, status)?.inspect(|info| id.offer(info.id));
        Ok(())
    }

    fn hipStreamGetCaptureInfo_v2(
        hip: &Runtime,
        stream: Handle,
        status: Out<u32>,
        id: Out<u64>,
        graph: Out<Handle>,
        dependencies: Out<u64>,
        count: Out<usize>,
    ) -> Result {
        if let Some(info) = capture_info(hip, stream, status)? {
            id.offer(info.id);
            graph.offer(info.graph);
            dependencies.offer(info.tail.0);
            count.offer(info.tail.1);
        }
        Ok(())
    }

    fn hipStreamUpdateCaptureDependencies(
        hip: &Runtime,
        stream: Handle,
        nodes: In<Handle>,
        count: usize,
        flags: u32,
    ) -> Result {
        hip.update_capture_dependencies(&hip.stream(stream)?, nodes.list(count)?, flags)
    }
);

/// Sets the `hipStreamCaptureStatus`, and gives the rest if the capture is active.
fn capture_info(hip: &Runtime, stream: Handle, status: Out<u32>) -> Result<Option<runtime::graph::CaptureInfo>> {
    require(!status.is_null(), "a pointer is null")?;
    let info = hip.capture_info(&hip.stream(stream)?)?;
    status.offer(info.as_ref().map_or(abi::hipStreamCaptureStatusNone, |info| {
        if info.is_valid { abi::hipStreamCaptureStatusActive } else { abi::hipStreamCaptureStatusInvalidated }
    }));
    Ok(info.filter(|info| info.is_valid))
}
