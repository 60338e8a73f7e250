//! A CUDA stream, and what has been put on it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use device::{Channel, Fault, FaultKind, Fill, Outcome, Series, Step, Transfer};
use ptx::abi::FaultRecord;
use smallvec::SmallVec;

use crate::card::{Card, Track};
use crate::compile::Compiled;
use crate::driver::{Event, Result, Status, cuda};
use crate::kernel::NvidiaKernel;
use crate::machine::CardMachine;
use crate::part::Part;
use crate::recording::{RECORDED, Recording};
use crate::{memory, transfer};

/// How long a new kernel waits for those that keep it from being loaded, before it moves to another context.
const TIMEOUT: Duration = Duration::from_millis(500);
/// So many launches with nothing between them repay waking the [`Relay`](crate::relay::Relay).
const LONG_BURST: u64 = 32;

pub struct NvidiaChannel {
    machine: &'static CardMachine,
    card: &'static Card,
    track: Track,
    steps: VecDeque<Pending>,
    /// A launch whose code cannot be loaded yet, and all that has been pushed since.
    held: VecDeque<Prepared>,
    /// The launches of a series are held too, until all have been pushed.
    is_gathering: bool,
    /// An empty list, which spares the next launch an allocation.
    spare_parts: Vec<Part>,
    /// Steps are numbered as they are pushed. These count those popped, and those known to have ended.
    popped: u64,
    ended: u64,
    /// Each is reached when so many steps have ended.
    milestones: VecDeque<(u64, Event)>,
    /// How many launches the stream has been given since anything else was done with it.
    burst: u64,
    /// The relay's launches that the driver would not take, by their serials.
    refusals: Vec<(u32, Status)>,
    /// What the stream has failed with.
    failure: Option<Status>,
}

enum Prepared {
    Launch(Vec<Part>),
    Copy(Transfer),
    Fill(Fill),
    Timestamp,
    Refused(Box<Fault>),
}

/// That of each part of a grid.
type Code = SmallVec<[Arc<Compiled>; 1]>;

enum Pending {
    Transfer,
    /// With the serial by which it signs a fault.
    Launch(Code, u32),
    Timestamp(Event),
    Refused(Box<Fault>),
}

/// What is said of work that the driver would not take.
pub fn refusal(status: Status) -> Fault {
    let words = || format!("could not run, since the card has faulted ({status})");
    if status.is_fault() { FaultKind::Card(words()) } else { FaultKind::Resources(status.to_string()) }.into()
}

fn may_wait<'a>(code: impl IntoIterator<Item = &'a Arc<Compiled>>) -> bool {
    code.into_iter().any(|part| part.translation.may_wait)
}

fn take_code(parts: &mut Vec<Part>) -> Code {
    match parts.len() {
        1 => Code::from_buf([parts.remove(0).compiled]),
        _ => parts.drain(..).map(|part| part.compiled).collect(),
    }
}

impl NvidiaChannel {
    pub fn open(machine: &'static CardMachine, card: &'static Card) -> Result<Self> {
        let (track, (steps, held, spare_parts, milestones, refusals)) = (card.take_track()?, Default::default());
        machine.open_channel();
        Ok(Self {
            machine,
            card,
            track,
            steps,
            held,
            popped: 0,
            ended: 0,
            is_gathering: false,
            spare_parts,
            milestones,
            burst: 0,
            refusals,
            failure: None,
        })
    }

    fn pushed(&self) -> u64 {
        self.popped + self.steps.len() as u64
    }

    fn prepare(&mut self, step: Step<'_>) -> std::result::Result<Prepared, Fault> {
        self.card.enter().map_err(refusal)?;
        Ok(match step {
            Step::Launch(kernel, launch) => {
                let kernel: &NvidiaKernel = (kernel as &dyn Any).downcast_ref().expect("there is one back end");
                let mut parts = std::mem::take(&mut self.spare_parts);
                parts.reserve_exact(1);
                kernel.add_parts(launch, &mut parts)?;
                launch.runs_in(device::Runner::Card);
                Prepared::Launch(parts)
            }
            Step::Copy(&copy) => Prepared::Copy(copy),
            Step::Fill(&fill) => Prepared::Fill(fill),
            Step::Timestamp => Prepared::Timestamp,
        })
    }

    /// Says whether the step is now pending. The card has been entered.
    fn begin(&mut self, step: &mut Prepared) -> bool {
        if !matches!(step, Prepared::Launch(_)) {
            self.end_burst();
        }
        let stream = self.track.stream;
        let pending = match step {
            Prepared::Launch(parts) => match self.launch(parts) {
                Ok(is_pending) => return is_pending,
                Err(fault) => Ok(Pending::Refused(fault.into())),
            },
            Prepared::Copy(copy) => transfer::copy(copy, stream).map(|()| Pending::Transfer),
            Prepared::Fill(fill) => transfer::fill(fill, stream).map(|()| Pending::Transfer),
            Prepared::Timestamp => self.card.clock.lock().record(stream).map(|event| {
                self.milestones.push_back((self.pushed() + 1, event));
                Pending::Timestamp(event)
            }),
            Prepared::Refused(fault) => Ok(Pending::Refused(fault.clone())),
        };
        self.steps.push_back(pending.unwrap_or_else(|status| Pending::Refused(refusal(status).into())));
        true
    }

    /// Says whether the launch is now pending, in which case its parts are gone.
    fn launch(&mut self, parts: &mut Vec<Part>) -> std::result::Result<bool, Fault> {
        while !self.load(parts)? {
            if !self.steps.is_empty() || parts.iter().any(|part| part.compiled.age() < TIMEOUT) {
                return Ok(false);
            }
            // The kernels that are in the way may be waiting for this very one.
            self.card.spare().and_then(|spare| self.move_to(spare)).map_err(refusal)?;
        }
        let mut waiting = may_wait(parts.iter().map(|part| &part.compiled)).then(|| self.card.waiting.lock());
        let serial = self.pushed() as u32 & !RECORDED;
        for part in &mut *parts {
            part.launch.assign(&self.track, serial);
            self.burst += 1;
            if self.burst <= LONG_BURST || !self.machine.relay.offer(self.card, self.track.stream, serial, &part.launch)
            {
                part.launch.start(self.track.stream).map_err(refusal)?;
            }
        }
        waiting.iter_mut().for_each(|count| **count += 1);
        self.steps.push_back(Pending::Launch(take_code(parts), serial));
        self.spare_parts = std::mem::take(parts);
        Ok(true)
    }

    /// Comes before every use of the stream other than a launch.
    fn end_burst(&mut self) {
        if std::mem::take(&mut self.burst) > LONG_BURST {
            self.refusals.extend(self.machine.relay.flush(self.track.stream));
        }
    }

    fn load(&self, parts: &mut [Part]) -> std::result::Result<bool, Fault> {
        parts.iter_mut().try_fold(true, |are_loaded, part| Ok(are_loaded && part.load_on(self.card)?))
    }

    /// Only while nothing is pending.
    fn move_to(&mut self, card: &'static Card) -> Result {
        self.card.return_track(std::mem::replace(&mut self.track, card.take_track()?));
        self.card = card;
        card.enter()
    }

    fn begin_held(&mut self) {
        while let Some(mut step) = self.held.pop_front() {
            // A context that cannot be entered refuses the step itself.
            let _ = self.card.enter();
            if !self.begin(&mut step) {
                return self.held.push_front(step);
            }
        }
    }

    /// Starts all that is held as one graph, if these are the launches of a series that the driver can take so.
    fn replay(&mut self, recording: &mut Recording) -> Option<()> {
        self.end_burst();
        let mut parts = Vec::with_capacity(self.held.len());
        for (index, step) in self.held.iter_mut().enumerate() {
            let Prepared::Launch(own) = step else { return None };
            for part in own {
                (!part.launch.is_cooperative && part.load_on(self.card).ok()?).then(|| parts.push((index, part)))?;
            }
        }
        let mut waiting = self.card.waiting.lock();
        if parts.is_empty() || !recording.replay(&mut parts, self.card, &self.track, *waiting == 0) {
            return None;
        }
        for (index, step) in self.held.drain(..).enumerate() {
            let Prepared::Launch(mut parts) = step else { unreachable!("all are launches") };
            let code = take_code(&mut parts);
            *waiting += usize::from(may_wait(&code));
            self.steps.push_back(Pending::Launch(code, recording.serial(index)));
        }
        Some(())
    }

    /// Brings `ended` up to date. An event after every step would slow short kernels down, so there are few.
    fn look(&mut self) -> Result {
        self.end_burst();
        self.card.enter()?;
        match (cuda().cuStreamQuery)(self.track.stream).check() {
            Ok(()) => self.ended = self.pushed(),
            Err(Status::NOT_READY) => {}
            Err(status) => return Err(status),
        }
        while let Some(&(count, event)) = self.milestones.front()
            && (count <= self.ended || (cuda().cuEventQuery)(event).check().is_ok())
        {
            self.ended = self.ended.max(count);
            self.milestones.pop_front();
            if !matches!(self.steps[(count - self.popped - 1) as usize], Pending::Timestamp(own) if own == event) {
                self.card.clock.lock().discard(event);
            }
        }
        // Somebody may be waiting for the first of these while others keep the stream busy.
        if self.milestones.is_empty() && self.pushed() > self.ended + 1 {
            self.milestones.push_back((self.pushed(), self.card.clock.lock().record(self.track.stream)?));
        }
        Ok(())
    }

    /// That of the launch that has just been popped.
    fn fault_of(&mut self, parts: &[Arc<Compiled>], serial: u32) -> Option<Fault> {
        if let Some((_, status)) = self.refusals.extract_if(.., |(own, _)| *own == serial).last() {
            return Some(refusal(status));
        }
        let record: &FaultRecord<AtomicU32> = memory::fault_record(self.track.fault_record);
        let number = record.fault.load(Acquire).checked_sub(1)?;
        if record.serial.load(Relaxed) != serial {
            return None;
        }
        let workgroup = Some(std::array::from_fn(|axis| record.workgroup[axis].load(Relaxed)));
        record.fault.store(0, Release);
        let fault = parts.iter().find_map(|part| part.translation.faults.get(number as usize))?;
        Some(Fault { workgroup, ..fault.clone() })
    }

    /// The card does not say which kernel faulted, so the first that was not seen to end is named.
    fn blame(&self, status: Status) -> Fault {
        static HAS_BLAMED: AtomicBool = AtomicBool::new(false);
        if !status.is_fault() || HAS_BLAMED.swap(true, Relaxed) {
            return refusal(status);
        }
        let words =
            format!("or one launched soon after it faulted on the card ({status}); --device cpu finds the place");
        FaultKind::Card(words).into()
    }
}

impl Channel for NvidiaChannel {
    fn push(&mut self, step: Step<'_>) {
        let mut step = self.prepare(step).unwrap_or_else(|fault| Prepared::Refused(fault.into()));
        if self.is_gathering || !self.held.is_empty() || !self.begin(&mut step) {
            self.held.push_back(step);
        }
    }

    fn push_series(&mut self, series: &Series, push_all: &mut dyn FnMut(&mut dyn Channel)) {
        self.is_gathering = self.held.is_empty();
        push_all(self);
        if std::mem::take(&mut self.is_gathering) {
            let mut series = series.lock().unwrap_or_else(PoisonError::into_inner);
            let recording = series.get_or_insert_with(|| Box::new(Recording::default()));
            if self.replay(recording.downcast_mut().expect("there is one back end")).is_none() {
                self.begin_held();
            }
        }
    }

    fn pop(&mut self) -> Option<Outcome> {
        self.begin_held();
        if self.ended == self.popped && !self.steps.is_empty() && self.failure.is_none() {
            self.failure = self.look().err();
        }
        let failure = self.failure.filter(|_| self.ended <= self.popped);
        let step = self.steps.pop_front_if(|_| self.ended > self.popped || failure.is_some())?;
        self.popped += 1;
        if matches!(&step, Pending::Launch(code, _) if may_wait(code)) {
            *self.card.waiting.lock() -= 1;
        }
        Some(match (step, failure) {
            (Pending::Refused(fault), _) => Err(*fault),
            (Pending::Launch(..), Some(status)) => Err(self.blame(status)),
            (_, Some(status)) => Err(refusal(status)),
            (Pending::Launch(code, serial), None) => self.fault_of(&code, serial).map_or(Ok(None), Err),
            (Pending::Timestamp(event), None) => self.card.clock.lock().time_of(event).map(Some).map_err(refusal),
            (Pending::Transfer, None) => Ok(None),
        })
    }
}

impl Drop for NvidiaChannel {
    /// A stream that is abandoned in an endless kernel stays busy, so nothing waits to release memory after it.
    fn drop(&mut self) {
        if self.steps.is_empty() {
            self.card.return_track(self.track);
            self.machine.close_channel();
        }
    }
}
