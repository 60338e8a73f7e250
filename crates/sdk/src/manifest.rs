//! The record, within a tree, of what it was made from.

use std::fs;
use std::path::Path;

/// Its presence also tells the SDK from a true ROCm.
pub const FILE: &str = ".info/rosehip-sdk";

#[derive(Clone, Default)]
pub struct Manifest {
    /// Changes with the files that rosehip itself adds to the tree.
    pub stamp: String,
    pub packages: Vec<InstalledPackage>,
}

#[derive(Clone)]
pub struct InstalledPackage {
    pub component: String,
    pub version: String,
    /// The name of the folder in which the package lies unpacked.
    pub folder: String,
}

impl Manifest {
    /// It is empty if there is no tree.
    pub fn read(root: &Path) -> Self {
        let text = fs::read_to_string(root.join(FILE)).unwrap_or_default();
        let entry = |line: &str| {
            let mut words = line.split(' ').map(String::from);
            Some(InstalledPackage { component: words.next()?, version: words.next()?, folder: words.next()? })
        };
        let mut lines = text.lines();
        Self { stamp: lines.next().unwrap_or_default().into(), packages: lines.filter_map(entry).collect() }
    }

    pub fn text(&self) -> String {
        let lines =
            self.packages.iter().map(|entry| format!("{} {} {}\n", entry.component, entry.version, entry.folder));
        format!("{}\n{}", self.stamp, lines.collect::<String>())
    }

    /// That of the component's first package, if it is installed.
    pub fn version(&self, component: &str) -> Option<&str> {
        self.packages.iter().find(|entry| entry.component == component).map(|entry| entry.version.as_str())
    }

    pub fn has(&self, component: &str) -> bool {
        self.version(component).is_some()
    }
}
