//! A program whose bundle tests can take out and replace.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use codeobj::Image;
use harness::Build;
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

pub struct Program(Vec<u8>);

impl Program {
    pub fn new() -> Self {
        Self(fs::read(Build::new("loading/packed.hip").targets(&["gfx90a", "gfx1201"]).program()).unwrap())
    }

    fn find(&self, name: &str) -> Range<usize> {
        let sections = FileHeader64::<LE>::parse(&*self.0).unwrap().sections(LE, &*self.0).unwrap();
        let (start, size) = sections.section_by_name(LE, name.as_bytes()).unwrap().1.file_range(LE).unwrap();
        start as usize..(start + size) as usize
    }

    pub fn section(&mut self, name: &str) -> &mut [u8] {
        let range = self.find(name);
        &mut self.0[range]
    }

    pub fn code(&self, processor: &str) -> Vec<u8> {
        let image = Image::parse(&self.0[self.find(".hip_fatbin")]).unwrap();
        image.code_for(&processor.parse().unwrap()).unwrap().bytes().to_vec()
    }

    pub fn replace_bundle(&mut self, bytes: &[u8]) {
        let section = self.section(".hip_fatbin");
        section.fill(0);
        section[..bytes.len()].copy_from_slice(bytes);
    }

    pub fn save(&self, folder: &Path) -> PathBuf {
        fs::create_dir_all(folder).unwrap();
        let path = crate::images::write(folder, "program", &self.0);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }
}
