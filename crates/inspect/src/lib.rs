//! The work of `rosehip inspect`: finding the GPU code in a file, and listing it.

mod listing;
mod translation;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use codeobj::{CodeObject, Error, Image, KpackArchive, KpackEntry, KpackReference};
use fatbin::PackedLibrary;
use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use settings::Settings;
use target::{Architecture, Target};

pub use crate::listing::Listing;

/// `file` is what `path` holds. With a `target`, only the code that it would run is listed.
pub fn list_file(
    file: &[u8],
    path: &Path,
    target: Option<&Target>,
    listing: &Listing<'_>,
    out: &mut dyn Write,
) -> Result<()> {
    if file.starts_with(KpackArchive::MAGIC) {
        let archive = KpackArchive::parse(file)?;
        let listed = list_archive(&archive, &archive.libraries(), target, listing, out)?;
        ensure!(listed > 0, "the archive has no code{}", for_target(target));
        Ok(())
    } else if let Some(reference) = kpack_reference(file) {
        list_packed(path, reference?, target, listing, out)
    } else {
        list(&images(file)?, target, listing, out)
    }
}

/// The first code object of each image in a file. What cannot be read is left out.
pub fn code_objects(file: &[u8]) -> Vec<(Architecture, CodeObject<'static>)> {
    let of_image = |image: &Image<'_>| {
        let mut machine_code = image.entries().iter().filter(|entry| !entry.target.is_spirv());
        machine_code.find_map(|entry| {
            let object = image.code(entry).ok()?;
            Some((listing::gpu_of(&object)?.architecture, object.into_owned()))
        })
    };
    images(file).unwrap_or_default().iter().filter_map(of_image).collect()
}

/// The outer error is that of the whole ELF file, and the inner one that of the section.
fn section<'a>(file: &'a [u8], name: &str) -> object::Result<Option<object::Result<&'a [u8]>>> {
    let sections = FileHeader64::<LE>::parse(file)?.sections(LE, file)?;
    Ok(sections.section_by_name(LE, name.as_bytes()).map(|(_, section)| section.data(LE, file)))
}

/// The file itself, or the bundles of a host program, which has one for each source file.
fn images(file: &[u8]) -> Result<Vec<Image<'_>>> {
    let bytes = match Image::parse(file) {
        Err(Error::Unrecognized) if file.starts_with(&ELFMAG) => match offloaded(file) {
            images if images.is_empty() => fat_binary(file)?,
            images => {
                let of_hip = fat_binary(file).map_or(Ok(Vec::new()), bundles)?;
                return Ok(of_hip.into_iter().chain(images).collect());
            }
        },
        Ok(image) if image.is_bare() => return Ok(vec![image]),
        _ => file,
    };
    bundles(bytes)
}

/// The code objects of OpenMP or OpenACC.
fn offloaded(file: &[u8]) -> Vec<Image<'_>> {
    let find = |name: &str| section(file, name).ok()??.ok();
    codeobj::offload_section(|name| find(name).is_some()).and_then(find).map(Image::embedded_in).unwrap_or_default()
}

fn bundles(mut rest: &[u8]) -> Result<Vec<Image<'_>>> {
    let mut images = Vec::new();
    loop {
        let image = Image::parse(rest)?;
        rest = &rest[image.size()..];
        images.push(image);
        match rest.iter().position(|&byte| byte != 0) {
            Some(padding) => rest = &rest[padding..],
            None => return Ok(images),
        }
    }
}

fn fat_binary(file: &[u8]) -> Result<&[u8]> {
    let damaged = "the ELF file is damaged or cut short";
    let section = section(file, ".hip_fatbin").context(damaged)?;
    section
        .context("no GPU code: it has no .hip_fatbin section, and none that OpenMP offloads to an AMD GPU")?
        .context(damaged)
}

fn list(images: &[Image<'_>], target: Option<&Target>, listing: &Listing<'_>, out: &mut dyn Write) -> Result<()> {
    let (mut listed, mut lack) = (false, None);
    for (number, image) in (1..).zip(images) {
        if !image.is_bare() {
            let kind = if image.is_compressed() { "compressed bundle" } else { "bundle" };
            writeln!(out, "{kind} {number} of {}: {} bytes", images.len(), image.size())?;
        }
        match target.map(|target| image.code_for(target)) {
            Some(Err(Error::NoCode { .. })) if image.spirv_entry().is_some() => list_spirv(image, out)?,
            Some(Err(error @ Error::NoCode { .. })) => {
                lack = Some(error);
                continue;
            }
            Some(object) => listing.write(&object?, out)?,
            None => {
                for entry in image.entries().iter().filter(|entry| !entry.target.is_spirv()) {
                    listing.write(&image.code(entry).with_context(|| entry.target.to_string())?, out)?;
                }
                list_spirv(image, out)?;
            }
        }
        listed = true;
    }
    lack.filter(|_| !listed).map_or(Ok(()), |error| Err(error.into()))
}

fn list_spirv(image: &Image<'_>, out: &mut dyn Write) -> Result<()> {
    let Some(entry) = image.spirv_entry() else { return Ok(()) };
    let bytes = image.spirv(entry)?.len();
    Ok(writeln!(out, "{}: SPIR-V, {bytes} bytes, which comgr compiles when it is loaded", entry.target)?)
}

fn kpack_reference(file: &[u8]) -> Option<Result<KpackReference>> {
    let section = section(file, ".rocm_kpack_ref").ok()??;
    Some(section.map_err(anyhow::Error::from).and_then(|bytes| Ok(KpackReference::parse(bytes)?)))
}

/// Lists a library's code in each of its archives. One that cannot be read is an error, once the others are listed.
fn list_packed(
    path: &Path,
    reference: KpackReference,
    target: Option<&Target>,
    listing: &Listing<'_>,
    out: &mut dyn Write,
) -> Result<()> {
    let folder = path.canonicalize()?.parent().map(Path::to_owned).unwrap_or_default();
    let library = PackedLibrary { reference, folder, settings: &Settings::from_env()?.kpack };
    ensure!(!library.settings.is_disabled, "its code is in kpack archives, and ROCM_KPACK_DISABLE is set");
    let (mut listed, mut sought, mut is_damaged) = (0, Vec::new(), false);
    for (path, archive) in library.archives() {
        match archive {
            Ok(archive) => {
                writeln!(out, "kpack archive {path:?}")?;
                let names = [library.reference.library.as_str()];
                listed += list_archive(&archive, &names, target, listing, out).with_context(|| format!("{path:?}"))?;
                sought.push(format!("{path:?}"));
            }
            Err(error) => {
                is_damaged |= error.kind() != std::io::ErrorKind::NotFound;
                sought.push(format!("{path:?} ({error})"));
            }
        }
    }
    match sought.join(", ") {
        sought if is_damaged => bail!("not all of its kpack archives can be read: {sought}"),
        sought if listed == 0 => bail!("its kpack archives have no code{}: {sought}", for_target(target)),
        _ => Ok(()),
    }
}

/// Gives the number of code objects that it has listed.
fn list_archive(
    archive: &KpackArchive<impl AsRef<[u8]>>,
    libraries: &[&str],
    target: Option<&Target>,
    listing: &Listing<'_>,
    out: &mut dyn Write,
) -> Result<usize> {
    let mut listed = 0;
    for library in libraries {
        let is_wanted = |entry: &&KpackEntry| target.is_none_or(|target| target.runs(&entry.target));
        for entry in archive.entries(library).iter().filter(is_wanted) {
            let heading = format!("unit {} of {library:?}", entry.unit);
            writeln!(out, "{heading}")?;
            listing.write(&archive.code(entry).context(heading)?, out)?;
            listed += 1;
        }
    }
    Ok(listed)
}

fn for_target(target: Option<&Target>) -> String {
    target.map(|target| format!(" for {target}")).unwrap_or_default()
}
