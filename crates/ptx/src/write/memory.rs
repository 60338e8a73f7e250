//! Loads and stores, cut into pieces that NVIDIA's rules of alignment allow.

use ir::Primitive::{Add, And, Select};
use ir::Width::{Bool, W32, W64};
use ir::{Effect, MemoryAccess, Operator, Value};
use semantics::{PRIVATE_APERTURE, SHARED_APERTURE, Space};

use super::{PtxOperand, Reusable, Writer, emit, operand};

/// In place of a space: an address of AMD's flat kind, which a subroutine will make generic.
const UNRESOLVED: &str = ".flat";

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
        let target = PtxAddress { is_active: self.is_reached, ..self.locate(Space::Global, address, 0) };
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
        let all_or_nothing = self.graph.made_by(Select, room).filter(|&[_, yes, no]| {
            self.graph.constant_of(yes) >= Some(access.bytes.into()) && self.graph.constant_of(no) == Some(0)
        });
        let mask = self.operand(mask, slot);
        let mut is_active = self.both(self.is_reached, mask);
        if let Some([exists, ..]) = all_or_nothing {
            let exists = self.operand(exists, slot);
            is_active = self.both(is_active, exists);
        }
        let room = (!is_whole && all_or_nothing.is_none()).then(|| self.operand(room, slot));
        if access.space == Space::Flat && self.plan.alignments.is_outlined(effect) {
            let base = self.operand(address, slot);
            return PtxAddress { space: UNRESOLVED, base: self.in_register(base), offset: 0, is_active, room };
        }
        let target = PtxAddress { is_active, room, ..self.locate(access.space, address, slot) };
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
        let is_idle = |&(plain, mask): &(Value, u64)| !mask < self.plan.alignments.of(plain).into();
        let address = self.graph.made_by_constant(And, address).filter(is_idle).map_or(address, |(plain, _)| plain);
        let (base, offset) =
            if space == Space::Flat { (self.operand(address, slot), 0) } else { self.base_and_offset(address, slot) };
        let scratch_start = slot as u32 * self.scratch_bytes();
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

    /// The accesses to a lane's neighbours then share their base, even if their offsets have been folded into tables.
    fn base_and_offset(&mut self, address: Value, slot: usize) -> (PtxOperand, i64) {
        let (graph, width) = (self.graph, self.graph[address].width);
        let as_offset = |bits: u64| {
            Some((bits as i64) << (64 - width.bits()) >> (64 - width.bits())).filter(|it| it.unsigned_abs() < 1 << 22)
        };
        let sum = graph.made_by_constant(Add, address).and_then(|(base, addend)| Some((base, as_offset(addend)?)));
        let (base, offset) = sum.unwrap_or((address, 0));
        if let Some([rest, table]) = graph.made_by(Add, base)
            && let Operator::Table(lanes) = &graph[table].op
            && let first = lanes[self.layout.lane(0, slot)]
            && let Some(more) = as_offset(first).filter(|&more| more != 0)
            && let Some(steps) = self.linear_table(width, slot, |lane| lanes[lane].wrapping_sub(first) & width.ones())
        {
            let rest = self.operand(rest, slot);
            return (self.compute(width, format_args!("add.u{}", width.bits()), &[rest, steps]), offset + more);
        }
        (self.operand(base, slot), offset)
    }

    /// The local address of a lane's stack.
    fn stack_of(&mut self, slot: usize) -> PtxOperand {
        let start = slot as u32 * self.scratch_bytes();
        self.reuse(Reusable::Stack(start), |this| {
            let first = this.compute(W32, "mov.u32", &[PtxOperand::Named("scratch")]);
            this.compute(W32, "add.u32", &[first, start.into()])
        })
    }

    /// NVIDIA's windows onto shared and local memory are not where AMD's code believes the apertures to be.
    fn generic_address(&mut self, flat: PtxOperand, scratch_start: u32) -> PtxOperand {
        let [low, high] = self.split(flat);
        let low = self.compute(W64, "cvt.u64.u32", &[low]);
        let windows = [(SHARED_APERTURE, "shared", "lds", 0), (PRIVATE_APERTURE, "local", "scratch", scratch_start)];
        let exists = [self.variant.has_lds, self.kernel.shape.scratch_bytes > 0];
        windows.into_iter().zip(exists).filter(|it| it.1).fold(
            flat,
            |otherwise, ((aperture, space, variable, start), _)| {
                let window = self.reuse(Reusable::Window(aperture, start), |this| {
                    let own = this.compute(W32, "mov.u32", &[PtxOperand::Named(variable)]);
                    let own = this.compute(W64, "cvt.u64.u32", &[own]);
                    let first = this.compute(W64, format_args!("cvta.{space}.u64"), &[own]);
                    this.compute(W64, "add.u64", &[first, start.into()])
                });
                let within = self.compute(W64, "add.u64", &[window, low]);
                let is_within = self.compute(Bool, "setp.eq.u32", &[high, aperture.into()]);
                self.select(is_within, within, otherwise)
            },
        )
    }

    /// One access if it is sure to be aligned or passes a test, and otherwise narrower ones.
    fn transfer(&mut self, effect: Value, access: MemoryAccess, slot: usize, verb: &str, dwords: &[PtxOperand]) {
        let (target, bytes) = (self.target(effect, access, slot), u32::from(access.bytes));
        if target.is_active == PtxOperand::FALSE {
            return;
        }
        let (transfer, widest) = (Transfer { target, verb, bytes, dwords }, 1 << bytes.ilog2());
        if self.plan.alignments.is_outlined(effect) {
            let stack = (target.space == UNRESOLVED).then(|| self.stack_of(slot));
            return self.call_for_bytes(transfer, stack);
        }
        let operands = self.graph.access_operands(effect);
        let proved = self.plan.alignments.of_access(self.graph, operands).min(widest);
        // The rest of an aligned vector of four can be read too, and one load costs a gather half as much as two.
        if (bytes, verb, target.room) == (12, "ld", None) && self.plan.alignments.of_access(self.graph, operands) == 16
        {
            let dwords = &[dwords, &self.zeros(4)].concat();
            return self.pieces(Transfer { bytes: 16, dwords, ..transfer }, 16);
        }
        // An atomic load or store of 8 bytes looks like any other, and must stay in one piece if it is aligned.
        let may_be_atomic = match access.space {
            Space::Global | Space::Flat => true,
            Space::Lds => bytes == 8 && self.plan.signals.listens_in_lds(),
            Space::Scratch => false,
        };
        // Where halves are proved and no more, as in arrays of 34-byte blocks, a test would only part the threads.
        // But a flag must be read whole, and any store may raise one.
        let reads_data = verb == "ld" && !self.plan.signals.is_listener(effect);
        let is_in_halves = proved == 2 && widest == 4 && reads_data;
        // The same goes wherever the lanes are likely to be aligned in different ways.
        let is_uneven = proved < widest
            && bytes <= 4 * proved
            && self.plan.alignments.is_uneven(self.graph, operands.address, widest);
        match proved {
            8.. if proved == widest && target.room.is_some() => self.whole_if_possible(transfer, widest, proved, false),
            _ if proved == widest || is_in_halves => self.pieces(transfer, proved),
            4.. if !may_be_atomic || bytes == 12 => self.narrow_pieces(transfer, proved),
            _ if is_uneven && reads_data => self.narrow_pieces(transfer, proved),
            _ => {
                let width = if may_be_atomic || access.space == Space::Lds { widest } else { widest.min(4) };
                self.whole_if_possible(transfer, width, proved, proved == 1 && !is_uneven);
            }
        }
    }

    /// A range may end after any dword.
    fn narrow_pieces(&mut self, transfer: Transfer<'_>, proved: u32) {
        self.pieces(transfer, if transfer.target.room.is_some() { proved.min(4) } else { proved });
    }

    /// It is rare for an access to be misaligned or cut short by a range, so the whole one stays among the code around it.
    /// The other case `calls` a subroutine, or is written out.
    fn whole_if_possible(&mut self, transfer: Transfer<'_>, width: u32, proved: u32, calls: bool) {
        let target = transfer.target;
        let is_aligned = if proved < width { self.is_aligned(target, width) } else { PtxOperand::TRUE };
        let fits = self.reaches(target, transfer.bytes);
        let is_whole = self.both(is_aligned, fits);
        let whole = |is_active| Transfer { target: PtxAddress { is_active, room: None, ..target }, ..transfer };
        let has_part = self.reaches(target, transfer.bytes.min(4));
        let is_odd = self.compute(Bool, "xor.pred", &[is_whole, has_part]);
        let odd = Transfer { target: PtxAddress { is_active: PtxOperand::TRUE, ..target }, ..transfer };
        self.when(is_odd, |this| if calls { this.call_for_bytes(odd, None) } else { this.narrow_pieces(odd, proved) });
        self.pieces(whole(is_whole), width);
    }

    /// Written out at each access, the bytes would be most of some kernels, and of the time that assembling them takes.
    fn call_for_bytes(&mut self, Transfer { target, verb, bytes, dwords }: Transfer<'_>, stack: Option<PtxOperand>) {
        let PtxAddress { space, mut base, offset, room, .. } = target;
        if offset != 0 {
            base = self.compute(
                base.width(),
                format_args!("add.s{}", base.width().bits()),
                &[base, PtxOperand::Constant(base.width(), offset as u64 & base.width().ones())],
            );
        }
        if base.width() == W32 {
            let wide = self.compute(W64, "cvt.u64.u32", &[base]);
            base = self.compute(W64, format_args!("cvta{space}.u64"), &[wide]);
        }
        let count = room.filter(|_| bytes > 4).map_or(bytes.into(), |room| {
            let within = self.compute(W32, "min.u32", &[room, bytes.into()]);
            self.compute(W32, "and.b32", &[within, (!3).into()])
        });
        let has_part = self.reaches(target, bytes.min(4));
        let count = self.select(has_part, count, 0.into());
        self.unaligned(verb, base, stack, count, dwords);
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
