//! Python packages that bring their own HIP, laid out as real wheels are. `wheels.py` plays their `__init__.py`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use harness::{Run, cached, compile_c, repository, write_script};
use tempfile::{TempDir, tempdir};

use crate::linkage::{hsa_library, library};
use crate::shell;

/// As AMD's are on a machine with no GPU.
const HIP: &str =
    "int hipGetDeviceCount(int* count) { return 100; } int hipRuntimeGetVersion(int* number) { return 100; }";
const SMI: &str = "int rsmi_num_monitor_devices(int* count) { return 8; }";
const TORCH: &str = "int hipGetDeviceCount(int*), hipRuntimeGetVersion(int*), rsmi_num_monitor_devices(int*);
    int gpus() { int count = 0; hipGetDeviceCount(&count); return count; }
    int managed() { int count = 0; rsmi_num_monitor_devices(&count); return count; }
    int major() { int version = 0; hipRuntimeGetVersion(&version); return version / 10000000; }";
const RPATH: &str = "-Wl,--disable-new-dtags,-rpath,$ORIGIN";
const RUNPATH: &str = "-Wl,--enable-new-dtags,-rpath,/nowhere:$ORIGIN";

/// Its functions have symbol versions, as AMD's do. The loader finds those by the name under which a library was linked.
fn amds_hip(soname: &str) -> PathBuf {
    let versions = cached("hip.map", (), |path| fs::write(path, "hip_4.2 { global: hip*; };").unwrap());
    let flags = format!("-Wl,-soname,{soname},--version-script={}", versions.display());
    compile_c(soname, HIP, &["-shared", "-fPIC", &flags])
}

/// A folder with `libtorch_hip.so`, which needs HIP under `name`, and the libraries that it brings.
fn wheel(name: &str, soname: &str, search: &str) -> TempDir {
    let (folder, linked, smi) = (tempdir().unwrap(), amds_hip(name), library("librocm_smi64.so", SMI));
    let flags = ["-shared", "-fPIC", linked.to_str().unwrap(), smi.to_str().unwrap(), search];
    let files =
        [(compile_c("torch", TORCH, &flags), "libtorch_hip.so"), (amds_hip(soname), name), (smi, "librocm_smi64.so")];
    for (file, name) in files {
        fs::copy(file, folder.path().join(name)).unwrap();
    }
    folder
}

fn script() -> PathBuf {
    repository().join("tests/cli/wheels.py")
}

/// The script opens the libraries in order, and asks the last one.
fn python(libraries: &[&Path]) -> Run {
    libraries.iter().fold(Run::new("python3").arg(script()).flag("--gpus", "2"), Run::arg)
}

fn found(major: u8) -> String {
    format!("2 GPUs, 2 managed, HIP {major}, 1 core\n")
}

#[test]
fn a_wheel_like_pytorchs_gets_our_library_of_its_major() {
    for (search, major) in [(RPATH, 7), (RPATH, 6), (RUNPATH, 6)] {
        let wheel = wheel("libamdhip64.so", &format!("libamdhip64.so.{major}"), search);
        python(&[&wheel.path().join("libtorch_hip.so")]).finish().succeeds().prints_exactly(&found(major)).is_quiet();
    }
}

#[test]
fn a_name_that_auditwheel_has_hashed_is_redirected() {
    for (name, major) in [("libamdhip64-1a2b3c4d.so.7.2.70200", 7), ("libamdhip64-0badf00d-1a2b3c4d.so.6", 6)] {
        let wheel = wheel(name, name, RPATH);
        python(&[&wheel.path().join("libtorch_hip.so")]).finish().succeeds().prints_exactly(&found(major)).is_quiet();
    }
}

#[test]
fn compilation_goes_to_a_wheels_own_hiprtc_under_a_hashed_name() {
    let own = library("libhiprtc-1a2b3c4d.so.7", "int hiprtcVersion() { return 42; }");
    let builtins = library("libhiprtc-builtins-1a2b3c4d.so.7", "");
    let script = "import ctypes, sys; print([*map(ctypes.CDLL, sys.argv[1:])][-1].hiprtcVersion())";
    let run = Run::new("python3").arg("-c").arg(script).arg(own).arg(builtins).arg("libamdhip64.so");
    run.finish().succeeds().prints_exactly("42\n").is_quiet();
}

#[test]
fn a_wheel_like_amds_opens_its_libraries_by_their_paths() {
    let wheel = wheel("libamdhip64.so.7", "libamdhip64.so.7", RUNPATH);
    let [hip, torch] = ["libamdhip64.so", "libtorch_hip.so"].map(|name| wheel.path().join(name));
    symlink("libamdhip64.so.7", &hip).unwrap();
    python(&[&hsa_library(), &hip, &torch]).finish().succeeds().prints_exactly(&found(7)).is_quiet();
}

#[test]
fn every_name_leads_to_one_runtime_in_any_order() {
    let hashed = "libamdhip64-1a2b3c4d.so.7";
    let wheels = [wheel("libamdhip64.so", "libamdhip64.so.7", RPATH), wheel(hashed, hashed, RPATH)];
    let [plain, hashed] = wheels.each_ref().map(|wheel| wheel.path().join("libtorch_hip.so"));
    let [bare, five, six, seven] =
        ["so", "so.5", "so.6", "so.7"].map(|end| PathBuf::from(format!("libamdhip64.{end}")));
    for (order, major) in [
        (&[&*seven, &bare, &hashed, &plain][..], 7),
        (&[&plain, &six, &seven, &hashed], 7),
        (&[&six, &hashed, &seven, &plain], 6),
    ] {
        python(order).finish().succeeds().prints_exactly(&found(major)).is_quiet();
    }
    python(&[&seven, &five, &plain]).finish().prints_exactly(&found(7)).complains("has loaded HIP 7 and HIP 5");
}

#[test]
fn python_is_redirected_however_it_is_started() {
    let wheel = wheel("libamdhip64.so", "libamdhip64.so.7", RPATH);
    let hidden = |run: Run| run.env("SCRIPT", script()).env("TORCH", wheel.path().join("libtorch_hip.so"));
    let wrapper = write_script(&wheel.path().join("test.sh"), "LD_LIBRARY_PATH= python3 \"$SCRIPT\" \"$TORCH\"");
    let wrapped = hidden(Run::new(&wrapper)).flag("--gpus", "2");
    wrapped.finish().succeeds().prints_exactly(&found(7)).is_quiet();
    wrapped.flag("--redirect", "never").finish().prints("0 GPUs").complains("which is not rosehip's");

    // A script keeps its name and its arguments.
    let named = write_script(&wheel.path().join("named"), "");
    fs::write(&named, "#!/usr/bin/python3\nimport sys\nprint(open('/proc/self/comm').read(), sys.argv[1:])").unwrap();
    shell("\"$0\" '' 'a b'").arg(&named).finish().succeeds().prints_exactly("named\n ['', 'a b']\n");
}

#[test]
fn a_major_that_rosehip_lacks_is_named() {
    let wheel = wheel("libamdhip64.so.8", "libamdhip64.so.8", RPATH);
    let outcome = python(&[&wheel.path().join("libtorch_hip.so")]).finish();
    outcome.prints("0 GPUs").complains("libamdhip64.so.8, which is not rosehip's").complains("only HIP 5, 6 and 7");
}
