//! The handlers of plain loads and stores. Unless all active lanes lie within LDS, within scratch or in one region that
//! needs no guard, they do nothing, and have the instruction run in full.

use std::arch::x86_64::*;

use bytemuck::cast;
use isa::{Encoding, sgpr};
use semantics::plain::{Base, PlainTransfer, scratch_buffer_offset};
use semantics::{PRIVATE_APERTURE, SHARED_APERTURE};
use target::WaveSize;

use super::arithmetic::write_half;
use super::control::{StepPointer, run_in_full};
use super::dispatch::{Early, File, Handler, Next, Operation};
use crate::Interpreter;
use crate::memory::prefetch;
use crate::program::Step;
use crate::regions::Hint;
use crate::rows::{Avx2, Row};
use crate::storage::{RegisterFile, spare_sgpr};
use crate::window::{Span, all_within};

/// The early rows are the first data registers of the two pieces.
struct Operands {
    step: StepPointer,
    /// Those of the two pieces. An access to global memory has its [`PlainTransfer::signed_scale`] second, or zero.
    offsets: [i32; 2],
}

/// Gives the instance of a handler for a size of access, a wave size and a direction.
macro_rules! instance {
    ($handler:ident, $plain:ident, $wave_size:ident; $($bytes:literal)*) => {{
        let handler: Handler<Operands> = match ($plain.bytes, $wave_size, $plain.is_load) {
            $(
                ($bytes, WaveSize::Wave32, true) => $handler::<$bytes, 4, true>,
                ($bytes, WaveSize::Wave32, false) => $handler::<$bytes, 4, false>,
                ($bytes, WaveSize::Wave64, true) => $handler::<$bytes, 8, true>,
                ($bytes, WaveSize::Wave64, false) => $handler::<$bytes, 8, false>,
            )*
            _ => return None,
        };
        handler
    }};
}

/// An access to global memory prefetches what it will touch so many times later, if it keeps its stride.
const PREFETCH_DISTANCE: u64 = 4;
/// Stands for the scalar base of an address that has its high word in a vector register.
const HIGH_WORD: u8 = u8::MAX;
/// Stands for the descriptor of an access to scratch that has none.
const NO_DESCRIPTOR: u8 = u8::MAX;

pub fn transfer(
    plain: &PlainTransfer,
    step: &Step,
    wave_size: WaveSize,
    hint: impl FnOnce() -> Hint,
) -> Option<Operation> {
    let address = u8::try_from(plain.address.unwrap_or(0)).ok()?;
    let in_scratch = |descriptor, offset: Option<u8>| {
        [address, offset.unwrap_or(spare_sgpr::ZERO), descriptor, plain.address.is_some().into()]
    };
    let (handler, bytes) = match plain.base {
        Base::Lds if plain.second.is_some() => (instance!(lds_twice, plain, wave_size; 4 8), [address, 0, 0, 0]),
        Base::Lds => (instance!(lds, plain, wave_size; 1 2 4 8 12 16), [address, 0, 0, 0]),
        Base::Sgprs(_) | Base::HighWord => {
            let base = if let Base::Sgprs(first) = plain.base { first } else { HIGH_WORD };
            (
                instance!(global, plain, wave_size; 1 2 4 8 12 16),
                [address, base, hint().0, (step.inst.encoding == Encoding::Flat).into()],
            )
        }
        Base::Scratch(_) | Base::Buffer { .. } => {
            let bytes = match plain.base {
                Base::Buffer { descriptor, scalar_offset } => in_scratch(descriptor, scalar_offset),
                Base::Scratch(offset) => in_scratch(NO_DESCRIPTOR, offset),
                _ => return None,
            };
            let piece = PlainTransfer { bytes: plain.bytes.min(4), ..*plain };
            let early = Early::new([Row::register(plain.first.data, wave_size); 2], bytes);
            // The second offset is free to count the bytes.
            let operands = Operands { step: StepPointer::new(step), offsets: [plain.first.offset, plain.bytes.into()] };
            return Some(Operation::new(instance!(scratch, piece, wave_size; 1 2 4), early, operands));
        }
    };
    let data = [plain.first, plain.second.unwrap_or(plain.first)].map(|piece| Row::register(piece.data, wave_size));
    let offsets =
        [plain.first.offset, plain.second.map_or(plain.signed_scale.unwrap_or(0).into(), |piece| piece.offset)];
    Some(Operation::new(handler, Early::new(data, bytes), Operands { step: StepPointer::new(step), offsets }))
}

#[inline(always)]
fn active_lanes<const GROUPS: usize>(file: &RegisterFile) -> u64 {
    if GROUPS == 4 { file.sgpr(sgpr::EXEC).into() } else { file.sgpr_pair(sgpr::EXEC) }
}

/// The row of the register that lies `later` registers after that of `row`.
#[inline(always)]
fn after<const GROUPS: usize>(Row(start): Row, later: u16) -> Row {
    Row(start.wrapping_add(later * 8 * GROUPS as u16))
}

#[inline(always)]
fn move_piece<const SIZE: usize, const GROUPS: usize, const IS_LOAD: bool>(
    span: Span,
    file: &mut RegisterFile,
    data: Row,
) {
    let registers = [data, after::<GROUPS>(data, 1), after::<GROUPS>(data, 2), after::<GROUPS>(data, 3)];
    if IS_LOAD {
        span.load_sized::<SIZE, GROUPS>(file, registers)
    } else {
        span.store_sized::<SIZE, GROUPS>(file, registers)
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn lds<const SIZE: usize, const GROUPS: usize, const IS_LOAD: bool>(
    file: File,
    early: Early,
    operands: &Operands,
    m: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter's wave is not used until `file` has been used for the last time.
    let file = unsafe { file.get() };
    let (exec, addresses) = (active_lanes::<GROUPS>(file), after::<GROUPS>(Row(0), early.bytes()[0].into()));
    let window = (m.memory.lds_window(), operands.offsets[0].wrapping_neg() as u32);
    let Some(span) = Span::new::<SIZE, GROUPS>(Avx2::in_use(), file, addresses, exec, window, 0) else {
        return run_in_full(operands.step, m);
    };
    move_piece::<SIZE, GROUPS, IS_LOAD>(span, file, early.rows()[0]);
    Next::FOLLOWING
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn lds_twice<const SIZE: usize, const GROUPS: usize, const IS_LOAD: bool>(
    file: File,
    early: Early,
    &Operands { step, offsets: [first, second] }: &Operands,
    m: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter's wave is not used until `file` has been used for the last time.
    let file = unsafe { file.get() };
    let (exec, addresses) = (active_lanes::<GROUPS>(file), after::<GROUPS>(Row(0), early.bytes()[0].into()));
    if exec == 0 {
        return Next::FOLLOWING;
    }
    // One span covers both pieces.
    let (lower, upper) = (first.min(second) as u32, first.max(second) as u32);
    let window = (m.memory.lds_window(), lower.wrapping_neg());
    let Some(span) = Span::new::<SIZE, GROUPS>(Avx2::in_use(), file, addresses, exec, window, upper - lower) else {
        return run_in_full(step, m);
    };
    move_piece::<SIZE, GROUPS, IS_LOAD>(span.shifted(first as u32 - lower), file, early.rows()[0]);
    move_piece::<SIZE, GROUPS, IS_LOAD>(span.shifted(second as u32 - lower), file, early.rows()[1]);
    Next::FOLLOWING
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn global<const SIZE: usize, const GROUPS: usize, const IS_LOAD: bool>(
    file: File,
    early: Early,
    operands: &Operands,
    m: &mut Interpreter,
) -> Next {
    let Operands { step, offsets: [offset, scale] } = *operands;
    // SAFETY: the interpreter's wave is not used until `file` has been used for the last time.
    let file = unsafe { file.get() };
    let (exec, [address, base, hint, _]) = (active_lanes::<GROUPS>(file), early.bytes());
    if exec == 0 {
        return Next::FOLLOWING;
    }
    let (mut low, leader) = (after::<GROUPS>(Row(0), address.into()), exec.trailing_zeros() as usize % 64);
    let origin = if base == HIGH_WORD {
        let high = after::<GROUPS>(low, 1);
        let word = file.lanes(high)[leader];
        if !all_within::<GROUPS>(Avx2::in_use(), file, high, exec, word, 0) {
            return run_in_full(step, m);
        }
        if word >= SHARED_APERTURE {
            return in_aperture::<SIZE, GROUPS, IS_LOAD>(word, early, operands, m);
        }
        u64::from(word) << 32
    } else {
        if scale != 0 {
            let Some(scaled) = scaled::<GROUPS>(file, low, exec, scale as u32) else { return run_in_full(step, m) };
            low = scaled;
        }
        file.sgpr_pair(base)
    };
    let origin = origin.wrapping_add(m.memory.displacement);
    let (origin, first) = (origin.wrapping_add_signed(offset.into()), file.lanes(low)[leader]);
    let address = origin.wrapping_add(first.into());
    let Some(window) = m.memory.guessed_window_around(Hint(hint), origin, first) else {
        return guess_again(address, early, operands, m, global::<SIZE, GROUPS, IS_LOAD>);
    };
    let Some(span) = Span::new::<SIZE, GROUPS>(Avx2::in_use(), file, low, exec, window, 0) else {
        return run_in_full(step, m);
    };
    // The CPU looks only a few instructions ahead of an interpreter, so it would wait for each miss of the cache.
    let stride = address.wrapping_sub(std::mem::replace(&mut m.memory.regions.guess(Hint(hint)).last, address));
    for line in 0..(SIZE * GROUPS).div_ceil(8).min(4) as u64 {
        prefetch(address.wrapping_add(stride.wrapping_mul(PREFETCH_DISTANCE)).wrapping_add(64 * line));
    }
    move_piece::<SIZE, GROUPS, IS_LOAD>(span, file, early.rows()[0]);
    Next::FOLLOWING
}

/// A row with the signed offsets times `scale`, if no active lane's is negative or overflows.
#[inline]
#[target_feature(enable = "avx2")]
fn scaled<const GROUPS: usize>(file: &mut RegisterFile, offsets: Row, exec: u64, scale: u32) -> Option<Row> {
    let (scaled, factor) = (Row::temporary(0), _mm256_set1_epi32(scale as i32));
    for group in 0..GROUPS {
        *file.eight_mut(scaled, group) = cast(_mm256_mullo_epi32(cast(*file.eight(offsets, group)), factor));
    }
    let most = i32::MAX as u32 >> (2 * scale - 1).ilog2();
    all_within::<GROUPS>(Avx2::in_use(), file, offsets, exec, 0, most).then_some(scaled)
}

/// For an access whose active lanes all have this high word. Unoptimised code reaches its stack and LDS in that way.
#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn in_aperture<const SIZE: usize, const GROUPS: usize, const IS_LOAD: bool>(
    high: u32,
    early: Early,
    &Operands { step, offsets: [offset, _] }: &Operands,
    m: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter's wave is not used until `file` has been used for the last time.
    let file = unsafe { File::of(m).get() };
    let (exec, [address, _, _, is_flat], data) = (active_lanes::<GROUPS>(file), early.bytes(), early.rows()[0]);
    let low = after::<GROUPS>(Row(0), address.into());
    let is_done = match (high, u32::try_from(offset)) {
        _ if is_flat == 0 => None,
        (PRIVATE_APERTURE, Ok(offset)) if SIZE >= 4 => common_value::<GROUPS>(file, low, exec)
            .and_then(|first| first.checked_add(offset))
            .and_then(|offset| move_scratch_rows::<GROUPS, IS_LOAD>(file, m.memory.scratch(), offset, SIZE / 4, data)),
        (SHARED_APERTURE, Ok(offset)) => {
            Span::new::<SIZE, GROUPS>(Avx2::in_use(), file, low, exec, (m.memory.lds_window(), 0), offset)
                .map(|span| move_piece::<SIZE, GROUPS, IS_LOAD>(span.shifted(offset), file, data))
        }
        _ => None,
    };
    if is_done.is_some() { Next::FOLLOWING } else { run_in_full(step, m) }
}

/// What all active lanes have in a row, if they agree.
#[inline]
#[target_feature(enable = "avx2")]
fn common_value<const GROUPS: usize>(file: &RegisterFile, row: Row, exec: u64) -> Option<u32> {
    let first = file.lanes(row)[exec.trailing_zeros() as usize % 64];
    all_within::<GROUPS>(Avx2::in_use(), file, row, exec, first, 0).then_some(first)
}

/// Moves the same dwords of each active lane's scratch. It does nothing and gives `None` unless they are aligned and there.
#[inline]
#[target_feature(enable = "avx2")]
fn move_scratch_rows<const GROUPS: usize, const IS_LOAD: bool>(
    file: &mut RegisterFile,
    scratch: &mut [u32],
    offset: u32,
    dwords: usize,
    data: Row,
) -> Option<()> {
    let (halves, first) = (GROUPS / 4, offset.is_multiple_of(4).then_some(offset as usize / 4)?);
    let stored = scratch.as_chunks_mut::<32>().0.get_mut(first * halves..(first + dwords) * halves)?;
    for (index, stored) in stored.iter_mut().enumerate() {
        let active = file.sgpr(sgpr::EXEC + (index % halves) as u8);
        let register = file.half_mut(Row(data.0.wrapping_add(32 * index as u16)), 0);
        if IS_LOAD { write_half(register, *stored, active) } else { write_half(stored, *register, active) }
    }
    Some(())
}

/// Runs `handler` again if `address` leads to a better guess at its region.
#[cold]
#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn guess_again(
    address: u64,
    early: Early,
    operands: &Operands,
    m: &mut Interpreter,
    handler: Handler<Operands>,
) -> Next {
    if !m.memory.regions.guess_again(Hint(early.bytes()[2]), address) {
        return run_in_full(operands.step, m);
    }
    // SAFETY: the handler is the caller.
    unsafe { handler(File::of(m), early, operands, m) }
}

/// Moves a dword or less at a time, since a lane's dwords lie a whole row apart.
#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn scratch<const SIZE: usize, const GROUPS: usize, const IS_LOAD: bool>(
    file: File,
    early: Early,
    &Operands { step, offsets: [offset, bytes] }: &Operands,
    m: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter's wave is not used until `file` has been used for the last time.
    let file = unsafe { file.get() };
    let (exec, [address, scalar_offset, descriptor, has_address]) = (active_lanes::<GROUPS>(file), early.bytes());
    let base = if descriptor == NO_DESCRIPTOR {
        Some(file.sgpr(scalar_offset))
    } else {
        let wave_size = if GROUPS == 4 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let words = [0, 1, 2, 3].map(|word| file.sgpr(descriptor.wrapping_add(word)));
        scratch_buffer_offset(words, file.sgpr(scalar_offset), wave_size)
    };
    let Some(base) = base else { return run_in_full(step, m) };
    if exec == 0 {
        return Next::FOLLOWING;
    }
    let own = if has_address == 0 {
        Some(0)
    } else {
        common_value::<GROUPS>(file, after::<GROUPS>(Row(0), address.into()), exec)
    };
    let whole_rows = own.filter(|_| SIZE == 4).and_then(|own| {
        let offset = base.wrapping_add(offset as u32).wrapping_add(own);
        move_scratch_rows::<GROUPS, IS_LOAD>(file, m.memory.scratch(), offset, bytes as usize / 4, early.rows()[0])
    });
    if whole_rows.is_some() {
        return Next::FOLLOWING;
    }
    // A lane whose offset is misaligned or huge gets an address beyond any window.
    let (lanes, places) = (8 * GROUPS as u32, Row::temporary(0));
    let [base, given] = [base.wrapping_add(offset as u32), u32::from(has_address).wrapping_neg()]
        .map(|it| _mm256_set1_epi32(it as i32));
    for group in 0..GROUPS {
        let offsets = _mm256_and_si256(cast(*file.eight(after::<GROUPS>(Row(0), address.into()), group)), given);
        let offsets: [u32; 8] = cast(_mm256_add_epi32(offsets, base));
        *file.eight_mut(places, group) = std::array::from_fn(|lane| {
            let (offset, lane) = (offsets[lane], (8 * group + lane) as u32);
            let is_odd = offset & (!(u32::MAX / lanes) | (SIZE as u32 - 1)) != 0;
            ((offset & !3).wrapping_mul(lanes) | (4 * lane) | (offset & 3)) | u32::from(is_odd).wrapping_neg()
        });
    }
    let (dwords, row_bytes) = ((bytes as u32).div_ceil(4), 4 * lanes);
    let window = (m.memory.scratch_window(), 0);
    let Some(span) = Span::new::<SIZE, GROUPS>(Avx2::in_use(), file, places, exec, window, (dwords - 1) * row_bytes)
    else {
        return run_in_full(step, m);
    };
    for dword in 0..dwords {
        let data = after::<GROUPS>(early.rows()[0], dword as u16);
        move_piece::<SIZE, GROUPS, IS_LOAD>(span.shifted(dword * row_bytes), file, data);
    }
    Next::FOLLOWING
}
