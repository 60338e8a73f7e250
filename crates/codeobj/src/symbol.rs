//! A code object's functions and variables.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};
use object::read::elf::{Sym, SymbolTable};

use crate::elf::Header;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub kind: SymbolKind,
    /// From the start of the loaded image, as a disassembler prints it.
    pub address: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A kernel's entry point or a device function. In hand-written assembly its size may be 0.
    Function,
    /// A variable, or a kernel's descriptor (`NAME.kd`).
    Object,
}

impl<'a> Symbol<'a> {
    /// The kernel whose descriptor it is.
    pub fn kernel_name(&self) -> Option<&'a str> {
        self.name.strip_suffix(".kd")
    }

    /// Gives `None` for labels, undefined symbols and whatever lies outside an image of `image_size` bytes.
    pub(crate) fn read(table: &SymbolTable<'a, Header>, symbol: &Sym64<LE>, image_size: usize) -> Option<Self> {
        let kind = match symbol.st_type() {
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Object,
            _ => return None,
        };
        let (address, size) = (symbol.st_value(LE), symbol.st_size(LE));
        if symbol.is_undefined(LE) || address.checked_add(size)? > image_size as u64 {
            return None;
        }
        Some(Self { name: str::from_utf8(table.symbol_name(LE, symbol).ok()?).ok()?, kind, address, size })
    }
}
