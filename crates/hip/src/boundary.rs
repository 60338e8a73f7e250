//! What surrounds every call: panics are stopped, errors recorded and calls traced.

use std::cell::Cell;
use std::ffi::c_char;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use runtime::thread::DEFAULT_STREAM_IS_OWN;
use runtime::{Result, Status};

use crate::exports::EXPORTS;
use crate::logging;

thread_local! {
    /// The result of the previous call, and the last failure since that was read.
    pub static LAST_STATUS: Cell<Status> = const { Cell::new(Status::Success) };
    pub static LAST_FAILURE: Cell<Status> = const { Cell::new(Status::Success) };
}

/// What an entry point can give. Plain `()` is the usual kind, which returns a `hipError_t` and records it.
pub trait Returned: Sized {
    type C: Debug;

    fn into_c(outcome: std::result::Result<Self, Status>) -> Self::C;
}

/// A function's own result. A failure gives the type's fallback, and nothing is recorded.
pub struct Plain<T>(pub T);

/// A look-up that programs try in the knowledge that it may fail. Its failure does not stick for `hipGetLastError`.
pub struct Probe;

pub trait Fallback: Debug {
    const FALLBACK: Self;
}

impl Returned for () {
    type C = Status;

    fn into_c(outcome: std::result::Result<(), Status>) -> Status {
        let status = outcome.err().unwrap_or(Status::Success);
        LAST_STATUS.set(status);
        if !matches!(status, Status::Success | Status::NotReady) {
            LAST_FAILURE.set(status);
        }
        status
    }
}

impl Returned for Probe {
    type C = Status;

    fn into_c(outcome: std::result::Result<Self, Status>) -> Status {
        let kept = LAST_FAILURE.get();
        let status = <()>::into_c(outcome.map(drop));
        if status == Status::NotFound {
            LAST_FAILURE.set(kept);
        }
        status
    }
}

impl<T: Fallback> Returned for Plain<T> {
    type C = T;

    fn into_c(outcome: std::result::Result<Self, Status>) -> T {
        outcome.map_or(T::FALLBACK, |Plain(value)| value)
    }
}

macro_rules! fallbacks {
    ($($type:ty = $value:expr;)*) => {$(
        impl Fallback for $type {
            const FALLBACK: Self = $value;
        }
    )*};
}

fallbacks! {
    () = ();
    i32 = -1;
    u16 = 0;
    u64 = 0;
    f32 = 0.0;
    Status = Status::Unknown;
    *const c_char = std::ptr::null();
    abi::hipChannelFormatDesc = Self { x: 0, y: 0, z: 0, w: 0, f: 0 };
}

/// Defines entry points. Each is generic over its row of `exports.txt`, so that several names can share one.
macro_rules! entry_points {
    ($(
        $(#[$meta:meta])*
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> Result$(<$returned:ty>)? $body:block
    )*) => {$(
        $(#[$meta])*
        pub extern "C" fn $name<const EXPORT: usize>(
            $($argument: $type),*
        ) -> <($($returned)?) as $crate::boundary::Returned>::C {
            fn body($($argument: $type),*) -> runtime::Result<($($returned)?)> $body
            let arguments = || vec![$(host::call_log::argument(stringify!($argument), &$argument)),*];
            $crate::boundary::cross(EXPORT, &arguments, &|| body($($argument),*))
        }
    )*};
}

/// Defines entry points that need GPUs. Their first parameter is the runtime, which the first of them starts.
///
/// They fail while the current GPU has a fault, unless the list starts with `whichever_gpu_is_current:`.
macro_rules! runtime_entry_points {
    (whichever_gpu_is_current: $($functions:tt)*) => {
        $crate::boundary::runtime_entry_points!(@$crate::start::runtime; $($functions)*);
    };
    (@$runtime:path; $(
        $(#[$meta:meta])*
        fn $name:ident($hip:ident: &Runtime $(, $argument:ident: $type:ty)* $(,)?)
            -> Result$(<$returned:ty>)? $body:block
    )*) => {
        $crate::boundary::entry_points!($(
            $(#[$meta])*
            fn $name($($argument: $type),*) -> Result$(<$returned>)? {
                let $hip = $runtime()?;
                $body
            }
        )*);
    };
    ($($functions:tt)*) => {
        $crate::boundary::runtime_entry_points!(@$crate::start::working_runtime; $($functions)*);
    };
}

pub(crate) use {entry_points, runtime_entry_points};

pub fn cross<T: Returned>(export: usize, arguments: &dyn Fn() -> Vec<String>, body: &dyn Fn() -> Result<T>) -> T::C {
    let (export, _unwatched) = (&EXPORTS[export], host::sanitizer::enter_library());
    let outer = DEFAULT_STREAM_IS_OWN.replace(export.has_own_stream);
    let call = process::watcher().map(|watcher| watcher.enter_call(export.name));
    let outcome = catch_unwind(AssertUnwindSafe(body));
    if let Some(watcher) = process::watcher() {
        let failure = outcome.as_ref().ok().and_then(|outcome| outcome.as_ref().err());
        crate::refusals::note_call(watcher, export.name, failure);
        watcher.settle();
    }
    drop(call);
    DEFAULT_STREAM_IS_OWN.set(outer);
    let outcome = outcome.unwrap_or_else(|_| Err(Status::Unknown.because("rosehip has a bug, described above")));

    let failure = outcome.as_ref().err().filter(|error| error.status != Status::NotReady);
    if let Some(error) = failure {
        host::sanitizer::call_program(|| logging::call_error_hook(error.status));
    }
    if !logging::is_on(failure.is_some()) {
        return T::into_c(outcome.map_err(|error| error.status));
    }
    let reason = failure.map(|error| error.reason.clone());
    let returned = T::into_c(outcome.map_err(|error| error.status));
    messages::say(host::call_log::line(&export.name.to_string_lossy(), &arguments(), &returned, reason.as_deref()));
    returned
}
