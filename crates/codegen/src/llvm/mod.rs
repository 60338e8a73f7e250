//! Writing a scheduled graph as textual LLVM IR, which every clang from 15 on reads.

mod lanes;
mod memory;
mod phis;
mod primitives;
mod typed;

use std::collections::BTreeSet;
use std::fmt::Write;

use ir::{Block, Cfg, Graph, Operator, Schedule, Terminator, Value, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use self::typed::{ScalarType, Type};
use crate::VectorUnit;
use crate::effect::SliceEffect;
use crate::lower::Lowered;

struct Writer<'a> {
    g: &'a Graph,
    effects: &'a [SliceEffect],
    unit: VectorUnit,
    text: String,
    declarations: BTreeSet<String>,
    temporaries: u32,
    /// What each load has read, for its fields to pick from.
    loaded: FxHashMap<Value, memory::Loaded>,
    /// The loads that have a field of 64 bits.
    used_whole: FxHashSet<Value>,
}

pub fn write(lowered: &Lowered, schedule: &Schedule, unit: VectorUnit) -> String {
    let Lowered { graph: g, effects, unlikely, .. } = lowered;
    let is_wide_field = |value: &&Value| matches!(g[**value].op, Operator::Field(_)) && g[**value].width == Width::W64;
    let mut writer = Writer {
        g,
        effects,
        unit,
        text: String::new(),
        declarations: BTreeSet::new(),
        temporaries: 0,
        loaded: FxHashMap::default(),
        used_whole: schedule.iter().flatten().filter(is_wide_field).map(|&field| g[field].args[0]).collect(),
    };
    let unlikely = FxHashSet::from_iter(unlikely.iter().copied());
    let split = |block: Block| {
        let values = &schedule[block.index()];
        values.split_at(values.iter().take_while(|&&value| matches!(g[value].op, Operator::Phi(_))).count())
    };
    for block in Cfg::new(g).order {
        writer.line(format_args!("{block}:"));
        let (phis, rest) = split(block);
        writer.phis(block, phis);
        rest.iter().for_each(|&value| writer.value(value));
        g[block].terminator.successors().iter().for_each(|&next| writer.feed_phis(block, next, split(next).0));
        writer.terminator(&g[block].terminator, &unlikely);
    }
    let (cpu, bits) = match unit {
        VectorUnit::Avx2 => ("x86-64-v3", 256),
        VectorUnit::Avx512 => ("x86-64-v4", 512),
    };
    let declarations: String = writer.declarations.into_iter().collect();
    // The empty `alloca` has LLVM align the stack. Without it, spilled vectors straddle cache lines.
    let entry = Block::ENTRY;
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n\
         define void @kernel(ptr %context) #0 {{\n\
         %aligned = alloca [0 x i8], align 64\nbr label %{entry}\n{}}}\n{declarations}\
         attributes #0 = {{ nounwind \"target-cpu\"=\"{cpu}\" \"target-features\"=\"+fast-gather\" \
         \"min-legal-vector-width\"=\"{bits}\" \"prefer-vector-width\"=\"{bits}\" \"probe-stack\"=\"inline-asm\" \
         \"no-jump-tables\"=\"true\" }}\n\
         !0 = !{{}}\n!1 = !{{!\"branch_weights\", i32 2000, i32 1}}\n",
        writer.text
    )
}

impl Writer<'_> {
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn value(&mut self, value: Value) {
        let node = &self.g[value];
        let result = match node.op {
            Operator::Input(_) => self.compute(Type::I64, format_args!("ptrtoint ptr %context to i64")),
            Operator::ReadOnly(offset) => {
                let (pointer, ty) = (self.pointer(node.args[0], offset as i32), self.type_of(value));
                self.compute(ty, format_args!("load {ty}, {pointer}, align 4, !invariant.load !0"))
            }
            Operator::Primitive(primitive, _) => self.primitive(value, primitive),
            Operator::Effect { id, .. } => match self.effect(value, &self.effects[id as usize]) {
                Some(result) => result,
                None => return,
            },
            Operator::Field(offset) => self.field(value, offset),
            _ => self.across_lanes(value),
        };
        // Naming the result with a cast that does nothing keeps every operation above free to take several lines.
        let result = if node.width == Width::Bool && result.ty != self.type_of(value) {
            self.convert("sext", result, ScalarType::I32)
        } else {
            result
        };
        self.line(format_args!("{value} = bitcast {result} to {}", self.type_of(value)));
    }

    fn terminator(&mut self, terminator: &Terminator, unlikely: &FxHashSet<Block>) {
        match terminator {
            Terminator::Return => self.line(format_args!("ret void")),
            Terminator::Jump(target) => self.line(format_args!("br label %{target}")),
            Terminator::Branch(condition, [yes, no]) => {
                let (condition, weights) =
                    (self.operand(*condition, false), if unlikely.contains(no) { ", !prof !1" } else { "" });
                self.line(format_args!("br {condition}, label %{yes}, label %{no}{weights}"));
            }
            Terminator::Switch(index, targets) => {
                let cases: String = targets
                    .iter()
                    .enumerate()
                    .skip(1)
                    .map(|(case, target)| format!(" i32 {case}, label %{target}"))
                    .collect();
                self.line(format_args!("switch {}, label %{} [{cases} ]", self.operand(*index, false), targets[0]));
            }
        }
    }
}
