//! The files that the launcher carries.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use settings::Replace;

use crate::stand_in;

/// These three are among the libraries.
pub const CORE: &str = "librosehip_core.so";
pub const REDIRECTOR: &str = "rosehip-redirect.so";
pub const PRELOADED: &str = "rosehip-preload.so";
/// Each has a folder of the same name under the libraries' `if-missing`.
pub const IF_MISSING: [&str; 2] = ["libroctracer64.so.4", "librocprofiler-sdk.so.1"];
/// Has commands that install the SDK when a build first calls them.
pub const ON_DEMAND: &str = "on-demand";

static LIBRARIES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));
const ON_DEMAND_SCRIPTS: [(&str, &str); 2] = [
    ("hipcc", "#!/bin/sh\nexec \"$ROSEHIP_LAUNCHER\" hipcc \"$@\"\n"),
    (
        "hipconfig",
        "#!/bin/sh\n\"$ROSEHIP_LAUNCHER\" hipcc --version >/dev/null &&\n\
         exec \"$(\"$ROSEHIP_LAUNCHER\" sdk path)/bin/hipconfig\" \"$@\"\n",
    ),
];

/// For each major of HIP, a folder with all the libraries, and the major of libamd_smi that goes with it. The folders
/// differ in where the names without a version lead. The first has the files, and the others link to them.
const FOLDERS: [(u8, &str, u8); 3] = [(7, "lib", 26), (6, "lib-hip6", 25), (5, "lib-hip5", 24)];

/// It has all the libraries but HIP's.
const WITHOUT_HIP: (u8, &str, u8) = (0, "lib-hsa", 26);
const HIP: &str = "libamdhip64.so";

/// The folder in which `libamdhip64.so` is that major, or else the newest, if HIP is to be replaced.
pub fn libraries_for(replace: Replace, hip_major: Option<u8>) -> &'static str {
    match replace {
        Replace::All => FOLDERS.iter().find(|(major, ..)| Some(*major) == hip_major).unwrap_or(&FOLDERS[0]).1,
        Replace::Hsa => WITHOUT_HIP.1,
    }
}

pub fn files() -> impl Iterator<Item = (String, Cow<'static, [u8]>)> {
    LIBRARIES.iter().map(|&(name, bytes)| (format!("lib/{name}"), bytes.into())).chain(scripts())
}

fn scripts() -> impl Iterator<Item = (String, Cow<'static, [u8]>)> {
    let stand_ins = stand_in::NAMES.map(|name| (format!("bin/{name}"), stand_in::script(name).into_bytes().into()));
    let on_demand = ON_DEMAND_SCRIPTS.map(|(name, text)| (format!("{ON_DEMAND}/{name}"), text.as_bytes().into()));
    stand_ins.into_iter().chain(on_demand)
}

/// Each link, and what it holds.
pub fn links() -> Vec<(String, String)> {
    let mut links = Vec::new();
    for (hip, folder, smi) in FOLDERS.into_iter().chain([WITHOUT_HIP]) {
        let mut link = |name: &str, target: String| {
            if !(folder == WITHOUT_HIP.1 && name.starts_with(HIP)) {
                links.push((format!("{folder}/{name}"), target));
            }
        };
        link(HIP, format!("{HIP}.{hip}"));
        link("libhsa-runtime64.so", "libhsa-runtime64.so.1".into());
        link("libamd_smi.so", format!("libamd_smi.so.{smi}"));
        // This library's number has been 1, and ROCm's major.
        for version in ["", ".5", ".6", ".7"] {
            link(&format!("librocm_smi64.so{version}"), "librocm_smi64.so.1".into());
        }
        if folder != "lib" {
            let files = LIBRARIES.iter().map(|&(name, _)| name).filter(|name| !name.contains('/'));
            files.chain(["if-missing"]).for_each(|name| link(name, format!("../lib/{name}")));
        }
    }
    links
}

/// Differs between builds whose files do.
pub fn name() -> String {
    let all = (env!("LIBRARY_HASH"), scripts().collect::<Vec<_>>(), links());
    format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), BuildHasherDefault::<DefaultHasher>::default().hash_one(all))
}
