//! `rosehip inspect`: lists the GPU code in a file.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use target::Target;

use crate::carried::CarriedLibrary;
use crate::executable;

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
    let text = |id| arguments.get_raw(id).and_then(|mut values| values.next());
    let forms = ["disassemble", "ir", "ptx"].map(|flag| arguments.get_flag(flag));
    let file = executable::map(path).with_context(|| path.display().to_string())?;
    let listed = CarriedLibrary::get()?.inspect(&file, path, [text("arch"), text("name")], forms, out);
    listed.with_context(|| path.display().to_string())
}
