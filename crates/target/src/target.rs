//! The emulated device: a GPU with its modes set.

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use thiserror::Error;

use crate::{Architecture, Feature, GPUS, Gpu, TargetId};

/// It displays as HIP's `gcnArchName`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub gpu: &'static Gpu,
    pub sramecc: bool,
    pub xnack: bool,
}

#[derive(Debug, Error, PartialEq, Eq)]
#[error("expected one of {}; :xnack+ or :sramecc- may follow where the GPU has that mode", known_names())]
pub struct UnknownTarget;

fn known_names() -> String {
    let name = |products: &[Gpu]| {
        format!("{} ({})", products[0].name, products.iter().map(|gpu| gpu.alias).collect::<Vec<_>>().join(", "))
    };
    GPUS.chunk_by(|one, next| one.name == next.name).map(name).collect::<Vec<_>>().join(", ")
}

impl Target {
    /// The GPU in the modes that it ships with.
    pub const fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, sramecc: gpu.supports_sramecc(), xnack: false }
    }

    /// A GPU that lacks XNACK stays as it is.
    pub const fn with_xnack(self, is_on: bool) -> Self {
        Self { xnack: is_on && self.gpu.supports_xnack(), ..self }
    }

    /// The same product, which reports another processor and runs that one's code.
    pub fn posing_as(self, other: &Gpu) -> Self {
        let Gpu { name, machine, architecture, multiprocessor, .. } = *other;
        Self::new(Box::leak(Box::new(Gpu { name, machine, architecture, multiprocessor, ..*self.gpu })))
            .with_xnack(self.xnack)
    }

    /// The first target that has code in each of `bundles`, trying the default first.
    /// Bundles with no code for any known GPU have no say.
    pub fn common_to(bundles: &[Vec<TargetId>]) -> Option<Self> {
        Self::all_common_to(bundles).first().copied()
    }

    /// The GPU for a process that has these `bundles`, and may have asked for XNACK to be on or off.
    pub fn chosen_for(bundles: &[Vec<TargetId>], xnack: Option<bool>) -> Self {
        let mut common = Self::all_common_to(bundles);
        if common.is_empty() {
            // SPIR-V suits any GPU, but must be compiled first.
            let without_spirv = bundles.iter().filter(|ids| !ids.iter().any(TargetId::is_spirv));
            common = Self::all_common_to(&without_spirv.cloned().collect::<Vec<_>>());
        }
        let is_named = |target: &Self| bundles.iter().flatten().any(|id| target.runs(id));
        let in_that_mode = common.iter().find(|target| Some(target.xnack) == xnack && is_named(target));
        let target = in_that_mode.or(common.first()).copied().unwrap_or_default();
        xnack.map_or(target, |is_on| target.with_xnack(is_on))
    }

    fn all_common_to(bundles: &[Vec<TargetId>]) -> Vec<Self> {
        let runs_any = |target: &Self, ids: &[TargetId]| ids.iter().any(|id| target.runs(id));
        let all = Self::all();
        let mut common = all.clone();
        // A library has hundreds of bundles, as a rule all for the same GPUs.
        for ids in bundles.chunk_by(|one, next| one == next).map(|alike| &alike[0]) {
            if all.iter().any(|target| runs_any(target, ids)) {
                common.retain(|target| runs_any(target, ids));
            }
        }
        common
    }

    /// Every target in order of preference: the default, then newer instruction sets and larger GPUs first, then
    /// gfx1250, then unusual modes.
    fn all() -> Vec<Self> {
        let mut gpus: Vec<_> = Gpu::processors().collect();
        gpus.sort_by_key(|&gpu| {
            // Code for gfx1250 is the youngest, and many libraries have none yet.
            let is_established = gpu.architecture != Architecture::Gfx1250;
            Reverse((gpu == Self::default().gpu, is_established, gpu.architecture as usize, gpu.compute_units))
        });
        let modes = [(true, false), (true, true), (false, false), (false, true)];
        let in_modes = modes.into_iter().flat_map(|(ecc_as_usual, xnack)| {
            let has_modes = move |gpu: &&&Gpu| {
                let can_drop_ecc = gpu.supports_sramecc() && !gpu.architecture.always_has_sramecc();
                (ecc_as_usual || can_drop_ecc) && (!xnack || gpu.supports_xnack())
            };
            gpus.iter().filter(has_modes).map(move |gpu| Self {
                gpu,
                sramecc: ecc_as_usual && gpu.supports_sramecc(),
                xnack,
            })
        });
        in_modes.collect()
    }

    pub fn runs(&self, code: &TargetId) -> bool {
        self.fit(code).is_some()
    }

    /// How well `code` suits this target, if it runs at all. More is better: its own processor comes before a
    /// generic one, and then stated features before open ones.
    pub fn fit(&self, code: &TargetId) -> Option<u8> {
        let exact = code.processor == self.gpu.name;
        let runs = (exact || Some(code.processor.as_str()) == self.gpu.generic_name())
            && code.sramecc.allows(self.sramecc)
            && code.xnack.allows(self.xnack || self.gpu.has_fixed_modes());
        runs.then(|| {
            4 * u8::from(exact) + u8::from(code.sramecc != Feature::Any) + u8::from(code.xnack != Feature::Any)
        })
    }

    /// The id of all code that it runs, in the order in which AMD's runtime searches kpack archives.
    pub fn suitable_ids(&self) -> Vec<TargetId> {
        let (TargetId { sramecc, xnack, .. }, any) = (self.id(), Feature::Any);
        let mut ids = Vec::new();
        for processor in [self.gpu.name].into_iter().chain(self.gpu.generic_name()) {
            for (sramecc, xnack) in [(sramecc, xnack), (sramecc, any), (any, xnack), (any, any)] {
                let id = TargetId { processor: processor.to_owned(), sramecc, xnack };
                if !ids.contains(&id) {
                    ids.push(id);
                }
            }
        }
        ids
    }

    pub fn id(&self) -> TargetId {
        let is_named = |supported| supported && !self.gpu.has_fixed_modes();
        let feature = |supported, enabled: bool| if is_named(supported) { enabled.into() } else { Feature::Any };
        TargetId {
            processor: self.gpu.name.to_owned(),
            sramecc: feature(self.gpu.supports_sramecc(), self.sramecc),
            xnack: feature(self.gpu.supports_xnack(), self.xnack),
        }
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::new(Gpu::named("gfx1100").expect("the table has gfx1100"))
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    /// Takes a processor or a product, with modes or without: `mi300x`, `gfx90a:xnack+`.
    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let id = TargetId::parse(text).ok_or(UnknownTarget)?;
        let usual = Self::new(Gpu::named(&id.processor).ok_or(UnknownTarget)?);
        if id.sramecc == Feature::Off && usual.gpu.architecture.always_has_sramecc() {
            return Err(UnknownTarget);
        }
        let mode = |asked, supported, usual| match asked {
            Feature::Any => Ok(usual),
            _ if supported => Ok(asked == Feature::On),
            _ => Err(UnknownTarget),
        };
        Ok(Self {
            sramecc: mode(id.sramecc, usual.gpu.supports_sramecc(), usual.sramecc)?,
            xnack: mode(id.xnack, usual.gpu.supports_xnack(), usual.xnack)?,
            ..usual
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn common(bundles: &[&str]) -> Option<String> {
        let ids = |bundle: &&str| bundle.split(' ').map(|id| TargetId::parse(id).unwrap()).collect();
        Target::common_to(&bundles.iter().map(ids).collect::<Vec<_>>()).map(|target| target.to_string())
    }

    #[test]
    fn the_default_suits_every_bundle() {
        assert_eq!(common(&[]).unwrap(), "gfx1100");
        assert_eq!(common(&["gfx1201 gfx1100 gfx90a", "gfx11-generic gfx1201"]).unwrap(), "gfx1100");
        assert_eq!(common(&["gfx1100 gfx90a", "gfx90a:xnack-", "gfx803"]).unwrap(), "gfx90a:sramecc+:xnack-");
        assert_eq!(common(&["gfx906:sramecc-:xnack+"]).unwrap(), "gfx906:sramecc-:xnack+");
        assert_eq!(common(&["gfx1100", "gfx90a"]), None);
    }

    #[test]
    fn generic_code_gets_a_large_gpu() {
        assert_eq!(common(&["gfx10-3-generic"]).unwrap(), "gfx1030");
        assert_eq!(common(&["gfx9-generic"]).unwrap(), "gfx906:sramecc+:xnack-");
        assert_eq!(Target::common_to(&[vec![TargetId::parse("gfx942").unwrap()]]).unwrap().gpu.alias, "mi300x");
    }

    #[test]
    fn asking_for_xnack_prefers_a_gpu_that_has_it() {
        let chosen = |ids: &str, xnack| {
            let ids = ids.split_whitespace().map(|id| TargetId::parse(id).unwrap()).collect();
            Target::chosen_for(&[ids], xnack).to_string()
        };
        assert_eq!(chosen("gfx1100 gfx90a", None), "gfx1100");
        assert_eq!(chosen("gfx1100 gfx90a", Some(true)), "gfx90a:sramecc+:xnack+");
        assert_eq!(chosen("gfx1201", Some(true)), "gfx1201");
        assert_eq!(chosen("", Some(true)), "gfx1100");
        assert_eq!(chosen("gfx90a:xnack+", Some(false)), "gfx90a:sramecc+:xnack-");
    }

    #[test]
    fn spirv_settles_a_conflict_but_machine_code_comes_first() {
        let ids = |bundle: &str| bundle.split(' ').map(|id| TargetId::parse(id).unwrap()).collect();
        assert_eq!(Target::chosen_for(&["gfx1201 amdgcnspirv"].map(ids), None).gpu.name, "gfx1201");
        assert_eq!(Target::chosen_for(&["gfx1201 amdgcnspirv", "gfx1030"].map(ids), None).gpu.name, "gfx1030");
    }

    #[test]
    fn closer_code_fits_better() {
        let target: Target = "MI300X:xnack+".parse().unwrap();
        let fits = ["gfx942:xnack-", "gfx9-4-generic:xnack+", "gfx942", "gfx942:xnack+"]
            .map(|id| target.fit(&TargetId::parse(id).unwrap()));
        assert!(fits[0].is_none() && fits.is_sorted_by(|worse, better| worse < better));
    }

    #[test]
    fn gfx1250_has_no_modes_in_its_name() {
        let target: Target = "mi455x".parse().unwrap();
        assert_eq!([target, target.with_xnack(true)].map(|it| it.to_string()), ["gfx1250"; 2]);
        let runs = ["gfx1250", "gfx1250:sramecc+:xnack+", "gfx1250:xnack-"]
            .map(|id| target.runs(&TargetId::parse(id).unwrap()));
        assert_eq!(runs, [true, true, false]);
    }

    #[test]
    fn modes_that_a_gpu_lacks_are_refused() {
        for text in ["gfx1100:xnack+", "gfx90a:sramecc-", "gfx90a:xnack", "gfx11-generic", ""] {
            assert_eq!(text.parse::<Target>(), Err(UnknownTarget));
        }
    }

    #[test]
    fn versions_come_from_names() {
        assert_eq!(Gpu::named("gfx90a").unwrap().version(), (9, 0, 10));
        assert_eq!(Gpu::named("gfx1151").unwrap().version(), (11, 5, 1));
    }
}
