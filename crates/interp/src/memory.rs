//! Checked access to global memory, LDS and scratch. All of the interpreter's raw pointers are here.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use device::FaultKind;
use semantics::AccessKind;

use crate::Interpreter;

/// Says which host addresses kernels may use.
pub trait AddressSpace: Send + Sync {
    /// The whole mapping around `address`. It stays readable and writable until the launch ends.
    fn mapped(&self, address: u64) -> Option<Range<u64>>;
}

/// The memory that belongs to a wave's workgroup and to the wave itself.
pub struct Segments<'a> {
    pub lds: &'a mut [u8],
    /// The first dword of every lane, then the second of every lane, and so on.
    pub scratch: &'a mut [u32],
}

const REMEMBERED: usize = 8;

pub(crate) struct Memory {
    address_space: Arc<dyn AddressSpace>,
    /// The most recently used first.
    remembered: [Range<u64>; REMEMBERED],
    extra: [Range<u64>; 2],
    lds: NonNull<[u8]>,
    scratch: NonNull<[u32]>,
}

// SAFETY: the pointers only lead anywhere during `with_segments`, which holds the borrows that they came from.
unsafe impl Send for Memory {}

/// Bytes that were checked. Other threads may be using them too, as they would on a GPU.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    start: *mut u8,
    size: usize,
}

impl Window {
    fn of(bytes: &mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), size: bytes.len() }
    }

    #[inline(always)]
    pub fn start(self) -> *mut u8 {
        self.start
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        assert!(self.size.checked_sub(bytes.len()).is_some_and(|last| offset <= last));
        // SAFETY: the window is valid for the instruction that asked for it, and the bytes are within it.
        unsafe { self.start.add(offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
    }

    /// Replaces each offset with the `SIZE` bytes there.
    pub fn gather<const SIZE: usize>(self, offsets: &mut [u32]) {
        for offset in offsets {
            let mut value = [0; 4];
            self.read(*offset as usize, &mut value[..SIZE]);
            *offset = u32::from_le_bytes(value);
        }
    }

    #[inline(always)]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        assert!(self.size.checked_sub(bytes.len()).is_some_and(|last| offset <= last));
        // SAFETY: as in `read`.
        unsafe { self.start.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

impl Interpreter {
    #[inline(always)]
    pub(crate) fn with_segments<R>(&mut self, segments: Segments<'_>, work: impl FnOnce(&mut Self) -> R) -> R {
        (self.memory.lds, self.memory.scratch) = (segments.lds.into(), segments.scratch.into());
        let result = work(self);
        (self.memory.lds, self.memory.scratch) = (empty(), empty());
        result
    }

    /// Gives the verdict on one lane's access to global memory, which translated code is about to make itself. That
    /// code may then make accesses of the same kind anywhere in the returned range, until the launch ends.
    pub fn permit(&mut self, kind: AccessKind, address: u64, bytes: u8) -> Result<Range<u64>, FaultKind> {
        self.memory.checked(address, bytes.into(), kind != AccessKind::Load)?;
        if kind == AccessKind::Atomic {
            require_alignment(address, bytes)?;
        }
        Ok(self.memory.mapping(address).unwrap_or_default())
    }
}

fn require_alignment(address: u64, bytes: u8) -> Result<(), FaultKind> {
    if address.is_multiple_of(bytes.into()) {
        return Ok(());
    }
    Err(FaultKind::Instruction(format!("an atomic at the misaligned address {address:#x}")))
}

fn empty<T>() -> NonNull<[T]> {
    NonNull::slice_from_raw_parts(NonNull::dangling(), 0)
}

impl Memory {
    pub fn new(address_space: Arc<dyn AddressSpace>) -> Self {
        Self {
            address_space,
            remembered: Default::default(),
            extra: Default::default(),
            lds: empty(),
            scratch: empty(),
        }
    }

    pub fn begin_launch(&mut self, extra: [Range<u64>; 2]) {
        self.remembered = Default::default();
        self.extra = extra;
    }

    pub fn lds(&mut self) -> &mut [u8] {
        // SAFETY: it is empty, or `with_segments` holds the exclusive borrow that it came from.
        unsafe { self.lds.as_mut() }
    }

    pub fn scratch(&mut self) -> &mut [u32] {
        // SAFETY: as for `lds`.
        unsafe { self.scratch.as_mut() }
    }

    #[inline(always)]
    pub fn lds_window(&mut self) -> Window {
        Window::of(self.lds())
    }

    #[inline(always)]
    fn mapping(&mut self, address: u64) -> Option<Range<u64>> {
        let known = self.remembered.iter().chain(&self.extra).find(|range| range.contains(&address)).cloned();
        known.or_else(|| self.look_up(address).cloned())
    }

    /// `None` unless one mapping holds all the bytes.
    #[inline(always)]
    pub fn window(&mut self, address: u64, size: usize) -> Option<Window> {
        (self.mapping(address)?.end - address >= size as u64).then_some(Window { start: address as *mut u8, size })
    }

    /// As much of the mapping around `origin + offset` as 32-bit offsets can reach, and the offset of its start.
    #[inline(always)]
    pub fn window_around(&mut self, origin: u64, offset: u32) -> Option<(Window, u32)> {
        let Range { start, end } = self.mapping(origin.checked_add(offset.into())?)?;
        let (start, end) = (start.max(origin), end.min(origin + (1 << 32)));
        Some((Window { start: start as *mut u8, size: (end - start) as usize }, (start - origin) as u32))
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> Option<&Range<u64>> {
        let range = self.address_space.mapped(address)?;
        self.remembered.rotate_right(1);
        self.remembered[0] = range;
        Some(&self.remembered[0])
    }

    /// Like [`Self::window`], but the bytes may run from one mapping into the next.
    #[inline(always)]
    fn checked(&mut self, address: u64, size: usize, write: bool) -> Result<Window, FaultKind> {
        if self.window(address, size).is_none()
            && let Some(address) =
                (0..size as u64).map(|byte| address.wrapping_add(byte)).find(|&byte| self.window(byte, 1).is_none())
        {
            return Err(FaultKind::Memory { address, write });
        }
        Ok(Window { start: address as *mut u8, size })
    }

    #[inline(always)]
    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        self.checked(address, bytes.len(), false).map(|window| window.read(0, bytes))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.checked(address, bytes.len(), true).map(|window| window.write(0, bytes))
    }

    #[inline(always)]
    pub fn update(&mut self, address: u64, bytes: u8, new: impl Fn(u64) -> u64) -> Result<u64, FaultKind> {
        let start = self.checked(address, bytes.into(), true)?.start;
        require_alignment(address, bytes)?;
        Ok(if bytes == 8 {
            // SAFETY: the address is mapped and aligned.
            unsafe { AtomicU64::from_ptr(start.cast()) }.update(SeqCst, SeqCst, new)
        } else {
            // SAFETY: the same.
            unsafe { AtomicU32::from_ptr(start.cast()) }.update(SeqCst, SeqCst, |old| new(old.into()) as u32).into()
        })
    }
}
