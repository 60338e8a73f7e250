//! Variables, exact to the byte, and the names of their elements.

use std::ops::Range;

use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::{Declarations, demangled, span};

/// Variables that lie in one stretch of memory, in the order of their addresses.
#[derive(Clone, Default)]
pub struct Variables(pub Vec<Variable>);

#[derive(Clone)]
pub struct Variable {
    pub addresses: Range<u64>,
    pub name: String,
    /// The function that declares it, as the linker names that.
    pub function: Option<String>,
    /// It is known only from debug information.
    pub shape: Option<Shape>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Shape {
    pub element_bytes: u64,
    /// An array's, with the outermost first.
    pub extents: Vec<u64>,
    /// What the source asks for, or 1.
    pub alignment: u64,
}

impl Shape {
    pub fn bytes(&self) -> u64 {
        self.extents.iter().fold(self.element_bytes, |bytes, &extent| bytes.saturating_mul(extent))
    }
}

impl Variable {
    /// `tile[3][17]`. The address may lie outside.
    pub fn element_at(&self, address: u64) -> Option<String> {
        let Shape { element_bytes, extents, .. } = self.shape.as_ref()?;
        let Some((_, inner)) = extents.split_first() else {
            return self.addresses.contains(&address).then(|| self.name.clone());
        };
        let offset = address.wrapping_sub(self.addresses.start) as i64;
        let (mut index, mut text) = (offset.checked_div_euclid(*element_bytes as i64)?, String::new());
        for &extent in inner.iter().rev() {
            text.insert_str(0, &format!("[{}]", index.checked_rem_euclid(extent as i64)?));
            index = index.div_euclid(extent as i64);
        }
        Some(format!("{}[{index}]{text}", self.name))
    }

    /// `tile[16][17]`, as it was declared.
    pub fn declaration(&self) -> String {
        let extents = self.shape.iter().flat_map(|shape| &shape.extents).map(|extent| format!("[{extent}]"));
        [self.name.clone()].into_iter().chain(extents).collect()
    }
}

impl Variables {
    /// A code object's writable ones: among constants lie tables and strings that have no symbol. A stripped object
    /// has none either.
    pub fn read(bytes: &[u8]) -> Self {
        let Ok(elf) = ElfFile64::<LittleEndian>::parse(bytes) else { return Self::default() };
        let is_data = |index| elf.section_by_index(index).is_ok_and(|it| matches!(it.name(), Ok(".data" | ".bss")));
        let symbols =
            elf.symbols().filter(|it| it.kind() == SymbolKind::Data && it.section_index().is_some_and(is_data));
        let variable = |symbol: ElfSymbol64<'_, '_, LittleEndian>| {
            let (addresses, name) = (span(symbol.address(), symbol.size()), demangled(symbol.name().ok()?));
            Some(Variable { addresses, name, function: None, shape: None })
        };
        let mut variables: Vec<_> = symbols.filter_map(variable).collect();
        variables.sort_by_key(|variable| (variable.addresses.start, variable.addresses.end));
        // Hand-written assembly may leave sizes out.
        Self(if variables.iter().any(|variable| variable.addresses.is_empty()) { Vec::new() } else { variables })
    }

    /// Gives a code object's variables their shapes, and the names by which the source knows them.
    pub fn described_by(mut self, declarations: &Declarations) -> Self {
        for variable in &mut self.0 {
            let described = declarations.globals.get(&variable.addresses.start);
            described.filter(|it| it.addresses == variable.addresses).inspect(|&it| variable.clone_from(it));
        }
        self
    }

    /// The last that starts no later than `address`. Linkers put writable data last.
    #[inline]
    pub fn at_or_before(&self, address: u64) -> Option<&Variable> {
        self.0[..self.0.partition_point(|variable| variable.addresses.start <= address)].last()
    }

    #[inline]
    pub fn containing(&self, address: u64) -> Option<&Variable> {
        self.at_or_before(address).filter(|variable| variable.addresses.contains(&address))
    }
}
