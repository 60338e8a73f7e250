"""Measures rosehip beside PoCL and plain C, on the same threads, and prints Markdown tables.

Every result is checked against the C version's. The exit status is 1 if any run failed or was wrong.
"""

import argparse
import math
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import chart
import checker
import workloads
from measure import Bench, Case
from tables import extreme, mean, number, row, table

TARGETS = ["gfx1100", "gfx90a"]
# Measured only on request.
NEWER_TARGETS = ["gfx1201", "gfx1250"]
# From few instructions to many, and from short launches to long.
COLD_CASES = ["saxpy_64k", "stencil", "sgemm_8x8", "reduce_lds", "mandelbrot", "transcendental"]


@dataclass
class Plan:
    bench: Bench
    cases: list[Case]
    tiny: Case
    targets: list[str]
    engine: str
    peers: bool
    quick: bool
    chart: Path | None
    llama_bench: list[str]
    models: list[Path]


def summaries(columns: list[dict[Case, float]], blanks: int) -> None:
    """Rows of means for the last columns of a table, which hold speeds relative to PoCL."""
    for title, tag in [("all", ""), ("the core twelve", "core"), ("regular kernels", "regular")]:
        means = (mean(speed for case, speed in column.items() if not tag or tag in case.tags) for column in columns)
        row(f"geometric mean, {title}", *[""] * blanks, *map(number, means))
    row("lowest", *[""] * blanks, *(number(extreme(min, column.values())) for column in columns))


def warm(plan: Plan) -> None:
    if not plan.peers:
        return alone(plan)
    bench, targets = plan.bench, plan.targets
    times = [f"{name} µs" for name in ["PoCL", "C", *targets]]
    table(f"Warm, {plan.engine}", "kernel", *times, *(f"{arch} / PoCL" for arch in targets))
    over_pocl: dict[str, dict[Case, float]] = {arch: {} for arch in targets}
    over_c: dict[str, list[float]] = {arch: [] for arch in targets}
    c_over_pocl = {}
    for case in plan.cases:
        pocl, native = bench.best_pocl(case), bench.native(case)
        ours = {arch: bench.rosehip(case, arch, plan.engine).seconds for arch in targets}
        for arch, seconds in ours.items():
            over_c[arch].append(native / seconds)
            if pocl:
                over_pocl[arch][case], c_over_pocl[case] = pocl / seconds, pocl / native
        cells = [number(seconds, 1e6) for seconds in [pocl, native, *ours.values()]]
        row(case.name, *cells, *(number(over_pocl[arch].get(case)) for arch in targets))
    summaries(list(over_pocl.values()), len(times))
    row("geometric mean, relative to C", *[""] * len(times), *(number(mean(over_c[arch])) for arch in targets))
    if plan.chart:
        speeds = {case.name: (speed, c_over_pocl[case]) for case, speed in over_pocl[targets[0]].items()}
        plan.chart.write_text(chart.draw(speeds, targets[0], bench.threads))


def alone(plan: Plan) -> None:
    columns = (f"{arch} {what}" for arch in plan.targets for what in ["µs", "first ms"])
    table(f"Warm, {plan.engine}", "kernel", *columns)
    rows = []
    for case in plan.cases:
        timings = [plan.bench.rosehip(case, arch, plan.engine) for arch in plan.targets]
        rows.append([value for timing in timings for value in (timing.seconds * 1e6, timing.first * 1e3)])
        row(case.name, *map(number, rows[-1]))
    row("geometric mean", *(number(mean(column)) for column in zip(*rows)))


def variant(plan: Plan, title: str, engine: str, *flags: str) -> None:
    arch, speeds = plan.targets[0], {}
    table(f"{title}, {arch}", "kernel", "µs", "/ PoCL")
    for case in plan.cases:
        seconds = plan.bench.rosehip(case, arch, engine, *flags).seconds
        if plan.peers and (pocl := plan.bench.best_pocl(case)):
            speeds[case] = pocl / seconds
        row(case.name, number(seconds, 1e6), number(speeds.get(case)))
    if speeds:
        summaries([speeds], 1)


def cold(plan: Plan) -> None:
    bench, arch, ratios = plan.bench, plan.targets[0], []
    table(f"Empty cache, {arch}", "kernel", "launches", "interpret ms", "jit ms", "auto ms", "auto / better")
    cases = [case for case in plan.cases if case.name in COLD_CASES or len(plan.cases) <= len(COLD_CASES)]
    for case in cases:
        slow, fast = bench.rosehip(case, arch, "interpret"), bench.rosehip(case, arch, "jit")
        if math.isnan(slow.seconds + fast.seconds):
            ratios.append(math.nan)
            continue
        durations = [0.01, 0.1] if plan.quick else [0.01, 0.1, 1, 10] if case is cases[0] else [0.01, 0.1, 1]
        # As many launches as the better engine makes in each duration.
        counts = {int(max(1, time / slow.seconds, (time - fast.first) / fast.seconds)) for time in durations}
        for launches in sorted(counts):
            jit, auto = (bench.rosehip_afresh(case, arch, name, mode=f"cold {launches}") for name in ["jit", "auto"])
            patience = 1 if math.isnan(jit.process) else 1.1 * jit.process
            interpreted = bench.rosehip_afresh(case, arch, "interpret", mode=f"cold {launches}", patience=patience)
            ratios.append(auto.seconds / min(jit.seconds, interpreted.seconds))
            times = (number(timing.seconds, 1e3) for timing in [interpreted, jit, auto])
            row(case.name, str(launches), *times, number(ratios[-1]))
    row("geometric mean", *[""] * 4, number(mean(ratios)))
    row("highest", *[""] * 4, number(extreme(max, ratios)))


def startup(plan: Plan) -> None:
    bench, arch, tiny, repeats = plan.bench, plan.targets[0], plan.tiny, range(3 if plan.quick else 10)
    table(f"One tiny kernel, {arch}", "", "rosehip", "PoCL", "rosehip / PoCL")
    ours = [bench.rosehip_afresh(tiny, arch, "auto", mode="cold 1") for _ in repeats]
    theirs = [bench.pocl(tiny, icd, "cold 1") for icd in bench.pocls() for _ in repeats if plan.peers]
    sync = f"sync {bench.budget}"
    latencies = (
        bench.rosehip(tiny, arch, "auto", mode=sync).seconds,
        bench.best_pocl(tiny, sync) if plan.peers else None,
    )
    lines = [
        ("whole process, ms", 1e3, [extreme(min, (run.process for run in runs)) for runs in (ours, theirs)]),
        ("peak memory, MB", 1 / 1024, [extreme(min, (run.kilobytes for run in runs)) for runs in (ours, theirs)]),
        ("launch and synchronise, µs", 1e6, list(latencies)),
    ]
    for title, scale, (own, peer) in lines:
        row(title, number(own, scale), number(peer, scale), number(own / peer if own and peer else None))


def scaling(plan: Plan) -> None:
    bench, arch, gains = plan.bench, plan.targets[0], []
    table(f"Threads, {arch}", "kernel", "1 thread µs", f"{bench.threads} threads µs", "gain")
    for case in (case for case in plan.cases if "compute" in case.tags):
        one, many = (bench.rosehip(case, arch, plan.engine, threads=count).seconds for count in [1, bench.threads])
        gains.append(one / many)
        row(case.name, number(one, 1e6), number(many, 1e6), number(gains[-1]))
    row("geometric mean", "", "", number(mean(gains)))


def tools(plan: Plan) -> None:
    bench = plan.bench
    for arch in plan.targets:
        costs: dict[str, list[float]] = {"--coverage": [], "--check": []}
        table(f"Tools, {arch}", "kernel", "plain µs", *(f"{tool} / plain" for tool in costs))
        for case in plan.cases:
            plain = bench.rosehip(case, arch, "jit").seconds
            costs["--coverage"].append(checker.coverage(bench, case, arch).seconds / plain)
            costs["--check"].append(checker.rosehip(bench, case, arch).seconds / plain)
            row(case.name, number(plain, 1e6), *(number(column[-1]) for column in costs.values()))
        row("geometric mean", "", *(number(mean(column)) for column in costs.values()))
        row("highest", "", *(number(extreme(max, column)) for column in costs.values()))


def check(plan: Plan) -> None:
    gains: dict[str, list[float]] = {arch: [] for arch in plan.targets}
    figures = (f"{name} {unit}" for unit in ["ms", "MB"] for name in ["Oclgrind", *plan.targets])
    table("Every check on", "kernel", *figures, *(f"Oclgrind / {arch}" for arch in plan.targets))
    for case in plan.cases:
        peer = checker.oclgrind(plan.bench, case) if plan.peers else None
        ours = [checker.rosehip(plan.bench, case, arch) for arch in plan.targets]
        for arch, own in zip(plan.targets, ours):
            gains[arch] += [peer.seconds / own.seconds] if peer else []
        times = (number(run.seconds if run else None, 1e3) for run in [peer, *ours])
        sizes = (number(run.kilobytes if run else None, 1 / 1024) for run in [peer, *ours])
        row(case.name, *times, *sizes, *(number(gains[arch][-1] if peer else None) for arch in plan.targets))
    blanks = [""] * (2 + 2 * len(plan.targets))
    row("geometric mean", *blanks, *(number(mean(column)) for column in gains.values()))
    row("lowest", *blanks, *(number(extreme(min, column)) for column in gains.values()))


PARTS: dict[str, Callable[[Plan], None]] = {
    "warm": warm,
    "avx2": lambda plan: variant(plan, "AVX2 alone", plan.engine, "--cpu-features", "avx2"),
    "interpreter": lambda plan: variant(plan, "The interpreter alone", "interpret"),
    "cold": cold,
    "suite": lambda plan: workloads.suite(plan.bench, plan.targets[0]),
    "shapes": lambda plan: workloads.shapes(plan.bench, plan.targets[0]),
    "llama": lambda plan: workloads.llama(plan.bench, plan.targets, plan.llama_bench, plan.models),
    "startup": startup,
    "scaling": scaling,
    "tools": tools,
    "check": check,
}


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("kernels", nargs="*", help="parts of kernels' names, or the tags core, regular and compute")
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all, or warm if kernels are named")
    parser.add_argument(
        "--arch", action="append", choices=[*TARGETS, *NEWER_TARGETS], help="parts other than warm use the first"
    )
    parser.add_argument("--engine", default="jit", choices=["jit", "interpret", "auto"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--quick", action="store_true", help="measure briefly")
    parser.add_argument("--no-peers", action="store_true", help="run only rosehip")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the warm results")
    parser.add_argument("--model", action="append", type=Path, default=[], metavar="GGUF", help="for the llama part")
    parser.add_argument("--llama-bench", type=shlex.split, default="llama-bench", metavar="COMMAND", help="with HIP")
    parser.add_argument("--verbose", action="store_true", help="print each command, to run under a profiler")
    for name in ["--launcher", "--programs", "--conda"]:
        parser.add_argument(name, type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if "llama" in (options.part or []) and not options.model:
        parser.error("the llama part needs --model")

    budget = 0.03 if options.quick else 0.2
    bench = Bench(options.launcher, options.programs, options.conda, options.threads, budget, options.verbose)
    cases = sorted(bench.cases(), key=lambda case: "core" not in case.tags)
    tiny = next(case for case in cases if case.name == "tiny")
    cases.remove(tiny)
    matches = {word: [case for case in cases if word in case.name or word in case.tags] for word in options.kernels}
    if not all(matches.values()):
        parser.error(f"the kernels are {', '.join(case.name for case in cases)}")
    chosen = [case for case in cases if not matches or any(case in found for found in matches.values())]

    targets = options.arch or TARGETS
    if "gfx1250" in targets:  # It has no textures.
        chosen = [case for case in chosen if case.name != "texture"]
    ways = (options.engine, not options.no_peers, options.quick, options.chart, options.llama_bench, options.model)
    plan = Plan(bench, chosen, tiny, targets, *ways)
    cpu = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    print(f"{cpu.partition(': ')[2]}, threads: {options.threads}, builds of PoCL: {len(bench.pocls())}")
    usual = ["warm"] if options.kernels else [part for part in PARTS if part != "llama" or options.model]
    for part in options.part or usual:
        PARTS[part](plan)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
