//! The line table.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use gimli::UnitRef;

use super::DebugInfo;
use crate::dwarf::{Section, tidied};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Arc<str>,
    /// Code that belongs to no line has 0.
    pub line: u32,
}

pub struct LineRow {
    pub addresses: Range<u64>,
    pub source: SourceLine,
    pub column: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
    pub begins_epilogue: bool,
}

impl DebugInfo {
    /// Gives the unit's files by their numbers.
    pub(super) fn read_lines(&mut self, unit: UnitRef<'_, Section>) -> Vec<Arc<str>> {
        let Some(program) = unit.line_program.clone() else { return Vec::new() };
        let part =
            |text: Option<Section>| PathBuf::from(&*String::from_utf8_lossy(text.as_deref().unwrap_or_default()));
        let path = |within: PathBuf| Arc::from(tidied(&part(unit.comp_dir.clone()).join(within).to_string_lossy()));
        self.sources.push(path(part(unit.name.clone())));
        let header = program.header();
        let file = |index| {
            let (file, text) =
                (header.file(index), |value: Option<_>| part(value.and_then(|it| unit.attr_string(it).ok())));
            path(text(file.and_then(|it| it.directory(header))).join(text(file.map(|it| it.path_name()))))
        };
        let files: Vec<Arc<str>> = (0..=header.file_names().len() as u64).map(file).collect();

        let (mut rows, mut sequence) = (program.rows(), Vec::<LineRow>::new());
        while let Ok(Some((_, row))) = rows.next_row() {
            // Of several rows at one address, the last holds. The flags of all do.
            let empty = sequence.pop_if(|last| last.addresses.start >= row.address());
            sequence.last_mut().into_iter().for_each(|last| last.addresses.end = row.address());
            if row.end_sequence() {
                let is_discarded = sequence.first().is_some_and(|first| first.addresses.start == 0);
                self.rows.extend(sequence.drain(..).filter(|_| !is_discarded));
            } else if let Some(file) = files.get(row.file_index() as usize) {
                sequence.push(LineRow {
                    addresses: row.address()..row.address(),
                    source: SourceLine { file: file.clone(), line: row.line().map_or(0, |line| line.get() as u32) },
                    column: if let gimli::ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 },
                    is_statement: row.is_stmt() || empty.as_ref().is_some_and(|it| it.is_statement),
                    ends_prologue: row.prologue_end() || empty.is_some_and(|it| it.ends_prologue),
                    begins_epilogue: row.epilogue_begin(),
                });
            }
        }
        files
    }

    /// Those that have some of these addresses.
    pub fn rows(&self, addresses: Range<u64>) -> &[LineRow] {
        let end = self.rows.partition_point(|row| row.addresses.start < addresses.end);
        &self.rows[self.rows[..end].partition_point(|row| row.addresses.end <= addresses.start)..end]
    }
}
