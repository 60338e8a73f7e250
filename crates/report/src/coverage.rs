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
    /// For each branch of each line: how many threads went one way, and how many the other.
    pub branches: BTreeMap<u32, Vec<[u64; 2]>>,
}

impl FileCoverage {
    /// Adds the counts of one more copy of a line's code.
    pub fn add_branches(&mut self, line: u32, branches: &[[u64; 2]]) {
        let sums = self.branches.entry(line).or_default();
        sums.resize(sums.len().max(branches.len()), [0; 2]);
        sums.as_flattened_mut().iter_mut().zip(branches.as_flattened()).for_each(|(sum, count)| *sum += count);
    }
}

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        for (path, file) in &other.0 {
            let sum = self.0.entry(path.clone()).or_default();
            file.lines.iter().for_each(|(line, count)| *sum.lines.entry(*line).or_default() += count);
            file.branches.iter().for_each(|(&line, branches)| sum.add_branches(line, branches));
            sum.functions.extend(file.functions.clone());
        }
    }

    pub(crate) fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        for (path, FileCoverage { lines, functions, branches }) in &self.0 {
            let count_of = |line| lines.get(line).copied().unwrap_or(0);
            writeln!(out, "TN:\nSF:{}", Printable(path))?;
            for (name, line) in functions {
                writeln!(out, "FN:{line},{name}\nFNDA:{},{name}", count_of(line), name = Printable(name))?;
            }
            let entered = functions.values().filter(|line| count_of(line) > 0).count();
            writeln!(out, "FNF:{}\nFNH:{entered}", functions.len())?;
            for (line, branches) in branches {
                for (index, count) in branches.as_flattened().iter().enumerate() {
                    let count = if branches[index / 2] == [0; 2] { "-".to_owned() } else { count.to_string() };
                    writeln!(out, "BRDA:{line},0,{index},{count}")?;
                }
            }
            let ways = || branches.values().flatten().flatten();
            writeln!(out, "BRF:{}\nBRH:{}", ways().count(), ways().filter(|&&count| count > 0).count())?;
            lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
            let reached = lines.values().filter(|&&count| count > 0).count();
            writeln!(out, "LF:{}\nLH:{reached}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}
