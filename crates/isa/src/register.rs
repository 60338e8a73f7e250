//! Single registers, and those that an instruction names.

use target::{Architecture, WaveSize};

use crate::{Access, Encoding, Extra, FIRST_AGPR, Inst, Operand, Place, Special, sgpr};

/// One dword of a wave's state, or its scalar condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    Sgpr(u8),
    Vgpr(u16),
    Scc,
}

impl Register {
    /// Its name where vector registers from 256 on may be ordinary ones. It displays as on gfx9.
    pub fn name_on(self, architecture: Architecture) -> String {
        match self {
            Self::Vgpr(index) if architecture.has_register_banks() => format!("v{index}"),
            _ => self.to_string(),
        }
    }
}

impl std::fmt::Display for Register {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let half = |index: u8| ["lo", "hi"][usize::from(index & 1)];
        match *self {
            Self::Vgpr(index @ FIRST_AGPR..) => write!(out, "a{}", index - FIRST_AGPR),
            Self::Vgpr(index) => write!(out, "v{index}"),
            Self::Sgpr(sgpr::M0) => write!(out, "m0"),
            Self::Sgpr(index) if index & !1 == sgpr::VCC => write!(out, "vcc_{}", half(index)),
            Self::Sgpr(index) if index & !1 == sgpr::EXEC => write!(out, "exec_{}", half(index)),
            Self::Sgpr(index @ sgpr::TTMP..) => write!(out, "ttmp{}", index - sgpr::TTMP),
            Self::Sgpr(index) => write!(out, "s{index}"),
            Self::Scc => write!(out, "scc"),
        }
    }
}

impl Operand {
    /// The lane mask that starts at the scalar register `first`, such as VCC or EXEC.
    pub fn lane_mask(first: u8, wave: WaveSize) -> Self {
        Self { place: Place::Sgpr(first), dwords: (wave.lanes() / 32) as u8 }
    }

    /// The register of each dword. A constant has none.
    #[inline]
    pub fn registers(self) -> impl Iterator<Item = Register> + Clone {
        (0..self.dwords).map_while(move |dword| match self.place {
            Place::Sgpr(first) => Some(Register::Sgpr(first + dword)),
            Place::Vgpr(first) => Some(Register::Vgpr(first + u16::from(dword))),
            _ => None,
        })
    }
}

impl Special {
    /// The registers that this source is worked out from.
    pub fn registers(self, wave: WaveSize) -> Vec<Register> {
        match self {
            Self::Scc => vec![Register::Scc],
            Self::Vccz => Operand::lane_mask(sgpr::VCC, wave).registers().collect(),
            Self::Execz => Operand::lane_mask(sgpr::EXEC, wave).registers().collect(),
            Self::LdsDirect => vec![Register::Sgpr(sgpr::M0)],
            Self::SharedBase | Self::SharedLimit | Self::PrivateBase | Self::PrivateLimit => Vec::new(),
            Self::FlatScratchBase | Self::FlatScratchBaseHigh | Self::PopsExitingWaveId => Vec::new(),
        }
    }
}

impl Inst {
    /// The instruction itself, and then the second half of a dual one. The methods below speak of one half.
    pub fn halves(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(if let Extra::Dual(second) = &self.extra { Some(&**second) } else { None })
    }

    /// The flags of an instruction that accesses memory. Any other has none set.
    pub fn access(&self) -> Access {
        if let Extra::Access(flags) = self.extra { flags } else { Access::default() }
    }

    /// Whether the instruction runs once for the wave, whatever lanes are active.
    pub fn is_scalar(&self) -> bool {
        use Encoding::*;
        matches!(self.encoding, Sop1 | Sop2 | Sopc | Sopk | Sopp | Smem)
    }

    /// Whether it is one of gfx1250's transfers from LDS to global memory.
    pub fn is_store_from_lds(&self) -> bool {
        self.op.name().contains("_from_lds")
    }

    /// The registers that the operands name as sources, in the operands' order.
    pub fn named_reads(&self) -> impl Iterator<Item = Register> {
        let (scales, address) = match &self.extra {
            Extra::Matrix(matrix) => (matrix.scales, &[][..]),
            // gfx9 does not say how many registers an address has, so only the first is sure to be read.
            Extra::Image(image) if image.dim.is_none() => (None, &image.address[..1]),
            Extra::Image(image) => (None, &image.address[..image.address_count.into()]),
            _ => (None, &[][..]),
        };
        let operands = self.src.into_iter().chain(scales.into_iter().flatten());
        operands.flat_map(Operand::registers).chain(address.iter().map(|&index| Register::Vgpr(index.into())))
    }

    /// The registers behind sources such as `vccz`.
    pub fn special_reads(&self, wave: WaveSize) -> impl Iterator<Item = Register> {
        self.src.into_iter().flat_map(move |source| match source.place {
            Place::Special(special) => special.registers(wave),
            _ => Vec::new(),
        })
    }

    /// Every register that the operands may read, with all that a gfx9 image's address may take.
    pub fn possible_reads(&self, wave: WaveSize) -> impl Iterator<Item = Register> {
        let address = match &self.extra {
            Extra::Image(image) if image.dim.is_none() => &image.address[..image.address_count.into()],
            _ => &[],
        };
        let address = address.iter().skip(1).map(|&index| Register::Vgpr(index.into()));
        self.named_reads().chain(self.special_reads(wave)).chain(address)
    }

    /// The registers that the operands name as results.
    pub fn named_writes(&self) -> impl Iterator<Item = Register> {
        self.dst.registers().chain(self.carry.registers())
    }
}
