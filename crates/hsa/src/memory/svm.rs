//! Shared virtual memory: the program's ordinary pages, with attributes. Only access has an effect, since nothing moves.

use std::ops::Range;

use device::PAGE;
use platform::Handle;

use super::Origin;
use super::locks::checked_range;
use crate::agent::Agent;
use crate::constants::*;
use crate::{Error, Hsa, Result, Status};

/// `hsa_amd_svm_attribute_pair_t`.
pub type Pair = [u64; 2];

/// The attributes below this number are plain values.
const VALUES: usize = HSA_AMD_SVM_ATTRIB_GPU_EXEC as usize + 1;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Attributes {
    values: [u64; VALUES],
    /// These have a bit for each agent, by its node.
    accessible: u128,
    in_place: u128,
}

impl Attributes {
    /// What holds of both.
    fn common(self, other: Self) -> Self {
        let value = |index: usize| match self.values[index] {
            same if same == other.values[index] => same,
            _ if index == HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG as usize => HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE.into(),
            _ => 0,
        };
        let (accessible, in_place) = (self.accessible & other.accessible, self.in_place & other.in_place);
        Self { values: std::array::from_fn(value), accessible, in_place }
    }
}

impl Hsa {
    /// A card would go on using the old pages after the program had unmapped them.
    pub fn has_svm(&self) -> bool {
        !self.platform.device.has_channels()
    }

    pub fn svm_pages(&self, address: u64, size: u64) -> Result<Range<u64>> {
        Status::NotSupported.unless(self.has_svm(), "with --device nvidia there is no shared virtual memory")?;
        let Range { start, end } = checked_range(address, size)?;
        let pages = start / PAGE * PAGE..end.next_multiple_of(PAGE);
        let is_allocated =
            self.platform.allocations.find(start).is_some_and(|it| it.is_on_host() && end <= it.addresses().end);
        Status::Failed.unless(
            is_allocated || self.platform.device.mappings().is_pageable(pages.clone()),
            "the memory is not the host's",
        )?;
        Ok(pages)
    }

    pub fn set_svm_attributes(&self, address: u64, size: u64, pairs: &[Pair]) -> Result {
        let pages = self.svm_pages(address, size)?;
        for &[attribute, value] in pairs {
            let change = |change: &dyn Fn(&mut Attributes)| self.memory.svm.lock().change(pages.clone(), change);
            match u32::try_from(attribute).unwrap_or(u32::MAX) {
                access @ HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE..=HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS => {
                    let (agent, is_open) = (self.agent(value)?, access != HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS);
                    if is_open && agent != Agent::Cpu && self.platform.device.mappings().is_pageable(pages.clone()) {
                        self.open_for_svm(pages.clone())?;
                    }
                    let set = |bits: u128, is_on: bool| bits & !(1 << agent.node()) | u128::from(is_on) << agent.node();
                    let is_in_place = access == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE;
                    change(&|it| {
                        (it.accessible, it.in_place) = (set(it.accessible, is_open), set(it.in_place, is_in_place))
                    });
                }
                HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION if value != 0 && self.agent(value).is_err() => {
                    return self.agent(value).map(drop);
                }
                plain if (plain as usize) < VALUES && plain != HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION => {
                    change(&|it| it.values[plain as usize] = value);
                }
                other => return Err(Error::unknown_attribute(other)),
            }
        }
        Ok(())
    }

    pub fn note_prefetch(&self, pages: Range<u64>, agent: Handle) {
        self.memory.svm.lock().change(pages, |it| it.values[HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION as usize] = agent);
    }

    pub fn svm_attributes(&self, address: u64, size: u64, questions: &[Pair]) -> Result<Vec<Pair>> {
        // AMD's HIP asks an empty list about any memory whose coherence it knows already.
        if questions.is_empty() {
            return Ok(Vec::new());
        }
        let pages = self.svm_pages(address, size)?;
        let origin = self.platform.allocations.find(address).and_then(|it| self.origin(&it));
        Status::Failed.unless(!matches!(origin, Some(Origin::Pool(_))), "a pool's memory has no attributes")?;
        let known = self.memory.svm.lock().over(pages, Attributes::common);
        let answer = |&[attribute, value]: &Pair| match u32::try_from(attribute).unwrap_or(u32::MAX) {
            HSA_AMD_SVM_ATTRIB_ACCESS_QUERY => {
                let agent = self.agent(value)?;
                let has = |bits: u128| bits >> agent.node() & 1 == 1;
                let access = match agent.gpu() {
                    Some(_) if has(known.in_place) => HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE,
                    Some(gpu) if !has(known.accessible) && !gpu.reaches_pageable_memory() => {
                        HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS
                    }
                    _ => HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
                };
                Ok([access.into(), value])
            }
            plain => Ok([attribute, *known.values.get(plain as usize).ok_or_else(|| Error::unknown_attribute(plain))?]),
        };
        questions.iter().map(answer).collect()
    }
}
