//! Loads and stores, cut into pieces that NVIDIA's rules of alignment allow.

use ir::Primitive::{Add, And};
use ir::Width::{Bool, W32, W64};
use ir::{Effect, MemoryAccess, Value};
use semantics::{PRIVATE_APERTURE, SHARED_APERTURE, Space};

use super::{PtxOperand, Writer, emit, operand};

/// One lane's access.
#[derive(Clone, Copy)]
pub struct PtxAddress {
    /// As instructions name it.
    pub space: &'static str,
    pub base: PtxOperand,
    pub offset: i64,
    pub is_active: PtxOperand,
    /// How many bytes are in range, unless all are.
    pub room: Option<PtxOperand>,
}

#[derive(Clone, Copy)]
struct Transfer<'a> {
    target: PtxAddress,
    /// The start of the instruction.
    verb: &'a str,
    bytes: u32,
    dwords: &'a [PtxOperand],
}

impl Writer<'_> {
    /// A compiler takes a scalar load if no store can come before it. One may still follow, so `ld.global.nc` would
    /// be unsound: NVIDIA's compiler moves that past stores and barriers.
    pub(super) fn load_scalars(&mut self, effect: Value, access: MemoryAccess) -> Vec<PtxOperand> {
        let (address, bytes) = (self.graph[effect].args[0], u32::from(access.bytes));
        let plain = self
            .graph
            .made_by_constant(And, address)
            .filter(|&(plain, mask)| mask == !3 && self.plan.alignments.of(plain) >= 4);
        let target = self.locate(Space::Global, plain.map_or(address, |(plain, _)| plain), 0);
        let dwords = self.zeros(bytes);
        let verb = if access.coherent { "ld.volatile" } else { "ld" };
        self.pieces(Transfer { target, verb, bytes, dwords: &dwords }, self.plan.alignments.of(address).max(4));
        dwords
    }

    pub(super) fn load(&mut self, effect: Value, access: MemoryAccess, slot: usize) -> Vec<PtxOperand> {
        let is_volatile = access.space != Space::Scratch && (access.coherent || self.plan.signals.is_poll(effect));
        let dwords = self.zeros(access.bytes.into());
        self.transfer(effect, access, slot, if is_volatile { "ld.volatile" } else { "ld" }, &dwords);
        dwords
    }

    pub(super) fn store(&mut self, effect: Value, access: MemoryAccess, slot: usize) -> Vec<PtxOperand> {
        let graph = self.graph;
        let data = |&dword: &Value| {
            let dword = self.operand(dword, slot);
            self.in_register(dword)
        };
        let dwords: Vec<PtxOperand> = graph.access_operands(effect).data.iter().map(data).collect();
        let is_volatile = access.space != Space::Scratch && access.coherent;
        self.transfer(effect, access, slot, if is_volatile { "st.volatile" } else { "st" }, &dwords);
        Vec::new()
    }

    /// What is out of range reads as zero. And a register that is only ever written under a predicate counts as live
    /// from the start of the kernel.
    pub(super) fn zeros(&mut self, bytes: u32) -> Vec<PtxOperand> {
        (0..bytes.div_ceil(4)).map(|_| self.in_register(0.into())).collect()
    }

    pub(super) fn target(&mut self, effect: Value, access: MemoryAccess, slot: usize) -> PtxAddress {
        let ir::AccessOperands { mask, address, in_range: room, .. } = self.graph.access_operands(effect);
        let is_whole = self.graph.constant_of(room).is_some_and(|room| room >= access.bytes.into());
        let room = (!is_whole).then(|| self.operand(room, slot));
        let target =
            PtxAddress { is_active: self.operand(mask, slot), room, ..self.locate(access.space, address, slot) };
        if access.space == Space::Lds { self.within_lds(effect, access, slot, target) } else { target }
    }

    /// Beyond LDS, AMD's GPUs read zero and drop stores, and libraries count on that. NVIDIA's fault.
    fn within_lds(&mut self, effect: Value, access: MemoryAccess, slot: usize, target: PtxAddress) -> PtxAddress {
        let (address, bytes) = (self.graph.access_operands(effect).address, u32::from(access.bytes));
        let end = self.graph[address].facts.max + u64::from(bytes);
        if end <= self.lds_bytes.into() {
            self.lds.least_bytes = self.lds.least_bytes.max(end as u32);
            return target;
        }
        let (own, limit) = (self.operand(address, slot), PtxOperand::Named("%lds_bytes"));
        if self.variant.may_pad_lds && matches!(self.kernel.effect(effect), Some(Effect::Load(_))) {
            self.lds.is_padded = true;
            let (first, clamped) = (
                self.compute(W32, "mov.u32", &[PtxOperand::Named("lds")]),
                self.compute(W32, "min.u32", &[own, limit]),
            );
            return PtxAddress { base: self.compute(W32, "add.u32", &[first, clamped]), offset: 0, ..target };
        }
        if self.plan.alignments.of(address) >= bytes {
            let is_within = self.compute(Bool, "setp.lt.u32", &[own, limit]);
            return PtxAddress { is_active: self.both(target.is_active, is_within), ..target };
        }
        let farther = self.compute(W32, "max.u32", &[own, limit]);
        PtxAddress { room: Some(self.compute(W32, "sub.u32", &[farther, own])), ..target }
    }

    fn locate(&mut self, space: Space, address: Value, slot: usize) -> PtxAddress {
        let unused_bits = 64 - self.graph[address].width.bits();
        let sum = self
            .graph
            .made_by_constant(Add, address)
            .map(|(base, addend)| (base, (addend as i64) << unused_bits >> unused_bits));
        let (base, offset) =
            sum.filter(|(_, offset)| offset.abs_diff(0) < 1 << 22 && space != Space::Flat).unwrap_or((address, 0));
        let (base, scratch_start) = (self.operand(base, slot), slot as u32 * self.scratch_bytes());
        let mut within = |variable, start: u32| {
            let first = self.compute(W32, "mov.u32", &[PtxOperand::Named(variable)]);
            let first = if start == 0 { first } else { self.compute(W32, "add.u32", &[first, start.into()]) };
            self.compute(W32, "add.u32", &[first, base])
        };
        let (space, base) = match space {
            Space::Lds => (".shared", within("lds", 0)),
            Space::Scratch => (".local", within("scratch", scratch_start)),
            Space::Global => (if self.exposes_parameter { "" } else { ".global" }, self.in_register(base)),
            Space::Flat => ("", self.generic_address(base, scratch_start)),
        };
        PtxAddress { space, base, offset, is_active: PtxOperand::TRUE, room: None }
    }

    /// NVIDIA's windows onto shared and local memory are not where AMD's code believes the apertures to be.
    fn generic_address(&mut self, flat: PtxOperand, scratch_start: u32) -> PtxOperand {
        let [low, high] = self.split(flat);
        let windows = [(SHARED_APERTURE, "shared", "lds", 0), (PRIVATE_APERTURE, "local", "scratch", scratch_start)];
        windows.into_iter().fold(flat, |otherwise, (aperture, space, variable, start)| {
            let window = self.compute(W64, format_args!("cvta.{space}.u64"), &[PtxOperand::Named(variable)]);
            let offset = self.compute(W32, "add.u32", &[low, start.into()]);
            let within = self.compute(W64, "mad.wide.u32", &[offset, 1.into(), window]);
            let is_within = self.compute(Bool, "setp.eq.u32", &[high, aperture.into()]);
            self.select(is_within, within, otherwise)
        })
    }

    /// Tries ever narrower pieces, down to those that are sure to be aligned and that the range check can tell apart.
    fn transfer(&mut self, effect: Value, access: MemoryAccess, slot: usize, verb: &str, dwords: &[PtxOperand]) {
        let (target, bytes) = (self.target(effect, access, slot), u32::from(access.bytes));
        let (proved, widest) =
            (self.plan.alignments.of(self.graph.access_operands(effect).address), 1 << bytes.ilog2());
        let sure = proved.min(widest).min(if target.room.is_some() { 4 } else { 16 });
        // An atomic load or store of 8 bytes looks like any other, and must stay in one piece if it is aligned.
        let may_be_atomic = match access.space {
            Space::Global | Space::Flat => true,
            Space::Lds => bytes == 8 && self.plan.signals.listens_in_lds(),
            Space::Scratch => false,
        };
        let is_worth_test = |&width: &u32| width > sure && (sure < 4 || width <= proved || may_be_atomic);
        let mut widths = vec![widest, widest.min(4)];
        widths.dedup();
        widths.retain(is_worth_test);
        if widths.is_empty() {
            return self.pieces(Transfer { target, verb, bytes, dwords }, sure);
        }
        self.when(target.is_active, |this| {
            let (target, done) = (PtxAddress { is_active: PtxOperand::TRUE, ..target }, this.new_label());
            for width in widths {
                let is_aligned = if width > proved { this.is_aligned(target, width) } else { PtxOperand::TRUE };
                let (target, fits) = if width > 4 {
                    (PtxAddress { room: None, ..target }, this.reaches(target, bytes))
                } else {
                    (target, PtxOperand::TRUE)
                };
                let applies = this.both(is_aligned, fits);
                this.when(applies, |this| {
                    this.pieces(Transfer { target, verb, bytes, dwords }, width);
                    emit!(this, "bra {done}");
                });
            }
            this.pieces(Transfer { target, verb, bytes, dwords }, sure);
            this.place_label(done);
        });
    }

    fn is_aligned(&mut self, PtxAddress { base, offset, .. }: PtxAddress, width: u32) -> PtxOperand {
        let low = if base.width() == W64 { self.split(base)[0] } else { base };
        let excess = self.compute(W32, "and.b32", &[low, (width - 1).into()]);
        self.compute(Bool, "setp.eq.u32", &[excess, (offset.wrapping_neg() as u32 % width).into()])
    }

    /// Whether the lane is active, and so many of its bytes are in range.
    pub(super) fn reaches(&mut self, target: PtxAddress, bytes: u32) -> PtxOperand {
        let fits =
            target.room.map_or(PtxOperand::TRUE, |room| self.compute(Bool, "setp.ge.u32", &[room, bytes.into()]));
        self.both(target.is_active, fits)
    }

    fn pieces(&mut self, Transfer { target, verb, bytes, dwords }: Transfer<'_>, width: u32) {
        let (PtxAddress { space, base, offset, .. }, is_store) = (target, verb.starts_with("st"));
        let mut start = 0;
        while start < bytes {
            let size = width.min(1 << (bytes - start).ilog2());
            let (registers, shift) = (&dwords[start as usize / 4..][..size.div_ceil(4) as usize], start % 4 * 8);
            let guard = self.reaches(target, (start + size).next_multiple_of(4).min(bytes)).guard();
            let part = match (shift, is_store) {
                (0, _) => registers[0],
                (_, true) => self.compute(W32, "shr.u32", &[registers[0], shift.into()]),
                (_, false) => self.in_register(0.into()),
            };
            let (kind, data) = match size {
                ..=4 => (format!("u{}", 8 * size), part.to_string()),
                _ => (format!("v{}.u32", size / 4), format!("{{{}}}", operand::list(registers))),
            };
            let address = format_args!("[{base}+{}]", offset + i64::from(start));
            if is_store {
                emit!(self, "{guard}{verb}{space}.{kind} {address}, {data}");
            } else {
                emit!(self, "{guard}{verb}{space}.{kind} {data}, {address}");
                if shift != 0 {
                    emit!(self, "bfi.b32 {0}, {part}, {0}, {shift}, {1}", registers[0], 8 * size);
                }
            }
            start += size;
        }
    }
}
