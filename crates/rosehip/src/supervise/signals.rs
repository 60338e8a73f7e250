//! The launcher's signals, which it takes one at a time instead of handling them.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;
use std::{io, mem, ptr};

use libc::{SIGCHLD, SIGCONT, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};

/// These stop and continue the launcher together with the program.
const JOB_CONTROL: [i32; 4] = [SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT];
/// A terminal sends these to the whole process group.
const FROM_TERMINAL: [i32; 3] = [SIGINT, SIGQUIT, SIGWINCH];

pub struct Signals(libc::sigset_t);

pub struct ReceivedSignal {
    pub number: i32,
    /// It is meant for the program, which has not had it.
    pub is_for_program: bool,
}

impl Signals {
    /// Blocks them in this process, but not in the one that `command` starts.
    pub fn hold_for(command: &mut Command) -> Self {
        // SAFETY: the sets are plain data, and both calls in the closure may be made between `fork` and `exec`.
        unsafe {
            let (mut held, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&raw mut held);
            for signal in JOB_CONTROL {
                libc::sigdelset(&raw mut held, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &raw const held, &raw mut before);
            // If it were ignored, the program's status would be lost.
            let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
            command.pre_exec(move || {
                libc::signal(SIGCHLD, on_child);
                libc::sigprocmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
                Ok(())
            });
            Self(held)
        }
    }

    /// `None` once the deadline has passed.
    pub fn next(&self, deadline: Option<Instant>) -> Option<ReceivedSignal> {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let left =
                left.map(|left| libc::timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos().into() });
            // SAFETY: the information is plain data, and the time is null or outlives the call.
            let (number, information) = unsafe {
                let mut information: libc::siginfo_t = mem::zeroed();
                let left = left.as_ref().map_or(ptr::null(), ptr::from_ref);
                (libc::sigtimedwait(&raw const self.0, &raw mut information, left), information)
            };
            if number > 0 {
                let reached_group = information.si_code == libc::SI_KERNEL && FROM_TERMINAL.contains(&number);
                return Some(ReceivedSignal { number, is_for_program: number != SIGCHLD && !reached_group });
            }
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
    }
}

/// The terminal sends Ctrl-C to the whole process group, but under a debugger it is meant for that alone.
pub fn ignore_interrupts_in(command: &mut Command) {
    // SAFETY: the call takes no pointers, and may be made between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::signal(SIGINT, libc::SIG_IGN);
            Ok(())
        });
    }
}

/// Leaves no core file, which would take the place of the program's.
pub fn die_of(signal: i32) {
    // SAFETY: the set is plain data, and the other calls take no pointers.
    unsafe {
        let mut set = mem::zeroed();
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigaddset(&raw mut set, signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &raw const set, ptr::null_mut());
        libc::raise(signal);
    }
}
