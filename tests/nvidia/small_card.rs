//! A GPU promises no more than its card has.

use harness::{Build, Run};

use crate::stand_in;

fn run(target: &str) -> Run {
    run_source("nvidia/small_card.hip", target)
}

fn run_source(source: &str, target: &str) -> Run {
    let driver = stand_in::driver(include_str!("small_card.c").into(), 0);
    let run = Run::new(Build::new(source).targets(&[target]).clang(22).program());
    run.flag("--device", "nvidia").env("LD_LIBRARY_PATH", driver.parent().unwrap())
}

#[test]
fn all_that_a_gpu_offers_fits_its_card() {
    for target in ["gfx1100", "gfx950"] {
        let outcome = run(target).finish();
        outcome.succeeds().prints("14 multiprocessors of 1024 threads, 65536 bytes of LDS\n");
        outcome.prints("atomics with the host 0, with a peer 0\n");
        outcome.prints("\n28 workgroups, at least 2 on a multiprocessor\n14000 workgroups, at least 1 on");
    }
}

#[test]
fn gpus_on_one_card_share_it() {
    run("gfx1100").flag("--gpus", "4").finish().succeeds().prints("7 multiprocessors of");
}

/// What the driver is given, with a number for each launch of its own.
fn given_to_driver(run: Run) -> String {
    let outcome = run.finish();
    outcome.succeeds().stdout.replace(" workgroups, at least 1 on a multiprocessor", "").replace('\n', ", ")
}

#[test]
fn launches_that_come_again_are_one_graph() {
    let expected = "9, 9, 1, 2, 3, made, graph 1 2 3, graph 1 2 3, changed 1, graph 1 7 3, graph 1 7 3, \
                    1, 8, 3, destroyed, made, graph 1 8 3, destroyed, ";
    assert_eq!(given_to_driver(run_source("nvidia/series.hip", "gfx1100")), expected);
}

#[test]
fn a_graph_that_the_driver_refuses_runs_as_its_launches() {
    let given = given_to_driver(run_source("nvidia/series.hip", "gfx1100").env("NO_GRAPHS", "1"));
    let expected = format!("9, 9, {}{}{}", "1, 2, 3, ".repeat(3), "1, 7, 3, ".repeat(2), "1, 8, 3, ".repeat(2));
    assert!(given.contains("made"));
    assert_eq!(given.replace("made, ", "").replace("destroyed, ", ""), expected);
}

/// Three quarters of the cache hold 658 such stacks on each multiprocessor.
#[test]
fn no_more_workgroups_are_resident_than_keep_their_stacks_in_the_cache() {
    let given = given_to_driver(run_source("nvidia/stacks.hip", "gfx1100").env("SAY_SHARED", "1"));
    assert_eq!(given, "1, at most 5, 1, at most 16, ");
}

#[test]
fn a_burst_reaches_the_driver_in_order_whichever_thread_brings_it() {
    let given = given_to_driver(run_source("nvidia/bursts.hip", "gfx1100").arg("unchecked").env("SLOW", "1"));
    let step = |blocks: u32| format!("{blocks}, {}", if blocks.is_multiple_of(300) { "set, " } else { "" });
    assert_eq!(given.replace(" aside", ""), format!("9999, 9999, {}", String::from_iter((1..=3000).map(step))));
    assert!(given.contains("aside") || std::thread::available_parallelism().unwrap().get() == 1);
}

#[test]
fn a_launch_that_is_refused_within_a_burst_is_named() {
    let run = run_source("nvidia/bursts.hip", "gfx1100").arg("unchecked").env("SLOW", "1").env("REFUSED", "800");
    assert!(!run.finish().complains("kernel _Z5otherPj").complains("refused").status.success());
}

#[test]
fn a_card_that_cannot_do_what_xnack_promises_is_named() {
    run("gfx950").env("HSA_XNACK", "1").finish().succeeds().complains("cannot use pageable memory");
}

#[test]
fn what_a_card_cannot_hold_is_refused_by_name() {
    for (what, target, kernel, words) in [
        ("arguments", "gfx1100", "tabled", "bytes of arguments, and the"),
        ("registers", "gfx1100", "plain", "needs 204800 registers for each workgroup"),
        ("grid", "gfx1100", "plain", "needs 28 workgroups to be resident at once"),
        ("stack", "gfx1201", "stacked", "bytes of stack for each thread, and the"),
        ("lds", "gfx950", "sharing", "needs 80000 + 0 bytes of LDS, and may have 65536"),
    ] {
        let run = run_source("nvidia/too_large.hip", target).env("DRIVER", "11080").env("REGISTERS", "200");
        let outcome = run.arg(what).finish();
        outcome.complains(kernel).complains(words).prints_exactly("");
    }
}
