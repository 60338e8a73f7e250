//! The device library's calls to the host. A wave takes a packet from a stack of free ones, fills it, puts it on a
//! stack of ready ones, interrupts the host, and waits until the packet's control word is clear.

use device::{HostServices, PAGE, Placement, Width};
use rustc_hash::FxHashMap;

use crate::memory::{Allocation, Kind};
use crate::{Gpu, Result};

/// A wave does not check that there is a free packet, so there are more than any GPU has resident waves.
const PACKETS: u64 = 1 << 14;
const HEADER_BYTES: u64 = 24;
const LANE_BYTES: u64 = 64;
const PAYLOAD_BYTES: u64 = 64 * LANE_BYTES;

/// Offsets in the buffer.
const READY_STACK: u64 = 32;
const DOORBELL: u64 = 64;
const MAILBOX: u64 = 128;
const HEADERS: u64 = PAGE;
const PAYLOADS: u64 = HEADERS + PACKETS * HEADER_BYTES;
/// In a header, after its link, its active lanes and its service.
const CONTROL: u64 = 20;

const CALL: u32 = 1;
const PRINTF: u32 = 2;
const MEMORY: u32 = 3;

/// Unfinished `printf` messages, by id.
#[derive(Default)]
pub struct Messages {
    open: FxHashMap<u64, Vec<u64>>,
    last_id: u64,
}

struct Hostcalls(pub &'static Gpu);

pub fn new_buffer(gpu: &'static Gpu) -> Result<Allocation> {
    let buffer = Allocation::new(gpu, PAYLOADS + PACKETS * PAYLOAD_BYTES, Placement::Pinned, Kind::Pinned)?;
    let write = |offset, words: &[u64]| gpu.platform.device.write(buffer.address + offset, bytemuck::cast_slice(words));
    let [headers, payloads, doorbell, mailbox] = [HEADERS, PAYLOADS, DOORBELL, MAILBOX].map(|it| buffer.address + it);
    // A link of 0 ends a stack, so links start with a tag above the index.
    let (free_stack, ready_stack, index_mask) = (PACKETS, 0, PACKETS - 1);
    write(0, &[headers, payloads, doorbell, free_stack, ready_stack, index_mask]);
    // A wave interrupts only if the doorbell has a mailbox and an event.
    write(DOORBELL, &[0, 0, mailbox, 1]);
    let links = (1..PACKETS).chain([0]);
    write(HEADERS, &links.flat_map(|next| [next, 0, 0]).collect::<Vec<_>>());
    Ok(buffer)
}

impl HostServices for Gpu {
    fn interrupt(&'static self) {
        if let Some(requests) = self.requests() {
            self.serve(self.platform.device.exchange(requests, Width::Bits64, 0));
        }
        self.platform.on_interrupt.get().inspect(|tell| tell());
    }

    fn texture(&self, address: u64) -> Option<[u32; 16]> {
        self.services.textures.get(address)
    }

    fn requests(&self) -> Option<u64> {
        self.services.hostcall_buffer.get().map(|buffer| buffer.address + READY_STACK)
    }

    fn serve(&'static self, mut link: u64) {
        let Some(buffer) = self.services.hostcall_buffer.get() else { return };
        let device = &self.platform.device;
        while link != 0 {
            let index = link % PACKETS;
            let header = buffer.address + HEADERS + index * HEADER_BYTES;
            let mut fields = [0u64; 3];
            device.read(header, bytemuck::cast_slice_mut(&mut fields));
            let [next, active_lanes, service] = fields;
            for lane in (0..64).filter(|lane| active_lanes >> lane & 1 == 1) {
                let slot = buffer.address + PAYLOADS + index * PAYLOAD_BYTES + lane * LANE_BYTES;
                let mut request = [0u64; 8];
                device.read(slot, bytemuck::cast_slice_mut(&mut request));
                device.write(slot, bytemuck::cast_slice(&Hostcalls(self).serve(service as u32, request)));
            }
            device.exchange(header + CONTROL, Width::Bits32, 0);
            link = next;
        }
    }
}

impl Hostcalls {
    fn serve(&self, service: u32, [first, rest @ ..]: [u64; 8]) -> [u64; 2] {
        match service {
            CALL => host::call_for_kernel(first, rest),
            PRINTF => [self.printf(first, rest), 0],
            MEMORY if first == 0 => {
                [self.0.services.heap(self.0).and_then(|heap| heap.allocate(rest[0])).unwrap_or(0), 0]
            }
            MEMORY => {
                self.0.services.heap(self.0).iter().for_each(|heap| heap.free(first));
                [0; 2]
            }
            _ => {
                messages::say_once(format_args!(
                    "a kernel asked for host service {service}, which rosehip does not have"
                ));
                [0; 2]
            }
        }
    }

    /// Takes a piece of a message. Gives the descriptor for the next piece, or after the last what `printf` returns.
    fn printf(&self, descriptor: u64, words: [u64; 7]) -> u64 {
        const BEGIN: u64 = 1;
        const END: u64 = 2;
        let mut messages = self.0.services.messages.lock();
        let id = if descriptor & BEGIN == 0 {
            descriptor >> 8
        } else {
            messages.last_id += 1;
            messages.last_id
        };
        messages.open.entry(id).or_default().extend(&words[..(descriptor >> 5 & 7) as usize]);
        if descriptor & END == 0 {
            return id << 8 | descriptor & 0xff & !BEGIN;
        }
        let message = messages.open.remove(&id).unwrap_or_default();
        drop(messages);
        let print = |(stream, rest): (&u64, _)| host::printf::print(stream & 1 == 1, bytemuck::cast_slice(rest));
        message.split_first().map_or(-1, print) as u64
    }
}
