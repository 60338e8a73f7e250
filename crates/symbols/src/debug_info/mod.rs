//! All that a debugger needs of the debug information of GPU code: scopes, lines, variables, their types and locations.
//!
//! Scopes and lines are read at once, and variables when they are asked for.

mod entry;
mod lines;
mod location;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use gimli::constants as dw;

use self::entry::Entry;
pub use self::lines::{LineRow, SourceLine};
pub use self::location::{Formula, Location, Operator, Piece, Source};
pub use self::types::{AddressSpace, Member, Record, Scalar, Type, TypeKind};
use crate::declarations::{self, EntryId};
use crate::dwarf::Section;

#[derive(Default)]
pub struct DebugInfo {
    /// There are no units without it.
    dwarf: Option<Arc<gimli::Dwarf<Section>>>,
    units: Vec<gimli::Unit<Section>>,
    scopes: Vec<Scope>,
    /// By the address of their code.
    functions: BTreeMap<u64, ScopeId>,
    /// In the order of their addresses.
    rows: Vec<LineRow>,
    /// The file that each unit was compiled from.
    pub sources: Vec<Arc<str>>,
    /// `outer::inner::`, for each entry that has a name within a namespace or a class.
    prefixes: HashMap<EntryId, Arc<str>>,
    /// These three are listed by their own names, without a prefix.
    globals: HashMap<String, Vec<EntryId>>,
    types: HashMap<String, Vec<EntryId>>,
    /// Each leads to its enumeration.
    enumerators: HashMap<String, Vec<EntryId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScopeId(usize);

/// A function, an inlined call or a block.
pub struct Scope {
    pub ranges: Vec<Range<u64>>,
    pub is_block: bool,
    /// Where an inlined call was made.
    pub call: Option<SourceLine>,
    children: Vec<ScopeId>,
    /// With line tables alone, a function that has no inlined calls has none.
    entry: Option<EntryId>,
}

/// A variable or a parameter.
#[derive(Clone)]
pub struct Declared {
    pub name: String,
    pub ty: Type,
    pub is_parameter: bool,
    /// It is `__shared__`, and the debug information does not say where.
    pub is_shared: bool,
    pub line: u32,
    entry: EntryId,
}

/// What the children of an entry belong to.
#[derive(Clone, Default)]
struct Surroundings {
    scope: Option<ScopeId>,
    prefix: Option<Arc<str>>,
    is_in_function: bool,
    entry: Option<EntryId>,
}

impl DebugInfo {
    pub(crate) fn read(dwarf: Arc<gimli::Dwarf<Section>>) -> Self {
        let mut headers = dwarf.units();
        let units = std::iter::from_fn(|| dwarf.unit(headers.next().ok()??).ok()).collect();
        let (reader, mut all) = (Self { dwarf: Some(dwarf), units, ..Self::default() }, Self::default());
        for number in 0..reader.units.len() {
            let files = all.read_lines(reader.unit(number));
            all.read_entries(&reader, number, &files);
        }
        all.rows.sort_by_key(|row| row.addresses.start);
        Self { dwarf: reader.dwarf, units: reader.units, ..all }
    }

    fn read_entries(&mut self, reader: &Self, unit_number: usize, files: &[Arc<str>]) {
        let (mut entries, mut around) = (reader.units[unit_number].entries(), Vec::<Surroundings>::new());
        while let Ok(Some(raw)) = entries.next_dfs() {
            around.truncate(raw.depth().max(0) as usize);
            let outer = around.last().cloned().unwrap_or_default();
            let entry = Entry { info: reader, unit_number, raw: raw.clone() };
            let mut inner = Surroundings { entry: Some(entry.id()), ..outer.clone() };
            let mut list = |names: fn(&mut Self) -> &mut HashMap<String, Vec<EntryId>>, id: EntryId| {
                entry.name().map(|name| names(self).entry(name).or_default().push(id))
            };
            match entry.tag() {
                dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine | dw::DW_TAG_lexical_block => {
                    let parent = outer.scope.filter(|_| entry.tag() != dw::DW_TAG_subprogram);
                    (inner.scope, inner.prefix, inner.is_in_function) =
                        (self.add_scope(&entry, parent, files), None, true);
                }
                dw::DW_TAG_variable if !outer.is_in_function => _ = list(|it| &mut it.globals, entry.id()),
                dw::DW_TAG_enumerator => _ = outer.entry.map(|owner| list(|it| &mut it.enumerators, owner)),
                dw::DW_TAG_base_type | dw::DW_TAG_typedef => _ = list(|it| &mut it.types, entry.id()),
                dw::DW_TAG_structure_type
                | dw::DW_TAG_class_type
                | dw::DW_TAG_union_type
                | dw::DW_TAG_enumeration_type
                    if !raw.has_attr(dw::DW_AT_declaration) =>
                {
                    list(|it| &mut it.types, entry.id());
                }
                _ => {}
            }
            let qualifies =
                [dw::DW_TAG_namespace, dw::DW_TAG_structure_type, dw::DW_TAG_class_type, dw::DW_TAG_union_type];
            if let Some(name) = qualifies.contains(&entry.tag()).then(|| entry.name()).flatten() {
                inner.prefix = Some(format!("{}{name}::", outer.prefix.as_deref().unwrap_or("")).into());
            }
            if let Some(prefix) =
                outer.prefix.filter(|_| raw.has_attr(dw::DW_AT_name) && entry.tag() != dw::DW_TAG_member)
            {
                self.prefixes.insert(entry.id(), prefix);
            }
            around.push(inner);
        }
    }

    /// `None` if it has no code.
    fn add_scope(&mut self, entry: &Entry<'_>, parent: Option<ScopeId>, files: &[Arc<str>]) -> Option<ScopeId> {
        let mut ranges = entry.unit().die_ranges(&entry.raw).ok()?;
        let ranges = std::iter::from_fn(|| ranges.next().ok()?).map(|range| range.begin..range.end);
        // The linker moves what it has discarded to address 0.
        let ranges: Vec<_> = ranges.filter(|range| range.start > 0 && !range.is_empty()).collect();
        let (id, start) = (ScopeId(self.scopes.len()), ranges.first()?.start);
        match parent {
            Some(parent) => self.scopes[parent.0].children.push(id),
            None if entry.tag() == dw::DW_TAG_subprogram => _ = self.functions.entry(start).or_insert(id),
            None => return None,
        }
        let file = match entry.raw.attr_value(dw::DW_AT_call_file) {
            Some(gimli::AttributeValue::FileIndex(index)) => files.get(index as usize).cloned(),
            _ => None,
        };
        let call = file.map(|file| SourceLine { file, line: entry.number(dw::DW_AT_call_line).unwrap_or(0) as u32 });
        let is_block = entry.tag() == dw::DW_TAG_lexical_block;
        self.scopes.push(Scope { ranges, is_block, call, children: Vec::new(), entry: Some(entry.id()) });
        Some(id)
    }

    /// Makes a function of some code that has lines and no entry.
    pub(crate) fn add_function(&mut self, code: Range<u64>) {
        if !self.rows(code.clone()).is_empty() && self.scopes_at(code.start).is_empty() {
            self.functions.insert(code.start, ScopeId(self.scopes.len()));
            self.scopes.push(Scope {
                ranges: vec![code],
                is_block: false,
                call: None,
                children: Vec::new(),
                entry: None,
            });
        }
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0]
    }

    /// Those that have code of their own.
    pub fn functions(&self) -> impl Iterator<Item = ScopeId> {
        self.functions.values().copied()
    }

    /// The scopes of the calls that were inlined into a function, however deeply.
    pub fn inlined_calls(&self, function: ScopeId) -> Vec<ScopeId> {
        let (mut found, mut unvisited) = (Vec::new(), self.scope(function).children.clone());
        while let Some(id) = unvisited.pop() {
            found.extend((!self.scope(id).is_block).then_some(id));
            unvisited.extend(&self.scope(id).children);
        }
        found
    }

    /// The function around an address, and then the ever smaller scopes that have it.
    pub fn scopes_at(&self, address: u64) -> Vec<ScopeId> {
        let has = |id: &ScopeId| self.scope(*id).ranges.iter().any(|range| range.contains(&address));
        let function = self.functions.range(..=address).next_back().map(|(_, &id)| id).filter(has);
        std::iter::successors(function, |&outer| self.scope(outer).children.iter().copied().find(has)).collect()
    }

    fn entry_of(&self, id: ScopeId) -> Option<Entry<'_>> {
        self.entry(self.scope(id).entry?)
    }

    fn of_scope<T>(&self, id: ScopeId, read: impl FnOnce(Entry<'_>) -> Option<T>) -> Option<T> {
        self.entry_of(id).and_then(read)
    }

    /// With its namespaces and template arguments, but not its parameters.
    pub fn function_name(&self, id: ScopeId) -> Option<String> {
        self.of_scope(id, |entry| entry.qualified_name())
    }

    pub fn linkage_name(&self, id: ScopeId) -> Option<String> {
        self.of_scope(id, |entry| entry.text(dw::DW_AT_linkage_name).or_else(|| entry.name()))
    }

    /// The line on which a function starts, or 0.
    pub fn first_line(&self, id: ScopeId) -> u32 {
        self.of_scope(id, |entry| Some(entry.line())).unwrap_or(0)
    }

    pub fn return_type(&self, id: ScopeId) -> Option<Type> {
        self.of_scope(id, |entry| Some(entry.type_of(0)))
    }

    /// Compilers describe a function's calls only if they have optimised it. One without an entry may be optimised.
    pub fn is_optimised(&self, function: ScopeId) -> bool {
        let marks = [dw::DW_AT_call_all_calls, dw::DW_AT_GNU_all_call_sites];
        self.of_scope(function, |entry| Some(marks.iter().any(|&it| entry.raw.has_attr(it)))) != Some(false)
    }

    /// Whether it has more than lines, as `-g` gives.
    pub fn has_variables(&self) -> bool {
        !self.types.is_empty()
    }

    /// Those of one scope, with the ones that an inlined copy has lost.
    pub fn variables(&self, id: ScopeId) -> Vec<Declared> {
        let Some(scope) = self.entry_of(id) else { return Vec::new() };
        let own = scope.children();
        let origin = |entry: &Entry<'_>| entry.reference(dw::DW_AT_abstract_origin).map(|it| it.id());
        let originals = scope.reference(dw::DW_AT_abstract_origin).map(|it| it.children()).unwrap_or_default();
        let copied = originals.iter().map(|it| own.iter().find(|copy| origin(copy) == Some(it.id())).unwrap_or(it));
        copied.chain(own.iter().filter(|entry| origin(entry).is_none())).filter_map(declared).collect()
    }

    /// A function's template parameter that is a type or, with its value, a number.
    pub fn template_argument(&self, id: ScopeId, name: &str) -> Option<(Type, Option<u64>)> {
        let kinds = [dw::DW_TAG_template_type_parameter, dw::DW_TAG_template_value_parameter];
        let is_it = |it: &Entry<'_>| kinds.contains(&it.tag()) && it.name().as_deref() == Some(name);
        let found = self.entry_of(id)?.lineage().flat_map(|it| it.children()).find(is_it)?;
        let value = found.number(dw::DW_AT_const_value);
        (value.is_some() || found.tag() == kinds[0]).then(|| (found.type_of(0), value))
    }

    /// Of those that the name may mean, the one that is nearest to `function`: by unit, and then by namespace.
    fn nearest<'a>(&'a self, ids: Option<&Vec<EntryId>>, name: &str, function: Option<ScopeId>) -> Option<Entry<'a>> {
        let unit = function.and_then(|id| self.scope(id).entry).map(|(unit, _)| unit);
        let within = function.and_then(|id| self.function_name(id)).unwrap_or_default();
        let matching = ids?.iter().filter_map(|&id| {
            let entry = self.entry(id)?;
            let full = entry.qualified_name()?;
            let prefix = full.strip_suffix(name.trim_start_matches("::"))?;
            let is_named = prefix.is_empty() || prefix.ends_with("::") && !name.starts_with("::");
            let is_defined = !entry.raw.has_attr(dw::DW_AT_declaration);
            let rank = (is_defined, within.starts_with(prefix), Some(id.0) == unit, prefix.len());
            is_named.then_some((rank, entry))
        });
        matching.max_by_key(|(rank, _)| *rank).map(|(_, entry)| entry)
    }

    pub fn global(&self, name: &str, function: Option<ScopeId>) -> Option<Declared> {
        declared(&self.nearest(self.globals.get(last_part(name)), name, function)?)
    }

    pub fn global_names(&self) -> impl Iterator<Item = &str> {
        self.globals.keys().map(String::as_str)
    }

    pub fn named_type(&self, name: &str, function: Option<ScopeId>) -> Option<Type> {
        Some(self.nearest(self.types.get(last_part(name)), name, function)?.as_type(0))
    }

    /// Its type and its value. The name may follow that of its enumeration.
    pub fn enumerator(&self, name: &str) -> Option<(Type, u64)> {
        let (own, owner) = (last_part(name), name.strip_suffix(last_part(name))?.trim_end_matches("::"));
        let types = self.enumerators.get(own)?.iter().filter_map(|&id| Some(self.entry(id)?.as_type(0)));
        types.filter(|ty| ty.name.contains(owner)).find_map(|ty| {
            let TypeKind::Enumeration(_, values) = &ty.kind else { return None };
            values.iter().find(|(name, _)| last_part(name) == own).map(|&(_, value)| (ty.clone(), value))
        })
    }
}

/// A name without the namespaces before it.
fn last_part(name: &str) -> &str {
    let plain = name.find('<').map_or(name, |end| &name[..end]);
    &name[plain.rfind("::").map_or(0, |start| start + 2)..]
}

fn declared(entry: &Entry<'_>) -> Option<Declared> {
    let is_parameter = entry.tag() == dw::DW_TAG_formal_parameter;
    // OpenMP's own variables start with a dot.
    let name =
        entry.name().filter(|name| (is_parameter || entry.tag() == dw::DW_TAG_variable) && !name.starts_with('.'))?;
    let is_shared = !is_parameter && declarations::is_shared(entry.unit(), &entry.raw);
    Some(Declared { name, ty: entry.type_of(0), is_parameter, is_shared, line: entry.line(), entry: entry.id() })
}
