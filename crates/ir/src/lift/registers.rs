//! Registers as SSA values. A read that its block cannot answer gets a phi, whose operands are found once all blocks
//! are known; most such phis turn out to be trivial.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::{Block, Graph, Value, WaveRegister, Width};

#[derive(Default)]
pub struct RegisterValues {
    /// At the end of what has been lifted of the block.
    values: FxHashMap<(Block, WaveRegister), Value>,
    unfilled: FxHashMap<Value, (Block, WaveRegister)>,
    written: BTreeSet<WaveRegister>,
}

impl From<isa::Register> for WaveRegister {
    fn from(register: isa::Register) -> Self {
        match register {
            isa::Register::Sgpr(index) => Self::Sgpr(index),
            isa::Register::Vgpr(index) => Self::Vgpr(index),
            isa::Register::Scc => Self::Scc,
        }
    }
}

fn width_of(register: WaveRegister) -> Width {
    match register {
        WaveRegister::Scc => Width::Bool,
        WaveRegister::Pc => Width::W64,
        _ => Width::W32,
    }
}

impl RegisterValues {
    pub fn read(&mut self, graph: &mut Graph, block: Block, register: WaveRegister) -> Value {
        *self.values.entry((block, register)).or_insert_with(|| {
            if block == Block::ENTRY {
                return graph.undefined(width_of(register));
            }
            let phi = graph.phi(block, width_of(register), matches!(register, WaveRegister::Vgpr(_)));
            graph[phi].place.position = graph[block].position;
            self.unfilled.insert(phi, (block, register));
            phi
        })
    }

    pub fn write(&mut self, block: Block, register: WaveRegister, value: Value) {
        self.values.insert((block, register), value);
        self.written.insert(register);
    }

    pub fn written(&self) -> Vec<WaveRegister> {
        self.written.iter().copied().collect()
    }

    pub fn fill_phis(&mut self, graph: &mut Graph) {
        while !self.unfilled.is_empty() {
            let mut unfilled: Vec<_> = self.unfilled.drain().collect();
            unfilled.sort();
            for (phi, (block, register)) in unfilled {
                let predecessors = graph[block].predecessors.clone();
                graph[phi].args =
                    predecessors.into_iter().map(|from| self.read_at_end(graph, from, register)).collect();
            }
        }
    }

    /// Makes no phis where there is only one way in.
    fn read_at_end(&mut self, graph: &mut Graph, block: Block, register: WaveRegister) -> Value {
        if let ([only], None) = (&graph[block].predecessors[..], self.values.get(&(block, register))) {
            let value = self.read_at_end(graph, *only, register);
            self.values.insert((block, register), value);
        }
        self.read(graph, block, register)
    }

    /// What an unfilled phi is on the path by which its block was first reached.
    pub fn on_first_path(&self, graph: &Graph, phi: Value) -> Option<Value> {
        let &(mut block, register) = self.unfilled.get(&phi)?;
        loop {
            block = *graph[block].predecessors.first()?;
            if let Some(&value) = self.values.get(&(block, register)) {
                return Some(value);
            }
        }
    }
}
