//! The debugger and the program as processes.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use super::transcript::debugger;
use super::unoptimised;

struct Conversation {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Conversation {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// Gives the first line from then on that has `awaited`.
    fn say(&mut self, commands: &str, awaited: &str) -> String {
        write!(self.child.stdin.as_ref().unwrap(), "{commands}").unwrap();
        let mut seen = Vec::new();
        let found =
            self.lines.by_ref().map(Result::unwrap).inspect(|it| seen.push(it.clone())).find(|it| it.contains(awaited));
        found.unwrap_or_else(|| panic!("no {awaited:?} in {seen:#?}"))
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
    let mut talk =
        Conversation::start(debugger(cache.path()).args(["--timeout", "100"]).arg(unoptimised()).arg("endless"));
    talk.say("run\n", "spinning");
    talk.interrupt();
    talk.say("", "Kernel endless(int volatile*) interrupted.");
    talk.say("break endless if false\nnext\nprint *flag\n", "$1 = 0");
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
    command
        .env("TMPDIR", temporary.path())
        .args(["--timeout", "100", "sh", "-c", "$0 endless; true"])
        .arg(unoptimised());
    let mut talk = Conversation::start(&mut command);
    talk.say("break endless\nrun\n", "Breakpoint 1, endless (");
    talk.say("delete\ncontinue\n", "spinning");
    let folder =
        temporary.path().read_dir().unwrap().map(|it| it.unwrap().path()).find(|it| it.join("socket").exists());
    assert_eq!(folder.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    talk.child.kill().unwrap();
    talk.child.wait().unwrap();
    // The pipe ends only when every process that has it has ended.
    assert_eq!(talk.lines.count(), 0);
}
