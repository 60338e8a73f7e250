//! What the terminal and an editor share: the program's run, the breakpoints and the focus.

use std::collections::{HashMap, VecDeque};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::{Context, Result, anyhow, bail, ensure};
use debug_protocol::{
    Answer, Breakpoint, Event, Frame, Location, Motion, Order, Place, Question, Reason, Request, Setup,
};
use debug_protocol::{Stop, Survey, Trigger, Viewpoint};

use super::program::{Incoming, Invocation, Program};
use crate::supervise::Ending;

pub const NOT_STOPPED: &str = "No kernel is stopped. Set a breakpoint in one, and `run`.";

pub struct Session {
    /// An editor names it late.
    pub invocation: Option<Invocation>,
    pub sender: Sender<Incoming>,
    receiver: Receiver<Incoming>,
    /// What has come in while an answer was awaited.
    backlog: VecDeque<Incoming>,
    program: Option<Program>,
    engines: HashMap<u64, UnixStream>,
    /// The first is the one that the user is looking at, if `is_stopped`. Those of other processes wait behind it.
    stops: VecDeque<(u64, Stop)>,
    is_stopped: bool,
    pub points: Vec<Point>,
    last_number: u32,
    /// Its breakpoints are in `points`.
    pub setup: Setup,
    pub focus: Viewpoint,
    /// That of the last value that was printed.
    pub last_value: u32,
    /// The process that the last run has started.
    pub last_process: u32,
    /// Of the last run, if it has ended by itself.
    pub ending: Option<Ending>,
}

/// A breakpoint or a watchpoint.
#[derive(Clone)]
pub struct Point {
    pub breakpoint: Breakpoint,
    /// As the user has given it.
    pub text: String,
    pub is_temporary: bool,
    pub hits: u32,
    /// `None` until it has been found in some GPU code.
    pub places: Option<Vec<Place>>,
}

pub enum Happening {
    /// With the points that have caused it. Temporary ones have been deleted.
    Stopped(Stop, Vec<Point>),
    Ended(Ending),
    /// An interrupt has found no kernel running. The program goes on.
    Idle,
    /// For a point that had not been found before.
    Placed(Point),
    WatchEnded(Point),
    Output(&'static str, String),
    Editor(Option<Result<serde_json::Value, String>>),
}

impl Session {
    pub fn new() -> Self {
        let (sender, receiver) = channel();
        Self {
            invocation: None,
            sender,
            receiver,
            backlog: VecDeque::new(),
            program: None,
            engines: HashMap::new(),
            stops: VecDeque::new(),
            is_stopped: false,
            points: Vec::new(),
            last_number: 0,
            setup: Setup::default(),
            focus: Viewpoint::default(),
            last_value: 0,
            last_process: 0,
            ending: None,
        }
    }

    pub fn process(&self) -> Option<u32> {
        self.program.as_ref().map(Program::process)
    }

    pub fn stop(&self) -> Option<&Stop> {
        self.stops.front().filter(|_| self.is_stopped).map(|(_, stop)| stop)
    }

    /// A run that is under way is killed first.
    pub fn start(&mut self, stops_at_start: bool) -> Result<()> {
        self.kill();
        (self.setup.stops_at_start, self.ending) = (stops_at_start, None);
        self.program = Some(Program::start(self.invocation.as_ref().context("No program is named.")?, &self.sender)?);
        self.last_process = self.process().unwrap_or_default();
        Ok(())
    }

    pub fn kill(&mut self) {
        (self.program, self.is_stopped) = (None, false);
        self.engines.clear();
        self.stops.clear();
    }

    fn order(&self, engine: u64, order: &Order) {
        // If the process has ended, word of that is on its way.
        self.engines.get(&engine).inspect(|socket| _ = debug_protocol::send(*socket, order));
    }

    fn set_up(&self, engine: u64) {
        let breakpoints = self.points.iter().map(|point| point.breakpoint.clone()).collect();
        self.order(engine, &Order::SetUp(Setup { breakpoints, ..self.setup.clone() }));
    }

    /// Tells all processes of a change to the points or the setup.
    pub fn publish(&self) {
        self.engines.keys().for_each(|&engine| self.set_up(engine));
    }

    pub fn ask_at(&mut self, viewpoint: Viewpoint, request: Request) -> Result<Answer> {
        let &(engine, _) = self.stops.front().filter(|_| self.is_stopped).context(NOT_STOPPED)?;
        self.order(engine, &Order::Ask(viewpoint, request));
        let is_gone = |incoming: &Incoming| matches!(incoming, Incoming::Disconnected(from) if *from == engine);
        while !self.backlog.iter().any(is_gone) {
            match self.receiver.recv()? {
                Incoming::Event(from, Event::Answer(answer)) if from == engine => {
                    return answer.map_err(|why| anyhow!(why));
                }
                Incoming::Interrupt => {}
                other => self.backlog.push_back(other),
            }
        }
        self.stops.pop_front();
        self.is_stopped = false;
        bail!("The process has ended.")
    }

    pub fn ask(&mut self, request: Request) -> Result<Answer> {
        self.ask_at(self.focus, request)
    }

    /// With whether the thread is active.
    pub fn stack(&mut self, viewpoint: Viewpoint) -> Result<(Vec<Frame>, bool)> {
        match self.ask_at(viewpoint, Request::Stack)? {
            Answer::Stack { frames, is_active } => Ok((frames, is_active)),
            _ => bail!("That thread has not begun."),
        }
    }

    /// The program is running afterwards, until [`Self::wait`] says otherwise.
    pub fn resume(&mut self, motion: Motion) -> Result<()> {
        ensure!(self.program.is_some(), "The program is not being run.");
        if self.is_stopped || motion != Motion::Continue {
            self.ask(Request::Resume(motion))?;
            self.stops.pop_front();
            self.is_stopped = false;
        }
        Ok(())
    }

    /// Drops the interrupts that came while nothing was running.
    pub fn forget_interrupts(&mut self) {
        self.backlog.extend(self.receiver.try_iter().filter(|incoming| !matches!(incoming, Incoming::Interrupt)));
    }

    pub fn wait(&mut self) -> Happening {
        let mut idle = 0;
        loop {
            if let Some(happening) = self.take_stop() {
                return happening;
            }
            let incoming = self.backlog.pop_front().unwrap_or_else(|| self.receiver.recv().expect("this has a sender"));
            let is_current = |run| self.program.as_ref().is_some_and(|program| program.id == run);
            match incoming {
                Incoming::Connected(run, engine, socket) if is_current(run) => {
                    self.engines.insert(engine, socket);
                    self.set_up(engine);
                }
                Incoming::Event(engine, event) if self.engines.contains_key(&engine) => match event {
                    Event::Stopped(stop) => self.stops.push_back((engine, stop)),
                    Event::Placed(number, places) => {
                        let point =
                            self.points.iter_mut().find(|it| it.breakpoint.number == number && it.places.is_none());
                        if let Some(point) = point {
                            point.places = Some(places);
                            return Happening::Placed(point.clone());
                        }
                    }
                    Event::WatchEnded(number) if let Some(point) = self.remove(number) => {
                        return Happening::WatchEnded(point);
                    }
                    Event::Idle if idle + 1 >= self.engines.len() && !self.is_stopped => return Happening::Idle,
                    Event::Idle => idle += 1,
                    _ => {}
                },
                Incoming::Disconnected(engine) => {
                    self.is_stopped &= self.stops.front().is_some_and(|(stopped, _)| *stopped != engine);
                    self.stops.retain(|(stopped, _)| *stopped != engine);
                    self.engines.remove(&engine);
                }
                Incoming::Exited(run, ending) if is_current(run) => {
                    self.kill();
                    return Happening::Ended(*self.ending.insert(ending));
                }
                Incoming::Interrupt if self.is_stopped => {}
                Incoming::Interrupt if self.engines.is_empty() => return Happening::Idle,
                Incoming::Interrupt => self.engines.keys().for_each(|&engine| self.order(engine, &Order::Interrupt)),
                Incoming::Output(stream, text) => return Happening::Output(stream, text),
                Incoming::Editor(message) => return Happening::Editor(message),
                _ => {}
            }
        }
    }

    /// Makes the next stop that waits the current one.
    fn take_stop(&mut self) -> Option<Happening> {
        let stop = self.stops.front().filter(|_| !self.is_stopped)?.1.clone();
        (self.is_stopped, self.focus) = (true, stop.focus);
        let numbers = match &stop.reason {
            Reason::Breakpoints { numbers, .. } => numbers.clone(),
            Reason::Changes(changes) => changes.iter().map(|change| change.number).collect(),
            _ => Vec::new(),
        };
        let hit = self.points.iter_mut().filter(|point| numbers.contains(&point.breakpoint.number));
        let hit = hit.map(|point| {
            point.hits += u32::from(!stop.is_past);
            point.clone()
        });
        let hit: Vec<_> = hit.collect();
        hit.iter().filter(|point| point.is_temporary).for_each(|point| _ = self.remove(point.breakpoint.number));
        // The next run will have the waves and the history that this one may lack.
        if (stop.focus.thread.is_none() || matches!(stop.reason, Reason::Fault(_)))
            && !self.setup.interpreted.contains(&stop.kernel)
        {
            self.setup.interpreted.push(stop.kernel.clone());
        }
        Some(Happening::Stopped(stop, hit))
    }

    /// Asks the stopped process, and else the program's file, which may have code that is not loaded yet.
    pub fn survey(&mut self, location: Option<Location>, condition: Option<String>) -> Result<Survey> {
        let question = Question { location, condition };
        let loaded = match self.is_stopped.then(|| self.ask(Request::Survey(question.clone()))).transpose()? {
            Some(Answer::Survey(survey)) => survey,
            _ => Survey::default(),
        };
        match &self.invocation {
            Some(invocation) if loaded.places.is_empty() => {
                invocation.survey(&question).map(|in_file| if in_file.has_code { in_file } else { loaded })
            }
            _ => Ok(loaded),
        }
    }

    /// Gives its places, which are `None` if it may yet be found, with a sentence that says why it has not been.
    pub fn locate(&mut self, location: &Location, condition: Option<String>) -> Result<(Option<Vec<Place>>, String)> {
        let Survey { has_code, has_lines, sources, places, .. } = self.survey(Some(location.clone()), condition)?;
        let why = match location {
            _ if !places.is_empty() => return Ok((Some(places), String::new())),
            _ if !has_code => "The program has loaded no GPU code yet.".to_owned(),
            Location::Line { .. } if !has_lines => {
                "The program's GPU code has no line information: rebuild it with -g -O0.".to_owned()
            }
            Location::Line { file, line } => {
                let is_compiled =
                    file.as_ref().is_none_or(|file| sources.iter().any(|source| Path::new(source).ends_with(file)));
                let place = file.as_ref().map_or_else(|| format!("line {line}"), |file| format!("{file}:{line}"));
                ensure!(!is_compiled, "No GPU code is at {place}. Breakpoints in host code are gdb's job.");
                format!("No GPU code of the program is at {place}.")
            }
            Location::Function(name) => format!("Function \"{name}\" not defined in the program's GPU code."),
            Location::Address(address) => format!("No instruction of the program's GPU code is at {address:#x}."),
        };
        Ok((None, why))
    }

    /// Also gives the sentence that says why it is pending, if it is.
    pub fn add(
        &mut self,
        trigger: Trigger,
        text: &str,
        condition: Option<String>,
        is_temporary: bool,
    ) -> Result<(Point, String)> {
        let number = self.last_number + 1;
        let (places, why) = match &trigger {
            Trigger::Arrival(location) => self.locate(location, condition.clone())?,
            Trigger::Change(expression) if self.is_stopped => {
                condition.iter().try_for_each(|condition| self.ask(Request::TypeOf(condition.clone())).map(drop))?;
                self.ask(Request::Watch { number, expression: expression.clone() })?;
                (Some(Vec::new()), String::new())
            }
            Trigger::Change(_) => (None, String::new()),
        };
        let breakpoint = Breakpoint { number, trigger, condition, is_enabled: true };
        let point = Point { breakpoint, text: text.to_owned(), is_temporary, hits: 0, places };
        self.points.push(point.clone());
        self.last_number = number;
        self.publish();
        Ok((point, why))
    }

    /// For a point that could not be set, which an editor still shows.
    pub fn take_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn remove(&mut self, number: u32) -> Option<Point> {
        let point = self.points.remove(self.points.iter().position(|point| point.breakpoint.number == number)?);
        self.publish();
        Some(point)
    }
}
