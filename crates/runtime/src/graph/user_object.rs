//! A program's own resources, kept alive by the graphs that use them.

use std::sync::{Arc, Weak};

use crate::handles::fresh_handle;
use crate::{Handle, HostFunction, Result, Runtime, require};

/// Its destructor runs when the program, its graphs and their launches have all let go of it.
pub(super) struct UserObject(HostFunction);

/// Some references that have one holder.
#[derive(Clone)]
pub(super) struct Held {
    pub object: Arc<UserObject>,
    count: u64,
}

pub(super) struct Entry {
    object: Weak<UserObject>,
    /// The program's own.
    held: Option<Held>,
}

impl Drop for UserObject {
    fn drop(&mut self) {
        host::sanitizer::call_program(|| self.0.call());
    }
}

fn check_count(count: u32) -> Result<u64> {
    require(count > 0 && count <= i32::MAX as u32, "the count is out of range").map(|()| count.into())
}

/// Says whether that was the last. As in AMD's runtime, releasing more than there are does nothing.
fn release(held: &mut Held, count: u64) -> bool {
    held.count = held.count.checked_sub(count).unwrap_or(held.count);
    held.count == 0
}

impl Runtime {
    pub fn create_user_object(&self, destructor: HostFunction, count: u32) -> Result<Handle> {
        let count = check_count(count)?;
        let (handle, object) = (fresh_handle(), Arc::new(UserObject(destructor.checked()?)));
        let mut objects = self.graphs.user_objects.lock();
        if objects.len() == objects.capacity() {
            objects.retain(|_, entry| entry.object.strong_count() > 0);
        }
        objects.insert(handle, Entry { object: Arc::downgrade(&object), held: Some(Held { object, count }) });
        Ok(handle)
    }

    /// AMD's runtime ignores an object that is gone, and programs count on that.
    fn user_object(&self, handle: Handle) -> Result<Option<Arc<UserObject>>> {
        require(handle != 0, "the object is null")?;
        Ok(self.graphs.user_objects.lock().get(&handle).and_then(|entry| entry.object.upgrade()))
    }

    pub fn retain_user_object(&self, handle: Handle, count: u32) -> Result {
        let count = check_count(count)?;
        if let Some(object) = self.user_object(handle)?
            && let Some(entry) = self.graphs.user_objects.lock().get_mut(&handle)
        {
            entry.held.get_or_insert(Held { object, count: 0 }).count += count;
        }
        Ok(())
    }

    pub fn release_user_object(&self, handle: Handle, count: u32) -> Result {
        let count = check_count(count)?;
        // This may become the last reference, and it goes after the lock.
        let _object = self.user_object(handle)?;
        if let Some(entry) = self.graphs.user_objects.lock().get_mut(&handle) {
            entry.held.take_if(|held| release(held, count));
        }
        Ok(())
    }

    /// With `moves`, the graph takes the references from the program instead of making new ones.
    pub fn graph_retain_user_object(&self, graph: Handle, handle: Handle, count: u32, moves: bool) -> Result {
        let (added, object) = (check_count(count)?, self.user_object(handle)?);
        let mut state = self.graphs.state.lock();
        let objects = &mut state.graph(graph)?.user_objects;
        if let Some(object) = object {
            objects.entry(handle).or_insert(Held { object, count: 0 }).count += added;
        }
        drop(state);
        if moves { self.release_user_object(handle, count) } else { Ok(()) }
    }

    pub fn graph_release_user_object(&self, graph: Handle, handle: Handle, count: u32) -> Result {
        let (count, _object) = (check_count(count)?, self.user_object(handle)?);
        let mut state = self.graphs.state.lock();
        let objects = &mut state.graph(graph)?.user_objects;
        if objects.get_mut(&handle).is_some_and(|held| release(held, count)) {
            objects.remove(&handle);
        }
        Ok(())
    }
}
