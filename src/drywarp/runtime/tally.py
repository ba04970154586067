"""Adds up the outcomes of any number of launches, in memory that depends only on the program's code."""

import re
from collections import Counter
from collections.abc import Hashable

from msgspec.structs import replace

from drywarp.results.findings import Detail, Finding
from drywarp.results.outcome import Coverage, KernelRuns, Outcome, Scope
from drywarp.system.text import counted


class Tally:
    def __init__(self) -> None:
        self._findings: dict[Hashable, Finding] = {}
        self._runs: dict[Hashable, KernelRuns] = {}
        self._examined: set[Scope] = set()
        self._reasons: dict[tuple[str, str], None] = {}

    def add(self, outcome: Outcome) -> list[Hashable]:
        """Returns a key for each fault, kernel and reason in it."""
        keys: list[Hashable] = []
        seen: Counter[Hashable] = Counter()  # what one outcome tells apart stays apart
        for new in outcome.findings:
            seen[fault := _fault(new)] += 1
            old = self._findings.get(nth := (fault, seen[fault]))
            self._findings[nth] = _sum(old, new) if old else new
            keys.append((nth, new.severity))
        for runs in outcome.coverage.runs:
            earlier = self._runs.get(kernel := runs.identity)
            self._runs[kernel] = earlier.plus(runs) if earlier else runs
            keys.append(kernel)
        for label in ("unchecked", "excused", "assumed"):
            for reason in getattr(outcome.coverage, label):
                self._reasons[label, reason] = None
                keys.append((label, reason))
        self._examined |= outcome.examined
        return keys

    def outcome(self) -> Outcome:
        def reasons(wanted: str) -> tuple[str, ...]:
            return tuple(reason for label, reason in self._reasons if label == wanted)

        runs = tuple(self._runs.values())
        coverage = Coverage(
            kernels=len(runs),
            instructions=sum(each.executed for each in runs),
            launches=sum(each.launches for each in runs),
            runs=runs,
            unchecked=reasons("unchecked"),
            excused=reasons("excused"),
            assumed=reasons("assumed"),
        )
        return Outcome(
            findings=tuple(self._findings.values()), coverage=coverage, examined=frozenset(self._examined)
        )


def _fault(finding: Finding) -> Hashable:
    """Another launch may show a fault at another copy of an unrolled line."""
    lines = frozenset((site.file, site.line) for site in finding.sites)
    has_lines = bool(lines) and all(line for _, line in lines)
    if has_lines and finding.rule:
        return finding.kind, finding.rule, finding.artifact, finding.arch, finding.kernel, lines
    return finding.id, finding.artifact, lines if has_lines else None


def _sum(old: Finding, new: Finding) -> Finding:
    shown, count = min(old, new, key=lambda each: each.severity.rank), old.count + new.count
    details = (
        Detail("seen", re.sub(r"^[\d,]+ times?", counted(count, "time"), each.text))
        if each.label == "seen"
        else each
        for each in shown.details
    )
    return replace(shown, count=count, details=tuple(details))
