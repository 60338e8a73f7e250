//! A lookup goes to the card's texture units if its texture is an argument, and of a kind that they filter alike.
//!
//! The lookup has been recorded both ways, behind a branch on [`Own::FindUnit`]. This decides the branch. That is sound
//! only if the instruction's descriptors are just what the texture object holds.

use ir::Primitive::{High, Low};
use ir::{LiftedKernel, Pass, Value, Width};
use texel::{AddressMode, FilteredPlane, Number};

use super::textures::{Descriptors, Lookup, Textures, read_through_argument};
use crate::abi::parameter_bytes;
use crate::analysis::word;
use crate::record::Own;

/// These limits hold for every card.
const BASE_ALIGNMENT: u64 = 512;
const PITCH_ALIGNMENT: u32 = 32;
const LONGEST_SIDE: u32 = 65_000;
const LARGEST_PITCH: u32 = 1 << 20;

/// The texture, if a card's texture units can sample it.
pub fn for_units(descriptors: &Descriptors) -> Option<FilteredPlane> {
    let plane = FilteredPlane::of(descriptors)?;
    let (format, repeats) = (plane.format, |mode| matches!(mode, AddressMode::Wrap | AddressMode::Mirror));
    let has_format = matches!((format.number, format.bits[0]), (Number::Float, 32) | (Number::Unorm, 8 | 16))
        && format.channels().is_power_of_two();
    let fits = plane.address.is_multiple_of(BASE_ALIGNMENT)
        && plane.row_pitch.is_multiple_of(PITCH_ALIGNMENT)
        && plane.row_pitch <= LARGEST_PITCH
        && plane.size.iter().all(|&side| side <= LONGEST_SIDE);
    (has_format && fits && (plane.normalized || !plane.address_modes.into_iter().any(repeats))).then_some(plane)
}

/// A texture whose handle a launch must add to its arguments.
#[derive(Clone, Copy)]
pub struct UnitTexture {
    /// The offsets of the texture object, and of the card's handle for it.
    pub argument: u32,
    pub handle: u32,
}

pub fn assign(kernel: &mut LiftedKernel, arguments: &[u8], lookup: Lookup<'_>) -> Textures {
    let is_question = |&value: &Value| Own::of(kernel, value) == Some(Own::FindUnit);
    let questions: Vec<Value> = kernel.live.iter().copied().filter(is_question).collect();
    let mut assumed = Textures { kinds: Vec::new(), in_units: Vec::new() };
    for &question in &questions {
        let argument =
            argument_of(kernel, question, arguments, lookup).filter(|_| kernel.runs(Pass::SpecialiseTextures));
        let handle = argument.map_or(0, |(argument, descriptors)| {
            assumed.note(argument, descriptors);
            let textures = &mut assumed.in_units;
            let known = textures.iter().find(|texture| texture.argument == argument).copied();
            let handle = (parameter_bytes(kernel.shape.argument_bytes as usize) + 8 * textures.len()) as u32;
            known.unwrap_or_else(|| *textures.push_mut(UnitTexture { argument, handle })).handle
        });
        let graph = &mut kernel.graph;
        let (answer, handle) = (graph.field(question, 0, Width::W32), graph.constant(Width::W32, handle.into()));
        graph.replace(answer, handle);
    }
    if !questions.is_empty() {
        kernel.tidy();
    }
    assumed
}

/// The offset of the argument that is the lookup's texture, if the units can do that lookup.
fn argument_of(
    kernel: &LiftedKernel,
    question: Value,
    arguments: &[u8],
    lookup: Lookup<'_>,
) -> Option<(u32, Descriptors)> {
    let graph = &kernel.graph;
    let (&channels, descriptors) = graph[question].args.split_last()?;
    let source = |value: Value| {
        let halves = [(Low, 0), (High, 1)].into_iter();
        let mut halves = halves.filter_map(|(half, skipped)| Some((graph.made_by::<1>(half, value)?[0], skipped)));
        let (field, skipped) = halves.next().unwrap_or((value, 0));
        read_through_argument(kernel, field).map(|(argument, dword)| (argument, dword + skipped))
    };
    let (argument, _) = source(descriptors[0])?;
    let is_whole = descriptors.iter().zip((0..8).chain(12..)).all(|(&it, dword)| source(it) == Some((argument, dword)));
    let object = lookup(word(arguments, argument))?;
    // The two makers fill in missing channels differently.
    (is_whole && graph.constant_of(channels)? >> for_units(&object)?.format.channels() == 0)
        .then_some((argument, object))
}
