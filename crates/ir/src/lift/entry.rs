//! A wave's first state, in terms of its index and the shape of its workgroup.

use codeobj::KernelDescriptor;
use isa::{FIRST_AGPR, MOST_VGPRS};
use semantics::{Entry, Machine, Mode, U32, U64, WavePlace};
use target::Generation;

use super::Lifter;
use crate::record::recording;
use crate::{Effect, Facts, KernelInput, LaunchShape, Recorded, SCC_AT_OSR_ENTRY, Value, WaveRegister, Width};

type Number = U32<Recorded>;

fn input<T: semantics::primitive::Lane>(input: KernelInput, facts: Facts) -> semantics::LaneValue<Recorded, T> {
    semantics::LaneValue::new(Recorded(recording(|graph| graph.input(input as u8, T::WIDTH, facts))))
}

impl Lifter {
    pub(super) fn image_base(&self) -> Value {
        // The stack lies above every image, so that code addresses stay below 2^47.
        recording(|graph| {
            graph.input(KernelInput::ImageBase as u8, Width::W64, Facts::new(!4095, (1 << 47) - (1 << 24)))
        })
    }
}

pub fn enter(m: &mut Lifter, descriptor: &KernelDescriptor, shape: &LaunchShape) {
    let lanes = m.wave_size().lanes() as u32;
    let items: u32 = shape.block.iter().product();
    let waves = items.div_ceil(lanes);
    let wave_index: Number =
        if waves == 1 { 0.into() } else { input(KernelInput::WaveIndex, Facts::at_most((waves - 1).into())) };
    let last_lanes = u64::MAX >> (64 - (items - (waves - 1) * lanes));
    let exec: U64<Recorded> = wave_index.eq(waves - 1).select(last_lanes, m.wave_size().all_lanes());
    let ids = [KernelInput::WorkgroupX, KernelInput::WorkgroupY, KernelInput::WorkgroupZ];
    let dispatch_packet = input(KernelInput::DispatchPacket, Facts::address(64));
    let entry = Entry {
        queue: input(KernelInput::Queue, Facts::address(64)),
        arguments: input(KernelInput::Arguments, Facts::address(16)),
        scratch_bytes: shape.scratch_bytes.into(),
        place: WavePlace {
            dispatch_packet,
            workgroup: [0, 1, 2].map(|axis| input(ids[axis], Facts::at_most(shape.last_workgroup(axis).into()))),
            cluster: shape.cluster,
            waves_in_workgroup: waves,
            wave_index,
        },
        work_items: work_items(m, shape.block, wave_index).map(|ids| ids.0.0),
        exec,
    };
    semantics::enter(m, descriptor, entry);
}

/// A wave that has been running has values in all the registers that the kernel was given.
pub fn enter_by_osr(m: &mut Lifter, descriptor: &KernelDescriptor, mode: Mode) {
    let (largest_block, most) = if m.architecture().has_register_banks() { (16, MOST_VGPRS) } else { (8, FIRST_AGPR) };
    let count = (descriptor.vgpr_blocks() as u16 * largest_block).min(most);
    let accumulators = if m.architecture().generation() == Generation::Gfx9 { count } else { 0 };
    let vgprs = (0..count).chain(FIRST_AGPR..FIRST_AGPR + accumulators).map(WaveRegister::Vgpr);
    let registers: Vec<WaveRegister> = (0..=SCC_AT_OSR_ENTRY).map(WaveRegister::Sgpr).chain(vgprs).collect();
    m.answer_in(Effect::OsrEntry(registers.clone()), &[], registers);
    let scc = m.sgpr(SCC_AT_OSR_ENTRY).ne(0);
    m.set_scc(scc);
    m.set_mode(mode);
}

/// Written so that runs of lanes within one row are plainly a scalar plus a constant.
fn work_items(m: &mut Lifter, [width, height, depth]: [u32; 3], wave_index: Number) -> [Number; 3] {
    let lanes = m.wave_size().lanes() as u32;
    let lane = Number::new(Recorded(m.constant_row(|lane| lane)));
    if width * height * depth == 1 {
        // The other lanes are never active, so all that follows from the ids can be scalar.
        return [0.into(); 3];
    }
    if height * depth == 1 {
        return [wave_index * lanes + lane, 0.into(), 0.into()];
    }
    let run = lanes.min(1 << width.trailing_zeros());
    let run_index = wave_index * (lanes / run) + (lane >> run.ilog2());
    let (row, run_in_row) = divide(run_index, width / run);
    let (z, y) = if depth == 1 { (0.into(), row) } else { divide(row, height) };
    // Lanes beyond the end of the workgroup must not spill into the next field of the packed ids.
    [run_in_row * run + (lane & (run - 1)), y, z].map(|id| id & 0x3ff)
}

/// The quotient and remainder of a number below 2048.
fn divide(number: Number, divisor: u32) -> (Number, Number) {
    if divisor.is_power_of_two() {
        return (number >> divisor.ilog2(), number & (divisor - 1));
    }
    let quotient = (number * (1u32 << 21).div_ceil(divisor)) >> 21;
    (quotient, number - quotient * divisor)
}
