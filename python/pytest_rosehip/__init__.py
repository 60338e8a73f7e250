"""Runs a pytest suite on rosehip's emulated AMD GPUs, and fails each test in which a kernel faults or has a bug."""

from __future__ import annotations

import os
import shlex

import pytest

from . import launcher
from .blame import ALLOW_FAULTS, Blame


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rosehip", "emulated AMD GPUs")
    group.addoption("--rosehip", metavar="GPU", help="Run the tests on this emulated GPU, such as gfx942 or mi300x.")
    group.addoption(
        "--rosehip-flags",
        metavar="FLAGS",
        action="append",
        default=[],
        help="Pass these flags to `rosehip run`, as in --rosehip-flags='--check --gpus 2'.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This is the last moment before a conftest.py can load HIP."""
    options = early_config.known_args_namespace
    if options.rosehip is None and not options.rosehip_flags:
        return
    flags = [] if options.rosehip is None else [f"--arch={options.rosehip}"]
    try:
        flags += [flag for text in options.rosehip_flags for flag in shlex.split(text)]
    except ValueError as error:
        raise pytest.UsageError(f"--rosehip-flags: {error}") from None
    launcher.restart_under(flags, early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{ALLOW_FAULTS}: the test makes a GPU fault on purpose, so do not fail it.")
    if launcher.is_active():
        blame = Blame()
        config.add_cleanup(blame.close)
        config.pluginmanager.register(blame, "rosehip-blame")


def pytest_report_header() -> list[str]:
    if not launcher.is_active():
        return []
    gpu = os.environ.get("ROSEHIP_ARCH") or "a GPU that the code suits"
    return [f"rosehip: emulating {gpu}"]
