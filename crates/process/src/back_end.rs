//! The choice of back end, and what follows from it before it has started.

use cpu::CpuDevice;
use device::Device;
use nvidia::{Capacity, Description, NvidiaDevice};
use platform::{Cause, Hardware, Result};
use settings::{Processor, Settings};
use target::{Target, TargetId};

#[derive(Clone, Copy)]
pub struct BackEnd {
    settings: &'static Settings,
    /// `None` is the CPU.
    cards: Option<&'static [Description]>,
}

impl BackEnd {
    pub fn find(settings: &'static Settings) -> Result<Self> {
        let cards = (settings.device == Processor::Nvidia).then(nvidia::cards).transpose();
        let cards = cards.map_err(|why| Cause::NoGpu.because(format!("--device nvidia: {why}")).announced())?;
        Ok(Self { settings, cards })
    }

    pub fn gpus(&self) -> usize {
        self.settings.gpus.unwrap_or(self.cards.map_or(1, <[_]>::len))
    }

    pub fn gpu_memory(&self, host_memory: u64) -> u64 {
        self.settings.memory.unwrap_or(self.fair_share(host_memory) >> 21 << 21)
    }

    /// Of memory, for each GPU.
    fn fair_share(&self, host_memory: u64) -> u64 {
        let Some(cards) = self.cards else { return host_memory / 4 * 3 / self.gpus() as u64 };
        let smallest = cards.iter().take(self.gpus()).map(|card| card.memory_bytes).min().unwrap_or(0);
        smallest / self.gpus().div_ceil(cards.len()) as u64
    }

    /// The one that was asked for, or one that suits the process's GPU code, or else the default.
    pub fn choose_target(&self, code_targets: fn() -> Vec<Vec<TargetId>>) -> Target {
        self.fit(self.settings.arch.unwrap_or_else(|| Target::chosen_for(&code_targets(), self.settings.xnack)))
    }

    /// The same target, whose GPU has no more of anything than a card can give it.
    fn fit(&self, target: Target) -> Target {
        let Some(cards) = self.cards else { return target };
        if let Some(card) = cards.iter().take(self.gpus()).find(|card| target.xnack && !card.reaches_pageable_memory) {
            messages::say(format_args!(
                "XNACK is on, but the card ({}) cannot use pageable memory, so kernels that touch it will fault",
                card.name
            ));
        }
        Target { gpu: Box::leak(Box::new(self.capacity(cards).fit(target.gpu))), ..target }
    }

    fn capacity(&self, cards: &[Description]) -> Capacity {
        Capacity::new(cards, self.gpus())
    }

    fn card(&self, gpu: usize) -> Option<&Description> {
        self.cards.map(|cards| &cards[gpu % cards.len()])
    }

    pub fn start(&self) -> Box<dyn Device> {
        match self.cards {
            Some(cards) => Box::new(NvidiaDevice::new(cards, self.capacity(cards), self.settings)),
            None => Box::new(CpuDevice::new(self.settings)),
        }
    }
}

impl Hardware for BackEnd {
    fn resident_workgroups(&self, kernel: &codeobj::Kernel, block_size: u32, lds_bytes: u32) -> u32 {
        self.cards.map_or(u32::MAX, |cards| self.capacity(cards).resident_workgroups(kernel, block_size, lds_bytes))
    }

    fn has_host_atomics(&self, gpu: usize) -> bool {
        self.card(gpu).is_none_or(|card| card.has_host_atomics)
    }

    fn reaches_pageable_memory(&self, gpu: usize) -> bool {
        self.card(gpu).is_none_or(|card| card.reaches_pageable_memory)
    }

    fn has_peer_atomics(&self, gpu: usize, peer: usize) -> bool {
        self.card(gpu).zip(self.card(peer)).is_none_or(|(card, peer)| card.has_atomics_with(peer))
    }
}
