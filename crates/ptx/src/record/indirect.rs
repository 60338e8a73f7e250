//! Finding the functions whose addresses a code object takes.

use codeobj::CodeObject;
use isa::{Op, Place};
use rustc_hash::FxHashSet;
use target::{Architecture, WaveSize};

/// Where they start.
pub fn indirect_targets(architecture: Architecture, wave_size: WaveSize, object: &CodeObject<'_>) -> Vec<u64> {
    let is_kernel = |name: &str| object.symbol(&format!("{name}.kd")).is_some();
    if object.functions().all(|function| is_kernel(function.name)) {
        return Vec::new();
    }
    let mut taken = in_data(object);
    let decode = |pc| isa::decode(architecture, wave_size, object.bytes_at(pc)?).ok();
    object.functions().for_each(|function| in_code(&decode, function.address, function.size, &mut taken));
    let callable = object.functions().filter(|function| taken.contains(&function.address) && !is_kernel(function.name));
    callable.map(|function| function.address).collect()
}

/// The pointers that loading writes, as into a table of virtual functions.
fn in_data(object: &CodeObject<'_>) -> FxHashSet<u64> {
    const SOME_BASE: u64 = 0x1234 << 32;
    let mut image = vec![0u64; object.image_size().div_ceil(8)];
    let bytes = &mut bytemuck::cast_slice_mut(&mut image)[..object.image_size()];
    // An image that cannot be written cannot be loaded either, and says so then.
    let _ = object.write_image(bytes, SOME_BASE);
    image.into_iter().filter(|word| word >> 32 == SOME_BASE >> 32).map(|word| word - SOME_BASE).collect()
}

/// The addresses that a function works out from its PC, unless all that it does with one is to call it.
fn in_code(decode: &dyn Fn(u64) -> Option<isa::Inst>, start: u64, size: u64, taken: &mut FxHashSet<u64>) {
    // Each register that holds an address, and whether it has been called.
    let (mut pc, mut base, mut held) = (start, None, Vec::<(Place, u64, bool)>::new());
    while let Some(inst) = decode(pc).filter(|_| pc < start + size) {
        pc += u64::from(inst.size);
        let is_call = matches!(inst.op, Op::s_swappc_b64 | Op::s_setpc_b64 | Op::s_swap_pc_i64 | Op::s_set_pc_i64);
        held.retain_mut(|(place, address, was_called)| {
            let (is_read, is_lost) = (inst.src.iter().any(|source| source.place == *place), inst.dst.place == *place);
            *was_called |= is_read && is_call;
            if is_read && !is_call || is_lost && !*was_called {
                taken.insert(*address);
            }
            !is_lost
        });
        if matches!(inst.op, Op::s_getpc_b64 | Op::s_get_pc_i64) {
            base = Some((inst.dst.place, pc));
        } else if inst.src[1].place == Place::Literal
            && let Some((place, from)) = base.take_if(|(place, _)| *place == inst.src[0].place)
        {
            held.push((place, from.wrapping_add_signed(inst.literal.cast_signed().into()), false));
        }
    }
    taken.extend(held.into_iter().filter(|&(.., was_called)| !was_called).map(|(_, address, _)| address));
}
