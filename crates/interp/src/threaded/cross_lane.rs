//! The handlers that move values between lanes.

use std::arch::x86_64::*;

use bytemuck::cast;
use isa::sgpr;
use semantics::Bits;
use semantics::plain::{AddressedLanes, NOWHERE, PlainLaneMove, PlainPermute, PlainShuffle};
use target::WaveSize;

use super::arithmetic::write_half;
use super::dispatch::{Early, File, Handler, Next, Operation};
use crate::Interpreter;
use crate::rows::{Row, blend_group};
use crate::storage::spare_sgpr;

pub fn lane_move(plain: &PlainLaneMove, wave_size: WaveSize) -> Operation {
    /// The early operands are the vector register, and then the scalar one and the lane, or a mask for its number.
    extern "sysv64-unwind" fn handler<const WRITES_LANE: bool, const IS_FIRST: bool>(
        file: File,
        early: Early,
        _: &(),
        _: &mut Interpreter,
    ) -> Next {
        // SAFETY: the interpreter is not used.
        let file = unsafe { file.get() };
        let [scalar, lane, ..] = early.bytes().map(usize::from);
        let first_active =
            || (file.sgpr_pair(sgpr::EXEC) & u64::MAX >> (63 - lane % 64)).trailing_zeros() as usize & lane;
        let element = usize::from(early.rows()[0].0) + if IS_FIRST { first_active() } else { lane } % 64;
        if WRITES_LANE {
            file.rows.0[element] = file.sgprs[scalar];
        } else {
            file.sgprs[scalar] = file.rows.0[element];
        }
        Next::FOLLOWING
    }
    let (handler, lane): (Handler<()>, u8) = match plain.lane {
        None => (handler::<false, true>, wave_size.lanes() as u8 - 1),
        Some(lane) if plain.writes_lane => (handler::<true, false>, lane),
        Some(lane) => (handler::<false, false>, lane),
    };
    Operation::new(handler, Early::new([Row::register(plain.vgpr, wave_size); 2], [plain.sgpr, lane, 0, 0]), ())
}

pub fn permute(plain: &PlainPermute, wave_size: WaveSize) -> Operation {
    let readable = if plain.reads_inactive { spare_sgpr::ALL_LANES } else { sgpr::EXEC };
    let [dst, data, address] = [plain.dst, plain.data, plain.address].map(|index| Row::register(index, wave_size));
    let handler: Handler<_> = if wave_size == WaveSize::Wave32 { permute_halves::<1> } else { permute_halves::<2> };
    Operation::new(handler, Early::new([dst, data], [readable, 0, 0, 0]), (address, plain.lanes))
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn permute_halves<const HALVES: usize>(
    file: File,
    early: Early,
    &(address, lanes): &(Row, AddressedLanes),
    _: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter is not used.
    let file = unsafe { file.get() };
    let ([dst, data], readable) = (early.rows(), file.sgpr_pair(early.bytes()[0]));
    let mut moved = [[0; 32]; HALVES];
    for (moved, first) in moved.iter_mut().zip([0, 32]) {
        let mut sources = *file.half(address, first);
        for source in &mut sources {
            *source = lanes.named::<Bits>((*source).into(), lanes.first_for(first as u32).into()).get();
        }
        *moved = file.permuted(data, sources, 32 * HALVES as u32, readable);
    }
    for (moved, half) in moved.into_iter().zip(0..) {
        let active = file.sgpr(sgpr::EXEC + half);
        write_half(file.half_mut(dst.half(half), 0), moved, active);
    }
    Next::FOLLOWING
}

/// A shuffle's sources, arranged for the CPU's own shuffles. No pattern of DPP takes eight lanes from more than two groups.
pub struct ShuffleTable {
    /// Each lane's place within its source's group. The sign says that this is the second of the two.
    lanes: [[u32; 8]; 8],
    groups: [[u8; 2]; 8],
    /// The lanes that have a source.
    found: u64,
}

impl ShuffleTable {
    pub fn new(sources: &[u8; 64], wave_size: WaveSize) -> Option<Self> {
        let mut table = Self { lanes: [[0; _]; _], groups: [[0; _]; _], found: 0 };
        for (group, sources) in sources[..wave_size.lanes()].chunks(8).enumerate() {
            let mut groups = [None; 2];
            for (lane, &source) in sources.iter().enumerate().filter(|(_, source)| u32::from(**source) != NOWHERE) {
                let source = source % wave_size.lanes() as u8;
                let which = groups.iter_mut().position(|it| *it.get_or_insert(source / 8) == source / 8)?;
                table.lanes[group][lane] = u32::from(source % 8) | (which as u32) << 31;
                table.found |= 1 << (8 * group + lane);
            }
            table.groups[group] = groups.map(Option::unwrap_or_default);
        }
        Some(table)
    }
}

struct ShuffleOperands {
    table: *const ShuffleTable,
    enabled: u64,
}

// SAFETY: the pointer stands for a shared reference.
unsafe impl Send for ShuffleOperands {}
// SAFETY: likewise.
unsafe impl Sync for ShuffleOperands {}

/// Fills the first temporary row, and leaves the lanes that stay active in the spare mask.
///
/// # Safety
/// The table neither moves nor is dropped before the operation is.
pub unsafe fn shuffle(plain: &PlainShuffle, table: &ShuffleTable, wave_size: WaveSize) -> Operation {
    let readable = if plain.reads_inactive { spare_sgpr::ALL_LANES } else { sgpr::EXEC };
    let early = Early::new([Row::register(plain.register, wave_size); 2], [readable, plain.needs_source.into(), 0, 0]);
    let handler: Handler<_> = if wave_size == WaveSize::Wave32 { shuffle_groups::<4> } else { shuffle_groups::<8> };
    Operation::new(handler, early, ShuffleOperands { table, enabled: plain.enabled })
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
extern "sysv64-unwind" fn shuffle_groups<const GROUPS: usize>(
    file: File,
    early: Early,
    operands: &ShuffleOperands,
    _: &mut Interpreter,
) -> Next {
    // SAFETY: the interpreter is not used, and `shuffle`'s contract keeps the table alive.
    let (file, table) = unsafe { (file.get(), &*operands.table) };
    let ([register, _], [readable, needs_source, ..]) = (early.rows(), early.bytes());
    let (readable, mut found) = (file.sgpr_pair(readable), table.found);
    if !readable << (64 - 8 * GROUPS) != 0 {
        for group in 0..GROUPS {
            let [first, second] = table.groups[group].map(|source| readable >> (8 * (source % 8)) & 0xff);
            let lanes: __m256i = cast(table.lanes[group]);
            // The place within the two groups' sixteen bits is the lane's, plus eight for the second group.
            let places = _mm256_or_si256(_mm256_and_si256(lanes, _mm256_set1_epi32(7)), _mm256_srli_epi32::<28>(lanes));
            let bits = _mm256_srlv_epi32(_mm256_set1_epi32((first | second << 8) as i32), places);
            let is_readable = _mm256_movemask_ps(cast(_mm256_slli_epi32::<31>(bits))) as u8;
            found &= !(u64::from(!is_readable) << (8 * group));
        }
    }
    for group in 0..GROUPS {
        let lanes: __m256i = cast(table.lanes[group]);
        let take = |which: usize| {
            _mm256_permutevar8x32_ps(cast(*file.eight(register, table.groups[group][which].into())), lanes)
        };
        let moved = cast(_mm256_blendv_ps(take(0), take(1), cast(lanes)));
        let word = (found >> (group / 4 * 32)) as u32;
        *file.eight_mut(Row::temporary(0), group) = cast(blend_group(_mm256_setzero_si256(), moved, word, group % 4));
    }
    let active = file.sgpr_pair(sgpr::EXEC) & operands.enabled & if needs_source != 0 { found } else { u64::MAX };
    file.set_sgpr_pair(spare_sgpr::MASK, active);
    Next::FOLLOWING
}
