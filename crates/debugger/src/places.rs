//! Places in code, as the front is told of them.

use codeobj::CodeObject;
use debug_protocol::{Location, Place, Question, SourceLine, Survey};
use evaluator::{Frame, LoadedCode, LoadedKernel, Position, Scope, Sought, Term};
use target::Architecture;

pub fn positions(code: &LoadedCode, location: &Location) -> Vec<Position> {
    code.locate(&match location {
        Location::Line { file, line } => Sought::Line(file.as_deref(), *line),
        Location::Function(name) => Sought::Function(name),
        Location::Address(address) => Sought::Address(*address),
    })
}

pub fn of_frame(frame: &Frame) -> Place {
    let source = frame.source.as_ref().map(|it| SourceLine { file: it.file.to_string(), line: it.line });
    Place { pc: frame.pc, function: frame.function.clone(), source }
}

fn frame_at(code: &LoadedCode, position: &Position) -> Frame {
    let mut frames = code.frames_at(position.pc, 0);
    frames.truncate(position.depth.max(1));
    frames.pop().expect("an activation has a frame")
}

pub fn of_position(code: &LoadedCode, position: &Position) -> Place {
    of_frame(&frame_at(code, position))
}

/// A breakpoint's condition, for the innermost activation of a wave that has come to it.
pub fn condition(
    text: &str,
    code: &LoadedCode,
    kernel: Option<&LoadedKernel>,
    position: &Position,
) -> Result<Term, String> {
    let frame = frame_at(code, position).innermost();
    let term = Scope { code, kernel, frame: Some(&frame), thread: None, history: &[] }
        .parse(text)
        .map_err(|it| it.to_string())?;
    match term.assignment() {
        Some(_) => Err("The condition is an assignment. To compare, write ==.".to_owned()),
        None => term.truth().map_err(|error| error.to_string()),
    }
}

/// The same as [`survey`] for code that has not been loaded, with the question and the answer as they are sent.
pub fn survey_objects(objects: Vec<(Architecture, CodeObject<'static>)>, question: &str) -> Result<String, String> {
    let question = debug_protocol::decoded(question).map_err(|error| error.to_string())?;
    let loaded = objects.into_iter().map(|(architecture, object)| LoadedCode::new(architecture, 0, object));
    survey(&Vec::from_iter(loaded), &question).map(|survey| debug_protocol::encoded(&survey))
}

/// Fails if the condition makes sense at none of the places.
pub fn survey<'a>(objects: impl IntoIterator<Item = &'a LoadedCode>, question: &Question) -> Result<Survey, String> {
    let (mut survey, mut verdicts) = (Survey::default(), Vec::new());
    for code in objects {
        (survey.has_code, survey.has_lines) = (true, survey.has_lines || code.has_lines);
        survey.sources.extend(code.info().sources.iter().map(ToString::to_string));
        let functions = code.symbols().functions().iter().filter(|_| question.location.is_none());
        survey.functions.extend(functions.map(|(_, mangled)| symbols::plain_name(mangled)));
        let first_kernel = || code.first_kernel().map(|it| SourceLine { file: it.file.to_string(), line: it.line });
        survey.first_kernel = survey.first_kernel.or_else(first_kernel);
        for position in question.location.iter().flat_map(|location| positions(code, location)) {
            verdicts.extend(question.condition.as_ref().map(|text| condition(text, code, None, &position).map(drop)));
            survey.places.push(of_position(code, &position));
        }
    }
    verdicts.into_iter().reduce(Result::or).unwrap_or(Ok(())).map(|()| survey)
}
