//! Buffer loads and stores that convert between a format in memory and the registers.

use isa::{Encoding, Inst, Op};
use target::Architecture;
use texel::{BufferView, TexelPlace};

use super::buffer::Buffer;
use super::texture_lane::{ConcreteLane, TexelRegisters, TextureLane};
use crate::{Alu, ConcreteWave};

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
        let (architecture, mut lane) = (wave.architecture(), ConcreteLane { wave, index: 0 });
        match FormattedAccess::new(&mut lane, architecture, self, inst) {
            Some(access) => lane.for_each_active(inst.dst, |lane| access.run(lane)),
            None => lane.wave.unsupported(inst, "into LDS"),
        }
    }
}

/// One execution of a formatted access, with what its lanes have in common.
pub struct FormattedAccess<'a, A> {
    op: &'a Formatted,
    inst: &'a Inst,
    architecture: Architecture,
    buffer: Buffer<A>,
    view: BufferView<A>,
}

impl<'a, A: Alu> FormattedAccess<'a, A> {
    /// Gives `None` for a load into LDS, which is not implemented.
    pub fn new(
        lane: &mut impl TextureLane<Alu = A>,
        architecture: Architecture,
        op: &'a Formatted,
        inst: &'a Inst,
    ) -> Option<Self> {
        let (generation, descriptor) = (architecture.generation(), lane.operand_dwords(inst, inst.src[2]));
        let buffer = Buffer::new(generation, inst, descriptor, lane.operand_dword(inst, inst.src[3], 0));
        let view = match inst.encoding {
            Encoding::TypedBuffer => BufferView::typed(generation, inst.access().format.into()),
            _ => BufferView::decode(generation, &descriptor),
        };
        (!inst.access().lds).then_some(Self { op, inst, architecture, buffer, view })
    }

    /// Does the lane's part, and gives the registers of its result.
    pub fn run(&self, lane: &mut impl TextureLane<Alu = A>) -> TexelRegisters<A> {
        let (Self { op, inst, view, .. }, place) = (self, self.place(lane));
        if op.stores {
            let mut data = lane.operand_dwords(inst, inst.src[1]);
            data[0] = data[0] >> (16 * u32::from(op.upper));
            let mut texel = if op.d16 { view.format.widen(data) } else { data };
            texel[op.channels..].fill(0.into());
            view.format.store(lane, place, texel);
            return [0.into(); 5];
        }
        let texel = view.format.load(lane, place, 0b1111);
        let mut registers =
            std::array::from_fn(|index| if index < op.channels { view.select(texel, index) } else { 0.into() });
        if op.d16 {
            registers = view.format.narrow(registers);
        }
        if op.d16 && op.channels % 2 == 1 {
            let (last, keeps_half) = (op.channels / 2, !self.architecture.always_has_sramecc());
            let old = if keeps_half { lane.operand_dword(inst, inst.dst, last as u8) } else { 0.into() };
            registers[last] = old.with_field(16 * u32::from(op.upper), 16, registers[last]);
        }
        let [x, y, z, w] = registers;
        [x, y, z, w, 0.into()]
    }

    fn place(&self, lane: &mut impl TextureLane<Alu = A>) -> TexelPlace<A> {
        let (Self { inst, buffer, .. }, flags, bytes) = (self, self.inst.access(), self.view.format.bytes());
        let mut given = |present, index| if present { lane.operand_dword(inst, inst.src[0], index) } else { 0.into() };
        let (index, offset) = (given(flags.idxen, 0), given(flags.offen, flags.idxen.into()) + inst.immediate as u32);
        let index = buffer.index(index, lane.lane_index());
        TexelPlace {
            address: buffer.base + buffer.position(index, offset).extend(),
            exists: bytes.ne(0) & buffer.room(index, offset).ge(bytes),
        }
    }
}
