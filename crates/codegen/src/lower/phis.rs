//! Phis. Most that vary do so only by a part that is the same on every edge, such as the lane's place in a row: then
//! only a scalar goes round the loop. That is claimed on the way in, checked on the back edges, and if it fails
//! the kernel is lowered again.

use ir::{Block, Facts, Operator, Value, Width};
use rustc_hash::FxHashMap;

use super::address::Sum;
use super::{Lowerer, Slices};

/// After this many rounds, no claim is made of a loop.
const MOST_ROUNDS: usize = 8;
/// In bits: enough to show that the indices of a wave's dwords cannot wrap.
const MOST_ALIGNMENT: u32 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// Slices that enter with the same scalar keep sharing it.
    #[default]
    Shared,
    /// Each slice has a scalar of its own.
    Separate,
    Varying,
    /// A mask, as one scalar.
    Packed,
}

#[derive(Default)]
pub struct Claims {
    disproved: FxHashMap<Value, Claim>,
    /// How many low bits of a phi's scalars may still be claimed to be zero.
    alignments: FxHashMap<Value, u32>,
    rounds: usize,
}

pub struct OpenPhi {
    original: Value,
    claim: Claim,
    phis: Slices,
    /// What each slice is beyond its phi. The scalars are not used.
    residues: Vec<Sum>,
}

impl Lowerer<'_> {
    pub(super) fn open_phi(&mut self, block: Block, original: Value, claims: &Claims) {
        let (graph, cfg) = (&self.kernel.graph, &self.kernel.cfg);
        let node = &graph[original];
        if self.to_pack.contains(&original) {
            let phi = self.g.phi(self.block, graph.mask_width(), false);
            self.packed_masks.insert(original, phi);
            return self.open_phis.push(OpenPhi {
                original,
                claim: Claim::Packed,
                phis: self.uniform(phi),
                residues: Vec::new(),
            });
        }
        let edges = node.args.iter().zip(&graph[block].predecessors);
        let mut entering: Vec<Value> =
            edges.filter(|&(_, &from)| !cfg.is_back_edge(from, block)).map(|(&input, _)| input).collect();
        let is_in_loop = entering.len() < node.args.len();
        // An undefined value may be taken to have any form that exists on its edge too.
        let defined: Vec<Value> = entering.iter().copied().filter(|&it| graph[it].op != Operator::Undefined).collect();
        let is_affine = |&input: &Value| self.slices(input).into_iter().all(|it| self.residue(it).lanes.is_none());
        if (1..entering.len()).contains(&defined.len()) && defined.iter().all(is_affine) {
            entering = defined;
        }
        let inputs: Vec<Slices> = entering.into_iter().map(|input| self.slices(input)).collect();
        self.stand_at(original, 0);
        let residues: Vec<Sum> = inputs[0].iter().map(|&input| self.residue(input)).collect();
        let scalars: Option<Vec<Slices>> = inputs.iter().map(|input| self.scalars(input, &residues)).collect();
        let gives_up = node.varying && is_in_loop && claims.rounds >= MOST_ROUNDS;
        let claim = if gives_up || scalars.is_none() {
            Claim::Varying
        } else {
            claims.disproved.get(&original).copied().unwrap_or_default()
        };

        let mut phis = Slices::new();
        for slice in 0..self.slice_count {
            let is_alike = |&other: &usize| scalars.iter().flatten().all(|edge| edge[other] == edge[slice]);
            let shared = (0..slice).find(is_alike).filter(|_| claim == Claim::Shared).map(|other| phis[other]);
            phis.push(shared.unwrap_or_else(|| self.g.phi(self.block, node.width, claim == Claim::Varying)));
        }
        if claim != Claim::Varying && node.width != Width::Bool && claims.rounds < MOST_ROUNDS {
            let known = scalars.iter().flatten().flatten().map(|&scalar| self.g[scalar].facts.trailing_zeros());
            let zeros = known.chain(claims.alignments.get(&original).copied()).fold(MOST_ALIGNMENT, u32::min);
            phis.iter().for_each(|&phi| _ = self.g.assume(phi, Facts::new(u64::MAX << zeros, node.width.ones())));
        }
        self.lowered[original.index()] = Some(self.per_slice(|this, slice| {
            let Sum { table, lanes, .. } = residues[slice];
            if claim == Claim::Varying || node.width == Width::Bool {
                return phis[slice];
            }
            let affine = this.g.add(phis[slice], table);
            lanes.map_or(affine, |lanes| this.g.add(affine, lanes))
        }));
        self.open_phis.push(OpenPhi { original, claim, phis, residues });
    }

    fn residue(&mut self, input: Value) -> Sum {
        let zero = self.g.constant(self.g[input].width, 0);
        let is_number = self.g[input].varying && self.g[input].width != Width::Bool;
        if is_number { self.sum(input) } else { Sum { scalar: zero, table: zero, lanes: None } }
    }

    /// What is left of each slice without its residue, if that is a scalar.
    fn scalars(&mut self, input: &Slices, residues: &[Sum]) -> Option<Slices> {
        let scalar = |(&value, residue): (&Value, &Sum)| {
            if self.g[value].width == Width::Bool {
                return (!self.g[value].varying).then_some(value);
            }
            let sum = self.sum(value);
            let difference = self.g.sub(sum.table, residue.table);
            (sum.lanes == residue.lanes && !self.g[difference].varying).then(|| self.g.add(sum.scalar, difference))
        };
        input.iter().zip(residues).map(scalar).collect()
    }

    /// Returns whether every claim held.
    pub(super) fn close_phis(&mut self, claims: &mut Claims) -> bool {
        let mut held = true;
        for open in std::mem::take(&mut self.open_phis) {
            if let Err(weaker) = self.close(&open) {
                claims.disproved.insert(open.original, weaker);
                held = false;
            }
            let zeros = |value: &Value| self.g[*value].facts.trailing_zeros();
            let found = open.phis.iter().flat_map(|&phi| &self.g[phi].args).map(zeros).min().unwrap_or(u32::MAX);
            if found < zeros(&open.phis[0]) {
                // A counter that is halved would lose one bit in each round.
                claims.alignments.entry(open.original).and_modify(|zeros| *zeros = 0).or_insert(found);
                held = false;
            }
        }
        claims.rounds += 1;
        held
    }

    fn close(&mut self, OpenPhi { original, claim, phis, residues }: &OpenPhi) -> Result<(), Claim> {
        for (edge, &input) in self.kernel.graph[*original].args.iter().enumerate() {
            let values = match claim {
                Claim::Packed => smallvec::smallvec![self.packed(input)],
                _ if *claim == Claim::Varying || self.kernel.graph[input].op == Operator::Undefined => {
                    self.slices(input)
                }
                _ => {
                    let slices = self.slices(input);
                    self.stand_at(input, 0);
                    self.scalars(&slices, residues).ok_or(Claim::Varying)?
                }
            };
            for (&phi, value) in phis.iter().zip(values) {
                match self.g[phi].args.get(edge) {
                    None => self.g[phi].args.push(value),
                    Some(&shared) if shared == value => {}
                    Some(_) => return Err(Claim::Separate),
                }
            }
        }
        Ok(())
    }
}
