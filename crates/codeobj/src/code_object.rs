//! One target's ELF file: its symbols and kernels.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use object::LittleEndian as LE;
use object::elf::{SHT_DYNSYM, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionTable, SymbolTable};
use target::TargetId;

use crate::elf::{self, Header};
use crate::load::{self, Segment};
use crate::metadata::Metadata;
use crate::name_index::NameIndex;
use crate::{Error, Kernel, KernelDescriptor, Result, Symbol, SymbolKind};

/// Parsing reads the headers alone. Symbols and metadata are indexed when first asked for.
#[derive(Debug)]
pub struct CodeObject<'a> {
    bytes: Cow<'a, [u8]>,
    target: TargetId,
    version: u8,
    segments: Vec<Segment>,
    exports: OnceLock<NameIndex>,
    metadata: OnceLock<Result<Metadata>>,
    /// The addresses of variables that it uses and does not define, by name.
    externals: Vec<(String, u64)>,
}

impl<'a> CodeObject<'a> {
    pub fn parse(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        elf::whole_file(&|length| &bytes[..length.min(bytes.len())])?;
        let header = elf::header(&bytes)?;
        let object = Self {
            target: elf::target(header),
            version: elf::version(header),
            segments: load::segments(header, &bytes)?,
            exports: OnceLock::new(),
            metadata: OnceLock::new(),
            externals: Vec::new(),
            bytes,
        };
        if object.symbol_table(SHT_DYNSYM)?.is_empty() {
            return Err(Error::damaged(elf::WHAT, "it has no table of dynamic symbols"));
        }
        Ok(object)
    }

    /// Copies the file if it is borrowed.
    pub fn into_owned(self) -> CodeObject<'static> {
        let Self { bytes, target, version, segments, exports, metadata, externals } = self;
        CodeObject { bytes: bytes.into_owned().into(), target, version, segments, exports, metadata, externals }
    }

    /// Gives [`Self::write_image`] the addresses of variables that lie outside the object.
    pub fn with_externals(self, externals: Vec<(String, u64)>) -> Self {
        Self { externals, ..self }
    }

    /// The ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn target(&self) -> &TargetId {
        &self.target
    }

    /// From 3 to 6.
    pub fn version(&self) -> u8 {
        self.version
    }

    /// The bytes that it takes once loaded.
    pub fn image_size(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.addresses.end as usize)
    }

    /// Copies the segments into `image` and relocates them for the address `base`. `image` must already be zero, so
    /// that large zero-filled variables stay untouched.
    ///
    /// # Panics
    /// If `image` is shorter than [`Self::image_size`].
    pub fn write_image(&self, image: &mut [u8], base: u64) -> Result<()> {
        let image = &mut image[..self.image_size()];
        for segment in &self.segments {
            let contents = &self.bytes[segment.file.clone()];
            image[segment.addresses.start as usize..][..contents.len()].copy_from_slice(contents);
        }
        load::relocate(&self.sections()?, &self.bytes, image, base, &self.externals)
    }

    /// The parts of the image that hold instructions.
    pub fn code_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.segments.iter().filter(|segment| segment.executable).map(|segment| segment.addresses.clone())
    }

    /// The file's bytes from `address` in the image to the end of that segment's contents, not relocated.
    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        let segment = self.segments.iter().find(|segment| segment.addresses.contains(&address))?;
        self.bytes[segment.file.clone()].get((address - segment.addresses.start) as usize..)
    }

    /// Finds an exported symbol.
    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        let table = self.symbol_table(SHT_DYNSYM).ok()?;
        let names = table.iter().map(|symbol| table.symbol_name(LE, symbol).unwrap_or_default());
        let candidates = self.exports.get_or_init(|| NameIndex::new(names)).candidates(name);
        candidates
            .filter_map(|position| Symbol::read(&table, &table.symbols()[position], self.image_size()))
            .find(|symbol| symbol.name == name)
    }

    /// The exported variables and kernel descriptors.
    pub fn data_symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.symbols(SHT_DYNSYM).filter(|symbol| symbol.kind == SymbolKind::Object)
    }

    /// The exported variables.
    pub fn variables(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.data_symbols().filter(|symbol| symbol.kernel_name().is_none())
    }

    /// Kernels and device functions, in no particular order. A stripped object names only those that it exports.
    pub fn functions(&self) -> impl Iterator<Item = Symbol<'_>> {
        let stripped = self.symbols(SHT_SYMTAB).next().is_none();
        self.symbols(if stripped { SHT_DYNSYM } else { SHT_SYMTAB })
            .filter(|symbol| symbol.kind == SymbolKind::Function)
    }

    /// Finds a kernel by its (mangled) name, and decodes the metadata of no other.
    pub fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        self.metadata()?.find(&self.bytes, name).map(|record| Kernel::read(record, self)).transpose()
    }

    /// Those that it exports. clang 22 also lists the constructors of device variables, which nothing can launch.
    pub fn kernels(&self) -> Result<impl Iterator<Item = Result<Kernel>>> {
        let all = self.metadata()?.records(&self.bytes).map(|record| Kernel::read(record, self));
        Ok(all.filter(|kernel| !matches!(kernel, Err(Error::UndefinedSymbol(_)))))
    }

    /// The entries of `amdhsa.printf`, as the compiler wrote them.
    pub fn printf_formats(&self) -> Result<&[String]> {
        Ok(&self.metadata()?.printf_formats)
    }

    /// The descriptor behind the symbol `name`, and its address in the image.
    pub(crate) fn descriptor(&self, name: &str) -> Result<(KernelDescriptor, u64)> {
        let address = self.symbol(name).ok_or_else(|| Error::UndefinedSymbol(name.to_owned()))?.address;
        let bytes =
            self.bytes_at(address).and_then(<[u8]>::first_chunk).ok_or(Error::Truncated("kernel descriptor"))?;
        Ok((KernelDescriptor::parse(bytes), address))
    }

    fn metadata(&self) -> Result<&Metadata> {
        self.metadata.get_or_init(|| Metadata::index(&self.sections()?, &self.bytes)).as_ref().map_err(Error::clone)
    }

    fn sections(&self) -> Result<SectionTable<'_, Header>> {
        Ok(elf::header(&self.bytes)?.sections(LE, &*self.bytes)?)
    }

    fn symbol_table(&self, kind: u32) -> Result<SymbolTable<'_, Header>> {
        Ok(self.sections()?.symbols(LE, &self.bytes, kind)?)
    }

    fn symbols(&self, kind: u32) -> impl Iterator<Item = Symbol<'_>> {
        let table = self.symbol_table(kind).unwrap_or_default();
        table.symbols().iter().filter_map(move |symbol| Symbol::read(&table, symbol, self.image_size()))
    }
}
