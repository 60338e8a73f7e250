//! Saying what has happened to a running program.

use anyhow::Result;
use debug_protocol::{Motion, Reason, Stop};

use super::stack::described;
use super::{Console, Flow};
use crate::debug::session::{Happening, Point};
use crate::supervise::Ending;

const COMPILED: &str =
    "It runs as compiled code, which has no threads to look at. After `run`, it will be interpreted.";

impl Console {
    pub fn report(&mut self, happening: &Happening) -> Result<Flow> {
        match happening {
            Happening::Stopped(stop, points) => return self.report_stop(stop, points),
            Happening::Ended(ending) => self.report_end(*ending),
            Happening::Idle => self.say(
                "\nNo kernel is running. The program goes on in host code, and `continue` waits for its next stop.",
            ),
            Happening::Placed(point) => point.announcement().into_iter().for_each(|line| self.say(line)),
            Happening::WatchEnded(point) => self.say(format_args!(
                "\n{} deleted, since the block or the frame that had {} has ended.",
                point.title(),
                point.text
            )),
            Happening::Output(..) | Happening::Editor(_) => {}
        }
        Ok(if matches!(happening, Happening::Ended(_) | Happening::Idle) { Flow::Done } else { Flow::Running })
    }

    fn report_end(&mut self, ending: Ending) {
        for point in self.session.points.clone().iter().filter(|point| point.places.is_none()) {
            self.say(format_args!("warning: {} ({}) was not found in any kernel that ran.", point.title(), point.text));
        }
        let process = self.session.last_process;
        self.say(match ending {
            Ending::Exit(0) => format!("[Inferior 1 (process {process}) exited normally]"),
            Ending::Exit(status) => format!("[Inferior 1 (process {process}) exited with code {status}]"),
            Ending::Signal(signal) => {
                format!("\nProgram terminated with signal {signal}, in host code, which is gdb's to debug.")
            }
        });
    }

    fn report_stop(&mut self, stop: &Stop, points: &[Point]) -> Result<Flow> {
        let (motion, kernel) = (self.motion.take(), &stop.kernel);
        let mut heading = String::new();
        match &stop.reason {
            Reason::Breakpoints { error, .. } => {
                error.iter().for_each(|error| self.say(error));
                heading = points.first().map(|point| format!("{}, ", point.title())).unwrap_or_default();
            }
            Reason::Changes(changes) => {
                for (change, point) in changes
                    .iter()
                    .flat_map(|it| Some(it).zip(points.iter().find(|point| point.breakpoint.number == it.number)))
                {
                    self.say(format_args!(
                        "\n{}: {}\n\nOld value = {}\nNew value = {}",
                        point.title(),
                        point.text,
                        change.old,
                        change.new
                    ));
                }
            }
            Reason::Fault(what) => self.say(format_args!("\nKernel {kernel} {what}.")),
            Reason::Finding(kind) => self.say(format_args!("\nThe checker has a finding ({kind}) in kernel {kernel}.")),
            Reason::Interrupt if std::mem::take(&mut self.session.setup.stops_at_start) => {}
            Reason::Interrupt => self.say(format_args!("\nKernel {kernel} interrupted.")),
            Reason::ThreadEnded => self.say("[The thread has ended]"),
            Reason::StartOfHistory => self.say("\nNo more reverse-execution history."),
            Reason::EndOfHistory => self.say("\nNo more reverse-execution history: this is the present."),
            Reason::Step | Reason::Returned { .. } => {}
        }
        let stack = self.session.stack(stop.focus);
        let is_new_thread = self.shown.0 != stop.focus.thread;
        match stop.focus.thread {
            Some(thread)
                if is_new_thread
                    || matches!(stop.reason, Reason::Changes(_) | Reason::Fault(_) | Reason::Finding(_)) =>
            {
                self.say(format_args!("[Switching to {thread}]"));
            }
            Some(_) => {}
            None => self.say(COMPILED),
        }
        let Some((frames, is_active)) = stack.ok().filter(|(frames, _)| stop.focus.frame < frames.len()) else {
            return Ok(Flow::Done);
        };
        let (frame, is_step) = (&frames[stop.focus.frame], stop.reason == Reason::Step);
        let shown = (stop.focus.thread, frames.len() - stop.focus.frame, frame.place.function.clone());
        let has_address = !frame.is_at_line && matches!(motion, Some((Motion::Instruction, _)));
        if std::mem::replace(&mut self.shown, shown) != self.shown || !is_step || frame.place.source.is_none() {
            self.say(format_args!(
                "{}{heading}{}",
                if heading.is_empty() { "" } else { "\n" },
                described(frame, has_address)
            ));
        } else if has_address {
            self.output += &format!("{:#x}\t", frame.place.pc);
        }
        self.show_line(&frame.place);
        if frame.place.source.is_none() && !frames.iter().any(|frame| frame.place.source.is_some()) {
            self.show_instruction(frame.place.pc, is_step);
        }
        if !is_active {
            self.say(super::stack::INACTIVE);
        }
        if let Reason::Returned { value: Some(value) } = &stop.reason {
            self.session.last_value += 1;
            self.say(format!("Value returned is ${} = {value}", self.session.last_value));
        }
        match motion {
            Some((motion, more @ 1..)) if is_step => self.go(&more.to_string(), motion),
            _ => Ok(Flow::Done),
        }
    }

    /// For code without lines.
    fn show_instruction(&mut self, pc: u64, is_step: bool) {
        let request = debug_protocol::Request::Examine { expression: pc.to_string(), count: 1, format: 'i', bytes: 4 };
        if let Ok(debug_protocol::Answer::Dump(text, _)) = self.session.ask(request) {
            self.say(text);
        }
        if !is_step {
            self.say("The GPU code has no debug information, so there are only addresses. Rebuild it with -g -O0.");
        }
    }
}
