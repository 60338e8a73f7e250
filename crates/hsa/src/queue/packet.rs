//! Decoding the packets of the Architected Queuing Language (AQL).

use std::sync::Arc;

use device::ClientPacket;
use platform::program::KernelLaunch;
use platform::{Cause, Gpu};

use crate::constants::*;
use crate::signal::{Condition, Needs, Signal};
use crate::{Hsa, Result, Status};

pub struct Packet {
    pub command: Command,
    pub completion: Option<Arc<Signal>>,
}

pub enum Command {
    Dispatch(Box<KernelLaunch>),
    Barrier(Needs, Vec<Condition>),
}

impl Packet {
    pub fn decode(hsa: &Hsa, gpu: &Gpu, packet: ClientPacket) -> Result<Self> {
        let word = |index: usize| u64::from(packet.words[2 * index]) | u64::from(packet.words[2 * index + 1]) << 32;
        let dependencies = || (1..=5).filter_map(|index| hsa.optional_signal(word(index)).transpose());
        let all_zero = || dependencies().map(|signal| signal.map(Condition::is_zero)).collect::<Result<_>>();
        let [kind, _, setup, _] = packet.words[0].to_le_bytes().map(u32::from);
        let command = match (kind, setup) {
            (HSA_PACKET_TYPE_KERNEL_DISPATCH, _) => Command::Dispatch(dispatch(hsa, gpu, packet, setup)?),
            (HSA_PACKET_TYPE_BARRIER_AND, _) => Command::Barrier(Needs::All, all_zero()?),
            (HSA_PACKET_TYPE_BARRIER_OR, _) => Command::Barrier(Needs::Any, all_zero()?),
            (HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_BARRIER_VALUE) => {
                let (value, mask, comparison) = (word(2) as i64, word(3) as i64, packet.words[8]);
                let condition = |signal| Ok(Condition::new(signal, comparison, value)?.masked(mask));
                let conditions = hsa.optional_signal(word(1))?.into_iter().map(condition).collect::<Result<_>>()?;
                Command::Barrier(Needs::All, conditions)
            }
            (HSA_PACKET_TYPE_VENDOR_SPECIFIC, format) => {
                return Err(
                    Status::InvalidPacketFormat.because(format!("rosehip has no AMD packet of format {format}"))
                );
            }
            _ => return Err(Status::InvalidPacketFormat.because(format!("a GPU takes no packet of type {kind}"))),
        };
        Ok(Self { command, completion: hsa.optional_signal(word(7))? })
    }
}

fn dispatch(hsa: &Hsa, gpu: &Gpu, packet: ClientPacket, dimensions: u32) -> Result<Box<KernelLaunch>> {
    Status::IncompatibleArguments.unless((1..=3).contains(&dimensions), "the grid must have 1, 2 or 3 dimensions")?;
    let function = hsa.executables.kernel_at(gpu, packet.descriptor())?;
    KernelLaunch::of_packet(hsa.platform, function, packet).map_err(|failure| match failure.cause {
        Cause::OutOfMemory => Status::InvalidAllocation.because(failure.reason),
        Cause::InvalidArgument => Status::IncompatibleArguments.because(failure.reason),
        _ => failure.into(),
    })
}
