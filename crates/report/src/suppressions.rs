//! The file that names findings to leave out. Each line is `KIND:PATTERN`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use settings::Check;

use crate::{Finding, Kind, Pattern, Printable};

const MOST_BYTES: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct Suppressions(Vec<Rule>);

#[derive(Debug)]
struct Rule {
    kinds: Vec<Kind>,
    pattern: Pattern,
}

impl Suppressions {
    /// No file has no rules.
    pub fn read(path: Option<&Path>) -> Result<Self, String> {
        let Some(path) = path else { return Ok(Self::default()) };
        let (name, mut bytes) = (Printable(&path.to_string_lossy()).to_string(), Vec::new());
        let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| format!("cannot read the suppressions in {name}: {error}"))? as u64 > MOST_BYTES {
            return Err(format!("{name}: suppressions may take up to {} MiB", MOST_BYTES >> 20));
        }
        let text = decoded(&bytes).replace("\r\n", "\n");
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim));
        let rules = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let rules = rules.map(|(number, line)| Rule::parse(line).map_err(|why| format!("{name}:{number}: {why}")));
        rules.collect::<Result<_, _>>().map(Self)
    }

    pub fn cover(&self, finding: &Finding) -> bool {
        let kernels = finding.sites.iter().filter_map(|site| Some(site.thread.as_ref()?.kernel.clone()));
        let frames = finding.sites.iter().flat_map(|site| &site.stack.0);
        let names: Vec<_> =
            kernels.chain(frames.flat_map(|frame| frame.function.clone().into_iter().chain([frame.place()]))).collect();
        self.0
            .iter()
            .any(|rule| rule.kinds.contains(&finding.kind) && names.iter().any(|name| rule.pattern.matches(name)))
    }
}

/// Windows PowerShell writes UTF-16, which starts with a byte-order mark.
fn decoded(bytes: &[u8]) -> String {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
}

impl Rule {
    fn parse(line: &str) -> Result<Self, String> {
        let halves = line.split_once(':').map(|(kind, pattern)| (kind.trim().to_ascii_lowercase(), pattern.trim()));
        let (name, pattern) = halves
            .filter(|(_, pattern)| !pattern.is_empty())
            .ok_or("expected KIND:PATTERN, such as race:my_kernel or leak:setup.cpp")?;
        let is_named = |kind: &Kind| ["*", kind.name(), kind.check().name()].contains(&name.as_str());
        let kinds: Vec<_> = Kind::ALL.iter().copied().filter(is_named).collect();
        if kinds.is_empty() {
            let [checks, kinds] = [
                Check::NAMED.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
                Kind::ALL.iter().map(|kind| kind.name()).collect(),
            ]
            .map(|names| names.join(", "));
            return Err(format!("expected *, a check ({checks}) or a kind of finding ({kinds}) before the colon"));
        }
        Ok(Self { kinds, pattern: Pattern::new(pattern) })
    }
}
