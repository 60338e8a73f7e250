//! The choice between a bundle's machine code and its SPIR-V, and the cache of what SPIR-V has become.

use std::env;

use cache::Cache;
use codeobj::{CodeObject, Error, Image, Result};
use messages::Log;
use settings::Settings;
use target::Target;
use xxhash_rust::xxh3::Xxh3;

use crate::comgr::Comgr;

/// comgr adds these options to each compilation.
const OPTIONS_VARIABLE: &str = "AMD_COMGR_DRIVER_OPTIONS_APPEND";

/// Code for the processor itself comes first, then code for its generic target, and then SPIR-V.
pub fn code_for<'a>(image: &Image<'a>, target: &Target, settings: &Settings) -> Result<CodeObject<'a>> {
    let is_forced = settings.force_spirv && !image.is_bare();
    let failure = |why| Error::Spirv { wanted: *target, why };
    if !is_forced && (image.spirv_entry().is_none() || image.entries().iter().any(|entry| target.runs(&entry.target))) {
        return image.code_for(target);
    }
    let entry = image.spirv_entry();
    let entry =
        entry.ok_or_else(|| failure("HIP_FORCE_SPIRV_CODEOBJECT is set, but the bundle has none".to_owned()))?;
    compiled(&image.spirv(entry)?, target, settings).map_err(|why| {
        let others: Vec<_> = image.targets().into_iter().filter(|id| !id.is_spirv()).collect();
        failure(match others[..] {
            _ if is_forced => format!("{why}; HIP_FORCE_SPIRV_CODEOBJECT is set"),
            [] => format!("{why}; or rebuild the code with --offload-arch={}", target.gpu.name),
            _ => format!("{why}; besides, {}", codeobj::advice(target, &others)),
        })
    })
}

fn compiled(spirv: &[u8], target: &Target, settings: &Settings) -> std::result::Result<CodeObject<'static>, String> {
    let comgr = Comgr::get()?;
    let mut hasher = Xxh3::new();
    hasher
        .update(format!("SPIR-V for {target} by {:?} {:?}", comgr.identity, env::var_os(OPTIONS_VARIABLE)).as_bytes());
    hasher.update(spirv);
    let (key, cache) = (hasher.digest128(), settings.cache.clone().map(Cache::new));
    if let Some(object) = cache.as_ref().and_then(|cache| CodeObject::parse(cache.get(key)?).ok()) {
        return Ok(object);
    }
    Log::Info.say(format_args!("compiling {} bytes of SPIR-V for {target} with {:?}", spirv.len(), comgr.path));
    let object =
        CodeObject::parse(comgr.compile(spirv, target)?).map_err(|error| format!("comgr's result: {error}"))?;
    cache.inspect(|cache| cache.keep(key, object.bytes()));
    Ok(object)
}
