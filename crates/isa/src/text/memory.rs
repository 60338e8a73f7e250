//! Memory and image instructions.

use target::{Architecture, Generation};

use super::immediate::swizzle;
use super::operand::{number, range};
use super::{Printer, joined};
use crate::decode::ray_parts;
use crate::policy::{DLC, GLC, SCC, SCOPE_SHIFT, SLC};
use crate::signature::{Slot, traits};
use crate::{Access, Encoding, Image, Op, Operand, Place};

const DIMENSIONS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

/// The format that a typed buffer instruction leaves unwritten.
const DEFAULT_FORMAT: u8 = 1;

fn signed_hex(value: i32) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

impl Printer<'_> {
    pub(super) fn memory(&mut self, access: &Access) {
        match self.inst.encoding {
            Encoding::Smem => self.scalar_memory(access),
            Encoding::Ds => self.data_share(access),
            Encoding::Buffer | Encoding::TypedBuffer => self.buffer(access),
            Encoding::Image => self.tensor(access),
            _ => self.flat(access),
        }
        self.modifier(access.non_volatile, "nv");
    }

    fn tensor(&mut self, access: &Access) {
        let groups = self.inst.src;
        let is_flat = groups[2..].iter().all(|group| group.place == Place::Null);
        groups[..if is_flat { 2 } else { 4 }].iter().for_each(|&group| self.operand(group));
        self.policy(access.policy);
    }

    fn operand_or_off(&mut self, operand: Operand) {
        self.push(self.name(operand, Slot::Bits(operand.dwords)));
    }

    /// The registers that are stored, else those that are loaded: an atomic has both in one place.
    fn data(&self) -> Operand {
        if self.inst.src[1].place == Place::None { self.inst.dst } else { self.inst.src[1] }
    }

    fn offset(&mut self) {
        self.modifier(self.inst.immediate != 0, format_args!("offset:{}", self.inst.immediate));
    }

    fn scalar_memory(&mut self, access: &Access) {
        let ([base, data, register, _], offset) = (self.inst.src, self.inst.immediate);
        let is_prefetch = self.inst.op.name().contains("prefetch");
        let count = if let Place::Int(count) = data.place { Some(number(count as u32)) } else { None };
        match &count {
            Some(_) if is_prefetch => {}
            Some(count) => self.push(count),
            None => self.operand(self.data()),
        }
        self.operand(base);
        match (register.place, count) {
            _ if !self.signature.src[2].is_present() => {}
            (_, Some(count)) if is_prefetch => {
                self.push(signed_hex(offset));
                self.operand(register);
                self.push(count);
            }
            (Place::None, _) => self.push(signed_hex(offset)),
            (Place::Null, _) if offset != 0 || self.generation == Generation::Gfx12 => self.push(signed_hex(offset)),
            _ => {
                self.operand(register);
                let shows_zero = matches!(self.generation, Generation::Gfx9 | Generation::Gfx12);
                let is_shown = offset != 0 || shows_zero && access.has_immediate;
                self.modifier(is_shown, format_args!("offset:{}", signed_hex(offset)));
            }
        }
        self.modifier(access.scales_offset, "scale_offset");
        self.policy(access.policy);
    }

    fn data_share(&mut self, access: &Access) {
        self.operand(self.inst.dst);
        self.inst.src.into_iter().for_each(|operand| self.operand(operand));
        let offset = self.inst.immediate as u16;
        if self.signature.has(traits::TWO_OFFSETS) {
            for (index, offset) in offset.to_le_bytes().into_iter().enumerate() {
                self.modifier(offset != 0, format_args!("offset{index}:{offset}"));
            }
        } else if self.inst.op == Op::ds_swizzle_b32 {
            self.modifier(offset != 0, format_args!("offset:{}", swizzle(offset)));
        } else {
            self.offset();
        }
        self.modifier(access.gds, "gds");
    }

    fn flat(&mut self, access: &Access) {
        let [address, mut data, scalar, in_lds] = self.inst.src;
        self.operand(self.inst.dst);
        if self.inst.is_store_from_lds() {
            data = in_lds;
        } else {
            self.operand(in_lds);
        }
        if self.signature.src[0].is_present() {
            self.operand_or_off(address);
        }
        self.operand(data);
        if self.inst.encoding == Encoding::Flat {
            self.operand(scalar);
            self.offset();
        } else if self.inst.op == Op::tensor_save && scalar.place == Place::None {
            self.push("null");
            self.offset();
        } else if self.signature.src[2].is_present() {
            self.operand_or_off(scalar);
            self.offset();
        }
        self.modifier(access.scales_offset, "scale_offset");
        self.policy(access.policy);
        self.modifier(access.lds && !self.signature.has(traits::LDS), "lds");
    }

    fn buffer(&mut self, access: &Access) {
        let [address, _, descriptor, offset] = self.inst.src;
        let stores_lds = self.signature.has(traits::LDS);
        if descriptor.place != Place::None {
            let data = self.data();
            let has_status = access.tfe && self.signature.src[1].is_present();
            self.operand(Operand { dwords: data.dwords + u8::from(has_status), ..data });
            if !stores_lds {
                self.operand_or_off(address);
            }
            self.operand(descriptor);
            self.operand(offset);
            let has_format = self.inst.encoding == Encoding::TypedBuffer && access.format != DEFAULT_FORMAT;
            self.modifier(has_format, format_args!("format:{}", access.format));
            self.modifier(access.idxen, "idxen");
            self.modifier(access.offen, "offen");
            self.offset();
        }
        self.modifier(stores_lds, "lds");
        self.policy(access.policy);
        self.modifier(access.lds && !stores_lds, "lds");
        self.modifier(access.tfe, "tfe");
    }

    pub(super) fn image(&mut self, image: &Image) {
        let is_ray = self.signature.has(traits::RAY);
        let has_status = image.tfe && self.signature.src[1].is_present();
        let data = if image.lwe && !image.tfe && !is_ray && self.inst.src[1].place == Place::None {
            Operand { dwords: self.inst.dst.dwords - 1, ..self.inst.dst }
        } else {
            self.data()
        };
        self.operand(Operand { dwords: data.dwords + u8::from(has_status), ..data });
        self.push(self.image_address(image));
        self.operand(self.inst.src[2]);
        self.operand(self.inst.src[3]);
        if !is_ray {
            self.modifier(image.dmask != 0, format_args!("dmask:{:#x}", image.dmask));
            if let Some(dim) = image.dim {
                self.modifier(true, format_args!("dim:SQ_RSRC_IMG_{}", DIMENSIONS[usize::from(dim)]));
            }
            self.modifier(image.unorm, "unorm");
        }
        self.policy(image.policy);
        let flags = [image.r128 && !is_ray, image.a16, image.tfe, image.lwe, image.array, image.d16];
        for (is_set, name) in flags.into_iter().zip(["r128", "a16", "tfe", "lwe", "da", "d16"]) {
            self.modifier(is_set, name);
        }
    }

    fn image_address(&self, image: &Image) -> String {
        let count = image.address_count;
        let fields = match self.generation {
            // The instruction does not say how many there are, so the fewest possible are shown.
            Generation::Gfx9 => {
                let gradients = 2 * u8::from(self.signature.has(traits::GRADIENTS));
                let arguments = if let Slot::Bits(dwords) = self.signature.src[0] { dwords } else { 0 };
                return range("v", image.address[0], arguments + gradients / 2 + 1);
            }
            Generation::Gfx12 if self.inst.src[3].place != Place::None || self.inst.op == Op::image_msaa_load => 4,
            Generation::Gfx12 => 5,
            Generation::Gfx10 | Generation::Gfx11 => self.inst.size - 7,
        };
        let parts = if self.signature.has(traits::RAY) && self.generation >= Generation::Gfx11 && fields > 1 {
            ray_parts(self.inst.op, image.a16).to_vec()
        } else {
            let singles = count.min(fields) - 1;
            [vec![1; singles.into()], vec![count - singles]].concat()
        };
        let starts = parts.iter().scan(0, |next, &dwords| Some((std::mem::replace(next, *next + dwords), dwords)));
        let names = joined(starts.map(|(start, dwords)| range("v", image.address[usize::from(start)], dwords)), ", ");
        if parts.len() > 1 { format!("[{names}]") } else { names }
    }

    fn policy(&mut self, policy: u8) {
        let is_vector = self.inst.encoding != Encoding::Smem;
        let names = match self.architecture {
            Architecture::Gfx1200 | Architecture::Gfx1250 => {
                return self.hint_and_scope(policy & 7, policy >> SCOPE_SHIFT);
            }
            Architecture::Gfx942 | Architecture::Gfx950 if is_vector => ["sc0", "nt", "dlc", "sc1"],
            _ => ["glc", "slc", "dlc", "scc"],
        };
        for (bit, name) in [GLC, SLC, DLC, SCC].into_iter().zip(names) {
            self.modifier(policy & bit != 0, name);
        }
    }

    fn is_store(&self) -> bool {
        let has_data = self.signature.src[1].is_present() && !self.signature.has(traits::TENSOR);
        has_data || self.inst.is_store_from_lds() || matches!(self.inst.op, Op::tensor_stop | Op::tensor_save)
    }

    fn hint_and_scope(&mut self, hint: u8, scope: u8) {
        let (kind, names) = if self.signature.has(traits::ATOMIC) {
            let names = ["", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT", "CASCADE_NT", "CASCADE_NT"];
            ("ATOMIC", if scope >= 2 { names } else { ["", "RETURN", "NT", "NT_RETURN", "0x4", "0x5", "0x6", "0x7"] })
        } else if self.is_store() {
            ("STORE", ["", "NT", "HT", if scope == 3 { "BYPASS" } else { "WB" }, "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
        } else {
            ("LOAD", ["", "NT", "HT", if scope == 3 { "BYPASS" } else { "LU" }, "NT_RT", "RT_NT", "NT_HT", ""])
        };
        match names[usize::from(hint)] {
            "" => self.modifier(hint != 0, format_args!("th:{hint:#x}")),
            name => self.modifier(true, format_args!("th:TH_{kind}_{name}")),
        }
        self.modifier(scope != 0, format_args!("scope:SCOPE_{}", ["CU", "SE", "DEV", "SYS"][usize::from(scope)]));
    }
}
