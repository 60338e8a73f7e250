//! The other code objects to which a kernel's function pointers may lead, as a library's do to its client's callbacks.
//!
//! Their functions become part of the kernel's translation, so only so many can be taken along.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ptx::Neighbour;
use target::WaveSize;

use crate::kernel::LoadedImage;

/// The most bytes of functions in the objects that no argument of the launch points into.
const MOST_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Images(Mutex<Vec<Weak<LoadedImage>>>);

impl Images {
    pub fn add(&self, image: &Arc<LoadedImage>) {
        let mut all = self.0.lock();
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(image));
    }

    pub fn neighbours(&self, own: &LoadedImage, wave_size: WaveSize, arguments: &[u8]) -> Vec<Neighbour> {
        let all: Vec<Arc<LoadedImage>> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        let mut spare_bytes = MOST_BYTES;
        let neighbour = |image: &Arc<LoadedImage>| {
            (image.gpu == own.gpu && image.base() != own.base()).then_some(())?;
            let (functions, bytes) = image.callable.get_or_init(|| callable(image, wave_size));
            let is_function =
                |word: &[u8; 8]| functions.contains(&u64::from_le_bytes(*word).wrapping_sub(image.base()));
            if !arguments.as_chunks().0.iter().any(is_function) {
                spare_bytes = spare_bytes.checked_sub(*bytes).filter(|_| !functions.is_empty())?;
            }
            let distance = image.base().wrapping_sub(own.base());
            Some(Neighbour { object: image.object.clone(), distance, functions: functions.clone() })
        };
        all.iter().filter_map(neighbour).collect()
    }
}

/// The functions whose addresses it takes, and their size together.
fn callable(image: &LoadedImage, wave_size: WaveSize) -> (Vec<u64>, u64) {
    let starts = ptx::indirect_targets(image.architecture, wave_size, &image.object);
    let bytes = image.object.functions().filter(|it| starts.contains(&it.address)).map(|it| it.size).sum();
    (starts, bytes)
}
