//! Keeping our handler in front of the program's, and passing on what is not ours.
//!
//! A program may install a handler after ours, and keep ours as the one to call or to restore. Ours then goes in front
//! again, so it stands in the chain twice, and each time with another successor. That is why the handler has several
//! entry points. Each belongs to a link, which holds the action that it displaced.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, sigaction, siginfo_t};

use super::signal::Signal;
use super::{SIGNALS, observer, recovery};
use crate::signals;

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

const LINKS: usize = 32;

macro_rules! entry_points {
    ($($link:literal)*) => { [$(handle::<$link>),*] };
}

static ENTRY_POINTS: [Handler; LINKS] =
    entry_points!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
static CHAINS: [Chain; 2] = [Chain::new(SIGNALS[0]), Chain::new(SIGNALS[1])];
/// Counts the installations, and lets one happen at a time. The handler takes no lock.
static INSTALLATIONS: Mutex<u64> = Mutex::new(0);

struct Chain {
    signal: c_int,
    links: [Link; LINKS],
}

struct Link {
    /// Null until the link is used. An action is never freed, since a handler may be reading it.
    displaced: AtomicPtr<sigaction>,
    /// The number of its last installation.
    installed: AtomicU64,
    /// The action has `SA_RESETHAND`, and has been called.
    is_spent: AtomicBool,
}

/// Puts our handler in front of whatever the program has installed by now.
pub fn install() {
    for chain in &CHAINS {
        if !is_ours(&chain.exchange(None)) {
            let mut count = INSTALLATIONS.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
            *count += 1;
            chain.go_in_front(*count);
        }
    }
}

fn link_of(action: &sigaction) -> Option<usize> {
    ENTRY_POINTS.iter().position(|&entry| entry as usize == action.sa_sigaction)
}

/// A program that restores our handler with `signal()` loses its flags.
fn is_ours(action: &sigaction) -> bool {
    link_of(action).is_some() && action.sa_flags & SA_SIGINFO != 0
}

fn default_action() -> sigaction {
    // SAFETY: all zeroes are the default action.
    unsafe { zeroed() }
}

/// Only the first 64 bits of a mask mean anything.
fn are_alike(a: &sigaction, b: &sigaction) -> bool {
    (a.sa_sigaction, a.sa_flags) == (b.sa_sigaction, b.sa_flags)
        && (1..=64).all(|signal| signals::contains(&a.sa_mask, signal) == signals::contains(&b.sa_mask, signal))
}

impl Link {
    fn displaced(&self) -> Option<&'static sigaction> {
        // SAFETY: it is null or leaked, and never written through.
        unsafe { self.displaced.load(Acquire).as_ref() }
    }
}

impl Chain {
    const fn new(signal: c_int) -> Self {
        let links = [const {
            Link {
                displaced: AtomicPtr::new(ptr::null_mut()),
                installed: AtomicU64::new(0),
                is_spent: AtomicBool::new(false),
            }
        }; LINKS];
        Self { signal, links }
    }

    /// Returns the action that was installed.
    fn exchange(&self, new: Option<&sigaction>) -> sigaction {
        let mut old = default_action();
        // SAFETY: the pointers are null or to live actions, and a new action is ours or was the program's.
        unsafe { libc::sigaction(self.signal, new.map_or(ptr::null(), ptr::from_ref), &raw mut old) };
        old
    }

    fn go_in_front(&self, installation: u64) {
        let mut theirs = self.exchange(None);
        let mut expected = theirs.sa_sigaction;
        loop {
            let link = link_of(&theirs).unwrap_or_else(|| self.link_to(theirs, installation));
            let ours = self.action_of(link);
            theirs = self.exchange(Some(&ours));
            // Another thread of the program may have installed an action in between.
            if theirs.sa_sigaction == std::mem::replace(&mut expected, ours.sa_sigaction) {
                return;
            }
        }
    }

    /// An action that keeps coming back, as a test framework's does, alternates between two links. So the entry point
    /// that it has saved differs from the one in front of it, and [`Self::pass_on`] can tell when it restores that.
    fn link_to(&self, action: sigaction, installation: u64) -> usize {
        let holds_it = |&link: &usize| self.links[link].displaced().is_some_and(|held| are_alike(held, &action));
        let age = |&link: &usize| self.links[link].installed.load(Relaxed);
        let known = (0..LINKS).filter(holds_it).min_by_key(age).filter(|_| (0..LINKS).filter(holds_it).count() > 1);
        let link = known.unwrap_or_else(|| {
            // The first link ends the chain, so it is never given to another action.
            let link = (1..LINKS).min_by_key(age).filter(|_| age(&0) != 0).unwrap_or(0);
            self.links[link].displaced.store(Box::leak(Box::new(action)), Release);
            link
        });
        self.links[link].installed.store(installation, Relaxed);
        self.links[link].is_spent.store(false, Relaxed);
        link
    }

    /// It has the mask and the stack of the displaced action, so that Linux sets both up as the program has asked.
    fn action_of(&self, link: usize) -> sigaction {
        let mut ours = self.links[link].displaced().copied().unwrap_or_else(default_action);
        let has_handler = !matches!(ours.sa_sigaction, SIG_DFL | SIG_IGN);
        let flags = if has_handler { ours.sa_flags } else { SA_ONSTACK | SA_RESTART };
        ours.sa_flags = flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER) | SA_SIGINFO;
        ours.sa_sigaction = ENTRY_POINTS[link] as usize;
        ours
    }

    /// A bit for each link that leads to this handler of the program's.
    fn links_to(&self, handler: usize) -> u64 {
        let leads_there = |&link: &usize| self.links[link].displaced().is_some_and(|held| held.sa_sigaction == handler);
        (0..LINKS).filter(leads_there).fold(0, |links, link| links | 1 << link)
    }

    /// The link itself, or if it is among `tried`, the newest before it that is not.
    fn untried(&self, link: usize, tried: u64) -> Option<usize> {
        let age = |&link: &usize| self.links[link].installed.load(Relaxed);
        (0..LINKS).filter(|other| tried >> other & 1 == 0 && (1..=age(&link)).contains(&age(other))).max_by_key(age)
    }

    /// A handler that was installed twice has itself as its successor, by way of ours. Whether it calls that or restores
    /// it, the signal goes on to the action before, and not round in a circle.
    fn pass_on(&self, link: usize, signal: Signal) {
        let tried = signal.note();
        let link = if tried == 0 { Some(link) } else { self.untried(link, tried) };
        let Some((link, action)) = link.and_then(|link| Some((link, self.links[link].displaced()?))) else {
            return self.die(signal);
        };
        let handler = action.sa_sigaction;
        if handler == SIG_IGN && signal.was_sent() {
            return;
        }
        let is_spent = action.sa_flags & SA_RESETHAND != 0 && self.links[link].is_spent.swap(true, Relaxed);
        if is_spent || matches!(handler, SIG_DFL | SIG_IGN) {
            return self.die(signal);
        }
        let same = self.links_to(handler);
        signal.set_note(tried | same);
        let (info, context) = signal.pointers();
        // SAFETY: the program installed this handler. Linux too passes all three arguments to one that takes the first.
        unsafe { transmute::<usize, Handler>(handler)(signal.number, info, context) };
        signal.set_note(tried);

        if tried == 0
            && same != 1 << link
            && let Some(restored) = link_of(&self.exchange(None)).filter(|&now| now != link && same >> now & 1 == 1)
        {
            let before = self.untried(restored, same);
            self.exchange(Some(&before.map_or_else(default_action, |link| self.action_of(link))));
        }
    }

    /// The instruction faults again once the handler has returned, so a core dump shows the true place.
    fn die(&self, signal: Signal) {
        self.exchange(Some(&default_action()));
        if signal.was_sent() {
            // SAFETY: the call takes no pointers.
            unsafe { libc::raise(self.signal) };
        }
    }
}

extern "C" fn handle<const LINK: usize>(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    dispatch(LINK, number, info, context);
}

#[inline(never)]
fn dispatch(link: usize, number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    if info.is_null() || context.is_null() {
        return dispatch_without_context(link, number);
    }
    // SAFETY: the pointers come from Linux, directly or through a handler of the program's, or are to blanks.
    let signal = unsafe { Signal::new(number, info, context) };
    if recovery::recover(signal) {
        return;
    }
    if signal.note() == 0 && observer::notify(signal) {
        return;
    }
    CHAINS[usize::from(number != SIGNALS[0])].pass_on(link, signal);
}

/// A handler of the program's that takes no context may call ours without one. The signal then counts as sent.
#[inline(never)]
fn dispatch_without_context(link: usize, number: c_int) {
    // SAFETY: both types are made of numbers and raw pointers.
    let (mut info, mut context) = unsafe { zeroed::<(siginfo_t, libc::ucontext_t)>() };
    dispatch(link, number, &raw mut info, (&raw mut context).cast());
}
