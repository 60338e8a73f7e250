"""Work that the benchmark's thirty kernels do not show: awkward shapes, a test suite with a cold cache, and llama.cpp."""

import json
import math
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Bench
from tables import extreme, mean, number, row, table

PROMPT_TOKENS = 64
GENERATED_TOKENS = 32
# Busy kernels are compiled twice, and the longest translations only once they have earned it.
WARMING_RUNS = 3


def output(bench: Bench, command: list[str]) -> str | None:
    """Counts a failure, and gives `None` for it."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{command} failed:\n{done.stderr}", file=sys.stderr)
        bench.failures += 1
        return None
    return done.stdout


def launcher(bench: Bench, arch: str, cache: str, engine: str = "auto", threads: int = 0) -> list[str]:
    flags = ["--arch", arch, "--cache", cache, "--engine", engine, "--threads", str(threads or bench.threads)]
    return [str(bench.launcher), "run", *flags, "--"]


def shapes(bench: Bench, arch: str) -> None:
    table(f"Awkward shapes on one thread, {arch}: time / plain C's", "kernel", "-O3", "-O0")
    with tempfile.TemporaryDirectory() as cache:
        run = launcher(bench, arch, cache, "jit", threads=1)
        outputs = [output(bench, [*run, str(bench.programs / name)]) or "" for name in ["shapes-O3", "shapes-O0"]]
    builds = [[json.loads(line) for line in text.splitlines()] for text in outputs]
    ratios = [[kernel["device"] / kernel["host"] for kernel in build] for build in builds]
    for kernel, *own in zip(builds[0], *ratios):
        row(kernel["name"], *map(number, own))
    row("geometric mean", *(number(mean(column)) for column in ratios))
    row("highest", *(number(extreme(max, column)) for column in ratios))


def suite(bench: Bench, arch: str) -> None:
    program = str(bench.programs / "suite")

    def cpu_seconds(cache: str, engine: str) -> float:
        run, before = launcher(bench, arch, cache, engine), resource.getrusage(resource.RUSAGE_CHILDREN)
        outputs = [output(bench, [*run, program, case]) for case in (output(bench, [*run, program]) or "").split()]
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return math.nan if None in outputs else after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    table(f"A suite of short tests, {arch}", "engine and run", "CPU s", "/ interpret")
    interpreted = math.nan
    for engine, runs in [("interpret", 1), ("jit", 2), ("auto", 4)]:
        with tempfile.TemporaryDirectory() as cache:
            for run in range(1, runs + 1):
                seconds = cpu_seconds(cache, engine)
                interpreted = seconds if engine == "interpret" else interpreted
                row(f"{engine}, run {run}", number(seconds), number(seconds / interpreted))


def llama(bench: Bench, targets: list[str], llama_bench: list[str], models: list[Path]) -> None:
    def rates(run: list[str], model: Path, *flags: str) -> list[float]:
        """Returns the tokens a second of the prompt and of generation, each from its best repetition."""
        sizes = ["-p", str(PROMPT_TOKENS), "-n", str(GENERATED_TOKENS), "-r", "3", "-t", str(bench.threads)]
        text = output(bench, [*run, *llama_bench, "-m", str(model), *sizes, "-o", "json", *flags])
        return [max(test["samples_ts"]) for test in json.loads(text)] if text else [math.nan] * 2

    columns = (f"{name}{unit}" for name in ["prompt", "generation"] for unit in [" /s", " / CPU"])
    table("llama.cpp, warm, beside its CPU back end", "model and target", *columns)
    with tempfile.TemporaryDirectory() as cache:
        for model in models:
            for arch in targets:
                run = launcher(bench, arch, cache)
                for _ in range(WARMING_RUNS):
                    rates(run, model)
                ours, peers = rates(run, model), rates([], model, "-ngl", "0", "-dev", "none")
                cells = (number(figure) for own, peer in zip(ours, peers) for figure in [own, own / peer])
                row(f"{model.stem}, {arch}", *cells)
