//! The programs by which build systems and scripts ask which GPUs there are.

use std::io::{self, Write};

use clap::{Arg, ArgMatches, Command};
use settings::Settings;
use target::{Gpu, Target};

pub const NAMES: [&str; 3] = ["rocminfo", "rocm_agent_enumerator", "amdgpu-arch"];
/// Tells the scripts where the launcher is, which may have moved since they were unpacked.
pub const LAUNCHER_VARIABLE: &str = "ROSEHIP_LAUNCHER";

pub fn script(name: &str) -> String {
    format!("#!/bin/sh\nexec \"${{{LAUNCHER_VARIABLE}:-rosehip}}\" stand-in {name} -- \"$@\"\n")
}

pub fn command() -> Command {
    Command::new("stand-in")
        .hide(true)
        .arg(Arg::new("name").required(true).value_parser(NAMES))
        .arg(Arg::new("arguments").num_args(0..))
}

pub fn stand_in(arguments: &ArgMatches, out: &mut dyn Write) -> anyhow::Result<()> {
    let settings = Settings::from_env()?;
    let target = settings.arch.unwrap_or_default();
    let given = |wanted: &str| {
        arguments.get_many::<String>("arguments").into_iter().flatten().any(|word| word.eq_ignore_ascii_case(wanted))
    };
    let line = match arguments.get_one::<String>("name").map(String::as_str) {
        Some("rocminfo") => return Ok(rocminfo(&settings, target, out)?),
        Some("rocm_agent_enumerator") if given("cpu") => return Ok(writeln!(out, "gfx000")?),
        Some("rocm_agent_enumerator") if given("-name") => target.to_string(),
        _ => target.gpu.name.to_owned(),
    };
    Ok((0..settings.gpus.unwrap_or(1)).try_for_each(|_| writeln!(out, "{line}"))?)
}

/// The layout of AMD's, which scripts parse, with those of its fields that mean something here.
fn rocminfo(settings: &Settings, target: Target, out: &mut dyn Write) -> io::Result<()> {
    let gpu = target.gpu;
    let number = |value: u32| format!("{value}({value:#x})");
    writeln!(out, "==========\nHSA Agents\n==========\n*******\nAgent 1\n*******")?;
    fields(out, 2, &[("Name", "CPU".into()), ("Node", "0".into()), ("Device Type", "CPU".into())])?;
    for node in 1..=settings.gpus.unwrap_or(1) {
        writeln!(out, "*******\nAgent {}\n*******", node + 1)?;
        let properties = [
            ("Name", gpu.name.into()),
            ("Marketing Name", gpu.product.into()),
            ("Vendor Name", "AMD".into()),
            ("Feature", "KERNEL_DISPATCH".into()),
            ("Node", node.to_string()),
            ("Device Type", "GPU".into()),
            ("Max Clock Freq. (MHz)", gpu.clock_mhz.to_string()),
            ("Compute Unit", gpu.compute_units.to_string()),
            ("Wavefront Size", number(gpu.wave_size().lanes() as u32)),
            ("Workgroup Max Size", number(Gpu::MAX_WORKGROUP_SIZE)),
        ];
        fields(out, 2, &properties)?;
        writeln!(out, "  ISA Info:")?;
        for (isa, name) in (1..).zip([target.to_string().as_str()].into_iter().chain(gpu.generic_name())) {
            writeln!(out, "    ISA {isa}")?;
            fields(out, 6, &[("Name", format!("amdgcn-amd-amdhsa--{name}"))])?;
        }
    }
    writeln!(out, "*** Done ***")
}

fn fields(out: &mut dyn Write, indent: usize, fields: &[(&str, String)]) -> io::Result<()> {
    fields.iter().try_for_each(|(name, value)| writeln!(out, "{:indent$}{:25}{value}", "", format!("{name}:")))
}
