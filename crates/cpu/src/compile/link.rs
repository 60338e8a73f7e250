//! Turns clang's object into one run of bytes that works at any address, with the function at its start.

use std::collections::HashMap;
use std::error::Error;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SectionKind};

pub fn link(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let file = ElfFile64::<LittleEndian>::parse(bytes)?;
    let is_needed = |kind| matches!(kind, SectionKind::Text | SectionKind::ReadOnlyData);
    let mut sections: Vec<_> = file.sections().filter(|section| is_needed(section.kind())).collect();
    sections.sort_by_key(|section| section.kind() != SectionKind::Text);
    let (mut image, mut starts) = (Vec::new(), HashMap::new());
    for section in &sections {
        image.resize(image.len().next_multiple_of(section.align().max(1) as usize), 0);
        starts.insert(section.index(), image.len() as i64);
        image.extend(section.data()?);
    }
    for section in &sections {
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationKind::Relative | RelocationKind::PltRelative, 32) =
                (relocation.target(), relocation.kind(), relocation.size())
            else {
                return Err(format!("it has the relocation {:?}", relocation.flags()).into());
            };
            let symbol = file.symbol_by_index(symbol)?;
            let start = symbol.section_index().and_then(|section| starts.get(&section));
            let start = start.ok_or_else(|| format!("it needs {}", symbol.name().unwrap_or_default()))?;
            let place = starts[&section.index()] + offset as i64;
            let distance = i32::try_from(start + symbol.address() as i64 + relocation.addend() - place)?;
            let field = image.get_mut(place as usize..place as usize + 4).ok_or("a relocation lies outside it")?;
            field.copy_from_slice(&distance.to_le_bytes());
        }
    }
    if image.is_empty() { Err("it has no code".into()) } else { Ok(image) }
}
