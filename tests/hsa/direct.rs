//! Programs that call HSA themselves.

use std::path::PathBuf;

use harness::{Build, ENGINES, Run, TARGETS};

use crate::{compile, host_program};

fn kernels(target: &str) -> PathBuf {
    Build::new("hsa/kernels.cl").targets(&[target]).code_object()
}

fn on(target: &str, case: &str) -> Run {
    Run::new(host_program("direct.cpp")).arch(target).arg(case).arg(kernels(target))
}

fn case(case: &str) -> Run {
    on("gfx1100", case)
}

#[test]
fn each_gpu_is_an_agent_with_one_instruction_set() {
    let line = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack- wave64\n";
    on("gfx90a", "agents").flag("--gpus", "2").finish().succeeds().prints_exactly(&line.repeat(2));
    case("agents").finish().succeeds().prints_exactly("amdgcn-amd-amdhsa--gfx1100 wave32\n");
}

#[test]
fn packets_run_in_order_and_barriers_hold_them_back() {
    for (target, engine) in TARGETS.iter().zip(ENGINES) {
        on(target, "packets").engine(engine).finish().succeeds().is_quiet();
    }
}

#[test]
fn signals_change_and_wake_waiters_and_handlers() {
    case("signals").finish().succeeds().is_quiet();
}

#[test]
fn handlers_that_are_due_run_before_the_programs_destructors() {
    case("late-handler").finish().succeeds().prints_exactly("handler\ndestructor\n").is_quiet();
}

#[test]
fn memory_is_described_copied_and_locked() {
    case("memory").finish().succeeds().complains("overrun their allocation");
}

#[test]
fn kernels_use_virtual_memory_and_shared_virtual_memory() {
    case("virtual-memory").finish().succeeds().is_quiet();
    case("svm").finish().succeeds().is_quiet();
}

#[test]
fn processes_share_memory_and_signals() {
    case("ipc").finish().succeeds().is_quiet();
}

#[test]
fn executables_have_variables_and_refuse_what_is_no_code() {
    case("executables").finish().succeeds();
}

#[test]
fn dead_and_invented_handles_give_a_status() {
    case("bad-handles").finish().succeeds().complains("hsa_signal_store_screlease did nothing");
}

#[test]
fn malformed_packets_and_faults_reach_both_callbacks_and_are_explained() {
    for engine in ENGINES {
        let outcome = case("bad-packets").engine(engine).finish();
        outcome.succeeds().complains("is malformed: a GPU takes no packet of type 77").complains("0x1000");
    }
}

#[test]
fn a_fault_that_no_callback_hears_of_ends_the_program() {
    case("unheard-fault").finish().exits(86).complains("append");
}

#[test]
fn a_callback_that_gives_a_faulted_gpu_more_work_ends_the_program() {
    case("stubborn-callback").finish().exits(86).complains("append");
}

#[test]
fn idle_queues_handlers_and_waiters_sleep() {
    case("idle").engine("interpret").finish().succeeds();
}

#[test]
fn hip_and_hsa_share_devices_and_memory() {
    let program = compile("hipcc", "with_hip.hip", &["--offload-arch=gfx1100", "-std=c++20", "-lhsa-runtime64"]);
    for replaced in ["all", "hsa"] {
        let run = Run::new(&program).flag("--gpus", "2").flag("--replace", replaced).arg(kernels("gfx1100"));
        run.finish().succeeds();
    }
}
