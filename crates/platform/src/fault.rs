//! A GPU's fault, which stops its work and fails every call on it until it is reset.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use device::{Fault, FaultKind};
use messages::journal;
use parking_lot::Mutex;
use settings::OnFault;

use crate::queue::Owner;
use crate::{Cause, Gpu, Result};

/// A GPU's fault takes a while to reach the host, and programs count on it: they check a launch with `hipGetLastError`
/// and expect its fault from the next wait. So until a wait has given the fault, other calls miss it for this long.
const NOTICE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Health {
    fault: Mutex<Option<Standing>>,
    /// These three change only under the lock. A signal handler may read them.
    has_faulted: AtomicBool,
    has_told_program: AtomicBool,
    /// Many programs end with a reset and no check, which must not turn a failed run into a good one.
    has_reset_untold_fault: AtomicBool,
    /// While it is set, kernels end early and queued work is skipped.
    pub cancelled: AtomicBool,
}

struct Standing {
    cause: Cause,
    /// `None` is a bug in rosehip.
    kind: Option<FaultKind>,
    reason: String,
    since: Instant,
}

impl Health {
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// A fault keeps the work cancelled all the same.
    pub fn set_cancelled(&self, cancelled: bool) {
        let fault = self.fault.lock();
        self.cancelled.store(cancelled || fault.is_some(), Relaxed);
    }

    pub fn recover(&self) {
        let mut fault = self.fault.lock();
        let is_untold = fault.take().is_some() && !self.has_told_program.load(Relaxed);
        self.has_reset_untold_fault.fetch_or(is_untold, Relaxed);
        for flag in [&self.has_faulted, &self.has_told_program, &self.cancelled] {
            flag.store(false, Relaxed);
        }
    }

    pub fn reason(&self) -> Option<String> {
        Some(self.fault.lock().as_ref()?.reason.clone())
    }

    /// With `is_left_to_program`, a fault that some call has given the program does not count.
    pub fn forbids_success(&self, is_left_to_program: bool) -> bool {
        let is_handled = is_left_to_program && self.has_told_program.load(Relaxed);
        self.has_faulted.load(Relaxed) && !is_handled || self.has_reset_untold_fault.load(Relaxed)
    }

    /// The first fault is the one that stands.
    fn fail(&self, cause: Cause, kind: Option<FaultKind>, reason: String) {
        let mut fault = self.fault.lock();
        fault.get_or_insert(Standing { cause, kind, reason, since: Instant::now() });
        self.has_faulted.store(true, Relaxed);
        self.cancelled.store(true, Relaxed);
    }

    fn tell(&self, delay: Duration) -> Result {
        if !self.has_faulted.load(Relaxed) {
            return Ok(());
        }
        match &*self.fault.lock() {
            Some(Standing { cause, reason, since, .. })
                if self.has_told_program.load(Relaxed) || since.elapsed() >= delay =>
            {
                self.has_told_program.store(true, Relaxed);
                Err(cause.because(format!("{reason}, and the GPU has not been reset since")))
            }
            _ => Ok(()),
        }
    }
}

impl Gpu {
    /// Begins every call on this GPU.
    pub fn require_working(&self) -> Result {
        self.health.tell(NOTICE)
    }

    /// Ends every call that has waited for this GPU's work, or has found it finished.
    pub fn outcome(&self) -> Result {
        self.health.tell(Duration::ZERO)
    }

    pub fn has_faulted(&self) -> bool {
        self.health.has_faulted.load(Relaxed)
    }

    /// What the standing fault was, unless it is a bug in rosehip.
    pub fn fault_kind(&self) -> Option<FaultKind> {
        self.health.fault.lock().as_ref()?.kind.clone()
    }

    /// Explains a kernel's fault at once, and keeps it.
    pub(crate) fn report(&self, kernel: &str, fault: &Fault, call_stack: &str) {
        let address = fault.address.map(|address| format!(" at {address:#x}")).unwrap_or_default();
        let group = fault.workgroup.map(|[x, y, z]| format!(" in workgroup ({x}, {y}, {z})")).unwrap_or_default();
        let message = format!("kernel {kernel} {fault}{address}{group}");
        match fault.kind {
            FaultKind::Cancelled if self.has_faulted() => return,
            FaultKind::Cancelled => return messages::say(format_args!("{message}{call_stack}")),
            // After a fault on a card, every launch fails in the same way.
            FaultKind::Card(_) => messages::say_once(&message),
            _ => messages::say(format_args!("{message}{call_stack}")),
        }
        self.abort_or_keep(fault, message, call_stack);
    }

    /// The same for a copy, a fill or another access that a stream makes. `work` names it.
    pub(crate) fn report_access(&self, work: &str, fault: FaultKind) {
        let message = format!("{work} {fault}");
        messages::say(&message);
        self.abort_or_keep(&fault.into(), message, "");
    }

    /// For a fault that needs no explanation on standard error.
    pub(crate) fn keep(&self, fault: &Fault, message: String) {
        journal::add_fault(&message);
        self.fail(fault, message);
    }

    fn abort_or_keep(&self, fault: &Fault, message: String, call_stack: &str) {
        journal::add_fault(format_args!("{message}{call_stack}"));
        if self.platform.configuration.on_fault == OnFault::Abort {
            std::process::abort();
        }
        self.fail(fault, message);
    }

    fn fail(&self, fault: &Fault, message: String) {
        let cause = match fault.kind {
            FaultKind::Memory { .. } | FaultKind::Denied { .. } => Cause::IllegalAddress,
            FaultKind::StackOverflow { .. } | FaultKind::Jump(_) | FaultKind::Card(_) => Cause::IllegalAddress,
            FaultKind::Resources(_) => Cause::LaunchOutOfResources,
            _ => Cause::KernelFailed,
        };
        self.health.fail(cause, Some(fault.kind.clone()), message);
    }
}

impl Owner for Gpu {
    fn work_panicked(&self) {
        let message = "a stream's work met a bug in rosehip, described above";
        journal::add_fault(message);
        self.health.fail(Cause::Internal, None, message.to_owned());
    }
}
