//! The C functions. Where HSA has a name for each memory order, the list of exports leads all of them to the strongest.

mod copies;
mod executables;
mod extensions;
mod images;
mod memory;
mod queues;
mod signals;
mod system;
mod virtual_memory;

use host::sanitizer::call_program;
use platform::Handle;

use crate::agent::Agent;
use crate::boundary::{In, c_name, cross};
use crate::status::{of_callback, require};
use crate::{Error, Hsa, Result, Status};

/// It is given each of some handles, and the client's data.
type Visitor = Option<extern "C" fn(Handle, u64) -> u32>;

fn given<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| Error::invalid("the callback is null"))
}

fn visit(handles: impl IntoIterator<Item = Handle>, call: impl Fn(Handle) -> u32) -> Result {
    handles.into_iter().try_for_each(|handle| of_callback(call_program(|| call(handle))))
}

fn iterate(handles: impl IntoIterator<Item = Handle>, visitor: Visitor, data: u64) -> Result {
    let visitor = given(visitor)?;
    visit(handles, |handle| visitor(handle, data))
}

fn agents(hsa: &Hsa, list: In<Handle>, count: u32) -> Result<Vec<Agent>> {
    list.list(count as usize)?.iter().map(|&handle| hsa.agent(handle)).collect()
}

fn distinct_agents(hsa: &Hsa, list: In<Handle>, count: u32) -> Result {
    let all = agents(hsa, list, count)?;
    require(all.iter().enumerate().all(|(index, agent)| !all[..index].contains(agent)), "an agent is listed twice")
}

macro_rules! unsupported {
    ($($name:ident)*) => {$(
        #[unsafe(export_name = concat!("rosehip_", stringify!($name)))]
        extern "C" fn $name() -> crate::boundary::Code {
            let refusal = concat!(stringify!($name), " is not implemented");
            cross::<()>(c_name!($name), &Vec::new, &|| Err(Status::NotSupported.because(refusal).announced()))
        }
    )*};
}

include!(concat!(env!("OUT_DIR"), "/unsupported.rs"));
