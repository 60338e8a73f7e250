//! Scalar, LDS, flat and buffer memory instructions.

use target::{Architecture, Generation};

use super::operand::accumulating;
use super::{DecodeError, Decoded, Decoder, Result};
use crate::policy::{DLC, GLC, SCC, SCOPE_SHIFT, SLC};
use crate::signature::{Signature, Slot, traits};
use crate::{Access, Encoding, Extra, Operand, Place};

/// gfx9's value of the scalar address field for "none". On gfx10, scratch then has no vector address either.
const OFF: u32 = 0x7f;
/// The top bits of two of gfx12's encodings.
const SMEM: u32 = 0x3d;
const FLAT: u32 = 0x3b;

/// Where the fields of a flat or buffer instruction start.
struct Layout {
    address: usize,
    data: usize,
    dst: usize,
    scalar: usize,
}

/// How many dwords an instruction with this cache policy writes.
pub(super) fn returned(signature: &Signature, policy: u8, dwords: u8) -> u8 {
    if signature.has(traits::ATOMIC) && policy & GLC == 0 { 0 } else { dwords }
}

impl Decoder {
    /// Gathers cache policy bits from their positions.
    pub(super) fn policy(&self, bits: &[(usize, u8)]) -> u8 {
        bits.iter().map(|&(position, bit)| self.byte(position, 1) * bit).sum()
    }

    /// The temporal hint and scope of gfx12's vector memory instructions.
    pub(super) fn gfx12_policy(&self) -> u8 {
        self.byte(52, 3) | self.byte(50, 2) << SCOPE_SHIFT
    }

    pub(super) fn access(&self, policy: u8) -> Access {
        let wide = if self.generation == Generation::Gfx12 { 3 << SCOPE_SHIFT } else { GLC | SCC };
        // gfx12's scopes are the compute unit, the shader engine, the device and the system. The second stands for a
        // workgroup that spans two compute units, except on gfx1250, where it stands for a cluster.
        let leaves_workgroup = match self.generation {
            Generation::Gfx12 => policy >> SCOPE_SHIFT & 3 >= if self.is_gfx1250() { 1 } else { 2 },
            _ => policy & SCC != 0,
        };
        let access = Access { policy, coherent: policy & wide != 0, leaves_workgroup, ..Access::default() };
        if !self.is_gfx1250() {
            return access;
        }
        let (non_volatile, scales_offset) = match self.field(26, 6) {
            SMEM => (self.flag(20), self.flag(56)),
            encoding => (self.flag(7), encoding == FLAT && self.flag(48)),
        };
        Access { non_volatile, scales_offset, has_signed_offset: true, ..access }
    }

    /// Data registers, which the bit at `acc` moves to the accumulation file.
    pub(super) fn data(&self, low: usize, dwords: u8, acc: usize) -> Result<Operand> {
        Ok(accumulating(self.vgpr(self.field(low, 8), dwords)?, self.has_unified_registers() && self.flag(acc)))
    }

    pub(super) fn vector_memory_size(&self) -> u8 {
        if self.generation == Generation::Gfx12 { 12 } else { 8 }
    }

    pub(super) fn scalar_memory(&self) -> Result<Decoded> {
        let (number, policy) = match self.generation {
            Generation::Gfx9 => (self.field(18, 8), self.policy(&[(16, GLC)])),
            Generation::Gfx10 => (self.field(18, 8), self.policy(&[(16, GLC), (14, DLC)])),
            Generation::Gfx11 => (self.field(18, 8), self.policy(&[(14, GLC), (13, DLC)])),
            Generation::Gfx12 => (self.field(13, 6), self.byte(23, 2) | self.byte(21, 2) << SCOPE_SHIFT),
        };
        let (mut inst, signature) = self.start(Encoding::Smem, number, 8)?;
        let data = self.field(6, 7);
        inst.dst = self.sgpr(data, returned(signature, policy, self.dwords(signature.dst)))?;
        inst.src[0] = self.sgpr(self.field(0, 6) * 2, self.dwords(signature.src[0]))?;
        inst.src[1] = match signature.src[1] {
            Slot::Immediate(_) => Operand { place: Place::Int(data as i8), dwords: 1 },
            slot => self.sgpr(data, self.dwords(slot))?,
        };
        let is_gfx9 = self.generation == Generation::Gfx9;
        let has_immediate = !is_gfx9 || self.flag(17);
        if signature.src[2].is_present() {
            if has_immediate {
                inst.immediate = self.signed(32, if self.generation == Generation::Gfx12 { 24 } else { 21 });
            }
            if !is_gfx9 || self.flag(14) {
                inst.src[2] = self.sgpr(self.field(57, 7), 1)?;
            } else if !has_immediate {
                inst.src[2] = self.sgpr(self.field(32, 7), 1)?;
            }
        }
        inst.extra = Extra::Access(Access { has_immediate, ..self.access(policy) });
        Ok((inst, signature))
    }

    pub(super) fn data_share(&self) -> Result<Decoded> {
        let gds = if self.generation == Generation::Gfx9 { 16 } else { 17 };
        let (mut inst, signature) = self.start(Encoding::Ds, self.field(gds + 1, 8), 8)?;
        let [address, first, second, _] = signature.src.map(|slot| self.dwords(slot));
        inst.dst = self.data(56, self.dwords(signature.dst), 25)?;
        // The global wave sync instructions have data in the place of an address.
        let is_data = inst.op.name().starts_with("ds_gws");
        inst.src[0] = if is_data { self.data(32, address, 25)? } else { self.vgpr(self.field(32, 8), address)? };
        inst.src[1] = self.data(40, first, 25)?;
        inst.src[2] = self.data(48, second, 25)?;
        inst.immediate = self.field(0, 16) as i32;
        inst.extra = Extra::Access(Access { gds: self.flag(gds), ..Access::default() });
        Ok((inst, signature))
    }

    /// Flat, global and scratch.
    pub(super) fn flat(&self) -> Result<Decoded> {
        let older = Layout { address: 32, data: 40, scalar: 48, dst: 56 };
        let (number, segment, policy, layout) = match self.generation {
            Generation::Gfx9 => (self.field(18, 7), 14, self.policy(&[(16, GLC), (17, SLC), (25, SCC)]), older),
            Generation::Gfx10 => (self.field(18, 7), 14, self.policy(&[(16, GLC), (17, SLC), (12, DLC)]), older),
            Generation::Gfx11 => (self.field(18, 7), 16, self.policy(&[(14, GLC), (15, SLC), (13, DLC)]), older),
            Generation::Gfx12 => {
                (self.field(14, 8), 24, self.gfx12_policy(), Layout { scalar: 0, dst: 32, data: 55, address: 64 })
            }
        };
        let segments = [Encoding::Flat, Encoding::Scratch, Encoding::Global];
        let encoding = *segments.get(usize::from(self.byte(segment, 2))).ok_or(DecodeError::UnknownEncoding)?;
        let (mut inst, signature) = self.start(encoding, number, self.vector_memory_size())?;

        let has_lds_bit = !self.architecture.has_architected_scratch() && encoding != Encoding::Flat;
        let lds = signature.has(traits::LDS) || has_lds_bit && self.flag(13);
        let result = if lds { 0 } else { returned(signature, policy, self.dwords(signature.dst)) };
        inst.dst = self.data(layout.dst, result, 55)?;
        inst.src[1] = self.data(layout.data, self.dwords(signature.src[1]), 55)?;

        let in_lds = if signature.src[3].is_present() && inst.is_store_from_lds() { layout.data } else { layout.dst };
        inst.src[3] = self.vgpr(self.field(in_lds, 8), self.dwords(signature.src[3]))?;

        let scalar = self.field(layout.scalar, 7);
        let has_scalar = signature.src[2].is_present() && scalar != OFF && self.sgpr(scalar, 1)?.place != Place::Null;
        if has_scalar {
            inst.src[2] = self.sgpr(scalar, self.dwords(signature.src[2]))?;
        }
        let address = match encoding {
            _ if !signature.src[0].is_present() => 0,
            Encoding::Scratch => u8::from(self.scratch_has_vector_address(scalar, has_scalar)),
            _ => 2 - u8::from(has_scalar),
        };
        inst.src[0] = self.vgpr(self.field(layout.address, 8), address)?;

        let offset_bits = if self.generation == Generation::Gfx10 { 12 } else { 13 };
        inst.immediate = match encoding {
            _ if self.generation == Generation::Gfx12 => self.signed(72, 24),
            Encoding::Flat => self.field(0, offset_bits - 1) as i32,
            _ => self.signed(0, offset_bits),
        };
        inst.extra = Extra::Access(Access { lds, ..self.access(policy) });
        Ok((inst, signature))
    }

    fn scratch_has_vector_address(&self, scalar: u32, has_scalar: bool) -> bool {
        match self.architecture {
            Architecture::Gfx942 | Architecture::Gfx950 => self.flag(13),
            Architecture::Gfx1100 | Architecture::Gfx1150 => self.flag(55),
            Architecture::Gfx1200 | Architecture::Gfx1250 => self.flag(49),
            Architecture::Gfx1010 | Architecture::Gfx1011 | Architecture::Gfx1030 => !has_scalar && scalar != OFF,
            _ => !has_scalar,
        }
    }

    /// The opcode number and the flags, which every generation puts elsewhere.
    fn buffer_flags(&self, typed: bool) -> (u32, Access) {
        let (number, policy) = match (self.generation, typed) {
            (Generation::Gfx9, false) => (self.field(18, 7), self.policy(&[(14, GLC), (17, SLC), (15, SCC)])),
            (Generation::Gfx9, true) => (self.field(15, 4), self.policy(&[(14, GLC), (54, SLC), (53, SCC)])),
            (Generation::Gfx10, _) => (
                if typed { self.field(16, 3) | self.field(53, 1) << 3 } else { self.field(18, 8) },
                self.policy(&[(14, GLC), (54, SLC), (15, DLC)]),
            ),
            (Generation::Gfx11, _) => (
                if typed { self.field(15, 4) } else { self.field(18, 8) },
                self.policy(&[(14, GLC), (12, SLC), (13, DLC)]),
            ),
            (Generation::Gfx12, _) => (self.field(14, if typed { 4 } else { 8 }), self.gfx12_policy()),
        };
        let (offen, tfe, format) = match self.generation {
            Generation::Gfx9 | Generation::Gfx10 => (12, 55, 19),
            Generation::Gfx11 => (54, 53, 19),
            Generation::Gfx12 => (62, 22, 55),
        };
        let access = Access {
            offen: self.flag(offen),
            idxen: self.flag(offen + 1),
            lds: !typed && self.generation <= Generation::Gfx10 && self.flag(16),
            tfe: !self.has_unified_registers() && self.flag(tfe),
            format: if typed { self.byte(format, 7) } else { 0 },
            ..self.access(policy)
        };
        (number, access)
    }

    pub(super) fn buffer(&self, encoding: Encoding) -> Result<Decoded> {
        let (number, access) = self.buffer_flags(encoding == Encoding::TypedBuffer);
        let (mut inst, signature) = self.start(encoding, number, self.vector_memory_size())?;
        inst.extra = Extra::Access(access);
        if !signature.src[2].is_present() {
            return Ok((inst, signature));
        }
        let (layout, descriptor, offset_width);
        if self.generation == Generation::Gfx12 {
            layout = Layout { scalar: 0, data: 32, dst: 32, address: 64 };
            (descriptor, offset_width, inst.immediate) = (self.field(41, 7), 7, self.signed(72, 24));
        } else {
            layout = Layout { address: 32, data: 40, dst: 40, scalar: 56 };
            (descriptor, offset_width, inst.immediate) = (self.field(48, 5) * 4, 8, self.field(0, 12) as i32);
        }
        let result = match returned(signature, access.policy, self.dwords(signature.dst)) {
            dwords if dwords > 0 && !access.lds => dwords + u8::from(access.tfe),
            _ => 0,
        };
        inst.dst = self.data(layout.dst, result, 55)?;
        inst.src = [
            self.vgpr(self.field(layout.address, 8), u8::from(access.offen) + u8::from(access.idxen))?,
            self.data(layout.data, self.dwords(signature.src[1]), 55)?,
            self.sgpr(descriptor, 4)?,
            self.source(self.field(layout.scalar, offset_width), 1)?,
        ];
        if inst.src[3].place == Place::Literal { Err(DecodeError::Reserved) } else { Ok((inst, signature)) }
    }
}
