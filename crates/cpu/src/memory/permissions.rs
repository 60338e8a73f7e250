//! What the kernels of each GPU may do with some memory.

use device::Permission;

const _: () = assert!(settings::MAX_GPUS <= u64::BITS as usize);

/// Each mask has a bit for each GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Permissions {
    readers: u64,
    writers: u64,
}

impl Permissions {
    pub const NONE: Self = Self { readers: 0, writers: 0 };
    pub const READ_ONLY: Self = Self { readers: u64::MAX, writers: 0 };
    pub const ALL: Self = Self { readers: u64::MAX, writers: u64::MAX };

    pub fn of(self, gpu: usize) -> Permission {
        match [self.readers, self.writers].map(|mask| mask >> gpu & 1 == 1) {
            [_, true] => Permission::ReadWrite,
            [true, false] => Permission::Read,
            [false, false] => Permission::None,
        }
    }

    pub fn with(self, gpu: usize, permission: Permission) -> Self {
        let set = |mask: u64, is_set: bool| mask & !(1 << gpu) | u64::from(is_set) << gpu;
        Self {
            readers: set(self.readers, permission != Permission::None),
            writers: set(self.writers, permission == Permission::ReadWrite),
        }
    }
}
