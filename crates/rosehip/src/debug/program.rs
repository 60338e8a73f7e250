//! The program that is debugged: how it is started, its processes, and the socket to which their engines connect.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ArgMatches;
use debug_protocol::{Event, Question, Survey};
use settings::Processor;
use tempfile::TempDir;

use crate::carried::CarriedLibrary;
use crate::run::{self, Failure};
use crate::source::{Built, Language};
use crate::supervise::{self, Ending, Family};
use crate::{executable, installation, redirection};

/// The program's last output may be waited for so long, since an orphan of its can keep the pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const LONGEST_OUTPUT: u64 = 1 << 16;

/// Numbers runs and connections alike, so that no message is taken for a later one's.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// All that the front waits for.
pub enum Incoming {
    /// With the number of the run, and then that of the connection.
    Connected(u64, u64, UnixStream),
    Event(u64, Event),
    Disconnected(u64),
    Exited(u64, Ending),
    /// `stdout` or `stderr`, and a line of it.
    Output(&'static str, String),
    Interrupt,
    /// What an editor has sent, or why that cannot be read. `None` once it has left.
    Editor(Option<Result<serde_json::Value, String>>),
}

/// What becomes of the program's standard streams.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Inherited,
    /// The debugger's commands come from standard input.
    WithoutInput,
    Captured,
}

pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub variables: HashMap<OsString, OsString>,
    pub streams: Streams,
    redirection: Option<String>,
    installation: PathBuf,
    _built: Option<Built>,
}

impl Invocation {
    /// Builds the program if it is a source file. `words` take the place of the command line's program and arguments.
    pub fn new(flags: &ArgMatches, words: Option<Vec<OsString>>) -> Result<Self, Failure> {
        let (settings, variables) = run::settings_of(flags)?;
        if settings.device == Processor::Nvidia {
            return Err(Failure::File(
                "the debugger needs the CPU's interpreter, so it cannot go with --device nvidia".into(),
            ));
        }
        let installation = installation::unpacked(settings.cache.as_deref()).map_err(Failure::SetUp)?;
        let mut words =
            words.unwrap_or_else(|| flags.get_many("program").into_iter().flatten().cloned().collect()).into_iter();
        let named = words.next().ok_or_else(|| Failure::File("no program is named".into()))?;
        let build = |language| Built::from_source(named.as_ref(), language, true, settings.arch, &installation);
        let built = Language::of(&named).map(build).transpose().map_err(Failure::SetUp)?;
        let on_path = env::var_os("PATH").filter(|_| !named.as_encoded_bytes().contains(&b'/')).unwrap_or_default();
        let on_path = env::split_paths(&on_path).map(|folder| folder.join(&named)).find(|path| path.is_file());
        let program = built
            .as_ref()
            .map(|built| built.program.clone())
            .or(on_path)
            .unwrap_or_else(|| Path::new(".").join(&named));
        // A command of the SDK is on no PATH but that of `rosehip run`.
        let program =
            if program.exists() || named.as_encoded_bytes().contains(&b'/') { program } else { named.clone().into() };
        if named.as_encoded_bytes().contains(&b'/') {
            program.metadata().map_err(|why| Failure::Start(named, why))?;
        }
        Ok(Self {
            program,
            arguments: words.collect(),
            variables: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            streams: Streams::Inherited,
            redirection: flags.get_one::<String>(redirection::FLAG).cloned(),
            installation,
            _built: built,
        })
    }

    /// Asks about the GPU code in the program's own file.
    pub fn survey(&self, question: &Question) -> Result<Survey> {
        let Ok(file) = executable::map(&self.program) else { return Ok(Survey::default()) };
        CarriedLibrary::open(&self.installation)?.survey(&file, question)
    }
}

/// Its processes are killed when it is dropped.
pub struct Program {
    pub id: u64,
    family: Arc<Family>,
    waiter: Option<JoinHandle<()>>,
    is_over: Arc<AtomicBool>,
    socket: PathBuf,
    _folder: TempDir,
}

impl Program {
    /// Only the main thread may call this: the program dies with the thread that has started it.
    pub fn start(invocation: &Invocation, sender: &Sender<Incoming>) -> Result<Self> {
        // The folder keeps other users from the socket, through which they could read and write the program's memory.
        let folder =
            tempfile::Builder::new().prefix("rosehip-debug-").permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let (id, socket) = (NEXT_ID.fetch_add(1, Relaxed), folder.path().join("socket"));
        let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen at {}", socket.display()))?;

        let mut command = Command::new(env::current_exe()?);
        command
            .arg("run")
            .args(invocation.redirection.iter().map(|choice| format!("--{}={choice}", redirection::FLAG)));
        command.arg("--").arg(&invocation.program).args(&invocation.arguments);
        command.envs(&invocation.variables).env(settings::DEBUGGER_VARIABLE, &socket);
        supervise::ignore_interrupts_in(&mut command);
        if invocation.streams != Streams::Inherited {
            command.stdin(Stdio::null());
        }
        let (open_pipe, pipes) = mpsc::channel::<()>();
        if invocation.streams == Streams::Captured {
            let [stdout, stderr] = ["stdout", "stderr"].map(|name| capture(name, sender.clone(), open_pipe.clone()));
            command.stdout(stdout?).stderr(stderr?);
        }
        let family = Arc::new(Family::start(&mut command).context("cannot start the program")?);
        let is_over = Arc::<AtomicBool>::default();
        let (to_front, stops_listening) = (sender.clone(), is_over.clone());
        thread::spawn(move || {
            let sockets = listener.incoming().take_while(|_| !stops_listening.load(Relaxed));
            sockets.flatten().for_each(|socket| _ = relay(id, socket, to_front.clone()));
        });
        let (to_front, waited_for) = (sender.clone(), family.clone());
        let waiter = thread::spawn(move || {
            let ending = std::iter::repeat_with(|| waited_for.wait()).flatten().next().expect("it repeats for ever");
            _ = pipes.recv_timeout(LAST_OUTPUT);
            _ = to_front.send(Incoming::Exited(id, ending));
        });
        Ok(Self { id, family, waiter: Some(waiter), is_over, socket, _folder: folder })
    }

    pub fn process(&self) -> u32 {
        self.family.program()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.family.signal_all(libc::SIGKILL);
        self.waiter.take().map(JoinHandle::join);
        // This finds those that the first victims had just started.
        self.family.signal_all(libc::SIGKILL);
        self.is_over.store(true, Relaxed);
        // The listening thread looks at that flag when somebody connects.
        _ = UnixStream::connect(&self.socket);
    }
}

fn relay(run: u64, socket: UnixStream, sender: Sender<Incoming>) -> io::Result<()> {
    let (id, events) = (NEXT_ID.fetch_add(1, Relaxed), BufReader::new(socket.try_clone()?));
    thread::spawn(move || {
        let events = debug_protocol::received(events).map(|event| Incoming::Event(id, event));
        let all = [Incoming::Connected(run, id, socket)].into_iter().chain(events).chain([Incoming::Disconnected(id)]);
        _ = all.into_iter().try_for_each(|incoming| sender.send(incoming).map_err(drop));
    });
    Ok(())
}

/// Gives a pipe whose lines go to the front. `open_pipe` is dropped at its end.
fn capture(name: &'static str, sender: Sender<Incoming>, open_pipe: Sender<()>) -> io::Result<io::PipeWriter> {
    let (reader, writer) = io::pipe()?;
    thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while let Ok(1..) = reader.by_ref().take(LONGEST_OUTPUT).read_until(b'\n', &mut line) {
            _ = sender.send(Incoming::Output(name, String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned()));
        }
        drop(open_pipe);
    });
    Ok(writer)
}
