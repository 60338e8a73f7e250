//! What all the cards of a process share.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};

use crate::capacity::Capacity;
use crate::card::{Card, Description};
use crate::compile::PtxCompiler;
use crate::driver::{Result, Status};
use crate::hostcalls::Mailboxes;
use crate::neighbours::Images;
use crate::relay::Relay;

type Release = Box<dyn FnOnce() + Send>;

pub struct CardMachine {
    pub capacity: Capacity,
    pub compiler: PtxCompiler,
    pub mailboxes: Mailboxes,
    pub images: Images,
    pub relay: Relay,
    descriptions: &'static [Description],
    cards: Vec<OnceLock<Result<Card>>>,
    /// The memory that the host may touch while kernels do, by its start.
    shared: RwLock<BTreeMap<u64, Shared>>,
    activity: Mutex<Activity>,
    /// Whether memory has gone to another process or come from one.
    has_exchanged: AtomicBool,
}

struct Shared {
    end: u64,
    /// Unlike managed memory, it is always in the host's own.
    is_pinned: bool,
}

#[derive(Default)]
struct Activity {
    open_channels: usize,
    postponed: Vec<(&'static Card, Release)>,
}

impl CardMachine {
    pub fn new(descriptions: &'static [Description], capacity: Capacity, compiler: PtxCompiler) -> Self {
        let cards = descriptions.iter().map(|_| OnceLock::new()).collect();
        let (mailboxes, images, relay, shared, activity, has_exchanged) = Default::default();
        Self { capacity, compiler, mailboxes, images, relay, descriptions, cards, shared, activity, has_exchanged }
    }

    /// The card of a GPU, entered. GPUs are dealt out to the cards in turn.
    pub fn enter(&'static self, gpu: usize) -> Result<&'static Card> {
        let index = gpu % self.cards.len();
        let card = self.cards[index].get_or_init(|| {
            Card::open(&self.descriptions[index])
                .inspect(|card| self.open_cards().for_each(|other| card.connect(other)))
        });
        let card = card.as_ref().map_err(|&status| status)?;
        card.enter().map(|()| card)
    }

    /// For calls that any card can make.
    pub fn enter_any(&'static self) -> Result<&'static Card> {
        self.enter(self.cards.iter().position(|card| card.get().is_some()).unwrap_or(0))
    }

    pub fn descriptions(&self) -> &'static [Description] {
        self.descriptions
    }

    fn open_cards(&self) -> impl Iterator<Item = &Card> {
        self.cards.iter().filter_map(|card| card.get()?.as_ref().ok())
    }

    pub fn note_shared(&self, addresses: Range<u64>, is_pinned: bool) {
        self.shared.write().insert(addresses.start, Shared { end: addresses.end, is_pinned });
    }

    pub fn forget_shared(&self, address: u64) {
        self.shared.write().remove(&address);
    }

    pub fn note_exchange(&self) {
        self.has_exchanged.store(true, Relaxed);
    }

    /// Whether kernels may be talking to the host or to another card, other than through the buffer at `requests`.
    pub fn shares_memory(&self, requests: Option<u64>) -> bool {
        let is_other = |(&start, shared): (&u64, &Shared)| requests.is_none_or(|it| !(start..shared.end).contains(&it));
        self.shared.read().iter().any(is_other)
            || self.open_cards().count() > 1
            || self.has_exchanged.load(Relaxed)
            || self.descriptions[0].reaches_pageable_memory
    }

    /// Asks nothing of the driver, which another thread may hold while it waits for a kernel that waits for us.
    pub fn is_pinned(&self, address: u64) -> bool {
        self.shared
            .read()
            .range(..=address)
            .next_back()
            .is_some_and(|(_, shared)| shared.is_pinned && address < shared.end)
    }

    /// The driver waits for every kernel before it frees anything, and a kernel may be waiting for this very thread.
    pub fn release_when_idle(&self, card: &'static Card, release: impl FnOnce() + Send + 'static) {
        let mut activity = self.activity.lock();
        activity.postponed.push((card, Box::new(release)));
        if activity.open_channels == 0 {
            drop(activity);
            self.release_now();
        }
    }

    fn release_now(&self) {
        let postponed = std::mem::take(&mut self.activity.lock().postponed);
        postponed.into_iter().filter(|(card, _)| card.enter().is_ok()).for_each(|(_, release)| release());
    }

    /// Tries an allocation again once all that is postponed has been released.
    pub fn insisting<T>(&self, card: &Card, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Status::OUT_OF_MEMORY) => {
                self.release_now();
                card.enter().and_then(|()| allocate())
            }
            outcome => outcome,
        }
    }

    pub fn open_channel(&self) {
        self.activity.lock().open_channels += 1;
    }

    pub fn close_channel(&self) {
        let mut activity = self.activity.lock();
        activity.open_channels -= 1;
        if activity.open_channels == 0 && !activity.postponed.is_empty() {
            drop(activity);
            self.release_now();
        }
    }
}
