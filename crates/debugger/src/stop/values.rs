//! Printing, listing and changing values.

use std::fmt::Write;

use debug_protocol::{Answer, Coordinates, Group, Variable, Viewpoint};
use device::{Segment, lanes_of};
use evaluator::{Format, Scope, Target, Term, Thread, scratch_index, segment_of};
use isa::Register;
use symbols::debug_info::TypeKind;

use super::{Result, Stopped, refuse};
use crate::history::Event;
use crate::stores::Store;

/// A request lists no more of an array's elements, or dumps no more units.
const MOST_LISTED: u64 = 1 << 16;

fn variable(name: String, expression: String, term: &Term, value: String, thread: &Thread<'_>) -> Variable {
    let referent = term.clone().referent();
    let elements = if let TypeKind::Array(_, count) = referent.ty.kind { Some(count) } else { None };
    let has_children = referent.children(thread.launch.kernel.code.info(), 0).next().is_some();
    Variable { name, value, type_name: term.ty.name.clone(), expression, elements, has_children }
}

fn listed(name: String, expression: String, term: &Term, thread: &Thread<'_>) -> Variable {
    variable(name, expression, term, term.listed(thread), thread)
}

/// The parameters, each followed by its value at the launch if only that is known.
fn arguments(scope: &Scope<'_>, thread: &Thread<'_>) -> Vec<Variable> {
    let with_entry_value = |(name, term): (String, Term)| {
        let (is_lost, at_entry) =
            (term.value(thread).and_then(|it| it.bytes(thread)).is_err(), format!("{name}@entry"));
        let entry = scope
            .parse(&at_entry)
            .ok()
            .filter(|_| is_lost)
            .map(|term| listed(at_entry.clone(), at_entry, &term, thread));
        [listed(name.clone(), name, &term, thread)].into_iter().chain(entry)
    };
    scope.variables(true).into_iter().flat_map(with_entry_value).collect()
}

fn registers(scope: &Scope<'_>, thread: &Thread<'_>) -> Result<Vec<Variable>> {
    let (metadata, hexadecimal) = (&thread.launch.kernel.metadata, Format::of(Some('x'))?);
    let numbered = |letter, count: u32| (0..count).map(move |index| format!("{letter}{index}"));
    let names = ["pc", "exec", "vcc", "scc", "m0"].map(String::from).into_iter();
    let register = |name: String| {
        let term = scope.parse(&format!("${name}")).ok()?;
        Some(variable(name.clone(), format!("${name}"), &term, term.print(thread, hexadecimal).ok()?, thread))
    };
    Ok(names.chain(numbered('s', metadata.sgprs)).chain(numbered('v', metadata.vgprs)).filter_map(register).collect())
}

impl Stopped<'_> {
    pub(super) fn variables(&self, viewpoint: Viewpoint, group: &Group) -> Result<Answer> {
        self.with_thread(viewpoint.thread, |_| Ok(()))?;
        self.in_scope(viewpoint, |scope, thread| {
            if matches!(group, Group::Arguments | Group::Locals) && !scope.code.info().has_variables() {
                return refuse("The GPU code has no debug information for variables: rebuild it with -g -O0.");
            }
            Ok(Answer::Variables(match group {
                Group::Arguments => arguments(scope, thread),
                Group::Locals => scope
                    .variables(false)
                    .into_iter()
                    .map(|(name, term)| listed(name.clone(), name, &term, thread))
                    .collect(),
                Group::Registers => registers(scope, thread)?,
                Group::Children { expression, first, count } => {
                    let children = scope
                        .parse(expression)?
                        .children(scope.code.info(), *first)
                        .take(MOST_LISTED.min(*count) as usize);
                    children
                        .map(|it| {
                            listed(it.name, format!("{}{expression}{}", it.affixes[0], it.affixes[1]), &it.term, thread)
                        })
                        .collect()
                }
            }))
        })
    }

    pub(super) fn evaluate(
        &mut self,
        viewpoint: Viewpoint,
        expression: &str,
        format: Option<char>,
        number: Option<u32>,
    ) -> Result<Answer> {
        let (mut term, format) =
            (self.in_scope(viewpoint, |scope, _| Ok(scope.parse(expression)?))?, Format::of(format)?);
        if viewpoint.thread.is_none() && !term.needs_no_thread() {
            self.with_thread(None, |_| Ok(()))?;
        }
        if let Some([target, source]) = term.assignment().cloned() {
            // The target may be named by what the assignment changes, so the result is what was written.
            term = self.assign(viewpoint, &target, &source)?;
        }
        let (variable, bytes) = self.in_scope(viewpoint, |_, thread| {
            let (text, bytes) = (term.print(thread, format)?, term.value(thread)?.bytes(thread).ok());
            Ok((variable(expression.to_owned(), expression.to_owned(), &term, text, thread), bytes))
        })?;
        self.floor.values.extend(number.zip(bytes.map(|bytes| Term::constant(term.ty.clone(), bytes))));
        Ok(Answer::Variables(vec![variable]))
    }

    fn assign(&mut self, viewpoint: Viewpoint, target: &Term, source: &Term) -> Result<Term> {
        if self.history.cursor().is_some() {
            return refuse("The past cannot be changed. `continue` leads back to the present.");
        }
        let (writes, stores, bytes, block, index, lane) = self.in_scope(viewpoint, |_, thread| {
            let (writes, mut stores) = (target.assignment_of(source, thread)?, Vec::new());
            for (target, bytes) in &writes {
                if let (Target::Memory(address), Ok(length @ 1..)) = (target, bytes.len().try_into()) {
                    thread.read(*address, &mut bytes.clone())?;
                    let store = Store::by_user(*address, length, thread);
                    stores.push((Event::store(store.clone(), thread), store));
                } else if matches!(target, Target::Memory(_)) {
                    return refuse("A value of that size cannot be assigned.");
                }
            }
            Ok((writes, stores, source.value(thread)?.bytes(thread)?, thread.block, thread.wave.index, thread.lane))
        })?;
        for (event, store) in stores {
            self.history.push(event);
            self.run.logs.lock().ended.push(store);
        }
        let lanes = self.run.facts.geometry.lanes;
        let patch = |dword: &mut u32, first: usize, bytes: &[u8]| {
            let mut all = dword.to_le_bytes();
            all[first..][..bytes.len()].copy_from_slice(bytes);
            *dword = u32::from_le_bytes(all);
        };
        for (target, bytes) in writes {
            match (target, self.launch.storage(block, index)) {
                (Target::Memory(address), storage) => match (segment_of(address), storage) {
                    ((Segment::Lds, start), Some(storage)) => {
                        storage.lds[start as usize..][..bytes.len()].copy_from_slice(&bytes)
                    }
                    ((Segment::Scratch, start), Some(storage)) => {
                        for (offset, byte) in (start as usize..).zip(bytes) {
                            let (dword, within) = scratch_index(offset, lane, lanes);
                            patch(&mut storage.scratch[dword], within, &[byte]);
                        }
                    }
                    _ => self.run.memory().write(address, &bytes)?,
                },
                (Target::Register(Register::Sgpr(index), first), Some(storage)) => {
                    patch(&mut storage.sgprs[usize::from(index)], first, &bytes)
                }
                (Target::Register(Register::Vgpr(index), first), Some(storage))
                    if usize::from(index) * lanes < storage.vgprs.len() =>
                {
                    patch(&mut storage.vgprs[usize::from(index) * lanes + lane], first, &bytes);
                }
                (Target::Register(register, _), _) => return refuse(format!("{register} cannot be changed.")),
            }
        }
        Ok(Term::constant(target.ty.clone(), bytes))
    }

    pub(super) fn lanes(&self, viewpoint: Viewpoint, expression: &str, format: Option<char>) -> Result<Answer> {
        self.with_thread(viewpoint.thread, |_| Ok(()))?;
        self.in_scope(viewpoint, |scope, focus| {
            let (term, format) = (scope.parse(expression)?, Format::of(format)?);
            let depth = scope.frame.map_or(0, |frame| frame.depth);
            let of_lane = |lane| {
                let thread = Thread { lane, ..*focus };
                let value = match thread.has_frame_at(depth) {
                    true => term.print(&thread, format).unwrap_or_else(|error| format!("<error: {error}>")),
                    false => "<not in this call>".to_owned(),
                };
                (lane, thread.coordinates(), value, thread.is_active())
            };
            let all: Vec<_> =
                lanes_of(focus.launch.geometry.lanes_of(focus.block, focus.wave.index)).map(of_lane).collect();
            let mut text = String::new();
            for run in all.chunk_by(|one, other| (&one.2, one.3) == (&other.2, other.3)) {
                let ((_, first, value, is_active), (_, last, ..)) = (&run[0], &run[run.len() - 1]);
                let threads = match run.len() {
                    1 => format!("thread {}", Coordinates(*first)),
                    _ => format!("threads {} to {}", Coordinates(*first), Coordinates(*last)),
                };
                let star = if run.iter().any(|it| it.0 == focus.lane) { '*' } else { ' ' };
                // Writing to a string cannot fail.
                _ = writeln!(text, "{star} {threads}: {value}{}", if *is_active { "" } else { " (inactive)" });
            }
            Ok(Answer::Text(text.trim_end().to_owned()))
        })
    }

    pub(super) fn examine(
        &self,
        viewpoint: Viewpoint,
        expression: &str,
        count: u32,
        unit: (char, u64),
    ) -> Result<Answer> {
        if u64::from(count) > MOST_LISTED {
            return refuse(format!("At most {MOST_LISTED} units can be examined at once."));
        }
        self.in_scope(viewpoint, |scope, thread| {
            let address = scope.parse(expression)?.integer(thread)?;
            let (text, next) = if unit.0 == 'i' {
                self.instructions(address, count, thread)?
            } else {
                evaluator::dump(address, count, unit, thread)?
            };
            Ok(Answer::Dump(text, next))
        })
    }
}
