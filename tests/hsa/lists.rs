//! What follows the list of exports, and what must follow AMD's headers.

use std::fs;

use harness::{Run, assert_table_is_current, cached, compile_c};

/// Each name comes with whether it is implemented.
fn exports() -> impl Iterator<Item = (&'static str, bool)> {
    let lines = include_str!("../../crates/hsa/exports.txt").lines().filter(|line| line.starts_with("hsa_"));
    lines.map(|line| (line.split(' ').next().unwrap(), !line.ends_with(" unsupported")))
}

const CALLER: &str = r#"#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char** names) {
        void* library = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
        for (int i = 1; i < count; i++) {
            int (*function)() = dlvsym(library, names[i] + 1, "ROCR_1");
            if (!function) return printf("no %s\n", names[i] + 1);
            if (names[i][0] == '!') printf("%s %d\n", names[i] + 1, function());
        }
    }"#;

#[test]
fn every_function_is_exported_and_the_unsupported_ones_say_so_once() {
    const NOT_SUPPORTED: u32 = 47;
    let words = exports().chain(exports()).map(|(name, works)| format!("{}{name}", if works { '?' } else { '!' }));
    let outcome = words.fold(Run::new(compile_c("caller", CALLER, &[])), Run::arg).finish();
    for (name, _) in exports().filter(|(_, works)| !works) {
        outcome.succeeds().prints(&format!("{name} {NOT_SUPPORTED}\n"));
        assert_eq!(outcome.stderr.matches(&format!("{name} is not implemented")).count(), 1, "{outcome}");
    }
}

#[test]
fn the_list_is_that_of_amds_library() {
    let outcome =
        Run::new("sh").arg("-c").arg(r#"nm -D --defined-only "$LLVM_PATH/../lib/libhsa-runtime64.so.1""#).finish();
    let names = outcome.succeeds().stdout.lines().filter_map(|line| line.rsplit(' ').next()?.strip_suffix("@@ROCR_1"));
    let [mut amds, mut ours] =
        [names.filter(|name| name.starts_with("hsa_")).collect::<Vec<_>>(), exports().map(|(name, _)| name).collect()];
    amds.sort_unstable();
    ours.sort_unstable();
    assert_eq!(amds, ours);
}

#[test]
fn the_constants_are_those_of_amds_headers() {
    let headers = ["hsa_ext_amd", "hsa_ext_image", "hsa_ven_amd_loader", "amd_hsa_queue", "amd_hsa_signal"];
    let mut source: String = headers.map(|name| format!("#include <hsa/{name}.h>\n")).concat();
    let lines = include_str!("../../crates/hsa/src/constants.rs").lines();
    for line in lines.filter_map(|line| line.strip_prefix("pub const ")) {
        let (name, value) = line.trim_end_matches(';').split_once(": u32 = ").expect("each constant has one line");
        source += &format!("static_assert((unsigned){name} == {}, \"{name}\");\n", value.replace('_', ""));
    }
    assert!(source.lines().count() > 300);
    let file = cached("constants.cpp", &source, |path| fs::write(path, &source).unwrap());
    Run::new("g++").arg("-fsyntax-only").arg(file).finish().succeeds();
}

#[test]
fn the_manual_lists_every_function() {
    const HEADER: &str = "| Function | Implemented |\n|---|---|\n";
    let row = |(name, works)| format!("| `{name}` | {} |\n", if works { "yes" } else { "no" });
    assert_table_is_current("docs/hsa-api.md", HEADER, exports().map(row));
}
