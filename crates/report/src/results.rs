//! All that a process found: passing it to the launcher, merging it, and writing the files that were asked for.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use settings::{Rank, Settings, Tools};

use crate::{Coverage, Finding, Printable, Profile, counted, sarif};

/// Rises when a field of the report goes or changes its meaning.
const REPORT_VERSION: u32 = 1;
const EXTENSION: &str = "json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub suppressed: u64,
    pub coverage: Coverage,
    pub profile: Profile,
}

/// Whose results they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    /// Since 1970. Ids come round again in a long run.
    started: Duration,
    pub id: u32,
    rank: Option<usize>,
}

impl Process {
    pub fn this(settings: &Settings) -> Self {
        let started = UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { started, id: std::process::id(), rank: settings.rank.map(|rank| rank.index) }
    }

    /// `%p` stands for its id, and an MPI rank adds its number.
    fn own_file(self, path: &Path) -> PathBuf {
        let path = with_id(path, self.id);
        self.rank.map(|index| Rank { index, on_host: 1 }.own_file(&path)).unwrap_or(path)
    }
}

fn with_id(path: &Path, id: u32) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |text| text.replace("%p", &id.to_string()).into())
}

type Writer = fn(&Results, &mut dyn Write) -> io::Result<()>;

fn outputs(tools: &Tools) -> impl Iterator<Item = (&Path, Writer)> {
    let is_sarif = tools.report.as_deref().is_some_and(sarif::is_meant_by);
    let all: [(_, Writer); 3] = [
        (
            &tools.report,
            if is_sarif { |results, out| sarif::write(&results.findings, out) } else { Results::write_report },
        ),
        (&tools.coverage, |results, out| results.coverage.write_lcov(out)),
        (&tools.profile, |results, out| results.profile.write_trace(out)),
    ];
    all.into_iter().filter_map(|(path, writer)| Some((path.as_deref()?, writer)))
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", Printable(&path.to_string_lossy()))
}

/// Where processes leave their results. It exists if the launcher is going to merge them.
pub fn inbox(run_folder: &Path) -> PathBuf {
    run_folder.join("results")
}

/// Makes sure that the files can be written, and leaves them as they are.
pub fn check_outputs(settings: &Settings) -> Result<(), String> {
    let mut paths = Vec::new();
    for (path, _) in outputs(&settings.tools) {
        let path = Process::this(settings).own_file(path);
        let is_new = path.symlink_metadata().is_err();
        // Opening a pipe would wait for its reader, and then tell it that there is no more to come.
        if is_new || path.is_file() || path.is_dir() || !path.exists() {
            File::options().append(true).create(true).open(&path).map_err(|error| cannot_write(&path, error))?;
            if is_new {
                fs::remove_file(&path).map_err(|error| cannot_write(&path, error))?;
            }
            if paths.contains(&path) {
                return Err(cannot_write(&path, io::Error::other("two flags name it")));
            }
            paths.push(path);
        }
    }
    Ok(())
}

impl Results {
    /// Repeated findings are folded.
    pub fn merged<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut sum, mut known) = (Self::default(), HashMap::new());
        for results in all {
            for finding in &results.findings {
                let index = *known.entry(finding.identity()).or_insert_with(|| {
                    sum.findings.push(Finding { count: 0, ..finding.clone() });
                    sum.findings.len() - 1
                });
                sum.findings[index].count += finding.count;
            }
            sum.suppressed += results.suppressed;
            sum.coverage.add(&results.coverage);
            sum.profile.add(&results.profile);
        }
        sum
    }

    /// Replaces what `process` left there before.
    pub fn leave_in(&self, folder: &Path, process: Process) -> Result<(), String> {
        let draft = folder.join(format!("{}-{}", process.id, process.started.as_nanos()));
        let leave = || {
            fs::write(&draft, serde_json::to_vec(&(process, self))?)?;
            fs::rename(&draft, draft.with_extension(EXTENSION))
        };
        leave().map_err(|error| cannot_write(&draft, error))
    }

    pub fn left_in(folder: &Path) -> io::Result<BTreeMap<Process, Self>> {
        let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        paths.map(|path| Ok(serde_json::from_slice(&fs::read(path)?)?)).collect()
    }

    /// Each process's results go to its own files. Those of `writer` get them all, unless `%p` asks to keep them apart.
    pub fn write_files(all: &BTreeMap<Process, Self>, writer: Process, tools: &Tools) -> Result<(), String> {
        let write_output = |(pattern, write): (&Path, Writer)| {
            let mut files = BTreeMap::<_, Vec<_>>::new();
            all.iter().for_each(|(process, results)| files.entry(process.own_file(pattern)).or_default().push(results));
            if files.is_empty() || with_id(pattern, writer.id) == pattern {
                files.insert(writer.own_file(pattern), all.values().collect());
            }
            files.into_iter().try_for_each(|(path, parts)| {
                let written = File::create(&path).map(BufWriter::new).and_then(|mut out| {
                    write(&Self::merged(parts), &mut out)?;
                    out.flush()
                });
                written.map_err(|error| cannot_write(&path, error))
            })
        };
        outputs(tools).map(write_output).fold(Ok(()), Result::and)
    }

    fn write_report(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a> {
            version: u32,
            findings: &'a [Finding],
            suppressed: u64,
        }
        let report = Report { version: REPORT_VERSION, findings: &self.findings, suppressed: self.suppressed };
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }

    /// What to say at the end of a run.
    pub fn closing_words(&self, tools: &Tools) -> impl Iterator<Item = String> {
        let no_lines = "no device code had line information, so the coverage is empty; compile with -g";
        [
            tools.profile.is_some().then(|| self.profile.to_string()),
            (tools.coverage.is_some() && self.coverage.0.is_empty()).then(|| no_lines.to_owned()),
            (!self.findings.is_empty()).then(|| self.summary()),
        ]
        .into_iter()
        .flatten()
    }

    fn summary(&self) -> String {
        let mut text = format!("summary: {}", counted(self.findings.len() as u64, "finding"));
        if self.suppressed > 0 {
            text += &format!(", and {} suppressed", self.suppressed);
        }
        for finding in &self.findings {
            let place = finding.place();
            let (kind, times) = (finding.kind.name(), counted(finding.count, "time"));
            text += &format!("\n  {kind} at {} ({times})", Printable(place.as_deref().unwrap_or("an unknown place")));
        }
        text
    }
}
