//! Finds packages in the signed indexes of Debian's archive.

use std::collections::HashMap;
use std::io::Read;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use deb822_fast::Paragraph;
use liblzma::read::XzDecoder;
use messages::say;

use crate::catalogue::Source;
use crate::download::{Client, Remote};
use crate::signature::Keyring;
use crate::version::Version;

pub const MIRROR_VARIABLE: &str = "ROSEHIP_DEBIAN_MIRROR";
/// Signatures protect what is fetched, so this works on a machine that has no certificates.
const USUAL_MIRROR: &str = "http://deb.debian.org/debian";
const INDEX: &str = "main/binary-amd64/Packages.xz";

#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub version: Version,
    pub file: Remote,
    pub unpacked_bytes: u64,
    pub dependencies: Vec<String>,
}

pub struct Archive<'a> {
    client: &'a Client,
    keyring: Keyring,
    mirror: String,
    /// The text of each suite's index that has been read so far.
    indexes: HashMap<&'static str, String>,
}

impl<'a> Archive<'a> {
    pub fn from_env(client: &'a Client) -> Result<Self> {
        let named = env::var(MIRROR_VARIABLE).ok().filter(|mirror| !mirror.is_empty());
        let mirror = named.as_deref().unwrap_or(USUAL_MIRROR).trim_end_matches('/').to_owned();
        let is_url = mirror.starts_with("http://") || mirror.starts_with("https://");
        ensure!(is_url, "{MIRROR_VARIABLE} is {mirror:?}, which is not an address like {USUAL_MIRROR}");
        Ok(Self { client, keyring: Keyring::from_env()?, mirror, indexes: HashMap::new() })
    }

    /// The first suite's package of the wanted series. If that series has left the archive, the nearest version stands
    /// in for it, provided that it has the same major version.
    pub fn find(&mut self, name: &str, source: Source) -> Result<Package> {
        let mut others = Vec::new();
        for suite in source.suites {
            let (wanted, rest): (Vec<_>, _) = (self.versions(name, suite)?.into_iter())
                .partition(|package| package.version.upstream().starts_with(source.series));
            if let Some(package) = wanted.into_iter().max_by(|a, b| a.version.compare(&b.version)) {
                return Ok(package);
            }
            others.extend(rest);
        }
        let (series, suites) = (source.series.trim_end_matches('.'), source.suites.join(", "));
        let distance = |package: &Package| {
            let ((major, minor), wanted) = (major_and_minor(package.version.upstream()), major_and_minor(series));
            (major.abs_diff(wanted.0), minor.abs_diff(wanted.1))
        };
        let Some(nearest) = others.into_iter().min_by_key(distance) else {
            bail!("{name} has left Debian's archive: it is not in {suites}. A newer rosehip may know its successor");
        };
        let gone =
            format!("{name} {series} has left Debian's archive, where the nearest version is {}", nearest.version);
        ensure!(distance(&nearest).0 == 0, "{gone}. That is another major version, which needs a newer rosehip");
        say(format_args!("{gone}. That one is installed instead"));
        Ok(nearest)
    }

    fn versions(&mut self, name: &str, suite: &'static str) -> Result<Vec<Package>> {
        let base = if suite.ends_with("-security") { format!("{}-security", self.mirror) } else { self.mirror.clone() };
        if !self.indexes.contains_key(suite) {
            let index = self.read_index(&format!("{base}/dists/{suite}"), suite)?;
            self.indexes.insert(suite, index);
        }
        // An index has some 70,000 paragraphs, so only those of this package are parsed.
        let index = &self.indexes[suite];
        let first_line = format!("\nPackage: {name}\n");
        let paragraphs = index.match_indices(&first_line).flat_map(|(at, _)| index[at + 1..].split("\n\n").next());
        let packages: Result<_> = paragraphs.map(|text| parse_package(&text.parse()?, &base)).collect();
        packages.with_context(|| format!("the entry for {name} in the index of {suite} is malformed"))
    }

    fn read_index(&self, folder: &str, suite: &str) -> Result<String> {
        let url = format!("{folder}/InRelease");
        let signed = self.client.read(&url)?;
        let release = self.keyring.verified(&signed).with_context(|| format!("{url} cannot be trusted"))?;
        let release: Paragraph = release.parse().with_context(|| format!("{url} is malformed"))?;
        let is_suite = ["Suite", "Codename"].into_iter().any(|field| release.get(field) == Some(suite));
        ensure!(is_suite, "{url} belongs to another suite");

        let rows = release.get("SHA256").unwrap_or_default().lines().map(|row| row.split_whitespace().collect());
        let row: Option<Vec<_>> = rows.into_iter().find(|row: &Vec<_>| row.last() == Some(&INDEX));
        let Some(&[sha256, size, _]) = row.as_deref() else { bail!("{url} does not list {INDEX}") };
        // A name by hash stays valid while the mirror is being updated.
        let path = match release.get("Acquire-By-Hash") {
            Some("yes") => INDEX.replace("Packages.xz", &format!("by-hash/SHA256/{sha256}")),
            _ => INDEX.to_owned(),
        };
        let remote = Remote::new(format!("{folder}/{path}"), size, sha256)?;
        let file = self.client.fetch(&remote, &format!("the index of Debian {suite}"))?;
        let mut text = b"\n".to_vec();
        XzDecoder::new(fs::File::open(file)?).read_to_end(&mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

fn parse_package(paragraph: &Paragraph, base: &str) -> Result<Package> {
    let field = |name| paragraph.get(name).with_context(|| format!("it has no {name}"));
    let dependencies = paragraph.get("Depends").unwrap_or_default().split(',');
    Ok(Package {
        name: field("Package")?.to_owned(),
        version: Version::parse(field("Version")?).context("its version is not valid")?,
        file: Remote::new(format!("{base}/{}", field("Filename")?), field("Size")?, field("SHA256")?)?,
        unpacked_bytes: field("Installed-Size")?.parse::<u64>()?.saturating_mul(1024),
        dependencies: dependencies.flat_map(|entry| entry.split_whitespace().next()).map(String::from).collect(),
    })
}

fn major_and_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.split(|letter: char| !letter.is_ascii_digit()).map(|digits| digits.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
