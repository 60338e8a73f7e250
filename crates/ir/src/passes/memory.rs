//! Accesses whose addresses say more about them than their instructions do.

use semantics::{PRIVATE_APERTURE, SHARED_APERTURE, Space};

use crate::Primitive::{Add, High, Low, Select, ZeroExtend};
use crate::{AccessOperands, Effect, Graph, KernelInput, LaunchShape, LiftedKernel, Operator, Ordering, Value, Width};

/// A flat access whose aperture is known becomes an access to LDS or scratch.
pub fn resolve_flat(LiftedKernel { graph, live, effects, .. }: &mut LiftedKernel) {
    for &value in live.iter() {
        let Operator::Effect { id, .. } = graph[value].op else { continue };
        let (Effect::Load(access) | Effect::Store(access) | Effect::Atomic(access, _)) = &mut effects[id as usize]
        else {
            continue;
        };
        if access.space != Space::Flat {
            continue;
        }
        graph.place = graph[value].place;
        let AccessOperands { mask, address, in_range, data } = graph.access_operands(value);
        let data = data.to_vec();
        let high = graph.unary(High, address);
        access.space = match graph.constant_of(high).map(|high| high as u32) {
            Some(SHARED_APERTURE) => Space::Lds,
            Some(PRIVATE_APERTURE) => Space::Scratch,
            _ if graph[high].facts.max < SHARED_APERTURE.into() => Space::Global,
            _ => continue,
        };
        if access.space != Space::Global {
            let address = graph.unary(Low, address);
            graph.set_access_operands(value, AccessOperands { mask, address, in_range, data: &data });
        }
    }
}

/// Loads of arguments and of the dispatch packet become pure values, or constants where the shape fixes them. That is
/// sound since kernels can always read these, and can never write them.
pub fn read_arguments(kernel: &mut LiftedKernel) {
    for index in 0..kernel.live.len() {
        let field = kernel.live[index];
        let (load, offset) = match kernel.graph[field].op {
            Operator::Field(offset) => (kernel.graph[field].args[0], offset),
            _ => (field, 0),
        };
        let (address, bytes) = match (kernel.effect(load), kernel.access(load)) {
            (Some(Effect::LoadScalars(_)), Some((access, address))) => (address, access.bytes),
            (Some(Effect::Load(_)), Some((access, address))) if access.space == Space::Global => {
                (address, access.bytes)
            }
            _ => continue,
        };
        let LiftedKernel { graph, shape, .. } = kernel;
        graph.place = graph[load].place;
        let mut dword = |offset: u32| read(graph, shape, address, offset.into(), bytes.min(4).into());
        let (low, high) = (dword(offset), dword(offset + 4));
        if field == load {
            if let (Operator::Effect { ordering: ordering @ Ordering::Trapping, .. }, Some(_)) =
                (&mut graph[load].op, low)
            {
                *ordering = Ordering::Read;
            }
            continue;
        }
        let known =
            if graph[field].width == Width::W64 { low.zip(high).map(|(low, high)| graph.pack(low, high)) } else { low };
        known.inspect(|&known| graph.replace(field, known));
    }
}

/// Up to a dword at `address + offset`.
fn read(graph: &mut Graph, shape: &LaunchShape, address: Value, offset: u64, bytes: u64) -> Option<Value> {
    if let Operator::Input(input) = graph[address].op {
        return read_input(graph, shape, KernelInput::ALL[usize::from(input)], address, offset, bytes);
    }
    let [a, b] = graph.made_by(Add, address)?;
    if let Some(addend) = graph.constant_of(b) {
        return read(graph, shape, a, offset.wrapping_add(addend), bytes);
    }
    // A workgroup's size is read from one of two places, as it is whole or not.
    [(a, b), (b, a)].into_iter().find_map(|(base, choice)| {
        let [condition, yes, no] =
            graph.made_by(Select, graph.made_by(ZeroExtend, choice).map_or(choice, |[narrow]| narrow))?;
        let mut arm = |arm| read(graph, shape, base, offset.wrapping_add(graph.constant_of(arm)?), bytes);
        let (yes, no) = (arm(yes)?, arm(no)?);
        Some(graph.select(condition, yes, no))
    })
}

fn read_input(
    graph: &mut Graph,
    shape: &LaunchShape,
    input: KernelInput,
    base: Value,
    offset: u64,
    bytes: u64,
) -> Option<Value> {
    let size = match input {
        KernelInput::Arguments => shape.argument_bytes,
        KernelInput::DispatchPacket => 64,
        _ => return None,
    };
    let (start, within) = (u32::try_from(offset & !3).ok().filter(|&start| start < size)?, offset & 3);
    if within + bytes > 4 {
        return None;
    }
    let known = match (input, start) {
        (KernelInput::Arguments, _) => shape.known_arguments.iter().find(|known| known.0 == start).map(|known| known.1),
        (_, 4) => Some(shape.block[0] | shape.block[1] << 16),
        (_, 8) => Some(shape.block[2]),
        _ => None,
    };
    let dword = match known {
        Some(known) => graph.constant(Width::W32, known.into()),
        None => graph.read_only(base, start, Width::W32),
    };
    let shifted = graph.shift_right_constant(dword, 8 * within);
    Some(graph.and_constant(shifted, u64::MAX >> (64 - 8 * bytes)))
}
