//! What surrounds every call: panics are stopped, errors turned into statuses and calls logged.

use std::ffi::CStr;
use std::fmt::{self, Debug};
use std::panic::{AssertUnwindSafe, catch_unwind};

use host::pointer::Interface;
use messages::Log;

use crate::{Error, Result, Status};

#[derive(Clone, Copy)]
pub struct OfHsa;

pub type In<T> = host::pointer::In<T, OfHsa>;
pub type Out<T> = host::pointer::Out<T, OfHsa>;
pub type Text = host::pointer::Text<OfHsa>;

impl Interface for OfHsa {
    type Error = Error;

    fn invalid(reason: &'static str) -> Error {
        Error::invalid(reason)
    }

    fn logs_results() -> bool {
        Log::Debug.is_on()
    }
}

/// `hsa_status_t`.
#[repr(transparent)]
pub struct Code(pub u32);

impl Debug for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Status::of_code(self.0) {
            Some((status, _)) => status.fmt(out),
            None => self.0.fmt(out),
        }
    }
}

/// What an entry point can give. Plain `()` is the usual kind, which returns a status.
pub trait Returned: Sized {
    type C: Debug;

    fn into_c(function: &CStr, outcome: Result<Self>) -> Self::C;
}

/// The result of a function that has no status. A failure gives zero, and is explained on standard error.
pub struct Plain<T>(pub T);

impl Returned for () {
    type C = Code;

    fn into_c(_: &CStr, outcome: Result) -> Code {
        Code(outcome.map_or_else(|error| error.code, |()| Status::Success as u32))
    }
}

impl<T: Debug + Default> Returned for Plain<T> {
    type C = T;

    fn into_c(function: &CStr, outcome: Result<Self>) -> T {
        outcome.map(|Plain(value)| value).unwrap_or_else(|error| {
            messages::say_first_cause(&format!("{} did nothing", function.to_string_lossy()), error.reason);
            T::default()
        })
    }
}

/// Defines entry points, which the front reaches as `rosehip_NAME`. The first parameter is the runtime, without which
/// they fail.
macro_rules! entry_points {
    ($(
        $(#[$meta:meta])*
        fn $name:ident($hsa:tt: &Hsa $(, $argument:ident: $type:ty)* $(,)?) -> Result$(<$returned:ty>)? $body:block
    )*) => {$(
        $(#[$meta])*
        #[allow(unused_parens, reason = "they stand for the unit type where nothing is returned")]
        #[unsafe(export_name = concat!("rosehip_", stringify!($name)))]
        pub extern "C" fn $name($($argument: $type),*) -> <($($returned)?) as $crate::boundary::Returned>::C {
            #[allow(clippy::too_many_arguments, reason = "HSA's functions have that many")]
            fn body($hsa: &'static $crate::Hsa, $($argument: $type),*) -> $crate::Result<($($returned)?)> $body
            let arguments = || vec![$(host::call_log::argument(stringify!($argument), &$argument)),*];
            let run = || body($crate::Hsa::running()?, $($argument),*);
            $crate::boundary::cross($crate::boundary::c_name!($name), &arguments, &run)
        }
    )*};
}

macro_rules! c_name {
    ($name:ident) => {
        const { $crate::boundary::c_string(concat!(stringify!($name), "\0")) }
    };
}

pub(crate) use {c_name, entry_points};

pub const fn c_string(terminated: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(terminated.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a name has no zero byte of its own"),
    }
}

pub fn cross<T: Returned>(
    name: &'static CStr,
    arguments: &dyn Fn() -> Vec<String>,
    body: &dyn Fn() -> Result<T>,
) -> T::C {
    let _unwatched = host::sanitizer::enter_library();
    let call = process::watcher().map(|watcher| watcher.enter_call(name));
    let outcome = catch_unwind(AssertUnwindSafe(body));
    drop(call);
    let outcome = outcome.unwrap_or_else(|_| Err(Status::Failed.because("rosehip has a bug, described above")));

    let failure = outcome.as_ref().err().filter(|error| error.code != Status::Break as u32);
    if !(if failure.is_some() { Log::Info } else { Log::Debug }).is_on() {
        return T::into_c(name, outcome);
    }
    let reason = failure.map(|error| error.reason.clone());
    let returned = T::into_c(name, outcome);
    messages::say(host::call_log::line(&name.to_string_lossy(), &arguments(), &returned, reason.as_deref()));
    returned
}

/// The bytes of an attribute's value. Their number differs from one attribute to the next.
pub struct Answer(Vec<u8>);

impl Answer {
    pub fn of(value: impl bytemuck::NoUninit) -> Self {
        Self(bytemuck::bytes_of(&value).to_vec())
    }

    /// With no terminator.
    pub fn letters(text: &str) -> Self {
        Self(text.into())
    }

    /// Zeros fill the array, and end the text.
    pub fn text(text: &str, array_bytes: usize) -> Self {
        let mut bytes: Vec<_> = text.bytes().take(array_bytes - 1).collect();
        bytes.resize(array_bytes, 0);
        Self(bytes)
    }

    pub fn write(self, out: Out<u8>) -> Result {
        match *self.0 {
            [a, b, c, d] => out.cast().set(u32::from_ne_bytes([a, b, c, d])),
            [a, b, c, d, e, f, g, h] => out.cast().set(u64::from_ne_bytes([a, b, c, d, e, f, g, h])),
            _ => out.set_list(self.0),
        }
    }
}
