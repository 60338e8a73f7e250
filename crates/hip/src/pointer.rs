//! The program's pointers, with HIP's errors.

use host::pointer::Interface;
use runtime::{Error, HostFunction};

#[derive(Clone, Copy)]
pub struct Hip;

pub type In<T> = host::pointer::In<T, Hip>;
pub type Out<T> = host::pointer::Out<T, Hip>;
pub type Text = host::pointer::Text<Hip>;

impl Interface for Hip {
    type Error = Error;

    fn invalid(reason: &'static str) -> Error {
        Error::invalid(reason)
    }

    fn logs_results() -> bool {
        crate::logging::is_on(false)
    }
}

/// Takes a function from a struct that the program has passed.
pub fn host_function(parameters: abi::hipHostNodeParams) -> HostFunction {
    // SAFETY: the program has passed it as such a function. The option is a pointer that may be null.
    let function: Option<extern "C" fn(u64)> = unsafe { std::mem::transmute(parameters.function) };
    HostFunction { function, data: parameters.userData }
}
