//! The program's pointers.
//!
//! A value of these types comes from a C caller, as an argument or inside a struct. So it is null, which is checked, or
//! as valid as the called function's documentation demands. Every access here rests on that.

use std::ffi::{CStr, c_char};
use std::fmt;

use runtime::{Error, HostFunction, Result, require};

use crate::logging;

/// `const T *`
#[repr(transparent)]
pub struct In<T>(*const T);

/// `T *`, for a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// `const char *`
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

fn null_pointer() -> Error {
    Error::invalid("a pointer is null")
}

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// For where HIP's documentation says what the pointer really points at.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub fn element(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    pub fn optional(self) -> Option<T> {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn get(self) -> Result<T> {
        self.optional().ok_or_else(null_pointer)
    }

    /// An empty list may be null.
    pub fn list(&self, count: usize) -> Result<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        require(!self.is_null() && self.0.is_aligned(), "a list is null or not aligned")?;
        require(count <= i32::MAX as usize, "a list's length is absurd")?;
        // SAFETY: see the module's comment. The slice lasts no longer than the call.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl<T> In<T> {
    /// Takes a pointer from a field of a struct that the program has passed.
    pub fn of_field(address: u64) -> Self {
        Self(address as *const T)
    }
}

/// Takes a function from a struct that the program has passed.
pub fn host_function(parameters: abi::hipHostNodeParams) -> HostFunction {
    // SAFETY: see the module's comment. The option is a pointer that may be null.
    let function: Option<extern "C" fn(u64)> = unsafe { std::mem::transmute(parameters.function) };
    HostFunction { function, data: parameters.userData }
}

impl<T: Copy + fmt::Debug> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// For where HIP's documentation says what the pointer really points at.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// For an argument that is read as well.
    pub fn input(self) -> In<T> {
        In(self.0)
    }

    /// For a result that the program need not ask for.
    pub fn offer(self, value: T) {
        if !self.is_null() {
            if size_of::<T>() <= size_of::<u64>() {
                logging::trace_result(&value);
            }
            // SAFETY: see the module's comment.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    pub fn set(self, value: T) -> Result {
        self.fill(|| Ok(value))
    }

    /// Does not call `make` if there is nowhere to put what it makes.
    pub fn fill(self, make: impl FnOnce() -> Result<T>) -> Result {
        if self.is_null() { Err(null_pointer()) } else { make().map(|value| self.offer(value)) }
    }

    pub fn set_list(self, values: impl IntoIterator<Item = T>) -> Result {
        require(!self.is_null(), "a list is null")?;
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: see the module's comment.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
        Ok(())
    }

    /// Changes a struct in place.
    pub fn update<R>(self, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut value = self.input().get()?;
        let result = change(&mut value);
        self.offer(value);
        result
    }
}

impl Out<u8> {
    /// Cuts the text short if it must, and terminates it.
    pub fn set_text(self, text: &str, room: i32) -> Result {
        require(room > 0, "the buffer has no room")?;
        self.set_list(text.bytes().take(room as usize - 1).chain([0]))
    }
}

impl Text {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// Refuses an empty string.
    pub fn get(&self) -> Result<&CStr> {
        // SAFETY: see the module's comment. The string lasts no longer than the call.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) });
        text.filter(|text| !text.is_empty()).ok_or_else(|| Error::invalid("a string is null or empty"))
    }

    pub fn name(&self) -> Result<std::borrow::Cow<'_, str>> {
        Ok(self.get()?.to_string_lossy())
    }

    pub fn path(&self) -> Result<&std::path::Path> {
        Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.get()?.to_bytes()).as_ref())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            Ok(text) => text.fmt(formatter),
            Err(_) => self.0.fmt(formatter),
        }
    }
}

/// Deriving these would ask the same of `T`.
macro_rules! pointer_traits {
    ($($pointer:ident)*) => {$(
        impl<T> Clone for $pointer<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $pointer<T> {}

        impl<T> fmt::Debug for $pointer<T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

pointer_traits!(In Out);
