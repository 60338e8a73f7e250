//! How often each line of device code ran, and lcov's format for that.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::Printable;

/// By path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage(pub BTreeMap<String, FileCoverage>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileCoverage {
    /// How many times a thread ran each line that has code.
    pub lines: BTreeMap<u32, u64>,
    /// By mangled name: the first line that has code.
    pub functions: BTreeMap<String, u32>,
}

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        for (path, file) in &other.0 {
            let sum = self.0.entry(path.clone()).or_default();
            file.lines.iter().for_each(|(line, count)| *sum.lines.entry(*line).or_default() += count);
            sum.functions.extend(file.functions.clone());
        }
    }

    pub(crate) fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        for (path, FileCoverage { lines, functions }) in &self.0 {
            let count_of = |line| lines.get(line).copied().unwrap_or(0);
            writeln!(out, "TN:\nSF:{}", Printable(path))?;
            for (name, line) in functions {
                writeln!(out, "FN:{line},{name}\nFNDA:{},{name}", count_of(line), name = Printable(name))?;
            }
            let entered = functions.values().filter(|line| count_of(line) > 0).count();
            writeln!(out, "FNF:{}\nFNH:{entered}", functions.len())?;
            lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
            let reached = lines.values().filter(|&&count| count > 0).count();
            writeln!(out, "LF:{}\nLH:{reached}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}
