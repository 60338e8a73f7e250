//! Memory and programs.

use std::io;
use std::ops::Range;
use std::os::fd::{OwnedFd, RawFd};
use std::sync::Arc;

use codeobj::CodeObject;
use target::Architecture;
use thiserror::Error;

use crate::{Channel, FaultKind, Fill, Kernel, Transfer};

/// Buffers start at a multiple of this.
pub const PAGE: u64 = 4096;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Error)]
pub enum Error {
    #[error("there is no room for {0} more bytes")]
    OutOfMemory(u64),
    #[error(transparent)]
    Code(#[from] codeobj::Error),
    #[error(transparent)]
    System(#[from] io::Error),
}

/// A back end. One serves all the GPUs that a program sees, in one address space with the host's own memory.
///
/// An address given to it must lie in one of its live buffers, programs or mappings, or in memory that the program has
/// named as its own. The runtime sees to the first. The second may be unmapped or protected, which kernels, copies and
/// fills must survive. A `gpu` is counted among all that the back end was started with, whether the program sees them
/// or not.
pub trait Device: Send + Sync {
    /// The contents are undefined. `alignment` is a power of two. At first only the kernels of `gpu` may use
    /// [`Placement::Device`] memory.
    fn allocate(&self, gpu: usize, size: u64, alignment: u64, placement: Placement) -> Result<Box<dyn Buffer>>;

    fn mappings(&self) -> &dyn Mappings;

    /// From now on kernels may use [pageable](Mappings::is_pageable) memory without its being registered, as they can with
    /// XNACK on. A back end that does not override this leaves the verdict to its hardware.
    fn open_pageable_memory(&self) {}

    fn read(&self, address: u64, bytes: &mut [u8]);

    fn write(&self, address: u64, bytes: &[u8]);

    /// Reads an aligned word, atomically with respect to running kernels.
    fn load(&self, address: u64, width: Width) -> u64;

    /// Replaces an aligned word, atomically with respect to running kernels.
    fn exchange(&self, address: u64, width: Width, value: u64) -> u64;

    /// One that fails may have been done in part.
    fn copy(&self, transfer: &Transfer) -> std::result::Result<(), FaultKind>;

    fn fill(&self, fill: &Fill) -> std::result::Result<(), FaultKind>;

    /// Each call gives the program variables of its own.
    fn load_program(&self, gpu: usize, architecture: Architecture, object: &CodeObject<'_>)
    -> Result<Box<dyn Program>>;

    /// Whether host code may use [`Placement::Device`] memory, as it can through a large PCI window.
    fn is_open_to_host(&self) -> bool {
        false
    }

    /// Whether it has processors of its own. Otherwise work runs on the thread that asks for it.
    fn has_channels(&self) -> bool {
        false
    }

    /// `None` if there is none to be had.
    fn open_channel(&self, _gpu: usize) -> Option<Box<dyn Channel>> {
        None
    }
}

/// What lies at which addresses, apart from allocations and programs. Tools leave this part of a back end as it is.
pub trait Mappings: Send + Sync {
    /// Lets kernels reach the program's own memory, at the same addresses.
    fn register(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>>;

    /// While any GPU has peer access to `owner`, the buffers of `owner` are opened to every GPU, and they stay open.
    /// That is what AMD's runtime does. A back end that does not override this refuses no GPU.
    fn set_peer_access(&self, _gpu: usize, _owner: usize, _enabled: bool) {}

    /// Maps what another process has shared.
    fn import(&self, gpu: usize, shared: &SharedBuffer) -> Result<Box<dyn Buffer>>;

    /// Whether `addresses` are the program's own memory: neither unmapped nor part of a buffer, live or freed.
    fn is_pageable(&self, addresses: Range<u64>) -> bool;

    /// The addresses around `address` that the kernels of `gpu` may read. Only the CPU's back end knows them.
    fn readable_around(&self, _gpu: usize, _address: u64) -> Option<Range<u64>> {
        None
    }

    /// Sets addresses aside for [`Backing::map`], at `hint` if that is free.
    fn reserve(&self, size: u64, alignment: u64, hint: u64) -> Result<Box<dyn Buffer>>;

    /// Reservations, backings and mappings come in multiples of this.
    fn granularity(&self) -> u64 {
        PAGE
    }

    fn create_backing(&self, gpu: usize, size: u64, exportable: bool) -> Result<Box<dyn Backing>>;

    /// Takes the result of [`Backing::export`], in any process. The descriptor stays the caller's.
    fn import_backing(&self, descriptor: RawFd) -> Result<Box<dyn Backing>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Device,
    /// The host may dereference it too.
    Pinned,
    /// As `Pinned`, and free to migrate.
    Managed,
}

/// What the kernels of one GPU may do with a buffer, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    None,
    Read,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Bits32 = 4,
    Bits64 = 8,
}

/// Addresses that stay valid until it is dropped.
pub trait Buffer: Send + Sync {
    fn address(&self) -> u64;

    /// Opens it to other processes. No kernel may be using it.
    fn share(&self) -> Result<SharedBuffer> {
        Err(io::Error::other("only allocated memory can be shared").into())
    }

    /// Holds for later launches. It takes nothing away that an allocation's own GPU or peer access gives. A back end
    /// that does not override this refuses no GPU.
    fn set_permission(&self, _gpu: usize, _permission: Permission) {}

    /// Says that the contents are no longer needed.
    fn discard(&self) {}
}

/// Names a buffer to another process. Only the back end knows what the words mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedBuffer(pub [u64; 4]);

/// Memory that has no address of its own.
pub trait Backing: Send + Sync {
    fn size(&self) -> u64;

    /// Puts its first bytes at `addresses`, which lie in a reservation. No GPU has permission to use them yet.
    fn map(&self, addresses: Range<u64>) -> Result<Box<dyn Buffer>>;

    fn export(&self) -> Result<OwnedFd>;
}

/// A loaded code object.
pub trait Program: Send + Sync {
    /// Where its image starts.
    fn base(&self) -> u64;

    fn kernel(&self, metadata: &codeobj::Kernel) -> Arc<dyn Kernel>;
}
