//! Findings in SARIF 2.1.0, which code hosts show beside the lines of a pull request.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::{Finding, Frame, Kind, Site};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// Paths within the working directory are given from there, so that they are those of a checkout.
const ROOT: &str = "SRCROOT";

pub fn is_meant_by(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.ends_with(".sarif") || name.ends_with(".sarif.json")
}

pub fn write(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    let root = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let rule = |kind: &Kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.summary() } });
    let rules: Value = Kind::ALL.iter().map(rule).collect();
    let run = json!({
        "tool": { "driver": { "name": "rosehip", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "originalUriBaseIds": { ROOT: { "uri": format!("file://{}", encoded(&root.join(""))) } },
        "results": findings.iter().map(|finding| result(finding, &root)).collect::<Value>(),
    });
    serde_json::to_writer_pretty(&mut *out, &json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))?;
    writeln!(out)
}

fn result(finding: &Finding, root: &Path) -> Value {
    let of_site = |(id, site): (usize, &Site)| {
        let mut location = location(site.stack.culprit()?, root);
        (location["id"], location["message"]) = (id.into(), message(&site.heading()));
        Some(location)
    };
    let stack = |site: &Site| {
        let frames: Value = site.stack.0.iter().map(|frame| json!({ "location": location(frame, root) })).collect();
        json!({ "message": message(&site.heading()), "frames": frames })
    };
    let mut locations = finding.sites.iter().enumerate().filter_map(of_site);
    let all: Vec<_> = finding.sites.iter().map(stack).collect();
    // The schema allows no two alike.
    let stacks: Vec<_> = (0..all.len()).filter(|&at| !all[..at].contains(&all[at])).map(|at| &all[at]).collect();
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": finding.kind as usize,
        "level": "error",
        "message": message(&finding.message),
        "occurrenceCount": finding.count.max(1),
        "locations": locations.next().into_iter().collect::<Value>(),
        "relatedLocations": locations.collect::<Value>(),
        "stacks": stacks,
    })
}

fn location(frame: &Frame, root: &Path) -> Value {
    let artifact = |file: &String| match Path::new(file).strip_prefix(root) {
        Err(_) if file.starts_with('/') => json!({ "uri": format!("file://{}", encoded(file.as_ref())) }),
        within => json!({ "uri": encoded(within.unwrap_or(file.as_ref())), "uriBaseId": ROOT }),
    };
    let physical = match (&frame.file, frame.line, &frame.module) {
        (Some(file), Some(line @ 1..), _) => {
            json!({ "artifactLocation": artifact(file), "region": { "startLine": line } })
        }
        (.., Some(module)) => {
            json!({ "artifactLocation": artifact(module), "address": { "relativeAddress": frame.offset } })
        }
        _ => json!({ "address": { "relativeAddress": frame.offset } }),
    };
    let functions: Value = frame.function.iter().map(|name| json!({ "fullyQualifiedName": name })).collect();
    json!({ "physicalLocation": physical, "logicalLocations": functions })
}

/// Square brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let unlinked = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": unlinked.replace('{', "{{").replace('}', "}}") })
}

/// As the path of a URI.
fn encoded(path: &Path) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let spelled = |&byte: &u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    path.as_os_str().as_encoded_bytes().iter().map(spelled).collect()
}
