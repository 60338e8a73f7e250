"""Runs small suites with the installed wheel's plug-in. `.ci/recipes pytest` installs that, and starts these tests."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import pytest

LAUNCHER = Path(sys.executable).with_name("rosehip")

# HIP starts with conftest.py, before the plug-in does, and the fixture's memory has to outlast every fault.
CONFTEST = """
import ctypes, os, subprocess, pytest

kernels = ctypes.CDLL(os.environ["KERNELS"] + ".so")
kernels.allocate.restype = ctypes.c_void_p
kernels.release(None)

def child(part):
    return subprocess.run([os.environ["KERNELS"], part], capture_output=True, text=True).stdout

@pytest.fixture(scope="session")
def memory():
    pointer = ctypes.c_void_p(kernels.allocate())
    yield pointer
    assert kernels.release(pointer) == 0
"""
IMPORTS = "import ctypes, pytest, unittest\nfrom conftest import kernels, child\n"


@dataclass
class Outcome:
    status: int
    output: str
    # For each test, how it ended and what pytest said of it.
    tests: dict[str, tuple[str, str]]

    def endings(self) -> dict[str, str]:
        return {name: ending for name, (ending, _) in self.tests.items()}


@dataclass
class Suite:
    folder: Path
    kernels: Path

    def write(self, tests: str, name: str = "test_it.py") -> None:
        (self.folder / "conftest.py").write_text(CONFTEST)
        (self.folder / name).write_text(IMPORTS + dedent(tests))

    def run(self, *flags: str, start: tuple[str, ...] = (sys.executable, "-m", "pytest")) -> Outcome:
        # The launcher is not on this PATH, as when a virtual environment has not been activated.
        variables = {**os.environ, "KERNELS": str(self.kernels), "PATH": os.defpath}
        report = self.folder / "report.xml"
        report.unlink(missing_ok=True)
        command = [*start, f"--junit-xml={report}", *flags]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=120, check=False
        )
        print(done.stdout, done.stderr)
        tests = {}
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            detail = next(iter(case), ElementTree.Element("passed"))
            tests[case.attrib["name"].removeprefix("test_")] = (detail.tag, detail.text or "")
        return Outcome(done.returncode, done.stdout + done.stderr, tests)


@pytest.fixture(scope="session")
def kernels(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program, source = tmp_path_factory.mktemp("kernels") / "kernels", Path(__file__).with_name("kernels.hip")
    compiler = [str(LAUNCHER), "hipcc", "--offload-arch=gfx942", "--offload-arch=gfx1100"]
    subprocess.run([*compiler, "-g", "-fPIC", "-c", source, "-o", f"{program}.o"], check=True)
    subprocess.run([*compiler, f"{program}.o", "-o", program], check=True)
    subprocess.run([*compiler, f"{program}.o", "-shared", "-o", f"{program}.so"], check=True)
    return program


@pytest.fixture
def suite(tmp_path: Path, kernels: Path) -> Suite:
    return Suite(tmp_path, kernels)


FAULTS = """
    def test_before(memory): assert kernels.wave_size(memory) == 64
    def test_ignored(): kernels.fault()
    def test_after_ignored(memory): assert kernels.wave_size(memory) == 64
    def test_not_awaited(): kernels.fault_later()
    def test_after_not_awaited(memory): assert kernels.wave_size(memory) == 64
    def test_in_child(): child("fault")
    def test_after_child(): assert child("fine") == "wave64\\n"
"""
FAULTS_ENDINGS = {
    **dict.fromkeys(["before", "after_ignored", "after_not_awaited", "after_child"], "passed"),
    **dict.fromkeys(["ignored", "not_awaited", "in_child"], "failure"),
}


@pytest.mark.parametrize(("gpu", "lanes"), [("gfx942", 64), ("RX7900XTX", 32)])
def test_a_suite_and_its_children_run_on_the_named_gpu(suite: Suite, gpu: str, lanes: int) -> None:
    suite.write(f"def test_it(memory): assert (kernels.wave_size(memory), child('')) == ({lanes}, 'wave{lanes}\\n')")
    outcome = suite.run(f"--rosehip={gpu}", start=(str(LAUNCHER.with_name("pytest")),))
    assert (outcome.status, outcome.endings()) == (0, {"it": "passed"})
    assert f"rosehip: emulating {gpu}" in outcome.output


@pytest.mark.parametrize("flags", [[], ["--rosehip-flags=--engine jit"], ["-n", "2"]], ids=str)
def test_a_fault_fails_its_own_test_alone(suite: Suite, flags: list[str]) -> None:
    suite.write(FAULTS)
    outcome = suite.run("--rosehip=gfx942", *flags)
    assert (outcome.status, outcome.endings()) == (1, FAULTS_ENDINGS)
    assert "store_wave_size" in outcome.tests["in_child"][1]
    assert "store_late" in outcome.tests["not_awaited"][1]


def test_the_launcher_alone_turns_the_plug_in_on(suite: Suite) -> None:
    suite.write(FAULTS)
    main = "import pytest, sys; sys.exit(pytest.main([*sys.argv[1:], '-q']))"
    refused = suite.run("--rosehip=gfx942", start=(sys.executable, "-c", main))
    assert refused.status == pytest.ExitCode.USAGE_ERROR
    assert "`rosehip run --arch=gfx942 --`" in refused.output
    outcome = suite.run(start=(str(LAUNCHER), "run", "--arch=gfx942", "--", sys.executable, "-c", main))
    assert (outcome.status, outcome.endings()) == (1, FAULTS_ENDINGS)


def test_a_finding_fails_every_test_in_which_it_happens(suite: Suite) -> None:
    suite.write("""
        def test_first(memory): assert kernels.race(memory) == 0
        def test_between(memory): assert kernels.wave_size(memory) == 64
        def test_again(memory): assert kernels.race(memory) == 0
        def test_in_child(): assert child("race") == "wave64\\n"
        def test_last(): assert child("fine") == "wave64\\n"
    """)
    outcome = suite.run("--rosehip=gfx942", "--rosehip-flags=--check=race")
    failed = ["first", "again", "in_child"]
    assert outcome.status == 86
    assert outcome.endings() == {"between": "passed", "last": "passed", **dict.fromkeys(failed, "failure")}
    for name in failed:
        assert "lds-race" in outcome.tests[name][1] and "kernels.hip:" in outcome.tests[name][1]

    (suite.folder / "known bugs").write_text("race:racy_shift\n")
    (suite.folder / "pytest.ini").write_text("[pytest]\naddopts = --rosehip=gfx942 --rosehip-flags=--check=race\n")
    outcome = suite.run("--rosehip-flags=--suppressions 'known bugs'")
    assert (outcome.status, set(outcome.endings().values())) == (0, {"passed"})


def test_faults_go_with_fixtures_skips_and_markers(suite: Suite) -> None:
    suite.write("""
        @pytest.fixture
        def bad_start(): kernels.fault_later()
        @pytest.fixture
        def bad_end(): yield; kernels.fault_later()

        def test_setup(bad_start): pass
        def test_teardown(bad_end): pass
        def test_skipped(): kernels.fault(); pytest.skip("the GPU gave an error")
        def test_failed(): assert kernels.fault() == 0
        @pytest.mark.xfail(strict=True)
        def test_known(): kernels.fault()
        @pytest.mark.rosehip_allow_faults
        def test_on_purpose(): assert kernels.fault() == 700
        class Case(unittest.TestCase):
            def test_unittest(self): kernels.fault()
            def test_unittest_skipped(self): kernels.fault(); self.skipTest("the GPU gave an error")
        def test_last(memory): assert kernels.wave_size(memory) == 64
    """)
    suite.write("kernels.fault_later()\ndef test_never_run(): assert False", "test_import.py")
    outcome = suite.run("--rosehip=gfx942", "--strict-markers", "--continue-on-collection-errors")
    assert outcome.endings() == {
        **dict.fromkeys(["import", "setup", "teardown"], "error"),
        **dict.fromkeys(["skipped", "failed", "unittest", "unittest_skipped"], "failure"),
        **dict.fromkeys(["on_purpose", "last"], "passed"),
        "known": "skipped",
    }
    assert "assert 700 == 0" in outcome.tests["failed"][1]


@pytest.mark.parametrize("ending", ["kernels.fault()", "def pytest_sessionfinish(): child('fault')"])
def test_a_fault_before_or_after_the_tests_fails_the_run(suite: Suite, ending: str) -> None:
    suite.write("def test_it(): pass")
    (suite.folder / "conftest.py").write_text(f"{CONFTEST}\n{ending}\n")
    outcome = suite.run("--rosehip=gfx942")
    assert outcome.status != 0 and "rosehip: fault: kernel" in outcome.output


def test_a_fixture_may_keep_a_kernel_running(suite: Suite) -> None:
    suite.write("""
        @pytest.fixture
        def stop():
            kernels.start_spinning.restype = ctypes.POINTER(ctypes.c_int)
            return kernels.start_spinning()
        def test_it(stop): stop[0] = 1
    """)
    outcome = suite.run("--rosehip=gfx942")
    assert (outcome.status, outcome.endings()) == (0, {"it": "passed"})
    assert "left GPU work running" in outcome.output


def test_a_suite_that_launches_nothing_can_be_failed(suite: Suite) -> None:
    suite.write("def test_on_the_cpu(): assert sum([1, 2]) == 3")
    outcome = suite.run("--rosehip-flags=--require-launch")
    assert (outcome.status, outcome.endings()) == (87, {"on_the_cpu": "passed"})


def test_bad_input_is_named_before_any_test_runs(suite: Suite) -> None:
    suite.write(FAULTS)
    for flag, advice in [("--rosehip=gfx1", "gfx942 (mi300x"), ("--rosehip-flags='", "No closing quotation")]:
        outcome = suite.run(flag)
        assert outcome.status != 0 and not outcome.tests and advice in outcome.output


def test_other_suites_are_left_alone(suite: Suite) -> None:
    (suite.folder / "test_it.py").write_text("import os\ndef test_it(): assert 'ROSEHIP_JOURNAL' not in os.environ")
    outcome = suite.run()
    assert outcome.endings() == {"it": "passed"} and "emulating" not in outcome.output
