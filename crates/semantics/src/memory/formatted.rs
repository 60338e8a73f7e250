//! Buffer loads and stores that convert between a format in memory and the registers.

use isa::{Encoding, Inst, Op};
use texel::{BufferView, Format, Number, buffer_format};

use super::buffer::Buffer;
use super::{channels, flags};
use crate::{Bits, ConcreteWave, U32};

/// What a mnemonic such as `buffer_load_format_d16_xy` says.
#[derive(Clone, Copy)]
pub struct Formatted {
    pub stores: bool,
    pub channels: usize,
    pub d16: bool,
    /// The one channel is in the upper half of its register.
    pub upper: bool,
}

impl Formatted {
    pub fn of(op: Op) -> Option<Self> {
        let has = |word| op.name().split('_').any(|found| found == word);
        let channels = op.name().rsplit('_').next()?.len();
        has("format").then(|| Self { stores: has("store"), channels, d16: has("d16"), upper: has("hi") })
    }

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        let (generation, flags) = (wave.architecture().generation(), flags(inst));
        if flags.lds {
            return wave.unsupported(inst, "into LDS");
        }
        let descriptor: [u32; 4] = wave.dwords(inst, inst.src[2], 0);
        let scalar_offset = wave.dword(inst, inst.src[3], 0, 0).into();
        let buffer = Buffer::<Bits>::new(generation, inst, descriptor.map(U32::from), scalar_offset);
        let view = BufferView::decode(generation, descriptor[3]);
        let is_typed = inst.encoding == Encoding::TypedBuffer;
        let format = if is_typed { buffer_format(generation, flags.format.into()) } else { view.format };
        for lane in wave.active_lanes() {
            let given: [u32; 2] = wave.dwords(inst, inst.src[0], lane);
            let index = buffer.index(if flags.idxen { given[0] } else { 0 }.into(), (lane as u32).into());
            let offset =
                U32::from(if flags.offen { given[usize::from(flags.idxen)] } else { 0 }) + inst.immediate as u32;
            let address = (buffer.base + buffer.position(index, offset).extend()).get();
            let in_range = format.filter(|format| buffer.room(index, offset).get() as usize >= format.bytes());
            if self.stores {
                if let Some(format) = in_range {
                    self.store(wave, inst, lane, address, format);
                }
                continue;
            }
            let number = format.map_or(Number::Uint, |format| format.number);
            let texel = in_range.map_or([0; 4], |format| format.decode(wave.read_number(address, format.bytes())));
            self.write_loaded(wave, inst, lane, if is_typed { texel } else { view.select(texel, number) }, number);
        }
    }

    fn store(&self, wave: &mut dyn ConcreteWave, inst: &Inst, lane: usize, address: u64, format: Format) {
        let mut registers = wave.dwords(inst, inst.src[1], lane);
        registers[0] >>= 16 * u32::from(self.upper);
        let mut texel = channels::from_registers(registers, format.number, self.d16);
        texel[self.channels..].fill(0);
        wave.write_number(address, format.bytes(), format.encode(texel));
    }

    fn write_loaded(&self, wave: &mut dyn ConcreteWave, inst: &Inst, lane: usize, texel: [u32; 4], number: Number) {
        let mut registers = channels::to_registers(texel.into_iter().take(self.channels), number, self.d16);
        if self.d16 && self.channels % 2 == 1 {
            let last = self.channels / 2;
            let old = if wave.architecture().always_has_sramecc() { 0 } else { wave.dword(inst, inst.dst, last, lane) };
            registers[last] =
                if self.upper { registers[last] << 16 | old & 0xffff } else { registers[last] | old & !0xffff };
        }
        wave.set_dwords(inst.dst, lane, registers);
    }
}
