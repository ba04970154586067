"""drywarp.baseline.json: the findings that a project knows of and accepts."""

from pathlib import Path
from typing import Final, Self

import msgspec

from drywarp.results.findings import Finding, Kind, Severity
from drywarp.results.outcome import Outcome, Scope
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.stored import read_json
from drywarp.system.text import printable

BASELINE_NAME: Final = "drywarp.baseline.json"
FORMAT_VERSION: Final = 1


class Entry(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    reason: str = ""
    # The finding is new again once it is more severe or more frequent than this.
    severity: Severity = Severity.ERROR
    count: int | None = None
    # For the reader, and to tell a mended finding from one that a run did not look for.
    kind: Kind | None = None
    artifact: str | None = None
    arch: str | None = None
    kernel: str | None = None
    message: str = ""

    def covers(self, finding: Finding) -> bool:
        no_more_frequent = self.count is None or finding.count <= self.count
        return no_more_frequent and finding.severity.rank >= self.severity.rank


class Baseline(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = FORMAT_VERSION
    findings: tuple[Entry, ...] = ()

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return read_json(path, cls, FORMAT_VERSION) or cls()
        except ValueError as error:
            raise DrywarpError(
                f"{path} is not a baseline: {error}",
                hint="mend the file, or delete it and run again with --write-baseline",
            ) from error

    def save(self, path: Path) -> None:
        write_atomically(path, msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n")

    def apply(self, outcome: Outcome) -> Outcome:
        """Turns each accepted finding into a note."""
        entries = {entry.id: entry for entry in self.findings}

        def judge(finding: Finding) -> Finding:
            entry = entries.get(finding.id)
            if entry is None or not entry.covers(finding):
                return finding
            return msgspec.structs.replace(finding, severity=Severity.NOTE, accepted=entry.reason)

        return msgspec.structs.replace(outcome, findings=tuple(map(judge, outcome.findings)))

    def updated(self, outcome: Outcome) -> Self:
        """Accepts the outcome's findings. Reasons stay, and so do entries that the run did not look for."""
        reasons = {entry.id: entry.reason for entry in self.findings}
        examined = {each._replace(artifact=_stored(each.artifact)) for each in outcome.examined}
        entries = {
            entry.id: entry
            for entry in self.findings
            if entry.kind is None
            or examined.isdisjoint(
                Scope(entry.kind, entry.artifact, entry.arch, kernel) for kernel in (None, entry.kernel)
            )
        }
        for finding in outcome.findings:
            if finding.severity is not Severity.NOTE:
                entries[finding.id] = _entry(finding, reasons.get(finding.id, ""))
        in_order = sorted(
            entries.values(), key=lambda e: (e.artifact or "", e.arch or "", e.kernel or "", e.id)
        )
        return type(self)(findings=tuple(in_order))


def _stored(artifact: str | None) -> str | None:
    return artifact and printable(artifact)


def _entry(finding: Finding, reason: str) -> Entry:
    return Entry(
        id=finding.id,
        reason=reason,
        severity=finding.severity,
        count=finding.count,
        kind=finding.kind,
        artifact=_stored(finding.artifact),
        arch=finding.arch,
        kernel=finding.kernel,
        message=printable(finding.message),
    )
