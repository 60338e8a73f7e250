"""rosehip's core in this process, if something has loaded it. `crates/hip/src/test_runner.rs` is its side."""

from __future__ import annotations

import ctypes
import os
from typing import Any


def use_journal(path: str) -> None:
    if function := find("rosehip_use_journal"):
        function.restype = None
        function(os.fsencode(path))


def end_test() -> bool:
    """Waits for the GPUs' work, and clears their faults. Returns False if some work has stopped advancing."""
    if function := find("rosehip_end_test"):
        function.restype = ctypes.c_bool
        return bool(function())
    return True


def find(name: str) -> Any:
    """Returns None if the core is not loaded."""
    try:
        return ctypes.CDLL("librosehip_core.so", mode=os.RTLD_NOLOAD)[name]
    except OSError:
        return None
