//! The program's pointers.
//!
//! A value of these types comes from a C caller, as an argument or inside a struct. So it is null, which is checked, or
//! as valid as the called function's documentation demands. Every access here rests on that.

use std::ffi::{CStr, c_char};
use std::fmt;
use std::marker::PhantomData;

/// The C interface that a pointer has come through.
pub trait Interface {
    type Error;

    fn invalid(reason: &'static str) -> Self::Error;

    /// Whether the log of calls shows the results that they write.
    fn logs_results() -> bool;
}

type Result<T, I> = std::result::Result<T, <I as Interface>::Error>;

/// `const T *`
#[repr(transparent)]
pub struct In<T, I>(*const T, PhantomData<I>);

/// `T *`, for a result.
#[repr(transparent)]
pub struct Out<T, I>(*mut T, PhantomData<I>);

/// `const char *`
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<I>(*const c_char, PhantomData<I>);

const NULL_POINTER: &str = "a pointer is null";

fn require<I: Interface>(condition: bool, reason: &'static str) -> Result<(), I> {
    if condition { Ok(()) } else { Err(I::invalid(reason)) }
}

impl<T: Copy, I: Interface> In<T, I> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// For where the function's documentation says what the pointer really points at.
    pub fn cast<U>(self) -> In<U, I> {
        In(self.0.cast(), PhantomData)
    }

    pub fn element(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index), PhantomData) }
    }

    pub fn optional(self) -> Option<T> {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn get(self) -> Result<T, I> {
        self.optional().ok_or_else(|| I::invalid(NULL_POINTER))
    }

    /// An empty list may be null.
    pub fn list(&self, count: usize) -> Result<&[T], I> {
        if count == 0 {
            return Ok(&[]);
        }
        require::<I>(!self.is_null() && self.0.is_aligned(), "a list is null or not aligned")?;
        require::<I>(count <= i32::MAX as usize, "a list's length is absurd")?;
        // SAFETY: see the module's comment. The slice lasts no longer than the call.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl<T, I> In<T, I> {
    /// Takes a pointer from a field of a struct that the program has passed.
    pub fn of_field(address: u64) -> Self {
        Self(address as *const T, PhantomData)
    }
}

impl<T: Copy + fmt::Debug, I: Interface> Out<T, I> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// For where the function's documentation says what the pointer really points at.
    pub fn cast<U>(self) -> Out<U, I> {
        Out(self.0.cast(), PhantomData)
    }

    /// For an argument that is read as well.
    pub fn input(self) -> In<T, I> {
        In(self.0, PhantomData)
    }

    /// For a result that the program need not ask for.
    pub fn offer(self, value: T) {
        if !self.is_null() {
            if size_of::<T>() <= size_of::<u64>() && I::logs_results() {
                crate::call_log::add_result(&value);
            }
            // SAFETY: see the module's comment.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    pub fn set(self, value: T) -> Result<(), I> {
        self.fill(|| Ok(value))
    }

    /// Does not call `make` if there is nowhere to put what it makes.
    pub fn fill(self, make: impl FnOnce() -> Result<T, I>) -> Result<(), I> {
        if self.is_null() { Err(I::invalid(NULL_POINTER)) } else { make().map(|value| self.offer(value)) }
    }

    pub fn set_list(self, values: impl IntoIterator<Item = T>) -> Result<(), I> {
        require::<I>(!self.is_null(), "a list is null")?;
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: see the module's comment.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
        Ok(())
    }

    /// Changes a struct in place.
    pub fn update<R>(self, change: impl FnOnce(&mut T) -> Result<R, I>) -> Result<R, I> {
        let mut value = self.input().get()?;
        let result = change(&mut value);
        self.offer(value);
        result
    }
}

impl<I: Interface> Out<u8, I> {
    /// Cuts the text short if it must, and terminates it.
    pub fn set_text(self, text: &str, room: i32) -> Result<(), I> {
        require::<I>(room > 0, "the buffer has no room")?;
        self.set_list(text.bytes().take(room as usize - 1).chain([0]))
    }
}

impl<I: Interface> Text<I> {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// Refuses an empty string.
    pub fn get(&self) -> Result<&CStr, I> {
        // SAFETY: see the module's comment. The string lasts no longer than the call.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) });
        text.filter(|text| !text.is_empty()).ok_or_else(|| I::invalid("a string is null or empty"))
    }

    pub fn name(&self) -> Result<std::borrow::Cow<'_, str>, I> {
        Ok(self.get()?.to_string_lossy())
    }

    pub fn path(&self) -> Result<&std::path::Path, I> {
        Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.get()?.to_bytes()).as_ref())
    }
}

impl<I: Interface> fmt::Debug for Text<I> {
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
        impl<T, I> Clone for $pointer<T, I> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T, I> Copy for $pointer<T, I> {}

        impl<T, I> fmt::Debug for $pointer<T, I> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

pointer_traits!(In Out);
