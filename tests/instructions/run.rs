//! Assembles cases, runs them through the library, and compares what comes back.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Build, Run};
use target::Generation;

use crate::case::{Case, Target};
use crate::kernel::Kernel;

/// Compile time grows faster than a kernel's length.
pub const CASES_PER_KERNEL: usize = 24;
pub const CASES_PER_KERNEL_ON_CARDS: usize = 4;

#[derive(Clone, Copy)]
pub enum Engine {
    Interpreter,
    InterpreterWithoutAvx2,
    Compiled,
}

/// The assembler takes either `v1.l` or `v1` for 16 bits, by a setting for the whole file.
fn names_halves(case: &Case) -> bool {
    case.code.contains(".l") || case.code.contains(".h")
}

/// The kernels that run the cases, with the code objects that hold them.
pub fn programs<'a>(target: Target, cases: &[&'a Case], per_kernel: usize) -> Vec<(Vec<Kernel<'a>>, PathBuf)> {
    let (halves, whole): (Vec<_>, Vec<_>) = cases.iter().partition(|case| names_halves(case));
    let program = |mut cases: Vec<&'a Case>| {
        cases.sort_by_key(|case| case.rows.len());
        let (ending, others): (Vec<&Case>, Vec<_>) =
            cases.iter().partition(|case| case.op.name().starts_with("s_endpgm"));
        let kernels: Vec<_> =
            others.chunks(per_kernel).chain(ending.chunks(1)).map(|cases| Kernel::new(target, cases)).collect();
        let code = assemble(target, &kernels, names_halves(cases[0]));
        (kernels, code)
    };
    [halves, whole].into_iter().filter(|cases| !cases.is_empty()).map(program).collect()
}

/// What went wrong, a line for each row.
pub fn failures(target: Target, engine: Engine, cases: &[&Case], per_kernel: usize) -> Vec<String> {
    programs(target, cases, per_kernel).iter().flat_map(|(kernels, code)| run(target, engine, kernels, code)).collect()
}

fn run(target: Target, engine: Engine, kernels: &[Kernel], code: &Path) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let launches: Vec<_> = (0..)
        .zip(kernels)
        .flat_map(|(index, kernel)| (0..kernel.rows()).map(move |row| (index, kernel, row)))
        .collect();
    let words = launches
        .iter()
        .flat_map(|&(index, kernel, row)| [vec![index, kernel.dwords as u32], kernel.buffer(row)].concat());
    let data = folder.path().join("data");
    fs::write(&data, bytemuck::cast_slice(&words.collect::<Vec<u32>>())).unwrap();

    let program = Build::new("instructions/launch.hip").targets(&["gfx1100"]).program();
    let run = Run::new(program).arch(&target.name());
    let run = match engine {
        Engine::Interpreter => run.engine("interpret"),
        Engine::InterpreterWithoutAvx2 => run.engine("interpret").flag("--cpu-features", "baseline"),
        Engine::Compiled => run.engine("jit"),
    };
    let run = run.arg(code).arg(&data);
    run.arg(target.wave.lanes().to_string()).timeout(600).finish().succeeds();

    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&fs::read(data).unwrap());
    let (mut rest, mut failures) = (&words[..], Vec::new());
    for (_, kernel, row) in launches {
        let buffer;
        (buffer, rest) = rest[2..].split_at(kernel.dwords);
        for (case, slots) in kernel.cases.iter().filter(|(case, _)| row < case.rows.len()) {
            let state = Kernel::state(slots, buffer);
            let violation = case.rows[row].end.iter().find_map(|expectation| expectation.violation(&state));
            failures
                .extend(violation.map(|what| format!("{} row {}, {}: {what}", case.origin, row + 1, case.op.name())));
        }
    }
    failures
}

fn assemble(target: Target, kernels: &[Kernel], true16: bool) -> PathBuf {
    let named = || kernels.iter().enumerate().map(|(index, kernel)| (format!("kernel{index}"), kernel));
    let code: String = named().map(|(name, kernel)| kernel.assembly(&name)).collect();
    let metadata: String = named().map(|(name, kernel)| kernel.metadata(&name)).collect();
    let source =
        format!("{code}.amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}.end_amdgpu_metadata\n");
    harness::cached("cases.co", (&source, target.name(), target.wave.lanes(), true16), |output| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("cases.s"), &source).unwrap();
        link(target, true16, folder.path());
        fs::copy(folder.path().join("cases.co"), output).unwrap();
    })
}

fn link(target: Target, true16: bool, folder: &Path) {
    let mut features = format!("--mattr=+wavefrontsize{}", target.wave.lanes());
    if target.architecture.generation() >= Generation::Gfx11 {
        features += if true16 { ",+real-true16" } else { ",-real-true16" };
    }
    let assembler = format!(
        "llvm-mc-22 --triple=amdgcn-amd-amdhsa --mcpu={} {features} --filetype=obj cases.s -o cases.o",
        target.name()
    );
    for line in [&assembler, "ld.lld-22 -shared cases.o -o cases.co"] {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output().expect(line);
        assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}
