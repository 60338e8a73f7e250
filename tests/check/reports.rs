//! What becomes of findings: their text, the report, the exit status and suppressions.

use std::fs;
use std::path::Path;
use std::process::Command;

use harness::{Build, Run};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use crate::{FOUND_BUGS, checked, findings_of, json, line, place, tools};

fn files_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

#[test]
fn a_finding_names_its_thread_its_frames_and_its_allocation() {
    let (outcome, findings) = findings_of(checked(tools()).arg("overrun"));
    outcome.exits(FOUND_BUGS).complains("A write of 4 bytes is out of bounds, at offset 128 of a device allocation");
    outcome.complains("kernel overrun(int*), block (0, 0, 0), thread (32, 0, 0)");
    outcome.complains(&format!("{} (inlined)\n      {} | __device__ __forceinline__", place("store"), line("store")));
    outcome.complains(&place("fill")).complains(&place("overrun")).complains("allocated by hipMalloc");
    outcome.complains("summary: 1 finding");
    let [finding] = &findings[..] else { panic!("{outcome}") };
    let site = &finding["sites"][0];
    assert_eq!((&finding["kind"], &finding["count"]), (&"out-of-bounds".into(), &1.into()));
    assert_eq!((&site["line"], &site["thread"][0]), (&line("store").into(), &32.into()));
}

#[test]
fn findings_name_variables_and_elements() {
    for (case, words) in [
        ("write_past_end", "of 400 bytes (out[100])."),
        ("read_before_start", "(in[-1])"),
        ("lds_gap", "(tile[127])"),
        ("into_next_array", "at bins[32], which lies outside the __shared__ array bins[32] and in above[0]."),
        ("into_array_before", "at row[-1], which lies outside the __shared__ array row[64] and in weights[63][2]."),
        ("into_next_local", "at keys[80], which lies outside the local array keys[80] and in values[0]."),
        (
            "short_grid",
            "takes 32 bytes that nothing has written, from offset 768 of a device allocation of 800 bytes (out[192])",
        ),
        ("missing_edge", "No edge orders them."),
    ] {
        checked(crate::corpus::program()).arg(case).arg("bug").finish().exits(FOUND_BUGS).complains(words);
    }
}

#[test]
fn the_threads_of_a_race_are_named_exactly() {
    let (_, findings) = findings_of(checked(crate::corpus::program()).arg("spaced_lanes").arg("bug"));
    assert_eq!([0, 1].map(|site| &findings[0]["sites"][site]["thread"][0]), [5, 5]);
}

#[test]
fn code_without_lines_may_read_beyond_lds_as_libraries_do() {
    let program = Build::new("check/tools.hip").targets(&["gfx1100"]).program();
    let run = |program: &Path, at: &str, keeps: &str| checked(program).arg("beyond").arg(at).arg(keeps).finish();
    run(&program, "3932160", "1").succeeds().is_quiet();
    run(&program, "2", "0").succeeds().is_quiet();
    run(&program, "2", "1").exits(FOUND_BUGS).complains("summary: 1 finding");
    run(&tools(), "3932160", "1").exits(FOUND_BUGS);
}

#[test]
fn a_report_that_ends_in_sarif_is_sarif() {
    let folder = tempfile::tempdir().unwrap();
    let (file, tests) =
        (folder.path().join("found.SARIF"), harness::repository().join("tests").canonicalize().unwrap());
    let setting = format!("ROSEHIP_REPORT={}", file.display());
    Run::new("env").arg("-C").arg(tests).arg(setting).arg(tools()).arg("overrun").finish().exits(FOUND_BUGS);
    let (log, run) = (json(&file), &json(&file)["runs"][0]);
    let (result, rules) = (&run["results"][0], &run["tool"]["driver"]["rules"]);
    assert_eq!((&log["version"], &result["ruleId"]), (&"2.1.0".into(), &"out-of-bounds".into()));
    assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
    assert!(result["message"]["text"].as_str().unwrap().ends_with(r"(out\[32\])."), "{result}");
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"check/tools.hip".into(), &line("store").into())
    );
    assert_eq!(result["relatedLocations"][0]["message"]["text"], "allocated by hipMalloc");
}

#[test]
fn the_readme_shows_a_real_report() {
    let outcome = checked(Build::new("../examples/racy_scan.hip").flags(&["-g"]).program()).finish();
    let in_checkout = |line: &str| match (line.split_once(" at /"), line.rsplit_once("/examples/")) {
        (Some((start, _)), Some((_, end))) => format!("{start} at examples/{end}\n"),
        _ => format!("{line}\n"),
    };
    let report: String = outcome.exits(FOUND_BUGS).stderr.lines().map(in_checkout).collect();
    assert!(include_str!("../../README.md").contains(&report), "{report}");
}

#[test]
fn a_fault_prints_the_call_stack_with_no_tool_on() {
    let outcome = Run::new(tools()).arg("null").finish();
    outcome.exits(FOUND_BUGS).complains(&place("store")).complains(&place("fill")).complains(&place("overrun"));
}

#[test]
fn findings_decide_the_status_however_the_program_ends() {
    for part in ["abort", "child"] {
        let (outcome, findings) = findings_of(checked(tools()).arg(part));
        assert_eq!(findings.len(), 1, "{outcome}");
        outcome.exits(FOUND_BUGS).complains("summary: 1 finding");
    }
    checked("sh").arg("-c").arg("exit 3").finish().exits(3).is_quiet();
}

#[test]
fn repeats_in_several_processes_are_folded() {
    let (outcome, findings) = findings_of(checked("sh").arg("-c").arg("$0 overrun; $0 overrun; true").arg(tools()));
    outcome.exits(FOUND_BUGS).complains("(2 times)");
    assert_eq!(findings.len(), 1);
}

#[test]
fn the_library_checks_without_the_launcher() {
    let report = tempfile::NamedTempFile::new().unwrap();
    let setting = format!("ROSEHIP_REPORT={}", report.path().display());
    let run = Run::new("env").arg("ROSEHIP_CHECK=1").arg(setting).arg(tools());
    run.clone().arg("overrun").finish().exits(FOUND_BUGS).complains("summary: 1 finding");
    assert_eq!(json(&report)["findings"][0]["kind"], "out-of-bounds");
    run.arg("sound").finish().succeeds().is_quiet();
    assert_eq!(json(&report), serde_json::json!({ "version": 1, "findings": [], "suppressed": 0 }));
}

#[test]
fn a_list_picks_checks() {
    let kinds = |list| {
        let (_, findings) = findings_of(Run::new(tools()).switch(list).arg("leak"));
        findings.iter().map(|finding| finding["kind"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(kinds("--check"), ["out-of-bounds", "leak"]);
    assert_eq!(kinds("--check=Leak,race"), ["leak"]);
    assert_eq!(kinds("--check=memory"), ["out-of-bounds"]);
    assert!(kinds("--check=barrier").is_empty());
}

#[test]
fn ranks_and_processes_can_have_a_report_each() {
    let folder = tempfile::tempdir().unwrap();
    let ranks = "OMPI_COMM_WORLD_RANK=0 $0 sound; OMPI_COMM_WORLD_RANK=1 $0 overrun";
    let run = checked("sh").arg("-c").arg(ranks).arg(tools());
    run.flag("--report", folder.path().join("all.json")).finish().exits(FOUND_BUGS);
    assert_eq!(files_in(folder.path()), ["all.json", "all.rank0.json", "all.rank1.json"]);
    let count = |name: &String| json(folder.path().join(name))["findings"].as_array().unwrap().len();
    assert_eq!(files_in(folder.path()).iter().map(count).collect::<Vec<_>>(), [1, 0, 1]);

    let folder = tempfile::tempdir().unwrap();
    let run = checked("sh").arg("-c").arg("$0 sound; $0 sound").arg(tools());
    run.flag("--report", folder.path().join("%p.json")).finish().succeeds();
    assert_eq!(files_in(folder.path()).len(), 2);
}

#[test]
fn suppressions_leave_findings_out() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let with_bytes = |rules: &[u8]| {
        fs::write(&file, rules).unwrap();
        checked(tools()).flag("--suppressions", file.path()).arg("overrun").finish()
    };
    let with = |rules: &str| with_bytes(rules.as_bytes());
    for rules in ["# known\r\n\r\nMemory: overrun\r\n", "out-of-bounds:st*re", &format!("*:{}", place("fill"))] {
        with(rules).succeeds().is_quiet();
    }
    for ending in ["\n", "\r\n", "\r"] {
        with(&["\u{feff}# known", "race:other", "memory:overrun"].join(ending)).succeeds().is_quiet();
        with(&["race:a", "", "overrun"].join(ending)).exits(2).complains(":3: expected KIND:PATTERN");
    }
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        with_bytes(&"\u{feff}memory:overrun\r\n".encode_utf16().flat_map(bytes_of).collect::<Vec<_>>()).succeeds();
    }
    with("race:overrun\nmemory:underrun\nmemory:tools.hip:4").exits(FOUND_BUGS);
    with("race:a\n\nmemory overrun").exits(2).complains(":3: expected KIND:PATTERN");
    with("bounds:overrun").exits(2).complains(":1: expected *, a check (memory, ");
}

#[test]
fn files_that_cannot_be_used_are_refused_before_the_program_starts() {
    for flag in ["--report", "--coverage", "--profile", "--suppressions"] {
        for path in ["/nonexistent/file", "/"] {
            Run::new("echo").flag(flag, path).finish().exits(2).prints_exactly("").complains("cannot");
        }
    }
}

#[test]
fn tools_are_refused_on_a_card() {
    for flag in ["--check", "--report=r", "--coverage=c", "--profile=p", "--trace=k:0:0", "--schedule=1"] {
        let outcome = Run::new("echo").flag("--device", "nvidia").switch(flag).finish();
        outcome.exits(2).prints_exactly("").complains("needs the CPU's interpreter");
    }
}

#[test]
fn missing_or_damaged_debug_information_gives_offsets() {
    let offsets_of = |program: &Path| {
        let outcome = checked(program).arg("overrun").finish();
        outcome.exits(FOUND_BUGS).complains("fill(int*) at offset 0x").complains("flat_store_b32");
    };
    offsets_of(&Build::new("check/tools.hip").targets(&["gfx1100"]).program());

    let (mut bytes, mut random) = (fs::read(tools()).unwrap(), fastrand::Rng::with_seed(1));
    let bundle = ElfFile64::<LittleEndian>::parse(&*bytes)
        .unwrap()
        .section_by_name(".hip_fatbin")
        .unwrap()
        .file_range()
        .unwrap();
    let starts = (bundle.0..bundle.0 + bundle.1).step_by(8).map(|start| start as usize);
    let mut sections = Vec::new();
    for (start, code) in
        starts.filter_map(|start| Some((start, ElfFile64::<LittleEndian>::parse(&bytes[start..]).ok()?)))
    {
        let debug = code.sections().filter(|section| section.name().unwrap().starts_with(".debug_"));
        sections.extend(debug.flat_map(|it| it.file_range()).map(|(at, size)| (start + at as usize, size as usize)));
    }
    let copy = tempfile::tempdir().unwrap();
    let program = copy.path().join("damaged");
    let install = |bytes: &[u8]| {
        // Another test's child could inherit a descriptor that is open for writing, and the program would not start.
        fs::write(copy.path().join("bytes"), bytes).unwrap();
        assert!(Command::new("install").arg(copy.path().join("bytes")).arg(&program).status().unwrap().success());
    };
    for _ in 0..20 {
        sections.iter().for_each(|&(start, size)| bytes[start + random.usize(..size)] = random.u8(..));
        install(&bytes);
        let run = checked(&program).flag("--coverage", copy.path().join("lines")).arg("overrun");
        run.finish().exits(FOUND_BUGS).complains("kernel overrun(int*)");
    }
    sections.iter().for_each(|&(start, size)| bytes[start..][..size].fill(0xff));
    install(&bytes);
    offsets_of(&program);
}

#[test]
fn a_kernel_s_name_stays_text() {
    let profile = tempfile::NamedTempFile::new().unwrap();
    let (outcome, findings) = findings_of(checked(tools()).flag("--profile", profile.path()).arg("strange"));
    let name = "odd\"name\\\x1b[2J<b>";
    assert_eq!(findings[0]["sites"][0]["kernel"], name);
    assert!(json(&profile)["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == name));
    assert!(!outcome.complains("odd\"name\\\\u{1b}[2J<b>").stderr.contains('\x1b'));
}

#[test]
fn the_shadow_grows_with_what_is_touched() {
    let outcome = checked(tools()).flag("--memory", "32G").arg("sparse").finish();
    let kilobytes: u64 = outcome.succeeds().stdout.parse().unwrap();
    assert!(kilobytes < 128 << 10, "16 bytes of 16 GiB took {kilobytes} KiB");
}

#[test]
fn a_packaged_library_is_excused_as_if_it_had_no_lines() {
    let source = "#include <hip/hip_runtime.h>
        __global__ void leave() { if (threadIdx.x < 64) __syncthreads(); }
        int main() { leave<<<1, 128>>>(); return hipDeviceSynchronize(); }";
    let build = |flags| Build::generated("leave.hip", source).targets(&["gfx1100"]).flags(flags).program();
    checked(build(&["-g"])).finish().exits(FOUND_BUGS).complains("divergent-barrier");
    checked(build(&["-g", "-gz", "-ffile-prefix-map=/=./package/"])).finish().succeeds().is_quiet();
}

#[test]
fn the_lanes_of_a_butterfly_are_told_apart() {
    let source = "#include <hip/hip_runtime.h>
        __device__ int out[128];
        __global__ void swap(int step) {
          __shared__ int keys[128];
          keys[threadIdx.x] = step;
          __syncthreads();
          out[threadIdx.x] = keys[threadIdx.x ^ step];
          if (threadIdx.x == 127) keys[9] = 0;
          __syncthreads();
          out[threadIdx.x] += keys[threadIdx.x];
        }
        int main() { swap<<<1, 128>>>(5); return hipDeviceSynchronize(); }";
    let (outcome, findings) =
        findings_of(checked(Build::generated("swap.hip", source).targets(&["gfx1100"]).program()));
    let mut threads = [0, 1].map(|site| findings[0]["sites"][site]["thread"][0].as_u64());
    threads.sort();
    assert_eq!(threads, [Some(9 ^ 5), Some(127)], "{outcome}");
}
