"""Times the benchmark's kernels on an NVIDIA card: translated from AMD code, and as nvcc builds them."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean, median

TARGETS = ["gfx1100", "gfx90a"]
BUILDS = ["nvcc", *TARGETS]
SECONDS = "0.03"
AT_ONCE = 8
LAUNCH_ROUNDS = 5
LAUNCH_CASE = "tiny"
# nvcc is told not to inline what rosehip does, and has other source for the matrix product.
LEFT_OUT = ["calls", "matrix_cores"]


def measure(case: str, build: str, mode: str = "card") -> dict[str, float]:
    """Runs in the folder that scripts/bench-nvidia has filled. A failure is NaN."""
    launcher = ["./rosehip", "run", "--device", "nvidia", "--arch", build, "--"]
    translated = [*launcher, "card/hip", case, f"card/{build}.co"]
    program = ["card/cuda", case, "card/all.cubin"] if build == "nvcc" else translated
    done = subprocess.run(["timeout", "120", *program, "1", mode, SECONDS], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        print(f"{case} failed for {build}", file=sys.stderr)
        return {"seconds": float("nan"), "crowded": float("nan")}
    figures: dict[str, float] = json.loads(done.stdout)
    return figures


def row(name: str, cells: list[str]) -> None:
    print("|", " | ".join([name, *cells]), "|")


def main() -> None:
    listing = subprocess.run(["card/cuda"], capture_output=True, text=True, check=True).stdout
    tags = {words[0]: words[2:] for words in map(str.split, listing.splitlines())}
    cases = sys.argv[1:] or [case for case in tags if case != LAUNCH_CASE]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = {(case, build): pool.submit(measure, case, build) for case in cases for build in BUILDS}

    def time(case: str, build: str, figure: str) -> float:
        return runs[case, build].result()[figure]

    figures = ["seconds", "crowded"]
    row("kernel", [f"{title}{suffix}" for suffix in ["", ", repeated"] for title in ["nvcc µs", *TARGETS]])
    row("---", ["---:"] * 6)
    for case in cases:
        cells = []
        for figure in figures:
            native = time(case, "nvcc", figure)
            cells += [f"{native * 1e6:.1f}", *(f"{time(case, target, figure) / native:.2f}" for target in TARGETS)]
        row(case, cells)
    for is_further, title in [(False, f"without {' and '.join(LEFT_OUT)}"), (True, "of the further kernels")]:
        if not (chosen := [case for case in cases if case not in LEFT_OUT and ("further" in tags[case]) == is_further]):
            continue
        means = []
        for figure in figures:
            ratios = [[time(c, t, figure) / time(c, "nvcc", figure) for c in chosen] for t in TARGETS]
            means += ["", *(f"{geometric_mean(column):.2f}" for column in ratios)]
        row(f"**geometric mean**, {title}", means)

    for mode, title in [("warm", "queued"), ("sync", "waited for"), ("graph", "in a graph")]:
        rounds = [[measure(LAUNCH_CASE, build, mode)["seconds"] for build in BUILDS[:2]] for _ in range(LAUNCH_ROUNDS)]
        native, ours = map(median, zip(*rounds, strict=True))
        print(f"\nA launch, {title}: {ours * 1e6:.2f} µs against CUDA's {native * 1e6:.2f}, or {ours / native:.2f}x")


main()
