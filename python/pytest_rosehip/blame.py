"""Charging each fault and finding to the test, the fixture or the imported file in which it happened."""

from __future__ import annotations

import warnings
from collections.abc import Generator
from typing import Any

import pytest

from . import library
from .journal import Entry, Journal

ALLOW_FAULTS = "rosehip_allow_faults"
STALLED = (
    "rosehip: this test has left GPU work running that is not advancing. "
    "A fault or a finding in that work may be charged to a later test."
)

# The wrappers below are of the older kind, which every pytest from 7 on takes.
Wrapper = Generator[None, Any, None]


def describe(entries: list[Entry]) -> str:
    return "\n".join(map(str, entries))


class Blame:
    def __init__(self) -> None:
        self._journal = Journal()
        self._unclaimed: list[Entry] = []

    def close(self) -> None:
        self._journal.close()

    def _end_phase(self) -> Wrapper:
        """A launch returns before its kernel has run, so a test may end before its fault happens."""
        yield
        if not library.end_test():
            warnings.warn(pytest.PytestWarning(STALLED), stacklevel=1)

    # These run within pytest's capture, so the library's own messages go into the test's output.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Wrapper:
        yield from self._end_phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        yield from self._end_phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Wrapper:
        yield from self._end_phase()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        entries = self._journal.take_new()
        if item.get_closest_marker(ALLOW_FAULTS):
            entries = [entry for entry in entries if entry.topic != "fault"]
        is_own_failure = call.excinfo is not None and not call.excinfo.errisinstance(pytest.skip.Exception)
        if entries and not is_own_failure:
            # As an exception it is a failure like any other, which `xfail` can expect.
            try:
                pytest.fail(describe(entries), pytrace=False)
            except pytest.fail.Exception:
                call.excinfo = pytest.ExceptionInfo.from_current()
        report = (yield).get_result()
        if entries and is_own_failure:
            report.sections.append(("rosehip", describe(entries)))
        elif entries and report.skipped:
            # unittest's skips take the exception's place.
            report.outcome, report.longrepr = "failed", describe(entries)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Wrapper:
        report = (yield).get_result()
        library.end_test()
        if entries := self._journal.take_new():
            if report.failed:
                report.sections.append(("rosehip", describe(entries)))
            else:
                report.outcome, report.longrepr = "failed", describe(entries)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._unclaimed = self._journal.take_new()
        if self._unclaimed:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._unclaimed:
            terminalreporter.line(f"This happened outside any test:\n{describe(self._unclaimed)}", red=True)
