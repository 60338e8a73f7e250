//! Checked access to global memory, LDS and scratch. All of the interpreter's raw pointers are here.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use device::{Denial, FaultKind, Permission};
use semantics::AccessKind;

use crate::regions::{Hint, Regions};
use crate::{AddressSpace, Interpreter, PermittedRegion};

/// The memory that belongs to a wave's workgroup and to the wave itself.
pub struct Segments<'a> {
    pub lds: &'a mut [u8],
    /// The first dword of every lane, then the second of every lane, and so on.
    pub scratch: &'a mut [u32],
}

pub(crate) struct Memory {
    pub regions: Regions,
    /// Plain accesses add this to their addresses. It is zero unless an observed one has an [alias](host::alias).
    pub displacement: u64,
    /// The lane whose access was last checked by itself, which is the one to blame for a fault.
    pub lane: usize,
    lds: NonNull<[u8]>,
    scratch: NonNull<[u32]>,
}

// SAFETY: the pointers only lead anywhere during `with_segments`, which holds the borrows that they came from.
// The regions belong to a thread only until `end_launch`.
unsafe impl Send for Memory {}

/// Bytes that were checked. Other threads may be using them too, as they would on a GPU.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    start: *mut u8,
    size: usize,
    /// If so, it must be used within [`Self::guard`].
    is_foreign: bool,
}

impl Window {
    #[inline(always)]
    fn of(bytes: &mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), size: bytes.len(), is_foreign: false }
    }

    /// `address` lies among `addresses`.
    #[inline(always)]
    fn at(addresses: &Range<u64>, is_foreign: bool, address: u64, size: usize) -> Option<Self> {
        (addresses.end - address >= size as u64).then_some(Self { start: address as *mut u8, size, is_foreign })
    }

    /// As much of `addresses` as 32-bit offsets from `origin` can reach, and the offset of its start. Some offset does.
    #[inline(always)]
    fn from_origin(addresses: &Range<u64>, is_foreign: bool, origin: u64) -> (Self, u32) {
        let (start, end) = (addresses.start.max(origin), addresses.end.min(origin + (1 << 32)));
        (Self { start: start as *mut u8, size: (end - start) as usize, is_foreign }, (start - origin) as u32)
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
    pub fn is_foreign(self) -> bool {
        self.is_foreign
    }

    /// Makes an access to the window, which fails if the program has protected or unmapped the memory.
    ///
    /// # Safety
    /// `access` can be abandoned wherever it touches the window.
    #[inline(always)]
    pub unsafe fn guard<R>(self, write: bool, access: impl FnOnce() -> R) -> Result<R, FaultKind> {
        if !self.is_foreign {
            return Ok(access());
        }
        let start = self.start as u64;
        // SAFETY: the caller's contract.
        unsafe { host::faults::guarded([start..start + self.size as u64, 0..0], access) }
            .map_err(|bad| FaultKind::Denied { address: bad.address, write, why: Denial::Host })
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
        let write = kind != AccessKind::Load;
        if kind != AccessKind::Atomic
            && let Some(PermittedRegion { addresses, .. }) = self.memory.allowed(address, write)
            && addresses.end - address >= bytes.into()
        {
            return Ok(addresses.clone());
        }
        self.memory.checked(address, bytes.into(), write)?;
        if kind == AccessKind::Atomic {
            require_alignment(address, bytes)?;
        }
        // The bytes may run from one region into the next.
        let [first, last] = [address, address + u64::from(bytes.max(1)) - 1]
            .map(|end| self.memory.allowed(end, write).map(|region| region.addresses.clone()).unwrap_or_default());
        Ok(first.start..last.end)
    }
}

/// Asks the cache for an address, which need not be mapped.
#[inline(always)]
pub(crate) fn prefetch(address: u64) {
    // SAFETY: a prefetch never faults, and every x86-64 CPU has this one.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

#[inline(always)]
fn require_alignment(address: u64, bytes: u8) -> Result<(), FaultKind> {
    if address.is_multiple_of(bytes.into()) {
        return Ok(());
    }
    Err(misaligned(address))
}

#[cold]
fn misaligned(address: u64) -> FaultKind {
    FaultKind::Instruction(format!("an atomic at the misaligned address {address:#x}"))
}

#[inline(always)]
fn empty<T>() -> NonNull<[T]> {
    NonNull::slice_from_raw_parts(NonNull::dangling(), 0)
}

impl Memory {
    pub fn new(address_space: Arc<dyn AddressSpace>) -> Self {
        Self { regions: Regions::new(address_space), displacement: 0, lane: 0, lds: empty(), scratch: empty() }
    }

    pub fn begin_launch(&mut self, gpu: usize, constants: [Range<u64>; 2]) {
        self.regions.begin_launch(gpu, constants);
    }

    pub fn end_launch(&mut self) {
        self.regions.end_launch();
    }

    #[inline(always)]
    pub fn lds(&mut self) -> &mut [u8] {
        // SAFETY: it is empty, or `with_segments` holds the exclusive borrow that it came from.
        unsafe { self.lds.as_mut() }
    }

    #[inline(always)]
    pub fn scratch(&mut self) -> &mut [u32] {
        // SAFETY: as for `lds`.
        unsafe { self.scratch.as_mut() }
    }

    #[inline(always)]
    pub fn segments(&self) -> (&[u8], &[u32]) {
        // SAFETY: as for `lds`.
        unsafe { (self.lds.as_ref(), self.scratch.as_ref()) }
    }

    #[inline(always)]
    pub fn lds_window(&mut self) -> Window {
        Window::of(self.lds())
    }

    #[inline(always)]
    pub fn scratch_window(&mut self) -> Window {
        Window::of(bytemuck::cast_slice_mut(self.scratch()))
    }

    /// The region around `address`, if it allows that kind of access.
    #[inline(always)]
    fn allowed(&mut self, address: u64, write: bool) -> Option<&PermittedRegion> {
        self.regions.around(address).filter(|region| region.allows(write))
    }

    /// `None` unless one region holds all the bytes, and allows the access.
    #[inline(always)]
    pub fn window(&mut self, address: u64, size: usize, write: bool) -> Option<Window> {
        let region = self.allowed(address, write)?;
        Window::at(&region.addresses, region.is_foreign, address, size)
    }

    /// The same within the hint's guess, for the hint's kind of access.
    #[inline(always)]
    pub fn guessed_window(&mut self, hint: Hint, address: u64, size: usize) -> Option<Window> {
        let addresses = Some(&self.regions.guess(hint).addresses).filter(|it| it.contains(&address))?;
        Window::at(addresses, false, address, size)
    }

    /// As much of the region around `origin + offset` as 32-bit offsets can reach, and the offset of its start.
    #[inline(always)]
    pub fn window_around(&mut self, origin: u64, offset: u32, write: bool) -> Option<(Window, u32)> {
        let region = self.allowed(origin.checked_add(offset.into())?, write)?;
        Some(Window::from_origin(&region.addresses, region.is_foreign, origin))
    }

    /// The same within the hint's guess, for the hint's kind of access.
    #[inline(always)]
    pub fn guessed_window_around(&mut self, hint: Hint, origin: u64, offset: u32) -> Option<(Window, u32)> {
        let (addresses, address) = (&self.regions.guess(hint).addresses, origin.checked_add(offset.into())?);
        addresses.contains(&address).then(|| Window::from_origin(addresses, false, origin))
    }

    /// Like [`Self::window`], but the bytes may run from one region into the next.
    #[inline(always)]
    fn checked(&mut self, address: u64, size: usize, write: bool) -> Result<Window, FaultKind> {
        self.window(address, size, write).map_or_else(|| self.checked_by_byte(address, size, write), Ok)
    }

    #[cold]
    fn checked_by_byte(&mut self, start: u64, size: usize, write: bool) -> Result<Window, FaultKind> {
        let mut is_foreign = false;
        for address in (0..size as u64).map(|byte| start.wrapping_add(byte)) {
            let region = self.regions.around(address).ok_or(FaultKind::Memory { address, write })?;
            is_foreign |= region.is_foreign;
            match region.permission {
                Permission::None => return Err(FaultKind::Denied { address, write, why: Denial::NoAccess }),
                Permission::Read if write => return Err(FaultKind::Denied { address, write, why: Denial::ReadOnly }),
                _ => {}
            }
        }
        Ok(Window { start: start as *mut u8, size, is_foreign })
    }

    #[inline(always)]
    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let window = self.checked(address, bytes.len(), false)?;
        // SAFETY: it only copies bytes.
        unsafe { window.guard(false, || window.read(0, bytes)) }
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        let window = self.checked(address, bytes.len(), true)?;
        // SAFETY: it only copies bytes.
        unsafe { window.guard(true, || window.write(0, bytes)) }
    }

    #[inline(always)]
    pub fn update(&mut self, address: u64, bytes: u8, new: impl Fn(u64) -> u64) -> Result<u64, FaultKind> {
        let window = self.checked(address, bytes.into(), true)?;
        require_alignment(address, bytes)?;
        let start = window.start;
        // SAFETY: the address is aligned, and mapped or guarded. `new` is not running when the word is touched.
        unsafe {
            window.guard(
                true,
                #[inline(always)]
                || {
                    let (wide, narrow) = (start.cast(), start.cast());
                    let mut old = if bytes == 8 {
                        AtomicU64::from_ptr(wide).load(SeqCst)
                    } else {
                        AtomicU32::from_ptr(narrow).load(SeqCst).into()
                    };
                    loop {
                        let new = new(old);
                        let outcome = match bytes {
                            8 => AtomicU64::from_ptr(wide).compare_exchange(old, new, SeqCst, SeqCst),
                            _ => (AtomicU32::from_ptr(narrow).compare_exchange(old as u32, new as u32, SeqCst, SeqCst))
                                .map(u64::from)
                                .map_err(u64::from),
                        };
                        match outcome {
                            Ok(_) => break old,
                            Err(found) => old = found,
                        }
                    }
                },
            )
        }
    }
}
