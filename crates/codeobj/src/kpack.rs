//! kpack archives, in which AMD's newer libraries keep their code objects, and a library's reference to them.

use std::io::Read;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use target::TargetId;

use crate::error::within_limit;
use crate::message_pack::Values;
use crate::reader::{integer, stream_error};
use crate::{CodeObject, Error, Result, elf, limits};

const ARCHIVE: &str = "kpack archive";
const REFERENCE: &str = "reference to kpack archives";

/// What a library holds in place of its bundles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KpackReference {
    /// The library's name in the archives, such as `lib/librocblas.so.5`.
    pub library: String,
    /// Relative ones count from the library's folder.
    pub search_paths: Vec<String>,
}

impl KpackReference {
    /// It stands in a search path for the name of a target.
    pub const PLACEHOLDER: &str = "@GFXARCH@";

    /// Reads the reference at the start of `bytes`. More may follow it.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut library, mut search_paths) = (None, Vec::new());
        let mut values = Values(&bytes[..bytes.len().min(limits::KPACK_REFERENCE_BYTES as usize)]);
        let read = values.map(|key, value| match key {
            b"kernel_name" => value.string().map(|name| library = Some(name)),
            b"kpack_search_paths" => value.array(|path| path.string().map(|path| search_paths.push(path))),
            _ => value.skip(),
        });
        read.map_err(|error| error.about(REFERENCE))?;
        match library {
            Some(library) if !search_paths.is_empty() => Ok(Self { library, search_paths }),
            _ => Err(Error::damaged(REFERENCE, "it lacks the library's name or the search paths")),
        }
    }
}

/// Parsing reads the table of contents alone, so `B` may be a mapped file of any size.
#[derive(Debug)]
pub struct KpackArchive<B> {
    bytes: B,
    /// By library, in the order of their units.
    libraries: FxHashMap<String, Vec<KpackEntry>>,
    storage: Storage,
}

/// One translation unit's code for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KpackEntry {
    /// The place of the unit's wrapper among the library's.
    pub unit: u32,
    pub target: TargetId,
    ordinal: u32,
    inflated_size: u64,
}

#[derive(Debug)]
enum Storage {
    Plain(Vec<Range<u64>>),
    /// Each frame's length stands before it, so finding the frames touches pages all over the file.
    Zstd {
        all: Range<u64>,
        frames: OnceLock<Result<Vec<Range<u64>>>>,
    },
}

impl KpackArchive<()> {
    pub const MAGIC: &[u8; 4] = b"KPAK";
}

impl<B: AsRef<[u8]>> KpackArchive<B> {
    pub fn parse(bytes: B) -> Result<Self> {
        let file = bytes.as_ref();
        let mut header = file.strip_prefix(KpackArchive::MAGIC).ok_or(Error::NotKpack)?;
        let mut field = |size| integer(&mut header, size).map_err(stream_error(ARCHIVE));
        let (version, table_offset) = (field(4)?, field(8)?);
        if version != 1 {
            return Err(Error::Unsupported(format!("kpack version {version}")));
        }
        let table = file.get(table_offset as usize..).filter(|it| !it.is_empty()).ok_or(Error::Truncated(ARCHIVE))?;
        within_limit("a kpack archive's table of contents", table.len() as u64, limits::KPACK_TABLE_BYTES)?;
        let (libraries, storage) = read_table(table).map_err(|error| error.about(ARCHIVE))?;
        Ok(Self { bytes, libraries, storage })
    }

    /// In alphabetical order.
    pub fn libraries(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.libraries.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    /// In the order of their units.
    pub fn entries(&self, library: &str) -> &[KpackEntry] {
        self.libraries.get(library).map_or(&[], Vec::as_slice)
    }

    pub fn entry(&self, library: &str, unit: u32, target: &TargetId) -> Option<&KpackEntry> {
        let entries = self.entries(library);
        let from_unit = &entries[entries.partition_point(|entry| entry.unit < unit)..];
        from_unit.iter().take_while(|entry| entry.unit == unit).find(|entry| entry.target == *target)
    }

    /// Copies or inflates this one code object.
    pub fn code(&self, entry: &KpackEntry) -> Result<CodeObject<'static>> {
        let stored = |ranges: &[Range<u64>]| match ranges.get(entry.ordinal as usize) {
            Some(range) => self.part(range),
            None => Err(Error::damaged(ARCHIVE, "an entry's ordinal is out of range")),
        };
        let object = match &self.storage {
            Storage::Plain(blobs) => {
                let blob = stored(blobs)?;
                CodeObject::parse(read_object(blob, blob.len() as u64)?)?
            }
            Storage::Zstd { all, frames } => {
                let frames = frames.get_or_init(|| self.find_frames(all)).as_ref().map_err(Error::clone)?;
                let stream = zstd::Decoder::with_buffer(stored(frames)?).map_err(stream_error(ARCHIVE))?;
                CodeObject::parse(read_object(stream.single_frame(), entry.inflated_size)?)?
            }
        };
        if object.target().processor != entry.target.processor {
            let why = format!("its entry for {} holds code for {}", entry.target, object.target());
            return Err(Error::damaged(ARCHIVE, why));
        }
        Ok(object)
    }

    fn part(&self, range: &Range<u64>) -> Result<&[u8]> {
        self.bytes.as_ref().get(range.start as usize..range.end as usize).ok_or(Error::Truncated(ARCHIVE))
    }

    fn find_frames(&self, all: &Range<u64>) -> Result<Vec<Range<u64>>> {
        let (mut rest, failed) = (self.part(all)?, stream_error(ARCHIVE));
        let count = within_entry_limit(integer(&mut rest, 4).map_err(failed)?)?;
        let next = |_| {
            let length = integer(&mut rest, 4).map_err(failed)?;
            let start = all.end - rest.len() as u64;
            rest.split_off(..length as usize).map(|_| start..start + length).ok_or(Error::Truncated(ARCHIVE))
        };
        (0..count).map(next).collect()
    }
}

fn within_entry_limit(count: u64) -> Result<usize> {
    within_limit("a kpack archive's number of entries", count, limits::KPACK_ENTRIES)
}

/// Stops early if the stream starts with no code object. It is read to its end, where zstd keeps a checksum.
fn read_object(stream: impl Read, size: u64) -> Result<Vec<u8>> {
    within_limit("a code object's inflated size", size, limits::INFLATED_OBJECT_BYTES)?;
    let (mut stream, mut bytes) = (stream.take(size + 1), Vec::new());
    stream.by_ref().take(elf::HEADER_BYTES).read_to_end(&mut bytes).map_err(stream_error(ARCHIVE))?;
    elf::header(&bytes)?;
    stream.read_to_end(&mut bytes).map_err(stream_error(ARCHIVE))?;
    let is_whole = bytes.len() as u64 == size;
    is_whole.then_some(bytes).ok_or_else(|| Error::damaged(ARCHIVE, "an entry does not have its stated size"))
}

fn read_table(table: &[u8]) -> Result<(FxHashMap<String, Vec<KpackEntry>>, Storage)> {
    let (mut scheme, mut blobs, mut zstd_offset, mut zstd_size) = (&b"none"[..], Vec::new(), 0, 0);
    let mut libraries = None;
    Values(table).map(|key, value| match key {
        b"toc" => read_entries(value).map(|read| libraries = Some(read)),
        b"compression_scheme" => value.bytes().map(|name| scheme = name),
        b"zstd_offset" => value.wide_integer().map(|offset| zstd_offset = offset),
        b"zstd_size" => value.wide_integer().map(|size| zstd_size = size),
        b"blobs" => value.array(|blob| {
            let [offset, size] = numbers(blob, [b"offset", b"size"])?;
            blobs.push(offset..offset.saturating_add(size));
            within_entry_limit(blobs.len() as u64).map(drop)
        }),
        _ => value.skip(),
    })?;
    let storage = match scheme {
        b"none" => Storage::Plain(blobs),
        b"zstd-per-kernel" => {
            Storage::Zstd { all: zstd_offset..zstd_offset.saturating_add(zstd_size), frames: OnceLock::new() }
        }
        other => return Err(Error::Unsupported(format!("the compression scheme \"{}\"", other.escape_ascii()))),
    };
    Ok((libraries.ok_or_else(|| Error::damaged(ARCHIVE, "it has no table of contents"))?, storage))
}

/// Each key is a library's name, `#` and a unit's number. AMD's first archives have no numbers.
fn read_entries(units: &mut Values<'_>) -> Result<FxHashMap<String, Vec<KpackEntry>>> {
    let (mut libraries, mut count) = (FxHashMap::<_, Vec<_>>::default(), 0);
    units.map(|key, targets| {
        let key = String::from_utf8_lossy(key);
        let numbered = key.rsplit_once('#').and_then(|(library, unit)| Some((library, unit.parse().ok()?)));
        let (library, unit) = numbered.unwrap_or((&key, 0));
        let mut entries = Vec::new();
        targets.map(|target, fields| {
            count += 1;
            within_entry_limit(count)?;
            let [ordinal, inflated_size] = numbers(fields, [b"ordinal", b"original_size"])?;
            let ordinal = ordinal.try_into().unwrap_or(u32::MAX);
            // A target with a feature that is unknown here suits no GPU.
            let target = TargetId::parse(&String::from_utf8_lossy(target));
            entries.extend(target.map(|target| KpackEntry { unit, target, ordinal, inflated_size }));
            Ok(())
        })?;
        if !entries.is_empty() {
            libraries.entry(library.to_owned()).or_default().append(&mut entries);
        }
        Ok(())
    })?;
    libraries.values_mut().for_each(|entries| entries.sort_by_key(|entry| entry.unit));
    Ok(libraries)
}

/// Reads a map, of which only these fields matter. One that is missing is 0.
fn numbers<const N: usize>(map: &mut Values<'_>, names: [&[u8]; N]) -> Result<[u64; N]> {
    let mut numbers = [0; N];
    map.map(|key, value| match names.iter().position(|&name| name == key) {
        Some(index) => value.wide_integer().map(|number| numbers[index] = number),
        None => value.skip(),
    })?;
    Ok(numbers)
}
