//! Contexts, which the driver-style API has in place of devices.

use std::sync::atomic::Ordering::Relaxed;

use runtime::{Handle, Status};

use super::OrStatus;
use super::device::enable_peer_access;
use crate::boundary::runtime_entry_points;
use crate::pointer::Out;

runtime_entry_points!(
    fn hipCtxEnablePeerAccess(hip: &Runtime, peer: Handle, flags: u32) -> Result {
        enable_peer_access(hip, hip.context(peer), flags)
    }

    fn hipCtxDisablePeerAccess(hip: &Runtime, peer: Handle) -> Result {
        hip.set_peer_access(hip.context(peer)?, false)
    }
);

runtime_entry_points!(
    whichever_gpu_is_current:

    fn hipCtxCreate(hip: &Runtime, context: Out<Handle>, flags: u32, device: i32) -> Result {
        let gpu = hip.gpu(device).or_status(Status::InvalidValue)?;
        context.set(hip.primary(gpu).handle)?;
        hip.primary(gpu).flags.store(flags, Relaxed);
        hip.push_context(gpu);
        Ok(())
    }

    fn hipCtxDestroy(hip: &Runtime, context: Handle) -> Result {
        hip.context(context).or_status(Status::InvalidValue).map(|gpu| hip.destroy_context(gpu))
    }

    fn hipCtxPushCurrent(hip: &Runtime, context: Handle) -> Result {
        hip.context(context).map(|gpu| hip.push_context(gpu))
    }

    fn hipCtxPopCurrent(hip: &Runtime, context: Out<Handle>) -> Result {
        let gpu = hip.pop_context().ok_or_else(|| Status::InvalidContext.because("the thread has no context"))?;
        context.offer(hip.primary(gpu).handle);
        Ok(())
    }

    fn hipCtxSetCurrent(hip: &Runtime, context: Handle) -> Result {
        let gpu = (context != 0).then(|| hip.context(context)).transpose()?;
        hip.pop_context();
        gpu.inspect(|gpu| hip.push_context(gpu));
        Ok(())
    }

    fn hipCtxGetCurrent(hip: &Runtime, context: Out<Handle>) -> Result {
        context.set(hip.primary(hip.current_gpu()).handle)
    }

    fn hipCtxGetApiVersion(hip: &Runtime, context: Handle, version: Out<i32>) -> Result {
        hip.context(context).and_then(|_| version.set(crate::start::version()))
    }

    fn hipDevicePrimaryCtxRetain(hip: &Runtime, context: Out<Handle>, device: i32) -> Result {
        context.set(hip.primary(hip.gpu(device)?).handle)
    }

    /// A GPU's context lasts as long as the process.
    fn hipDevicePrimaryCtxRelease(hip: &Runtime, device: i32) -> Result {
        hip.gpu(device).map(drop)
    }

    /// As in AMD's runtime, only `hipDeviceReset` frees anything.
    fn hipDevicePrimaryCtxReset(hip: &Runtime, device: i32) -> Result {
        hip.synchronize_gpu(hip.gpu(device)?)
    }

    fn hipDevicePrimaryCtxGetState(hip: &Runtime, device: i32, flags: Out<u32>, is_active: Out<i32>) -> Result {
        is_active.offer(hip.gpu(device)?.is_active().into());
        flags.offer(0);
        Ok(())
    }

    fn hipDevicePrimaryCtxSetFlags(hip: &Runtime, device: i32, _flags: u32) -> Result {
        hip.gpu(device).and(Err(Status::ContextAlreadyInUse.because("a primary context is always in use")))
    }
);
