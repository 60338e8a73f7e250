//! What a node does, as programs read and change it.

use crate::memory::CopyRequest;
use crate::{Action, Error, Handle, Result, Runtime, Status, require};

/// Only `cooperative` changes what a kernel does.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelAttributes {
    pub access_policy: abi::hipAccessPolicyWindow,
    pub cooperative: i32,
    pub priority: i32,
}

/// A node's parameters as the program is shown them. They stay where they are when the node changes, because programs
/// hand the same pointers back again and again.
#[derive(Default)]
pub(super) struct Lent {
    words: Vec<u64>,
    pointers: Vec<u64>,
}

impl Action {
    pub(super) fn check_replacement(&self, new: &Self) -> Result {
        require(self.node_type() == new.node_type(), "the node is of another type")?;
        let is_in_place = matches!(new, Self::Copy(CopyRequest::Linear(copy)) if copy.source == copy.target);
        require(!is_in_place, "the source is the target")?;
        Status::NotSupported.unless(!self.concerns_memory(), "a node that allocates or frees cannot be changed")
    }
}

impl Runtime {
    pub fn node_action(&self, node: Handle) -> Result<Action> {
        Ok(self.graphs.state.lock().node(node)?.action.clone())
    }

    pub fn set_node_action(&self, node: Handle, action: Action) -> Result {
        let mut state = self.graphs.state.lock();
        state.node(node)?.action.check_replacement(&action)?;
        let action = state.adopt(action, 0)?;
        let _removed = match std::mem::replace(&mut state.node(node)?.action, action) {
            Action::Child(old) => state.destroy(old),
            _ => Vec::new(),
        };
        drop(state);
        Ok(())
    }

    /// Keeps a copy of `bytes` in the node. Gives its address, and that of a list of pointers to these offsets in it.
    pub fn lend(&self, node: Handle, bytes: &[u8], offsets: impl Iterator<Item = u32>) -> Result<(u64, u64)> {
        let mut state = self.graphs.state.lock();
        let Lent { words, pointers } = &mut state.node(node)?.lent;
        words.resize(bytes.len().div_ceil(8), 0);
        bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        let start = words.as_mut_ptr() as u64;
        pointers.clear();
        pointers.extend(offsets.map(|offset| start + u64::from(offset)));
        Ok((start, if pointers.is_empty() { 0 } else { pointers.as_mut_ptr() as u64 }))
    }

    pub fn kernel_attributes(&self, node: Handle) -> Result<KernelAttributes> {
        let mut state = self.graphs.state.lock();
        match state.node(node)? {
            super::Node { action: Action::Kernel(launch), attributes, .. } => Ok(KernelAttributes {
                cooperative: attributes.cooperative.max(launch.grid_sync.is_some().into()),
                ..*attributes
            }),
            _ => Err(Error::invalid("the node is not a kernel")),
        }
    }

    pub fn set_kernel_attributes(&self, node: Handle, attributes: KernelAttributes) -> Result {
        self.kernel_attributes(node)?;
        self.graphs.state.lock().node(node)?.attributes = attributes;
        Ok(())
    }
}
