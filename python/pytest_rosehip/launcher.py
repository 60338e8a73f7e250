"""Starting pytest again under `rosehip run`, since the loader reads its search path only when a process starts."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest

# It holds the flags with which this process, or one of its ancestors, was started again.
RESTARTED = "ROSEHIP_PYTEST_FLAGS"


def is_active() -> bool:
    return bool(os.environ.get("ROSEHIP_LIBRARIES"))


def restart_under(flags: list[str], config: pytest.Config) -> None:
    """Returns only if that has happened already, as it has for the workers of pytest-xdist."""
    if is_active() and os.environ.get(RESTARTED) == shlex.join(flags):
        return
    if list(config.invocation_params.args) != sys.argv[1:]:
        raise pytest.UsageError(
            "--rosehip has to start Python again, which it cannot do for a program that calls pytest.main(). "
            f"Leave out --rosehip and --rosehip-flags, and start the program with `rosehip run {shlex.join(flags)} --`."
        )
    # This has the interpreter's own options too, and wrappers such as `-m coverage run`.
    arguments = [os.fsdecode(word) for word in Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]]
    # Many Python packages carry AMD's library, and load it by its path.
    command = [find(), "run", "--redirect=always", *flags, "--", sys.executable, *arguments]

    # pytest has begun to capture output, which the new process would write into files that nobody reads.
    capture = config.pluginmanager.get_plugin("capturemanager")
    if capture is not None:
        capture.stop_global_capturing()
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(command[0], command, {**os.environ, RESTARTED: shlex.join(flags)})


def find() -> str:
    """The wheel's own launcher comes first. It is not on PATH if the virtual environment has not been activated."""
    installed = [str(file.locate()) for file in metadata.files("rosehip") or [] if file.name == "rosehip"]
    for candidate in [*installed, "rosehip"]:
        if program := shutil.which(candidate):
            return program
    raise pytest.UsageError("The rosehip program was not found. Install rosehip's wheel again, or put it on PATH.")
