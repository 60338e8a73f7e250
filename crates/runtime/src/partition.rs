//! Execution contexts, which give streams a part of a GPU's compute units. The parts can be split, joined and read back,
//! and they become the masks of the streams. Kernels run on every core all the same.

use std::sync::Arc;

use crate::handles::{Handles, fresh_handle};
use crate::stream::{Event, Stream};
use crate::{Error, Gpu, Handle, Result, Runtime, Status, require};

/// A run of a GPU's compute units.
#[derive(Clone, Copy, Debug)]
pub struct ComputeUnits {
    pub ordinal: i32,
    pub first: u32,
    pub count: u32,
    /// The count is meant to be a multiple of this.
    pub alignment: u32,
    pub flags: u32,
    /// Names the split that made it. Only parts of one split can be joined.
    pub family: Handle,
}

pub struct ExecutionContext {
    pub handle: Handle,
    pub gpu: &'static Gpu,
    pub parts: Vec<ComputeUnits>,
}

#[derive(Default)]
pub(crate) struct Partitions {
    descriptions: Handles<Vec<ComputeUnits>>,
    contexts: Handles<Arc<ExecutionContext>>,
}

/// The compute units in one multiprocessor, which has one bit in a stream's mask.
fn alignment(gpu: &Gpu) -> u32 {
    (gpu.model().compute_units / gpu.model().multiprocessor_count()).max(1)
}

impl ComputeUnits {
    pub fn all_of(gpu: &Gpu) -> Self {
        let alignment = alignment(gpu);
        let count = gpu.model().multiprocessor_count() * alignment;
        Self { ordinal: gpu.ordinal(), first: 0, count, alignment, flags: 0, family: 0 }
    }

    /// Says how many a stream may use, but not which.
    pub fn of_stream(stream: &Stream) -> Self {
        let multiprocessors: u32 = stream.multiprocessor_mask().iter().map(|word| word.count_ones()).sum();
        Self { count: multiprocessors * alignment(stream.gpu), ..Self::all_of(stream.gpu) }
    }

    /// Gives parts of these sizes, one after the other, and what is left.
    pub fn split(self, counts: impl IntoIterator<Item = u32>) -> Result<(Vec<Self>, Self)> {
        let (mut parts, mut rest) = (Vec::new(), Self { family: fresh_handle(), flags: 0, ..self });
        for count in counts {
            Status::InvalidResourceConfiguration
                .unless(count <= rest.count, "the groups need too many compute units")?;
            parts.push(Self { count, ..rest });
            rest = Self { first: rest.first.saturating_add(count), count: rest.count - count, ..rest };
        }
        Ok((parts, rest))
    }
}

impl Runtime {
    pub fn describe_partition(&self, parts: Vec<ComputeUnits>) -> Result<Handle> {
        let kinship = |part: &ComputeUnits| (part.ordinal, part.alignment, part.family);
        let first = parts.first().ok_or_else(|| Error::invalid("there are no resources"))?;
        let are_akin = parts.iter().all(|part| part.count > 0 && kinship(part) == kinship(first));
        Status::InvalidResourceConfiguration.unless(are_akin, "a resource is empty, or they are not from one split")?;
        Ok(self.partitions.descriptions.insert(fresh_handle(), parts))
    }

    pub fn execution_context(&self, handle: Handle) -> Result<Arc<ExecutionContext>> {
        self.partitions.contexts.get(handle).ok_or_else(|| Error::invalid("there is no such execution context"))
    }

    pub fn primary_execution_context(&self, gpu: &Gpu) -> Handle {
        self.primary(gpu).execution_context
    }

    pub(crate) fn create_primary_execution_context(&self, gpu: &'static Gpu) {
        // Its parts depend on the target, which is chosen later.
        let context = ExecutionContext { handle: self.primary_execution_context(gpu), gpu, parts: Vec::new() };
        self.partitions.contexts.insert(context.handle, Arc::new(context));
    }

    pub fn create_execution_context(&self, description: Handle, gpu: &'static Gpu) -> Result<Handle> {
        let parts = self.partitions.descriptions.get(description);
        let parts = parts.ok_or_else(|| Error::invalid("there is no such description of resources"))?;
        Status::InvalidDevice.unless(parts[0].ordinal == gpu.ordinal(), "the resources are another device's")?;
        let context = ExecutionContext { handle: fresh_handle(), gpu, parts };
        Ok(self.partitions.contexts.insert(context.handle, Arc::new(context)))
    }

    /// Its streams can then only be destroyed.
    pub fn destroy_execution_context(&self, context: &ExecutionContext) -> Result {
        require(!self.is_primary(context), "a device's own execution context cannot be destroyed")?;
        self.partitions.contexts.remove(context.handle);
        self.streams_in(context).iter().for_each(|stream| self.graphs.forget_stream(stream));
        Ok(())
    }

    pub fn compute_units(&self, context: &ExecutionContext) -> Vec<ComputeUnits> {
        if self.is_primary(context) { vec![ComputeUnits::all_of(context.gpu)] } else { context.parts.clone() }
    }

    pub fn create_partition_stream(&self, context: &ExecutionContext, flags: u32, priority: i32) -> Result<Handle> {
        let (unit, multiprocessors) = (alignment(context.gpu), context.gpu.model().multiprocessor_count());
        let mut mask = vec![0; multiprocessors.div_ceil(32) as usize];
        for part in &context.parts {
            for bit in part.first / unit..(part.first.saturating_add(part.count) / unit).min(multiprocessors) {
                mask[bit as usize / 32] |= 1 << (bit % 32);
            }
        }
        self.create_stream_in(context.gpu, context.handle, flags, priority, &mask)
    }

    pub fn synchronize_execution_context(&self, context: &ExecutionContext) -> Result {
        self.streams_in(context).iter().try_for_each(|stream| self.synchronize_stream(stream))
    }

    /// The event is reached when all that the context's streams hold has ended.
    pub fn record_after_context(&self, context: &ExecutionContext, event: &Arc<Event>) -> Result {
        let junction = Stream::unordered(context.gpu);
        for stream in self.streams_in(context) {
            self.graphs.forbid_capturing(&stream)?;
            junction.wait_for(stream.end());
        }
        self.record_event(event, &junction, 0)
    }

    pub fn hold_up_context(&self, context: &ExecutionContext, event: &Arc<Event>) -> Result {
        self.streams_in(context).iter().try_for_each(|stream| self.wait_for_event(stream, event, 0))
    }

    fn is_primary(&self, context: &ExecutionContext) -> bool {
        context.handle == self.primary_execution_context(context.gpu)
    }

    /// A GPU's own context has all its streams.
    fn streams_in(&self, context: &ExecutionContext) -> Vec<Stream> {
        let is_primary = self.is_primary(context);
        let mut streams = self.streams.all();
        streams.retain(|stream| stream.context == context.handle || is_primary && stream.gpu == context.gpu);
        streams.extend(is_primary.then(|| Stream::null(context.gpu)));
        streams
    }
}
