//! Waiting for signals without a thread, as barrier packets, copies and handlers do.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Once};
use std::task::Wake;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::sleep::{Alarm, Sleeper};
use super::{Condition, Watch};
use crate::Hsa;

/// The polling thread goes on napping for this long after the last gate, so that a new one need not wake it.
const POLLER_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// Each condition has held at some time.
    All,
    Any,
}

/// Gets the conditions that have held, each with the value that met it.
type Action = Box<dyn FnOnce(Vec<(Condition, i64)>) + Send>;

/// The thread that makes its conditions hold runs its action. It is forgotten if a signal that it needs is destroyed.
pub struct Gate(Mutex<Option<Closed>>);

struct Closed {
    needs: Needs,
    unmet: Vec<Condition>,
    met: Vec<(Condition, i64)>,
    action: Action,
    watches: Vec<Watch>,
}

/// The gates that may still be closed, which one thread tries now and then in case a signal has changed silently.
#[derive(Default)]
struct Polled {
    gates: Vec<Arc<Gate>>,
    is_poller_resting: bool,
}

static POLLED: LazyLock<(Mutex<Polled>, Arc<Alarm>)> = LazyLock::new(Default::default);

impl Closed {
    fn is_satisfied(&mut self) -> bool {
        let Self { unmet, met, .. } = self;
        unmet.retain(|condition| condition.test().map(|value| met.push((condition.clone(), value))).is_none());
        unmet.is_empty() || self.needs == Needs::Any && !met.is_empty()
    }

    fn is_hopeless(&self) -> bool {
        let mut retired = self.unmet.iter().map(|condition| condition.signal.is_retired());
        if self.needs == Needs::All { retired.any(|is| is) } else { retired.all(|is| is) }
    }
}

impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        let mut is_open = false;
        let ended = self.0.lock().take_if(|closed| {
            is_open = closed.is_satisfied();
            is_open || closed.is_hopeless()
        });
        if let Some(Closed { met, action, watches, .. }) = ended.filter(|_| is_open) {
            drop(watches);
            action(met);
        }
    }
}

impl Gate {
    /// The action runs at once if the conditions hold already.
    pub fn open_when(
        hsa: &'static Hsa,
        needs: Needs,
        conditions: Vec<Condition>,
        action: impl FnOnce(Vec<(Condition, i64)>) + Send + 'static,
    ) {
        let (met, watches) = Default::default();
        let mut closed = Closed { needs, unmet: conditions, met, action: Box::new(action), watches };
        if closed.is_satisfied() {
            return (closed.action)(closed.met);
        }
        let gate = Arc::new(Self(Mutex::default()));
        closed.watches = closed.unmet.iter().map(|condition| condition.signal.watch(gate.clone().into())).collect();
        *gate.0.lock() = Some(closed);
        // A signal may have changed while the gate was empty.
        gate.wake_by_ref();
        poll(hsa, gate);
    }

    fn is_closed(&self) -> bool {
        self.0.lock().is_some()
    }

    fn is_exposed(&self) -> bool {
        self.0.lock().iter().flat_map(|closed| &closed.unmet).any(|it| it.signal.is_exposed.load(Relaxed))
    }
}

fn poll(hsa: &'static Hsa, gate: Arc<Gate>) {
    static START: Once = Once::new();
    START.call_once(|| {
        if let Err(why) = host::thread::spawn("rosehip-signals", host::thread::OWN_STACK, move || run_poller(hsa)) {
            messages::say(format_args!("barriers will miss signals that kernels change: no thread starts ({why})"));
        }
    });
    let (polled, alarm) = &*POLLED;
    let is_urgent = gate.is_exposed();
    let mut polled = polled.lock();
    polled.gates.push(gate);
    if std::mem::take(&mut polled.is_poller_resting) || is_urgent {
        alarm.wake_by_ref();
    }
}

fn run_poller(hsa: &'static Hsa) {
    let (polled, alarm) = &*POLLED;
    let (sleeper, mut last_change) = (Sleeper::new(alarm.clone()), Instant::now());
    let mut survivors = 0;
    loop {
        let gates = polled.lock().gates.clone();
        gates.iter().for_each(Gate::wake_by_ref);
        let mut polled = polled.lock();
        let has_news = polled.gates.len() != survivors;
        polled.gates.retain(|gate| gate.is_closed());
        survivors = polled.gates.len();
        if has_news {
            last_change = Instant::now();
        }
        let (quiet, is_exposed) = (last_change.elapsed(), polled.gates.iter().any(|gate| gate.is_exposed()));
        polled.is_poller_resting = quiet > POLLER_PATIENCE;
        let has_nothing_to_do = polled.is_poller_resting && survivors == 0;
        drop(polled);
        // Almost every gate is opened by a call, so there is no hurry.
        sleeper.sleep((!has_nothing_to_do).then(|| hsa.nap(quiet.max(Duration::from_millis(4)), is_exposed)));
    }
}
