//! Starting, moving and ending the program.

use anyhow::{Context, Result, bail, ensure};
use debug_protocol::Motion;

use super::{Console, Flow, count};

impl Console {
    pub(super) fn run(&mut self, text: &str, stops_at_start: bool) -> Result<Flow> {
        let invocation = self.session.invocation.as_mut().context("No program is named.")?;
        if !text.is_empty() {
            let words = shlex::split(text).context("The arguments have an unmatched quote.")?;
            let redirects =
                text.split_whitespace().any(|word| word.trim_start_matches(['1', '2']).starts_with(['<', '>', '|']));
            ensure!(!redirects, "`run` has no shell, so it cannot redirect. Debug `sh -c 'PROGRAM < FILE'` instead.");
            invocation.arguments = words.into_iter().map(Into::into).collect();
        }
        self.session.start(stops_at_start)?;
        (self.motion, self.shown) = (None, Default::default());
        Ok(Flow::Running)
    }

    pub(super) fn go(&mut self, text: &str, motion: Motion) -> Result<Flow> {
        let Some(more) = count(text)?.checked_sub(1) else { return Ok(Flow::Done) };
        self.session.resume(motion)?;
        self.motion = Some((motion, more));
        Ok(Flow::Running)
    }

    pub(super) fn go_once(&mut self, text: &str, motion: Motion) -> Result<Flow> {
        ensure!(text.is_empty(), "This command takes no arguments.");
        self.go("", motion)
    }

    pub(super) fn finish(&mut self, text: &str) -> Result<Flow> {
        ensure!(self.session.process().is_some(), "The program is not being run.");
        let frame = self.selected_frame()?;
        let flow = self.go_once(text, Motion::Finish(self.session.last_value + 1))?;
        self.say(format_args!("Run till exit from {}", super::stack::numbered(self.session.focus.frame, &frame)));
        Ok(flow)
    }

    pub(super) fn record(&mut self, text: &str) -> Result<Flow> {
        self.session.setup.records_all = match text {
            "" | "full" => true,
            "stop" => false,
            _ => bail!("`record` takes nothing, or `stop`."),
        };
        self.session.publish();
        Ok(Flow::Done)
    }

    pub(super) fn kill(&mut self, _: &str) -> Result<Flow> {
        let process = self.session.process().context("The program is not being run.")?;
        self.session.kill();
        self.say(format_args!("[Inferior 1 (process {process}) killed]"));
        Ok(Flow::Done)
    }
}
