//! The variables of a code object, exact to the byte.

use std::ops::Range;

use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::span;

/// Only writable ones: among constants lie tables and strings that have no symbol. A stripped object has none either.
#[derive(Default)]
pub struct Variables(Vec<Variable>);

struct Variable {
    addresses: Range<u64>,
    name: String,
}

impl Variables {
    pub fn read(bytes: &[u8]) -> Self {
        let Ok(elf) = ElfFile64::<LittleEndian>::parse(bytes) else { return Self::default() };
        let is_data = |index| elf.section_by_index(index).is_ok_and(|it| matches!(it.name(), Ok(".data" | ".bss")));
        let symbols =
            elf.symbols().filter(|it| it.kind() == SymbolKind::Data && it.section_index().is_some_and(is_data));
        let variable = |symbol: ElfSymbol64<'_, '_, LittleEndian>| {
            Some(Variable { addresses: span(symbol.address(), symbol.size()), name: symbol.name().ok()?.to_owned() })
        };
        let mut variables: Vec<_> = symbols.filter_map(variable).collect();
        variables.sort_by_key(|variable| (variable.addresses.start, variable.addresses.end));
        // Hand-written assembly may leave sizes out.
        Self(if variables.iter().any(|variable| variable.addresses.is_empty()) { Vec::new() } else { variables })
    }

    /// The last that starts no later than `address`, and its mangled name. Linkers put writable data last.
    pub fn at_or_before(&self, address: u64) -> Option<(&Range<u64>, &str)> {
        let variable = self.0[..self.0.partition_point(|variable| variable.addresses.start <= address)].last()?;
        Some((&variable.addresses, &variable.name))
    }
}
