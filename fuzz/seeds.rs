//! `seeds FOLDER BUNDLE...` cuts compiled bundles into first inputs, in a subfolder for each target.

use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use codeobj::{CodeObject, Image};
use rosehip_fuzz::Kernel;
use target::GPUS;

/// Short inputs run fast, so long kernels are cut up.
const PIECE_BYTES: usize = 512;

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let folder = paths.next().ok_or("usage: seeds FOLDER BUNDLE...")?;
    for path in paths {
        let bytes = fs::read(path)?;
        save(&folder.join("bundle"), &bytes)?;
        let image = Image::parse(&bytes)?;
        for entry in image.entries() {
            let object = image.code(entry)?;
            save(&folder.join("code_object"), object.bytes())?;
            for piece in pieces(&object).ok_or("a code object cannot be read")? {
                save(&folder.join("decoder"), &piece.to_bytes())?;
                save(&folder.join("lifter"), &piece.to_bytes())?;
            }
        }
    }
    Ok(())
}

fn pieces<'a>(object: &'a CodeObject<'_>) -> Option<Vec<Kernel<'a>>> {
    let architecture = GPUS.iter().find(|gpu| gpu.name == object.target().processor)?.architecture;
    let mut pieces = Vec::new();
    for kernel in object.kernels().ok()?.flatten() {
        let descriptor = object.bytes_at(kernel.descriptor_address)?.first_chunk()?;
        let symbol = object.symbol(&kernel.name)?;
        let code = object.bytes_at(symbol.address)?.get(..symbol.size as usize)?;
        pieces.extend(code.chunks(PIECE_BYTES).take(4).map(|code| Kernel { architecture, descriptor, code }));
    }
    Some(pieces)
}

fn save(folder: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes))), bytes)
}
