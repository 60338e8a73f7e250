//! The program and all the processes that descend from it.
//!
//! They stay in the launcher's process group, so that the terminal treats them as it would without the launcher.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::{fs, io};

use libc::pid_t;

use super::Ending;

pub struct Family {
    program: pid_t,
    /// Children that this process had before it became the launcher, such as the shell's for `> >(tee log)`.
    strangers: Vec<pid_t>,
}

impl Family {
    /// The program dies if the launcher is killed, and its orphans become the launcher's children.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let strangers = descendants(&[]);
        // SAFETY: `prctl` takes no pointers here, and may be called between `fork` and `exec`.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        Ok(Self { program: command.spawn()?.id() as pid_t, strangers })
    }

    pub fn program(&self) -> u32 {
        self.program as u32
    }

    /// Collects the children that have ended, until it meets the program.
    pub fn reap(&self) -> Option<Ending> {
        self.collect(libc::WNOHANG)
    }

    /// The same, but it waits for them. `None` if a signal interrupts that.
    pub fn wait(&self) -> Option<Ending> {
        self.collect(0)
    }

    fn collect(&self, options: i32) -> Option<Ending> {
        let mut status = 0;
        // SAFETY: `status` takes the result.
        let ended = || Some(unsafe { libc::waitpid(-1, &raw mut status, options) }).filter(|&child| child > 0);
        std::iter::from_fn(ended).find(|&child| child == self.program)?;
        let status = ExitStatus::from_raw(status);
        status.signal().map(Ending::Signal).or(status.code().map(|code| Ending::Exit(code as u8)))
    }

    pub fn is_alive(&self) -> bool {
        while self.reap().is_some() {}
        !descendants(&self.strangers).is_empty()
    }

    pub fn signal_program(&self, signal: i32) {
        send(self.program, signal);
    }

    pub fn signal_all(&self, signal: i32) {
        descendants(&self.strangers).into_iter().for_each(|process| send(process, signal));
    }
}

fn send(process: pid_t, signal: i32) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(process, signal) };
}

/// Those of this process, apart from `strangers` and theirs.
fn descendants(strangers: &[pid_t]) -> Vec<pid_t> {
    // Reading every process's status takes milliseconds.
    if is_childless() {
        return Vec::new();
    }
    let mut children = HashMap::<pid_t, Vec<pid_t>>::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for process in processes.filter(|process| !strangers.contains(process)) {
        children.entry(parent(process).unwrap_or(0)).or_default().push(process);
    }
    let (mut found, mut unvisited) = (Vec::new(), vec![process::id() as pid_t]);
    while let Some(process) = unvisited.pop() {
        let own = children.remove(&process).unwrap_or_default();
        found.extend(&own);
        unvisited.extend(own);
    }
    found
}

fn is_childless() -> bool {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    let mut ended = MaybeUninit::uninit();
    // SAFETY: `ended` takes the result.
    let failed = unsafe { libc::waitid(libc::P_ALL, 0, ended.as_mut_ptr(), options) } != 0;
    failed && io::Error::last_os_error().raw_os_error() == Some(libc::ECHILD)
}

fn parent(process: pid_t) -> Option<pid_t> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
}
