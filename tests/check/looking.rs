//! `--schedule`, `--trace`, `--coverage` and `--profile`, and narrowing the tools.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use harness::{Build, Run, TARGETS};
use serde_json::Value;

use crate::{FOUND_BUGS, checked, json, line, place, tools};

#[test]
fn a_seed_shuffles_waves_repeatably() {
    let order = |seed: u32| {
        let outcome = Run::new(tools()).flag("--schedule", seed.to_string()).arg("tickets").finish();
        outcome.succeeds().is_quiet().stdout.split_whitespace().map(|wave| wave.parse().unwrap()).collect::<Vec<u32>>()
    };
    let orders: BTreeSet<_> = [1, 2, 3, 1, 2, 3].map(order).into();
    assert_eq!(orders.len(), 3);
    for mut order in orders {
        assert!(!order.is_sorted_by_key(|wave| wave / 8), "the blocks ran in order: {order:?}");
        order.sort_unstable();
        assert_eq!(order, Vec::from_iter(0..32));
    }
}

#[test]
fn a_trace_shows_one_thread_s_values_and_lines() {
    let trace = |thread, target| Run::new(tools()).arch(target).flag("--trace", thread).arg("square").finish();
    let printed = "kernel void maths::square<float>(float*), block (1, 0, 0), thread (6, 0, 0)";
    for (thread, target) in
        [(printed, "gfx1100"), ("square:1:6", "gfx1100"), ("maths::square<float>:1,0:6,0,0", "gfx90a")]
    {
        let outcome = trace(thread, target);
        outcome.succeeds().complains(&format!("{}: data[INDEX] *= data[INDEX];", place("square")));
        let products: Vec<_> = outcome.stderr.lines().filter(|line| line.contains("v_mul_f32")).collect();
        assert!(matches!(products[..], [line] if line.contains("(70.0)") && line.ends_with("(4900.0)")), "{outcome}");
    }
    for thread in ["squar:0:0", "float:0:0"] {
        trace(thread, "gfx1100")
            .succeeds()
            .complains("no kernel named")
            .complains("These ran: void maths::square<float>");
    }
    for thread in ["square:2:0", "square:0:64"] {
        trace(thread, "gfx1100").succeeds().complains("not with that block and thread");
    }
}

#[test]
fn a_constrained_template_goes_by_its_plain_name() {
    Run::new(tools()).flag("--trace", "raise:0:0").arg("raise").finish().succeeds().complains("trace of maths::raise<");
}

#[test]
fn coverage_counts_threads_and_genhtml_renders_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("device.info");
    for target in TARGETS {
        let twice = Run::new("sh").arg("-c").arg("$0 classify; $0 classify").arg(tools());
        twice.arch(target).flag("--coverage", &file).finish().succeeds().is_quiet();
        let text = fs::read_to_string(&file).unwrap();
        for (mark, count) in [("every thread", 128), ("ten threads", 20), ("no thread", 0), ("never launched", 0)] {
            assert!(text.contains(&format!("\nDA:{},{count}\n", line(mark))), "{mark} on {target}: {text}");
        }
    }
    let pages = folder.path().join("pages");
    let genhtml = Command::new("genhtml").arg("-o").arg(&pages).arg(&file).output().expect("lcov is installed");
    assert!(genhtml.status.success(), "{genhtml:?}");
    assert!(fs::read_to_string(pages.join("check/tools.hip.gcov.html")).unwrap().contains("// no thread"));
}

#[test]
fn coverage_is_exact_without_optimisation_and_has_branches_in_either_engine() {
    let (file, unoptimised) =
        (tempfile::NamedTempFile::new().unwrap(), Build::new("check/tools.hip").flags(&["-g", "-O0"]).program());
    for (program, target) in [(&unoptimised, "gfx1100"), (&unoptimised, "gfx90a"), (&tools(), "gfx1100")] {
        let cover = |flags: &[&str]| {
            let run = Run::new(program).arch(target).flag("--coverage", file.path()).flag("--log", "info");
            let outcome = flags.iter().fold(run, |run, flag| run.switch(flag)).arg("count_down").finish();
            (outcome.succeeds().stderr.clone(), fs::read_to_string(&file).unwrap())
        };
        let (_, text) = cover(&["--engine=interpret"]);
        let (branch, body) = (line("divergent"), line("eight threads"));
        for record in [format!("DA:{body},160"), format!("BRDA:{branch},0,0,160"), format!("BRDA:{branch},0,1,1120")] {
            assert!(program != &unoptimised || text.contains(&format!("\n{record}\n")), "{record} on {target}: {text}");
        }
        let (log, compiled) = cover(&["--engine=jit"]);
        assert!(log.contains("compiled the kernel"), "{log}");
        assert_eq!([compiled, cover(&["--check"]).1, cover(&["--schedule=1"]).1], [(); 3].map(|()| text.clone()));
    }
}

#[test]
fn only_the_chosen_launches_are_watched_and_the_others_are_compiled() {
    let run =
        |flags: &[&str]| flags.iter().fold(checked(tools()), |run, flag| run.switch(flag)).arg("sequence").finish();
    for flags in [&["--kernel=over*n"][..], &["--launches=2"], &["--kernel=overrun", "--launches=..2"]] {
        run(flags).exits(FOUND_BUGS).complains("summary: 1 finding");
    }
    // The last kernel reads what an unwatched one has written.
    for flags in [&["--kernel=square"][..], &["--launches=3.."], &["--kernel=overrun", "--launches=1"]] {
        run(flags).succeeds().is_quiet();
    }
    let outcome = run(&["--kernel=square", "--engine=jit", "--log=info"]);
    assert_eq!(outcome.succeeds().stderr.matches("compiled the kernel").count(), 2, "{outcome}");
    run(&["--kernel=cube"]).succeeds().complains("--kernel matches no kernel").complains("overrun(int*)");
    run(&["--launches=9..12"]).succeeds().complains("after the last of 5");
    for bad in ["--launches=0", "--launches=5..2", "--launches=x"] {
        run(&[bad]).exits(2).complains("counted from 1");
    }
    Run::new("true").switch("--kernel=k").finish().exits(2).complains("none is on");
    Run::new("true").switch("--counts").finish().exits(2).complains("--profile");
}

#[test]
fn a_profile_without_counts_runs_compiled_and_gives_the_occupancy() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let run =
        Run::new(tools()).arch("gfx90a").flag("--profile", file.path()).flag("--engine", "jit").flag("--log", "info");
    run.arg("spread").arg("1").finish().succeeds().complains("compiled the kernel").complains("25%  __shared__ memory");
    // Eight blocks of one wave and 8 KiB fit where there is room for 32 waves.
    let kernel = &json(&file)["kernels"]["spread(float*, int)"];
    assert_eq!(kernel["occupancy"], serde_json::json!({ "share": 0.25, "limited_by": "__shared__ memory" }));
    assert_eq!((&kernel["launches"], &kernel["counts"]), (&2.into(), &Value::Null));
}

#[test]
fn the_profile_counts_bytes_and_floating_point_operations() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Run::new(tools())
        .flag("--profile", file.path())
        .switch("--counts")
        .arg("square")
        .finish()
        .succeeds()
        .complains("FLOPs");
    let counts = &json(&file)["kernels"]["void maths::square<float>(float*)"]["counts"];
    assert_eq!(["bytes_read", "bytes_written", "lds_bytes", "flops"].map(|name| &counts[name]), [512, 512, 0, 128]);
}

fn profile(target: &str, stride: &str) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    let outcome = Run::new(tools())
        .arch(target)
        .flag("--profile", file.path())
        .switch("--counts")
        .arg("spread")
        .arg(stride)
        .finish();
    outcome.succeeds().complains("LDS bank conflicts").complains("spread(float*, int)");
    json(&file)
}

#[test]
fn the_profile_counts_conflicts_and_cache_lines_exactly() {
    for target in TARGETS {
        // Two launches of 64 threads. With a stride of 32, each group of 32 lanes wants one bank, and each lane a line.
        for (stride, conflicts, lines) in [("1", 0, 8), ("2", 4, 16), ("32", 4 * 31, 128)] {
            let kernel = &profile(target, stride)["kernels"]["spread(float*, int)"];
            let at = |mark| {
                kernel["places"].as_object().unwrap().iter().find(|(key, _)| key.ends_with(&place(mark))).unwrap().1
            };
            assert_eq!(kernel["launches"], 2);
            assert_eq!(at("banks")["bank_conflicts"], conflicts);
            assert_eq!((&at("lines")["cache_lines"], &at("lines")["needed_cache_lines"]), (&lines.into(), &8.into()));
            assert_eq!(kernel["counts"]["active_lanes"], kernel["counts"]["lanes"]);
        }
    }
}

#[test]
fn the_timeline_has_a_track_for_each_thread_and_stream() {
    let profile = profile("gfx1100", "1");
    let events = profile["traceEvents"].as_array().unwrap();
    let track_of = |name: &str| {
        let span = events.iter().find(|event| event["name"] == name).expect(name);
        let track = events.iter().find(|event| event["ph"] == "M" && event["tid"] == span["tid"]).unwrap();
        track["args"]["name"].as_str().unwrap()
    };
    assert!(track_of("hipMalloc").starts_with("host thread"));
    assert!(track_of("spread(float*, int)").starts_with("stream 0x"));
    assert_eq!([track_of("fill device"), track_of("copy device to host")], ["the null stream"; 2]);
}
