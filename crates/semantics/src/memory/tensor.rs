//! gfx1250's tensor instructions, which move a tile of up to five dimensions between global memory and LDS.
//!
//! The instruction [repeats](crate::facts::Control::Repeat). Each time the wave's lanes move the next piece of a row
//! with ordinary accesses, so every engine and every check sees those. It ignores EXEC.

use isa::{Inst, Op, Place, sgpr};

use super::address;
use crate::meaning::Routine;
use crate::trap_registers::TENSOR_PROGRESS;
use crate::{Access, Address, Alu, Atomic, AtomicKind, Bool, Machine, Space, U32, U64};

pub fn routine<M: Machine>(op: Op) -> Option<Routine<M>> {
    matches!(op, Op::tensor_load_to_lds | Op::tensor_store_from_lds).then_some(step)
}

/// The descriptor's four groups of registers, one after the other.
struct Descriptor<A>([U32<A>; 20]);

// Where the later groups start, in bits.
const GROUP_1: usize = 128;
const GROUP_2: usize = 384;
const GROUP_3: usize = 512;

/// For each dimension after the first: where its length in the tensor, its length in the tile and its stride are.
const DIMENSIONS: [[usize; 3]; 4] = [
    [GROUP_1 + 80, GROUP_1 + 128, GROUP_1 + 160],
    [GROUP_2, GROUP_1 + 144, GROUP_1 + 208],
    [GROUP_2 + 32, GROUP_2 + 112, GROUP_2 + 64],
    [GROUP_3 + 48, GROUP_3 + 80, GROUP_3],
];

/// One row of a tile.
struct Row<A> {
    address: U64<A>,
    bytes: U32<A>,
    /// So many of them are within the tensor. The others load as zeros, and are not stored.
    inside: U32<A>,
    /// The coordinates of the row after it, which are zeros after the last.
    next: [U32<A>; 4],
    is_last: Bool<A>,
}

impl<A: Alu> Descriptor<A> {
    fn read<M: Machine<Alu = A>>(m: &mut M, inst: &Inst) -> Self {
        let mut words = inst.src.into_iter().flat_map(|group| (0..group.dwords).map(move |word| (group.place, word)));
        Self(std::array::from_fn(|_| match words.next() {
            Some((Place::Sgpr(first), word)) => m.sgpr(first + word),
            _ => 0.into(),
        }))
    }

    /// No field lies in more than two words.
    fn wide_field(&self, low: usize, bits: u32) -> U64<A> {
        let [first, last] = [low, low + bits as usize - 1].map(|bit| self.0[bit / 32]);
        (first.with_high(last) >> (low % 32) as u32) & (u64::MAX >> (64 - bits))
    }

    fn field(&self, low: usize, bits: u32) -> U32<A> {
        self.wide_field(low, bits).low()
    }

    fn flag(&self, bit: usize) -> Bool<A> {
        self.0[bit / 32].bit(bit as u32 % 32)
    }

    fn is_null(&self) -> Bool<A> {
        self.field(0, 2).is_zero()
    }

    /// In a gather, the last two groups list the rows, with 16 or 32 bits for each.
    fn listed_row(&self, index: U32<A>) -> U32<A> {
        let has_dwords = self.flag(30);
        let wanted = has_dwords.select::<u32>(index, index >> 1);
        let words = (0..).zip(&self.0[GROUP_2 / 32..]);
        let word = words.fold(U32::from(0), |found, (number, &word)| wanted.eq(number).select(word, found));
        has_dwords.select(word, (word >> (index << 4)) & 0xffff)
    }

    fn row(&self, coordinates: [U32<A>; 4]) -> Row<A> {
        let (gathers, item_shift) = (self.flag(31), self.field(GROUP_1 + 16, 2));
        let (mut items, mut is_inside, mut carries) = (U64::from(0), Bool::from(true), Bool::from(true));
        let mut next = coordinates;
        for (axis, [length, tile, stride]) in DIMENSIONS.into_iter().enumerate() {
            // A tile has no length along a dimension that the tensor lacks.
            let tile = (gathers & (axis > 0)).select::<u32>(0, self.field(tile, 16));
            let step = coordinates[axis];
            let place = if axis == 0 { gathers.select(self.listed_row(step), step) } else { step };
            items = items + place.extend() * self.wide_field(stride, 48);
            is_inside = is_inside & (tile.is_zero() | place.lt(self.field(length, 32)));
            let wraps = (step + 1).ge(tile);
            next[axis] = carries.select(wraps.select::<u32>(0, step + 1), step);
            carries = carries & wraps;
        }
        let is_empty = self.is_null() | (gathers & self.field(DIMENSIONS[0][1], 16).is_zero());
        let width = is_empty.select::<u32>(0, self.field(GROUP_1 + 112, 16));
        Row {
            address: self.wide_field(64, 57) + (items << item_shift),
            bytes: width << item_shift,
            inside: is_inside.select::<u32>(width.min(self.field(GROUP_1 + 48, 32)), 0) << item_shift,
            next,
            is_last: carries | width.is_zero(),
        }
    }

    /// A load leaves so many bytes free in LDS, each time that it has filled two to this power.
    fn padding(&self) -> (U32<A>, U32<A>) {
        let bytes = (self.field(GROUP_1 + 25, 7) + 1) << 2;
        (self.flag(GROUP_1 + 20).select(bytes, 0), self.field(GROUP_1 + 22, 3) + 3)
    }
}

fn step<M: Machine>(m: &mut M, inst: &Inst) {
    let descriptor = Descriptor::read(m, inst);
    if m.unlikely_guard(inst, descriptor.flag(GROUP_1 + 19) & !descriptor.flag(31) & !descriptor.is_null()) {
        return m.unsupported(inst, "a descriptor that iterates");
    }
    let [moved, position, low, high] = TENSOR_PROGRESS.map(|register| m.sgpr(register));
    let row = descriptor.row([low & 0xffff, low >> 16, high & 0xffff, high >> 16]);
    let (start, in_lds, is_inside) = (row.address + position.extend(), descriptor.0[1], position.lt(row.inside));
    let left = is_inside.select::<u32>(row.inside, row.bytes) - position;
    let takes_dwords = left.ge(4) & ((start.low() | in_lds | moved) & 3).is_zero();
    let count = takes_dwords.select::<u32>(left >> 2, left).min(32);
    let (lanes, exec) = ((U64::from(1) << count) - 1, m.exec());

    let stores = inst.op == Op::tensor_store_from_lds;
    let (gap, interval) = if stores { (0.into(), 0.into()) } else { descriptor.padding() };
    for (bytes, is_used) in [(4, takes_dwords), (1, !takes_dwords)] {
        m.set_mask(sgpr::EXEC, (is_used & (is_inside | !stores)).select(lanes, 0));
        let offsets = m.constant_row(|lane| lane * u32::from(bytes));
        let in_range = (!stores).then(|| m.splat(is_inside.select(u32::MAX, 0)));
        let far = Access { address: address::from_base(m, Space::Global, start, offsets), bytes, in_range };
        let low = m.each([offsets], move |[offset]| in_lds + moved + offset + ((moved + offset) >> interval) * gap);
        let near = Access { address: Address { space: Space::Lds, low, high: low }, bytes, in_range: None };
        let [from, to] = if stores { [near, far] } else { [far, near] };
        let rows = m.load(from);
        m.store(to, rows);
    }

    let taken = takes_dwords.select::<u32>(count << 2, count);
    let ends_row = (position + taken).ge(row.bytes);
    let is_done = ends_row & row.is_last;
    m.set_mask(sgpr::EXEC, (is_done & descriptor.flag(GROUP_1 + 18) & !descriptor.is_null()).select(1, 0));
    arrive(m, descriptor.field(GROUP_1 + 32, 16) << 3);
    m.set_mask(sgpr::EXEC, exec);

    let [y, z, w, v] = row.next;
    let progress = [
        moved + taken,
        ends_row.select(0, position + taken),
        ends_row.select(y | (z << 16), low),
        ends_row.select(w | (v << 16), high),
    ];
    for (register, value) in TENSOR_PROGRESS.into_iter().zip(progress) {
        m.set_sgpr(register, is_done.select(0, value));
    }
    m.branch(!is_done, -i32::from(inst.size));
}

fn arrive<M: Machine>(m: &mut M, barrier: U32<M::Alu>) {
    let [low, one, zero] = [barrier, 1.into(), 0.into()].map(|value| m.splat(value));
    let access = Access { address: Address { space: Space::Lds, low, high: low }, bytes: 8, in_range: None };
    m.atomic(access, Atomic::new(AtomicKind::Arrive, 8), [one, zero, zero, zero]);
}
