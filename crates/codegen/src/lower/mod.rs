//! From a graph over waves to one over slices.
//!
//! Cutting the wave is also what finds its regularity: within a slice, a row's coordinate is a scalar and a column's
//! is a scalar plus constants, and addresses made of those need no gather.

mod address;
mod affine;
mod builder;
mod driver;
mod global;
mod interpreter;
mod lane_loop;
mod memory;
mod packed;
mod phis;
mod private;
mod serial_loop;
mod tiles;
mod values;
mod windows;

use ir::{Block, Effect as WaveEffect, Graph, Kernel, Op, Place, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::address::Sum;
pub use self::driver::Driver;
use self::phis::{Claims, OpenPhi};
use self::serial_loop::SerialLoop;
use crate::VectorUnit;
use crate::effect::Effect;

/// One value for each slice of the wave.
type Slices = SmallVec<[Value; 8]>;

pub struct Lowered {
    pub graph: Graph,
    pub effects: Vec<Effect>,
    pub driver: Driver,
    /// Blocks that seldom run.
    pub unlikely: Vec<Block>,
}

struct Lowerer<'a> {
    kernel: &'a Kernel,
    unit: VectorUnit,
    /// Where each value of the kernel is to go.
    places: &'a [Place],
    /// The kernel's masks that are held as scalars, and their tests.
    to_pack: &'a FxHashSet<Value>,
    /// The kernel's effects whose results are used.
    answered: &'a FxHashSet<Value>,
    slice_count: usize,
    g: Graph,
    effects: Vec<Effect>,
    unlikely: Vec<Block>,
    /// Where effects are being added.
    block: Block,
    /// Whether that seldom runs.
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
    /// What must hold for a wave to be run here at all.
    preconditions: Vec<Value>,
}

pub fn lower(kernel: &Kernel, unit: VectorUnit) -> Lowered {
    let [width, height, depth] = kernel.shape.block;
    let rows_fit = width.is_multiple_of(16) || height * depth == 1;
    let lanes = if unit == VectorUnit::Avx512 && rows_fit { 16 } else { 8 };
    let places = windows::find(kernel);
    let to_pack = packed::choose(kernel, kernel.graph.lanes / lanes);
    let fields = kernel.live.iter().map(|&value| &kernel.graph[value]).filter(|node| matches!(node.op, Op::Field(_)));
    let answered = fields.map(|field| field.args[0]).collect();
    let mut claims = Claims::default();
    loop {
        let mut lowerer = Lowerer {
            kernel,
            unit,
            places: &places,
            to_pack: &to_pack,
            answered: &answered,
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
        };
        lowerer.begin_driver();
        lowerer.lower_blocks(&claims);
        if lowerer.close_phis(&mut claims) {
            let driver = lowerer.finish_driver();
            return Lowered { graph: lowerer.g, effects: lowerer.effects, driver, unlikely: lowerer.unlikely };
        }
    }
}

impl Lowerer<'_> {
    fn lower_blocks(&mut self, claims: &Claims) {
        let Kernel { graph, cfg, .. } = self.kernel;
        let mut starts = vec![Block::ENTRY; graph.block_count()];
        for &block in &cfg.order {
            starts[block.index()] = self.g.new_block();
            self.g[starts[block.index()]].position = graph[block].position;
        }
        let (mut ends, mut serial_loops) = (starts.clone(), FxHashSet::default());
        let start = |target: Block| starts[target.index()];
        for &block in &cfg.order {
            self.block = starts[block.index()];
            self.g.place = Place { position: graph[block].position, ..self.g.place };
            if let Some(serial) = SerialLoop::find(self.kernel, block) {
                self.run_serially(&serial);
                self.g.terminate(self.block, Terminator::Jump(start(serial.exit)));
                ends[block.index()] = self.block;
                serial_loops.insert(block);
                continue;
            }
            graph[block].phis.iter().for_each(|&phi| self.open_phi(block, phi, claims));
            if graph[block].predecessors.iter().any(|&from| cfg.is_back_edge(from, block)) {
                self.begin_round(self.kernel.polling_loops.contains(&block));
            }
            graph[block].effects.iter().for_each(|&effect| self.lower_effect(effect));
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
        // Phis list their operands in the kernel's order.
        for &block in &cfg.order[1..] {
            let edges =
                graph[block].predecessors.iter().filter(|&&from| from != block || !serial_loops.contains(&block));
            self.g[start(block)].predecessors = edges.map(|from| ends[from.index()]).collect();
        }
    }

    fn lower_effect(&mut self, value: Value) {
        let node = &self.kernel.graph[value];
        let args: Vec<Slices> = node.args.iter().map(|&arg| self.slices(arg)).collect();
        self.stand_at(value, 0);
        let Op::Effect { ordering, .. } = node.op else { return };
        let results = match self.kernel.effect(value).expect("blocks list effects") {
            &WaveEffect::LoadScalars(access) => self.load_scalars(args[0][0], access.bytes),
            &WaveEffect::Load(access) => self.access(access, memory::Operation::Load(ordering), args),
            &WaveEffect::Store(access) => self.access(access, memory::Operation::Store, args),
            &WaveEffect::Atomic(access, atomic) => {
                self.access(access, memory::Operation::Atomic { atomic, answers: self.answered.contains(&value) }, args)
            }
            WaveEffect::Interpret { reads, writes } => self.step(reads, &args, writes),
            WaveEffect::Arrive(registers) => self.arrive(registers),
            WaveEffect::Fence => {
                self.fixed(Effect::Fence, &[]);
                return;
            }
            &WaveEffect::Pause(pause) => return self.pause(pause, args.first().map(|count| count[0])),
            WaveEffect::Leave(registers) => return self.leave(registers, &args),
            WaveEffect::End => return self.end_turn(crate::abi::state::ENDED),
            WaveEffect::Fail(_) | WaveEffect::Own(_) => unreachable!("the interpreter does the rest"),
        };
        self.results.insert(value, results);
    }

    /// New values belong to this slice of one of the kernel's.
    fn stand_at(&mut self, value: Value, slice: usize) {
        let Place { rank: window, position } = self.places[value.index()];
        self.g.place = Place { rank: window * 8, position };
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

    fn uniform(&self, value: Value) -> Slices {
        smallvec::smallvec![value; self.slice_count]
    }
}
