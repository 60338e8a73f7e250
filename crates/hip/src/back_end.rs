//! The choice of back end, and what follows from it before it has started.

use cpu::CpuDevice;
use device::Device;
use nvidia::{Description, NvidiaDevice};
use runtime::{Result, Status};
use settings::{Processor, Settings};

pub struct BackEnd {
    settings: &'static Settings,
    /// `None` is the CPU.
    cards: Option<&'static [Description]>,
}

impl BackEnd {
    pub fn find(settings: &'static Settings) -> Result<Self> {
        let cards = (settings.device == Processor::Nvidia).then(nvidia::cards).transpose();
        let cards = cards.map_err(|why| Status::NoDevice.because(format!("--device nvidia: {why}")).announced())?;
        Ok(Self { settings, cards })
    }

    pub fn gpus(&self) -> usize {
        self.settings.gpus.unwrap_or(self.cards.map_or(1, <[_]>::len))
    }

    /// Of memory, for each GPU.
    pub fn fair_share(&self, host_memory: u64) -> u64 {
        let Some(cards) = self.cards else { return host_memory / 4 * 3 / self.gpus() as u64 };
        let smallest = cards.iter().take(self.gpus()).map(|card| card.memory_bytes).min().unwrap_or(0);
        smallest / self.gpus().div_ceil(cards.len()) as u64
    }

    pub fn start(&self) -> Box<dyn Device> {
        match self.cards {
            Some(cards) => Box::new(NvidiaDevice::new(cards, self.settings)),
            None => Box::new(CpuDevice::new(self.settings)),
        }
    }
}
