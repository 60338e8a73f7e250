//! `rosehip debug --dap`: the Debug Adapter Protocol. Each wave is a thread, which is seen through one of its lanes.

mod breakpoints;
mod inspection;
mod transport;

use std::ffi::OsString;
use std::{env, io, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;
use debug_protocol::{Motion, Reason, Stop};
use serde_json::{Value, json};

use self::inspection::Handles;
use self::transport::Outbox;
use super::console::Console;
use super::program::{Incoming, Invocation, Streams};
use super::session::{Happening, Session};
use crate::supervise::Ending;

struct Adapter<'a> {
    flags: &'a ArgMatches,
    console: Console,
    outbox: Outbox,
    /// They follow the response to the request that is being served.
    events: Vec<(&'static str, Value)>,
    handles: Handles,
    /// The editor's points, each with the list that it belongs to: a file's, the functions' or the data's.
    points: Vec<(String, u32)>,
    /// What the editor calls the first line.
    first_line: u32,
    is_configured: bool,
    /// This is there from the `launch` request until the program starts, with `stopOnEntry` and `noDebug`.
    launch: Option<[bool; 2]>,
}

/// Gives the exit status.
pub fn serve(flags: &ArgMatches) -> u8 {
    let console = Console::new(Session::new());
    let sender = console.session.sender.clone();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        let messages = std::iter::from_fn(|| transport::receive(&mut input)).map(Some).chain([None]);
        messages.for_each(|message| _ = sender.send(Incoming::Editor(message)));
    });
    let (outbox, events, handles, points) = Default::default();
    let mut adapter =
        Adapter { flags, console, outbox, events, handles, points, first_line: 1, is_configured: false, launch: None };
    loop {
        match adapter.console.session.wait() {
            Happening::Editor(None) => return 0,
            Happening::Editor(Some(message)) => {
                let is_last = message.as_ref().is_ok_and(|message| message["command"] == "disconnect");
                adapter.respond(message);
                if is_last {
                    return 0;
                }
            }
            happening => adapter.announce(&happening),
        }
        for (event, body) in std::mem::take(&mut adapter.events) {
            adapter.outbox.send(json!({"type": "event", "event": event, "body": body}));
        }
    }
}

fn text<'a>(arguments: &'a Value, name: &str) -> Result<&'a str> {
    arguments[name].as_str().with_context(|| format!("The request needs `{name}`, a string."))
}

fn number(arguments: &Value, name: &str) -> Result<u64> {
    arguments[name].as_u64().with_context(|| format!("The request needs `{name}`, a number that is not negative."))
}

/// One that is left out is empty.
fn list<'a>(arguments: &'a Value, name: &str) -> Result<&'a [Value]> {
    match &arguments[name] {
        Value::Null => Ok(&[]),
        Value::Array(all) => Ok(all),
        _ => bail!("`{name}` must be a list."),
    }
}

fn words(arguments: &Value, name: &str) -> Result<Vec<OsString>> {
    let word =
        |it: &Value| it.as_str().map(OsString::from).with_context(|| format!("`{name}` must have only strings."));
    list(arguments, name)?.iter().map(word).collect()
}

impl Adapter<'_> {
    fn respond(&mut self, message: Result<Value, String>) {
        let request = message.as_ref().unwrap_or(&Value::Null);
        let outcome = match &message {
            Ok(request) if request["type"] != "request" => Err(anyhow::anyhow!("The message is not a request.")),
            Ok(request) => text(request, "command").and_then(|command| self.obey(command, &request["arguments"])),
            Err(why) => Err(anyhow::anyhow!("{why}")),
        };
        let (sequence, command) =
            (request["seq"].as_i64().unwrap_or(0), request["command"].as_str().unwrap_or_default());
        let mut response =
            json!({"type": "response", "request_seq": sequence, "command": command, "success": outcome.is_ok()});
        match outcome {
            Ok(body) => response["body"] = body,
            Err(why) => (response["message"], response["body"]) = (format!("{why:#}").into(), json!({})),
        }
        self.outbox.send(response);
    }

    fn obey(&mut self, command: &str, arguments: &Value) -> Result<Value> {
        match command {
            "initialize" => return Ok(self.initialize(arguments)),
            "launch" => self.launch(arguments)?,
            "configurationDone" => {
                self.is_configured = true;
                self.start_if_ready()?;
            }
            "setBreakpoints" | "setFunctionBreakpoints" | "setDataBreakpoints" => {
                return self.set_points(command, arguments);
            }
            "setExceptionBreakpoints" => {
                ensure!(list(arguments, "filters")?.is_empty(), "There are no filters: every fault stops.")
            }
            "dataBreakpointInfo" => return self.data_breakpoint_info(arguments),
            "threads" => return Ok(self.threads()),
            "stackTrace" => return self.stack_trace(arguments),
            "scopes" => return self.scopes(arguments),
            "variables" => return self.variables(arguments),
            "setVariable" => return self.set_variable(arguments),
            "evaluate" => return self.evaluate(arguments),
            "continue" => {
                self.console.session.resume(Motion::Continue)?;
                return Ok(json!({"allThreadsContinued": true}));
            }
            "reverseContinue" => self.console.session.resume(Motion::ReverseContinue)?,
            "next" | "stepIn" if arguments["granularity"] == "instruction" => {
                self.step(arguments, Motion::Instruction)?
            }
            "next" => self.step(arguments, Motion::Next)?,
            "stepIn" => self.step(arguments, Motion::Step)?,
            "stepOut" => self.step(arguments, Motion::Finish(self.console.session.last_value + 1))?,
            "stepBack" => self.step(arguments, Motion::ReverseNext)?,
            "pause" => self.console.session.sender.send(Incoming::Interrupt).ok().context("The adapter is ending.")?,
            "terminate" | "disconnect" => {
                self.console.session.kill();
                self.events.push(("terminated", json!({})));
            }
            "attach" => bail!("rosehip cannot attach to a running program. Use a `launch` request."),
            _ => bail!("The request `{command}` is not supported."),
        }
        Ok(json!({}))
    }

    fn initialize(&mut self, arguments: &Value) -> Value {
        self.first_line = (arguments["linesStartAt1"] != false).into();
        self.events.push(("initialized", json!({})));
        let supported = [
            "ConfigurationDoneRequest",
            "ConditionalBreakpoints",
            "FunctionBreakpoints",
            "DataBreakpoints",
            "EvaluateForHovers",
            "SetVariable",
            "StepBack",
            "SteppingGranularity",
            "TerminateRequest",
        ];
        supported.into_iter().map(|name| (format!("supports{name}"), true)).collect()
    }

    fn launch(&mut self, arguments: &Value) -> Result<()> {
        ensure!(self.console.session.invocation.is_none(), "The program has been launched already.");
        if !arguments["cwd"].is_null() {
            let folder = text(arguments, "cwd")?;
            env::set_current_dir(folder).with_context(|| format!("Cannot enter {folder}"))?;
        }
        let mut flags = words(arguments, "flags")?;
        flags.extend(arguments["arch"].as_str().map(|arch| format!("--arch={arch}").into()));
        let mut all_flags = self.flags.clone();
        // The request's flags take the place of the same ones on the command line.
        let own = env::args_os().skip(2).take_while(|word| word != "--").filter(|_| !self.flags.contains_id("program"));
        if !flags.is_empty() {
            ensure!(
                !self.flags.contains_id("program"),
                "`flags` and `arch` cannot go with a program on the command line."
            );
            all_flags = super::command().no_binary_name(true).try_get_matches_from(own.chain(flags))?;
        }
        let named =
            (!arguments["program"].is_null() || !self.flags.contains_id("program")).then(|| text(arguments, "program"));
        let program = named
            .transpose()?
            .map(|named| Ok::<_, anyhow::Error>([vec![named.into()], words(arguments, "args")?].concat()));
        let mut invocation = Invocation::new(&all_flags, program.transpose()?)?;
        for name in arguments["env"].as_object().into_iter().flat_map(|variables| variables.keys()) {
            invocation.variables.insert(name.into(), text(&arguments["env"], name)?.into());
        }
        invocation.streams = Streams::Captured;
        self.console.session.invocation = Some(invocation);
        self.launch = Some(["stopOnEntry", "noDebug"].map(|name| arguments[name] == true));
        self.start_if_ready()
    }

    fn start_if_ready(&mut self) -> Result<()> {
        let Some([stops_at_start, ignores_points]) = self.launch.take_if(|_| self.is_configured) else { return Ok(()) };
        self.console.session.points.retain(|_| !ignores_points);
        self.console.session.start(stops_at_start && !ignores_points)
    }

    fn step(&mut self, arguments: &Value, motion: Motion) -> Result<()> {
        let viewpoint = self.viewpoint_of_thread(number(arguments, "threadId")?)?;
        // The selected frame of the stop is the programmer's own, which is where a step starts.
        if viewpoint.thread != self.console.session.focus.thread {
            let (frames, _) = self.console.session.stack(viewpoint)?;
            self.console.session.focus =
                debug_protocol::Viewpoint { frame: frames.iter().position(|it| it.is_own).unwrap_or(0), ..viewpoint };
        }
        self.console.session.resume(motion)
    }

    fn output(&mut self, category: &str, text: &str) {
        self.events.extend((!text.is_empty()).then(|| ("output", json!({"category": category, "output": text}))));
    }

    fn announce(&mut self, happening: &Happening) {
        let is_entry = self.console.session.setup.stops_at_start;
        let is_told = match happening {
            Happening::Stopped(stop, _) => {
                !matches!(stop.reason, Reason::Step | Reason::Breakpoints { error: None, .. })
            }
            happening => !matches!(happening, Happening::Placed(_)),
        };
        let flow = self.console.report(happening);
        let words = self.console.take_output();
        self.output("console", if is_told { &words } else { "" });
        match happening {
            // A command such as `next 3` is still going on.
            Happening::Stopped(..) if flow.is_ok_and(|flow| flow == super::console::Flow::Running) => {}
            Happening::Stopped(stop, _) => self.announce_stop(stop, is_entry),
            Happening::Ended(ending) => {
                let code = match *ending {
                    Ending::Exit(status) => status.into(),
                    Ending::Signal(signal) => 128 + signal,
                };
                self.events.extend([("exited", json!({"exitCode": code})), ("terminated", json!({}))]);
            }
            Happening::Idle => self
                .events
                .push(("stopped", json!({"reason": "pause", "threadId": Handles::NO_WAVE, "allThreadsStopped": true}))),
            Happening::Placed(point) => {
                self.events.push(("breakpoint", json!({"reason": "changed", "breakpoint": self.described(point, "")})))
            }
            Happening::WatchEnded(point) => {
                self.events.push(("breakpoint", json!({"reason": "removed", "breakpoint": self.described(point, "")})))
            }
            Happening::Output(stream, text) => self.output(stream, text),
            Happening::Editor(_) => {}
        }
    }

    fn announce_stop(&mut self, stop: &Stop, is_entry: bool) {
        let (reason, detail) = match &stop.reason {
            Reason::Breakpoints { .. } => ("breakpoint", None),
            Reason::Changes(_) => ("data breakpoint", None),
            Reason::Fault(what) => ("exception", Some(format!("The kernel {what}"))),
            Reason::Finding(kind) => ("exception", Some(format!("The checker has a finding: {kind}"))),
            Reason::Interrupt => (if is_entry { "entry" } else { "pause" }, None),
            _ => ("step", None),
        };
        let mut body = json!({"reason": reason, "threadId": self.renew_handles(), "allThreadsStopped": true});
        if let Some(detail) = detail {
            (body["text"], body["description"]) = (detail.clone().into(), detail.into());
        }
        self.events.push(("stopped", body));
    }
}
