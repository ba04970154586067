"""What the pytest fixture gives a test."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import pytest
from msgspec.structs import replace

from drywarp.api.kernel import observers
from drywarp.api.module import Module, load
from drywarp.api.report import as_report
from drywarp.results.baseline import BASELINE_NAME, Baseline
from drywarp.results.findings import Finding, Kind, with_unique_ids
from drywarp.results.outcome import Outcome, Status, merge


class Emulator:
    """Hears of every launch while the test runs, however its kernel was loaded."""

    def __init__(self, arch: str, root: Path) -> None:
        self.arch = arch
        self._baseline = (
            Baseline.load(root / BASELINE_NAME) if (root / BASELINE_NAME).exists() else Baseline()
        )
        self._unjudged: list[Outcome] = []
        self._has_launched = False

    def __enter__(self) -> Self:
        observers.append(self._hear)
        return self

    def __exit__(self, *_: object) -> None:
        observers.remove(self._hear)
        self.judge(need_launch=False)

    def load(self, path: str | os.PathLike[str]) -> Module:
        return load(path, self.arch)

    @contextlib.contextmanager
    def expect(self, kind: str) -> Iterator[list[Finding]]:
        """The launches in the block must report this kind. The list gets those findings, and they pass."""
        wanted, first = Kind(kind), len(self._unjudged)
        found: list[Finding] = []
        yield found
        for number, outcome in enumerate(self._unjudged[first:], first):
            found += [finding for finding in outcome.findings if finding.kind is wanted]
            others = tuple(finding for finding in outcome.findings if finding.kind is not wanted)
            self._unjudged[number] = replace(outcome, findings=others)
        if not found:
            pytest.fail(f"drywarp: no launch in the block reported {kind}", pytrace=False)

    def judge(self, *, need_launch: bool) -> None:
        outcomes, self._unjudged = self._unjudged, []
        report = as_report(merge(map(self._baseline.apply, outcomes)))
        if report.status is not Status.PASSED:
            pytest.fail(f"drywarp: {report.status}\n{report}", pytrace=False)
        if need_launch and not self._has_launched:
            pytest.fail("drywarp: incomplete: the test launched no kernel", pytrace=False)

    def _hear(self, outcome: Outcome) -> None:
        self._has_launched = True
        self._unjudged.append(replace(outcome, findings=with_unique_ids(outcome.findings)))
