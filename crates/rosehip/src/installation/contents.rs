//! The files that the launcher carries.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};

use memchr::memmem;

use crate::stand_in;

pub const REDIRECTOR: &str = "lib/rosehip-redirect.so";
/// Has commands that install the SDK when a build first calls them.
pub const ON_DEMAND: &str = "on-demand";

static HIP: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.so"));
static SMI: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/smi.so"));
static FIXED: [(&str, &[u8]); 4] = [
    (REDIRECTOR, include_bytes!(concat!(env!("OUT_DIR"), "/redirect.so"))),
    ("lib/librocm_smi64.so.1", SMI),
    ("on-demand/hipcc", b"#!/bin/sh\nexec \"$ROSEHIP_LAUNCHER\" hipcc \"$@\"\n"),
    (
        "on-demand/hipconfig",
        b"#!/bin/sh\n\"$ROSEHIP_LAUNCHER\" hipcc --version >/dev/null &&\n\
          exec \"$(\"$ROSEHIP_LAUNCHER\" sdk path)/bin/hipconfig\" \"$@\"\n",
    ),
];

/// Each link, and the file beside it that it names. Debian numbers the SMI library 1, and AMD by ROCm's major.
pub static LINKS: [(&str, &str); 4] = [
    ("lib/libamdhip64.so", "libamdhip64.so.6"),
    ("lib/librocm_smi64.so.5", "librocm_smi64.so.1"),
    ("lib/librocm_smi64.so.6", "librocm_smi64.so.1"),
    ("lib/librocm_smi64.so.7", "librocm_smi64.so.1"),
];

#[derive(Hash)]
pub enum Contents {
    Hip { major: u8 },
    Fixed(&'static [u8]),
    Script(String),
}

pub fn files() -> impl Iterator<Item = (String, Contents)> {
    let hip = (5..=7).map(|major| (format!("lib/libamdhip64.so.{major}"), Contents::Hip { major }));
    let stand_ins = stand_in::NAMES.map(|name| (format!("bin/{name}"), Contents::Script(stand_in::script(name))));
    hip.chain(stand_ins).chain(FIXED.map(|(path, bytes)| (path.to_owned(), Contents::Fixed(bytes))))
}

/// Differs between builds whose files do.
pub fn name() -> String {
    let all = (env!("LIBRARY_HASH"), files().collect::<Vec<_>>(), LINKS);
    format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), BuildHasherDefault::<DefaultHasher>::default().hash_one(all))
}

impl Contents {
    fn template(&self) -> &[u8] {
        match self {
            Self::Hip { .. } => HIP,
            Self::Fixed(bytes) => bytes,
            Self::Script(text) => text.as_bytes(),
        }
    }

    pub fn size(&self) -> u64 {
        self.template().len() as u64
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut bytes = self.template().to_vec();
        if let Self::Hip { major } = self {
            // The majors differ in two digits: that of the soname, and the one by which the library knows its ABI.
            for text in ["libamdhip64.so.6", "rosehip-major:6"] {
                let start = memmem::find(HIP, text.as_bytes()).expect("the library is built as version 6");
                bytes[start + text.len() - 1] = b'0' + major;
            }
        }
        out.write_all(&bytes)
    }
}
