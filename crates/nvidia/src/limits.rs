//! What a card cannot hold is refused by name, before the driver would refuse it with a number.

use device::{Fault, FaultKind};
use ptx::PtxTranslation;

use crate::card::Description;
use crate::channel::refusal;
use crate::driver::{Function, cuda, output};

/// Of a thread.
const MOST_STACK_BYTES: u64 = 511 << 10;
/// From CUDA 12.1 on, a kernel's parameters may be larger.
const LARGE_PARAMETERS_SINCE: i32 = 12_010;

fn check(card: &Description, what: &str, wanted: u64, most: u64) -> Result<(), Fault> {
    let words = || format!("it needs {wanted} {what}, and the {} has room for {most}", card.name);
    if wanted <= most { Ok(()) } else { Err(FaultKind::Resources(words()).into()) }
}

pub fn check_translation(card: &Description, translation: &PtxTranslation, lds_bytes: u32) -> Result<(), Fault> {
    let most_parameter_bytes = if card.driver_version >= LARGE_PARAMETERS_SINCE { 32_764 } else { 4096 };
    let header_bytes = (size_of::<ptx::abi::Header>() + ptx::abi::HEADER_ALIGNMENT) as u64;
    check(card, "bytes of arguments", translation.argument_bytes as u64, most_parameter_bytes - header_bytes)?;
    check(card, "bytes of stack for each thread", translation.stack_bytes, MOST_STACK_BYTES)?;
    check_lds(card, lds_bytes)
}

pub fn check_lds(card: &Description, bytes: u32) -> Result<(), Fault> {
    check(card, "bytes of LDS for each workgroup", bytes.into(), card.limits.shared_bytes_per_workgroup.into())
}

pub fn check_registers(card: &Description, function: Function, threads: u32) -> Result<(), Fault> {
    const REGISTERS: u32 = 4;
    let each = output(|count| (cuda().cuFuncGetAttribute)(count, REGISTERS, function)).map_err(refusal)?;
    check(card, "registers for each workgroup", u64::from(each) * u64::from(threads), card.limits.registers.into())
}

pub fn check_resident(
    card: &Description,
    function: Function,
    workgroups: u64,
    threads: u32,
    lds_bytes: u32,
) -> Result<(), Fault> {
    let ask = |count: &mut _| {
        (cuda().cuOccupancyMaxActiveBlocksPerMultiprocessor)(count, function, threads, lds_bytes.into())
    };
    let most = u64::from(output(ask).map_err(refusal)?) * u64::from(card.limits.multiprocessors);
    check(card, "workgroups to be resident at once", workgroups, most)
}
