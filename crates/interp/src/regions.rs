//! What a launch has learnt of the address map, so that it asks about each region only once.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use device::Permission;
use host::faults::{self, Armed};

/// Says which host addresses kernels may use.
pub trait AddressSpace: Send + Sync {
    /// The region around `address`, as `gpu` sees it. Unless it is foreign, it stays mapped until the launch ends.
    fn region(&self, gpu: usize, address: u64) -> Option<PermittedRegion>;
}

#[derive(Clone)]
pub struct PermittedRegion {
    pub addresses: Range<u64>,
    pub permission: Permission,
    /// The pages are the program's own, which it may protect or unmap at any time.
    pub is_foreign: bool,
}

const RECENT: usize = 8;
const NOWHERE: PermittedRegion = PermittedRegion { addresses: 0..0, permission: Permission::None, is_foreign: false };

impl PermittedRegion {
    #[inline(always)]
    pub(crate) fn allows(&self, write: bool) -> bool {
        self.permission == Permission::ReadWrite || self.permission == Permission::Read && !write
    }
}

/// Names the guess of one instruction at the region that it will use. Instructions may share one.
#[derive(Clone, Copy)]
pub(crate) struct Hint(pub u8);

impl Hint {
    /// Loads and stores never share.
    pub fn new(number: u8, write: bool) -> Self {
        Self(number << 1 | u8::from(write))
    }
}

#[derive(Clone, Default)]
#[repr(align(32))]
pub(crate) struct Guess {
    /// They allow the hint's kind of access, and need no guard.
    pub addresses: Range<u64>,
    /// The address of the last access, from which the next ones are foretold.
    pub last: u64,
}

pub(crate) struct Regions {
    address_space: Arc<dyn AddressSpace>,
    gpu: usize,
    /// The first `RECENT` are the latest to have been looked up, and the launch's constants follow.
    near: [PermittedRegion; RECENT + 2],
    guesses: [Guess; 256],
    /// The hints whose guesses are not empty.
    guessed: Vec<Hint>,
    /// The others, by start. All threads share the address map's lock, so a kernel with many buffers must not keep
    /// going back to it.
    far: BTreeMap<u64, PermittedRegion>,
    /// Only foreign memory can fault, so other launches spare themselves the system calls.
    armed: Option<Armed>,
}

impl Regions {
    pub fn new(address_space: Arc<dyn AddressSpace>) -> Self {
        Self {
            address_space,
            gpu: 0,
            near: [NOWHERE; _],
            guesses: std::array::from_fn(|_| Guess::default()),
            guessed: Vec::new(),
            far: BTreeMap::new(),
            armed: None,
        }
    }

    pub fn begin_launch(&mut self, gpu: usize, constants: [Range<u64>; 2]) {
        self.gpu = gpu;
        self.guessed.drain(..).for_each(|Hint(hint)| self.guesses[usize::from(hint)] = Guess::default());
        self.near[..RECENT].fill(NOWHERE);
        for (region, addresses) in self.near[RECENT..].iter_mut().zip(constants) {
            *region = PermittedRegion { addresses, permission: Permission::Read, is_foreign: false };
        }
    }

    /// Whether `address` lies in the launch's constants.
    #[inline(always)]
    pub fn is_constant(&self, address: u64) -> bool {
        self.near[RECENT..].iter().any(|region| region.addresses.contains(&address))
    }

    pub fn end_launch(&mut self) {
        self.armed = None;
        self.far.clear();
    }

    #[inline(always)]
    pub fn around(&mut self, address: u64) -> Option<&PermittedRegion> {
        let index = match self.near.iter().position(|region| region.addresses.contains(&address)) {
            Some(index) => index,
            None => self.look_up(address)?,
        };
        self.near.get(index)
    }

    #[inline(always)]
    pub fn guess(&mut self, Hint(hint): Hint) -> &mut Guess {
        &mut self.guesses[usize::from(hint)]
    }

    /// Makes the region around `address` the hint's guess. Returns whether that could be done, and is a change.
    pub fn guess_again(&mut self, hint: Hint, address: u64) -> bool {
        let region = self.around(address).filter(|region| region.allows(hint.0 & 1 != 0) && !region.is_foreign);
        let Some(addresses) = region.map(|region| region.addresses.clone()) else { return false };
        let old = std::mem::replace(&mut self.guess(hint).addresses, addresses);
        if old.is_empty() {
            self.guessed.push(hint);
        }
        !old.contains(&address)
    }

    /// Gives the region's place in `near`.
    #[cold]
    fn look_up(&mut self, address: u64) -> Option<usize> {
        let below = self.far.range(..=address).next_back().map(|(_, region)| region);
        let (region, is_new) = match below.filter(|region| region.addresses.contains(&address)) {
            Some(region) => (region.clone(), false),
            None => (self.address_space.region(self.gpu, address)?, true),
        };
        if region.is_foreign {
            self.armed.get_or_insert_with(faults::arm);
        }
        if is_new && !self.near[RECENT - 1].addresses.is_empty() {
            let known = if self.far.is_empty() { &self.near[..RECENT] } else { &[] };
            self.far.extend(known.iter().chain([&region]).map(|region| (region.addresses.start, region.clone())));
        }
        self.near[..RECENT].rotate_right(1);
        self.near[0] = region;
        Some(0)
    }
}
