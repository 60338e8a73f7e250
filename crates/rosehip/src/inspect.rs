//! `rosehip inspect`: lists the GPU code in a file.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use codeobj::{ArgumentKind, CodeObject, Error, Image, Kernel};
use memmap2::Mmap;
use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use target::Target;

pub fn command() -> Command {
    let arch = Arg::new("arch").long("arch").value_name("GPU").help("Only the code that this GPU would run");
    Command::new("inspect")
        .about("Lists the code objects and kernels in a program, library, bundle or code object")
        .arg(arch.value_parser(value_parser!(Target)))
        .arg(Arg::new("file").value_name("FILE").required(true).value_parser(value_parser!(PathBuf)))
}

pub fn inspect(arguments: &ArgMatches, out: &mut dyn Write) -> Result<()> {
    let path = arguments.get_one::<PathBuf>("file").expect("clap requires a file");
    let mut list = || {
        ensure!(path.metadata()?.is_file(), "not a regular file");
        // SAFETY: the mapping is only read, and like any reader of mapped files we assume that nobody writes to it.
        let file = unsafe { Mmap::map(&File::open(path)?) }?;
        list(&images(&file)?, arguments.get_one("arch"), out)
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
    let sections = FileHeader64::<LE>::parse(file).and_then(|header| header.sections(LE, file)).context(damaged)?;
    match sections.section_by_name(LE, b".hip_fatbin") {
        Some((_, section)) => section.data(LE, file).context(damaged),
        None => bail!("no GPU code: it has no .hip_fatbin section"),
    }
}

fn list(images: &[Image<'_>], target: Option<&Target>, out: &mut dyn Write) -> Result<()> {
    let (mut listed, mut lack) = (false, None);
    for (number, image) in (1..).zip(images) {
        if !image.is_bare() {
            let kind = if image.is_compressed() { "compressed bundle" } else { "bundle" };
            writeln!(out, "{kind} {number} of {}: {} bytes", images.len(), image.size())?;
        }
        match target.map(|target| image.code_for(target)) {
            Some(Err(error @ Error::NoCode { .. })) => {
                lack = Some(error);
                continue;
            }
            Some(object) => list_object(&object?, out)?,
            None => {
                for entry in image.entries() {
                    if entry.target.processor == "amdgcnspirv" {
                        writeln!(out, "{}: SPIR-V, which rosehip cannot run", entry.target)?;
                    } else {
                        list_object(&image.code(entry).with_context(|| entry.target.to_string())?, out)?;
                    }
                }
            }
        }
        listed = true;
    }
    lack.filter(|_| !listed).map_or(Ok(()), |error| Err(error.into()))
}

fn list_object(object: &CodeObject<'_>, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{}: code object v{}, {} bytes", object.target(), object.version(), object.bytes().len())?;
    for kernel in object.kernels()? {
        let kernel = kernel?;
        writeln!(out, "  kernel {}", kernel.name.escape_debug())?;
        if let Some(signature) = demangled(&kernel.name) {
            writeln!(out, "    {}", signature.escape_debug())?;
        }
        writeln!(out, "    {}", resources(&kernel))?;
    }
    for variable in object.variables() {
        writeln!(out, "  variable {}: {} bytes", variable.name.escape_debug(), variable.size)?;
    }
    Ok(())
}

fn demangled(name: &str) -> Option<String> {
    cpp_demangle::Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?).ok()?.demangle().ok()
}

fn resources(kernel: &Kernel) -> String {
    let Kernel { descriptor, vgprs, sgprs, max_workgroup_size, .. } = kernel;
    let explicit = kernel.arguments.iter().filter(|argument| !matches!(argument.kind, ArgumentKind::Hidden(_)));
    format!(
        "wave{}, arguments {}, VGPRs {vgprs}, SGPRs {sgprs}, LDS {} B, scratch {} B{}, block up to {max_workgroup_size}",
        descriptor.wave_size().lanes(),
        explicit.count(),
        descriptor.lds_bytes(),
        descriptor.scratch_bytes(),
        if kernel.uses_dynamic_stack { " and a dynamic stack" } else { "" },
    )
}
