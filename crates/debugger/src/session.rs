//! The connection to the front, and all that outlives a launch.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use debug_protocol::{Breakpoint, Event, Location, Order, Request, Setup, Viewpoint};
use device::Device;
use evaluator::{LoadedCode, Position, Term};
use parking_lot::{Mutex, MutexGuard};

use crate::places;
use crate::stores::Deeds;
use crate::watch::Watch;

/// An interrupt waits so long for a launch, which a program that alternates between host and GPU soon makes.
const PATIENCE: Duration = Duration::from_millis(300);

/// There is one in a process that is debugged, and it is never dropped.
pub struct Debugger {
    socket: Mutex<UnixStream>,
    setup: Mutex<Arc<Setup>>,
    /// It changes with the setup.
    pub(crate) version: AtomicU64,
    /// One launch at a time has this, for as long as it is stopped.
    floor: Mutex<Floor>,
    pub(crate) is_stopped: AtomicBool,
    pub(crate) is_interrupted: AtomicBool,
    pub(crate) running_launches: AtomicUsize,
    pub(crate) back_end: OnceLock<Box<dyn Device>>,
    pub(crate) modules: Mutex<Vec<Weak<Module>>>,
    /// Those on global memory, which hold for every launch.
    pub(crate) watches: Mutex<Vec<Arc<Watch>>>,
    pub(crate) deeds: Mutex<Deeds>,
}

pub(crate) struct Floor {
    pub requests: Receiver<(Viewpoint, Request)>,
    /// What has been printed, by its number.
    pub values: Vec<(u32, Term)>,
}

pub(crate) struct Module {
    pub code: Arc<LoadedCode>,
    /// By the number of their breakpoint.
    pub positions: Mutex<HashMap<u32, Arc<[Position]>>>,
}

impl Debugger {
    /// Returns once the front has sent its breakpoints.
    pub fn connect(path: &Path) -> io::Result<&'static Self> {
        let socket = UnixStream::connect(path)?;
        let mut orders = debug_protocol::received(BufReader::new(socket.try_clone()?));
        let Some(Order::SetUp(setup)) = orders.next() else { return Err(io::ErrorKind::ConnectionReset.into()) };
        host::printf::flush_each_line();
        let (sender, requests) = channel();
        let this: &'static Self = Box::leak(Box::new(Self {
            socket: socket.into(),
            is_interrupted: setup.stops_at_start.into(),
            setup: Arc::new(setup).into(),
            version: 0.into(),
            floor: Floor { requests, values: Vec::new() }.into(),
            is_stopped: false.into(),
            running_launches: 0.into(),
            back_end: OnceLock::new(),
            modules: Mutex::default(),
            watches: Mutex::default(),
            deeds: Mutex::default(),
        }));
        host::thread::spawn("rosehip-debugger", host::thread::OWN_STACK, move || this.obey(orders, &sender))?;
        Ok(this)
    }

    fn obey(&self, orders: impl Iterator<Item = Order>, requests: &Sender<(Viewpoint, Request)>) {
        for order in orders {
            match order {
                Order::SetUp(setup) => {
                    *self.setup.lock() = Arc::new(setup);
                    self.version.fetch_add(1, SeqCst);
                }
                Order::Interrupt => self.interrupt(),
                Order::Ask(viewpoint, request) => _ = requests.send((viewpoint, request)),
            }
        }
        host::signals::kill_process();
    }

    /// Returns when a launch has stopped, or none has been running for a while.
    fn interrupt(&self) {
        self.is_interrupted.store(true, SeqCst);
        let mut last_busy = Instant::now();
        while self.is_interrupted.load(SeqCst) {
            if self.is_stopped() {
                self.is_interrupted.store(false, SeqCst);
            } else if self.running_launches.load(SeqCst) > 0 {
                last_busy = Instant::now();
            } else if last_busy.elapsed() > PATIENCE && self.is_interrupted.swap(false, SeqCst) {
                self.tell(&Event::Idle);
            }
            std::thread::sleep(PATIENCE / 100);
        }
    }

    /// Whether a launch is waiting for the user, which may take any time.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(SeqCst)
    }

    pub(crate) fn take_floor(&self) -> MutexGuard<'_, Floor> {
        self.floor.lock()
    }

    pub(crate) fn tell(&self, event: &Event) {
        // If the front has gone, the thread that listens to it ends the process.
        _ = debug_protocol::send(&*self.socket.lock(), event);
    }

    pub(crate) fn setup(&self) -> Arc<Setup> {
        self.setup.lock().clone()
    }

    pub(crate) fn back_end(&self) -> &dyn Device {
        &**self.back_end.get().expect("launches come from the device that has set it")
    }

    /// The front is told when they are first found.
    pub(crate) fn positions(&self, module: &Module, breakpoint: &Breakpoint, location: &Location) -> Arc<[Position]> {
        let find = || {
            let found = places::positions(&module.code, location);
            if !found.is_empty() {
                let places = found.iter().map(|position| places::of_position(&module.code, position));
                self.tell(&Event::Placed(breakpoint.number, places.collect()));
            }
            found.into()
        };
        module.positions.lock().entry(breakpoint.number).or_insert_with(find).clone()
    }
}
