//! Asks another program about itself, without waiting for ever.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn first_line(command: &mut Command) -> Result<String> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let output = child.stdout.take().expect("it is piped");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(BufReader::new(output).lines().map_while(Result::ok).collect::<Vec<_>>()));
    let lines = receiver.recv_timeout(TIMEOUT);
    child.kill()?;
    child.wait()?;
    lines.ok().context("it does not answer")?.into_iter().next().context("it prints nothing")
}
