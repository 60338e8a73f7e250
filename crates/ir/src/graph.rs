//! Values, blocks, and how they are made.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use semantics::Idiom;
use smallvec::SmallVec;

use crate::{Facts, Primitive, Width};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub(crate) u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Args = SmallVec<[Value; 3]>;

/// An operand that is the same in every lane may stand wherever a varying one may.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Constant(u64),
    /// What a register holds before it is written. It reads as zero, but nothing may count on that.
    Undefined,
    /// A constant for each lane, not all the same.
    Table(Arc<[u64]>),
    /// Numbered by whoever builds the graph.
    Input(u8),
    /// Reads memory that never changes and can always be read, this far from its operand.
    ReadOnly(u32),
    Primitive(Primitive, Width),
    /// Only in graphs that keep idioms.
    Idiom(Idiom),
    /// Its operands follow the order of the block's predecessors.
    Phi(Block),
    /// `id` numbers a row of the builder's own table.
    Effect {
        id: u32,
        block: Block,
        ordering: Ordering,
    },
    /// An effect's result, from this byte on.
    Field(u32),
    /// Truth values as the bits of a scalar.
    Ballot,
    /// The inverse of `Ballot`.
    LaneBit,
    Any,
    /// `(value, lane)`. Lane numbers wrap, here and in `Permute`.
    ReadLane,
    /// `(value, sources)`.
    Permute,
    /// Only in scheduled graphs, where operands of varying operations are varying or constant.
    Splat,
    /// `(mask, new, old)`: a register after a write under EXEC.
    Blend,
    /// `(value, mask)`: a read that cares only for the lanes of the mask.
    Active,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    /// It may move down to the next fixed effect of its block, and is dropped if its result is unused. That is sound
    /// since every store, atomic, fence and pause is fixed, and no other wave of the workgroup runs in between.
    Read,
    /// The same, but it may fault, so it is never dropped.
    Trapping,
    Fixed,
}

/// Where a value came from, which decides where it is scheduled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValuePlace {
    /// Orders values within a block, before `position` does.
    pub rank: u32,
    /// Counts instructions in the order they were lifted.
    pub position: u32,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Operator,
    pub args: Args,
    pub width: Width,
    /// Whether lanes may differ.
    pub varying: bool,
    pub facts: Facts,
    pub place: ValuePlace,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    #[default]
    Return,
    Jump(Block),
    /// To the first block if the condition holds.
    Branch(Value, [Block; 2]),
    /// To the block with that index.
    Switch(Value, Vec<Block>),
}

impl Terminator {
    pub fn successors(&self) -> &[Block] {
        match self {
            Self::Return => &[],
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Switch(_, targets) => targets,
        }
    }

    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Branch(value, _) | Self::Switch(value, _) => Some(value),
            _ => None,
        }
    }

    pub fn set_operand(&mut self, new: Value) {
        if let Self::Branch(value, _) | Self::Switch(value, _) = self {
            *value = new;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub predecessors: Vec<Block>,
    pub phis: Vec<Value>,
    pub effects: Vec<Value>,
    pub terminator: Terminator,
    /// The [`ValuePlace::position`] at which it starts.
    pub position: u32,
    /// A slower way round: what only such blocks need is computed in each of them.
    pub fallback: bool,
    /// Its builder adds edges to it later, so its phis are unfinished even while they have an operand for each edge.
    pub gains_edges: bool,
}

#[derive(Clone, Default)]
pub struct Graph {
    /// How many lanes a varying value has.
    pub lanes: usize,
    /// Stamped on new values.
    pub place: ValuePlace,
    /// Whether an [`Idiom`] stands in place of the primitives that spell it out.
    pub(crate) keeps_idioms: bool,
    pub(crate) nodes: Vec<Node>,
    pub(crate) blocks: Vec<BlockData>,
    /// What each value has been replaced by, or the value itself.
    replacements: Vec<Value>,
    shared: FxHashMap<(Operator, Args, Width), Value>,
    /// The value that is being made again, if any.
    pub(crate) remade: Option<Value>,
    /// The phis that stand for an operation on phis.
    pub(crate) projections: FxHashMap<(Operator, Args), Value>,
    pub(crate) fused: FxHashMap<[Value; 2], Option<Value>>,
}

impl Graph {
    pub fn new(lanes: usize) -> Self {
        Self { lanes, blocks: vec![BlockData::default()], ..Self::default() }
    }

    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// Dead ones too. A pure value comes after its operands.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.nodes.len() as u32).map(Value)
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData { position: self.place.position, ..BlockData::default() });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Also adds the block to its successors' predecessors.
    pub fn terminate(&mut self, block: Block, terminator: Terminator) {
        let terminator = match terminator {
            Terminator::Branch(_, [yes, no]) if yes == no => Terminator::Jump(yes),
            terminator => terminator,
        };
        for &successor in terminator.successors() {
            self[successor].predecessors.push(block);
        }
        self[block].terminator = terminator;
    }

    /// Which operand of `to`'s phis comes from its predecessor `from`.
    pub fn edge(&self, from: Block, to: Block) -> usize {
        self[to].predecessors.iter().position(|&other| other == from).expect("edges are recorded at both ends")
    }

    pub fn is_fixed_effect(&self, value: Value) -> bool {
        matches!(self[value].op, Operator::Effect { ordering: Ordering::Fixed, .. })
    }

    /// What a block needs whatever else is used: its fixed and trapping effects, and the operand of its branch.
    pub(crate) fn roots(&self, block: Block) -> impl Iterator<Item = Value> {
        let is_kept = |&effect: &Value| !matches!(self[effect].op, Operator::Effect { ordering: Ordering::Read, .. });
        self[block].effects.iter().copied().filter(is_kept).chain(self[block].terminator.operand())
    }

    /// Forgets that `from` leads to `to`, in `to`'s predecessors and phis.
    pub fn remove_edge(&mut self, from: Block, to: Block) {
        let Some(edge) = self[to].predecessors.iter().position(|&other| other == from) else { return };
        self[to].predecessors.remove(edge);
        for phi in &self.blocks[to.index()].phis {
            self.nodes[phi.index()].args.remove(edge);
        }
    }

    /// Adds a value that is neither simplified nor shared.
    pub fn push(&mut self, op: Operator, args: Args, width: Width, varying: bool) -> Value {
        let value = Value(self.nodes.len() as u32);
        let facts = self.facts_of(&op, &args, width);
        self.nodes.push(Node { op, args, width, varying, facts, place: self.place });
        self.replacements.push(value);
        value
    }

    /// The one value with this operation and these operands.
    pub(crate) fn share(&mut self, op: Operator, args: &[Value], width: Width) -> Value {
        // Most values that are made again turn out as they were, and the table is too large for the CPU's caches.
        let is_same = |old: &Value| (&self[*old].op, &self[*old].args[..], self[*old].width) == (&op, args, width);
        if let Some(old) = self.remade.filter(is_same) {
            return old;
        }
        let key = (op, Args::from_slice(args), width);
        if let Some(&known) = self.shared.get(&key) {
            return self.resolve(known);
        }
        let varying = match key.0 {
            Operator::Table(_) | Operator::LaneBit | Operator::Splat => true,
            Operator::Ballot | Operator::Any | Operator::ReadLane => false,
            _ => args.iter().any(|&arg| self[arg].varying),
        };
        let value = self.push(key.0.clone(), key.1.clone(), width, varying);
        self.shared.insert(key, value);
        value
    }

    pub fn constant(&mut self, width: Width, bits: u64) -> Value {
        self.share(Operator::Constant(bits & width.ones()), &[], width)
    }

    pub fn undefined(&mut self, width: Width) -> Value {
        self.share(Operator::Undefined, &[], width)
    }

    pub fn table(&mut self, width: Width, of_lane: impl Fn(usize) -> u64) -> Value {
        let lanes: Arc<[u64]> = (0..self.lanes).map(|lane| of_lane(lane) & width.ones()).collect();
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            self.constant(width, lanes[0])
        } else {
            self.share(Operator::Table(lanes), &[], width)
        }
    }

    pub fn input(&mut self, number: u8, width: Width, facts: Facts) -> Value {
        let value = self.share(Operator::Input(number), &[], width);
        self.assume(value, facts)
    }

    pub fn read_only(&mut self, base: Value, offset: u32, width: Width) -> Value {
        self.share(Operator::ReadOnly(offset), &[base], width)
    }

    /// Call it before anything is computed from the value.
    pub fn assume(&mut self, value: Value, facts: Facts) -> Value {
        self[value].facts = facts;
        value
    }

    /// Its operands are for the caller to fill in, all at once.
    pub fn phi(&mut self, block: Block, width: Width, varying: bool) -> Value {
        let phi = self.push(Operator::Phi(block), Args::new(), width, varying);
        self[block].phis.push(phi);
        phi
    }

    /// `varying` describes its fields.
    pub fn effect(&mut self, block: Block, id: usize, ordering: Ordering, args: &[Value], varying: bool) -> Value {
        let effect = self.push(Operator::Effect { id: id as u32, block, ordering }, args.into(), Width::W32, varying);
        self[block].effects.push(effect);
        effect
    }

    pub fn field(&mut self, effect: Value, offset: u32, width: Width) -> Value {
        self.share(Operator::Field(offset), &[effect], width)
    }

    pub fn constant_of(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Operator::Constant(bits) => Some(bits),
            Operator::Undefined => Some(0),
            _ => None,
        }
    }

    /// One lane of a constant or a table.
    pub fn lane_of(&self, value: Value, lane: usize) -> Option<u64> {
        match &self[value].op {
            Operator::Table(lanes) => Some(lanes[lane]),
            _ => self.constant_of(value),
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.lane_of(value, 0).is_some()
    }

    /// The operands, if `primitive` makes the value.
    pub fn made_by<const N: usize>(&self, primitive: Primitive, value: Value) -> Option<[Value; N]> {
        let node = &self[value];
        matches!(node.op, Operator::Primitive(own, _) if own == primitive)
            .then(|| std::array::from_fn(|index| node.args[index]))
    }

    /// The same, for a binary primitive whose second operand is a constant.
    pub fn made_by_constant(&self, primitive: Primitive, value: Value) -> Option<(Value, u64)> {
        let [operand, constant] = self.made_by(primitive, value)?;
        Some((operand, self.constant_of(constant)?))
    }

    /// Takes effect in the value's users at the next [`Graph::normalise`].
    pub fn replace(&mut self, old: Value, new: Value) {
        self.replacements[old.index()] = self.resolve(new);
    }

    pub(crate) fn resolve(&mut self, value: Value) -> Value {
        let mut last = value;
        while self.replacements[last.index()] != last {
            last = self.replacements[last.index()];
        }
        self.replacements[value.index()] = last;
        last
    }
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Graph {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}

impl Index<Block> for Graph {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Graph {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
