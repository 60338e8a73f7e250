//! `rosehip inspect`: lists the GPU code in a file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use codeobj::{Error, Image, KpackArchive, KpackEntry, KpackReference};
use fatbin::PackedLibrary;
use object::elf::ELFMAG;
use settings::Settings;
use target::Target;

use crate::executable::{self, Executable};
use crate::listing::Listing;

pub fn command() -> Command {
    let arch = Arg::new("arch").long("arch").value_name("GPU").help("Show only the code that this GPU would run");
    Command::new("inspect")
        .about("Lists the code objects and kernels in a program, library, bundle, kpack archive or code object")
        .arg(arch.value_parser(value_parser!(Target)))
        .arg(
            Arg::new("name")
                .long("name")
                .value_name("TEXT")
                .help("Show only the kernels and symbols whose names contain this text"),
        )
        .arg(
            Arg::new("disassemble")
                .long("disassemble")
                .action(ArgAction::SetTrue)
                .help("Also print each kernel's instructions"),
        )
        .arg(
            Arg::new("ir")
                .long("ir")
                .action(ArgAction::SetTrue)
                .help("Print each kernel in rosehip's intermediate representation"),
        )
        .arg(Arg::new("ptx").long("ptx").action(ArgAction::SetTrue).help("Print each kernel as PTX for an NVIDIA H100"))
        .arg(
            Arg::new("file")
                .value_name("FILE")
                .help("The file to look into")
                .required(true)
                .value_parser(value_parser!(PathBuf)),
        )
}

pub fn inspect(arguments: &ArgMatches, out: &mut dyn Write) -> Result<()> {
    let path = arguments.get_one::<PathBuf>("file").expect("clap requires a file");
    let filter = arguments.get_one::<String>("name").map(String::as_str);
    let [disassemble, ir, ptx] = ["disassemble", "ir", "ptx"].map(|flag| arguments.get_flag(flag));
    let listing = Listing { filter, disassemble, ir, ptx };
    let mut list = || {
        let file = executable::map(path)?;
        let target = arguments.get_one("arch");
        if file.starts_with(KpackArchive::MAGIC) {
            let archive = KpackArchive::parse(&*file)?;
            let listed = list_archive(&archive, &archive.libraries(), target, &listing, out)?;
            ensure!(listed > 0, "the archive has no code{}", for_target(target));
            Ok(())
        } else if let Some(reference) = kpack_reference(&file) {
            list_packed(path, reference?, target, &listing, out)
        } else {
            list(&images(&file)?, target, &listing, out)
        }
    };
    list().with_context(|| path.display().to_string())
}

/// The file itself, or the bundles of a host program, which has one for each source file.
fn images(file: &[u8]) -> Result<Vec<Image<'_>>> {
    let mut rest = match Image::parse(file) {
        Err(Error::Unrecognized) if file.starts_with(&ELFMAG) => fat_binary(file)?,
        Ok(image) if image.is_bare() => return Ok(vec![image]),
        _ => file,
    };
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
    let section = Executable::parse(file).context(damaged)?.section(".hip_fatbin");
    section.context("no GPU code: it has no .hip_fatbin section")?.context(damaged)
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
    let section = Executable::parse(file).ok()?.section(".rocm_kpack_ref")?;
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
