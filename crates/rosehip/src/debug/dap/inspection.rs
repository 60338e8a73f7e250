//! Threads, frames and variables, and the numbers by which an editor knows them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use debug_protocol::{Answer, Coordinates, Group, Request, Variable, Viewpoint, Wave};
use serde_json::{Value, json};

use super::{Adapter, number, text};
use crate::debug::console::{Console, Flow};

/// Unless an editor asks for others, it gets so many of an array's elements.
const USUAL_ELEMENTS: u64 = 1000;
const POSITION: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

#[derive(Default)]
pub struct Handles {
    /// A wave keeps its number from stop to stop.
    numbers: HashMap<([u32; 3], usize), u64>,
    /// These three hold for one stop. Frames and containers count from 1.
    waves: Vec<(u64, Wave)>,
    frames: Vec<Viewpoint>,
    containers: Vec<(Viewpoint, Container)>,
}

#[derive(Clone)]
enum Container {
    Listed(Group),
    Position,
    Value(String),
}

impl Handles {
    /// The thread that stands for the program while no wave is stopped.
    pub const NO_WAVE: u64 = 1;

    fn container(&mut self, viewpoint: Viewpoint, container: Container) -> usize {
        self.containers.push((viewpoint, container));
        self.containers.len()
    }

    fn variable(&mut self, viewpoint: Viewpoint, variable: Variable) -> Value {
        let Variable { name, value, type_name, expression, elements, has_children } = variable;
        let reference = if has_children { self.container(viewpoint, Container::Value(expression.clone())) } else { 0 };
        let mut body = json!({"name": name, "value": value, "type": type_name, "evaluateName": expression, "variablesReference": reference});
        elements.inspect(|&count| body["indexedVariables"] = count.min(i32::MAX as u64).into());
        body
    }
}

impl Adapter<'_> {
    /// Comes at each stop, and gives the number of the focused thread's wave.
    pub(super) fn renew_handles(&mut self) -> u64 {
        let (session, handles) = (&mut self.console.session, &mut self.handles);
        let waves = if let Ok(Answer::Waves(waves)) = session.ask(Request::Waves) { waves } else { Vec::new() };
        (handles.waves, handles.frames, handles.containers) = Default::default();
        let mut focused = Handles::NO_WAVE;
        for mut wave in waves {
            let next = Handles::NO_WAVE + 1 + handles.numbers.len() as u64;
            let number = *handles.numbers.entry((wave.spokesman.block, wave.index)).or_insert(next);
            if let Some(thread) = session.focus.thread.filter(|&thread| wave.has(thread)) {
                (wave.spokesman, focused) = (thread, number);
            }
            handles.waves.push((number, wave));
        }
        focused
    }

    pub(super) fn threads(&self) -> Value {
        let waves = self.handles.waves.iter().filter(|_| self.console.session.stop().is_some());
        let name = |Wave { spokesman, index, .. }: &Wave| {
            format!("block {}, wave {index}, thread {}", Coordinates(spokesman.block), Coordinates(spokesman.thread))
        };
        let mut threads: Vec<_> = waves.map(|(id, wave)| json!({"id": id, "name": name(wave)})).collect();
        if threads.is_empty() || self.console.session.focus.thread.is_none() {
            threads.push(json!({"id": Handles::NO_WAVE, "name": "program"}));
        }
        json!({"threads": threads})
    }

    pub(super) fn viewpoint_of_thread(&self, id: u64) -> Result<Viewpoint> {
        match self.handles.waves.iter().find(|(number, _)| *number == id) {
            Some((_, wave)) => Ok(Viewpoint { thread: Some(wave.spokesman), frame: 0 }),
            None if id == Handles::NO_WAVE => Ok(Viewpoint { frame: 0, ..self.console.session.focus }),
            None => bail!("No live wave is thread {id}."),
        }
    }

    /// A request that names no frame means the focus.
    pub(super) fn viewpoint_of_frame(&self, arguments: &Value) -> Result<Viewpoint> {
        if arguments["frameId"].is_null() {
            return Ok(self.console.session.focus);
        }
        let index = number(arguments, "frameId")?.wrapping_sub(1) as usize;
        self.handles.frames.get(index).copied().context("This stop has no such frame.")
    }

    pub(super) fn stack_trace(&mut self, arguments: &Value) -> Result<Value> {
        let viewpoint = self.viewpoint_of_thread(number(arguments, "threadId")?)?;
        let frames =
            if self.console.session.stop().is_some() { self.console.session.stack(viewpoint)?.0 } else { Vec::new() };
        let (first, most) =
            (number(arguments, "startFrame").unwrap_or(0), number(arguments, "levels").ok().filter(|&it| it > 0));
        let mut bodies = Vec::new();
        for (index, frame) in frames.iter().enumerate().skip(first as usize).take(most.unwrap_or(u64::MAX) as usize) {
            self.handles.frames.push(Viewpoint { frame: index, ..viewpoint });
            let (id, place) = (self.handles.frames.len(), &frame.place);
            let mut body = json!({"id": id, "name": place.function, "line": 0, "column": 0, "instructionPointerReference": format!("{:#x}", place.pc)});
            if let Some(source) = &place.source {
                let (name, hint) = (
                    Path::new(&source.file).file_name().unwrap_or_default(),
                    if frame.is_own { "normal" } else { "deemphasize" },
                );
                body["source"] = json!({"name": name.to_string_lossy(), "path": source.file, "presentationHint": hint});
                (body["line"], body["column"]) = ((source.line + self.first_line).saturating_sub(1).into(), 1.into());
            }
            bodies.push(body);
        }
        Ok(json!({"stackFrames": bodies, "totalFrames": frames.len()}))
    }

    pub(super) fn scopes(&mut self, arguments: &Value) -> Result<Value> {
        number(arguments, "frameId")?;
        let viewpoint = self.viewpoint_of_frame(arguments)?;
        let scopes = [
            ("Locals", "locals", Container::Listed(Group::Locals)),
            ("Arguments", "arguments", Container::Listed(Group::Arguments)),
            ("Thread", "position", Container::Position),
            ("Registers", "registers", Container::Listed(Group::Registers)),
        ];
        let scope = |(name, hint, container)| json!({"name": name, "presentationHint": hint, "variablesReference": self.handles.container(viewpoint, container), "expensive": hint == "registers"});
        Ok(json!({"scopes": Vec::from_iter(scopes.into_iter().filter(|_| viewpoint.thread.is_some()).map(scope))}))
    }

    fn values(&mut self, viewpoint: Viewpoint, request: Request) -> Result<Vec<Variable>> {
        if let Answer::Variables(all) = self.console.session.ask_at(viewpoint, request)? {
            Ok(all)
        } else {
            bail!("It has no value.")
        }
    }

    fn value(&mut self, viewpoint: Viewpoint, expression: &str) -> Result<Variable> {
        let request = Request::Evaluate { expression: expression.to_owned(), format: None, number: None };
        self.values(viewpoint, request)?.pop().context("It has no value.")
    }

    /// `first` and `count` choose among the parts of a value.
    fn contents(&mut self, reference: u64, first: u64, count: u64) -> Result<(Viewpoint, Vec<Variable>)> {
        let found = self.handles.containers.get(reference.wrapping_sub(1) as usize);
        let (viewpoint, container) = found.cloned().context("This stop has no such variable.")?;
        let mut all = match container {
            Container::Listed(group) => self.values(viewpoint, Request::Variables(group))?,
            Container::Value(expression) => {
                self.values(viewpoint, Request::Variables(Group::Children { expression, first, count }))?
            }
            Container::Position => {
                POSITION.into_iter().map(|name| self.value(viewpoint, name)).collect::<Result<_>>()?
            }
        };
        // A variable that an inner one hides has no expression.
        let mut seen = std::collections::HashSet::new();
        all.retain(|variable| seen.insert(variable.name.clone()));
        Ok((viewpoint, all))
    }

    /// The expression for a part of a container, by its name.
    pub(super) fn child(&mut self, reference: u64, name: &str) -> Result<(Viewpoint, String)> {
        let index = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse().ok());
        let (viewpoint, all) = self.contents(reference, index.unwrap_or(0), USUAL_ELEMENTS)?;
        Ok((
            viewpoint,
            all.into_iter()
                .find(|it| it.name == name)
                .with_context(|| format!("There is no {name} in it."))?
                .expression,
        ))
    }

    pub(super) fn variables(&mut self, arguments: &Value) -> Result<Value> {
        let (first, count) =
            (number(arguments, "start").unwrap_or(0), number(arguments, "count").ok().filter(|&it| it > 0));
        let (viewpoint, all) =
            self.contents(number(arguments, "variablesReference")?, first, count.unwrap_or(USUAL_ELEMENTS))?;
        let is_wanted =
            |it: &Variable| arguments["filter"] != if it.name.starts_with('[') { "named" } else { "indexed" };
        Ok(
            json!({"variables": Vec::from_iter(all.into_iter().filter(is_wanted).map(|it| self.handles.variable(viewpoint, it)))}),
        )
    }

    pub(super) fn set_variable(&mut self, arguments: &Value) -> Result<Value> {
        let (viewpoint, target) = self.child(number(arguments, "variablesReference")?, text(arguments, "name")?)?;
        let Variable { value, type_name, .. } =
            self.value(viewpoint, &format!("{target} = ({})", text(arguments, "value")?))?;
        Ok(json!({"value": value, "type": type_name}))
    }

    /// At the editor's prompt, what is no expression may be a command.
    pub(super) fn evaluate(&mut self, arguments: &Value) -> Result<Value> {
        let (line, viewpoint) = (text(arguments, "expression")?, self.viewpoint_of_frame(arguments)?);
        match self.value(viewpoint, line) {
            Ok(variable) => {
                let mut body = self.handles.variable(viewpoint, variable);
                body["result"] = body["value"].clone();
                Ok(body)
            }
            Err(_) if arguments["context"] == "repl" && Console::knows(line) => self.command(viewpoint, line),
            Err(why) => Err(why),
        }
    }

    fn command(&mut self, viewpoint: Viewpoint, line: &str) -> Result<Value> {
        self.console.session.focus = viewpoint;
        let (had_program, flow) = (self.console.session.process().is_some(), self.console.execute(line));
        let result = self.console.take_output();
        match flow? {
            Flow::Running => {
                self.events.push(("continued", json!({"threadId": Handles::NO_WAVE, "allThreadsContinued": true})))
            }
            flow if flow == Flow::Quit || had_program && self.console.session.process().is_none() => {
                _ = self.obey("terminate", &Value::Null)?
            }
            _ if self.console.session.focus.thread != viewpoint.thread => {
                let body = json!({"reason": "goto", "threadId": self.renew_handles(), "allThreadsStopped": true});
                self.events.push(("stopped", body));
            }
            _ => {}
        }
        Ok(json!({"result": result.trim_end(), "variablesReference": 0}))
    }
}
