"""Runs the benchmark's programs: one case on one device at a time."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

KERNELS = Path(__file__).parent / "kernels"
TIME_LIMIT = 300.0


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    tags: frozenset[str]


@dataclass(frozen=True)
class Timing:
    """A failed measurement is all NaN, which spreads to every figure that uses it."""

    seconds: float = float("nan")
    first: float = float("nan")  # loading, compiling and the first launch
    process: float = float("nan")
    kilobytes: float = float("nan")


@dataclass
class Bench:
    launcher: Path
    programs: Path
    conda: Path
    threads: int
    budget: float  # seconds of launches for each measurement
    verbose: bool
    failures: int = 0
    known: dict[str, Timing] = field(default_factory=dict)

    def cases(self) -> list[Case]:
        listing = subprocess.run([self.programs / "native"], capture_output=True, text=True, check=True).stdout
        rows = (line.split() for line in listing.splitlines())
        return [Case(name, (KERNELS / file).with_suffix(".cl"), frozenset(tags)) for name, file, *tags in rows]

    def rosehip(self, case: Case, arch: str, engine: str, *flags: str, mode: str = "", threads: int = 0) -> Timing:
        """Each case, mode and set of flags is measured once in a run."""
        key = repr((case.name, arch, engine, flags, mode, threads or self.threads))
        if key not in self.known:
            self.known[key] = self.rosehip_afresh(case, arch, engine, *flags, mode=mode, threads=threads)
        return self.known[key]

    def rosehip_afresh(
        self,
        case: Case,
        arch: str,
        engine: str,
        *flags: str,
        mode: str = "",
        threads: int = 0,
        patience: float = 0,
        build: str = "",
    ) -> Timing:
        """Starts from an empty cache. `build` is the end of the code object's name."""
        threads = threads or self.threads
        with tempfile.TemporaryDirectory() as cache:
            launcher = [
                str(self.launcher),
                "run",
                "--arch",
                arch,
                "--engine",
                engine,
                "--threads",
                str(threads),
                *flags,
            ]
            program = self.command("hip", case, self.programs / f"{arch}{build}.co", mode, threads)
            return self.run([*launcher, "--", *program], {"ROSEHIP_CACHE": cache}, patience)

    def pocls(self) -> list[Path]:
        """The ICD file of each PoCL."""
        files = [Path("/etc/OpenCL/vendors/pocl.icd"), self.conda / "etc/OpenCL/vendors/pocl.icd"]
        return [file for file in files if file.exists()]

    def pocl(self, case: Case, icd: Path, mode: str = "", index: str = "size_t") -> Timing:
        settings = {
            "OPENCL_OPTIONS": f"-DIndex={index}",
            "OCL_ICD_VENDORS": str(icd),
            "POCL_CACHE_DIR": str(self.programs / "pocl-cache"),
            "POCL_MAX_PTHREAD_COUNT": str(self.threads),
            "POCL_CPU_MAX_CU_COUNT": str(self.threads),
        }
        return self.run(self.command("opencl", case, case.source, mode, self.threads), settings)

    def best_pocl(self, case: Case, mode: str = "") -> float | None:
        """The best over its builds, and over the type of work-item ids, which sways its vectoriser."""
        if "hip-only" in case.tags:
            return None
        key = repr((case.name, "pocl", mode))
        if key not in self.known:
            timings = [self.pocl(case, icd, mode, index) for icd in self.pocls() for index in ["int", "size_t"]]
            sound = (timing for timing in timings if timing.seconds > 0)
            self.known[key] = min(sound, key=lambda timing: timing.seconds, default=Timing())
        return self.known[key].seconds

    def native(self, case: Case) -> float:
        return self.run(self.command("native", case, case.source, "", self.threads), {}).seconds

    def command(self, program: str, case: Case, file: Path, mode: str, threads: int) -> list[str]:
        amount = (mode or f"warm {self.budget}").split()
        return [str(self.programs / program), case.name, str(file), str(threads), *amount]

    def run(self, command: list[str], settings: dict[str, str], patience: float = 0) -> Timing:
        """A run that outlasts `patience` counts as endless, and not as a failure."""
        if self.verbose:
            print(shlex.join(command), file=sys.stderr)
        start = time.perf_counter()
        try:
            limit = patience or TIME_LIMIT
            done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, timeout=limit, check=True)
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as error:
            if patience and isinstance(error, subprocess.TimeoutExpired):
                return Timing(seconds=float("inf"))
            print(error, file=sys.stderr)
            self.failures += 1
            return Timing()
        return Timing(process=time.perf_counter() - start, **json.loads(done.stdout))
