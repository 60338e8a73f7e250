//! Printing a kernel.

use std::fmt::{self, Display, Formatter};

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects;
use crate::{
    Block, Facts, KernelInput, LaunchShape, LiftedKernel, Node, Operator, Primitive, Terminator, Value, Width, schedule,
};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%v{}", self.0)
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

struct Printer<'a> {
    kernel: &'a LiftedKernel,
    /// Values and blocks are numbered in the order in which they are printed, so that equal kernels read alike.
    values: FxHashMap<Value, usize>,
    blocks: FxHashMap<Block, usize>,
}

impl LiftedKernel {
    /// Lists each block's values in the order in which they would run.
    pub fn into_text(mut self) -> String {
        let schedule = schedule(&mut self.graph, &self.cfg);
        let (graph, order) = (&self.graph, &self.cfg.order);
        let listed = || order.iter().flat_map(|block| &schedule[block.index()]).copied();
        let used: FxHashSet<Value> = listed().flat_map(|value| graph[value].args.clone()).collect();
        let needs_name = |value: &Value| self.effect(*value).is_none() || graph[*value].varying || used.contains(value);
        let values = listed().filter(needs_name).zip(1..).collect();
        let printer = Printer { kernel: &self, values, blocks: order.iter().copied().zip(0..).collect() };
        fmt::from_fn(|f| {
            printer.header(f)?;
            order.iter().try_for_each(|&block| printer.block(f, block, &schedule[block.index()]))
        })
        .to_string()
    }
}

impl Printer<'_> {
    fn header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let LiftedKernel { graph, shape, starts_waves, .. } = self.kernel;
        let LaunchShape { block: [x, y, z], argument_bytes, known_arguments, scratch_bytes, least_lds_bytes, .. } =
            shape;
        write!(f, "kernel lanes={} block={x}x{y}x{z} arguments={argument_bytes}", graph.lanes)?;
        write!(f, " scratch={scratch_bytes} lds={least_lds_bytes}")?;
        if let cluster @ [x, y, z] = shape.cluster
            && cluster != [1; 3]
        {
            write!(f, " cluster={x}x{y}x{z}")?;
        }
        known_arguments.iter().try_for_each(|(offset, dword)| write!(f, " known={offset}:{dword:#x}"))?;
        writeln!(f, "{}", if *starts_waves { "" } else { " resumed" })
    }

    fn block(&self, f: &mut Formatter<'_>, block: Block, values: &[Value]) -> fmt::Result {
        let data = &self.kernel.graph[block];
        let polls = if self.kernel.polling_loops.contains(&block) { " polls" } else { "" };
        writeln!(f, "{}({}):{polls}", self.labels(&[block]), self.labels(&data.predecessors))?;
        values.iter().try_for_each(|&value| self.value(f, value))?;
        match &data.terminator {
            Terminator::Return => writeln!(f, "    return"),
            Terminator::Jump(target) => writeln!(f, "    jump {}", self.labels(&[*target])),
            Terminator::Branch(condition, targets) => {
                writeln!(f, "    branch {}, {}", self.operand(*condition), self.labels(targets))
            }
            Terminator::Switch(index, targets) => {
                writeln!(f, "    switch {}, {}", self.operand(*index), self.labels(targets))
            }
        }
    }

    fn labels(&self, blocks: &[Block]) -> String {
        blocks.iter().map(|block| format!("b{}", self.blocks[block])).collect::<Vec<_>>().join(", ")
    }

    fn value(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let node = &self.kernel.graph[value];
        write!(f, "    ")?;
        if let Some(number) = self.values.get(&value) {
            let lanes = if node.varying { format!("x{}", self.kernel.graph.lanes) } else { String::new() };
            write!(f, "%{number}: b{}{lanes} = ", node.width.bits())?;
        }
        write!(f, "{}", self.operation(value, node))?;
        for (index, &arg) in node.args.iter().enumerate() {
            write!(f, "{} {}", if index == 0 { "" } else { "," }, self.operand(arg))?;
        }
        // The facts of any other value follow from its operands.
        let is_assumed = matches!(node.op, Operator::Input(_) | Operator::Field(_) | Operator::ReadOnly(_));
        if is_assumed && node.facts != Facts::at_most(node.width.ones()) {
            write!(f, " bits={:#x} max={:#x}", node.facts.possible, node.facts.max)?;
        }
        writeln!(f)
    }

    fn operation(&self, value: Value, node: &Node) -> String {
        let graph = &self.kernel.graph;
        match node.op {
            Operator::Effect { ordering, .. } => {
                match effects::print(self.kernel.effect(value).expect("it is an effect"), ordering) {
                    (name, attributes) if attributes.is_empty() => name.into(),
                    (name, attributes) => format!("{name}({})", attributes.join(", ")),
                }
            }
            Operator::Primitive(primitive, width) if width == graph[node.args[deciding_operand(primitive)]].width => {
                format!("{primitive:?}")
            }
            Operator::Primitive(primitive, width) => format!("{primitive:?}(b{})", width.bits()),
            Operator::Input(input) => format!("{:?}", KernelInput::ALL[usize::from(input)]),
            Operator::Phi(block) if self.kernel.execs.contains(&(block, value)) => "Phi(exec)".into(),
            Operator::Phi(_) => "Phi".into(),
            ref op => format!("{op:?}"),
        }
    }

    fn operand(&self, value: Value) -> String {
        let node = &self.kernel.graph[value];
        let suffix = if node.width == Width::W32 { String::new() } else { format!(":b{}", node.width.bits()) };
        match &node.op {
            Operator::Constant(bits) if node.width == Width::Bool => (*bits != 0).to_string(),
            Operator::Constant(bits) => format!("{bits:#x}{suffix}"),
            Operator::Undefined => format!("undefined{suffix}"),
            Operator::Table(lanes) if lanes.iter().copied().eq(0..lanes.len() as u64) => format!("lane{suffix}"),
            Operator::Table(lanes) => {
                format!("[{}]{suffix}", lanes.iter().map(u64::to_string).collect::<Vec<_>>().join("|"))
            }
            _ => format!("%{}", self.values[&value]),
        }
    }
}

/// A primitive has the width of this operand, unless the text gives another.
pub fn deciding_operand(primitive: Primitive) -> usize {
    usize::from(primitive == Primitive::Select)
}
