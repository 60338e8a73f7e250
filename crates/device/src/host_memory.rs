//! Reading and writing the host's own memory by address. Every address is one that [`crate::Device`] may be given.

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::Width;

pub fn read(address: u64, bytes: &mut [u8]) {
    move_bytes(address, bytes.as_mut_ptr() as u64, bytes.len() as u64);
}

pub fn write(address: u64, bytes: &[u8]) {
    move_bytes(bytes.as_ptr() as u64, address, bytes.len() as u64);
}

pub fn load(address: u64, width: Width) -> u64 {
    // SAFETY: the word is mapped and aligned.
    unsafe {
        match width {
            Width::Bits32 => AtomicU32::from_ptr(address as *mut u32).load(SeqCst).into(),
            Width::Bits64 => AtomicU64::from_ptr(address as *mut u64).load(SeqCst),
        }
    }
}

pub fn exchange(address: u64, width: Width, value: u64) -> u64 {
    // SAFETY: the word is mapped and aligned.
    unsafe {
        match width {
            Width::Bits32 => AtomicU32::from_ptr(address as *mut u32).swap(value as u32, SeqCst).into(),
            Width::Bits64 => AtomicU64::from_ptr(address as *mut u64).swap(value, SeqCst),
        }
    }
}

pub fn move_bytes(source: u64, target: u64, size: u64) {
    // SAFETY: both ranges are mapped.
    unsafe { ptr::copy(source as *const u8, target as *mut u8, size as usize) }
}
