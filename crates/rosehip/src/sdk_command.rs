//! `rosehip sdk`: installs, lists and removes the compiler and AMD's libraries.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};
use messages::say;
use sdk::{BASE, COMPONENTS, Sdk};
use settings::Settings;

use crate::{installation, rocm};

pub fn command() -> Command {
    let names = Arg::new("names").value_name("NAME").num_args(1..).help("A name that `rosehip sdk list` shows");
    let names = names.value_parser(|name: &str| sdk::find(name).map(|component| component.name));
    let all = Arg::new("all").long("all").action(ArgAction::SetTrue).help("Remove the whole SDK");
    Command::new("sdk")
        .about("Manages the SDK: a HIP compiler and AMD's libraries, laid out like ROCm and installed without root")
        .after_help("The SDK lies in $ROSEHIP_TOOLS, or else in ~/.cache/rosehip-tools.")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            Command::new("install")
                .about("Installs the base, and the named libraries with all that they need")
                .arg(&names),
            Command::new("list").about("Shows what is installed and what can be"),
            Command::new("path").about("Prints the SDK's folder, which corresponds to /opt/rocm"),
            Command::new("remove")
                .about("Removes the named libraries")
                .args([names.required_unless_present("all"), all.conflicts_with("names")]),
        ])
}

pub fn sdk(arguments: &ArgMatches, out: &mut dyn Write) -> Result<()> {
    let sdk = Sdk::from_env()?;
    match arguments.subcommand().expect("clap requires a subcommand") {
        ("list", _) => list(&sdk, out),
        ("path", _) => {
            ensure!(sdk.version(BASE).is_some(), "the SDK is not installed. Run `rosehip sdk install`");
            Ok(out.write_all(&[sdk.root().as_os_str().as_bytes(), b"\n"].concat())?)
        }
        ("remove", arguments) if arguments.get_flag("all") => sdk.remove_all(),
        (action, arguments) => {
            let names: Vec<_> = arguments.get_many::<&str>("names").into_iter().flatten().copied().collect();
            let installation = installation::unpacked(Settings::from_env()?.cache.as_deref())?;
            if action == "remove" {
                sdk.remove(&names, &installation)?;
            } else {
                sdk.install(&names, &installation)?;
                say(format_args!("the SDK is ready in {}", sdk.root().display()));
                if let Some(rocm) = rocm::users(&installation) {
                    say(format_args!("builds under `rosehip run` use the ROCm in {} instead", rocm.display()));
                }
            }
            rocm::show_changes(&sdk, &installation);
            Ok(())
        }
    }
}

fn list(sdk: &Sdk, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{:10} {:22} {:>8} {:>8}  CONTENTS", "NAME", "INSTALLED", "DOWNLOAD", "ON DISK")?;
    for component in COMPONENTS {
        let version = sdk.version(component.name);
        if version.is_none() && component.is_automatic() {
            continue;
        }
        let (version, (download, disk)) = (version.as_deref().unwrap_or("no"), component.megabytes);
        let needs =
            if component.needs.is_empty() { String::new() } else { format!(" (needs {})", component.needs.join(", ")) };
        writeln!(out, "{:10} {version:22} {download:5} MB {disk:5} MB  {}{needs}", component.name, component.about)?;
    }
    Ok(writeln!(out, "\nSizes are approximate, and leave out what a name needs.")?)
}
