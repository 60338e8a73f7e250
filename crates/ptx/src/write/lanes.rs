//! Values that differ by lane, and operations across lanes.

use ir::Width::{self, Bool, W32, W64};
use ir::{Operator, Value};

use super::{PtxOperand, Reusable, Writer, emit};
use crate::analysis::ThreadLayout;
use crate::record::Factors;

pub const WHOLE_WARP: PtxOperand = PtxOperand::Constant(W32, u32::MAX as u64);

/// What each bit of a position adds to the first entry, if that is all there is to the table.
fn weights(entries: &[u64], width: Width) -> Option<Vec<u64>> {
    let bits = 0..entries.len().ilog2() as usize;
    let weights: Vec<u64> = bits.map(|bit| entries[1 << bit].wrapping_sub(entries[0]) & width.ones()).collect();
    let sum = |position: usize| {
        let set = weights.iter().enumerate().filter(|(bit, _)| position >> bit & 1 != 0);
        set.fold(entries[0], |sum, (_, &weight)| sum.wrapping_add(weight)) & width.ones()
    };
    (0..entries.len()).all(|position| sum(position) == entries[position]).then_some(weights)
}

/// The weights of each field of the position, which costs an extraction and a product.
fn runs(weights: &[u64], width: Width) -> impl Iterator<Item = &[u64]> {
    weights.chunk_by(move |&weight, &next| next == weight << 1 & width.ones())
}

/// How many such fields a table takes.
fn cost(entries: &[u64], width: Width) -> Option<usize> {
    weights(entries, width).map(|weights| runs(&weights, width).filter(|run| run[0] != 0).count())
}

impl Writer<'_> {
    fn entries(&self, slot: usize, of_lane: impl Fn(usize) -> u64) -> Vec<u64> {
        (0..self.layout.positions()).map(|position| of_lane(self.layout.lane(position, slot))).collect()
    }

    pub(super) fn lane_table(&mut self, width: Width, slot: usize, of_lane: impl Fn(usize) -> u64) -> PtxOperand {
        self.table(width, &self.entries(slot, of_lane))
    }

    /// The same, if each bit of the position adds an amount of its own.
    pub(super) fn linear_table(
        &mut self,
        width: Width,
        slot: usize,
        of_lane: impl Fn(usize) -> u64,
    ) -> Option<PtxOperand> {
        let entries = self.entries(slot, of_lane);
        weights(&entries, width).map(|_| self.table(width, &entries))
    }

    /// The entry at the thread's position, by arithmetic if possible.
    pub(super) fn table(&mut self, width: Width, entries: &[u64]) -> PtxOperand {
        if entries.iter().all(|&entry| entry == entries[0]) {
            return PtxOperand::Constant(width, entries[0]);
        }
        self.reuse(Reusable::Table(width, entries.into()), |this| this.new_table(width, entries))
    }

    fn new_table(&mut self, width: Width, entries: &[u64]) -> PtxOperand {
        if width == Bool {
            let is_bit =
                |bit: &u32| (0..).zip(entries).all(|(position, &entry)| entry ^ entries[0] == position >> bit & 1);
            if let Some(bit) = (0..entries.len().ilog2()).find(is_bit) {
                let own = self.compute(W32, "and.b32", &[PtxOperand::POSITION, (1 << bit).into()]);
                return self.compute(Bool, ["setp.ne.u32", "setp.eq.u32"][entries[0] as usize], &[own, 0.into()]);
            }
            let mask = entries.iter().rev().fold(0, |mask, entry| mask << 1 | entry);
            return self
                .bit(PtxOperand::Constant(if entries.len() > 32 { W64 } else { W32 }, mask), PtxOperand::POSITION);
        }
        // Bits that the position flips cost one instruction together, and not one each as negative weights. Where that
        // gains nothing a sum is better, since the tables for a lane's neighbours differ only in their first entry.
        let flipped: Vec<u64> = entries.iter().map(|entry| entry ^ entries[0]).collect();
        if cost(&flipped, width).is_some_and(|own| cost(entries, width).is_none_or(|as_sum| own < as_sum)) {
            let plain = self.table(width, &flipped);
            return self.compute(
                width,
                format_args!("xor.b{}", width.bits()),
                &[plain, PtxOperand::Constant(width, entries[0])],
            );
        }
        if entries[0] != 0 && weights(entries, width).is_some() {
            let plain = self.table(
                width,
                &Vec::from_iter(entries.iter().map(|entry| entry.wrapping_sub(entries[0]) & width.ones())),
            );
            return self.compute(
                width,
                format_args!("add.u{}", width.bits()),
                &[plain, PtxOperand::Constant(width, entries[0])],
            );
        }
        if let Some(weights) = weights(entries, width) {
            return self.weighted_sum(width, &weights);
        }
        self.stepped_table(width, entries).unwrap_or_else(|| self.stored_table(width, entries))
    }

    fn weighted_sum(&mut self, width: Width, weights: &[u64]) -> PtxOperand {
        let (mut sum, mut first) = (PtxOperand::Constant(width, 0), 0);
        for run in runs(weights, width) {
            if run[0] != 0 {
                let mut field = self.compute(W32, "shr.u32", &[PtxOperand::POSITION, first.into()]);
                field = self.compute(W32, "and.b32", &[field, ((1 << run.len()) - 1).into()]);
                field = if width == W64 { self.compute(W64, "cvt.u64.u32", &[field]) } else { field };
                sum = self.compute(
                    width,
                    format_args!("mad.lo.u{}", width.bits()),
                    &[field, PtxOperand::Constant(width, run[0]), sum],
                );
            }
            first += run.len() as u32;
        }
        sum
    }

    /// A multiple of the position plus one of two numbers, as in a shift of lanes that stops at the edge.
    fn stepped_table(&mut self, width: Width, entries: &[u64]) -> Option<PtxOperand> {
        let rests = |step: u64| {
            (0..)
                .zip(entries)
                .map(move |(position, entry): (u64, _)| entry.wrapping_sub(step * position) & width.ones())
        };
        let (step, other) = [0, 1, 4].into_iter().find_map(|step| {
            let mut others = rests(step).filter(|&rest| rest != entries[0]);
            others.next().filter(|&other| others.all(|rest| rest == other)).map(|other| (step, other))
        })?;
        let is_other = self.table(Bool, &rests(step).map(|rest| (rest == other).into()).collect::<Vec<_>>());
        let rest = self.select(is_other, PtxOperand::Constant(width, other), PtxOperand::Constant(width, entries[0]));
        let multiple =
            self.table(width, &(0..entries.len() as u64).map(|position| step * position).collect::<Vec<_>>());
        Some(self.compute(width, format_args!("add.u{}", width.bits()), &[multiple, rest]))
    }

    fn stored_table(&mut self, width: Width, entries: &[u64]) -> PtxOperand {
        let number = self.tables.iter().position(|table| table == entries).unwrap_or_else(|| {
            self.tables.push(entries.to_vec());
            self.tables.len() - 1
        });
        let (start, entry) = (self.new_register(W64), self.new_register(width));
        emit!(self, "mov.u64 {start}, table{number}");
        let address = self.compute(W64, "mad.wide.u32", &[PtxOperand::POSITION, 8.into(), start]);
        emit!(self, "ld.global.nc.b{} {entry}, [{address}]", width.bits());
        entry
    }

    fn bit(&mut self, mask: PtxOperand, index: PtxOperand) -> PtxOperand {
        let (width, size) = (mask.width(), mask.width().bits());
        let shifted = self.compute(width, format_args!("shr.u{size}"), &[mask, index]);
        let bit = self.compute(width, format_args!("and.b{size}"), &[shifted, 1.into()]);
        self.compute(Bool, format_args!("setp.ne.u{size}"), &[bit, 0.into()])
    }

    pub(super) fn lane_bit(&mut self, mask: Value, slot: usize) -> PtxOperand {
        let (mask, lane) = (self.operand(mask, 0), self.lane_table(W32, slot, |lane| lane as u64));
        self.bit(mask, lane)
    }

    pub(super) fn ballot(&mut self, bits: Value) -> PtxOperand {
        let slots = 0..self.graph.lanes / 32;
        let word = |slot| {
            let bit = match self.layout {
                ThreadLayout::MATRICES => {
                    let sources = Sources::Fixed((32 * slot..32 * slot + 32).collect());
                    let numbers = [0, 1].map(|slot| {
                        let bit = self.operand(bits, slot);
                        self.select(bit, 1.into(), 0.into())
                    });
                    let number = self.gather(&numbers, sources);
                    self.compute(Bool, "setp.ne.u32", &[number, 0.into()])
                }
                _ => self.operand(bits, slot),
            };
            self.compute(W32, "vote.sync.ballot.b32", &[bit, WHOLE_WARP])
        };
        match slots.map(word).collect::<Vec<_>>()[..] {
            [low, high] => self.pack(low, high),
            ref words => words[0],
        }
    }

    /// Whether it holds in one of the thread's own lanes.
    pub(super) fn any_own(&mut self, bits: Value) -> PtxOperand {
        let own: Vec<PtxOperand> = self.slots(bits).map(|slot| self.operand(bits, slot)).collect();
        if own.len() == 1 { own[0] } else { self.compute(Bool, "or.pred", &own) }
    }

    pub(super) fn vote(&mut self, bits: Value) -> PtxOperand {
        let own = self.any_own(bits);
        self.in_any_thread(own)
    }

    pub(super) fn permute(&mut self, value: Value, sources: Value, slot: usize) -> PtxOperand {
        let values: Vec<PtxOperand> = (0..self.layout.slots()).map(|slot| self.operand(value, slot)).collect();
        let sources = if let Operator::Table(_) | Operator::Constant(_) = self.graph[sources].op {
            let source = |position| self.graph.lane_of(sources, self.layout.lane(position, slot)).unwrap_or(0) as usize;
            Sources::Fixed((0..self.layout.positions()).map(source).collect())
        } else {
            Sources::Computed(self.operand(sources, slot))
        };
        self.gather(&values, sources)
    }

    /// `values` has one for each slot.
    fn gather(&mut self, values: &[PtxOperand], sources: Sources) -> PtxOperand {
        let (threads, is_second) = match sources {
            Sources::Fixed(lanes) => {
                let holders: Vec<usize> = lanes.into_iter().map(|lane| self.layout.holder(lane)).collect();
                let slots: Vec<u64> = holders.iter().map(|&holder| holder as u64 / 32).collect();
                (Sources::Fixed(holders.iter().map(|holder| holder % 32).collect()), self.table(Bool, &slots))
            }
            Sources::Computed(lane) => {
                let holder = self.holder(lane);
                (
                    Sources::Computed(holder),
                    if values.len() == 1 { PtxOperand::FALSE } else { self.bit(holder, 5.into()) },
                )
            }
        };
        let mut shuffled = |value| match &threads {
            Sources::Fixed(threads) => self.shuffle(value, threads),
            &Sources::Computed(thread) => self.shuffle_by_index(value, thread),
        };
        match is_second {
            PtxOperand::Constant(_, slot) => shuffled(values[slot as usize]),
            _ => {
                let [first, second] = [values[0], values[1]].map(shuffled);
                self.select(is_second, second, first)
            }
        }
    }

    /// [`ThreadLayout::holder`] of a lane that is known only when the kernel runs. Its higher bits mean nothing.
    fn holder(&mut self, lane: PtxOperand) -> PtxOperand {
        let ThreadLayout::Paired(bits) = self.layout else { return lane };
        if self.layout == ThreadLayout::HALVES {
            return lane;
        }
        (0..).zip(bits).fold(0.into(), |holder, (to, from): (u32, _)| {
            let bit = self.compute(W32, "shr.u32", &[lane, from.into()]);
            self.compute(W32, "bfi.b32", &[bit, holder, to.into(), 1.into()])
        })
    }

    /// The product is transposed, as two of 16 by 8 by 16. Each gives two of the four sums of each slot.
    pub(super) fn multiply(&mut self, effect: Value, factors: Factors) {
        let (count, is_paired) = (factors.registers(), self.layout.slots() == 2);
        let types = match factors {
            Factors::Halves => "f32.f16.f16.f32".into(),
            Factors::Bfloats => "f32.bf16.bf16.f32".into(),
            Factors::Bytes(signs) => {
                format!("s32.{1}8.{0}8.s32", ["u", "s"][signs[0] as usize], ["u", "s"][signs[1] as usize])
            }
        };
        let mut sums = [Vec::new(), Vec::new()];
        for part in 0..2 {
            let mut registers = |wanted: Vec<(usize, usize)>| {
                let operand = |(arg, slot)| {
                    let (arg, slot) = if is_paired { (arg, slot) } else { (2 * arg + slot, 0) };
                    let operand = self.operand(self.graph[effect].args[arg], slot);
                    self.in_register(operand)
                };
                super::operand::list(&wanted.into_iter().map(operand).collect::<Vec<_>>()).to_string()
            };
            let rows = registers((count..2 * count).flat_map(|b| [(b, 0), (b, 1)]).collect());
            let (columns, c) = (registers((0..count).map(|a| (a, part)).collect()), 2 * count + 2 * part);
            let addends = registers(vec![(c, 0), (c + 1, 0), (c, 1), (c + 1, 1)]);
            let results = [W32; 4].map(|width| self.new_register(width));
            let name = format_args!("mma.sync.aligned.m16n8k16.row.col.{types}");
            emit!(self, "{name} {{{}}}, {{{rows}}}, {{{columns}}}, {{{addends}}}", super::operand::list(&results));
            sums.iter_mut().zip(results.chunks(2)).for_each(|(sums, results)| sums.extend(results));
        }
        if is_paired {
            self.results.extend((0..).zip(sums).map(|(slot, sums)| ((effect, slot), sums)));
        } else {
            self.results.insert((effect, 0), sums[0].iter().zip(&sums[1]).flat_map(|(&a, &b)| [a, b]).collect());
        }
    }
}

/// The lane or the thread that each thread reads.
enum Sources {
    /// By position.
    Fixed(Vec<usize>),
    Computed(PtxOperand),
}
