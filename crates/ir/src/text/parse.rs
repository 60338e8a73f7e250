//! Parsing a kernel. Pure values are simplified and shared as they are read, as they are when they are lifted.

use std::str::FromStr;

use rustc_hash::{FxHashMap, FxHashSet};
use thiserror::Error;

use super::effects;
use super::print::deciding_operand;
use crate::graph::Args;
use crate::{
    Block, Effect, Facts, Graph, KernelInput, LaunchShape, LiftedKernel, Operator, Primitive, Terminator, Value, Width,
};

#[derive(Debug, Error)]
#[error("line {line}: {reason}")]
pub struct ParseError {
    pub line: usize,
    pub reason: String,
}

type Parsed<T> = Result<T, String>;

/// What a line says of the value that it defines.
struct Definition<'t> {
    name: &'t str,
    width: Width,
    varying: bool,
}

#[derive(Default)]
struct Parser<'t> {
    graph: Graph,
    effects: Vec<Effect>,
    execs: Vec<(Block, Value)>,
    polling_loops: FxHashSet<Block>,
    values: FxHashMap<&'t str, Value>,
    labels: FxHashMap<&'t str, Block>,
    /// Each block so far, with the number of its header's line and the predecessors that the header lists.
    headers: Vec<(Block, usize, Vec<Block>)>,
    /// The operands of phis may be defined later, so they are kept as words, with the numbers of their lines.
    open_phis: Vec<(Value, usize, Vec<&'t str>)>,
}

impl FromStr for LiftedKernel {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let at = |line: usize| move |reason: String| ParseError { line, reason };
        let code = text.lines().map(|line| line.split(';').next().unwrap_or_default().trim());
        let mut lines = (1..).zip(code).filter(|(_, line)| !line.is_empty());
        let (first, header) = lines.next().unwrap_or((1, ""));
        let (lanes, shape, starts_waves) = parse_header(header).map_err(at(first))?;
        let mut parser = Parser { graph: Graph::new(lanes), ..Parser::default() };
        for (number, line) in lines {
            parser.line(number, line).map_err(at(number))?;
        }
        for (block, line, listed) in std::mem::take(&mut parser.headers) {
            parser.order_predecessors(block, listed).map_err(at(line))?;
        }
        for (phi, line, words) in std::mem::take(&mut parser.open_phis) {
            parser.graph[phi].args = parser.operands(&words).map_err(at(line))?;
        }

        let Parser { graph, effects, execs, polling_loops, .. } = parser;
        let cfg = crate::Cfg::new(&graph);
        graph.verify(&cfg).map_err(at(first))?;
        let mut kernel = Self { starts_waves, execs, polling_loops, ..Self::new(graph, cfg, effects, shape) };
        kernel.tidy();
        Ok(kernel)
    }
}

/// Returns the number of lanes, the shape, and whether the kernel starts its waves.
fn parse_header(line: &str) -> Parsed<(usize, LaunchShape, bool)> {
    let settings = line.strip_prefix("kernel").ok_or("the first line must start with `kernel`")?;
    let (mut lanes, mut starts_waves) = (32, true);
    let mut shape = LaunchShape {
        block: [64, 1, 1],
        cluster: [1; 3],
        argument_bytes: 0,
        known_arguments: Default::default(),
        scratch_bytes: 0,
        least_lds_bytes: 0,
        has_small_grid: false,
    };
    let sizes = |text: &str| text.split('x').map(number).collect::<Option<Vec<u32>>>()?.try_into().ok();
    for word in settings.split_whitespace() {
        let mut apply = || {
            match word.split_once('=').unwrap_or((word, "")) {
                ("lanes", text) => lanes = number(text).filter(|lanes| [32, 64].contains(lanes))?,
                ("block", text) => shape.block = sizes(text)?,
                ("cluster", text) => shape.cluster = sizes(text)?,
                ("arguments", text) => shape.argument_bytes = number(text)?,
                ("scratch", text) => shape.scratch_bytes = number(text)?,
                ("lds", text) => shape.least_lds_bytes = number(text)?,
                ("known", text) => {
                    let (offset, dword) = text.split_once(':')?;
                    shape.known_arguments.push((number(offset)?, number(dword)?));
                }
                ("resumed", "") => starts_waves = false,
                _ => return None,
            }
            Some(())
        };
        apply().ok_or_else(|| format!("`{word}` is no setting of a kernel"))?;
    }
    Ok((lanes, shape, starts_waves))
}

impl<'t> Parser<'t> {
    fn line(&mut self, number: usize, line: &'t str) -> Parsed<()> {
        self.graph.place.position = number as u32;
        if let Some((label, rest)) = line.split_once('(')
            && let Some((predecessors, flags)) = rest.split_once("):")
        {
            let block = self.block(label);
            let predecessors = words(predecessors).into_iter().map(|label| self.block(label)).collect();
            self.graph[block].position = number as u32;
            self.polling_loops.extend((flags.trim() == "polls").then_some(block));
            self.headers.push((block, number, predecessors));
            return Ok(());
        }
        let &(block, ..) = self.headers.last().ok_or("a block's header must come first")?;
        let (definition, line) = match line.split_once(" = ") {
            Some((left, right)) => (Some(self.definition(left)?), right),
            None => (None, line),
        };
        let (name, rest) = line.split_at(line.find(['(', ' ']).unwrap_or(line.len()));
        let (attributes, rest) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).unwrap_or(("", rest));
        let (attributes, (facts, operands)) = (words(attributes), split_facts(words(rest))?);

        let varying = definition.as_ref().is_some_and(|definition| definition.varying);
        let value = match (effects::parse(name, &attributes), &definition) {
            (Some((effect, ordering)), _) => {
                let args = self.operands(&operands)?;
                self.effects.push(effect);
                self.graph.effect(block, self.effects.len() - 1, ordering, &args, varying)
            }
            (None, Some(definition)) if name == "Phi" => {
                let phi = self.graph.phi(block, definition.width, varying);
                self.execs.extend((attributes == ["exec"]).then_some((block, phi)));
                self.open_phis.push((phi, number, operands));
                phi
            }
            (None, Some(definition)) => self.pure(name, &attributes, &operands, definition.width)?,
            (None, None) => return self.terminator(block, name, &operands),
        };
        facts.inspect(|&facts| _ = self.graph.assume(value, facts));
        match definition {
            Some(Definition { name, .. }) if self.values.insert(name, value).is_some() => {
                Err(format!("{name} is defined twice"))
            }
            _ => Ok(()),
        }
    }

    /// The first block that is named is the entry.
    fn block(&mut self, label: &'t str) -> Block {
        let is_first = self.labels.is_empty();
        *self.labels.entry(label).or_insert_with(|| if is_first { Block::ENTRY } else { self.graph.new_block() })
    }

    fn definition(&self, text: &'t str) -> Parsed<Definition<'t>> {
        let (name, ty) = text.split_once(": ").ok_or("a value needs a type, as in `%1: b32`")?;
        let scalar = ty.strip_suffix(&format!("x{}", self.graph.lanes));
        Ok(Definition { name, width: parse_width(scalar.unwrap_or(ty))?, varying: scalar.is_some() })
    }

    fn pure(&mut self, name: &str, attributes: &[&str], operands: &[&str], width: Width) -> Parsed<Value> {
        let args = self.operands(operands)?;
        let (op, arity) = match (name.parse::<Primitive>(), attributes) {
            (Ok(primitive), [width]) => (Operator::Primitive(primitive, parse_width(width)?), primitive.arity()),
            (Ok(primitive), []) => {
                let own = args.get(deciding_operand(primitive)).map_or(width, |&arg| self.graph[arg].width);
                (Operator::Primitive(primitive, own), primitive.arity())
            }
            _ => other_operation(name, attributes, args.len())
                .ok_or_else(|| format!("there is no operation {name} with the attributes {attributes:?}"))?,
        };
        if args.len() != arity {
            return Err(format!("{name} takes {arity} operands"));
        }
        if let Operator::Primitive(primitive, own) = op
            && let Some(index) = (0..arity).find(|&at| self.graph[args[at]].width != primitive.operand_width(own, at))
        {
            return Err(format!("{} has the wrong width for {name}", operands[index]));
        }
        let value = self.graph.make(op, &args, width);
        if self.graph[value].width == width { Ok(value) } else { Err(format!("{name} does not give that type")) }
    }

    fn terminator(&mut self, block: Block, name: &str, operands: &[&'t str]) -> Parsed<()> {
        let terminator = match (name, operands) {
            ("return", []) => Terminator::Return,
            ("jump", [target]) => Terminator::Jump(self.block(target)),
            ("branch", &[condition, yes, no]) => {
                Terminator::Branch(self.operand(condition)?, [yes, no].map(|label| self.block(label)))
            }
            ("switch", [index, targets @ ..]) => {
                Terminator::Switch(self.operand(index)?, targets.iter().map(|label| self.block(label)).collect())
            }
            _ => return Err(format!("{name} with these operands is neither an effect nor the end of a block")),
        };
        self.graph.terminate(block, terminator);
        Ok(())
    }

    fn order_predecessors(&mut self, block: Block, listed: Vec<Block>) -> Parsed<()> {
        let mut both = [std::mem::replace(&mut self.graph[block].predecessors, listed.clone()), listed];
        both.iter_mut().for_each(|blocks| blocks.sort_unstable());
        if both[0] == both[1] { Ok(()) } else { Err("these are not the blocks that lead here".into()) }
    }

    fn operands(&mut self, words: &[&str]) -> Parsed<Args> {
        words.iter().map(|word| self.operand(word)).collect()
    }

    fn operand(&mut self, word: &str) -> Parsed<Value> {
        let (text, width) = word.split_once(':').unwrap_or((word, "b32"));
        let (graph, width) = (&mut self.graph, parse_width(width)?);
        let table = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let table = table.and_then(|lanes| lanes.split('|').map(number).collect::<Option<Vec<u64>>>());
        Ok(match (text, number(text), table) {
            ("true" | "false", ..) => graph.constant(Width::Bool, (text == "true").into()),
            ("undefined", ..) => graph.undefined(width),
            ("lane", ..) => graph.table(width, |lane| lane as u64),
            (_, Some(bits), _) => graph.constant(width, bits),
            (.., Some(lanes)) if lanes.len() == graph.lanes => graph.table(width, |lane| lanes[lane]),
            _ => *self.values.get(text).ok_or_else(|| format!("{text} is neither a constant nor a value so far"))?,
        })
    }
}

/// Returns a pure operation that is no primitive, and how many operands it takes.
fn other_operation(name: &str, attributes: &[&str], given: usize) -> Option<(Operator, usize)> {
    Some(match (name, attributes) {
        ("ReadOnly", [offset]) => (Operator::ReadOnly(number(offset)?), 1),
        ("Field", [offset]) => (Operator::Field(number(offset)?), 1),
        ("Idiom", [idiom]) => (Operator::Idiom(idiom.parse().ok()?), given),
        ("Ballot", []) => (Operator::Ballot, 1),
        ("LaneBit", []) => (Operator::LaneBit, 1),
        ("Any", []) => (Operator::Any, 1),
        ("ReadLane", []) => (Operator::ReadLane, 2),
        ("Permute", []) => (Operator::Permute, 2),
        ("Active", []) => (Operator::Active, 2),
        ("Blend", []) => (Operator::Blend, 3),
        (_, []) => (Operator::Input(name.parse::<KernelInput>().ok()? as u8), 0),
        _ => return None,
    })
}

/// Takes `bits=` and `max=` from the end of a line.
fn split_facts(mut words: Vec<&str>) -> Parsed<(Option<Facts>, Vec<&str>)> {
    let mut take = |key: &str| {
        let text = words.pop_if(|word| word.starts_with(key))?;
        Some(number(&text[key.len()..]).ok_or_else(|| format!("{text} needs a number")))
    };
    let (max, possible) = (take("max=").transpose()?, take("bits=").transpose()?);
    let facts = max.or(possible).map(|max| Facts::new(possible.unwrap_or(u64::MAX), max));
    Ok((facts, words))
}

fn parse_width(text: &str) -> Parsed<Width> {
    let is_named = |width: &Width| text.strip_prefix('b').and_then(number) == Some(width.bits());
    [Width::Bool, Width::W32, Width::W64].into_iter().find(is_named).ok_or_else(|| format!("{text} is no type"))
}

fn words(text: &str) -> Vec<&str> {
    text.split([',', ' ']).filter(|word| !word.is_empty()).collect()
}

pub fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.ok()?.try_into().ok()
}
