//! Kernels as text.

use std::fmt::{self, Display, Formatter};

use crate::{Block, Input, Kernel, Op, Terminator, Value, schedule};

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

impl Kernel {
    /// Lists each block's values in the order in which they would run.
    pub fn into_text(mut self) -> String {
        let schedule = schedule(&mut self.graph, &self.cfg);
        fmt::from_fn(|f| {
            self.cfg.order.iter().try_for_each(|&block| self.write_block(f, block, &schedule[block.index()]))
        })
        .to_string()
    }

    fn write_block(&self, f: &mut Formatter<'_>, block: Block, values: &[Value]) -> fmt::Result {
        let data = &self.graph[block];
        let from: Vec<String> = data.predecessors.iter().map(Block::to_string).collect();
        writeln!(
            f,
            "{block}({}):{}",
            from.join(", "),
            if self.polling_loops.contains(&block) { " polls" } else { "" }
        )?;
        for &value in values {
            let node = &self.graph[value];
            let name = match (&node.op, self.effect(value)) {
                (_, Some(effect)) => format!("{effect:?}"),
                (Op::Primitive(primitive, _), _) => format!("{primitive:?}"),
                (Op::Input(input), _) => format!("{:?}", Input::ALL[usize::from(*input)]),
                (Op::Phi(_), _) => "Phi".into(),
                (op, _) => format!("{op:?}"),
            };
            let operands: Vec<String> = node.args.iter().map(|&arg| self.operand(arg)).collect();
            let lanes = if node.varying { format!("x{}", self.graph.lanes) } else { String::new() };
            writeln!(
                f,
                "    {value}: b{}{lanes} = {}",
                node.width.bits(),
                format!("{name} {}", operands.join(", ")).trim_end()
            )?;
        }
        match &data.terminator {
            Terminator::Return => writeln!(f, "    return"),
            Terminator::Jump(target) => writeln!(f, "    jump {target}"),
            Terminator::Branch(condition, [yes, no]) => {
                writeln!(f, "    if {} then {yes} else {no}", self.operand(*condition))
            }
            Terminator::Switch(index, targets) => writeln!(f, "    switch {index} {targets:?}"),
        }
    }

    fn operand(&self, value: Value) -> String {
        match &self.graph[value].op {
            Op::Constant(bits) => format!("{bits:#x}"),
            Op::Undefined => "undefined".into(),
            Op::Table(lanes) => format!("{lanes:?}"),
            _ => value.to_string(),
        }
    }
}
