//! What builds see of the SDK. `.ci/recipes` has those that use CMake and AMD's libraries.

use std::fs;
use std::os::unix::fs::symlink;

use harness::Run;

use crate::Tools;

#[test]
fn make_finds_hipcc_and_openmp_and_the_program_compiles_a_kernel_as_it_runs() {
    let tools = Tools::new();
    let makefile = "main: $(SOURCES)/compile_at_run_time.hip\n\thipcc -fopenmp $^ -lhiprtc -o $@\n";
    fs::write(tools.0.path().join("Makefile"), makefile).unwrap();
    // With nothing on PATH, the SDK's clang also translates the kernel for the CPU.
    let run = tools.shell("make && PATH= ./main").arch("gfx942").engine("jit").env("AMD_COMGR_CACHE", "0");
    run.finish().succeeds().prints("3 threads, and 64 lanes");
}

#[test]
fn gcc_finds_the_headers_and_the_library() {
    let script = "echo '#include <hip/hip_runtime_api.h>
        int main() { int version; return hipRuntimeGetVersion(&version) || version / 10000000 != HIP_VERSION_MAJOR; }' >main.cpp
        g++ -D__HIP_PLATFORM_AMD__ main.cpp -lamdhip64 && ./a.out
        cat $ROCM_PATH/.info/version; amdclang++ --version; hipconfig --version";
    Tools::new().shell(script).finish().succeeds().prints("7.2.").prints("clang version 22").is_quiet();
}

/// A program's own comgr names its device libraries so, and reads clang's settings through `LLVM_PATH`.
#[test]
fn another_rocm_path_brings_its_own_device_libraries() {
    let script = r#"mkdir -p other/amdgcn && cp -rL "$ROCM_PATH/amdgcn/bitcode" other/amdgcn && touch empty.hip
        "$LLVM_PATH/bin/clang" '-###' -c --offload-arch=gfx1100 --rocm-path=other empty.hip 2>&1"#;
    Tools::new().shell(script).finish().succeeds().prints("other/amdgcn/bitcode/ocml.bc");
}

#[test]
fn the_printed_set_up_works_in_a_shell_and_may_be_repeated() {
    let tools = Tools::new();
    let script = r#"set_up() { eval "$("$0" env --arch mi300x --gpus 2)"; }
        set_up; first=$(env); set_up; [ "$first" = "$(env)" ]
        hipcc "$1" -o "$ROSEHIP_TOOLS/gpu" && "$ROSEHIP_TOOLS/gpu""#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", script]).arg(harness::launcher()).arg(harness::repository().join("tests/cli/gpu.hip"));
    let output = shell.env("ROSEHIP_TOOLS", tools.0.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "gfx942:sramecc+:xnack- wave64\n".repeat(2), "{output:?}");
    Run::launcher(["env", "--arch", "gfx1"]).finish().exits(1).complains("gfx1").prints_exactly("");
}

#[test]
fn an_installed_library_gets_the_variables_that_it_needs_unless_the_user_has_set_them() {
    let tools = Tools::new();
    let shown = || tools.shell("echo ${MIOPEN_DEBUG_GCN_ASM_KERNELS-unset} ${MIOPEN_DEBUG_CONV_WINOGRAD-unset}");
    shown().finish().prints_exactly("unset unset\n");
    fs::write(tools.root().join("lib/libMIOpen.so"), "").unwrap();
    shown().env("MIOPEN_DEBUG_CONV_WINOGRAD", "1").finish().prints_exactly("0 1\n");
}

#[test]
fn a_rocm_of_the_users_own_wins_and_keeps_its_device_libraries() {
    let tools = Tools::new();
    // Debian's hipcc 7 has its device libraries here, under /usr.
    let (usr, clang) = (tools.0.path().join("usr"), "lib/llvm-22/lib/clang/22");
    fs::create_dir_all(usr.join(clang)).unwrap();
    symlink(tools.root().join("amdgcn"), usr.join(clang).join("amdgcn")).unwrap();
    symlink(tools.root().join("include"), usr.join("include")).unwrap();
    harness::write_script(&usr.join("bin/hipcc"), "exec clang++-22 --offload-arch=gfx90a -x hip -nogpuinc \"$@\"");
    let script = "hipcc -E /dev/null >/dev/null; ! command -v amdclang++ hipconfig; echo \"[${LIBRARY_PATH:-}]\"";
    let path = format!("{}/bin:/usr/bin:/bin", usr.display());
    tools.shell(script).env("PATH", path).env("LIBRARY_PATH", "").finish().succeeds().prints_exactly("[]\n").is_quiet();
}
