//! Programs that `LD_LIBRARY_PATH` alone would not lead to our library.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};

use harness::{Run, compile_c, launcher, write_script};

use crate::shell;

const COUNTER: &str = "#include <stdio.h>\nint hipGetDeviceCount(int*);\n\
    int main() { int count = 0; hipGetDeviceCount(&count); printf(\"%d\\n\", count); }";
const DIRECT: &str = "int hsa_init(); int main() { return hsa_init(); }";
const OPENER: &str = "#include <dlfcn.h>\n#include <stdio.h>\n\
    int main(int n, char** paths) {
        void* library = dlopen(paths[1], RTLD_NOW);
        int version = 0, (*get)(int*) = dlsym(library, \"hipRuntimeGetVersion\");
        if (get) get(&version);
        printf(\"%d\\n\", version / 10000000);
    }";

pub fn library(name: &str, source: &str) -> PathBuf {
    compile_c(name, source, &["-shared", "-fPIC", &format!("-Wl,-soname,{name}")])
}

/// As on a machine without a GPU.
fn amds_library() -> PathBuf {
    library("libamdhip64.so.6", "int hipGetDeviceCount(int* count) { return 100; }")
}

/// As on a machine without a GPU.
pub fn hsa_library() -> PathBuf {
    library("libhsa-runtime64.so.1", "int hsa_init() { return 8; }")
}

fn linked_with_rpath(name: &str, source: &str, library: &Path) -> PathBuf {
    let rpath = format!("-Wl,--disable-new-dtags,-rpath,{}", library.parent().unwrap().display());
    compile_c(name, source, &[library.to_str().unwrap(), &rpath])
}

#[test]
fn an_rpath_to_rocm_is_overridden_in_children_too() {
    let program = linked_with_rpath("counter", COUNTER, &amds_library());
    for run in [Run::new(&program), shell("\"$0\"").arg(&program)] {
        run.flag("--gpus", "3").finish().succeeds().prints_exactly("3\n").is_quiet();
    }
    Run::new(&program).flag("--redirect", "never").finish().prints_exactly("0\n");
}

#[test]
fn a_child_that_the_command_does_not_name_is_redirected_if_rocm_is_installed_or_on_request() {
    let run = shell("$HIDDEN").env("HIDDEN", linked_with_rpath("counter", COUNTER, &amds_library()));
    run.finish().prints_exactly("0\n").complains("libamdhip64.so.6, which is not rosehip's").complains("always");
    run.clone().flag("--redirect", "Always").finish().prints_exactly("1\n");
    let rocm = tempfile::tempdir().unwrap();
    write_script(&rocm.path().join("lib/libamdhip64.so"), "");
    run.env("ROCM_PATH", rocm.path()).finish().prints_exactly("1\n");
}

#[test]
fn an_absolute_path_opens_our_library_of_that_major() {
    let open = |path: &Path| Run::new(compile_c("opener", OPENER, &[])).arg(path).finish();
    open(&amds_library()).prints_exactly("6\n").is_quiet();
    for (name, major) in [("so", "7\n"), ("so.5", "5\n"), ("so.7.2.70200", "7\n"), ("so.4", "0\n"), ("so.60", "0\n")] {
        open(format!("/opt/rocm/lib/libamdhip64.{name}").as_ref()).prints_exactly(major);
    }
}

#[test]
fn a_name_without_a_version_follows_the_file_that_it_replaces_or_the_rocm_at_hand() {
    let open = |name: &Path| Run::new(compile_c("opener", OPENER, &[])).arg(name);
    let rocm = tempfile::tempdir().unwrap();
    let (folder, bare) = (rocm.path().join("lib"), Path::new("libamdhip64.so"));
    fs::create_dir(&folder).unwrap();
    open(bare).finish().prints_exactly("7\n").is_quiet();
    fs::copy(amds_library(), folder.join("libamdhip64.so.6")).unwrap();
    open(bare).env("ROCM_PATH", rocm.path()).finish().prints_exactly("6\n").is_quiet();

    fs::copy(library("libamdhip64.so.5", ""), folder.join(bare)).unwrap();
    open(&folder.join(bare)).finish().prints_exactly("5\n").is_quiet();
    open(bare).env("LD_LIBRARY_PATH", &folder).flag("--redirect", "never").finish().prints_exactly("5\n");
    // A damaged file has no say.
    let whole = fs::read(folder.join(bare)).unwrap();
    for length in [0, 3, 70, whole.len() - 70] {
        fs::write(folder.join(bare), &whole[..length]).unwrap();
        open(&folder.join(bare)).finish().prints_exactly("7\n").is_quiet();
    }
}

#[test]
fn a_call_before_the_librarys_constructor_gets_its_major() {
    let early = "#include <stdio.h>\nint hipRuntimeGetVersion(int*);\n__attribute__((constructor)) void early() {
        int version = 0; hipRuntimeGetVersion(&version); printf(\"%d\\n\", version / 10000000); }";
    let [hip, early] = [amds_library(), library("libearly.so", early)];
    let flags = ["-Wl,--no-as-needed,--allow-shlib-undefined", hip.to_str().unwrap(), early.to_str().unwrap()];
    let run = Run::new(compile_c("underlinked", "int main() {}", &flags));
    run.env("LD_LIBRARY_PATH", early.parent().unwrap()).finish().succeeds().prints_exactly("6\n");
}

#[test]
fn address_sanitizer_starts_behind_the_preloaded_library() {
    let plain = compile_c("sanitised", "int main() {}", &["-fsanitize=address"]);
    let own = "const char* __asan_default_options() { return \"\"; } int main() {}";
    let own = compile_c("sanitised", own, &["-fsanitize=address"]);
    // The sanitizer cannot start in some of the layouts that newer kernels choose at random.
    let both = shell("ASAN_OPTIONS= setarch -R \"$0\" && setarch -R \"$1\"").arg(plain).arg(own);
    both.finish().succeeds().is_quiet();
}

#[test]
fn programs_that_do_not_need_the_redirector_or_cannot_bear_it_do_not_get_it() {
    let audit = "#include <stdlib.h>\nint main() { return getenv(\"LD_AUDIT\") != 0; }";
    let plain = compile_c("plain", audit, &["-Wl,--no-as-needed", amds_library().to_str().unwrap()]);
    shell("\"$0\"").arg(&plain).finish().exits(0);
    Run::new(&plain).flag("--redirect", "always").finish().exits(1);
    Run::new(launcher()).arg("run").arg(&plain).flag("--redirect", "always").finish().exits(0);
    let rpath = "-Wl,--disable-new-dtags,-rpath,/opt/rocm/lib";
    Run::new(compile_c("sanitised", audit, &[rpath, "-fsanitize=leak"])).finish().exits(0).is_quiet();
}

#[test]
fn libraries_with_much_thread_storage_load_beside_the_redirector() {
    let source =
        "__thread char bytes[24000] __attribute__((tls_model(\"initial-exec\"))); int get() { return *bytes; }";
    let program = linked_with_rpath("user", "int get(); int main() { return get(); }", &library("libmuch.so", source));
    Run::new(program).finish().succeeds().is_quiet();
}

/// Storage on the heap does not exist until its thread uses it.
#[test]
fn the_cores_thread_storage_is_static_beside_the_redirector() {
    let source = r#"#define _GNU_SOURCE
        #include <link.h>
        #include <pthread.h>
        #include <string.h>
        int hipGetDeviceCount(int*);
        int has_storage(struct dl_phdr_info* object, size_t size, void* unused) {
          return strstr(object->dlpi_name, "librosehip_core") && object->dlpi_tls_data;
        }
        void* look(void* found) { *(int*)found = dl_iterate_phdr(has_storage, 0); return 0; }
        int main() {
          int count, found = 0;
          pthread_t thread;
          return hipGetDeviceCount(&count) || pthread_create(&thread, 0, look, &found) || pthread_join(thread, 0) || !found;
        }"#;
    Run::new(linked_with_rpath("storage", source, &amds_library())).finish().succeeds();
}

#[test]
fn hsa_is_replaced_however_it_is_reached() {
    let direct = linked_with_rpath("direct", DIRECT, &hsa_library());
    let opener = "#include <dlfcn.h>
        int main(int n, char** paths) { return ((int (*)())dlsym(dlopen(paths[1], RTLD_NOW), \"hsa_init\"))(); }";
    let opened = Run::new(compile_c("opener", opener, &[])).arg(hsa_library());
    let [hip, hsa] = [amds_library(), hsa_library()].map(|library| library.display().to_string());
    let both = compile_c("both", DIRECT, &["-Wl,--no-as-needed", &hip, &hsa]);
    let both = Run::new(both).env("LD_LIBRARY_PATH", hsa_library().parent().unwrap());
    for run in [Run::new(&direct), shell(&format!("cd /; '{}'", direct.display())), opened, both] {
        run.finish().succeeds().is_quiet();
    }
}

#[test]
fn a_static_program_is_told_if_it_has_hip_inside() {
    let run = |source| Run::new(compile_c("static", source, &["-static"])).finish();
    run("int hipMalloc() { return 4; } int main() { return hipMalloc(); }").exits(4).complains("linked statically");
    run("int main() { return 0; }").succeeds().is_quiet();
}

#[test]
fn a_setuid_program_is_told() {
    const NOBODY: u32 = 65534;
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("true");
    fs::copy("/bin/true", &copy).unwrap();
    // Only root can give a file away, and for anybody else `mount` is another user's setuid program.
    let is_root = chown(&copy, Some(NOBODY), None).is_ok();
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o4755)).unwrap();
    Run::new(if is_root { &copy } else { Path::new("/bin/mount") }).finish().succeeds().complains("is setuid");
}
