//! What a wave gets from its launch, and what it asks of the card and of the host.

use std::mem::offset_of;

use device::{Fault, WALL_CLOCK_KHZ};
use ir::Width::{self, Bool, W32, W64};
use ir::{KernelInput, Operator, Value};
use semantics::Pause;

use super::{PtxOperand, Writer, emit};
use crate::abi::{FaultRecord, Header, MAILBOX_SLOTS, Mailbox, QUEUE_BYTES};
use crate::record::Own;

/// About what `s_sleep 1` takes.
const SLEEP_NANOSECONDS: u32 = 32;

impl Writer<'_> {
    /// The offset counts from the start of the [`Header`], as if the arguments came after that.
    fn parameter(&mut self, offset: usize, width: Width) -> PtxOperand {
        if width == W64 && !offset.is_multiple_of(8) {
            let [low, high] = [offset, offset + 4].map(|offset| self.parameter(offset, W32));
            return self.pack(low, high);
        }
        let (name, offset) = offset.checked_sub(size_of::<Header>()).map_or(("header", offset), |at| ("arguments", at));
        if name == "arguments" {
            self.argument_bytes = self.argument_bytes.max((offset + width.bits() as usize / 8).next_multiple_of(8));
        }
        let value = self.new_register(width);
        let space = if self.is_for_pieces { "" } else { ".param" };
        emit!(self, "ld{space}.b{} {value}, [{name}+{offset}]", width.bits());
        value
    }

    fn offset_of(input: KernelInput) -> usize {
        if input == KernelInput::Arguments { size_of::<Header>() } else { offset_of!(Header, dispatch_packet) }
    }

    pub(super) fn read_only(&mut self, base: Value, offset: u32, width: Width) -> PtxOperand {
        let Operator::Input(input) = self.graph[base].op else { unreachable!("only inputs are read-only") };
        self.parameter(Self::offset_of(KernelInput::ALL[usize::from(input)]) + offset as usize, width)
    }

    pub(super) fn input(&mut self, input: KernelInput) -> PtxOperand {
        match input {
            // Nothing but `read_only` uses it.
            KernelInput::Arguments | KernelInput::DispatchPacket if !self.exposes_parameter => {
                PtxOperand::Constant(W64, 0)
            }
            KernelInput::Arguments | KernelInput::DispatchPacket => {
                let name = if input == KernelInput::Arguments { "arguments" } else { "header" };
                let parameter = self.compute(W64, "mov.u64", &[PtxOperand::Named(name)]);
                if self.is_for_pieces { parameter } else { self.compute(W64, "cvta.param.u64", &[parameter]) }
            }
            KernelInput::Queue => self.parameter(offset_of!(Header, queue), W64),
            KernelInput::ImageBase => self.parameter(offset_of!(Header, image_base), W64),
            KernelInput::WorkgroupX => self.workgroup(0),
            KernelInput::WorkgroupY => self.workgroup(1),
            KernelInput::WorkgroupZ => self.workgroup(2),
            KernelInput::WaveIndex => {
                self.compute(W32, "shr.u32", &[PtxOperand::Named("%thread"), self.layout.positions().ilog2().into()])
            }
        }
    }

    fn workgroup(&mut self, axis: usize) -> PtxOperand {
        let own = self.compute(W32, "mov.u32", &[PtxOperand::Named(["%ctaid.x", "%ctaid.y", "%ctaid.z"][axis])]);
        if self.variant.starts_grid {
            return own;
        }
        let first = self.parameter(offset_of!(Header, first_workgroup) + 4 * axis, W32);
        self.compute(W32, "add.u32", &[own, first])
    }

    pub(super) fn any_active(&mut self, effect: Value) {
        let node = &self.graph[effect];
        let diverges = matches!(node.op, Operator::Effect { block, .. } if self.plan.divergence.at(block));
        let any = if diverges { self.any_own(node.args[node.args.len() - 1]) } else { self.vote(node.args[0]) };
        self.results.insert((effect, 0), vec![any]);
    }

    pub(super) fn own(&mut self, effect: Value, own: Own) {
        let dwords = match own {
            Own::WallClock => {
                let nanoseconds = self.compute(W64, "mov.u64", &[PtxOperand::Named("%globaltimer")]);
                let ticks = self.compute(W64, "div.u64", &[nanoseconds, (1_000_000 / WALL_CLOCK_KHZ).into()]);
                self.split(ticks).into()
            }
            Own::Cycles => {
                let cycles = self.compute(W64, "mov.u64", &[PtxOperand::Named("%clock64")]);
                // The card's count may have begun only just now, and a GPU's clocks have long been running.
                let cycles = self.compute(W64, "add.u64", &[cycles, PtxOperand::Constant(W64, 1 << 32)]);
                self.split(cycles).into()
            }
            Own::Position => {
                vec![self.compute(W32, "mov.u32", &[PtxOperand::Named("%smid")]), self.input(KernelInput::WaveIndex)]
            }
            Own::Multiply(factors) => return self.multiply(effect, factors),
            Own::Sample => return self.sample(effect),
            Own::Move(_) | Own::FindUnit => unreachable!("the passes leave none of these"),
        };
        self.results.insert((effect, 0), dwords);
    }

    /// Idle lanes look something up too, which is harmless at any coordinates.
    fn sample(&mut self, effect: Value) {
        let args = &self.graph[effect].args;
        let offset = self.graph.constant_of(args[0]).expect("the texture has been found");
        let handle = self.parameter(size_of::<Header>() + offset as usize, W64);
        for slot in self.slots(effect) {
            let ([x, y], texel) =
                ([1, 2].map(|index| self.float(args[index], slot)), [W32; 4].map(|it| self.new_register(it)));
            emit!(self, "tex.2d.v4.f32.f32 {{{}}}, [{handle}, {{{x}, {y}}}]", super::operand::list(&texel));
            self.results.insert((effect, slot), texel.into());
        }
    }

    /// One thread acts for the wave, between two fences.
    fn for_wave(&mut self, scope: &str, work: impl FnOnce(&mut Self)) {
        emit!(self, "fence.acq_rel.{scope}");
        self.meet();
        let is_first = self.compute(Bool, "setp.eq.u32", &[PtxOperand::POSITION, 0.into()]);
        self.when(is_first, work);
        self.meet();
        emit!(self, "fence.acq_rel.{scope}");
    }

    fn unless_zero(&mut self, value: PtxOperand, work: impl FnOnce(&mut Self)) {
        let is_set = self.compute(Bool, "setp.ne.u64", &[value, 0.into()]);
        self.when(is_set, work);
    }

    /// See [`Mailbox`].
    pub(super) fn interrupt_host(&mut self) {
        self.calls_host = true;
        let [requests, mailbox] =
            [offset_of!(Header, requests), offset_of!(Header, mailbox)].map(|at| self.parameter(at, W64));
        let [head, ticket] = [W64; 2].map(|width| self.new_register(width));
        let post = |this: &mut Self| {
            emit!(
                this,
                "atom.acq_rel.sys.global.add.u64 {ticket}, [{mailbox}+{}], 1",
                offset_of!(Mailbox<u64>, posted)
            );
            let slot = this.compute(W64, "and.b64", &[ticket, (MAILBOX_SLOTS as u32 - 1).into()]);
            let address = this.compute(W64, "mad.lo.u64", &[slot, 8.into(), mailbox]);
            emit!(this, "st.volatile.global.u64 [{address}], {head}");
        };
        self.for_wave("sys", |this| {
            this.unless_zero(requests, |this| {
                emit!(this, "atom.global.exch.b64 {head}, [{requests}], 0");
                this.unless_zero(head, post);
            });
        });
    }

    pub(super) fn pause(&mut self, effect: Value, pause: Pause<()>) {
        match pause {
            Pause::Barrier => emit!(self, "{}.sync 0", self.barrier()),
            Pause::Sleep => emit!(self, "nanosleep.u32 {SLEEP_NANOSECONDS}"),
            Pause::GridBarrier(()) => {
                let others = self.operand(self.graph[effect].args[0], 0);
                self.for_wave("gpu", |this| this.grid_barrier(others));
            }
        }
    }

    /// The last wave to arrive puts the count back to zero and begins the next round.
    fn grid_barrier(&mut self, others: PtxOperand) {
        let queue = self.parameter(offset_of!(Header, queue), W64);
        let [arrived, round] = [QUEUE_BYTES, QUEUE_BYTES + 4].map(|offset| format!("[{queue}+{offset}]"));
        let ([before, earlier, now], again) = ([W32; 3].map(|width| self.new_register(width)), self.new_label());
        emit!(self, "ld.acquire.gpu.global.u32 {before}, {round}");
        emit!(self, "atom.acq_rel.gpu.global.inc.u32 {earlier}, {arrived}, {others}");
        let is_last = self.compute(Bool, "setp.ge.u32", &[earlier, others]);
        emit!(self, "@{is_last} red.release.gpu.global.add.u32 {round}, 1");
        self.place_label(&again);
        emit!(self, "ld.volatile.global.u32 {now}, {round}");
        let is_same = self.compute(Bool, "setp.eq.u32", &[now, before]);
        emit!(self, "@{is_same} bra {again}");
    }

    /// Keeps the first fault. The block then ends the thread.
    pub(super) fn fail(&mut self, fault: &Fault) {
        self.faults.push(fault.clone());
        emit!(self, "// {fault}");
        let (record, earlier) = (self.parameter(offset_of!(Header, fault_record), W64), self.new_register(W32));
        emit!(self, "ld.volatile.global.u32 {earlier}, [{record}+{}]", offset_of!(FaultRecord<u32>, fault));
        let is_first = self.compute(Bool, "setp.eq.u32", &[earlier, 0.into()]);
        let ([x, y, z], serial) =
            ([0, 1, 2].map(|axis| self.workgroup(axis)), self.parameter(offset_of!(Header, serial), W32));
        let number = self.in_register((self.faults.len() as u32).into());
        emit!(self, "@{is_first} st.volatile.global.v4.u32 [{record}], {{{x}, {y}, {z}, {z}}}");
        let place = offset_of!(FaultRecord<u32>, serial);
        emit!(self, "@{is_first} st.volatile.global.v2.u32 [{record}+{place}], {{{serial}, {number}}}");
    }
}
