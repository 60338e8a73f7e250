//! The debugger and the program as processes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use super::transcript::debugger;
use super::unoptimised;

const PATIENCE: Duration = Duration::from_secs(60);

struct Conversation {
    child: Child,
    lines: Receiver<String>,
}

impl Drop for Conversation {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Conversation {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), output) = (channel(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    /// Returns when a line has had `awaited`.
    fn say(&mut self, commands: &str, awaited: &str) {
        write!(self.child.stdin.as_ref().unwrap(), "{commands}").unwrap();
        let mut seen = Vec::<String>::new();
        while !seen.last().is_some_and(|line| line.contains(awaited)) {
            seen.push(self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {awaited:?} in {seen:#?}")));
        }
    }

    fn interrupt(&self) {
        assert!(
            Command::new("sh").args(["-c", "kill -INT $0", &self.child.id().to_string()]).status().unwrap().success()
        );
    }
}

#[test]
fn an_endless_kernel_is_interrupted_stepped_and_released() {
    let cache = tempfile::tempdir().unwrap();
    let mut talk = Conversation::start(debugger(cache.path()).arg(unoptimised()).arg("endless"));
    talk.say("run\n", "spinning");
    talk.interrupt();
    talk.say("", "Kernel endless(int volatile*) interrupted.");
    talk.say("break endless if false\nstepi 20\nprint *flag\n", "$1 = 0");
    talk.say("set var *flag = 1\ncontinue\n", "exited normally");
    talk.say("run flow\n", "exited normally");
    drop(talk.child.stdin.take());
    assert!(talk.child.wait().unwrap().success());
}

#[test]
fn the_channel_is_private_and_the_program_dies_with_the_debugger() {
    let (cache, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // The process with the kernel is a grandchild, which no signal from its parent would reach.
    let mut command = debugger(cache.path());
    command.env("TMPDIR", temporary.path()).args(["sh", "-c", "$0 endless; true"]).arg(unoptimised());
    let mut talk = Conversation::start(&mut command);
    talk.say("break endless\nrun\n", "Breakpoint 1, endless (");
    talk.say("delete\ncontinue\n", "spinning");
    let folder =
        temporary.path().read_dir().unwrap().map(|it| it.unwrap().path()).find(|it| it.join("socket").exists());
    assert_eq!(folder.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    talk.child.kill().unwrap();
    talk.child.wait().unwrap();
    // The pipe ends only when every process that has it has ended.
    assert_eq!(talk.lines.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}
