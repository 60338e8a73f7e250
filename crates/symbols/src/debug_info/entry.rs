//! Reading the attributes of an entry, through the references between entries and units.

use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, DwTag, UnitOffset, UnitRef, constants as dw};

use super::DebugInfo;
use crate::declarations::EntryId;
use crate::dwarf::Section;

/// Types and references that nest deeper are taken for damaged.
pub const DEEPEST: usize = 64;

#[derive(Clone)]
pub struct Entry<'a> {
    pub info: &'a DebugInfo,
    pub unit_number: usize,
    pub raw: DebuggingInformationEntry<Section>,
}

impl DebugInfo {
    pub(super) fn unit(&self, number: usize) -> UnitRef<'_, Section> {
        self.units[number].unit_ref(self.dwarf.as_ref().expect("the unit was read from it"))
    }

    pub(super) fn entry(&self, (unit_number, offset): EntryId) -> Option<Entry<'_>> {
        Some(Entry { info: self, unit_number, raw: self.units[unit_number].entry(UnitOffset(offset)).ok()? })
    }
}

impl<'a> Entry<'a> {
    pub fn id(&self) -> EntryId {
        (self.unit_number, self.raw.offset().0)
    }

    pub fn unit(&self) -> UnitRef<'a, Section> {
        self.info.unit(self.unit_number)
    }

    pub fn tag(&self) -> DwTag {
        self.raw.tag()
    }

    pub fn reference(&self, name: DwAt) -> Option<Self> {
        self.info.entry(match self.raw.attr_value(name)? {
            AttributeValue::UnitRef(offset) => (self.unit_number, offset.0),
            AttributeValue::DebugInfoRef(offset) => (self.info.units.iter().enumerate())
                .find_map(|(number, unit)| Some((number, offset.to_unit_offset(&unit.header)?.0)))?,
            _ => return None,
        })
    }

    /// This entry, and then the declarations that it completes.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<'a> {
        let declaration = |entry: &Self| {
            entry.reference(dw::DW_AT_abstract_origin).or_else(|| entry.reference(dw::DW_AT_specification))
        };
        std::iter::successors(Some(self.clone()), declaration).take(DEEPEST)
    }

    /// The first of its lineage that has the attribute.
    pub fn holder(&self, name: DwAt) -> Option<Self> {
        self.lineage().find(|entry| entry.raw.has_attr(name))
    }

    pub fn text(&self, name: DwAt) -> Option<String> {
        let holder = self.holder(name)?;
        let bytes = holder.unit().attr_string(holder.raw.attr_value(name)?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn name(&self) -> Option<String> {
        self.text(dw::DW_AT_name)
    }

    /// With the namespaces and classes around it.
    pub fn qualified_name(&self) -> Option<String> {
        let prefix = self.lineage().find_map(|entry| self.info.prefixes.get(&entry.id()));
        Some(format!("{}{}", prefix.map_or("", |prefix| prefix), self.name()?))
    }

    /// A negative one is in two's complement.
    pub fn number(&self, name: DwAt) -> Option<u64> {
        let attribute = self.raw.attr(name)?;
        attribute.udata_value().or_else(|| attribute.sdata_value().map(i64::cast_unsigned))
    }

    pub fn line(&self) -> u32 {
        self.holder(dw::DW_AT_decl_line).and_then(|it| it.number(dw::DW_AT_decl_line)).unwrap_or(0) as u32
    }

    pub fn children(&self) -> Vec<Self> {
        let read = || {
            let (mut tree, mut all) = (self.unit().unit.entries_tree(Some(self.raw.offset())).ok()?, Vec::new());
            let mut children = tree.root().ok()?.children();
            while let Ok(Some(child)) = children.next() {
                all.push(Self { raw: child.entry().clone(), ..*self });
            }
            Some(all)
        };
        read().unwrap_or_default()
    }
}
