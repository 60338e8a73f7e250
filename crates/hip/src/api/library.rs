//! The library itself: errors, versions and finding functions.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use half::f16;
use runtime::{Error, Result, Status, require};

use crate::boundary::{LAST_FAILURE, LAST_STATUS, Plain, Returned, cross, entry_points};
use crate::exports::EXPORTS;
use crate::pointer::{Out, Text};
use crate::{logging, start};

entry_points!(
    fn hipInit(flags: u32) -> Result {
        require(flags == 0, "the flags are not 0")?;
        start::runtime().map(drop)
    }

    fn hipRuntimeGetVersion(version: Out<i32>) -> Result {
        version.set(start::version())
    }

    fn hipGetLastError() -> Result<Plain<Status>> {
        Ok(Plain(fault_or(last_error().replace(Status::Success))))
    }

    fn hipPeekAtLastError() -> Result<Plain<Status>> {
        Ok(Plain(fault_or(last_error().get())))
    }

    fn hipExtGetLastError() -> Result<Plain<Status>> {
        Ok(Plain(fault_or(LAST_STATUS.replace(Status::Success))))
    }

    fn hipGetErrorName(code: u32) -> Result<Plain<*const c_char>> {
        Ok(Plain(Status::from_code(code).unwrap_or(Status::Unknown).name().as_ptr()))
    }

    fn hipGetErrorString(code: u32) -> Result<Plain<*const c_char>> {
        Ok(Plain(Status::from_code(code).unwrap_or(Status::Unknown).text().as_ptr()))
    }

    fn hipDrvGetErrorName(code: u32, name: Out<*const c_char>) -> Result {
        name.set(known_status(code)?.name().as_ptr())
    }

    fn hipDrvGetErrorString(code: u32, text: Out<*const c_char>) -> Result {
        text.set(known_status(code)?.text().as_ptr())
    }

    fn hipGetProcAddress(name: Text, function: Out<*const ()>, version: i32, flags: u64, outcome: Out<u32>) -> Result {
        find(&name.name()?, function, version >= 600, flags, outcome)
    }

    fn hipGetDriverEntryPoint(name: Text, function: Out<*const ()>, flags: u64, outcome: Out<u32>) -> Result {
        find(&name.name()?, function, true, flags, outcome)
    }

    fn hipExtEnableLogging() -> Result {
        logging::IS_ENABLED.store(true, Relaxed);
        Ok(())
    }

    fn hipExtDisableLogging() -> Result {
        logging::IS_ENABLED.store(false, Relaxed);
        Ok(())
    }

    /// The size is reserved, and of the parts that the mask can name only the calls are logged.
    fn hipExtSetLoggingParams(level: u64, _size: u64, mask: u64) -> Result {
        const CALLS: u64 = 1;
        logging::AMD_LEVEL.store(if mask & CALLS == 0 { 0 } else { level }, Relaxed);
        Ok(())
    }

    fn hipApiName(id: u32) -> Result<Plain<*const c_char>> {
        Ok(Plain(EXPORTS.iter().find(|export| export.id == Some(id)).map_or(c"unknown", |export| export.name).as_ptr()))
    }

    fn amd_dbgapi_get_build_name() -> Result<Plain<*const c_char>> {
        Ok(Plain(concat!("rosehip ", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()))
    }

    fn amd_dbgapi_get_build_id() -> Result<Plain<u64>> {
        Ok(Plain(start::version() as u64))
    }

    fn __gnu_h2f_ieee(bits: u16) -> Result<Plain<f32>> {
        Ok(Plain(f16::from_bits(bits).to_f32()))
    }

    fn __gnu_f2h_ieee(value: f32) -> Result<Plain<u16>> {
        Ok(Plain(f16::from_f32(value).to_bits()))
    }
);

pub extern "C" fn unsupported<const EXPORT: usize>() -> <() as Returned>::C {
    let name = EXPORTS[EXPORT].name.to_string_lossy();
    cross(EXPORT, &Vec::new, &|| {
        Err::<(), _>(Status::NotSupported.because(format!("{name} is not supported")).announced())
    })
}

pub use unsupported as interop;

/// A debugger may stop here, or a program define its own. Every call that fails calls it.
pub extern "C" fn __hipOnError<const EXPORT: usize>(_failure: &abi::hipErrorInfo) {}

const PER_THREAD_STREAMS: u64 = abi::hipEnablePerThreadDefaultStream as u64;

/// Before HIP 7, a call that succeeds clears the error.
fn last_error() -> &'static std::thread::LocalKey<std::cell::Cell<Status>> {
    if start::major() >= 7 { &LAST_FAILURE } else { &LAST_STATUS }
}

/// Reading the current GPU's fault does not clear it.
fn fault_or(last: Status) -> Status {
    let fault = start::started_runtime().and_then(|hip| hip.current_gpu().require_working().err());
    fault.map_or(last, |fault| Error::from(fault).status)
}

fn known_status(code: u32) -> Result<Status> {
    Status::from_code(code).ok_or_else(|| Error::invalid("there is no such error"))
}

fn find(name: &str, function: Out<*const ()>, has_new_structs: bool, flags: u64, outcome: Out<u32>) -> Result {
    require(flags <= PER_THREAD_STREAMS, "the flags are unknown")?;
    let flags = if flags == 0 && runtime::thread::DEFAULT_STREAM_IS_OWN.get() { PER_THREAD_STREAMS } else { flags };
    let suffixes = [(has_new_structs, "R0600"), (flags == PER_THREAD_STREAMS, "_spt"), (true, "")];
    let mut names = suffixes.iter().filter(|(applies, _)| *applies).map(|(_, suffix)| format!("{name}{suffix}"));
    let export = names.find_map(|name| EXPORTS.iter().find(|export| export.name.to_bytes() == name.as_bytes()));
    function.set(export.map_or(std::ptr::null(), |export| export.function.0))?;
    outcome.offer(export.is_none().into());
    require(export.is_some(), "there is no such function")
}
