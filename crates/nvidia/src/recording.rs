//! A series of launches that comes again and again is given to the driver as one of CUDA's graphs.
//!
//! Each launch is prepared in the usual way every time, and compared with the graph's node. So nothing has to say when the
//! program has changed its graph, or when a launch needs another translation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::card::{Card, Track};
use crate::driver::{Executable, Graph, Node, Result, cuda, output};
use crate::machine::CardMachine;
use crate::part::Part;

/// Set in the serials of a graph's launches, which stay the same from one time to the next, and in no others.
pub const RECORDED: u32 = 1 << 31;

#[derive(Default)]
pub struct Recording {
    instance: Option<Instance>,
    /// As the instance has them. Without one, only their code counts.
    parts: Vec<Part>,
    first_serial: u32,
}

struct Instance {
    machine: &'static CardMachine,
    card: &'static Card,
    graph: Graph,
    executable: Option<Executable>,
    nodes: Vec<Node>,
}

impl Recording {
    /// That of the launch with this index.
    pub fn serial(&self, index: usize) -> u32 {
        self.first_serial.wrapping_add(index as u32) | RECORDED
    }

    /// Says whether the launches have started. If not, none has. Each part comes with the index of its launch, and has been
    /// loaded on `card`, which has been entered. `is_calm` says that no kernel there may be waiting for something.
    pub fn replay(
        &mut self,
        parts: &mut [(usize, &mut Part)],
        card: &'static Card,
        track: &Track,
        is_calm: bool,
    ) -> bool {
        let has_same_code = |(own, (_, new)): (&Part, &(usize, &mut Part))| {
            Arc::ptr_eq(&own.compiled, &new.compiled) && own.launch.function == new.launch.function
        };
        // Making a graph costs more than its launches, so a series must come twice.
        if self.parts.len() != parts.len() || !self.parts.iter().zip(&*parts).all(has_same_code) {
            static SERIALS: AtomicU32 = AtomicU32::new(0);
            (self.instance, self.first_serial) = (None, SERIALS.fetch_add(parts.len() as u32, Relaxed));
            self.parts = parts.iter().map(|(_, part)| Part::clone(part)).collect();
            return false;
        }
        parts.iter_mut().for_each(|(index, part)| part.launch.assign(track, self.serial(*index)));
        let is_unchanged = || self.parts.iter().zip(&*parts).all(|(own, (_, new))| own.launch == new.launch);
        // The driver does not promise to make or change a graph without waiting for the card.
        if !(is_calm || self.instance.is_some() && is_unchanged()) {
            return false;
        }
        let outcome = self.update(parts, card).and_then(|it| (cuda().cuGraphLaunch)(it, track.stream).check());
        outcome.inspect_err(|_| *self = Self::default()).is_ok()
    }

    fn update(&mut self, parts: &[(usize, &mut Part)], card: &'static Card) -> Result<Executable> {
        let executable = self.instance.as_ref().and_then(|instance| Some((instance.executable?, &instance.nodes)));
        for (index, (own, (_, new))) in self.parts.iter_mut().zip(parts).enumerate() {
            if own.launch != new.launch {
                own.launch.clone_from(&new.launch);
                if let Some((executable, nodes)) = executable {
                    own.launch
                        .describe(|node| (cuda().cuGraphExecKernelNodeSetParams)(executable, nodes[index], node))
                        .check()?;
                }
            }
        }
        match executable {
            Some((executable, _)) => Ok(executable),
            None => self.instance.insert(Instance::empty(self.parts[0].compiled.machine, card)?).fill(&self.parts),
        }
    }
}

impl Instance {
    fn empty(machine: &'static CardMachine, card: &'static Card) -> Result<Self> {
        let graph = output(|graph| (cuda().cuGraphCreate)(graph, 0))?;
        Ok(Self { machine, card, graph, executable: None, nodes: Vec::new() })
    }

    /// Each node follows the one before it.
    fn fill(&mut self, parts: &[Part]) -> Result<Executable> {
        for part in parts {
            let earlier = self.nodes.last();
            let add = |node: &mut _| {
                part.launch
                    .describe(|it| (cuda().cuGraphAddKernelNode)(node, self.graph, earlier, earlier.iter().len(), it))
            };
            self.nodes.push(output(add)?);
        }
        let executable = output(|executable| (cuda().cuGraphInstantiateWithFlags)(executable, self.graph, 0))?;
        Ok(*self.executable.insert(executable))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let Self { graph, executable, .. } = *self;
        self.machine.release_when_idle(self.card, move || {
            executable.into_iter().for_each(|executable| (cuda().cuGraphExecDestroy)(executable).ignore());
            (cuda().cuGraphDestroy)(graph).ignore();
        });
    }
}
