//! Checking the operations that write a word of memory, or wait for one, in stream order.

use std::sync::Arc;

use platform::queue::WordTask;

use super::{Stream, Synchronise, ValueOperation, Work};
use crate::memory::Allocation;
use crate::{Action, Result, Runtime, require};

impl Runtime {
    pub fn value_action(&self, operations: Vec<ValueOperation>) -> Result<Action> {
        operations.iter().try_for_each(|operation| self.word_owner(operation).map(drop))?;
        Ok(Action::Values(operations))
    }

    pub(crate) fn enqueue_value_operation(&self, stream: &Stream, operation: &ValueOperation) -> Result {
        let synchronise = if operation.wait.is_some() { Synchronise::Never } else { Synchronise::IfFirst };
        stream.push(Work::Word(WordTask::new(*operation, self.word_owner(operation)?)), synchronise);
        Ok(())
    }

    fn word_owner(&self, &ValueOperation { address, width, wait, .. }: &ValueOperation) -> Result<Arc<Allocation>> {
        require(address.is_multiple_of(width as u64), "the word is not aligned")?;
        let memory = self.known_range(address, width as u64)?;
        if wait.is_none() {
            self.check_writable(&memory, address, width as u64)?;
        }
        Ok(memory)
    }
}
