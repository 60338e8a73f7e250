//! Finding the cuts: the places where a wave lets the other waves of its workgroup catch up.
//!
//! A GPU's waves keep pace with each other, so all of them have read `row[0]` before one overwrites it in
//! `row[t] /= row[0]`. That is a race, but shipped code depends on it. Here the waves take turns, from the first to the
//! last, so a wave's turn ends before a store that may follow a load of something that other waves read too. Such a
//! load is one from LDS, or one whose address does not depend on `threadIdx.x`.
//!
//! A cut is only a change of turn, so none can break a race-free kernel, and neither can a missing one. That lets this
//! analysis guess. It reads machine code alone, so that both engines are given the same cuts.

mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use codeobj::KernelDescriptor;
use isa::{Banks, Inst};
use semantics::facts::Control;

use self::state::{CutEvent, CutState, Unsettled};
use crate::Code;

/// After so many instructions the search enters no more functions. RCCL's kernels may call any of thousands, which
/// together have 100 MB of code, and a launch runs few of them. The kernel's own body is always searched in full.
const STEPS_FOR_FUNCTIONS: usize = 1 << 19;

/// The addresses of the instructions that a cut comes before, in order and counted from the base of the image.
pub fn find(code: &dyn Code, descriptor: &KernelDescriptor, entry_point: u64, sharing: Sharing) -> Vec<u64> {
    let start = match sharing {
        Sharing::Nothing => return Vec::new(),
        _ => CutState::at_entry(descriptor, code.architecture().packs_work_item_ids(), sharing),
    };
    let search = |loops| Search::new(code, descriptor, loops).run(entry_point, &start);
    let mut found = search(Vec::new());
    let loops = found.loops_to_cut_before();
    if !loops.is_empty() {
        found = search(loops);
    }
    found.cuts.into_iter().map(|pc| pc - code.base()).collect()
}

/// What the waves of a workgroup may have in common, by its shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// There is only one wave.
    Nothing,
    /// Addresses that do not depend on `threadIdx.x`.
    Uniform,
    /// `threadIdx.x` is the same in all of them, or it repeats in each row and the kernel never looks at the row.
    Everything,
}

impl Sharing {
    pub fn of(descriptor: &KernelDescriptor, [width, height, depth]: [u32; 3]) -> Self {
        if (width * height * depth) as usize <= descriptor.wave_size().lanes() {
            Self::Nothing
        } else if width == 1 || (height * depth > 1 && descriptor.work_item_id_dimensions() == 1) {
            Self::Everything
        } else {
            Self::Uniform
        }
    }
}

/// Forward data flow, which finds the blocks as it goes.
struct Search<'a> {
    code: &'a dyn Code,
    descriptor: &'a KernelDescriptor,
    /// A cut comes before these loops, in place of one in each of their rounds.
    cut_before: Vec<Range<u64>>,
    /// By the first instruction of each block.
    states: BTreeMap<u64, CutState>,
    pending: BTreeSet<u64>,
    /// Functions that are called and have not been entered, which wait until nothing else is pending.
    unentered: BTreeMap<u64, CutState>,
    steps: usize,
    /// Where calls come back to, and what any function leaves unsettled.
    return_sites: BTreeSet<u64>,
    returned: Unsettled,
    cuts: BTreeSet<u64>,
    shared_loads: BTreeSet<u64>,
    /// The end of the last branch back to each address.
    loops: BTreeMap<u64, u64>,
}

impl<'a> Search<'a> {
    fn new(code: &'a dyn Code, descriptor: &'a KernelDescriptor, cut_before: Vec<Range<u64>>) -> Self {
        Self {
            code,
            descriptor,
            cut_before,
            states: BTreeMap::new(),
            pending: BTreeSet::new(),
            unentered: BTreeMap::new(),
            steps: 0,
            return_sites: BTreeSet::new(),
            returned: Unsettled::default(),
            cuts: BTreeSet::new(),
            shared_loads: BTreeSet::new(),
            loops: BTreeMap::new(),
        }
    }

    fn run(mut self, entry_point: u64, start: &CutState) -> Self {
        self.flow_to(entry_point, start);
        loop {
            while let Some(pc) = self.pending.pop_first() {
                self.walk_block(pc);
            }
            match self.unentered.pop_first().filter(|_| self.steps < STEPS_FOR_FUNCTIONS) {
                Some((function, state)) => self.flow_to(function, &state),
                None => return self,
            }
        }
    }

    fn call(&mut self, function: u64, state: &CutState) {
        if self.states.contains_key(&function) {
            self.flow_to(function, state);
        } else {
            self.unentered.entry(function).or_insert_with(|| state.clone()).join(state);
        }
    }

    fn flow_to(&mut self, pc: u64, state: &CutState) {
        let is_new = !self.states.contains_key(&pc);
        if self.states.entry(pc).or_insert_with(|| state.clone()).join(state) || is_new {
            self.pending.insert(pc);
        }
    }

    fn walk_block(&mut self, mut pc: u64) {
        let mut state = self.states[&pc].clone();
        let next_block = self.states.range(pc.saturating_add(1)..).next().map_or(u64::MAX, |(&start, _)| start);
        while let Some(inst) = self.decode(pc, state.banks) {
            self.steps += 1;
            if self.code.architecture().has_register_banks() {
                state.banks = Banks::set_by(&inst).unwrap_or(state.banks);
            }
            let next = pc + u64::from(inst.size);
            let control = Control::of(inst.op);
            let target = control.and_then(|control| control.target(&inst, next));
            if !state.unsettled.is_empty() && target.into_iter().chain([next]).any(|to| self.enters_loop(pc, to)) {
                self.cuts.insert(pc);
                state.unsettled = Unsettled::default();
            }
            match state.step(&inst, next) {
                CutEvent::SharedLoad => _ = self.shared_loads.insert(pc),
                CutEvent::Overwrite => _ = self.cuts.insert(pc),
                CutEvent::Other => {}
            }
            if let Some(control) = control {
                return self.leave_block(control, next, target, state);
            }
            if next >= next_block {
                return self.flow_to(next, &state);
            }
            pc = next;
        }
    }

    fn leave_block(&mut self, control: Control, next: u64, target: Option<u64>, mut state: CutState) {
        match control {
            Control::Call(_) => {
                if let Some(function) = target.or(state.code_address.take()) {
                    self.call(function, &state);
                }
                state.forget_results();
                state.unsettled.join(self.returned);
                self.return_sites.insert(next);
                self.flow_to(next, &state);
            }
            // It is a long branch, a tail call or a return, and is taken for all that it may be.
            Control::Jump => {
                if let Some(target) = state.code_address.take() {
                    self.flow_to(target, &state);
                }
                if self.returned.join(state.unsettled) {
                    for site in &self.return_sites {
                        if self.states.get_mut(site).is_some_and(|state| state.unsettled.join(self.returned)) {
                            self.pending.insert(*site);
                        }
                    }
                }
            }
            _ => {
                if let Some(target) = target {
                    self.flow_to(target, &state);
                    if target < next {
                        self.loops.entry(target).and_modify(|end| *end = next.max(*end)).or_insert(next);
                    }
                }
                if control.falls_through() {
                    self.flow_to(next, &state);
                }
            }
        }
    }

    fn decode(&self, pc: u64, banks: Banks) -> Option<Inst> {
        isa::decode_in_banks(self.code.architecture(), self.descriptor.wave_size(), banks, self.code.bytes_from(pc)?)
            .ok()
    }

    fn enters_loop(&self, from: u64, to: u64) -> bool {
        let nearest = self.cut_before.partition_point(|body| body.end <= to);
        self.cut_before.get(nearest).is_some_and(|body| body.contains(&to) && !body.contains(&from))
    }

    /// The outermost loops that have a cut, but no load that calls for one. They are in order, and do not overlap.
    fn loops_to_cut_before(&self) -> Vec<Range<u64>> {
        let mut loops: Vec<Range<u64>> = Vec::new();
        for (&start, &end) in &self.loops {
            let has = |places: &BTreeSet<u64>| places.range(start..end).next().is_some();
            if has(&self.cuts) && !has(&self.shared_loads) && loops.last().is_none_or(|outer| outer.end <= start) {
                loops.push(start..end);
            }
        }
        loops
    }
}
