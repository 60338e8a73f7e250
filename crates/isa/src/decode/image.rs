//! Image instructions.

use target::Generation;

use super::memory::returned;
use super::{DecodeError, Decoded, Decoder, Result};
use crate::policy::{DLC, GLC, SCC, SLC};
use crate::signature::{Signature, traits};
use crate::{Access, Encoding, Extra, Image, Op};

/// The coordinates and the gradients of each `dim`: 1D, 2D, 3D, cube, 1D array, 2D array, and 2D multisampled twice.
const DIMENSIONS: [(u8, u8); 8] = [(1, 2), (2, 4), (3, 6), (3, 4), (2, 2), (3, 4), (3, 4), (4, 4)];

/// The dwords of each part of a ray-tracing instruction's address. From gfx11 on, a field names a whole part.
pub(crate) fn ray_parts(op: Op, a16: bool) -> &'static [u8] {
    let parts: &[u8] = match op {
        Op::image_bvh_intersect_ray => &[1, 1, 3, 3, 3],
        Op::image_bvh64_intersect_ray => &[2, 1, 3, 3, 3],
        Op::image_bvh_dual_intersect_ray => &[2, 2, 3, 3, 2],
        _ => &[2, 2, 3, 3, 1],
    };
    &parts[..parts.len() - usize::from(a16)]
}

/// The fields that hold registers.
struct Registers {
    data: usize,
    descriptor: u32,
    sampler: u32,
    /// Where the address fields start. The last one also stands for the registers after its own.
    addresses: &'static [usize],
}

impl Decoder {
    pub(super) fn image(&self) -> Result<Decoded> {
        let (number, mut image) = self.image_flags();
        let (registers, size) = self.image_registers();
        let (mut inst, signature) = self.start(Encoding::Image, number, size)?;
        if signature.has(traits::TENSOR) {
            for ((group, slot), low) in inst.src.iter_mut().zip(signature.src).zip([64, 72, 80, 88]) {
                *group = self.sgpr(self.field(low, 8), self.dwords(slot))?;
            }
            inst.extra = Extra::Access(Access { lds: true, ..self.access(image.policy) });
            return Ok((inst, signature));
        }
        self.image_addresses(&mut image, inst.op, signature, registers.addresses)?;

        let channels = if signature.has(traits::GATHERS) { 4 } else { image.dmask.count_ones().max(1) as u8 };
        let data = if image.d16 { channels.div_ceil(2) } else { channels };
        let result = match self.dwords(signature.dst) {
            0 => 0,
            dwords if signature.has(traits::RAY) => dwords,
            _ if signature.has(traits::COMPARES) => data.div_ceil(2),
            _ => data + u8::from(image.tfe || image.lwe),
        };
        inst.dst = self.data(registers.data, returned(signature, image.policy, result), 16)?;
        inst.src[1] = self.data(registers.data, data * self.dwords(signature.src[1]), 16)?;
        inst.src[2] = self.sgpr(registers.descriptor, self.dwords(signature.src[2]))?;
        inst.src[3] = self.sgpr(registers.sampler, self.dwords(signature.src[3]))?;
        inst.extra = Extra::Image(image);
        Ok((inst, signature))
    }

    fn is_gfx12_sample(&self) -> bool {
        self.field(26, 6) == 0x39
    }

    fn image_flags(&self) -> (u32, Image) {
        let gfx10 = Image {
            address: [0; _],
            address_count: 0,
            dmask: self.byte(8, 4),
            dim: Some(self.byte(3, 3)),
            array: false,
            unorm: self.flag(12),
            r128: self.flag(15),
            a16: self.flag(62),
            d16: self.flag(63),
            tfe: self.flag(16),
            lwe: self.flag(17),
            policy: self.policy(&[(13, GLC), (25, SLC), (7, DLC)]),
        };
        match self.generation {
            Generation::Gfx9 => {
                let tfe = gfx10.tfe && !self.has_unified_registers();
                let policy = self.policy(&[(13, GLC), (25, SLC), (7, SCC)]);
                let (array, a16) = (self.flag(14), self.flag(15));
                (self.field(18, 7), Image { dim: None, array, r128: false, a16, tfe, policy, ..gfx10 })
            }
            Generation::Gfx10 => (self.field(18, 7) | self.field(0, 1) << 7, gfx10),
            Generation::Gfx11 => {
                let [unorm, a16, d16, tfe, lwe] = [7, 16, 17, 53, 54].map(|position| self.flag(position));
                let policy = self.policy(&[(14, GLC), (12, SLC), (13, DLC)]);
                (self.field(18, 8), Image { dim: Some(self.byte(2, 3)), unorm, a16, d16, tfe, lwe, policy, ..gfx10 })
            }
            Generation::Gfx12 => {
                let samples = self.is_gfx12_sample();
                let [r128, d16, a16, tfe] = [4, 5, 6, if samples { 3 } else { 55 }].map(|position| self.flag(position));
                let [unorm, lwe] = [13, 40].map(|position| samples && self.flag(position));
                let (dmask, dim, policy) = (self.byte(22, 4), Some(self.byte(0, 3)), self.gfx12_policy());
                (self.field(14, 8), Image { dmask, dim, unorm, r128, a16, d16, tfe, lwe, policy, ..gfx10 })
            }
        }
    }

    fn image_registers(&self) -> (Registers, u8) {
        const SCATTERED: [usize; 13] = [32, 64, 72, 80, 88, 96, 104, 112, 120, 128, 136, 144, 152];
        let (sampler, extra_words) = match self.generation {
            Generation::Gfx9 => (53, 0),
            Generation::Gfx10 => (53, self.byte(1, 2)),
            Generation::Gfx11 => (58, self.byte(0, 1)),
            Generation::Gfx12 => {
                let addresses = &[64, 72, 80, 88, 56][..if self.is_gfx12_sample() { 4 } else { 5 }];
                let (descriptor, sampler) = (self.field(41, 7), self.field(55, 7));
                return (Registers { data: 32, descriptor, sampler, addresses }, 12);
            }
        };
        let (descriptor, sampler) = (self.field(48, 5) * 4, self.field(sampler, 5) * 4);
        let addresses = &SCATTERED[..=4 * usize::from(extra_words)];
        (Registers { data: 40, descriptor, sampler, addresses }, 8 + 4 * extra_words)
    }

    fn address_count(&self, image: &Image, dim: u8, signature: &Signature) -> u8 {
        let (coordinates, gradients) = DIMENSIONS[usize::from(dim)];
        let present = |what| u8::from(signature.has(what));
        let body = coordinates * present(traits::COORDINATES) + present(traits::LOD);
        let gradients = if signature.has(traits::G16) { gradients.div_ceil(4) * 2 } else { gradients };
        self.dwords(signature.src[0]) + gradients * present(traits::GRADIENTS) + body.div_ceil(1 + u8::from(image.a16))
    }

    fn image_addresses(&self, image: &mut Image, op: Op, signature: &Signature, fields: &[usize]) -> Result<()> {
        let mut parts: &[u8] = &[];
        image.address_count = match image.dim {
            None => (256 - self.field(fields[0], 8)).min(image.address.len() as u32) as u8,
            Some(_) if signature.has(traits::RAY) => {
                let ray = ray_parts(op, image.a16);
                if self.generation >= Generation::Gfx11 {
                    parts = ray;
                }
                ray.iter().sum()
            }
            Some(dim) => self.address_count(image, dim, signature),
        };
        let mut registers = fields.iter().enumerate().flat_map(|(index, &low)| {
            let run = if index + 1 == fields.len() { u8::MAX } else { parts.get(index).copied().unwrap_or(1) };
            (self.field(low, 8)..).take(run.into())
        });
        for address in image.address.iter_mut().take(image.address_count.into()) {
            *address = registers.next().and_then(|number| number.try_into().ok()).ok_or(DecodeError::RegisterRange)?;
        }
        Ok(())
    }
}
