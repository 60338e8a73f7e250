//! The 64 bytes that tell the hardware how to start a kernel's waves.

use target::{Architecture, WaveSize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelDescriptor([u32; 16]);

/// What a kernel may ask to find in its first SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UserSgprs {
    ScratchBuffer,
    DispatchPacket,
    Queue,
    Kernarg,
    DispatchId,
    FlatScratchInit,
    ScratchSize,
}

impl UserSgprs {
    /// In the order of their bits, which is also that of their registers.
    pub const ALL: [Self; 7] = [
        Self::ScratchBuffer,
        Self::DispatchPacket,
        Self::Queue,
        Self::Kernarg,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::ScratchSize,
    ];

    pub const fn registers(self) -> u32 {
        match self {
            Self::ScratchBuffer => 4,
            Self::ScratchSize => 1,
            _ => 2,
        }
    }
}

// Positions of dwords.
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

impl KernelDescriptor {
    pub const SIZE: usize = 64;

    pub fn parse(bytes: &[u8; Self::SIZE]) -> Self {
        Self(std::array::from_fn(|dword| u32::from_le_bytes(bytes.as_chunks().0[dword])))
    }

    /// Static LDS. Dynamic LDS follows it.
    pub const fn lds_bytes(&self) -> u32 {
        self.0[0]
    }

    /// For each work-item, without the dynamic stack.
    pub const fn scratch_bytes(&self) -> u32 {
        self.0[1]
    }

    /// Old compilers leave it 0; the metadata always has it.
    pub const fn kernarg_bytes(&self) -> u32 {
        self.0[2]
    }

    /// From the descriptor to the kernel's symbol.
    pub const fn code_offset(&self) -> i64 {
        (self.0[5] as i64) << 32 | self.0[4] as i64
    }

    /// From the descriptor to where a wave starts: past the 256 bytes that serve firmware which cannot preload.
    /// gfx1250 has no such firmware, and is the only GPU that preloads in wave32.
    pub const fn entry_offset(&self) -> i64 {
        let has_prologue = self.preload_dwords() > 0 && matches!(self.wave_size(), WaveSize::Wave64);
        self.code_offset().wrapping_add(if has_prologue { 256 } else { 0 })
    }

    /// The VGPRs that a wave gets, in blocks: of 16 on gfx1250, of 8 in wave32 and from gfx90a on, otherwise of 4.
    pub const fn vgpr_blocks(&self) -> u32 {
        self.bits(RSRC1, 0, 6) + 1
    }

    /// Rounding and denormals, as bits 7:0 of the MODE register hold them.
    pub const fn float_mode(&self) -> u32 {
        self.bits(RSRC1, 12, 8)
    }

    /// The bit means something else on gfx12.
    pub const fn dx10_clamp(&self) -> bool {
        self.bit(RSRC1, 21)
    }

    /// The bit means something else on gfx12.
    pub const fn ieee_mode(&self) -> bool {
        self.bit(RSRC1, 23)
    }

    pub const fn f16_overflow_clamp(&self) -> bool {
        self.bit(RSRC1, 26)
    }

    /// On RDNA, whether a workgroup may spread over both compute units of a workgroup processor.
    pub const fn wgp_mode(&self) -> bool {
        self.bit(RSRC1, 29)
    }

    /// Without architected scratch, this also asks for the wave's offset in the last system SGPR.
    pub const fn enables_scratch(&self) -> bool {
        self.bit(RSRC2, 0)
    }

    /// The first system SGPR. It may lie past the last user SGPR.
    pub const fn user_sgpr_count(&self, architecture: Architecture) -> u32 {
        self.bits(RSRC2, 1, if matches!(architecture, Architecture::Gfx1250) { 6 } else { 5 })
    }

    /// How many named barriers a workgroup gets.
    pub const fn named_barriers(&self, architecture: Architecture) -> u32 {
        if matches!(architecture, Architecture::Gfx1250) && self.bits(RSRC3, 14, 3) <= 4 {
            4 * self.bits(RSRC3, 14, 3)
        } else {
            0
        }
    }

    /// For x, y and z.
    pub const fn enables_workgroup_ids(&self) -> [bool; 3] {
        [self.bit(RSRC2, 7), self.bit(RSRC2, 8), self.bit(RSRC2, 9)]
    }

    pub const fn enables_workgroup_info(&self) -> bool {
        self.bit(RSRC2, 10)
    }

    /// How many of x, y and z a wave starts with.
    pub const fn work_item_id_dimensions(&self) -> u32 {
        let dimensions = self.bits(RSRC2, 11, 2) + 1;
        if dimensions > 3 { 3 } else { dimensions }
    }

    /// The enabled user SGPRs, which are packed from `s0` in this order.
    pub fn user_sgprs(&self) -> impl Iterator<Item = UserSgprs> {
        UserSgprs::ALL.into_iter().filter(|&sgprs| self.bit(PROPERTIES, sgprs as u32))
    }

    pub const fn wave_size(&self) -> WaveSize {
        if self.bit(PROPERTIES, 10) { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    pub const fn uses_dynamic_stack(&self) -> bool {
        self.bit(PROPERTIES, 11)
    }

    /// How many dwords of the kernarg segment follow the user SGPRs.
    pub const fn preload_dwords(&self) -> u32 {
        self.bits(PROPERTIES, 16, 7)
    }

    pub const fn first_preload_dword(&self) -> u32 {
        self.bits(PROPERTIES, 23, 9)
    }

    const fn bits(&self, dword: usize, lowest: u32, count: u32) -> u32 {
        self.0[dword] >> lowest & ((1 << count) - 1)
    }

    const fn bit(&self, dword: usize, position: u32) -> bool {
        self.bits(dword, position, 1) != 0
    }
}
