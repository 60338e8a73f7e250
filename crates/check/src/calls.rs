//! Where the host called HIP from.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use report::{Frame, Site};
use symbols::Symbols;

const MOST_FRAMES: usize = 48;

/// Each is kept once, for the life of the process.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostCall {
    /// The HIP function, or nothing.
    pub name: &'static str,
    /// The innermost first.
    pub returns: Vec<u64>,
}

/// What right libraries do on purpose is reported only of the user's own code.
#[derive(Clone)]
pub struct Caller {
    pub module: Arc<str>,
    /// Whether it is the user's code, and has line information.
    pub has_lines: bool,
    /// Without line information, only the program's own file counts as the user's.
    pub is_users: bool,
}

thread_local! {
    static NAME: Cell<&'static str> = const { Cell::new("") };
    /// Unwinding is slow, so it waits until the stack is needed, and happens once in a call.
    static UNWOUND: Cell<Option<&'static HostCall>> = const { Cell::new(None) };
}

/// Stands for as long as a thread is in a HIP function.
pub struct Entered {
    /// A host function may call HIP from within another call.
    outer: (&'static str, Option<&'static HostCall>),
}

impl Entered {
    pub fn new(name: &'static str) -> Self {
        Self { outer: (NAME.replace(name), UNWOUND.take()) }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        NAME.set(self.outer.0);
        UNWOUND.set(self.outer.1);
    }
}

/// The first unwinding loads a library, which must not happen under a lock.
pub fn prepare_to_unwind() {
    return_addresses();
}

pub fn return_addresses() -> Vec<u64> {
    let mut addresses = [std::ptr::null_mut(); MOST_FRAMES];
    // SAFETY: the buffer has room for so many.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MOST_FRAMES as i32) };
    addresses[..count as usize].iter().map(|&address| address as u64).collect()
}

impl HostCall {
    pub const UNKNOWN: &Self = &Self { name: "", returns: Vec::new() };

    /// The call that this thread is in.
    pub fn current() -> &'static Self {
        static KNOWN: Mutex<BTreeSet<&HostCall>> = Mutex::new(BTreeSet::new());
        if NAME.get().is_empty() {
            return HostCall::UNKNOWN;
        }
        let call = UNWOUND.get().unwrap_or_else(|| {
            let (call, mut known) = (HostCall { name: NAME.get(), returns: return_addresses() }, KNOWN.lock());
            let call = known.get(&call).copied().unwrap_or_else(|| Box::leak(Box::new(call)));
            known.insert(call);
            call
        });
        UNWOUND.set(Some(call));
        call
    }

    /// The file of the code that made the call, and whose code that is.
    pub fn caller(&'static self) -> Caller {
        static KNOWN: Mutex<BTreeMap<&HostCall, Caller>> = Mutex::new(BTreeMap::new());
        let known = KNOWN.lock().get(self).cloned();
        known.unwrap_or_else(|| {
            let maps = maps();
            let mut places = self.places(&maps).peekable();
            let module = places.peek().map_or("", |&(path, _)| path);
            let frames = places.take_while(|&(path, _)| path == module).flat_map(|(path, offset)| frames(path, offset));
            let file = frames.filter(Frame::is_in_own_source).find_map(|frame| frame.file);
            // SAFETY: it takes no pointers.
            let program = file_at(&maps, unsafe { libc::getauxval(libc::AT_PHDR) });
            let is_program = program.is_some_and(|(path, _)| path == module);
            // Some libraries ship with line information, but not with their sources.
            let has_lines = file.is_some_and(|file| is_program || Path::new(&file).is_file());
            let caller = Caller { module: module.into(), has_lines, is_users: has_lines || is_program };
            KNOWN.lock().insert(self, caller.clone());
            caller
        })
    }

    /// The file and the offset of each frame but rosehip's.
    fn places<'a>(&'a self, maps: &'a str) -> impl Iterator<Item = (&'a str, u64)> {
        let own_file = file_at(maps, prepare_to_unwind as *const () as u64).map(|(path, _)| path);
        let places = self.returns.iter().filter_map(|&address| file_at(maps, address));
        places.filter(move |&(path, _)| Some(path) != own_file)
    }

    /// The stack runs from the program's last frame to `main`.
    pub fn site(&self, action: &str) -> Site {
        let maps = maps();
        let frames = self.places(&maps).flat_map(|(path, offset)| frames(path, offset));
        let is_named = |frame: &Frame, name| frame.function.as_ref().is_some_and(|function| function.contains(name));
        let mut frames: Vec<_> = frames.filter(|frame| !is_named(frame, "__device_stub__")).collect();
        if let Some(main) = frames.iter().position(|frame| frame.function.as_deref() == Some("main")) {
            frames.truncate(main + 1);
        }
        let call = Some(self.name.to_owned()).filter(|name| !name.is_empty());
        Site { call, ..Site::new(action, symbols::with_source(frames)) }
    }
}

fn maps() -> String {
    String::from_utf8_lossy(&fs::read("/proc/self/maps").unwrap_or_default()).into_owned()
}

/// The file that is mapped at `address`, and the offset in it.
fn file_at(maps: &str, address: u64) -> Option<(&str, u64)> {
    maps.lines().find_map(|line| {
        let number = |text: &str| u64::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let (addresses, offset) = (number(start)?..number(end)?, number(fields.nth(1)?)?);
        let path = fields.nth(2)?.trim_start();
        addresses.contains(&address).then(|| (path, offset + (address - addresses.start)))
    })
}

fn frames(path: &str, offset: u64) -> Vec<Frame> {
    static READ: Mutex<BTreeMap<String, Symbols>> = Mutex::new(BTreeMap::new());
    let mut read = READ.lock();
    let symbols =
        read.entry(path.to_owned()).or_insert_with(|| File::open(path).map(Symbols::of_file).unwrap_or_default());
    let frames = symbols.frames_of_call(symbols.address_at(offset).unwrap_or(offset));
    frames.into_iter().map(|frame| Frame { module: Some(path.to_owned()), ..frame }).collect()
}
