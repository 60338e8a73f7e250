//! Merging what the checker, the coverage counter and the profiler found in the program's processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result};
use messages::say;
use report::{FOUND_BUGS, Process, Results, Suppressions};
use settings::Settings;

use crate::supervise::Ending;

/// Refuses files that cannot be used, and names them so that the program may change its working directory.
pub fn prepare(settings: &Settings, command: &mut Command) -> Result<(), String> {
    let tools = &settings.tools;
    Suppressions::read(tools.suppressions.as_deref())?;
    report::check_outputs(settings)?;
    let files = [
        ("ROSEHIP_REPORT", &tools.report),
        ("ROSEHIP_SUPPRESSIONS", &tools.suppressions),
        ("ROSEHIP_COVERAGE", &tools.coverage),
        ("ROSEHIP_PROFILE", &tools.profile),
    ];
    command.envs(files.into_iter().filter_map(|(variable, file)| Some((variable, file.as_ref()?))));
    Ok(())
}

/// Where processes leave their results.
pub struct Inbox(PathBuf);

impl Inbox {
    pub fn open(run_folder: &Path) -> Result<Self> {
        let folder = report::inbox(run_folder);
        fs::create_dir(&folder).context("cannot make a temporary folder").map(|()| Self(folder))
    }

    /// Writes the files and sums up. Findings decide how the run ends.
    pub fn close(self, settings: &Settings, ending: Ending) -> Result<Ending> {
        let all = Results::left_in(&self.0).context("cannot read the results of the program's processes")?;
        // A launcher that has started this one wants them too.
        if let Some(outer) = settings.run_folder.as_deref().map(report::inbox).filter(|outer| outer.is_dir()) {
            all.iter().try_for_each(|(&process, results)| results.leave_in(&outer, process)).map_err(Error::msg)?;
        }
        let merged = Results::merged(all.values());
        merged.closing_words(&settings.tools).for_each(say);
        Results::write_files(&all, Process::this(settings), &settings.tools).map_err(Error::msg)?;
        Ok(if merged.findings.is_empty() { ending } else { Ending::Exit(FOUND_BUGS) })
    }
}
