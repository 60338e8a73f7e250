//! Debug information.

use std::io::Read;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use addr2line::Context;
use gimli::{EndianArcSlice, LittleEndian, Reader, SectionId};
use object::{CompressedData, CompressionFormat, Object, ObjectSection};
use parking_lot::Mutex;
use report::Frame;

use crate::Declarations;
use crate::debug_info::DebugInfo;

/// A compressed section that claims to be larger is taken for damaged.
const MOST_SECTION_BYTES: u64 = 4 << 30;
/// Those that lines and inlined calls need. Of the others, which can be far larger, only GPU code gets its location lists.
const NEEDED: [SectionId; 10] = {
    use SectionId::*;
    [
        DebugAbbrev,
        DebugAddr,
        DebugAranges,
        DebugInfo,
        DebugLine,
        DebugLineStr,
        DebugRanges,
        DebugRngLists,
        DebugStr,
        DebugStrOffsets,
    ]
};
const LOCATION_LISTS: [SectionId; 2] = [SectionId::DebugLoc, SectionId::DebugLocLists];

pub type Section = EndianArcSlice<LittleEndian>;

pub struct Dwarf {
    sections: Arc<gimli::Dwarf<Section>>,
    context: Mutex<Context<Section>>,
}

impl Dwarf {
    pub fn load<'a>(elf: &impl Object<'a>) -> Option<Self> {
        let is_for_host = elf.architecture() == object::Architecture::X86_64;
        let is_needed = |id| NEEDED.contains(&id) || !is_for_host && LOCATION_LISTS.contains(&id);
        let section = |id: SectionId| {
            let found = elf.section_by_name(id.name()).filter(|_| is_needed(id));
            let bytes = found.and_then(|section| inflated(section.compressed_data().ok()?)).unwrap_or_default();
            Ok::<_, gimli::Error>(Section::new(bytes.into(), LittleEndian))
        };
        let sections = Arc::new(gimli::Dwarf::load(section).ok()?);
        Some(Self { context: Mutex::new(Context::from_arc_dwarf(sections.clone()).ok()?), sections })
    }

    /// Each is marked as inlined, and comes with its column if that is known.
    pub fn frames(&self, address: u64) -> Vec<(Frame, Option<u32>)> {
        self.ask(|context| {
            let mut found = context.find_frames(address).skip_all_loads().ok()?;
            let frames =
                std::iter::from_fn(|| found.next().ok()?).map(|addr2line::Frame { function, location, .. }| {
                    let location = location.filter(|location| location.line.is_some());
                    let frame = Frame {
                        function: function.and_then(|function| Some(function.raw_name().ok()?.into_owned())),
                        file: location.as_ref().and_then(|location| location.file).map(tidied),
                        line: location.as_ref().and_then(|location| location.line),
                        inlined: true,
                        ..Frame::default()
                    };
                    (frame, location.and_then(|location| location.column).filter(|&column| column > 0))
                });
            Some(frames.collect())
        })
    }

    pub fn declarations(&self) -> Declarations {
        self.ask(|_| Some(Declarations::read(&self.sections)))
    }

    pub fn debug_info(&self) -> DebugInfo {
        self.ask(|_| Some(DebugInfo::read(self.sections.clone())))
    }

    /// The file that the first unit was compiled from.
    pub fn first_source(&self) -> Option<PathBuf> {
        self.ask(|_| {
            let unit = self.sections.unit(self.sections.units().next().ok()??).ok()?;
            let path = |text: &Section| Some(PathBuf::from(&*text.to_string_lossy().ok()?));
            Some(Some(unit.comp_dir.as_ref().and_then(path).unwrap_or_default().join(path(unit.name.as_ref()?)?)))
        })
    }

    pub fn line_ranges(&self) -> Vec<Range<u64>> {
        self.ask(|context| {
            let rows = context.find_location_range(0, u64::MAX).ok()?;
            let rows = rows.filter(|(.., location)| location.line.is_some());
            Some(rows.map(|(start, size, _)| crate::span(start, size)).collect())
        })
    }

    /// Damaged information gives no answer, even where it makes the parser panic.
    fn ask<T: Default>(&self, question: impl FnOnce(&Context<Section>) -> Option<T>) -> T {
        catch_unwind(AssertUnwindSafe(|| question(&self.context.lock()))).ok().flatten().unwrap_or_default()
    }
}

fn inflated(CompressedData { format, data, uncompressed_size }: CompressedData<'_>) -> Option<Vec<u8>> {
    let reader: Box<dyn Read> = match format {
        CompressionFormat::None => return Some(data.to_vec()),
        CompressionFormat::Zlib => Box::new(flate2::read::ZlibDecoder::new(data)),
        CompressionFormat::Zstandard => Box::new(zstd::Decoder::new(data).ok()?),
        _ => return None,
    };
    let mut bytes = Vec::new();
    reader.take(uncompressed_size.min(MOST_SECTION_BYTES)).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Without `/./`, so that a file has one name.
pub fn tidied(path: &str) -> String {
    PathBuf::from(path).components().collect::<PathBuf>().to_string_lossy().into_owned()
}
