//! Why an image cannot be used.

use target::{Target, TargetId};
use thiserror::Error;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Error {
    #[error("not an AMD GPU code object or offload bundle")]
    Unrecognized,
    #[error("not a kpack archive")]
    NotKpack,
    #[error("the {0} is cut short")]
    Truncated(&'static str),
    #[error("the {what} is damaged: {why}")]
    Damaged { what: &'static str, why: String },
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{what} is {found}, over the limit of {limit}")]
    TooLarge { what: &'static str, found: u64, limit: u64 },
    #[error("the code object needs the symbol {0:?}, which it does not define")]
    UndefinedSymbol(String),
    #[error("no code for {wanted}: {}", advice(wanted, available))]
    NoCode { wanted: Target, available: Vec<TargetId> },
    #[error("no code for {wanted} in the kpack archives of {library:?}: {why}")]
    NotInArchives { library: String, wanted: Target, why: String },
    #[error("SPIR-V cannot be compiled for {wanted}: {why}")]
    Spirv { wanted: Target, why: String },
}

impl Error {
    pub(crate) fn damaged(what: &'static str, why: impl ToString) -> Self {
        Self::Damaged { what, why: why.to_string() }
    }

    /// The same complaint about another kind of file.
    pub(crate) fn about(self, what: &'static str) -> Self {
        match self {
            Self::Truncated(_) => Self::Truncated(what),
            Self::Damaged { why, .. } => Self::Damaged { what, why },
            other => other,
        }
    }
}

pub(crate) fn within_limit(what: &'static str, found: u64, limit: u64) -> Result<usize> {
    if found <= limit { Ok(found as usize) } else { Err(Error::TooLarge { what, found, limit }) }
}

/// What to do about code that is `available` only for other targets than `wanted`.
pub fn advice(wanted: &Target, available: &[TargetId]) -> String {
    if available.is_empty() {
        return "it holds no AMD GPU code".to_owned();
    }
    let built_for = available.iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ");
    let runnable = |target: &Target| available.iter().any(|id| target.runs(id));
    match Target::common_to(&[available.to_vec()]).filter(runnable) {
        Some(target) => {
            // A mode in the name holds against HSA_XNACK.
            let usual = target == Target::new(target.gpu) && !(wanted.xnack && target.gpu.supports_xnack());
            let name = if usual { target.gpu.name.to_owned() } else { target.to_string() };
            format!("it was built for {built_for}; run it with --arch {name} (or ROSEHIP_ARCH={name})")
        }
        None => format!("it was built for {built_for}, which rosehip cannot run; rebuild it with --offload-arch"),
    }
}
