"""rosehip's HIP library in this process, if something has loaded it. `crates/hip/src/test_runner.rs` is its side."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from typing import Any


def use_journal(path: str) -> None:
    for function in functions("rosehip_use_journal"):
        function.restype = None
        function(os.fsencode(path))


def end_test() -> bool:
    """Waits for the GPUs' work, and clears their faults. Returns False if some work has stopped advancing."""
    has_settled = True
    for function in functions("rosehip_end_test"):
        function.restype = ctypes.c_bool
        has_settled &= function()
    return has_settled


def functions(name: str) -> Iterator[Any]:
    """Each major version of HIP is a library of its own."""
    for major in (5, 6, 7):
        try:
            yield ctypes.CDLL(f"libamdhip64.so.{major}", mode=os.RTLD_NOLOAD)[name]
        except (OSError, AttributeError):
            # That version is not loaded, or the library is AMD's.
            continue
