//! `rosehip debug` and `--trace-source`, on `sample.hip`.

mod processes;
mod transcript;

use std::path::PathBuf;
use std::process::Command;

use harness::{Build, Run, TARGETS, repository};

use self::transcript::{follow, line_of};

fn sample(clang: u32, flags: &[&str]) -> PathBuf {
    Build::new("debug/sample.hip").clang(clang).flags(flags).program()
}

fn unoptimised() -> PathBuf {
    sample(19, &["-g", "-O0"])
}

fn follow_everywhere(transcript: &str, level: &str) {
    for program in [19, 22].map(|clang| sample(clang, &["-g", level])) {
        TARGETS.iter().for_each(|target| follow(transcript, &program, target));
    }
    let newest = Build::new("debug/sample.hip").clang(22).targets(&["gfx1250"]).flags(&["-g", level]);
    follow(transcript, &newest.program(), "gfx1250");
}

fn batch(commands: &[&str]) -> Run {
    commands.iter().fold(Run::launcher(["debug", "--batch"]), |run, command| run.flag("-ex", command))
}

#[test]
fn every_kind_of_value_is_printed_and_changed() {
    follow_everywhere(include_str!("transcripts/values.txt"), "-O0");
}

#[test]
fn stepping_follows_one_thread() {
    follow_everywhere(include_str!("transcripts/stepping.txt"), "-O0");
}

#[test]
fn writes_are_watched_and_the_past_is_shown() {
    follow_everywhere(include_str!("transcripts/history.txt"), "-O0");
}

#[test]
fn faults_stop_and_bad_commands_do_not() {
    follow_everywhere(include_str!("transcripts/faults.txt"), "-O0");
}

#[test]
fn optimised_code_has_right_values_or_none() {
    follow_everywhere(include_str!("transcripts/optimised.txt"), "-O2");
}

#[test]
fn code_without_debug_information_has_addresses() {
    follow(include_str!("transcripts/stripped.txt"), &sample(19, &["-O2"]), "gfx1100");
}

#[test]
fn line_tables_alone_give_lines() {
    follow(include_str!("transcripts/lines.txt"), &sample(22, &["-gline-tables-only", "-O0"]), "gfx90a");
}

#[test]
fn an_address_from_the_disassembly_takes_a_breakpoint() {
    let run = |commands: &[&str]| batch(commands).arch("gfx1100").arg(sample(19, &["-O2"])).arg("flow").finish();
    let listing = run(&["break flow", "run", "disassemble", "info registers"]);
    listing.prints("Dump of assembler code for function flow(int*):\n=> 0x").prints("\nvcc ").prints("\nv3 ");
    let address =
        listing.stdout.lines().find(|line| line.ends_with("s_barrier")).unwrap().split_whitespace().next().unwrap();
    run(&[&format!("break *{address}"), "run"])
        .prints(&format!("Breakpoint 1, {address} in flow(int*)"))
        .prints("s_barrier");
}

#[test]
fn each_finding_stops_its_wave() {
    let commands = ["run", "print t", "continue", "print t", "print other", "continue"];
    for target in TARGETS {
        let outcome = batch(&commands).switch("--check").arch(target).arg(unoptimised()).arg("racy").finish();
        let stops: Vec<_> = outcome.exits(86).stdout.split("The checker has a finding ").skip(1).collect();
        assert_eq!(stops.len(), 2, "{outcome}");
        assert!(stops[0].starts_with("(lds-race)") && stops[0].contains("// @race\n$1 = "), "{outcome}");
        assert!(
            stops[1].starts_with("(out-of-bounds)") && stops[1].contains("// @overrun\n$2 = 127\n$3 = 0\n"),
            "{outcome}"
        );
    }
}

#[test]
fn a_run_that_is_killed_leaves_no_temporary_file() {
    let temporary = tempfile::tempdir().unwrap();
    let run = batch(&["run", "run"]).switch("--check").env("TMPDIR", temporary.path());
    run.arg(unoptimised()).arg("racy").finish().prints("The checker has a finding");
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_kernel_that_reaches_no_breakpoint_stays_compiled() {
    let in_callee = batch(&["break twice if threadIdx.x > 200", "run"]);
    let outcome = in_callee.engine("jit").flag("--log", "info").arg(unoptimised()).arg("both").finish();
    let how =
        |kernel| outcome.stderr.lines().find(|line| line.contains(&format!("kernel {kernel}(int*) ran"))).unwrap();
    assert!(how("flow").contains("interpreter") && !how("flow").contains("compiled"), "{outcome}");
    assert!(how("reader").contains("compiled") && !how("reader").contains("interpreter"), "{outcome}");
}

#[test]
fn the_exit_status_is_that_of_the_last_command_or_of_the_program() {
    let status =
        |commands: &[&str], kernel, status| _ = batch(commands).arg(unoptimised()).arg(kernel).finish().exits(status);
    status(&["print nothing", "run"], "flow", 0);
    status(&["run", "print nothing"], "flow", 1);
    status(&["run", "continue"], "wild", 3);
    status(&["run 'flow'"], "wild", 0);
    batch(&["run"]).arg("./no-such-program").finish().exits(127);
    batch(&["run"]).flag("--device", "nvidia").arg(unoptimised()).finish().exits(2).complains("--device nvidia");
}

#[test]
fn a_source_is_built_and_a_script_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let (source, script) = (folder.path().join("my scan.hip"), folder.path().join("script"));
    let text = std::fs::read_to_string(repository().join("examples/racy_scan.hip")).unwrap();
    std::fs::write(&source, text.replace('\n', "\r\n").replace("+= left;", "+= left; // \x1b[2J")).unwrap();
    std::fs::write(&script, "\u{feff}# A comment\r\nBreak 'my scan.hip':11 if i == 40\r\n\r\nrun\r\n").unwrap();
    let run = Run::launcher(["debug", "-batch"]).flag("-x", &script).flag("-ex", "print i + step").arg(&source);
    run.finish().succeeds().prints("sums[i] += left; // \\u{1b}[2J\n$1 = 41\n");
}

#[test]
fn the_source_trace_has_each_line_and_what_it_changed() {
    let [first, barrier, twice, store] = ["flow", "barrier", "twice", "store"].map(line_of);
    for target in TARGETS {
        let outcome = Run::new(unoptimised()).arch(target).flag("--trace-source", "flow:1:5").arg("flow").finish();
        let is_change = |line: &&str| line.starts_with("    ");
        let changes: Vec<_> = outcome.succeeds().stderr.lines().filter(is_change).map(str::trim).collect();
        let expected = "t = 5, i = 133, sum = 0, tile[5] = 133, doubled = 500, sum = 500, left = 2, left = 1, sum = 502, \
                        left = 0, sum = 503, out[133] = 503";
        assert_eq!(changes.join(", "), expected, "{outcome}");
        outcome
            .complains(&format!("\nsample.hip:{first}: int t ="))
            .complains(&format!("\nsample.hip:{barrier}: __sync"));
        outcome
            .complains(&format!("\ntwice (v=250)\nsample.hip:{twice}: "))
            .complains(&format!("\nsample.hip:{store}: "));
        assert!(!outcome.stderr.contains("plus_one"), "{outcome}");
    }
    let stripped = Run::new(sample(19, &["-O2"])).flag("--trace-source", "flow:1:5").arg("flow").finish();
    stripped.succeeds().complains("not built with -g").complains("s_endpgm");
}

/// Runs one of the tests in `clients.py`.
fn client(test: &str) {
    let (cache, folder) = (tempfile::tempdir().unwrap(), repository().join("tests/debug"));
    let mut command = Command::new("timeout");
    command.arg("100").arg(folder.join("python")).arg(folder.join("clients.py")).arg(test);
    let output =
        command.arg(harness::launcher()).arg(unoptimised()).env("ROSEHIP_CACHE", cache.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn a_dap_client_sets_a_breakpoint_reads_variables_and_steps() {
    client("editor");
}

#[test]
fn malformed_requests_get_errors() {
    client("malformed");
}

#[test]
fn the_prompt_has_completion_history_and_ctrl_c() {
    client("terminal");
}
