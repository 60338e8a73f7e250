//! What programs hand to HIP: a bundle, a compressed bundle or a bare code object.

use std::borrow::Cow;
use std::ops::Range;

use target::{Target, TargetId};

use crate::bundle::{self, Contents};
use crate::compressed::{self, Compressed};
use crate::reader::{Cursor, Prefix, exactly, starts_with};
use crate::{CodeObject, Error, Result, elf};

/// Where a translation unit's code objects are in a process.
#[derive(Clone, Copy)]
pub enum FatBinary {
    /// In the image at this address.
    Embedded(u64),
    /// In the kpack archives that the reference at this address names.
    Packed { reference: u64, unit: u32 },
}

#[derive(Debug)]
pub struct Image<'a> {
    storage: Storage<'a>,
    entries: Vec<BundleEntry>,
}

#[derive(Debug)]
enum Storage<'a> {
    Plain(&'a [u8]),
    Compressed(Compressed<'a>),
}

/// The code for one target.
#[derive(Clone, Debug)]
pub struct BundleEntry {
    pub target: TargetId,
    range: Range<u64>,
}

impl<'a> Image<'a> {
    /// Reads the image at the start of `bytes`. More may follow it.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Self::from_prefix(|length| &bytes[..length.min(bytes.len())])
    }

    /// The bare code objects that lie anywhere among `bytes`, as OpenMP's compilers leave them in a section.
    pub fn embedded_in(bytes: &'a [u8]) -> Vec<Self> {
        let (mut images, mut rest) = (Vec::new(), bytes);
        while let Some(start) = memchr::memmem::find(rest, elf::IDENTITY) {
            let image = Self::parse(&rest[start..]).ok();
            rest = &rest[start + image.as_ref().map_or(1, Self::size)..];
            images.extend(image);
        }
        images
    }

    /// Reads an image of unknown length, such as one behind a bare pointer. `prefix(n)` gives its first `n` bytes, or
    /// fewer if no more can be read. A sound image is never asked for more than the rest of its last memory page.
    pub fn from_prefix(prefix: impl Fn(usize) -> &'a [u8]) -> Result<Self> {
        let prefix: Prefix<'_, 'a> = &prefix;
        if starts_with(prefix, &object::elf::ELFMAG) {
            let bytes = elf::whole_file(prefix)?;
            let entry = BundleEntry { target: elf::target(elf::header(bytes)?), range: 0..bytes.len() as u64 };
            Ok(Self { storage: Storage::Plain(bytes), entries: vec![entry] })
        } else if starts_with(prefix, bundle::MAGIC) {
            let contents = Contents::read(&mut Cursor::new(prefix, 0))?;
            Self::from_bundle(Storage::Plain(exactly(prefix, contents.size, bundle::WHAT)?), contents)
        } else if starts_with(prefix, compressed::MAGIC) {
            let compressed = Compressed::read(prefix)?;
            let contents = Contents::read(&mut compressed.stream()?)?;
            if contents.size > compressed.inflated_size {
                return Err(Error::Truncated(compressed::WHAT));
            }
            Self::from_bundle(Storage::Compressed(compressed), contents)
        } else {
            Err(Error::Unrecognized)
        }
    }

    fn from_bundle(storage: Storage<'a>, contents: Contents) -> Result<Self> {
        let mut entries = Vec::new();
        for part in contents.parts.into_iter().filter(bundle::Part::is_gpu_code) {
            let target = match (part.target(), &storage) {
                (Some(target), _) => target,
                (None, Storage::Plain(_)) => elf::target(elf::header(&storage.get(part.range.clone())?)?),
                // Reading each entry's header would inflate the bundle once for each.
                (None, _) => part
                    .target_of_triple()
                    .ok_or_else(|| Error::damaged(compressed::WHAT, "an entry names no processor"))?,
            };
            entries.push(BundleEntry { target, range: part.range });
        }
        Ok(Self { storage, entries })
    }

    /// The bytes that it takes in its file.
    pub fn size(&self) -> usize {
        match self.storage {
            Storage::Plain(bytes) => bytes.len(),
            Storage::Compressed(compressed) => compressed.size,
        }
    }

    /// Whether it is a code object with no bundle around it.
    pub fn is_bare(&self) -> bool {
        matches!(self.storage, Storage::Plain(bytes) if bytes.starts_with(&object::elf::ELFMAG))
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.storage, Storage::Compressed(_))
    }

    pub fn entries(&self) -> &[BundleEntry] {
        &self.entries
    }

    pub fn targets(&self) -> Vec<TargetId> {
        self.entries.iter().map(|entry| entry.target.clone()).collect()
    }

    /// The code that suits `target` best, or [`Error::NoCode`].
    pub fn code_for(&self, target: &Target) -> Result<CodeObject<'a>> {
        let fits = self.entries.iter().filter_map(|entry| Some((target.fit(&entry.target)?, entry)));
        match fits.max_by_key(|&(fit, _)| fit) {
            Some((_, entry)) => self.code(entry),
            None => Err(Error::NoCode { wanted: *target, available: self.targets() }),
        }
    }

    pub fn spirv_entry(&self) -> Option<&BundleEntry> {
        self.entries.iter().find(|entry| entry.target.is_spirv())
    }

    /// The module in such an entry.
    pub fn spirv(&self, entry: &BundleEntry) -> Result<Cow<'a, [u8]>> {
        let module = self.storage.get(entry.range.clone())?;
        let is_spirv = module.starts_with(bundle::SPIRV_MAGIC);
        is_spirv.then_some(module).ok_or_else(|| Error::damaged(bundle::WHAT, "its entry for SPIR-V holds none"))
    }

    pub fn code(&self, entry: &BundleEntry) -> Result<CodeObject<'a>> {
        CodeObject::parse(self.storage.get(entry.range.clone())?)
    }
}

impl<'a> Storage<'a> {
    fn get(&self, range: Range<u64>) -> Result<Cow<'a, [u8]>> {
        match self {
            Self::Plain(bytes) => {
                bytes.get(range.start as usize..range.end as usize).map(Cow::from).ok_or(Error::Truncated(bundle::WHAT))
            }
            Self::Compressed(compressed) => compressed.inflate(range).map(Cow::from),
        }
    }
}
