"""The faults and findings of this process and its children. `crates/messages/src/journal.rs` writes them."""

from __future__ import annotations

import os
import tempfile
from typing import NamedTuple

from . import library

VARIABLE = "ROSEHIP_JOURNAL"


class Entry(NamedTuple):
    topic: str
    text: str

    def __str__(self) -> str:
        return f"rosehip: {self.topic}: {self.text}"


class Journal:
    """Each worker of pytest-xdist has its own."""

    def __init__(self) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="rosehip-journal-", buffering=0)  # noqa: SIM115 (see close)
        self._unfinished = b""
        self._outer = os.environ.get(VARIABLE)
        os.environ[VARIABLE] = self._file.name
        library.use_journal(self._file.name)

    def take_new(self) -> list[Entry]:
        """Gives the entries that have come since the last call, without repeats."""
        *entries, self._unfinished = (self._unfinished + self._file.read()).split(b"\0")
        return [Entry(*entry.decode(errors="replace").split(" ", 1)) for entry in dict.fromkeys(entries)]

    def close(self) -> None:
        self._file.close()
        if self._outer is None:
            os.environ.pop(VARIABLE, None)
        else:
            os.environ[VARIABLE] = self._outer
            library.use_journal(self._outer)
