//! Readers of code objects, executables and their symbols, and AMD's loader extension.

use std::fs::{self, File};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use platform::Handle;
use platform::handles::fresh_handle;

use super::{Visitor, given, iterate, visit};
use crate::agent::Agent;
use crate::boundary::{Answer, In, Out, Text, entry_points};
use crate::constants::*;
use crate::executable::{Executable, Source, Storage};
use crate::status::require;
use crate::{Error, Hsa, Result, Status};

/// It is given an executable, each of some handles, and the client's data.
type PartVisitor = Option<extern "C" fn(Handle, Handle, u64) -> u32>;

fn add_source(hsa: &Hsa, bytes: Vec<u8>, storage: Storage) -> Handle {
    hsa.executables.sources.insert(fresh_handle(), Arc::new(Source { bytes, storage }))
}

fn in_memory(hsa: &Hsa, bytes: In<u8>, size: usize) -> Result<Handle> {
    require(size != 0, "the size is 0")?;
    Ok(add_source(hsa, bytes.list(size)?.to_vec(), Storage::Memory { address: bytes.address() }))
}

/// Without a size it takes the rest of the file.
fn in_file(hsa: &Hsa, descriptor: i32, offset: u64, size: Option<u64>) -> Result<Handle> {
    let unreadable = |why: std::io::Error| Status::InvalidFile.because(format!("descriptor {descriptor}: {why}"));
    Status::InvalidFile.unless(descriptor >= 0, "the descriptor is negative")?;
    // SAFETY: the file is never closed here, and calls on a descriptor that is not open only fail.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
    let rest = file.metadata().map_err(unreadable)?.len().saturating_sub(offset);
    let size = size.unwrap_or(rest);
    Status::InvalidFile
        .unless((1..=rest.min(i32::MAX as u64)).contains(&size), "the file is empty, too short or over 2 GiB")?;
    let mut bytes = vec![0; size as usize];
    file.read_exact_at(&mut bytes, offset).map_err(unreadable)?;
    let path = fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap_or_default().display().to_string();
    Ok(add_source(hsa, bytes, Storage::File { descriptor, path, offset }))
}

fn source(hsa: &Hsa, handle: Handle, otherwise: Status) -> Result<Arc<Source>> {
    hsa.executables.sources.get(handle).ok_or_else(|| otherwise.because(format!("{handle:#x} has no code object")))
}

fn create(hsa: &Hsa, profile: u32, rounding_mode: u32, is_frozen: bool) -> Result<Handle> {
    require(
        profile <= HSA_PROFILE_FULL && rounding_mode <= HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR,
        "the profile or the mode is unknown",
    )?;
    let executable = Executable::new(profile, rounding_mode, is_frozen);
    Ok(hsa.executables.all.insert(executable.handle, Arc::new(executable)))
}

fn symbols(executable: &Executable, gpu: Option<&platform::Gpu>) -> Vec<Handle> {
    executable.loaded(gpu).iter().flat_map(|loaded| loaded.symbol_handles()).collect()
}

entry_points!(
    fn hsa_code_object_reader_create_from_memory(hsa: &Hsa, bytes: In<u8>, size: usize, reader: Out<Handle>) -> Result {
        reader.fill(|| in_memory(hsa, bytes, size))
    }

    fn hsa_code_object_reader_create_from_file(hsa: &Hsa, descriptor: i32, reader: Out<Handle>) -> Result {
        reader.fill(|| in_file(hsa, descriptor, 0, None))
    }

    fn hsa_code_object_reader_destroy(hsa: &Hsa, reader: Handle) -> Result {
        Status::InvalidCodeObjectReader
            .unless(hsa.executables.sources.remove(reader).is_some(), "there is no such reader")
    }

    fn hsa_code_object_deserialize(
        hsa: &Hsa,
        bytes: In<u8>,
        size: usize,
        _options: Text,
        object: Out<Handle>,
    ) -> Result {
        object.fill(|| in_memory(hsa, bytes, size))
    }

    fn hsa_code_object_destroy(hsa: &Hsa, object: Handle) -> Result {
        Status::InvalidCodeObject
            .unless(hsa.executables.sources.remove(object).is_some(), "there is no such code object")
    }

    fn hsa_executable_create(hsa: &Hsa, profile: u32, state: u32, _options: Text, executable: Out<Handle>) -> Result {
        require(state <= HSA_EXECUTABLE_STATE_FROZEN, "the state is unknown")?;
        executable.fill(|| {
            create(hsa, profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, state == HSA_EXECUTABLE_STATE_FROZEN)
        })
    }

    fn hsa_executable_create_alt(
        hsa: &Hsa,
        profile: u32,
        rounding_mode: u32,
        _options: Text,
        executable: Out<Handle>,
    ) -> Result {
        executable.fill(|| create(hsa, profile, rounding_mode, false))
    }

    fn hsa_executable_destroy(hsa: &Hsa, executable: Handle) -> Result {
        hsa.executables.destroy(executable)
    }

    fn hsa_executable_load_agent_code_object(
        hsa: &Hsa,
        executable: Handle,
        agent: Handle,
        reader: Handle,
        _options: Text,
        loaded: Out<Handle>,
    ) -> Result {
        let (executable, gpu) = (hsa.executables.get(executable)?, hsa.gpu(agent)?);
        hsa.load(&executable, gpu, &*source(hsa, reader, Status::InvalidCodeObjectReader)?).map(|it| loaded.offer(it))
    }

    fn hsa_executable_load_code_object(
        hsa: &Hsa,
        executable: Handle,
        agent: Handle,
        object: Handle,
        _options: Text,
    ) -> Result {
        let (executable, gpu) = (hsa.executables.get(executable)?, hsa.gpu(agent)?);
        hsa.load(&executable, gpu, &*source(hsa, object, Status::InvalidCodeObject)?).map(drop)
    }

    fn hsa_executable_global_variable_define(hsa: &Hsa, executable: Handle, name: Text, address: u64) -> Result {
        hsa.executables.get(executable)?.define(None, &name.name()?, address)
    }

    fn hsa_executable_agent_global_variable_define(
        hsa: &Hsa,
        executable: Handle,
        agent: Handle,
        name: Text,
        address: u64,
    ) -> Result {
        hsa.executables.get(executable)?.define(Some(hsa.gpu(agent)?), &name.name()?, address)
    }

    fn hsa_executable_freeze(hsa: &Hsa, executable: Handle, _options: Text) -> Result {
        hsa.executables.get(executable)?.freeze()
    }

    /// Loading has checked all that there is to check.
    fn hsa_executable_validate(hsa: &Hsa, executable: Handle, result: Out<u32>) -> Result {
        hsa.executables.get(executable).and_then(|_| result.set(0))
    }

    fn hsa_executable_validate_alt(hsa: &Hsa, executable: Handle, _options: Text, result: Out<u32>) -> Result {
        hsa.executables.get(executable).and_then(|_| result.set(0))
    }

    fn hsa_executable_get_info(hsa: &Hsa, executable: Handle, attribute: u32, value: Out<u8>) -> Result {
        let executable = hsa.executables.get(executable)?;
        Answer::of(match attribute {
            HSA_EXECUTABLE_INFO_PROFILE => executable.profile,
            HSA_EXECUTABLE_INFO_STATE => executable.is_frozen().into(),
            HSA_EXECUTABLE_INFO_DEFAULT_FLOAT_ROUNDING_MODE => executable.rounding_mode,
            _ => return Err(Error::unknown_attribute(attribute)),
        })
        .write(value)
    }

    fn hsa_executable_get_symbol_by_name(
        hsa: &Hsa,
        executable: Handle,
        name: Text,
        agent: In<Handle>,
        symbol: Out<Handle>,
    ) -> Result {
        let (executable, gpu) = (hsa.executables.get(executable)?, agent.optional().map(|it| hsa.gpu(it)).transpose()?);
        symbol.fill(|| executable.symbol_named(gpu, &name.name()?))
    }

    fn hsa_executable_get_symbol(
        hsa: &Hsa,
        executable: Handle,
        _module: Text,
        name: Text,
        agent: Handle,
        _convention: i32,
        symbol: Out<Handle>,
    ) -> Result {
        let (executable, gpu) = (hsa.executables.get(executable)?, (agent != 0).then(|| hsa.gpu(agent)).transpose()?);
        symbol.fill(|| executable.symbol_named(gpu, &name.name()?))
    }

    fn hsa_executable_symbol_get_info(hsa: &Hsa, symbol: Handle, attribute: u32, value: Out<u8>) -> Result {
        hsa.executables.symbol_info(symbol, attribute)?.write(value)
    }

    fn hsa_executable_iterate_symbols(hsa: &Hsa, executable: Handle, visitor: PartVisitor, data: u64) -> Result {
        let visitor = given(visitor)?;
        visit(symbols(&*hsa.executables.get(executable)?, None), |symbol| visitor(executable, symbol, data))
    }

    fn hsa_executable_iterate_agent_symbols(
        hsa: &Hsa,
        executable: Handle,
        agent: Handle,
        visitor: Option<extern "C" fn(Handle, Handle, Handle, u64) -> u32>,
        data: u64,
    ) -> Result {
        let (visitor, gpu) = (given(visitor)?, hsa.gpu(agent)?);
        visit(symbols(&*hsa.executables.get(executable)?, Some(gpu)), |symbol| visitor(executable, agent, symbol, data))
    }

    /// Every symbol of a GPU's code object belongs to its agent.
    fn hsa_executable_iterate_program_symbols(
        hsa: &Hsa,
        executable: Handle,
        visitor: PartVisitor,
        _data: u64,
    ) -> Result {
        given(visitor).and(hsa.executables.get(executable)).map(drop)
    }

    /// The result is a copy that has not been relocated.
    fn hsa_ven_amd_loader_query_host_address(hsa: &Hsa, address: u64, on_host: Out<u64>) -> Result {
        let copy = hsa.executables.loaded_at(address).and_then(|loaded| {
            loaded.code.object().bytes_at(address - loaded.handle()).map(|bytes| bytes.as_ptr() as u64)
        });
        on_host.set(copy.ok_or_else(|| Error::invalid(format!("no code object's contents are at {address:#x}")))?)
    }

    /// Each code object counts as one segment.
    fn hsa_ven_amd_loader_query_segment_descriptors(
        hsa: &Hsa,
        descriptors: Out<[u64; 8]>,
        count: Out<usize>,
    ) -> Result {
        let (all, room) = (hsa.executables.all_loaded(), count.input().get()?);
        require((room == 0) == descriptors.is_null(), "the list does not match its count")?;
        if room == 0 {
            return count.set(all.len());
        }
        Status::IncompatibleArguments.unless(room == all.len(), "the number of segments has changed")?;
        descriptors.set_list(all.iter().map(|loaded| {
            let (agent, bytes) = (Agent::Gpu(loaded.code.gpu).handle(), loaded.code.object().bytes());
            let (storage, size) =
                (HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY.into(), loaded.code.object().image_size());
            [
                agent,
                loaded.executable,
                storage,
                bytes.as_ptr() as u64,
                bytes.len() as u64,
                0,
                loaded.handle(),
                size as u64,
            ]
        }))
    }

    fn hsa_ven_amd_loader_query_executable(hsa: &Hsa, address: u64, executable: Out<Handle>) -> Result {
        let loaded = hsa.executables.loaded_at(address);
        executable.set(loaded.ok_or_else(|| Error::invalid(format!("no executable is at {address:#x}")))?.executable)
    }

    fn hsa_ven_amd_loader_executable_iterate_loaded_code_objects(
        hsa: &Hsa,
        executable: Handle,
        visitor: PartVisitor,
        data: u64,
    ) -> Result {
        let (visitor, all) = (given(visitor)?, hsa.executables.get(executable)?.loaded(None));
        visit(all.iter().map(|loaded| loaded.handle()), |loaded| visitor(executable, loaded, data))
    }

    fn hsa_ven_amd_loader_loaded_code_object_get_info(
        hsa: &Hsa,
        loaded: Handle,
        attribute: u32,
        value: Out<u8>,
    ) -> Result {
        let found = hsa.executables.loaded_at(loaded).filter(|found| found.handle() == loaded);
        found
            .ok_or_else(|| Status::InvalidCodeObject.because("no such code object is loaded"))?
            .info(attribute)?
            .write(value)
    }

    fn hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(
        hsa: &Hsa,
        descriptor: i32,
        offset: u64,
        size: u64,
        reader: Out<Handle>,
    ) -> Result {
        reader.fill(|| in_file(hsa, descriptor, offset, Some(size)))
    }

    fn hsa_ven_amd_loader_iterate_executables(hsa: &Hsa, visitor: Visitor, data: u64) -> Result {
        iterate(hsa.executables.all.all().iter().map(|executable| executable.handle), visitor, data)
    }
);
