//! The launcher, its stand-ins and the example.

mod discovery;
mod doctor;
mod launches;
mod linkage;
mod sources;
mod supervision;
mod wheels;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::thread;

use harness::{Build, Run, write_script};
use tempfile::tempdir;

fn gpu_program(targets: &[&str]) -> PathBuf {
    Build::new("cli/gpu.hip").targets(targets).program()
}

fn shell(script: &str) -> Run {
    Run::new("sh").arg("-c").arg(script)
}

/// The folder that a run puts first on the loader's path.
fn library_folder(run: impl Fn(Run) -> Run) -> PathBuf {
    run(shell("printf %s \"${LD_LIBRARY_PATH%%:*}\"")).finish().succeeds().stdout.clone().into()
}

#[test]
fn status_signals_and_arguments_are_the_programs_own() {
    shell("exit 7").finish().exits(7).is_quiet().prints_exactly("");
    shell("kill -TERM $$").finish().dies_of(15);
    Run::launcher(["run", "printf", "%s|", "--arch", "", "$(a b)"]).finish().prints_exactly("--arch||$(a b)|");
}

#[test]
fn a_program_that_cannot_start_is_named() {
    Run::new("no-such-program").finish().exits(127).complains("cannot run \"no-such-program\"");
    Run::new(harness::repository().join("LICENSE")).finish().exits(126).complains("Permission denied");
    Run::launcher(["run"]).finish().exits(2).complains("PROGRAM");
}

#[test]
fn the_target_follows_the_program_unless_one_is_named() {
    let both = Run::new(gpu_program(&["gfx1100", "gfx90a"]));
    both.finish().succeeds().prints_exactly("gfx1100 wave32\n").is_quiet();
    both.clone().arch("MI250X").finish().prints_exactly("gfx90a:sramecc+:xnack- wave64\n");
    both.clone().env("ROSEHIP_ARCH", "gfx90a:xnack+\r").finish().prints_exactly("gfx90a:sramecc+:xnack+ wave64\n");
    both.clone().env("ROSEHIP_ARCH", "nonsense").arch("gfx1100").finish().prints_exactly("gfx1100 wave32\n");
    both.arch("gfx1201").finish().exits(3).complains("gfx90a").complains("--arch gfx1100");
    Run::new(gpu_program(&["gfx906"])).finish().prints_exactly("gfx906:sramecc+:xnack- wave64\n");
}

#[test]
fn children_inherit_the_set_up() {
    let child = shell("cd / && \"$0\" && true").arg(gpu_program(&["gfx1100", "gfx90a"])).flag("--gpus", "3");
    child.finish().succeeds().prints_exactly(&"gfx1100 wave32\n".repeat(3));
    for name in ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"] {
        child.clone().env(name, "").finish().exits(1).prints_exactly("");
    }
    child
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("HIP_VISIBLE_DEVICES", "2,0")
        .finish()
        .succeeds()
        .prints_exactly(&"gfx1100 wave32\n".repeat(2));
    shell("echo $LD_LIBRARY_PATH").env("LD_LIBRARY_PATH", "/own").finish().prints("/lib:/own:/");
    shell("echo :$LD_LIBRARY_PATH: | grep -c ::").env("LD_LIBRARY_PATH", "").finish().prints_exactly("0\n");
}

#[test]
fn bad_values_are_refused_with_the_valid_ones() {
    for (flag, value, advice) in [
        ("arch", "gfx803", "gfx942 (mi300x"),
        ("gpus", "0", "from 1 to 64"),
        ("threads", "-2", "from 1 to 4096"),
        ("engine", "fast", "auto, interpret, jit"),
        ("timeout", "soon", "90 or 5m"),
        ("schedule", "any", "a whole number"),
        ("trace", "saxpy:5", "KERNEL:BLOCK:THREAD"),
        ("memory", "lots", "8G"),
        ("on-fault", "ignore", "error, abort"),
        ("device", "tpu", "nvidia"),
    ] {
        let (run, variable) = (shell("echo ran"), format!("ROSEHIP_{}", flag.to_uppercase().replace('-', "_")));
        let flag = format!("--{flag}");
        run.clone().flag(&flag, value).finish().exits(2).prints_exactly("").complains(&flag).complains(advice);
        run.env(&variable, value).finish().exits(2).prints_exactly("").complains(&variable).complains(advice);
    }
    Run::launcher(["run", "--check=memory,luck", "true"]).finish().exits(2).complains("race, stream");
}

#[test]
fn stand_ins_report_the_emulated_gpus() {
    let ask = |script| shell(script).arch("mi300x").flag("--gpus", "2").finish();
    ask("amdgpu-arch").succeeds().prints_exactly("gfx942\ngfx942\n");
    ask("rocm_agent_enumerator -t GPU").succeeds().prints_exactly("gfx942\ngfx942\n");
    ask("rocm_agent_enumerator -name").succeeds().prints_exactly(&"gfx942:sramecc+:xnack-\n".repeat(2));
    ask("rocminfo | grep -c 'amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-'").prints_exactly("2\n");
}

#[test]
fn rocm_path_has_the_stand_ins_and_all_else_of_a_true_rocm() {
    let ask = |script| shell(script).arch("mi300x");
    ask("$ROCM_PATH/bin/rocminfo").finish().succeeds().prints("gfx942");

    let rocm = tempdir().unwrap();
    write_script(&rocm.path().join("bin/rocm_agent_enumerator"), "echo no GPU");
    std::os::unix::fs::symlink("/bin/false", rocm.path().join("bin/rocminfo")).unwrap();
    write_script(&rocm.path().join("llvm/bin/opt"), "echo opt");
    let within = |script| ask(script).env("ROCM_PATH", rocm.path()).finish();
    within("cd $ROCM_PATH; bin/rocm_agent_enumerator; llvm/bin/opt").succeeds().prints_exactly("gfx942\nopt\n");
    write_script(&rocm.path().join("bin/hipconfig"), "echo added");
    within("$ROCM_PATH/bin/hipconfig; $ROCM_PATH/bin/rocminfo").succeeds().prints("added\n").prints("gfx942");
    within("$ROSEHIP_LAUNCHER run -- printenv ROCM_PATH | grep -Fx $ROCM_PATH").succeeds();

    let own = tempdir().unwrap();
    write_script(&own.path().join("bin/rocminfo"), "echo wrapped; rocminfo");
    ask("$ROCM_PATH/bin/rocminfo").env("ROCM_PATH", own.path()).finish().prints("wrapped\n").prints("gfx942");
}

#[test]
fn completions_know_the_flags() {
    let complete = "source <(\"$0\" completions bash); COMP_WORDS=(rosehip run --ti); COMP_CWORD=2
        _rosehip rosehip --ti run; echo ${COMPREPLY[@]}";
    Run::new("bash").arg("-c").arg(complete).arg(harness::launcher()).finish().prints_exactly("--timeout\n");
    for shell in ["ZSH", "fish"] {
        Run::launcher(["completions", shell]).finish().succeeds().prints("on-fault");
    }
}

#[test]
fn each_major_has_its_own_soname() {
    for major in 5..=7 {
        let name = format!("libamdhip64.so.{major}");
        let library = library_folder(|run| run).join(&name);
        Run::new("llvm-readelf-19").arg("-d").arg(library).finish().prints(&format!("soname: [{name}]"));
    }
}

#[test]
fn unpacking_survives_races_and_cache_cleaners() {
    let home = tempdir().unwrap();
    let at_home = |run: Run| run.env("XDG_CACHE_HOME", home.path());
    let program = at_home(Run::new(gpu_program(&["gfx906"])));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| _ = program.finish().succeeds());
        }
    });
    let folder = library_folder(at_home);
    assert!(folder.starts_with(home.path()));
    let library = folder.join("librosehip_core.so");
    for size in [0, library.metadata().unwrap().len()] {
        fs::write(&library, vec![0; size as usize]).unwrap();
        program.finish().succeeds();
    }
}

#[test]
fn unpacking_goes_elsewhere_when_the_cache_is_unusable() {
    let temporary = tempdir().unwrap();
    let file = temporary.path().join("file");
    fs::write(&file, "").unwrap();
    let homeless = |run: Run| run.env("XDG_CACHE_HOME", &file).env("ROSEHIP_CACHE", &file);
    let folder = library_folder(|run| homeless(run).env("TMPDIR", temporary.path()));
    let private = folder.ancestors().find(|folder| folder.parent() == Some(temporary.path())).unwrap();
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    homeless(shell("true")).env("TMPDIR", &file).finish().exits(125).complains("--cache");
}

#[test]
fn the_cache_can_be_shown_and_cleared() {
    let folder = tempdir().unwrap();
    let cache = |words: &[&str]| Run::launcher(words).flag("--cache", folder.path()).finish();
    cache(&["cache"]).succeeds().prints(": 0 entries, 0 kB");
    Run::new(gpu_program(&["gfx906"])).engine("jit").flag("--cache", folder.path()).finish().succeeds();
    assert!(!cache(&["cache"]).succeeds().stdout.contains(": 0 entries"));
    cache(&["cache", "--clear"]).succeeds().prints(": 0 entries, 0 kB");
}

#[test]
fn inspect_lists_a_programs_kernels() {
    let program = gpu_program(&["gfx1100", "gfx90a"]);
    let inspect = |flags: &[&str]| Run::launcher(["inspect"].iter().chain(flags)).arg(&program).finish();
    let kernel = "  kernel _Z7measurePi\n    measure(int*)\n    wave";
    inspect(&[])
        .succeeds()
        .prints("gfx90a: code object v5")
        .prints(&format!("{kernel}32"))
        .prints(&format!("{kernel}64"));
    assert!(!inspect(&["--arch", "mi210"]).succeeds().prints("wave64").stdout.contains("wave32"));
    inspect(&["--disassemble", "--name", "measure(int"]).succeeds().prints("  s_endpgm\n").prints("global_store_b32");
    assert!(!inspect(&["--disassemble", "--name", "other"]).succeeds().stdout.contains("measure"));
    inspect(&["--ir", "--name", "measure(int"]).succeeds().prints("lifted for blocks").prints(" Store(Global");
    inspect(&["--arch", "gfx942"]).exits(1).complains("no code for gfx942");
}

#[test]
fn inspect_passes_over_a_kernel_that_is_not_exported() {
    let build = Build::new("runtime/services.hip").targets(&["gfx1250"]).flags(&["-fgpu-allow-device-init"]);
    let outcome = Run::launcher(["inspect"]).arg(build.clang(22).code_object()).finish();
    outcome.succeeds().prints("kernel amdgcn.device.init");
}

#[test]
fn the_example_draws_what_the_host_draws() {
    let example = fs::read_to_string(harness::repository().join("examples/raytracer.hip")).unwrap();
    let (tracer, _) = example.split_once("int main(").unwrap();
    for run in Build::generated("raytracer.hip", &[tracer, include_str!("example_check.h")].concat()).hip(5).runs() {
        run.finish().succeeds().is_quiet();
    }
}
