//! A kernel is translated for the kinds of texture that its arguments name. Decoding a format and a sampler in every
//! thread would cost several times what the lookup itself does.
//!
//! That is sound since a texture object never changes, and each launch is checked by [`Textures::are_alike_in`].

use ir::Primitive::{Add, And, Or};
use ir::{Effect, Graph, KernelInput, LiftedKernel, Operator, Value, Width};
use rustc_hash::FxHashMap;
use texel::Image;

use super::texture_units::{UnitTexture, for_units};
use crate::analysis::word;

/// A texture object's image descriptor and sampler.
pub type Descriptors = [u32; 16];

/// Gives those at an address, if it is a texture object's.
pub type Lookup<'a> = &'a (dyn Fn(u64) -> Option<Descriptors> + Sync);

/// What a translation has assumed of the textures among its arguments.
pub struct Textures {
    /// Their offsets, each with what it has taken for constant.
    pub(super) kinds: Vec<(u32, Kind)>,
    pub(super) in_units: Vec<UnitTexture>,
}

/// Those bits of the descriptors, and whether the card's texture units can sample the texture.
type Kind = (Descriptors, bool);

impl Textures {
    pub fn are_alike_in(&self, arguments: &[u8], lookup: Lookup<'_>) -> bool {
        self.kinds.iter().all(|&(offset, known)| lookup(word(arguments, offset)).map(kind_of) == Some(known))
    }

    /// The textures for which a launch must pass the card's own handles, each with its offset among the arguments.
    pub fn in_units(&self, arguments: &[u8], lookup: Lookup<'_>) -> Vec<(usize, Descriptors)> {
        let found = |it: &UnitTexture| Some((it.handle as usize, lookup(word(arguments, it.argument))?));
        self.in_units.iter().filter_map(found).collect()
    }

    pub(super) fn note(&mut self, offset: u32, descriptors: Descriptors) {
        if self.kinds.iter().all(|&(known, _)| known != offset) {
            self.kinds.push((offset, kind_of(descriptors)));
        }
    }
}

fn kind_of(descriptors: Descriptors) -> Kind {
    let bits = Image::kind_bits(&descriptors);
    (std::array::from_fn(|dword| descriptors[dword] & bits[dword]), for_units(&descriptors).is_some())
}

pub fn specialise(kernel: &mut LiftedKernel, arguments: &[u8], lookup: Lookup<'_>, textures: &mut Textures) {
    let mut twins = FxHashMap::default();
    for field in kernel.live.clone() {
        let Some((offset, dword)) = read_through_argument(kernel, field) else { continue };
        let Some(descriptors) = lookup(word(arguments, offset)) else { continue };
        let (graph, kind) = (&mut kernel.graph, kind_of(descriptors).0);
        let (Operator::Field(within), load, width) =
            (graph[field].op.clone(), graph[field].args[0], graph[field].width)
        else {
            continue;
        };
        let [bits, known] = [Image::kind_bits(&descriptors), kind].map(|dwords| {
            let at = |dword: usize| u64::from(dwords.get(dword).copied().unwrap_or(0));
            at(dword) | at(dword + 1) << 32
        });
        graph.place = graph[field].place;
        let twin = *twins.entry(load).or_insert_with(|| twin_of(graph, load));
        let loaded = graph.field(twin, within, width);
        let (rest, known) = (graph.and_constant(loaded, !bits), graph.constant(width, known));
        let whole = graph.apply(Or, width, &[rest, known]);
        graph.replace(field, whole);
        textures.note(offset, descriptors);
    }
}

/// A value cannot be replaced by one that is computed from it, so the other bits come from a copy of the load.
fn twin_of(graph: &mut Graph, load: Value) -> Value {
    let node = graph[load].clone();
    let twin = graph.push(node.op.clone(), node.args, node.width, node.varying);
    if let Operator::Effect { block, .. } = node.op {
        graph[block].effects.iter_mut().filter(|effect| **effect == load).for_each(|effect| *effect = twin);
    }
    graph[twin].place = node.place;
    twin
}

/// If the value is loaded through a pointer in the arguments: that one's offset, and how many dwords on from it.
pub(super) fn read_through_argument(kernel: &LiftedKernel, field: Value) -> Option<(u32, usize)> {
    let graph: &Graph = &kernel.graph;
    let Operator::Field(within) = graph[field].op else { return None };
    let load = graph[field].args[0];
    matches!(kernel.effect(load)?, Effect::LoadScalars(access) if access.bytes >= 4).then_some(())?;
    let (address, _) = graph.made_by_constant(And, graph[load].args[0]).filter(|&(_, mask)| mask == !3)?;
    let (pointer, distance) = graph.made_by_constant(Add, address).unwrap_or((address, 0));
    let Operator::ReadOnly(offset) = graph[pointer].op else { return None };
    let is_argument = graph[graph[pointer].args[0]].op == Operator::Input(KernelInput::Arguments as u8);
    (is_argument && graph[pointer].width == Width::W64)
        .then_some((offset, (distance / 4) as usize + within as usize / 4))
}
