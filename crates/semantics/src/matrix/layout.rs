//! Which lane and which item of its registers holds each element.
//!
//! Blocks are taken together: A as one tall matrix and B as one wide one, each `width` across.

use isa::{Extra, Inst};
use target::Generation;

use super::Product;
use crate::element::Element;

pub struct Layout {
    generation: Generation,
    pub size: usize,
    /// `size` times the number of blocks.
    pub width: usize,
    /// A register of the result is so many segments of `size` lanes, each a row.
    pub segments: usize,
    /// How many elements of the result each lane has.
    pub items: usize,
    doubles: bool,
    /// It is one of gfx1250's deeper products.
    is_deep: bool,
}

/// gfx12's wave64 swaps the two middle quarters of a wave32's order.
fn reordered(group: usize, groups: usize) -> usize {
    if groups == 4 { [0, 2, 1, 3][group] } else { group }
}

impl Layout {
    #[inline(always)]
    pub fn new(product: &Product, generation: Generation, lanes: usize, inst: &Inst) -> Self {
        let (size, doubles) = (product.size, product.sum == Element::F64);
        let items = if generation == Generation::Gfx9 {
            usize::from(inst.dst.dwords) >> u8::from(doubles)
        } else {
            256 / lanes
        };
        let is_deep = generation == Generation::Gfx12 && matches!(inst.extra, Extra::Matrix(_));
        Self { generation, size, width: items * lanes / size, segments: lanes / size, items, doubles, is_deep }
    }

    /// The row of the result in a segment. Segments are counted through all the items.
    #[inline(always)]
    pub fn row(&self, segment: usize) -> usize {
        let (item, group) = (segment >> self.segments.trailing_zeros(), segment & (self.segments - 1));
        match self.generation {
            Generation::Gfx12 => reordered(group, self.segments) * self.items + item,
            Generation::Gfx9 if !self.doubles => (item / 4 * self.segments + group) * 4 + item % 4,
            Generation::Gfx9 if self.size == 4 => group % 4 * 4 + group / 4,
            _ => segment,
        }
    }

    /// The lanes of A and of B that hold a group's factors for one item of a lane's result.
    pub fn holders(&self, item: usize, group: usize, lane: usize) -> [usize; 2] {
        let row = self.row(item * self.segments + lane / self.size);
        [row, row / self.size * self.size + lane % self.size].map(|place| group * self.width + place)
    }

    /// How a factor's `depth` is dealt out to groups of `width` lanes that hold `items` of `bits` each.
    pub fn dealing(&self, depth: usize, items: usize, bits: usize) -> Dealing {
        let groups = depth / items;
        let run = match self.generation {
            Generation::Gfx9 if items * bits == 256 => items / 2,
            _ if self.is_deep && bits < 8 => 32,
            _ if self.is_deep => items.min(if items * bits == 512 { 16 } else { 8 }),
            Generation::Gfx12 if bits == 16 => depth / 4,
            _ => items,
        };
        Dealing { groups, run, is_reordered: self.generation == Generation::Gfx12 && bits != 16 }
    }
}

/// The groups take turns at `run` consecutive values.
pub struct Dealing {
    pub groups: usize,
    run: usize,
    is_reordered: bool,
}

impl Dealing {
    /// The position along the depth of a group's item.
    #[inline(always)]
    pub fn position(&self, group: usize, item: usize) -> usize {
        let turn = if self.is_reordered { reordered(group, self.groups) } else { group };
        let within = item & (self.run - 1);
        (item - within) * self.groups + turn * self.run + within
    }
}
