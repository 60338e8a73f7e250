//! Telling clients of a kernel's fault or a malformed packet, which has been explained on standard error.

use std::cell::Cell;
use std::sync::Arc;

use device::{Denial, FaultKind};
use host::sanitizer::call_program;
use platform::Gpu;

use crate::agent::Agent;
use crate::constants::*;
use crate::queue::AqlQueue;
use crate::{Hsa, Status, callbacks};

thread_local! {
    /// Whether this thread is telling a client of a fault.
    pub static IS_TELLING: Cell<bool> = const { Cell::new(false) };
}

/// `hsa_amd_event_t`.
#[repr(C)]
pub struct Event {
    kind: u32,
    agent: u64,
    /// An address and the reasons for it, or an exception's type of reset and its cause.
    details: [u64; 2],
}

#[derive(Clone, Copy)]
pub struct EventHandler {
    pub function: extern "C" fn(&Event, u64) -> u32,
    pub data: u64,
}

impl Event {
    fn memory_fault(gpu: &'static Gpu, address: u64, reason: u32) -> Self {
        Self {
            kind: HSA_AMD_GPU_MEMORY_FAULT_EVENT,
            agent: Agent::Gpu(gpu).handle(),
            details: [address, reason.into()],
        }
    }

    pub fn exception(gpu: &'static Gpu) -> Self {
        let (reset, cause) = (HSA_AMD_HW_EXCEPTION_RESET_TYPE_OTHER, HSA_AMD_HW_EXCEPTION_CAUSE_GPU_HANG);
        let details = [u64::from(reset) | u64::from(cause) << 32, 0];
        Self { kind: HSA_AMD_GPU_HW_EXCEPTION_EVENT, agent: Agent::Gpu(gpu).handle(), details }
    }

    pub fn memory_in_use(agent: Agent, address: u64) -> Self {
        let details = [address, HSA_AMD_MEMORY_ERROR_MEMORY_IN_USE.into()];
        Self { kind: HSA_AMD_GPU_MEMORY_ERROR_EVENT, agent: agent.handle(), details }
    }
}

fn describe_fault(gpu: &'static Gpu) -> (Status, Event) {
    let at = |address, reason| (Status::MemoryFault, Event::memory_fault(gpu, address, reason));
    let exception = |status| (status, Event::exception(gpu));
    match gpu.fault_kind() {
        Some(FaultKind::Denied { address, why: Denial::ReadOnly, .. }) => at(address, HSA_AMD_MEMORY_FAULT_READ_ONLY),
        Some(FaultKind::Memory { address, .. } | FaultKind::Denied { address, .. }) => {
            at(address, HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT)
        }
        Some(FaultKind::Jump(address)) => at(address, HSA_AMD_MEMORY_FAULT_NX),
        Some(FaultKind::Card(_)) => at(0, HSA_AMD_MEMORY_FAULT_IMPRECISE),
        Some(FaultKind::StackOverflow { .. }) => exception(Status::ApertureViolation),
        Some(FaultKind::Instruction(_)) => exception(Status::IllegalInstruction),
        Some(FaultKind::Resources(_)) => exception(Status::OutOfResources),
        Some(FaultKind::Trap | FaultKind::Compiler(_) | FaultKind::Cancelled) | None => exception(Status::Exception),
    }
}

impl Hsa {
    /// Says whether any handler has dealt with it.
    pub fn announce(&self, event: &Event) -> bool {
        let handlers = self.event_handlers.lock().clone();
        let answers = handlers.iter().map(|handler| call_program(|| (handler.function)(event, handler.data)));
        answers.filter(|&code| code == Status::Success as u32).count() > 0
    }

    /// For work that has met the GPU's standing fault. `queue` is where it came from, unless it was a copy.
    pub fn deliver_fault(&'static self, gpu: &'static Gpu, queue: Option<Arc<AqlQueue>>) {
        let (status, event) = describe_fault(gpu);
        self.deliver(gpu, status, event, queue);
    }

    /// The work's signal never changes, as on a GPU. So a program that nothing can tell is ended.
    pub fn deliver(&'static self, gpu: &'static Gpu, status: Status, event: Event, queue: Option<Arc<AqlQueue>>) {
        callbacks::post(move || {
            // From here on, the program decides how it ends.
            let _told = gpu.outcome();
            IS_TELLING.set(true);
            let is_handled = self.announce(&event);
            if !queue.is_some_and(|queue| queue.call_back(status)) && !is_handled {
                process::end_after_fault();
            }
            IS_TELLING.set(false);
        });
    }
}
