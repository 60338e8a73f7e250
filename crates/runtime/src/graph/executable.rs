//! A graph made ready to run. Its nodes run one after another on the stream that launches it: each kernel already has
//! every core, so running branches side by side would gain nothing. Only the checker has them [apart](super::branches).
//! A card is given the kernels that follow each other as one series.

use std::sync::Arc;

use device::Series;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::branches::Branches;
use super::user_object::UserObject;
use super::{MOST_DEPTH, State};
use crate::handles::fresh_handle;
use crate::program::{KernelLaunch, cooperative};
use crate::stream::{Point, Stream, Synchronise, Work};
use crate::{Action, Error, Gpu, Handle, Result, Runtime, Status, require};

const FREE_ON_LAUNCH: u64 = abi::hipGraphInstantiateFlagAutoFreeOnLaunch as u64;
const SHORTEST_SERIES: usize = 2;

pub(super) struct Executable {
    id: u32,
    plan: Plan,
    /// Of each node's step.
    indices: FxHashMap<Handle, usize>,
    flags: u64,
    last_launch: Option<Point>,
    branches: Branches,
    /// By the index of the step that each starts with.
    series: FxHashMap<usize, Arc<Series>>,
}

struct Plan {
    gpu: &'static Gpu,
    steps: Vec<Step>,
    user_objects: Vec<Arc<UserObject>>,
}

struct Step {
    node: Handle,
    action: Action,
    dependencies: usize,
    /// The steps that must end before it begins, in ascending order.
    after: Vec<usize>,
    /// How many of the following steps are a child graph's.
    descendants: usize,
    is_enabled: bool,
}

impl Step {
    fn launch(&self) -> Option<&KernelLaunch> {
        if let (Action::Kernel(launch), true) = (&self.action, self.is_enabled) { Some(launch) } else { None }
    }

    /// Whether it is a kernel, or does nothing.
    fn fits_series(&self) -> bool {
        !self.is_enabled || matches!(self.action, Action::Kernel(_) | Action::Child(_) | Action::Empty)
    }
}

pub struct UpdateFailure {
    pub refusal: UpdateRefusal,
    /// Null if no one node is to blame.
    pub node: Handle,
}

/// `hipGraphExecUpdateResult`.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum UpdateRefusal {
    Topology = abi::hipGraphExecUpdateErrorTopologyChanged,
    NodeType = abi::hipGraphExecUpdateErrorNodeTypeChanged,
    Parameters = abi::hipGraphExecUpdateErrorParametersChanged,
    Function = abi::hipGraphExecUpdateErrorUnsupportedFunctionChange,
}

impl State {
    fn plan(&mut self, graph: Handle) -> Result<Plan> {
        let mut plan = Plan { gpu: self.graph(graph)?.gpu, steps: Vec::new(), user_objects: Vec::new() };
        self.extend_plan(&mut plan, graph, None, 0)?;
        Ok(plan)
    }

    fn extend_plan(&mut self, plan: &mut Plan, graph: Handle, parent: Option<usize>, depth: usize) -> Result {
        require(depth <= MOST_DEPTH, "child graphs are nested too deeply")?;
        plan.user_objects.extend(self.graph(graph)?.user_objects.values().map(|held| held.object.clone()));
        let mut indices = FxHashMap::<Handle, usize>::default();
        for handle in self.in_order(graph)? {
            let node = &self.nodes[&handle];
            let action = match node.action.clone() {
                Action::Kernel(launch) if node.attributes.cooperative != 0 => Action::Kernel(cooperative(launch)?),
                action => action,
            };
            let index = plan.steps.len();
            let with_descendants = |node| indices[&node]..=indices[&node] + plan.steps[indices[&node]].descendants;
            let mut after: Vec<usize> = node.dependencies.iter().flat_map(with_descendants).chain(parent).collect();
            after.sort_unstable();
            indices.insert(handle, index);
            plan.steps.push(Step {
                after,
                node: handle,
                action,
                dependencies: node.dependencies.len(),
                descendants: 0,
                is_enabled: true,
            });
            if let Some(child) = node.child() {
                self.extend_plan(plan, child, Some(index), depth + 1)?;
                plan.steps[index].descendants = plan.steps.len() - index - 1;
            }
        }
        Ok(())
    }
}

impl Executable {
    fn index(&self, node: Handle) -> Result<usize> {
        self.indices.get(&node).copied().ok_or_else(|| Error::invalid("the node is not part of the executable graph"))
    }

    fn switchable(&mut self, node: Handle) -> Result<&mut bool> {
        let index = self.index(node)?;
        let Step { action, is_enabled, .. } = &mut self.plan.steps[index];
        let can_switch = matches!(action, Action::Kernel(_) | Action::Copy(_) | Action::Fill(_));
        require(can_switch, "only kernels, copies and sets can be disabled").map(|()| is_enabled)
    }
}

impl Runtime {
    fn executable(&self, handle: Handle) -> Result<Arc<Mutex<Executable>>> {
        self.graphs.executables.get(handle).ok_or_else(|| Error::invalid("there is no such executable graph"))
    }

    pub fn instantiate(&self, graph: Handle, flags: u64) -> Result<Handle> {
        let mut state = self.graphs.state.lock();
        let (plan, id) = (state.plan(graph)?, state.fresh_id());
        let executable = &mut state.graph(graph)?.executable;
        let is_exclusive = plan.steps.iter().any(|step| step.action.concerns_memory());
        let is_refused = is_exclusive && self.executable(*executable).is_ok();
        Status::NotSupported.unless(!is_refused, "a graph that allocates or frees can have only one executable")?;
        let indices = plan.steps.iter().enumerate().map(|(index, step)| (step.node, index)).collect();
        *executable = fresh_handle();
        let (last_launch, branches, series) = Default::default();
        let made = Executable { id, plan, indices, flags, last_launch, branches, series };
        Ok(self.graphs.executables.insert(*executable, Arc::new(Mutex::new(made))))
    }

    pub fn destroy_executable(&self, handle: Handle) -> Result {
        require(self.graphs.executables.remove(handle).is_some(), "there is no such executable graph")
    }

    pub fn executable_id(&self, handle: Handle) -> Result<u32> {
        Ok(self.executable(handle)?.lock().id)
    }

    pub fn executable_flags(&self, handle: Handle) -> Result<u64> {
        Ok(self.executable(handle)?.lock().flags)
    }

    /// Launches of one executable never overlap.
    pub fn launch_graph(&self, handle: Handle, stream: &Stream) -> Result {
        let executable = self.executable(handle)?;
        let Executable { plan: Plan { steps, user_objects, .. }, flags, last_launch, branches, series, .. } =
            &mut *executable.lock();
        if self.graphs.is_capturing(stream) {
            let mut leaves = steps.iter().filter(|step| step.is_enabled && !matches!(step.action, Action::Child(_)));
            return leaves.try_for_each(|step| self.graphs.capture(stream, step.action.clone()));
        }
        let is_allocated = |step: &Step| matches!(&step.action, Action::Allocate(memory) if memory.is_live());
        let would_leak = last_launch.is_some() && *flags & FREE_ON_LAUNCH == 0 && steps.iter().any(is_allocated);
        require(!would_leak, "memory that the graph allocated in its last launch has not been freed")?;
        last_launch.inspect(|&point| stream.wait_for(point));
        let run = |index: usize, stream: &Stream| {
            let Step { action, is_enabled, .. } = &steps[index];
            if let Action::Allocate(memory) = action
                && *flags & FREE_ON_LAUNCH != 0
            {
                memory.take_live();
            }
            if *is_enabled { self.enqueue(stream, action.clone()) } else { Ok(()) }
        };
        if self.observer().is_some_and(|observer| observer.tells_branches_apart()) {
            branches.launch(stream, steps.iter().map(|step| &step.after[..]), run)?;
        } else if self.device().has_channels() {
            let mut first = 0;
            for stretch in steps.chunk_by(|one, next| one.fits_series() && next.fits_series()) {
                let launches: Vec<_> = stretch.iter().filter_map(Step::launch).cloned().collect();
                if launches.len() >= SHORTEST_SERIES {
                    let work = Work::Kernels(launches, series.entry(first).or_default().clone());
                    self.serialization.kernels.around(stream, || Ok(_ = stream.push(work, Synchronise::Never)))?;
                } else {
                    (first..first + stretch.len()).try_for_each(|index| run(index, stream))?;
                }
                first += stretch.len();
            }
        } else {
            (0..steps.len()).try_for_each(|index| run(index, stream))?;
        }
        if !user_objects.is_empty() {
            stream.push(Work::Release(Arc::new(user_objects.clone())), Synchronise::Never);
        }
        *last_launch = Some(stream.end());
        Ok(())
    }

    pub fn set_step_action(&self, handle: Handle, node: Handle, action: Action) -> Result {
        let executable = self.executable(handle)?;
        let mut executable = executable.lock();
        let index = executable.index(node)?;
        let (step, following) = executable.plan.steps[index..].split_first_mut().expect("the index is a step's");
        step.action.check_replacement(&action)?;
        if let Action::Child(graph) = action {
            let plan = self.graphs.state.lock().plan(graph)?;
            let replaced = self.replace_steps(&mut following[..step.descendants], plan.steps, false);
            return replaced
                .map_err(|failure| Status::Unknown.because(format!("the graphs differ in {:?}", failure.refusal)));
        }
        require(self.is_alike(&step.action, &action), "the kind, the shape or the device of the memory has changed")?;
        step.action = action;
        Ok(())
    }

    /// As in AMD's runtime, an update that fails has changed the nodes before the one that it blames.
    pub fn update_executable(&self, handle: Handle, graph: Handle) -> Result<Option<UpdateFailure>> {
        let plan = self.graphs.state.lock().plan(graph)?;
        let executable = self.executable(handle)?;
        let old = &mut executable.lock().plan;
        if let Some(step) = plan.steps.iter().find(|step| !matches!(step.action, Action::Host(_) | Action::Empty))
            && plan.gpu != old.gpu
            && plan.steps.len() == old.steps.len()
        {
            return Ok(Some(UpdateFailure { refusal: UpdateRefusal::Function, node: step.node }));
        }
        let failure = self.replace_steps(&mut old.steps, plan.steps, self.major >= 7).err();
        match &failure {
            None => old.user_objects = plan.user_objects,
            // The nodes that have changed may use what the new graph owns.
            Some(failure) if failure.node != 0 => old.user_objects.extend(plan.user_objects),
            Some(_) => {}
        }
        Ok(failure)
    }

    /// Unless it `compares_edges`, only the number of each node's dependencies must stay the same.
    fn replace_steps(
        &self,
        old: &mut [Step],
        new: Vec<Step>,
        compares_edges: bool,
    ) -> std::result::Result<(), UpdateFailure> {
        if old.len() != new.len() {
            return Err(UpdateFailure { refusal: UpdateRefusal::Topology, node: 0 });
        }
        for (old, new) in old.iter_mut().zip(new) {
            let refusal = if old.action.node_type() != new.action.node_type() {
                UpdateRefusal::NodeType
            } else if !self.is_alike(&old.action, &new.action) {
                UpdateRefusal::Parameters
            } else if (old.dependencies, old.descendants) != (new.dependencies, new.descendants)
                || compares_edges && old.after != new.after
            {
                UpdateRefusal::Topology
            } else {
                old.action = new.action;
                continue;
            };
            return Err(UpdateFailure { refusal, node: new.node });
        }
        Ok(())
    }

    /// Whether an executable graph can change from one to the other.
    fn is_alike(&self, old: &Action, new: &Action) -> bool {
        let gpu_of = |address| self.allocation(address).filter(|it| !it.is_on_host()).map(|it| it.gpu.index);
        let share_gpu = |old, new| gpu_of(old).zip(gpu_of(new)).is_none_or(|(old, new)| old == new);
        match (old, new) {
            (Action::Copy(old), Action::Copy(new)) => {
                old.kind() == new.kind()
                    && old.addresses().into_iter().zip(new.addresses()).all(|(old, new)| share_gpu(old, new))
            }
            (Action::Fill(old), Action::Fill(new)) => {
                let rows = |fill: &crate::memory::FillRequest| {
                    (fill.extent[0] * u64::from(fill.element_bytes), fill.extent[1])
                };
                share_gpu(old.target.address, new.target.address) && (new.extent[1] == 1 || rows(old) == rows(new))
            }
            _ => true,
        }
    }

    pub fn is_step_enabled(&self, handle: Handle, node: Handle) -> Result<bool> {
        self.node_action(node)?;
        self.executable(handle)?.lock().switchable(node).copied()
    }

    pub fn enable_step(&self, handle: Handle, node: Handle, is_enabled: bool) -> Result {
        self.node_action(node)?;
        *self.executable(handle)?.lock().switchable(node)? = is_enabled;
        Ok(())
    }
}
