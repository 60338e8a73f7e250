//! What a piece of code was built for, which need not be a GPU that rosehip knows.

use std::fmt;

use crate::GPUS;

/// What code asks of an optional mode of the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Any,
    Off,
    On,
}

impl Feature {
    pub(crate) fn allows(self, enabled: bool) -> bool {
        self == Self::Any || self == enabled.into()
    }
}

impl From<bool> for Feature {
    fn from(enabled: bool) -> Self {
        if enabled { Self::On } else { Self::Off }
    }
}

/// For instance `gfx90a:sramecc+:xnack-` or `gfx11-generic`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetId {
    pub processor: String,
    pub sramecc: Feature,
    pub xnack: Feature,
}

/// `e_flags` numbers of the generic targets, and of the processors that rosehip only names in messages.
#[rustfmt::skip]
const OTHER_MACHINES: &[(u8, &str)] = &[
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"), (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
    (0x2a, "gfx803"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x31, "gfx909"), (0x40, "gfx940"), (0x4b, "gfx941"),
    (0x42, "gfx1013"), (0x5a, "gfx1251"),
];

impl TargetId {
    /// SPIR-V, which suits any GPU once it has been compiled for it.
    pub fn is_spirv(&self) -> bool {
        self.processor == "amdgcnspirv"
    }

    /// Gives `None` for a feature that is unknown or lacks its sign.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let mut parts = text.split(':');
        let mut id = Self { processor: parts.next()?.to_owned(), sramecc: Feature::Any, xnack: Feature::Any };
        for part in parts {
            match part {
                "sramecc+" => id.sramecc = Feature::On,
                "sramecc-" => id.sramecc = Feature::Off,
                "xnack+" => id.xnack = Feature::On,
                "xnack-" => id.xnack = Feature::Off,
                _ => return None,
            }
        }
        Some(id)
    }

    /// Decodes the `e_flags` of a code object of the given version.
    pub fn from_elf_flags(flags: u32, code_object_version: u8) -> Self {
        let machine = flags as u8;
        let mut known = GPUS.iter().map(|gpu| (gpu.machine, gpu.name)).chain(OTHER_MACHINES.iter().copied());
        let processor = match known.find(|&(number, _)| number == machine) {
            Some((_, name)) => name.to_owned(),
            None => format!("processor {machine:#x}"),
        };
        // Version 3 cannot say "any", and its compilers set both bits by default: its code runs in either mode.
        let feature = |shift: u32| match flags >> shift & 3 {
            2 if code_object_version > 3 => Feature::Off,
            3 if code_object_version > 3 => Feature::On,
            _ => Feature::Any,
        };
        Self { processor, sramecc: feature(10), xnack: feature(8) }
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.processor)?;
        [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter().try_for_each(|(name, feature)| match feature {
            Feature::Any => Ok(()),
            Feature::Off => write!(out, ":{name}-"),
            Feature::On => write!(out, ":{name}+"),
        })
    }
}
