//! Writing a scheduled graph as textual LLVM IR, which every clang from 15 on reads.

mod memory;
mod primitives;
mod typed;

use std::collections::BTreeSet;
use std::fmt::Write;

use ir::{Block, Cfg, Graph, Op, Schedule, Terminator, Value, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use self::typed::{Element, Type, Typed};
use crate::VectorUnit;
use crate::effect::Effect;
use crate::lower::Lowered;

struct Writer<'a> {
    g: &'a Graph,
    effects: &'a [Effect],
    unit: VectorUnit,
    text: String,
    declarations: BTreeSet<String>,
    temporaries: u32,
    /// What each load has read, for its fields to pick from.
    loaded: FxHashMap<Value, memory::Loaded>,
}

pub fn write(lowered: &Lowered, schedule: &Schedule, unit: VectorUnit) -> String {
    let Lowered { graph: g, effects, unlikely, .. } = lowered;
    let mut writer = Writer {
        g,
        effects,
        unit,
        text: String::new(),
        declarations: BTreeSet::new(),
        temporaries: 0,
        loaded: FxHashMap::default(),
    };
    let unlikely = FxHashSet::from_iter(unlikely.iter().copied());
    for block in Cfg::new(g).order {
        writer.line(format_args!("{block}:"));
        schedule[block.index()].iter().for_each(|&value| writer.value(value));
        writer.terminator(&g[block].terminator, &unlikely);
    }
    let (cpu, bits) = match unit {
        VectorUnit::Avx2 => ("x86-64-v3", 256),
        VectorUnit::Avx512 => ("x86-64-v4", 512),
    };
    let declarations: String = writer.declarations.into_iter().collect();
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n\
         define void @kernel(ptr %context) #0 {{\n{}}}\n{declarations}\
         attributes #0 = {{ nounwind \"target-cpu\"=\"{cpu}\" \"target-features\"=\"+fast-gather\" \
         \"min-legal-vector-width\"=\"{bits}\" \"prefer-vector-width\"=\"{bits}\" \"probe-stack\"=\"inline-asm\" \
         \"no-jump-tables\"=\"true\" }}\n\
         !0 = !{{}}\n!1 = !{{!\"branch_weights\", i32 200, i32 1}}\n",
        writer.text
    )
}

impl Writer<'_> {
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn value(&mut self, value: Value) {
        let (g, node) = (self.g, &self.g[value]);
        let result = match node.op {
            Op::Phi(block) => {
                let edges = node.args.iter().zip(&g[block].predecessors);
                let edges: Vec<String> =
                    edges.map(|(&arg, from)| format!("[{}, %{from}]", self.operand(arg, node.varying).name)).collect();
                return self.line(format_args!("{value} = phi {} {}", self.type_of(value), edges.join(", ")));
            }
            Op::Input(_) => self.compute(Type::I64, format_args!("ptrtoint ptr %context to i64")),
            Op::ReadOnly(offset) => {
                let (pointer, ty) = (self.pointer(node.args[0], offset as i32), self.type_of(value));
                self.compute(ty, format_args!("load {ty}, {pointer}, align 4, !invariant.load !0"))
            }
            Op::Primitive(primitive, _) => self.primitive(value, primitive),
            Op::Effect { id, .. } => match self.effect(value, &self.effects[id as usize]) {
                Some(result) => result,
                None => return,
            },
            Op::Field(offset) => self.field(value, offset),
            _ => self.across_lanes(value),
        };
        // Naming the result with a cast that does nothing keeps every operation above free to take several lines.
        let result = if node.width == Width::Bool && result.ty != self.type_of(value) {
            self.convert("sext", result, Element::I32)
        } else {
            result
        };
        self.line(format_args!("{value} = bitcast {result} to {}", self.type_of(value)));
    }

    fn across_lanes(&mut self, value: Value) -> Typed {
        let (node, lanes) = (&self.g[value], self.g.lanes);
        match node.op {
            Op::Splat => {
                let scalar = self.operand(node.args[0], false);
                let scalar = if scalar.ty.element != self.type_of(value).element {
                    self.convert("sext", scalar, Element::I32)
                } else {
                    scalar
                };
                let single = self.insert(Typed::poison(scalar.ty.times(1)), &scalar, 0);
                self.shuffle(&single, None, (0..lanes).map(|_| 0))
            }
            Op::Ballot | Op::Any => {
                let bits = self.condition(node.args[0], true);
                let mask = self.bitcast(bits, Type::scalar(Element::Integer(lanes as u32)));
                if node.op == Op::Any {
                    self.compare("icmp ne", &mask, &Typed::constant(mask.ty, |_| 0))
                } else {
                    self.convert("zext", mask, Element::I32)
                }
            }
            Op::ReadLane => {
                let (vector, lane) = (self.operand(node.args[0], true), self.operand(node.args[1], false));
                let lane = self.binary("and", &lane, &Typed::constant(lane.ty, |_| lanes as u64 - 1));
                self.compute(vector.ty.times(0), format_args!("extractelement {vector}, {lane}"))
            }
            Op::Permute => {
                let ([vector, sources], g) = ([0, 1].map(|index| self.operand(node.args[index], true)), self.g);
                if g.is_constant(node.args[1]) {
                    return self.shuffle(
                        &vector,
                        None,
                        (0..lanes).map(|lane| g.lane_of(node.args[1], lane).unwrap_or(0) as usize % lanes),
                    );
                }
                self.call(
                    if lanes == 8 { "x86.avx2.permd" } else { "x86.avx512.permvar.si.512" },
                    Some(vector.ty),
                    &[&vector, &sources],
                )
            }
            ref op => unreachable!("the sliced graph has no {op:?}"),
        }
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
