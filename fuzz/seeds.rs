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
            for is_compressed in [false, true] {
                save(&folder.join("kpack"), &archive(&object, is_compressed)?)?;
            }
            for piece in pieces(&object).ok_or("a code object cannot be read")? {
                save(&folder.join("decoder"), &piece.to_bytes())?;
                save(&folder.join("lifter"), &piece.to_bytes())?;
            }
        }
    }
    Ok(())
}

/// A kpack archive whose one entry is the object.
fn archive(object: &CodeObject<'_>, is_compressed: bool) -> io::Result<Vec<u8>> {
    let text = |text: &str| [&[0xd9, text.len() as u8], text.as_bytes()].concat();
    let number = |number: usize| [&[0xcf][..], &number.to_be_bytes()].concat();
    let map = |fields: &[(&str, Vec<u8>)]| {
        let pairs = fields.iter().flat_map(|(key, value)| [text(key), value.clone()].concat());
        [0x80 + fields.len() as u8].into_iter().chain(pairs).collect::<Vec<_>>()
    };
    let (scheme, data) = if is_compressed {
        let frame = zstd::bulk::compress(object.bytes(), 3)?;
        ("zstd-per-kernel", [[1, frame.len() as u32].map(u32::to_le_bytes).as_flattened(), &frame].concat())
    } else {
        ("none", object.bytes().to_vec())
    };
    let entry = map(&[("ordinal", number(0)), ("original_size", number(object.bytes().len()))]);
    let table = map(&[
        ("toc", map(&[("lib/a.so#0", map(&[(&object.target().to_string(), entry)]))])),
        ("compression_scheme", text(scheme)),
        ("blobs", [vec![0x91], map(&[("offset", number(16)), ("size", number(data.len()))])].concat()),
        ("zstd_offset", number(16)),
        ("zstd_size", number(data.len())),
    ]);
    Ok([b"KPAK\x01\0\0\0", &(16 + data.len()).to_le_bytes()[..], &data, &table].concat())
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
