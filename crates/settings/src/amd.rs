//! The variables of AMD's runtime. Where one of rosehip's own settings says otherwise, that one holds.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use messages::Log;
use target::{Feature, Gpu, Target, TargetId};

use crate::{ARCH_VARIABLE, BadSetting, LOG_VARIABLE, Settings, value};

/// The `ROCM_KPACK_*` variables, which say where a library's kernels are sought.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KpackSettings {
    /// If there are any, no other archive is searched.
    pub only: Vec<PathBuf>,
    /// These are searched before the archives that a library names.
    pub first: Vec<PathBuf>,
    pub is_disabled: bool,
    /// Each archive that is sought is named on standard error.
    pub is_logged: bool,
}

/// Call it after rosehip's own settings have been applied.
pub(crate) fn apply(settings: &mut Settings, lookup: impl Fn(&str) -> Option<OsString>) -> Result<(), BadSetting> {
    let lookup = |name| lookup(name).filter(|value| !value.is_empty());
    let number = |name| lookup(name).and_then(|text| value::plain(&text).parse::<i64>().ok());
    let is_on = |name| lookup(name).is_some_and(|text| !text.as_encoded_bytes().starts_with(b"0"));
    let files = |name| {
        let list = lookup(name).unwrap_or_default();
        env::split_paths(&list).filter_map(|file| std::path::absolute(file).ok()).collect()
    };

    const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
    if let Some(value) = lookup(OVERRIDE) {
        settings.arch = Some(match (settings.arch, processor(&value)) {
            // AMD's GPUs can run only the code of their own generation.
            (Some(named), Ok(gpu)) if named.gpu.architecture.generation() == gpu.architecture.generation() => {
                named.posing_as(gpu)
            }
            (Some(named), _) => named,
            (None, gpu) => Target::new(gpu.map_err(|why| BadSetting { variable: OVERRIDE, value, why })?),
        });
    }

    let named = lookup(ARCH_VARIABLE).and_then(|text| TargetId::parse(&value::plain(&text)));
    if named.is_none_or(|id| id.xnack == Feature::Any) {
        settings.xnack = number("HSA_XNACK").filter(|mode| matches!(mode, 0 | 1)).map(|mode| mode == 1);
        settings.arch = settings.arch.map(|target| target.with_xnack(settings.xnack.unwrap_or(target.xnack)));
    }

    // AMD's levels 1 and 2 show failures, and those from 3 on show every call.
    match number("AMD_LOG_LEVEL").filter(|_| lookup(LOG_VARIABLE).is_none()) {
        Some(1 | 2) => settings.log = Log::Info,
        Some(3..) => settings.log = Log::Debug,
        _ => {}
    }

    const FORCE_SPIRV: &str = "HIP_FORCE_SPIRV_CODEOBJECT";
    settings.force_spirv =
        number(FORCE_SPIRV).map_or(lookup(FORCE_SPIRV).is_some_and(|text| text == "true"), |it| it != 0);
    settings.kpack = KpackSettings {
        only: files("ROCM_KPACK_PATH"),
        first: files("ROCM_KPACK_PATH_PREFIX"),
        is_disabled: is_on("ROCM_KPACK_DISABLE"),
        is_logged: is_on("ROCM_KPACK_DEBUG"),
    };
    Ok(())
}

/// `10.3.0` is gfx1030, and `9.0.10` is gfx90a.
fn processor(version: &OsStr) -> Result<&'static Gpu, String> {
    let numbers: Vec<_> = value::plain(version).split('.').map(|number| number.parse::<u32>().ok()).collect();
    let [Some(major), Some(minor), Some(stepping)] = numbers[..] else {
        return Err("expected a version such as 10.3.0".to_owned());
    };
    let found = Gpu::processors().find(|gpu| gpu.version() == (major, minor, stepping));
    found.ok_or_else(|| format!("rosehip cannot emulate gfx{major}{minor:x}{stepping:x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &str) -> Result<Settings, BadSetting> {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        Settings::from_variables(|name| pairs().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    fn gpu(variables: &str) -> String {
        let target = settings(variables).unwrap().arch.unwrap();
        format!("{} {target}", target.gpu.alias)
    }

    #[test]
    fn the_override_changes_the_processor_within_a_generation() {
        assert_eq!(gpu("HSA_OVERRIDE_GFX_VERSION=9.0.10"), "mi250x gfx90a:sramecc+:xnack-");
        assert_eq!(gpu("HSA_OVERRIDE_GFX_VERSION=10.3.0 ROSEHIP_ARCH=gfx1031"), "rx6700xt gfx1030");
        assert_eq!(gpu("HSA_OVERRIDE_GFX_VERSION=10.3.0 ROSEHIP_ARCH=gfx1201"), "rx9070xt gfx1201");
        for version in ["8.0.3", "10.3", "gfx1030", "10.3.0.0"] {
            assert!(settings(&format!("HSA_OVERRIDE_GFX_VERSION={version}")).is_err(), "{version}");
        }
    }

    #[test]
    fn a_mode_in_the_gpus_name_comes_before_hsa_xnack() {
        assert_eq!(gpu("HSA_XNACK=1 ROSEHIP_ARCH=mi300a"), "mi300a gfx942:sramecc+:xnack+");
        assert_eq!(gpu("HSA_XNACK=1 ROSEHIP_ARCH=gfx942:xnack-"), "mi300x gfx942:sramecc+:xnack-");
        assert_eq!(gpu("HSA_XNACK=0 ROSEHIP_ARCH=gfx942:xnack+"), "mi300x gfx942:sramecc+:xnack+");
        assert_eq!(gpu("HSA_XNACK=1 ROSEHIP_ARCH=gfx1100"), "rx7900xtx gfx1100");
    }

    #[test]
    fn amds_log_level_gives_way_to_ours() {
        let levels = ["0", "1", "3", "x", "4 ROSEHIP_LOG=warn"];
        let levels = levels.map(|level| settings(&format!("AMD_LOG_LEVEL={level}")).unwrap().log);
        assert_eq!(levels, [Log::Warn, Log::Info, Log::Debug, Log::Warn, Log::Warn]);
    }
}
