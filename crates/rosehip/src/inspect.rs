//! `rosehip inspect`: lists the GPU code in a file.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use codeobj::{Error, Image};
use object::elf::ELFMAG;
use target::Target;

use crate::executable::{self, Executable};
use crate::listing::Listing;

pub fn command() -> Command {
    let arch = Arg::new("arch").long("arch").value_name("GPU").help("Show only the code that this GPU would run");
    Command::new("inspect")
        .about("Lists the code objects and kernels in a program, library, bundle or code object")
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
        list(&images(&file)?, arguments.get_one("arch"), &listing, out)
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
            Some(Err(error @ Error::NoCode { .. })) => {
                lack = Some(error);
                continue;
            }
            Some(object) => listing.write(&object?, out)?,
            None => {
                for entry in image.entries() {
                    if entry.target.processor == "amdgcnspirv" {
                        writeln!(out, "{}: SPIR-V, which rosehip cannot run", entry.target)?;
                    } else {
                        listing.write(&image.code(entry).with_context(|| entry.target.to_string())?, out)?;
                    }
                }
            }
        }
        listed = true;
    }
    lack.filter(|_| !listed).map_or(Ok(()), |error| Err(error.into()))
}
