//! From a graph over waves to one over slices.
//!
//! Cutting the wave is also what finds its regularity: within a slice, a row's coordinate is a scalar and a column's
//! is a scalar plus constants, and addresses made of those need no gather.

mod address;
mod affine;
mod apertures;
mod bounds;
mod builder;
mod driver;
mod global;
mod interpreter;
mod lane_loop;
mod memory;
mod packed;
mod pauses;
mod phis;
mod private;
mod product;
mod quads;
mod serial_loop;
mod tiles;
mod values;
mod windows;

use ir::{Block, Effect, Graph, LiftedKernel, MemoryAccess, Operator, Ordering, Pass, Terminator, Value, ValuePlace};
use rustc_hash::{FxHashMap, FxHashSet};
use semantics::Space;
use smallvec::SmallVec;

use self::address::Sum;
use self::apertures::Apertures;
use self::bounds::RangeNumbers;
pub use self::driver::{Driver, Suspension};
use self::memory::SlicedOperation;
use self::pauses::Reentry;
use self::phis::{Claims, OpenPhi};
use self::product::ResidentSums;
use self::serial_loop::SerialLoop;
use crate::VectorUnit;
use crate::effect::SliceEffect;

/// One value for each slice of the wave.
type Slices = SmallVec<[Value; 8]>;

pub struct Lowered {
    pub graph: Graph,
    pub effects: Vec<SliceEffect>,
    pub driver: Driver,
    /// Blocks that seldom run.
    pub unlikely: Vec<Block>,
}

struct Lowerer<'a> {
    kernel: &'a LiftedKernel,
    unit: VectorUnit,
    /// Where each value of the kernel is to go.
    places: &'a [ValuePlace],
    /// The kernel's masks that are held as scalars, and their tests.
    to_pack: &'a FxHashSet<Value>,
    /// The kernel's effects whose results are used.
    answered: &'a FxHashSet<Value>,
    /// By their one block.
    serial_loops: &'a FxHashMap<Block, SerialLoop>,
    /// The other loops' headers, as [`pauses::loops_with_budget`] gives them.
    budgeted_loops: &'a FxHashMap<Block, u32>,
    apertures: Apertures,
    slice_count: usize,
    g: Graph,
    effects: Vec<SliceEffect>,
    unlikely: Vec<Block>,
    /// Where effects are being added.
    block: Block,
    /// Whose turn that is, if the waves are unrolled.
    unrolled_wave: Option<u32>,
    /// Whether the block seldom runs.
    is_seldom: bool,
    /// Always there once the entry is built.
    driver: Option<Driver>,
    /// By the kernel's values.
    lowered: Vec<Option<Slices>>,
    /// The dwords that each of the kernel's effects gave.
    results: FxHashMap<Value, Vec<Slices>>,
    packed_masks: FxHashMap<Value, Value>,
    sums: FxHashMap<Value, Sum>,
    open_phis: Vec<OpenPhi>,
    reentries: Vec<Reentry>,
    range_numbers: RangeNumbers,
    /// Since the start of the block, or its last pause.
    resident_sums: ResidentSums,
    /// What must hold for a wave to be run here at all.
    preconditions: Vec<Value>,
}

pub fn slice_lanes(kernel: &LiftedKernel, unit: VectorUnit) -> usize {
    let [width, height, depth] = kernel.shape.block;
    let rows_fit = width.is_multiple_of(16) || height * depth == 1;
    if unit == VectorUnit::Avx512 && rows_fit { 16 } else { 8 }
}

pub fn lower(kernel: &LiftedKernel, unit: VectorUnit) -> Lowered {
    let lanes = slice_lanes(kernel, unit);
    let places = windows::find(kernel);
    let packs = kernel.runs(Pass::PackMasks);
    let to_pack = if packs { packed::choose(kernel, kernel.graph.lanes / lanes) } else { FxHashSet::default() };
    let fields =
        kernel.live.iter().map(|&value| &kernel.graph[value]).filter(|node| matches!(node.op, Operator::Field(_)));
    let answered = fields.map(|field| field.args[0]).collect();
    let serial_loop = |&block: &Block| Some((block, SerialLoop::find(kernel, block)?));
    let serial_loops: FxHashMap<Block, SerialLoop> =
        kernel.cfg.order.iter().filter(|_| kernel.runs(Pass::SerialLoops)).filter_map(serial_loop).collect();
    let mut budgeted_loops = pauses::loops_with_budget(kernel);
    budgeted_loops.retain(|header, _| !serial_loops.contains_key(header));
    let apertures = Apertures::likely_in(kernel);
    let mut claims = Claims::default();
    loop {
        let mut lowerer = Lowerer {
            kernel,
            unit,
            places: &places,
            to_pack: &to_pack,
            answered: &answered,
            serial_loops: &serial_loops,
            budgeted_loops: &budgeted_loops,
            unrolled_wave: None,
            apertures,
            packed_masks: FxHashMap::default(),
            preconditions: Vec::new(),
            slice_count: kernel.graph.lanes / lanes,
            g: Graph::new(lanes),
            effects: Vec::new(),
            unlikely: Vec::new(),
            block: Block::ENTRY,
            is_seldom: false,
            driver: None,
            lowered: vec![None; kernel.graph.value_count()],
            results: FxHashMap::default(),
            sums: FxHashMap::default(),
            open_phis: Vec::new(),
            reentries: Vec::new(),
            range_numbers: RangeNumbers::default(),
            resident_sums: ResidentSums::default(),
        };
        lowerer.begin_driver();
        lowerer.lower_blocks(&claims);
        if lowerer.close_phis(&mut claims) {
            lowerer.close_reentries();
            let driver = lowerer.finish_driver();
            return Lowered { graph: lowerer.g, effects: lowerer.effects, driver, unlikely: lowerer.unlikely };
        }
    }
}

impl Lowerer<'_> {
    fn lower_blocks(&mut self, claims: &Claims) {
        let LiftedKernel { graph, cfg, .. } = self.kernel;
        let mut starts = vec![Block::ENTRY; graph.block_count()];
        for &block in &cfg.order {
            starts[block.index()] = self.g.new_block();
            self.g[starts[block.index()]].position = graph[block].position;
        }
        let (mut ends, serial_loops) = (starts.clone(), self.serial_loops);
        let start = |target: Block| starts[target.index()];
        for &block in &cfg.order {
            self.block = starts[block.index()];
            self.g.place = ValuePlace { position: graph[block].position, ..self.g.place };
            self.resident_sums = ResidentSums::default();
            self.unrolled_wave = self.kernel.unrolled.as_ref().map(|unrolled| unrolled.wave_in(block));
            if let Some(serial) = serial_loops.get(&block) {
                self.run_serially(serial);
                self.g.terminate(self.block, Terminator::Jump(start(serial.exit)));
                ends[block.index()] = self.block;
                continue;
            }
            graph[block].phis.iter().for_each(|&phi| self.open_phi(block, phi, claims));
            match self.budgeted_loops.get(&block) {
                Some(&instructions) if self.unrolled_wave.is_none() => {
                    self.yield_when_spent(instructions, pauses::is_tight(self.kernel, block).then_some(block))
                }
                Some(&instructions) => self.look_for_stop_when_spent(instructions),
                None => {}
            }
            // LLVM would keep what several waves read from LDS, and have to spill it.
            if self.unrolled_wave.is_some() && !graph[block].effects.is_empty() {
                self.fixed(SliceEffect::Partition, &[]);
            }
            self.lower_effects(&graph[block].effects);
            match graph[block].terminator {
                Terminator::Jump(target) => self.g.terminate(self.block, Terminator::Jump(start(target))),
                Terminator::Branch(condition, targets) => {
                    let condition = self.scalar(condition);
                    self.g.terminate(self.block, Terminator::Branch(condition, targets.map(start)));
                }
                _ => {}
            }
            ends[block.index()] = self.block;
        }
        self.dispatch_to(starts[0]);
        let barriers = self.kernel.unrolled.iter().flat_map(|unrolled| &unrolled.barriers);
        self.driver().barriers.extend(barriers.filter(|&&block| cfg.is_reachable(block)).map(|&block| start(block)));
        // Phis list their operands in the kernel's order.
        for &block in &cfg.order[1..] {
            let edges =
                graph[block].predecessors.iter().filter(|&&from| from != block || !serial_loops.contains_key(&block));
            self.g[start(block)].predecessors = edges.map(|from| ends[from.index()]).collect();
        }
    }

    fn lower_effects(&mut self, mut effects: &[Value]) {
        while !effects.is_empty() {
            let checked = self.check_ahead(effects);
            let (now, later) = effects.split_at(checked.max(1));
            now.iter().for_each(|&effect| self.lower_effect(effect, checked > 0));
            effects = later;
        }
    }

    fn lower_effect(&mut self, value: Value, is_checked: bool) {
        let node = &self.kernel.graph[value];
        let args: Vec<Slices> = node.args.iter().map(|&arg| self.slices(arg)).collect();
        self.stand_at(value, 0);
        // A load's check stays whether or not the load does.
        let ordering = if self.kernel.graph.is_fixed_effect(value) { Ordering::Fixed } else { Ordering::Read };
        let access = |this: &mut Self, access: MemoryAccess, operation: SlicedOperation| {
            let is_global = matches!(access.space, Space::Global | Space::Flat);
            let unchecked = (is_global && !is_checked)
                .then(|| this.site(access, operation.kind(), this.kernel.graph.access_operands(value).address));
            this.access(access, operation, unchecked, args.clone())
        };
        let results = match self.kernel.effect(value).expect("blocks list effects") {
            // It is always checked ahead, since it is at least the first of its run.
            &Effect::LoadScalars(access) => self.load_scalars(args[0][0], access.bytes),
            &Effect::Load(load) => access(self, load, SlicedOperation::Load(ordering)),
            &Effect::Store(store) => access(self, store, SlicedOperation::Store),
            &Effect::Atomic(update, atomic) => {
                access(self, update, SlicedOperation::Atomic { atomic, answers: self.answered.contains(&value) })
            }
            Effect::Interpret { reads, writes } => self.step(reads, &args, writes),
            Effect::Multiply { product, rows } => self.multiply(*product, rows, &args),
            Effect::OsrEntry(registers) => self.enter_by_osr(registers),
            Effect::Fence => {
                self.fixed(SliceEffect::Fence, &[]);
                return;
            }
            &Effect::Count(slot) => return self.count(slot, args[0][0]),
            Effect::Pause(_) | Effect::Cut => return self.pause(value, args.first().map(|count| count[0])),
            Effect::Deoptimise(registers) => return self.deoptimise(registers, &args),
            Effect::End => return self.end_turn(crate::abi::state::ENDED),
            effect => unreachable!("only a kernel that was lifted whole has {effect:?}"),
        };
        self.results.insert(value, results);
    }

    /// New values belong to this slice of one of the kernel's.
    fn stand_at(&mut self, value: Value, slice: usize) {
        let ValuePlace { rank: window, position } = self.places[value.index()];
        self.g.place = ValuePlace { rank: window * 8, position };
        self.move_to_slice(slice);
    }

    fn move_to_slice(&mut self, slice: usize) {
        self.g.place.rank = self.g.place.rank & !7 | slice as u32;
    }

    fn per_slice<T, C: FromIterator<T>>(&mut self, mut make: impl FnMut(&mut Self, usize) -> T) -> C {
        let slices = 0..self.slice_count;
        let each = |slice| {
            self.move_to_slice(slice);
            make(self, slice)
        };
        let made = slices.map(each).collect();
        self.move_to_slice(0);
        made
    }

    fn is_scalar(&self, row: &Slices) -> bool {
        row.iter().all(|&slice| slice == row[0] && !self.g[slice].varying)
    }

    fn uniform(&self, value: Value) -> Slices {
        smallvec::smallvec![value; self.slice_count]
    }
}
