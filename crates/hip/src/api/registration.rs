//! What the compiler's constructors call, before `main`.

use process::code::Wrapper;
use runtime::program::registry;
use runtime::{Error, Handle};

use crate::boundary::{Plain, entry_points};
use crate::pointer::{In, Out, Text};
use crate::start;

entry_points!(
    fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> Result<Plain<Handle>> {
        let binary = wrapper.get()?.binary().map_err(|failure| Error::from(failure).announced())?;
        Ok(Plain(registry::register_binary(binary)))
    }

    fn __hipUnregisterFatBinary(binary: Handle) -> Result<Plain<()>> {
        registry::unregister_binary(binary, start::started_runtime()).map(Plain)
    }

    fn __hipRegisterFunction(binary: Handle, key: u64, name: Text) -> Result<Plain<()>> {
        registry::register_kernel(binary, key, name.address());
        Ok(Plain(()))
    }

    fn __hipRegisterVar(binary: Handle, key: u64, name: Text) -> Result<Plain<()>> {
        registry::register_variable(binary, key, name.address());
        Ok(Plain(()))
    }

    /// Host code reads `slot` with no further call, so the storage must exist at once.
    fn __hipRegisterManagedVar(
        binary: Handle,
        slot: Out<u64>,
        initial: In<u8>,
        name: Text,
        size: usize,
        alignment: u32,
    ) -> Result<Plain<()>> {
        // Whole pages of its own, which a back end can register with no neighbours.
        let alignment = (alignment as usize).max(device::PAGE as usize);
        let bytes = vec![0u8; size.next_multiple_of(alignment) + 2 * alignment].leak();
        let skipped = bytes.as_ptr().align_offset(alignment);
        bytes[skipped..][..size].copy_from_slice(initial.list(size)?);
        let start = bytes[skipped..].as_mut_ptr() as u64;
        slot.set(start)?;
        registry::register_managed_variable(
            binary,
            slot.input().address(),
            name.address(),
            start..start + size.max(1) as u64,
        );
        start::started_runtime().inspect(|runtime| runtime.adopt_managed_variables());
        Ok(Plain(()))
    }
);
