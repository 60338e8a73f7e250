//! A compiled kernel as the cache holds it.

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use super::Subject;
use crate::native::{NativeCode, Prospects};

pub struct Stored {
    /// The GPU code that it was made from, counted from the base of the image.
    pub sources: Vec<Range<u64>>,
    pub frame_bytes: u32,
    pub prospects: Prospects,
    pub call_paths: Vec<Vec<u64>>,
    pub machine_code: Vec<u8>,
}

impl Stored {
    pub fn load(&self) -> Result<NativeCode, String> {
        let mut code = NativeCode::new(&self.machine_code, self.frame_bytes, self.call_paths.clone())
            .map_err(|error| format!("no executable memory: {error}"))?;
        code.prospects = self.prospects.clone();
        Ok(code)
    }

    fn digest(&self, subject: &Subject) -> u128 {
        let mut hash = Xxh3::new();
        for range in &self.sources {
            let code = subject.code_from(range.start).unwrap_or_default();
            hash.update(&code[..code.len().min((range.end - range.start) as usize)]);
        }
        hash.digest128()
    }

    /// Words (the digest of the sources, the frame's size, the prospects, the ranges, the call paths), then the code. Each list starts
    /// with its length.
    pub fn encode(&self, subject: &Subject) -> Vec<u8> {
        let digest = self.digest(subject);
        let Prospects { may_unroll, ref deciding_arguments, lines } = self.prospects;
        let numbers = [self.frame_bytes, may_unroll.into(), lines, deciding_arguments.len() as u32];
        let numbers = numbers.iter().chain(deciding_arguments).map(|&number| u64::from(number));
        let words =
            [digest as u64, (digest >> 64) as u64].into_iter().chain(numbers).chain([self.sources.len() as u64]);
        let words = words.chain(self.sources.iter().flat_map(|range| [range.start, range.end]));
        let paths = self.call_paths.iter().flat_map(|path| [path.len() as u64].into_iter().chain(path.iter().copied()));
        let words = words.chain([self.call_paths.len() as u64]).chain(paths);
        words.flat_map(u64::to_le_bytes).chain(self.machine_code.iter().copied()).collect()
    }

    /// `None` if it was made from other code than the subject's.
    pub fn decode(mut bytes: &[u8], subject: &Subject) -> Option<Self> {
        let mut word = || Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?));
        let digest = u128::from(word()?) | u128::from(word()?) << 64;
        let (frame_bytes, may_unroll, lines) = (word()? as u32, word()? != 0, word()? as u32);
        let deciding_arguments = (0..word()?).map(|_| Some(word()? as u32)).collect::<Option<_>>()?;
        let prospects = Prospects { may_unroll, deciding_arguments, lines };
        let sources = (0..word()?).map(|_| Some(word()?..word()?)).collect::<Option<_>>()?;
        let call_paths = (0..word()?).map(|_| (0..word()?).map(|_| word()).collect()).collect::<Option<_>>()?;
        Some(Self { sources, frame_bytes, prospects, call_paths, machine_code: bytes.to_vec() })
            .filter(|stored| stored.digest(subject) == digest)
    }
}
