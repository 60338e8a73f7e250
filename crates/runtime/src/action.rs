//! What a stream or a graph's node can be asked to do.

use std::sync::Arc;

use crate::graph::GraphMemory;
use crate::memory::{CopyRequest, FillRequest};
use crate::program::KernelLaunch;
use crate::stream::{Event, Stream, Synchronise, ValueOperation, Work};
use crate::{Error, Handle, Result, Runtime, Status};

#[derive(Clone)]
pub enum Action {
    Kernel(Box<KernelLaunch>),
    Copy(CopyRequest),
    Fill(FillRequest),
    Host(HostFunction),
    /// A graph of its own. An executable graph lists that graph's nodes right after it.
    Child(Handle),
    Empty,
    Wait(Arc<Event>),
    Record(Arc<Event>),
    Allocate(Arc<GraphMemory>),
    Free(Arc<GraphMemory>),
    Values(Vec<ValueOperation>),
}

#[derive(Clone, Copy, Debug)]
pub struct HostFunction {
    pub function: Option<extern "C" fn(u64)>,
    pub data: u64,
}

impl HostFunction {
    pub fn checked(self) -> Result<Self> {
        self.function.map(|_| self).ok_or_else(|| Error::invalid("the host function is null"))
    }

    pub(crate) fn call(self) {
        if let Some(function) = self.function {
            function(self.data);
        }
    }
}

impl Action {
    /// Its `hipGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Kernel(_) => abi::hipGraphNodeTypeKernel,
            Self::Copy(_) => abi::hipGraphNodeTypeMemcpy,
            Self::Fill(_) => abi::hipGraphNodeTypeMemset,
            Self::Host(_) => abi::hipGraphNodeTypeHost,
            Self::Child(_) => abi::hipGraphNodeTypeGraph,
            Self::Empty => abi::hipGraphNodeTypeEmpty,
            Self::Wait(_) => abi::hipGraphNodeTypeWaitEvent,
            Self::Record(_) => abi::hipGraphNodeTypeEventRecord,
            Self::Allocate(_) => abi::hipGraphNodeTypeMemAlloc,
            Self::Free(_) => abi::hipGraphNodeTypeMemFree,
            Self::Values(_) => abi::hipGraphNodeTypeBatchMemOp,
        }
    }
}

impl Runtime {
    /// Returns without waiting for the action, unless it is a copy to pageable memory, which programs read at once.
    pub fn submit(&self, stream: &Stream, action: Action) -> Result {
        if self.is_captured(stream)? {
            return self.graphs.capture(stream, action);
        }
        if matches!(action, Action::Kernel(_)) && self.major >= 7 {
            Status::InvalidHandle.unless(stream.gpu == self.current_gpu(), "the stream is not the current device's")?;
        }
        self.enqueue(stream, action)
    }

    pub(crate) fn enqueue(&self, stream: &Stream, action: Action) -> Result {
        match action {
            Action::Kernel(_) => self.serialization.kernels.around(stream, || self.push(stream, action)),
            Action::Copy(_) | Action::Fill(_) => self.serialization.copies.around(stream, || self.push(stream, action)),
            _ => self.push(stream, action),
        }
    }

    fn push(&self, stream: &Stream, action: Action) -> Result {
        let work = match action {
            Action::Kernel(launch) => Work::Kernel(launch),
            Action::Copy(request) => match self.resolve_copy(&request)? {
                Some(copy) => Work::Copy(copy),
                None => return Ok(()),
            },
            Action::Fill(request) => match self.resolve_fill(&request)? {
                Some((fill, target)) => Work::Fill(fill, target),
                None => return Ok(()),
            },
            Action::Host(function) => Work::Host(Box::new(move || function.call())),
            Action::Child(_) | Action::Empty => return Ok(()),
            Action::Wait(event) => return event.hold_up(stream),
            Action::Record(event) => return event.record(stream),
            Action::Allocate(memory) => return memory.allocate(),
            Action::Free(memory) => memory.free(),
            Action::Values(operations) => {
                return operations.iter().try_for_each(|operation| self.enqueue_value_operation(stream, operation));
            }
        };
        let fills_pageable_memory = matches!(&work, Work::Copy(copy) if copy.target.is_none());
        stream.push(work, if fills_pageable_memory { Synchronise::Always } else { Synchronise::Never });
        Ok(())
    }
}
