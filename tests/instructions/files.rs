//! Reads the files in `cases`. `docs/instructions.md` describes their form.

use std::fs;

use target::WaveSize;

use crate::case::{Case, Expectation, Field, Location, Match, Row, Target};
use crate::value::{Scope, evaluate};

/// `> INPUTS -> OUTPUTS : CODE`
#[derive(Clone)]
struct Form {
    columns: String,
    code: String,
}

/// `NAMES: ROWS`, with the forms above it.
pub struct Entry {
    pub origin: String,
    forms: Vec<Form>,
    names: String,
    rows: String,
}

pub struct Files {
    /// `NAME FILTERS` and what it stands for. The first that applies counts.
    macros: Vec<(String, String)>,
    pub entries: Vec<Entry>,
}

/// Drops the `@` filters from `text`, if they let the target through.
fn filtered(text: &str, target: Target) -> Option<String> {
    let generation = format!("{:?}", target.architecture.generation()).to_lowercase();
    let wave = if target.wave == WaveSize::Wave32 { "wave32" } else { "wave64" };
    let applies = |filter: &str| {
        let is_named =
            filter.trim_start_matches('!').split(',').any(|name| [&generation, &target.name(), wave].contains(&name));
        is_named != filter.starts_with('!')
    };
    let (filters, words): (Vec<_>, Vec<_>) = text.split_whitespace().partition(|word| word.starts_with('@'));
    filters.iter().all(|filter| applies(&filter[1..])).then(|| words.join(" "))
}

/// As a shell expands braces.
fn spellings(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, after) = rest.split_once('}').unwrap();
    choices.split(',').flat_map(|choice| spellings(&format!("{before}{choice}{after}"))).collect()
}

/// The fields of a column such as `v1`, `s2.l`, `v[2:3]` or `mem[0:3]`. Longer ranges than pairs have one for each dword.
fn fields(column: &str) -> Vec<Field> {
    let (name, half) = column.split_once('.').unwrap_or((column, ""));
    let (file, numbers) = name.split_at(name.find(|letter: char| !letter.is_alphabetic()).unwrap_or(name.len()));
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let locate = |number| match file {
        "v" => Location::Vgpr(number),
        "a" => Location::Agpr(number),
        "s" => Location::Sgpr(number),
        "mem" => Location::Memory(number),
        "vcc" => Location::Vcc,
        "exec" => Location::Exec,
        "scc" => Location::Scc,
        _ => panic!("no such column: {column}"),
    };
    let locations: Vec<_> = (first.parse().unwrap_or(0)..=last.parse().unwrap_or(0)).map(locate).collect();
    match (locations.len(), half) {
        (1, "l" | "h") => vec![Field { locations, shift: if half == "h" { 16 } else { 0 }, width: 16 }],
        (2, _) => vec![Field { locations, shift: 0, width: 64 }],
        _ => locations.into_iter().map(Field::whole).collect(),
    }
}

/// Each field of the columns with its text and its value in every lane.
fn cells<'a>(columns: &str, values: &'a str, lanes: usize) -> Vec<(Field, &'a str, Vec<u64>)> {
    assert_eq!(columns.split_whitespace().count(), values.split_whitespace().count(), "{values} under {columns}");
    let pairs = columns
        .split_whitespace()
        .zip(values.split_whitespace())
        .filter(|&(column, text)| column != "_" && text != "_");
    let cells = pairs.flat_map(|(column, text)| {
        column.split('+').flat_map(fields).enumerate().map(move |(reg, field)| {
            let value = |lane| evaluate(text.trim_start_matches('~'), Scope { width: field.width, lane, lanes, reg });
            let values = if text.contains("lane") { (0..lanes).map(value).collect() } else { vec![value(0); lanes] };
            (field, text, values)
        })
    });
    cells.collect()
}

fn row(columns: &str, text: &str, lanes: usize, is_scalar: bool) -> Row {
    let [(inputs, outputs), (given, wanted)] = [columns, text].map(|text| text.split_once("->").expect(text));
    let mut row = Row::default();
    if outputs.contains("exec") {
        row.start.insert(Location::Exec, [1; 64]);
    }
    for (field, _, values) in cells(inputs, given, lanes) {
        field.set(&mut row.start, values.into_iter().enumerate());
    }
    for (field, text, mut values) in cells(outputs, wanted, lanes) {
        if is_scalar && matches!(field.locations[0], Location::Memory(_)) {
            values.truncate(1);
        }
        let rule = if text == "nan" {
            Match::AnyNan
        } else if text.starts_with('~') {
            Match::Near
        } else {
            Match::Exact
        };
        row.end.push(Expectation { field, values, rule });
    }
    assert!(!row.end.is_empty(), "{text} asserts nothing");
    row
}

impl Files {
    pub fn read() -> Self {
        let mut files = Self { macros: Vec::new(), entries: Vec::new() };
        let folder = fs::read_dir(harness::repository().join("tests/instructions/cases")).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        for path in paths {
            files.parse(&path.file_name().unwrap().to_string_lossy(), &fs::read_to_string(&path).unwrap());
        }
        files
    }

    fn parse(&mut self, file: &str, text: &str) {
        let (mut forms, mut forms_are_open) = (Vec::new(), false);
        for (number, line) in (1..).zip(text.lines()) {
            let line = line.split('#').next().unwrap().trim_end();
            if let Some(form) = line.strip_prefix('>') {
                if !std::mem::replace(&mut forms_are_open, true) {
                    forms.clear();
                }
                let (columns, code) = form.split_once(" : ").expect(line);
                forms.push(Form { columns: columns.into(), code: code.into() });
            } else if let Some(definition) = line.strip_prefix('=') {
                let (name, meaning) = definition.split_once(" :").expect(line);
                self.macros.push((name.into(), meaning.trim().into()));
            } else if line.starts_with(' ') {
                self.entries.last_mut().unwrap().rows += &format!(";{line}");
            } else if !line.is_empty() {
                forms_are_open = false;
                let (names, rows) = line.split_once(':').expect(line);
                let origin = format!("{file}:{number}");
                self.entries.push(Entry { origin, forms: forms.clone(), names: names.into(), rows: rows.into() });
            }
        }
    }

    fn expand(&self, code: &str, target: Target) -> String {
        let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let expand_word = |piece: &str| {
            let word = piece.trim_end_matches(is_separator);
            let is_named = |name: &str| name.contains(word) && filtered(name, target).is_some_and(|name| name == word);
            let found =
                self.macros.iter().filter(|_| word.starts_with(char::is_uppercase)).find(|(name, _)| is_named(name));
            found.map_or(piece.to_owned(), |(_, meaning)| self.expand(meaning, target) + &piece[word.len()..])
        };
        code.split_inclusive(is_separator).map(expand_word).collect()
    }

    /// Every form with every name that makes an instruction of the target.
    pub fn cases(&self, target: Target) -> Vec<Case> {
        let (ops, mut cases) = (target.ops(), Vec::new());
        for entry in &self.entries {
            let names = filtered(&entry.names, target).unwrap_or_default();
            let table = self.expand(&entry.rows, target);
            let forms = entry.forms.iter().filter_map(|form| Some((&form.columns, filtered(&form.code, target)?)));
            for (columns, code) in
                forms.flat_map(|(columns, code)| spellings(&code).into_iter().map(move |code| (columns, code)))
            {
                for name in names.split_whitespace().flat_map(spellings) {
                    let returning =
                        name.rsplit_once('_').map(|(operation, format)| format!("{operation}_rtn_{format}"));
                    let fill =
                        |text: &str| text.replace("OP_RTN", returning.as_deref().unwrap_or("-")).replace("OP", &name);
                    let mnemonic = fill(code.split([' ', ';']).find(|word| word.contains("OP")).expect(&code));
                    let plain = ["_e32", "_e64", "_dpp", "_sdwa", "_dual"]
                        .iter()
                        .fold(mnemonic, |name, mark| name.replace(mark, ""));
                    let Some(&op) = ops.get(&*plain) else { continue };
                    let rows = table.split(';').filter(|text| !text.trim().is_empty());
                    let rows =
                        rows.map(|text| row(columns, text, target.wave.lanes(), plain.starts_with("s_"))).collect();
                    cases.push(Case {
                        origin: entry.origin.clone(),
                        op,
                        code: self.expand(&fill(&code), target).replace("; ", "\n"),
                        rows,
                    });
                }
            }
        }
        cases
    }
}
