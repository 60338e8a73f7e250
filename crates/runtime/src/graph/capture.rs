//! Turning what is sent to streams into a graph.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use super::{Graphs, State};
use crate::handles::fresh_handle;
use crate::stream::{Queue, Role, Stream};
use crate::{Action, Error, Handle, Result, Runtime, Status, require, thread};

/// `hipStreamCaptureMode`: whose calls a capture forbids if they would not be captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum CaptureMode {
    Global = abi::hipStreamCaptureModeGlobal,
    ThreadLocal = abi::hipStreamCaptureModeThreadLocal,
    Relaxed = abi::hipStreamCaptureModeRelaxed,
}

pub(super) struct Capture {
    id: u64,
    graph: Handle,
    /// Whether the graph was made for this capture.
    owns_graph: bool,
    origin: Queue,
    mode: CaptureMode,
    thread: u64,
    is_valid: bool,
    /// For each stream that takes part, what its next node will depend on.
    tails: BTreeMap<Queue, Vec<Handle>>,
}

/// Where a capturing stream was when it recorded an event.
#[derive(Clone)]
pub struct CapturedPoint {
    capture: u64,
    nodes: Vec<Handle>,
}

pub struct CaptureInfo {
    pub is_valid: bool,
    pub id: u64,
    pub graph: Handle,
    /// The address and length of the list of dependencies, which holds until the stream is next used.
    pub tail: (u64, usize),
}

impl CaptureMode {
    pub fn from_code(code: u32) -> Result<Self> {
        let all = [Self::Global, Self::ThreadLocal, Self::Relaxed];
        all.into_iter().find(|&mode| mode as u32 == code).ok_or_else(|| Error::invalid("the mode is unknown"))
    }

    /// Sets the calling thread's mode, and gives the one it had.
    pub fn exchange(self) -> Self {
        thread::CAPTURE_MODE.replace(self)
    }
}

impl Capture {
    fn tail(&mut self, queue: Queue) -> Result<&mut Vec<Handle>> {
        Status::StreamCaptureInvalidated.unless(self.is_valid, "an earlier call has ruined the capture")?;
        Ok(self.tails.entry(queue).or_default())
    }

    fn extend_tail(&mut self, queue: Queue, nodes: &[Handle]) -> Result {
        let tail = self.tail(queue)?;
        for node in nodes {
            if !tail.contains(node) {
                tail.push(*node);
            }
        }
        Ok(())
    }
}

impl State {
    fn capture_index(&self, queue: Queue) -> Option<usize> {
        self.captures.iter().position(|capture| capture.tails.contains_key(&queue))
    }

    fn capture_of(&mut self, stream: &Stream) -> Result<&mut Capture> {
        let index = self.capture_index(stream.queue);
        index
            .map(|index| &mut self.captures[index])
            .ok_or_else(|| Status::IllegalState.because("the stream is not capturing"))
    }
}

impl Graphs {
    pub fn is_capturing(&self, stream: &Stream) -> bool {
        self.is_queue_capturing(stream.queue)
    }

    pub fn is_queue_capturing(&self, queue: Queue) -> bool {
        self.captures.load(Relaxed) > 0 && self.state.lock().capture_index(queue).is_some()
    }

    pub fn capture(&self, stream: &Stream, action: Action) -> Result {
        let mut state = self.state.lock();
        let capture = state.capture_of(stream)?;
        let (graph, mut tail) = (capture.graph, capture.tail(stream.queue)?.clone());
        tail.retain(|node| state.nodes.contains_key(node));
        let node = state.add(graph, &tail, action)?;
        *state.capture_of(stream)?.tail(stream.queue)? = vec![node];
        Ok(())
    }

    pub fn captured_point(&self, stream: &Stream) -> Result<CapturedPoint> {
        let mut state = self.state.lock();
        let capture = state.capture_of(stream)?;
        Ok(CapturedPoint { capture: capture.id, nodes: capture.tail(stream.queue)?.clone() })
    }

    /// Makes `stream` part of the point's capture, after that point. Gives false if the capture has ended.
    pub fn join(&self, stream: &Stream, point: &CapturedPoint) -> Result<bool> {
        let mut state = self.state.lock();
        let Some(index) = state.captures.iter().position(|capture| capture.id == point.capture) else {
            return Ok(false);
        };
        Status::InvalidHandle.unless(!stream.is_null(), "the null stream cannot join a capture")?;
        if let Some(other) = state.capture_index(stream.queue).filter(|&other| other != index) {
            (state.captures[index].is_valid, state.captures[other].is_valid) = (false, false);
            return Err(Status::StreamCaptureMerge.because("the event and the stream are in different captures"));
        }
        state.captures[index].extend_tail(stream.queue, &point.nodes).map(|()| true)
    }

    /// Fails, and ruins the captures, if there are any that `forbids` picks.
    fn forbid(&self, status: Status, forbids: impl Fn(&Capture) -> bool) -> Result {
        if self.captures.load(Relaxed) == 0 {
            return Ok(());
        }
        let mut state = self.state.lock();
        let ruined =
            state.captures.iter_mut().filter(|capture| forbids(capture)).map(|capture| capture.is_valid = false);
        status.unless(ruined.count() == 0, "the call is not allowed while a stream is capturing")
    }

    /// For calls such as `hipMalloc`, which a replay of the graph would not repeat.
    pub fn forbid_unsafe_call(&self) -> Result {
        let own_mode = thread::CAPTURE_MODE.get();
        self.forbid(Status::StreamCaptureUnsupported, |capture| match (own_mode, capture.mode) {
            (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
            (CaptureMode::Global, CaptureMode::Global) => true,
            _ => capture.thread == thread::id(),
        })
    }

    pub fn forbid_capturing(&self, stream: &Stream) -> Result {
        self.forbid(Status::StreamCaptureUnsupported, |capture| capture.tails.contains_key(&stream.queue))
    }

    /// For querying a stream or waiting for it.
    pub fn forbid_looking_at(&self, stream: &Stream) -> Result {
        if stream.is_null() { Ok(()) } else { self.forbid_capturing(stream).and_then(|()| self.forbid_unsafe_call()) }
    }

    pub fn forbid_looking_at_event(&self, point: Option<CapturedPoint>) -> Result {
        point.map_or(Ok(()), |point| self.forbid(Status::CapturedEvent, |capture| capture.id == point.capture))
    }

    /// For a stream that is destroyed. Its own capture ends with it.
    pub fn forget_stream(&self, stream: &Stream) {
        let mut state = self.state.lock();
        match state.capture_index(stream.queue) {
            Some(index) if state.captures[index].origin == stream.queue => drop(self.end(&mut state, index, false)),
            Some(index) => drop(state.captures[index].tails.remove(&stream.queue)),
            None => {}
        }
    }

    fn end(&self, state: &mut State, index: usize, keeps_graph: bool) -> Handle {
        let Capture { graph, owns_graph, .. } = state.captures.swap_remove(index);
        self.captures.fetch_sub(1, Relaxed);
        if owns_graph && !keeps_graph {
            drop(state.destroy(graph));
        } else if owns_graph && let Ok(graph) = state.graph(graph) {
            graph.is_owned = false;
        }
        graph
    }
}

impl Runtime {
    /// Whether work for the stream goes to a graph. From HIP 7 on, the null stream takes no work that would have to wait
    /// for a stream which is capturing.
    pub(crate) fn is_captured(&self, stream: &Stream) -> Result<bool> {
        if stream.is_null() && self.major >= 7 {
            let is_awaited = |capture: &Capture| capture.tails.keys().any(|queue| stream.queue.follows(queue));
            self.graphs.forbid(Status::StreamCaptureImplicit, is_awaited)?;
        }
        Ok(self.graphs.is_capturing(stream))
    }

    /// For calls that wait for the current GPU. Before HIP 7 they ruin the captures of the other GPUs too.
    pub(crate) fn forbid_during_any_capture(&self, status: Status) -> Result {
        self.graphs.forbid(status, |capture| self.major < 7 || capture.origin.gpu == self.current_gpu().index)
    }

    /// For the calls that HIP 7 has added to those which are unsafe during a capture.
    pub fn forbid_in_capture_since_hip_7(&self) -> Result {
        if self.major >= 7 { self.graphs.forbid_unsafe_call() } else { Ok(()) }
    }

    /// Captures into a new graph, or after some nodes of a given one.
    pub fn begin_capture(&self, stream: &Stream, mode: u32, into: Option<(Handle, &[Handle])>) -> Result {
        Status::StreamCaptureUnsupported.unless(!stream.is_null(), "the null stream cannot capture")?;
        let mode = CaptureMode::from_code(mode)?;
        let mut state = self.graphs.state.lock();
        Status::IllegalState.unless(state.capture_index(stream.queue).is_none(), "the stream is already capturing")?;
        let (graph, tail) = into.unwrap_or_else(|| (state.create(stream.gpu, true), &[]));
        state.graph(graph)?;
        tail.iter().try_for_each(|&node| state.node_in(graph, node).map(drop))?;
        let (id, origin, thread, tails) = (fresh_handle(), stream.queue, thread::id(), BTreeMap::new());
        let mut capture =
            Capture { id, graph, owns_graph: into.is_none(), origin, mode, thread, is_valid: true, tails };
        capture.extend_tail(origin, tail)?;
        state.captures.push(capture);
        self.graphs.captures.fetch_add(1, Relaxed);
        Ok(())
    }

    pub fn end_capture(&self, stream: &Stream) -> Result<Handle> {
        let mut state = self.graphs.state.lock();
        state.capture_of(stream)?;
        let index = state.capture_index(stream.queue).unwrap_or_default();
        let capture = &state.captures[index];
        Status::StreamCaptureUnmatched.unless(capture.origin == stream.queue, "another stream began the capture")?;
        let may_end = capture.mode == CaptureMode::Relaxed || capture.thread == thread::id();
        Status::StreamCaptureWrongThread.unless(may_end, "another thread began the capture")?;
        let is_joined = |node: &Handle| {
            capture.tails[&capture.origin].contains(node)
                || state.nodes.get(node).is_none_or(|node| !node.dependents.is_empty())
        };
        let outcome =
            Status::StreamCaptureInvalidated.unless(capture.is_valid, "an earlier call ruined the capture").and(
                Status::StreamCaptureUnjoined
                    .unless(capture.tails.values().flatten().all(is_joined), "a stream has not joined the first again"),
            );
        let graph = self.graphs.end(&mut state, index, outcome.is_ok());
        outcome.map(|()| graph)
    }

    /// Gives `None` unless the stream is capturing.
    pub fn capture_info(&self, stream: &Stream) -> Result<Option<CaptureInfo>> {
        if self.graphs.captures.load(Relaxed) == 0 {
            return Ok(None);
        }
        let mut state = self.graphs.state.lock();
        let mut queues = state.captures.iter().filter(|it| it.is_valid).flat_map(|capture| capture.tails.keys());
        let is_implied = stream.is_null() && queues.any(|queue| queue.role == Role::Blocking);
        Status::StreamCaptureImplicit.unless(!is_implied, "the null stream would wait for a capturing stream")?;
        Ok(state.capture_of(stream).ok().map(|&mut Capture { is_valid, id, graph, ref tails, .. }| {
            let tail = &tails[&stream.queue];
            CaptureInfo {
                is_valid,
                id,
                graph,
                tail: (if tail.is_empty() { 0 } else { tail.as_ptr() as u64 }, tail.len()),
            }
        }))
    }

    /// `flags` says whether to add to the dependencies of the stream's next node or to replace them.
    pub fn update_capture_dependencies(&self, stream: &Stream, nodes: &[Handle], flags: u32) -> Result {
        let mut state = self.graphs.state.lock();
        let graph = state.capture_of(stream)?.graph;
        require(flags <= abi::hipStreamSetCaptureDependencies, "the flags are unknown")?;
        nodes.iter().try_for_each(|&node| state.node_in(graph, node).map(drop))?;
        let capture = state.capture_of(stream)?;
        if flags == abi::hipStreamSetCaptureDependencies {
            capture.tail(stream.queue)?.clear();
        }
        capture.extend_tail(stream.queue, nodes)
    }
}
