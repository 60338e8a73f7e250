//! Programs for what a card does differently. Their results are the same on the CPU.

use harness::{Build, Run, TARGETS};

#[test]
fn kernels_go_beyond_nvidias_limits() {
    for run in Build::new("nvidia/limits.hip").runs() {
        run.finish().succeeds().is_quiet();
    }
}

#[test]
fn waves_keep_the_order_of_their_accesses() {
    harness::passes("nvidia/order.hip");
}

#[test]
fn loops_around_a_compare_and_swap_keep_their_meaning() {
    harness::passes("nvidia/sums.hip");
}

#[test]
fn a_pointer_leads_to_a_function_of_another_code_object() {
    for target in TARGETS {
        let build = Build::new("nvidia/callback.hip").targets(&[target]);
        let client = build.clone().flags(&["-DCLIENT"]).code_object();
        Run::new(build.program()).arch(target).arg(client).finish().succeeds();
    }
}

#[test]
fn a_uniform_loop_ends_for_idle_lanes_too() {
    harness::passes("nvidia/idle_lanes.hip");
}

#[test]
fn unrolled_loops_run_each_round_once() {
    harness::passes("nvidia/loops.hip");
}

#[test]
fn graphs_that_are_launched_again_follow_their_changes() {
    for run in Build::new("nvidia/replays.hip").runs() {
        run.finish().succeeds().is_quiet();
    }
    for run in Build::new("nvidia/replays.hip").runs() {
        run.arg("fault").finish().exits(86).prints("found").complains("insist");
    }
}

#[test]
fn loads_that_an_if_skips_are_not_made() {
    harness::passes("nvidia/edges.hip");
}

#[test]
fn a_burst_of_launches_keeps_its_order() {
    harness::passes("nvidia/bursts.hip");
}

#[test]
fn planes_are_filtered_alike_in_texture_units() {
    harness::passes("nvidia/filtering.hip");
}

#[test]
fn replaced_functions_stay_accurate() {
    for run in Build::new("nvidia/functions.hip").runs() {
        run.finish().succeeds().is_quiet();
    }
}

#[test]
fn fragments_reach_tensor_cores_in_every_way() {
    let targets = ["gfx1100", "gfx1201"];
    let program = Build::new("nvidia/fragments.hip").targets(&targets).program();
    for target in targets {
        Run::new(&program).arch(target).finish().succeeds();
    }
}

#[test]
#[ignore = "is for an NVIDIA card"]
fn a_grid_that_the_occupancy_allows_is_resident() {
    let targets = ["gfx1100", "gfx906", "gfx942", "gfx950"];
    let program = Build::new("nvidia/resident.hip").targets(&targets).clang(22).program();
    for target in targets {
        Run::new(&program).arch(target).finish().succeeds();
    }
}

#[test]
#[ignore = "is for an NVIDIA card"]
fn a_fault_is_hips_error_and_names_its_kernel() {
    let program = Build::new("engines/faults.hip").program();
    for target in TARGETS {
        for (fault, kernel) in [("load", "copy"), ("store", "copy"), ("atomic", "count"), ("trap", "trap")] {
            Run::new(&program).arch(target).arg(fault).finish().exits(86).prints("alive").complains(kernel);
        }
        let outcome = Run::new(&program).arch(target).arg("unknown").finish();
        outcome.exits(86).prints("alive").complains("kernel unknown").complains("instruction");
    }
}

/// Unlike a wild access, it does not cost the process its use of the card.
#[test]
#[ignore = "is for an NVIDIA card"]
fn a_failed_assertion_is_printed_and_the_card_works_on() {
    let program = Build::new("runtime/faults.hip").program();
    for target in TARGETS {
        Run::new(&program)
            .arch(target)
            .arg("assert")
            .arg("alone")
            .finish()
            .succeeds()
            .complains("value == 1")
            .complains("insist");
    }
}
