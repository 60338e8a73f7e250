//! The rules that every graph keeps.

use std::sync::LazyLock;

use crate::{Block, Cfg, Graph, Operator, Terminator, Value, Width};

/// The tests run release builds, and set this variable.
static IS_ASKED: LazyLock<bool> =
    LazyLock::new(|| cfg!(debug_assertions) || std::env::var_os("ROSEHIP_VERIFY_IR").is_some());

impl Graph {
    /// Panics if the graph breaks a rule, in a debug build or with `ROSEHIP_VERIFY_IR` set.
    #[track_caller]
    pub fn verify_if_asked(&self, cfg: &Cfg) {
        if *IS_ASKED {
            assert_eq!(self.verify(cfg), Ok(()));
        }
    }

    /// Checks types, and that every operand exists wherever it is used.
    pub(crate) fn verify(&self, cfg: &Cfg) -> Result<(), String> {
        let live = cfg.live_values(self);
        let earliest = cfg.earliest_blocks(self, &live);
        let exists_in = |value: Value, block: Block| cfg.dominates(earliest[value.index()], block);
        for &value in &live {
            let node = &self[value];
            let widths = || node.args.iter().map(|&arg| self[arg].width);
            let rule = match node.op {
                Operator::Phi(block) | Operator::Effect { block, .. }
                    if !cfg.is_reachable(block)
                        || !self[block].phis.iter().chain(&self[block].effects).any(|&own| own == value) =>
                {
                    "is in no reachable block"
                }
                Operator::Phi(block) if node.args.len() != self[block].predecessors.len() => {
                    "lacks an operand for each edge"
                }
                Operator::Phi(_) if widths().any(|width| width != node.width) => "mixes widths",
                Operator::Phi(_) if !node.varying && node.args.iter().any(|&arg| self[arg].varying) => {
                    "merges lanes into a scalar"
                }
                Operator::Phi(block)
                    if node.args.iter().zip(&self[block].predecessors).all(|(&arg, &from)| exists_in(arg, from)) =>
                {
                    continue;
                }
                Operator::Phi(_) => "has an operand that does not exist on its edge",
                Operator::Primitive(primitive, width)
                    if !widths().eq((0..primitive.arity()).map(|index| primitive.operand_width(width, index))) =>
                {
                    "has operands of the wrong width"
                }
                _ if node.args.iter().all(|&arg| exists_in(arg, earliest[value.index()])) => continue,
                _ => "has an operand that does not dominate it",
            };
            return Err(format!("{value} = {:?} {rule}", node.op));
        }
        for &block in &cfg.order {
            if let Terminator::Branch(condition, _) = self[block].terminator
                && (self[condition].width != Width::Bool || self[condition].varying || !exists_in(condition, block))
            {
                return Err(format!(
                    "{block} branches on {condition}, which is not a truth value of the whole wave there"
                ));
            }
        }
        Ok(())
    }
}
