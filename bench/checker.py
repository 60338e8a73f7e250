"""The tools beside a plain run and Oclgrind's race detector: the CPU time of a launch, and the process's peak memory."""

import tempfile
from dataclasses import replace

from measure import Bench, Case, Timing

MODE = "once 1"
# Oclgrind keeps over a hundred bytes for each one that is allocated, which is more than many machines have.
OCLGRIND_BYTES = 4 << 30


def rosehip(bench: Bench, case: Case, arch: str) -> Timing:
    """With every check on. Any finding fails the run, except that the benchmark never frees its buffers."""
    with tempfile.NamedTemporaryFile("w") as suppressions:
        print("leak:device::open", file=suppressions, flush=True)
        return bench.rosehip_afresh(case, arch, "interpret", "--check", "--suppressions", suppressions.name, mode=MODE)


def coverage(bench: Bench, case: Case, arch: str) -> Timing:
    """Compiled, from a code object that has line information."""
    with tempfile.NamedTemporaryFile() as file:
        return bench.rosehip_afresh(case, arch, "jit", "--coverage", file.name, build="-lines")


def oclgrind(bench: Bench, case: Case) -> Timing | None:
    """None if it cannot run the case, which is no failure of the benchmark."""
    if "hip-only" in case.tags:
        return None
    tool = ["prlimit", f"--as={OCLGRIND_BYTES}", "--core=0", "oclgrind", "--data-races"]
    program = bench.command("opencl", case, case.source, MODE, bench.threads)
    command = [*tool, "--num-threads", str(bench.threads), *program]
    timing = replace(bench).run(command, {"OPENCL_OPTIONS": "-DIndex=int"})
    return timing if timing.seconds > 0 else None
