//! The driver's texture objects, which stand for the program's where the card's texture units do the lookups.

use std::collections::HashMap;

use parking_lot::Mutex;
use ptx::Descriptors;
use texel::AddressMode;

use crate::card::Card;
use crate::driver::{PitchedResource, Result, TextureSettings, cuda, output};
use crate::machine::CardMachine;

/// Nothing says when the program has destroyed a texture, so all are dropped once there are so many.
const MOST_KEPT: usize = 4096;

/// Those of one context. Each is only an address and a layout, so it serves any texture with the same descriptors.
#[derive(Default)]
pub struct TextureHandles(Mutex<HashMap<Descriptors, u64>>);

impl TextureHandles {
    /// `card` is the owner, and has been entered. The handle lasts for as long as the caller's channel is open.
    pub fn of(&self, machine: &CardMachine, card: &'static Card, descriptors: &Descriptors) -> Result<u64> {
        let mut handles = self.0.lock();
        if let Some(&handle) = handles.get(descriptors) {
            return Ok(handle);
        }
        if handles.len() >= MOST_KEPT {
            let old = std::mem::take(&mut *handles).into_values();
            machine.release_when_idle(card, || old.for_each(|handle| (cuda().cuTexObjectDestroy)(handle).ignore()));
        }
        create(descriptors).inspect(|&handle| _ = handles.insert(*descriptors, handle))
    }
}

fn create(descriptors: &Descriptors) -> Result<u64> {
    const PITCHED: u64 = 3;
    const FLOAT: u32 = 0x20;
    const LINEAR: u32 = 1;
    const NORMALIZED: u32 = 2;
    let plane = ptx::for_units(descriptors).expect("the translation was chosen for this texture");
    let resource = PitchedResource {
        kind: PITCHED,
        address: plane.address,
        // Unsigned integers are numbered by their bytes, and read as fractions.
        format: if plane.format.bits[0] == 32 { FLOAT } else { u32::from(plane.format.bits[0] / 8) },
        channels: plane.format.channels() as u32,
        size: plane.size.map(u64::from),
        pitch: plane.row_pitch.into(),
        ..PitchedResource::default()
    };
    let [across, down] = plane.address_modes.map(|mode| match mode {
        AddressMode::Wrap => 0,
        AddressMode::Clamp => 1,
        AddressMode::Mirror => 2,
        AddressMode::Border => 3,
    });
    let flags = if plane.normalized { NORMALIZED } else { 0 };
    let settings = TextureSettings { address_modes: [across, down, down], filter: LINEAR, flags, rest: [0; 21] };
    output(|handle| (cuda().cuTexObjectCreate)(handle, &resource, &settings, 0))
}
