//! A code object as text: its kernels and variables, and their instructions.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use codeobj::{ArgumentKind, CodeObject, Kernel};
use target::{Architecture, GPUS, Gpu, WaveSize};

use crate::translation::Specimen;

pub struct Listing<'a> {
    /// Only names that contain this, mangled or not, are listed.
    pub filter: Option<&'a str>,
    pub disassemble: bool,
    pub ir: bool,
    pub ptx: bool,
}

impl Listing<'_> {
    pub(crate) fn write(&self, object: &CodeObject<'_>, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "{}: code object v{}, {} bytes", object.target(), object.version(), object.bytes().len())?;
        let mut wave_sizes = HashMap::new();
        for kernel in object.kernels()? {
            let kernel = kernel?;
            if self.heading("kernel", &kernel.name, out)? {
                writeln!(out, "    {}", resources(&kernel))?;
                if self.ir || self.ptx {
                    self.translations(object, &kernel, out)?;
                }
            }
            wave_sizes.insert(kernel.name, kernel.descriptor.wave_size());
        }
        for variable in object.variables() {
            if self.heading("variable", variable.name, out)? {
                writeln!(out, "    {} bytes", variable.size)?;
            }
        }
        if self.disassemble { self.functions(object, &wave_sizes, out) } else { Ok(()) }
    }

    /// Says whether the name passed the filter.
    fn heading(&self, kind: &str, name: &str, out: &mut dyn Write) -> Result<bool> {
        let signature = Some(symbols::demangled(name)).filter(|signature| signature != name);
        let wanted =
            self.filter.is_none_or(|part| signature.as_deref().unwrap_or("").contains(part) || name.contains(part));
        if wanted {
            writeln!(out, "  {kind} {}", name.escape_debug())?;
            signature.map_or(Ok(()), |signature| writeln!(out, "    {}", signature.escape_debug()))?;
        }
        Ok(wanted)
    }

    fn translations(&self, object: &CodeObject<'_>, kernel: &Kernel, out: &mut dyn Write) -> Result<()> {
        let Some(gpu) = gpu_of(object) else {
            return Ok(writeln!(out, "    rosehip does not know this processor's instructions")?);
        };
        let specimen = Specimen::new(gpu.architecture, object, kernel);
        writeln!(out, "    lifted for blocks of {:?}", specimen.shape.block)?;
        for text in [self.ir.then(|| specimen.ir()), self.ptx.then(|| specimen.ptx())].into_iter().flatten() {
            write!(out, "{}", text.map_err(anyhow::Error::msg)?)?;
        }
        Ok(())
    }

    fn functions(
        &self,
        object: &CodeObject<'_>,
        wave_sizes: &HashMap<String, WaveSize>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let Some(gpu) = gpu_of(object) else {
            return Ok(writeln!(out, "  rosehip does not know this processor's instructions")?);
        };
        let mut functions: Vec<_> = object.functions().collect();
        functions.sort_by_key(|function| function.address);
        let wave_size_of = |name: &str| wave_sizes.get(name).copied();
        // A device function has the wave size of the kernels that call it.
        let usual = functions.iter().find_map(|function| wave_size_of(function.name)).unwrap_or(gpu.wave_size());
        for (position, function) in functions.iter().enumerate() {
            if self.heading("code of", function.name, out)? {
                let size = match function.size {
                    0 => functions.get(position + 1).map_or(u64::MAX, |next| next.address - function.address),
                    size => size,
                };
                let code = object.bytes_at(function.address).unwrap_or_default();
                let code = code.get(..size as usize).unwrap_or(code);
                let wave_size = wave_size_of(function.name).unwrap_or(usual);
                instructions(gpu.architecture, wave_size, code, function.address, out)?;
            }
        }
        Ok(())
    }
}

pub fn gpu_of(object: &CodeObject<'_>) -> Option<&'static Gpu> {
    let processor = object.target().processor.as_str();
    GPUS.iter().find(|gpu| gpu.name == processor || gpu.generic_name() == Some(processor))
}

fn instructions(
    architecture: Architecture,
    wave: WaveSize,
    code: &[u8],
    start: u64,
    out: &mut dyn Write,
) -> Result<()> {
    let mut offset = 0;
    while offset < code.len() {
        let (size, text) = match isa::disassemble(architecture, wave, &code[offset..]) {
            Ok((instruction, text)) => (instruction.size.into(), text),
            Err(error) => (4, format!("; {error}")),
        };
        writeln!(out, "    {:#8x}  {text}", start + offset as u64)?;
        offset += size;
    }
    Ok(())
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
