//! The address map: which memory is ours, and what each GPU's kernels may do with it. It is the verdict of both engines.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use device::{Buffer, Denial, FaultKind, PAGE, Permission, Result};
use interp::{AddressSpace, PermittedRegion};
use parking_lot::RwLock;

use super::launches::Launches;
use super::mapping::{self, Mapping};
use super::pageable::Pageable;
use super::permissions::Permissions;
use super::range_map::RangeMap;

#[derive(Default)]
pub struct AddressMap {
    tables: RwLock<Tables>,
    launches: Launches<Mapping>,
    /// It is set once kernels may use the program's memory without registering it.
    pageable: OnceLock<Pageable>,
}

#[derive(Default)]
struct Tables {
    /// Every mapping of ours, with its gaps, until it is unmapped.
    owned: RangeMap<()>,
    /// The parts of those that kernels can find.
    listed: RangeMap<(Contents, Permissions)>,
    /// What single allocations allow beyond the entry that lists them, which may be a whole arena.
    grants: RangeMap<Permissions>,
    /// The program's own memory. These need not be whole pages, so two may share one.
    registered: RangeMap<()>,
    /// For each GPU, a bit for each of those that have peer access to it.
    peers: BTreeMap<usize, u64>,
    windows_opened: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// It belongs to this GPU.
    Local(usize),
    /// Every GPU may use it.
    Common,
    Code,
    /// A mapped part of a reservation, with a number that no other has had.
    Window(u64),
}

/// A mapping that the map knows as ours. Kernels find only the parts that are listed.
pub struct Owned {
    map: Arc<AddressMap>,
    /// Gone only as it is dropped.
    mapping: Option<Mapping>,
    addresses: Range<u64>,
}

struct Registration {
    map: Arc<AddressMap>,
    address: u64,
}

/// A mapped part of a reservation. Queued work may keep it after the program has put something else in its place.
pub struct Window {
    map: Arc<AddressMap>,
    addresses: Range<u64>,
    contents: Contents,
}

impl AddressSpace for AddressMap {
    fn region(&self, gpu: usize, address: u64) -> Option<PermittedRegion> {
        let tables = self.tables.read();
        let Some((listed, (_, permissions))) = tables.listed.around(address) else {
            let (addresses, permission) = match tables.registered_pages_around(address) {
                Some(pages) => (pages, Permission::ReadWrite),
                None => self.pageable.get()?.mapping_around(address)?,
            };
            return Some(PermittedRegion {
                addresses: tables.foreign_part(addresses, address)?,
                permission,
                is_foreign: true,
            });
        };
        let (addresses, permission) = match permissions.of(gpu) {
            Permission::None => match tables.grants.around(address) {
                Some((granted, permissions)) => (granted, permissions.of(gpu)),
                None => (address..address + 1, Permission::None),
            },
            permission => (listed, permission),
        };
        Some(PermittedRegion { addresses, permission, is_foreign: false })
    }
}

impl Tables {
    fn registered_pages_around(&self, address: u64) -> Option<Range<u64>> {
        let (Range { start, end }, ()) = self.registered.starting_by(address | (PAGE - 1))?;
        Some(start - start % PAGE..end.next_multiple_of(PAGE)).filter(|pages| pages.contains(&address))
    }

    /// The part of `pages` around `address` that is not ours. A mapping of ours may have taken the place of registered
    /// pages that the program unmapped, and Linux lists neighbouring mappings as one.
    fn foreign_part(&self, pages: Range<u64>, address: u64) -> Option<Range<u64>> {
        let ours_below = self.owned.starting_by(address).map_or(0, |(below, ())| below.end);
        let ours_above = self.owned.next_start(address).unwrap_or(u64::MAX);
        Some(pages.start.max(ours_below)..pages.end.min(ours_above)).filter(|part| part.contains(&address))
    }
}

impl AddressMap {
    pub fn own(self: &Arc<Self>, mapping: Mapping) -> Owned {
        let addresses = mapping.addresses();
        self.tables.write().owned.insert(addresses.clone(), ());
        Owned { map: self.clone(), mapping: Some(mapping), addresses }
    }

    pub fn owns_any(&self, addresses: Range<u64>) -> bool {
        self.tables.read().owned.overlapping(addresses).next().is_some()
    }

    pub fn register(self: &Arc<Self>, addresses: Range<u64>) -> Result<Box<dyn Buffer>> {
        if self.owns_any(addresses.clone()) || !mapping::is_mapped(addresses.clone()) {
            return Err(io::Error::other("the memory is not mapped, or is not the program's own").into());
        }
        self.tables.write().registered.insert(addresses.clone(), ());
        Ok(Box::new(Registration { map: self.clone(), address: addresses.start }))
    }

    pub fn open_pageable_memory(&self) {
        self.pageable.get_or_init(Pageable::default);
    }

    /// No GPU has permission yet, so the caller may map the pages afterwards.
    pub fn open_window(self: &Arc<Self>, addresses: Range<u64>) -> Window {
        let mut tables = self.tables.write();
        tables.windows_opened += 1;
        let contents = Contents::Window(tables.windows_opened);
        tables.listed.remove_overlapping(addresses.clone());
        tables.listed.insert(addresses.clone(), (contents, Permissions::NONE));
        Window { map: self.clone(), addresses, contents }
    }

    pub fn grant(&self, addresses: Range<u64>, permissions: Permissions) {
        let grants = &mut self.tables.write().grants;
        match permissions {
            Permissions::NONE => grants.remove(addresses.start),
            _ => grants.insert(addresses, permissions),
        }
    }

    pub fn set_peer_access(&self, gpu: usize, owner: usize, enabled: bool) {
        let Tables { peers, listed, .. } = &mut *self.tables.write();
        let peers = peers.entry(owner).or_default();
        *peers = *peers & !(1 << gpu) | u64::from(enabled) << gpu;
        for (_, permissions) in listed.values_mut().filter(|entry| enabled && entry.0 == Contents::Local(owner)) {
            *permissions = Permissions::ALL;
        }
    }

    /// Judges one side of a copy or a fill, which needs no GPU's permission. Says whether it may fault.
    pub fn check_transfer(&self, addresses: Range<u64>, write: bool) -> std::result::Result<bool, FaultKind> {
        let (tables, address) = (self.tables.read(), addresses.start);
        let is_code = |(_, entry): (_, &(Contents, _))| entry.0 == Contents::Code;
        match tables.listed.around(address) {
            Some((listed, (Contents::Local(_) | Contents::Common, _))) if addresses.end <= listed.end => Ok(false),
            Some(_) if write && tables.listed.overlapping(addresses.clone()).any(is_code) => {
                Err(FaultKind::Denied { address, write, why: Denial::ReadOnly })
            }
            Some(_) => Ok(true),
            None => match tables.owned.overlapping(addresses).last() {
                Some((ours, ())) => Err(FaultKind::Memory { address: address.max(ours.start), write }),
                None => Ok(true),
            },
        }
    }

    /// A launch remembers the regions that it has looked up, so their pages stay mapped until it has ended.
    pub fn during_launch<T>(&self, launch: impl FnOnce() -> T) -> T {
        self.pageable.get().inspect(|pageable| pageable.forget());
        self.launches.during(launch, |mapping| self.unmap(mapping))
    }

    fn unmap(&self, mapping: Mapping) {
        self.tables.write().owned.remove(mapping.addresses().start);
    }
}

impl Owned {
    pub fn addresses(&self) -> Range<u64> {
        self.addresses.clone()
    }

    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    /// Lets kernels find a part of it.
    pub fn list(&self, part: Range<u64>, contents: Contents) {
        let mut tables = self.map.tables.write();
        let permissions = match contents {
            Contents::Local(gpu) if tables.peers.get(&gpu).is_none_or(|&peers| peers == 0) => {
                Permissions::NONE.with(gpu, Permission::ReadWrite)
            }
            Contents::Code => Permissions::READ_ONLY,
            _ => Permissions::ALL,
        };
        if !part.is_empty() {
            tables.listed.insert(part, (contents, permissions));
        }
    }

    /// Later launches find no part of it.
    pub fn withdraw(&self) {
        self.map.tables.write().listed.remove_overlapping(self.addresses());
    }
}

impl Buffer for Owned {
    fn address(&self) -> u64 {
        self.addresses.start
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.withdraw();
        mapping::discard(self.addresses());
        if let Some(unused) = self.mapping.take().and_then(|mapping| self.map.launches.keep(mapping)) {
            self.map.unmap(unused);
        }
    }
}

impl Buffer for Registration {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.map.tables.write().registered.remove(self.address);
    }
}

impl Buffer for Window {
    fn address(&self) -> u64 {
        self.addresses.start
    }

    fn set_permission(&self, gpu: usize, permission: Permission) {
        let listed = &mut self.map.tables.write().listed;
        if let Some((_, permissions)) = listed.get_mut(self.addresses.start).filter(|entry| entry.0 == self.contents) {
            *permissions = permissions.with(gpu, permission);
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let listed = &mut self.map.tables.write().listed;
        if listed.get_mut(self.addresses.start).is_some_and(|entry| entry.0 == self.contents) {
            listed.remove(self.addresses.start);
            // A running launch may remember the window, so it gets blank pages to go on with.
            let is_remembered = self.map.launches.is_any_running();
            let protection = if is_remembered { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
            mapping::replace(self.addresses.clone(), protection);
        }
    }
}
