//! The process's place in an MPI job, as the job's launcher gives it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The variables for the rank and for the number of ranks on its host: Open MPI's, then those of MPICH and its kin.
const VARIABLES: [[&str; 2]; 2] =
    [["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"], ["PMI_RANK", "MPI_LOCALNRANKS"]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    pub index: usize,
    /// How many ranks run on this host, this one included.
    pub on_host: usize,
}

impl Rank {
    pub(crate) fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Option<Self> {
        let number = |name| lookup(name)?.to_str()?.parse().ok();
        VARIABLES
            .into_iter()
            .find_map(|[index, on_host]| Some(Self { index: number(index)?, on_host: number(on_host).unwrap_or(1) }))
    }

    /// All ranks are given the same name, so `report.json` becomes `report.rank3.json`.
    pub fn own_file(self, path: &Path) -> PathBuf {
        let mut extension = OsString::from(format!("rank{}", self.index));
        extension.extend(path.extension().into_iter().flat_map(|old| [".".as_ref(), old]));
        path.with_extension(extension)
    }
}
